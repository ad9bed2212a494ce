//! An allocation that frees itself.

use std::fmt;
use std::sync::Arc;

use super::{Memory, Region, Span};
use crate::fault::Violation;

/// Device memory that is freed when this is dropped. It never moves, in the device's address space
/// or in the host's.
pub struct Allocation {
    memory: Memory,
    region: Arc<Region>,
}

impl Allocation {
    /// What [`as_ptr`](Self::as_ptr) is a multiple of.
    pub const HOST_ALIGNMENT: usize = Region::ALIGNMENT;

    /// Allocates `size` zeroed bytes, rounded up to whole dwords. The host commits the pages of a
    /// large allocation only when they are touched.
    ///
    /// # Errors
    /// If the allocations would pass the memory's capacity, or the host has no room.
    pub fn new(memory: &Memory, size: usize) -> Result<Self, Violation> {
        Self::sparse(memory, size, size)
    }

    /// Allocates `size` zeroed bytes, of which only the first `resident` are meant to be written.
    /// The others can be read, but take neither time nor capacity.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn sparse(memory: &Memory, size: usize, resident: usize) -> Result<Self, Violation> {
        let region = memory.space_mut().insert(size, resident)?;
        Ok(Self { memory: memory.clone(), region })
    }

    /// Allocates a copy of `contents`.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn with_contents(memory: &Memory, contents: &[u8]) -> Result<Self, Violation> {
        let allocation = Self::new(memory, contents.len())?;
        allocation.write(0, contents)?;
        Ok(allocation)
    }

    /// Its device address, which is a multiple of 4,096.
    pub fn address(&self) -> u64 {
        self.region.address()
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.region.size()
    }

    /// The memory that it is part of.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// Its mapping in the host's memory, which is valid until it is dropped. The host and the device
    /// see each other's writes with no flush.
    pub fn as_ptr(&self) -> *mut u8 {
        self.region.whole().as_ptr()
    }

    /// Fills `contents` from `offset`.
    ///
    /// # Errors
    /// If the bytes pass its end.
    pub fn read(&self, offset: usize, contents: &mut [u8]) -> Result<(), Violation> {
        self.span(offset, contents.len()).map(|span| span.read(contents))
    }

    /// Copies `contents` to `offset`.
    ///
    /// # Errors
    /// If the bytes pass its end.
    pub fn write(&self, offset: usize, contents: &[u8]) -> Result<(), Violation> {
        self.span(offset, contents.len()).map(|span| span.write(contents))
    }

    /// Gives up its device addresses and its share of the capacity, and if it is large the host's
    /// pages too. What the host then reads from it is not defined.
    pub fn free(&self) {
        self.unmap();
        self.region.decommit();
    }

    fn unmap(&self) {
        // It may have been freed before, and another allocation have the address by now.
        let mut space = self.memory.space_mut();
        if space.regions.get(&self.address()).is_some_and(|it| Arc::ptr_eq(it, &self.region)) {
            space.remove(self.address());
        }
    }

    fn span(&self, offset: usize, size: usize) -> Result<Span<'_>, Violation> {
        self.region.span(self.address().saturating_add(offset as u64), size)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.unmap();
    }
}

impl fmt::Debug for Allocation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Allocation({:#x?})", self.region.addresses())
    }
}
