//! Images and their views.

use std::ops::Range;
use std::sync::OnceLock;

use ash::vk;
use lanefold_runtime::{self as runtime, ComponentSwizzle, ImageInfo, ImageViewInfo};

use crate::convert::{self, Convert};
use crate::device::{Create, Device};
use crate::error::{Error, Result};
use crate::ffi::{Array, Chain, In, Object, Out};
use crate::memory::{self, DeviceMemory};

pub(crate) struct Image {
    info: ImageInfo,
    size: u64,
    bound: OnceLock<runtime::Image>,
}

impl Create for Image {
    type Info = vk::ImageCreateInfo<'static>;

    fn new(_: &Device, info: In<Self::Info>) -> Result<Self> {
        let format = convert::format(info.format)?;
        let mut image = ImageInfo::new(info.image_type.convert(), format, info.extent.convert());
        (image.levels, image.layers) = (info.mip_levels, info.array_layers);
        image.samples = info.samples.as_raw();
        Ok(Self { info: image, size: image.size()?, bound: OnceLock::new() })
    }
}

impl Image {
    /// An image that has memory of its own, as a swapchain's do.
    pub(crate) fn with_memory(device: &Device, info: ImageInfo) -> Result<Self> {
        let bound = runtime::Image::new(&device.gpu.runtime, &info)?.into();
        Ok(Self { info, size: info.size()?, bound })
    }

    fn bind(&self, bound: runtime::Image) -> Result {
        self.bound.set(bound).or(Err(Error::invalid("an image is bound to memory only once")))
    }

    pub(crate) fn bound(&self) -> Result<runtime::Image> {
        self.bound.get().cloned().ok_or(Error::invalid("an image is not bound to memory"))
    }

    fn requirements(&self) -> vk::MemoryRequirements {
        memory::requirements(self.size, runtime::Image::ALIGNMENT)
    }

    fn layout(&self, subresource: vk::ImageSubresource) -> vk::SubresourceLayout {
        let vk::ImageSubresource { aspect_mask, mip_level, array_layer } = subresource;
        let layout =
            self.info.subresource_layout(convert::aspect(aspect_mask), mip_level, array_layer);
        layout.map_or_else(
            |_| Default::default(),
            |it| vk::SubresourceLayout {
                offset: it.offset,
                size: it.size,
                row_pitch: it.row_pitch,
                array_pitch: it.layer_pitch,
                depth_pitch: it.slice_pitch,
            },
        )
    }
}

/// `count` levels or layers from `first` on, or with `VK_REMAINING_*` those up to `all`.
pub(crate) fn span(first: u32, count: u32, all: u32) -> Range<u32> {
    first..if count == vk::REMAINING_MIP_LEVELS { all } else { first.saturating_add(count) }
}

pub(crate) fn requirements(
    _: &Object<Device>,
    image: &Object<Image>,
    out: Out<vk::MemoryRequirements>,
) {
    out.set(image.requirements());
}

pub(crate) fn requirements2(
    _: &Object<Device>,
    info: In<vk::ImageMemoryRequirementsInfo2>,
    out: Chain<vk::MemoryRequirements2>,
) {
    memory::report(get!(info.image).requirements(), out);
}

pub(crate) fn device_requirements(
    device: &Object<Device>,
    info: In<vk::DeviceImageMemoryRequirements<'static>>,
    out: Chain<vk::MemoryRequirements2>,
) {
    let image = Image::new(device, get!(info.p_create_info)).map_err(Error::report);
    memory::report(image.map(|it| it.requirements()).unwrap_or_default(), out);
}

/// `Subject` is the image, or what describes it.
pub(crate) fn sparse_requirements<Subject>(
    _: &Object<Device>,
    _: Subject,
    count: Out<u32>,
    _: *mut (),
) {
    count.set(0);
}

pub(crate) fn bind(
    _: &Object<Device>,
    image: &Object<Image>,
    memory: &Object<DeviceMemory>,
    offset: u64,
) -> Result {
    image.bind(runtime::Image::bind(&memory.0, offset, &image.info)?)
}

pub(crate) fn bind2(
    device: &Object<Device>,
    count: u32,
    infos: Array<vk::BindImageMemoryInfo>,
) -> Result {
    infos.of(count).iter().try_for_each(|info| {
        let image = get!(info.image);
        match info.next::<vk::BindImageMemorySwapchainInfoKHR>() {
            Some(it) => image.bind(get!(it.swapchain).image(it.image_index)?),
            None => bind(device, image, get!(info.memory), info.memory_offset),
        }
    })
}

pub(crate) fn layout(
    _: &Object<Device>,
    image: &Object<Image>,
    subresource: In<vk::ImageSubresource>,
    out: Out<vk::SubresourceLayout>,
) {
    out.set(image.layout(*subresource));
}

pub(crate) fn layout2(
    _: &Object<Device>,
    image: &Object<Image>,
    subresource: In<vk::ImageSubresource2KHR>,
    mut out: Chain<vk::SubresourceLayout2KHR>,
) {
    out.subresource_layout = image.layout(subresource.image_subresource);
}

pub(crate) fn device_layout(
    device: &Object<Device>,
    info: In<vk::DeviceImageSubresourceInfoKHR<'static>>,
    mut out: Chain<vk::SubresourceLayout2KHR>,
) {
    let image = Image::new(device, get!(info.p_create_info)).map_err(Error::report);
    let subresource = get!(info.p_subresource).image_subresource;
    out.subresource_layout = image.map(|it| it.layout(subresource)).unwrap_or_default();
}

pub(crate) struct ImageView(pub(crate) runtime::ImageView);

impl Create for ImageView {
    type Info = vk::ImageViewCreateInfo<'static>;

    fn new(_: &Device, info: In<Self::Info>) -> Result<Self> {
        let (image, range) = (get!(info.image).bound()?, info.subresource_range);
        let (shape, vk::ComponentMapping { r, g, b, a }) = (image.info(), info.components);
        let layers = match (shape.dimension, info.view_type) {
            (runtime::ImageDimension::D3, ty) if ty != vk::ImageViewType::TYPE_3D => {
                shape.level_extent(range.base_mip_level)[2]
            }
            _ => shape.layers,
        };
        let mut view = ImageViewInfo::whole(shape);
        view.ty = info.view_type.convert();
        view.format = convert::format(info.format)?;
        view.aspect = convert::aspect(range.aspect_mask);
        view.levels = span(range.base_mip_level, range.level_count, shape.levels);
        view.layers = span(range.base_array_layer, range.layer_count, layers);
        view.swizzle = std::array::from_fn(|channel| match [r, g, b, a][channel] {
            vk::ComponentSwizzle::IDENTITY => ComponentSwizzle::IDENTITY[channel],
            swizzle => swizzle.convert(),
        });
        view.min_lod = info.next::<vk::ImageViewMinLodCreateInfoEXT>().map_or(0.0, |it| it.min_lod);
        Ok(Self(runtime::ImageView::new(&image, &view)?))
    }
}
