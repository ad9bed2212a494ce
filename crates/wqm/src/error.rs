//! Why modes cannot be decided.

use lanefold_cfg::{Invalid, WrongForm};

/// Why a function's modes cannot be decided.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It has its exec masks already.
    #[error(transparent)]
    WrongForm(#[from] WrongForm),
    /// Its constructs do not nest.
    #[error(transparent)]
    Invalid(#[from] Invalid),
}
