//! Basic blocks, and the logical and linear CFGs over them.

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
    /// The logical CFG: the paths that a lane can take.
    Logical,
    /// The linear CFG: the paths that the wave can take, through both branches of a divergent `if`.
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
    /// The role of a block in divergent control flow.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct BlockKind: u16 {
        /// It ends in a divergent branch.
        const DIVERGE = 1;
        /// It has no code of its own, and lies on the linear path that the wave takes with no lane
        /// active.
        const BYPASS = 1 << 1;
        /// The invert block: it turns exec from the lanes of `then` to those of `else`.
        const INVERT = 1 << 2;
        /// A merge block: lanes reconverge in it.
        const MERGE = 1 << 3;
        /// Its lanes go on to wait at the end of a scope.
        const EXIT = 1 << 4;
        /// A loop header.
        const HEADER = 1 << 5;
    }
}

/// A step in the nesting of constructs, taken on entry to a block of a structured function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Marker {
    /// Opens the `if` whose branch ends the block before.
    Then,
    /// Goes from the `then` branch of the innermost `if` to its `else` branch.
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
    markers: SmallVec<[Marker; 8]>,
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

    /// The insertion point for code that is to run on the outgoing edges of `graph`: at the end of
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

    /// Its role in control flow.
    #[inline]
    pub const fn kind(&self) -> BlockKind {
        self.kind
    }

    /// Changes its role in control flow.
    pub fn set_kind(&mut self, kind: BlockKind) {
        self.kind = kind;
    }

    /// The constructs that close and open on entry to it.
    #[inline]
    pub fn markers(&self) -> &[Marker] {
        &self.markers
    }

    pub(crate) fn push_marker(&mut self, marker: Marker) {
        self.markers.push(marker);
    }
}
