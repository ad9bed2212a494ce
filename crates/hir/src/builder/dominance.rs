//! The dominator tree of a body that is still being built.
//!
//! Basic blocks are numbered in program order. The path from the root to the current block is kept
//! as a list, so asking whether a block dominates the current one is a single comparison.

use lanefold_entity::{Arena, entity};

entity! {
    /// A basic block.
    pub(super) struct Block = "block";
}

/// The block of constants, before all others.
pub(super) const CONSTANTS: Block = Block::new(0);
/// The entry block, for what the pipeline supplies, before all code.
pub(super) const ENTRY: Block = Block::new(1);

#[derive(Debug)]
pub(super) struct DominatorTree {
    nodes: Arena<Block, Node>,
    /// The dominators of the current block, each at its depth, and that block last.
    path: Vec<Block>,
}

#[derive(Clone, Copy, Debug)]
struct Node {
    parent: Block,
    depth: u32,
}

impl DominatorTree {
    /// The two blocks that every body has, and a first block of code below them.
    pub(super) fn new() -> Self {
        let mut tree = Self { nodes: Arena::new(), path: Vec::with_capacity(32) };
        tree.path.push(tree.nodes.push(Node { parent: CONSTANTS, depth: 0 }));
        tree.begin_below(CONSTANTS);
        tree.begin_below(ENTRY);
        tree
    }

    pub(super) fn len(&self) -> usize {
        self.nodes.len()
    }

    pub(super) fn current(&self) -> Block {
        self.path[self.path.len() - 1]
    }

    /// Whether `block` dominates the current block.
    #[inline]
    pub(super) fn dominates(&self, block: Block) -> bool {
        self.path.get(self.nodes[block].depth as usize) == Some(&block)
    }

    /// The nearest block that dominates both `block` and the current one.
    pub(super) fn common_dominator(&self, mut block: Block) -> Block {
        while !self.dominates(block) {
            block = self.nodes[block].parent;
        }
        block
    }

    /// Makes a new block current, with `parent` as its immediate dominator.
    pub(super) fn begin_below(&mut self, parent: Block) -> Block {
        self.return_to(parent);
        let block = self.nodes.push(Node { parent, depth: self.path.len() as u32 });
        self.path.push(block);
        block
    }

    /// Makes `block` current again.
    pub(super) fn return_to(&mut self, mut block: Block) {
        self.path.resize(self.nodes[block].depth as usize + 1, CONSTANTS);
        while !self.dominates(block) {
            let Node { parent, depth } = self.nodes[block];
            self.path[depth as usize] = block;
            block = parent;
        }
    }
}
