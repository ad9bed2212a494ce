//! Arithmetic and program control, in the fewest words.
//!
//! The encoder takes the shortest encoding that fits the operands as they stand. What is left to
//! do here is to find an equivalent instruction that fits a shorter one:
//!
//! ```text
//! v_mul_f32 v0, v1, s2          ->  v_mul_f32 v0, s2, v1
//! v_fma_f32 v0, v1, v2, v0      ->  v_fmac_f32 v0, v1, v2
//! v_fma_f32 v0, v1, v2, 3.5     ->  v_fmaak_f32 v0, v1, v2, 3.5
//! s_mov_b32 s0, 1000            ->  s_movk_i32 s0, 1000
//! ```

use lanefold_isa::{
    Accepts, EncodeError, Encoding, Feature, Form, Inline, Instruction, Isa, Modifier, Opcode,
    Operand, Register, Role, Slot, Type, Words,
};

use super::Encoder;
use super::operands;
use crate::{self as ir, Alu, Detail, Dpp, Inst, RegClass, Sdwa};

/// The values of an instruction's own wait fields that wait for nothing.
const NO_WAIT_EXP: u8 = 7;
const NO_WAIT_VDST: u8 = 15;
/// Every row, or every bank, of a DPP instruction.
const DPP_ALL: u8 = 0xf;

/// An instruction's explicit operands: at most two results and three sources.
type Operands = smallvec::SmallVec<[Operand; 6]>;

pub(super) fn encode(encoder: &Encoder, inst: &Inst) -> Result<Words, EncodeError> {
    let &Encoder { isa, opcode, form, .. } = encoder;
    let (operands, results) = explicit_operands(form, inst, isa);
    let is_plain =
        matches!(inst.detail(), Detail::None) || inst.detail() == Detail::Alu(Alu::default());
    if is_plain
        && let Some(short) = shorten(encoder, &operands, results)
        && let Ok(words) = isa.encode(&short)
    {
        return Ok(words);
    }

    let mut instruction = build(opcode, &operands);
    match inst.detail() {
        Detail::Alu(alu) => modify(&mut instruction, alu, form),
        Detail::Dpp(dpp) => modify_dpp(&mut instruction, dpp),
        Detail::Sdwa(sdwa) => {
            instruction = with_sdwa(instruction, sdwa, operands.len() - results, isa)
        }
        Detail::Interp(interp) if interp.high => instruction.set(Modifier::High, true),
        _ => {}
    }
    if form.encoding() == Encoding::Vinterp {
        instruction.set(Modifier::WaitExp, NO_WAIT_EXP);
    } else if form.encoding() == Encoding::LdsDirect {
        instruction.set(Modifier::WaitVdst, NO_WAIT_VDST);
        instruction.set(Modifier::WaitVsrc, isa.target().has(Feature::SplitCounters));
    }
    isa.encode(&instruction)
}

#[inline]
fn build(opcode: Opcode, operands: &[Operand]) -> Instruction {
    let mut instruction = Instruction::new(opcode);
    operands.iter().for_each(|&operand| instruction.push(operand));
    instruction
}

/// The operands that `form` names, and how many of them are results. The IR's others are implicit.
fn explicit_operands(form: Form, inst: &Inst, isa: Isa) -> (Operands, usize) {
    let (mut defs, mut sources) = (inst.defs().iter(), inst.operands().iter());
    let (mut operands, mut results) = (Operands::new(), 0);
    for slot in form.slots() {
        let operand = match slot.role() {
            Role::Dst | Role::CarryOut => {
                results += 1;
                defs.next()
                    .and_then(|def| def.reg_range())
                    .map(|range| Register::from(range).into())
            }
            Role::Attribute => inst
                .detail()
                .interp()
                .map(|it| Operand::Attribute { index: it.attribute, channel: it.channel }),
            _ => sources.next().map(|&operand| source(operand, slot, isa)),
        };
        operands.push(operand.unwrap_or(Operand::Off));
    }
    (operands, results)
}

#[inline]
fn source(operand: ir::Operand, slot: Slot, isa: Isa) -> Operand {
    match operand.bits() {
        Some(bits) if operand.class().bytes() > 4 => wide_constant(bits, slot.ty(), isa),
        None if operand.reg_range().is_none() => {
            stand_in(operand.class(), slot).map_or(0.into(), Operand::from)
        }
        _ => operands::operand(operand),
    }
}

/// The register that an undefined operand reads, if its slot takes no constant.
pub(super) fn stand_in(class: RegClass, slot: Slot) -> Option<Register> {
    let count = class.registers() as u8;
    match slot.accepts() {
        accepts if accepts.contains(Accepts::INLINE) => None,
        accepts if accepts.contains(Accepts::VGPR) => Some(Register::vgprs(0, count)),
        _ => Some(Register::sgprs(0, count)),
    }
}

/// A 64-bit constant; or `off`, which the encoder refuses, if no literal stands for it.
fn wide_constant(bits: u64, ty: Type, isa: Isa) -> Operand {
    match isa.inline(bits, ty) {
        Some(inline) => inline.into(),
        None if ty == Type::F64 && bits as u32 == 0 => Operand::Literal((bits >> 32) as u32),
        None if ty != Type::F64 && i32::try_from(bits).is_ok() => Operand::Literal(bits as u32),
        None => Operand::Off,
    }
}

fn is_vgpr(operand: Operand) -> bool {
    operand.register().is_some_and(Register::is_vector)
}

