//! The floats that are only converted and multiplied: bfloat16, and those of 8 bits.

use std::sync::LazyLock;

use lanefold_isa::{Feature, Number, Target};

use super::{frexp, power_of_two};

const SIGN: u8 = 0x80;

/// bfloat16 is the high half of a single.
pub(crate) mod bfloat {
    #[inline(always)]
    pub(crate) fn widen(bits: u32) -> f32 {
        f32::from_bits(bits << u16::BITS)
    }

    #[inline(always)]
    pub(crate) fn narrow(value: f32) -> u32 {
        ::half::bf16::from_f32(value).to_bits().into()
    }
}

/// A float of 8 bits: as the Open Compute Project has it, or finite with an unsigned zero (FNUZ).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Float8 {
    E4M3,
    E5M2,
    E4M3Fnuz,
    E5M2Fnuz,
}

impl Float8 {
    /// What `target` means by [`Number::Fp8`], or else by [`Number::Bf8`].
    pub(crate) fn of(number: Number, target: Target) -> Self {
        match (number, target.has(Feature::OcpFloat8)) {
            (Number::Fp8, true) => Self::E4M3,
            (Number::Fp8, false) => Self::E4M3Fnuz,
            (_, true) => Self::E5M2,
            (_, false) => Self::E5M2Fnuz,
        }
    }

    /// The value of each byte.
    pub(crate) fn values(self) -> &'static [f32; 256] {
        use Float8::*;
        static VALUES: LazyLock<[[f32; 256]; 4]> = LazyLock::new(|| {
            [E4M3, E5M2, E4M3Fnuz, E5M2Fnuz]
                .map(|it| std::array::from_fn(|bits| it.decode(bits as u8)))
        });
        &VALUES[self as usize]
    }

    /// Rounds to nearest even. What is too large becomes infinite or a NaN, unless it `saturates`.
    pub(crate) fn narrow(self, value: f32, saturates: bool) -> u8 {
        let (fraction_bits, bias, largest) = self.layout();
        let (sign, magnitude) = (u8::from(value.is_sign_negative()) * SIGN, f64::from(value.abs()));
        let exponent = if magnitude == 0.0 { 1 } else { (frexp(magnitude).1 - 1 + bias).max(1) };
        let steps = (magnitude * power_of_two(fraction_bits + bias - exponent)).round_ties_even();
        let bits = f64::from((exponent - 1) << fraction_bits) + steps;
        match bits {
            _ if value.is_nan() => {
                if self.is_fnuz() {
                    SIGN
                } else {
                    sign | !SIGN
                }
            }
            0.0 if self.is_fnuz() => 0,
            _ if bits <= largest.into() => sign | bits as u8,
            _ if saturates && value.is_finite() => sign | largest,
            _ => sign | (largest + 1),
        }
    }

    fn decode(self, bits: u8) -> f32 {
        let ((fraction_bits, bias, largest), magnitude) = (self.layout(), bits & !SIGN);
        let exponent = i32::from(magnitude >> fraction_bits).max(1);
        let steps = i32::from(magnitude) - ((exponent - 1) << fraction_bits);
        let value = match magnitude {
            0 if bits == SIGN && self.is_fnuz() => f64::NAN,
            _ if magnitude <= largest => {
                f64::from(steps) * power_of_two(exponent - bias - fraction_bits)
            }
            _ if self == Self::E5M2 && magnitude == largest + 1 => f64::INFINITY,
            _ => f64::NAN,
        };
        (if bits == magnitude { value } else { -value }) as f32
    }

    /// The bits of the fraction, the bias, and the bits of the largest number.
    fn layout(self) -> (i32, i32, u8) {
        match self {
            Self::E4M3 => (3, 7, 0x7e),
            Self::E5M2 => (2, 15, 0x7b),
            Self::E4M3Fnuz => (3, 8, 0x7f),
            Self::E5M2Fnuz => (2, 16, 0x7f),
        }
    }

    fn is_fnuz(self) -> bool {
        matches!(self, Self::E4M3Fnuz | Self::E5M2Fnuz)
    }
}

#[cfg(test)]
mod tests {
    use super::Float8::*;

    #[test]
    fn the_ranges_are_those_of_the_specifications() {
        for (format, least, largest) in [
            (E4M3, -9, 448.0),
            (E5M2, -16, 57344.0),
            (E4M3Fnuz, -10, 240.0),
            (E5M2Fnuz, -17, 57344.0),
        ] {
            let finite = format.values().iter().copied().filter(|it| it.is_finite());
            assert_eq!(
                (format.values()[1], finite.fold(0.0, f32::max)),
                (2_f32.powi(least), largest)
            );
            let round =
                |value, saturates| format.values()[usize::from(format.narrow(value, saturates))];
            assert!(!round(-1e6, false).is_finite() && round(f32::NAN, true).is_nan());
            assert_eq!(round(-1e6, true), -largest);
        }
    }

    #[test]
    fn a_number_stays_and_a_tie_goes_to_the_even_one() {
        for format in [E4M3, E5M2, E4M3Fnuz, E5M2Fnuz] {
            for (bits, pair) in (0..).zip(format.values()[..0x7b].windows(2)) {
                assert_eq!(format.narrow(pair[0], false), bits);
                assert_eq!(format.narrow(f32::midpoint(pair[0], pair[1]), false), bits + bits % 2);
            }
        }
    }
}
