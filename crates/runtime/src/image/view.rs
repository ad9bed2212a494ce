//! What a shader or a rendering sees of an image.

use std::ops::Range;
use std::sync::Arc;

use lanefold_emu::Surface;
use lanefold_isa::Quirk;
use lanefold_isa::descriptor::{Channel, ImageField, ImageType, Swizzle};

use super::region::{Blocks, ImageLocation};
use super::{Image, ImageDimension, ImageInfo};
use crate::error::{Error, Result, check_range, require};
use crate::format::{Aspect, Format, TexelFormat};

const CUBE_FACES: usize = 6;

/// The shape of a view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "these are Vulkan's view types, by their names")]
pub enum ViewType {
    D1,
    D2,
    D3,
    Cube,
    D1Array,
    D2Array,
    CubeArray,
}

/// Where one channel of a view comes from: a constant, or a channel of the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "these are Vulkan's swizzles, by their names")]
pub enum ComponentSwizzle {
    Zero,
    One,
    R,
    G,
    B,
    A,
}

impl ComponentSwizzle {
    /// Every channel in its own place.
    pub const IDENTITY: [Self; 4] = [Self::R, Self::G, Self::B, Self::A];
}

/// What an [`ImageView`] shows. Start from [`whole`](Self::whole), and then assign.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ImageViewInfo {
    /// Its shape. A 2D view of one level of a 3D image has the slices as its layers.
    pub ty: ViewType,
    /// The format that the texels are taken to have, whose blocks have the size of the image's. An
    /// uncompressed view of one level of a compressed image has the blocks as its texels.
    pub format: Format,
    /// The aspect that shaders read. An attachment has whichever it is attached as.
    pub aspect: Aspect,
    /// The mip levels. An attachment is the first.
    pub levels: Range<u32>,
    /// The layers. A cube has six.
    pub layers: Range<u32>,
    /// The sources of red, green, blue and alpha.
    pub swizzle: [ComponentSwizzle; 4],
    /// The least level of detail that sampling reads, counted from the image's first level.
    pub min_lod: f32,
}

impl ImageViewInfo {
    /// All levels and layers of an image, in its own format. Of depth and stencil, it is the depth.
    pub fn whole(image: &ImageInfo) -> Self {
        let ty = match (image.dimension, image.layers) {
            (ImageDimension::D1, 1) => ViewType::D1,
            (ImageDimension::D1, _) => ViewType::D1Array,
            (ImageDimension::D2, 1) => ViewType::D2,
            (ImageDimension::D2, _) => ViewType::D2Array,
            (ImageDimension::D3, _) => ViewType::D3,
        };
        Self {
            ty,
            format: image.format,
            aspect: image.format.aspects()[0],
            levels: 0..image.levels,
            layers: 0..image.layers,
            swizzle: ComponentSwizzle::IDENTITY,
            min_lod: 0.0,
        }
    }

    fn check(&self, image: &ImageInfo) -> Result<()> {
        use {ImageDimension as Axes, ViewType::*};
        let (levels, layers) = (self.levels.len(), self.layers.len());
        require(levels > 0 && layers > 0, "a view cannot be empty")?;
        check_range("levels", self.levels.start, levels as u32, image.levels)?;
        let sees_slices = image.dimension == Axes::D3 && self.ty != D3;
        let most =
            if sees_slices { image.level_extent(self.levels.start)[2] } else { image.layers };
        check_range("layers", self.layers.start, layers as u32, most)?;
        let fits = match (image.dimension, self.ty) {
            (Axes::D1, D1 | D1Array) | (Axes::D2, D2 | D2Array) | (Axes::D3, D3) => true,
            (Axes::D2, Cube | CubeArray) => {
                image.extent[0] == image.extent[1] && image.samples == 1
            }
            (Axes::D3, D2 | D2Array) => levels == 1,
            _ => false,
        };
        require(fits, "the image cannot have a view of this type")?;
        match self.ty {
            D1 | D2 | D3 => require(layers == 1, "a view that is no array has one layer"),
            Cube => require(layers == CUBE_FACES, "a cube has six layers"),
            CubeArray => require(layers.is_multiple_of(CUBE_FACES), "a cube has six layers"),
            D1Array | D2Array => Ok(()),
        }
    }
}

/// What a descriptor of a view is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ImageUsage {
    Sampled,
    Storage,
    /// It starts so many layers into the view.
    InputAttachment {
        layer: u32,
    },
}

/// Some levels and layers of an image, with a shape and a format. A clone is another handle on it.
#[derive(Clone, Debug)]
pub struct ImageView(Arc<(Image, ImageViewInfo)>);

