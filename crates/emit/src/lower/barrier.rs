//! Barriers: wait for this wave's accesses, synchronize with other waves, then invalidate caches.
//!
//! A wave's own vector accesses stay in order, its stores wait for its scalar loads, and a workgroup
//! shares one compute unit with its cache. So a barrier within a wave costs nothing, and only one
//! across the device touches the caches.

use lanefold_cfg::Function;
use lanefold_ir::{Inst, Memory, MemoryScope};
use lanefold_isa::{Feature, Opcode};

use super::writer::Writer;
use crate::stream::Accesses;

/// The number by which GFX12 names the workgroup's own barrier.
const WORKGROUP_BARRIER: i32 = -1;

pub(super) fn lower(out: &mut Writer, inst: &Inst, function: &Function) {
    let barrier = inst.detail().barrier().unwrap_or_default();
    let has_other_waves = function.resources().workgroup_size > out.wave.lanes();
    let in_workgroup =
        |scope| matches!(scope, MemoryScope::Workgroup | MemoryScope::Device) && has_other_waves;

    let mut ordered = Accesses::of(barrier.storage);
    if !in_workgroup(barrier.reach) {
        ordered &= if barrier.reach == MemoryScope::Device {
            !Accesses::SHARED
        } else {
            Accesses::empty()
        };
    }
    // After the barrier, another wave's store could overtake a scalar load of this one.
    ordered.set(Accesses::SCALAR_READ, in_workgroup(barrier.execution));
    let reaches_device = barrier.reach == MemoryScope::Device && ordered.contains(Accesses::GLOBAL);
    if barrier.release && reaches_device && out.target.has(Feature::ScopeBits) {
        // Another die sees a store only once it has left this one's second-level cache.
        out.await_accesses(ordered);
        on_device_cache(out, Opcode::buffer_wbl2);
        out.note_last_accesses(Accesses::GLOBAL);
    }
    // An acquire waits too: for the load that told this wave to go on.
    out.await_accesses(ordered);

    if in_workgroup(barrier.execution) {
        if out.target.has(Feature::SplitBarrier) {
            out.control(Opcode::s_barrier_signal, WORKGROUP_BARRIER);
            out.control(Opcode::s_barrier_wait, i32::from(WORKGROUP_BARRIER as u16));
        } else {
            out.op(Opcode::s_barrier, &[], &[]);
        }
    }
    if barrier.acquire && reaches_device {
        invalidate_caches(out);
    }
}

fn invalidate_caches(out: &mut Writer) {
    if out.target.has(Feature::CacheScopes) {
        on_device_cache(out, Opcode::global_inv);
    } else if out.target.has(Feature::ScopeBits) {
        on_device_cache(out, Opcode::buffer_inv);
    } else if out.target.has(Feature::ShaderArrayCache) {
        // The outer cache goes first, or the inner one could be refilled from it with old data.
        out.op(Opcode::buffer_gl1_inv, &[], &[]);
        out.op(Opcode::buffer_gl0_inv, &[], &[]);
    } else {
        out.op(Opcode::buffer_wbinvl1, &[], &[]);
    }
}

fn on_device_cache(out: &mut Writer, opcode: Opcode) {
    out.push(&Inst::new(opcode, &[], &[]).with(Memory::default().reach(MemoryScope::Device)));
}
