//! Rules for conversions.

use crate::builder::{AluBuilder, Rewriter};
use crate::ir::Alu::*;
use crate::ir::{Alu, Type, Value};

pub(super) fn fold_conversion(
    cx: &mut Rewriter<'_>,
    op: Alu,
    ty: Type,
    args: &[Value],
) -> Option<Value> {
    let a = args[0];
    if op == Pack {
        return fold_pack(cx, ty, a, args[1]);
    }
    if op == SignExtend && cx.is_non_negative(a) {
        return Some(cx.convert(ZeroExtend, ty, a));
    }
    if op == SToF && cx.is_non_negative(a) {
        return Some(cx.convert(UToF, ty, a));
    }
    let inner = cx.defining_op(a)?;
    let (x, last) = (cx.operands(a)[0], *cx.operands(a).last()?);
    let (from, origin) = (cx.type_of(a), cx.type_of(x));
    let is_word = ty == Type::B32 && origin == Type::B32;
    Some(match (op, inner) {
        (Truncate, ZeroExtend | SignExtend) => cx.convert(inner, ty, x),
        (Truncate, Truncate | Pack) => cx.convert(Truncate, ty, x),
        (Truncate, And | Or | Xor | IAdd | ISub)
            if (from, ty) == (Type::B64, Type::B32)
                && is_cheap_to_narrow(cx, a)
                && cx.has_one_use(a) =>
        {
            let [x, y] = [x, last].map(|wide| cx.convert(Truncate, ty, wide));
            cx.binary(inner, x, y)
        }
        (Truncate, And) if !cx.constant_bits(last)? & ty.mask() == 0 => cx.convert(op, ty, x),
        (Truncate, UShr | SShr) if from == Type::B64 && cx.constant_bits(last)? >= 32 => {
            let high = cx.unary(High, x);
            let shifted = cx.binary_with(inner, high, cx.constant_bits(last)? - 32);
            cx.convert(Truncate, ty, shifted)
        }
        (High, Pack) => last,
        (High, SignExtend) if origin == ty && ty == Type::B32 => cx.binary_with(SShr, x, 31),
        (ZeroExtend | SignExtend, ZeroExtend) | (SignExtend, SignExtend) => {
            cx.convert(inner, ty, x)
        }
        (ZeroExtend, Truncate) if is_word => cx.binary_with(And, x, from.mask()),
        (SignExtend, Truncate) if is_word => cx.bit_field_extract(SBfe, x, 0, from.bits()),
        (ZeroExtend | SignExtend, Truncate | High) if ty == Type::B32 && origin == Type::B16 => {
            let whole = cx.convert(ZeroExtend, ty, x);
            let field = if op == ZeroExtend { UBfe } else { SBfe };
            cx.bit_field_extract(field, whole, if inner == High { 8 } else { 0 }, 8)
        }
        (ZeroExtend, High) if is_word => cx.binary_with(UShr, x, 16),
        (SignExtend, High) if is_word => cx.binary_with(SShr, x, 16),
        (FToU | FToS, FTrunc) => cx.convert(op, ty, x),
        (FConvert, FConvert) if origin == ty && from > ty && cx.may_keep_denormals(ty) => x,
        _ => return None,
    })
}

/// Whether narrowing `value` ends at its operands. Along a chain it would be done many times over.
fn is_cheap_to_narrow(cx: &Rewriter<'_>, value: Value) -> bool {
    let mut ops = cx.operands(value).iter().map(|&arg| cx.defining_op(arg));
    !ops.any(|defining_op| matches!(defining_op, Some(And | Or | Xor | IAdd | ISub)))
}

fn fold_pack(cx: &mut Rewriter<'_>, ty: Type, low: Value, high: Value) -> Option<Value> {
    if cx.constant_bits(high) == Some(0) {
        return Some(cx.convert(ZeroExtend, ty, low));
    }
    let [whole] = cx.match_op(high, High)?;
    if ty == Type::B32 && cx.constant_bits(low) == Some(0) {
        return Some(cx.binary_with(And, whole, !Type::B16.mask()));
    }
    (cx.match_op(low, Truncate)? == [whole]).then_some(whole)
}
