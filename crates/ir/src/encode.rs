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

use lanefold_isa::{
    EncodeError, Encoding, Form, Isa, Modifier, Opcode, Register, Role, Select, Slot, Target, Unit,
    Words,
};

use crate::detail::Detail;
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

    /// Whether operand `index` of `inst` is a constant that must be in a register. The encoding
    /// gives a 16-bit source 16 bits of a constant, but modifiers can have it read the other half.
    pub fn would_truncate(&self, inst: &Inst, index: usize) -> bool {
        let is_narrow = |slot: Slot| slot.role().source_index().is_some() && slot.ty().bits() == 16;
        let is_high = |select| matches!(select, Select::Word1 | Select::Byte2 | Select::Byte3);
        let operand = inst.operands()[index];
        // The small integers are inline, and have 32 bits whatever reads them.
        let is_wide_constant = operand.bits().is_some_and(|bits| bits > 64) && !operand.is_fixed();
        if !is_wide_constant || !Self::operand_slots(self.form).nth(index).is_some_and(is_narrow) {
            return false;
        }
        if let Detail::Sdwa(sdwa) = inst.detail() {
            return is_high(if index == 0 { sdwa.src0 } else { sdwa.src1 });
        }
        // `v_fma_mix_f32` and its like read 32 bits, unless `op_sel_hi` says 16.
        let (alu, bit) = (inst.detail().alu().unwrap_or_default(), 1 << index);
        alu.op_sel & bit != 0 || self.form.has(Modifier::OpSelHi) && alu.op_sel_hi & bit == 0
    }

    /// The registers that the machine code of `inst` reads in place of its undefined operands.
    pub fn stand_ins(&self, inst: &Inst) -> impl Iterator<Item = Register> {
        let is_alu = !self.opcode.unit().is_memory() && self.opcode != Opcode::exp;
        let slots = inst.operands().iter().zip(Self::operand_slots(self.form));
        let undefined = slots.filter(move |(operand, _)| is_alu && operand.is_undefined());
        undefined.filter_map(|(operand, slot)| alu::stand_in(operand.class(), slot))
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
