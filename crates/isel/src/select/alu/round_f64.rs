//! Lowers the rounding of 64-bit floats on GFX6, which has no instructions for it.

use lanefold_hir::{Alu, FloatControls};
use lanefold_ir::{Alu as Modifiers, Operand, RegClass};
use lanefold_isa::Isa;
use lanefold_isa::Opcode::{self, *};

use super::input_modifiers::FloatSource;
use super::{compare, input_modifiers};
use crate::abi;
use crate::builder::{Builder, bitfield, int, int64};

const MANTISSA_BITS: u32 = 52;
const EXPONENT_BITS: u32 = 11;
const EXPONENT_BIAS: u32 = 1023;
const SIGN: u32 = 1 << 31;
/// From here on every float is an integer.
const TWO_POW_52: f64 = (1_u64 << MANTISSA_BITS) as f64;

/// Whether `op` rounds, and the target cannot do that to 64 bits.
pub(super) fn needs_lowering(isa: Isa, op: Alu) -> bool {
    use Alu::*;
    matches!(op, FTrunc | FFloor | FCeil | FRoundEven | FFract) && !isa.has(v_trunc_f64)
}

/// `op` of `x`, which is in VGPRs.
pub(super) fn lower(bld: &mut Builder, floats: &FloatControls, op: Alu, x: Operand) -> Operand {
    match op {
        Alu::FTrunc => trunc(bld, x),
        Alu::FFloor => floor_or_ceil(bld, x, v_cmp_lt_f64, -1.0),
        Alu::FCeil => floor_or_ceil(bld, x, v_cmp_gt_f64, 1.0),
        Alu::FRoundEven => round_even(bld, x, abi::float_mode(*floats).truncate_16_64),
        _ => {
            let floor = floor_or_ceil(bld, x, v_cmp_lt_f64, -1.0);
            let fraction = add_f64(bld, x, FloatSource::from(floor).negated());
            let below_one = bld.constant64(1.0_f64.next_down().to_bits());
            let is_too_large = compare::vopc(bld, v_cmp_gt_f64, fraction, below_one);
            bld.cndmask(is_too_large, below_one, fraction)
        }
    }
}

/// Clears the bits that the exponent says are fractional.
fn trunc(bld: &mut Builder, x: Operand) -> Operand {
    let [_, high] = bld.split64(x);
    let biased = bitfield::extract(bld, high, MANTISSA_BITS - u32::BITS, EXPONENT_BITS, false);
    let exponent = int::binary_imm(bld, Alu::ISub, biased, EXPONENT_BIAS);
    let kept_bits = int::binary_imm(bld, Alu::SMin, exponent, MANTISSA_BITS);
    let integer_mask = bld.constant64(u64::MAX << MANTISSA_BITS);
    let integer_mask = int64::binary(bld, Alu::SShr, integer_mask, kept_bits);
    let sign = bld.constant64(u64::from(SIGN) << u32::BITS);
    let is_below_one = compare::vopc(bld, v_cmp_lt_i32, exponent, Operand::constant(0));
    let mask = bld.cndmask(is_below_one, sign, integer_mask);
    int64::binary(bld, Alu::And, x, mask)
}

/// Truncates, and adds `step` where `comparison` is true of `x` and the result.
fn floor_or_ceil(bld: &mut Builder, x: Operand, comparison: Opcode, step: f64) -> Operand {
    let truncated = trunc(bld, x);
    let step = bld.constant64(step.to_bits());
    let stepped = add_f64(bld, truncated, step);
    let needs_step = compare::vopc(bld, comparison, x, truncated);
    bld.cndmask(needs_step, stepped, truncated)
}

/// Adding 2⁵² shifts the fraction out, with the rounding that is wanted.
fn round_even(bld: &mut Builder, x: Operand, mode_is_toward_zero: bool) -> Operand {
    let (magnitude, bias) = (FloatSource::from(x).absolute(), bld.constant64(TWO_POW_52.to_bits()));
    let biased = add_f64(bld, magnitude, bias);
    let mut rounded = add_f64(bld, biased, FloatSource::from(bias).negated());
    if mode_is_toward_zero {
        // The sum was rounded down. Its last bit says whether a half must go up as well.
        let fraction = add_f64(bld, magnitude, FloatSource::from(rounded).negated());
        let [low_bits, _] = bld.split64(biased);
        let odd = bitfield::extend(bld, low_bits, 1, false);
        let odd = bld.create64([odd, Operand::constant(0)]);
        let half = bld.constant64(0.5_f64.to_bits());
        let threshold = int64::binary(bld, Alu::ISub, half, odd);
        let one = bld.constant64(1.0_f64.to_bits());
        let next = add_f64(bld, rounded, one);
        let rounds_up = compare::vopc(bld, v_cmp_gt_f64, fraction, threshold);
        rounded = bld.cndmask(rounds_up, next, rounded);
    }
    let ([low, high], [_, sign]) = (bld.split64(rounded), bld.split64(x));
    let high = bld.valu(v_bfi_b32, &[Operand::constant(SIGN), sign, high]);
    let signed = bld.create64([low, high]);
    let has_fraction = compare::vopc(bld, v_cmp_lt_f64, magnitude, bias);
    bld.cndmask(has_fraction, signed, x)
}

fn add_f64(bld: &mut Builder, a: impl Into<FloatSource>, b: impl Into<FloatSource>) -> Operand {
    let sources = [a.into(), b.into()];
    input_modifiers::valu_with(bld, v_add_f64, RegClass::V2, &sources, Modifiers::default())
}
