//! What a shader expects of whoever launches it.
//!
//! Instruction selection decides all of this, before any register is allocated. The types are
//! plain records, open to new fields: start from `new` or `default`, then assign. Their
//! fields' and variants' names are also the stored format.

mod compute;
mod descriptors;
mod float_mode;
mod fragment;
mod geometry;
mod launch_registers;
mod launch_rules;
mod rings;
mod shader_stage;
mod user_data;
mod vertex;

pub use compute::{Argument, ArgumentKind, BufferName, ComputeStage, RayStack};
pub use descriptors::{Binding, DescriptorKind, SetLayout};
pub use float_mode::FloatMode;
pub use fragment::{
    ColorExport, ConservativeDepth, ExportFormat, FragmentStage, Parameter, PixelInputs,
};
pub use geometry::{
    Domain, ExportStage, Geometry, GeometryStage, HullStage, LocalStage, Mesh, Spacing,
    StreamoutBuffer, Tessellator, VertexSource,
};
pub use rings::{Ring, StreamoutCounters};
pub use shader_stage::ShaderStage;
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

impl Abi {
    /// That of the driver which a chip usually has: none of Vulkan runs an accelerator.
    pub fn usual_for(target: Target) -> Self {
        if target.has(Feature::Graphics) { Self::Vulkan } else { Self::Hsa }
    }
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
    /// The stages of its pipeline that it runs, in order, unless [`stage`](Self::stage) tells.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shaders: Vec<ShaderStage>,
    /// The stages beside it that were not given, and whose part the compiler has assumed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inferred: Vec<ShaderStage>,
    /// A bit for each VGPR that it reads at launch, unless `stage` tells.
    #[serde(default, skip_serializing_if = "is_default")]
    pub input_vgprs: u32,
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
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
            shaders: Vec::new(),
            inferred: Vec::new(),
            input_vgprs: 0,
        }
    }

    /// The last stage of a pipeline that it runs. A copy shader counts as the geometry shader.
    pub fn shader_stage(&self) -> ShaderStage {
        self.shaders.last().copied().unwrap_or(match self.stage {
            Stage::Compute(_) => ShaderStage::Compute,
            Stage::Vertex(_) | Stage::Local(_) | Stage::Export(_) => ShaderStage::Vertex,
            Stage::Hull(_) => ShaderStage::TessellationControl,
            Stage::Geometry(_) => ShaderStage::Geometry,
            Stage::Fragment(_) => ShaderStage::Fragment,
        })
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

    /// The size of the argument block.
    pub fn argument_bytes(&self) -> u32 {
        let ends = self.arguments.iter().map(|it| it.offset.saturating_add(it.bytes));
        ends.max().unwrap_or(0)
    }
}

/// A hardware stage, with the state that only it has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stage {
    /// A compute shader, a task shader or a kernel.
    Compute(ComputeStage),
    /// A vertex shader, or whichever else exports the vertices.
    Vertex(VertexStage),
    /// A fragment shader.
    Fragment(FragmentStage),
    /// The LS stage.
    Local(LocalStage),
    /// The HS stage.
    Hull(HullStage),
    /// The ES stage.
    Export(ExportStage),
    /// The GS stage, without NGG.
    Geometry(GeometryStage),
}

impl Stage {
    /// Whether it works on a draw's vertices or primitives.
    pub fn is_before_rasterizer(&self) -> bool {
        !matches!(self, Self::Compute(_) | Self::Fragment(_))
    }

    /// The vertices of the primitives that it passes on, unless those are the ones that were drawn.
    pub fn output_corners(&self) -> Option<u32> {
        match self {
            Self::Vertex(VertexStage { geometry: Some(geometry), .. })
            | Self::Geometry(GeometryStage { geometry, .. }) => Some(geometry.corners),
            Self::Vertex(VertexStage { source: VertexSource::Tessellator(it), .. }) => {
                Some(it.corners())
            }
            Self::Vertex(VertexStage { source: VertexSource::Mesh(it), .. }) => Some(it.corners),
            _ => None,
        }
    }

    /// The attributes that it fetches.
    pub fn vertex_inputs(&self) -> &[VertexInput] {
        match self {
            Self::Vertex(VertexStage { inputs, .. })
            | Self::Local(LocalStage { inputs })
            | Self::Hull(HullStage { inputs, .. })
            | Self::Export(ExportStage { inputs, .. })
            | Self::Geometry(GeometryStage { inputs, .. }) => inputs,
            Self::Compute(_) | Self::Fragment(_) => &[],
        }
    }

    /// The same for changing, if it can have any.
    pub fn vertex_inputs_mut(&mut self) -> Option<&mut Vec<VertexInput>> {
        match self {
            Self::Vertex(VertexStage { inputs, .. })
            | Self::Local(LocalStage { inputs })
            | Self::Hull(HullStage { inputs, .. })
            | Self::Export(ExportStage { inputs, .. })
            | Self::Geometry(GeometryStage { inputs, .. }) => Some(inputs),
            Self::Compute(_) | Self::Fragment(_) => None,
        }
    }
}
