//! Next-use distances: how soon a value is needed again.

use lanefold_cfg::{Block, Function, Graph, Loops};
use lanefold_entity::SideTable;
use lanefold_ir::{Bank, Value};

/// Added for a use that comes only after the current loop, however often that repeats.
pub(super) const LOOP_EXIT_DISTANCE: u32 = 1 << 28;

/// Every use of the values of one bank, by instruction position in program order.
pub(super) struct NextUses {
    /// Sorted by value and then by position.
    uses: Vec<(Value, u32)>,
    /// The part of `uses` that belongs to each value.
    use_ranges: SideTable<Value, (u32, u32)>,
    /// The same as `uses`, sorted by position.
    by_position: Vec<(Value, u32)>,
    /// Where each block starts, and after the last where it ends.
    starts: Vec<u32>,
    loops: Loops,
}

impl NextUses {
    pub(super) fn of(function: &Function, bank: Bank) -> Self {
        let mut starts = vec![0];
        for block in function.blocks() {
            starts.push(starts[block.index()] + function[block].insts().len() as u32);
        }
        let mut uses = Vec::new();
        for block in function.blocks() {
            for (position, inst) in (starts[block.index()]..).zip(function[block].insts()) {
                for (pred_index, operand) in inst.operands().iter().enumerate() {
                    let Some(value) = operand.value().filter(|_| operand.class().bank() == bank)
                    else {
                        continue;
                    };
                    let from = || function[block].predecessors(Graph::of_phi(inst))[pred_index];
                    let use_position =
                        if inst.is_phi() { starts[from().index() + 1] - 1 } else { position };
                    uses.push((value, use_position));
                }
            }
        }
        let mut by_position = uses.clone();
        by_position.sort_by_key(|&(_, use_position)| use_position);
        uses.sort_unstable();
        let mut use_ranges = SideTable::with_len(function.value_count());
        let mut start = 0;
        for run in uses.chunk_by(|a, b| a.0 == b.0) {
            use_ranges[run[0].0] = (start, start + run.len() as u32);
            start += run.len() as u32;
        }
        Self { uses, use_ranges, by_position, starts, loops: Loops::of(function) }
    }

    /// The value of each use in the loop that `header` starts.
    pub(super) fn in_loop(&self, header: Block) -> impl ExactSizeIterator<Item = Value> {
        let latch = self.loops.innermost(header).map_or(header, |it| it.latch());
        let [start, end] = [header.index(), latch.index() + 1].map(|block| {
            self.by_position.partition_point(|&(_, use_position)| use_position < self.starts[block])
        });
        self.by_position[start..end].iter().map(|&(value, _)| value)
    }

    /// The position of the next use of `value` from instruction `index` of `block` on. Positions
    /// run on through the next iteration of the loop around the block.
    pub(super) fn next(&self, value: Value, block: Block, index: usize) -> u32 {
        let (start, end) = self.use_ranges[value];
        let uses = &self.uses[start as usize..end as usize];
        let from = |position| {
            uses.get(uses.partition_point(|&(_, use_position)| use_position < position))
                .map(|it| it.1)
        };
        let next = from(self.starts[block.index()] + index as u32);
        let Some(enclosing) = self.loops.innermost(block) else {
            return next.unwrap_or(LOOP_EXIT_DISTANCE);
        };
        let body =
            self.starts[enclosing.header().index()]..self.starts[enclosing.latch().index() + 1];
        let in_next_iteration = || {
            from(body.start)
                .filter(|use_position| body.contains(use_position))
                .map(|use_position| use_position + body.len() as u32)
        };
        (next.filter(|use_position| body.contains(use_position)).or_else(in_next_iteration))
            .unwrap_or(LOOP_EXIT_DISTANCE + next.unwrap_or(body.end))
    }
}
