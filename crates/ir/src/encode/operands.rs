//! The IR's operands, as the encoder's.

use lanefold_isa::{self as isa, Register};

use crate::Operand;

/// An operand as a register or a 32-bit constant; an undefined one is `off`.
#[inline]
pub(super) fn operand(operand: Operand) -> isa::Operand {
    match (operand.bits(), operand.reg_range()) {
        (Some(bits), _) => (bits as u32).into(),
        (None, Some(range)) => Register::from(range).into(),
        (None, None) => isa::Operand::Off,
    }
}
