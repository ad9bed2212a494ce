//! The forms that a function goes through.

use crate::function::Function;

/// How far a function has been lowered towards machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Form {
    /// SSA with nested constructs, as a single lane sees it. The two graphs are the same.
    Structured,
    /// SSA with exec masks. Each graph is free of critical edges.
    Masked,
    /// Every operand and def has a register. A value keeps its name when it moves.
    Allocated,
    /// Only registers: no phis and no copies are left.
    Lowered,
}

/// A function that came to a pass too early or too late.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the pass takes a function in the form {expected:?}, but this one is {found:?}")]
#[non_exhaustive]
pub struct WrongForm {
    /// The form that the pass takes.
    pub expected: Form,
    /// The form that the function has.
    pub found: Form,
}

impl Function {
    /// Checks that it has the form that a pass takes.
    pub fn expect_form(&self, expected: Form) -> Result<(), WrongForm> {
        let found = self.form();
        if found == expected { Ok(()) } else { Err(WrongForm { expected, found }) }
    }
}
