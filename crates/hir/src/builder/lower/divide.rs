//! Integer division as multiplication.
//!
//! A constant divisor gets an exact reciprocal (Granlund and Montgomery, "Division by invariant
//! integers using multiplication", 1994). Any other gets a float reciprocal that Newton's method
//! refines (Rodeheffer, "Software integer division", 2008).

use super::denormals::transcendental;
use super::{negate_if, sign_mask};
use crate::builder::{AluBuilder, Rewriter};
use crate::ir::Alu::*;
use crate::ir::{Alu, Type, Value};

/// Up to here single precision alone divides exactly, with a margin for an inexact reciprocal.
const FLOAT_EXACT_MAX: u64 = 1 << 20;

/// Expands a division or a remainder of 32 or 64 bits.
pub(super) fn divide(cx: &mut Rewriter<'_>, op: Alu, a: Value, b: Value) -> Value {
    let ty = cx.type_of(a);
    [a, b].into_iter().for_each(|operand| cx.expect_uses(operand, 2));
    match (op, cx.as_constant(b)) {
        (_, Some(0)) => b,
        (UDiv, Some(divisor)) => divide_by_constant(cx, a, divisor),
        (SDiv, Some(divisor)) => divide_signed_by_constant(cx, a, ty.signed(divisor)),
        (URem | SRem, Some(_)) => {
            let quotient = cx.binary(if op == URem { UDiv } else { SDiv }, a, b);
            remainder(cx, a, b, quotient)
        }
        (UDiv | URem, None) => cx.with_exact(|cx| divide_unsigned(cx, op, a, b)),
        (SDiv | SRem, None) => {
            let [a_magnitude, b_magnitude] = [a, b].map(|value| cx.unary(IAbs, value));
            let magnitude =
                cx.binary(if op == SDiv { UDiv } else { URem }, a_magnitude, b_magnitude);
            let signed = if op == SDiv { cx.binary(Xor, a, b) } else { a };
            let sign = sign_mask(cx, signed);
            negate_if(cx, sign, magnitude)
        }
        _ => {
            let rem = cx.binary(SRem, a, b);
            let signs = cx.binary(Xor, rem, b);
            let differ = cx.binary_with(SLt, signs, 0);
            let nonzero = cx.binary_with(INe, rem, 0);
            let has_wrong_sign = cx.binary(And, differ, nonzero);
            let moved = cx.binary(IAdd, rem, b);
            cx.select(has_wrong_sign, moved, rem)
        }
    }
}

fn remainder(cx: &mut Rewriter<'_>, a: Value, b: Value, quotient: Value) -> Value {
    let product = cx.binary(IMul, quotient, b);
    cx.binary(ISub, a, product)
}

fn divide_by_constant(cx: &mut Rewriter<'_>, a: Value, divisor: u64) -> Value {
    let (ty, max) = (cx.type_of(a), cx.known_bits(a).max);
    let width = ty.bits();
    if divisor.is_power_of_two() {
        return cx.binary_with(UShr, a, divisor.ilog2().into());
    }
    let fits = |product: u128| product <= ty.mask().into();
    let powers = 0..=width + divisor.ilog2();
    match powers.map(|power| Reciprocal::new(divisor, power)).find(|r| r.is_exact_to(max)) {
        Some(Reciprocal { factor, power, .. })
            if power < width && fits(factor * u128::from(max)) =>
        {
            let product = cx.binary_with(IMul, a, factor as u64);
            cx.binary_with(UShr, product, power.into())
        }
        Some(Reciprocal { power, .. }) => {
            let Reciprocal { factor, power, .. } = Reciprocal::new(divisor, power.max(width));
            let high = cx.binary_with(UMulHi, a, factor as u64);
            cx.binary_with(UShr, high, (power - width).into())
        }
        None if divisor.is_multiple_of(2) => {
            let halved = cx.binary_with(UShr, a, divisor.trailing_zeros().into());
            divide_by_constant(cx, halved, divisor >> divisor.trailing_zeros())
        }
        None => {
            // The factor needs one bit more than a word has: that bit adds `a` once.
            let Reciprocal { factor, excess, .. } =
                Reciprocal::new(divisor, width + divisor.ilog2());
            let doubled = factor * 2 - u128::from(excess * 2 >= divisor.into());
            let high = cx.binary_with(UMulHi, a, doubled as u64);
            let gap = cx.binary(ISub, a, high);
            let half_gap = cx.binary_with(UShr, gap, 1);
            let mean = cx.binary(IAdd, half_gap, high);
            cx.binary_with(UShr, mean, divisor.ilog2().into())
        }
    }
}

