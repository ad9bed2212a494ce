//! Floats of 16, 32 and 64 bits under the MODE register's rounding and denormal controls.
//!
//! Every operation is done once, in `f64`, and yields an [`Unrounded`]: the nearest double and the
//! side on which the true result lies. That is enough to round correctly, in any direction, to
//! any of the three precisions (Boldo and Melquiond, "Emulation of a FMA and correctly-rounded
//! sums: proved algorithms using rounding to odd", 2008).

pub(crate) mod half;
mod small;

use std::ops::{Add, Sub};

pub(crate) use small::{Float8, bfloat};

/// The width of a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Precision {
    Half,
    Single,
    Double,
}

impl Precision {
    #[inline]
    pub(crate) fn bits(self) -> u32 {
        match self {
            Self::Half => 16,
            Self::Single => 32,
            Self::Double => 64,
        }
    }

    #[inline]
    pub(crate) fn fraction_bits(self) -> u32 {
        match self {
            Self::Half => 10,
            Self::Single => 23,
            Self::Double => 52,
        }
    }

    /// The exponent of the largest finite value, which is also the bias.
    pub(crate) fn max_exponent(self) -> i32 {
        (1 << (self.bits() - self.fraction_bits() - 2)) - 1
    }

    #[inline]
    pub(crate) fn sign(self) -> u64 {
        1 << (self.bits() - 1)
    }

    #[inline]
    pub(crate) fn infinity(self) -> u64 {
        self.sign() - (1 << self.fraction_bits())
    }

    /// The bit that tells a quiet NaN from a signalling one.
    pub(crate) fn quiet(self) -> u64 {
        1 << (self.fraction_bits() - 1)
    }

    pub(crate) fn smallest_normal(self) -> f64 {
        power_of_two(1 - self.max_exponent())
    }

    /// Turns a denormal into the zero of its sign.
    #[inline]
    pub(crate) fn flush(self, bits: u64) -> u64 {
        if bits & self.infinity() == 0 { bits & self.sign() } else { bits }
    }

    #[inline]
    pub(crate) fn widen(self, bits: u64) -> f64 {
        match self {
            Self::Half => f16_to_f32(bits as u16).into(),
            Self::Single => f32::from_bits(bits as u32).into(),
            Self::Double => f64::from_bits(bits),
        }
    }
}

/// The direction in which results are rounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rounding {
    NearestEven,
    Up,
    Down,
    TowardZero,
}

impl Rounding {
    /// Whether a directed rounding moves a value of this sign away from zero.
    fn rounds_away(self, negative: bool) -> bool {
        self == if negative { Self::Down } else { Self::Up }
    }
}

/// The MODE register. Halves and doubles share their controls.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mode(pub(crate) u32);

impl Mode {
    /// Clamping turns a NaN into zero.
    pub(crate) const DX10_CLAMP: u32 = 1 << 8;
    /// Arithmetic follows IEEE 754-2008 strictly, which rules out output modifiers.
    pub(crate) const IEEE: u32 = 1 << 9;
    /// A result that is too large for a half or an 8-bit float becomes the largest there is.
    pub(crate) const FP16_OVFL: u32 = 1 << 23;
    /// Vector instructions are skipped.
    pub(crate) const VSKIP: u32 = 1 << 28;
    /// The rounding controls of all precisions.
    pub(crate) const ROUNDING: u32 = 0x0f;
    /// The denormal controls of all precisions.
    pub(crate) const DENORMALS: u32 = 0xf0;
    /// Those of them for 32-bit floats.
    pub(crate) const SINGLE_DENORMALS: u32 = 0x30;
    /// Those of them that keep denormal sources.
    pub(crate) const DENORMAL_SOURCES: u32 = 0x50;
    /// `m0` indexes vector registers, on GFX8 and GFX9.
    pub(crate) const GPR_IDX_EN: u32 = 1 << 27;

    #[inline]
    pub(crate) fn rounding(self, precision: Precision) -> Rounding {
        use Rounding::*;
        let shift = if precision == Precision::Single { 0 } else { 2 };
        [NearestEven, Up, Down, TowardZero][(self.0 >> shift) as usize % 4]
    }

    #[inline]
    pub(crate) fn reads_denormals(self, precision: Precision) -> bool {
        self.0 >> if precision == Precision::Single { 4 } else { 6 } & 1 != 0
    }

    #[inline]
    pub(crate) fn writes_denormals(self, precision: Precision) -> bool {
        self.0 >> if precision == Precision::Single { 5 } else { 7 } & 1 != 0
    }

    /// The value of a source.
    #[inline]
    pub(crate) fn read(self, precision: Precision, bits: u64) -> f64 {
        precision.widen(if self.reads_denormals(precision) { bits } else { precision.flush(bits) })
    }

