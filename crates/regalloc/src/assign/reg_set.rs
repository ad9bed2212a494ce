//! Sets of registers of one file.

use std::ops::{BitAnd, Not};

/// The most registers that a file has.
pub(super) const FILE_SIZE: usize = 256;

const WORD: u32 = u64::BITS;
const WORDS: usize = FILE_SIZE / WORD as usize;

/// A set of registers, by their index in the file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct RegSet([u64; WORDS]);

impl RegSet {
    pub(super) const ALL: Self = Self([u64::MAX; WORDS]);

    /// The registers below `count`.
    pub(super) fn below(count: u32) -> Self {
        Self(std::array::from_fn(|word| low_bits(count.saturating_sub(word as u32 * WORD))))
    }

    /// Adds the run of `size` registers at `first`.
    #[inline]
    pub(super) fn insert(&mut self, first: u32, size: u32) {
        let (word, low, high) = run_bits(first, size);
        self.0[word] |= low;
        if high != 0 {
            self.0[(word + 1) % WORDS] |= high;
        }
    }

    /// Takes out the run of `size` registers at `first`.
    #[inline]
    pub(super) fn remove(&mut self, first: u32, size: u32) {
        let (word, low, high) = run_bits(first, size);
        self.0[word] &= !low;
        if high != 0 {
            self.0[(word + 1) % WORDS] &= !high;
        }
    }

    /// Whether the whole run of `size` registers at `first` is in the set.
    #[inline]
    pub(super) fn contains(&self, first: u32, size: u32) -> bool {
        let (word, low, high) = run_bits(first, size);
        first + size <= FILE_SIZE as u32
            && self.0[word] & low == low
            && (high == 0 || self.0[(word + 1) % WORDS] & high == high)
    }

    /// The multiples of `align` at which a run of `size` members starts.
    #[inline]
    pub(super) fn aligned_run_starts(mut self, size: u32, align: u32) -> Self {
        let mut length = 1;
        while length < size {
            let step = length.min(size - length);
            self = self & self.shifted_down(step);
            length += step;
        }
        let aligned = match align {
            1 => u64::MAX,
            2 => u64::MAX / 0b11,
            _ => u64::MAX / 0b1111,
        };
        self & Self([aligned; WORDS])
    }

    /// The members that lie in no complete, aligned run of `size` members. Taking one of them does
    /// not fragment the file for tuples.
    #[inline]
    pub(super) fn outside_aligned_runs(self, size: u32) -> Self {
        self & !Self(self.aligned_run_starts(size, size).0.map(|starts| starts * low_bits(size)))
    }

    fn shifted_down(self, by: u32) -> Self {
        let above = |word: usize| self.0.get(word + 1).map_or(0, |bits| bits << (WORD - by));
        Self(std::array::from_fn(|word| self.0[word] >> by | above(word)))
    }

    /// The lowest member that `accept` accepts.
    #[inline]
    pub(super) fn find(&self, mut accept: impl FnMut(u32) -> bool) -> Option<u32> {
        for (word, mut bits) in (0..).zip(self.0) {
            while bits != 0 {
                let member = word * WORD + bits.trailing_zeros();
                if accept(member) {
                    return Some(member);
                }
                bits &= bits - 1;
            }
        }
        None
    }

    /// The members, in rising order.
    pub(super) fn iter(mut self) -> impl Iterator<Item = u32> {
        let mut word = 0;
        std::iter::from_fn(move || {
            while *self.0.get(word)? == 0 {
                word += 1;
            }
            let bit = self.0[word].trailing_zeros();
            self.0[word] &= self.0[word] - 1;
            Some(word as u32 * WORD + bit)
        })
    }
}

#[inline]
fn low_bits(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

/// The word in which a run starts, with its bits there and in the next word.
#[inline]
fn run_bits(first: u32, size: u32) -> (usize, u64, u64) {
    let (word, shift) = ((first / WORD) as usize % WORDS, first % WORD);
    if size == 1 {
        return (word, 1 << shift, 0);
    }
    let bits = (1 << size) - 1;
    (word, bits << shift, bits >> 1 >> (WORD - 1 - shift))
}

impl BitAnd for RegSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl Not for RegSet {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self(self.0.map(|word| !word))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_cross_words_and_obey_alignment() {
        let mut set = RegSet::default();
        set.insert(59, 10);
        set.insert(253, 3);
        assert_eq!(set.aligned_run_starts(8, 1).iter().collect::<Vec<_>>(), [59, 60, 61]);
        assert_eq!(set.aligned_run_starts(4, 4).iter().collect::<Vec<_>>(), [60, 64]);
        assert_eq!(set.outside_aligned_runs(4).iter().collect::<Vec<_>>(), [59, 68, 253, 254, 255]);
        assert!(set.contains(62, 5) && !set.contains(62, 8) && !set.contains(254, 3));
    }
}
