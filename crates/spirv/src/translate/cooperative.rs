//! Cooperative matrices (`SPV_KHR_cooperative_matrix`).
//!
//! A matrix is a composite of the elements that one lane has, so that variables, phis and element
//! access need nothing of their own. [`Share`] says which elements those are.

mod product;
mod share;

use lanefold_hir::{Alu, AluBuilder, Builder, Subgroup, Value};
use spirv::{CooperativeMatrixUse, Op, Scope};

pub(crate) use self::product::multiply_add;
pub(crate) use self::share::Share;
use self::share::TILE;
use super::alu::{Conversion, binary_operation};
use super::interface::ShaderInfo;
use super::reader::{Dest, Reader};
use super::vector::Vector;
use crate::error::{Result, ensure, invalid, unsupported};
use crate::types::{BaseType, CooperativeMatrix, Kind, MatrixUse, Scalar, Type, expect_base_type};

/// The most rows or columns.
const MAX_SIZE: u32 = 128;

/// The elements that a lane has of a matrix.
pub(crate) struct Matrix {
    pub(crate) ty: CooperativeMatrix,
    pub(crate) scalar: Scalar,
    pub(crate) elements: Vec<Value>,
}

/// The operands of `OpTypeCooperativeMatrixKHR`.
pub(crate) fn take_type(r: &mut Reader<'_>, b: &Builder) -> Result<CooperativeMatrix> {
    let (element, scope) = (r.take_type()?, r.take_constant(b)?);
    let (rows, columns) = (r.take_constant(b)?, r.take_constant(b)?);
    let usage = match CooperativeMatrixUse::from_u32(r.take_constant(b)?) {
        Some(CooperativeMatrixUse::MatrixAKHR) => MatrixUse::A,
        Some(CooperativeMatrixUse::MatrixBKHR) => MatrixUse::B,
        Some(CooperativeMatrixUse::MatrixAccumulatorKHR) => MatrixUse::Accumulator,
        None => return Err(invalid!("a cooperative matrix has no such use")),
    };
    let shape = r.types.shape(element)?;
    ensure!(shape.len == 1 && shape.scalar != Scalar::BOOL, "a matrix cannot hold {shape}");
    if scope != Scope::Subgroup as u32 {
        return Err(unsupported!("a cooperative matrix of another scope than the subgroup"));
    } else if ![rows, columns].iter().all(|it| (1..=MAX_SIZE).contains(it) && it % TILE == 0) {
        let error = unsupported!("a cooperative matrix of {rows} by {columns}");
        return Err(error.with_remedy("give it sizes that are multiples of 16, up to 128"));
    }
    let matrix =
        CooperativeMatrix { element, rows: rows as u16, columns: columns as u16, usage, len: 0 };
    Ok(CooperativeMatrix { len: Share::of(r, matrix)?.len() as u16, ..matrix })
}

/// Each lane has a part of a matrix, so none may be missing. Vulkan asks the same.
pub(crate) fn require_full_subgroups(r: &Reader<'_>, info: &ShaderInfo) -> Result<()> {
    let (invocations, lanes) = (info.workgroup_size.iter().product::<u32>(), r.subgroup_size);
    if !info.stage.has_workgroups() || invocations % lanes == 0 {
        return Ok(());
    }
    let error =
        unsupported!("a cooperative matrix in a workgroup of {invocations}, at wave{lanes},");
    Err(error
        .with_remedy("make the workgroup a multiple of the wave size, or change that with --wave"))
}

pub(crate) fn as_matrix(r: &Reader<'_>, ty: Type) -> Result<(CooperativeMatrix, Scalar)> {
    match r.types[ty].kind {
        Kind::CooperativeMatrix(matrix) => Ok((matrix, r.types.shape(matrix.element)?.scalar)),
        _ => Err(invalid!("{} is not a cooperative matrix type", r.types[ty].id)),
    }
}

pub(crate) fn take_matrix(r: &mut Reader<'_>) -> Result<Matrix> {
    let value = r.take_value()?;
    let (ty, scalar) = as_matrix(r, value.ty)?;
    r.budget.spend(value.len as usize)?;
    Ok(Matrix { ty, scalar, elements: r.values.of(value).into() })
}

