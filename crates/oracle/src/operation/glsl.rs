//! The extended instructions of GLSL.std.450, within the errors that Vulkan allows them.

use std::f64::consts::{LOG2_E, PI};

use spirv::GlslStd450Op::{self, *};

use super::composite::bitcast_component;
use super::integer::{Binary, SIGNED_MAX, SIGNED_MIN, UNSIGNED_MAX, UNSIGNED_MIN};
use super::linear::geometry;
use super::operands::Operands;
use crate::float::{self, Float};

use crate::scalar::{Known, Origin, Range, Scalar, ScalarType, require};
use crate::stop::Stop;

const ONE: Range = Range::ONE;
const HALF: Float = Float::HALF;

pub(super) fn evaluate(number: u32, it: Operands<'_>, out: &mut Vec<Scalar>) -> Result<(), Stop> {
    let op = GlslStd450Op::from_u32(number).ok_or_else(|| Stop::unsupported(number))?;
    if let Some(apply) = componentwise(op) {
        it.floats(out, |float, k| {
            let mut arguments = [ONE; 3];
            for (operand, argument) in
                arguments[..it.instruction.operands.len()].iter_mut().enumerate()
            {
                *argument = it.range(operand, k)?;
            }
            apply(float.precise(false), arguments)
        });
        return Ok(());
    }
    let families = [integers, geometry, decomposition, packing];
    families.iter().find_map(|family| family(op, it, out)).ok_or_else(|| Stop::unsupported(op))
}

type Componentwise = fn(Float, [Range; 3]) -> Known<Range>;

fn componentwise(op: GlslStd450Op) -> Option<Componentwise> {
    Some(match op {
        FAbs => |_, [x, ..]| Ok(x.abs()),
        Floor => |_, [x, ..]| x.map(f64::floor),
        Ceil => |_, [x, ..]| x.map(f64::ceil),
        Trunc => |_, [x, ..]| x.map(f64::trunc),
        RoundEven => |_, [x, ..]| x.map(f64::round_ties_even),
        Round => |_, [x, ..]| Ok(x.map(f64::round)?.hull(x.map(f64::round_ties_even)?)),
        FSign => |_, [x, ..]| {
            let sign = x.map(|x| if x == 0.0 { x } else { x.signum() })?;
            Ok(if x.contains(0.0) { sign.hull(Range::ZEROS) } else { sign })
        },
        Fract => |f, [x, ..]| match x.map(f64::floor)? {
            whole if whole.single().is_some() => f.subtract(x, whole),
            _ => Ok(Range::new(0.0, 1.0)),
        },
        FMin | NMin => |_, [x, y, _]| Ok(float::min(x, y)),
        FMax | NMax => |_, [x, y, _]| Ok(float::max(x, y)),
        FClamp | NClamp => |_, [x, low, high]| {
            require(low.high <= high.low).map(|()| float::min(float::max(x, low), high))
        },
        Step => |_, [edge, x, _]| {
            let step = |is_less: bool| Range::point(f64::from(!is_less));
            Ok(float::is_less(x, edge).map_or(Range::new(0.0, 1.0), step))
        },
        Fma => |f, [x, y, z]| f.add(f.multiply(x, y)?, z),
        FMix => |f, [x, y, a]| {
            let weighted = f.add(f.multiply(x, f.subtract(ONE, a)?)?, f.multiply(y, a)?)?;
            Ok(weighted.hull(f.add(x, f.multiply(f.subtract(y, x)?, a)?)?))
        },
        SmoothStep => |f, [low, high, x]| {
            require(low.high < high.low)?;
            let t = f.divide(f.subtract(x, low)?, f.subtract(high, low)?)?;
            f.within_ulps(t.map(|t| t.clamp(0.0, 1.0))?.map(|t| t * t * (3.0 - 2.0 * t))?, 6.0)
        },
        Radians => |f, [x, ..]| f.within_ulps(x.map(f64::to_radians)?, 2.0),
        Degrees => |f, [x, ..]| f.within_ulps(x.map(f64::to_degrees)?, 2.0),
        Sqrt => |f, [x, ..]| f.square_root(x),
        InverseSqrt => |f, [x, ..]| f.within_ulps(x.map(|x| x.sqrt().recip())?, 3.0),
        Exp2 => |f, [x, ..]| exp2(f, x),
        Exp => |f, [x, ..]| exp(f, x),
        Log2 => |f, [x, ..]| logarithm(f, x.map(f64::log2)?),
        Log => |f, [x, ..]| ln(f, x),
        Pow => power,
        Sin => |f, [x, ..]| sin_or_cos(f, x, f64::sin),
        Cos => |f, [x, ..]| sin_or_cos(f, x, f64::cos),
        Tan => |f, [x, ..]| f.divide(sin_or_cos(f, x, f64::sin)?, sin_or_cos(f, x, f64::cos)?),
        Sinh => |f, [x, ..]| f.subtract(exp(f, x)?, exp(f, x.negated())?)?.map(|x| x / 2.0),
        Cosh => |f, [x, ..]| f.add(exp(f, x)?, exp(f, x.negated())?)?.map(|x| x / 2.0),
        Asinh => |f, [x, ..]| inverse_hyperbolic(f, x, ONE),
        Acosh => |f, [x, ..]| inverse_hyperbolic(f, x, ONE.negated()),
        Atanh => {
            |f, [x, ..]| ln(f, f.divide(f.add(ONE, x)?, f.subtract(ONE, x)?)?)?.map(|x| x / 2.0)
        }
        Tanh => |f, [x, ..]| f.within(x.map(f64::tanh)?, 32.0 * f.epsilon()),
        Asin => |f, [x, ..]| inverse_trig(f, x.map(f64::asin)?),
        Acos => |f, [x, ..]| inverse_trig(f, x.map(f64::acos)?),
        Atan => |f, [x, ..]| inverse_trig(f, x.map(f64::atan)?),
        Atan2 => |f, [y, x, _]| {
            require(x.low > 0.0 || !y.contains(0.0))?;
            inverse_trig(f, y.combine(x, f64::atan2)?)
        },
        _ => return None,
    })
}

