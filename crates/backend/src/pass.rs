//! The names of the back end's passes.

use std::fmt;

/// A pass of the back end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Pass {
    /// Makes operands fit their encodings.
    Legalize,
    /// Decides what runs in whole-quad mode.
    Wqm,
    /// Turns divergent control flow into exec masks.
    ExecMask,
    /// Orders instructions to hide latency.
    Schedule,
    /// Spills, and assigns registers.
    Regalloc,
    /// Leaves SSA.
    SsaElim,
    /// Applies the peepholes that need final registers.
    Polish,
    /// Inserts waits and the workarounds for hazards, and encodes.
    Emit,
}

impl Pass {
    /// The name that `lanefold compile --print-after` takes.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Legalize => "legalize",
            Self::Wqm => "wqm",
            Self::ExecMask => "exec_mask",
            Self::Schedule => "schedule",
            Self::Regalloc => "regalloc",
            Self::SsaElim => "ssa_elim",
            Self::Polish => "polish",
            Self::Emit => "emit",
        }
    }
}

impl fmt::Display for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
