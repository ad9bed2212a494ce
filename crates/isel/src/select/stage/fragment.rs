//! Fragment shaders: their built-ins, and the interpolation of their inputs.

use lanefold_hir::{self as hir, Alu, BuiltIn, Interpolation, Numeric, Sampling, Slot, Type};
use lanefold_ir::{Bank, Inst, Interp, Operand, Pseudo, RegClass};
use lanefold_isa::Opcode::{self, *};
use lanefold_isa::{DppControl, Feature, Quirk};
use lanefold_object::{FragmentStage, PixelInputs, UserData, Varying};

use super::outputs::Outputs;
use super::{fragment_export, interlock, narrow_input, numeric_type};
use crate::abi::{FRAG_COORD, TableEntry, barycentric_input};
use crate::builder::{Builder, bitfield, const_f32, cross_lane, int, legalize};
use crate::select::alu::compare;
use crate::select::args::SgprArgs;
use crate::select::user_table;
use crate::select::values::ValueMap;

/// Where the ancillary VGPR has the sample id and the layer.
const SAMPLE_ID_SHIFT: u32 = 8;
const SAMPLE_ID_BITS: u32 = 4;
const LAYER_SHIFT: u32 = 16;
/// How `v_interp_mov_f32` names what an attribute has for each vertex: P0, P10 and P20.
const VERTEX_CODES: [u32; 3] = [2, 0, 1];

pub(super) struct FragmentShader<'a> {
    stage: &'a FragmentStage,
    declared_inputs: &'a [hir::Varying],
    sgprs: &'a SgprArgs,
    vgprs: Vec<Operand>,
}

impl<'a> FragmentShader<'a> {
    pub(super) fn new(
        stage: &'a FragmentStage,
        declared_inputs: &'a [hir::Varying],
        sgprs: &'a SgprArgs,
        vgprs: Vec<Operand>,
    ) -> Self {
        Self { stage, declared_inputs, sgprs, vgprs }
    }

    pub(super) fn epilogue(&self, bld: &mut Builder, values: &ValueMap, outputs: &Outputs) {
        if self.stage.ordered {
            interlock::end(bld);
        }
        fragment_export::export_outputs(bld, values, outputs, self.stage);
    }

    pub(super) fn built_in(&self, bld: &mut Builder, built_in: BuiltIn) -> Option<Operand> {
        Some(match built_in {
            BuiltIn::Barycentric(interpolation, index) => {
                self.barycentric(bld, interpolation, index)?
            }
            BuiltIn::PullModel(index) => self.vgpr(PixelInputs::PULL_MODEL, index)?,
            BuiltIn::FragCoord(axis) => {
                let position = self.vgpr(FRAG_COORD[usize::from(axis)], 0)?;
                if axis == 3 { bld.valu(v_rcp_f32, &[position]) } else { position }
            }
            BuiltIn::FrontFacing => compare::vopc(
                bld,
                v_cmp_lt_f32,
                const_f32(0.0),
                self.vgpr(PixelInputs::FRONT_FACE, 0)?,
            ),
            BuiltIn::SampleId => self.ancillary_field(bld, SAMPLE_ID_SHIFT, SAMPLE_ID_BITS)?,
            BuiltIn::Layer => self.ancillary_field(bld, LAYER_SHIFT, bld.target().layer_bits())?,
            BuiltIn::SampleMask => self.sample_mask(bld)?,
            BuiltIn::HelperInvocation => bld.pseudo(Pseudo::WasHelper, bld.lane_mask_class(), &[]),
            BuiltIn::ShadingRate => self.shading_rate(bld)?,
            BuiltIn::FullyCovered => {
                let coverage = self.vgpr(PixelInputs::SAMPLE_COVERAGE, 0)?;
                compare::vopc(bld, v_cmp_ne_u32, Operand::constant(0), coverage)
            }
            BuiltIn::ProvokingVertices => {
                self.sgprs.after_user(1 + u32::from(self.stage.is_ordered_by_message(bld.target())))
            }
            BuiltIn::PrimitiveId => self.load_flat(bld, self.attribute(Varying::PrimitiveId, 0)?),
            BuiltIn::ViewportIndex => {
                self.load_flat(bld, self.attribute(Varying::ViewportIndex, 0)?)
            }
            BuiltIn::PointCoord(axis) => {
                self.interpolate_at_center(bld, Varying::PointCoord, axis)?
            }
            BuiltIn::ClipDistance(index) => {
                self.interpolate_at_center(bld, Varying::of_distance(false, index), index % 4)?
            }
            BuiltIn::CullDistance(index) => {
                self.interpolate_at_center(bld, Varying::of_distance(true, index), index % 4)?
            }
            _ => return None,
        })
    }

