//! Sampling, fetching, writing and querying images.
//!
//! `hir` takes and gives 32 bits, so narrower operands and results are converted here. So are
//! projections, offsets of fetches, gathers with four offsets, and input attachments.

use lanefold_hir::{
    AccessFlags, Alu, BuiltIn, Derivative, Dim, Image, ImageArgs, ImageKind, ImageShape, Parts,
    Stage, Type as HirType, Value,
};
use spirv::{ImageOperands as Mask, Op, StorageClass};

use super::Translator;
use super::compute::expect_class;
use super::memory::{Handle, Pointer, Role, Root, Texel, VOLATILE, reconcile};
use super::values::{Target, Vector};
use crate::error::{Result, ensure, invalid, unsupported};
use crate::layout::{Layout, Place};
use crate::math::{Floats, integer};
use crate::types::{Class, ImageType, ImageUsage, Kind, Scalar, Shape};

/// The fragment mask, of four bits for each sample, in which each has the fragment of its own number.
const OWN_FRAGMENTS: u32 = 0x7654_3210;

/// An image operand, perhaps with its sampler.
#[derive(Clone, Copy)]
struct Source {
    ty: ImageType,
    image: Handle,
    sampler: Option<Handle>,
}

/// The optional operands of an image instruction.
#[derive(Default)]
struct Optional {
    bias: Option<Value>,
    lod: Option<Value>,
    gradients: [Parts; 2],
    offset: Parts,
    /// For a gather, the offset of each of its four texels.
    offsets: Option<[[Value; 2]; 4]>,
    sample: Option<Value>,
    min_lod: Option<Value>,
    flags: AccessFlags,
    signed: Option<bool>,
}

