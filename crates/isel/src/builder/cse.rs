//! Common subexpression elimination for arithmetic that selection itself adds, and that the
//! optimizer therefore never saw.

use std::collections::VecDeque;

use lanefold_hir::Alu;
use lanefold_ir::Operand;
use lanefold_isa::descriptor::Field;

/// So many results are kept. Older ones are not worth their registers.
const CAPACITY: usize = 4;

/// A computation that neighbouring accesses often have in common.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CseKey {
    /// A sample's array layer, rounded.
    RoundedLayer(Operand),
    /// The offset of a binding's element, by its index and the stride.
    DescriptorOffset(Operand, u32),
    /// A descriptor with one field cleared.
    ClearedField(Operand, Field),
    /// A bitwise operation on both halves of two registers.
    Halves(Alu, [Operand; 2]),
    /// A pair of registers that starts with this one.
    Pair(Operand),
}

/// The latest results, newest first.
#[derive(Default)]
pub(super) struct CseCache(VecDeque<(CseKey, Operand)>);

impl CseCache {
    pub(super) fn get(&self, key: CseKey) -> Option<Operand> {
        self.0.iter().find(|entry| entry.0 == key).map(|&(_, result)| result)
    }

    pub(super) fn insert(&mut self, key: CseKey, result: Operand) {
        self.0.truncate(CAPACITY - 1);
        self.0.push_front((key, result));
    }

    pub(super) fn clear(&mut self) {
        self.0.clear();
    }
}
