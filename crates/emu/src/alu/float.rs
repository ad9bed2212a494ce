//! Float operations, and conversions to and from floats.
//!
//! Transcendental results are the correctly rounded ones, which the hardware's are within one
//! unit of. Signalling NaNs are treated as quiet ones.

use std::f64::consts::TAU;

use super::operation::{DataType, FloatInputs, Operation, Semantics};
use crate::float::{Mode, Precision, Rounding, Unrounded, frexp, power_of_two};

type Evaluator = fn(FloatInputs) -> Unrounded;

pub(super) fn operation(op_name: &str, result: DataType, source: DataType) -> Option<Operation> {
    let semantics = match op_name {
        "div_scale" => Semantics::FloatWithFlag(div_scale),
        _ => Semantics::Float(
            arithmetic(op_name).or_else(|| selection(op_name)).or_else(|| unary(op_name))?,
        ),
    };
    let mut operation = Operation::new(result, [source; 3], semantics);
    match op_name {
        "ldexp" => operation.sources[1] = DataType::Signed(source.bits().min(32)),
        "div_scale" | "div_fmas" => operation.mode_set = Mode::DENORMAL_SOURCES,
        "rcp" | "rcp_iflag" | "rsq" | "sqrt" | "exp" | "log" => {
            operation.mode_clear = Mode::SINGLE_DENORMALS | Mode::ROUNDING;
        }
        "sin" | "cos" => operation.mode_clear = Mode::ROUNDING,
        _ if op_name.starts_with("mad") || op_name.starts_with("mac") => {
            operation.mode_clear = Mode::DENORMALS;
        }
        _ => {}
    }
    Some(operation)
}

fn arithmetic(op_name: &str) -> Option<Evaluator> {
    Some(match op_name {
        "add" => |x| Unrounded::sum(x.a, x.b, x.rounding),
        "sub" => |x| Unrounded::sum(x.a, -x.b, x.rounding),
        "subrev" => |x| Unrounded::sum(x.b, -x.a, x.rounding),
        "mul" => |x| Unrounded::product(x.a, x.b),
        "mul_legacy" => {
            |x| if x.a == 0.0 || x.b == 0.0 { 0.0.into() } else { Unrounded::product(x.a, x.b) }
        }
        "fma" | "fmac" | "fmaak" | "fmamk" => fma,
        "fma_legacy" | "fmac_legacy" => |x| fma(legacy_zero(x)),
        "mad" | "mac" | "madak" | "madmk" => mad,
        "mad_legacy" | "mac_legacy" => |x| mad(legacy_zero(x)),
        "ldexp" => |x| Unrounded::from(x.a).scaled(x.b as i32),
        "div_fmas" => div_fmas,
        "div_fixup" | "div_fixup_legacy" => div_fixup,
        "cubeid" => |x| cube(x).face.into(),
        "cubesc" => |x| cube(x).s.into(),
        "cubetc" => |x| cube(x).t.into(),
        "cubema" => |x| (2.0 * cube(x).major).into(),
        _ => return None,
    })
}

fn selection(op_name: &str) -> Option<Evaluator> {
    Some(match op_name {
        "min" => |x| min(x.a, x.b).into(),
        "max" => |x| max(x.a, x.b).into(),
        "min3" => |x| min(min(x.a, x.b), x.c).into(),
        "max3" => |x| max(max(x.a, x.b), x.c).into(),
        "minmax" => |x| max(min(x.a, x.b), x.c).into(),
        "maxmin" => |x| min(max(x.a, x.b), x.c).into(),
        "med3" => median,
        "minimum" => |x| minimum(x.a, x.b).into(),
        "maximum" => |x| maximum(x.a, x.b).into(),
        "minimum3" => |x| minimum(minimum(x.a, x.b), x.c).into(),
        "maximum3" => |x| maximum(maximum(x.a, x.b), x.c).into(),
        "minimummaximum" => |x| maximum(minimum(x.a, x.b), x.c).into(),
        "maximumminimum" => |x| minimum(maximum(x.a, x.b), x.c).into(),
        "min_legacy" => |x| if x.a < x.b { x.a } else { x.b }.into(),
        "max_legacy" => |x| if x.a >= x.b { x.a } else { x.b }.into(),
        _ => return None,
    })
}

