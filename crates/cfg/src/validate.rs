//! The validator: a slow, plain check of the invariants of each [`Form`].

mod graph;
mod inst;
mod legal;
mod registers;
mod rule;
mod ssa;
mod structured;

use crate::constructs::Constructs;
use crate::form::Form;
use crate::function::Function;
use crate::invalid::Invalid;

impl Function {
    /// Checks all that the passes assume: the function's [structure](Self::validate_structure), and
    /// that each instruction is [legal](lanefold_ir::Inst::check_legal) for the target.
    pub fn validate(&self) -> Result<(), Invalid> {
        self.validate_structure()?;
        legal::check(self)
    }

    /// Checks the rules of the function's [`Form`]: its blocks and edges, the shape of each
    /// instruction, and, until registers are assigned, that every definition dominates its uses.
    /// That is all that the legalizer of `lanefold-backend` needs.
    pub fn validate_structure(&self) -> Result<(), Invalid> {
        if !self.target().supports(self.wave()) {
            let reason = format_args!("{} has no {}", self.target(), self.wave());
            return Err(Invalid::block_at(Self::ENTRY, reason));
        }
        graph::check(self)?;
        registers::check_counts(self).map_err(|reason| Invalid::block_at(Self::ENTRY, reason))?;
        if self.form() == Form::Structured {
            structured::check(self, &Constructs::of(self)?)?;
        }
        inst::check(self)?;
        if self.form() < Form::Allocated {
            ssa::check(self)?;
        }
        Ok(())
    }
}
