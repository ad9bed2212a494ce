//! Arithmetic, logic and comparisons on scalars and vectors.

use lanefold_hir::{Alu, AluBuilder, Builder, Derivative, MultiAlu, Type as HirType, Value};
use smallvec::SmallVec;
use spirv::Op;

use super::{componentwise, flush_denormals};
use crate::error::{Result, ensure, unsupported};
use crate::math::{self, FloatOps, integer};
use crate::translate::reader::{Dest, Reader};
use crate::translate::vector::Vector;
use crate::types::{BaseType, Scalar, Shape, expect_base_type};

pub(crate) fn arithmetic(
    r: &mut Reader<'_>,
    b: &mut Builder,
    op: Op,
    shape: Shape,
) -> Result<Vector> {
    use BaseType::{Bool, Float, Int};
    if let Some((alu, base_type)) = binary_operation(op) {
        return componentwise(r, b, base_type, shape, |b, [x, y]| b.binary(alu, x, y));
    }
    if let Some((alu, order)) = comparison(op) {
        return compare(r, b, alu, order);
    }
    match op {
        Op::FNegate => {
            let negated = componentwise(r, b, Float, shape, |b, [x]| b.unary(Alu::FNeg, x))?;
            Ok(flush_denormals(b, negated))
        }
        Op::SNegate => componentwise(r, b, Int, shape, |b, [x]| {
            let zero = b.constant(shape.scalar.ty, 0);
            b.binary(Alu::ISub, zero, x)
        }),
        Op::Not => componentwise(r, b, Int, shape, |b, [x]| b.unary(Alu::Not, x)),
        Op::BitReverse => componentwise(r, b, Int, shape, |b, [x]| b.unary(Alu::BitReverse, x)),
        Op::LogicalNot => componentwise(r, b, Bool, shape, |b, [x]| b.unary(Alu::Not, x)),
        Op::LogicalEqual => componentwise(r, b, Bool, shape, |b, [x, y]| {
            let differ = b.binary(Alu::Xor, x, y);
            b.unary(Alu::Not, differ)
        }),
        Op::FRem => {
            componentwise(r, b, Float, shape, |b, [x, y]| math::remainder(b, Alu::FTrunc, x, y))
        }
        Op::FMod => {
            componentwise(r, b, Float, shape, |b, [x, y]| math::remainder(b, Alu::FFloor, x, y))
        }
        Op::FmaKHR => componentwise(r, b, Float, shape, |b, terms: [_; 3]| {
            math::exactly(b, |b| b.alu(Alu::FFma, &terms))
        }),
        Op::VectorTimesScalar => {
            expect_base_type(shape, Float)?;
            let (vector, factor) = (r.take_vector(shape)?, r.take_scalar(shape.scalar)?);
            Ok(vector.map(|x| b.mul(x, factor)))
        }
        Op::Any | Op::All => {
            let (x, alu) =
                (r.take_of_base_type(Bool)?, if op == Op::Any { Alu::Or } else { Alu::And });
            let result = x[1..].iter().fold(x[0], |result, &x| b.binary(alu, result, x));
            Ok(Vector::new(Scalar::BOOL, &[result]))
        }
        Op::IsNan | Op::IsInf => {
            let x = r.take_of_base_type(Float)?;
            Ok(Vector::from_fn(Scalar::BOOL.times(x.len()), |i| match op {
                Op::IsNan => math::exactly(b, |b| b.binary(Alu::FUnordered, x[i], x[i])),
                _ => math::is_infinite(b, x[i]),
            }))
        }
        Op::ShiftLeftLogical => shift(r, b, Alu::Shl, shape),
        Op::ShiftRightLogical => shift(r, b, Alu::UShr, shape),
        Op::ShiftRightArithmetic => shift(r, b, Alu::SShr, shape),
        Op::BitCount => count_bits(r, b, Alu::BitCount, shape),
        Op::BitFieldInsert | Op::BitFieldSExtract | Op::BitFieldUExtract => {
            bit_field(r, b, op, shape)
        }
        _ => Err(unsupported!("this instruction")),
    }
}

