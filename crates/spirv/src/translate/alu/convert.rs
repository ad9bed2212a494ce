//! Numeric conversions and bitcasts.

use lanefold_hir::{Alu, AluBuilder, Builder, ValueList};
use spirv::{Decoration, FPRoundingMode, Op, StorageClass};

use super::componentwise;
use crate::error::{Result, ensure};
use crate::math::{packing, rounding};
use crate::translate::reader::{Dest, Reader};
use crate::translate::values::FlatValue;
use crate::translate::vector::Vector;
use crate::types::{BaseType, Kind, Scalar, Shape, Type, Types, expect_base_type};

pub(crate) fn convert(r: &mut Reader<'_>, b: &mut Builder, op: Op, dest: Dest) -> Result<()> {
    use BaseType::{Float, Int};
    let shape = r.types.shape(dest.ty)?;
    let (alu, from, to) = match op {
        Op::ConvertFToU => (Alu::FToU, Float, Int),
        Op::ConvertFToS => (Alu::FToS, Float, Int),
        Op::ConvertUToF => (Alu::UToF, Int, Float),
        Op::ConvertSToF => (Alu::SToF, Int, Float),
        Op::UConvert => (Alu::ZeroExtend, Int, Int),
        Op::SConvert => (Alu::SignExtend, Int, Int),
        Op::FConvert => (Alu::FConvert, Float, Float),
        _ => {
            ensure!(shape.scalar == Scalar::FLOAT, "it works only on 32-bit floats");
            let rounded =
                componentwise(r, b, Float, shape, |b, [x]| rounding::quantize_to_half(b, x))?;
            return r.define_vector(dest, rounded);
        }
    };
    expect_base_type(shape, to)?;
    let (x, ty) = (r.take_of_len(from, shape.len())?, shape.scalar.ty);
    let narrows = op == Op::FConvert && ty < x.shape.scalar.ty;
    let mode = r.module.decorations.get(dest.id, Decoration::FPRoundingMode).filter(|_| narrows);
    let mode = mode.and_then(FPRoundingMode::from_u32);
    let converted = Vector::from_fn(shape, |i| match mode {
        Some(mode) => rounding::narrow(b, ty, mode, x[i]),
        None => b.convert(alu, ty, x[i]),
    });
    r.define_vector(dest, converted)
}

/// `OpBitcast`, and conversions between integers and physical pointers.
pub(crate) fn bitcast(
    r: &mut Reader<'_>,
    b: &mut Builder,
    op: Op,
    dest: Dest,
    value: FlatValue,
) -> Result<()> {
    let (from, to) = (bit_shape(&r.types, value.ty)?, bit_shape(&r.types, dest.ty)?);
    let source = r.values.of(value);
    let (from_bits, to_bits) = (from.scalar.ty.bits(), to.scalar.ty.bits());
    let mut parts = ValueList::new();
    if op != Op::Bitcast {
        ensure!(from.len == 1 && to.len == 1, "it converts only scalars");
        parts.push(b.convert(Alu::ZeroExtend, to.scalar.ty, source[0]));
    } else {
        let same_size = from_bits * u32::from(from.len) == to_bits * u32::from(to.len);
        ensure!(same_size, "{from} and {to} differ in size");
        for group in source.chunks(to_bits.div_ceil(from_bits) as usize) {
            let whole = packing::pack_bits(b, group);
            packing::unpack_bits(b, whole, to.scalar.ty, &mut parts);
        }
    }
    let value = r.values.add(dest.ty, &parts);
    r.define_value(dest, value)
}

/// The shape of a type that has bits: numbers, or an address.
fn bit_shape(types: &Types, ty: Type) -> Result<Shape> {
    if let Kind::Pointer { storage: StorageClass::PhysicalStorageBuffer, .. } = types[ty].kind {
        return Ok(Scalar::LONG.times(1));
    }
    let shape = types.shape(ty)?;
    ensure!(shape.scalar != Scalar::BOOL, "a boolean has no bits");
    Ok(shape)
}