pub(crate) fn length(r: &mut Reader<'_>, b: &mut Builder) -> Result<Vector> {
    let ty = r.take_type()?;
    Ok(Vector::new(Scalar::INT, &[b.u32(as_matrix(r, ty)?.0.len.into())]))
}

/// Whether [`elementwise`] has `op`, for a result that is a matrix.
pub(crate) fn is_elementwise(op: Op) -> bool {
    matches!(op, Op::CompositeConstruct | Op::MatrixTimesScalar | Op::Bitcast)
        || matches!(op, Op::SNegate | Op::FNegate)
        || is_conversion(op)
        || binary_operation(op).is_some()
}

fn is_conversion(op: Op) -> bool {
    (Op::ConvertFToU as u32..=Op::FConvert as u32).contains(&(op as u32))
}

pub(crate) fn elementwise(
    r: &mut Reader<'_>,
    b: &mut Builder,
    op: Op,
    dest: Dest,
    ty: CooperativeMatrix,
) -> Result<()> {
    let scalar = r.types.shape(ty.element)?.scalar;
    let splat = |value| vec![value; ty.len.into()];
    let take_like = |r: &mut Reader<'_>| {
        let matrix = take_matrix(r)?;
        let is_alike = CooperativeMatrix { element: ty.element, ..matrix.ty } == ty;
        ensure!(is_alike, "its matrices differ in size or use");
        Ok(matrix)
    };
    let take = |r: &mut Reader<'_>| {
        let matrix = take_like(r)?;
        ensure!(matrix.scalar == scalar, "its matrices differ in their components");
        Ok(matrix.elements)
    };
    let (alu, base_type, left, right) = match op {
        Op::CompositeConstruct => {
            let value = r.take_scalar(scalar)?;
            return define(r, dest, &splat(value));
        }
        _ if op == Op::Bitcast || is_conversion(op) => {
            let matrix = take_like(r)?;
            let converted = convert(r, b, op, dest, matrix)?;
            return define(r, dest, &converted);
        }
        Op::FNegate => {
            expect_base_type(scalar.times(1), BaseType::Float)?;
            let negate = |x| Vector::new(scalar, &[b.unary(Alu::FNeg, x)]);
            let negated = Vec::from_iter(take(r)?.into_iter().map(negate));
            let flush = |it| super::alu::flush_denormals(b, it)[0];
            return define(r, dest, &Vec::from_iter(negated.into_iter().map(flush)));
        }
        Op::SNegate => (Alu::ISub, BaseType::Int, splat(b.constant(scalar.ty, 0)), take(r)?),
        Op::MatrixTimesScalar => {
            let (left, right) = (take(r)?, splat(r.take_scalar(scalar)?));
            match scalar.base_type {
                BaseType::Int => (Alu::IMul, BaseType::Int, left, right),
                _ => (Alu::FMul, BaseType::Float, left, right),
            }
        }
        _ => {
            let (alu, base_type) = binary_operation(op).expect("it is elementwise");
            (alu, base_type, take(r)?, take(r)?)
        }
    };
    expect_base_type(scalar.times(1), base_type)?;
    define(r, dest, &Vec::from_iter(left.into_iter().zip(right).map(|(x, y)| b.binary(alu, x, y))))
}

fn convert(
    r: &Reader<'_>,
    b: &mut Builder,
    op: Op,
    dest: Dest,
    from: Matrix,
) -> Result<Vec<Value>> {
    let ((ty, scalar), mut elements) = (as_matrix(r, dest.ty)?, from.elements);
    if op == Op::Bitcast {
        ensure!(from.scalar.ty == scalar.ty, "its components differ in size");
        return Ok(elements);
    }
    let conversion = Conversion::new(r, op, dest, from.scalar, scalar)?;
    elements.iter_mut().for_each(|x| *x = conversion.apply(b, *x));
    if let Some(lane) = Share::of(r, ty)?.lane_in(b, Share::of(r, from.ty)?) {
        elements.iter_mut().for_each(|x| *x = b.subgroup(Subgroup::Shuffle, &[*x, lane]));
    }
    Ok(elements)
}

pub(crate) fn define(r: &mut Reader<'_>, dest: Dest, elements: &[Value]) -> Result<()> {
    let start = r.values.mark();
    r.values.extend(elements.iter().copied());
    r.define_since(dest, start)
}
