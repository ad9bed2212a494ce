//! Folds DPP moves and sub-dword extracts into the VALU instruction that reads them.
//!
//! ```text
//! %1 = v_lshrrev_b32 16, %0
//! %3 = v_add_f16 %1, %2      =>      %3 = v_add_f16 %0, %2 src0_sel:WORD_1
//! ```

use lanefold_ir::{Alu as Modifiers, Def, Inst, Operand, RegClass, Sdwa, Select};
use lanefold_isa::{Accepts, Encoding, Feature, Modifier, Opcode, Quirk};
use lanefold_legalize::rules;

use super::valu::ValuInst;
use super::{Builder, is_vgpr};

/// `inst` as a DPP instruction, if a DPP move defines one of its first two sources.
pub(super) fn fold_dpp(bld: &Builder, defs: &[Def], inst: &mut ValuInst) -> Option<Inst> {
    if !bld.run.has_dpp_mov {
        return None;
    }
    let Modifiers { neg, abs, .. } = inst.modifiers;
    let dpp_mov = |&source: &Operand| {
        let mov = bld.defining_inst(source).filter(|mov| mov.is(Opcode::v_mov_b32))?;
        let dpp = mov.detail().dpp().filter(|_| !bld.info.has_multiple_uses(source))?;
        Some((mov, dpp))
    };
    let (index, (mov, dpp)) =
        (0..).zip(&inst.sources).take(2).find_map(|(index, it)| Some((index, dpp_mov(it)?)))?;
    let opcode = if index == 0 { inst.opcode } else { inst.opcode.swapped()? };
    let has_form = |encoding| bld.isa.form(opcode, encoding).is_some();
    let is_encodable = inst.modifiers == Modifiers::default().neg(neg).abs(abs)
        && matches!(defs, [result] if result.class() == RegClass::V1)
        && rules::fits_dpp(&inst.sources)
        && (has_form(Encoding::Dpp) || has_form(Encoding::Vop3Dpp));
    if !is_encodable || opcode.is_reversed_integer() && bld.has(Quirk::ReversedDpp) {
        return None;
    }
    if index == 1 {
        inst.commute(opcode);
    }
    inst.sources[0] = mov.operands()[0];
    let dpp = dpp.neg(inst.modifiers.neg).abs(inst.modifiers.abs);
    let mut folded = Inst::new(opcode, defs, &inst.sources).with(dpp);
    folded.set_mode(mov.mode());
    Some(folded)
}

/// Replaces the sources that are extracts by their registers, if SDWA can select from those.
pub(super) fn fold_sdwa(bld: &Builder, inst: &mut ValuInst) -> Option<Sdwa> {
    if !bld.has(Feature::Sdwa) || inst.sources.len() > 2 || !has_extract(bld, &inst.sources) {
        return None;
    }
    let form = bld.isa.form(inst.opcode, Encoding::Sdwa)?;
    let Modifiers { neg, abs, omod, clamp, .. } = inst.modifiers;
    if omod != 0 && !form.has(Modifier::Omod) || clamp && !form.has(Modifier::Clamp) {
        return None;
    }
    let mut sdwa = Sdwa::default().neg(neg).abs(abs).omod(omod).clamp(clamp);
    let mut folded = inst.sources.clone();
    for (index, source) in folded.iter_mut().enumerate() {
        let has_sext = || {
            rules::source_slot(form, index).is_some_and(|it| it.accepts().contains(Accepts::SEXT))
        };
        if let Some(extract) = bld.as_extract(*source).filter(|it| !it.signed || has_sext()) {
            *source = extract.source;
            *(if index == 0 { &mut sdwa.src0 } else { &mut sdwa.src1 }) = extract.select;
            sdwa.sext |= u8::from(extract.signed) << index;
        }
    }
    (folded != inst.sources && rules::fits_sdwa(bld.isa, inst.opcode, &folded)).then(|| {
        inst.sources = folded;
        sdwa
    })
}

/// Reads each 16-bit source that is the high half of a VGPR through `op_sel`.
pub(super) fn fold_op_sel(bld: &Builder, inst: &mut ValuInst) {
    if !bld.has(Feature::OpSel) || !has_extract(bld, &inst.sources) {
        return;
    }
    let Some(form) = bld.isa.form(inst.opcode, Encoding::Vop3) else { return };
    for (index, source) in inst.sources.iter_mut().enumerate() {
        if let Some(extract) = bld.as_extract(*source)
            && extract.select == Select::Word1
            && is_vgpr(extract.source)
            && form.has(Modifier::OpSel)
            && rules::source_slot(form, index).is_some_and(|slot| slot.ty().bits() == 16)
        {
            *source = extract.source;
            inst.modifiers.op_sel |= 1 << index;
        }
    }
}

fn has_extract(bld: &Builder, sources: &[Operand]) -> bool {
    sources.iter().any(|&source| bld.as_extract(source).is_some())
}
