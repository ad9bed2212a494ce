//! The structured function that is being lowered, and how far the walk has come in it.

use lanefold_cfg::{Block, BlockData, BranchKind, Construct, Constructs, Function, Graph};
use lanefold_entity::Arena;
use lanefold_ir::Inst;

use crate::waiting::WaitingLanes;

/// The structured blocks. Where a construct is optional, `None` is an exact region, which has no
/// merge block or phis in the input.
pub(super) struct InputCfg<'a> {
    constructs: &'a Constructs,
    waiting: &'a WaitingLanes<'a>,
    blocks: Arena<Block, BlockData>,
    current: Block,
    /// A block that was lowered along with the branch ahead of it.
    folded: Option<Block>,
}

impl<'a> InputCfg<'a> {
    /// Moves the blocks out of `function`.
    pub(super) fn take(
        function: &mut Function,
        constructs: &'a Constructs,
        waiting: &'a WaitingLanes<'a>,
    ) -> Self {
        let blocks = function.take_blocks().collect();
        Self { constructs, waiting, blocks, current: Function::ENTRY, folded: None }
    }

    /// Moves on to `block`. Returns its instructions, and how many of them are phis.
    pub(super) fn begin_block(&mut self, block: Block) -> (Vec<Inst>, usize) {
        self.current = block;
        let phis = self.blocks[block].phis().len();
        (std::mem::take(self.blocks[block].insts_mut()), phis)
    }

    /// Takes back the drained vector. Freed now, its memory would go to new blocks, and scatter them.
    pub(super) fn end_block(&mut self, drained: Vec<Inst>) {
        *self.blocks[self.current].insts_mut() = drained;
    }

    /// If the `then` branch of `construct` is nothing but an exit from an outer construct, marks
    /// its block as lowered, and returns that block and the exit's target.
    pub(super) fn fold_conditional_exit(
        &mut self,
        construct: Construct,
    ) -> Option<(Block, Construct)> {
        let then = self.constructs[construct].first();
        let target = self.exit_target_if_empty(then).filter(|&target| target != construct)?;
        self.folded = Some(then);
        Some((then, target))
    }

    pub(super) fn is_folded(&self, block: Block) -> bool {
        self.folded == Some(block)
    }

    /// Whether lanes may be waiting in `construct` while the current block runs.
    pub(super) fn has_waiting_lanes(&self, construct: Option<Construct>) -> bool {
        construct.is_none_or(|construct| self.waiting.any_in(construct, self.current))
    }

    /// Whether lanes reconverge at the end of `construct`.
    pub(super) fn reconverges(&self, construct: Option<Construct>) -> bool {
        construct.is_none_or(|construct| self.waiting.any_at_end(construct))
    }

    /// The `else` block of a divergent `if`, if it is empty and both branches reconverge after it.
    pub(super) fn empty_else(&self, construct: Construct) -> Option<Block> {
        let block = self.constructs[construct].else_block()?;
        let is_empty = self.exit_target_if_empty(block) == Some(construct);
        (is_empty && self.waiting.any_at_end(construct)).then_some(block)
    }

    pub(super) fn header_phis(&self, construct: Construct) -> &[Inst] {
        self.blocks[self.constructs[construct].first()].phis()
    }

    pub(super) fn merge_phis(&self, construct: Option<Construct>) -> &[Inst] {
        self.merge_block(construct).map_or(&[], BlockData::phis)
    }

    /// The index of the operand that the phis after `construct` have for the block `from`.
    pub(super) fn phi_operand(
        &self,
        construct: Option<Construct>,
        from: Option<Block>,
    ) -> Option<usize> {
        self.merge_block(construct)?.predecessors(Graph::Logical).binary_search(&from?).ok()
    }

    fn merge_block(&self, construct: Option<Construct>) -> Option<&BlockData> {
        Some(&self.blocks[self.constructs[construct?].merge_block()?])
    }

    /// The construct that `block` exits from, if that is all it does.
    fn exit_target_if_empty(&self, block: Block) -> Option<Construct> {
        match self.constructs.branch_kind(block) {
            BranchKind::Exit(target) if self.blocks[block].insts().len() == 1 => Some(target),
            _ => None,
        }
    }
}
