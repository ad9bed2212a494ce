//! Why a function cannot be given exec masks.

use lanefold_cfg::{Block, Invalid, WrongForm};

/// Why a function cannot be given exec masks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It has them already.
    #[error(transparent)]
    WrongForm(#[from] WrongForm),
    /// Its constructs do not nest.
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// A mode switch is not where `lanefold-wqm` could have put it.
    #[error("in {0}: a mode switch is missing or out of place")]
    MisplacedSwitch(Block),
}
