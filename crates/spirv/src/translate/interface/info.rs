//! What is known of the shader as a whole: its stage, its execution modes and its sizes.

use lanefold_hir::{
    AluBuilder, Builder, DepthLayout, Interface, Modes, Primitives, Stage, Type as HirType,
};
use spirv::{BuiltIn, Decoration, ExecutionMode};

use super::{primitives, require_stage};
use crate::error::{Result, ensure, invalid, too_large, unsupported};
use crate::limits;
use crate::module::{Id, Module};
use crate::translate::reader::Reader;
use crate::types::Scalar;

#[derive(Clone, Copy, Default)]
pub(crate) struct ShaderInfo {
    pub(crate) stage: Stage,
    pub(crate) subgroup_size: u32,
    pub(crate) workgroup_size: [u32; 3],
    pub(crate) unfused_mad: bool,
    /// Whether the pipeline has a fragment shader run for each sample.
    pub(super) forces_sample_shading: bool,
    pub(super) coarse_depth_offset: bool,
    /// How a compute shader's invocations form quads, if it takes derivatives.
    pub(super) derivative_groups: Option<DerivativeGroups>,
    /// Whether transform feedback captures the outputs that are decorated for it.
    pub(super) captures: bool,
    modes: Modes,
    primitives: Primitives,
    /// The constant that is decorated as the `WorkgroupSize` built-in.
    workgroup_size_id: Option<Id>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum DerivativeGroups {
    /// Four in a row, as the hardware launches them.
    Linear,
    /// Two by two.
    Quads,
}

impl ShaderInfo {
    pub(crate) fn new(stage: Stage, options: &crate::Options<'_>) -> Self {
        let forces_sample_shading = options.sample_shading && stage == Stage::Fragment;
        Self {
            stage,
            subgroup_size: options.subgroup_size,
            unfused_mad: options.unfused_mad,
            forces_sample_shading,
            coarse_depth_offset: options.coarse_depth_offset,
            ..Self::default()
        }
    }

    /// Reads an execution mode other than a float control. Those that name ids are skipped.
    pub(crate) fn read_mode(&mut self, r: &mut Reader<'_>, mode: ExecutionMode) -> Result<()> {
        use ExecutionMode::*;
        let modes = &mut self.modes;
        match mode {
            LocalSize => {
                self.workgroup_size = [r.operands.word()?, r.operands.word()?, r.operands.word()?];
            }
            EarlyFragmentTests => modes.early_fragment_tests = true,
            PostDepthCoverage => modes.post_depth_coverage = true,
            DepthGreater => modes.depth = DepthLayout::Greater,
            DepthLess => modes.depth = DepthLayout::Less,
            DepthUnchanged => modes.depth = DepthLayout::Unchanged,
            QuadDerivativesKHR => modes.quad_derivatives = true,
            RequireFullQuadsKHR => modes.full_quads = true,
            MaximallyReconvergesKHR => modes.maximal_reconvergence = true,
            DerivativeGroupLinearKHR | DerivativeGroupQuadsKHR => {
                self.require_workgroups()?;
                let is_linear = mode == DerivativeGroupLinearKHR;
                self.derivative_groups = Some(if is_linear {
                    DerivativeGroups::Linear
                } else {
                    DerivativeGroups::Quads
                });
            }
            Xfb => self.captures = true,
            LocalSizeId | FPFastMathDefault => {}
            // These ask for what always holds, or for what writing the built-in implies.
            OriginUpperLeft
            | SubgroupUniformControlFlowKHR
            | DepthReplacing
            | StencilRefReplacingEXT => {}
            // Fragments that share a pixel are always kept in order, which serves all of these.
            PixelInterlockOrderedEXT
            | PixelInterlockUnorderedEXT
            | SampleInterlockOrderedEXT
            | SampleInterlockUnorderedEXT
            | ShadingRateInterlockOrderedEXT
            | ShadingRateInterlockUnorderedEXT => {}
            // These only allow tests to come early.
            EarlyAndLateFragmentTestsAMD
            | StencilRefUnchangedFrontAMD
            | StencilRefGreaterFrontAMD
            | StencilRefLessFrontAMD
            | StencilRefUnchangedBackAMD
            | StencilRefGreaterBackAMD
            | StencilRefLessBackAMD => {}
            _ if primitives::read_mode(r, self.stage, mode, &mut self.primitives)? => {}
            _ => return Err(unsupported!("the execution mode {mode:?}")),
        }
        Ok(())
    }

    pub(crate) fn read_local_size_id(&mut self, r: &mut Reader<'_>, b: &Builder) -> Result<()> {
        self.workgroup_size = [r.take_constant(b)?, r.take_constant(b)?, r.take_constant(b)?];
        Ok(())
    }

    /// Remembers the constant `id` if it is the size of the workgroup.
    pub(crate) fn record_constant(&mut self, module: &Module<'_>, id: Id) {
        if module.decorations.get(id, Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize as u32) {
            self.workgroup_size_id = Some(id);
        }
    }

    /// Applies the `WorkgroupSize` built-in, which overrides the modes, and checks the size.
    pub(crate) fn resolve_workgroup_size(&mut self, r: &Reader<'_>, b: &Builder) -> Result<()> {
        if let Some(id) = self.workgroup_size_id {
            let value = r.value(id)?;
            ensure!(
                r.types.shape(value.ty)? == Scalar::INT.times(3),
                "WorkgroupSize is not three integers"
            );
            for (size, &part) in self.workgroup_size.iter_mut().zip(r.values.of(value)) {
                *size = b.as_constant(part).unwrap_or(0) as u32;
            }
        }
        let size @ [x, y, z] = self.workgroup_size;
        let remedy = "check the shader's local size and its specialization constants";
        let invocations = size.into_iter().fold(1, u32::saturating_mul);
        if invocations == 0 {
            return Err(invalid!("the workgroup size is {x}x{y}x{z}").with_remedy(remedy));
        }
        if invocations > limits::WORKGROUP_INVOCATIONS {
            let limit = limits::WORKGROUP_INVOCATIONS;
            return Err(too_large!("a workgroup of {x}x{y}x{z} has over {limit} invocations")
                .with_remedy(remedy));
        }
        let has_whole_quads = match self.derivative_groups {
            Some(DerivativeGroups::Linear) => invocations % 4 == 0,
            Some(DerivativeGroups::Quads) => x % 2 == 0 && y % 2 == 0,
            None => true,
        };
        ensure!(has_whole_quads, "a workgroup of {x}x{y}x{z} does not divide into quads");
        Ok(())
    }

    pub(crate) fn finish(&self, interface: &mut Interface) -> Result<()> {
        interface.stage = self.stage;
        interface.workgroup_size = self.workgroup_size;
        interface.modes = self.modes;
        interface.primitives = self.primitives;
        primitives::check_modes(self.stage, self.primitives)
    }

    pub(crate) fn require_workgroups(&self) -> Result<()> {
        ensure!(self.stage.has_workgroups(), "a {:?} shader has no workgroups", self.stage);
        Ok(())
    }

    pub(crate) fn require_derivatives(&self) -> Result<()> {
        if self.derivative_groups.is_some() {
            Ok(())
        } else {
            require_stage(self.stage, Stage::Fragment)
        }
    }

    /// The type with a bit for each lane.
    pub(crate) fn lane_mask_type(&self) -> HirType {
        if self.subgroup_size > 32 { HirType::B64 } else { HirType::B32 }
    }
}
