//! The 64-byte kernel descriptor, from which the command processor launches a kernel.

use lanefold_isa::WaveSize;

use crate::interface::UserData;
use crate::metadata::Metadata;
use crate::registers::ProgramRegisters;

pub(crate) const BYTES: usize = 64;

const GROUP_SEGMENT_SIZE: usize = 0;
const PRIVATE_SEGMENT_SIZE: usize = 4;
const KERNARG_SIZE: usize = 8;
const ENTRY_OFFSET: usize = 16;
const RSRC3: usize = 44;
const RSRC1: usize = 48;
const RSRC2: usize = 52;
const PROPERTIES: usize = 56;

/// What bits 0 to 6 of the properties ask for.
const USER_DATA: [UserData; 7] = UserData::HSA_ORDER;
const WAVE32: u32 = 1 << 10;

/// A kernel descriptor, as it lies in memory.
pub(crate) struct Descriptor(pub(crate) [u8; BYTES]);

impl Descriptor {
    /// Describes a kernel whose code starts `entry_offset` bytes after the descriptor.
    pub(crate) fn new(kernel: &Metadata, entry_offset: i64) -> Self {
        let interface = &kernel.interface;
        let enables =
            USER_DATA.iter().enumerate().filter(|(_, it)| interface.user_sgpr(**it).is_some());
        let wave = if kernel.wave == WaveSize::Wave32 { WAVE32 } else { 0 };
        let properties = enables.fold(wave, |bits, (bit, _)| bits | 1 << bit);

        let mut bytes = [0; BYTES];
        for (offset, word) in [
            (GROUP_SEGMENT_SIZE, interface.lds_bytes),
            (PRIVATE_SEGMENT_SIZE, kernel.usage.scratch_bytes_per_lane),
            (KERNARG_SIZE, interface.argument_bytes()),
            (ENTRY_OFFSET, entry_offset as u32),
            (ENTRY_OFFSET + 4, (entry_offset >> 32) as u32),
            (RSRC3, kernel.registers.rsrc3),
            (RSRC1, kernel.registers.rsrc1),
            (RSRC2, kernel.registers.rsrc2),
            (PROPERTIES, properties),
        ] {
            bytes[offset..offset + 4].copy_from_slice(&word.to_le_bytes());
        }
        Self(bytes)
    }

    pub(crate) fn lds_bytes(&self) -> u32 {
        self.word(GROUP_SEGMENT_SIZE)
    }

    pub(crate) fn scratch_bytes_per_lane(&self) -> u32 {
        self.word(PRIVATE_SEGMENT_SIZE)
    }

    pub(crate) fn entry_offset(&self) -> i64 {
        i64::from(self.word(ENTRY_OFFSET + 4) as i32) << 32 | i64::from(self.word(ENTRY_OFFSET))
    }

    pub(crate) fn registers(&self) -> ProgramRegisters {
        ProgramRegisters {
            rsrc1: self.word(RSRC1),
            rsrc2: self.word(RSRC2),
            rsrc3: self.word(RSRC3),
        }
    }

    pub(crate) fn wave(&self) -> WaveSize {
        if self.word(PROPERTIES) & WAVE32 != 0 { WaveSize::Wave32 } else { WaveSize::Wave64 }
    }

    pub(crate) fn user_data(&self) -> impl Iterator<Item = UserData> {
        let properties = self.word(PROPERTIES);
        (0..USER_DATA.len()).filter(move |bit| properties >> bit & 1 != 0).map(|bit| USER_DATA[bit])
    }

    fn word(&self, offset: usize) -> u32 {
        u32::from_le_bytes(std::array::from_fn(|byte| self.0[offset + byte]))
    }
}
