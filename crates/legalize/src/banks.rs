//! Register banks: each explicit operand and def goes where its slot in the encoding can reach it.

use lanefold_ir::{Alu, Bank, Detail, Encoder, Inst, Operand, Pseudo, Reg, RegClass, Source};
use lanefold_isa::{Accepts, Encoding, Feature, Form, Isa, Opcode, Role, Slot, Type, Unit};

use crate::Error;
use crate::copies::Inserter;
use crate::implicit::in_vcc;
use crate::rules::{self, Copies, Encodings};

/// A vector value stands where only a scalar one can.
struct NotUniform;

type Legalized = Result<(), NotUniform>;

pub(crate) fn legalize(
    inst: &mut Inst,
    isa: Isa,
    encoder: &Encoder,
    out: &mut Inserter<'_>,
) -> Result<(), Error> {
    let Some(opcode) = inst.opcode() else { return Ok(()) };
    if opcode.is_mfma() {
        matrix_product(inst, isa, encoder.form(), out);
        return Ok(());
    }
    let original = inst.clone();
    for operand in
        inst.operands_mut().iter_mut().filter(|it| it.class().bank() == Bank::Accumulator)
    {
        *operand = out.to_vgprs(*operand);
    }
    for def in inst.defs_mut().iter_mut().filter(|it| it.class().bank() == Bank::Accumulator) {
        *def = out.redirect(*def, Pseudo::Copy, def.class().in_bank(Bank::Vector));
    }
    for index in (0..inst.operands().len()).filter(|&it| encoder.would_truncate(&original, it)) {
        inst.operands_mut()[index] = out.to_sgprs(original.operands()[index]);
    }
    let form = extended_form(inst, isa, opcode).unwrap_or(encoder.form());
    legalize_defs(inst, opcode, form, out)
        .and_then(|()| match opcode.unit() {
            Unit::Image => image(inst, isa, form, out),
            Unit::VectorAlu | Unit::Interpolation => vector_alu(inst, isa, opcode, form, out),
            Unit::ScalarAlu => scalar_alu(inst, isa, form, out),
            _ => each_slot(inst, form, |operand, slot| {
                by_role(operand, slot, opcode.unit(), isa, out)
            }),
        })
        .map_err(|NotUniform| Error::NotUniform(original.to_string()))
}

/// The factors come from VGPRs. The addend lies in the result's bank, where the chip keeps sums. A
/// constant addend stands for each element.
fn matrix_product(inst: &mut Inst, isa: Isa, form: Form, out: &mut Inserter<'_>) {
    let (&[result], &[a, b, addend]) = (inst.defs(), inst.operands()) else { return };
    let bank = match result.class().bank() {
        Bank::Vector if isa.target().has(Feature::UnifiedRegisterFile) => Bank::Vector,
        _ => Bank::Accumulator,
    };
    if bank != result.class().bank() {
        inst.defs_mut()[0] = out.redirect(result, Pseudo::Copy, result.class().in_bank(bank));
    }
    let class = result.class().in_bank(bank);
    let ty = rules::source_slot(form, 2).map_or(Type::I32, Slot::ty);
    let addend = match addend.bits() {
        Some(bits)
            if rules::takes_constant_addend(isa.target()) && isa.inline(bits, ty).is_some() =>
        {
            addend
        }
        Some(bits) => {
            let element = match ty.bits() {
                64 => Operand::constant64(bits).expect("it was an operand"),
                _ => Operand::constant(bits as u32),
            };
            let count = class.bytes() / element.class().bytes();
            out.before(Pseudo::Collect, class, &vec![element; count as usize])
        }
        None if addend.class().bank() == bank => addend,
        None => out.copy(addend, bank),
    };
    inst.operands_mut().copy_from_slice(&[out.to_vgprs(a), out.to_vgprs(b), addend]);
}

/// The DPP or SDWA form that an instruction's modifiers ask for.
fn extended_form(inst: &Inst, isa: Isa, opcode: Opcode) -> Option<Form> {
    let encodings: &[Encoding] = match inst.detail() {
        Detail::Dpp(dpp) if dpp.eight => &[Encoding::Vop3Dpp8, Encoding::Dpp8],
        Detail::Dpp(_) => &[Encoding::Vop3Dpp, Encoding::Dpp],
        Detail::Sdwa(_) => &[Encoding::Sdwa],
        _ => &[],
    };
    encodings.iter().find_map(|&encoding| isa.form(opcode, encoding))
}

