//! Pairs of instructions that need wait states between them.
//!
//! An instruction supplies one state, and `s_nop N` supplies `N + 1`.

use std::collections::VecDeque;
use std::sync::Arc;

use lanefold_isa::{HwReg, Opcode, Opcode::*, Quirk, Target, Unit};

use crate::fault::{Violation, check_hazard};
use crate::float::Mode;
use crate::judge::info::{Flags, InstructionInfo};
use crate::judge::registers::{EXEC, M0, VCC};
use crate::wave::SetBits;

struct Rule {
    name: &'static str,
    quirk: Quirk,
    states: usize,
    /// Whether an instruction can be the second of the pair.
    second: fn(&InstructionInfo) -> bool,
    /// Whether an earlier instruction makes a pair with it.
    first: fn(&InstructionInfo, &InstructionInfo) -> bool,
}

const RULES: [Rule; 18] = [
    Rule {
        name: "ValuSgprThenVmem",
        quirk: Quirk::WaitStates,
        states: 5,
        second: |it| it.is(Flags::VMEM),
        first: |it, then| writes(it, Flags::VALU, then.reads.scalar & !EXEC),
    },
    Rule {
        name: "ValuExecThenVmem",
        quirk: Quirk::ExecThenVmem,
        states: 5,
        second: |it| it.is(Flags::VMEM) && !it.is(Flags::INVALIDATION),
        first: |it, _| writes(it, Flags::VALU, EXEC),
    },
    Rule {
        name: "LoadThenDpp",
        quirk: Quirk::LoadThenDpp,
        states: 2,
        second: |it| it.is(Flags::DPP),
        first: |it, then| !it.is(Flags::VALU) && it.writes.intersects_vgprs(&then.sources[0]),
    },
    Rule {
        name: "ValuSgprThenLaneSelect",
        quirk: Quirk::WaitStates,
        states: 4,
        second: |it| matches!(it.opcode, v_readlane_b32 | v_writelane_b32),
        first: |it, then| writes(it, Flags::VALU, then.sources[1].scalar),
    },
    Rule {
        name: "ValuVccThenDivFmas",
        quirk: Quirk::WaitStates,
        states: 4,
        second: |it| matches!(it.opcode, v_div_fmas_f32 | v_div_fmas_f64),
        first: |it, _| writes(it, Flags::VALU, VCC),
    },
    Rule {
        name: "ValuExecThenDpp",
        quirk: Quirk::WaitStates,
        states: 5,
        second: |it| it.is(Flags::DPP),
        first: |it, _| writes(it, Flags::VALU, EXEC),
    },
    Rule {
        name: "ValuVgprThenDpp",
        quirk: Quirk::WaitStates,
        states: 2,
        second: |it| it.is(Flags::DPP),
        first: |it, then| it.is(Flags::VALU) && it.writes.intersects_vgprs(&then.sources[0]),
    },
    Rule {
        name: "SetregThenGetreg",
        quirk: Quirk::WaitStates,
        states: 2,
        second: |it| it.opcode == s_getreg_b32 || sets_register(it.opcode),
        first: |it, _| sets_register(it.opcode),
    },
    Rule {
        name: "VskipThenVector",
        quirk: Quirk::WaitStates,
        states: 2,
        second: |it| !it.opcode.unit().is_scalar(),
        first: |it, _| sets_register(it.opcode) && covers_vskip(HwReg::from_bits(it.number)),
    },
    Rule {
        name: "SaluM0ThenMessage",
        quirk: Quirk::WaitStates,
        states: 1,
        second: |it| it.is(Flags::GDS) || matches!(it.opcode, s_sendmsg | s_ttracedata),
        first: |it, _| writes(it, Flags::SALU, M0),
    },
    Rule {
        name: "SaluM0ThenRead",
        quirk: Quirk::M0ReadLate,
        states: 1,
        second: |it| {
            ["s_movrel", "v_interp", "addtid", "_lds_"].iter().any(|part| it.name().contains(part))
        },
        first: |it, _| writes(it, Flags::SALU, M0),
    },
    Rule {
        name: "WideStoreThenOverwrite",
        quirk: Quirk::WaitStates,
        states: 1,
        second: |it| it.is(Flags::VALU),
        first: |it, then| it.is(Flags::WIDE_STORE) && it.sources[0].intersects(&then.writes),
    },
    Rule {
        name: "SmemClauseWithStore",
        quirk: Quirk::WaitStates,
        states: 1,
        second: |it| it.is(Flags::SMEM),
        first: |it, then| {
            it.is(Flags::SMEM) && [it, then].iter().any(|it| it.name().contains("store"))
        },
    },
    Rule {
        name: "SgprThenSmem",
        quirk: Quirk::SmemReadsSgprLate,
        states: 4,
        second: |it| it.is(Flags::SMEM),
        first: |it, then| {
            writes(it, Flags::VALU, then.reads.scalar)
                || then.name().starts_with("s_buffer") && writes(it, Flags::SALU, then.reads.scalar)
        },
    },
    Rule {
        name: "InterpThenReadLane",
        quirk: Quirk::InterpThenReadLane,
        states: 1,
        second: |it| matches!(it.opcode, v_readlane_b32 | v_readfirstlane_b32),
        first: |it, then| {
            it.opcode.unit() == Unit::Interpolation && it.writes.intersects(&then.sources[0])
        },
    },
    Rule {
        name: "NsaCannotFollowWritelane",
        quirk: Quirk::NsaAfterWriteLane,
        states: 1,
        second: |it| it.is(Flags::NSA),
        first: |it, _| it.opcode == v_writelane_b32,
    },
    Rule {
        name: "ExecBeforeNsa",
        quirk: Quirk::ExecBeforeNsa,
        states: 1,
        second: |it| it.is(Flags::LONG_NSA),
        first: |it, _| writes(it, Flags::SALU, EXEC),
    },
    Rule {
        name: "FPAtomicToDenormMode",
        quirk: Quirk::FloatAtomicToDenormMode,
        states: 3,
        second: |it| it.opcode == s_denorm_mode,
        first: |it, _| it.is(Flags::FLOAT_ATOMIC),
    },
];

