//! 32-bit integer arithmetic: on the VALU if an operand is a VGPR, and otherwise on the SALU.
//!
//! Each result is recorded with its defining operation and an upper bound. The next operation looks
//! at both, and takes a combined or narrower instruction where there is one:
//!
//! ```text
//! %2 = v_lshlrev_b32 4, %0
//! %3 = v_add_nc_u32 %2, %1      =>      %3 = v_lshl_add_u32 %0, 4, %1
//! ```
//!
//! The first instruction stays until dead code elimination finds that nothing needs it.

use lanefold_hir::Alu;
use lanefold_ir::Operand;
use lanefold_isa::Feature;
use lanefold_isa::Opcode::{self, *};
use lanefold_legalize::rules;

use super::value_info::DefiningOp;
use super::{Builder, as_u32, bitfield, is_vgpr};

const U24_MAX: u32 = (1 << 24) - 1;

/// An operation on two 32-bit integers.
pub(crate) fn binary(bld: &mut Builder, op: Alu, a: Operand, b: Operand) -> Operand {
    let (a, b) = if op.is_commutative() && a.bits().is_some() { (b, a) } else { (a, b) };
    as_u32(b).and_then(|b| simplify(bld, op, a, b)).unwrap_or_else(|| emit_binary(bld, op, a, b))
}

/// The same with a constant as the second operand.
pub(crate) fn binary_imm(bld: &mut Builder, op: Alu, a: Operand, b: u32) -> Operand {
    binary(bld, op, a, Operand::constant(b))
}

pub(crate) fn add(bld: &mut Builder, a: Operand, b: Operand) -> Operand {
    binary(bld, Alu::IAdd, a, b)
}

/// `base + offset`, cached, since neighbouring addresses often ask for the same sum.
pub(crate) fn add_offset(bld: &mut Builder, base: Operand, offset: u32) -> Operand {
    bld.info.sum(base, offset).unwrap_or_else(|| {
        let sum = binary_imm(bld, Alu::IAdd, base, offset);
        bld.info.set_sum(base, offset, sum);
        sum
    })
}

/// An operation on one 32-bit integer.
pub(crate) fn unary(bld: &mut Builder, op: Alu, a: Operand) -> Operand {
    let zero = Operand::constant(0);
    let result = match (op, is_vgpr(a)) {
        (Alu::Not, false) => bld.salu(s_not_b32, &[a]),
        (Alu::Not, true) => bld.valu(v_not_b32, &[a]),
        (Alu::IAbs, false) => bld.salu(s_abs_i32, &[a]),
        (Alu::IAbs, true) => {
            let negated = binary(bld, Alu::ISub, zero, a);
            return binary(bld, Alu::SMax, a, negated);
        }
        (Alu::BitReverse, false) => bld.salu(s_brev_b32, &[a]),
        (Alu::BitReverse, true) => bld.valu(v_bfrev_b32, &[a]),
        (Alu::BitCount, false) => bld.salu(s_bcnt1_i32_b32, &[a]),
        (Alu::BitCount, true) => bld.valu(v_bcnt_u32_b32, &[a, zero]),
        (Alu::FindLsb, false) => bld.salu(s_ff1_i32_b32, &[a]),
        (Alu::FindLsb, true) => bld.valu(v_ffbl_b32, &[a]),
        (Alu::LeadingZeros, false) => bld.salu(s_flbit_i32_b32, &[a]),
        (Alu::LeadingZeros, true) => bld.valu(v_ffbh_u32, &[a]),
        _ => unreachable!("{op:?} is no operation on one integer"),
    };
    if op == Alu::BitCount {
        bld.set_upper_bound(result, u32::BITS);
    }
    bld.info.set_defining_op(result, DefiningOp { op, a, b: zero });
    result
}

/// Constant folding, identities, strength reduction, and masks and shifts that extract a field.
fn simplify(bld: &mut Builder, op: Alu, a: Operand, b: u32) -> Option<Operand> {
    use Alu::*;
    let folded = as_u32(a).and_then(|a| match op {
        IAdd => Some(a.wrapping_add(b)),
        IMul => Some(a.wrapping_mul(b)),
        And => Some(a & b),
        Or => Some(a | b),
        Shl => Some(a.wrapping_shl(b)),
        _ => None,
    });
    Some(match (op, b) {
        _ if folded.is_some() => Operand::constant(folded?),
        (IAdd | ISub | Or | Xor | Shl | UShr | SShr, 0) | (IMul, 1) => a,
        (IMul | UMulHi | And, 0) => Operand::constant(0),
        (IMul, _) if b.is_power_of_two() => binary_imm(bld, Shl, a, b.ilog2()),
        // A product with more than 24 bits takes four times as long as this.
        (IMul, _)
            if is_vgpr(a)
                && bld.upper_bound(a) > U24_MAX
                && (b - 1).is_power_of_two()
                && bld.isa.has(v_lshl_add_u32) =>
        {
            bld.valu(v_lshl_add_u32, &[a, Operand::constant(b.ilog2()), a])
        }
        (And, _) if b & b.wrapping_add(1) == 0 => bitfield::extend(bld, a, b.count_ones(), false),
        (UShr | SShr, 1..32) => bitfield::extract(bld, a, b, 32 - b, op == SShr),
        _ => return None,
    })
}

