//! Register demand, which LLVM calls register pressure.

use std::ops::{Add, AddAssign, Index, IndexMut, Sub, SubAssign};

use lanefold_ir::{Bank, Inst, Operand, RegClass};

/// How many registers of each bank some values take. Index it with a [`Bank`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Demand([u32; Bank::ALL.len()]);

impl Demand {
    /// What one value of `class` takes, with the padding that its alignment causes.
    #[inline]
    pub fn of(class: RegClass) -> Self {
        let mut demand = Self::default();
        demand[class.bank()] = class.footprint();
        demand
    }

    /// The scalar registers.
    #[inline]
    pub fn sgprs(self) -> u32 {
        self[Bank::Scalar]
    }

    /// The vector registers, whole-wave ones included.
    #[inline]
    pub fn vgprs(self) -> u32 {
        self[Bank::Vector] + self[Bank::WholeWave]
    }

    /// The greater of the two in each bank.
    #[inline]
    #[must_use]
    pub fn max(self, other: Self) -> Self {
        self.zip(other, u32::max)
    }

    /// What is live before `inst`, if this is live after it. It goes by the kill flags.
    #[must_use]
    pub fn before(self, inst: &Inst) -> Self {
        let live = inst.defs().iter().filter(|def| def.value().is_some() && !def.is_dead());
        live.fold(self, |demand, def| demand - Self::of(def.class())) + Self::killed(inst)
    }

    /// The most that `inst` needs at once, if this is live after it. It goes by the kill flags.
    #[must_use]
    pub fn during(self, inst: &Inst) -> Self {
        let before = self.before(inst);
        Self::peak(inst, before - Self::killed(inst), before)
    }

    /// The most that `inst` needs at once, from what lives `through` it and is live `before` it.
    pub(super) fn peak(inst: &Inst, through: Self, mut before: Self) -> Self {
        let (mut written, mut kept) = (through, Self::default());
        for def in inst.defs() {
            let bank = def.class().bank();
            if def.value().is_some() {
                written[bank] += def.class().footprint();
            }
            if def.is_early_clobber() {
                kept[bank] = before[bank] - through[bank];
            }
        }
        let Some(first) = inst.defs().first() else { return before };
        let bank = first.class().bank();
        let is_copied = |operand: &Operand| !operand.is_kill() || operand.class().bank() != bank;
        if inst.operands().iter().any(|operand| operand.is_tied() && is_copied(operand)) {
            before += Self::of(first.class());
        }
        before.max(written + kept)
    }

    fn killed(inst: &Inst) -> Self {
        let operands = inst.operands();
        let is_first = |index: usize| {
            operands[..index].iter().all(|earlier| earlier.value() != operands[index].value())
        };
        (0..operands.len())
            .filter(|&index| operands[index].is_kill() && is_first(index))
            .fold(Self::default(), |demand, index| demand + Self::of(operands[index].class()))
    }

    #[inline]
    fn zip(self, other: Self, combine: impl Fn(u32, u32) -> u32) -> Self {
        Self(std::array::from_fn(|bank| combine(self.0[bank], other.0[bank])))
    }
}

impl Index<Bank> for Demand {
    type Output = u32;

    #[inline]
    fn index(&self, bank: Bank) -> &u32 {
        &self.0[bank as usize]
    }
}

impl IndexMut<Bank> for Demand {
    #[inline]
    fn index_mut(&mut self, bank: Bank) -> &mut u32 {
        &mut self.0[bank as usize]
    }
}

impl Add for Demand {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        self.zip(other, u32::add)
    }
}

impl Sub for Demand {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self.zip(other, u32::sub)
    }
}

impl AddAssign for Demand {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Demand {
    #[inline]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}
