//! The unit that finds the place of the VS stage's vertices in the buffers of transform feedback.
//!
//! It keeps its counts where a shader under NGG would, so a driver reads them in one way.

use lanefold_object::{StreamoutBuffer, StreamoutCounters, VertexPipeline};

use super::draw::{Draw, Streamout};
use super::launcher::refuse_unless;
use super::vertex::VertexStage;
use crate::device::Device;
use crate::fault::Violation;
use crate::memory::Memory;

const COUNT: usize = StreamoutBuffer::COUNT;

pub(super) struct StreamoutUnit<'a> {
    memory: &'a Memory,
    buffers: &'a [StreamoutBuffer],
    bound: Streamout,
    /// How full each buffer was when the draw began, in bytes.
    starts: [u32; COUNT],
    /// The vertices of each stream that the draw has captured.
    captured: [u32; COUNT],
}

/// The place of one group's vertices.
#[derive(Clone, Copy, Default)]
pub(super) struct Reservation {
    /// The number in the draw of the first vertex, and how many fit.
    pub(super) first: u32,
    pub(super) vertices: usize,
    /// Where the draw starts in each buffer, in words.
    pub(super) offsets: [u32; COUNT],
}

impl<'a> StreamoutUnit<'a> {
    /// The unit, if the draw uses it.
    pub(super) fn new(
        device: &'a Device,
        draw: &Draw<'_>,
        last: &VertexStage<'a>,
    ) -> Result<Option<Self>, Violation> {
        let (memory, buffers) = (&device.memory, &last.stage.streamout[..]);
        let exists =
            |it: &StreamoutBuffer| it.buffer.max(it.stream) < COUNT as u32 && it.stride != 0;
        let are_sorted = buffers.is_sorted_by(|a, b| a.buffer < b.buffer);
        refuse_unless(
            are_sorted && buffers.iter().all(exists),
            "there is no such buffer of transform feedback",
        )?;
        let Some(bound) = draw.streamout.filter(|_| last.stage.pipeline == VertexPipeline::Legacy)
        else {
            return Ok(None);
        };
        memory.bytes(bound.counters, StreamoutCounters::BYTES as usize)?;
        let mut starts = [0; COUNT];
        for (buffer, start) in (0..).zip(&mut starts) {
            *start = memory.dword(bound.counters + u64::from(StreamoutCounters::bytes(buffer)))?;
        }
        Ok(Some(Self { memory, buffers, bound, starts, captured: [0; COUNT] }))
    }

    /// Finds room for as many as fit of a stream's next `primitives`.
    pub(super) fn reserve(
        &mut self,
        stream: u8,
        primitives: u32,
        corners: u32,
    ) -> Result<Reservation, Violation> {
        let first = self.captured[usize::from(stream)];
        let buffers = self.buffers.iter().filter(|it| it.stream == stream.into());
        let bound = buffers.filter(|it| self.bound.sizes[it.buffer as usize] != 0);
        let room = |it: &StreamoutBuffer| {
            let bytes = self.bound.sizes[it.buffer as usize]
                .saturating_sub(self.starts[it.buffer as usize]);
            (bytes / it.stride - first) / corners
        };
        let fitting = bound.clone().map(room).fold(primitives, u32::min);
        let end = first.wrapping_add(fitting * corners);
        for buffer in bound {
            let bytes = self.starts[buffer.buffer as usize] + end * buffer.stride;
            self.memory.write(
                self.counter(StreamoutCounters::bytes(buffer.buffer)),
                &bytes.to_le_bytes(),
            )?;
        }
        for (counter, count) in
            StreamoutCounters::primitives(stream.into()).into_iter().zip([fitting, primitives])
        {
            let mut bytes = [0; size_of::<u64>()];
            self.memory.read(self.counter(counter), &mut bytes)?;
            self.memory.write(
                self.counter(counter),
                &u64::from_le_bytes(bytes).wrapping_add(count.into()).to_le_bytes(),
            )?;
        }
        self.captured[usize::from(stream)] = end;
        Ok(Reservation {
            first,
            vertices: (fitting * corners) as usize,
            offsets: self.starts.map(|bytes| bytes / 4),
        })
    }

    fn counter(&self, offset: u32) -> u64 {
        self.bound.counters + u64::from(offset)
    }
}
