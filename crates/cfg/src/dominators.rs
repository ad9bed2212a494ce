//! Dominators, after Cooper, Harvey and Kennedy's "A Simple, Fast Dominance Algorithm".
//!
//! Blocks are in program order and every loop has one entry, so a single sweep that ignores back
//! edges computes the tree.

use lanefold_entity::SideTable;

use crate::block::{Block, Graph};
use crate::function::Function;

/// The dominator tree of one graph.
#[derive(Clone, Debug)]
pub struct Dominators {
    nodes: SideTable<Block, Node>,
}

/// In preorder, a block's subtree takes the positions `start..start + size`. A block that the graph
/// does not reach has none.
#[derive(Clone, Copy, Debug, Default)]
struct Node {
    parent: Option<Block>,
    start: u32,
    size: u32,
}

impl Dominators {
    /// Computes the tree.
    pub fn of(function: &Function, graph: Graph) -> Self {
        let mut this = Self { nodes: SideTable::with_len(function.block_count()) };
        this.nodes[Function::ENTRY].size = 1;
        let mut climbed_for = SideTable::with_len(function.block_count());
        for block in function.blocks().skip(1) {
            let predecessors = function[block].predecessors(graph).iter().rev().copied();
            let reached = predecessors.filter(|&from| from < block && this.is_reachable(from));
            let mut is_new =
                |step: Block| Option::replace(&mut climbed_for[step], block) != Some(block);
            let parent = reached.reduce(|a, b| this.common(a, b, &mut is_new));
            this.nodes[block] = Node { parent, start: 0, size: parent.is_some().into() };
        }
        this.number(function);
        this
    }

    /// Whether a path leads from the entry to `block`.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.nodes[block].size != 0
    }

    /// The immediate dominator: the nearest other block that every path to `block` goes through.
    #[inline]
    pub fn immediate_dominator(&self, block: Block) -> Option<Block> {
        self.nodes[block].parent
    }

    /// Whether `block` is reached, and only through `dominator` or by being it.
    #[inline]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let (above, below) = (self.nodes[dominator], self.nodes[block]);
        below.size != 0 && below.start.wrapping_sub(above.start) < above.size
    }

    /// The nearest common dominator. A block that is not new has been climbed through on the way to
    /// `a`, so a chain of exits to one merge block is climbed only once.
    fn common(&self, mut a: Block, mut b: Block, mut is_new: impl FnMut(Block) -> bool) -> Block {
        while a != b {
            let later = if a > b { &mut a } else { &mut b };
            if !is_new(*later) {
                break;
            }
            *later = self.immediate_dominator(*later).expect("only the entry has no dominator");
        }
        a
    }

    fn number(&mut self, function: &Function) {
        // Each subtree is first placed within its parent's, and then shifted along with it.
        for block in function.blocks().rev() {
            if let Some(parent) = self.immediate_dominator(block) {
                self.nodes[block].start = self.nodes[parent].size;
                self.nodes[parent].size += self.nodes[block].size;
            }
        }
        for block in function.blocks() {
            if let Some(parent) = self.immediate_dominator(block) {
                self.nodes[block].start += self.nodes[parent].start;
            }
        }
    }
}
