//! Puts a code object in device memory, as a dynamic loader does.
//!
//! All segments share one allocation, and lie as far apart as the linker put them, since code finds
//! its data from the program counter. Then the relocations fill in the absolute addresses.

use lanefold_isa::words_from_bytes;
use lanefold_object::CodeObject;

use crate::fault::Violation;
use crate::memory::{Allocation, Memory, PAGE_BYTES};

/// Compilers widen the load of an aligned variable, up to this many bytes.
const WIDEST_LOAD: u64 = 64;

/// A code object in device memory.
pub(super) struct LoadedObject {
    allocation: Allocation,
    /// What is added to the linker's addresses. It may have wrapped around.
    base: u64,
    text_address: u64,
    text_size: usize,
}

impl LoadedObject {
    pub(super) fn new(memory: &Memory, object: &CodeObject) -> Result<Self, Violation> {
        let (allocation, base) = allocate(memory, object)?;
        for segment in object.segments() {
            memory.write(base.wrapping_add(segment.address), &segment.contents)?;
        }
        for relocation in object.relocations() {
            let target = base.wrapping_add(relocation.target).to_le_bytes();
            memory.write(base.wrapping_add(relocation.place), &target[relocation.kind.bytes()])?;
        }
        let text_address = base.wrapping_add(object.text_address());
        Ok(Self { allocation, base, text_address, text_size: object.text().len() })
    }

    /// The device address of one of the linker's.
    pub(super) fn address(&self, address: u64) -> u64 {
        self.base.wrapping_add(address)
    }

    pub(super) fn text_address(&self) -> u64 {
        self.text_address
    }

    /// The whole words of the text, with its relocations applied.
    pub(super) fn text_words(&self) -> Result<Vec<u32>, Violation> {
        let text = self.memory().bytes(self.text_address, self.text_size / 4 * 4)?;
        Ok(words_from_bytes(&text).expect("the length is a multiple of four"))
    }

    pub(super) fn memory(&self) -> &Memory {
        self.allocation.memory()
    }
}

/// Room for all segments, and a base that puts them there with their alignment.
fn allocate(memory: &Memory, object: &CodeObject) -> Result<(Allocation, u64), Violation> {
    let segments = object.segments();
    let alignment = segments.iter().map(|it| it.alignment).max().unwrap_or(1);
    let start = segments.first().map_or(0, |first| first.address / alignment * alignment);
    let end = segments.last().map_or(0, |last| last.address + last.size);
    let end = if object.variables().is_empty() { end } else { end.next_multiple_of(WIDEST_LOAD) };
    let size = end - start + alignment.saturating_sub(PAGE_BYTES);
    let allocation = Allocation::new(memory, usize::try_from(size).unwrap_or(usize::MAX))?;
    let base = allocation.address().next_multiple_of(alignment).wrapping_sub(start);
    Ok((allocation, base))
}