    /// The bits of a result.
    pub(crate) fn write(self, precision: Precision, result: Unrounded) -> u64 {
        let bits = result.round(precision, self.rounding(precision));
        if self.writes_denormals(precision) { bits } else { precision.flush(bits) }
    }
}

/// An unrounded result: the double nearest to it, and a value with the sign of what remains.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Unrounded {
    pub(crate) nearest: f64,
    remainder: f64,
}

impl From<f64> for Unrounded {
    fn from(nearest: f64) -> Self {
        Self { nearest, remainder: 0.0 }
    }
}

impl Unrounded {
    /// `a + b`. Where they cancel, the sign of the zero depends on the rounding.
    pub(crate) fn sum(a: f64, b: f64, rounding: Rounding) -> Self {
        let (nearest, remainder) = two_sum(a, b);
        if nearest == 0.0 && rounding == Rounding::Down {
            return (-(-a - b)).into();
        }
        Self::checked(nearest, remainder, [a, b, 0.0])
    }

    pub(crate) fn product(a: f64, b: f64) -> Self {
        if !(a * b).is_finite() || a == 0.0 || b == 0.0 {
            return Self::checked(a * b, 0.0, [a, b, 0.0]);
        }
        // Working on the fractions keeps the remainder from underflowing.
        let ((a, a_exponent), (b, b_exponent)) = (frexp(a), frexp(b));
        Self { nearest: a * b, remainder: a.mul_add(b, -(a * b)) }.scaled(a_exponent + b_exponent)
    }

    /// `a * b + c`. The remainder follows Boldo and Muller, "Exact and approximated error of the
    /// FMA", 2011.
    pub(crate) fn fma(a: f64, b: f64, c: f64, rounding: Rounding) -> Self {
        let nearest = a.mul_add(b, c);
        if nearest == 0.0 && rounding == Rounding::Down {
            return (-(-a).mul_add(b, -c)).into();
        }
        let (low, lowest) = two_sum(c, a.mul_add(b, -(a * b)));
        let (high, middle) = two_sum(a * b, low);
        Self::checked(nearest, (high - nearest) + middle + lowest, [a, b, c])
    }

    /// Tells an overflow, whose true result is finite, from a true infinity.
    fn checked(nearest: f64, remainder: f64, sources: [f64; 3]) -> Self {
        if nearest.is_infinite() && sources.iter().all(|source| source.is_finite()) {
            return Self { nearest, remainder: -nearest };
        }
        Self { nearest, remainder: if remainder.is_finite() { remainder } else { 0.0 } }
    }

    /// The number times two to the `exponent`.
    pub(crate) fn scaled(self, exponent: i32) -> Self {
        if !self.nearest.is_finite() || self.nearest == 0.0 {
            return self;
        }
        let (fraction, own) = frexp(self.nearest);
        let total = own.saturating_add(exponent).clamp(-1100, 1100);
        let (first, second) = (total / 2, total - total / 2);
        let nearest = fraction * power_of_two(first) * power_of_two(second);
        let lost = fraction - nearest * power_of_two(-second) * power_of_two(-first);
        if lost == 0.0 {
            return Self { nearest, remainder: self.remainder };
        }
        // A denormal result was rounded a second time, which errs only at a tie.
        let tie = total < 0 && lost.abs() == power_of_two(-1075 - total.min(-1000));
        if tie && self.remainder != 0.0 && (self.remainder > 0.0) == (lost > 0.0) {
            let nearest = if lost > 0.0 { nearest.next_up() } else { nearest.next_down() };
            return Self { nearest, remainder: -lost };
        }
        Self { nearest, remainder: lost }
    }

    /// The bits of the float that the number rounds to.
    pub(crate) fn round(self, precision: Precision, rounding: Rounding) -> u64 {
        let negative = self.nearest.is_sign_negative();
        let sign = if negative { precision.sign() } else { 0 };
        let nearest = self.nearest.abs().to_bits();
        let inexact = self.remainder != 0.0;
        let truncated = nearest - u64::from(inexact && (self.remainder < 0.0) != negative);
        let magnitude = match precision {
            Precision::Double if rounding == Rounding::NearestEven => nearest,
            Precision::Double => truncated + u64::from(inexact && rounding.rounds_away(negative)),
            _ => narrow(truncated | u64::from(inexact), precision, rounding, negative),
        };
        sign | magnitude
    }
}