fn unary(op_name: &str) -> Option<Evaluator> {
    Some(match op_name {
        "cvt" => |x| x.a.into(),
        "cvt_rpi" => |x| (x.a + 0.5).floor().into(),
        "cvt_off" => |x| (x.a / 16.0).into(),
        "floor" | "cvt_flr" => |x| x.a.floor().into(),
        "ceil" => |x| x.a.ceil().into(),
        "trunc" => |x| x.a.trunc().into(),
        "rndne" => |x| x.a.round_ties_even().into(),
        "fract" => fract,
        "frexp_mant" => |x| frexp(x.a).0.into(),
        "frexp_exp" => |x| f64::from(frexp(x.a).1).into(),
        "rcp" | "rcp_iflag" => |x| x.a.recip().into(),
        "rsq" => |x| x.a.sqrt().recip().into(),
        "sqrt" => |x| x.a.sqrt().into(),
        "exp" => |x| x.a.exp2().into(),
        "log" => |x| x.a.log2().into(),
        "sin" => |x| sine(x.a).into(),
        "cos" => |x| cosine(x.a).into(),
        _ => return None,
    })
}

fn fma(x: FloatInputs) -> Unrounded {
    Unrounded::fma(x.a, x.b, x.c, x.rounding)
}

/// Rounds and flushes the product, then adds.
fn mad(x: FloatInputs) -> Unrounded {
    let product = x.precision.flush(Unrounded::product(x.a, x.b).round(x.precision, x.rounding));
    Unrounded::sum(x.precision.widen(product), x.c, x.rounding)
}

/// Direct3D 9's rule: zero times anything is zero. For halves, `legacy` only means that the
/// result's high half is cleared.
fn legacy_zero(x: FloatInputs) -> FloatInputs {
    let zero = x.precision == Precision::Single && (x.a == 0.0 || x.b == 0.0);
    if zero { FloatInputs { a: 0.0, b: 0.0, ..x } } else { x }
}

/// Ignores a NaN, and puts -0 below +0.
fn min(a: f64, b: f64) -> f64 {
    if a.is_nan() || b < a || b == a && b.is_sign_negative() { b } else { a }
}

fn max(a: f64, b: f64) -> f64 {
    -min(-a, -b)
}

fn minimum(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { a + b } else { min(a, b) }
}

fn maximum(a: f64, b: f64) -> f64 {
    -minimum(-a, -b)
}

fn median(FloatInputs { a, b, c, .. }: FloatInputs) -> Unrounded {
    if a.is_nan() || b.is_nan() || c.is_nan() {
        return min(min(a, b), c).into();
    }
    max(min(a, b), min(max(a, b), c)).into()
}

/// Stays below one, even where the difference would round up to it.
fn fract(x: FloatInputs) -> Unrounded {
    let below_one = 1.0 - power_of_two(-1 - x.precision.fraction_bits() as i32);
    let fraction = Unrounded::sum(x.a, -x.a.floor(), Rounding::NearestEven);
    if fraction.nearest >= below_one { below_one.into() } else { fraction }
}

/// The sine of an angle in turns. Folding it into a quarter turn keeps the zeros exact.
fn sine(turns: f64) -> f64 {
    let near = if turns.abs() <= 0.5 { turns } else { turns - turns.round() };
    let folded = if near.abs() > 0.25 { 0.5_f64.copysign(near) - near } else { near };
    (folded * TAU).sin()
}

fn cosine(turns: f64) -> f64 {
    sine(0.25 - (turns - turns.round()).abs())
}

