//! Whether an instruction can be encoded, whichever registers it gets.
//!
//! The encoder is the one authority on operands, so it is asked: each value gets a placeholder
//! register that allows no special encoding. It is not vcc, not the result's, and not next to
//! another's. What the encoding does not name, the implicit operands, is checked against the
//! opcode.

use lanefold_isa::{Implicit, Isa, Unit};

use super::{Encoder, MAX_OPERANDS, Unencodable};
use crate::class::RegClass;
use crate::detail::Detail;
use crate::inst::Inst;
use crate::operand::{Operand, Value};
use crate::reg::Reg;

type Checked = Result<(), Unencodable>;

fn require(condition: bool, rule: &'static str) -> Checked {
    if condition { Ok(()) } else { Err(Unencodable::Rule(rule)) }
}

impl Inst {
    /// Checks that a hardware instruction is legal: that it has every implicit operand and tie which
    /// its opcode calls for, and that the target can encode it with any registers that it may get.
    pub fn check_legal(&self, isa: Isa) -> Result<(), Unencodable> {
        let Some(opcode) = self.opcode() else { return Ok(()) };
        let encoder = Encoder::new(isa, opcode)?;
        require(
            self.defs().len() + self.operands().len() <= MAX_OPERANDS,
            "it has too many operands",
        )?;
        check_detail(self, opcode.unit())?;
        check_implicit_registers(self, &encoder)?;
        check_tie(self, &encoder)?;
        require(
            !(0..self.operands().len()).any(|index| encoder.would_truncate(self, index)),
            "it reads more than 16 bits of a constant, which must therefore be in a register",
        )?;
        encoder.encode(&with_placeholders(self))?;
        check_extra_operands(self, &encoder)
    }
}

fn check_detail(inst: &Inst, unit: Unit) -> Checked {
    let fits = match (inst.detail(), unit) {
        (Detail::Image(image), Unit::Image) => {
            return require(image.dmask != 0, "its `dmask` names no channel");
        }
        (Detail::None, Unit::Image) => return require(false, "it needs `image(dmask=..)`"),
        (Detail::None, _) | (Detail::Export(_), Unit::Export) => true,
        (Detail::Memory(_), unit) => unit.is_memory() && unit != Unit::Image,
        (Detail::Interp(_), unit) => unit == Unit::Interpolation,
        (Detail::Alu(_) | Detail::Dpp(_) | Detail::Sdwa(_), unit) => {
            matches!(unit, Unit::VectorAlu | Unit::Interpolation)
        }
        _ => false,
    };
    require(fits, "its modifiers are for another kind of instruction")
}

fn check_implicit_registers(inst: &Inst, encoder: &Encoder) -> Checked {
    let reads = encoder.isa.implicit_reads(encoder.opcode);
    let names = |reg| inst.operands().iter().any(|operand| operand.reg() == Some(reg));
    // Only some messages have a payload.
    let needs_m0 = reads.contains(Implicit::M0) && encoder.opcode.unit() != Unit::Control;
    require(!needs_m0 || names(Reg::M0), "it needs an operand in m0")?;
    require(!reads.contains(Implicit::VCC) || names(Reg::VCC), "it needs an operand in vcc")
}

fn check_tie(inst: &Inst, encoder: &Encoder) -> Checked {
    let Some(result) = inst.defs().first() else { return Ok(()) };
    match inst.operands().iter().find(|operand| operand.is_tied()) {
        Some(tied) => require(
            tied.reg().zip(result.reg()).is_none_or(|(from, to)| from.number() == to.number()),
            "its tied operand is not in the result's register",
        ),
        None => require(
            result.value().is_none() || !encoder.isa.ties_result(encoder.opcode),
            "it reads its destination, so it needs one more operand, tied to the result",
        ),
    }
}

/// The encoding of arithmetic leaves out what it has no slot for, which must therefore be implicit.
fn check_extra_operands(inst: &Inst, encoder: &Encoder) -> Checked {
    if encoder.opcode.unit().is_memory() {
        return Ok(());
    }
    let is_special = |reg: Reg| matches!(reg, Reg::SCC | Reg::M0 | Reg::VCC) || reg.is_exec();
    let result = inst.defs().first().and_then(|def| def.reg());
    let is_implicit = |operand: &Operand| {
        operand.is_tied() || operand.reg().is_some_and(|reg| is_special(reg) || Some(reg) == result)
    };
    let mut operands = inst.operands().iter().skip(Encoder::operand_slots(encoder.form).count());
    require(operands.all(is_implicit), "it has an operand that it does not read")?;
    let mut defs = inst.defs().iter().skip(Encoder::def_slots(encoder.form).count());
    require(defs.all(|def| def.value().is_none()), "it has a def that it does not write")
}

fn with_placeholders(inst: &Inst) -> Inst {
    let mut placeholders = Placeholders { inst, count: 0, given: Vec::new() };
    let mut placed = inst.clone();
    for def in placed.defs_mut().iter_mut().filter(|def| def.reg().is_none()) {
        def.set_reg(placeholders.fresh(def.class()));
    }
    let result = placed.defs().first().and_then(|def| def.reg());
    for operand in placed.operands_mut() {
        let reg = match (operand.reg(), operand.value()) {
            (Some(reg), _) => reg,
            _ if operand.is_tied() => result.unwrap_or(Reg::NULL),
            (_, Some(value)) => placeholders.of(value, operand.class()),
            _ => continue,
        };
        // The allocator loads a constant into the register that it is tied or precolored to.
        let mut register = Operand::register(reg, operand.class());
        if operand.is_tied() {
            register = register.tied();
        }
        *operand = register;
    }
    placed
}

struct Placeholders<'a> {
    inst: &'a Inst,
    count: u32,
    given: Vec<(Value, Reg)>,
}

impl Placeholders<'_> {
    fn of(&mut self, value: Value, class: RegClass) -> Reg {
        if let Some(&(_, reg)) = self.given.iter().find(|given| given.0 == value) {
            return reg;
        }
        let reg = self.fresh(class);
        self.given.push((value, reg));
        reg
    }

    /// An aligned register at which no other operand starts. Tuples may overlap, which only a matrix
    /// product notices, and its sum is tied. They count down, so that none follows on from the one
    /// before.
    fn fresh(&mut self, class: RegClass) -> Reg {
        const HIGHEST: u32 = 80;
        let at = |index| Reg::in_bank(class.bank(), index);
        let is_free = |&reg: &Reg| self.inst.operands().iter().all(|it| it.reg() != Some(reg));
        let mut free = (0..=HIGHEST / 4).rev().map(|index| at(4 * index)).filter(is_free);
        self.count += 1;
        free.nth(self.count as usize - 1).unwrap_or(at(0))
    }
}
