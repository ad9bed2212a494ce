//! Puts a code object in device memory.

use lanefold_object::CodeObject;

use crate::fault::Violation;
use crate::memory::{Allocation, Memory};

/// The alignment of code in memory.
const CODE_ALIGNMENT: usize = 256;

/// A code object in device memory.
pub(super) struct LoadedObject {
    allocation: Allocation,
    text_offset: usize,
}

impl LoadedObject {
    /// Copies the text and any constant data into memory, as far apart as the linker put them.
    pub(super) fn new(memory: &Memory, object: &CodeObject) -> Result<Self, Violation> {
        let (distance, data) = object.read_only_data().unwrap_or((0, &[]));
        let reach = distance.unsigned_abs().min(u32::MAX.into()) as usize;
        let (before, after) =
            if distance < 0 { (reach.next_multiple_of(CODE_ALIGNMENT), 0) } else { (0, reach) };
        let allocation =
            Allocation::new(memory, before + object.text().len().max(after + data.len()))?;
        allocation.write(before, object.text())?;
        allocation.write(before.wrapping_add_signed(distance as isize), data)?;
        Ok(Self { allocation, text_offset: before })
    }

    pub(super) fn text_address(&self) -> u64 {
        self.allocation.address() + self.text_offset as u64
    }

    pub(super) fn memory(&self) -> &Memory {
        self.allocation.memory()
    }
}
