//! The hazard checker: reports sequences that the hardware does not interlock.
//!
//! The triggers and workarounds are those that AMD's manuals, Mesa's `README-ISA.md` and LLVM's
//! hazard recognizer describe, under the names that they use. Where the sources differ on a
//! trigger, the stricter one applies.
//!
//! | Module | Hazards |
//! |---|---|
//! | [`single`] | Those of one instruction by itself |
//! | [`wait_states`] | Pairs that need wait states between them |
//! | [`clause`] | Instructions that must not share a clause |
//! | [`memory`] | Those that involve a memory operation or an export in flight |
//! | [`vector`] | Vector results that are used too soon |
//! | [`scalar`] | Scalar registers that are overwritten too soon, or read stale |

mod clause;
mod memory;
mod scalar;
mod single;
mod vector;
mod wait_states;

use lanefold_isa::Instruction;

use super::Rules;
use super::info::InstructionInfo;
use super::waits::Scoreboard;
use crate::fault::Violation;

/// Judges an instruction by itself, and returns the wait-state rules that may apply to it.
pub(super) fn check_instruction(
    rules: &Rules,
    instruction: &Instruction,
    info: &InstructionInfo,
) -> Result<u32, Violation> {
    single::check(rules, instruction, info)?;
    Ok(wait_states::applicable_rules(rules.target(), info))
}

#[derive(Clone)]
pub(super) struct Hazards<'p> {
    rules: &'p Rules,
    clause: clause::Clause,
    wait_states: wait_states::History<'p>,
    memory: memory::State,
    vector: vector::State<'p>,
    scalar: scalar::State,
}

impl<'p> Hazards<'p> {
    pub(super) fn new(rules: &'p Rules) -> Self {
        let isa = rules.isa;
        Self {
            rules,
            clause: clause::Clause::default(),
            wait_states: wait_states::History::default(),
            memory: memory::State::new(isa.target(), rules.rasterizes_early),
            vector: vector::State::new(isa),
            scalar: scalar::State::new(isa),
        }
    }

    #[inline]
    pub(super) fn observe(
        &mut self,
        next: &'p InstructionInfo,
        scoreboard: &Scoreboard<'_>,
    ) -> Result<(), Violation> {
        self.wait_states.observe(next)?;
        self.clause.observe(next, self.rules)?;
        self.memory.observe(next, scoreboard)?;
        self.vector.observe(next)?;
        self.scalar.observe(next)
    }
}
