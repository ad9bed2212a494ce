//! Transform feedback under NGG, where no hardware knows how full the buffers are.
//!
//! That is kept in counters in memory. Workgroups take their turn at them in the order of the draw:
//! one lane adds what its workgroup needs, and gives back what has not fitted. It then tells the
//! others through LDS where their primitives go.

use lanefold_hir::{
    Access, Alu, AluBuilder, Atomic, Barrier, Builder, BuiltIn, MemoryScope, Message, Space,
    Storage, Type, Value,
};
use lanefold_isa::{Feature, Target};
use lanefold_object::{Ring, StreamoutBuffer, StreamoutCounters};

use super::ORDERED_ID;
use crate::exports::Exports;
use crate::plumbing::{Plumbing, WORD};
use crate::streamout::{buffers_of, store_vertex};
use crate::words::Record;

/// The start of LDS holds the workgroup's offset in each buffer, then what fits of each stream.
pub(super) const SCRATCH_BYTES: u32 = 2 * FITTING;
const FITTING: u32 = WORD * StreamoutBuffer::COUNT as u32;

/// The lane's primitive in one stream.
#[derive(Clone, Copy)]
pub(super) struct Primitive {
    pub(super) stream: u8,
    pub(super) exists: Value,
    /// Its number among the workgroup's primitives of that stream.
    pub(super) number: Value,
    /// How many those are.
    pub(super) total: Value,
}

/// Captures the workgroup's primitives. `vertex` loads a corner of the lane's own in a stream.
pub(super) fn capture(
    b: &mut Builder,
    exports: &Exports,
    target: Target,
    lane: Value,
    corners: Value,
    primitives: &[Primitive],
    vertex: impl Fn(&mut Builder, u8, u32) -> Record,
) {
    let is_first = b.is_zero(lane);
    b.when(is_first, |b| reserve(b, exports, target, corners, primitives));
    b.synchronize(MemoryScope::Workgroup, Storage::WORKGROUP);

    for &Primitive { stream, exists, number, .. } in primitives {
        let fitting = b.u32(FITTING + WORD * u32::from(stream));
        let fitting = b.load_lds(fitting);
        let fits = b.binary(Alu::ULt, number, fitting);
        let is_captured = b.binary(Alu::And, exists, fits);
        b.when(is_captured, |b| {
            let start_of = |buffer: StreamoutBuffer| {
                let address = b.u32(WORD * buffer.buffer);
                (buffer, b.load_lds(address))
            };
            let starts: Vec<_> = buffers_of(exports, stream).map(start_of).collect();
            let first = b.binary(Alu::IMul, number, corners);
            for corner in 0..3 {
                let index = b.u32(corner);
                let exists =
                    if corner == 0 { b.bool(true) } else { b.binary(Alu::ULt, index, corners) };
                b.when(exists, |b| {
                    let (vertex, index) = (vertex(b, stream, corner), b.plus(first, corner));
                    for &(buffer, start) in &starts {
                        store_vertex(b, exports, buffer, start, index, &vertex);
                    }
                });
            }
        });
    }
}

/// What the workgroup asks of one buffer.
struct Request {
    buffer: StreamoutBuffer,
    /// The size of the buffer, which is zero if none is bound.
    size: Value,
    primitive_bytes: Value,
    bytes: Value,
}