/// Emits `op` without simplifying it, combined with an operand's defining operation if it can be.
pub(super) fn emit_binary(bld: &mut Builder, op: Alu, a: Operand, b: Operand) -> Operand {
    let combined =
        combine(bld, op, a, b).or_else(|| combine(bld, op.is_commutative().then_some(op)?, b, a));
    let result = combined.unwrap_or_else(|| {
        let has_vgpr = is_vgpr(a) || is_vgpr(b);
        let result = if has_vgpr { emit_valu(bld, op, a, b) } else { emit_salu(bld, op, a, b) };
        bld.info.set_defining_op(result, DefiningOp { op, a, b });
        result
    });
    bld.set_upper_bound(result, result_upper_bound(bld, op, a, b).unwrap_or(u32::MAX));
    result
}

fn emit_salu(bld: &mut Builder, op: Alu, a: Operand, b: Operand) -> Operand {
    let opcode = match op {
        Alu::IAdd => s_add_i32,
        Alu::ISub => s_sub_i32,
        Alu::IMul => s_mul_i32,
        Alu::UMulHi => s_mul_hi_u32,
        Alu::SMulHi => s_mul_hi_i32,
        Alu::UMin => s_min_u32,
        Alu::UMax => s_max_u32,
        Alu::SMin => s_min_i32,
        Alu::SMax => s_max_i32,
        Alu::And => s_and_b32,
        Alu::Or => s_or_b32,
        Alu::Xor => s_xor_b32,
        Alu::Shl => s_lshl_b32,
        Alu::UShr => s_lshr_b32,
        Alu::SShr => s_ashr_i32,
        _ => unreachable!("{op:?} is no operation on two integers"),
    };
    if bld.isa.has(opcode) { bld.salu(opcode, &[a, b]) } else { emit_valu(bld, op, a, b) }
}

fn emit_valu(bld: &mut Builder, op: Alu, a: Operand, b: Operand) -> Operand {
    let carryless = bld.has(Feature::CarrylessAdd);
    let opcode = match op {
        Alu::IAdd if carryless => v_add_nc_u32,
        Alu::ISub if carryless => v_sub_nc_u32,
        Alu::IAdd => return bld.valu_with_carry(v_add_co_u32, &[a, b])[0],
        Alu::ISub => return bld.valu_with_carry(v_sub_co_u32, &[a, b])[0],
        Alu::IMul => mul24_opcodes(bld, a, b).map_or(v_mul_lo_u32, |(mul, _)| mul),
        Alu::UMulHi if bld.upper_bound(a).max(bld.upper_bound(b)) <= U24_MAX => v_mul_hi_u32_u24,
        Alu::UMulHi => v_mul_hi_u32,
        Alu::SMulHi => v_mul_hi_i32,
        Alu::UMin => v_min_u32,
        Alu::UMax => v_max_u32,
        Alu::SMin => v_min_i32,
        Alu::SMax => v_max_i32,
        Alu::And => v_and_b32,
        Alu::Or => v_or_b32,
        Alu::Xor => v_xor_b32,
        Alu::Shl => return bld.valu(v_lshlrev_b32, &[b, a]),
        Alu::UShr => return bld.valu(v_lshrrev_b32, &[b, a]),
        Alu::SShr => return bld.valu(v_ashrrev_i32, &[b, a]),
        _ => unreachable!("{op:?} is no operation on two integers"),
    };
    bld.valu(opcode, &[a, b])
}

/// The full-rate multiplication and multiply-add, if both factors fit 24 bits.
fn mul24_opcodes(bld: &Builder, a: Operand, b: Operand) -> Option<(Opcode, Opcode)> {
    let fits_i24 = |factor: Operand| {
        bld.upper_bound(factor) <= U24_MAX / 2
            || as_u32(factor).is_some_and(|bits| !bits <= U24_MAX / 2)
            || bld.as_extract(factor).is_some()
    };
    if bld.upper_bound(a).max(bld.upper_bound(b)) <= U24_MAX {
        Some((v_mul_u32_u24, v_mad_u32_u24))
    } else {
        (fits_i24(a) && fits_i24(b)).then_some((v_mul_i32_i24, v_mad_i32_i24))
    }
}

