//! Copies, blits, resolves and clears.
//!
//! `vkCmdCopyImage2` and its like have the same regions as the first commands, with a `pNext`. Each
//! is turned into its first form.

use ash::vk;
use lanefold_runtime::{
    self as runtime, BufferImageLayout, ImageDimension, ImageLocation, ImageRegion, ResolveMode,
};

use super::{Command, command};
use crate::buffer::Buffer;
use crate::convert::{self, Convert};
use crate::error::Result;
use crate::ffi::{Array, In, Object};
use crate::image::{Image, span};

/// The regions of a command's second form, as the type that its first form has.
macro_rules! regions {
    ($info:ident as $ty:ident { $($field:ident),* }) => {
        Vec::from_iter(get!($info.p_regions[region_count]).iter().map(|it| vk::$ty { $($field: it.$field),* }))
    };
    ($info:ident as BufferImageCopy) => {
        regions!($info as BufferImageCopy {
            buffer_offset, buffer_row_length, buffer_image_height, image_subresource, image_offset, image_extent
        })
    };
    ($info:ident as ImageCopy) => {
        regions!($info as ImageCopy { src_subresource, src_offset, dst_subresource, dst_offset, extent })
    };
}

pub(crate) fn fill_buffer(
    buffer: &Object<Buffer>,
    offset: u64,
    size: u64,
    word: u32,
) -> Result<Command> {
    let buffer = buffer.range(offset, size)?;
    command(move |_| Ok(buffer.fill(word)?))
}

pub(crate) fn update_buffer(
    buffer: &Object<Buffer>,
    offset: u64,
    size: u64,
    data: Array<u8>,
) -> Result<Command> {
    let (buffer, bytes) = (buffer.range(offset, size)?, data.of_size(size as usize).to_vec());
    command(move |_| Ok(buffer.write_bytes(0, &bytes)?))
}

pub(crate) fn copy_buffer(
    from: &Object<Buffer>,
    to: &Object<Buffer>,
    count: u32,
    regions: Array<vk::BufferCopy>,
) -> Result<Command> {
    between_buffers(from, to, &regions.of(count))
}

pub(crate) fn copy_buffer2(info: In<vk::CopyBufferInfo2>) -> Result<Command> {
    let regions = regions!(info as BufferCopy { src_offset, dst_offset, size });
    between_buffers(get!(info.src_buffer), get!(info.dst_buffer), &regions)
}

fn between_buffers(from: &Buffer, to: &Buffer, regions: &[vk::BufferCopy]) -> Result<Command> {
    let pair =
        |it: &vk::BufferCopy| Ok((from.range(it.src_offset, it.size)?, to.from(it.dst_offset)?));
    let pairs = regions.iter().map(pair).collect::<Result<Vec<_>>>()?;
    command(move |_| Ok(pairs.iter().try_for_each(|(from, to)| to.copy_from(from))?))
}

pub(crate) fn copy_buffer_to_image(
    buffer: &Object<Buffer>,
    image: &Object<Image>,
    _: vk::ImageLayout,
    count: u32,
    regions: Array<vk::BufferImageCopy>,
) -> Result<Command> {
    with_buffer(runtime::Image::copy_from_buffer, image, buffer, &regions.of(count))
}

pub(crate) fn copy_buffer_to_image2(info: In<vk::CopyBufferToImageInfo2>) -> Result<Command> {
    let regions = regions!(info as BufferImageCopy);
    with_buffer(
        runtime::Image::copy_from_buffer,
        get!(info.dst_image),
        get!(info.src_buffer),
        &regions,
    )
}

pub(crate) fn copy_image_to_buffer(
    image: &Object<Image>,
    _: vk::ImageLayout,
    buffer: &Object<Buffer>,
    count: u32,
    regions: Array<vk::BufferImageCopy>,
) -> Result<Command> {
    with_buffer(runtime::Image::copy_to_buffer, image, buffer, &regions.of(count))
}