/// Rounds the magnitude of a double, itself rounded to odd, to a half or a single.
fn narrow(double: u64, precision: Precision, rounding: Rounding, negative: bool) -> u64 {
    const FRACTION: u64 = (1 << 52) - 1;
    let dropped = 52 - precision.fraction_bits();
    if double >= Precision::Double.infinity() {
        let quiet = if double & FRACTION == 0 { 0 } else { precision.quiet() };
        return precision.infinity() | quiet | (double & FRACTION) >> dropped;
    }
    let biased = (double >> 52) as i32 - 1023 + precision.max_exponent();
    let significand = double & FRACTION | u64::from(double > FRACTION) << 52;
    let shift = (dropped + (1 - biased).max(0) as u32).min(63);
    let (kept, rest, half) =
        (significand >> shift, significand & ((1 << shift) - 1), 1 << (shift - 1));
    let nearest = rounding == Rounding::NearestEven;
    let up = if nearest {
        rest + (kept & 1) > half
    } else {
        rest != 0 && rounding.rounds_away(negative)
    };
    // The leading one, or a carry out of the fraction, adds itself to the exponent.
    let bits = (((biased - 1).max(0) as u64) << precision.fraction_bits()) + kept + u64::from(up);
    bits.min(precision.infinity() - u64::from(!nearest && !rounding.rounds_away(negative)))
}

/// A sum and its rounding error (Knuth).
#[inline(always)]
pub(crate) fn two_sum<T: Copy + Add<Output = T> + Sub<Output = T>>(a: T, b: T) -> (T, T) {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}

/// For exponents of normal doubles.
#[inline]
pub(crate) fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// A fraction in ±[0.5, 1) and an exponent, as C's `frexp` gives; zeros, infinities and NaNs stay.
pub(crate) fn frexp(value: f64) -> (f64, i32) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let boost = if value.is_subnormal() { 64 } else { 0 };
    let bits = (value * power_of_two(boost)).to_bits();
    let exponent_field = Precision::Double.infinity();
    let fraction = f64::from_bits(bits & !exponent_field | 0.5_f64.to_bits());
    (fraction, ((bits & exponent_field) >> 52) as i32 - 1022 - boost)
}

pub(crate) fn f16_to_f32(bits: u16) -> f32 {
    ::half::f16::from_bits(bits).to_f32()
}

#[cfg(test)]
mod tests {
    use super::Precision::*;
    use super::Rounding::*;
    use super::*;
    use proptest::prelude::*;

    fn single(result: Unrounded, rounding: Rounding) -> f32 {
        f32::from_bits(result.round(Single, rounding) as u32)
    }

    fn double(result: Unrounded, rounding: Rounding) -> f64 {
        f64::from_bits(result.round(Double, rounding))
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(2000))]

        #[test]
        fn rounding_to_nearest_agrees_with_the_host(a: f32, b: f32, c: f32, x: f64, y: f64) {
            let [wide_a, wide_b, wide_c] = [a, b, c].map(f64::from);
            let fma = Unrounded::fma(wide_a, wide_b, wide_c, NearestEven);
            prop_assert_eq!(single(fma, NearestEven), a.mul_add(b, c));
            let sum = Unrounded::sum(wide_a, wide_b, NearestEven);
            prop_assert_eq!(single(sum, NearestEven), a + b);
            prop_assert_eq!(single(Unrounded::product(wide_a, wide_b), NearestEven), a * b);
            prop_assert_eq!(double(Unrounded::product(x, y), NearestEven), x * y);
            let half = Unrounded::from(wide_a).round(Half, NearestEven);
            prop_assert_eq!(half, ::half::f16::from_f32(a).to_bits().into());
        }

        #[test]
        fn directed_roundings_enclose_the_result(x: f64, y: f64) {
            let value = Unrounded::from(x);
            let (low, high) = (single(value, Down), single(value, Up));
            prop_assert!(f64::from(low) <= x && x <= f64::from(high) && high <= low.next_up());
            prop_assert_eq!(single(value, TowardZero), if x < 0.0 { high } else { low });
            let product = Unrounded::product(x, y);
            let (low, high) = (double(product, Down), double(product, Up));
            prop_assert!(low <= x * y && x * y <= high && high <= low.next_up());
        }
    }

    #[test]
    fn tiny_remainders_decide_directed_roundings() {
        let almost_one = Unrounded::sum(1.0, -1e-300, TowardZero);
        assert_eq!(double(almost_one, TowardZero), 1.0_f64.next_down());
        assert_eq!(single(almost_one, TowardZero), 1.0_f32.next_down());
        assert_eq!(single(almost_one, Up), 1.0);
        assert_eq!(double(Unrounded::product(f64::MAX, 2.0), TowardZero), f64::MAX);
        assert!(Unrounded::sum(1.0, -1.0, Down).nearest.is_sign_negative());
    }
}
