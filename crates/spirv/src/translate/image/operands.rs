//! Decoding the operands of image instructions: the image, its coordinates and the image operands.

use lanefold_hir::{
    AccessFlags, Alu, AluBuilder, Builder, BuiltIn, Dim, ImageKind, ImageShape, Stage,
    Type as HirType, Value, ValueList,
};
use spirv::ImageOperands as Mask;

use super::ImageRef;
use crate::error::{Result, ensure, invalid, unsupported};
use crate::math::integer;
use crate::translate::barrier::take_scope;
use crate::translate::interface::{ShaderInfo, require_stage};
use crate::translate::memory::{Handle, VOLATILE};
use crate::translate::reader::Reader;
use crate::types::{BaseType, ImageType, ImageUsage, Kind, Scalar};

/// The optional operands of an image instruction.
#[derive(Default)]
pub(crate) struct ImageOperands {
    pub(crate) bias: Option<Value>,
    pub(crate) lod: Option<Value>,
    pub(crate) gradients: [ValueList; 2],
    pub(crate) offset: ValueList,
    /// For a gather, the offset of each of its four texels.
    pub(crate) offsets: Option<[[Value; 2]; 4]>,
    pub(crate) sample: Option<Value>,
    pub(crate) min_lod: Option<Value>,
    pub(crate) flags: AccessFlags,
    /// `SignExtend` or `ZeroExtend`.
    pub(crate) signed: Option<bool>,
}

pub(super) fn take_image(r: &mut Reader<'_>, with_sampler: bool) -> Result<ImageRef> {
    let value = r.take_value()?;
    let handle = |first: usize| {
        let handles = r.values.of(value);
        Handle { binding: handles[first], index: handles[first + 1] }
    };
    match (r.types[value.ty].kind, with_sampler) {
        (Kind::Image(ty), false) => {
            Ok(ImageRef { ty, image: handle(0), sampler: None, is_sparse: false })
        }
        (Kind::SampledImage(ty), true) => {
            Ok(ImageRef { ty, image: handle(0), sampler: Some(handle(2)), is_sparse: false })
        }
        (_, false) => Err(invalid!("its operand is not an image")),
        (_, true) => Err(invalid!("its operand is not a sampled image")),
    }
}

pub(super) fn take_image_operands(
    r: &mut Reader<'_>,
    b: &mut Builder,
    source: ImageRef,
    kind: ImageKind,
) -> Result<ImageOperands> {
    let mask = Mask::from_bits_retain(r.operands.optional_word().unwrap_or(0));
    check_operands(mask, source.ty.shape, kind)?;
    let (mut operands, coordinate_count) =
        (ImageOperands::default(), coordinate_count(source.ty.shape.dim));
    for operand in mask {
        match operand {
            Mask::BIAS => operands.bias = Some(take_float(r, b)?),
            Mask::LOD if source.sampler.is_some() => operands.lod = Some(take_float(r, b)?),
            Mask::LOD => {
                // Compilers give level 0 for images that have no levels, too.
                let has_mip_levels =
                    source.ty.shape.dim != Dim::Buffer && !source.ty.shape.multisampled;
                operands.lod = Some(r.take_unsigned(b)?).filter(|_| has_mip_levels);
            }
            Mask::GRAD => {
                operands.gradients = [
                    take_widened(r, b, Scalar::FLOAT, coordinate_count)?,
                    take_widened(r, b, Scalar::FLOAT, coordinate_count)?,
                ];
            }
            Mask::CONST_OFFSET | Mask::OFFSET => {
                operands.offset = take_widened(r, b, Scalar::INT, coordinate_count)?
            }
            Mask::CONST_OFFSETS | Mask::OFFSETS => {
                operands.offsets = Some(take_four_offsets(r, b)?)
            }
            Mask::SAMPLE => operands.sample = Some(r.take_unsigned(b)?),
            Mask::MIN_LOD => operands.min_lod = Some(take_float(r, b)?),
            Mask::MAKE_TEXEL_AVAILABLE | Mask::MAKE_TEXEL_VISIBLE => {
                take_scope(r, b)?;
                operands.flags |= AccessFlags::COHERENT;
            }
            Mask::NON_PRIVATE_TEXEL => operands.flags |= AccessFlags::COHERENT,
            Mask::VOLATILE_TEXEL => operands.flags |= VOLATILE,
            Mask::NONTEMPORAL => operands.flags |= AccessFlags::NON_TEMPORAL,
            Mask::SIGN_EXTEND | Mask::ZERO_EXTEND => {
                operands.signed = Some(operand == Mask::SIGN_EXTEND)
            }
            _ => return Err(unsupported!("image operand {:#x}", operand.bits())),
        }
    }
    Ok(operands)
}

