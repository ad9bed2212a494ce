//! Rules for comparisons of integers.

use crate::builder::{AluBuilder, Rewriter};
use crate::ir::Alu::*;
use crate::ir::{Alu, Type, Value};

pub(super) fn fold_comparison(cx: &mut Rewriter<'_>, op: Alu, a: Value, b: Value) -> Option<Value> {
    if let Some(truth) = known_comparison(cx, op, a, b) {
        return Some(cx.bool(truth));
    }
    match (op, cx.constant_bits(a), cx.constant_bits(b)) {
        (SLt | SLe, ..) if cx.is_non_negative(a) && cx.is_non_negative(b) => {
            Some(cx.binary(if op == SLt { ULt } else { ULe }, a, b))
        }
        (IEq | INe | ULt | ULe, ..) if [a, b].iter().all(|&it| fits_32_bits(cx, it)) => {
            let [a, b] = [a, b].map(|wide| cx.convert(Truncate, Type::B32, wide));
            Some(cx.binary(op, a, b))
        }
        (ULt, Some(0), _) | (ULe, Some(1), _) => Some(cx.binary_with(INe, b, 0)),
        (ULe, _, Some(0)) | (ULt, _, Some(1)) => Some(cx.binary_with(IEq, a, 0)),
        (ULt, _, Some(limit)) => {
            let [x, term] = cx.as_nuw_sum(a)?;
            Some(cx.binary_with(ULt, x, limit.saturating_sub(cx.constant_bits(term)?)))
        }
        (IEq | INe, _, Some(constant)) => fold_equality(cx, op, a, constant),
        _ => None,
    }
}

fn fits_32_bits(cx: &Rewriter<'_>, value: Value) -> bool {
    cx.type_of(value) == Type::B64 && cx.known_bits(value).max <= Type::B32.mask()
}

fn fold_equality(cx: &mut Rewriter<'_>, op: Alu, a: Value, constant: u64) -> Option<Value> {
    if let Some((x, term)) = cx.match_with_constant(a, IAdd) {
        return Some(cx.binary_with(op, x, constant.wrapping_sub(term)));
    }
    let [x, y] = cx.match_op(a, ISub).or(cx.match_op(a, Xor))?;
    (constant == 0).then(|| cx.binary(op, x, y))
}

/// The result of a comparison, if the operands' known bits decide it.
pub(super) fn known_comparison(cx: &Rewriter<'_>, op: Alu, a: Value, b: Value) -> Option<bool> {
    if a == b {
        return Some(matches!(op, IEq | ULe | SLe));
    }
    if matches!(op, IEq | INe) {
        let (range, constant) = (cx.known_bits(a), cx.constant_bits(b)?);
        return (constant > range.max || constant & !range.maybe_set != 0).then_some(op == INe);
    }
    let [(a_least, a_most), (b_least, b_most)] =
        [a, b].map(|value| bounds(cx, value, matches!(op, SLt | SLe)));
    let margin = i128::from(matches!(op, ULt | SLt));
    (a_most + margin <= b_least).then_some(true).or((a_least + margin > b_most).then_some(false))
}

fn bounds(cx: &Rewriter<'_>, value: Value, signed: bool) -> (i128, i128) {
    let ty = cx.type_of(value);
    match cx.constant_bits(value) {
        Some(bits) if signed => (ty.signed(bits).into(), ty.signed(bits).into()),
        Some(bits) => (bits.into(), bits.into()),
        None if signed && !cx.is_non_negative(value) => {
            (-i128::from(ty.sign_bit()), i128::from(ty.sign_bit() - 1))
        }
        None => (0, cx.known_bits(value).max.into()),
    }
}
