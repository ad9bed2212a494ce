//! Transcendental functions of singles, as polynomials that vectorize. Each gives NaN for an
//! argument that it cannot handle.

use std::f32::consts::FRAC_1_SQRT_2;
use std::f64::consts::{LN_2, TAU};

/// A bound on the relative error. Each series is cut where its remainder is 50 times smaller.
pub(crate) const ERROR: f64 = 1.0 / (1_u64 << 36) as f64;

/// The most turns that every chip's sine and cosine know.
const MAX_TURNS: f32 = 256.0;

#[inline(always)]
pub(crate) fn exp2(x: f32) -> f64 {
    const SERIES: [f64; 11] = reciprocal_factorials(0, 1);
    // Beyond these limits the result is no single but zero or infinity.
    let floored = if x < -200.0 { -200.0 } else { x };
    let x = f64::from(if floored > 200.0 { 200.0 } else { floored });
    // The low bits of a sum this large are the nearest integer, here with the exponent's bias.
    const ROUNDER: f64 = ((3_u64 << 51) + 1023) as f64;
    let rounded = x + ROUNDER;
    polynomial(SERIES, (x - (rounded - ROUNDER)) * LN_2) * f64::from_bits(rounded.to_bits() << 52)
}

#[inline(always)]
pub(crate) fn log2(x: f32) -> f64 {
    const SERIES: [f64; 8] =
        [1.0, 1.0 / 3.0, 0.2, 1.0 / 7.0, 1.0 / 9.0, 1.0 / 11.0, 1.0 / 13.0, 1.0 / 15.0];
    // What is left of `x` without this power of two lies within a factor of √2 of one.
    let exponent = x.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i32 >> 23;
    let rest = f64::from(f32::from_bits(x.to_bits().wrapping_sub((exponent << 23) as u32)));
    let ratio = (rest - 1.0) / (rest + 1.0);
    let whole =
        if (f32::MIN_POSITIVE..f32::INFINITY).contains(&x) { exponent as f32 } else { f32::NAN };
    let whole = if x == 0.0 { f32::NEG_INFINITY } else { whole };
    f64::from(whole) + 2.0 / LN_2 * ratio * polynomial(SERIES, ratio * ratio)
}

/// The sine of an angle in turns.
#[inline(always)]
pub(crate) fn sine(turns: f32) -> f64 {
    let near = if turns.abs() <= 0.5 { turns } else { nearest_angle(turns) };
    quarter_sine(if near.abs() > 0.25 { 0.5_f32.copysign(near) - near } else { near }.into())
}

#[inline(always)]
pub(crate) fn cosine(turns: f32) -> f64 {
    quarter_sine(0.25 - f64::from(nearest_angle(turns).abs()))
}

#[inline(always)]
fn nearest_angle(turns: f32) -> f32 {
    if turns.abs() <= MAX_TURNS { turns - turns.round_ties_even() } else { f32::NAN }
}

/// The sine of at most a quarter turn.
#[inline(always)]
fn quarter_sine(turns: f64) -> f64 {
    const SERIES: [f64; 9] = reciprocal_factorials(1, 2);
    let angle = turns * TAU;
    angle * polynomial(SERIES, -(angle * angle))
}

#[inline(always)]
fn polynomial<const N: usize>(coefficients: [f64; N], x: f64) -> f64 {
    coefficients[..N - 1]
        .iter()
        .rfold(coefficients[N - 1], |sum, coefficient| sum * x + coefficient)
}

/// `1 / n!` for every `step`th `n`, from `first`, which is 0 or 1.
const fn reciprocal_factorials<const N: usize>(first: usize, step: usize) -> [f64; N] {
    let (mut terms, mut n, mut factorial) = ([1.0; N], first, 1.0);
    while n < first + step * (N - 1) {
        n += 1;
        factorial *= n as f64;
        if (n - first).is_multiple_of(step) {
            terms[(n - first) / step] = 1.0 / factorial;
        }
    }
    terms
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_error_stays_far_within_its_bound() {
        let check = |x: f32, found: f64, expected: f64| {
            assert!((found - expected).abs() <= expected.abs() * ERROR / 16.0, "{x:e}: {found:e}");
        };
        for x in
            (f32::MIN_POSITIVE.to_bits()..f32::MAX.to_bits()).step_by(10_007).map(f32::from_bits)
        {
            let wide = f64::from(x);
            check(x, log2(x), wide.log2());
            if x < 200.0 {
                check(x, exp2(x), wide.exp2());
                check(x, exp2(-x), (-wide).exp2());
            }
            if x < 0.2499 {
                check(x, sine(x), (wide * TAU).sin());
                check(x, cosine(x), (wide * TAU).cos());
            }
        }
    }
}
