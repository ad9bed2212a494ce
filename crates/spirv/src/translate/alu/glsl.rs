//! The extended instructions of `GLSL.std.450` and `SPV_AMD_shader_trinary_minmax`.

use lanefold_hir::{Alu, AluBuilder, Builder, Type as HirType, Value, ValueList};
use spirv::{GlslStd450Op as Glsl, SpvAmdShaderTrinaryMinmaxOp as Trinary};

use super::arithmetic::count_bits;
use super::matrix::{define_matrix, dimensions, take_square_matrix};
use super::{componentwise, flush_denormals};
use crate::error::{Result, ensure, invalid};
use crate::math::elementary::in_single_precision;
use crate::math::packing::Normalized;
use crate::math::{self, FloatOps, elementary, integer, linear, packing};
use crate::translate::memory::{Memory, MemoryOperands};
use crate::translate::reader::{Dest, Reader};
use crate::translate::vector::Vector;
use crate::types::BaseType::{Float, Int};
use crate::types::{BaseType, Scalar, Shape, expect_base_type};

/// Each maximum with its minimum.
const FLOAT_MAX_MIN: [Alu; 2] = [Alu::FMax, Alu::FMin];
const SIGNED_MAX_MIN: [Alu; 2] = [Alu::SMax, Alu::SMin];
const UNSIGNED_MAX_MIN: [Alu; 2] = [Alu::UMax, Alu::UMin];

/// The instructions of `GLSL.std.450` that have no pointer operand, and are alike on all targets.
pub(crate) fn glsl(r: &mut Reader<'_>, b: &mut Builder, op: Glsl, dest: Dest) -> Result<()> {
    match op {
        Glsl::MatrixInverse => {
            let matrix = take_square_matrix(r, dimensions(&r.types, dest.ty)?.0)?;
            let inverse = matrix.inverse(b);
            define_matrix(r, dest, &inverse)
        }
        Glsl::ModfStruct | Glsl::FrexpStruct => {
            let [_, second] = r.pair_shapes(dest.ty)?;
            let pair = decompose(r, b, op == Glsl::FrexpStruct, second)?;
            r.define_pair(dest, pair)
        }
        _ => (r.types.shape(dest.ty))
            .and_then(|shape| glsl_vector(r, b, op, shape))
            .map(
                |vector| {
                    if passes_operand_through(op) { flush_denormals(b, vector) } else { vector }
                },
            )
            .and_then(|vector| r.define_vector(dest, vector)),
    }
}

pub(crate) fn mix(
    r: &mut Reader<'_>,
    b: &mut Builder,
    unfused_mad: bool,
    dest: Dest,
) -> Result<()> {
    let shape = r.types.shape(dest.ty)?;
    let is_fused = !unfused_mad || shape.scalar.ty != HirType::B32;
    let mixed = componentwise(r, b, Float, shape, |b, operands| math::mix(b, operands, is_fused))?;
    r.define_vector(dest, mixed)
}

