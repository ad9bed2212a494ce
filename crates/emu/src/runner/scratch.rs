//! Gives each wave its scratch memory, as the driver and the hardware would.

use std::ops::Range;

use lanefold_isa::Feature;
use lanefold_isa::descriptor::BufferDescriptor;
use lanefold_object::{Metadata, UserData};

use crate::device::Device;
use crate::fault::Violation;
use crate::lds::fill_with_garbage;
use crate::memory::Memory;
use crate::wave::{Wave, special};

/// The unit in which the oldest chips count a wave's offset.
const OFFSET_ALIGNMENT: usize = 256;

pub(super) struct Scratch {
    address: u64,
    wave_bytes: usize,
}

impl Scratch {
    pub(super) fn new(
        device: &mut Device,
        metadata: &Metadata,
        waves: usize,
    ) -> Result<Self, Violation> {
        let enabled = metadata.registers.scratch_enabled();
        let lane_bytes = if enabled { metadata.usage.scratch_bytes_per_lane as usize } else { 0 };
        let wave_bytes = lane_bytes.next_multiple_of(4) * metadata.wave.lanes() as usize;
        let address =
            device.scratch((waves + 1) * wave_bytes.next_multiple_of(OFFSET_ALIGNMENT))?;
        Ok(Self { address, wave_bytes })
    }

    /// No wave has the offset zero, so code that forgets to add its own is caught.
    fn offset(&self, slot: usize) -> u64 {
        ((slot + 1) * self.wave_bytes.next_multiple_of(OFFSET_ALIGNMENT)) as u64
    }

    pub(super) fn range(&self, slot: usize) -> Range<u64> {
        let start = self.address + self.offset(slot);
        start..start + self.wave_bytes as u64
    }

    /// Fills a slot's memory with garbage, and the registers through which its wave finds it.
    pub(super) fn assign(
        &self,
        slot: usize,
        wave: &mut Wave,
        memory: &mut Memory,
        metadata: &Metadata,
    ) -> Result<(), Violation> {
        if self.wave_bytes == 0 {
            return Ok(());
        }
        let (target, interface, start) =
            (metadata.target, &metadata.interface, self.range(slot).start);
        fill_with_garbage(memory.bytes_mut(start, self.wave_bytes)?);
        let lane_bytes = (self.wave_bytes / wave.lane_count()) as u32;
        let descriptor =
            BufferDescriptor::scratch(target.generation(), self.address, metadata.wave.lanes());
        let address = if !target.has(Feature::GlobalAndScratch) {
            [(self.address - Memory::BASE) as u32, lane_bytes]
        } else {
            [self.address as u32, (self.address >> 32) as u32]
        };
        wave.preload(interface.user_sgpr(UserData::ScratchDescriptor), &descriptor.words());
        wave.preload(interface.user_sgpr(UserData::ScratchAddress), &address);
        wave.preload(interface.user_sgpr(UserData::ScratchSize), &[lane_bytes]);
        if target.has(Feature::ArchitectedScratch) {
            wave.set_pair(special::FLAT_SCRATCH, start);
        } else {
            wave.preload(interface.scratch_offset_sgpr(target), &[self.offset(slot) as u32]);
        }
        Ok(())
    }
}
