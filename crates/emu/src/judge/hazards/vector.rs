//! VALU hazards: results that are read too soon, and sources that are overwritten too soon.

use lanefold_isa::{Isa, Opcode, Quirk, Target, WaveSize};

use crate::fault::{Violation, check_hazard};
use crate::judge::info::{DepCtrWaits, Flags, InstructionInfo};
use crate::judge::registers::EXEC;

/// The deepest that `va_vdst` counts.
const DEPTH: usize = 16;
/// After this many vector instructions a transcendental result is safe.
const TRANSCENDENTAL_LATENCY: usize = 6;
/// After this many vector instructions a result is no longer forwarded.
const FORWARDING_LATENCY: usize = 5;
/// Two results that are this many vector instructions apart are not forwarded together.
const FORWARDING_SPAN: usize = 3;

const DRAIN: &str = "wait for va_vdst(0)";
const SEPARATE: &str = "put another vector instruction before it";

#[derive(Clone)]
pub(super) struct State<'p> {
    target: Target,
    enabled: bool,
    skips_nops: bool,
    late_transcendentals: bool,
    forwards_partly: bool,

    after_cmpx: bool,
    /// The last vector instructions, as a ring.
    recent: [Option<&'p InstructionInfo>; DEPTH],
    clock: usize,
    /// How many of them may be unfinished.
    unfinished: usize,
    /// One bit for each of them, the youngest lowest: whether it is a transcendental.
    transcendentals: u32,
    /// Likewise, whether a scalar write of exec follows it.
    exec_writes: u32,
}

impl<'p> State<'p> {
    pub(super) fn new(isa: Isa) -> Self {
        let target = isa.target();
        Self {
            target,
            enabled: target.has(Quirk::VcmpxPermlane) || target.has(Quirk::LdsDirectWar),
            skips_nops: target.has(Quirk::DroppedNops),
            late_transcendentals: target.has(Quirk::TransUse),
            forwards_partly: target.has(Quirk::PartialForwarding) && isa.wave() == WaveSize::Wave64,
            after_cmpx: false,
            recent: [None; DEPTH],
            clock: 0,
            unfinished: 0,
            transcendentals: 0,
            exec_writes: 0,
        }
    }

    #[inline]
    pub(super) fn observe(&mut self, it: &'p InstructionInfo) -> Result<(), Violation> {
        if !self.enabled {
            return Ok(());
        }
        if it.depctr_waits.contains(DepCtrWaits::VA_VDST) {
            self.unfinished = 0;
        }
        if it.is(Flags::PARAMETER_LOAD) {
            return self.parameter_load(it);
        }
        if !it.is(Flags::VALU) {
            self.exec_writes |= u32::from(it.is(Flags::SALU) && it.writes.scalar & EXEC != 0);
            return Ok(());
        }
        check_hazard(self.after_cmpx && it.is(Flags::PERMLANE), "VcmpxPermlane", SEPARATE)?;
        if !(self.skips_nops && it.opcode == Opcode::v_nop || it.is(Flags::VINTRP)) {
            self.after_cmpx = it.is(Flags::CMPX) && self.target.has(Quirk::VcmpxPermlane);
        }
        if it.is(Flags::MATRIX) && self.target.has(Quirk::MatrixResultUse) {
            check_hazard(self.multiplies_last_product(it), "WMMAResultUse", SEPARATE)?;
        }
        if self.late_transcendentals
            && self.transcendentals & ((1 << TRANSCENDENTAL_LATENCY) - 1) != 0
        {
            check_hazard(self.uses_transcendental(it), "VALUTransUse", DRAIN)?;
        }
        if self.forwards_partly
            && self.exec_writes & ((1 << (FORWARDING_LATENCY + FORWARDING_SPAN)) - 1) != 0
        {
            check_hazard(self.forwards_across_exec_write(it), "VALUPartialForwarding", DRAIN)?;
        }
        self.clock = self.clock.wrapping_add(1);
        self.recent[self.clock % DEPTH] = Some(it);
        self.unfinished = DEPTH.min(self.unfinished + 1);
        self.transcendentals = self.transcendentals << 1 | u32::from(it.is(Flags::TRANSCENDENTAL));
        self.exec_writes <<= 1;
        Ok(())
    }

    /// At most `count` unfinished instructions, the youngest first.
    fn youngest(&self, count: usize) -> impl Iterator<Item = &'p InstructionInfo> {
        (0..count.min(self.unfinished))
            .filter_map(|age| self.recent[self.clock.wrapping_sub(age) % DEPTH])
    }

    fn multiplies_last_product(&self, it: &InstructionInfo) -> bool {
        let last = self.recent[self.clock % DEPTH].filter(|last| last.is(Flags::MATRIX));
        last.is_some_and(|last| last.writes.intersects(&(it.sources[0] | it.sources[1])))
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
            if let Some(younger) = younger.filter(|younger| age - younger <= FORWARDING_SPAN) {
                let between = self.exec_writes >> (younger + 1) & ((1 << (age - younger)) - 1);
                if between != 0 {
                    return true;
                }
            }
            younger = if age < FORWARDING_LATENCY { Some(age) } else { younger };
        }
        false
    }

    /// The load's own field says how many vector instructions it may overtake. Transcendentals
    /// finish out of order, so with one in flight, only zero means anything.
    fn parameter_load(&self, it: &InstructionInfo) -> Result<(), Violation> {
        let user = self
            .youngest(DEPTH - 1)
            .position(|earlier| earlier.accesses.intersects_vgprs(&it.writes));
        let overtakes = user.is_some_and(|age| {
            age < it.number as usize || self.transcendentals & ((2 << age) - 1) != 0
        });
        check_hazard(
            overtakes && self.target.has(Quirk::LdsDirectWar),
            "LdsDirectVALU",
            "lower its wait_vdst",
        )
    }
}
