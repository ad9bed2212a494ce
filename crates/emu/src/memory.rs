//! Device memory: allocations in a 40-bit address space, shared between threads and with the host.
//!
//! Each allocation has host memory of its own ([`region`]), so it never moves, and freeing it gives
//! that memory back. Allocations start on a page and have an unmapped page between them, and new
//! ones go on through the whole space before they start over. So an access that
//! overruns an allocation, or comes after its end, is caught instead of landing in another.

mod allocation;
mod region;
mod span;
mod tlb;

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use lanefold_object::Ring;

use crate::fault::Violation;
pub use allocation::Allocation;
pub(crate) use region::Region;
pub(crate) use span::{Span, Unit};
pub(crate) use tlb::Tlb;

pub(crate) const PAGE_BYTES: u64 = 4096;

/// The addresses of allocations. They fit the 40 bits that the oldest generation has.
const ADDRESSES: Range<u64> = Memory::BASE + PAGE_BYTES..1 << 40;

/// The memory of an emulated device. A clone is another handle on the same memory.
///
/// Any thread may use it at any time, also while the device runs. An aligned access of up to eight
/// bytes is never torn.
#[derive(Clone)]
pub struct Memory(Arc<RwLock<AddressSpace>>);

struct AddressSpace {
    regions: BTreeMap<u64, Arc<Region>>,
    /// Where the search for free addresses starts.
    cursor: u64,
    allocated: u64,
    capacity: u64,
}

impl Memory {
    /// No allocation has a lower address.
    pub const BASE: u64 = 0x80_0000_0000;

    /// How many bytes all allocations may take together, unless [set otherwise](Self::set_capacity).
    pub const DEFAULT_CAPACITY: u64 = 16 << 30;

    /// The address of the scratch ring, which a driver passes to a shader in its user SGPRs. The
    /// device keeps the ring, and each wave can reach only its own part.
    pub const SCRATCH_RING: u64 = 0x7f_0000_0000;

    /// The address of the attribute ring of GFX11 and later, likewise.
    pub const ATTRIBUTE_RING: u64 = 0x7e_0000_0000;

    /// The address of the ring of task payloads, likewise.
    pub const TASK_PAYLOAD_RING: u64 = 0x7d_0000_0000;

    /// Where the rings between hardware stages lie.
    pub(crate) const STAGE_RINGS: Range<u64> = 0x70_0000_0000..Self::TASK_PAYLOAD_RING;

    /// The address of a ring between hardware stages, likewise. The buffers of transform feedback are
    /// the driver's own, so nothing lies at theirs.
    pub fn ring(ring: Ring) -> u64 {
        let shared = match ring {
            Ring::EsGsWrite => Ring::EsGsRead,
            Ring::GsVsWrite(_) => Ring::GsVsRead,
            other => other,
        };
        Self::STAGE_RINGS.start + (u64::from(shared.index()) << 31)
    }

    pub(crate) fn new() -> Self {
        Self(Arc::new(RwLock::new(AddressSpace {
            regions: BTreeMap::new(),
            cursor: ADDRESSES.start,
            allocated: 0,
            capacity: Self::DEFAULT_CAPACITY,
        })))
    }

    /// Sets how many bytes all allocations may take together.
    pub fn set_capacity(&mut self, bytes: u64) {
        self.space_mut().capacity = bytes;
    }

    /// How many bytes all allocations may take together.
    pub fn capacity(&self) -> u64 {
        self.space().capacity
    }

    /// How many bytes they take now.
    pub fn allocated(&self) -> u64 {
        self.space().allocated
    }

    /// Allocates `size` zeroed bytes, rounded up to whole dwords, and returns their address. They
    /// stay until they are [freed](Self::free); an [`Allocation`] frees itself.
    ///
    /// # Errors
    /// If the allocations would pass the capacity, or the host has no room.
    pub fn allocate(&mut self, size: usize) -> Result<u64, Violation> {
        Ok(self.space_mut().insert(size, size)?.address())
    }

    /// Allocates a copy of `contents` and returns its address.
    ///
    /// # Errors
    /// As for [`allocate`](Self::allocate).
    pub fn upload(&mut self, contents: &[u8]) -> Result<u64, Violation> {
        let address = self.allocate(contents.len())?;
        self.write(address, contents)?;
        Ok(address)
    }

    /// Frees the allocation that starts at `address`.
    ///
    /// # Errors
    /// If none does.
    pub fn free(&mut self, address: u64) -> Result<(), Violation> {
        self.space_mut().remove(address).map(drop).ok_or(Violation::NotAllocated { address })
    }

    /// Fills `contents` from `address`.
    ///
    /// # Errors
    /// If the bytes do not lie within one allocation.
    pub fn read(&self, address: u64, contents: &mut [u8]) -> Result<(), Violation> {
        self.region(address).span(address, contents.len()).map(|span| span.read(contents))
    }

    /// A copy of the `size` bytes at `address`.
    ///
    /// # Errors
    /// If they do not lie within one allocation.
    pub fn bytes(&self, address: u64, size: usize) -> Result<Vec<u8>, Violation> {
        self.region(address).span(address, size).map(Span::to_vec)
    }

    /// The little-endian dword at `address`.
    ///
    /// # Errors
    /// If it does not lie within an allocation.
    pub fn dword(&self, address: u64) -> Result<u32, Violation> {
        self.region(address).span(address, 4).map(|span| span.load() as u32)
    }

