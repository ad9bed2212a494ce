//! What one wave has left in the scalar cache.
//!
//! Memory is one coherent space here, so the cache changes no value. It reports a load that a
//! chip could answer with an old one: neither a vector store nor an acquire reaches this cache.

use rustc_hash::FxHashSet;

use crate::fault::{Violation, check_hazard};

const WORDS: usize = u128::BITS as usize;

pub(crate) struct ScalarCache {
    /// The addresses of the stores that are in flight, on a chip whose loads may pass them.
    pub(crate) stores: FxHashSet<u64>,
    /// Addresses with the words that were read there, direct mapped.
    words: [(u64, u32); WORDS],
    /// A bit for each entry that is in use, so that emptying the cache touches no other.
    valid: u128,
}

impl ScalarCache {
    pub(crate) fn new() -> Self {
        Self { stores: FxHashSet::default(), words: [(0, 0); WORDS], valid: 0 }
    }

    pub(crate) fn invalidate(&mut self) {
        self.valid = 0;
    }

    pub(crate) fn store(&mut self, address: u64, value: u32, may_be_passed: bool) {
        if may_be_passed {
            self.stores.insert(address);
        }
        self.replace(address, value);
    }

    /// Judges a load that finds `value` in memory.
    #[inline]
    pub(crate) fn load(&mut self, address: u64, value: u32) -> Result<(), Violation> {
        let is_stale = self.replace(address, value).is_some_and(|last| last != value);
        let workaround = "load memory that changes through the vector unit";
        check_hazard(is_stale, "StaleScalarCache", workaround)
    }

    /// Returns the word that it held for this address, if any.
    #[inline]
    fn replace(&mut self, address: u64, value: u32) -> Option<u32> {
        // Allocations start on a page, so the page's number spreads them over the entries.
        let index = (address / 4 + (address >> 12) * 17) as usize % WORDS;
        let (last_address, last) = std::mem::replace(&mut self.words[index], (address, value));
        let is_hit = last_address == address && self.valid >> index & 1 != 0;
        self.valid |= 1 << index;
        is_hit.then_some(last)
    }
}
