//! Samples and gathers.

use lanefold_hir::{
    Alu, AluBuilder, Builder, Dim, ImageKind, ImageShape, Type as HirType, ValueList,
};
use spirv::Op;

use super::operands::{coordinate_count, take_float, take_image_operands, take_widened};
use super::{ImageAccess, ImageOperands, ImageRef};
use crate::error::{Result, ensure};
use crate::math::FloatOps;
use crate::translate::interface::ShaderInfo;
use crate::translate::memory::Bindings;
use crate::translate::reader::Reader;
use crate::types::{ImageUsage, Scalar};

/// Samples or gathers.
pub(crate) fn sample(
    r: &mut Reader<'_>,
    b: &mut Builder,
    info: &ShaderInfo,
    bindings: &Bindings,
    op: Op,
    source: ImageRef,
) -> Result<(ValueList, ImageOperands)> {
    use Op::*;
    let ImageShape { dim, arrayed, multisampled } = source.ty.shape;
    let can_filter = dim != Dim::Buffer && !multisampled && source.ty.texel.ty != HirType::B64;
    ensure!(
        can_filter && source.ty.usage == ImageUsage::Sampled,
        "this type of image cannot be sampled"
    );
    let projects = matches!(
        op,
        ImageSampleProjImplicitLod
            | ImageSampleProjExplicitLod
            | ImageSampleProjDrefImplicitLod
            | ImageSampleProjDrefExplicitLod
    );
    let compares = matches!(
        op,
        ImageSampleDrefImplicitLod
            | ImageSampleDrefExplicitLod
            | ImageSampleProjDrefImplicitLod
            | ImageSampleProjDrefExplicitLod
            | ImageDrefGather
    );
    ensure!(!projects || !arrayed && dim != Dim::Cube, "this type of image has no projection");

    let mut coordinates = take_widened(
        r,
        b,
        Scalar::FLOAT,
        coordinate_count(dim) + usize::from(arrayed || projects),
    )?;
    let mut reference = compares.then(|| take_float(r, b)).transpose()?;
    if projects && let Some(divisor) = coordinates.pop() {
        for coordinate in coordinates.iter_mut().chain(&mut reference) {
            *coordinate = b.div(*coordinate, divisor);
        }
    }
    let kind = match op {
        ImageGather => ImageKind::Gather(r.take_constant(b)?.min(3) as u8),
        ImageDrefGather => ImageKind::Gather(0),
        _ => ImageKind::Sample,
    };
    ensure!(
        kind == ImageKind::Sample || matches!(dim, Dim::D2 | Dim::Cube),
        "only 2D and cube images can be gathered from"
    );
    let mut operands = take_image_operands(r, b, source, kind)?;
    let is_explicit = operands.lod.is_some() || !operands.gradients[0].is_empty();
    if operands.bias.is_some() || kind == ImageKind::Sample && !is_explicit {
        info.require_derivatives()?;
    }

    let mut emit = |b: &mut Builder, operands: &ImageOperands| {
        let access = ImageAccess::new(source, kind, &coordinates, operands);
        ImageAccess { reference, ..access }.emit(b, &mut r.budget, bindings)
    };
    let Some(offsets) = operands.offsets else { return Ok((emit(b, &operands)?, operands)) };
    // The last texel of a gather is the one at its own offset.
    let (mut texels, mut residency) = (ValueList::new(), b.u32(0));
    for offset in offsets {
        operands.offset = ValueList::from_slice(&offset);
        let results = emit(b, &operands)?;
        texels.push(results[3]);
        if let Some(&code) = results.get(lanefold_hir::Image::RESIDENCY) {
            residency = b.binary(Alu::Or, residency, code);
        }
    }
    texels.push(residency);
    Ok((texels, operands))
}
