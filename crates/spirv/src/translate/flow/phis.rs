//! Phis, as SSA variables that each incoming edge writes and the block reads.
//!
//! The builder makes `hir`'s own phis from those, at whichever constructs lie between the two.

use lanefold_entity::SideTable;
use lanefold_hir::Builder;
use spirv::Op;

use super::Edge;
use crate::budget::check_size;
use crate::error::{Result, invalid};
use crate::module::{Block, Id, Offset};
use crate::translate::memory::{Lifetime, Memory, SsaVariable, SsaVariables};
use crate::translate::reader::{Dest, Reader};

/// Comparing two labels is much less work than translating an instruction.
const MISSES_PER_STEP: usize = 64;

pub(crate) struct Phis {
    blocks: SideTable<Block, BlockPhis>,
}

#[derive(Clone, Copy, Default)]
struct BlockPhis {
    /// The first variable of the first phi, if there is one.
    first: Option<SsaVariable>,
    /// Which of a phi's operands to try first.
    cursor: u16,
}

impl Phis {
    pub(crate) fn new(blocks: usize) -> Self {
        Self { blocks: SideTable::with_len(blocks) }
    }

    /// Makes the variables for the phis of `block`, which must start before the open construct ends.
    pub(super) fn declare(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        ssa: &mut SsaVariables,
        block: Block,
    ) -> Result<()> {
        let has_phis = r.skip_debug(r.module.blocks[block].start)?.is(Op::Phi);
        let first = has_phis.then(|| ssa.next());
        self.blocks[block] = BlockPhis { first, cursor: 0 };
        for_each_phi(r, block, first, |r, phi, _| {
            ssa.add(r, b, phi.ty, Lifetime::Construct).map(drop)
        })
        .map(drop)
    }

    /// Gives the phis of the block that `edge` leads to their values for that edge.
    pub(super) fn write(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        memory: &mut Memory,
        edge: Edge,
    ) -> Result<()> {
        let BlockPhis { first, cursor } = &mut self.blocks[edge.to];
        for_each_phi(r, edge.to, *first, |r, phi, variable| {
            check_size(b)?;
            seek_operand(r, edge.from, cursor)?;
            let value = memory.take_value_like(r, b, phi.ty)?;
            memory.ssa.write_object(r, b, variable, value)
        })
        .map(drop)
    }

    /// Defines the phis of `block`, and returns where its other instructions start.
    pub(super) fn read(
        &self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        ssa: &SsaVariables,
        block: Block,
    ) -> Result<Offset> {
        for_each_phi(r, block, self.blocks[block].first, |r, phi, variable| {
            check_size(b)?;
            ssa.define_result(r, b, phi, variable)
        })
    }
}

/// Visits the phis of `block`, each with its first variable, and returns where they end.
fn for_each_phi(
    r: &mut Reader<'_>,
    block: Block,
    first: Option<SsaVariable>,
    mut visit: impl FnMut(&mut Reader<'_>, Dest, SsaVariable) -> Result<()>,
) -> Result<Offset> {
    let mut offset = r.module.blocks[block].start;
    let Some(mut variable) = first else { return Ok(offset) };
    let (instruction, operands) = (r.instruction, r.operands);
    while let phi = r.skip_debug(offset)?
        && phi.is(Op::Phi)
    {
        r.start(phi)?;
        let dest = r.take_result()?;
        visit(r, dest, variable)?;
        variable = variable.plus(r.types[dest.ty].scalars);
        offset = phi.end();
    }
    (r.instruction, r.operands) = (instruction, operands);
    Ok(offset)
}

/// Moves on to the phi's value for `predecessor`.
fn seek_operand(r: &mut Reader<'_>, predecessor: Block, cursor: &mut u16) -> Result<()> {
    let parent = r.module.blocks[predecessor].label;
    let (pairs, []) = r.operands.0.as_chunks::<2>() else {
        return Err(invalid!("its operands are not in pairs"));
    };
    // Edges mostly come in the order of the operands, so the search starts at the last one found.
    let start = usize::from(*cursor).min(pairs.len());
    let mut order = (start..pairs.len()).chain((0..start).rev()).enumerate();
    let found = order.find(|&(_, pair)| Id(pairs[pair][1]) == parent);
    let (misses, pair) = found.ok_or_else(|| invalid!("it has no value for block {parent}"))?;
    *cursor = pair as u16;
    r.operands.0 = &pairs[pair];
    r.budget.spend(misses / MISSES_PER_STEP)
}
