//! Emitting one image instruction of `hir`, with its descriptors.

use lanefold_hir::{
    AccessFlags, Builder, Image, ImageArgs, ImageKind, Type as HirType, Value, ValueList,
};

use super::ImageOperands;
use crate::budget::Budget;
use crate::error::Result;
use crate::translate::memory::{Bindings, DescriptorUsage, Handle, drop_read_only_if_written};
use crate::types::{BaseType, ImageType, Scalar};

/// An image operand, perhaps with its sampler.
#[derive(Clone, Copy)]
pub(crate) struct ImageRef {
    pub(crate) ty: ImageType,
    pub(crate) image: Handle,
    pub(crate) sampler: Option<Handle>,
    /// Whether an access also gives a residency code.
    pub(crate) is_sparse: bool,
}

/// An image instruction whose operands have been decoded.
pub(crate) struct ImageAccess<'a> {
    pub(crate) source: ImageRef,
    pub(crate) kind: ImageKind,
    pub(crate) coordinates: &'a [Value],
    pub(crate) operands: &'a ImageOperands,
    /// The depth reference, `Dref`.
    pub(crate) reference: Option<Value>,
    /// What a store or an atomic writes.
    pub(crate) data: &'a [Value],
}

impl<'a> ImageAccess<'a> {
    pub(crate) fn new(
        source: ImageRef,
        kind: ImageKind,
        coordinates: &'a [Value],
        operands: &'a ImageOperands,
    ) -> Self {
        Self { source, kind, coordinates, operands, reference: None, data: &[] }
    }

    pub(crate) fn emit(
        &self,
        b: &mut Builder,
        budget: &mut Budget,
        bindings: &Bindings,
    ) -> Result<ValueList> {
        use ImageKind::{Levels, Lod, Samples, Size};
        let &Self { source, kind, coordinates, operands, reference, data } = self;
        let mut image = Image::new(kind, source.ty.shape);
        if !matches!(kind, Size | Levels | Samples | Lod) {
            image.element = element(source.ty).ty;
            image.integer = source.ty.texel.base_type == BaseType::Int;
        }
        let usage = DescriptorUsage::Image(source.ty);
        bindings.with_descriptor(b, budget, source.image, usage, |b, budget, descriptor, flags| {
            let mut flags = drop_read_only_if_written(flags | operands.flags, image.writes());
            flags.set(AccessFlags::SPARSE, source.is_sparse);
            let image = Image { flags, ..image };
            let args = ImageArgs {
                bias: operands.bias,
                lod: operands.lod,
                min_lod: operands.min_lod,
                reference,
                sample: operands.sample,
                coordinates,
                gradient_x: &operands.gradients[0],
                gradient_y: &operands.gradients[1],
                data,
                ..ImageArgs::new(descriptor)
            };
            let Some(sampler) = source.sampler else { return Ok(b.image(image, &args)) };
            bindings.with_descriptor(
                b,
                budget,
                sampler,
                DescriptorUsage::Sampler,
                |b, _, sampler, _| {
                    let args =
                        ImageArgs { sampler: Some(sampler), offset: &operands.offset, ..args };
                    Ok(b.image(image, &args))
                },
            )
        })
    }
}

/// A channel of a texel as `hir` has it.
pub(crate) fn element(image: ImageType) -> Scalar {
    Scalar { ty: image.texel.ty.max(HirType::B32), ..image.texel }
}
