//! The validator: a slow, plain judge of what each [`Form`] promises.

mod graph;
mod inst;
mod registers;
mod rule;
mod ssa;

use crate::constructs::Constructs;
use crate::form::Form;
use crate::function::Function;
use crate::invalid::Invalid;

impl Function {
    /// Checks the rules of the function's [`Form`]: its blocks and edges, the shape of each
    /// instruction, and, until registers are assigned, that every definition dominates its uses.
    /// Whether the target has an encoding for an instruction's operands shows only when it is encoded.
    pub fn validate(&self) -> Result<(), Invalid> {
        if !self.target().supports(self.wave()) {
            let reason = format_args!("{} has no {}", self.target(), self.wave());
            return Err(Invalid::block_at(Self::ENTRY, reason));
        }
        graph::check(self)?;
        registers::check_counts(self).map_err(|reason| Invalid::block_at(Self::ENTRY, reason))?;
        if self.form() == Form::Structured {
            Constructs::of(self)?;
        }
        inst::check(self)?;
        if self.form() < Form::Allocated {
            ssa::check(self)?;
        }
        Ok(())
    }
}
