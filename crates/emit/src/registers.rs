//! Sets of registers, a bit for each.

use std::ops::BitOrAssign;

use lanefold_isa::Register;

const WORD_BITS: usize = u64::BITS as usize;

/// A set of the registers whose codes are below `64 * WORDS`. Others are never members.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Set<const WORDS: usize>([u64; WORDS]);

/// A set of scalar and vector registers, without accumulators.
pub(crate) type RegisterSet = Set<8>;
/// A set of scalar registers, vcc, m0 and exec.
pub(crate) type ScalarSet = Set<2>;

impl<const WORDS: usize> Default for Set<WORDS> {
    fn default() -> Self {
        Self([0; WORDS])
    }
}

/// The word in which `register` starts, and its bits in that word and the next.
#[inline]
fn bits(register: Register) -> (usize, [u64; 2]) {
    let code = usize::from(register.code());
    let run = u128::from((1u64 << register.count()) - 1) << (code % WORD_BITS);
    (code / WORD_BITS, [run as u64, (run >> WORD_BITS) as u64])
}

impl<const WORDS: usize> Set<WORDS> {
    #[inline]
    pub(crate) fn clear(&mut self) {
        *self = Self::default();
    }

    #[inline]
    pub(crate) fn insert(&mut self, register: Register) {
        let (first, bits) = bits(register);
        self.0.iter_mut().skip(first).zip(bits).for_each(|(word, bits)| *word |= bits);
    }

    #[inline]
    pub(crate) fn remove(&mut self, register: Register) {
        let (first, bits) = bits(register);
        self.0.iter_mut().skip(first).zip(bits).for_each(|(word, bits)| *word &= !bits);
    }

    #[inline]
    pub(crate) fn extend(&mut self, registers: &[Register]) {
        registers.iter().for_each(|&register| self.insert(register));
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether a part of `register` is in the set.
    #[inline]
    pub(crate) fn touches(&self, register: Register) -> bool {
        let (first, [low, high]) = bits(register);
        let word = |index: usize| self.0.get(index).copied().unwrap_or(0);
        word(first) & low != 0 || high != 0 && word(first + 1) & high != 0
    }

    #[inline]
    pub(crate) fn touches_any(&self, registers: &[Register]) -> bool {
        registers.iter().any(|&register| self.touches(register))
    }
}

impl<const WORDS: usize> BitOrAssign for Set<WORDS> {
    fn bitor_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(word, other)| *word |= other);
    }
}

#[inline]
pub(crate) fn overlaps_any(register: Register, others: &[Register]) -> bool {
    others.iter().any(|other| other.overlaps(register))
}
