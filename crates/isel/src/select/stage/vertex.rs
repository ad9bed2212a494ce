//! Vertex shaders, on the legacy VS hardware stage or as NGG.

use lanefold_hir::{Alu, BuiltIn};
use lanefold_ir::{Export, Operand, Pseudo, RegClass, Storage};
use lanefold_isa::{ExportTarget, Quirk, Target};
use lanefold_object::{InputRate, UserData, VertexInput, VertexPipeline, VertexStage};

use super::export::ExportArgs;
use super::outputs::Outputs;
use super::vertex_fetch::VertexFetch;
use super::{ngg, vertex_export};
use crate::builder::{Builder, int};
use crate::error::Result;
use crate::select::args::SgprArgs;
use crate::select::memory::barrier;
use crate::select::values::ValueMap;

pub(super) struct VertexShader<'a> {
    stage: &'a VertexStage,
    /// The attributes that the driver gave, if any.
    driver_attributes: &'a [VertexInput],
    writes_memory: bool,
    sgprs: &'a SgprArgs,
    vgprs: Vec<Operand>,
}

impl<'a> VertexShader<'a> {
    pub(super) fn new(
        stage: &'a VertexStage,
        driver_attributes: &'a [VertexInput],
        writes_memory: bool,
        sgprs: &'a SgprArgs,
        vgprs: Vec<Operand>,
    ) -> Self {
        Self { stage, driver_attributes, writes_memory, sgprs, vgprs }
    }

    pub(super) fn prologue(&mut self, bld: &mut Builder, values: &mut ValueMap) -> Result<()> {
        if self.stage.pipeline == VertexPipeline::Ngg {
            ngg::gs_alloc_req(bld, self.sgprs);
        }
        if self.stage.pipeline != VertexPipeline::Legacy {
            self.export_primitive(bld);
            ngg::begin_if_first_lanes(bld, self.sgprs, ngg::WAVE_VERTICES);
            // A value is spilled where it is defined, and an NGG wave starts with any exec. So the
            // VGPRs are defined anew, now that exec holds the lanes that they are for.
            for vgpr in &mut self.vgprs {
                *vgpr = bld.pseudo(Pseudo::Copy, RegClass::V1, &[*vgpr]);
            }
        }
        let fetch = VertexFetch::new(&self.stage.inputs, self.driver_attributes, self.sgprs);
        fetch
            .load_attributes(bld, values, |bld, rate, divisor| self.fetch_index(bld, rate, divisor))
    }

    pub(super) fn epilogue(&self, bld: &mut Builder, values: &ValueMap, outputs: &Outputs) {
        let (stage, primitive_id) = (self.stage, self.primitive_id(bld.target()));
        let has_ring = stage.pipeline == VertexPipeline::NggAttributeRing;
        let parameters = vertex_export::parameters(bld, values, outputs, stage, primitive_id);
        let mut stores_to_finish = Storage::empty();
        if has_ring && !parameters.is_empty() {
            ngg::store_to_attribute_ring(bld, self.sgprs, 0, &parameters);
            stores_to_finish.set(Storage::OUTPUT, bld.has(Quirk::AttributeStoresBeforeExport));
        }
        // With no parameter export to wait for, pixels may start as soon as the position is out.
        if self.writes_memory
            && bld.has(Quirk::PixelsStartAtPosition)
            && (has_ring || parameters.is_empty())
        {
            stores_to_finish |= Storage::DEVICE;
        }

        vertex_export::export_positions(bld, values, outputs, stage, stores_to_finish);
        for (index, channels) in (0..).zip(parameters).filter(|_| !has_ring) {
            ExportArgs::new(ExportTarget::Parameter(index), channels).emit(bld, Export::default());
        }
        if stage.pipeline != VertexPipeline::Legacy {
            bld.end();
        }
    }

    pub(super) fn built_in(&self, bld: &mut Builder, built_in: BuiltIn) -> Option<Operand> {
        match built_in {
            BuiltIn::VertexIndex => Some(self.fetch_index(bld, InputRate::Vertex, None)),
            BuiltIn::InstanceIndex => Some(self.fetch_index(bld, InputRate::Instance, None)),
            BuiltIn::BaseVertex => self.sgprs.find_user(UserData::BaseVertex),
            BuiltIn::BaseInstance => self.sgprs.find_user(UserData::BaseInstance),
            BuiltIn::DrawIndex => self.sgprs.find_user(UserData::DrawIndex),
            _ => None,
        }
    }

    /// Passes an NGG wave's primitives through, each with its id if that is wanted.
    fn export_primitive(&self, bld: &mut Builder) {
        ngg::begin_if_first_lanes(bld, self.sgprs, ngg::WAVE_PRIMITIVES);
        if let Some(id) = self.primitive_id(bld.target()) {
            let last = self.stage.parameters.len() - 1;
            ngg::store_to_attribute_ring(bld, self.sgprs, last, &[[Some(id), None, None, None]]);
            if bld.has(Quirk::AttributeStoresBeforeExport) {
                barrier::release(bld, Storage::OUTPUT);
            }
        }
        let primitive = [Some(self.vgprs[0]), None, None, None];
        ExportArgs::new(ExportTarget::Primitive, primitive).emit(bld, Export::default().done(true));
        bld.end();
    }

    /// The vertex index, or the instance index. A `divisor` applies before the base is added.
    fn fetch_index(&self, bld: &mut Builder, rate: InputRate, divisor: Option<u32>) -> Operand {
        let [vertex, instance] = self.stage.id_vgprs(bld.target());
        let (id, base) = match rate {
            InputRate::Instance => {
                let id = self.vgprs[instance as usize];
                (divide(bld, id, divisor.unwrap_or(1)), UserData::BaseInstance)
            }
            _ => (self.vgprs[vertex as usize], UserData::BaseVertex),
        };
        int::add(bld, self.sgprs.user(base), id)
    }

    fn primitive_id(&self, target: Target) -> Option<Operand> {
        self.stage.primitive_id_vgpr(target).map(|index| self.vgprs[index as usize])
    }
}

/// An instance id over a divisor, by Granlund and Montgomery's multiplication. Over zero it is zero.
fn divide(bld: &mut Builder, id: Operand, divisor: u32) -> Operand {
    match divisor {
        0 => Operand::constant(0),
        _ if divisor.is_power_of_two() => int::binary_imm(bld, Alu::UShr, id, divisor.ilog2()),
        _ => {
            let (shift, divisor) = (divisor.ilog2(), u64::from(divisor));
            let factor = (((2 << shift) - divisor) << u32::BITS) / divisor + 1;
            let high = int::binary_imm(bld, Alu::UMulHi, id, factor as u32);
            let rest = int::binary(bld, Alu::ISub, id, high);
            let half = int::binary_imm(bld, Alu::UShr, rest, 1);
            let sum = int::add(bld, half, high);
            int::binary_imm(bld, Alu::UShr, sum, shift)
        }
    }
}
