//! What one wave has left in the scalar cache.
//!
//! Memory is one coherent space here, so the cache changes no value. It reports a load that a
//! chip could answer with an old one: neither a vector store nor an acquire reaches this cache.

use rustc_hash::FxHashSet;

use crate::fault::{Violation, check_hazard};

const WORDS: usize = 128;

pub(crate) struct ScalarCache {
    /// The addresses of the stores that are in flight, on a chip whose loads may pass them.
    pub(crate) stores: FxHashSet<u64>,
    /// Addresses with the words that were read there, direct mapped. No memory has address zero.
    words: [(u64, u32); WORDS],
}

impl ScalarCache {
    pub(crate) fn new() -> Self {
        Self { stores: FxHashSet::default(), words: [(0, 0); WORDS] }
    }

    pub(crate) fn invalidate(&mut self) {
        self.words.fill((0, 0));
    }

    pub(crate) fn store(&mut self, address: u64, value: u32, may_be_passed: bool) {
        if may_be_passed {
            self.stores.insert(address);
        }
        *self.entry(address) = (address, value);
    }

    /// Judges a load that finds `value` in memory.
    #[inline]
    pub(crate) fn load(&mut self, address: u64, value: u32) -> Result<(), Violation> {
        let (last_address, last_value) = std::mem::replace(self.entry(address), (address, value));
        let workaround = "load memory that changes through the vector unit";
        check_hazard(last_address == address && last_value != value, "StaleScalarCache", workaround)
    }

    /// Allocations start on a page, so the page's number spreads them over the entries.
    fn entry(&mut self, address: u64) -> &mut (u64, u32) {
        &mut self.words[(address / 4 + (address >> 12) * 17) as usize % WORDS]
    }
}
