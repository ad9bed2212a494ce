//! Why SSA cannot be left.

use lanefold_cfg::WrongForm;

/// Why a function cannot be taken out of SSA.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It has no registers yet, or has left SSA already.
    #[error(transparent)]
    WrongForm(#[from] WrongForm),
}
