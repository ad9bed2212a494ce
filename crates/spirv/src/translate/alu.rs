//! ALU instructions: stateless functions from the operands of an instruction to its result.
//!
//! They check types and loop over components. Formulas of several steps are in [`crate::math`].

mod arithmetic;
mod convert;
mod dot;
mod glsl;
mod matrix;

use lanefold_hir::{Builder, Denormals, Value};

pub(crate) use self::arithmetic::{arithmetic, binary_operation, derivative, extended_arithmetic};
pub(crate) use self::convert::{Conversion, bitcast, convert};
pub(crate) use self::dot::{float_dot, integer_dot};
pub(crate) use self::glsl::{decompose_through_pointer, glsl, mix, trinary_min_max};
pub(crate) use self::matrix::matrix_arithmetic;
use super::reader::Reader;
use super::vector::Vector;
use crate::error::Result;
use crate::math::{FloatOps, exactly};
use crate::types::{BaseType, Shape, expect_base_type};

/// Takes `N` operands of the result's shape, and applies `function` to each set of components.
#[inline]
fn componentwise<const N: usize>(
    r: &mut Reader<'_>,
    b: &mut Builder,
    base_type: BaseType,
    shape: Shape,
    mut function: impl FnMut(&mut Builder, [Value; N]) -> Value,
) -> Result<Vector> {
    expect_base_type(shape, base_type)?;
    let operands = r.take_vectors::<N>(shape)?;
    Ok(Vector::from_fn(shape, |index| function(b, operands.each_ref().map(|it| it[index]))))
}

/// Flushes a result that is an operand passed through, if the shader asks for that. Changes of sign
/// and selections leave a denormal as it is, and so do minima and maxima on older hardware.
pub(crate) fn flush_denormals(b: &mut Builder, vector: Vector) -> Vector {
    if b.float_mode(vector.shape.scalar.ty).denormals != Denormals::Flush {
        return vector;
    }
    vector.map(|x| exactly(b, |b| b.scale(x, 1.0)))
}
