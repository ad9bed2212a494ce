//! Image instructions: sampling, fetching, reading, writing and querying.
//!
//! `hir` takes and gives 32 bits, so narrower operands and results are converted here. Projections,
//! offsets of fetches, gathers with four offsets, and input attachments are lowered here too.

mod access;
mod operands;
mod query;
mod sample;
mod sparse;

use lanefold_hir::{Alu, AluBuilder, Builder, ImageKind, Value, ValueList};
use spirv::Op;

pub(crate) use self::access::{ImageAccess, ImageRef, element};
pub(crate) use self::operands::{ImageOperands, take_texel_coordinates};
use self::operands::{resize, take_image, take_image_operands, take_load_coordinates};
pub(crate) use self::query::query;
use self::sample::sample;
pub(crate) use self::sparse::{read_sparse, texels_resident};
use super::interface::ShaderInfo;
use super::memory::Bindings;
use super::reader::{Dest, Reader};
use super::vector::Vector;
use crate::error::{Result, ensure};
use crate::types::{ImageUsage, Kind, Scalar, Shape, expect_base_type};

/// The identity FMASK, of four bits for each sample, in which each has the fragment of its own number.
const IDENTITY_FMASK: u32 = 0x7654_3210;

/// `OpSampledImage` and `OpImage`, which only rearrange handles.
pub(crate) fn combine_or_extract(r: &mut Reader<'_>, op: Op, dest: Dest) -> Result<()> {
    let ImageRef { ty, image, .. } = take_image(r, op == Op::Image)?;
    let mut handles = ValueList::from_slice(&[image.binding, image.index]);
    let mut kind = Kind::Image(ty);
    if op == Op::SampledImage {
        let sampler = r.take_value()?;
        ensure!(r.types[sampler.ty].kind == Kind::Sampler, "its second operand is not a sampler");
        handles.extend_from_slice(r.values.of(sampler));
        kind = Kind::SampledImage(ty);
    }
    ensure!(r.types[dest.ty].kind == kind, "its result is another type of image");
    let value = r.values.add(dest.ty, &handles);
    r.define_value(dest, value)
}

/// Every instruction that gives texels.
pub(crate) fn read(
    r: &mut Reader<'_>,
    b: &mut Builder,
    info: &ShaderInfo,
    bindings: &Bindings,
    op: Op,
    shape: Shape,
) -> Result<Vector> {
    let source = take_image(r, !is_load(op))?;
    read_from(r, b, info, bindings, op, shape, source).map(|(texel, _)| texel)
}

fn is_load(op: Op) -> bool {
    matches!(op, Op::ImageFetch | Op::ImageRead)
}

/// The texel, and all the results that it is made from.
fn read_from(
    r: &mut Reader<'_>,
    b: &mut Builder,
    info: &ShaderInfo,
    bindings: &Bindings,
    op: Op,
    shape: Shape,
    source: ImageRef,
) -> Result<(Vector, ValueList)> {
    expect_base_type(shape, source.ty.texel.base_type)?;
    let (parts, operands) = if is_load(op) {
        let is_sampled = source.ty.usage == ImageUsage::Sampled;
        ensure!(is_sampled == (op == Op::ImageFetch), "it cannot read this type of image");
        let coordinates = take_load_coordinates(r, b, info, source.ty)?;
        let operands = take_image_operands(r, b, source, ImageKind::Load)?;
        let coordinates = add_offset(b, coordinates, &operands.offset);
        let access = ImageAccess::new(source, ImageKind::Load, &coordinates, &operands);
        (access.emit(b, &mut r.budget, bindings)?, operands)
    } else {
        sample(r, b, info, bindings, op, source)?
    };
    ensure!(shape.len() <= parts.len(), "its result has too many components");
    let signed = operands.signed.unwrap_or(source.ty.signed);
    Ok((Vector::from_fn(shape, |i| resize(b, shape.scalar, signed, parts[i])), parts))
}

/// `OpFragmentMaskFetchAMD` and `OpFragmentFetchAMD`. No image has an FMASK, so its fragments
/// are its samples.
pub(crate) fn fetch_fragment(
    r: &mut Reader<'_>,
    b: &mut Builder,
    info: &ShaderInfo,
    bindings: &Bindings,
    op: Op,
    shape: Shape,
) -> Result<Vector> {
    let source = take_image(r, false)?;
    ensure!(source.ty.shape.multisampled, "only a multisampled image has fragments");
    let coordinates = take_load_coordinates(r, b, info, source.ty)?;
    if op == Op::FragmentMaskFetchAMD {
        return Ok(Vector::new(Scalar::INT, &[b.u32(IDENTITY_FMASK)]));
    }
    expect_base_type(shape, source.ty.texel.base_type)?;
    let operands = ImageOperands { sample: Some(r.take_unsigned(b)?), ..ImageOperands::default() };
    let access = ImageAccess::new(source, ImageKind::Load, &coordinates, &operands);
    let parts = access.emit(b, &mut r.budget, bindings)?;
    ensure!(shape.len() <= parts.len(), "its result has too many components");
    Ok(Vector::from_fn(shape, |i| resize(b, shape.scalar, source.ty.signed, parts[i])))
}

pub(crate) fn write(r: &mut Reader<'_>, b: &mut Builder, bindings: &Bindings) -> Result<()> {
    let source = take_image(r, false)?;
    ensure!(source.ty.usage == ImageUsage::Storage, "only a storage image can be written");
    let coordinates = take_texel_coordinates(r, b, source.ty.shape)?;
    let texel = r.take_of_base_type(source.ty.texel.base_type)?;
    let operands = take_image_operands(r, b, source, ImageKind::Store)?;
    let signed = operands.signed.unwrap_or(source.ty.signed);
    let data: ValueList = texel.iter().map(|&x| resize(b, element(source.ty), signed, x)).collect();
    let coordinates = add_offset(b, coordinates, &operands.offset);
    let access = ImageAccess::new(source, ImageKind::Store, &coordinates, &operands);
    ImageAccess { data: &data, ..access }.emit(b, &mut r.budget, bindings).map(drop)
}

/// Applies the offset of an access without a sampler.
fn add_offset(b: &mut Builder, mut coordinates: ValueList, offset: &[Value]) -> ValueList {
    for (coordinate, &offset) in coordinates.iter_mut().zip(offset) {
        *coordinate = b.binary(Alu::IAdd, *coordinate, offset);
    }
    coordinates
}
