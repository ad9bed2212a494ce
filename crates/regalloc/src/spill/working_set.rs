//! The values that are in registers at one point, and which of them to evict first.

use std::collections::BinaryHeap;

use lanefold_entity::SideTable;
use lanefold_ir::{Operand, RegClass, Value};

/// A value in registers.
#[derive(Clone, Copy)]
pub(super) struct Resident {
    pub(super) value: Value,
    pub(super) class: RegClass,
    pub(super) next_use: u32,
}

pub(super) struct WorkingSet {
    residents: SideTable<Value, Option<Resident>>,
    /// Each next use that a value was given since the last [`clear`](Self::clear), stale ones too.
    /// They are only put in order once something has to be evicted.
    next_uses: Vec<(u32, Value)>,
    ordered: BinaryHeap<(u32, Value)>,
    used: u32,
    limit: u32,
}

impl WorkingSet {
    pub(super) fn new(limit: u32) -> Self {
        let (residents, next_uses, ordered) = Default::default();
        Self { residents, next_uses, ordered, used: 0, limit }
    }

    pub(super) fn free(&self) -> u32 {
        self.limit - self.used
    }

    pub(super) fn contains(&self, value: Value) -> bool {
        self.residents[value].is_some()
    }

    /// Adds a value for which there is room, or renews its next use.
    pub(super) fn insert(&mut self, resident: Resident) {
        if self.residents[resident.value].replace(resident).is_none() {
            self.used += resident.class.footprint();
        }
        self.next_uses.push((resident.next_use, resident.value));
    }

    pub(super) fn remove(&mut self, value: Value) {
        self.used -= self.residents[value].take().map_or(0, |it| it.class.footprint());
    }

    pub(super) fn clear(&mut self) {
        for (_, value) in self.next_uses.drain(..).chain(self.ordered.drain()) {
            self.residents[value] = None;
        }
        self.used = 0;
    }

    /// Evicts values other than the `kept` operands until `size` registers are free.
    pub(super) fn make_room(&mut self, size: u32, kept: &[Operand]) -> Option<()> {
        if size > self.free() {
            self.ordered.extend(self.next_uses.drain(..));
        }
        while size > self.free() {
            let (next_use, value) = self.ordered.pop()?;
            if self.residents[value].is_none_or(|resident| resident.next_use != next_use) {
                continue;
            }
            match kept.iter().any(|operand| operand.value() == Some(value)) {
                true => self.next_uses.push((next_use, value)),
                false => self.remove(value),
            }
        }
        Some(())
    }

    /// The values in registers, sorted.
    pub(super) fn values(&self) -> Vec<Value> {
        let named = self.ordered.iter().chain(&self.next_uses).map(|&(_, value)| value);
        let mut values: Vec<_> = named.filter(|&value| self.contains(value)).collect();
        values.sort();
        values.dedup();
        values
    }
}
