//! What a shader expects of whoever launches it.
//!
//! Instruction selection decides all of this, before any register is allocated. The types are
//! plain records, open to new fields: start from `new` or `default`, then assign. Their
//! fields' and variants' names are also the stored format.

mod compute;
mod descriptors;
mod float_mode;
mod fragment;
mod launch_rules;
mod user_data;
mod vertex;

pub use compute::{Argument, ArgumentKind, BufferName, ComputeStage};
pub use descriptors::{Binding, DescriptorKind, SetLayout};
pub use float_mode::FloatMode;
pub use fragment::{
    ColorExport, ConservativeDepth, ExportFormat, FragmentStage, Parameter, PixelInputs,
};
pub use user_data::{UserData, UserSgpr};
pub use vertex::{
    ChannelLayout, InputRate, NumericFormat, Varying, VertexFormat, VertexInput, VertexPipeline,
    VertexStage,
};

use lanefold_isa::{Feature, Target};
use serde::{Deserialize, Serialize};

/// The convention by which a shader finds its resources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Abi {
    /// Descriptor sets and push constants, for a Vulkan driver.
    #[default]
    Vulkan,
    /// A kernel with an argument block, for HIP or ROCr.
    Hsa,
}

/// All that a launcher must provide, and all that the shader outputs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Interface {
    /// The name of the entry point.
    pub name: String,
    /// The convention in use.
    pub abi: Abi,
    /// What is particular to the shader's stage.
    pub stage: Stage,
    /// The rounding and denormal modes in which waves start.
    pub float_mode: FloatMode,
    /// The bytes of LDS that a workgroup uses.
    pub lds_bytes: u32,
    /// What the launcher loads into SGPRs, in register order and without gaps.
    pub user_sgprs: Vec<UserSgpr>,
    /// The layout of each descriptor set that the shader declares. Vulkan only.
    pub sets: Vec<SetLayout>,
    /// The numbers of those that the code never reads, which need not be bound.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unused_sets: Vec<u32>,
    /// The size of the push-constant block.
    pub push_constant_bytes: u32,
    /// The contents of the argument block, by rising offset. HSA only.
    pub arguments: Vec<Argument>,
    /// Whether the shader may write to buffers or images.
    pub writes_memory: bool,
}

impl Interface {
    /// The interface of a shader that takes nothing.
    pub fn new(name: impl Into<String>, abi: Abi, stage: Stage) -> Self {
        Self {
            name: name.into(),
            abi,
            stage,
            float_mode: FloatMode::default(),
            lds_bytes: 0,
            user_sgprs: Vec::new(),
            sets: Vec::new(),
            unused_sets: Vec::new(),
            push_constant_bytes: 0,
            arguments: Vec::new(),
            writes_memory: false,
        }
    }

    /// The layouts of the sets that the code may read.
    pub fn used_sets(&self) -> impl Iterator<Item = &SetLayout> + Clone {
        self.sets.iter().filter(|layout| !self.unused_sets.contains(&layout.set))
    }

    /// Appends a user SGPR, and returns the first register that it occupies.
    pub fn push_user_sgpr(&mut self, content: UserData) -> u32 {
        let register = self.first_system_sgpr();
        self.user_sgprs.push(UserSgpr { register, content });
        register
    }

    /// The first register that holds `content`, if the shader asks for it.
    pub fn user_sgpr(&self, content: UserData) -> Option<u32> {
        self.user_sgprs.iter().find(|sgpr| sgpr.content == content).map(|sgpr| sgpr.register)
    }

    /// The number of registers that the launcher loads.
    pub fn user_sgpr_count(&self) -> u32 {
        self.user_sgprs.iter().map(|sgpr| sgpr.content.dwords()).sum()
    }

    /// The register at which user data starts.
    pub fn first_user_sgpr(&self) -> u32 {
        if self.is_ngg() { NGG_SYSTEM_SGPRS } else { 0 }
    }

    /// The register after the user data, where the hardware goes on with values of its own.
    pub fn first_system_sgpr(&self) -> u32 {
        self.first_user_sgpr() + self.user_sgpr_count()
    }

    /// The register in which the hardware passes a wave's byte offset into scratch memory, when
    /// scratch is enabled. From GFX11 on there is none: the hardware sets scratch up by itself.
    pub fn scratch_offset_sgpr(&self, target: Target) -> Option<u32> {
        let after = |earlier: usize| self.first_system_sgpr() + earlier as u32;
        (!target.has(Feature::ArchitectedScratch)).then(|| match &self.stage {
            Stage::Compute(compute) => {
                let enables = compute.workgroup_id.into_iter().chain([compute.workgroup_info]);
                after(enables.filter(|&enabled| enabled).count())
            }
            Stage::Vertex(_) if self.is_ngg() => NGG_SCRATCH_OFFSET_SGPR,
            Stage::Vertex(_) => after(0),
            Stage::Fragment(_) => after(1),
        })
    }

    /// How many SGPRs, from `s0` on, hold something when a wave starts.
    pub fn launch_sgprs(&self, target: Target, has_scratch: bool) -> u32 {
        let system = match &self.stage {
            Stage::Compute(compute) => {
                let has_ids = !target.has(Feature::ArchitectedWorkgroupIds);
                let ids = compute.workgroup_id.into_iter().filter(|&enabled| enabled && has_ids);
                ids.count() as u32 + u32::from(compute.workgroup_info)
            }
            Stage::Vertex(_) => 0,
            Stage::Fragment(_) => 1,
        };
        let scratch = self.scratch_offset_sgpr(target).filter(|_| has_scratch);
        (self.first_system_sgpr() + system).max(scratch.map_or(0, |offset| offset + 1))
    }

    /// How many VGPRs, from `v0` on, hold something when a wave starts.
    pub fn launch_vgprs(&self, target: Target) -> u32 {
        match &self.stage {
            Stage::Compute(_) if target.has(Feature::PackedLocalIds) => 1,
            Stage::Compute(compute) => compute.local_id_dimensions,
            Stage::Fragment(fragment) => fragment.inputs.vgpr_count(),
            Stage::Vertex(vertex) => 1 + vertex.last_vgpr(target),
        }
    }

    /// The size of the argument block.
    pub fn argument_bytes(&self) -> u32 {
        let ends = self.arguments.iter().map(|it| it.offset.saturating_add(it.bytes));
        ends.max().unwrap_or(0)
    }

    fn is_ngg(&self) -> bool {
        matches!(&self.stage, Stage::Vertex(vertex) if vertex.pipeline != VertexPipeline::Legacy)
    }
}

/// An NGG wave gets the hardware's values first, and user data after them.
const NGG_SYSTEM_SGPRS: u32 = 8;
const NGG_SCRATCH_OFFSET_SGPR: u32 = 5;

/// A shader stage, with the state that only it has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stage {
    /// A compute shader or kernel.
    Compute(ComputeStage),
    /// A vertex shader.
    Vertex(VertexStage),
    /// A fragment shader.
    Fragment(FragmentStage),
}
