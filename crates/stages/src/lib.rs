//! From the shaders of a pipeline to the stages that the hardware runs.
//!
//! An API's stages are not the hardware's. Which of those runs a shader depends on the chip, and on
//! the shaders after it:
//!
//! | Shaders | Up to GFX8 | From GFX9 | With NGG |
//! |---|---|---|---|
//! | Vertex | VS | VS | GS |
//! | Vertex, control, evaluation | LS, HS, VS | HS, VS | HS, GS |
//! | Vertex, geometry | ES, GS, VS (a copy shader) | GS, VS | GS |
//! | Task, mesh | | | Compute, GS |
//! | All of a ray tracing pipeline | | | Compute |
//!
//! [`lower()`] first links each shader with the next. It then inlines the shaders of each hardware
//! stage into the code that the hardware needs around them. Inputs and outputs become accesses to
//! LDS and to rings, and exports. All of that is `hir`, so it is optimized with the shaders.
//!
//! `docs/abi-vulkan.md` has the conventions. This crate is internal to lanefold and promises no
//! stability.
#![doc(hidden)]

mod error;
mod exports;
mod geometry;
mod hardware;
mod hull;
mod layout;
mod link;
mod mesh;
mod ngg;
mod pipeline;
mod plumbing;
mod rays;
mod streamout;
mod task;
mod vertices;
mod words;

use lanefold_hir::{self as hir, Analysis, Shader};
use lanefold_isa::Target;
use lanefold_object::{Interface, VertexInput};

pub use self::error::Error;
use self::pipeline::Pipeline;
pub use self::pipeline::{shader_stage, wave_sizes};

/// What a pipeline says beyond its shaders.
#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    /// The chip.
    pub target: Target,
    /// Vertices leave through the VS stage wherever there is one, rather than through NGG.
    pub legacy_vertex: bool,
    /// The primitive id is exported, for a fragment shader that is not given.
    pub primitive_id: bool,
    /// The vertices of a patch of the draw. By default they are those of the output patch.
    pub patch_control_points: Option<u32>,
    /// How deep a pipeline's rays recurse, if that is known.
    pub ray_recursion: Option<u32>,
    /// The least size of the stack of a ray tracing pipeline.
    pub ray_stack_bytes: u32,
    /// The flags that hold for all its rays.
    pub ray_flags: u32,
    /// The driver's vertex attributes. If there are none, they follow from the vertex shader.
    pub vertex_inputs: &'a [VertexInput],
}

/// One shader of a pipeline.
#[derive(Debug)]
pub struct Part {
    /// The shader, as a front end has built it.
    pub shader: Shader,
    /// How to prepare it.
    pub preparation: hir::Options,
}

/// What one hardware stage runs, ready for instruction selection.
#[derive(Debug)]
pub struct HardwareShader {
    /// Its code.
    pub shader: Shader,
    /// What is known of its values.
    pub analysis: Analysis,
    /// Its stage and the shaders in it, unless it is a compute or a fragment shader.
    pub launch: Option<Interface>,
}

/// Links the shaders of a pipeline, or takes one alone, and gives its hardware stages in order. The
/// shaders have been built for their [`wave_sizes`].
pub fn lower(parts: Vec<Part>, options: &Options) -> Result<Vec<HardwareShader>, Error> {
    let _span = tracing::debug_span!("optimize").entered();
    Pipeline::new(parts, options)?.lower()
}
