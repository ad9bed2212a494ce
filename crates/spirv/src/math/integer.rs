//! Bit fields, saturation and dot products of integers.

use lanefold_hir::{Alu, AluBuilder, Builder, Type, Value};

use super::packing;

/// The bits of `set` where `mask` has ones, and of `clear` elsewhere.
pub(crate) fn bit_select(b: &mut Builder, mask: Value, set: Value, clear: Value) -> Value {
    if b.type_of(mask) == Type::B32 {
        return b.ternary(Alu::BitSelect, mask, set, clear);
    }
    let others = b.unary(Alu::Not, mask);
    let (set, clear) = (b.binary(Alu::And, set, mask), b.binary(Alu::And, clear, others));
    b.binary(Alu::Or, set, clear)
}

/// Widens or narrows an integer.
pub(crate) fn resize(b: &mut Builder, ty: Type, signed: bool, x: Value) -> Value {
    b.convert(if signed { Alu::SignExtend } else { Alu::ZeroExtend }, ty, x)
}

/// The 32-bit integer that is nearest to the signed `x`.
pub(crate) fn saturate_to_word(b: &mut Builder, mut x: Value) -> Value {
    if b.type_of(x) == Type::B64 {
        x = b.binary_with(Alu::SMax, x, i32::MIN as u64);
        x = b.binary_with(Alu::SMin, x, i32::MAX as u64);
    }
    resize(b, Type::B32, true, x)
}

pub(crate) fn sign(b: &mut Builder, x: Value) -> Value {
    let above_low = b.binary_with(Alu::SMax, x, u64::MAX);
    b.binary_with(Alu::SMin, above_low, 1)
}

/// 1 or 0, as an integer of type `ty`.
pub(crate) fn from_bool(b: &mut Builder, ty: Type, condition: Value) -> Value {
    let (one, zero) = (b.constant(ty, 1), b.constant(ty, 0));
    b.select(condition, one, zero)
}

/// The `count` bits of `base` from `offset` on. The count may be 0, or the whole width.
pub(crate) fn extract(b: &mut Builder, signed: bool, [base, offset, count]: [Value; 3]) -> Value {
    let ty = b.type_of(base);
    if ty == Type::B32 {
        let field = b.ternary(if signed { Alu::SBfe } else { Alu::UBfe }, base, offset, count);
        return select_if_full_width(b, count, field, base);
    }
    let width = b.u32(ty.bits());
    let unused_bits = b.binary(Alu::ISub, width, count);
    let above = b.binary(Alu::ISub, unused_bits, offset);
    let left_aligned = b.binary(Alu::Shl, base, above);
    let field = b.binary(if signed { Alu::SShr } else { Alu::UShr }, left_aligned, unused_bits);
    let (is_empty, zero) = (b.binary_with(Alu::IEq, count, 0), b.constant(ty, 0));
    b.select(is_empty, zero, field)
}

/// `base`, with the low `count` bits of `field` from `offset` on.
pub(crate) fn insert(b: &mut Builder, [base, field, offset, count]: [Value; 4]) -> Value {
    let one = b.constant(b.type_of(base), 1);
    let limit = b.binary(Alu::Shl, one, count);
    let ones = b.binary(Alu::ISub, limit, one);
    let (mask, moved) = (b.binary(Alu::Shl, ones, offset), b.binary(Alu::Shl, field, offset));
    let merged = bit_select(b, mask, moved, base);
    select_if_full_width(b, count, merged, field)
}

/// Shifts take their count modulo the width, so a field that fills the integer needs its own case.
fn select_if_full_width(b: &mut Builder, count: Value, partial: Value, whole: Value) -> Value {
    let is_partial = b.binary_with(Alu::ULt, count, b.type_of(whole).bits().into());
    b.select(is_partial, partial, whole)
}

pub(crate) fn add_saturating(b: &mut Builder, signed: bool, x: Value, y: Value) -> Value {
    let (ty, sum) = (b.type_of(x), b.binary(Alu::IAdd, x, y));
    if !signed {
        let (overflows, greatest) = (b.binary(Alu::ULt, sum, x), b.constant(ty, u64::MAX));
        return b.select(overflows, greatest, sum);
    }
    let (is_negative, is_less) = (b.binary_with(Alu::SLt, y, 0), b.binary(Alu::SLt, sum, x));
    let overflows = b.binary(Alu::Xor, is_negative, is_less);
    let (least, greatest) = (b.constant(ty, ty.sign_bit()), b.constant(ty, ty.sign_bit() - 1));
    let limit = b.select(is_negative, least, greatest);
    b.select(overflows, limit, sum)
}

/// The dot product, of type `ty`, of two vectors that are each signed or not.
pub(crate) fn dot(b: &mut Builder, ty: Type, signed: [bool; 2], [x, y]: [&[Value]; 2]) -> Value {
    if x.len() == 4 && b.type_of(x[0]) == Type::B8 {
        let words = [x, y].map(|bytes| packing::pack_bits(b, bytes));
        return dot_of_bytes(b, ty, signed, words);
    }
    x.iter().zip(y).fold(b.constant(ty, 0), |sum, (&x, &y)| {
        let (x, y) = (resize(b, ty, signed[0], x), resize(b, ty, signed[1], y));
        let product = b.binary(Alu::IMul, x, y);
        b.binary(Alu::IAdd, sum, product)
    })
}

/// Likewise for the four bytes of two words. If only one is signed, it is the first.
pub(crate) fn dot_of_bytes(
    b: &mut Builder,
    ty: Type,
    signed: [bool; 2],
    [x, y]: [Value; 2],
) -> Value {
    const HIGH_BITS: u32 = u32::from_ne_bytes([0x80; 4]);
    let zero = b.u32(0);
    let dot = match signed {
        [false, _] => b.ternary(Alu::UDot4, x, y, zero),
        [true, true] => b.ternary(Alu::SDot4, x, y, zero),
        // Flipping the high bit of a signed byte adds 128 to it, which is then taken off again.
        [true, false] => {
            let bias = b.u32(HIGH_BITS);
            let biased = b.binary(Alu::Xor, x, bias);
            let [sum, excess] = [biased, bias].map(|x| b.ternary(Alu::UDot4, x, y, zero));
            b.binary(Alu::ISub, sum, excess)
        }
    };
    resize(b, ty, signed[0], dot)
}
