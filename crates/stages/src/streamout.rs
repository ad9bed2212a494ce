//! Transform feedback: the stores of a vertex, and how the VS stage finds their place.
//!
//! Under NGG the shader has to [find it](crate::ngg::streamout) by itself.

use lanefold_hir::{Access, AccessFlags, Alu, AluBuilder, Builder, BuiltIn, Value};
use lanefold_object::{Ring, StreamoutBuffer};

use crate::exports::Exports;
use crate::plumbing::{Field, Plumbing, RING, WORD};
use crate::words::Record;

/// How many of the wave's vertices there is room for.
const CAPTURED_VERTICES: Field = Field::sgpr(0, 16, 7);
/// The stream that a copy shader's wave has vertices of.
pub(crate) const STREAM: Field = Field::sgpr(0, 24, 2);
/// The number of the wave's first vertex in the draw.
const WRITE_INDEX_SGPR: u8 = 1;
/// From here on, the offset of the draw in each buffer that is written, in words.
const FIRST_OFFSET_SGPR: u8 = 2;

const STREAMING: Access = Access { flags: RING.flags.union(AccessFlags::NON_TEMPORAL), ..RING };

/// How many SGPRs the VS stage has for transform feedback. Tessellation's follow, after at least one.
pub(crate) fn sgpr_count(exports: &Exports) -> u8 {
    match exports.stage.streamout.len() as u8 {
        0 => 1,
        buffers => FIRST_OFFSET_SGPR + buffers,
    }
}

/// The buffers that take `stream`.
pub(crate) fn buffers_of(exports: &Exports, stream: u8) -> impl Iterator<Item = StreamoutBuffer> {
    exports.stage.streamout.iter().copied().filter(move |it| it.stream == stream.into())
}

/// Captures the lane's vertex in the VS stage.
pub(crate) fn capture_in_vs(b: &mut Builder, exports: &Exports, stream: u8, vertex: &Record) {
    if buffers_of(exports, stream).next().is_none() {
        return;
    }
    let (lane, count) = (b.built_in(BuiltIn::SubgroupInvocationId), CAPTURED_VERTICES.get(b));
    let has_room = b.binary(Alu::ULt, lane, count);
    b.when(has_room, |b| {
        let first = b.sgpr(WRITE_INDEX_SGPR);
        let index = b.add(first, lane);
        let buffers = (FIRST_OFFSET_SGPR..).zip(&exports.stage.streamout);
        for (sgpr, &buffer) in buffers.filter(|(_, it)| it.stream == stream.into()) {
            let start = b.sgpr(sgpr);
            let start = b.times(start, WORD);
            store_vertex(b, exports, buffer, start, index, vertex);
        }
    });
}

/// Stores `vertex` as number `index` of those that lie in `buffer` from byte `start` on.
pub(crate) fn store_vertex(
    b: &mut Builder,
    exports: &Exports,
    buffer: StreamoutBuffer,
    start: Value,
    index: Value,
    vertex: &Record,
) {
    let ring = b.linear_ring(Ring::Streamout(buffer.buffer as u8), None);
    let distance = b.times(index, buffer.stride);
    let start = b.add(start, distance);
    for capture in exports.captures.iter().filter(|it| u32::from(it.buffer) == buffer.buffer) {
        if let Some(word) = vertex.get(capture.output) {
            let offset = b.plus(start, capture.offset);
            b.store(STREAMING, Some(ring), offset, &[word]);
        }
    }
}