/// `op` on `inner` and `c`, as one instruction that also does the operation that defines `inner`.
fn combine(bld: &mut Builder, op: Alu, inner: Operand, c: Operand) -> Option<Operand> {
    use Alu::*;
    let defining_op @ DefiningOp { op: inner_op, a, b } = bld.info.defining_op(inner)?;
    // Computing a value again for one of its uses is free only if that keeps no more registers
    // live.
    let has_other_uses = bld.info.has_multiple_uses(inner);
    if has_other_uses && !(matches!(inner_op, Shl | IMul | Not) && b.bits().is_some()) {
        return None;
    }
    match (is_vgpr(inner), is_vgpr(c)) {
        (false, false) => return combine_salu(bld, op, defining_op, c),
        (false, true) if has_other_uses => return None,
        _ => {}
    }
    let zero = Operand::constant(0);
    let ordered = |key: fn(u32) -> i64, low, high| {
        as_u32(low).zip(as_u32(high)).is_some_and(|(low, high)| key(low) <= key(high))
    };
    let (signed, unsigned) = (|bits| i64::from(bits as i32), i64::from);
    let (opcode, sources) = match (inner_op, op) {
        (IMul, IAdd) => (mul24_opcodes(bld, a, b)?.1, [a, b, c]),
        (Shl, IAdd) if bld.isa.has(v_lshl_add_u32) => (v_lshl_add_u32, [a, b, c]),
        (Shl, IAdd) if bld.upper_bound(a) <= U24_MAX => {
            let factor = 1u32.checked_shl(as_u32(b)?).filter(|&it| it <= U24_MAX)?;
            (v_mad_u32_u24, [a, Operand::constant(factor), c])
        }
        (BitCount, IAdd) => return Some(bld.valu(v_bcnt_u32_b32, &[a, c])),
        (IAdd, IAdd) => (v_add3_u32, [a, b, c]),
        (Xor, IAdd) => (v_xad_u32, [a, b, c]),
        (IAdd, Shl) => (v_add_lshl_u32, [a, b, c]),
        (Shl, Or) => (v_lshl_or_b32, [a, b, c]),
        (And, Or) => (v_and_or_b32, [a, b, c]),
        (Or, Or) => (v_or3_b32, [a, b, c]),
        (Xor, Xor) => (v_xor3_b32, [a, b, c]),
        (Not, And) => (v_bfi_b32, [a, zero, c]),
        (Not, Or) => (v_bfi_b32, [a, c, Operand::constant(u32::MAX)]),
        (UMin, UMin) => (v_min3_u32, [a, b, c]),
        (UMax, UMax) => (v_max3_u32, [a, b, c]),
        (SMin, SMin) => (v_min3_i32, [a, b, c]),
        (SMax, SMax) => (v_max3_i32, [a, b, c]),
        (UMax, UMin) if ordered(unsigned, b, c) => (v_med3_u32, [a, b, c]),
        (UMin, UMax) if ordered(unsigned, c, b) => (v_med3_u32, [a, b, c]),
        (SMax, SMin) if ordered(signed, b, c) => (v_med3_i32, [a, b, c]),
        (SMin, SMax) if ordered(signed, c, b) => (v_med3_i32, [a, b, c]),
        (UMin, UMax) => (v_minmax_u32, [a, b, c]),
        (UMax, UMin) => (v_maxmin_u32, [a, b, c]),
        (SMin, SMax) => (v_minmax_i32, [a, b, c]),
        (SMax, SMin) => (v_maxmin_i32, [a, b, c]),
        _ => return None,
    };
    (bld.isa.has(opcode) && rules::fits_vop3(bld.isa, opcode, &sources))
        .then(|| bld.valu(opcode, &sources))
}

fn combine_salu(bld: &mut Builder, op: Alu, inner: DefiningOp, c: Operand) -> Option<Operand> {
    const SHIFT_ADDS: [Opcode; 4] =
        [s_lshl1_add_u32, s_lshl2_add_u32, s_lshl3_add_u32, s_lshl4_add_u32];
    let (opcode, sources) = match (inner.op, op) {
        (Alu::Shl, Alu::IAdd) => {
            (*SHIFT_ADDS.get(as_u32(inner.b)?.checked_sub(1)? as usize)?, [inner.a, c])
        }
        (Alu::Not, Alu::And) => (s_andn2_b32, [c, inner.a]),
        (Alu::Not, Alu::Or) => (s_orn2_b32, [c, inner.a]),
        _ => return None,
    };
    bld.isa.has(opcode).then(|| bld.salu(opcode, &sources))
}

fn result_upper_bound(bld: &Builder, op: Alu, a: Operand, b: Operand) -> Option<u32> {
    let (max_a, max_b) = (bld.upper_bound(a), bld.upper_bound(b));
    match op {
        Alu::IAdd => max_a.checked_add(max_b),
        Alu::IMul => max_a.checked_mul(max_b),
        Alu::Shl => max_a.checked_mul(1u32.checked_shl(max_b)?),
        Alu::UMulHi => Some(((u64::from(max_a) * u64::from(max_b)) >> 32) as u32),
        Alu::UShr => Some(max_a.wrapping_shr(as_u32(b).unwrap_or(0))),
        Alu::And | Alu::UMin => Some(max_a.min(max_b)),
        Alu::UMax => Some(max_a.max(max_b)),
        Alu::Or | Alu::Xor => u32::MAX.checked_shr((max_a | max_b).leading_zeros()),
        _ => None,
    }
}
