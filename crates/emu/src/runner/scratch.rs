//! Gives each wave its part of the scratch ring, as the hardware does.

use std::ops::Range;

use lanefold_isa::Feature;
use lanefold_object::Metadata;

use crate::fault::Violation;
use crate::garbage;
use crate::memory::{Memory, Tlb};
use crate::wave::{Wave, special};

/// The unit in which the oldest chips count a wave's offset.
const OFFSET_ALIGNMENT: usize = 256;

/// The most that the waves of one workgroup may have.
const MAX_RING_BYTES: usize = 1 << 30;

#[derive(Clone, Copy)]
pub(super) struct Scratch {
    wave_bytes: usize,
    ring_bytes: usize,
}

impl Scratch {
    pub(super) fn new(metadata: &Metadata, waves: usize) -> Result<Self, Violation> {
        let wave_bytes =
            (lane_bytes(metadata) as usize).saturating_mul(metadata.wave.lanes() as usize);
        let stride = wave_bytes.checked_next_multiple_of(OFFSET_ALIGNMENT).unwrap_or(usize::MAX);
        match stride.saturating_mul(waves + 1) {
            ring_bytes @ ..=MAX_RING_BYTES => Ok(Self { wave_bytes, ring_bytes }),
            size => Err(Violation::MemoryExhausted { size }),
        }
    }

    /// No wave has the offset zero, so code that forgets to add its own is caught.
    fn offset(&self, slot: usize) -> u64 {
        ((slot + 1) * self.wave_bytes.next_multiple_of(OFFSET_ALIGNMENT)) as u64
    }

    pub(super) fn range(&self, slot: usize) -> Range<u64> {
        let start = Memory::SCRATCH_RING + self.offset(slot);
        start..start + self.wave_bytes as u64
    }

    /// Fills a slot's memory with garbage, and the system register that tells its wave where that is.
    pub(super) fn assign(
        &self,
        slot: usize,
        wave: &mut Wave,
        memory: &mut Tlb,
        metadata: &Metadata,
    ) -> Result<(), Violation> {
        if self.wave_bytes == 0 {
            return Ok(());
        }
        let (target, start) = (metadata.target, self.range(slot).start);
        memory.map_private(Memory::SCRATCH_RING, self.ring_bytes)?;
        memory.span(start, self.wave_bytes)?.fill(&garbage::BYTES);
        if target.has(Feature::ArchitectedScratch) {
            wave.set_pair(special::FLAT_SCRATCH, start);
        } else {
            wave.preload(
                metadata.interface.scratch_offset_sgpr(target),
                &[self.offset(slot) as u32],
            );
        }
        Ok(())
    }
}

/// The scratch memory that a shader's launch gives each lane.
pub(crate) fn lane_bytes(metadata: &Metadata) -> u32 {
    let bytes = metadata.usage.scratch_bytes_per_lane.saturating_add(3) & !3;
    if metadata.registers.scratch_enabled() { bytes } else { 0 }
}
