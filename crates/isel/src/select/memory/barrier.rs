//! Control barriers and memory barriers.

use lanefold_hir as hir;
use lanefold_ir::{Barrier, Inst, MemoryScope, Pseudo, Storage};

use crate::builder::Builder;

pub(crate) fn select(bld: &mut Builder, barrier: hir::Barrier) {
    let mut storage = Storage::empty();
    storage.set(Storage::BUFFER, barrier.storage.contains(hir::Storage::BUFFER));
    storage.set(Storage::IMAGE, barrier.storage.contains(hir::Storage::IMAGE));
    storage.set(Storage::SHARED, barrier.storage.contains(hir::Storage::WORKGROUP));
    storage.set(Storage::OUTPUT, barrier.storage.contains(hir::Storage::OUTPUT));
    // In machine IR a barrier orders no memory by saying that its scope is the wave.
    let reach = if storage.is_empty() { MemoryScope::Wave } else { scope(barrier.memory) };
    let detail = Barrier::default()
        .execution(scope(barrier.execution))
        .reach(reach.max(MemoryScope::Wave))
        .storage(storage);
    emit(bld, detail.acquire(barrier.acquire).release(barrier.release));
}

/// A release barrier at device scope, which finishes all earlier accesses to `storage`.
pub(crate) fn release(bld: &mut Builder, storage: Storage) {
    emit(bld, Barrier::default().reach(MemoryScope::Device).storage(storage).release(true));
}

/// The same, which also keeps later accesses from seeing stale data.
pub(crate) fn acquire_release(bld: &mut Builder, storage: Storage) {
    emit(
        bld,
        Barrier::default().reach(MemoryScope::Device).storage(storage).release(true).acquire(true),
    );
}

fn emit(bld: &mut Builder, detail: Barrier) {
    bld.push(Inst::new(Pseudo::Barrier, &[], &[]).with(detail));
}

fn scope(scope: hir::MemoryScope) -> MemoryScope {
    match scope {
        hir::MemoryScope::Invocation => MemoryScope::Lane,
        hir::MemoryScope::Subgroup => MemoryScope::Wave,
        hir::MemoryScope::Workgroup => MemoryScope::Workgroup,
        hir::MemoryScope::Device => MemoryScope::Device,
    }
}
