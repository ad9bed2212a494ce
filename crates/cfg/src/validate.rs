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
        let constructs = self.check_structure()?;
        legal::check(self, constructs.as_ref())
    }

    /// Checks the rules of the function's [`Form`]: its blocks and edges, the shape of each
    /// instruction, and, until registers are assigned, that every definition dominates its uses.
    /// That is all that the legalizer of `lanefold-backend` needs.
    pub fn validate_structure(&self) -> Result<(), Invalid> {
        self.check_structure().map(drop)
    }

    /// Gives the constructs, if the function is structured.
    fn check_structure(&self) -> Result<Option<Constructs>, Invalid> {
        if !self.target().supports(self.wave()) {
            let reason = format_args!("{} has no {}", self.target(), self.wave());
            return Err(Invalid::block_at(Self::ENTRY, reason));
        }
        graph::check(self)?;
        registers::check_counts(self).map_err(|reason| Invalid::block_at(Self::ENTRY, reason))?;
        let constructs =
            (self.form() == Form::Structured).then(|| Constructs::of(self)).transpose()?;
        if let Some(constructs) = &constructs {
            structured::check(self, constructs)?;
        }
        inst::check(self)?;
        if self.form() < Form::Allocated {
            ssa::check(self)?;
        }
        Ok(constructs)
    }
}
