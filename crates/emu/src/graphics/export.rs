//! The fields of an `exp` instruction.

use lanefold_isa::{ExportTarget, Instruction, Modifier, Operand, Role};

use crate::fault::Violation;
use crate::wave::{Lanes, Wave};

pub(crate) struct ExportInstruction(Instruction);

impl ExportInstruction {
    pub(crate) fn new(instruction: &Instruction) -> Result<Self, Violation> {
        Ok(Self(instruction.clone()))
    }
}

pub(super) struct Export<'a> {
    pub(super) target: ExportTarget,
    /// The register of each channel that is enabled. A compressed export names each twice.
    pub(super) sources: [Option<&'a Lanes>; 4],
    pub(super) done: bool,
    pub(super) compressed: bool,
    pub(super) valid_mask: bool,
}

impl<'a> Export<'a> {
    pub(super) fn new(
        wave: &'a Wave,
        ExportInstruction(instruction): &ExportInstruction,
    ) -> Result<Self, Violation> {
        let bits = instruction.operand(Role::Immediate).and_then(Operand::immediate);
        let source = |role| {
            let register = instruction.operand(role)?.register()?;
            wave.vgprs.get(usize::from(register.index()))
        };
        Ok(Self {
            target: bits
                .and_then(ExportTarget::from_bits)
                .ok_or(Violation::Export("no such target"))?,
            sources: [Role::Src0, Role::Src1, Role::Src2, Role::Src3].map(source),
            done: instruction.has(Modifier::Done),
            compressed: instruction.has(Modifier::Compr),
            valid_mask: instruction.has(Modifier::Vm),
        })
    }
}

/// Reports a bad export sequence unless `condition` holds.
pub(super) fn require(condition: bool, reason: &'static str) -> Result<(), Violation> {
    if condition { Ok(()) } else { Err(Violation::Export(reason)) }
}