const WORKAROUNDS: [&str; 5] = [
    "put a wait state before it",
    "put 2 wait states before it",
    "put 3 wait states before it",
    "put 4 wait states before it",
    "put 5 wait states before it",
];

fn writes(instruction: &InstructionInfo, unit: Flags, sgprs: u128) -> bool {
    instruction.is(unit) && instruction.writes.scalar & sgprs != 0
}

fn sets_register(opcode: Opcode) -> bool {
    matches!(opcode, s_setreg_b32 | s_setreg_imm32_b32)
}

fn covers_vskip(field: HwReg) -> bool {
    let bits = field.offset()..field.offset() + field.size();
    field.id() == HwReg::MODE.id() && bits.contains(&(Mode::VSKIP.ilog2() as u8))
}

pub(super) fn applicable_rules(target: Target, second: &InstructionInfo) -> u32 {
    let applies = |rule: &Rule| target.has(rule.quirk) && (rule.second)(second);
    RULES.iter().rfold(0, |rules, rule| rules << 1 | u32::from(applies(rule)))
}

/// The instruction that supplied each of the last wait states, the youngest first. It goes back as
/// far as some rule of the target looks.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct History {
    states: VecDeque<Arc<InstructionInfo>>,
    depth: usize,
}

impl History {
    pub(super) fn new(target: Target) -> Self {
        let depths = RULES.iter().filter(|rule| target.has(rule.quirk)).map(|rule| rule.states);
        Self { states: VecDeque::new(), depth: depths.max().unwrap_or(0) }
    }

    pub(super) fn observe(&mut self, next: &Arc<InstructionInfo>) -> Result<(), Violation> {
        for rule in SetBits(next.wait_state_rules.into()) {
            let Rule { name, states, first, .. } = RULES[rule];
            let is_paired = self.states.iter().take(states).any(|it| first(it, next));
            check_hazard(is_paired, name, WORKAROUNDS[states - 1])?;
        }
        for _ in 0..self.depth.min(next.wait_states() as usize) {
            self.states.truncate(self.depth - 1);
            self.states.push_front(next.clone());
        }
        Ok(())
    }
}
