//! Dot products, on the chip's instructions for packed elements where it has them.

use lanefold_hir::{AluBuilder, Builder, Hardware, Number, Product, Type as HirType, Value};
use spirv::Op;

use crate::error::{Result, ensure};
use crate::math::small_float::{self, Rounding};
use crate::math::{integer, linear, packing};
use crate::translate::reader::Reader;
use crate::translate::vector::Vector;
use crate::types::{BaseType, Scalar, Shape, expect_base_type};

pub(crate) fn float_dot(r: &mut Reader<'_>, b: &mut Builder) -> Result<Vector> {
    let x = r.take_any_vector()?;
    let (y, scalar) = (r.take_vector(x.shape)?, x.shape.scalar);
    if scalar.base_type != BaseType::Bfloat {
        expect_base_type(x.shape, BaseType::Float)?;
        return Ok(Vector::new(scalar, &[linear::dot(b, &x, &y)]));
    }
    let (hardware, product) = (r.hardware, Product::new(Number::Bf16, Number::Bf16, Number::F32));
    let sum = if hardware.has_dot(product) {
        let zero = b.u32(0);
        dot_of_words(b, product, [&x, &y], zero)
    } else {
        let [x, y] =
            [x, y].map(|it| it.map(|it| small_float::to_single(b, hardware, Number::Bf16, it)));
        linear::dot(b, &x, &y)
    };
    let rounded = small_float::from_single(b, hardware, Number::Bf16, Rounding::NEAREST, sum);
    Ok(Vector::new(scalar, &[rounded]))
}

/// `OpSDot`, `OpUDot`, `OpSUDot` and their saturating forms.
pub(crate) fn integer_dot(
    r: &mut Reader<'_>,
    b: &mut Builder,
    op: Op,
    shape: Shape,
) -> Result<Vector> {
    expect_base_type(shape, BaseType::Int)?;
    let signed = match op {
        Op::SDot | Op::SDotAccSat => [true, true],
        Op::UDot | Op::UDotAccSat => [false, false],
        _ => [true, false],
    };
    let x = r.take_of_base_type(BaseType::Int)?;
    let y = r.take_vector(x.shape)?;
    let accumulates = matches!(op, Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat);
    let accumulator = accumulates.then(|| r.take_scalar(shape.scalar)).transpose()?;
    let is_packed = r.operands.optional_word().is_some() && x.len() == 1;
    ensure!(!is_packed || x.shape.scalar == Scalar::INT, "a packed vector must have 32 bits");

    let (element, ty) = (if is_packed { HirType::B8 } else { x.shape.scalar.ty }, shape.scalar.ty);
    let native = |saturates| {
        native_product(r.hardware, element, signed, saturates).filter(|_| ty == HirType::B32)
    };
    // A sum that saturates on the way may end elsewhere than one that saturates once.
    let is_one_word = x.shape.scalar.ty.bytes() * x.len() as u32 <= HirType::B32.bytes();
    if let Some((sum, product)) = accumulator.filter(|_| is_one_word).zip(native(true)) {
        return Ok(Vector::new(shape.scalar, &[dot_of_words(b, product, [&x, &y], sum)]));
    }
    // Bytes of one signedness have an operation that the optimizer knows.
    let dot = match native(false).filter(|it| element != HirType::B8 || it.a != it.b) {
        Some(product) => {
            let zero = b.u32(0);
            dot_of_words(b, product, [&x, &y], zero)
        }
        None if is_packed => integer::dot_of_bytes(b, ty, signed, [x[0], y[0]]),
        None => integer::dot(b, ty, signed, [&x, &y]),
    };
    let sum = accumulator.map_or(dot, |sum| integer::add_saturating(b, signed[0], sum, dot));
    Ok(Vector::new(shape.scalar, &[sum]))
}

fn native_product(
    hardware: &dyn Hardware,
    element: HirType,
    signed: [bool; 2],
    saturates: bool,
) -> Option<Product> {
    let [a, b] = signed.map(|signed| Number::integer(element, signed));
    let product =
        Product { a: a?, b: b?, sum: Number::integer(HirType::B32, signed[0])?, saturates };
    hardware.has_dot(product).then_some(product)
}

fn dot_of_words(b: &mut Builder, product: Product, factors: [&[Value]; 2], sum: Value) -> Value {
    let [x, y] = factors.map(|elements| packing::to_words(b, elements));
    x.into_iter().zip(y).fold(sum, |sum, (x, y)| b.dot(product, [x, y], sum))
}
