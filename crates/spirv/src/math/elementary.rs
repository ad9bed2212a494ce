//! Exponentials, logarithms and trigonometry, for floats of 16 and 32 bits.
//!
//! Vulkan defines the precision of most of these by a formula, which is the one used here. The inverse
//! trigonometric functions may be 4096 ULP off; these polynomials, minimax fits for relative error,
//! stay within 128.

use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_E, PI, TAU};

use lanefold_hir::{Alu, AluBuilder, Builder, Type, Value};

use super::{FloatOps, copy_sign, exactly, is_infinite};

/// `atan(t) / t` in powers of `t²`, for `t` from 0 to 1.
const ATAN: [f64; 6] = [1.0, -0.333089, 0.19618308, -0.12251497, 0.058770203, -0.01395508];

/// `asin(t) / t` in powers of `t²`, for `t` from 0 to ½.
const ASIN: [f64; 4] = [1.0, 0.16680126, 0.071899797, 0.064107309];

/// `acos(t) / sqrt(1 - t)` in powers of `t`, for `t` from 0 to 1.
const ACOS: [f64; 5] = [FRAC_PI_2, -0.21424087, 0.085086125, -0.036314025, 0.0088953491];

/// Computes `function` with 32 bits, as a formula of many steps would lose too much with 16.
pub(crate) fn in_single_precision<const N: usize>(
    b: &mut Builder,
    operands: [Value; N],
    function: impl FnOnce(&mut Builder, [Value; N]) -> Value,
) -> Value {
    let ty = b.type_of(operands[0]);
    let operands = operands.map(|operand| b.convert(Alu::FConvert, Type::B32, operand));
    let result = function(b, operands);
    b.convert(Alu::FConvert, ty, result)
}

pub(crate) fn exp(b: &mut Builder, x: Value) -> Value {
    let mut factor = b.float_like(x, LOG2_E);
    if b.float_mode(b.type_of(x)).rounds_toward_zero() {
        // The nearest constant is too small at both widths, and with a truncated product the error
        // would pass Vulkan's bound. The next one makes up for the truncation instead.
        factor = b.binary_with(Alu::IAdd, factor, 1);
    }
    let exponent = b.mul(x, factor);
    b.unary(Alu::FExp2, exponent)
}

pub(crate) fn log(b: &mut Builder, x: Value) -> Value {
    let log2 = b.unary(Alu::FLog2, x);
    b.scale(log2, LN_2)
}

pub(crate) fn pow(b: &mut Builder, [x, y]: [Value; 2]) -> Value {
    let log2 = b.unary(Alu::FLog2, x);
    let exponent = b.mul(log2, y);
    b.unary(Alu::FExp2, exponent)
}

pub(crate) fn sin(b: &mut Builder, x: Value) -> Value {
    let turns = b.scale(x, 1.0 / TAU);
    let result = b.unary(Alu::FSinTurns, turns);
    keep_signed_zero(b, result, x)
}

pub(crate) fn cos(b: &mut Builder, x: Value) -> Value {
    let turns = b.scale(x, 1.0 / TAU);
    b.unary(Alu::FCosTurns, turns)
}

pub(crate) fn tan(b: &mut Builder, x: Value) -> Value {
    let (sin, cos) = (sin(b, x), cos(b, x));
    b.div(sin, cos)
}

/// Above ½ it uses `asin(t) = π/2 - 2 asin(sqrt((1 - t) / 2))`.
pub(crate) fn asin(b: &mut Builder, x: Value) -> Value {
    let [half, minus_half, minus_two, right] =
        [0.5, -0.5, -2.0, FRAC_PI_2].map(|it| b.float_like(x, it));
    let magnitude = b.unary(Alu::FAbs, x);
    let is_large = b.less(half, magnitude);
    let (reflected, direct) = (b.mul_add(magnitude, minus_half, half), b.mul(x, x));
    let (square, root) = (b.select(is_large, reflected, direct), b.unary(Alu::FSqrt, reflected));
    let (t, ratio) = (b.select(is_large, root, magnitude), polynomial(b, square, &ASIN));
    let small = b.mul(t, ratio);
    let large = b.mul_add(small, minus_two, right);
    let angle = b.select(is_large, large, small);
    copy_sign(b, angle, x)
}

pub(crate) fn acos(b: &mut Builder, x: Value) -> Value {
    let (zero, one, magnitude) =
        (b.float_like(x, 0.0), b.float_like(x, 1.0), b.unary(Alu::FAbs, x));
    let rest = b.sub(one, magnitude);
    let (root, ratio) = (b.unary(Alu::FSqrt, rest), polynomial(b, magnitude, &ACOS));
    let (angle, is_negative) = (b.mul(root, ratio), b.less(x, zero));
    subtract_from_if(b, is_negative, angle, PI)
}

pub(crate) fn atan(b: &mut Builder, x: Value) -> Value {
    let (one, magnitude) = (b.float_like(x, 1.0), b.unary(Alu::FAbs, x));
    let (is_steep, inverse) = (b.less(one, magnitude), b.unary(Alu::FRcp, magnitude));
    let slope = b.select(is_steep, inverse, magnitude);
    let angle = quadrant_angle(b, slope, is_steep);
    copy_sign(b, angle, x)
}

