//! Arithmetic on scalar registers, and what it does to SCC and exec.

mod translate;

use lanefold_isa::{Instruction, Isa, Opcode, Operand, Register};

use super::source::{Source, apply_output_modifiers};
use crate::alu::{DataType, Inputs, Mnemonic, Operation};
use crate::operand::position;
use crate::wave::{Wave, special};

#[derive(Clone)]
pub(crate) struct Scalar {
    operation: Operation,
    sources: [Source; 3],
    writes: Writes,
}

/// Where an instruction's result goes.
#[derive(Clone, Copy)]
struct Writes {
    destination: usize,
    wide: bool,
    scc: SccRule,
    exec: ExecRule,
}

/// What SCC says afterwards.
#[derive(Clone, Copy, PartialEq, Eq)]
enum SccRule {
    Unchanged,
    NonZero,
    /// The operation's flag: a carry, an overflow, the outcome of a comparison.
    Flag,
    /// That the first source was chosen over a different second.
    ChoseFirst,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ExecRule {
    Unchanged,
    /// exec takes the result, and the destination the old exec.
    Save,
    /// Both take the result.
    Write,
}

impl Scalar {
    pub(super) fn new(isa: Isa, instruction: &Instruction) -> Option<Self> {
        let mut mnemonic = Mnemonic::of(instruction.opcode().name());
        let exec = match mnemonic.op_name.rsplit_once('_') {
            Some((op_name, suffix @ ("saveexec" | "wrexec"))) => {
                mnemonic.op_name = op_name;
                if suffix == "saveexec" { ExecRule::Save } else { ExecRule::Write }
            }
            _ => ExecRule::Unchanged,
        };
        let mut operation = mnemonic.operation_on(isa.target(), true)?;
        apply_output_modifiers(&mut operation, instruction);

        let op_name = mnemonic.op_name;
        let tests = op_name.starts_with("cmp") || op_name.starts_with("bitcmp");
        let mut named = instruction.operands();
        let destination = if tests { Register::NULL } else { named.next()?.register()? };
        // The source that an instruction does not name is exec or its own destination.
        let unnamed = if exec == ExecRule::Unchanged { destination } else { Register::EXEC };
        let has_short_immediate =
            matches!(op_name, "movk" | "cmovk" | "addk" | "mulk") || op_name.starts_with("cmpk");
        let mut index = 0..;
        let sources = operation.sources.map(|kind| {
            let operand = match named.next() {
                Some(Operand::Immediate(bits)) if has_short_immediate && kind == DataType::I32 => {
                    Operand::Immediate((bits as i16).into())
                }
                Some(Operand::Immediate(bits)) if has_short_immediate => (bits & 0xffff).into(),
                operand => operand.unwrap_or(unnamed.into()),
            };
            Source::new(instruction, index.next().unwrap_or_default(), operand, kind)
        });
        let scc = SccRule::of(instruction.opcode(), mnemonic);
        let writes = Writes {
            destination: position(destination),
            wide: operation.result.bits() == 64,
            scc,
            exec,
        };
        Some(Self { operation, sources, writes })
    }

    pub(super) fn execute(&self, wave: &mut Wave) {
        let [a, b, c] = &self.sources;
        let sources = [a.read(wave, 0), b.read(wave, 0), c.read(wave, 0)];
        let mode = self.operation.mode(wave.mode);
        let (result, flag) =
            self.operation.evaluate(&Inputs { sources, flag: wave.scc, lane: 0, mode });
        self.writes.apply(wave, result, flag, sources[1]);
    }
}

impl Writes {
    #[inline(always)]
    fn apply(self, wave: &mut Wave, result: u64, flag: bool, second: u64) {
        wave.scc = match self.scc {
            SccRule::Unchanged => wave.scc,
            SccRule::NonZero => result != 0,
            SccRule::Flag => flag,
            SccRule::ChoseFirst => result as u32 != second as u32,
        };
        let saved = if self.exec == ExecRule::Save { second } else { result };
        wave.set_scalar(self.destination, saved, self.wide);
        if self.exec != ExecRule::Unchanged {
            wave.set_scalar(special::EXEC, result, self.wide);
        }
    }
}

impl SccRule {
    fn of(opcode: Opcode, Mnemonic { op_name, source, .. }: Mnemonic) -> Self {
        match op_name {
            _ if op_name.starts_with("cmp") => Self::Flag,
            _ if source.precision().is_some() || !opcode.unit().is_scalar() => Self::Unchanged,
            "add" | "sub" | "addc" | "subb" | "addk" => Self::Flag,
            "lshl1_add" | "lshl2_add" | "lshl3_add" | "lshl4_add" => Self::Flag,
            "min" | "max" => Self::ChoseFirst,
            "not" | "and" | "or" | "xor" | "nand" | "nor" | "xnor" => Self::NonZero,
            "andn1" | "andn2" | "orn1" | "orn2" | "wqm" | "quadmask" => Self::NonZero,
            "lshl" | "lshr" | "ashr" | "bfe" | "abs" | "absdiff" => Self::NonZero,
            "bcnt0" | "bcnt1" | "bitcmp0" | "bitcmp1" => Self::NonZero,
            _ => Self::Unchanged,
        }
    }
}
