//! Pipelines: shaders that are compiled for a layout and loaded on a device.
//!
//! A [`Shader`] is what a stage is made from, and an [`Executable`] what it becomes. The compiler is
//! told what a driver knows. Its result is written as an ELF file, and a launch goes by what is read
//! back from that file and by nothing else.

mod compute;
mod executable;
mod export_format;
mod graphics;
mod layout;
mod ray_tracing;
mod shader;
mod vertex_input;

pub use compute::{ComputePipeline, Grid};
pub use executable::Executable;
pub use graphics::{DrawState, GraphicsPipeline, GraphicsPipelineInfo, Tessellation};
pub use layout::PipelineLayout;
pub use ray_tracing::{
    BindingTable, RayLaunch, RayTracingPipeline, RayTracingPipelineInfo, ShaderGroup,
};
pub use shader::{Shader, ShaderModule};
pub use vertex_input::{VertexAttribute, VertexBufferLayout};
