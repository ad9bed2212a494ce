//! Float operations and conversions that take several instructions.

use super::denormals::scales_denormals;
use super::int64::halves;
use crate::builder::{AluBuilder, Rewriter, ValueList};
use crate::constant_fold::float_bits;
use crate::ir::Alu::*;
use crate::ir::Type::{B16, B32, B64};
use crate::ir::{Alu, Type, Value};

/// The weight of the high half of 64 bits.
const HIGH_WEIGHT: f64 = (1_u64 << 32) as f64;

/// Computes with 16-bit floats by promoting them to a wider type.
pub(super) fn promote_floats(cx: &mut Rewriter<'_>, op: Alu, ty: Type, args: &[Value]) -> Value {
    match op {
        FNeg => return cx.binary_with(Xor, args[0], B16.sign_bit()),
        FAbs => return cx.binary_with(And, args[0], !B16.sign_bit()),
        _ => {}
    }
    let wider = if has_double_rounding(cx, op) { B64 } else { B32 };
    // The wide operation must keep what the narrow one's float controls promise.
    let was_exact = cx.set_exact(!cx.allows_fast_math(B16));
    let wide: ValueList = args.iter().map(|&arg| cx.convert(FConvert, wider, arg)).collect();
    let mut result = cx.alu(op, &wide);
    if op == FFract {
        let below_one = cx.constant(B16, float_bits(B16, 1.0) - 1);
        let below_one = cx.convert(FConvert, B32, below_one);
        let too_large = cx.binary(FLt, below_one, result);
        result = cx.select(too_large, below_one, result);
    }
    let result = cx.convert(FConvert, ty, result);
    cx.set_exact(was_exact);
    result
}

/// Whether `op` of halves may come out wrong if it is rounded to 32 bits and then to 16.
///
/// Products are exact in 32 bits, and sums survive unless the first rounding goes up and the
/// second truncates. A double holds every sum, and enough of every fused multiply-add.
fn has_double_rounding(cx: &Rewriter<'_>, op: Alu) -> bool {
    let [half, single] = [B16, B32].map(|ty| cx.float_controls().of(ty).rounds_toward_zero());
    match op {
        FAdd | FSub => half && !single,
        FFma => cx.builds_exact() && !(half && single),
        _ => false,
    }
}

/// Whether a product with the reciprocal is as good a quotient as the float controls ask for.
/// Two truncations to 16 bits may lose 3 ULP, where Vulkan allows 2.5.
pub(in crate::builder) fn divides_by_reciprocal(cx: &Rewriter<'_>, ty: Type) -> bool {
    match ty {
        B16 => !cx.float_controls().half.rounds_toward_zero(),
        B32 => !scales_denormals(cx, ty),
        _ => false,
    }
}

pub(super) fn divide_floats(cx: &mut Rewriter<'_>, a: Value, b: Value) -> Value {
    let ty = cx.type_of(a);
    let estimate = cx.unary(FRcp, b);
    let rough = cx.binary(FMul, a, estimate);
    if ty != B64 {
        return rough;
    }
    cx.with_exact(|cx| {
        let (one, negated) = (cx.float(ty, 1.0), cx.unary(FNeg, b));
        let reciprocal = (0..2).fold(estimate, |reciprocal, _| {
            let error = cx.ternary(FFma, negated, reciprocal, one);
            cx.ternary(FFma, error, reciprocal, reciprocal)
        });
        let quotient = cx.binary(FMul, a, reciprocal);
        let residual = cx.ternary(FFma, negated, quotient, a);
        let refined = cx.ternary(FFma, residual, reciprocal, quotient);
        // Zeros and infinities turn the steps into NaN, or lose the sign, and need no steps.
        let is_ordinary = cx.binary_with(FNe, refined, 0);
        cx.select(is_ordinary, refined, rough)
    })
}

/// Goldschmidt's iteration, then two steps of Newton's.
pub(super) fn sqrt_f64(cx: &mut Rewriter<'_>, a: Value) -> Value {
    cx.with_exact(|cx| {
        let (estimate, half) = (cx.unary(FRsq, a), cx.float(B64, 0.5));
        let (root, slope) = (cx.binary(FMul, a, estimate), cx.binary(FMul, half, estimate));
        let negated = cx.unary(FNeg, slope);
        let error = cx.ternary(FFma, negated, root, half);
        let [root, slope] = [root, slope].map(|rough| cx.ternary(FFma, rough, error, rough));
        let root = (0..2).fold(root, |root, _| {
            let negated = cx.unary(FNeg, root);
            let residual = cx.ternary(FFma, negated, root, a);
            cx.ternary(FFma, residual, slope, root)
        });
        let is_zero = cx.binary_with(FEq, a, 0);
        let is_infinite = cx.binary_with(FEq, a, f64::INFINITY.to_bits());
        let is_own_root = cx.binary(Or, is_zero, is_infinite);
        // Where denormals are flushed they compare equal to zero, and the sum makes them zero.
        let own_root = if cx.may_keep_denormals(B64) { a } else { cx.binary(FAdd, a, a) };
        cx.select(is_own_root, own_root, root)
    })
}

