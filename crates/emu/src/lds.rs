//! A workgroup's local data share.
//!
//! It remembers who stored each dword, in order to catch a barrier that lacks its wait: a store
//! that was still in flight when its wave reached the barrier must not be read by another wave.

use std::ops::Range;

use crate::fault::Violation;
use crate::garbage;

/// One LDS instruction of one wave of the workgroup.
#[derive(Clone, Copy, Default)]
pub(crate) struct LdsAccess {
    pub(crate) wave: usize,
    /// How many LDS instructions the wave has issued, this one included.
    pub(crate) serial: u32,
}

pub(crate) struct Lds {
    bytes: Vec<u8>,
    writers: Vec<LdsAccess>,
    /// The instruction that is running.
    pub(crate) access: LdsAccess,
    /// For each wave, the serial numbers that were in flight at the last barrier.
    pub(crate) in_flight: Vec<Range<u32>>,
}

impl Lds {
    pub(crate) fn new(size: usize) -> Self {
        let writers = vec![LdsAccess::default(); size.div_ceil(4)];
        Self { bytes: vec![0; size], writers, access: LdsAccess::default(), in_flight: Vec::new() }
    }

    /// Leaves garbage for the next workgroup.
    pub(crate) fn fill_with_garbage(&mut self) {
        for chunk in self.bytes.chunks_mut(garbage::BYTES.len()) {
            chunk.copy_from_slice(&garbage::BYTES[..chunk.len()]);
        }
        self.writers.fill(LdsAccess::default());
        self.in_flight.clear();
    }

    pub(crate) fn load(&self, address: u32, size: usize) -> Result<&[u8], Violation> {
        let range = self.locate(address, size)?;
        let LdsAccess { wave, serial } = self.writers[range.start / 4];
        let is_in_flight =
            self.in_flight.get(wave).is_some_and(|serials| serials.contains(&serial));
        if is_in_flight && wave != self.access.wave {
            return Err(Violation::Barrier("another wave passed it with this store in flight"));
        }
        Ok(&self.bytes[range])
    }

    pub(crate) fn store(&mut self, address: u32, size: usize) -> Result<&mut [u8], Violation> {
        let range = self.locate(address, size)?;
        self.writers[range.start / 4] = self.access;
        Ok(&mut self.bytes[range])
    }

    fn locate(&self, address: u32, size: usize) -> Result<Range<usize>, Violation> {
        let (start, limit) = (address as usize, self.bytes.len());
        if size > limit.saturating_sub(start) {
            return Err(Violation::OutsideLds { address, size, limit });
        }
        Ok(start..start + size)
    }
}
