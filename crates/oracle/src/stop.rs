//! Why a case has no outcome.

use std::fmt::Debug;

use crate::scalar::Origin;

/// Why a case has no outcome.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    /// The module uses something that the interpreter lacks.
    #[error("the interpreter lacks {0}")]
    Unsupported(String),
    /// A branch or an address depends on a value that the specification does not define.
    #[error("a branch or an address depends on an unknown value")]
    Indeterminate(Origin),
    /// The shader does something whose behaviour is undefined.
    #[error("{0}")]
    Undefined(&'static str, Origin),
    /// The steps ran out.
    #[error("the steps ran out")]
    StepLimit,
}

impl Stop {
    pub(crate) fn unsupported(what: impl Debug) -> Self {
        Self::Unsupported(format!("{what:?}"))
    }

    pub(crate) fn undefined(what: &'static str) -> Self {
        Self::Undefined(what, Origin::HERE)
    }

    /// Attributes it to the instruction at `origin`, unless it has an origin already.
    pub(crate) fn at(mut self, origin: Origin) -> Self {
        if let Self::Indeterminate(own) | Self::Undefined(_, own) = &mut self {
            *own = own.or(origin);
        }
        self
    }
}

impl From<Origin> for Stop {
    fn from(origin: Origin) -> Self {
        Self::Indeterminate(origin)
    }
}
