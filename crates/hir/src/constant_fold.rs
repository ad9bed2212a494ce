//! Constant folding: what each arithmetic operation gives for constant operands.

use std::f64::consts::TAU;

use half::f16;

use crate::ir::{Alu, Denormals, FloatControls, Type};

/// The result of `op`, of type `ty`, whose first operand has type `from`.
///
/// There is none where the float controls would have the hardware give another, which happens only
/// with denormals that must be flushed and with rounding towards zero.
pub(crate) fn evaluate(
    op: Alu,
    ty: Type,
    from: Type,
    args: [u64; 3],
    floats: FloatControls,
) -> Option<u64> {
    let bits = integer(op, from, args).or_else(|| float(op, ty, from, args, floats))?;
    Some(bits & ty.mask())
}

/// The float of type `ty` that has these bits.
pub(crate) fn float_value(ty: Type, bits: u64) -> f64 {
    match ty {
        Type::B16 => f16::from_bits(bits as u16).to_f64(),
        Type::B32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// The bits of the float of type `ty` that is nearest to `value`.
pub(crate) fn float_bits(ty: Type, value: f64) -> u64 {
    match ty {
        Type::B16 => f16::from_f32(round_to_odd(value)).to_bits().into(),
        Type::B32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// Rounds so that a second rounding, to fewer bits, gives what a single one would.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || !nearest.is_finite() {
        return nearest;
    }
    let too_large = f64::from(nearest).abs() > value.abs();
    f32::from_bits((nearest.to_bits() - u32::from(too_large)) | 1)
}

/// The operations that read no float.
fn integer(op: Alu, from: Type, [a, b, c]: [u64; 3]) -> Option<u64> {
    use Alu::*;
    let width = from.bits();
    let (signed_a, signed_b) = (from.signed(a), from.signed(b));
    let count = b as u32 & (width - 1);
    let highest = |bits: u64| bits.checked_ilog2().map_or(u64::MAX, u64::from);
    let dot = |byte: fn(u64) -> i64| {
        let products = (0..4).map(|index| byte(a >> (8 * index)) * byte(b >> (8 * index)));
        c.wrapping_add_signed(products.sum())
    };
    Some(match op {
        IAdd => a.wrapping_add(b),
        ISub => a.wrapping_sub(b),
        IMul => a.wrapping_mul(b),
        UMulHi => ((u128::from(a) * u128::from(b)) >> width) as u64,
        SMulHi => ((i128::from(signed_a) * i128::from(signed_b)) >> width) as u64,
        UMin => a.min(b),
        UMax => a.max(b),
        SMin => signed_a.min(signed_b) as u64,
        SMax => signed_a.max(signed_b) as u64,
        IAbs => signed_a.unsigned_abs(),
        UDot4 => dot(|bits| (bits as u8).into()),
        SDot4 => dot(|bits| (bits as i8).into()),
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Not => !a,
        Shl => a << count,
        UShr => a >> count,
        SShr => (signed_a >> count) as u64,
        UBfe => (a >> count) & ((1 << (c % 32)) - 1),
        SBfe => {
            let unused_bits = 64 - (c % 32) as u32;
            (signed_a >> count).checked_shl(unused_bits).map_or(0, |field| field >> unused_bits)
                as u64
        }
        BitSelect => (a & b) | (!a & c),
        BitReverse => a.reverse_bits() >> (64 - width),
        BitCount => a.count_ones().into(),
        FindLsb => highest(a & a.wrapping_neg()),
        LeadingZeros if a == 0 => u64::MAX,
        LeadingZeros => (a as u32).leading_zeros().into(),
        FindUMsb => highest(a),
        FindSMsb => highest((signed_a ^ (signed_a >> 63)) as u64),
        FNeg => a ^ from.sign_bit(),
        FAbs => a & !from.sign_bit(),
        IEq => (a == b).into(),
        INe => (a != b).into(),
        ULt => (a < b).into(),
        ULe => (a <= b).into(),
        SLt => (signed_a < signed_b).into(),
        SLe => (signed_a <= signed_b).into(),
        Select => [c, b][a as usize],
        ZeroExtend | Truncate => a,
        SignExtend => signed_a as u64,
        High => a >> (width / 2),
        Pack => a | b << width,
        UDiv | URem | SDiv | SRem | SMod if b == 0 => 0,
        UDiv => a / b,
        URem => a % b,
        SDiv => signed_a.wrapping_div(signed_b) as u64,
        SRem => signed_a.wrapping_rem(signed_b) as u64,
        SMod => match signed_a.wrapping_rem(signed_b) {
            remainder if remainder != 0 && (remainder < 0) != (signed_b < 0) => {
                (remainder + signed_b) as u64
            }
            remainder => remainder as u64,
        },
        _ => return None,
    })
}

/// The operations that read or give floats. Double precision rounds the narrower ones only once.
fn float(op: Alu, ty: Type, from: Type, args: [u64; 3], floats: FloatControls) -> Option<u64> {
    use Alu::*;
    let is_flushed =
        |ty: Type, bits: u64| floats.of(ty).denormals == Denormals::Flush && is_denormal(ty, bits);
    let floats_read = if op == FLdexp { 1 } else { op.arity() };
    if !matches!(op, UToF | SToF) && args[..floats_read].iter().any(|&bits| is_flushed(from, bits))
    {
        return None;
    }
    let [a, b, c] = args.map(|bits| float_value(from, bits));
    let ordered = !a.is_nan() && !b.is_nan();
    let result = match op {
        FEq | FEqU => return Some((a == b || (op == FEqU && !ordered)).into()),
        FNe | FNeU => return Some((a != b && (op == FNeU || ordered)).into()),
        FLt | FLtU => return Some((a < b || (op == FLtU && !ordered)).into()),
        FLe | FLeU => return Some((a <= b || (op == FLeU && !ordered)).into()),
        FOrdered | FUnordered => return Some((ordered == (op == FOrdered)).into()),
        FToU => return Some((a as u64).min(ty.mask())),
        FToS => {
            let most = (ty.mask() >> 1) as i64;
            return Some((a as i64).clamp(!most, most) as u64);
        }
        FFrexpExponent => return Some(frexp(a).1 as u64),
        FConvertTowardZero => {
            let nearest = float_bits(ty, a);
            let bits = nearest - u64::from(float_value(ty, nearest).abs() > a.abs());
            return (!is_flushed(ty, bits)).then_some(bits);
        }
        UToF if ty == Type::B32 => (args[0] as f32).into(),
        SToF if ty == Type::B32 => (from.signed(args[0]) as f32).into(),
        UToF => args[0] as f64,
        SToF => from.signed(args[0]) as f64,
        FConvert => a,
        FAdd => a + b,
        FSub => a - b,
        FMul => a * b,
        FDiv => a / b,
        FFma if ty == Type::B32 => (a as f32).mul_add(b as f32, c as f32).into(),
        FFma => a.mul_add(b, c),
        FMin | FMax if ordered && a.total_cmp(&b).is_lt() == (op == FMin) => a,
        FMin | FMax if b.is_nan() => a,
        FMin | FMax => b,
        FSaturate if a > 0.0 => a.min(1.0),
        FSaturate => 0.0,
        FFloor => a.floor(),
        FCeil => a.ceil(),
        FTrunc => a.trunc(),
        FRoundEven => a.round_ties_even(),
        FFract if a.is_finite() => (a - a.floor()).min(float_value(ty, float_bits(ty, 1.0) - 1)),
        FFract => f64::NAN,
        FRcp => a.recip(),
        FRsq => a.sqrt().recip(),
        FSqrt => a.sqrt(),
        FExp2 => a.exp2(),
        FLog2 => a.log2(),
        FSinTurns => sin_turns(a.fract()),
        FCosTurns => sin_turns(0.25 - a.fract()),
        FLdexp => ldexp(a, args[1] as i32),
        FFrexpMantissa => frexp(a).0,
        _ => unreachable!("{op:?} is evaluated on integers"),
    };
    let bits = float_bits(ty, result);
    (!floats.of(ty).rounds_toward_zero() && !is_flushed(ty, bits)).then_some(bits)
}

fn is_denormal(ty: Type, bits: u64) -> bool {
    let least_normal = match ty {
        Type::B16 => f16::MIN_POSITIVE.to_f64(),
        Type::B32 => f32::MIN_POSITIVE.into(),
        _ => f64::MIN_POSITIVE,
    };
    let value = float_value(ty, bits);
    value != 0.0 && value.abs() < least_normal
}

fn sin_turns(turns: f64) -> f64 {
    if (turns * 2.0).fract() == 0.0 { 0.0 } else { (turns * TAU).sin() }
}

fn ldexp(value: f64, exponent: i32) -> f64 {
    if value == 0.0 || !value.is_finite() {
        return value;
    }
    // The first product is exact, so that a denormal result is rounded once.
    let (mantissa, own) = frexp(value);
    let total = own.saturating_add(exponent).clamp(-2000, 2000);
    mantissa * power_of_two(total / 2) * power_of_two(total - total / 2)
}

fn frexp(value: f64) -> (f64, i32) {
    const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
    if value.is_subnormal() {
        let (mantissa, exponent) = frexp(value * power_of_two(64));
        return (mantissa, exponent - 64);
    }
    if !value.is_normal() {
        return (value, 0);
    }
    let exponent = (value.abs().to_bits() >> FRACTION_BITS) as i32 - (f64::MAX_EXP - 2);
    (value * power_of_two(-exponent / 2) * power_of_two(exponent / 2 - exponent), exponent)
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + f64::MAX_EXP - 1) as u64) << (f64::MANTISSA_DIGITS - 1))
}
