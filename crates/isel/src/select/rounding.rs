//! Rounding 64-bit floats on GFX6, which has no instructions for it.

use lanefold_hir::{Alu, Value};
use lanefold_ir::{Alu as Modifiers, Operand, RegClass};
use lanefold_isa::Opcode::{self, *};

use super::Selector;
use super::float::Source;

const FRACTION_BITS: u32 = 52;
const EXPONENT_BITS: u32 = 11;
const EXPONENT_BIAS: u32 = 1023;
const SIGN: u32 = 1 << 31;
/// From here on every float is an integer.
const WHOLE: f64 = (1_u64 << FRACTION_BITS) as f64;

impl Selector<'_> {
    /// `op` of a 64-bit float, if it rounds and the target cannot.
    pub(super) fn round_by_hand(&mut self, op: Alu, arg: Value) -> Option<Operand> {
        use Alu::*;
        if !matches!(op, FTrunc | FFloor | FCeil | FRoundEven | FFract)
            || self.code.isa.has(v_trunc_f64)
        {
            return None;
        }
        let x = self.vector_operand(arg);
        Some(match op {
            FTrunc => self.truncate(x),
            FFloor => self.round_outward(x, v_cmp_lt_f64, -1.0),
            FCeil => self.round_outward(x, v_cmp_gt_f64, 1.0),
            FRoundEven => self.round_to_even(x),
            _ => {
                let floor = self.round_outward(x, v_cmp_lt_f64, -1.0);
                let fraction = self.add_doubles(x, Source::from(floor).negated());
                let below_one = self.code.constant64(1.0_f64.next_down().to_bits());
                let too_great = self.test(v_cmp_gt_f64, fraction, below_one);
                self.code.blend(too_great, below_one, fraction)
            }
        })
    }

    /// Clears the bits that the exponent says are fractional.
    fn truncate(&mut self, x: Operand) -> Operand {
        let [_, high] = self.code.halves(x);
        let biased = self.code.field(high, FRACTION_BITS - u32::BITS, EXPONENT_BITS, false);
        let exponent = self.code.int_by(Alu::ISub, biased, EXPONENT_BIAS);
        let kept = self.code.int_by(Alu::SMin, exponent, FRACTION_BITS);
        let whole_part = self.code.constant64(u64::MAX << FRACTION_BITS);
        let whole_part = self.code.wide(Alu::SShr, whole_part, kept);
        let sign = self.code.constant64(u64::from(SIGN) << u32::BITS);
        let below_one = self.test(v_cmp_lt_i32, exponent, Operand::constant(0));
        let mask = self.code.blend(below_one, sign, whole_part);
        self.code.wide(Alu::And, x, mask)
    }

    /// Truncates, and takes one `step` further where `x` lies beyond the result.
    fn round_outward(&mut self, x: Operand, beyond: Opcode, step: f64) -> Operand {
        let truncated = self.truncate(x);
        let step = self.code.constant64(step.to_bits());
        let further = self.add_doubles(truncated, step);
        let beyond = self.test(beyond, x, truncated);
        self.code.blend(beyond, further, truncated)
    }

    /// Adding a large number pushes the fraction out, with the rounding that is wanted.
    fn round_to_even(&mut self, x: Operand) -> Operand {
        let (magnitude, whole) =
            (Source::from(x).magnitude(), self.code.constant64(WHOLE.to_bits()));
        let pushed = self.add_doubles(magnitude, whole);
        let mut rounded = self.add_doubles(pushed, Source::from(whole).negated());
        if self.interface.float_mode.truncate_16_64 {
            // The sum was rounded down. Its last bit says whether a half must go up as well.
            let fraction = self.add_doubles(magnitude, Source::from(rounded).negated());
            let [last_bits, _] = self.code.halves(pushed);
            let odd = self.code.extend(last_bits, 1, false);
            let odd = self.code.pair([odd, Operand::constant(0)]);
            let half = self.code.constant64(0.5_f64.to_bits());
            let most_kept = self.code.wide(Alu::ISub, half, odd);
            let one = self.code.constant64(1.0_f64.to_bits());
            let next = self.add_doubles(rounded, one);
            let goes_up = self.test(v_cmp_gt_f64, fraction, most_kept);
            rounded = self.code.blend(goes_up, next, rounded);
        }
        let ([low, high], [_, sign]) = (self.code.halves(rounded), self.code.halves(x));
        let high = self.code.vector(v_bfi_b32, &[Operand::constant(SIGN), sign, high]);
        let signed = self.code.pair([low, high]);
        let has_fraction = self.test(v_cmp_lt_f64, magnitude, whole);
        self.code.blend(has_fraction, signed, x)
    }

    fn add_doubles(&mut self, a: impl Into<Source>, b: impl Into<Source>) -> Operand {
        self.modified(v_add_f64, RegClass::V2, &[a.into(), b.into()], Modifiers::default())
    }
}