fn divide_signed_by_constant(cx: &mut Rewriter<'_>, a: Value, divisor: i64) -> Value {
    let (ty, magnitude) = (cx.type_of(a), divisor.unsigned_abs());
    let (width, sign) = (ty.bits(), sign_mask(cx, a));
    let quotient = if magnitude.is_power_of_two() {
        let bias = cx.binary_with(And, sign, magnitude - 1);
        let biased = cx.binary(IAdd, a, bias);
        cx.binary_with(SShr, biased, magnitude.ilog2().into())
    } else {
        let Reciprocal { factor, power, .. } = (width..)
            .map(|power| Reciprocal::new(magnitude, power))
            .find(|reciprocal| reciprocal.is_exact_to(ty.sign_bit()))
            .expect("some power is large enough");
        let mut high = cx.binary_with(SMulHi, a, factor as u64);
        if factor >= ty.sign_bit().into() {
            high = cx.binary(IAdd, high, a);
        }
        let rounded_down = cx.binary_with(SShr, high, (power - width).into());
        cx.binary(ISub, rounded_down, sign)
    };
    let negate = cx.constant(ty, if divisor < 0 { u64::MAX } else { 0 });
    negate_if(cx, negate, quotient)
}

fn divide_unsigned(cx: &mut Rewriter<'_>, op: Alu, a: Value, b: Value) -> Value {
    let ty = cx.type_of(a);
    let divisor = cx.convert(UToF, Type::B32, b);
    let estimate = transcendental(cx, FRcp, divisor);
    let [quotient, rem] = if cx.known_bits(a).max <= FLOAT_EXACT_MAX {
        let (dividend, half) = (cx.convert(UToF, Type::B32, a), cx.f32(0.5));
        let dividend = cx.binary(FAdd, dividend, half);
        let quotient = cx.binary(FMul, dividend, estimate);
        let quotient = cx.convert(FToU, ty, quotient);
        [quotient, remainder(cx, a, b, quotient)]
    } else {
        divide_by_newton(cx, a, b, estimate)
    };
    if op == UDiv { quotient } else { rem }
}

/// The quotient and the remainder, from a single-precision `estimate` of `1 / b`.
fn divide_by_newton(cx: &mut Rewriter<'_>, a: Value, b: Value, estimate: Value) -> [Value; 2] {
    let ty = cx.type_of(a);
    // The fixed-point reciprocal must start below the true one, whatever was rounded up.
    let scale = (1_u128 << ty.bits()) as f32 * (1.0 - 4.0 * f32::EPSILON);
    let scale = cx.f32(scale);
    let scaled = cx.binary(FMul, estimate, scale);
    let mut reciprocal = cx.convert(FToU, ty, scaled);
    let zero = cx.constant(ty, 0);
    let negated = cx.binary(ISub, zero, b);
    for _ in 0..ty.bits() / 32 {
        let shortfall = cx.binary(IMul, negated, reciprocal);
        let step = cx.binary(UMulHi, reciprocal, shortfall);
        reciprocal = cx.binary(IAdd, reciprocal, step);
    }
    // The quotient is now at most two too small.
    let mut quotient = cx.binary(UMulHi, a, reciprocal);
    let mut rem = remainder(cx, a, b, quotient);
    for _ in 0..2 {
        let too_small = cx.binary(ULe, b, rem);
        let (more, less) = (cx.binary_with(IAdd, quotient, 1), cx.binary(ISub, rem, b));
        quotient = cx.select(too_small, more, quotient);
        // Subtracting too much wraps to more than there was.
        rem = match ty {
            Type::B32 => cx.binary(UMin, less, rem),
            _ => cx.select(too_small, less, rem),
        };
    }
    [quotient, rem]
}

/// `factor / 2^power`, the least such fraction above `1 / divisor`.
#[derive(Clone, Copy)]
struct Reciprocal {
    factor: u128,
    power: u32,
    /// `factor * divisor - 2^power`
    excess: u128,
}

impl Reciprocal {
    fn new(divisor: u64, power: u32) -> Self {
        let factor = (1_u128 << power).div_ceil(divisor.into());
        Self { factor, power, excess: factor * u128::from(divisor) - (1 << power) }
    }

    /// Whether multiplying by it divides every number up to `max` exactly.
    fn is_exact_to(self, max: u64) -> bool {
        self.excess * u128::from(max) < 1 << self.power
    }
}
