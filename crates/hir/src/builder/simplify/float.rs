//! Rules for floats.
//!
//! Those that keep every result are always used. The *fast-math* ones may round otherwise, or lose
//! a signed zero, an infinity or a NaN, as Vulkan allows unless the shader says not to.

use super::combine_constants;
use crate::builder::lower::divides_by_reciprocal;
use crate::builder::{AluBuilder, Rewriter};

use crate::ir::Alu::*;
use crate::ir::{Alu, Type, Value};

/// A term above this is taken to be there for its rounding.
const ROUNDING_CONSTANT: f64 = 512.0;

pub(super) fn fold_float(cx: &mut Rewriter<'_>, op: Alu, args: &[Value]) -> Option<Value> {
    let ty = cx.type_of(args[0]);
    let allows_fast_math = cx.allows_fast_math(ty);
    (fold_signs(cx, op, args))
        .or_else(|| fold_idempotent(cx, op, args))
        .or_else(|| if allows_fast_math { fold_fast_math(cx, op, ty, args) } else { None })
}

/// Cancels negations and absolute values, or moves them into constants.
fn fold_signs(cx: &mut Rewriter<'_>, op: Alu, args: &[Value]) -> Option<Value> {
    let (a, b) = (args[0], args[args.len() - 1]);
    let negated = [a, b].map(|value| cx.match_op(value, FNeg).map(|[x]| x));
    Some(match (op, negated) {
        (FNeg, [Some(x), _]) => x,
        (FAbs | FCosTurns, [Some(x), _]) => cx.unary(op, x),
        (FSub, _) if cx.constant_bits(b).is_some() => {
            let term = cx.unary(FNeg, b);
            cx.binary(FAdd, a, term)
        }
        (FSub, [_, Some(y)]) => cx.binary(FAdd, a, y),
        (FAdd, [_, Some(y)]) => cx.binary(FSub, a, y),
        (FAdd, [Some(x), _]) => cx.binary(FSub, b, x),
        (FMul, [Some(x), y]) if y.is_some() || cx.constant_bits(b).is_some() => {
            let y = cx.unary(FNeg, b);
            cx.binary(FMul, x, y)
        }
        (FMul, [Some(x), None] | [None, Some(x)]) => {
            let other = if negated[0].is_some() { b } else { a };
            let product = cx.find_existing(FMul, &[x.min(other), x.max(other)])?;
            cx.unary(FNeg, product)
        }
        (FMul, _) if a == b => {
            let [x] = cx.match_op(a, FAbs)?;
            cx.binary(FMul, x, x)
        }
        _ => return None,
    })
}

/// Drops an operation that has been done already.
fn fold_idempotent(cx: &mut Rewriter<'_>, op: Alu, args: &[Value]) -> Option<Value> {
    let a = args[0];
    match (op, args) {
        (FMin | FMax, &[_, b]) if a == b => cx.may_keep_denormals(cx.type_of(a)).then_some(a),
        (FMin | FMax, &[_, b]) => combine_constants(cx, op, a, b),
        (FAbs, _) => matches!(cx.defining_op(a)?, FAbs | FSaturate | FExp2 | UToF).then_some(a),
        (FSaturate, _) => (cx.defining_op(a)? == FSaturate).then_some(a),
        (FFloor | FCeil | FTrunc | FRoundEven, _) => {
            let is_whole = matches!(cx.defining_op(a)?, FFloor | FCeil | FTrunc | FRoundEven)
                || matches!(cx.defining_op(a)?, UToF | SToF);
            is_whole.then_some(a)
        }
        _ => None,
    }
}

