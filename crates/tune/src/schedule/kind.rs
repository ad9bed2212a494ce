//! The kinds of instruction that the scheduler tells apart.

use lanefold_ir::{Inst, Pseudo};
use lanefold_isa::{Opcode, Unit};

/// An instruction's index in the old order of its block.
pub(super) type Position = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Arithmetic,
    /// A copy, which allocation will mostly make disappear.
    Copy,
    ScalarLoad,
    LdsLoad,
    VectorLoad,
    Other,
}

impl Kind {
    #[inline]
    pub(super) fn of(inst: &Inst) -> Self {
        use Pseudo::*;
        match (inst.opcode().map(Opcode::unit), inst.pseudo()) {
            (_, Some(Copy | Collect | Split | Extract)) => Self::Copy,
            (_, Some(AsUniform | ConstantAddress)) => Self::Arithmetic,
            _ if inst.defs().is_empty() => Self::Other,
            (Some(Unit::ScalarAlu | Unit::VectorAlu | Unit::Interpolation), _) => Self::Arithmetic,
            (Some(Unit::ScalarMemory), _) => Self::ScalarLoad,
            (Some(Unit::Lds), _) => Self::LdsLoad,
            (Some(unit), _) if unit.is_vector_memory() => Self::VectorLoad,
            _ => Self::Other,
        }
    }

    pub(super) fn is_load(self) -> bool {
        matches!(self, Self::ScalarLoad | Self::LdsLoad | Self::VectorLoad)
    }
}
