//! Device memory: allocations in one window of a 64-bit address space.
//!
//! Allocations start on a page and have an unmapped page between them, so an access that overruns
//! one is caught instead of landing in its neighbour. One table look-up checks an access.

use crate::fault::Violation;

const PAGE_BYTES: usize = 4096;

/// The memory of an emulated device.
///
/// All addresses share their upper 32 bits, as those of a driver's descriptor heap do.
#[derive(Clone)]
pub struct Memory {
    bytes: Vec<u8>,
    /// For each page, the offset at which its allocation ends; zero for an unmapped page.
    ends: Vec<u32>,
}

impl Memory {
    /// The lowest address. It fits the 40 bits that the oldest generation has.
    pub const BASE: u64 = 0x80_0000_0000;

    /// How many bytes all allocations may take together.
    pub const CAPACITY: usize = 1 << 30;

    pub(crate) fn new() -> Self {
        Self { bytes: vec![0; PAGE_BYTES], ends: vec![0] }
    }

    /// Allocates `size` zeroed bytes, rounded up to whole dwords, and returns their address.
    ///
    /// # Errors
    /// If the allocations would pass [`Memory::CAPACITY`].
    pub fn allocate(&mut self, size: usize) -> Result<u64, Violation> {
        let start = self.bytes.len();
        if size > Self::CAPACITY.saturating_sub(start) {
            return Err(Violation::MemoryExhausted { size });
        }
        let end = start + size.next_multiple_of(4);
        let pages = end.div_ceil(PAGE_BYTES);
        self.ends.resize(pages, end as u32);
        self.ends.push(0);
        self.bytes.resize((pages + 1) * PAGE_BYTES, 0);
        Ok(Self::BASE + start as u64)
    }

    /// Allocates a copy of `contents` and returns its address.
    ///
    /// # Errors
    /// If the allocations would pass [`Memory::CAPACITY`].
    pub fn upload(&mut self, contents: &[u8]) -> Result<u64, Violation> {
        let address = self.allocate(contents.len())?;
        self.write(address, contents)?;
        Ok(address)
    }

    /// The `size` bytes at `address`.
    ///
    /// # Errors
    /// If they do not lie within one allocation.
    #[inline]
    pub fn bytes(&self, address: u64, size: usize) -> Result<&[u8], Violation> {
        Ok(&self.bytes[self.locate(address, size)?])
    }

    /// The `size` bytes at `address`, to change.
    ///
    /// # Errors
    /// If they do not lie within one allocation.
    #[inline]
    pub fn bytes_mut(&mut self, address: u64, size: usize) -> Result<&mut [u8], Violation> {
        let range = self.locate(address, size)?;
        Ok(&mut self.bytes[range])
    }

    /// Copies `contents` to `address`.
    ///
    /// # Errors
    /// If they do not fit within one allocation.
    pub fn write(&mut self, address: u64, contents: &[u8]) -> Result<(), Violation> {
        self.bytes_mut(address, contents.len())?.copy_from_slice(contents);
        Ok(())
    }

    /// The little-endian dword at `address`.
    ///
    /// # Errors
    /// If it does not lie within an allocation.
    #[inline]
    pub fn dword(&self, address: u64) -> Result<u32, Violation> {
        let bytes = self.bytes(address, 4)?;
        Ok(u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]))
    }

    #[inline]
    fn locate(&self, address: u64, size: usize) -> Result<std::ops::Range<usize>, Violation> {
        let start = usize::try_from(address.wrapping_sub(Self::BASE)).unwrap_or(usize::MAX);
        match self.ends.get(start / PAGE_BYTES) {
            Some(&end) if size <= (end as usize).saturating_sub(start) => Ok(start..start + size),
            _ => Err(Violation::OutsideMemory { address, size }),
        }
    }
}

impl std::fmt::Debug for Memory {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Memory").field("pages", &self.ends.len()).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_access_stays_within_its_allocation() {
        let mut memory = Memory::new();
        let first = memory.upload(&[7; 2 * PAGE_BYTES]).unwrap();
        let second = memory.allocate(8).unwrap();
        assert_eq!(memory.dword(first + PAGE_BYTES as u64 - 2), Ok(0x0707_0707));
        assert_eq!(memory.dword(second + 4), Ok(0));
        for address in [0, first - 1, first + 2 * PAGE_BYTES as u64 - 3, second + 5, u64::MAX] {
            assert_eq!(memory.dword(address), Err(Violation::OutsideMemory { address, size: 4 }));
        }
    }

    #[test]
    fn capacity_is_limited() {
        let size = usize::MAX;
        assert_eq!(Memory::new().allocate(size), Err(Violation::MemoryExhausted { size }));
    }
}
