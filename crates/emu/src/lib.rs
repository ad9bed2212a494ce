//! An emulator that runs and judges AMD GPU code objects, from GFX6 to GFX12.
//!
//! It sees what a driver and a GPU would see: the encoded bytes and their metadata. Make a
//! [`Device`], put data in its [`Memory`], [load](Device::load) a code object and
//! [dispatch](Device::dispatch) it. Code that would misbehave on hardware, even only now and then,
//! stops with a [`Fault`] that names the instruction, the wave and the [`Violation`].

mod alu;
mod atomic;
mod block;
mod buffer;
mod device;
mod dispatch;
mod execute;
mod fault;
mod fixed_function;
mod float;
mod format;
mod garbage;
mod graphics;
mod judge;
mod lds;
mod memory;
mod operand;
mod program;
mod ray;
mod runner;
mod scalar_cache;
#[cfg(test)]
mod testing;
mod texture;
mod trace;
mod user_sgprs;
mod wave;
mod worker;

pub use device::Device;
pub use dispatch::Dispatch;
pub use fault::{Fault, Violation};
pub use format::{Codec, Texel};
pub use graphics::{
    BlendEquation, BlendFactor, BlendOp, ColorState, CullMode, DepthState, Draw, DrawStatistics,
    Framebuffer, FrontFace, IndexBuffer, IndexType, LineMode, LogicOp, PolygonMode,
    ProvokingVertex, Rect, RenderState, ResolveMode, StencilOp, StencilState, Surface, Topology,
    Viewport,
};
pub use graphics::{RateCombiner, RateImage, ShadingRate};
pub use memory::{Allocation, Memory};
pub use program::{Executed, Module, Program};
pub use texture::{ImageLayout, SubresourceLayout};
pub use trace::Step;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
