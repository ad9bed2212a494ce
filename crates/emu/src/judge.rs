//! Finds the mistakes that a functional emulator would hide.
//!
//! Before an instruction runs, the [`Judge`] of its wave sees its [`InstructionInfo`]: the
//! registers it touches and the kind of instruction it is. Judges look at the path that the wave
//! really took, so they need no analysis of the program and report nothing for a path that is never
//! run. To judge those too, [`paths`] walks them through the code without running it.
//!
//! A judge sees no values, so its [`Finding`]s hold for every wave that takes the same path. The few
//! that depend on the enabled lanes are decided from the wave's own [`IssueLog`].

mod counters;
mod declared;
mod hazards;
mod info;
mod issue_log;
mod launch;
pub(crate) mod paths;
mod registers;
#[cfg(test)]
mod tests;
mod waits;

use std::sync::Arc;

use lanefold_isa::{Instruction, Isa, Quirk, Target, WaveSize};
use lanefold_object::{Abi, Metadata, Stage};

use crate::fault::Violation;
use counters::WaitEvent;
use declared::Declared;
use hazards::Hazards;
use info::Flags;
pub(crate) use info::InstructionInfo;
pub(crate) use issue_log::{Events, Finding, IssueLog};
pub(crate) use launch::check_workgroup;
use waits::Scoreboard;

/// The rules that Mesa keeps and LLVM does not.
const MESA_ONLY: [Quirk; 3] =
    [Quirk::SubdwordStore, Quirk::VopdScalarSources, Quirk::PointSampleClause];

/// The rules for every wave of a program.
pub(crate) struct Rules {
    isa: Isa,
    declared: Declared,
    /// Pixels may be shaded as soon as the last position is exported.
    rasterizes_early: bool,
    /// LLVM writes most code that HSA runs, so only LLVM's rules apply to that code.
    llvm_rules_only: bool,
    has_attributes: bool,
    splits_lds_loads: bool,
}

impl Rules {
    /// The rules for a shader, unless its metadata already breaks one.
    pub(crate) fn new(isa: Isa, metadata: &Metadata) -> Result<Self, Violation> {
        launch::check(isa.target(), metadata)?;
        let no_parameters = matches!(&metadata.interface.stage, Stage::Vertex(vertex) if vertex.parameters.is_empty());
        Ok(Self {
            isa,
            declared: Declared::new(metadata),
            rasterizes_early: no_parameters && isa.target().has(Quirk::PixelsStartAtPosition),
            llvm_rules_only: metadata.interface.abi == Abi::Hsa,
            has_attributes: matches!(metadata.interface.stage, Stage::Fragment(_)),
            splits_lds_loads: metadata.registers.wgp_mode()
                && isa.wave() == WaveSize::Wave64
                && isa.target().has(Quirk::SplitLdsLoad),
        })
    }

    /// The instruction that starts at a word of `text`, its footprint and its length in words,
    /// unless it is wrong in itself.
    pub(crate) fn decode(
        &self,
        text: &[u32],
        word: usize,
    ) -> Result<(Instruction, InstructionInfo, usize), Violation> {
        let rest = text.get(word..).filter(|rest| !rest.is_empty());
        let decoded = self.isa.decode(rest.ok_or(Violation::Illegal("the wave left its code"))?);
        let (instruction, words) = decoded.map_err(|_| Violation::Illegal("it does not decode"))?;
        let mut info = InstructionInfo::new(self.isa, &instruction, 4 * word as u32, words);
        let is_ordered = self.llvm_rules_only && info.name().contains("saveexec");
        info.flags.set(Flags::ORDERED_EXEC_WRITE, is_ordered);
        self.declared.check(self.target(), &instruction, &info)?;
        info.wait_state_rules = hazards::check_instruction(self, &instruction, &info)?;
        Ok((instruction, info, words))
    }

    pub(crate) fn isa(&self) -> Isa {
        self.isa
    }

    /// Whether other waves may run between the halves of a wave64's LDS load.
    #[inline]
    pub(crate) fn splits_lds_loads(&self) -> bool {
        self.splits_lds_loads
    }

    /// Whether an instruction waits for all scalar stores, on a chip whose loads may pass them.
    pub(crate) fn finishes_scalar_stores(&self, info: &InstructionInfo) -> bool {
        self.has(Quirk::ScalarLoadPassesStore)
            && info.waits_for_zero(WaitEvent::ScalarMemory.counter(self.target()))
    }

    fn target(&self) -> Target {
        self.isa.target()
    }

    /// Whether the rule of a quirk applies to the program.
    fn has(&self, quirk: Quirk) -> bool {
        self.target().has(quirk) && !(self.llvm_rules_only && MESA_ONLY.contains(&quirk))
    }
}

/// What the judges remember of a path: the wait scoreboard and the hazard state.
///
/// It keeps nothing that no rule can ask for, so that paths soon come to equal states.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Judge {
    scoreboard: Scoreboard,
    hazards: Hazards,
    /// Those of `vcc` and its aliases that have been used.
    reserved_sgprs: u128,
}

impl Judge {
    pub(crate) fn new(rules: &Rules) -> Self {
        Self { scoreboard: Scoreboard::default(), hazards: Hazards::new(rules), reserved_sgprs: 0 }
    }

    /// Judges the next instruction, whatever lanes it runs in.
    pub(crate) fn observe(
        &mut self,
        rules: &Rules,
        info: &Arc<InstructionInfo>,
        report: &mut dyn FnMut(Finding),
    ) {
        let reserved =
            rules.declared.check_reserved(&mut self.reserved_sgprs, info.accesses.scalar);
        reserved.unwrap_or_else(|violation| report(violation.into()));
        self.scoreboard.observe(rules.target(), info, report);
        let hazard = self.hazards.observe(rules, info, &self.scoreboard);
        hazard.unwrap_or_else(|violation| report(violation.into()));
    }

    /// Judges the next instruction of a wave that always has all lanes enabled.
    fn observe_in_all_lanes(
        &mut self,
        rules: &Rules,
        info: &Arc<InstructionInfo>,
    ) -> Result<(), Violation> {
        let mut first = None;
        self.observe(rules, info, &mut |finding| _ = first.get_or_insert(finding.violation));
        first.map_or(Ok(()), Err)
    }
}
