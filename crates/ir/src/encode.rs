//! From an instruction with its registers to machine code.
//!
//! The IR says what an instruction does in terms that hold on every generation. Only once registers
//! are final can the best encoding be chosen: [`alu`] looks for the shortest form of arithmetic,
//! and [`memory`] spells out addressing and cache policy as the target wants them. [`verify`] asks
//! the same question earlier, of an instruction that has no registers yet.

mod alu;
mod errata;
mod memory;
mod operands;
mod verify;

use lanefold_isa::{EncodeError, Encoding, Form, Isa, Opcode, Role, Slot, Target, Unit, Words};

use crate::inst::Inst;

/// More than any instruction has, with its implicit ones.
const MAX_OPERANDS: usize = 24;

/// Encodes the instructions of one opcode for one target. Keep it to encode many.
#[derive(Clone, Copy, Debug)]
pub struct Encoder {
    isa: Isa,
    opcode: Opcode,
    form: Form,
    /// Whether an erratum may forbid it, or some use of it.
    is_restricted: bool,
    /// The opcode that does the same in one word, with the first two sources exchanged.
    swapped: Option<Opcode>,
    /// The opcode that does the same with a 16-bit constant.
    sopk: Option<Opcode>,
}

impl Encoder {
    /// The encoder of `opcode`, unless the target lacks it.
    pub fn new(isa: Isa, opcode: Opcode) -> Result<Self, Unencodable> {
        let is_wide = |form: &Form| matches!(form.encoding(), Encoding::Vop3 | Encoding::Vop3p);
        let is_short = |form: Form| matches!(form.encoding(), Encoding::Vop2 | Encoding::Vopc);
        let form = isa.forms(opcode).find(is_wide).or_else(|| isa.forms(opcode).next());
        Ok(Self {
            isa,
            opcode,
            form: form.ok_or(Unencodable::Missing(isa.target()))?,
            is_restricted: errata::restricts(opcode),
            swapped: opcode.swapped().filter(|&other| isa.forms(other).any(is_short)),
            sopk: opcode.sopk().filter(|&other| isa.has(other)),
        })
    }

    /// The form that names every operand: VOP3, if there is one.
    #[inline]
    pub fn form(&self) -> Form {
        self.form
    }

    /// The slots of the explicit operands, in order. Further operands are implicit. The one slot
    /// of an image's address stands for all of its address operands.
    pub fn operand_slots(form: Form) -> impl Iterator<Item = Slot> + Clone {
        let is_export = form.encoding() == Encoding::Export;
        form.slots().filter(move |slot| match slot.role() {
            Role::Dst | Role::CarryOut | Role::Attribute => false,
            Role::Immediate => !is_export,
            _ => true,
        })
    }

    /// The slots of the explicit defs, in order. Further defs are implicit.
    pub fn def_slots(form: Form) -> impl Iterator<Item = Slot> + Clone {
        form.slots().filter(|slot| matches!(slot.role(), Role::Dst | Role::CarryOut))
    }

    /// The shortest machine code of `inst`, which has this opcode and all of its registers.
    #[inline]
    pub fn encode(&self, inst: &Inst) -> Result<Words, Unencodable> {
        let (isa, opcode) = (self.isa, self.opcode);
        if inst.defs().len() + inst.operands().len() > MAX_OPERANDS {
            return Err(Unencodable::Rule("it has too many operands"));
        }
        if self.is_restricted {
            errata::check(opcode, inst, isa.target()).map_err(Unencodable::Rule)?;
        }
        Ok(match opcode.unit() {
            Unit::Export => isa.encode(&memory::export(inst, isa.target())),
            Unit::Image => isa.encode(&memory::image(opcode, inst, isa.target())?),
            unit if unit.is_memory() => isa.encode(&memory::access(opcode, inst, isa.target())),
            _ => alu::encode(self, inst),
        }?)
    }
}

/// Why an instruction has no machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unencodable {
    /// The target lacks the opcode.
    #[error("{0} lacks it")]
    Missing(Target),
    /// No encoding takes these operands and modifiers.
    #[error(transparent)]
    Operands(#[from] EncodeError),
    /// It breaks the rule that the text states.
    #[error("{0}")]
    Rule(&'static str),
}
