//! Tracks what SCC holds, so that a comparison that would set it to the same again is left out.

use lanefold_hir as hir;
use lanefold_ir::{Inst, Operand, Stage};
use lanefold_isa::Opcode::{self, *};

/// What is known of SCC after the last instruction.
pub(crate) struct SccTracker {
    /// SCC is set just if this result is not zero.
    nonzero_result: Option<Operand>,
    /// SCC equals this boolean or, with `true`, its inverse.
    boolean: Option<(hir::Value, bool)>,
    may_switch_wqm: bool,
}

impl SccTracker {
    pub(super) fn new(stage: Stage) -> Self {
        Self { nonzero_result: None, boolean: None, may_switch_wqm: stage == Stage::Fragment }
    }

    /// Takes account of `inst`, which is being appended.
    pub(super) fn observe(&mut self, inst: &Inst) {
        if inst.writes_scc() || self.may_switch_wqm && may_follow_wqm_switch(inst) {
            self.clobber();
        }
    }

    /// Takes account of the result of the SALU instruction that was just appended.
    pub(super) fn observe_result(&mut self, opcode: Opcode, result: Operand) {
        if matches!(opcode, s_and_b32 | s_andn2_b32 | s_or_b32 | s_xor_b32)
            || matches!(opcode, s_and_b64 | s_or_b64 | s_xor_b64)
            || matches!(opcode, s_lshl_b32 | s_lshr_b32 | s_bfe_u32)
        {
            self.nonzero_result = Some(result);
        }
    }

    pub(super) fn clobber(&mut self) {
        (self.nonzero_result, self.boolean) = (None, None);
    }

    /// Whether SCC is set just if `operand` is not zero.
    pub(crate) fn holds_nonzero(&self, operand: Operand) -> bool {
        self.nonzero_result == Some(operand)
    }

    /// Records that SCC now equals the boolean `value`, or its inverse.
    pub(crate) fn set_boolean(&mut self, value: hir::Value, inverted: bool) {
        self.boolean = Some((value, inverted));
    }

    /// Whether SCC equals the boolean `value` or, if `inverted`, its inverse.
    pub(crate) fn holds_boolean(&self, value: hir::Value, inverted: bool) -> bool {
        self.boolean == Some((value, inverted))
    }
}

/// Whether `exec_mask` may switch between WQM and exact mode, clobbering SCC, before `inst`.
fn may_follow_wqm_switch(inst: &Inst) -> bool {
    inst.reads_exec() || !inst.access().is_empty() || inst.pseudo().is_some()
}
