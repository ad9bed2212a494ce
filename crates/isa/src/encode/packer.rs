//! An instruction's bits, while they are being put together.

use crate::error::Problem;
use crate::tables::schema::NO;

#[derive(Default)]
pub(super) struct Packer {
    pub words: [u32; 5],
    pub count: u8,
    pub literal: Option<u32>,
    /// How many operands are scalar registers.
    pub scalars: u8,
    /// The bits that [`decide`](Self::decide) was told to leave clear.
    cleared: u64,
}

impl Packer {
    #[inline]
    pub(super) fn new(fixed: u128, count: u8) -> Self {
        let words = [fixed as u32, (fixed >> 32) as u32, (fixed >> 64) as u32, 0, 0];
        Self { words, count, literal: None, scalars: 0, cleared: 0 }
    }

    /// Sets a field. None lies in two words.
    #[inline]
    pub(super) fn put(&mut self, shift: u8, value: u32) {
        self.words[usize::from(shift / 32)] |= value << (shift % 32);
    }

    /// Sets or clears a bit that several operands or modifiers may have a say in.
    #[inline]
    pub(super) fn decide(&mut self, position: u8, is_set: bool) {
        match position {
            NO => {}
            _ if is_set => self.put(position, 1),
            _ => self.cleared |= 1u64.checked_shl(position.into()).unwrap_or(0),
        }
    }

    /// Whether a bit was both set and cleared.
    #[inline]
    pub(super) fn has_conflict(&self) -> bool {
        self.cleared & self.low_bits() != 0
    }

    #[inline]
    pub(super) fn low_bits(&self) -> u64 {
        u64::from(self.words[1]) << 32 | u64::from(self.words[0])
    }

    #[inline]
    pub(super) fn add_literal(&mut self, literal: u32) -> Result<(), Problem> {
        match self.literal.replace(literal) {
            Some(earlier) if earlier != literal => Err(Problem::SecondLiteral),
            _ => Ok(()),
        }
    }
}
