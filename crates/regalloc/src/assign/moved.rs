//! The values that live range splitting has moved away from the register of their def.
//!
//! Few values ever move, so only those are recorded at the start and end of each block.

use std::ops::Range;

use lanefold_cfg::Block;
use lanefold_entity::SideTable;
use lanefold_ir::Value;

/// The moved values at one point, sorted, each with the index of its register there.
pub(super) type MovedList = [(Value, u8)];

#[derive(Default)]
pub(super) struct MovedValues {
    at_start: SideTable<Block, Range<usize>>,
    at_end: SideTable<Block, Range<usize>>,
    lists: Vec<(Value, u8)>,
    /// The moved values at the current instruction, and some that have since died or moved back.
    candidates: Vec<Value>,
}

impl MovedValues {
    pub(super) fn reset(&mut self) {
        self.at_start.reset(0);
        self.at_end.reset(0);
        self.lists.clear();
        self.candidates.clear();
    }

    /// Whether every value is in the register of its def, at the start and end of every block.
    pub(super) fn is_empty(&self) -> bool {
        self.lists.is_empty()
    }

    #[cold]
    pub(super) fn add(&mut self, value: Value) {
        self.candidates.push(value);
    }

    pub(super) fn at_start(&self, block: Block) -> &MovedList {
        &self.lists[self.at_start[block].clone()]
    }

    #[inline]
    pub(super) fn at_end(&self, block: Block) -> &MovedList {
        &self.lists[self.at_end[block].clone()]
    }

    /// Records the start of `block`. `moved_to` gives the register of a value that is still moved.
    #[inline]
    pub(super) fn record_start(&mut self, block: Block, moved_to: impl Fn(Value) -> Option<u8>) {
        if !self.candidates.is_empty() {
            self.at_start[block] = self.record(moved_to);
        }
    }

    /// Records the end of `block`, in the same way.
    #[inline]
    pub(super) fn record_end(&mut self, block: Block, moved_to: impl Fn(Value) -> Option<u8>) {
        if !self.candidates.is_empty() {
            self.at_end[block] = self.record(moved_to);
        }
    }

    /// Records that the empty `block` ends as `pred` does.
    pub(super) fn inherit(&mut self, block: Block, pred: Block) {
        if !self.is_empty() {
            self.at_end[block] = self.at_end[pred].clone();
        }
    }

    fn record(&mut self, moved_to: impl Fn(Value) -> Option<u8>) -> Range<usize> {
        self.candidates.retain(|&value| moved_to(value).is_some());
        self.candidates.sort_unstable();
        self.candidates.dedup();
        let start = self.lists.len();
        self.lists.extend(self.candidates.iter().filter_map(|&it| Some((it, moved_to(it)?))));
        start..self.lists.len()
    }
}
