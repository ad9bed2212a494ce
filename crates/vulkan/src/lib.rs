//! A Vulkan 1.3 driver whose device is the emulator, and whose compiler is lanefold.
//!
//! `lanefold vulkan` runs a program on it; `docs/vulkan.md` is its manual. It is a thin layer over
//! `lanefold-runtime`, and adds only what is Vulkan's own: handles, `pNext` chains, command
//! buffers, queues, render passes and window systems.
//!
//! To follow a call, start at the table in `entry_points`. It names a safe function for each
//! command, whose arguments have the types of `ffi`. A `vkCmd` function returns a closure, which
//! the thread of a `queue` later runs on a `command::Execution`.
#![doc(hidden)]

#[macro_use]
mod ffi;

mod acceleration_structure;
mod buffer;
mod command;
mod convert;
mod debug_utils;
mod deferred_operation;
mod descriptor;
mod device;
mod entry_points;
mod error;
mod image;
mod instance;
mod memory;
mod physical_device;
mod pipeline;
mod private_data;
mod query;
mod queue;
mod render_pass;
mod sampler;
mod sync;
mod wsi;

pub use ffi::loader::vk_icdGetInstanceProcAddr;
pub use instance::create_instance;
pub use lanefold_capture::Settings;
