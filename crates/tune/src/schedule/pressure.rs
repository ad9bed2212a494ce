//! Register pressure: counts of registers, small enough to sweep a window of them quickly.

use std::ops::{Add, AddAssign, Sub, SubAssign};

use lanefold_cfg::Demand;
use lanefold_ir::{Bank, RegClass};

/// The registers of each bank, or a change in them. Accumulators have no budget, so that no
/// instruction that defines one moves up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Pressure([i32; 4]);

impl Pressure {
    pub(super) const fn new(scalar: u32, vector: u32, whole_wave: u32) -> Self {
        Self([scalar as i32, vector as i32, whole_wave as i32, 0])
    }

    /// What one value of `class` takes.
    #[inline]
    pub(super) fn of(class: RegClass) -> Self {
        let mut pressure = Self::default();
        pressure.0[class.bank() as usize] = class.footprint() as i32;
        pressure
    }

    #[inline]
    pub(super) fn max(self, other: Self) -> Self {
        self.zip(other, i32::max)
    }

    #[inline]
    pub(super) fn scalars(self) -> u32 {
        self.0[Bank::Scalar as usize].max(0) as u32
    }

    #[inline]
    pub(super) fn vectors(self) -> u32 {
        self.0[Bank::Vector as usize].max(0) as u32
    }

    /// Whether any bank has registers in it.
    #[inline]
    pub(super) fn is_positive(self) -> bool {
        self.0.iter().any(|&count| count > 0)
    }

    /// Whether this can grow by `growth`. A bank that does not grow may be over budget already.
    #[inline]
    pub(super) fn has_room(self, growth: Self, budget: Self) -> bool {
        !growth.zip(self + growth - budget, i32::min).is_positive()
    }

    #[inline]
    fn zip(self, other: Self, combine: impl Fn(i32, i32) -> i32) -> Self {
        Self(std::array::from_fn(|bank| combine(self.0[bank], other.0[bank])))
    }
}

impl From<Demand> for Pressure {
    #[inline]
    fn from(demand: Demand) -> Self {
        Self::new(demand[Bank::Scalar], demand[Bank::Vector], demand[Bank::WholeWave])
    }
}

impl Add for Pressure {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        self.zip(other, i32::wrapping_add)
    }
}

impl Sub for Pressure {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self.zip(other, i32::wrapping_sub)
    }
}

impl AddAssign for Pressure {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Pressure {
    #[inline]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}
