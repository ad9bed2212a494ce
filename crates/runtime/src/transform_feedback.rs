//! Transform feedback: the buffers that vertices are captured to, and how full those are.

use std::ops::AddAssign;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use lanefold_object::{StreamoutBuffer, StreamoutCounters};

use crate::buffer::Buffer;
use crate::device::Device;
use crate::error::{Result, check_alignment, check_range};

const COUNT: usize = StreamoutBuffer::COUNT;

/// Buffers that draws append their vertices to. A clone is another handle on them.
#[derive(Clone, Debug, Default)]
pub struct TransformFeedback([Option<(Buffer, Arc<AtomicU32>)>; COUNT]);

/// What draws have made of one vertex stream, while they were captured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StreamCounts {
    /// The primitives that have fitted in the buffers.
    pub written: u64,
    /// All its primitives.
    pub needed: u64,
}

impl AddAssign for StreamCounts {
    fn add_assign(&mut self, other: Self) {
        self.written += other.written;
        self.needed += other.needed;
    }
}

impl TransformFeedback {
    /// How many buffers, and how many vertex streams, there are.
    pub const COUNT: u32 = COUNT as u32;

    /// Gives the buffer with this number. Vertices go to it from the byte `offset` on.
    pub fn bind(&mut self, number: u32, buffer: &Buffer, offset: u32) -> Result<()> {
        check_range("buffers of transform feedback", number, 1, Self::COUNT)?;
        check_alignment(
            "an offset for transform feedback",
            buffer.offset() | u64::from(offset),
            4,
        )?;
        self.0[number as usize] = Some((buffer.clone(), Arc::new(offset.into())));
        Ok(())
    }

    /// Where in a buffer the next vertex would go.
    pub fn offset(&self, number: u32) -> Option<u32> {
        self.0.get(number as usize)?.as_ref().map(|(_, offset)| offset.load(Relaxed))
    }
}

/// The part that transform feedback has in one draw.
pub(crate) struct Capture {
    /// The address and the size of each buffer.
    pub(crate) ranges: [(u64, u32); COUNT],
    pub(crate) counters: Buffer,
}

impl Capture {
    /// Without `feedback` no buffer is bound, so nothing is written.
    pub(crate) fn begin(device: &Device, feedback: Option<&TransformFeedback>) -> Result<Self> {
        let (mut ranges, counters) =
            ([(0, 0); COUNT], Buffer::new(device, StreamoutCounters::BYTES.into())?);
        for (number, buffer, offset) in feedback.into_iter().flat_map(bound) {
            device.check_is(buffer.device())?;
            ranges[number as usize] =
                (buffer.address(), buffer.size().try_into().unwrap_or(u32::MAX));
            counters.write(StreamoutCounters::bytes(number).into(), &[offset.load(Relaxed)])?;
        }
        Ok(Self { ranges, counters })
    }

    /// Gives the first workgroup of the next launch its turn at each buffer.
    pub(crate) fn restart_turns(&self) -> Result<()> {
        (0..COUNT as u32)
            .try_for_each(|it| self.counters.write(StreamoutCounters::turn(it).into(), &[0_u32]))
    }

    /// Moves the offsets on, and gives the counts of each stream.
    pub(crate) fn end(self, feedback: &TransformFeedback) -> Result<[StreamCounts; COUNT]> {
        for (number, _, offset) in bound(feedback) {
            offset.store(self.counters.read(StreamoutCounters::bytes(number).into())?, Relaxed);
        }
        let mut streams = [StreamCounts::default(); COUNT];
        for (stream, counts) in (0..).zip(&mut streams) {
            let [written, needed] =
                StreamoutCounters::primitives(stream).map(|it| self.counters.read(it.into()));
            *counts = StreamCounts { written: written?, needed: needed? };
        }
        Ok(streams)
    }
}

fn bound(feedback: &TransformFeedback) -> impl Iterator<Item = (u32, &Buffer, &AtomicU32)> {
    (0..)
        .zip(&feedback.0)
        .filter_map(|(number, it)| it.as_ref().map(|(buffer, offset)| (number, buffer, &**offset)))
}
