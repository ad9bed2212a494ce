//! Numeric conversions and bitcasts.

use lanefold_hir::{Alu, AluBuilder, Builder, Hardware, Type as HirType, Value, ValueList};
use spirv::{Decoration, FPRoundingMode, Op, StorageClass};

use super::componentwise;
use crate::error::{Result, ensure};
use crate::math::small_float::{self, Rounding};
use crate::math::{packing, rounding};
use crate::translate::reader::{Dest, Reader};
use crate::translate::values::FlatValue;
use crate::translate::vector::Vector;
use crate::types::{BaseType, Kind, Scalar, Shape, Type, Types};

pub(crate) fn convert(r: &mut Reader<'_>, b: &mut Builder, op: Op, dest: Dest) -> Result<()> {
    let shape = r.types.shape(dest.ty)?;
    if op == Op::QuantizeToF16 {
        ensure!(shape.scalar == Scalar::FLOAT, "it works only on 32-bit floats");
        let quantize = |b: &mut Builder, [x]: [Value; 1]| rounding::quantize_to_half(b, x);
        let rounded = componentwise(r, b, BaseType::Float, shape, quantize)?;
        return r.define_vector(dest, rounded);
    }
    let x = r.take_any_vector()?;
    ensure!(x.len() == shape.len(), "an operand has {} components, not {}", x.len(), shape.len);
    let conversion = Conversion::new(r, op, dest, x.shape.scalar, shape.scalar)?;
    let converted = Vector::from_fn(shape, |i| conversion.apply(b, x[i]));
    r.define_vector(dest, converted)
}

/// What a conversion does to each component.
pub(crate) struct Conversion<'a> {
    alu: Alu,
    from: Scalar,
    to: Scalar,
    mode: Option<FPRoundingMode>,
    saturates: bool,
    hardware: &'a dyn Hardware,
}

impl<'a> Conversion<'a> {
    pub(crate) fn new(
        r: &Reader<'a>,
        op: Op,
        dest: Dest,
        from: Scalar,
        to: Scalar,
    ) -> Result<Self> {
        use BaseType::{Float, Int};
        let (alu, operand, result) = match op {
            Op::ConvertFToU => (Alu::FToU, Float, Int),
            Op::ConvertFToS => (Alu::FToS, Float, Int),
            Op::ConvertUToF => (Alu::UToF, Int, Float),
            Op::ConvertSToF => (Alu::SToF, Int, Float),
            Op::UConvert => (Alu::ZeroExtend, Int, Int),
            Op::SConvert => (Alu::SignExtend, Int, Int),
            _ => (Alu::FConvert, Float, Float),
        };
        let kind = |it: Scalar| it.float().map_or(it.base_type, |_| Float);
        ensure!(kind(to) == result, "its result is {}, but must be {result}", to.times(1));
        ensure!(kind(from) == operand, "an operand is {}, but must be {operand}", from.times(1));
        let (decorations, is_small) = (&r.module.decorations, to.small_float().is_some());
        let rounds = op == Op::FConvert && (to.ty < from.ty || is_small || from.base_type != Float);
        let mode = decorations.get(dest.id, Decoration::FPRoundingMode).filter(|_| rounds);
        let saturates = is_small
            && decorations.has(dest.id, Decoration::SaturatedToLargestFloat8NormalConversionEXT);
        let mode = mode.and_then(FPRoundingMode::from_u32);
        Ok(Self { alu, from, to, mode, saturates, hardware: r.hardware })
    }

    /// Small floats go by way of 32 bits.
    pub(crate) fn apply(&self, b: &mut Builder, mut x: Value) -> Value {
        let Self { alu, to, mode, saturates, hardware, .. } = *self;
        if let Some(small) = to.small_float() {
            let single = match self.from.float() {
                Some(from) => small_float::to_single(b, hardware, from, x),
                // Only bfloat16 reaches the integers that a float of 32 bits has to round.
                None if to.ty == HirType::B16 => rounding::integer_to_odd(b, alu, x),
                None => b.convert(alu, HirType::B32, x),
            };
            let rounding = Rounding { mode: mode.unwrap_or(FPRoundingMode::RTE), saturates };
            return small_float::from_single(b, hardware, small, rounding, single);
        }
        if let Some(small) = self.from.small_float() {
            x = small_float::to_single(b, hardware, small, x);
        }
        match mode.filter(|_| to.ty < b.type_of(x)) {
            Some(mode) => rounding::narrow(b, to.ty, mode, x),
            None => b.convert(alu, to.ty, x),
        }
    }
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
