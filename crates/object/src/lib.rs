#![doc = include_str!("../README.md")]

mod code_object;
mod elf;
mod error;
mod hsa;
mod image;
mod interface;
mod metadata;
pub mod rays;
mod registers;
mod usage;
mod workarounds;

pub use code_object::CodeObject;
pub use error::ReadError;
pub use image::{Relocation, RelocationKind, Segment, Variable};
pub use interface::RayStack;
pub use interface::{
    Abi, Argument, ArgumentKind, Binding, BufferName, ChannelLayout, ColorExport, ComputeStage,
    ConservativeDepth, DescriptorKind, ExportFormat, FloatMode, FragmentStage, InputRate,
    Interface, NumericFormat, Parameter, PixelInputs, SetLayout, Stage, UserData, UserSgpr,
    Varying, VertexFormat, VertexInput, VertexPipeline, VertexStage,
};
pub use interface::{
    Domain, ExportStage, Geometry, GeometryStage, HullStage, LocalStage, Mesh, Ring, ShaderStage,
    Spacing, StreamoutBuffer, StreamoutCounters, Tessellator, VertexSource,
};
pub use metadata::{METADATA_VERSION, Metadata};
pub use registers::ProgramRegisters;
pub use usage::Usage;
pub use workarounds::Workarounds;
