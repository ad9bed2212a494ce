//! The parts of images that commands work on.

use std::ops::Range;

use lanefold_emu::Surface;

use super::copy::Rows;
use super::{Image, ImageDimension, ImageInfo};
use crate::error::{Error, Result, check_alignment, check_range, require};
use crate::format::{Aspect, TexelFormat};

/// A box of texels in some layers of one mip level. Start from [`Image::level`], and then assign.
///
/// In a compressed image it is made of whole blocks, but may end at the edge of the level.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ImageRegion {
    /// The aspect.
    pub aspect: Aspect,
    /// The mip level.
    pub level: u32,
    /// The layers.
    pub layers: Range<u32>,
    /// The first texel.
    pub origin: [u32; 3],
    /// The width, height and depth in texels.
    pub extent: [u32; 3],
}

impl ImageRegion {
    pub(super) fn whole(info: &ImageInfo, level: u32) -> Self {
        let (aspect, extent) = (info.format.aspects()[0], info.level_extent(level));
        Self { aspect, level, layers: 0..info.layers, origin: [0; 3], extent }
    }

    /// The same texels of another aspect.
    #[must_use]
    pub fn with_aspect(self, aspect: Aspect) -> Self {
        Self { aspect, ..self }
    }

    /// The same texels of other layers.
    #[must_use]
    pub fn with_layers(self, layers: Range<u32>) -> Self {
        Self { layers, ..self }
    }

    /// Other texels of the same layers.
    #[must_use]
    pub fn with_box(self, origin: [u32; 3], extent: [u32; 3]) -> Self {
        Self { origin, extent, ..self }
    }

    /// Where it starts.
    pub fn start(&self) -> ImageLocation {
        ImageLocation::new(self.aspect, self.level, self.layers.start, self.origin)
    }
}

/// One texel of an image, where the result of a copy or a resolve starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ImageLocation {
    /// The aspect.
    pub aspect: Aspect,
    /// The mip level.
    pub level: u32,
    /// The layer.
    pub layer: u32,
    /// The texel.
    pub origin: [u32; 3],
}

impl ImageLocation {
    /// The texel at `origin` in one aspect of a level and a layer.
    pub fn new(aspect: Aspect, level: u32, layer: u32, origin: [u32; 3]) -> Self {
        Self { aspect, level, layer, origin }
    }
}

/// A box of blocks that is known to lie in its image. Its third axis runs through the slices of a 3D
/// image, and through the layers of any other.
pub(super) struct Blocks<'a> {
    pub(super) image: &'a Image,
    pub(super) texel: TexelFormat,
    pub(super) count: [u32; 3],
    /// Of its first block, in the image.
    offset: u64,
    row_pitch: u64,
    slice_pitch: u64,
}

impl<'a> Blocks<'a> {
    pub(super) fn of(image: &'a Image, region: &ImageRegion) -> Result<Self> {
        let ImageRegion { origin, extent, ref layers, .. } = *region;
        let (info, layer_count) = (&image.info, layers.len() as u32);
        check_range("levels", region.level, 1, info.levels)?;
        check_range("layers", layers.start, layer_count, info.layers)?;
        let (size, [block_width, block_height]) =
            (info.level_extent(region.level), info.format.block_extent());
        for (axis, block) in [block_width, block_height, 1].into_iter().enumerate() {
            check_range("texels", origin[axis], extent[axis], size[axis])?;
            if origin[axis] + extent[axis] != size[axis] {
                check_alignment("a compressed region's size", extent[axis].into(), block.into())?;
            }
        }
        let [width, height, depth] = extent;
        let count =
            [width.div_ceil(block_width), height.div_ceil(block_height), depth * layer_count];
        Self::at(image, &region.start(), count)
    }

    pub(super) fn at(image: &'a Image, start: &ImageLocation, count: [u32; 3]) -> Result<Self> {
        let ImageLocation { aspect, level, layer, origin: [x, y, z] } = *start;
        let (info, plane) = (&image.info, image.info.plane(aspect)?);
        check_range("levels", level, 1, info.levels)?;
        let (subresource, block) = (plane.layout.subresource(level, 0), info.format.block_extent());
        for (axis, texel) in [x, y].into_iter().enumerate() {
            check_alignment("a compressed region's origin", texel.into(), block[axis].into())?;
            check_range("texels", texel / block[axis], count[axis], subresource.blocks()[axis])?;
        }
        let (slice, slice_pitch) = if info.dimension == ImageDimension::D3 {
            require(layer == 0, "a 3D image has no layers")?;
            check_range("slices", z, count[2], subresource.blocks()[2])?;
            (z, subresource.slice_pitch())
        } else {
            require(z == 0, "only a 3D image has a depth")?;
            check_range("layers", layer, count[2], info.layers)?;
            (layer, plane.layout.layer_pitch())
        };
        let row_pitch = subresource.row_pitch();
        let offset = plane.offset
            + subresource.offset()
            + u64::from(slice) * slice_pitch
            + u64::from(y / block[1]) * row_pitch
            + u64::from(x / block[0]) * subresource.element_pitch();
        Ok(Self { image, texel: plane.texel, count, offset, row_pitch, slice_pitch })
    }

    /// The bytes of one block, with all its samples.
    pub(super) fn block_bytes(&self) -> u64 {
        u64::from(self.texel.data().bytes() * self.image.info.samples)
    }

    /// Its bytes, without the gaps between rows and slices.
    pub(super) fn packed_size(&self) -> u64 {
        self.count.into_iter().map(u64::from).product::<u64>() * self.block_bytes()
    }

    pub(super) fn rows(&self) -> Rows<'a> {
        let Self { offset, row_pitch, slice_pitch, .. } = *self;
        Rows { buffer: &self.image.bytes, offset, row_pitch, slice_pitch }
    }

    /// The surface whose first pixel is its first, and whose layers are its slices.
    pub(super) fn surface(&self) -> Result<Surface> {
        let ImageInfo { format, samples, .. } = self.image.info;
        if self.texel.data().is_compressed() {
            return Err(Error::UnsupportedFormat { format, usage: "rendering" });
        }
        let address = self.image.bytes.address() + self.offset;
        Ok(Surface::new(address, self.texel.format, self.texel.swizzle, self.row_pitch)
            .with_layer_pitch(self.slice_pitch)
            .with_samples(samples))
    }
}
