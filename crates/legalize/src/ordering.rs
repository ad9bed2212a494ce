//! Memory ordering that the hardware does not keep by itself, where the IR says nothing about it.
//!
//! The hardware's barriers wait for no memory access, so they are made to order them all, and so is
//! a `p_barrier` that names none. The scalar cache sees no vector store, so it is invalidated between
//! a store and a scalar load that names no storage class. A load that names one vouches that no such
//! store can come before it.

use lanefold_cfg::Function;
use lanefold_ir::{Access, Barrier, Inst, MemoryScope, Pseudo, Storage};
use lanefold_isa::{Opcode, Unit};

pub(crate) fn run(function: &mut Function) {
    for block in function.blocks() {
        let fences = complete_barriers(function[block].insts_mut());
        function[block].insert_all(fences);
    }
    invalidate_stale_scalar_cache(function);
}

/// Gives each barrier what it leaves unsaid, and returns the fences that a split barrier needs.
fn complete_barriers(insts: &mut [Inst]) -> Vec<(usize, Inst)> {
    let workgroup = Barrier::default().reach(MemoryScope::Workgroup);
    let fence = Inst::new(Pseudo::Barrier, &[], &[]).with(completed(workgroup));
    let mut fences = Vec::new();
    for (index, inst) in insts.iter_mut().enumerate() {
        if inst.is(Opcode::s_barrier) || inst.is(Pseudo::Barrier) {
            let control = workgroup.execution(MemoryScope::Workgroup);
            inst.set_op(Pseudo::Barrier);
            inst.set_detail(completed(inst.detail().barrier().unwrap_or(control)));
        } else if inst.is(Opcode::s_barrier_signal) {
            fences.push((index, fence.clone()));
        } else if inst.is(Opcode::s_barrier_wait) {
            fences.push((index + 1, fence.clone()));
        }
    }
    fences
}

/// `barrier`, with the safe case in each field that it leaves out.
fn completed(mut barrier: Barrier) -> Barrier {
    if barrier.reach == MemoryScope::Lane {
        let waits = barrier.execution == MemoryScope::Workgroup;
        barrier.reach = if waits { MemoryScope::Workgroup } else { MemoryScope::Device };
    }
    if barrier.reach > MemoryScope::Wave && barrier.storage.is_empty() {
        barrier.storage = Storage::DEVICE | Storage::SHARED;
    }
    if barrier.reach > MemoryScope::Wave && !barrier.acquire && !barrier.release {
        (barrier.acquire, barrier.release) = (true, true);
    }
    barrier
}

fn invalidate_stale_scalar_cache(function: &mut Function) {
    let has_stores = function.insts().any(outdates_scalar_cache);
    // Whether any store stands earlier in the function.
    let mut follows_store = false;
    for block in function.blocks() {
        follows_store |= has_stores && function.is_loop_header(block);
        let (mut is_stale, mut additions) = (follows_store, Vec::new());
        for (index, inst) in function[block].insts().iter().enumerate() {
            if outdates_scalar_cache(inst) {
                (follows_store, is_stale) = (true, true);
            } else if is_undescribed_scalar_load(inst) && std::mem::take(&mut is_stale) {
                additions.extend(invalidate_scalar_cache().map(|inst| (index, inst)));
            }
        }
        function[block].insert_all(additions);
    }
}

/// Whether it stores to device memory, or makes the stores of other waves visible.
fn outdates_scalar_cache(inst: &Inst) -> bool {
    let acquires =
        |barrier: Barrier| barrier.acquire && barrier.storage.intersects(Storage::DEVICE);
    inst.access().contains(Access::WRITE) && inst.storage().intersects(Storage::DEVICE)
        || inst.detail().barrier().is_some_and(acquires)
}

fn is_undescribed_scalar_load(inst: &Inst) -> bool {
    let memory = inst.detail().memory().unwrap_or_default();
    inst.opcode().is_some_and(|opcode| opcode.unit() == Unit::ScalarMemory && opcode.may_load())
        && memory.storage.is_empty()
        && !memory.access.contains(Access::CONSTANT)
}

/// Waits for the stores, invalidates, and waits for that.
fn invalidate_scalar_cache() -> [Inst; 3] {
    let wait = Barrier::default().reach(MemoryScope::Device).storage(Storage::DEVICE).release(true);
    let wait = Inst::new(Pseudo::Barrier, &[], &[]).with(wait);
    let invalidate = Inst::new(Opcode::s_dcache_inv, &[], &[]);
    [wait.clone(), invalidate, wait]
}
