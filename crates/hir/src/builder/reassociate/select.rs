//! Moves selects to where fewer of them are needed.

use smallvec::SmallVec;

use crate::builder::{AluBuilder, Rewriter};
use crate::ir::Alu::*;
use crate::ir::{Alu, Type, Value};

pub(super) fn reassociate_select(
    cx: &mut Rewriter<'_>,
    condition: Value,
    a: Value,
    b: Value,
) -> Option<Value> {
    (sink_select_into_operand(cx, condition, a, b))
        .or_else(|| merge_nested_selects(cx, condition, a, b, true))
        .or_else(|| merge_nested_selects(cx, condition, b, a, false))
        .or_else(|| select_factor(cx, condition, a, b, true))
        .or_else(|| select_factor(cx, condition, b, a, false))
}

/// Makes one select of two that both may give `common`. The `inner` one is taken where the
/// condition is `taken_if`.
fn merge_nested_selects(
    cx: &mut Rewriter<'_>,
    condition: Value,
    inner: Value,
    common: Value,
    taken_if: bool,
) -> Option<Value> {
    let [other, then, otherwise] = cx.match_one_use(inner, Select)?;
    let same_divergence = cx.is_likely_divergent(condition) == cx.is_likely_divergent(other);
    let (op, then, otherwise) = match taken_if {
        true if otherwise == common => (And, then, common),
        false if then == common => (Or, common, otherwise),
        _ => return None,
    };
    same_divergence.then(|| {
        let joined = cx.binary(op, condition, other);
        cx.select(joined, then, otherwise)
    })
}

/// Makes one select of two on the same condition, if one arm of the result is a constant.
pub(super) fn merge_selects(cx: &mut Rewriter<'_>, op: Alu, a: Value, b: Value) -> Option<Value> {
    let [condition, a_true, a_false] = cx.match_one_use(a, Select)?;
    let [other, b_true, b_false] = cx.match_one_use(b, Select)?;
    let arms = [[a_true, b_true], [a_false, b_false]];
    let is_constant = |arm: &[Value; 2]| arm.iter().all(|&arg| cx.constant_bits(arg).is_some());
    (condition == other && arms.iter().any(is_constant)).then(|| {
        let [then, otherwise] = arms.map(|arm| cx.alu(op, &arm));
        cx.select(condition, then, otherwise)
    })
}

/// Makes one select of two that zero a factor of each of `a` and `b` on the same condition.
pub(super) fn merge_zeroing_selects(cx: &mut Rewriter<'_>, a: Value, b: Value) -> Option<Value> {
    let ((a_select, a_rest), (b_select, b_rest)) =
        (as_select_times(cx, a)?, as_select_times(cx, b)?);
    let [condition, mut then, mut otherwise] = cx.match_op(a_select, Select)?;
    let [other, b_then, b_otherwise] = cx.match_op(b_select, Select)?;
    let (product, factor) =
        match [then, otherwise, b_then, b_otherwise].map(|v| cx.constant_bits(v)) {
            _ if condition != other => return None,
            [Some(0), _, Some(0), _] => (&mut otherwise, b_otherwise),
            [_, Some(0), _, Some(0)] => (&mut then, b_then),
            _ => return None,
        };
    let [a, b] = [(*product, a_rest), (factor, b_rest)]
        .map(|(x, rest)| rest.map_or(x, |rest| cx.binary(FMul, x, rest)));
    *product = cx.binary(FMul, a, b);
    Some(cx.select(condition, then, otherwise))
}

/// `value` as a select, times another factor if there is one.
fn as_select_times(cx: &Rewriter<'_>, value: Value) -> Option<(Value, Option<Value>)> {
    let is_select = |value| cx.match_one_use::<3>(value, Select).is_some();
    let Some([a, b]) = cx.match_one_use(value, FMul) else {
        return is_select(value).then_some((value, None));
    };
    [(a, Some(b)), (b, Some(a))].into_iter().find(|&(select, _)| is_select(select))
}

/// Selects between a shared factor and 1, not between `x` and its `product`, which is taken where
/// the condition is `taken_if`. The components of a vector then share the select.
fn select_factor(
    cx: &mut Rewriter<'_>,
    condition: Value,
    product: Value,
    x: Value,
    taken_if: bool,
) -> Option<Value> {
    cx.match_one_use::<2>(product, FMul).filter(|_| cx.allows_fast_math(cx.type_of(x)))?;
    let factor = cx.other_operand(product, FMul, x).filter(|&it| it != x && !cx.has_one_use(it))?;
    cx.constant_bits(factor).is_none().then(|| {
        let one = cx.float(cx.type_of(x), 1.0);
        let [then, otherwise] = if taken_if { [factor, one] } else { [one, factor] };
        let chosen = cx.select(condition, then, otherwise);
        cx.expect_uses(chosen, 2);
        cx.binary(FMul, x, chosen)
    })
}

/// Selects between the operands in which two like operations differ, not between their results.
fn sink_select_into_operand(
    cx: &mut Rewriter<'_>,
    condition: Value,
    a: Value,
    b: Value,
) -> Option<Value> {
    let op = cx.defining_op(a).filter(|&op| cx.defining_op(b) == Some(op))?;
    let is_free = matches!(op, FNeg | FAbs) || op.is_conversion();
    let is_foldable = |value| cx.has_one_use(value) && !cx.is_exact(value);
    if is_free || op == Select || !is_foldable(a) || !is_foldable(b) || cx.builds_exact() {
        return None;
    }
    let mut args = SmallVec::<[Value; 3]>::from_slice(cx.operands(a));
    let mut others = SmallVec::<[Value; 3]>::from_slice(cx.operands(b));
    if op.is_commutative() && (args[0] == others[1] || args[1] == others[0]) {
        others.swap(0, 1);
    }
    let mut differing = (0..args.len()).filter(|&index| args[index] != others[index]);
    let index = differing.next().filter(|_| differing.next().is_none())?;
    let is_word = |value| cx.type_of(value) == Type::B32;
    if !is_word(args[index]) || !is_word(others[index]) || op.is_comparison() {
        return None;
    }
    args[index] = cx.select(condition, args[index], others[index]);
    // A select between constants would be taken apart again.
    cx.expect_uses(args[index], 2);
    Some(cx.compute(op, cx.type_of(a), &args))
}
