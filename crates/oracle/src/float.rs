//! Interval arithmetic: floats as ranges, which hold every result that Vulkan allows.
//!
//! A result that needs no rounding is exact, since fusing or reordering cannot change it. So is one
//! that the shader has asked to be rounded by itself. Any other is widened by its rounding error.
//! A sum remembers its terms, since the next one may be reassociated with it across instructions.
//! A NaN or an overflow leaves the result unknown, and a denormal may be flushed.

use std::num::NonZeroU8;

use crate::scalar::{Known, Range, Scalar, ScalarType, Terms, require};

/// A sum of more terms than this counts as one term of the next, or a long loop would leave nothing
/// known of its total.
const MAX_REASSOCIATED_TERMS: u8 = 8;

/// What a shader has asked of its floats of one width.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FloatControls {
    pub(crate) denorm_preserve: bool,
    /// Signed zeros, infinities and NaNs.
    pub(crate) signed_zero_inf_nan_preserve: bool,
    pub(crate) rounds_to_even: bool,
}

/// The arithmetic of one instruction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Float {
    pub(crate) number: ScalarType,
    pub(crate) controls: FloatControls,
    /// Whether each result is the nearest float, whatever is done with it next.
    pub(crate) is_precise: bool,
}

impl Float {
    pub(crate) const HALF: Self = Self::plain(ScalarType::Float(16));
    pub(crate) const SINGLE: Self = Self::plain(ScalarType::Float(32));

    /// The arithmetic of a shader that asks for nothing.
    pub(crate) const fn plain(number: ScalarType) -> Self {
        let controls = FloatControls {
            denorm_preserve: false,
            signed_zero_inf_nan_preserve: false,
            rounds_to_even: false,
        };
        Self { number, controls, is_precise: false }
    }

    pub(crate) fn precise(self, is_precise: bool) -> Self {
        Self { is_precise, ..self }
    }

    /// The distance from 1 to the next float.
    pub(crate) fn epsilon(self) -> f64 {
        self.limits()[0]
    }

    pub(crate) fn min_normal(self) -> f64 {
        self.limits()[1]
    }

    pub(crate) fn max_finite(self) -> f64 {
        self.limits()[2]
    }

    fn limits(self) -> [f64; 3] {
        match self.number.width() {
            16 => [1.0 / 1024.0, 1.0 / 16384.0, 65504.0],
            32 => [f32::EPSILON, f32::MIN_POSITIVE, f32::MAX].map(f64::from),
            _ => [f64::EPSILON, f64::MIN_POSITIVE, f64::MAX],
        }
    }

    pub(crate) fn is_nan(self, scalar: Scalar) -> bool {
        scalar.bits().is_ok_and(|bits| self.number.decode(bits).is_nan())
    }

    pub(crate) fn read(self, scalar: Scalar) -> Known<Range> {
        Ok(self.flushed(match scalar {
            Scalar::Interval(range) => range,
            Scalar::Sum(bits, terms) => {
                Range { terms: Some(terms), ..Range::point(self.number.decode(bits)) }
            }
            _ => Range::around([self.number.decode(scalar.bits()?)])?,
        }))
    }

    pub(crate) fn write(self, range: Range) -> Scalar {
        let mut range = self.flushed(range);
        if !self.controls.signed_zero_inf_nan_preserve {
            range = range.with_either_zero();
        }
        if range.low.to_bits() == range.high.to_bits() {
            let bits = self.number.encode(range.low);
            range.terms.map_or(Scalar::Bits(bits), |terms| Scalar::Sum(bits, terms))
        } else {
            Scalar::Interval(range)
        }
    }

    fn flushed(self, range: Range) -> Range {
        let is_denormal = |value: f64| value != 0.0 && value.abs() < self.min_normal();
        let may_flush = is_denormal(range.low) || is_denormal(range.high);
        if may_flush && !self.controls.denorm_preserve { range.hull(Range::ZEROS) } else { range }
    }

    fn nearest(self, value: f64) -> f64 {
        self.number.decode(self.number.encode(value))
    }

    /// Allows an absolute error.
    pub(crate) fn within(self, range: Range, error: f64) -> Known<Range> {
        let error = error.max(self.min_normal() * self.epsilon());
        let range = Range::around([range.low - error, range.high + error])?;
        require(range.magnitude() <= self.max_finite())?;
        Ok(self.flushed(range))
    }