pub(crate) fn copy_image_to_buffer2(info: In<vk::CopyImageToBufferInfo2>) -> Result<Command> {
    let regions = regions!(info as BufferImageCopy);
    with_buffer(
        runtime::Image::copy_to_buffer,
        get!(info.src_image),
        get!(info.dst_buffer),
        &regions,
    )
}

fn with_buffer(
    copy: fn(
        &runtime::Image,
        &ImageRegion,
        &runtime::Buffer,
        BufferImageLayout,
    ) -> runtime::Result<()>,
    image: &Image,
    buffer: &Buffer,
    regions: &[vk::BufferImageCopy],
) -> Result<Command> {
    let (image, buffer, regions) = (image.bound()?, buffer.from(0)?, regions.to_vec());
    command(move |_| {
        regions.iter().try_for_each(|it| {
            let texels = region(
                &image,
                it.image_subresource,
                it.image_offset.convert(),
                it.image_extent.convert(),
            );
            let layout = BufferImageLayout::new(it.buffer_row_length, it.buffer_image_height);
            Ok(copy(&image, &texels, &buffer.slice(it.buffer_offset..)?, layout)?)
        })
    })
}

pub(crate) fn copy_image(
    from: &Object<Image>,
    _: vk::ImageLayout,
    to: &Object<Image>,
    _: vk::ImageLayout,
    count: u32,
    regions: Array<vk::ImageCopy>,
) -> Result<Command> {
    between_images(runtime::Image::copy_from, from, to, regions.of(count).to_vec())
}

pub(crate) fn copy_image2(info: In<vk::CopyImageInfo2>) -> Result<Command> {
    let regions = regions!(info as ImageCopy);
    between_images(runtime::Image::copy_from, get!(info.src_image), get!(info.dst_image), regions)
}

/// A `VkImageResolve` is a `VkImageCopy` by another name.
pub(crate) fn resolve_image(
    from: &Object<Image>,
    _: vk::ImageLayout,
    to: &Object<Image>,
    _: vk::ImageLayout,
    count: u32,
    regions: Array<vk::ImageCopy>,
) -> Result<Command> {
    between_images(average, from, to, regions.of(count).to_vec())
}

pub(crate) fn resolve_image2(info: In<vk::ResolveImageInfo2>) -> Result<Command> {
    between_images(average, get!(info.src_image), get!(info.dst_image), regions!(info as ImageCopy))
}

fn average(
    target: &runtime::Image,
    to: &ImageLocation,
    source: &runtime::Image,
    from: &ImageRegion,
) -> runtime::Result<()> {
    target.resolve_from(to, source, from, ResolveMode::Average)
}

fn between_images(
    copy: fn(&runtime::Image, &ImageLocation, &runtime::Image, &ImageRegion) -> runtime::Result<()>,
    source: &Image,
    target: &Image,
    regions: Vec<vk::ImageCopy>,
) -> Result<Command> {
    let (source, target) = (source.bound()?, target.bound()?);
    command(move |_| {
        for it in &regions {
            let from =
                region(&source, it.src_subresource, it.src_offset.convert(), it.extent.convert());
            let mut to =
                region(&target, it.dst_subresource, it.dst_offset.convert(), [0; 3]).start();
            let aspects =
                [it.src_subresource, it.dst_subresource].map(|it| convert::aspects(it.aspect_mask));
            let [read, written] = aspects;
            for (read, written) in read.zip(written) {
                to.aspect = written;
                copy(&target, &to, &source, &from.clone().with_aspect(read))?;
            }
        }
        Ok(())
    })
}

pub(crate) fn blit_image(
    from: &Object<Image>,
    _: vk::ImageLayout,
    to: &Object<Image>,
    _: vk::ImageLayout,
    count: u32,
    regions: Array<vk::ImageBlit>,
    filter: vk::Filter,
) -> Result<Command> {
    blit(from, to, regions.of(count).to_vec(), filter)
}

