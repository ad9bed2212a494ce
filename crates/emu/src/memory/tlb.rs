//! One thread's translation lookaside buffer: the allocations that it has used last.
//!
//! It spares each access the lock on the address space, and keeps an allocation's bytes alive
//! while they are accessed, even if the host frees it meanwhile.

use std::sync::Arc;

use super::{Memory, Region, Span};
use crate::fault::Violation;

const ENTRIES: usize = 16;

pub(crate) struct Tlb {
    memory: Memory,
    /// First the thread's own regions, then copies from the address space.
    entries: Vec<Entry>,
    private: usize,
    misses: usize,
}

struct Entry {
    address: u64,
    size: u64,
    region: Arc<Region>,
}

impl Entry {
    fn new(region: Arc<Region>) -> Self {
        Self { address: region.address(), size: region.size() as u64, region }
    }
}

impl Tlb {
    pub(crate) fn new(memory: &Memory) -> Self {
        Self { memory: memory.clone(), entries: Vec::new(), private: 0, misses: 0 }
    }

    /// Puts `size` bytes at `address` that no other thread sees. Every thread thus has a
    /// ring at the same address, and no result or fault tells which thread ran a wave.
    pub(crate) fn map_private(&mut self, address: u64, size: usize) -> Result<(), Violation> {
        let index = self.entries[..self.private].iter().position(|it| it.address == address);
        if index.is_some_and(|index| self.entries[index].size == size as u64) {
            return Ok(());
        }
        let region = Region::new(address, size).ok_or(Violation::MemoryExhausted { size })?;
        match index {
            Some(index) => self.entries[index] = Entry::new(region.into()),
            None => {
                self.entries.insert(0, Entry::new(region.into()));
                self.private += 1;
            }
        }
        Ok(())
    }

    pub(crate) fn private_bytes(&self) -> usize {
        self.entries[..self.private].iter().map(|entry| entry.region.size()).sum()
    }

    /// The allocation that `address` lies in, or else a region that refuses every access.
    #[inline]
    pub(crate) fn region(&mut self, address: u64) -> &Arc<Region> {
        let hit = self.entries.iter().position(|it| address.wrapping_sub(it.address) < it.size);
        let index = hit.unwrap_or_else(|| self.miss(address));
        &self.entries[index].region
    }

    /// The `size` bytes at `address`, if they lie within one allocation.
    #[inline]
    pub(crate) fn span(&mut self, address: u64, size: usize) -> Result<Span<'_>, Violation> {
        self.region(address).span(address, size)
    }

    #[cold]
    fn miss(&mut self, address: u64) -> usize {
        let entry = Entry::new(self.memory.region(address));
        let index = self.private + self.misses % ENTRIES;
        self.misses = self.misses.wrapping_add(1);
        match self.entries.get_mut(index) {
            Some(victim) => *victim = entry,
            None => self.entries.push(entry),
        }
        index
    }
}