    /// Allows an error of so many units in the last place.
    pub(crate) fn within_ulps(self, range: Range, ulps: f64) -> Known<Range> {
        let around =
            |value: f64| self.within(Range::point(value), value.abs() * self.epsilon() * ulps);
        Ok(around(range.low)?.hull(around(range.high)?))
    }

    /// Rounds a result that was computed without error.
    pub(crate) fn round(self, range: Range) -> Known<Range> {
        match range.single() {
            Some(value) if self.nearest(value) == value => Ok(self.flushed(range)),
            Some(value) if self.is_precise => {
                let nearest = self.nearest(value);
                require(nearest.is_finite() || self.controls.signed_zero_inf_nan_preserve)?;
                Ok(self.flushed(range).map(|value| self.nearest(value))?)
            }
            _ => self.within_ulps(range, 1.0),
        }
    }

    /// The sum of the operands, added in any order. Unless it is precise, so are their own terms.
    pub(crate) fn sum(self, operands: &[Range]) -> Known<Range> {
        let ends = |end: fn(&Range) -> f64| operands.iter().map(end).sum::<f64>();
        let total = Range::around([ends(|it| it.low), ends(|it| it.high)])?;
        let terms =
            operands.iter().map(|&it| terms_of(it, !self.is_precise)).reduce(|a, b| Terms {
                count: a.count.saturating_add(b.count.get()),
                magnitude: a.magnitude + b.magnitude,
                unit: a.unit.min(b.unit),
            });
        let terms @ Terms { count, magnitude, unit } = terms.expect("a sum has an operand");
        let fits = magnitude < 2.0 * unit / self.epsilon() && magnitude <= self.max_finite();
        let has_infinity = operands.iter().any(|it| it.high.is_infinite());
        let rounds_once = fits || has_infinity || self.is_precise && operands.len() == 2;
        let sum = if rounds_once && operands.iter().all(|it| it.single().is_some()) {
            self.round(total)?
        } else {
            require(magnitude <= self.max_finite())?;
            // In another order each addition may lose half a unit of the whole magnitude.
            let ulps = ((operands.len() - 1) as f64).max(f64::from(count.get() - 1) / 2.0);
            self.within(total, magnitude * self.epsilon() * ulps)?
        };
        let is_reassociated =
            !self.is_precise && !has_infinity && count.get() <= MAX_REASSOCIATED_TERMS;
        Ok(Range { terms: is_reassociated.then_some(terms), ..sum })
    }

    pub(crate) fn add(self, a: Range, b: Range) -> Known<Range> {
        self.sum(&[a, b])
    }

    pub(crate) fn subtract(self, a: Range, b: Range) -> Known<Range> {
        self.add(a, b.negated())
    }

    pub(crate) fn multiply(self, a: Range, b: Range) -> Known<Range> {
        let product = a.combine(b, |a, b| a * b)?;
        // Only doubles lose bits here. Near underflow, what they lose is too small for a double.
        let is_lost =
            |a: f64, b: f64| a.mul_add(b, -(a * b)) != 0.0 || lowest_bit(a) * lowest_bit(b) == 0.0;
        let is_rounded = a.high.is_finite()
            && b.high.is_finite()
            && self.number.width() == 64
            && is_lost(a.high, b.high);
        if is_rounded && !self.is_precise {
            return self.within_ulps(product, 1.0);
        }
        // A factor of 1 or -1 may be left out, and so does not keep two sums apart.
        let passed_on =
            |sum: Range, by: Range| sum.terms.filter(|_| by.abs().single() == Some(1.0));
        Ok(Range { terms: passed_on(a, b).or(passed_on(b, a)), ..self.round(product)? })
    }

    pub(crate) fn divide(self, a: Range, b: Range) -> Known<Range> {
        require(b.abs().low >= self.min_normal() && b.magnitude() <= 1.0 / self.min_normal())?;
        let quotient = a.combine(b, |a, b| a / b)?;
        let by_power_of_two = b.single().is_some_and(|b| lowest_bit(b) == b.abs());
        if by_power_of_two || a.single() == Some(0.0) {
            return self.precise(false).round(quotient);
        }
        self.within_ulps(quotient, 3.0)
    }

    pub(crate) fn dot(self, pairs: impl Iterator<Item = Known<(Range, Range)>>) -> Known<Range> {
        let relaxed = self.precise(false);
        let products = pairs.map(|pair| pair.and_then(|(a, b)| relaxed.multiply(a, b)));
        relaxed.sum(&products.collect::<Known<Vec<_>>>()?)
    }