fn glsl_vector(r: &mut Reader<'_>, b: &mut Builder, op: Glsl, shape: Shape) -> Result<Vector> {
    use Glsl::*;
    match op {
        Round | RoundEven => apply::<1>(r, b, Alu::FRoundEven, shape),
        Trunc => apply::<1>(r, b, Alu::FTrunc, shape),
        Floor => apply::<1>(r, b, Alu::FFloor, shape),
        Ceil => apply::<1>(r, b, Alu::FCeil, shape),
        Fract => componentwise(r, b, Float, shape, |b, [x]| math::fract(b, x)),
        FAbs => apply::<1>(r, b, Alu::FAbs, shape),
        SAbs => apply::<1>(r, b, Alu::IAbs, shape),
        Sqrt => apply::<1>(r, b, Alu::FSqrt, shape),
        FMin | NMin => apply::<2>(r, b, Alu::FMin, shape),
        FMax => apply::<2>(r, b, Alu::FMax, shape),
        NMax => componentwise(r, b, Float, shape, math::max_number),
        UMin => apply::<2>(r, b, Alu::UMin, shape),
        UMax => apply::<2>(r, b, Alu::UMax, shape),
        SMin => apply::<2>(r, b, Alu::SMin, shape),
        SMax => apply::<2>(r, b, Alu::SMax, shape),
        Fma => apply::<3>(r, b, Alu::FFma, shape),
        FClamp => componentwise(r, b, Float, shape, |b, x| math::clamp(b, FLOAT_MAX_MIN, x)),
        NClamp => componentwise(r, b, Float, shape, |b, [x, low, high]| {
            let above_low = math::max_number(b, [x, low]);
            b.binary(Alu::FMin, above_low, high)
        }),
        UClamp => componentwise(r, b, Int, shape, |b, x| math::clamp(b, UNSIGNED_MAX_MIN, x)),
        SClamp => componentwise(r, b, Int, shape, |b, x| math::clamp(b, SIGNED_MAX_MIN, x)),
        FSign => componentwise(r, b, Float, shape, |b, [x]| math::sign(b, x)),
        SSign => componentwise(r, b, Int, shape, |b, [x]| integer::sign(b, x)),
        Radians => componentwise(r, b, Float, shape, |b, [x]| b.scale(x, 1f64.to_radians())),
        Degrees => componentwise(r, b, Float, shape, |b, [x]| b.scale(x, 1f64.to_degrees())),
        InverseSqrt => componentwise(r, b, Float, shape, |b, [x]| math::inverse_sqrt(b, x)),
        Step => componentwise(r, b, Float, shape, math::step),
        SmoothStep => componentwise(r, b, Float, shape, math::smooth_step),
        FindILsb => count_bits(r, b, Alu::FindLsb, shape),
        FindUMsb => count_bits(r, b, Alu::FindUMsb, shape),
        FindSMsb => count_bits(r, b, Alu::FindSMsb, shape),
        Ldexp => ldexp(r, b, shape),

        Determinant => {
            let matrix = take_square_matrix(r, shape.scalar)?;
            Ok(Vector::new(shape.scalar, &[matrix.determinant(b)]))
        }
        Length | Distance | Cross | Normalize | FaceForward | Reflect | Refract => {
            geometric(r, b, op)
        }
        PackSnorm4x8 | PackUnorm4x8 | PackSnorm2x16 | PackUnorm2x16 | PackHalf2x16
        | PackDouble2x32 => pack(r, b, op),
        UnpackSnorm4x8 | UnpackUnorm4x8 | UnpackSnorm2x16 | UnpackUnorm2x16 | UnpackHalf2x16
        | UnpackDouble2x32 => unpack(r, b, op),

        _ => transcendental(r, b, op, shape),
    }
}

fn apply<const N: usize>(
    r: &mut Reader<'_>,
    b: &mut Builder,
    alu: Alu,
    shape: Shape,
) -> Result<Vector> {
    componentwise(r, b, base_type_of(alu), shape, |b, operands: [Value; N]| b.alu(alu, &operands))
}

fn transcendental(r: &mut Reader<'_>, b: &mut Builder, op: Glsl, shape: Shape) -> Result<Vector> {
    use Glsl::*;
    ensure!(shape.scalar != Scalar::DOUBLE, "it is not defined for 64-bit floats");
    let (function, keeps_width): (fn(&mut Builder, Value) -> Value, _) = match op {
        Pow => return componentwise(r, b, Float, shape, elementary::pow),
        Atan2 => {
            return componentwise(r, b, Float, shape, |b, x| {
                in_single_precision(b, x, elementary::atan2)
            });
        }
        Exp2 => return apply::<1>(r, b, Alu::FExp2, shape),
        Log2 => return apply::<1>(r, b, Alu::FLog2, shape),
        Exp => (elementary::exp, true),
        Log => (elementary::log, true),
        Sin => (elementary::sin, true),
        Cos => (elementary::cos, true),
        Tan => (elementary::tan, true),
        Asin => (elementary::asin, false),
        Acos => (elementary::acos, false),
        Atan => (elementary::atan, false),
        Sinh => (elementary::sinh, false),
        Cosh => (elementary::cosh, false),
        Tanh => (elementary::tanh, false),
        Asinh => (elementary::asinh, false),
        Acosh => (elementary::acosh, false),
        Atanh => (elementary::atanh, false),
        _ => return Err(invalid!("it is reserved")),
    };
    componentwise(r, b, Float, shape, |b, [x]| match keeps_width {
        true => function(b, x),
        false => in_single_precision(b, [x], |b, [x]| function(b, x)),
    })
}