    /// Copies `contents` to `address`.
    ///
    /// # Errors
    /// If they do not fit within one allocation.
    pub fn write(&self, address: u64, contents: &[u8]) -> Result<(), Violation> {
        self.region(address).span(address, contents.len()).map(|span| span.write(contents))
    }

    /// The allocation that `address` lies in, or else a region that refuses every access.
    pub(crate) fn region(&self, address: u64) -> Arc<Region> {
        match self.space().regions.range(..=address).next_back() {
            Some((_, region)) if address <= region.addresses().end => region.clone(),
            _ => Region::unmapped(),
        }
    }

    /// Whether both are handles on one memory.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    fn space(&self) -> RwLockReadGuard<'_, AddressSpace> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn space_mut(&self) -> RwLockWriteGuard<'_, AddressSpace> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl AddressSpace {
    /// Only the `resident` bytes at its start count against the capacity.
    fn insert(&mut self, size: usize, resident: usize) -> Result<Arc<Region>, Violation> {
        let exhausted = Violation::MemoryExhausted { size };
        let room = self.capacity.saturating_sub(self.allocated);
        let round = |bytes: usize, limit: u64| {
            let rounded = bytes.checked_next_multiple_of(4).filter(|&it| it as u64 <= limit);
            rounded.ok_or(exhausted.clone())
        };
        let (rounded, resident) = (round(size, ADDRESSES.end)?, round(resident.min(size), room)?);
        let fit = |from| self.first_fit(from, rounded as u64);
        let address = fit(self.cursor).or_else(|| fit(ADDRESSES.start));
        let region = address.and_then(|address| Region::sparse(address, rounded, resident));
        let region = Arc::new(region.ok_or(exhausted)?);
        self.cursor = after_guard_page(region.addresses().end);
        self.allocated += resident as u64;
        self.regions.insert(region.address(), region.clone());
        Ok(region)
    }

    fn remove(&mut self, address: u64) -> Option<Arc<Region>> {
        let region = self.regions.remove(&address)?;
        self.allocated -= region.resident as u64;
        Some(region)
    }

    /// The lowest address from `from` on with room for `size` bytes and their guard page.
    fn first_fit(&self, from: u64, size: u64) -> Option<u64> {
        let mut address = from;
        for region in self.regions.range(from..).map(|(_, region)| region) {
            if after_guard_page(address + size) <= region.address() {
                break;
            }
            address = after_guard_page(region.addresses().end);
        }
        (address + size <= ADDRESSES.end).then_some(address)
    }
}

fn after_guard_page(end: u64) -> u64 {
    end.next_multiple_of(PAGE_BYTES) + PAGE_BYTES
}

impl fmt::Debug for Memory {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Memory")
            .field("allocated", &self.allocated())
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_access_stays_within_its_allocation() {
        let mut memory = Memory::new();
        let first = memory.upload(&[7; 2 * PAGE_BYTES as usize]).unwrap();
        let second = memory.allocate(8).unwrap();
        assert_eq!(memory.dword(first + PAGE_BYTES - 2), Ok(0x0707_0707));
        assert_eq!(memory.dword(second + 4), Ok(0));
        for address in [0, first - 1, first + 2 * PAGE_BYTES - 3, second + 5, u64::MAX] {
            assert_eq!(memory.dword(address), Err(Violation::OutsideMemory { address, size: 4 }));
        }
    }

    #[test]
    fn a_freed_address_stays_unmapped() {
        let mut memory = Memory::new();
        let address = memory.allocate(8).unwrap();
        assert_eq!(memory.free(address), Ok(()));
        assert_ne!(memory.allocate(8), Ok(address));
        assert_eq!(memory.dword(address), Err(Violation::OutsideMemory { address, size: 4 }));
        assert_eq!(memory.free(address), Err(Violation::NotAllocated { address }));
    }

    #[test]
    fn freeing_gives_capacity_back() {
        let mut memory = Memory::new();
        memory.set_capacity(100);
        let first = Allocation::new(&memory, 60).unwrap();
        for size in [41, usize::MAX - 4, usize::MAX] {
            assert_eq!(memory.allocate(size), Err(Violation::MemoryExhausted { size }));
        }
        drop(first);
        assert!(memory.allocate(100).is_ok());
    }

    #[test]
    fn only_the_start_of_a_sparse_allocation_takes_capacity() {
        let mut memory = Memory::new();
        memory.set_capacity(100);
        let sparse = Allocation::sparse(&memory, 1 << 30, 60).unwrap();
        assert_eq!((memory.allocated(), memory.dword(sparse.address() + (1 << 29))), (60, Ok(0)));
        drop(sparse);
        assert_eq!(memory.allocated(), 0);
    }

    #[test]
    fn addresses_wrap_around_those_in_use() {
        const SIZE: usize = 8 << 30;
        let mut memory = Memory::new();
        let kept = memory.upload(&[1; 4]).unwrap();
        for _ in 0..3 * (ADDRESSES.end - ADDRESSES.start) / SIZE as u64 {
            let large = Allocation::new(&memory, SIZE).unwrap();
            let last = large.address() + SIZE as u64 - 4;
            assert!(large.address() > kept + PAGE_BYTES && last < ADDRESSES.end);
            assert_eq!(memory.dword(last), Ok(0));
            memory.write(last, &[2; 4]).unwrap();
        }
        assert_eq!(memory.dword(kept), Ok(0x0101_0101));
    }
}