fn legalize_defs(inst: &mut Inst, opcode: Opcode, form: Form, out: &mut Inserter<'_>) -> Legalized {
    let mut slots = Encoder::def_slots(form);
    for def in inst.defs_mut().iter_mut().filter(|def| def.value().is_some() || !def.is_scc()) {
        let accepts = match slots.next() {
            Some(slot) => slot.accepts(),
            // An atomic's result has no slot of its own.
            None if opcode.unit().is_vector_memory() => Accepts::VGPR,
            None => break,
        };
        if accepts.contains(Accepts::VGPR) {
            if def.class().is_scalar() {
                return Err(NotUniform);
            }
            continue;
        }
        if !def.class().is_scalar() {
            *def = out.redirect(
                *def,
                Pseudo::Copy,
                RegClass::new(Bank::Scalar, def.class().registers()),
            );
        }
        if accepts == Accepts::VCC && !def.is_fixed() {
            *def = def.fixed(Reg::VCC);
        }
    }
    Ok(())
}

fn each_slot(
    inst: &mut Inst,
    form: Form,
    mut legalize: impl FnMut(Operand, Slot) -> Result<Operand, NotUniform>,
) -> Legalized {
    for (operand, slot) in inst.operands_mut().iter_mut().zip(Encoder::operand_slots(form)) {
        *operand = legalize(*operand, slot)?;
    }
    Ok(())
}

fn vector_alu(
    inst: &mut Inst,
    isa: Isa,
    opcode: Opcode,
    form: Form,
    out: &mut Inserter<'_>,
) -> Legalized {
    each_slot(inst, form, |operand, slot| by_slot(operand, slot, isa, out))?;
    let encodings = match inst.detail() {
        Detail::Dpp(_) | Detail::Sdwa(_) => Encodings::Extended,
        Detail::Alu(modifiers) if modifiers != Alu::default() => Encodings::Vop3,
        _ => Encodings::Any,
    };
    let is_field =
        |slot: Slot| !slot.accepts().intersects(Accepts::VGPR | Accepts::SGPR | Accepts::VCC);
    if opcode == Opcode::v_writelane_b32 {
        write_lane(inst, isa, out);
    } else if Encoder::operand_slots(form).any(is_field) {
        // The constant of `v_fmaak_f32` and its like is always a literal, and takes the bus.
        each_slot(inst, form, |operand, slot| {
            Ok(if is_field(slot) { operand } else { out.to_vgprs(operand) })
        })?;
    } else if rules::fit_constant_bus(isa, opcode, encodings, inst.operands_mut(), out) {
        rules::fix_lane_mask_to_vcc(inst.defs_mut());
    }
    Ok(())
}

/// Both sources are scalar. If the bus cannot carry them, the lane select comes from m0, for free.
fn write_lane(inst: &mut Inst, isa: Isa, out: &mut Inserter<'_>) {
    if inst.check_legal(isa).is_err()
        && let [value, lane, ..] = inst.operands_mut()
    {
        *value = out.to_sgprs(*value);
        *lane = lane.unconstrained().fixed(Reg::M0);
    }
}

/// Has `v_writelane_b32` work in a whole-wave value. Inside a construct the lane that it writes may
/// be inactive, and that lane of a vector register may hold another branch's value.
pub(crate) fn protect_inactive_lanes(inst: &mut Inst, out: &mut Inserter<'_>) {
    if let (&[result], &[_, _, old]) = (inst.defs(), inst.operands())
        && inst.writes_inactive_vector_lanes()
    {
        let class = result.class().in_bank(Bank::WholeWave);
        inst.operands_mut()[2] = out.before(Pseudo::Copy, class, &[old]).tied();
        inst.defs_mut()[0] = out.redirect(result, Pseudo::Copy, class);
    }
}

fn scalar_alu(inst: &mut Inst, isa: Isa, form: Form, out: &mut Inserter<'_>) -> Legalized {
    each_slot(inst, form, |operand, slot| by_slot(operand, slot, isa, out))?;
    let takes_sgprs = |slot: Slot| slot.accepts().contains(Accepts::SGPR);
    if Encoder::operand_slots(form).all(takes_sgprs) {
        let explicit = Encoder::operand_slots(form).count().min(inst.operands().len());
        rules::fit_scalar_literals(isa, &mut inst.operands_mut()[..explicit], out);
        return Ok(());
    }
    // The instruction has a constant of its own.
    each_slot(inst, form, |operand, slot| {
        Ok(if takes_sgprs(slot) && operand.bits().is_some() {
            out.to_sgprs(operand)
        } else {
            operand
        })
    })
}

