//! A workgroup's local data share.
//!
//! It remembers who stored each dword, in order to catch a barrier that lacks its wait: a store
//! that was still in flight when its wave reached the barrier must not be read by another wave.

use std::ops::Range;

use crate::fault::Violation;
use crate::garbage;
use crate::memory::{Region, Span};

/// One LDS instruction of one wave of the workgroup.
#[derive(Clone, Copy, Default)]
pub(crate) struct LdsAccess {
    pub(crate) wave: u32,
    /// How many LDS instructions the wave has issued, this one included.
    pub(crate) serial: u32,
}

pub(crate) struct Lds {
    region: Region,
    writers: Vec<LdsAccess>,
    /// The instruction that is running.
    pub(crate) access: LdsAccess,
    /// For each wave, the serial numbers that were in flight at the last barrier. Empty if none were.
    in_flight: Vec<Range<u32>>,
}

impl Lds {
    pub(crate) fn new(size: usize) -> Self {
        let region = Region::detached(size);
        let writers = vec![LdsAccess::default(); size.div_ceil(4)];
        Self { region, writers, access: LdsAccess::default(), in_flight: Vec::new() }
    }

    /// Leaves garbage for the next workgroup.
    pub(crate) fn fill_with_garbage(&mut self) {
        self.region.whole().fill(&garbage::BYTES);
        self.writers.fill(LdsAccess::default());
        self.in_flight.clear();
    }

    /// Records what each wave had in flight at the barrier that is being released.
    pub(crate) fn pass_barrier(&mut self, in_flight: impl Iterator<Item = Range<u32>>) {
        self.in_flight.clear();
        self.in_flight.extend(in_flight);
        if self.in_flight.iter().all(Range::is_empty) {
            self.in_flight.clear();
        }
    }

    /// All its bytes, unless each load must be judged. Stores to them must be [recorded](Self::record).
    pub(crate) fn unjudged(&self) -> Option<Span<'_>> {
        self.in_flight.is_empty().then(|| self.region.whole())
    }

    /// Records the running instruction as the writer of the dword at `address`.
    #[inline]
    pub(crate) fn record(&mut self, address: usize) {
        self.writers[address / 4] = self.access;
    }

    pub(crate) fn for_load(&self, address: u32, size: usize) -> Result<Span<'_>, Violation> {
        let span = self.locate(address, size)?;
        let LdsAccess { wave, serial } = self.writers[address as usize / 4];
        let is_in_flight =
            self.in_flight.get(wave as usize).is_some_and(|serials| serials.contains(&serial));
        if is_in_flight && wave != self.access.wave {
            return Err(Violation::Barrier("another wave passed it with this store in flight"));
        }
        Ok(span)
    }

    pub(crate) fn for_store(&mut self, address: u32, size: usize) -> Result<Span<'_>, Violation> {
        self.locate(address, size)?;
        self.record(address as usize);
        self.locate(address, size)
    }

    fn locate(&self, address: u32, size: usize) -> Result<Span<'_>, Violation> {
        let span = self.region.whole().get(address as usize, size);
        span.ok_or_else(|| Violation::OutsideLds { address, size, limit: self.region.size() })
    }
}