pub(crate) fn blit_image2(info: In<vk::BlitImageInfo2>) -> Result<Command> {
    let regions =
        regions!(info as ImageBlit { src_subresource, src_offsets, dst_subresource, dst_offsets });
    blit(get!(info.src_image), get!(info.dst_image), regions, info.filter)
}

fn blit(
    source: &Image,
    target: &Image,
    regions: Vec<vk::ImageBlit>,
    filter: vk::Filter,
) -> Result<Command> {
    /// The box between two corners, and the axes along which they run backwards.
    fn between(
        image: &runtime::Image,
        layers: vk::ImageSubresourceLayers,
        corners: [vk::Offset3D; 2],
    ) -> (ImageRegion, [bool; 3]) {
        let [start, end] = corners.map(Convert::convert);
        let axes = [0, 1, 2].map(|axis| (start[axis], end[axis]));
        let (origin, extent) = (axes.map(|(a, b)| a.min(b)), axes.map(|(a, b)| a.abs_diff(b)));
        (region(image, layers, origin, extent), axes.map(|(a, b)| a > b))
    }
    let (source, target) = (source.bound()?, target.bound()?);
    command(move |_| {
        for it in &regions {
            let (from, reads_back) = between(&source, it.src_subresource, it.src_offsets);
            let (to, writes_back) = between(&target, it.dst_subresource, it.dst_offsets);
            let flip = [0, 1, 2].map(|axis| reads_back[axis] != writes_back[axis]);
            for aspect in convert::aspects(it.src_subresource.aspect_mask) {
                let [to, from] = [&to, &from].map(|it| it.clone().with_aspect(aspect));
                target.blit_from(&to, &source, &from, flip, filter.convert())?;
            }
        }
        Ok(())
    })
}

/// A box in the first aspect of some layers. Only a 3D image takes its depth from `extent`.
fn region(
    image: &runtime::Image,
    subresource: vk::ImageSubresourceLayers,
    origin: [u32; 3],
    [width, height, depth]: [u32; 3],
) -> ImageRegion {
    let vk::ImageSubresourceLayers { aspect_mask, mip_level, base_array_layer, layer_count } =
        subresource;
    let depth = if image.info().dimension == ImageDimension::D3 { depth } else { 1 };
    image
        .level(mip_level)
        .with_aspect(convert::aspect(aspect_mask))
        .with_layers(span(base_array_layer, layer_count, image.info().layers))
        .with_box(origin, [width, height, depth])
}

pub(crate) fn clear_color_image(
    image: &Object<Image>,
    _: vk::ImageLayout,
    color: In<vk::ClearColorValue>,
    count: u32,
    ranges: Array<vk::ImageSubresourceRange>,
) -> Result<Command> {
    clear(image, color.words(), ranges.of(count).to_vec())
}

pub(crate) fn clear_depth_stencil_image(
    image: &Object<Image>,
    _: vk::ImageLayout,
    value: In<vk::ClearDepthStencilValue>,
    count: u32,
    ranges: Array<vk::ImageSubresourceRange>,
) -> Result<Command> {
    clear(image, [value.depth.to_bits(), value.stencil, 0, 0], ranges.of(count).to_vec())
}

fn clear(
    image: &Image,
    words: [u32; 4],
    ranges: Vec<vk::ImageSubresourceRange>,
) -> Result<Command> {
    let image = image.bound()?;
    command(move |_| {
        for it in &ranges {
            let layers = span(it.base_array_layer, it.layer_count, image.info().layers);
            for level in span(it.base_mip_level, it.level_count, image.info().levels) {
                for aspect in convert::aspects(it.aspect_mask) {
                    let region = image.level(level).with_aspect(aspect).with_layers(layers.clone());
                    image.clear(&region, convert::clear_value(aspect, words))?;
                }
            }
        }
        Ok(())
    })
}