impl Translator<'_> {
    /// `OpSampledImage` and `OpImage`, which only rearrange handles.
    pub(super) fn regroup_image(&mut self, op: Op, target: Target) -> Result<()> {
        let Source { ty, image, .. } = self.take_image(op == Op::Image)?;
        let mut handles = Parts::from_slice(&[image.binding, image.index]);
        let mut kind = Kind::Image(ty);
        if op == Op::SampledImage {
            let sampler = self.take_value()?;
            ensure!(
                self.types[sampler.ty].kind == Kind::Sampler,
                "its second operand is no sampler"
            );
            handles.extend_from_slice(self.values.of(sampler));
            kind = Kind::SampledImage(ty);
        }
        ensure!(self.types[target.ty].kind == kind, "its result is another type of image");
        let value = self.values.add(target.ty, &handles);
        self.define_value(target, value)
    }

    /// Every instruction that gives texels.
    pub(super) fn read_image(&mut self, op: Op, shape: Shape) -> Result<Vector> {
        let is_load = matches!(op, Op::ImageFetch | Op::ImageRead);
        let source = self.take_image(!is_load)?;
        expect_class(shape, source.ty.texel.class)?;
        let (parts, optional) = if is_load {
            let is_sampled = source.ty.usage == ImageUsage::Sampled;
            ensure!(is_sampled == (op == Op::ImageFetch), "it cannot read this type of image");
            let coordinates = self.take_load_coordinates(source.ty)?;
            let optional = self.take_optional(source, ImageKind::Load)?;
            (self.at_texel(source, ImageKind::Load, coordinates, &optional, &[])?, optional)
        } else {
            self.sample(op, source)?
        };
        ensure!(shape.len() <= parts.len(), "its result has too many components");
        let signed = optional.signed.unwrap_or(source.ty.signed);
        Ok(Vector::from_fn(shape, |i| self.resize(shape.scalar, signed, parts[i])))
    }

    /// `OpFragmentMaskFetchAMD` and `OpFragmentFetchAMD`. No image has an FMASK, so its fragments
    /// are its samples.
    pub(super) fn fetch_fragment(&mut self, op: Op, shape: Shape) -> Result<Vector> {
        let source = self.take_image(false)?;
        ensure!(source.ty.shape.multisampled, "only a multisampled image has fragments");
        let coordinates = self.take_load_coordinates(source.ty)?;
        if op == Op::FragmentMaskFetchAMD {
            return Ok(Vector::new(Scalar::INT, &[self.b.u32(OWN_FRAGMENTS)]));
        }
        expect_class(shape, source.ty.texel.class)?;
        let optional = Optional { sample: Some(self.take_unsigned()?), ..Optional::default() };
        let parts = self.at_texel(source, ImageKind::Load, coordinates, &optional, &[])?;
        ensure!(shape.len() <= parts.len(), "its result has too many components");
        Ok(Vector::from_fn(shape, |i| self.resize(shape.scalar, source.ty.signed, parts[i])))
    }

    pub(super) fn write_image(&mut self) -> Result<()> {
        let source = self.take_image(false)?;
        ensure!(source.ty.usage == ImageUsage::Storage, "only a storage image can be written");
        let coordinates = self.take_texel_coordinates(source.ty.shape)?;
        let texel = self.take_of_class(source.ty.texel.class)?;
        let optional = self.take_optional(source, ImageKind::Store)?;
        let signed = optional.signed.unwrap_or(source.ty.signed);
        let data: Parts =
            texel.iter().map(|&x| self.resize(element(source.ty), signed, x)).collect();
        self.at_texel(source, ImageKind::Store, coordinates, &optional, &data).map(drop)
    }

    pub(super) fn query_image(&mut self, op: Op, shape: Shape) -> Result<Vector> {
        let source = self.take_image(op == Op::ImageQueryLod)?;
        let ImageShape { dim, multisampled, .. } = source.ty.shape;
        let has_levels = dim != Dim::Buffer && !multisampled;
        let (mut optional, mut coordinates) = (Optional::default(), Parts::new());
        let (kind, is_allowed) = match op {
            Op::ImageQuerySize => (ImageKind::Size, true),
            Op::ImageQuerySizeLod => {
                optional.lod = Some(self.take_unsigned()?);
                (ImageKind::Size, has_levels)
            }
            Op::ImageQueryLod => {
                self.require_derivatives()?;
                coordinates = self.take_widened(Scalar::FLOAT, axes(dim))?;
                (ImageKind::Lod, has_levels)
            }
            Op::ImageQueryLevels => (ImageKind::Levels, has_levels),
            _ => (ImageKind::Samples, multisampled),
        };
        ensure!(is_allowed, "it cannot be asked of this type of image");
        expect_class(shape, if kind == ImageKind::Lod { Class::Float } else { Class::Int })?;
        let mut parts = self.emit_image(source, kind, &coordinates, None, &optional, &[])?;
        if kind == ImageKind::Lod {
            // The hardware takes the logarithm of a footprint with no size to be zero.
            let (is_point, least) = (self.is_same_in_quad(&coordinates), self.b.f32(f32::MIN));
            parts[1] = self.b.select(is_point, least, parts[1]);
        }
        Ok(Vector::from_fn(shape.with_len(parts.len()), |i| {
            self.resize(shape.scalar, false, parts[i])
        }))
    }

    /// Whether all derivatives of `coordinates` are zero.
    fn is_same_in_quad(&mut self, coordinates: &[Value]) -> Value {
        let zero = self.b.f32(0.0);
        let mut spread = zero;
        for &coordinate in coordinates {
            for along in [Derivative::CoarseX, Derivative::CoarseY] {
                let change = self.b.derivative(along, coordinate);
                let distance = self.b.unary(Alu::FAbs, change);
                spread = self.b.add(spread, distance);
            }
        }
        self.b.binary(Alu::FEq, spread, zero)
    }

    pub(super) fn texel_pointer(&mut self) -> Result<()> {
        let (target, pointer) = (self.take_result()?, self.take_pointer()?);
        let image = self.read(&pointer, Default::default())?;
        let (Kind::Image(ty), &[binding, index]) =
            (self.types[image.ty].kind, self.values.of(image))
        else {
            return Err(invalid!("its pointer does not lead to an image"));
        };
        ensure!(ty.usage == ImageUsage::Storage, "only a storage image has atomics");
        let (coordinates, sample) = (self.take_texel_coordinates(ty.shape)?, self.take_unsigned()?);
        let (storage, pointee) = self.types.pointer(target.ty)?;
        let is_texel = storage == StorageClass::Image
            && self.types[pointee].shape == Some(element(ty).times(1));
        ensure!(is_texel, "its result is not a pointer to a texel of that image");

        let texel = self.storage.texels.push(Texel {
            image: Handle { binding, index },
            ty,
            coordinates: Vector::new(Scalar::INT, &coordinates),
            sample: ty.shape.multisampled.then_some(sample),
        });
        let place = Place::new(pointee, Layout::Flat);
        self.define_pointer(target, Pointer::new(target.ty, Root::Texel(texel), place))
    }

    /// Makes an atomic access through a texel pointer.
    pub(super) fn access_texel(
        &mut self,
        texel: Texel,
        kind: ImageKind,
        flags: AccessFlags,
        data: &[Value],
    ) -> Result<Parts> {
        let source = Source { ty: texel.ty, image: texel.image, sampler: None };
        let optional = Optional { sample: texel.sample, flags, ..Optional::default() };
        self.emit_image(source, kind, &texel.coordinates, None, &optional, data)
    }

    /// Samples or gathers.
    fn sample(&mut self, op: Op, source: Source) -> Result<(Parts, Optional)> {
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

        let mut coordinates =
            self.take_widened(Scalar::FLOAT, axes(dim) + usize::from(arrayed || projects))?;
        let mut reference = compares.then(|| self.take_float()).transpose()?;
        if projects && let Some(divisor) = coordinates.pop() {
            for coordinate in coordinates.iter_mut().chain(&mut reference) {
                *coordinate = self.b.div(*coordinate, divisor);
            }
        }
        let kind = match op {
            ImageGather => ImageKind::Gather(self.take_constant()?.min(3) as u8),
            ImageDrefGather => ImageKind::Gather(0),
            _ => ImageKind::Sample,
        };
        ensure!(
            kind == ImageKind::Sample || matches!(dim, Dim::D2 | Dim::Cube),
            "only planes can be gathered from"
        );
        let mut optional = self.take_optional(source, kind)?;
        let is_explicit = optional.lod.is_some() || !optional.gradients[0].is_empty();
        if optional.bias.is_some() || kind == ImageKind::Sample && !is_explicit {
            self.require_derivatives()?;
        }

        let Some(offsets) = optional.offsets else {
            return Ok((
                self.emit_image(source, kind, &coordinates, reference, &optional, &[])?,
                optional,
            ));
        };
        // The last texel of a gather is the one at its own offset.
        let mut texels = Parts::new();
        for offset in offsets {
            optional.offset = Parts::from_slice(&offset);
            texels.push(self.emit_image(source, kind, &coordinates, reference, &optional, &[])?[3]);
        }
        Ok((texels, optional))
    }

    /// Loads or stores the texel at `coordinates`, once they have been moved by any offset.
    fn at_texel(
        &mut self,
        source: Source,
        kind: ImageKind,
        mut coordinates: Parts,
        optional: &Optional,
        data: &[Value],
    ) -> Result<Parts> {
        for (coordinate, &offset) in coordinates.iter_mut().zip(&optional.offset) {
            *coordinate = self.b.binary(Alu::IAdd, *coordinate, offset);
        }
        self.emit_image(source, kind, &coordinates, None, optional, data)
    }

    fn emit_image(
        &mut self,
        source: Source,
        kind: ImageKind,
        coordinates: &[Value],
        reference: Option<Value>,
        optional: &Optional,
        data: &[Value],
    ) -> Result<Parts> {
        let mut image = Image::new(kind, source.ty.shape);
        if !matches!(
            kind,
            ImageKind::Size | ImageKind::Levels | ImageKind::Samples | ImageKind::Lod
        ) {
            image.element = element(source.ty).ty;
            image.integer = source.ty.texel.class == Class::Int;
        }
        self.with_descriptor(source.image, Role::Image(source.ty), |this, descriptor, flags| {
            let image = Image { flags: reconcile(flags | optional.flags, image.writes()), ..image };
            let args = ImageArgs {
                bias: optional.bias,
                lod: optional.lod,
                min_lod: optional.min_lod,
                reference,
                sample: optional.sample,
                coordinates,
                gradient_x: &optional.gradients[0],
                gradient_y: &optional.gradients[1],
                data,
                ..ImageArgs::new(descriptor)
            };
            let Some(sampler) = source.sampler else { return Ok(this.b.image(image, &args)) };
            this.with_descriptor(sampler, Role::Sampler, |this, sampler, _| {
                let args = ImageArgs { sampler: Some(sampler), offset: &optional.offset, ..args };
                Ok(this.b.image(image, &args))
            })
        })
    }

    fn take_image(&mut self, with_sampler: bool) -> Result<Source> {
        let value = self.take_value()?;
        let handle = |first: usize| {
            let handles = self.values.of(value);
            Handle { binding: handles[first], index: handles[first + 1] }
        };
        match (self.types[value.ty].kind, with_sampler) {
            (Kind::Image(ty), false) => Ok(Source { ty, image: handle(0), sampler: None }),
            (Kind::SampledImage(ty), true) => {
                Ok(Source { ty, image: handle(0), sampler: Some(handle(2)) })
            }
            (_, false) => Err(invalid!("its operand is not an image")),
            (_, true) => Err(invalid!("its operand is not a sampled image")),
        }
    }

    fn take_optional(&mut self, source: Source, kind: ImageKind) -> Result<Optional> {
        let mask = Mask::from_bits_retain(self.operands.optional_word().unwrap_or(0));
        check_operands(mask, source.ty.shape, kind)?;
        let (mut optional, axes) = (Optional::default(), axes(source.ty.shape.dim));
        for operand in mask {
            match operand {
                Mask::BIAS => optional.bias = Some(self.take_float()?),
                Mask::LOD if source.sampler.is_some() => optional.lod = Some(self.take_float()?),
                Mask::LOD => {
                    // Compilers give level 0 for images that have no levels, too.
                    let has_levels =
                        source.ty.shape.dim != Dim::Buffer && !source.ty.shape.multisampled;
                    optional.lod = Some(self.take_unsigned()?).filter(|_| has_levels);
                }
                Mask::GRAD => {
                    optional.gradients = [
                        self.take_widened(Scalar::FLOAT, axes)?,
                        self.take_widened(Scalar::FLOAT, axes)?,
                    ];
                }
                Mask::CONST_OFFSET | Mask::OFFSET => {
                    optional.offset = self.take_widened(Scalar::INT, axes)?
                }
                Mask::CONST_OFFSETS | Mask::OFFSETS => {
                    optional.offsets = Some(self.take_four_offsets()?)
                }
                Mask::SAMPLE => optional.sample = Some(self.take_unsigned()?),
                Mask::MIN_LOD => optional.min_lod = Some(self.take_float()?),
                Mask::MAKE_TEXEL_AVAILABLE | Mask::MAKE_TEXEL_VISIBLE => {
                    self.take_reach()?;
                    optional.flags |= AccessFlags::COHERENT;
                }
                Mask::NON_PRIVATE_TEXEL => optional.flags |= AccessFlags::COHERENT,
                Mask::VOLATILE_TEXEL => optional.flags |= VOLATILE,
                Mask::NONTEMPORAL => optional.flags |= AccessFlags::NON_TEMPORAL,
                Mask::SIGN_EXTEND | Mask::ZERO_EXTEND => {
                    optional.signed = Some(operand == Mask::SIGN_EXTEND)
                }
                _ => return Err(unsupported!("image operand {:#x}", operand.bits())),
            }
        }
        Ok(optional)
    }

    fn take_four_offsets(&mut self) -> Result<[[Value; 2]; 4]> {
        let array = self.take_value()?;
        let (element, _) = self.types.constituent(array.ty, 0)?;
        let shape = self.types.shape(element)?;
        let is_array = matches!(self.types[array.ty].kind, Kind::Array { len: Some(4), .. });
        ensure!(
            is_array && shape.len == 2 && shape.scalar.class == Class::Int,
            "it needs four pairs of offsets"
        );
        Ok([0, 2, 4, 6].map(|first| {
            [first, first + 1]
                .map(|index| self.resize(Scalar::INT, true, self.values.of(array)[index]))
        }))
    }

    fn take_load_coordinates(&mut self, ty: ImageType) -> Result<Parts> {
        match ty.usage {
            ImageUsage::Attachment => self.take_attachment_coordinates(),
            _ => self.take_texel_coordinates(ty.shape),
        }
    }

    /// A cube's faces and layers share one coordinate.
    fn take_texel_coordinates(&mut self, shape: ImageShape) -> Result<Parts> {
        self.take_widened(
            Scalar::INT,
            axes(shape.dim) + usize::from(shape.arrayed && shape.dim != Dim::Cube),
        )
    }

    /// These count from the fragment's own pixel, and name no layer.
    fn take_attachment_coordinates(&mut self) -> Result<Parts> {
        self.require_stage(Stage::Fragment)?;
        let mut coordinates = self.take_widened(Scalar::INT, axes(Dim::D2))?;
        for (coordinate, axis) in coordinates.iter_mut().zip(0..) {
            let position = self.b.built_in(BuiltIn::FragCoord(axis));
            let pixel = self.b.convert(Alu::FToU, HirType::B32, position);
            *coordinate = self.b.binary(Alu::IAdd, *coordinate, pixel);
        }
        coordinates.push(self.b.built_in(BuiltIn::Layer));
        Ok(coordinates)
    }

    /// Takes the first `len` components of a vector, as 32 bits.
    fn take_widened(&mut self, scalar: Scalar, len: usize) -> Result<Parts> {
        let vector = self.take_of_class(scalar.class)?;
        ensure!(vector.len() >= len, "an operand has {} components, but needs {len}", vector.len());
        Ok(vector[..len].iter().map(|&x| self.resize(scalar, true, x)).collect())
    }

    fn take_float(&mut self) -> Result<Value> {
        Ok(self.take_widened(Scalar::FLOAT, 1)?[0])
    }

    /// Gives a number the width of `scalar`, whose class it has.
    fn resize(&mut self, scalar: Scalar, signed: bool, x: Value) -> Value {
        match scalar.class {
            Class::Float => self.b.convert(Alu::FConvert, scalar.ty, x),
            _ => integer::resize(&mut self.b, scalar.ty, signed, x),
        }
    }
}

/// Checks that the optional operands suit one another, the image and the instruction.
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
    let suits = !mask.intersects(forbidden) && at_most_one(levels) && at_most_one(offset | offsets);
    ensure!(suits, "its image operands do not suit it");
    ensure!(
        mask.contains(Mask::SAMPLE) == shape.multisampled,
        "exactly multisampled images need a sample"
    );
    Ok(())
}

/// How many coordinates a position in one layer has.
fn axes(dim: Dim) -> usize {
    match dim {
        Dim::D1 | Dim::Buffer => 1,
        Dim::D2 => 2,
        Dim::D3 | Dim::Cube => 3,
    }
}

/// A channel of a texel as `hir` has it.
fn element(image: ImageType) -> Scalar {
    Scalar { ty: image.texel.ty.max(HirType::B32), ..image.texel }
}
