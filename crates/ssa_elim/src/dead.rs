//! Marks for instructions that are to be removed.
//!
//! Several steps remove instructions. Each only marks them dead, so that a block is compacted once.

use lanefold_ir::Inst;
use smallvec::SmallVec;

const WORD_BITS: usize = u64::BITS as usize;

/// The indices of the dead instructions of one block. Short blocks need no allocation.
#[derive(Clone, Default)]
pub(crate) struct DeadInsts(SmallVec<[u64; 2]>);

impl DeadInsts {
    #[inline]
    pub(crate) fn mark(&mut self, index: usize) {
        while self.0.len() <= index / WORD_BITS {
            self.0.push(0);
        }
        self.0[index / WORD_BITS] |= 1 << (index % WORD_BITS);
    }

    #[inline]
    pub(crate) fn contains(&self, index: usize) -> bool {
        is_set(&self.0, index)
    }

    /// Removes the marked instructions from `insts`, and clears the marks.
    pub(crate) fn compact(&mut self, insts: &mut Vec<Inst>) {
        if !self.0.is_empty() {
            let (words, mut indices) = (&self.0[..], 0..);
            insts.retain(|_| indices.next().is_some_and(|index| !is_set(words, index)));
            self.0.clear();
        }
    }
}

#[inline]
fn is_set(words: &[u64], index: usize) -> bool {
    words.get(index / WORD_BITS).is_some_and(|word| word >> (index % WORD_BITS) & 1 != 0)
}