/// Before GFX9 the sine and cosine know only 256 turns each way, and take other angles for zero.
pub(super) fn with_reduced_range(op_name: &str) -> Option<Semantics> {
    fn angle(turns: f64) -> f64 {
        if turns.is_finite() && turns.abs() > 256.0 { 0.0 } else { turns }
    }
    match op_name {
        "sin" => Some(Semantics::Float(|x| sine(angle(x.a)).into())),
        "cos" => Some(Semantics::Float(|x| cosine(angle(x.a)).into())),
        _ => None,
    }
}

/// Where a direction meets the cube.
struct CubePoint {
    face: f64,
    s: f64,
    t: f64,
    major: f64,
}

fn cube(FloatInputs { a: x, b: y, c: z, .. }: FloatInputs) -> CubePoint {
    let (axis, major) = if z.abs() >= x.abs() && z.abs() >= y.abs() {
        (2, z)
    } else if y.abs() >= x.abs() {
        (1, y)
    } else {
        (0, x)
    };
    let face = 2 * axis + u8::from(major < 0.0);
    let (s, t) = [(-z, -y), (z, -y), (x, z), (x, -z), (x, -y), (-x, -y)][usize::from(face)];
    CubePoint { face: face.into(), s, t, major }
}

/// The power of two by which a division's operands are moved away from the ends of the range.
fn division_shift(precision: Precision) -> i32 {
    if precision == Precision::Double { 128 } else { 64 }
}

/// The biased exponent, as it stands in the float.
fn exponent_field(value: f64, precision: Precision) -> i32 {
    match value {
        0.0 => 0,
        _ if !value.is_finite() => 2 * precision.max_exponent() + 1,
        _ => (frexp(value).1 - 1 + precision.max_exponent()).max(0),
    }
}

/// Scales `a`, which is the denominator `b` or the numerator `c`, so that no step of Newton's
/// iteration meets a denormal. The flag says that the quotient must be scaled back.
fn div_scale(x: FloatInputs) -> (Unrounded, bool) {
    let FloatInputs { a, b: denominator, c: numerator, precision, .. } = x;
    if denominator == 0.0 || numerator == 0.0 {
        return (f64::NAN.into(), false);
    }
    let shift = division_shift(precision);
    let tiny = |value: f64| value.abs() < precision.smallest_normal();
    let exponent = |value: f64| exponent_field(value, precision);
    let only = |operand: f64, shift: i32| if a == operand { shift } else { 0 };
    let huge_quotient = (precision.max_exponent() + 1) / 4 * 3;
    let (shift, flag) = match (tiny(denominator.recip()), tiny(numerator / denominator)) {
        _ if exponent(numerator) - exponent(denominator) >= huge_quotient => {
            (only(denominator, shift), true)
        }
        _ if tiny(denominator) => (shift, false),
        (true, true) => (only(denominator, -shift), true),
        (true, false) => (-shift, false),
        (false, true) => (only(numerator, shift), true),
        _ if exponent(numerator) <= precision.fraction_bits() as i32 + 1 => (shift, false),
        _ => (0, false),
    };
    (Unrounded::from(a).scaled(shift), flag)
}

/// The last step of a division, which undoes the scaling. The quotient so far is in `c`, and is
/// either very large or very small, which tells the direction.
fn div_fmas(x: FloatInputs) -> Unrounded {
    let shift = if x.flag { division_shift(x.precision) } else { 0 };
    fma(x).scaled(if x.c.abs() >= 1.0 { shift } else { -shift })
}

/// Gives the quotient `a` of `c` and `b` its sign, and its value in the special cases.
fn div_fixup(x: FloatInputs) -> Unrounded {
    let FloatInputs { a: quotient, b: denominator, c: numerator, precision, .. } = x;
    let special = |value: f64| value == 0.0 || !value.is_finite();
    let distance = exponent_field(numerator, precision) - exponent_field(denominator, precision);
    let underflows = distance < -precision.max_exponent() - precision.fraction_bits() as i32;
    let plain = numerator / denominator;
    if special(numerator) || special(denominator) || underflows {
        plain.into()
    } else if quotient.is_finite() {
        quotient.copysign(plain).into()
    } else {
        Unrounded::product(f64::MAX.copysign(plain), 2.0)
    }
}
