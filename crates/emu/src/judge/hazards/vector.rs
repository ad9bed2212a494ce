//! VALU hazards: results that are read too soon, and sources that are overwritten too soon.

use std::collections::VecDeque;
use std::sync::Arc;

use lanefold_isa::{Opcode, Quirk, WaveSize};

use crate::fault::{Violation, check_hazard};
use crate::judge::Rules;
use crate::judge::info::{DepCtrWaits, Flags, InstructionInfo};
use crate::judge::registers::{EXEC, RegisterSet};

/// The deepest that `va_vdst` counts.
const MAX_VA_VDST: usize = 15;
/// After this many vector instructions a transcendental result is safe.
const TRANSCENDENTAL_LATENCY: usize = 6;
/// After this many vector instructions a result is no longer forwarded.
const FORWARDING_LATENCY: usize = 5;
/// Two results that are this many vector instructions apart are not forwarded together.
const FORWARDING_SPAN: usize = 3;

const DRAIN: &str = "wait for va_vdst(0)";
const SEPARATE: &str = "put another vector instruction before it";

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct State {
    after_cmpx: bool,
    /// The result of the last vector instruction, if that was a matrix product.
    last_product: RegisterSet,
    /// The vector instructions that may be unfinished, the youngest first, as far as a rule looks.
    unfinished: VecDeque<Unfinished>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Unfinished {
    info: Arc<InstructionInfo>,
    /// Whether a scalar write of exec follows it.
    precedes_exec_write: bool,
}

impl State {
    pub(super) fn observe(
        &mut self,
        it: &Arc<InstructionInfo>,
        rules: &Rules,
    ) -> Result<(), Violation> {
        let forwards_partly =
            rules.has(Quirk::PartialForwarding) && rules.isa.wave() == WaveSize::Wave64;
        if it.depctr_waits.contains(DepCtrWaits::VA_VDST) {
            self.unfinished.clear();
        }
        if it.is(Flags::PARAMETER_LOAD) {
            let overtakes = rules.has(Quirk::LdsDirectWar) && self.is_overtaken_by(it);
            return check_hazard(overtakes, "LdsDirectVALU", "lower its wait_vdst");
        }
        if !it.is(Flags::VALU) {
            if let Some(last) = self.unfinished.front_mut().filter(|_| forwards_partly) {
                last.precedes_exec_write |= it.is(Flags::SALU) && it.writes.scalar & EXEC != 0;
            }
            return Ok(());
        }
        check_hazard(self.after_cmpx && it.is(Flags::PERMLANE), "VcmpxPermlane", SEPARATE)?;
        if !(rules.has(Quirk::DroppedNops) && it.opcode == Opcode::v_nop || it.is(Flags::VINTRP)) {
            self.after_cmpx = it.is(Flags::CMPX) && rules.has(Quirk::VcmpxPermlane);
        }
        let is_product = it.is(Flags::MATRIX) && rules.has(Quirk::MatrixResultUse);
        let multiplies_last = self.last_product.intersects(&(it.sources[0] | it.sources[1]));
        check_hazard(is_product && multiplies_last, "WMMAResultUse", SEPARATE)?;
        self.last_product = if is_product { it.writes } else { RegisterSet::default() };
        check_hazard(
            rules.has(Quirk::TransUse) && self.uses_transcendental(it),
            "VALUTransUse",
            DRAIN,
        )?;
        check_hazard(
            forwards_partly && self.forwards_across_exec_write(it),
            "VALUPartialForwarding",
            DRAIN,
        )?;

        self.unfinished.push_front(Unfinished { info: it.clone(), precedes_exec_write: false });
        self.unfinished.truncate(match () {
            () if rules.has(Quirk::LdsDirectWar) && rules.has_attributes => MAX_VA_VDST,
            () if forwards_partly => FORWARDING_LATENCY + FORWARDING_SPAN,
            () if rules.has(Quirk::TransUse) => TRANSCENDENTAL_LATENCY,
            () => 0,
        });
        Ok(())
    }

    /// At most `count` unfinished instructions, the youngest first.
    fn youngest(&self, count: usize) -> impl Iterator<Item = &InstructionInfo> {
        self.unfinished.iter().take(count).map(|it| &*it.info)
    }

    fn uses_transcendental(&self, it: &InstructionInfo) -> bool {
        let pending =
            self.youngest(TRANSCENDENTAL_LATENCY).filter(|it| it.is(Flags::TRANSCENDENTAL));
        pending.take(2).any(|earlier| earlier.writes.intersects_vgprs(&it.reads))
    }

    fn forwards_across_exec_write(&self, it: &InstructionInfo) -> bool {
        let mut unwritten = it.reads.vectors();
        let mut younger = None;
        for (age, earlier) in self.youngest(FORWARDING_LATENCY + FORWARDING_SPAN).enumerate() {
            if !earlier.writes.intersects(&unwritten) {
                continue;
            }
            unwritten = unwritten.without(earlier.writes);
            if let Some(younger) = younger.filter(|younger| age - younger <= FORWARDING_SPAN)
                && self.unfinished.range(younger + 1..=age).any(|it| it.precedes_exec_write)
            {
                return true;
            }
            younger = if age < FORWARDING_LATENCY { Some(age) } else { younger };
        }
        false
    }

    /// A parameter load's own field says how many vector instructions it may overtake.
    /// Transcendentals finish out of order, so with one in flight, only zero means anything.
    fn is_overtaken_by(&self, load: &InstructionInfo) -> bool {
        let user =
            self.youngest(MAX_VA_VDST).position(|it| it.accesses.intersects_vgprs(&load.writes));
        user.is_some_and(|age| {
            age < load.number as usize
                || self.youngest(age + 1).any(|it| it.is(Flags::TRANSCENDENTAL))
        })
    }
}
