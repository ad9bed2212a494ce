//! Merges comparisons, and moves negations into them.

use crate::builder::{AluBuilder, Rewriter};
use crate::ir::Alu::*;
use crate::ir::{Alu, Op, Type, Value};

/// How deep into a condition a negation is moved.
const NEGATION_DEPTH: u32 = 4;

/// Negates the comparisons in `condition` instead, if nothing else uses them.
pub(super) fn apply_de_morgan(cx: &mut Rewriter<'_>, condition: Value) -> Option<Value> {
    let op = cx.defining_op(condition).filter(|op| matches!(op, And | Or))?;
    let leaves = cx.match_op::<2>(condition, op)?;
    is_free_to_invert(cx, condition, NEGATION_DEPTH).then(|| {
        let negated = leaves.map(|leaf| cx.unary(Not, leaf));
        cx.alu(if op == And { Or } else { And }, &negated)
    })
}

fn is_free_to_invert(cx: &Rewriter<'_>, value: Value, depth: u32) -> bool {
    let Op::Alu(op) = cx.op(value) else { return false };
    let mut operands = cx.operands(value).iter();
    cx.has_one_use(value)
        && cx.is_in_current_loop(value)
        && match op {
            And | Or => depth > 0 && operands.all(|&it| is_free_to_invert(cx, it, depth - 1)),
            _ => op == Not || op.is_comparison(),
        }
}

/// Makes one comparison of two that `op` combines, if they share an operand.
pub(super) fn merge_comparisons(
    cx: &mut Rewriter<'_>,
    op: Alu,
    a: Value,
    b: Value,
) -> Option<Value> {
    let test = cx.defining_op(a).filter(|test| test.is_comparison())?;
    let ([a_low, a_high], [b_low, b_high]) =
        (cx.match_one_use(a, test)?, cx.match_one_use(b, test)?);
    let same_divergence = cx.is_likely_divergent(a) == cx.is_likely_divergent(b);
    if !same_divergence
        || cx.type_of(a_low) != Type::B32
        || (test.is_float() && !cx.allows_fast_math(Type::B32))
    {
        return None;
    }
    // A minimum or a maximum ignores a NaN, as these combinations do.
    let [least, most] = match (test, op) {
        (ULt | ULe, _) => [UMin, UMax],
        (SLt | SLe, _) => [SMin, SMax],
        (FLt | FLe, Or) | (FLtU | FLeU, And) => [FMin, FMax],
        (IEq, And) | (INe, Or) if a_high == b_high && cx.constant_bits(a_high) == Some(0) => {
            let either = cx.binary(Or, a_low, b_low);
            return Some(cx.binary(test, either, a_high));
        }
        _ => return None,
    };
    let [of_lows, of_highs] = if op == Or { [least, most] } else { [most, least] };
    let [low, high] = if a_high == b_high {
        [cx.binary(of_lows, a_low, b_low), a_high]
    } else if a_low == b_low {
        [a_low, cx.binary(of_highs, a_high, b_high)]
    } else if (test, a_low, cx.constant_bits(a_high), cx.constant_bits(b_low))
        == (FLt, b_high, Some(0), Some(1_f32.to_bits().into()))
    {
        let clamped = cx.unary(FSaturate, a_low);
        return Some(cx.binary(FNe, clamped, a_low));
    } else {
        return None;
    };
    Some(cx.binary(test, low, high))
}