fn compare(r: &mut Reader<'_>, b: &mut Builder, alu: Alu, order: Order) -> Result<Vector> {
    let first =
        r.take_of_base_type(if alu.is_float() { BaseType::Float } else { BaseType::Int })?;
    let second = r.take_vector(first.shape)?;
    let (x, y) = if order == Order::Swapped { (second, first) } else { (first, second) };
    Ok(Vector::from_fn(Scalar::BOOL.times(x.len()), |i| b.binary(alu, x[i], y[i])))
}

fn shift(r: &mut Reader<'_>, b: &mut Builder, alu: Alu, shape: Shape) -> Result<Vector> {
    expect_base_type(shape, BaseType::Int)?;
    let (x, counts) = (r.take_vector(shape)?, r.take_of_len(BaseType::Int, shape.len())?);
    Ok(Vector::from_fn(shape, |i| {
        let count = b.convert(Alu::ZeroExtend, HirType::B32, counts[i]);
        b.binary(alu, x[i], count)
    }))
}

/// An operation that gives a count or a position of bits, or -1, whatever its operand's width.
pub(super) fn count_bits(
    r: &mut Reader<'_>,
    b: &mut Builder,
    alu: Alu,
    shape: Shape,
) -> Result<Vector> {
    expect_base_type(shape, BaseType::Int)?;
    let x = r.take_of_len(BaseType::Int, shape.len())?;
    Ok(Vector::from_fn(shape, |i| {
        let count = b.unary(alu, x[i]);
        b.convert(Alu::SignExtend, shape.scalar.ty, count)
    }))
}

fn bit_field(r: &mut Reader<'_>, b: &mut Builder, op: Op, shape: Shape) -> Result<Vector> {
    expect_base_type(shape, BaseType::Int)?;
    let base = r.take_vector(shape)?;
    let field = (op == Op::BitFieldInsert).then(|| r.take_vector(shape)).transpose()?;
    let (offset, count) = (r.take_unsigned(b)?, r.take_unsigned(b)?);
    Ok(Vector::from_fn(shape, |i| match field {
        Some(field) => integer::insert(b, [base[i], field[i], offset, count]),
        None => integer::extract(b, op == Op::BitFieldSExtract, [base[i], offset, count]),
    }))
}

/// Additions, subtractions and multiplications that also give the carry, borrow or high half.
pub(crate) fn extended_arithmetic(
    r: &mut Reader<'_>,
    b: &mut Builder,
    op: Op,
    dest: Dest,
) -> Result<()> {
    let [shape, _] = r.pair_shapes(dest.ty)?;
    expect_base_type(shape, BaseType::Int)?;
    let [x, y] = r.take_vectors(shape)?;
    let mut pairs = SmallVec::<[[Value; 2]; 4]>::new();
    for (&x, &y) in x.iter().zip(y.iter()) {
        let mut with_carry = |op| {
            let results = b.multi_alu(op, x, y);
            [results[0], integer::from_bool(b, shape.scalar.ty, results[1])]
        };
        pairs.push(match op {
            Op::IAddCarry => with_carry(MultiAlu::IAddCarry),
            Op::ISubBorrow => with_carry(MultiAlu::ISubBorrow),
            Op::UMulExtended => [Alu::IMul, Alu::UMulHi].map(|op| b.binary(op, x, y)),
            _ => [Alu::IMul, Alu::SMulHi].map(|op| b.binary(op, x, y)),
        });
    }
    r.define_pair(dest, [0, 1].map(|half| Vector::from_fn(shape, |i| pairs[i][half])))
}