fn geometric(r: &mut Reader<'_>, b: &mut Builder, op: Glsl) -> Result<Vector> {
    let x = r.take_of_base_type(Float)?;
    let scalar = x.shape.scalar;
    let result = match op {
        Glsl::Length => ValueList::from_slice(&[linear::length(b, &x)]),
        Glsl::Normalize => linear::normalize(b, &x),
        _ => {
            let y = r.take_vector(x.shape)?;
            match op {
                Glsl::Distance => {
                    let difference = Vector::from_fn(x.shape, |i| b.sub(x[i], y[i]));
                    ValueList::from_slice(&[linear::length(b, &difference)])
                }
                Glsl::Cross => {
                    ensure!(x.len() == 3, "its vectors must have three components");
                    linear::cross(b, &x, &y)
                }
                Glsl::FaceForward => {
                    let reference = r.take_vector(x.shape)?;
                    linear::face_forward(b, [&x, &y, &reference])
                }
                Glsl::Reflect => linear::reflect(b, &x, &y),
                _ => {
                    let eta = r.take_any_scalar(Float)?;
                    let eta = b.convert(Alu::FConvert, scalar.ty, eta);
                    linear::refract(b, &x, &y, eta)
                }
            }
        }
    };
    Ok(Vector::new(scalar, &result))
}

fn ldexp(r: &mut Reader<'_>, b: &mut Builder, shape: Shape) -> Result<Vector> {
    expect_base_type(shape, Float)?;
    let (x, exponents) = (r.take_vector(shape)?, r.take_of_len(Int, shape.len())?);
    Ok(Vector::from_fn(shape, |i| {
        let exponent = integer::saturate_to_word(b, exponents[i]);
        b.binary(Alu::FLdexp, x[i], exponent)
    }))
}

/// `Frexp`, into a significand and an exponent of shape `second`, or `Modf`, into a fractional and a
/// whole part.
fn decompose(
    r: &mut Reader<'_>,
    b: &mut Builder,
    is_frexp: bool,
    second: Shape,
) -> Result<[Vector; 2]> {
    let x = r.take_of_len(Float, second.len())?;
    if !is_frexp {
        let whole = x.map(|x| b.unary(Alu::FTrunc, x));
        return Ok([Vector::from_fn(x.shape, |i| math::fraction(b, x[i], whole[i])), whole]);
    }
    expect_base_type(second, Int)?;
    let exponent = Vector::from_fn(second, |i| {
        let exponent = b.unary(Alu::FFrexpExponent, x[i]);
        b.convert(Alu::SignExtend, second.scalar.ty, exponent)
    });
    Ok([x.map(|x| b.unary(Alu::FFrexpMantissa, x)), exponent])
}

/// `Modf` and `Frexp`, which store their second result.
pub(crate) fn decompose_through_pointer(
    r: &mut Reader<'_>,
    b: &mut Builder,
    memory: &mut Memory,
    is_frexp: bool,
) -> Result<Vector> {
    let mut operands = r.operands;
    let (_, pointer) = (operands.id()?, memory.pointer(r, b, operands.id()?)?);
    let shape = r.types.shape(pointer.object.ty)?;
    let [first, second] = decompose(r, b, is_frexp, shape)?;
    ensure!(second.shape == shape, "its pointer must lead to {}", second.shape);
    let second = r.values.add(pointer.object.ty, &second);
    memory.write(r, b, &pointer, second, MemoryOperands::default())?;
    r.operands = operands;
    Ok(first)
}

