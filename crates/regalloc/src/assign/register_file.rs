//! The state of one register file at one point.

use lanefold_ir::{Bank, Reg, RegClass, Value};
use lanefold_isa::Target;

use super::reg_set::{FILE_SIZE, RegSet};

/// Which value is in which register.
pub(super) struct RegisterFile {
    target: Target,
    bank: Bank,
    /// The registers that are not occupied, special ones included.
    pub(super) free: RegSet,
    /// The registers that may be chosen freely.
    pub(super) allocatable: RegSet,
    budget: u32,
    /// One more than the highest general register that was ever taken.
    used_count: u32,
    /// Stale for free registers.
    occupants: [Value; FILE_SIZE],
}

impl RegisterFile {
    pub(super) fn new(target: Target, bank: Bank, budget: u32) -> Self {
        Self {
            target,
            bank,
            free: RegSet::ALL,
            allocatable: RegSet::below(budget),
            budget,
            used_count: 0,
            occupants: [Value::new(0); FILE_SIZE],
        }
    }

    pub(super) fn budget(&self) -> u32 {
        self.budget
    }

    /// How many registers the function has used so far.
    pub(super) fn used_count(&self) -> u32 {
        self.used_count
    }

    pub(super) fn set_budget(&mut self, budget: u32) {
        (self.budget, self.allocatable) = (budget, RegSet::below(budget));
    }

    /// The register at `index`.
    #[inline]
    pub(super) fn reg(&self, index: u32) -> Reg {
        Reg::in_bank(self.bank, index)
    }

    #[inline]
    pub(super) fn alignment(&self, class: RegClass) -> u32 {
        class.alignment_on(self.target)
    }

    #[inline]
    pub(super) fn occupy(&mut self, reg_index: u32, value: Value, class: RegClass) {
        let size = class.registers();
        self.free.remove(reg_index, size);
        match size {
            1 => self.occupants[reg_index as usize] = value,
            _ => self.occupants[reg_index as usize..][..size as usize].fill(value),
        }
        self.mark_used(reg_index, size);
    }

    /// Counts a run of registers as used by the function.
    #[inline]
    pub(super) fn mark_used(&mut self, reg_index: u32, size: u32) {
        if reg_index + size > self.used_count
            && (self.bank != Bank::Scalar || reg_index < Reg::VCC.index())
        {
            self.used_count = reg_index + size;
        }
    }

    #[inline]
    pub(super) fn occupant(&self, reg_index: u32) -> Option<Value> {
        (!self.free.contains(reg_index, 1)).then(|| self.occupants[reg_index as usize])
    }

    /// Every value in the file, from the lowest register up.
    pub(super) fn values(&self) -> Vec<Value> {
        let mut values: Vec<_> =
            (!self.free).iter().map(|reg_index| self.occupants[reg_index as usize]).collect();
        values.dedup();
        values
    }

    /// Whether a value of `class` at `reg_index` is aligned, within the budget, and in `available`.
    #[inline]
    pub(super) fn fits(&self, class: RegClass, reg_index: u32, available: &RegSet) -> bool {
        let size = class.registers();
        reg_index & (self.alignment(class) - 1) == 0
            && reg_index + size <= self.budget
            && available.contains(reg_index, size)
    }
}
