//! Loops, each of which is a range of blocks.

use lanefold_entity::SideTable;

use crate::block::{Block, Graph};
use crate::function::Function;

/// The blocks from a header to the last one that branches back to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loop {
    header: Block,
    latch: Block,
    depth: usize,
}

impl Loop {
    /// The first block.
    pub fn header(self) -> Block {
        self.header
    }

    /// The last block.
    pub fn latch(self) -> Block {
        self.latch
    }

    /// Whether `block` is part of it.
    pub fn contains(self, block: Block) -> bool {
        (self.header..=self.latch).contains(&block)
    }
}

/// The loops of the linear graph.
#[derive(Clone, Debug)]
pub struct Loops {
    innermost: SideTable<Block, Option<Loop>>,
}

impl Loops {
    /// Finds the loops.
    pub fn of(function: &Function) -> Self {
        let mut innermost = SideTable::with_len(function.block_count());
        let mut open: Vec<Loop> = Vec::new();
        for block in function.blocks() {
            while open.pop_if(|outer| !outer.contains(block)).is_some() {}
            let last = function[block].predecessors(Graph::Linear).iter().max();
            if let Some(&latch) = last.filter(|&&from| from >= block) {
                open.push(Loop { header: block, latch, depth: open.len() + 1 });
            }
            innermost[block] = open.last().copied();
        }
        Self { innermost }
    }

    /// The innermost loop around `block`.
    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost[block]
    }

    /// How many loops are around `block`.
    #[inline]
    pub fn depth(&self, block: Block) -> usize {
        self.innermost(block).map_or(0, |it| it.depth)
    }
}
