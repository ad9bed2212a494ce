//! The driver, called through its C functions as a program calls it, with no loader.

#![allow(unsafe_code, clippy::undocumented_unsafe_blocks, reason = "each block calls Vulkan")]

mod compute;
mod devices;
mod draws;
mod faults;
mod gpu;
mod synchronization;

use lanefold::Target;
use lanefold_vulkan::Settings;

use gpu::Gpu;

/// For what no chip does in a way of its own.
fn gpu() -> Gpu {
    Gpu::new(Settings::new(Target::GFX1030))
}

/// A device for each of the twelve configurations.
fn gpus() -> impl Iterator<Item = Gpu> {
    Target::configurations().map(|(target, wave)| Gpu::new(Settings::new(target).with_wave(wave)))
}