/// Checks that the image operands are valid with one another, the image and the instruction.
fn check_operands(mask: Mask, shape: ImageShape, kind: ImageKind) -> Result<()> {
    let (levels, offset) = (Mask::BIAS | Mask::LOD | Mask::GRAD, Mask::CONST_OFFSET | Mask::OFFSET);
    let offsets = Mask::CONST_OFFSETS | Mask::OFFSETS;
    let mut forbidden = match kind {
        ImageKind::Sample => offsets,
        ImageKind::Gather(_) => Mask::GRAD | Mask::MIN_LOD,
        _ => Mask::BIAS | Mask::GRAD | Mask::MIN_LOD | offsets,
    };
    if shape.dim == Dim::Cube {
        forbidden |= offset | offsets;
    }
    if mask.contains(Mask::LOD) {
        forbidden |= Mask::MIN_LOD;
    }
    let at_most_one = |group: Mask| (mask & group).bits().count_ones() <= 1;
    let is_valid =
        !mask.intersects(forbidden) && at_most_one(levels) && at_most_one(offset | offsets);
    ensure!(is_valid, "its image operands are not valid for it");
    ensure!(
        mask.contains(Mask::SAMPLE) == shape.multisampled,
        "a Sample operand is required for multisampled images, and only for them"
    );
    Ok(())
}

fn take_four_offsets(r: &mut Reader<'_>, b: &mut Builder) -> Result<[[Value; 2]; 4]> {
    let array = r.take_value()?;
    let (element, _) = r.types.constituent(array.ty, 0)?;
    let shape = r.types.shape(element)?;
    let is_array = matches!(r.types[array.ty].kind, Kind::Array { len: Some(4), .. });
    ensure!(
        is_array && shape.len == 2 && shape.scalar.base_type == BaseType::Int,
        "it needs four pairs of offsets"
    );
    Ok([0, 2, 4, 6].map(|first| {
        [first, first + 1].map(|index| resize(b, Scalar::INT, true, r.values.of(array)[index]))
    }))
}

pub(super) fn take_load_coordinates(
    r: &mut Reader<'_>,
    b: &mut Builder,
    info: &ShaderInfo,
    ty: ImageType,
) -> Result<ValueList> {
    match ty.usage {
        ImageUsage::Attachment => take_attachment_coordinates(r, b, info),
        _ => take_texel_coordinates(r, b, ty.shape),
    }
}

/// A cube's faces and layers share one coordinate.
pub(crate) fn take_texel_coordinates(
    r: &mut Reader<'_>,
    b: &mut Builder,
    shape: ImageShape,
) -> Result<ValueList> {
    take_widened(
        r,
        b,
        Scalar::INT,
        coordinate_count(shape.dim) + usize::from(shape.arrayed && shape.dim != Dim::Cube),
    )
}

/// These count from the fragment's own pixel, and name no layer.
fn take_attachment_coordinates(
    r: &mut Reader<'_>,
    b: &mut Builder,
    info: &ShaderInfo,
) -> Result<ValueList> {
    require_stage(info.stage, Stage::Fragment)?;
    let mut coordinates = take_widened(r, b, Scalar::INT, coordinate_count(Dim::D2))?;
    for (coordinate, axis) in coordinates.iter_mut().zip(0..) {
        let position = b.built_in(BuiltIn::FragCoord(axis));
        let pixel = b.convert(Alu::FToU, HirType::B32, position);
        *coordinate = b.binary(Alu::IAdd, *coordinate, pixel);
    }
    coordinates.push(b.built_in(BuiltIn::Layer));
    Ok(coordinates)
}

/// Takes the first `len` components of a vector, as 32 bits.
pub(super) fn take_widened(
    r: &mut Reader<'_>,
    b: &mut Builder,
    scalar: Scalar,
    len: usize,
) -> Result<ValueList> {
    let vector = r.take_of_base_type(scalar.base_type)?;
    ensure!(vector.len() >= len, "an operand has {} components, but needs {len}", vector.len());
    Ok(vector[..len].iter().map(|&x| resize(b, scalar, true, x)).collect())
}

pub(super) fn take_float(r: &mut Reader<'_>, b: &mut Builder) -> Result<Value> {
    Ok(take_widened(r, b, Scalar::FLOAT, 1)?[0])
}

/// Converts a number to the width of `scalar`, whose base type it has.
pub(crate) fn resize(b: &mut Builder, scalar: Scalar, signed: bool, x: Value) -> Value {
    match scalar.base_type {
        BaseType::Float => b.convert(Alu::FConvert, scalar.ty, x),
        _ => integer::resize(b, scalar.ty, signed, x),
    }
}

/// How many coordinates a position in one layer has.
pub(super) fn coordinate_count(dim: Dim) -> usize {
    match dim {
        Dim::D1 | Dim::Buffer => 1,
        Dim::D2 => 2,
        Dim::D3 | Dim::Cube => 3,
    }
}