/// An equivalent of an instruction without modifiers that may fit a shorter encoding.
#[inline]
fn shorten(encoder: &Encoder, operands: &[Operand], results: usize) -> Option<Instruction> {
    if let Some(short) = encoder.sopk {
        return with_short_constant(short, operands);
    }
    if let Some(family) = MultiplyAdd::of(encoder.opcode) {
        return family.shorten(operands.try_into().ok()?, encoder.isa);
    }
    let swapped = encoder.swapped?;
    let &[first, second, ..] = &operands[results..] else { return None };
    (is_vgpr(first) && !is_vgpr(second)).then(|| {
        let mut operands = Operands::from_slice(operands);
        operands.swap(results, results + 1);
        build(swapped, &operands)
    })
}

fn with_short_constant(short: Opcode, operands: &[Operand]) -> Option<Instruction> {
    let (register, constant) = match *operands {
        [register @ Operand::Register(_), Operand::Immediate(constant)] => (register, constant),
        [result, source, Operand::Immediate(constant)]
        | [result, Operand::Immediate(constant), source]
            if result == source =>
        {
            (result, constant)
        }
        _ => return None,
    };
    let fits = match short.has_unsigned_constant() {
        true => u16::try_from(constant).is_ok(),
        false => i16::try_from(constant).is_ok(),
    };
    let is_literal = Inline::integer(constant.into()).is_none();
    (fits && is_literal).then(|| build(short, &[register, i32::from(constant as u16).into()]))
}

/// The one-word relatives of a multiply-add.
struct MultiplyAdd {
    ty: Type,
    accumulate: Opcode,
    add_constant: Opcode,
    multiply_constant: Opcode,
}

impl MultiplyAdd {
    #[inline]
    fn of(opcode: Opcode) -> Option<Self> {
        use Opcode::*;
        let (ty, [accumulate, add_constant, multiply_constant]) = match opcode {
            v_fma_f32 => (Type::F32, [v_fmac_f32, v_fmaak_f32, v_fmamk_f32]),
            v_mad_f32 => (Type::F32, [v_mac_f32, v_madak_f32, v_madmk_f32]),
            v_fma_f16 => (Type::F16, [v_fmac_f16, v_fmaak_f16, v_fmamk_f16]),
            v_mad_f16 | v_mad_legacy_f16 => (Type::F16, [v_mac_f16, v_madak_f16, v_madmk_f16]),
            _ => return None,
        };
        Some(Self { ty, accumulate, add_constant, multiply_constant })
    }

    fn shorten(&self, [result, a, b, addend]: [Operand; 4], isa: Isa) -> Option<Instruction> {
        let (any, vgpr) = if is_vgpr(b) { (a, b) } else { (b, a) };
        let is_literal = |operand: Operand| {
            operand
                .immediate()
                .is_some_and(|bits| isa.inline((bits as u32).into(), self.ty).is_none())
        };
        if !is_vgpr(vgpr) {
            None
        } else if result == addend && isa.has(self.accumulate) {
            Some(build(self.accumulate, &[result, any, vgpr]))
        } else if is_literal(addend) {
            Some(build(self.add_constant, &[result, any, vgpr, addend]))
        } else if is_literal(any) && is_vgpr(addend) {
            Some(build(self.multiply_constant, &[result, vgpr, any, addend]))
        } else {
            None
        }
    }
}

fn modify(instruction: &mut Instruction, alu: Alu, form: Form) {
    instruction
        .set(if form.has(Modifier::NegLo) { Modifier::NegLo } else { Modifier::Neg }, alu.neg);
    instruction.set(Modifier::Abs, alu.abs);
    instruction.set(Modifier::OpSel, alu.op_sel);
    instruction.set(Modifier::Omod, alu.omod);
    instruction.set(Modifier::Clamp, alu.clamp);
    instruction.set(Modifier::NegHi, alu.neg_hi);
    if form.has(Modifier::OpSelHi) {
        instruction.set(Modifier::OpSelHi, alu.op_sel_hi);
    }
}

fn modify_dpp(instruction: &mut Instruction, dpp: Dpp) {
    if dpp.eight {
        instruction.set(Modifier::Dpp8, dpp.control as i32);
    } else {
        instruction.set(Modifier::DppControl, dpp.control as i32);
        instruction.set(Modifier::RowMask, !dpp.rows_off & DPP_ALL);
        instruction.set(Modifier::BankMask, !dpp.banks_off & DPP_ALL);
        instruction.set(Modifier::BoundCtrl, dpp.bound_ctrl);
    }
    instruction.set(Modifier::FetchInactive, dpp.fetch_inactive);
    instruction.set(Modifier::Neg, dpp.neg);
    instruction.set(Modifier::Abs, dpp.abs);
}

fn with_sdwa(instruction: Instruction, sdwa: Sdwa, sources: usize, isa: Isa) -> Instruction {
    const CLEAR_REST: u8 = 0;
    const KEEP_REST: u8 = 2;
    let mut instruction = instruction.encoded_as(Encoding::Sdwa);
    // A conversion from 8-bit floats writes all of its result, and has no field to say so.
    let opcode = instruction.opcode();
    let has_field = isa.form(opcode, Encoding::Sdwa).is_some_and(|it| it.has(Modifier::DstSel));
    if !opcode.is_vector_compare() && (has_field || sdwa.dst != Sdwa::default().dst) {
        instruction.set(Modifier::DstSel, sdwa.dst);
        instruction.set(Modifier::DstUnused, if sdwa.preserve { KEEP_REST } else { CLEAR_REST });
    }
    instruction.set(Modifier::Src0Sel, sdwa.src0);
    if sources > 1 {
        instruction.set(Modifier::Src1Sel, sdwa.src1);
    }
    instruction.set(Modifier::Sext, sdwa.sext);
    instruction.set(Modifier::Neg, sdwa.neg);
    instruction.set(Modifier::Abs, sdwa.abs);
    instruction.set(Modifier::Omod, sdwa.omod);
    instruction.with(Modifier::Clamp, sdwa.clamp)
}
