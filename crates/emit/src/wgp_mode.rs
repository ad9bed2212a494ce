//! CU mode or WGP mode: whether a workgroup stays on one compute unit, or may spread over a pair.
//!
//! A pair pools its LDS and its wave slots, so less of either is left over when whole workgroups
//! are fitted in. But each unit has a first-level cache of its own, and the code takes for granted
//! that a workgroup shares one.

use lanefold_cfg::Function;
use lanefold_ir::{Access, Detail, Inst, MemoryScope, Storage};
use lanefold_isa::{Feature, Quirk, Usage, WaveSize};
use lanefold_object::{Abi, Interface, Stage};

/// Whether WGP mode is safe, and lets more waves run.
pub(crate) fn should_enable(function: &Function, interface: &Interface, vgprs: u32) -> bool {
    let (target, resources) = (function.target(), function.resources());
    let usage = Usage::new(function.wave())
        .vgprs(vgprs)
        .workgroup_size(resources.workgroup_size)
        .lds_bytes(resources.lds_bytes);
    let waves = |usage| target.occupancy(usage).waves();
    let splits_loads = target.has(Quirk::SplitLdsLoad) && function.wave() == WaveSize::Wave64;
    target.has(Feature::WorkgroupProcessor)
        && !target.has(Quirk::MisalignedLdsInWgp)
        && interface.abi == Abi::Vulkan
        && matches!(interface.stage, Stage::Compute(_))
        && waves(usage.wgp_mode(true)) > waves(usage)
        && !function.insts().any(needs_shared_cache)
        && !(splits_loads && function.insts().any(races_in_lds))
}

/// Whether it is an LDS load that another wave's store may meet. Under [`Quirk::SplitLdsLoad`] its
/// lanes could then disagree on a value that the code takes for uniform.
fn races_in_lds(inst: &Inst) -> bool {
    inst.storage().contains(Storage::SHARED)
        && !inst.access().contains(Access::WRITE)
        && inst.detail().memory().is_some_and(|memory| memory.reach >= MemoryScope::Workgroup)
}

fn needs_shared_cache(inst: &Inst) -> bool {
    let is_cached = |storage: Storage| storage.intersects(Storage::DEVICE);
    match inst.detail() {
        Detail::Barrier(barrier) => {
            barrier.reach >= MemoryScope::Workgroup && is_cached(barrier.storage)
        }
        Detail::Memory(memory) => {
            memory.reach == MemoryScope::Workgroup && is_cached(inst.storage())
        }
        Detail::Image(image) => image.reach == MemoryScope::Workgroup,
        _ => false,
    }
}
