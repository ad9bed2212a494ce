#![doc = include_str!("../README.md")]

mod compiler;
mod front_end;
mod options;
mod pass;
mod spec_constant;
mod words;

pub use compiler::Compiler;
pub use lanefold_backend::{
    Compiled, Error, ErrorKind, Explanation, MachineShader, Note, Scheme, SourceFile, Statistics,
};
pub use lanefold_isa::{Target, WaveSize};
pub use lanefold_object::{
    Abi, CodeObject, ExportFormat, Metadata, SetLayout, ShaderStage, VertexInput,
};
pub use options::{Options, SpecValue};
pub use pass::Pass;
pub use spec_constant::{SpecConstant, spec_constants};
pub use words::spirv_words;
pub use {lanefold_cfg as cfg, lanefold_ir as ir, lanefold_isa as isa, lanefold_object as object};
