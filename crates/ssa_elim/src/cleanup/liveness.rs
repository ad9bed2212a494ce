//! Liveness of physical scalar registers. Each half of exec counts by itself.

use std::ops::BitOr;

use lanefold_cfg::{Block, Function, Graph};
use lanefold_entity::SideTable;
use lanefold_ir::{Inst, Reg, RegRange};

use crate::dead::DeadInsts;

/// A set of scalar registers, with vcc, m0, exec and SCC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct SgprSet(u128);

impl SgprSet {
    pub(super) const NONE: Self = Self(0);
    pub(super) const EXEC: Self = Self(0b11 << Reg::EXEC.number());
    /// SCC borrows the bit of `null`, which is never live.
    const SCC: Self = Self(1 << Reg::NULL.number());

    #[inline]
    pub(super) fn of(range: Option<RegRange>) -> Self {
        match range.map(|range| (range.reg(), range.class().registers())) {
            Some((Reg::SCC, _)) => Self::SCC,
            Some((reg, size)) if reg <= Reg::EXEC_HI && reg != Reg::NULL => {
                Self(u128::from((1u64 << size) - 1) << reg.number())
            }
            _ => Self::NONE,
        }
    }

    #[inline]
    pub(super) fn written_by(inst: &Inst) -> Self {
        let scalars = inst.defs().iter().filter(|def| def.class().is_scalar());
        scalars.fold(Self::NONE, |set, def| set | Self::of(def.reg_range()))
    }

    #[inline]
    pub(super) fn read_by(inst: &Inst) -> Self {
        let implied = if inst.needs_exec_mask() { Self::EXEC } else { Self::NONE };
        let scalars = inst.operands().iter().filter(|operand| operand.class().is_scalar());
        scalars.fold(implied, |set, operand| set | Self::of(operand.reg_range()))
    }

    /// What is live before `inst`, if this is live after it. It also renews the kill and dead
    /// flags of the scalar registers, which now speak of registers and no longer of values.
    #[inline]
    pub(super) fn step_backward(self, inst: &mut Inst) -> Self {
        let mut live_through = self;
        for def in inst.defs_mut().iter_mut().filter(|def| def.class().is_scalar()) {
            let written = Self::of(def.reg_range());
            def.set_dead(!written.intersects(self));
            live_through = live_through.without(written);
        }
        let mut live =
            if inst.needs_exec_mask() { live_through | Self::EXEC } else { live_through };
        for operand in inst.operands_mut().iter_mut().filter(|it| it.class().is_scalar()) {
            let read = Self::of(operand.reg_range());
            operand.set_kill(read != Self::NONE && !read.intersects(live_through | Self::EXEC));
            live = live | read;
        }
        live
    }

    #[inline]
    pub(super) fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether `other` has registers, and all are in this.
    #[inline]
    pub(super) fn contains(self, other: Self) -> bool {
        other != Self::NONE && other.without(self) == Self::NONE
    }

    #[inline]
    pub(super) fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    #[inline]
    pub(super) fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitOr for SgprSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// What is live into each loop header. Entries for other blocks mean nothing.
pub(super) fn at_loop_headers(
    function: &Function,
    dead: &SideTable<Block, DeadInsts>,
) -> SideTable<Block, SgprSet> {
    let mut live_in = SideTable::with_len(function.block_count());
    let is_header = |&block: &Block| function.is_loop_header(block);
    let Some(first) = function.blocks().find(is_header) else { return live_in };
    let blocks = || function.blocks().skip(first.index());
    let summarize = |block: Block| {
        let (insts, dead) = (function[block].insts().iter().enumerate(), &dead[block]);
        let insts = insts.filter(|&(index, _)| !dead.contains(index)).map(|(_, inst)| inst);
        insts.fold((SgprSet::NONE, SgprSet::NONE), |(read, written), inst| {
            (read | SgprSet::read_by(inst).without(written), written | SgprSet::written_by(inst))
        })
    };
    let summaries: Vec<_> = blocks().map(summarize).collect();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (block, &(read, written)) in blocks().zip(&summaries).rev() {
            let successors = function[block].successors(Graph::Linear).iter();
            let live_out = successors.fold(SgprSet::NONE, |live, &to| live | live_in[to]);
            let live = read | live_out.without(written);
            changed |= std::mem::replace(&mut live_in[block], live) != live && is_header(&block);
        }
    }
    live_in
}
