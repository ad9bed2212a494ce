//! Conversions between floats of 32 bits and the small ones: bfloat16, E4M3 and E5M2.
//!
//! Where the chip has no instruction, they work on the bits, so that no float control matters. Only a
//! double goes through the hardware first, which may flush what 32 bits would have as a denormal.

use lanefold_hir::{Alu, AluBuilder, Builder, Hardware, Number, Type, Value};
use spirv::FPRoundingMode;

use super::{FloatOps, exactly, rounding};

const FRACTION_BITS: u64 = f32::MANTISSA_DIGITS as u64 - 1;
const BIAS: u64 = f32::MAX_EXP as u64 - 1;
const INFINITY: u64 = f32::INFINITY.to_bits() as u64;
const SIGN: u64 = Type::B32.sign_bit();
/// The magnitude that is a NaN in both formats of 8 bits.
const BYTE_NAN: u64 = 0x7f;

/// How a conversion rounds.
#[derive(Clone, Copy)]
pub(crate) struct Rounding {
    pub(crate) mode: FPRoundingMode,
    /// Whether what is too large for 8 bits, an infinity too, becomes the largest number.
    pub(crate) saturates: bool,
}

impl Rounding {
    pub(crate) const NEAREST: Self = Self { mode: FPRoundingMode::RTE, saturates: false };
}

/// A format of 8 bits.
#[derive(Clone, Copy)]
struct Float8 {
    fraction_bits: u64,
    bias: u64,
    /// The bits of the largest number. The next are infinity, or NaN if there is none.
    largest: u64,
}

impl Float8 {
    fn of(number: Number) -> Option<Self> {
        match number {
            Number::E4M3 => Some(Self { fraction_bits: 3, bias: 7, largest: 0x7e }),
            Number::E5M2 => Some(Self { fraction_bits: 2, bias: 15, largest: 0x7b }),
            _ => None,
        }
    }

    /// The bits of a float of 32 bits, for the magnitude of a normal number.
    fn widen_normal(self, b: &mut Builder, magnitude: Value) -> Value {
        let aligned = b.binary_with(Alu::Shl, magnitude, FRACTION_BITS - self.fraction_bits);
        b.binary_with(Alu::IAdd, aligned, (BIAS - self.bias) << FRACTION_BITS)
    }
}

/// A float of any format as one of 32 bits. A double is rounded to odd.
pub(crate) fn to_single(b: &mut Builder, hardware: &dyn Hardware, from: Number, x: Value) -> Value {
    match (from, Float8::of(from)) {
        _ if b.as_constant(x).is_none() && hardware.widens(from) => b.widen(from, x),
        (_, Some(format)) => widen_byte(b, format, x),
        (Number::Bf16, _) => {
            let zero = b.constant(Type::B16, 0);
            b.binary(Alu::Pack, zero, x)
        }
        (Number::F64, _) => rounding::round_to_odd(b, x),
        _ => b.convert(Alu::FConvert, Type::B32, x),
    }
}

/// A float of 32 bits as one of any format. Only the small ones heed `rounding`.
pub(crate) fn from_single(
    b: &mut Builder,
    hardware: &dyn Hardware,
    to: Number,
    rounding: Rounding,
    x: Value,
) -> Value {
    let is_native =
        rounding.mode == FPRoundingMode::RTE && b.as_constant(x).is_none() && hardware.narrows(to);
    match (to, Float8::of(to)) {
        (_, Some(format)) if is_native && rounding.saturates => {
            let clamped = clamp(b, format, x);
            b.narrow(to, clamped)
        }
        _ if is_native => b.narrow(to, x),
        (_, Some(format)) => narrow_to_byte(b, format, rounding, x),
        (Number::Bf16, _) => narrow_to_bfloat(b, rounding.mode, x),
        _ => b.convert(Alu::FConvert, to.ty(), x),
    }
}

/// The small float that is nearest to `value`.
pub(crate) fn constant(b: &mut Builder, to: Number, value: f64) -> Value {
    let double = b.float(Type::B64, value);
    let single = rounding::round_to_odd(b, double);
    from_single(b, &(), to, Rounding::NEAREST, single)
}

fn widen_byte(b: &mut Builder, format: Float8, x: Value) -> Value {
    let bits = b.convert(Alu::ZeroExtend, Type::B32, x);
    let magnitude = b.binary_with(Alu::And, bits, BYTE_NAN);
    let normal = format.widen_normal(b, magnitude);
    let steps = b.convert(Alu::UToF, Type::B32, magnitude);
    let denormal = b.scale(steps, 0.5_f64.powi((format.bias + format.fraction_bits - 1) as i32));
    let is_denormal = b.binary_with(Alu::ULt, magnitude, 1 << format.fraction_bits);
    let finite = b.select(is_denormal, denormal, normal);
    let (is_finite, special) = (
        b.binary_with(Alu::ULe, magnitude, format.largest),
        b.binary_with(Alu::Or, normal, INFINITY),
    );
    let (unsigned, sign) =
        (b.select(is_finite, finite, special), b.binary_with(Alu::Shl, bits, 24));
    let sign = b.binary_with(Alu::And, sign, SIGN);
    b.binary(Alu::Or, unsigned, sign)
}