fn fold_fast_math(cx: &mut Rewriter<'_>, op: Alu, ty: Type, args: &[Value]) -> Option<Value> {
    let (a, b) = (args[0], args[args.len().min(2) - 1]);
    // The narrower reciprocals and roots are as good as Vulkan asks.
    let is_narrow = ty != Type::B64;
    Some(match (op, cx.float_constant(b)) {
        (FAdd, Some(0.0)) | (FMul | FDiv, Some(1.0)) => a,
        (FMul, Some(0.0)) => cx.zero_like(a),
        (FMul, Some(-1.0)) => cx.unary(FNeg, a),
        (FAdd | FMul, Some(_)) if cx.match_inexact::<2>(a, op).is_some() => {
            combine_finite_constants(cx, op, a, b)?
        }
        (FAdd, None) => {
            let [(x, first), (y, second)] = [a, b].map(|term| as_float_multiple(cx, term));
            let factor = (x == y).then(|| precise_constant(cx, ty, first + second))??;
            cx.binary(FMul, x, factor)
        }
        (FMul, None) => multiply_by_select(cx, a, b).or_else(|| multiply_by_select(cx, b, a))?,
        (FSub, _) if cx.float_constant(a) == Some(0.0) => cx.unary(FNeg, b),
        (FSub, _) if a == b => cx.zero_like(a),
        (FSub, _) if is_narrow && cx.match_op(b, FFloor) == Some([a]) => cx.unary(FFract, a),
        (FSub, None) => {
            let opposite = cx.find_existing(FSub, &[b, a])?;
            cx.unary(FNeg, opposite)
        }
        (FSinTurns | FCosTurns, _) => cx.unary(op, cx.match_op::<1>(a, FFract)?[0]),
        (FFma, factor) => {
            let is_trivial = factor.is_some_and(|factor| factor == 0.0 || factor.abs() == 1.0)
                || cx.constant_bits(a).is_some()
                || cx.float_constant(args[2]) == Some(0.0);
            let product = is_trivial.then(|| cx.binary(FMul, a, b))?;
            cx.binary(FAdd, product, args[2])
        }
        (FDiv, _) if divides_by_reciprocal(cx, ty) => {
            let reciprocal = cx.unary(FRcp, b);
            cx.binary(FMul, a, reciprocal)
        }
        (FMin, Some(1.0)) => clamp_as_saturate(cx, a, FMax, 0.0)?,
        (FMax, Some(0.0)) => clamp_as_saturate(cx, a, FMin, 1.0)?,
        (FRcp, _) if is_narrow => {
            let inner = cx.defining_op(a)?;
            let [x] = cx.match_inexact(a, inner)?;
            match inner {
                FRcp => x,
                FSqrt => cx.unary(FRsq, x),
                FRsq => cx.unary(FSqrt, x),
                _ => return None,
            }
        }
        (FLog2, _) => cx.match_inexact::<1>(a, FExp2)?[0],
        (FExp2, _) => fold_power(cx, a)?,
        _ => return None,
    })
}

fn combine_finite_constants(
    cx: &mut Rewriter<'_>,
    op: Alu,
    inner: Value,
    second: Value,
) -> Option<Value> {
    let [x, first] = cx.match_op(inner, op)?;
    let (first, second) = (cx.float_constant(first)?, cx.float_constant(second)?);
    let ty = cx.type_of(x);
    let wanted = if op == FAdd { first + second } else { first * second };
    // Adding a large constant and taking it away again is how shaders round.
    if op == FAdd && first.abs() > ROUNDING_CONSTANT {
        return None;
    }
    let both = precise_constant(cx, ty, wanted)?;
    Some(cx.binary(op, x, both))
}

/// The constant for `wanted`, unless it overflows, or loses precision as a denormal.
pub(in crate::builder) fn precise_constant(
    cx: &mut Rewriter<'_>,
    ty: Type,
    wanted: f64,
) -> Option<Value> {
    let constant = cx.float(ty, wanted);
    let error = (cx.float_constant(constant)? - wanted).abs();
    let epsilon = if ty == Type::B16 { half::f16::EPSILON.to_f32() } else { f32::EPSILON };
    (error <= wanted.abs() * f64::from(epsilon)).then_some(constant)
}

fn as_float_multiple(cx: &Rewriter<'_>, value: Value) -> (Value, f64) {
    let product = cx.match_inexact(value, FMul);
    product.and_then(|[x, by]| Some((x, cx.float_constant(by)?))).unwrap_or((value, 1.0))
}

/// `x` times a select between 0 and 1 is a select between 0 and `x`.
fn multiply_by_select(cx: &mut Rewriter<'_>, x: Value, select: Value) -> Option<Value> {
    let [condition, a, b] = cx.match_op(select, Select)?;
    match [cx.float_constant(a)?, cx.float_constant(b)?] {
        [1.0, 0.0] => Some(cx.select(condition, x, b)),
        [0.0, 1.0] => Some(cx.select(condition, a, x)),
        _ => None,
    }
}

fn clamp_as_saturate(cx: &mut Rewriter<'_>, inner: Value, op: Alu, bound: f64) -> Option<Value> {
    if cx.defining_op(inner)? == FSaturate {
        return Some(inner);
    }
    let [x, found] = cx.match_op(inner, op)?;
    (cx.float_constant(found)? == bound).then(|| cx.unary(FSaturate, x))
}

/// Expands `exp2(log2(x) * n)`, which is `pow(x, n)`, for the simplest `n`.
fn fold_power(cx: &mut Rewriter<'_>, exponent: Value) -> Option<Value> {
    if let Some([x]) = cx.match_inexact(exponent, FLog2) {
        return Some(x);
    }
    let [logarithm, n] = cx.match_inexact(exponent, FMul)?;
    let [x] = cx.match_inexact(logarithm, FLog2)?;
    Some(match cx.float_constant(n)? {
        0.5 => cx.unary(FSqrt, x),
        -0.5 => cx.unary(FRsq, x),
        2.0 => cx.binary(FMul, x, x),
        n @ (3.0 | 4.0) => {
            let square = cx.binary(FMul, x, x);
            cx.binary(FMul, square, if n == 3.0 { x } else { square })
        }
        _ => return None,
    })
}