impl ImageView {
    /// A view of `image`.
    pub fn new(image: &Image, info: &ImageViewInfo) -> Result<Self> {
        info.check(&image.info)?;
        let view = Self(Arc::new((image.clone(), info.clone())));
        view.descriptor(ImageUsage::Sampled).map(|_| view)
    }

    /// The image that it shows.
    pub fn image(&self) -> &Image {
        &self.0.0
    }

    /// What it shows of that image.
    pub fn info(&self) -> &ImageViewInfo {
        &self.0.1
    }

    pub(crate) fn descriptor(&self, usage: ImageUsage) -> Result<[u32; 8]> {
        let (image, info) = &*self.0;
        let (plane, texel) = (image.info.plane(info.aspect)?, self.texel(info.aspect)?);
        let is_storage = usage == ImageUsage::Storage;
        if is_storage && info.format.is_compressed() {
            return Err(Error::UnsupportedFormat { format: info.format, usage: "storage images" });
        }
        let mut layers = info.layers.clone();
        if let ImageUsage::InputAttachment { layer } = usage {
            layers.start = layers.start.saturating_add(layer).min(layers.end - 1);
        }
        let (generation, address) = (image.device().generation(), image.bytes.address());
        let (ty, levels) = (self.image_type(usage), info.levels.clone());
        let view =
            plane.layout.view(generation, address + plane.offset, ty, texel.data(), levels, layers);
        let view =
            view.ok_or(Error::Invalid("the chip's descriptors cannot describe this view"))?;
        // Drivers let stores be compressed, though some chips then load wrongly.
        Ok(view
            .with_format(texel.format, texel.swizzle)
            .with_border_order(info.format.texel(info.aspect).unwrap_or(texel).swizzle)
            .with_min_lod(info.min_lod)
            .with(ImageField::WriteCompress, is_storage.into())
            .words())
    }

    /// One aspect of its first level, as something to render to, and its width, height and layers.
    pub(crate) fn surface(&self, aspect: Aspect) -> Result<(Surface, [u32; 3])> {
        let (image, info) = &*self.0;
        let (level, first) = (info.levels.start, info.layers.start);
        let start = match image.info.dimension {
            ImageDimension::D3 => ImageLocation::new(aspect, level, 0, [0, 0, first]),
            _ => ImageLocation::new(aspect, level, first, [0; 3]),
        };
        let [width, height, _] = image.info.plane(aspect)?.layout.subresource(level, 0).blocks();
        let mut blocks = Blocks::at(image, &start, [width, height, info.layers.len() as u32])?;
        blocks.texel = self.texel(aspect)?;
        Ok((blocks.surface()?, blocks.count))
    }

    /// Its format and swizzle, as the hardware has them.
    fn texel(&self, aspect: Aspect) -> Result<TexelFormat> {
        let (image, info) = &*self.0;
        let (own, stored) = (info.format.texel(aspect), image.info.plane(aspect)?.texel.data());
        let fits = |it: &TexelFormat| {
            it.data().bytes() == stored.bytes()
                && (stored.is_compressed() || !it.data().is_compressed())
        };
        let texel =
            own.filter(fits).ok_or(Error::Invalid("the view's format does not fit the image's"))?;
        let [red, green, blue, alpha] = texel.swizzle.channels();
        let channels = info.swizzle.map(|source| match source {
            ComponentSwizzle::Zero => Channel::Zero,
            ComponentSwizzle::One => Channel::One,
            ComponentSwizzle::R => red,
            ComponentSwizzle::G => green,
            ComponentSwizzle::B => blue,
            ComponentSwizzle::A => alpha,
        });
        Ok(TexelFormat { swizzle: Swizzle::new(channels), ..texel })
    }

    /// The type that the compiler's code expects of the descriptor.
    fn image_type(&self, usage: ImageUsage) -> ImageType {
        let (image, info) = &*self.0;
        let has_rows = !image.device().target().has(Quirk::Image1dAs2d);
        let is_array = match (info.ty, usage) {
            (_, ImageUsage::InputAttachment { .. }) => true,
            (ViewType::Cube | ViewType::CubeArray, ImageUsage::Storage) => true,
            (ViewType::Cube | ViewType::CubeArray, _) => return ImageType::Cube,
            (ViewType::D3, _) => return ImageType::D3,
            (ViewType::D1, _) if has_rows => return ImageType::D1,
            (ViewType::D1Array, _) if has_rows => return ImageType::D1Array,
            (ViewType::D1 | ViewType::D2, _) => false,
            (ViewType::D1Array | ViewType::D2Array, _) => true,
        };
        match (image.info.samples, is_array) {
            (1, false) => ImageType::D2,
            (1, true) => ImageType::D2Array,
            (_, false) => ImageType::D2Multisample,
            (_, true) => ImageType::D2MultisampleArray,
        }
    }
}
