//! Narrowing floats in a given rounding mode, whatever the shader's own is.

use lanefold_hir::{Alu, AluBuilder, Builder, Denormals, Type, Value};
use spirv::FPRoundingMode;

use super::{FloatOps, exactly};

const LEAST_NORMAL_HALF: f64 = 1.0 / (1 << 14) as f64;

/// Converts the float `x` to the narrower `ty`.
pub(crate) fn narrow(b: &mut Builder, ty: Type, mode: FPRoundingMode, x: Value) -> Value {
    let own = b.float_mode(ty);
    exactly(b, |b| {
        if mode == if own.rounds_toward_zero() { FPRoundingMode::RTZ } else { FPRoundingMode::RTE }
        {
            return b.convert(Alu::FConvert, ty, x);
        }
        let rounded = narrow_by_truncating(b, ty, mode, x);
        // Where the hardware flushes, a step would start from zero and not from the next denormal.
        let least_normal = match (ty, own.denormals) {
            (Type::B16, Denormals::Flush) => LEAST_NORMAL_HALF,
            (Type::B32, Denormals::Flush | Denormals::Any) => f32::MIN_POSITIVE.into(),
            _ => return rounded,
        };
        let is_denormal = is_below(b, x, least_normal);
        let zero = b.binary_with(Alu::And, rounded, ty.sign_bit());
        b.select(is_denormal, zero, rounded)
    })
}

/// Rounds towards zero, and then takes a step away if `mode` says so.
fn narrow_by_truncating(b: &mut Builder, ty: Type, mode: FPRoundingMode, x: Value) -> Value {
    let truncated = narrow_toward_zero(b, ty, x);
    let widened = b.convert(Alu::FConvert, b.type_of(x), truncated);
    let zero = b.float_like(x, 0.0);
    let steps = match mode {
        FPRoundingMode::RTZ => return truncated,
        FPRoundingMode::RTE => rounds_away(b, x, truncated),
        FPRoundingMode::RTP => {
            let floor = b.binary(Alu::FMax, widened, zero);
            b.less(floor, x)
        }
        FPRoundingMode::RTN => {
            let ceiling = b.binary(Alu::FMin, widened, zero);
            b.less(x, ceiling)
        }
    };
    let next = b.binary_with(Alu::IAdd, truncated, 1);
    b.select(steps, next, truncated)
}

/// Whether `x` rounds to the neighbour of `truncated` that is further from zero, with ties to even.
fn rounds_away(b: &mut Builder, x: Value, truncated: Value) -> Value {
    // The step from an even number to the next never crosses a power of two, nor reaches infinity.
    let (even, odd) =
        (b.binary_with(Alu::And, truncated, !1), b.binary_with(Alu::Or, truncated, 1));
    let [low, high, base] = [even, odd, truncated].map(|narrow| {
        let wide = b.convert(Alu::FConvert, b.type_of(x), narrow);
        b.unary(Alu::FAbs, wide)
    });
    let (step, half) = (b.sub(high, low), b.float_like(x, 0.5));
    let (middle, magnitude) = (b.mul_add(step, half, base), b.unary(Alu::FAbs, x));
    let (is_past, is_tie) = (b.less(middle, magnitude), b.binary(Alu::FEq, middle, magnitude));
    let is_odd = b.binary(Alu::IEq, truncated, odd);
    let breaks_tie = b.binary(Alu::And, is_tie, is_odd);
    b.binary(Alu::Or, is_past, breaks_tie)
}

fn narrow_toward_zero(b: &mut Builder, ty: Type, x: Value) -> Value {
    let from = b.type_of(x);
    if from == Type::B32 {
        return b.convert(Alu::FConvertTowardZero, ty, x);
    }
    let nearest = b.convert(Alu::FConvert, ty, x);
    let widened = b.convert(Alu::FConvert, from, nearest);
    let [before, after] = [x, widened].map(|value| b.unary(Alu::FAbs, value));
    let (rounded_away, neighbour) = (b.less(before, after), b.binary_with(Alu::ISub, nearest, 1));
    b.select(rounded_away, neighbour, nearest)
}

/// The 32-bit float `x` with the range and precision of a normal 16-bit one. It is rounded to the
/// nearest in any mode, as what is too large must become infinite.
pub(crate) fn quantize_to_half(b: &mut Builder, x: Value) -> Value {
    exactly(b, |b| {
        let half = match b.float_mode(Type::B16).rounds_toward_zero() {
            true => narrow_by_truncating(b, Type::B16, FPRoundingMode::RTE, x),
            false => b.convert(Alu::FConvert, Type::B16, x),
        };
        let rounded = b.convert(Alu::FConvert, Type::B32, half);
        let is_tiny = is_below(b, x, LEAST_NORMAL_HALF);
        let zero = b.binary_with(Alu::And, x, Type::B32.sign_bit());
        b.select(is_tiny, zero, rounded)
    })
}

fn is_below(b: &mut Builder, x: Value, limit: f64) -> Value {
    let (magnitude, limit) = (b.unary(Alu::FAbs, x), b.float_like(x, limit));
    b.less(magnitude, limit)
}

/// A double as a float whose last bit is set if any are lost, so that it can be rounded once more.
pub(crate) fn round_to_odd(b: &mut Builder, x: Value) -> Value {
    exactly(b, |b| {
        let truncated = narrow_toward_zero(b, Type::B32, x);
        let widened = b.convert(Alu::FConvert, Type::B64, truncated);
        let (is_inexact, odd) =
            (b.binary(Alu::FNe, widened, x), b.binary_with(Alu::Or, truncated, 1));
        b.select(is_inexact, odd, truncated)
    })
}

/// The same for an integer, which `convert` makes a float of. It keeps enough bits for bfloat16.
pub(crate) fn integer_to_odd(b: &mut Builder, convert: Alu, x: Value) -> Value {
    const KEPT_BITS: u32 = 10;
    let magnitude = if convert == Alu::SToF { b.unary(Alu::IAbs, x) } else { x };
    let (mut exact, step) = (x, (f32::MANTISSA_DIGITS - KEPT_BITS) as usize);
    for bits in (f32::MANTISSA_DIGITS..b.type_of(x).bits()).step_by(step) {
        let lost = (1 << (bits - KEPT_BITS)) - 1;
        let low = b.binary_with(Alu::And, x, lost);
        let carry = b.binary_with(Alu::IAdd, low, lost);
        let sticky = b.binary(Alu::Or, x, carry);
        let (odd, is_short) =
            (b.binary_with(Alu::And, sticky, !lost), b.binary_with(Alu::ULt, magnitude, 1 << bits));
        exact = b.select(is_short, exact, odd);
    }
    b.convert(convert, Type::B32, exact)
}
