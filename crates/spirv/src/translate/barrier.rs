//! Control and memory barriers, and the scopes and memory semantics that atomics share with them.

use lanefold_hir::{Barrier, Builder, MemoryScope, Stage, Storage};
use spirv::{Capability, MemorySemantics as Semantics, Op, Scope};

use super::interface::{ShaderInfo, require_stage};
use super::reader::Reader;
use crate::error::{Result, ensure, invalid};

/// Waits for the workgroup, and orders its memory.
pub(crate) const WORKGROUP_BARRIER: Barrier = Barrier {
    execution: MemoryScope::Workgroup,
    memory: MemoryScope::Workgroup,
    storage: Storage::WORKGROUP,
    acquire: true,
    release: true,
};

/// `OpControlBarrier` and `OpMemoryBarrier`.
pub(crate) fn translate(
    r: &mut Reader<'_>,
    b: &mut Builder,
    info: &ShaderInfo,
    op: Op,
) -> Result<()> {
    let execution =
        if op == Op::ControlBarrier { take_scope(r, b)? } else { MemoryScope::Invocation };
    let mut barrier = Barrier { execution, ..take_semantics(r, b)? };
    // Older compilers write GLSL's `barrier()` without semantics, though it orders shared variables.
    let lacks_semantics = execution == MemoryScope::Workgroup && barrier.storage.is_empty();
    if lacks_semantics && !r.module.declares(Capability::VulkanMemoryModel) {
        barrier = WORKGROUP_BARRIER;
    }
    if execution > MemoryScope::Subgroup && info.stage != Stage::TessControl {
        info.require_workgroups()?;
    }
    ensure!(execution != MemoryScope::Device, "no more than a workgroup can wait at a barrier");
    emit_barrier(b, barrier);
    Ok(())
}

/// `OpBeginInvocationInterlockEXT` and `OpEndInvocationInterlockEXT`.
pub(crate) fn interlock(b: &mut Builder, stage: Stage, op: Op) -> Result<()> {
    require_stage(stage, Stage::Fragment)?;
    let begins = op == Op::BeginInvocationInterlockEXT;
    if begins {
        b.effect(lanefold_hir::Op::BeginInterlock, &[]);
    }
    b.barrier(Barrier {
        execution: MemoryScope::Invocation,
        memory: MemoryScope::Device,
        storage: Storage::BUFFER | Storage::IMAGE,
        acquire: begins,
        release: !begins,
    });
    Ok(())
}

/// Takes a memory scope and semantics, as a memory barrier.
pub(crate) fn take_semantics(r: &mut Reader<'_>, b: &Builder) -> Result<Barrier> {
    let memory = take_scope(r, b)?;
    let semantics = Semantics::from_bits_retain(r.take_constant(b)?);
    let both = Semantics::ACQUIRE_RELEASE | Semantics::SEQUENTIALLY_CONSISTENT;
    let mut storage = Storage::empty();
    storage.set(Storage::BUFFER, semantics.contains(Semantics::UNIFORM_MEMORY));
    storage.set(Storage::IMAGE, semantics.contains(Semantics::IMAGE_MEMORY));
    storage.set(Storage::WORKGROUP, semantics.contains(Semantics::WORKGROUP_MEMORY));
    storage.set(Storage::OUTPUT, semantics.contains(Semantics::OUTPUT_MEMORY));
    Ok(Barrier {
        execution: MemoryScope::Invocation,
        memory,
        storage,
        acquire: semantics.intersects(both | Semantics::ACQUIRE),
        release: semantics.intersects(both | Semantics::RELEASE),
    })
}

pub(crate) fn take_scope(r: &mut Reader<'_>, b: &Builder) -> Result<MemoryScope> {
    let scope = r.take_constant(b)?;
    match Scope::from_u32(scope) {
        Some(Scope::Invocation) => Ok(MemoryScope::Invocation),
        // The shaders that call one another all run in one lane.
        Some(Scope::Subgroup | Scope::ShaderCallKHR) => Ok(MemoryScope::Subgroup),
        Some(Scope::Workgroup) => Ok(MemoryScope::Workgroup),
        Some(Scope::QueueFamily | Scope::Device | Scope::CrossDevice) => Ok(MemoryScope::Device),
        _ => Err(invalid!("{scope} is not a scope of this stage")),
    }
}

/// Emits `barrier`, unless it does nothing.
pub(crate) fn emit_barrier(b: &mut Builder, barrier: Barrier) {
    let orders = (barrier.acquire || barrier.release) && !barrier.storage.is_empty();
    if barrier.execution > MemoryScope::Invocation
        || orders && barrier.memory > MemoryScope::Invocation
    {
        b.barrier(barrier);
    }
}
