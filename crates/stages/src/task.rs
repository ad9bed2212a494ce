//! Task shaders, which run as compute shaders.
//!
//! Each workgroup has an entry in two rings. It leaves its payload in the one, and in the other the
//! mesh workgroups to launch. The command processor waits for that entry's ready bit.

use lanefold_hir::{
    Access, Alu, AluBuilder, Barrier, Builder, BuiltIn, Lowered, MemoryScope, Op, Passes, Storage,
    Type, Value,
};
use lanefold_object::{ComputeStage, Ring, Stage};

use crate::error::Result;
use crate::hardware::HardwareStage;
use crate::plumbing::{Plumbing, RING, WORD};
use crate::words::reads_built_in;
use crate::{HardwareShader, Part};

const ENTRY_BYTES: u32 = 16;

pub(crate) fn lower(part: Part) -> Result<HardwareShader> {
    let mut stage = HardwareStage::new(None, &part, Passes::Two)?;
    let has_payload = reads_built_in(&part.shader.body, BuiltIn::TaskPayload);
    let lds_bytes = part.shader.interface.workgroup_bytes;
    let groups = [(); 3].map(|()| stage.b().counter());
    stage.inline(part, &mut |b, op, _, args| match op {
        Op::BuiltIn(BuiltIn::TaskPayload) => {
            let entry = entry(b);
            Lowered::Value(payload_address(b, entry))
        }
        Op::EmitMeshTasks => {
            groups.iter().zip(args).for_each(|(&variable, &count)| b.write(variable, count));
            Lowered::Done
        }
        // To the shader its payload is workgroup memory.
        Op::Barrier(barrier)
            if has_payload && barrier.storage.intersects(Storage::WORKGROUP | Storage::OUTPUT) =>
        {
            b.barrier(Barrier { storage: barrier.storage | Storage::BUFFER, ..barrier });
            Lowered::Done
        }
        _ => Lowered::Unchanged,
    });
    let groups = groups.map(|variable| stage.b().read(variable));
    launch(stage.b(), groups);
    Ok(stage.finish(Stage::Compute(ComputeStage::default()), lds_bytes))
}

/// The address of the payload of the entry with this number.
pub(crate) fn payload_address(b: &mut Builder, entry: Value) -> Value {
    let offset = place_in_ring(b, entry, Ring::TASK_PAYLOAD_BYTES);
    let (ring, offset) =
        (b.built_in(BuiltIn::TaskPayloadRing), b.convert(Alu::ZeroExtend, Type::B64, offset));
    b.add(ring, offset)
}

/// The number of the workgroup's entry. It counts on when the rings wrap around.
fn entry(b: &mut Builder) -> Value {
    let z = b.built_in(BuiltIn::WorkgroupId(2));
    let index = [1, 0].into_iter().fold(z, |outer, axis| {
        let (size, id) =
            (b.built_in(BuiltIn::NumWorkgroups(axis)), b.built_in(BuiltIn::WorkgroupId(axis)));
        let start = b.binary(Alu::IMul, outer, size);
        b.add(start, id)
    });
    let first = b.built_in(BuiltIn::TaskRingEntry);
    b.add(first, index)
}

fn place_in_ring(b: &mut Builder, entry: Value, stride: u32) -> Value {
    let index = b.binary_with(Alu::And, entry, (Ring::TASK_ENTRIES - 1).into());
    b.times(index, stride)
}

/// Once all of the workgroup's stores are done, has its first invocation fill the entry in.
fn launch(b: &mut Builder, groups: [Value; 3]) {
    let (execution, memory) = (MemoryScope::Workgroup, MemoryScope::Device);
    let storage = Storage::BUFFER | Storage::IMAGE;
    b.barrier(Barrier { execution, memory, storage, acquire: false, release: true });
    let index = b.built_in(BuiltIn::LocalInvocationIndex);
    let is_first = b.is_zero(index);
    b.when(is_first, |b| {
        let entry = entry(b);
        let offset = place_in_ring(b, entry, ENTRY_BYTES);
        let ring = b.linear_ring(Ring::TaskDraws, Some(offset));
        // The command processor looks only at the first count to see whether there are none.
        let least = b.binary(Alu::UMin, groups[1], groups[2]);
        let (is_empty, zero) = (b.is_zero(least), b.u32(0));
        let counts = [b.select(is_empty, zero, groups[0]), groups[1], groups[2]];
        b.store(Access { count: 3, ..RING }, Some(ring), zero, &counts);
        b.release(Storage::OUTPUT);

        // The ready bit changes with each trip round the ring.
        let trips = b.binary_with(Alu::UShr, entry, Ring::TASK_ENTRIES.ilog2().into());
        let ready = b.binary_with(Alu::And, trips, 1);
        let (ready, offset) = (b.convert(Alu::Truncate, Type::B8, ready), b.u32(3 * WORD));
        b.store(Access { element: Type::B8, align: 1, ..RING }, Some(ring), offset, &[ready]);
    });
}
