//! The data: shaders, their interfaces, their bodies and the operations in them.

mod alu;
mod body;
mod hardware;
mod image;
mod interface;
mod memory;
mod op;
mod product;
mod ray;
mod stage_io;
mod types;

pub use alu::{Alu, MultiAlu};
pub use body::{Array, Body, Inst, MemoryArgs, SourceLine};
pub use hardware::*;
pub use image::{Dim, Image, ImageArgs, ImageKind, ImageOperands, ImageShape};
pub use interface::*;
pub use memory::*;
pub use op::*;
pub use product::*;
pub use ray::*;
pub use stage_io::*;
pub use types::*;

/// One entry point, with every call inlined.
#[derive(Clone, Debug)]
pub struct Shader {
    /// What it expects of the pipeline around it.
    pub interface: Interface,
    /// What it does.
    pub body: Body,
}