    /// The input at `slot`: flat, or interpolated with these `barycentrics`.
    pub(super) fn input(
        &self,
        bld: &mut Builder,
        slot: Slot,
        ty: Type,
        barycentrics: Option<[Operand; 2]>,
    ) -> Option<Operand> {
        let attribute = self.attribute(Varying::Location(slot.location.into()), slot.component)?;
        let (dword, numeric) = match barycentrics {
            Some(barycentrics) => (self.interpolate(bld, attribute, barycentrics), Numeric::Float),
            None => (self.load_flat(bld, attribute), numeric_type(self.declared_inputs, slot)),
        };
        Some(narrow_input(bld, dword, ty, numeric == Numeric::Float))
    }

    pub(super) fn input_at(
        &self,
        bld: &mut Builder,
        slot: Slot,
        ty: Type,
        vertex: u8,
    ) -> Option<Operand> {
        let attribute = self.attribute(Varying::Location(slot.location.into()), slot.component)?;
        let dword = self.load_vertex(bld, attribute, vertex);
        Some(narrow_input(
            bld,
            dword,
            ty,
            numeric_type(self.declared_inputs, slot) == Numeric::Float,
        ))
    }

    /// No fragment is over two pixels wide or high. So bit 2 says that it is two wide, as in SPIR-V.
    fn shading_rate(&self, bld: &mut Builder) -> Option<Operand> {
        let (ancillary, is_high) =
            (self.vgpr(PixelInputs::ANCILLARY, 0)?, self.ancillary_field(bld, 4, 1)?);
        let is_wide = int::binary_imm(bld, Alu::And, ancillary, 1 << 2);
        Some(int::binary(bld, Alu::Or, is_wide, is_high))
    }

    pub(super) fn sample_position(&self, bld: &mut Builder, sample: Operand, axis: u8) -> Operand {
        let entry = TableEntry { table: UserData::SamplePositions, offset: 4 * u32::from(axis) };
        let offset = int::binary_imm(bld, Alu::IMul, sample, 8);
        user_table::load(bld, self.sgprs, entry, offset, 1)
    }

    /// VGPR `index` of a pixel input, if that is enabled.
    fn vgpr(&self, input: PixelInputs, index: u8) -> Option<Operand> {
        Some(self.vgprs[self.stage.inputs.vgpr(input)? as usize + usize::from(index)])
    }

    fn prim_mask(&self) -> Operand {
        self.sgprs.after_user(0)
    }

    fn ancillary_field(&self, bld: &mut Builder, offset: u32, width: u32) -> Option<Operand> {
        Some(bitfield::extract(bld, self.vgpr(PixelInputs::ANCILLARY, 0)?, offset, width, false))
    }

