//! Queries of an image's size, levels, samples and level of detail.

use lanefold_hir::{
    Alu, AluBuilder, Builder, Derivative, Dim, ImageKind, ImageShape, Value, ValueList,
};
use spirv::Op;

use super::operands::{coordinate_count, resize, take_image, take_widened};
use super::{ImageAccess, ImageOperands};
use crate::error::{Result, ensure};
use crate::math::FloatOps;
use crate::translate::interface::ShaderInfo;
use crate::translate::memory::Bindings;
use crate::translate::reader::Reader;
use crate::translate::vector::Vector;
use crate::types::{BaseType, Scalar, Shape, expect_base_type};

pub(crate) fn query(
    r: &mut Reader<'_>,
    b: &mut Builder,
    info: &ShaderInfo,
    bindings: &Bindings,
    op: Op,
    shape: Shape,
) -> Result<Vector> {
    let source = take_image(r, op == Op::ImageQueryLod)?;
    let ImageShape { dim, multisampled, .. } = source.ty.shape;
    let has_mip_levels = dim != Dim::Buffer && !multisampled;
    let (mut operands, mut coordinates) = (ImageOperands::default(), ValueList::new());
    let (kind, is_allowed) = match op {
        Op::ImageQuerySize => (ImageKind::Size, true),
        Op::ImageQuerySizeLod => {
            operands.lod = Some(r.take_unsigned(b)?);
            (ImageKind::Size, has_mip_levels)
        }
        Op::ImageQueryLod => {
            info.require_derivatives()?;
            coordinates = take_widened(r, b, Scalar::FLOAT, coordinate_count(dim))?;
            (ImageKind::Lod, has_mip_levels)
        }
        Op::ImageQueryLevels => (ImageKind::Levels, has_mip_levels),
        _ => (ImageKind::Samples, multisampled),
    };
    ensure!(is_allowed, "it cannot be asked of this type of image");
    expect_base_type(shape, if kind == ImageKind::Lod { BaseType::Float } else { BaseType::Int })?;
    let access = ImageAccess::new(source, kind, &coordinates, &operands);
    let mut parts = access.emit(b, &mut r.budget, bindings)?;
    if kind == ImageKind::Lod {
        // The hardware takes the logarithm of a footprint with no size to be zero.
        let (is_point, least) = (is_quad_uniform(b, &coordinates), b.f32(f32::MIN));
        parts[1] = b.select(is_point, least, parts[1]);
    }
    Ok(Vector::from_fn(shape.with_len(parts.len()), |i| resize(b, shape.scalar, false, parts[i])))
}

/// Whether `coordinates` are uniform in the quad: all their derivatives are zero.
fn is_quad_uniform(b: &mut Builder, coordinates: &[Value]) -> Value {
    let zero = b.f32(0.0);
    let mut width = zero;
    for &coordinate in coordinates {
        for along in [Derivative::CoarseX, Derivative::CoarseY] {
            let derivative = b.derivative(along, coordinate);
            let distance = b.unary(Alu::FAbs, derivative);
            width = b.add(width, distance);
        }
    }
    b.binary(Alu::FEq, width, zero)
}
