//! SSA construction for masks.
//!
//! A mask is a *variable*: it has a current SSA value, and gets a linear phi wherever the
//! predecessors of a block disagree about that.

use std::ops::{Index, IndexMut};

use lanefold_cfg::{Block, Function};
use lanefold_ir::{Def, Inst, Operand, Pseudo};
use smallvec::SmallVec;

use crate::repair_ssa::Aliases;
use crate::writer::Writer;

/// A mask or other scalar that the lowering keeps up to date.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Variable(usize);

/// The current value of each variable. They form a stack, as the constructs that own them do.
#[derive(Clone, Debug, Default)]
pub(super) struct Variables(SmallVec<[Operand; 6]>);

impl Variables {
    /// The values in a new block whose linear predecessors end with `incoming`. Writes the phis.
    pub(super) fn merge<'a>(
        incoming: impl Iterator<Item = &'a Self> + Clone,
        aliases: &Aliases,
        out: &mut Writer<'_>,
    ) -> Self {
        let mut merged = incoming.clone().next().expect("the block has a predecessor").clone();
        for (index, current) in merged.0.iter_mut().enumerate() {
            let values = incoming.clone().map(|it| aliases.resolve(it.0[index]));
            *current = aliases.resolve(*current);
            if values.clone().any(|value| value != *current) {
                let def = out.function.new_def(current.class());
                out.push(Pseudo::LinearPhi, &[def], &values.collect::<SmallVec<[_; 4]>>());
                *current = def.operand();
            }
        }
        merged
    }

    pub(super) fn push(&mut self, value: Operand) -> Variable {
        self.0.push(value);
        Variable(self.0.len() - 1)
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn truncate(&mut self, len: usize) {
        self.0.truncate(len);
    }

    /// A copy of the outermost `len` variables.
    pub(super) fn prefix(&self, len: usize) -> Self {
        Self(SmallVec::from_slice(&self.0[..len]))
    }
}

impl Index<Variable> for Variables {
    type Output = Operand;

    fn index(&self, variable: Variable) -> &Operand {
        &self.0[variable.0]
    }
}

impl IndexMut<Variable> for Variables {
    fn index_mut(&mut self, variable: Variable) -> &mut Operand {
        &mut self.0[variable.0]
    }
}

/// The incomplete phis of a loop header, whose back edge is yet to be seen.
pub(super) struct HeaderPhis {
    pub(super) header: Block,
    in_preheader: Variables,
    /// The results of the phis.
    in_header: Variables,
    pub(super) at_latch: Option<Variables>,
}

impl HeaderPhis {
    /// Gives each variable a new value, since it is not known yet which ones the loop changes.
    pub(super) fn begin(header: Block, variables: &mut Variables, function: &mut Function) -> Self {
        let in_preheader = variables.clone();
        for variable in &mut variables.0 {
            *variable = function.new_def(variable.class()).operand();
        }
        Self { header, in_preheader, in_header: variables.clone(), at_latch: None }
    }

    /// Gives the header a phi for each variable that the loop changes, and for no other.
    pub(super) fn complete(&self, aliases: &mut Aliases, function: &mut Function) {
        let at_latch = self.at_latch.as_ref().unwrap_or(&self.in_header);
        let mut phis = Vec::new();
        for ((&first, &result), &next) in
            self.in_preheader.0.iter().zip(&self.in_header.0).zip(&at_latch.0)
        {
            let value = result.value().expect("the header's variables are values");
            if aliases.resolve(next) == result {
                aliases.insert(value, first);
            } else {
                let def = Def::new(value, result.class());
                phis.push(Inst::new(Pseudo::LinearPhi, &[def], &[first, next]));
            }
        }
        function[self.header].insts_mut().splice(..0, phis);
    }
}