fn exp2(float: Float, x: Range) -> Known<Range> {
    if x.high == f64::NEG_INFINITY {
        return Ok(Range::point(0.0));
    }
    float.within_ulps(x.map(f64::exp2)?, 3.0 + 2.0 * x.magnitude().min(2048.0))
}

fn exp(float: Float, x: Range) -> Known<Range> {
    exp2(float, x.map(|x| x * LOG2_E)?)
}

fn ln(float: Float, x: Range) -> Known<Range> {
    logarithm(float, x.map(f64::ln)?)
}

/// The inverse of a hyperbolic sine or cosine: `ln(x + sqrt(x² + term))`.
fn inverse_hyperbolic(float: Float, x: Range, term: Range) -> Known<Range> {
    let root = float.square_root(float.add(float.multiply(x.abs(), x.abs())?, term)?)?;
    ln(float, float.add(x, root)?)
}

fn logarithm(float: Float, exact: Range) -> Known<Range> {
    float.within(exact, float.epsilon() * (4.0 * exact.magnitude()).max(8.0))
}

fn power(float: Float, [x, y, _]: [Range; 3]) -> Known<Range> {
    let positive = |x: Range| exp2(float, float.multiply(y, logarithm(float, x.map(f64::log2)?)?)?);
    if x.low != 0.0 {
        return positive(x);
    }
    require(y.low > 0.0)?;
    Ok(if x.high == 0.0 {
        Range::ZEROS
    } else {
        positive(Range::point(x.high))?.hull(Range::ZEROS)
    })
}

/// A sine or a cosine. Vulkan bounds their error only up to π; beyond that it grows with the angle.
fn sin_or_cos(float: Float, x: Range, function: fn(f64) -> f64) -> Known<Range> {
    require(x.magnitude() < 100.0 * PI)?;
    let error = 2_f64.powi(-11) + float.epsilon() * (8.0 + 4.0 * x.magnitude());
    float.within(Range::point(function(x.low)), error + (x.high - x.low))
}

fn inverse_trig(float: Float, exact: Range) -> Known<Range> {
    float.within(exact, (2_f64.powi(-11) + 8.0 * float.epsilon()) * exact.magnitude().max(1.0))
}

fn integers(op: GlslStd450Op, it: Operands<'_>, out: &mut Vec<Scalar>) -> Option<()> {
    let pick = |apply: Binary, k| apply(it.number(0), it.bits(0, k)?, it.bits(1, k)?);
    let clamp = |min: Binary, max: Binary, k| {
        let (number, low, high) = (it.number(0), it.bits(1, k)?, it.bits(2, k)?);
        require(min(number, low, high)? == low)?;
        min(number, pick(max, k)?, high)
    };
    let highest = |bits: u64| bits.checked_ilog2().map_or(u64::MAX, u64::from);
    match op {
        SAbs => it.integers(out, |k| Ok(it.signed(0, k)?.unsigned_abs())),
        SSign => it.integers(out, |k| Ok(it.signed(0, k)?.signum() as u64)),
        UMin => it.integers(out, |k| pick(UNSIGNED_MIN, k)),
        UMax => it.integers(out, |k| pick(UNSIGNED_MAX, k)),
        SMin => it.integers(out, |k| pick(SIGNED_MIN, k)),
        SMax => it.integers(out, |k| pick(SIGNED_MAX, k)),
        UClamp => it.integers(out, |k| clamp(UNSIGNED_MIN, UNSIGNED_MAX, k)),
        SClamp => it.integers(out, |k| clamp(SIGNED_MIN, SIGNED_MAX, k)),
        FindILsb => it.integers(out, |k| it.bits(0, k).map(|x| highest(x & x.wrapping_neg()))),
        FindUMsb => it.integers(out, |k| it.bits(0, k).map(highest)),
        FindSMsb => it.integers(out, |k| it.signed(0, k).map(|x| highest(x.max(!x) as u64))),
        _ => return None,
    }
    Some(())
}