pub(crate) fn derivative(
    r: &mut Reader<'_>,
    b: &mut Builder,
    op: Op,
    shape: Shape,
) -> Result<Vector> {
    ensure!(shape.scalar != Scalar::DOUBLE, "64-bit floats have no derivatives");
    let directions = match op {
        Op::DPdxFine | Op::DPdyFine | Op::FwidthFine => [Derivative::FineX, Derivative::FineY],
        _ => [Derivative::CoarseX, Derivative::CoarseY],
    };
    componentwise(r, b, BaseType::Float, shape, |b, [x]| match op {
        Op::DPdx | Op::DPdxFine | Op::DPdxCoarse => math::derivative(b, directions[0], x),
        Op::DPdy | Op::DPdyFine | Op::DPdyCoarse => math::derivative(b, directions[1], x),
        _ => {
            let [dx, dy] = directions.map(|direction| {
                let derivative = math::derivative(b, direction, x);
                b.unary(Alu::FAbs, derivative)
            });
            b.add(dx, dy)
        }
    })
}

/// The operation and the base type of an instruction whose two operands are like its result.
pub(crate) fn binary_operation(op: Op) -> Option<(Alu, BaseType)> {
    use BaseType::{Bool, Float, Int};
    Some(match op {
        Op::FAdd => (Alu::FAdd, Float),
        Op::FSub => (Alu::FSub, Float),
        Op::FMul => (Alu::FMul, Float),
        Op::FDiv => (Alu::FDiv, Float),
        Op::IAdd => (Alu::IAdd, Int),
        Op::ISub => (Alu::ISub, Int),
        Op::IMul => (Alu::IMul, Int),
        Op::UDiv => (Alu::UDiv, Int),
        Op::SDiv => (Alu::SDiv, Int),
        Op::UMod => (Alu::URem, Int),
        Op::SRem => (Alu::SRem, Int),
        Op::SMod => (Alu::SMod, Int),
        Op::BitwiseAnd => (Alu::And, Int),
        Op::BitwiseOr => (Alu::Or, Int),
        Op::BitwiseXor => (Alu::Xor, Int),
        Op::LogicalAnd => (Alu::And, Bool),
        Op::LogicalOr => (Alu::Or, Bool),
        Op::LogicalNotEqual => (Alu::Xor, Bool),
        _ => return None,
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    Kept,
    Swapped,
}

fn comparison(op: Op) -> Option<(Alu, Order)> {
    use Order::{Kept, Swapped};
    Some(match op {
        Op::IEqual => (Alu::IEq, Kept),
        Op::INotEqual => (Alu::INe, Kept),
        Op::ULessThan => (Alu::ULt, Kept),
        Op::ULessThanEqual => (Alu::ULe, Kept),
        Op::UGreaterThan => (Alu::ULt, Swapped),
        Op::UGreaterThanEqual => (Alu::ULe, Swapped),
        Op::SLessThan => (Alu::SLt, Kept),
        Op::SLessThanEqual => (Alu::SLe, Kept),
        Op::SGreaterThan => (Alu::SLt, Swapped),
        Op::SGreaterThanEqual => (Alu::SLe, Swapped),
        Op::FOrdEqual => (Alu::FEq, Kept),
        Op::FOrdNotEqual => (Alu::FNe, Kept),
        Op::FOrdLessThan => (Alu::FLt, Kept),
        Op::FOrdLessThanEqual => (Alu::FLe, Kept),
        Op::FOrdGreaterThan => (Alu::FLt, Swapped),
        Op::FOrdGreaterThanEqual => (Alu::FLe, Swapped),
        Op::FUnordEqual => (Alu::FEqU, Kept),
        Op::FUnordNotEqual => (Alu::FNeU, Kept),
        Op::FUnordLessThan => (Alu::FLtU, Kept),
        Op::FUnordLessThanEqual => (Alu::FLeU, Kept),
        Op::FUnordGreaterThan => (Alu::FLtU, Swapped),
        Op::FUnordGreaterThanEqual => (Alu::FLeU, Swapped),
        _ => return None,
    })
}
