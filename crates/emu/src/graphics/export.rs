//! The fields of an `exp` instruction.

use lanefold_isa::{ExportTarget, Instruction, Modifier, Operand, Role};

use crate::fault::Violation;
use crate::wave::{Lanes, Wave};

/// An export, decoded.
pub(crate) struct ExportInstruction {
    target: ExportTarget,
    sources: [Option<usize>; 4],
    done: bool,
    compressed: bool,
    valid_mask: bool,
}

impl ExportInstruction {
    pub(crate) fn new(instruction: &Instruction) -> Result<Self, Violation> {
        let bits = instruction.operand(Role::Immediate).and_then(Operand::immediate);
        let source = |role| Some(instruction.operand(role)?.register()?.index().into());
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

/// An export, with the values that one wave gives it.
pub(super) struct Export<'a> {
    pub(super) target: ExportTarget,
    /// The register of each channel that is enabled. A compressed export names each twice.
    pub(super) sources: [Option<&'a Lanes>; 4],
    pub(super) done: bool,
    pub(super) compressed: bool,
    pub(super) valid_mask: bool,
}

impl<'a> Export<'a> {
    #[inline]
    pub(super) fn new(wave: &'a Wave, instruction: &ExportInstruction) -> Self {
        let &ExportInstruction { target, sources, done, compressed, valid_mask } = instruction;
        let sources = sources.map(|vgpr| wave.vgprs.get(vgpr?));
        Self { target, sources, done, compressed, valid_mask }
    }
}

/// Reports a bad export sequence unless `condition` holds.
#[inline]
pub(super) fn require(condition: bool, reason: &'static str) -> Result<(), Violation> {
    if condition { Ok(()) } else { Err(Violation::Export(reason)) }
}
