//! Numbers the instructions of a function in program order.

use lanefold_cfg::{Block, Function};
use lanefold_entity::{Arena, entity};

entity! {
    /// An instruction's index in program order.
    pub(crate) struct Position = "i";
}

impl Position {
    pub(crate) fn plus(self, steps: usize) -> Self {
        Self::new(self.index() + steps)
    }
}

/// Converts between positions and indices within blocks.
pub(crate) struct Positions {
    starts: Arena<Block, Position>,
    blocks: Arena<Position, Block>,
}

impl Positions {
    pub(crate) fn of(function: &Function) -> Self {
        let (mut starts, mut blocks) = (Arena::new(), Arena::new());
        for block in function.blocks() {
            starts.push(blocks.next_key());
            for _ in function[block].insts() {
                blocks.push(block);
            }
        }
        Self { starts, blocks }
    }

    pub(crate) fn first(&self, block: Block) -> Position {
        self.starts[block]
    }

    pub(crate) fn terminator(&self, block: Block) -> Position {
        let end = self.starts.get(Block::new(block.index() + 1)).copied();
        Position::new(end.unwrap_or(self.blocks.next_key()).index() - 1)
    }

    /// The block, and the index in it.
    pub(crate) fn locate(&self, position: Position) -> (Block, usize) {
        let block = self.blocks[position];
        (block, position.index() - self.starts[block].index())
    }
}
