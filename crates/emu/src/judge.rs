//! Finds the mistakes that a functional emulator would hide.
//!
//! Before an instruction runs, the [`Judge`] of its wave sees its [`InstructionInfo`]: the
//! registers it touches and the kind of instruction it is. Judges look at the path that the wave
//! really took, so they need no analysis of the program and report nothing for a path that is never
//! run. To judge those too, [`paths`] walks them through the code without running it.

mod counters;
mod declared;
mod hazards;
mod info;
mod launch;
pub(crate) mod paths;
mod registers;
#[cfg(test)]
mod tests;
mod waits;

use std::ops::Range;

use lanefold_isa::{Instruction, Isa, Quirk, Target};
use lanefold_object::{Abi, Metadata, Stage};

use crate::fault::Violation;
use counters::WaitEvent;
use declared::Declared;
use hazards::Hazards;
use info::Flags;
pub(crate) use info::InstructionInfo;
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

    fn target(&self) -> Target {
        self.isa.target()
    }

    /// Whether the rule of a quirk applies to the program.
    fn has(&self, quirk: Quirk) -> bool {
        self.target().has(quirk) && !(self.llvm_rules_only && MESA_ONLY.contains(&quirk))
    }
}

/// The checker of one wave: its wait scoreboard and hazard state.
#[derive(Clone)]
pub(crate) struct Judge<'p> {
    rules: &'p Rules,
    scoreboard: Scoreboard<'p>,
    hazards: Hazards<'p>,
    accessed_sgprs: u128,
}

impl<'p> Judge<'p> {
    pub(crate) fn new(rules: &'p Rules) -> Self {
        let scoreboard = Scoreboard::new(rules.isa.target());
        Self { rules, scoreboard, hazards: Hazards::new(rules), accessed_sgprs: 0 }
    }

    /// Forgets everything, for a new wave.
    pub(crate) fn reset(&mut self) {
        self.scoreboard.reset();
        self.hazards = Hazards::new(self.rules);
        self.accessed_sgprs = 0;
    }

    /// Judges the next instruction, which runs under the mask `exec`.
    #[inline]
    pub(crate) fn observe(
        &mut self,
        info: &'p InstructionInfo,
        exec: u64,
    ) -> Result<(), Violation> {
        self.accessed_sgprs |= info.accesses.scalar;
        self.rules.declared.check_reserved(self.accessed_sgprs)?;
        self.scoreboard.observe(info, exec)?;
        self.hazards.observe(info, &self.scoreboard)
    }

    /// The serial numbers of the LDS instructions in flight. They count from one.
    pub(crate) fn lds_in_flight(&self) -> Range<u32> {
        self.scoreboard.serials(WaitEvent::Lds)
    }

    pub(crate) fn scalar_memory_in_flight(&self) -> bool {
        self.scoreboard.is_waiting(WaitEvent::ScalarMemory)
    }
}