    fn barycentric(
        &self,
        bld: &mut Builder,
        interpolation: Interpolation,
        index: u8,
    ) -> Option<Operand> {
        let requested = self.vgpr(barycentric_input(interpolation), index)?;
        let at_center = Interpolation { at: Sampling::Center, ..interpolation };
        Some(match self.vgpr(barycentric_input(at_center), index) {
            // `BC_OPTIMIZE`: a shader that gets the centre too gets no centroid in a wave whose
            // samples are all covered. The top bit of the primitive mask says when.
            Some(center) if interpolation.at == Sampling::Centroid => {
                let is_covered =
                    compare::vopc(bld, v_cmp_lt_i32, self.prim_mask(), Operand::constant(0));
                bld.cndmask(is_covered, center, requested)
            }
            _ => requested,
        })
    }

    fn sample_mask(&self, bld: &mut Builder) -> Option<Operand> {
        let coverage = self.vgpr(PixelInputs::SAMPLE_COVERAGE, 0)?;
        if !self.stage.per_sample {
            return Some(coverage);
        }
        let sample = self.built_in(bld, BuiltIn::SampleId)?;
        let sample_bit = int::binary(bld, Alu::Shl, Operand::constant(1), sample);
        Some(int::binary(bld, Alu::And, coverage, sample_bit))
    }

    fn attribute(&self, varying: Varying, channel: u8) -> Option<Interp> {
        let index = self.stage.parameters.iter().position(|it| it.varying == varying)?;
        Some(Interp::default().attribute(index as u8).channel(channel))
    }

    fn interpolate_at_center(
        &self,
        bld: &mut Builder,
        varying: Varying,
        channel: u8,
    ) -> Option<Operand> {
        let [i, j] = [0, 1].map(|index| self.vgpr(PixelInputs::PERSPECTIVE_CENTER, index));
        Some(self.interpolate(bld, self.attribute(varying, channel)?, [i?, j?]))
    }

    fn interpolate(&self, bld: &mut Builder, attribute: Interp, [i, j]: [Operand; 2]) -> Operand {
        if bld.has(Feature::LdsParameterLoads) {
            let parameter = self.read_attribute(bld, lds_param_load, RegClass::W1, attribute, &[]);
            let p10 = bld.unlegalized(v_interp_p10_f32, RegClass::V1, &[parameter, i, parameter]);
            return bld.unlegalized(v_interp_p2_f32, RegClass::V1, &[parameter, j, p10]);
        }
        let p1 = self.read_attribute(bld, v_interp_p1_f32, RegClass::V1, attribute, &[i]);
        if bld.has(Quirk::SixteenBankLds) {
            let def = &mut bld.last_inst().defs_mut()[0];
            *def = def.early_clobber();
        }
        let p1 = legalize::tied(bld, Bank::Vector, p1);
        self.read_attribute(bld, v_interp_p2_f32, RegClass::V1, attribute, &[j, p1])
    }

    /// An attribute as the provoking vertex has it.
    fn load_flat(&self, bld: &mut Builder, attribute: Interp) -> Operand {
        self.load_vertex(bld, attribute, 0)
    }

    fn load_vertex(&self, bld: &mut Builder, attribute: Interp, vertex: u8) -> Operand {
        if !bld.has(Feature::LdsParameterLoads) {
            let code = Operand::constant(VERTEX_CODES[usize::from(vertex)]);
            return self.read_attribute(bld, v_interp_mov_f32, RegClass::V1, attribute, &[code]);
        }
        // The load fills every lane of a quad, active or not, and each of the first has one vertex.
        let parameter = self.read_attribute(bld, lds_param_load, RegClass::W1, attribute, &[]);
        cross_lane::dpp_mov(bld, parameter, DppControl::QuadPerm([vertex; 4]))
    }

    /// An instruction that finds the primitive's attributes in LDS through m0.
    fn read_attribute(
        &self,
        bld: &mut Builder,
        opcode: Opcode,
        class: RegClass,
        attribute: Interp,
        sources: &[Operand],
    ) -> Operand {
        let result = bld.def(class);
        let mut inst = Inst::new(opcode, &[result], sources).with(attribute);
        inst.push_operand(legalize::in_m0(bld, self.prim_mask()));
        bld.push(inst);
        result.operand()
    }
}
