//! What differs between shader stages: built-ins, inputs, and the code before and after the body.

mod compute;
pub(crate) mod export;
mod fragment;
mod fragment_export;
mod geometry;
mod interlock;
pub(crate) mod outputs;
mod vertex_fetch;

use lanefold_hir::{self as hir, BuiltIn, Corner, Numeric, Slot, Type, Value, Varying};
use lanefold_ir::Operand;
use lanefold_isa::Opcode;
use lanefold_object::Interface;

use super::args::SgprArgs;
use super::values::ValueMap;
use crate::abi::{StageInfo, user_data_of};
use crate::builder::{Builder, cross_lane};
use crate::error::{Error, Result};
use crate::options::Options;
use compute::ComputeShader;
use fragment::FragmentShader;
use geometry::GeometryStage;
use outputs::Outputs;

/// The inputs and outputs of the shader's stage.
pub(crate) struct StageIo<'a> {
    sgprs: &'a SgprArgs,
    stage: Stage<'a>,
}

enum Stage<'a> {
    Compute(ComputeShader<'a>),
    Geometry(GeometryStage<'a>),
    Fragment(FragmentShader<'a>),
}

impl<'a> StageIo<'a> {
    pub(crate) fn new(
        declared: &'a hir::Interface,
        interface: &'a Interface,
        options: &Options<'a>,
        sgprs: &'a SgprArgs,
        vgprs: Vec<Operand>,
    ) -> Self {
        let stage = match StageInfo::of(interface) {
            StageInfo::Compute(info) => {
                let (size, arguments) = (declared.workgroup_size, &interface.arguments);
                Stage::Compute(ComputeShader::new(info, size, arguments, sgprs, vgprs))
            }
            StageInfo::Geometry => {
                Stage::Geometry(GeometryStage::new(interface, options.vertex_inputs, sgprs, vgprs))
            }
            StageInfo::Fragment(info) => {
                Stage::Fragment(FragmentShader::new(info, &declared.inputs, sgprs, vgprs))
            }
        };
        Self { sgprs, stage }
    }

    /// Fetches the attribute `first`, and those that can come with it.
    pub(crate) fn fetch_attributes(
        &self,
        bld: &mut Builder,
        values: &mut ValueMap,
        first: Value,
    ) -> Result<()> {
        match &self.stage {
            Stage::Geometry(stage) => stage.fetch.load_attributes(bld, values, first),
            Stage::Compute(_) | Stage::Fragment(_) => {
                Err(Error::Unsupported("a vertex attribute".into()))
            }
        }
    }

    /// Emits what comes after the body: a fragment shader's exports.
    pub(crate) fn epilogue(&self, bld: &mut Builder, values: &ValueMap, outputs: &Outputs) {
        match &self.stage {
            Stage::Compute(_) | Stage::Geometry(_) => {}
            Stage::Fragment(fragment) => fragment.epilogue(bld, values, outputs),
        }
    }

    pub(crate) fn built_in(&self, bld: &mut Builder, built_in: BuiltIn) -> Result<Operand> {
        if let Some(sgpr) = user_data_of(built_in).and_then(|content| self.sgprs.find_user(content))
        {
            return Ok(sgpr);
        }
        let result = match (built_in, &self.stage) {
            (BuiltIn::SubgroupInvocationId, _) => Some(cross_lane::lane_id(bld)),

            (_, Stage::Compute(compute)) => compute.built_in(bld, built_in),
            (_, Stage::Geometry(stage)) => stage.built_in(built_in),
            (_, Stage::Fragment(fragment)) => fragment.built_in(bld, built_in),
        };
        result.ok_or_else(|| Error::Unsupported(format!("the built-in {built_in:?}")))
    }

    /// The input at `slot`: flat, or interpolated with these `barycentrics`.
    pub(crate) fn input(
        &self,
        bld: &mut Builder,
        slot: Slot,
        ty: Type,
        barycentrics: Option<[Operand; 2]>,
    ) -> Result<Operand> {
        let result = match &self.stage {
            Stage::Fragment(fragment) => fragment.input(bld, slot, ty, barycentrics),

            Stage::Compute(_) | Stage::Geometry(_) => None,
        };
        result.ok_or_else(|| Error::Unsupported(format!("an input at location {}", slot.location)))
    }

    /// The input at `slot`, as one vertex has it.
    pub(crate) fn input_at(
        &self,
        bld: &mut Builder,
        slot: Slot,
        ty: Type,
        (Corner::Drawn(vertex) | Corner::Rasterized(vertex)): Corner,
    ) -> Result<Operand> {
        let result = self.fragment("a vertex's input")?.input_at(bld, slot, ty, vertex);
        Ok(result.expect("every input that is read has an attribute"))
    }

    pub(crate) fn sample_position(
        &self,
        bld: &mut Builder,
        sample: Operand,
        axis: u8,
    ) -> Result<Operand> {
        Ok(self.fragment("a sample's position")?.sample_position(bld, sample, axis))
    }

    pub(crate) fn begin_interlock(&self, bld: &mut Builder) -> Result<()> {
        self.fragment("an interlock").map(|_| interlock::begin(bld, self.sgprs.after_user(1)))
    }

    /// The stage, which must be the one that has `what`.
    fn fragment(&self, what: &str) -> Result<&FragmentShader<'a>> {
        match &self.stage {
            Stage::Fragment(fragment) => Ok(fragment),
            Stage::Compute(_) | Stage::Geometry(_) => Err(Error::Unsupported(what.into())),
        }
    }
}

/// An input that arrived as 32 bits, as a value of type `ty`.
fn narrow_input(bld: &mut Builder, dword: Operand, ty: Type, is_float: bool) -> Operand {
    if is_float && ty == Type::B16 { bld.valu(Opcode::v_cvt_f16_f32, &[dword]) } else { dword }
}

/// Whether the varying at `slot` is a float, or a signed or unsigned integer.
fn numeric_type(varyings: &[Varying], slot: Slot) -> Numeric {
    varyings
        .iter()
        .find(|varying| varying.covers(slot))
        .map_or(Numeric::Float, |varying| varying.numeric)
}