/// An operand of arithmetic, in a bank that its slot accepts. A constant that could go on the
/// constant bus is left for the rules on that.
fn by_slot(
    operand: Operand,
    slot: Slot,
    isa: Isa,
    out: &mut Inserter<'_>,
) -> Result<Operand, NotUniform> {
    let accepts = slot.accepts();
    let operand = match slot.dwords() {
        Some(2) if slot.ty() == Type::I64 => widen(operand, RegClass::S2),
        _ => operand,
    };
    let is_inline = operand.bits().is_some_and(|bits| isa.inline(bits, slot.ty()).is_some());
    Ok(match (accepts.contains(Accepts::VGPR), accepts.contains(Accepts::SGPR)) {
        (true, true) => operand,
        _ if is_inline && accepts.contains(Accepts::INLINE) => operand,
        (true, false) => out.to_vgprs(operand),
        _ if accepts == Accepts::VCC => in_vcc(uniform(operand)?, out),
        (false, true) => in_scalar_slot(uniform(operand)?, accepts, out),
        (false, false) => operand,
    })
}

/// An operand of a memory access or an export. Its role decides, as such an opcode has several forms.
fn by_role(
    operand: Operand,
    slot: Slot,
    unit: Unit,
    isa: Isa,
    out: &mut Inserter<'_>,
) -> Result<Operand, NotUniform> {
    let is_inline = operand.bits().is_some_and(|bits| isa.inline(bits, Type::I32).is_some());
    Ok(match slot.role() {
        Role::Immediate => operand,
        Role::Soffset if is_inline && slot.accepts().contains(Accepts::INLINE) => operand,
        Role::Saddr | Role::Srsrc | Role::Ssamp | Role::Soffset => in_sgprs(uniform(operand)?, out),
        _ if unit.is_scalar() => in_sgprs(uniform(operand)?, out),
        _ => out.to_vgprs(operand),
    })
}

/// Data and addresses go in VGPRs; and in one tuple, where there are too many for the NSA encoding.
fn image(inst: &mut Inst, isa: Isa, form: Form, out: &mut Inserter<'_>) -> Legalized {
    let has_sampler = form.slot(Role::Ssamp).is_some();
    let first_address = usize::from(form.slot(Role::Data).is_some());
    let implicit = inst.operands().iter().skip(1).filter(|operand| operand.is_tied()).count();
    let first_descriptor =
        inst.operands().len().saturating_sub(1 + usize::from(has_sampler) + implicit);
    for (index, operand) in inst.operands_mut().iter_mut().enumerate() {
        *operand = match index < first_descriptor || operand.is_tied() {
            true => out.to_vgprs(*operand),
            false => in_sgprs(uniform(*operand)?, out),
        };
    }
    if first_descriptor > first_address + 1 && inst.check_legal(isa).is_err() {
        let addresses = &inst.operands()[first_address..first_descriptor];
        let bytes: u32 = addresses.iter().map(|address| address.class().bytes()).sum();
        if bytes <= 4 * RegClass::MAX_REGISTERS
            && !addresses.iter().any(|it| it.class().is_subdword())
        {
            let tuple =
                out.before(Pseudo::Collect, RegClass::with_bytes(Bank::Vector, bytes), addresses);
            (first_address + 1..first_descriptor)
                .for_each(|_| _ = inst.remove_operand(first_address));
            inst.operands_mut()[first_address] = tuple;
        }
    }
    Ok(())
}

fn uniform(operand: Operand) -> Result<Operand, NotUniform> {
    match operand.class().is_scalar() {
        true => Ok(operand),
        false if operand.is_undefined() => {
            Ok(Operand::undefined(operand.class().in_bank(Bank::Scalar)))
        }
        false => Err(NotUniform),
    }
}

fn in_scalar_slot(operand: Operand, accepts: Accepts, out: &mut Inserter<'_>) -> Operand {
    let fits = match operand.source() {
        Source::Constant(_) => accepts.contains(Accepts::LITERAL),
        Source::Register(reg) if reg.is_exec() => accepts.contains(Accepts::EXEC),
        _ => true,
    };
    if fits { operand } else { out.to_sgprs(operand) }
}

fn in_sgprs(operand: Operand, out: &mut Inserter<'_>) -> Operand {
    if operand.value().is_some() { operand } else { out.to_sgprs(operand) }
}

/// A 32-bit constant as one of `class`. As in assembly, its sign is extended.
pub(crate) fn widen(operand: Operand, class: RegClass) -> Operand {
    match operand.bits() {
        Some(bits) if operand.class() == RegClass::S1 => {
            Operand::sized_constant(bits as i32, class)
        }
        _ => operand,
    }
}