/// The instructions that take a float apart, or put one together.
fn decomposition(op: GlslStd450Op, it: Operands<'_>, out: &mut Vec<Scalar>) -> Option<()> {
    let pair = |out: &mut _, split: fn(Float, Range) -> Known<[Scalar; 2]>| {
        let (float, count) = (it.types.float(it.id(0)), it.all(0).len());
        it.each(out, |k| split(float, it.range(0, k % count)?).map(|pair| pair[k / count]));
    };
    match op {
        Ldexp => it.floats(out, |f, k| {
            let exponent = it.signed(1, k)?;
            require(exponent.abs() < 15)?;
            f.precise(false).multiply(it.range(0, k)?, Range::point(2_f64.powi(exponent as i32)))
        }),
        ModfStruct => pair(out, |f, x| {
            let whole = x.map(f64::trunc)?;
            require(whole.single().is_some())?;
            Ok([f.precise(false).subtract(x, whole)?.with_either_zero(), whole]
                .map(|it| f.write(it)))
        }),
        FrexpStruct => pair(out, |f, x| {
            let value = x.single().ok_or(Origin::HERE)?;
            require(value == 0.0 || value.is_normal())?;
            let binade = |value: f64| (value.abs().to_bits() >> (f64::MANTISSA_DIGITS - 1)) as i32;
            let exponent = if value == 0.0 { 0 } else { binade(value) - binade(0.5) };
            require(exponent < f64::MAX_EXP)?;
            Ok([f.write(x.map(|x| x / 2_f64.powi(exponent))?), (exponent as u32).into()])
        }),
        PackDouble2x32 | UnpackDouble2x32 => it.integers(out, |k| bitcast_component(it, k)),
        _ => return None,
    }
    Some(())
}

fn packing(op: GlslStd450Op, it: Operands<'_>, out: &mut Vec<Scalar>) -> Option<()> {
    let width = if matches!(op, PackUnorm4x8 | PackSnorm4x8 | UnpackUnorm4x8 | UnpackSnorm4x8) {
        8
    } else {
        16
    };
    let part = ScalarType::Int(width);
    let is_signed = matches!(op, PackSnorm4x8 | PackSnorm2x16 | UnpackSnorm4x8 | UnpackSnorm2x16);
    let (least, scale) =
        (if is_signed { -1.0 } else { 0.0 }, (part.mask() >> u32::from(is_signed)) as f64);
    let field = |k: usize| it.bits(0, 0).map(|bits| bits >> (k as u32 * width) & part.mask());
    let pack = |encode: &dyn Fn(Range) -> Known<u64>| {
        let mut components = (0..it.all(0).len()).rev();
        components.try_fold(0, |bits, k| Ok(bits << width | encode(it.range(0, k)?)? & part.mask()))
    };
    match op {
        PackUnorm4x8 | PackSnorm4x8 | PackUnorm2x16 | PackSnorm2x16 => it.integers(out, |_| {
            pack(&|x| {
                let scaled =
                    Float::SINGLE.within_ulps(x.map(|x| x.clamp(least, 1.0) * scale)?, 2.0)?;
                let whole = scaled.map(f64::round)?;
                require(whole.single().is_some()).map(|()| whole.high as i64 as u64)
            })
        }),
        UnpackUnorm4x8 | UnpackSnorm4x8 | UnpackUnorm2x16 | UnpackSnorm2x16 => {
            it.floats(out, |f, k| {
                let whole =
                    if is_signed { part.signed(field(k)?) as f64 } else { field(k)? as f64 };
                f.divide(Range::point(whole.max(-scale)), Range::point(scale))
            })
        }
        PackHalf2x16 => it.integers(out, |_| pack(&|x| HALF.write(HALF.round(x)?).bits())),
        UnpackHalf2x16 => it.floats(out, |_, k| HALF.read(field(k)?.into())),
        _ => return None,
    }
    Some(())
}
