//! Algebraic simplification, like LLVM's InstCombine: finds a cheaper form of an operation before
//! it is built.
//!
//! Operands have been simplified already, so a rule looks only a step or two down. What it builds
//! is simplified again. That ends because every rule leads towards a canonical form: constants
//! stand on the right and combine there, negations move outwards, and nothing is ever narrowed to a
//! width that lowering would widen again.
//!
//! ```text
//! %a = iadd %x, 3
//! %b = iadd %a, 4          %b = iadd %x, 7
//! %c = imul %b, 8          %c = shl %b, 3
//! ```

mod arithmetic;
mod bits;
mod compare;
mod convert;
mod float;
mod logic;

use self::arithmetic::fold_arithmetic;
use self::bits::{fold_bit_field, fold_bitwise, fold_shift};
use self::compare::{fold_comparison, known_comparison};
use self::convert::fold_conversion;
use self::float::fold_float;
pub(super) use self::float::precise_constant;
use self::logic::{fold_logic, fold_not, fold_select};
use crate::builder::{AluBuilder, Rewriter, ValueList};
use crate::ir::Alu::*;
use crate::ir::{Alu, MultiAlu, Type, Value};

/// A simpler way to compute `op`, if there is one. Not all of the operands are constants.
pub(super) fn simplify(cx: &mut Rewriter<'_>, op: Alu, ty: Type, args: &[Value]) -> Option<Value> {
    if op != Select
        && let Some(folded) = fold_into_select(cx, op, ty, args)
    {
        return Some(folded);
    }
    simplify_by_op(cx, op, ty, args)
}

/// The results of a multi-result operation as plain arithmetic, if its carry is known.
pub(super) fn simplify_multi_alu(
    cx: &mut Rewriter<'_>,
    op: MultiAlu,
    [a, b]: [Value; 2],
) -> Option<ValueList> {
    let carry = match op {
        MultiAlu::IAddCarry => cx.is_nuw_add(a, b).then_some(false)?,
        MultiAlu::ISubBorrow => known_comparison(cx, ULt, a, b)?,
    };
    Some(ValueList::from_slice(&[cx.binary(op.first_result(), a, b), cx.bool(carry)]))
}

/// Tries the rules that belong to `op` itself.
pub(super) fn simplify_by_op(
    cx: &mut Rewriter<'_>,
    op: Alu,
    ty: Type,
    args: &[Value],
) -> Option<Value> {
    match (op, args) {
        (Select, &[condition, a, b]) => fold_select(cx, condition, a, b),
        _ if op.is_float() => fold_float(cx, op, args),
        _ if op.is_conversion() => fold_conversion(cx, op, ty, args),
        (_, &[a, b]) if op.is_comparison() => fold_comparison(cx, op, a, b),
        (Not, &[a]) => fold_not(cx, a),
        (_, &[a, b]) if ty == Type::Bool => fold_logic(cx, op, a, b),
        (And | Or | Xor, &[a, b]) => fold_bitwise(cx, op, a, b),
        (Shl | UShr | SShr, &[a, count]) => fold_shift(cx, op, a, count),
        (UBfe | SBfe | BitSelect, &[a, b, c]) => fold_bit_field(cx, op, a, b, c),
        (IAbs, &[a]) => cx.is_non_negative(a).then_some(a),
        (_, &[a, b]) => fold_arithmetic(cx, op, a, b),
        _ => None,
    }
}

/// Computes with both arms of a select between constants, instead of with its result.
fn fold_into_select(cx: &mut Rewriter<'_>, op: Alu, ty: Type, args: &[Value]) -> Option<Value> {
    let position = args.iter().position(|&arg| cx.constant_bits(arg).is_none())?;
    let [condition, a, b] = cx.match_op(args[position], Select)?;
    let is_profitable = op.is_comparison() || op.is_conversion() || cx.has_one_use(args[position]);
    let mut others = args[position + 1..].iter().chain([&a, &b]);
    if !is_profitable || !others.all(|&arg| cx.constant_bits(arg).is_some()) {
        return None;
    }
    let [a, b] = [a, b].map(|arm| {
        let mut constants = ValueList::from_slice(args);
        constants[position] = arm;
        cx.compute(op, ty, &constants)
    });
    Some(cx.select(condition, a, b))
}

/// Combines the constants of `op(op(x, first), second)`, for an associative `op`.
fn combine_constants(cx: &mut Rewriter<'_>, op: Alu, inner: Value, second: Value) -> Option<Value> {
    let [x, first] = cx.match_op(inner, op)?;
    cx.constant_bits(first).and(cx.constant_bits(second))?;
    let both = cx.binary(op, first, second);
    cx.constant_bits(both).is_some().then(|| cx.binary(op, x, both))
}
