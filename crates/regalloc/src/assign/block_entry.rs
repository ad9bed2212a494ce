//! The register files at the start of a block.
//!
//! A block starts with its live-in values where its first predecessor, in their own CFG, left
//! them. The files still stand as the block before left them, so only the difference is applied.

use lanefold_cfg::{Block, Function, Graph, Liveness};
use lanefold_ir::{Bank, Pseudo};

use super::registers::Registers;
use crate::error::Error;

pub(super) struct BlockEntry<'a> {
    liveness: &'a Liveness,
    /// For each CFG, the block at whose end the files of its values stand.
    previous: [Block; 2],
}

impl<'a> BlockEntry<'a> {
    pub(super) fn new(liveness: &'a Liveness) -> Self {
        Self { liveness, previous: [Function::ENTRY; 2] }
    }

    /// Fills the register files with what is live into `block`.
    pub(super) fn load_live_in(
        &mut self,
        registers: &mut Registers,
        function: &Function,
        block: Block,
    ) -> Result<(), Error> {
        if block == Function::ENTRY {
            let undefined = self.liveness.live_in(block).next();
            return undefined.map_or(Ok(()), |value| Err(Error::Undefined { value }));
        }
        self.load_for_graph(registers, function, block, Graph::Linear)?;
        // The vector values stay in their file through a block that is only in the linear CFG.
        let is_logical = !function[block].predecessors(Graph::Logical).is_empty();
        let demand = self.liveness.demand(block);
        if is_logical || demand[Bank::Vector] + demand[Bank::Accumulator] > 0 {
            self.load_for_graph(registers, function, block, Graph::Logical)?;
        }
        Ok(())
    }

    /// Brings the files of the values that follow `graph` to the start of `block`.
    fn load_for_graph(
        &mut self,
        registers: &mut Registers,
        function: &Function,
        block: Block,
        graph: Graph,
    ) -> Result<(), Error> {
        let liveness = self.liveness;
        let previous = std::mem::replace(&mut self.previous[graph as usize], block);
        liveness.lost(graph, previous, block).for_each(|value| registers.release(value));
        let Some(&pred) = function[block].predecessors(graph).first() else {
            let undefined =
                liveness.live_in(block).find(|&it| Graph::of(function.class(it)) == graph);
            return undefined.map_or(Ok(()), |value| Err(Error::Undefined { value }));
        };
        if pred == previous {
            return Ok(());
        }

        let either = registers.moved.at_end(previous).iter().chain(registers.moved.at_end(pred));
        let mut to_reassign: Vec<_> = either.map(|&(value, _)| value).collect();
        to_reassign.retain(|&value| {
            let is_live = Graph::of(function.class(value)) == graph && registers.is_assigned(value);
            is_live.then(|| registers.release(value)).is_some()
        });
        let mut assign_as_in_pred = |value| {
            let reg_index = registers.reg_at_end(value, pred)?.index();
            registers.assign(value, function.class(value), reg_index);
            Ok(())
        };
        to_reassign.into_iter().try_for_each(&mut assign_as_in_pred)?;
        liveness.gained(graph, previous, block).try_for_each(assign_as_in_pred)
    }
}

/// The one predecessor of `block`, if the block is only a jump and has no other in either CFG.
pub(super) fn pred_if_empty(function: &Function, block: Block) -> Option<Block> {
    let data = &function[block];
    let ([jump], &[pred]) = (data.insts(), data.predecessors(Graph::Linear)) else { return None };
    let is_empty = jump.is(Pseudo::Jump)
        && data.predecessors(Graph::Logical).iter().all(|&logical| logical == pred);
    is_empty.then_some(pred)
}
