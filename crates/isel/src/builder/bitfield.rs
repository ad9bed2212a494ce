//! Extracting bit fields from registers, and packing sub-dword values into one.
//!
//! A value of 8 or 16 bits lives in the low bits of a register, whose other bits are undefined. A
//! field that is a whole byte or half is recorded as an [`Extract`], which SDWA and `op_sel` can
//! fold.

use lanefold_hir::Alu;
use lanefold_ir::{Alu as Modifiers, Bank, Detail, Inst, Operand, RegClass, Sdwa, Select};
use lanefold_isa::Opcode::{self, *};
use lanefold_isa::{Encoding, Isa, Modifier, Role};
use lanefold_legalize::rules;

use super::value_info::{DefiningOp, Extract};
use super::{Builder, as_u32, int, is_vgpr, legalize};

/// Each SDWA selection, with its offset and its width in bits.
const SELECTS: [(Select, u32, u32); 6] = [
    (Select::Byte0, 0, 8),
    (Select::Byte1, 8, 8),
    (Select::Byte2, 16, 8),
    (Select::Byte3, 24, 8),
    (Select::Word0, 0, 16),
    (Select::Word1, 16, 16),
];
/// In `op_sel`: the result goes to the high half.
const OP_SEL_DST: u8 = 1 << 3;

impl Extract {
    /// Its first bit.
    pub(crate) fn offset(self) -> u32 {
        SELECTS.iter().find(|it| it.0 == self.select).map_or(0, |it| it.1)
    }

    /// Its number of bits.
    pub(crate) fn width(self) -> u32 {
        SELECTS.iter().find(|it| it.0 == self.select).map_or(u32::BITS, |it| it.2)
    }
}

/// The low `width` bits of `operand`, zero- or sign-extended to 32.
pub(crate) fn extend(bld: &mut Builder, operand: Operand, width: u32, signed: bool) -> Operand {
    extract(bld, operand, 0, width, signed)
}

/// The `width` bits of `source` from bit `offset` on, extended to 32. The width is not zero.
pub(crate) fn extract(
    bld: &mut Builder,
    source: Operand,
    offset: u32,
    width: u32,
    signed: bool,
) -> Operand {
    let bits_above = u32::BITS - offset - width;
    let mask = u32::MAX >> (u32::BITS - width);
    if let Some(bits) = as_u32(source) {
        let extended = ((bits << bits_above) as i32 >> (bits_above + offset)) as u32;
        return Operand::constant(if signed { extended } else { extended & mask });
    }
    let bound = bld.upper_bound(source) >> offset;
    let signed = signed && bound > mask >> 1;
    let is_sign_extended =
        bld.as_extract(source).is_some_and(|it| it.signed && it.width() <= width);
    if offset == 0 && (bits_above == 0 || if signed { is_sign_extended } else { bound <= mask }) {
        return source;
    }
    if let Some((unshifted, shift)) = match_right_shift(bld, source, offset + width) {
        return extract(bld, unshifted, shift + offset, width, signed);
    }

    let result = if bits_above == 0 {
        let shift = if signed { Alu::SShr } else { Alu::UShr };
        int::emit_binary(bld, shift, source, Operand::constant(offset))
    } else if offset == 0 && !signed {
        int::emit_binary(bld, Alu::And, source, Operand::constant(mask))
    } else {
        bfe(bld, source, Operand::constant(offset), Operand::constant(width), signed)
    };
    if !signed {
        bld.set_upper_bound(result, bound.min(mask));
    }
    if let Some(&(select, ..)) = SELECTS.iter().find(|it| (it.1, it.2) == (offset, width)) {
        bld.info.set_extract(result, Extract { source, select, signed });
    }
    result
}

/// Extracts a field whose offset and width, both taken modulo 32, need not be constants.
pub(crate) fn bfe(
    bld: &mut Builder,
    source: Operand,
    offset: Operand,
    width: Operand,
    signed: bool,
) -> Operand {
    if [source, offset, width].into_iter().any(is_vgpr) {
        return bld.valu(if signed { v_bfe_i32 } else { v_bfe_u32 }, &[source, offset, width]);
    }
    let [offset, width] = [offset, width].map(|amount| extend(bld, amount, 5, false));
    let width = int::binary_imm(bld, Alu::Shl, width, 16);
    let width_and_offset = int::binary(bld, Alu::Or, width, offset);
    bld.salu(if signed { s_bfe_i32 } else { s_bfe_u32 }, &[source, width_and_offset])
}

/// A register that holds the low `width` bits of `operand`, and the byte at which they start.
pub(crate) fn source_and_byte(bld: &Builder, operand: Operand, width: u32) -> (Operand, u32) {
    match bld.as_extract(operand) {
        Some(extract) if extract.width() >= width => (extract.source, extract.offset() / 8),
        _ => (operand, 0),
    }
}

