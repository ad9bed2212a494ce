//! Sets of registers.

use std::ops::{BitAnd, BitOr, BitOrAssign};

use lanefold_isa::Register;

use crate::wave::special;

pub(super) const VCC: u128 = 0b11 << special::VCC;
pub(super) const EXEC: u128 = 0b11 << special::EXEC;
pub(super) const M0: u128 = 1 << special::M0;
/// The numbered scalar registers.
pub(super) const SGPRS: u128 = (1 << special::VCC) - 1;

/// A set of scalar and vector registers. Of the special ones it has `vcc`, `m0` and `exec`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct RegisterSet {
    pub(super) scalar: u128,
    /// VGPRs, and then accumulators.
    vector: [u128; 4],
}

impl RegisterSet {
    pub(super) fn scalars(scalar: u128) -> Self {
        Self { scalar, vector: [0; _] }
    }

    pub(super) fn of(registers: impl IntoIterator<Item = Register>) -> Self {
        let mut set = Self::default();
        registers.into_iter().for_each(|register| set.insert(register));
        set
    }

    fn insert(&mut self, register: Register) {
        let first = usize::from(register.code());
        for code in first..first + usize::from(register.count()) {
            match code {
                _ if first == special::NULL => {}
                0..128 => self.scalar |= 1 << code,
                256..768 => self.vector[code / 128 - 2] |= 1 << (code % 128),
                _ => {}
            }
        }
    }

    #[inline]
    pub(super) fn vectors(self) -> Self {
        Self { scalar: 0, ..self }
    }

    #[inline]
    pub(super) fn without(self, other: Self) -> Self {
        let vector = std::array::from_fn(|word| self.vector[word] & !other.vector[word]);
        Self { scalar: self.scalar & !other.scalar, vector }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    #[inline]
    pub(super) fn intersects(&self, other: &Self) -> bool {
        self.scalar & other.scalar != 0 || self.intersects_vgprs(other)
    }

    #[inline]
    pub(super) fn intersects_vgprs(&self, other: &Self) -> bool {
        self.vector.iter().zip(other.vector).any(|(own, other)| own & other != 0)
    }

    /// The lowest register of a set that is not empty.
    pub(super) fn first(self) -> Register {
        let [low, high, third, fourth] = self.vector;
        let words = (0..).step_by(128).zip([self.scalar, 0, low, high, third, fourth]);
        let mut codes =
            words.filter(|it| it.1 != 0).map(|(first, word)| first + word.trailing_zeros());
        Register::from_code(codes.next().unwrap_or(0) as u16, 1)
    }
}

impl BitOr for RegisterSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        let vector = std::array::from_fn(|word| self.vector[word] | other.vector[word]);
        Self { scalar: self.scalar | other.scalar, vector }
    }
}

impl BitOrAssign for RegisterSet {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl BitAnd for RegisterSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        self.without(self.without(other))
    }
}