    pub(crate) fn square_root(self, a: Range) -> Known<Range> {
        if a.single() == Some(0.0) { Ok(a) } else { self.within_ulps(a.map(f64::sqrt)?, 5.0) }
    }
}

/// The terms that `range` adds to a sum: its own if they may be reassociated, or else itself.
fn terms_of(range: Range, reassociates: bool) -> Terms {
    range.terms.filter(|_| reassociates).unwrap_or_else(|| Terms {
        count: NonZeroU8::MIN,
        magnitude: range.magnitude(),
        unit: range.single().map_or(0.0, lowest_bit),
    })
}

/// The weight of the lowest bit that is set in a float.
fn lowest_bit(value: f64) -> f64 {
    const FRACTION: u64 = (1 << (f64::MANTISSA_DIGITS - 1)) - 1;
    let bits = value.abs().to_bits();
    match (bits, bits & FRACTION) {
        (0, _) => f64::INFINITY,
        (_, 0) => value.abs(),
        _ => value.abs() - f64::from_bits(bits & (bits - 1)),
    }
}

pub(crate) fn min(a: Range, b: Range) -> Range {
    let least = Range::new(a.hull(b).low, a.high.min(b.high));
    // Either of two zeros may be the lesser.
    if a.contains(0.0) && b.contains(0.0) { least.hull(Range::ZEROS) } else { least }
}

pub(crate) fn max(a: Range, b: Range) -> Range {
    min(a.negated(), b.negated()).negated()
}

pub(crate) fn is_less(a: Range, b: Range) -> Known<bool> {
    require(a.high < b.low || a.low >= b.high)?;
    Ok(a.high < b.low)
}

pub(crate) fn is_equal(a: Range, b: Range) -> Known<bool> {
    let are_apart = a.high < b.low || b.high < a.low;
    require(are_apart || a.single().and(b.single()).is_some())?;
    Ok(!are_apart)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FLOAT: Float = Float::SINGLE;

    #[test]
    fn only_a_result_that_needs_rounding_is_widened() {
        let [one, tiny, half] = [1.0, 2_f64.powi(-30), 0.5].map(Range::point);
        assert_eq!(FLOAT.add(one, half).unwrap().single(), Some(1.5));
        assert_eq!(FLOAT.precise(true).add(one, tiny), Ok(one));
        let sum = FLOAT.add(one, tiny).unwrap();
        assert!(sum.contains(1.0) && sum.contains(1.0 + tiny.low) && !sum.contains(1.000_001));
    }

    #[test]
    fn a_product_of_doubles_that_underflows_is_widened() {
        let controls = FloatControls { denorm_preserve: true, ..FloatControls::default() };
        let float = Float { controls, ..Float::plain(ScalarType::Float(64)) };
        let product = float.multiply(Range::point(f64::from_bits(3)), Range::point(2.5)).unwrap();
        assert!(product.contains(f64::from_bits(7)) && product.contains(f64::from_bits(8)));
    }

    #[test]
    fn a_sum_allows_every_order() {
        let sum = FLOAT.sum(&[1e10, -1e10, 1.0].map(Range::point)).unwrap();
        assert!(sum.contains(0.0) && sum.contains(1.0));
    }

    #[test]
    fn a_sum_allows_reassociating_with_the_previous_sum() {
        let [large, small] = [1024.0, 0.25].map(Range::point);
        let [relaxed, precise] = [false, true].map(|is_precise| {
            let float = Float::HALF.precise(is_precise);
            let nothing = float.write(Float::HALF.subtract(large, large).unwrap());
            float.add(float.read(nothing).unwrap(), small).unwrap()
        });
        assert!(relaxed.contains(0.0) && relaxed.contains(0.25));
        assert_eq!(precise.single(), Some(0.25));
    }

    #[test]
    fn a_change_of_sign_does_not_end_a_sum() {
        let [large, small, minus_one] = [1024.0, 0.25, -1.0].map(Range::point);
        let nothing = Float::HALF.subtract(large, large).unwrap();
        let sum =
            Float::HALF.add(Float::HALF.multiply(nothing, minus_one).unwrap(), small).unwrap();
        assert!(sum.contains(0.0) && sum.contains(0.25));
    }

    #[test]
    fn zeros_lose_their_sign_and_overlaps_their_order() {
        assert_eq!(FLOAT.write(Range::point(0.0)), Scalar::Interval(Range::ZEROS));
        assert_eq!(is_equal(Range::ZEROS, Range::point(0.0)), Ok(true));
        assert!(is_less(Range::new(0.9, 1.1), Range::point(1.0)).is_err());
    }
}