fn reserve(
    b: &mut Builder,
    exports: &Exports,
    target: Target,
    corners: Value,
    primitives: &[Primitive],
) {
    let mut requests = Vec::new();
    for primitive in primitives {
        requests.extend(buffers_of(exports, primitive.stream).map(|buffer| {
            let ring = b.linear_ring(Ring::Streamout(buffer.buffer as u8), None);
            let (size, primitive_bytes) = (b.buffer_size(ring), b.times(corners, buffer.stride));
            Request {
                buffer,
                size,
                primitive_bytes,
                bytes: b.binary(Alu::IMul, primitive.total, primitive_bytes),
            }
        }));
    }
    let starts = match target.has(Feature::OrderedAdd) {
        true => requests.iter().map(|request| add_in_order(b, request)).collect(),
        false => add_under_lock(b, &requests),
    };

    for &Primitive { stream, total, .. } in primitives {
        let of_stream =
            || requests.iter().zip(&starts).filter(|(it, _)| it.buffer.stream == stream.into());
        let fitting = of_stream().fold(total, |fitting, (request, &start)| {
            let end = b.binary(Alu::UMax, request.size, start);
            let room = b.binary(Alu::ISub, end, start);
            let room = b.binary(Alu::UDiv, room, request.primitive_bytes);
            let (is_unbound, fewer) = (b.is_zero(request.size), b.binary(Alu::UMin, fitting, room));
            b.select(is_unbound, fitting, fewer)
        });
        let excess = b.binary(Alu::ISub, total, fitting);
        let overflows = b.binary_with(Alu::INe, excess, 0);
        b.when(overflows, |b| {
            for (request, _) in of_stream() {
                let bytes = b.binary(Alu::IMul, excess, request.primitive_bytes);
                update(b, Atomic::ISub, StreamoutCounters::bytes(request.buffer.buffer), bytes);
            }
        });
        for (counter, count) in
            StreamoutCounters::primitives(stream.into()).into_iter().zip([fitting, total])
        {
            let count = b.convert(Alu::ZeroExtend, Type::B64, count);
            update(b, Atomic::IAdd, counter, count);
        }
        let places = of_stream().map(|(request, &start)| (WORD * request.buffer.buffer, start));
        for (address, word) in places.chain([(FITTING + WORD * u32::from(stream), fitting)]) {
            let address = b.u32(address);
            b.store_lds(address, word);
        }
    }
}

/// On GFX11 the global data share lets one workgroup in at a time.
fn add_under_lock(b: &mut Builder, requests: &[Request]) -> Vec<Value> {
    let id = ORDERED_ID.get(b);
    // The counters are only ever accessed by atomics, which need no cache to be invalidated.
    let (execution, memory) = (MemoryScope::Invocation, MemoryScope::Device);
    let fence = Barrier {
        execution,
        memory,
        storage: Storage::BUFFER | Storage::WORKGROUP,
        acquire: true,
        release: true,
    };
    b.message(Message::EnterOrdered, id);
    b.barrier(Barrier { memory: MemoryScope::Subgroup, ..fence });
    let add = |it: &Request| {
        update(b, Atomic::IAdd, StreamoutCounters::bytes(it.buffer.buffer), it.bytes)
    };
    let starts = requests.iter().map(add).collect();
    b.barrier(Barrier { acquire: false, ..fence });
    b.message(Message::LeaveOrdered, id);
    starts
}

/// From GFX12 on each counter says whose turn it is, and adds only for that workgroup.
fn add_in_order(b: &mut Builder, request: &Request) -> Value {
    let (id, start) = (ORDERED_ID.get(b), b.local(Type::B32));
    let operand = b.binary(Alu::Pack, id, request.bytes);
    b.repeat(|b, done| {
        let old =
            update(b, Atomic::OrderedAdd, StreamoutCounters::turn(request.buffer.buffer), operand);
        let (turn, bytes) = (b.convert(Alu::Truncate, Type::B32, old), b.unary(Alu::High, old));
        b.write(start, bytes);
        let was_own = b.binary(Alu::IEq, turn, id);
        b.when(was_own, |b| b.exit(done));
    });
    b.read(start)
}

fn update(b: &mut Builder, op: Atomic, counter: u32, operand: Value) -> Value {
    let (counters, offset) = (b.built_in(BuiltIn::StreamoutCounters), b.u32(counter));
    b.atomic(
        op,
        Access::new(Space::Global, b.type_of(operand), 1),
        Some(counters),
        offset,
        &[operand],
    )
}
