//! Rules for sums, products, quotients, minima and maxima of integers.

use super::combine_constants;
use super::compare::known_comparison;
use crate::builder::{AluBuilder, Rewriter};
use crate::ir::Alu::*;
use crate::ir::{Alu, Value};

pub(super) fn fold_arithmetic(cx: &mut Rewriter<'_>, op: Alu, a: Value, b: Value) -> Option<Value> {
    match op {
        IAdd => fold_add(cx, a, b),
        ISub => fold_subtract(cx, a, b),
        IMul => fold_multiply(cx, a, cx.constant_bits(b)?),
        UMulHi => {
            let factor =
                cx.constant_bits(b).filter(|&factor| factor.is_power_of_two() && factor > 1)?;
            Some(cx.binary_with(UShr, a, (cx.type_of(a).bits() - factor.ilog2()).into()))
        }
        UDiv | URem => fold_divide(cx, op, a, b),
        SMod if cx.constant_bits(b).is_some_and(u64::is_power_of_two) && cx.is_non_negative(b) => {
            Some(cx.binary(URem, a, b))
        }
        SDiv | SRem | SMod if cx.is_non_negative(a) && cx.is_non_negative(b) => {
            Some(cx.binary(if op == SDiv { UDiv } else { URem }, a, b))
        }
        UMin | UMax | SMin | SMax => fold_min_max(cx, op, a, b),
        _ => None,
    }
}

fn fold_add(cx: &mut Rewriter<'_>, a: Value, b: Value) -> Option<Value> {
    if let Some(constant) = cx.constant_bits(b) {
        if let Some([minuend, x]) = cx.match_op(a, ISub)
            && cx.constant_bits(minuend).is_some()
        {
            let minuend = cx.binary(IAdd, minuend, b);
            return Some(cx.binary(ISub, minuend, x));
        }
        return if constant == 0 { Some(a) } else { combine_constants(cx, IAdd, a, b) };
    }
    for (x, y) in [(a, b), (b, a)] {
        match cx.match_op(y, ISub) {
            Some([minuend, subtrahend]) if subtrahend == x => return Some(minuend),
            Some([zero, negated]) if cx.constant_bits(zero) == Some(0) => {
                return Some(cx.binary(ISub, x, negated));
            }
            _ => {}
        }
    }
    let ((x, first), (y, second)) = (as_multiple(cx, a), as_multiple(cx, b));
    (x == y && a != b).then(|| cx.binary_with(IMul, x, first.wrapping_add(second)))
}

fn fold_subtract(cx: &mut Rewriter<'_>, a: Value, b: Value) -> Option<Value> {
    if let Some(constant) = cx.constant_bits(b) {
        return Some(cx.binary_with(IAdd, a, constant.wrapping_neg()));
    }
    if a == b {
        return Some(cx.zero_like(a));
    }
    if let Some(other) = cx.other_operand(a, IAdd, b) {
        return Some(other);
    }
    if let Some(other) = cx.other_operand(b, IAdd, a) {
        let zero = cx.zero_like(a);
        return Some(cx.binary(ISub, zero, other));
    }
    if let Some((x, mask)) = cx.match_with_constant(b, And)
        && x == a
    {
        return Some(cx.binary_with(And, a, !mask));
    }
    if let (Some(minuend), Some((x, term))) = (cx.constant_bits(a), cx.match_with_constant(b, IAdd))
    {
        let minuend = cx.constant(cx.type_of(a), minuend.wrapping_sub(term));
        return Some(cx.binary(ISub, minuend, x));
    }
    match cx.match_op(b, ISub)? {
        [minuend, x] if minuend == a => Some(x),
        [zero, x] if cx.constant_bits(zero) == Some(0) => Some(cx.binary(IAdd, a, x)),
        _ => None,
    }
}

fn fold_multiply(cx: &mut Rewriter<'_>, a: Value, factor: u64) -> Option<Value> {
    if let Some((x, first)) = cx.as_scaled(a) {
        return Some(cx.binary_with(IMul, x, first.wrapping_mul(factor)));
    }
    if factor == cx.type_of(a).mask() {
        let zero = cx.zero_like(a);
        return Some(cx.binary(ISub, zero, a));
    }
    match factor {
        0 => Some(cx.zero_like(a)),
        _ => factor.is_power_of_two().then(|| cx.binary_with(Shl, a, factor.ilog2().into())),
    }
}

fn fold_divide(cx: &mut Rewriter<'_>, op: Alu, a: Value, b: Value) -> Option<Value> {
    if cx.constant_bits(a) == Some(0) {
        return Some(a);
    }
    let divisor = cx.constant_bits(b).filter(|&divisor| divisor > 0)?;
    if divisor.is_power_of_two() {
        let (op, by) = if op == UDiv { (UShr, divisor.ilog2().into()) } else { (And, divisor - 1) };
        return Some(cx.binary_with(op, a, by));
    }
    if cx.known_bits(a).max < divisor {
        return Some(if op == UDiv { cx.zero_like(a) } else { a });
    }
    let (x, factor) = cx.as_nuw_multiple(a).filter(|(_, factor)| factor % divisor == 0)?;
    Some(cx.binary_with(IMul, x, if op == UDiv { factor / divisor } else { 0 }))
}

fn fold_min_max(cx: &mut Rewriter<'_>, op: Alu, a: Value, b: Value) -> Option<Value> {
    let at_most = if matches!(op, UMin | UMax) { ULe } else { SLe };
    for (low, high) in [(a, b), (b, a)] {
        if known_comparison(cx, at_most, low, high) == Some(true) {
            return Some(if matches!(op, UMin | SMin) { low } else { high });
        }
        if cx.other_operand(low, op, high).is_some() {
            return Some(low);
        }
    }
    combine_constants(cx, op, a, b)
}

fn as_multiple(cx: &Rewriter<'_>, value: Value) -> (Value, u64) {
    cx.as_scaled(value).unwrap_or((value, 1))
}