fn pack(r: &mut Reader<'_>, b: &mut Builder, op: Glsl) -> Result<Vector> {
    if op == Glsl::PackDouble2x32 {
        let words = r.take_vector(Scalar::INT.times(2))?;
        return Ok(Vector::new(Scalar::DOUBLE, &[packing::pack_bits(b, &words)]));
    }
    let format = normalized_format(op);
    let floats = r.take_vector(Scalar::FLOAT.times(format.map_or(2, |it| it.count)))?;
    let word = match format {
        Some(format) => format.pack(b, &floats),
        None => {
            let halves = [0, 1].map(|i| b.convert(Alu::FConvert, HirType::B16, floats[i]));
            packing::pack_bits(b, &halves)
        }
    };
    Ok(Vector::new(Scalar::INT, &[word]))
}

fn unpack(r: &mut Reader<'_>, b: &mut Builder, op: Glsl) -> Result<Vector> {
    let is_double = op == Glsl::UnpackDouble2x32;
    let whole = r.take_scalar(if is_double { Scalar::DOUBLE } else { Scalar::INT })?;
    let mut parts = ValueList::new();
    Ok(if let Some(format) = normalized_format(op) {
        Vector::from_fn(Scalar::FLOAT.times(format.count), |i| format.unpack(b, whole, i))
    } else if is_double {
        packing::unpack_bits(b, whole, HirType::B32, &mut parts);
        Vector::new(Scalar::INT, &parts)
    } else {
        packing::unpack_bits(b, whole, HirType::B16, &mut parts);
        Vector::from_fn(Scalar::FLOAT.times(2), |i| {
            b.convert(Alu::FConvert, HirType::B32, parts[i])
        })
    })
}

pub(crate) fn trinary_min_max(
    r: &mut Reader<'_>,
    b: &mut Builder,
    number: u32,
    dest: Dest,
) -> Result<()> {
    use Trinary::*;
    let op =
        Trinary::from_u32(number).ok_or_else(|| invalid!("its set has no instruction {number}"))?;
    let [max, min] = match op {
        FMin3AMD | FMax3AMD | FMid3AMD => FLOAT_MAX_MIN,
        SMin3AMD | SMax3AMD | SMid3AMD => SIGNED_MAX_MIN,
        UMin3AMD | UMax3AMD | UMid3AMD => UNSIGNED_MAX_MIN,
    };
    let shape = r.types.shape(dest.ty)?;
    let result = componentwise(r, b, base_type_of(max), shape, |b, [x, y, z]| {
        let (low, high) = (b.binary(min, x, y), b.binary(max, x, y));
        match op {
            FMin3AMD | SMin3AMD | UMin3AMD => b.binary(min, low, z),
            FMax3AMD | SMax3AMD | UMax3AMD => b.binary(max, high, z),
            _ => math::clamp(b, [max, min], [z, low, high]),
        }
    })?;
    r.define_vector(dest, result)
}

/// Whether the result may be a float operand itself, or that with another sign.
fn passes_operand_through(op: Glsl) -> bool {
    use Glsl::*;
    matches!(op, FMin | FMax | FClamp | NMin | NMax | NClamp)
        || matches!(op, FAbs | FSign | Length | Normalize | FaceForward)
}

fn base_type_of(alu: Alu) -> BaseType {
    if alu.is_float() { Float } else { Int }
}

fn normalized_format(op: Glsl) -> Option<Normalized> {
    let (signed, count) = match op {
        Glsl::PackSnorm4x8 | Glsl::UnpackSnorm4x8 => (true, 4),
        Glsl::PackUnorm4x8 | Glsl::UnpackUnorm4x8 => (false, 4),
        Glsl::PackSnorm2x16 | Glsl::UnpackSnorm2x16 => (true, 2),
        Glsl::PackUnorm2x16 | Glsl::UnpackUnorm2x16 => (false, 2),
        _ => return None,
    };
    Some(Normalized { signed, count })
}
