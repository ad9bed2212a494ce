//! Tracks the value of SCC, so that a comparison that would set it to the same again is left out.

use lanefold_hir as hir;
use lanefold_ir::{Inst, Operand};
use lanefold_isa::Opcode;

/// What is known of SCC after the last instruction.
#[derive(Default)]
pub(crate) struct SccTracker {
    /// SCC is set just if this result is not zero.
    nonzero_result: Option<Operand>,
    /// SCC equals this boolean or, with `true`, its inverse.
    boolean: Option<(hir::Value, bool)>,
}

impl SccTracker {
    /// Takes account of `inst`, which is being appended.
    pub(super) fn observe(&mut self, inst: &Inst) {
        if inst.writes_scc() {
            self.clobber();
        }
    }

    /// Takes account of the result of the SALU instruction that was just appended.
    pub(super) fn observe_result(&mut self, opcode: Opcode, result: Operand) {
        if opcode.sets_scc_if_nonzero() {
            self.nonzero_result = Some(result);
        }
    }

    pub(super) fn clobber(&mut self) {
        (self.nonzero_result, self.boolean) = (None, None);
    }

    /// Whether SCC is set just if `operand` is not zero.
    pub(crate) fn equals_nonzero_test(&self, operand: Operand) -> bool {
        self.nonzero_result == Some(operand)
    }

    /// Records that SCC now equals the boolean `value`, or its inverse.
    pub(crate) fn set_boolean(&mut self, value: hir::Value, inverted: bool) {
        self.boolean = Some((value, inverted));
    }

    /// Whether SCC equals the boolean `value` or, if `inverted`, its inverse.
    pub(crate) fn equals_boolean(&self, value: hir::Value, inverted: bool) -> bool {
        self.boolean == Some((value, inverted))
    }
}
