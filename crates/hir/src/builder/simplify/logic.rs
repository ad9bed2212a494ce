//! Rules for booleans and selects.

use super::bits::fold_bitwise;
use crate::builder::{AluBuilder, Rewriter};
use crate::ir::Alu::*;
use crate::ir::{Alu, Denormals, Type, Value};

pub(super) fn fold_not(cx: &mut Rewriter<'_>, a: Value) -> Option<Value> {
    if let Some([x]) = cx.match_op(a, Not) {
        return Some(x);
    }
    if cx.type_of(a) == Type::Bool
        && let Some(truth) = cx.known_condition(a)
    {
        return Some(cx.bool(!truth));
    }
    let comparison = cx.defining_op(a)?;
    let (negated, swaps) = comparison.negated()?;
    let [x, y] = cx.match_op(a, comparison)?;
    let was_exact = cx.set_exact(cx.is_exact(a));
    let result = if swaps { cx.binary(negated, y, x) } else { cx.binary(negated, x, y) };
    cx.set_exact(was_exact);
    Some(result)
}

pub(super) fn fold_logic(cx: &mut Rewriter<'_>, op: Alu, a: Value, b: Value) -> Option<Value> {
    for (x, y) in [(a, b), (b, a)] {
        match (op, cx.known_condition(y)) {
            (And, Some(true)) | (Or | Xor, Some(false)) => return Some(x),
            (Xor, Some(true)) => return Some(cx.unary(Not, x)),
            (_, Some(truth)) => return Some(cx.bool(truth)),
            _ if are_opposite(cx, x, y) => return Some(cx.bool(op != And)),
            (And | Or, _) => {}
            _ => continue,
        }
        let dual = if op == And { Or } else { And };
        if cx.other_operand(x, dual, y).is_some() {
            return Some(y);
        }
        // `y || (!y && z)` is `y || z`, which is how a short circuit ends up.
        if let Some([p, q]) = cx.match_op(x, dual) {
            for (opposite, z) in [(p, q), (q, p)] {
                if are_opposite(cx, opposite, y) {
                    return Some(cx.binary(op, y, z));
                }
            }
        }
    }
    fold_bitwise(cx, op, a, b)
}

pub(super) fn fold_select(
    cx: &mut Rewriter<'_>,
    condition: Value,
    a: Value,
    b: Value,
) -> Option<Value> {
    if let Some(truth) = cx.known_condition(condition) {
        return Some(if truth { a } else { b });
    }
    if a == b || cx.is_undef(b) {
        return Some(a);
    }
    if cx.is_undef(a) {
        return Some(b);
    }
    if let Some([opposite]) = cx.match_op(condition, Not) {
        return Some(cx.select(opposite, b, a));
    }
    match [a, b].map(|arm| cx.match_op(arm, Select)) {
        [Some([inner, x, _]), _] if inner == condition => Some(cx.select(condition, x, b)),
        [_, Some([inner, _, y])] if inner == condition => Some(cx.select(condition, a, y)),
        _ if cx.type_of(a) == Type::Bool => select_as_logic(cx, condition, a, b),
        _ => select_as_min_max(cx, condition, a, b),
    }
}

fn select_as_logic(cx: &mut Rewriter<'_>, condition: Value, a: Value, b: Value) -> Option<Value> {
    let known = |arm, taken_if| cx.known_condition(arm).or((arm == condition).then_some(taken_if));
    let (op, negates, other) = match (known(a, true), known(b, false)) {
        (Some(true), _) => (Or, false, b),
        (_, Some(false)) => (And, false, a),
        (Some(false), _) => (And, true, b),
        (_, Some(true)) => (Or, true, a),
        _ if are_opposite(cx, a, condition) => (And, true, b),
        _ if are_opposite(cx, b, condition) => (Or, true, a),
        _ => return None,
    };
    let condition = if negates { cx.unary(Not, condition) } else { condition };
    Some(cx.binary(op, condition, other))
}

/// Turns a select between the two values that were compared into a minimum or a maximum.
fn select_as_min_max(cx: &mut Rewriter<'_>, condition: Value, a: Value, b: Value) -> Option<Value> {
    let comparison = cx.defining_op(condition)?;
    let compared = cx.match_op(condition, comparison)?;
    // Lowering turns the 64-bit ones back.
    if (compared != [a, b] && compared != [b, a]) || cx.type_of(a) != Type::B32 {
        return None;
    }
    let [least, most] = match comparison {
        IEq => return Some(b),
        INe => return Some(a),
        ULt | ULe => [UMin, UMax],
        SLt | SLe => [SMin, SMax],
        FLt | FLe | FLtU | FLeU
            if cx.allows_fast_math(Type::B32)
                && !cx.is_exact(condition)
                && survives_min_max(cx, a)
                && survives_min_max(cx, b) =>
        {
            [FMin, FMax]
        }
        _ => return None,
    };
    Some(cx.binary(if compared == [a, b] { least } else { most }, a, b))
}

/// A select keeps a denormal single, which a minimum or a maximum may flush. That cannot matter if
/// the value comes from an operation that may flush it too.
fn survives_min_max(cx: &Rewriter<'_>, value: Value) -> bool {
    let may_flush =
        |op: Alu| op.is_float() && op != FFrexpExponent || matches!(op, UToF | SToF | FConvert);
    cx.float_controls().single.denormals == Denormals::Preserve
        || cx.float_constant(value).is_some_and(|it| !(it as f32).is_subnormal())
        || cx.defining_op(value).is_some_and(may_flush)
}

/// Whether `a` is the negation of `b`.
fn are_opposite(cx: &Rewriter<'_>, a: Value, b: Value) -> bool {
    let negated = || {
        let comparison = cx.defining_op(b)?;
        let ((negated, swaps), [x, y]) = (comparison.negated()?, cx.match_op(b, comparison)?);
        Some(cx.match_op(a, negated)? == if swaps { [y, x] } else { [x, y] })
    };
    cx.match_op(a, Not) == Some([b]) || negated() == Some(true)
}