/// The origin has no angle, but shaders expect 0 there, which the saturation makes of its NaN.
pub(crate) fn atan2(b: &mut Builder, [y, x]: [Value; 2]) -> Value {
    let [zero, one, nan] = [0.0, 1.0, f64::NAN].map(|it| b.float_like(x, it));
    let [rise, run] = [y, x].map(|value| b.unary(Alu::FAbs, value));
    let (short, long) = (b.binary(Alu::FMin, rise, run), b.binary(Alu::FMax, rise, run));
    // The reciprocal of a very long side would be flushed, but not that of its root.
    let ratio = exactly(b, |b| {
        let factor = b.unary(Alu::FRsq, long);
        let halfway = b.mul(short, factor);
        b.mul(halfway, factor)
    });
    let mut slope = b.unary(Alu::FSaturate, ratio);
    if b.preserves_signed_zero_inf_nan(b.type_of(x)) {
        // Two infinities make a diagonal, and the minimum and maximum have dropped a NaN.
        let (is_diagonal, has_nan) = (is_infinite(b, short), b.binary(Alu::FUnordered, y, x));
        slope = b.select(is_diagonal, one, slope);
        slope = b.select(has_nan, nan, slope);
    }
    let is_steep = b.less(run, rise);
    let (angle, is_left) = (quadrant_angle(b, slope, is_steep), b.less(x, zero));
    let angle = subtract_from_if(b, is_left, angle, PI);
    copy_sign(b, angle, y)
}

pub(crate) fn sinh(b: &mut Builder, x: Value) -> Value {
    let result = half_exponentials(b, Alu::FSub, x);
    keep_signed_zero(b, result, x)
}

pub(crate) fn cosh(b: &mut Builder, x: Value) -> Value {
    half_exponentials(b, Alu::FAdd, x)
}

/// `1 - 2 / (e²ˣ + 1)`, which stays right when the exponential overflows.
pub(crate) fn tanh(b: &mut Builder, x: Value) -> Value {
    let (one, minus_two, exponent) =
        (b.float_like(x, 1.0), b.float_like(x, -2.0), b.scale(x, 2.0 * LOG2_E));
    let power = b.unary(Alu::FExp2, exponent);
    let sum = b.add(power, one);
    let inverse = b.unary(Alu::FRcp, sum);
    let result = b.mul_add(inverse, minus_two, one);
    keep_signed_zero(b, result, x)
}

pub(crate) fn asinh(b: &mut Builder, x: Value) -> Value {
    let magnitude = b.unary(Alu::FAbs, x);
    let area = inverse_hyperbolic(b, magnitude, 1.0);
    copy_sign(b, area, x)
}

pub(crate) fn acosh(b: &mut Builder, x: Value) -> Value {
    inverse_hyperbolic(b, x, -1.0)
}

pub(crate) fn atanh(b: &mut Builder, x: Value) -> Value {
    let one = b.float_like(x, 1.0);
    let (above, below) = (b.add(one, x), b.sub(one, x));
    let ratio = b.div(above, below);
    let log2 = b.unary(Alu::FLog2, ratio);
    let result = b.scale(log2, LN_2 / 2.0);
    keep_signed_zero(b, result, x)
}

/// The `result` of an odd function of `x`, whose formula may make +0 of -0.
fn keep_signed_zero(b: &mut Builder, result: Value, x: Value) -> Value {
    if !b.preserves_signed_zero_inf_nan(b.type_of(x)) {
        return result;
    }
    let is_zero = b.binary_with(Alu::FEq, x, 0);
    b.select(is_zero, x, result)
}

/// `log(x + sqrt(x² + addend))`.
fn inverse_hyperbolic(b: &mut Builder, x: Value, addend: f64) -> Value {
    let addend = b.float_like(x, addend);
    let square = b.mul_add(x, x, addend);
    let root = b.unary(Alu::FSqrt, square);
    let sum = b.add(x, root);
    log(b, sum)
}

/// `eˣ / 2` and `e⁻ˣ / 2`, added or subtracted.
fn half_exponentials(b: &mut Builder, combine: Alu, x: Value) -> Value {
    let minus_x = b.unary(Alu::FNeg, x);
    let (rising, falling) = (exp(b, x), exp(b, minus_x));
    let both = b.binary(combine, rising, falling);
    b.scale(both, 0.5)
}

/// The angle of a `slope` of at most 1, from the x axis or, if it is steep, from the y axis.
fn quadrant_angle(b: &mut Builder, slope: Value, is_steep: Value) -> Value {
    let square = b.mul(slope, slope);
    let ratio = polynomial(b, square, &ATAN);
    let angle = b.mul(slope, ratio);
    subtract_from_if(b, is_steep, angle, FRAC_PI_2)
}

/// `whole - angle` where `condition` holds, else `angle`.
fn subtract_from_if(b: &mut Builder, condition: Value, angle: Value, whole: f64) -> Value {
    let whole = b.float_like(angle, whole);
    let mirrored = b.sub(whole, angle);
    b.select(condition, mirrored, angle)
}

/// Horner's rule, with the constant term first.
fn polynomial(b: &mut Builder, x: Value, coefficients: &[f64]) -> Value {
    let (&highest, lower) = coefficients.split_last().expect("a polynomial has a term");
    lower.iter().rfold(b.float_like(x, highest), |sum, &coefficient| {
        let coefficient = b.float_like(x, coefficient);
        b.mul_add(sum, x, coefficient)
    })
}