/// The low `width` bits of `low`, and above them those of `high`. The width is 8 or 16.
pub(crate) fn pack(bld: &mut Builder, low: Operand, high: Operand, width: u32) -> Operand {
    let bytes = width / 8;
    let [(low_source, low_byte), (high_source, high_byte)] =
        [low, high].map(|it| source_and_byte(bld, it, width));
    if low_source == high_source && high_byte == low_byte + bytes {
        return match low_byte {
            0 => low_source,
            _ => extract(bld, low_source, 8 * low_byte, 2 * width, false),
        };
    }
    if let Some(packed) = recompute_into_high_bits(bld, low, high, width) {
        return packed;
    }
    let has_vgpr = is_vgpr(low) || is_vgpr(high);
    let has_constant = low.bits().is_some() || high.bits().is_some();
    if !has_constant && has_vgpr && bld.isa.has(v_perm_b32) {
        let needs_no_mask = low_byte == 0 && high_byte == 0 && bld.upper_bound(low) < 1 << width;
        if !(needs_no_mask && bld.isa.has(v_lshl_or_b32)) {
            // The selector numbers the second source's bytes from 0, and the first's from 4.
            let selects = (0..bytes).map(|byte| low_byte + byte);
            let selects = selects.chain((0..bytes).map(|byte| 4 + high_byte + byte));
            let selector = selects.rev().fold(0, |selector, select| selector << 8 | select);
            return bld.valu(v_perm_b32, &[high_source, low_source, Operand::constant(selector)]);
        }
    }
    let all_constant = low.bits().is_some() && high.bits().is_some();
    if !has_vgpr && !all_constant && width == 16 && bld.isa.has(s_pack_ll_b32_b16) {
        return bld.salu(s_pack_ll_b32_b16, &[low, high]);
    }
    let low = extend(bld, low, width, false);
    let high = int::binary_imm(bld, Alu::Shl, high, width);
    int::binary(bld, Alu::Or, high, low)
}

/// The register of which the low `width` bits of `operand` are a field, and the field's offset.
fn match_right_shift(bld: &Builder, operand: Operand, width: u32) -> Option<(Operand, u32)> {
    if let Some(extract) = bld.as_extract(operand) {
        return (width <= extract.width()).then_some((extract.source, extract.offset()));
    }
    let DefiningOp { op, a, b } = bld.info.defining_op(operand)?;
    let offset = as_u32(b).filter(|&offset| offset <= u32::BITS - width)?;
    matches!(op, Alu::UShr | Alu::SShr).then_some((a, offset))
}

/// Computes `high` again, straight into the `width` bits above those of `low`.
fn recompute_into_high_bits(
    bld: &mut Builder,
    low: Operand,
    high: Operand,
    width: u32,
) -> Option<Operand> {
    let can_recompute =
        is_vgpr(low) && !bld.info.has_multiple_uses(high) && bld.as_extract(high).is_none();
    let mut inst = bld.defining_inst(high).filter(|_| can_recompute)?.clone();
    let (opcode, detail) = with_high_dst(bld.isa, &inst, width)?;
    let result = bld.def(RegClass::V1);
    inst.defs_mut()[0] = result;
    inst.set_op(opcode);
    inst.push_operand(legalize::tied(bld, Bank::Vector, low));
    bld.push(inst.with(detail));
    Some(result.operand())
}

/// The variant of `inst` that writes above the low `width` bits of its register, and preserves
/// those.
fn with_high_dst(isa: Isa, inst: &Inst, width: u32) -> Option<(Opcode, Detail)> {
    let (opcode, detail) = (inst.opcode()?, inst.detail());
    let modifiers = detail.alu().unwrap_or_default();
    let Modifiers { neg, abs, omod, clamp, op_sel, .. } = modifiers;
    if detail.dpp().is_some() {
        return None;
    } else if opcode == v_fma_mixlo_f16 {
        return (width == 16).then_some((v_fma_mixhi_f16, detail));
    }
    let can_use_sdwa = isa.form(opcode, Encoding::Sdwa).is_some()
        && (op_sel, omod) == (0, 0)
        && opcode != v_cndmask_b32
        && rules::fits_sdwa(isa, opcode, inst.operands());
    if can_use_sdwa {
        let sdwa = detail.sdwa().unwrap_or(Sdwa::default().neg(neg).abs(abs).clamp(clamp));
        let dst_sel = if width == 16 { Select::Word1 } else { Select::Byte1 };
        return Some((opcode, sdwa.dst(dst_sel).preserve(true).into()));
    }
    let form = isa.form(opcode, Encoding::Vop3).filter(|it| it.has(Modifier::OpSel))?;
    let can_use_op_sel = (width, form.slot(Role::Dst)?.ty().bits()) == (16, 16)
        && detail.sdwa().is_none()
        && rules::fits_vop3(isa, opcode, inst.operands());
    can_use_op_sel.then(|| (opcode, modifiers.op_sel(op_sel | OP_SEL_DST).into()))
}
