//! The scheduler's latency model.

use lanefold_ir::{Detail, Inst};
use lanefold_isa::{Feature, Quirk, Target, Unit};

use super::kind::Kind;

/// A time, counted in instructions.
pub(super) type Cycle = u32;

/// DPP needs two wait states after the instruction that writes its source.
const DPP_OPERAND_DELAY: Cycle = 3;

/// What it costs a chip if arithmetic reads the result of its neighbour.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum LatencyModel {
    /// Only time, which other waves fill.
    #[default]
    Interlocked,
    /// Wait states, if the reader uses DPP.
    WaitStates,
    /// An `s_delay_alu`, and often the workaround for a hazard.
    DelayAlu,
}

impl LatencyModel {
    pub(super) fn of(target: Target) -> Self {
        if target.has(Feature::DelayAlu) {
            Self::DelayAlu
        } else if target.has(Quirk::WaitStates) {
            Self::WaitStates
        } else {
            Self::Interlocked
        }
    }

    /// Whether a block with this instruction is worth scheduling, even if it has no load.
    #[inline]
    pub(super) fn gains_from_scheduling(self, inst: &Inst) -> bool {
        self.operand_delay(inst) > 0
            || self == Self::DelayAlu
                && inst.opcode().is_some_and(|it| it.unit() == Unit::VectorAlu)
    }

    /// The time from an instruction's issue until a reader can issue for free. That of a scalar
    /// load depends on the others in flight, and is left to the clock.
    #[inline]
    pub(super) fn latency(self, inst: &Inst, kind: Kind) -> Cycle {
        match (kind, inst.opcode()) {
            (Kind::VectorLoad | Kind::LdsLoad, Some(opcode)) => opcode.latency_class().distance(),
            (Kind::Arithmetic, Some(opcode)) if self == Self::DelayAlu => {
                opcode.latency_class().distance()
            }
            _ => 0,
        }
    }

    /// How long before an instruction its sources must have arrived.
    #[inline]
    pub(super) fn operand_delay(self, inst: &Inst) -> Cycle {
        if self == Self::WaitStates && matches!(inst.detail(), Detail::Dpp(_)) {
            DPP_OPERAND_DELAY
        } else {
            0
        }
    }
}
