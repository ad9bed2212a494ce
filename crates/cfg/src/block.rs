//! Basic blocks, and the two graphs that join them.

use std::ops::Range;

use bitflags::bitflags;
use lanefold_ir::{Inst, Pseudo, RegClass};
use smallvec::SmallVec;

lanefold_entity::entity! {
    /// A basic block. Blocks are numbered in program order: only a loop's back edge goes to a
    /// lower number, and a loop is a range.
    pub struct Block = "b";
}

/// One of the two graphs over a function's blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Graph {
    /// The paths that a lane can take.
    Logical,
    /// The paths that the wave can take, through both sides of a divergent `if`.
    Linear,
}

impl Graph {
    /// The graph along which values of `class` live.
    #[inline]
    pub const fn of(class: RegClass) -> Self {
        if class.is_linear() { Self::Linear } else { Self::Logical }
    }

    /// The graph whose predecessors the operands of `phi` stand for.
    #[inline]
    pub fn of_phi(phi: &Inst) -> Self {
        if phi.is(Pseudo::LinearPhi) { Self::Linear } else { Self::Logical }
    }
}

bitflags! {
    /// The part that a block plays in divergent control flow.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct BlockKind: u16 {
        /// It ends by parting the lanes.
        const DIVERGE = 1;
        /// It has no code of its own, and lies on the way that the wave takes with no lane running.
        const BYPASS = 1 << 1;
        /// It turns exec from the lanes of `then` to those of `else`.
        const INVERT = 1 << 2;
        /// Lanes meet again in it.
        const MERGE = 1 << 3;
        /// Its lanes go on to wait at the end of a scope.
        const EXIT = 1 << 4;
        /// It starts a loop.
        const HEADER = 1 << 5;
    }
}

/// A step in the nesting of constructs, taken on the way into a block of a structured function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mark {
    /// Opens the `if` whose branch ends the block before.
    Then,
    /// Goes from the first side of the innermost `if` to the second.
    Else,
    /// Opens a scope, which a jump from anywhere inside can leave.
    Scope,
    /// Opens a loop.
    Loop,
    /// Closes the innermost construct.
    End,
}

type Edges = SmallVec<[Block; 4]>;

/// The contents of a [`Block`]: phis, other instructions, and one terminator.
///
/// A phi has an operand for each predecessor, in rising order of blocks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BlockData {
    insts: Vec<Inst>,
    kind: BlockKind,
    marks: SmallVec<[Mark; 8]>,
    pub(crate) predecessors: [Edges; 2],
    pub(crate) successors: [Edges; 2],
}

impl BlockData {
    /// Every instruction.
    #[inline]
    pub fn insts(&self) -> &[Inst] {
        &self.insts
    }

    /// Every instruction, for changing.
    #[inline]
    pub fn insts_mut(&mut self) -> &mut Vec<Inst> {
        &mut self.insts
    }

    /// Puts each of `additions` ahead of the instruction that now stands at its index. Those with
    /// one index keep their order.
    ///
    /// # Panics
    /// If every index lies beyond the end.
    pub fn insert_all(&mut self, additions: impl IntoIterator<Item = (usize, Inst)>) {
        let mut additions: Vec<_> = additions.into_iter().collect();
        additions.sort_by_key(|&(index, _)| index);
        let Some(&(first, _)) = additions.first() else { return };
        let mut rest = self.insts.split_off(first).into_iter();
        self.insts.reserve(rest.len() + additions.len());
        let mut passed = first;
        for (index, inst) in additions {
            self.insts.extend(rest.by_ref().take(index - passed));
            self.insts.push(inst);
            passed = index;
        }
        self.insts.extend(rest);
    }

    /// The phis, of both kinds.
    #[inline]
    pub fn phis(&self) -> &[Inst] {
        &self.insts[..self.insts.iter().take_while(|inst| inst.is_phi()).count()]
    }

    /// The terminator, once the block has one.
    #[inline]
    pub fn terminator(&self) -> Option<&Inst> {
        self.insts.last().filter(|inst| inst.is_terminator())
    }

    /// The positions of the instructions that run with the block's own lanes in exec. Vector code
    /// may be added only here, or at either end of it.
    pub fn logical_range(&self) -> Range<usize> {
        let find = |marker: Pseudo| self.insts.iter().position(|inst| inst.is(marker));
        let start = find(Pseudo::LogicalStart).map_or_else(|| self.phis().len(), |at| at + 1);
        let end = self.insts.len() - usize::from(self.terminator().is_some());
        start..find(Pseudo::LogicalEnd).unwrap_or(end)
    }

    /// The position at which code goes that is to run on the way out along `graph`: at the end of
    /// the logical code, or just ahead of the terminator.
    pub fn exit_index(&self, graph: Graph) -> usize {
        match graph {
            Graph::Logical => self.logical_range().end,
            Graph::Linear => self.insts.len() - usize::from(self.terminator().is_some()),
        }
    }

    /// The blocks that lead here.
    #[inline]
    pub fn predecessors(&self, graph: Graph) -> &[Block] {
        &self.predecessors[graph as usize]
    }

    /// The blocks that follow. The linear ones are the targets of the terminator.
    #[inline]
    pub fn successors(&self, graph: Graph) -> &[Block] {
        &self.successors[graph as usize]
    }

    /// The part that it plays.
    #[inline]
    pub const fn kind(&self) -> BlockKind {
        self.kind
    }

    /// Changes the part that it plays.
    pub fn set_kind(&mut self, kind: BlockKind) {
        self.kind = kind;
    }

    /// The constructs that close and open on the way in.
    #[inline]
    pub fn marks(&self) -> &[Mark] {
        &self.marks
    }

    pub(crate) fn push_mark(&mut self, mark: Mark) {
        self.marks.push(mark);
    }
}