/// The expansion of a conversion that involves a float, unless back ends take it whole.
pub(super) fn lower_conversion(
    cx: &mut Rewriter<'_>,
    op: Alu,
    ty: Type,
    value: Value,
) -> Option<Value> {
    let from = cx.type_of(value);
    let (first, between, second) = match (op, from, ty) {
        (FConvert, B64, B16) => return Some(cx.with_exact(|cx| f64_to_f16(cx, value))),
        (FToU | FToS, B64, B64) => {
            return Some(cx.with_exact(|cx| f64_to_int64(cx, op, value)));
        }
        (UToF | SToF, B64, B32 | B64) => {
            return Some(cx.with_exact(|cx| int64_to_float(cx, op, ty, value)));
        }
        (FConvert, B16, B64) | (FToU | FToS, B16, _) => (FConvert, B32, op),
        (FToU | FToS, B32, B64) => (FConvert, B64, op),
        (FToU | FToS, ..) if ty < B32 => (op, B32, Truncate),
        (UToF, ..) if from < B32 => (ZeroExtend, B32, op),
        (SToF, ..) if from < B32 => (SignExtend, B32, op),
        (UToF | SToF, _, B16) => (op, B32, FConvert),
        _ => return None,
    };
    Some(cx.with_exact(|cx| {
        let value = cx.convert(first, between, value);
        cx.convert(second, ty, value)
    }))
}

/// Rounds to an odd single first, so that the second rounding gives what one would.
fn f64_to_f16(cx: &mut Rewriter<'_>, value: Value) -> Value {
    let nearest = cx.convert(FConvert, B32, value);
    let back = cx.convert(FConvert, B64, nearest);
    let [magnitude, back_magnitude] = [value, back].map(|value| cx.unary(FAbs, value));
    let too_large = cx.binary(FLt, magnitude, back_magnitude);
    let smaller = cx.binary_with(ISub, nearest, 1);
    let truncated = cx.select(too_large, smaller, nearest);
    let odd = cx.binary_with(Or, truncated, 1);
    let is_inexact = cx.binary(FNe, value, back);
    let single = cx.select(is_inexact, odd, nearest);
    cx.convert(FConvert, B16, single)
}

fn f64_to_int64(cx: &mut Rewriter<'_>, op: Alu, value: Value) -> Value {
    let whole = cx.unary(FTrunc, value);
    let [down, up] = [HIGH_WEIGHT.recip(), -HIGH_WEIGHT].map(|scale| cx.float(B64, scale));
    let high = cx.binary(FMul, whole, down);
    let high = cx.unary(FFloor, high);
    let low = cx.ternary(FFma, high, up, whole);
    let (low, high) = (cx.convert(FToU, B32, low), cx.convert(op, B32, high));
    cx.binary(Pack, low, high)
}

fn int64_to_float(cx: &mut Rewriter<'_>, op: Alu, ty: Type, value: Value) -> Value {
    let [low, high] = halves(cx, value);
    if ty == B64 {
        let (low, high) = (cx.convert(UToF, ty, low), cx.convert(op, ty, high));
        let weight = cx.float(ty, HIGH_WEIGHT);
        return cx.ternary(FFma, high, weight, low);
    }
    if op == SToF {
        let magnitude = cx.unary(IAbs, value);
        let magnitude = cx.convert(UToF, ty, magnitude);
        let sign = cx.binary_with(And, high, B32.sign_bit());
        return cx.binary(Or, magnitude, sign);
    }
    // The top word of the normalized value rounds right if it knows whether more bits follow.
    let (zeros, word) = (cx.unary(LeadingZeros, high), cx.u32(32));
    let shift = cx.binary(UMin, zeros, word);
    let normalized = cx.binary(Shl, value, shift);
    let [low, high] = halves(cx, normalized);
    let sticky = cx.binary_with(UMin, low, 1);
    let top = cx.binary(Or, high, sticky);
    let (rounded, exponent) = (cx.convert(UToF, ty, top), cx.binary(ISub, word, shift));
    cx.binary(FLdexp, rounded, exponent)
}
