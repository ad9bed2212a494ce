//! Conversions between halves and singles that have no branch, so that loops over lanes vectorize.
//! A half is the low 16 bits of a word.

const SIGN: u32 = 0x8000;
const INFINITY: u32 = 0x7c00;
const QUIET_NAN: u32 = 0x7e00;

/// The fraction bits that a single has and a half lacks.
const EXTRA_BITS: u32 = 13;
/// The difference of the two biases, in a single's exponent field.
const REBIAS: u32 = (127 - 15) << 23;
const SMALLEST_NORMAL: f32 = 1.0 / (1 << 14) as f32;

#[inline(always)]
pub(crate) fn widen(half: u32) -> f32 {
    let magnitude = half & (SIGN - 1);
    let normal = (magnitude << EXTRA_BITS) + REBIAS;
    let denormal = (magnitude as i32 as f32 * (SMALLEST_NORMAL / 1024.0)).to_bits();
    let finite = if (magnitude as i32) < 1 << 10 { denormal } else { normal };
    let bits = if magnitude as i32 >= INFINITY as i32 { normal + REBIAS } else { finite };
    f32::from_bits(bits | (half & SIGN) << 16)
}

/// Rounds to the nearest half, the even one in a tie.
#[inline(always)]
pub(crate) fn narrow(value: f32) -> u32 {
    let magnitude = value.abs().to_bits();
    let bias = (1 << (EXTRA_BITS - 1)) - 1 + (magnitude >> EXTRA_BITS & 1);
    let normal = ((magnitude + bias).wrapping_sub(REBIAS) >> EXTRA_BITS).min(INFINITY);
    // The last place of 0.5 is that of a denormal half, so adding it does the rounding.
    let denormal = (value.abs() + 0.5).to_bits().wrapping_sub(0.5_f32.to_bits());
    with_sign_and_nan(value, if value.abs() < SMALLEST_NORMAL { denormal } else { normal })
}

/// Rounds toward zero.
#[inline(always)]
pub(crate) fn truncate(value: f32) -> u32 {
    let magnitude = value.abs().to_bits();
    let largest = INFINITY - u32::from(value.abs() < f32::INFINITY);
    let normal = (magnitude.wrapping_sub(REBIAS) >> EXTRA_BITS).min(largest);
    let significand = magnitude & 0x7f_ffff | 0x80_0000;
    let denormal = significand >> 126_u32.wrapping_sub(magnitude >> 23).min(31);
    with_sign_and_nan(value, if value.abs() < SMALLEST_NORMAL { denormal } else { normal })
}

#[inline(always)]
fn with_sign_and_nan(value: f32, magnitude: u32) -> u32 {
    let nan = QUIET_NAN | value.to_bits() >> EXTRA_BITS & 0x3ff;
    (if value.is_nan() { nan } else { magnitude }) | value.to_bits() >> 16 & SIGN
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::float::{Precision, Rounding, Unrounded};

    #[test]
    fn every_half_and_its_neighbours_convert_as_defined() {
        for half in 0..=u16::MAX {
            let (single, expected) =
                (widen(u32::from(half) | 0x7_0000), ::half::f16::from_bits(half));
            assert!(
                single.to_bits() == expected.to_f32().to_bits()
                    || single.is_nan() && expected.is_nan()
            );
            let near =
                [0, 1, 0xfff, 0x1000, 0x1001, u32::MAX].map(|it| single.to_bits().wrapping_add(it));
            for value in near.into_iter().chain([u32::from(half) << 16]).map(f32::from_bits) {
                let round =
                    |rounding| Unrounded::from(f64::from(value)).round(Precision::Half, rounding);
                assert_eq!(u64::from(narrow(value)), round(Rounding::NearestEven), "{value:e}");
                assert_eq!(u64::from(truncate(value)), round(Rounding::TowardZero), "{value:e}");
            }
        }
    }
}