fn narrow_to_bfloat(b: &mut Builder, mode: FPRoundingMode, x: Value) -> Value {
    const QUIET: u64 = 1 << (FRACTION_BITS - 1);
    let (lost, grows) = (b.u32(Type::B16.bits()), rounds_away(b, mode, x));
    let rounded = add_rounding(b, mode, grows, x, lost);
    let (is_nan, quiet) = (is_nan(b, x), b.binary_with(Alu::Or, x, QUIET));
    let whole = b.select(is_nan, quiet, rounded);
    b.unary(Alu::High, whole)
}

fn narrow_to_byte(b: &mut Builder, format: Float8, rounding: Rounding, x: Value) -> Value {
    let magnitude = b.binary_with(Alu::And, x, !SIGN);
    let fraction = b.binary_with(Alu::And, x, (1 << FRACTION_BITS) - 1);
    let significand = b.binary_with(Alu::Or, fraction, 1 << FRACTION_BITS);
    let significand = b.binary(Alu::UMin, significand, magnitude);

    // Below the least normal number, each step of the exponent costs a bit more.
    let least = BIAS - format.bias + 1;
    let own = b.binary_with(Alu::UShr, magnitude, FRACTION_BITS);
    let exponent = b.binary_with(Alu::UMax, own, least);
    let lost = b.binary(Alu::ISub, exponent, own);
    let lost = b.binary_with(Alu::IAdd, lost, FRACTION_BITS - format.fraction_bits);
    let lost = b.binary_with(Alu::UMin, lost, FRACTION_BITS + 2);
    let grows = rounds_away(b, rounding.mode, x);
    let rounded = add_rounding(b, rounding.mode, grows, significand, lost);
    let rounded = b.binary(Alu::UShr, rounded, lost);
    // The significand's leading one adds to the exponent.
    let field = b.binary_with(Alu::ISub, exponent, least);
    let field = b.binary_with(Alu::Shl, field, format.fraction_bits);
    let bits = b.binary(Alu::IAdd, field, rounded);

    let overflows = if rounding.saturates {
        b.bool(false)
    } else {
        let is_infinite = b.binary_with(Alu::IEq, magnitude, INFINITY);
        b.binary(Alu::Or, grows, is_infinite)
    };
    let [beyond, largest, nan] =
        [format.largest + 1, format.largest, BYTE_NAN].map(|it| b.u32(it as u32));
    let limit = b.select(overflows, beyond, largest);
    let (limited, is_nan) = (b.binary(Alu::UMin, bits, limit), is_nan(b, x));
    let (unsigned, sign) = (b.select(is_nan, nan, limited), b.binary_with(Alu::UShr, x, 31));
    let sign = b.binary_with(Alu::Shl, sign, 7);
    let byte = b.binary(Alu::Or, unsigned, sign);
    b.convert(Alu::Truncate, Type::B8, byte)
}

/// Whether `mode` may round `x` away from zero.
fn rounds_away(b: &mut Builder, mode: FPRoundingMode, x: Value) -> Value {
    match mode {
        FPRoundingMode::RTE | FPRoundingMode::RTZ => b.bool(mode == FPRoundingMode::RTE),
        FPRoundingMode::RTP => b.binary_with(Alu::ULt, x, SIGN),
        FPRoundingMode::RTN => b.binary_with(Alu::SLt, x, 0),
    }
}

/// `bits` plus what makes them round as `mode` says, once the lowest `lost` are dropped.
fn add_rounding(
    b: &mut Builder,
    mode: FPRoundingMode,
    grows: Value,
    bits: Value,
    lost: Value,
) -> Value {
    let [zero, one] = [0, 1].map(|it| b.u32(it));
    let step = b.binary(Alu::Shl, one, lost);
    let below_step = b.binary(Alu::ISub, step, one);
    let addend = if mode == FPRoundingMode::RTE {
        let (below_half, odd) =
            (b.binary(Alu::UShr, below_step, one), b.ternary(Alu::UBfe, bits, lost, one));
        b.binary(Alu::IAdd, below_half, odd)
    } else {
        b.select(grows, below_step, zero)
    };
    b.binary(Alu::IAdd, bits, addend)
}

/// `x` within the range of `format`, unless it is a NaN.
fn clamp(b: &mut Builder, format: Float8, x: Value) -> Value {
    let largest = b.u32(format.largest as u32);
    let largest = format.widen_normal(b, largest);
    let least = b.unary(Alu::FNeg, largest);
    let above = b.binary(Alu::FMax, x, least);
    let (clamped, is_nan) = (b.binary(Alu::FMin, above, largest), is_nan(b, x));
    b.select(is_nan, x, clamped)
}

fn is_nan(b: &mut Builder, x: Value) -> Value {
    exactly(b, |b| b.binary(Alu::FUnordered, x, x))
}
