//! Implicit operands: the tie, m0 and vcc, as the opcode calls for them.

use lanefold_cfg::Function;
use lanefold_ir::{Def, Detail, Encoder, Inst, Operand, Pseudo, Reg, RegRange, Source};
use lanefold_isa::{Form, Implicit, Isa, Opcode, Role, Unit};

use crate::copies::Inserter;
use crate::rules::{self, Copies};

/// Constrains the operands that follow the explicit ones. They stand in the order of [`Inst`]: the
/// tied one, then one in vcc or m0.
pub(crate) fn complete(inst: &mut Inst, isa: Isa, form: Form, out: &mut Inserter<'_>) {
    let Some(opcode) = inst.opcode() else { return };
    if opcode.is_atomic() && form.slot(Role::Dst).is_none() && opcode.unit() != Unit::Lds {
        tie_atomic_data(inst, opcode, out);
    }
    let explicit = Encoder::operand_slots(form).count();
    let is_free = |operand: &&mut Operand| !operand.is_tied() && !operand.is_fixed();
    let reads = isa.implicit_reads(opcode);
    let mut wants_tie =
        reads_destination(inst, opcode, isa) && !inst.operands().iter().any(|it| it.is_tied());
    let is_vector = !opcode.unit().is_scalar();

    for operand in inst.operands_mut().iter_mut().skip(explicit).filter(is_free) {
        if std::mem::take(&mut wants_tie) {
            *operand = if is_vector { out.to_vgprs(*operand) } else { *operand }.tied();
        } else if operand.class().is_scalar() && reads.contains(Implicit::VCC) {
            *operand = in_vcc(*operand, out);
        } else if operand.class().is_scalar() && reads.contains(Implicit::M0) {
            *operand = operand.fixed(Reg::M0);
        }
    }
    if !inst.operands().iter().any(|operand| operand.reg() == Some(Reg::M0)) {
        rules::lds_limit(isa, opcode).inspect(|&limit| inst.push_operand(limit));
    }
}

/// The lane mask `operand`, precolored to vcc.
pub(crate) fn in_vcc(operand: Operand, out: &mut Inserter<'_>) -> Operand {
    match operand.source() {
        Source::Value(_) => operand.fixed(Reg::VCC),
        _ => {
            let mask = out.function().lane_mask();
            out.before(Pseudo::Copy, mask, &[crate::banks::widen(operand, mask)]).fixed(Reg::VCC)
        }
    }
}

/// Whether the old contents of the result can show: in the sum, or in what is not written.
fn reads_destination(inst: &Inst, opcode: Opcode, isa: Isa) -> bool {
    let keeps_some = match inst.detail() {
        Detail::Dpp(_) => true,
        Detail::Sdwa(sdwa) => sdwa.preserve,
        _ => opcode.reads_destination(),
    };
    keeps_some || isa.ties_result(opcode)
}

/// A buffer, image or scalar atomic returns into its data, of which a compare-and-swap has more.
fn tie_atomic_data(inst: &mut Inst, opcode: Opcode, out: &mut Inserter<'_>) {
    let (&[result], &[data, ..]) = (inst.defs(), inst.operands()) else { return };
    if matches!(opcode.unit(), Unit::Flat | Unit::Global) {
        return;
    }
    if result.class().registers() < data.class().registers() {
        let class = data.class().in_bank(result.class().bank());
        inst.defs_mut()[0] = out.redirect(result, Pseudo::Split, class);
    }
    inst.operands_mut()[0] = data.tied();
}

/// The allocator hands vcc out too, so one that is written and read by name becomes a value.
pub(crate) fn rename_vcc(function: &mut Function, insts: &mut [Inst]) {
    let is_vcc = |range: &RegRange| matches!(range.reg(), Reg::VCC | Reg::VCC_HI);
    let mut latest: Option<Def> = None;
    for inst in insts {
        for operand in inst.operands_mut() {
            if let Some(def) = latest.filter(|def| def.reg_range() == operand.reg_range())
                && operand.is_bare_register()
            {
                *operand = def.operand().fixed(Reg::VCC);
            }
        }
        for def in
            inst.defs_mut().iter_mut().filter(|def| def.reg_range().is_some_and(|it| is_vcc(&it)))
        {
            if def.value().is_none() {
                def.set_value(function.new_value(def.class()));
            }
            latest = Some(*def).filter(|def| def.reg() == Some(Reg::VCC));
        }
    }
}
