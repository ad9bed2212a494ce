//! Matrix arithmetic.

use lanefold_hir::Builder;
use spirv::Op;

use crate::error::{Result, ensure};
use crate::math::FloatOps;
use crate::math::linear::Matrix;
use crate::translate::reader::{Dest, Reader};
use crate::types::{BaseType, Scalar, Type, Types};

pub(crate) fn matrix_arithmetic(
    r: &mut Reader<'_>,
    b: &mut Builder,
    op: Op,
    dest: Dest,
) -> Result<()> {
    let (scalar, _) = dimensions(&r.types, dest.ty)?;
    let left = take_matrix(r, scalar)?;
    let result = match op {
        Op::Transpose => left.transposed(),
        Op::MatrixTimesScalar => {
            let factor = r.take_scalar(scalar)?;
            Matrix { elements: left.elements.iter().map(|&x| b.mul(x, factor)).collect(), ..left }
        }
        _ => {
            let right = take_matrix(r, scalar)?;
            let (left, right) = match op {
                Op::OuterProduct => (left, right.transposed()),
                Op::VectorTimesMatrix => (right.transposed(), left),
                _ => (left, right),
            };
            ensure!(left.columns() == right.rows, "the sizes of its operands do not match");
            left.times(b, &right)
        }
    };
    define_matrix(r, dest, &result)
}

pub(super) fn take_square_matrix(r: &mut Reader<'_>, scalar: Scalar) -> Result<Matrix> {
    let matrix = take_matrix(r, scalar)?;
    ensure!(matrix.rows > 1 && matrix.rows == matrix.columns(), "its matrix is not square");
    Ok(matrix)
}

pub(super) fn define_matrix(r: &mut Reader<'_>, dest: Dest, matrix: &Matrix) -> Result<()> {
    let (_, size) = dimensions(&r.types, dest.ty)?;
    ensure!(size == [matrix.rows, matrix.columns()], "its result has the wrong size");
    let value = r.values.add(dest.ty, &matrix.elements);
    r.define_value(dest, value)
}

/// Takes a matrix, or a vector as one column.
fn take_matrix(r: &mut Reader<'_>, scalar: Scalar) -> Result<Matrix> {
    let value = r.take_value()?;
    let (found, [rows, _]) = dimensions(&r.types, value.ty)?;
    ensure!(found == scalar, "its operands and its result differ in width");
    Ok(Matrix { rows, elements: r.values.of(value).into() })
}

/// The scalar, rows and columns of a matrix or a vector of floats.
pub(super) fn dimensions(types: &Types, ty: Type) -> Result<(Scalar, [usize; 2])> {
    let (column, columns) = match types[ty].shape {
        Some(shape) => (shape, 1),
        None => types.matrix(ty)?,
    };
    ensure!(column.scalar.base_type == BaseType::Float, "it works only on floats");
    Ok((column.scalar, [column.len(), columns]))
}
