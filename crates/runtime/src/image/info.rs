//! The shape of an image, and where its texels lie.

use lanefold_emu::{Framebuffer, ImageLayout};

use super::Image;
use crate::error::{Error, Result, check_range, require};
use crate::format::{Aspect, Format, TexelFormat};

/// How many axes an image has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ImageDimension {
    /// A row.
    D1,
    /// A rectangle. Six layers of squares can be viewed as a cube.
    D2,
    /// A volume.
    D3,
}

/// The format and shape of an image. Start from a constructor, and then assign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ImageInfo {
    /// How many axes it has.
    pub dimension: ImageDimension,
    /// The format of its texels.
    pub format: Format,
    /// The width, height and depth of level 0.
    pub extent: [u32; 3],
    /// The number of mip levels.
    pub levels: u32,
    /// The number of layers. A cube has six.
    pub layers: u32,
    /// The samples in a texel: 1, 2, 4 or 8.
    pub samples: u32,
}

/// Where one aspect of one level of one layer lies in its image. All numbers count bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SubresourceLayout {
    /// From the start of the image to its own.
    pub offset: u64,
    /// Its size.
    pub size: u64,
    /// From one row of blocks to the next.
    pub row_pitch: u64,
    /// From one slice of a 3D image to the next.
    pub slice_pitch: u64,
    /// From one layer to the next.
    pub layer_pitch: u64,
}

/// One aspect of an image.
#[derive(Clone, Copy)]
pub(super) struct Plane {
    pub(super) offset: u64,
    pub(super) layout: ImageLayout,
    pub(super) texel: TexelFormat,
}

impl ImageInfo {
    /// The greatest width or height.
    pub const MAX_SIZE: u32 = 16_384;

    /// The greatest depth or number of layers.
    pub const MAX_LAYERS: u32 = 8192;

    /// An image of one level, layer and sample.
    pub const fn new(dimension: ImageDimension, format: Format, extent: [u32; 3]) -> Self {
        Self { dimension, format, extent, levels: 1, layers: 1, samples: 1 }
    }

    /// A 2D image of one level, layer and sample.
    pub const fn new_2d(format: Format, [width, height]: [u32; 2]) -> Self {
        Self::new(ImageDimension::D2, format, [width, height, 1])
    }

    /// The bytes that such an image takes, unless there can be none.
    pub fn size(&self) -> Result<u64> {
        self.check()?;
        let mut planes = self.format.aspects().iter().map(|&aspect| self.plane(aspect));
        planes.try_fold(0, |_, plane| plane.map(|it| it.offset + it.layout.size()))
    }

    /// The width, height and depth of a mip level.
    pub fn level_extent(&self, level: u32) -> [u32; 3] {
        self.extent.map(|size| size.unbounded_shr(level).max(1))
    }

    /// Where one aspect of one level of one layer lies. An image of one level has no gaps in a plane.
    pub fn subresource_layout(
        &self,
        aspect: Aspect,
        level: u32,
        layer: u32,
    ) -> Result<SubresourceLayout> {
        self.check()?;
        check_range("levels", level, 1, self.levels)?;
        check_range("layers", layer, 1, self.layers)?;
        let Plane { offset, layout, .. } = self.plane(aspect)?;
        let subresource = layout.subresource(level, layer);
        Ok(SubresourceLayout {
            offset: offset + subresource.offset(),
            size: subresource.size(),
            row_pitch: subresource.row_pitch(),
            slice_pitch: subresource.slice_pitch(),
            layer_pitch: layout.layer_pitch(),
        })
    }

    /// The stencil plane follows the depth plane.
    pub(super) fn plane(&self, aspect: Aspect) -> Result<Plane> {
        let format = self.format;
        require(format.aspects().contains(&aspect), "the image's format lacks this aspect")?;
        let texel = format.texel(aspect);
        let texel = texel.ok_or(Error::UnsupportedFormat { format, usage: "images" })?;
        let layout = ImageLayout::new(texel.data(), self.extent)
            .with_levels(self.levels)
            .with_layers(self.layers)
            .with_samples(self.samples);
        let offset = match format.aspects() {
            &[first, _] if first != aspect => self.plane(first)?.layout.size(),
            _ => 0,
        };
        Ok(Plane { offset: offset.next_multiple_of(Image::ALIGNMENT), layout, texel })
    }

    fn check(&self) -> Result<()> {
        let Self { dimension, extent: [width, height, depth], levels, layers, samples, .. } = *self;
        require(![width, height, depth, levels, layers].contains(&0), "an image cannot be empty")?;
        check_range("texels of a side", 0, width.max(height), Self::MAX_SIZE)?;
        check_range("layers or slices", 0, depth.max(layers), Self::MAX_LAYERS)?;
        check_range("levels", 0, levels, width.max(height).max(depth).ilog2() + 1)?;
        match dimension {
            ImageDimension::D1 => require(height * depth == 1, "a 1D image has only a width"),
            ImageDimension::D2 => require(depth == 1, "a 2D image has no depth"),
            ImageDimension::D3 => require(layers == 1, "a 3D image has no layers"),
        }?;
        let has_pattern = Framebuffer::sample_locations(samples).is_some();
        require(has_pattern, "a texel has 1, 2, 4 or 8 samples")?;
        let is_plain = dimension == ImageDimension::D2 && levels == 1;
        require(
            samples == 1 || (is_plain && !self.format.is_compressed()),
            "only an uncompressed 2D image of one level has several samples",
        )
    }
}
