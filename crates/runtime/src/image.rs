//! Images, and the commands that move their texels.
//!
//! An [`ImageInfo`] gives the shape, and from that the layout. An [`Image`] is that shape in some
//! memory, and an [`ImageView`] what a shader or a rendering sees of it.

mod blit;
mod copy;
mod info;
mod region;
mod view;

pub use copy::BufferImageLayout;
pub use info::{ImageDimension, ImageInfo, SubresourceLayout};
use lanefold_emu::{Rect, ResolveMode};
use lanefold_isa::descriptor::{Filter, ImageDescriptor};
pub use region::{ImageLocation, ImageRegion};
pub(crate) use view::ImageUsage;
pub use view::{ComponentSwizzle, ImageView, ImageViewInfo, ViewType};

use crate::buffer::Buffer;
use crate::clear_value::ClearValue;
use crate::device::Device;
use crate::element::Element;
use crate::error::{Result, check_alignment, require};
use crate::memory::Memory;
use region::Blocks;

/// Texels in device memory. A clone is another handle on the same ones.
///
/// An image has no layouts to move between, and every use that its format has.
#[derive(Clone, Debug)]
pub struct Image {
    info: ImageInfo,
    bytes: Buffer,
}

impl Image {
    /// What an image's offset in its memory is a multiple of.
    pub const ALIGNMENT: u64 = ImageDescriptor::ALIGNMENT;

    /// An image of zeroed bytes, in memory of its own.
    pub fn new(device: &Device, info: &ImageInfo) -> Result<Self> {
        Self::bind(&Memory::new(device, info.size()?)?, 0, info)
    }

    /// The image at `offset` in `memory`, which takes [`ImageInfo::size`] bytes from there.
    pub fn bind(memory: &Memory, offset: u64, info: &ImageInfo) -> Result<Self> {
        check_alignment("an image's offset", offset, Self::ALIGNMENT)?;
        Ok(Self { info: *info, bytes: Buffer::bind(memory, offset, info.size()?)? })
    }

    /// Its format and shape.
    pub fn info(&self) -> &ImageInfo {
        &self.info
    }

    /// Its bytes, as [`ImageInfo::subresource_layout`] lays them out.
    pub fn as_buffer(&self) -> &Buffer {
        &self.bytes
    }

    /// A view of all its levels and layers, in its own format.
    pub fn view(&self) -> Result<ImageView> {
        ImageView::new(self, &ImageViewInfo::whole(&self.info))
    }

    /// All of one mip level, in every layer. Of depth and stencil, it is the depth.
    pub fn level(&self, level: u32) -> ImageRegion {
        ImageRegion::whole(&self.info, level)
    }

    /// Fills a region from `values`, which hold its texels without gaps.
    pub fn write<T: Element>(&self, region: &ImageRegion, values: &[T]) -> Result<()> {
        let staging = Buffer::from_slice(self.device(), values)?;
        let fits = Blocks::of(self, region)?.packed_size() == staging.size();
        require(fits, "the values must have the size of the region")?;
        self.copy_from_buffer(region, &staging, BufferImageLayout::PACKED)
    }

    /// A copy of the texels of a region, without gaps.
    pub fn to_vec<T: Element>(&self, region: &ImageRegion) -> Result<Vec<T>> {
        let staging = Buffer::new(self.device(), Blocks::of(self, region)?.packed_size())?;
        self.copy_to_buffer(region, &staging, BufferImageLayout::PACKED)?;
        staging.to_vec()
    }

    /// Fills a region from the start of a buffer.
    pub fn copy_from_buffer(
        &self,
        region: &ImageRegion,
        buffer: &Buffer,
        layout: BufferImageLayout,
    ) -> Result<()> {
        let blocks = Blocks::of(self, region)?;
        copy::copy_rows(&blocks.rows(), &layout.rows(buffer, &blocks)?, &blocks)
    }

    /// Copies a region to the start of a buffer.
    pub fn copy_to_buffer(
        &self,
        region: &ImageRegion,
        buffer: &Buffer,
        layout: BufferImageLayout,
    ) -> Result<()> {
        let blocks = Blocks::of(self, region)?;
        copy::copy_rows(&layout.rows(buffer, &blocks)?, &blocks.rows(), &blocks)
    }

    /// Copies the bits of a region of `source` to `to`. The formats may differ, if their blocks have
    /// one size. Layers of one image may be slices of the other.
    pub fn copy_from(&self, to: &ImageLocation, source: &Self, from: &ImageRegion) -> Result<()> {
        let from = Blocks::of(source, from)?;
        let to = Blocks::at(self, to, from.count)?;
        require(self.info.samples == source.info.samples, "a copy keeps the number of samples")?;
        require(to.block_bytes() == from.block_bytes(), "a copy needs texels of the same size")?;
        copy::copy_rows(&to.rows(), &from.rows(), &from)
    }

    /// Scales a region of `source` to fill `to`, and converts its format. It is mirrored along each
    /// axis that `flip` names. A filter that passes the edge of the source's level stays on that edge.
    pub fn blit_from(
        &self,
        to: &ImageRegion,
        source: &Self,
        from: &ImageRegion,
        flip: [bool; 3],
        filter: Filter,
    ) -> Result<()> {
        self.device().check_is(source.device())?;
        blit::blit((self, to), (source, from), flip, filter)
    }

    /// Combines the samples of each texel in a region of `source`, and puts the results at `to`.
    pub fn resolve_from(
        &self,
        to: &ImageLocation,
        source: &Self,
        from: &ImageRegion,
        mode: ResolveMode,
    ) -> Result<()> {
        self.device().check_is(source.device())?;
        require(self.info.samples == 1, "a resolve writes to an image of one sample")?;
        let from = Blocks::of(source, from)?;
        let (to, [width, height, layers]) = (Blocks::at(self, to, from.count)?, from.count);
        let (rect, emulator) = (Rect::new([0; 2], [width, height]), self.device().emulator());
        Ok(emulator.resolve(&from.surface()?, &to.surface()?, rect, 0..layers, mode)?)
    }

    /// Sets every sample in a region to one value.
    pub fn clear(&self, region: &ImageRegion, value: impl Into<ClearValue>) -> Result<()> {
        let blocks = Blocks::of(self, region)?;
        let [width, height, layers] = blocks.count;
        let (rect, emulator) = (Rect::new([0; 2], [width, height]), self.device().emulator());
        Ok(emulator.clear(&blocks.surface()?, rect, 0..layers, value.into().0)?)
    }

    pub(crate) fn device(&self) -> &Device {
        self.bytes.device()
    }
}
