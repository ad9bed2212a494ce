//! Reassociation: regroups sums, products, comparisons and selects, so that they take fewer
//! instructions or expose common subexpressions.
//!
//! These rules take an operand apart, which is profitable only if nothing else uses it. So they
//! wait for the last rebuild, in which use counts are known.
//!
//! ```text
//! %a = imul %lane, %width          %a = imul %width, %height     ; uniform
//! %b = imul %a, %height            %b = imul %lane, %a
//! ```

mod float;
mod logic;
mod select;

use self::float::{form_fma_chain, reassociate_fmul};
use self::logic::{apply_de_morgan, merge_comparisons};
use self::select::{merge_selects, reassociate_select};
use crate::builder::simplify::simplify_by_op;
use crate::builder::{AluBuilder, Rewriter};
use crate::ir::Alu::*;
use crate::ir::{Alu, Op, Type, Value};
use crate::options::Optimizations;

pub(super) fn reassociate(cx: &mut Rewriter<'_>, op: Alu, args: &[Value]) -> Option<Value> {
    let (a, b) = (args[0], args[args.len() - 1]);
    match op {
        Select => reassociate_select(cx, a, args[1], b),
        Not if cx.type_of(a) == Type::Bool => apply_de_morgan(cx, a),
        _ if args.len() != 2 || !(cx.has_one_use(a) || cx.has_one_use(b)) => None,
        _ => (merge_selects(cx, op, a, b))
            .or_else(|| reassociate_with(cx, op, a, b, false))
            .or_else(|| reassociate_with(cx, op, b, a, true)),
    }
}

/// Tries to take `inner` apart, which is the second operand if the two are `swapped`.
fn reassociate_with(
    cx: &mut Rewriter<'_>,
    op: Alu,
    inner: Value,
    other: Value,
    swapped: bool,
) -> Option<Value> {
    match (op, cx.type_of(inner)) {
        (IAdd, Type::B32) => reassociate_iadd(cx, inner, other),
        (IMul, Type::B32) => reassociate_imul(cx, inner, other),
        (UShr, Type::B32) if swapped => reassociate_shift(cx, other, inner),
        (And | Or, Type::Bool) => merge_comparisons(cx, op, inner, other),
        (FAdd, ty) if cx.allows_fast_math(ty) => form_fma_chain(cx, inner, false, other, false),
        (FSub, ty) if cx.allows_fast_math(ty) => {
            form_fma_chain(cx, inner, swapped, other, !swapped)
        }
        (FMul, ty @ Type::B32) if cx.allows_fast_math(ty) => reassociate_fmul(cx, inner, other),
        _ => None,
    }
}

/// Adds first what other sums may share, or what is loop-invariant.
fn reassociate_iadd(cx: &mut Rewriter<'_>, inner: Value, z: Value) -> Option<Value> {
    for dot in [UDot4, SDot4] {
        if let Some([x, y, zero]) = cx.match_one_use(inner, dot)
            && cx.constant_bits(zero) == Some(0)
            && cx.target().is_some_and(|target| target.dot4)
        {
            return Some(cx.ternary(dot, x, y, z));
        }
    }
    let [x, y] = cx.match_one_use(inner, IAdd)?;
    if cx.constant_bits(z).is_some() || cx.constant_bits(y).is_some() {
        return None;
    }
    let is_invariant = [x, y, z].map(|term| !cx.is_in_current_loop(term));
    let is_shared = [x, y, z].map(|term| !cx.has_one_use(term));
    let is_profitable =
        is_invariant == [true, false, true] || (is_shared == [true, false, true] && z < y);
    is_profitable.then(|| group_first(cx, IAdd, [x, z], y))
}

/// Multiplies uniform factors first, and all in one order, so that equal products are found.
fn reassociate_imul(cx: &mut Rewriter<'_>, inner: Value, z: Value) -> Option<Value> {
    let [x, y] = cx.match_one_use(inner, IMul)?;
    let rank = |value| (cx.is_likely_divergent(value), cx.constant_bits(value).is_some(), value);
    let (early, late) = if rank(x) < rank(y) { (x, y) } else { (y, x) };
    (rank(z) < rank(late)).then(|| group_first(cx, IMul, [early, z], late))
}

/// Shifts by a sum in two steps, as the fields of one word then share the first.
fn reassociate_shift(cx: &mut Rewriter<'_>, a: Value, count: Value) -> Option<Value> {
    let [first, second] = cx.match_one_use(count, IAdd)?;
    let is_profitable = cx.type_of(a) == Type::B32
        && cx.constant_bits(second).is_some()
        && !cx.has_one_use(a)
        && !cx.has_one_use(first);
    (is_profitable && cx.known_bits(first).max + cx.known_bits(second).max < 32).then(|| {
        let shifted = cx.binary(UShr, a, first);
        cx.binary(UShr, shifted, second)
    })
}

/// `op` of the pair, and then of `last`. The result is not reassociated again, so that this ends.
fn group_first(cx: &mut Rewriter<'_>, op: Alu, [x, y]: [Value; 2], last: Value) -> Value {
    let (pair, ty) = (cx.binary(op, x, y), cx.type_of(last));
    let mut args = [pair, last];
    args.sort_by_key(|&arg| (cx.constant_bits(arg).is_some(), arg));
    if cx.constant_bits(args[0]).is_some() {
        return cx.binary(op, pair, last);
    }
    let simpler = cx.may(Optimizations::SIMPLIFY).then(|| simplify_by_op(cx, op, ty, &args));
    simpler.flatten().unwrap_or_else(|| cx.build_unchanged(Op::Alu(op), ty, &args))
}
