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
//! | [`accelerator`] | The further such pairs of the accelerators |
//! | [`clause`] | Instructions that must not share a clause |
//! | [`memory`] | Those that involve a memory operation or an export in flight |
//! | [`vector`] | Vector results that are used too soon |
//! | [`scalar`] | Scalar registers that are overwritten too soon, or read stale |

mod accelerator;
mod clause;
mod memory;
mod scalar;
mod single;
mod vector;
mod wait_states;

use std::sync::Arc;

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

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Hazards {
    clause: clause::Clause,
    wait_states: wait_states::History,
    accelerator: accelerator::History,
    memory: memory::State,
    vector: vector::State,
    scalar: scalar::State,
}

impl Hazards {
    pub(super) fn new(rules: &Rules) -> Self {
        Self {
            clause: clause::Clause::default(),
            wait_states: wait_states::History::new(rules.target()),
            accelerator: accelerator::History::default(),
            memory: memory::State::new(rules.target(), rules.rasterizes_early),
            vector: vector::State::default(),
            scalar: scalar::State::new(rules.isa),
        }
    }

    pub(super) fn observe(
        &mut self,
        rules: &Rules,
        next: &Arc<InstructionInfo>,
        scoreboard: &Scoreboard,
    ) -> Result<(), Violation> {
        self.wait_states.observe(next)?;
        self.accelerator.observe(next, rules.target())?;
        self.clause.observe(next, rules)?;
        self.memory.observe(next, scoreboard)?;
        self.vector.observe(next, rules)?;
        self.scalar.observe(next)
    }
}
