//! Scalar constants, and their specialization.

use lanefold_hir::{AluBuilder, Builder, Value};
use spirv::{Decoration, Op};

use crate::SpecValue;
use crate::error::{Error, ErrorKind, Result, ensure};
use crate::math::small_float;
use crate::translate::reader::Reader;
use crate::translate::vector::Vector;
use crate::types::{BaseType, Scalar};

pub(crate) fn scalar_constant(
    r: &mut Reader<'_>,
    b: &mut Builder,
    spec_values: &[(u32, SpecValue)],
    op: Op,
) -> Result<()> {
    let dest = r.take_result()?;
    let scalar = r.types.shape(dest.ty)?.scalar;
    let is_number = matches!(op, Op::Constant | Op::SpecConstant);
    ensure!(is_number != (scalar == Scalar::BOOL), "it cannot make a {}", scalar.times(1));
    let bits = match op {
        _ if is_number => r.operands.number(scalar.ty.bits())?,
        _ => matches!(op, Op::ConstantTrue | Op::SpecConstantTrue).into(),
    };
    let spec_id = r.module.decorations.get(dest.id, Decoration::SpecId);
    let given = |id| spec_values.iter().rfind(|&&(given, _)| given == id);
    let value = match spec_id.and_then(given) {
        Some(&(id, value)) => specialize(b, scalar, value).ok_or_else(|| {
            let shape = scalar.times(1);
            let message = format_args!("specialization constant {id} is {shape}, not {value}");
            Error::new(ErrorKind::Options, message).with_remedy("give a value of that type")
        })?,
        None => b.constant(scalar.ty, bits),
    };
    r.define_vector(dest, Vector::new(scalar, &[value]))
}

/// The constant that `value` means as a `scalar`, if it fits.
fn specialize(
    b: &mut Builder,
    scalar @ Scalar { base_type, ty }: Scalar,
    value: SpecValue,
) -> Option<Value> {
    let integers = -i128::from(ty.sign_bit())..=i128::from(ty.mask());
    Some(match (base_type, value) {
        (BaseType::Bool, SpecValue::Bool(value)) => b.bool(value),
        (BaseType::Bool, SpecValue::Bits(bits)) => b.bool(bits != 0),
        (BaseType::Bool, SpecValue::Int(value @ (0 | 1))) => b.bool(value == 1),
        (_, SpecValue::Bits(bits)) if u128::from(bits) >> ty.bits() == 0 => b.constant(ty, bits),
        (BaseType::Int, SpecValue::Int(value)) if integers.contains(&value) => {
            b.constant(ty, value as u64)
        }
        (BaseType::Float, SpecValue::Int(value)) => b.float(ty, value as f64),
        (BaseType::Float, SpecValue::Float(value)) => b.float(ty, value),
        (_, SpecValue::Int(value)) => small_float::constant(b, scalar.small_float()?, value as f64),
        (_, SpecValue::Float(value)) => small_float::constant(b, scalar.small_float()?, value),
        _ => return None,
    })
}

/// Takes the opcode of an `OpSpecConstantOp`.
pub(crate) fn take_spec_constant_op(r: &mut Reader<'_>) -> Result<Op> {
    let op = r.operands.enumerant("opcode", Op::from_u32)?;
    ensure!(is_specializable(op), "Op{op:?} cannot make a specialization constant");
    Ok(op)
}

/// Whether `OpSpecConstantOp` may compute `op`: a conversion, arithmetic, logic or rearrangement.
fn is_specializable(op: Op) -> bool {
    let within = |first: Op, last: Op| (first as u32..=last as u32).contains(&(op as u32));
    within(Op::ConvertFToU, Op::QuantizeToF16)
        || within(Op::Bitcast, Op::FMod)
        || within(Op::LogicalEqual, Op::Not)
        || within(Op::VectorShuffle, Op::CompositeInsert)
        || op == Op::CooperativeMatrixLengthKHR
}
