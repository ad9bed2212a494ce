//! Functions.

use std::ops::{Index, IndexMut};

use lanefold_entity::{Arena, SideTable};
use lanefold_ir::{Def, Inst, MaskOp, Operand, Pseudo, Reg, RegClass, Resources, Value};
use lanefold_isa::{Opcode, Target, WaveSize};

use crate::block::{Block, BlockData, Graph};
use crate::form::Form;

/// A shader as machine IR: blocks of instructions for one target and wave size.
///
/// It prints as text with [`Display`](std::fmt::Display), and is read back with
/// [`FromStr`](std::str::FromStr).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    target: Target,
    wave: WaveSize,
    form: Form,
    resources: Resources,
    values: Arena<Value, RegClass>,
    blocks: Arena<Block, BlockData>,
}

impl Function {
    /// The block in which the wave starts.
    pub const ENTRY: Block = Block::new(0);

    /// A structured function with no blocks yet. [`Builder`](crate::Builder) is the easier way.
    pub fn new(target: Target, wave: WaveSize, resources: Resources) -> Self {
        let (values, blocks) = (Arena::new(), Arena::new());
        Self { target, wave, form: Form::Structured, resources, values, blocks }
    }

    /// The chip that it is for.
    #[inline]
    pub const fn target(&self) -> Target {
        self.target
    }

    /// Has the passes [ignore](Target::ignoring) the quirk that `target` does, if that is the chip
    /// which the function is for.
    pub fn adopt_quirks(&mut self, target: Target) {
        if self.target.ignoring(None) == target.ignoring(None) {
            self.target = target;
        }
    }

    /// The wave size that it is for.
    #[inline]
    pub const fn wave(&self) -> WaveSize {
        self.wave
    }

    /// How far it has come.
    pub const fn form(&self) -> Form {
        self.form
    }

    /// Records that a pass has brought it into `form`.
    pub fn set_form(&mut self, form: Form) {
        self.form = form;
    }

    /// What it asks of the hardware.
    pub const fn resources(&self) -> Resources {
        self.resources
    }

    /// What it asks of the hardware, for changing.
    pub fn resources_mut(&mut self) -> &mut Resources {
        &mut self.resources
    }

    /// The class of a lane mask.
    #[inline]
    pub const fn lane_mask(&self) -> RegClass {
        RegClass::lane_mask(self.wave)
    }

    /// An operand that reads exec.
    #[inline]
    pub const fn exec(&self) -> Operand {
        Operand::register(Reg::EXEC, self.lane_mask())
    }

    /// A def that writes exec.
    #[inline]
    pub const fn exec_def(&self) -> Def {
        Def::register(Reg::EXEC, self.lane_mask())
    }

    /// Whether `inst` is a pseudo-instruction whose operands are lane masks, and that is yet to
    /// become scalar arithmetic: a discard, a demote, a divergent branch or the phi of a boolean.
    pub fn takes_lane_masks(&self, inst: &Inst) -> bool {
        self.form == Form::Structured
            && match inst.pseudo() {
                Some(Pseudo::Discard | Pseudo::Demote | Pseudo::Branch) => true,
                Some(Pseudo::Phi) => inst.defs().iter().any(|def| def.class().is_scalar()),
                _ => false,
            }
    }

    /// The instruction that does `op` to lane masks.
    #[inline]
    pub const fn mask_opcode(&self, op: MaskOp) -> Opcode {
        op.opcode(self.wave)
    }
}

/// Values.
impl Function {
    /// Makes a value, and returns the def that will define it.
    #[inline]
    pub fn new_def(&mut self, class: RegClass) -> Def {
        Def::new(self.new_value(class), class)
    }

    /// Makes a value.
    #[inline]
    pub fn new_value(&mut self, class: RegClass) -> Value {
        self.values.push(class)
    }

    /// The class of `value`.
    #[inline]
    pub fn class(&self, value: Value) -> RegClass {
        self.values[value]
    }

    /// How many values have been made.
    #[inline]
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// Numbers the values in the order in which they appear, and forgets the rest.
    pub fn renumber_values(&mut self) {
        let old = std::mem::take(&mut self.values);
        let mut renamed: SideTable<Value, Option<Value>> = SideTable::with_len(old.len());
        let mut rename =
            |value| *renamed[value].get_or_insert_with(|| self.values.push(old[value]));
        for inst in self.blocks.values_mut().flat_map(|block| block.insts_mut()) {
            for def in inst.defs_mut() {
                def.value().inspect(|&value| def.set_value(rename(value)));
            }
        }
        for inst in self.blocks.values_mut().flat_map(|block| block.insts_mut()) {
            for operand in inst.operands_mut() {
                operand.value().inspect(|&value| operand.set_value(rename(value)));
            }
        }
    }
}

/// Blocks and edges.
impl Function {
    /// Adds an empty block at the end.
    pub fn new_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    /// Like [`new_block`](Self::new_block), once the last block is written. If that is short, it
    /// hands its spare capacity on, so that blocks lie end to end and walks stream through them.
    pub fn next_block(&mut self) -> Block {
        const SHORT: usize = 64;
        let (last, next) = (self.blocks().next_back(), self.new_block());
        if let Some(last) = last.filter(|&last| self[last].insts().len() <= SHORT) {
            let packed = self[last].insts_mut().split_off(0);
            *self[next].insts_mut() = std::mem::replace(self[last].insts_mut(), packed);
        }
        next
    }

    /// Whether a back edge leads to `block`.
    #[inline]
    pub fn is_loop_header(&self, block: Block) -> bool {
        self[block].predecessors(Graph::Linear).iter().any(|&from| from >= block)
    }

    /// How many blocks there are.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// Every block, in order. The iterator does not borrow the function.
    #[inline]
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator + use<> {
        self.blocks.keys()
    }

    /// Every instruction, in order.
    pub fn insts(&self) -> impl DoubleEndedIterator<Item = &Inst> {
        self.blocks.values().flat_map(BlockData::insts)
    }

    /// Takes all blocks out, for a pass that builds them anew. The values stay.
    pub fn take_blocks(&mut self) -> impl ExactSizeIterator<Item = BlockData> + use<> {
        std::mem::take(&mut self.blocks).into_iter()
    }

    /// Adds an edge to one graph, as the last successor of `from` and last predecessor of `to`.
    pub fn add_edge(&mut self, graph: Graph, from: Block, to: Block) {
        self[from].successors[graph as usize].push(to);
        self[to].predecessors[graph as usize].push(from);
    }

    /// Adds an edge to both graphs.
    pub fn add_edges(&mut self, from: Block, to: Block) {
        self.add_edge(Graph::Logical, from, to);
        self.add_edge(Graph::Linear, from, to);
    }
}

impl Index<Block> for Function {
    type Output = BlockData;

    #[inline]
    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block]
    }
}

impl IndexMut<Block> for Function {
    #[inline]
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_short_block_hands_its_capacity_on() {
        for (len, hands_on) in [(3, true), (1000, false)] {
            let mut function =
                Function::new(Target::GFX1030, WaveSize::Wave32, Resources::default());
            let insts = vec![Inst::new(Pseudo::Jump, &[], &[]); len];
            let first = function.next_block();
            function[first].insts_mut().clone_from(&insts);
            let second = function.next_block();
            assert_eq!(function[first].insts(), insts);
            assert!(function[second].insts().is_empty());
            assert_eq!(function[second].insts_mut().capacity() >= len, hands_on);
        }
    }
}
