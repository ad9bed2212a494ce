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
    vector: [u128; 2],
}

impl RegisterSet {
    pub(super) fn scalars(scalar: u128) -> Self {
        Self { scalar, vector: [0; 2] }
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
                256..512 => self.vector[code / 128 - 2] |= 1 << (code % 128),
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
        let ([low, high], [other_low, other_high]) = (self.vector, other.vector);
        Self { scalar: self.scalar & !other.scalar, vector: [low & !other_low, high & !other_high] }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.scalar | self.vector[0] | self.vector[1] == 0
    }

    #[inline]
    pub(super) fn intersects(&self, other: &Self) -> bool {
        self.scalar & other.scalar != 0 || self.intersects_vgprs(other)
    }

    #[inline]
    pub(super) fn intersects_vgprs(&self, other: &Self) -> bool {
        self.vector[0] & other.vector[0] | self.vector[1] & other.vector[1] != 0
    }

    /// The lowest register of a set that is not empty.
    pub(super) fn first(self) -> Register {
        match (self.scalar, self.vector) {
            (0, [0, high]) => Register::from_code(384 + high.trailing_zeros() as u16, 1),
            (0, [low, _]) => Register::vgpr(low.trailing_zeros() as u8),
            (scalar, _) => Register::from_code(scalar.trailing_zeros() as u16, 1),
        }
    }
}

impl BitOr for RegisterSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        let vector = [self.vector[0] | other.vector[0], self.vector[1] | other.vector[1]];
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
