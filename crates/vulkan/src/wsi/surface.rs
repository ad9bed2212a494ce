//! Surfaces, and what a swapchain on one may be.

use ash::vk::{self, CompositeAlphaFlagsKHR as Alpha, ImageUsageFlags as Usage};
use lanefold_runtime::ImageInfo;

use super::{FORMATS, Window};
use crate::device::Device;
use crate::error::Result;
use crate::ffi::{Allocator, Chain, In, Object, Out, OutArray, Owned};
use crate::instance::Instance;
use crate::physical_device::PhysicalDevice;

pub(crate) struct Surface(pub(super) Box<dyn Window>);

const LARGEST: vk::Extent2D = square(ImageInfo::MAX_SIZE);

const fn square(side: u32) -> vk::Extent2D {
    vk::Extent2D { width: side, height: side }
}

impl Surface {
    fn capabilities(&self) -> Result<vk::SurfaceCapabilitiesKHR> {
        let extent = self.0.extent()?;
        let alpha = if self.0.has_alpha()? { Alpha::PRE_MULTIPLIED } else { Alpha::OPAQUE };
        Ok(vk::SurfaceCapabilitiesKHR {
            min_image_count: 2,
            // Zero is no limit.
            max_image_count: 0,
            current_extent: extent.unwrap_or(square(u32::MAX)),
            min_image_extent: extent.unwrap_or(square(1)),
            max_image_extent: extent.unwrap_or(LARGEST),
            max_image_array_layers: 1,
            supported_transforms: vk::SurfaceTransformFlagsKHR::IDENTITY,
            current_transform: vk::SurfaceTransformFlagsKHR::IDENTITY,
            supported_composite_alpha: alpha | Alpha::INHERIT,
            supported_usage_flags: Usage::TRANSFER_SRC
                | Usage::TRANSFER_DST
                | Usage::SAMPLED
                | Usage::STORAGE
                | Usage::COLOR_ATTACHMENT
                | Usage::INPUT_ATTACHMENT,
        })
    }
}

pub(crate) fn destroy(_: &Object<Instance>, surface: Owned<Surface>, _: Allocator) {
    surface.take();
}

/// Every queue can present.
pub(crate) fn support(
    _: &Object<PhysicalDevice>,
    _family: u32,
    surface: &Object<Surface>,
    out: Out<vk::Bool32>,
) -> Result {
    out.set(surface.0.is_supported()?.into());
    Ok(())
}

pub(crate) fn capabilities(
    _: &Object<PhysicalDevice>,
    surface: &Object<Surface>,
    out: Out<vk::SurfaceCapabilitiesKHR>,
) -> Result {
    out.set(surface.capabilities()?);
    Ok(())
}

pub(crate) fn capabilities2(
    _: &Object<PhysicalDevice>,
    info: In<vk::PhysicalDeviceSurfaceInfo2KHR>,
    mut out: Chain<vk::SurfaceCapabilities2KHR>,
) -> Result {
    out.surface_capabilities = get!(info.surface).capabilities()?;
    Ok(())
}

fn surface_formats() -> [vk::SurfaceFormatKHR; FORMATS.len()] {
    let color_space = vk::ColorSpaceKHR::SRGB_NONLINEAR;
    FORMATS.map(|format| vk::SurfaceFormatKHR { format, color_space })
}

pub(crate) fn formats(
    _: &Object<PhysicalDevice>,
    _: vk::SurfaceKHR,
    count: &mut u32,
    formats: OutArray<vk::SurfaceFormatKHR>,
) -> Result {
    formats.enumerate(count, surface_formats())
}

pub(crate) fn formats2(
    _: &Object<PhysicalDevice>,
    _: In<vk::PhysicalDeviceSurfaceInfo2KHR>,
    count: &mut u32,
    formats: OutArray<vk::SurfaceFormat2KHR>,
) -> Result {
    formats.enumerate_with(count, surface_formats(), |mut out, format| {
        out.surface_format = format;
        Ok(())
    })
}

pub(crate) fn present_modes(
    _: &Object<PhysicalDevice>,
    _: vk::SurfaceKHR,
    count: &mut u32,
    modes: OutArray<vk::PresentModeKHR>,
) -> Result {
    use vk::PresentModeKHR as It;
    modes.enumerate(count, [It::IMMEDIATE, It::MAILBOX, It::FIFO, It::FIFO_RELAXED])
}

/// The one device of its group presents to all of a surface.
pub(crate) fn present_rectangles(
    _: &Object<PhysicalDevice>,
    surface: &Object<Surface>,
    count: &mut u32,
    rectangles: OutArray<vk::Rect2D>,
) -> Result {
    rectangles.enumerate(count, [surface.0.extent()?.unwrap_or(LARGEST).into()])
}

pub(crate) fn group_capabilities(
    _: &Object<Device>,
    mut out: Chain<vk::DeviceGroupPresentCapabilitiesKHR>,
) -> Result {
    out.present_mask = std::array::from_fn(|device| (device == 0).into());
    out.modes = vk::DeviceGroupPresentModeFlagsKHR::LOCAL;
    Ok(())
}

pub(crate) fn group_present_modes(
    _: &Object<Device>,
    _: vk::SurfaceKHR,
    modes: Out<vk::DeviceGroupPresentModeFlagsKHR>,
) -> Result {
    modes.set(vk::DeviceGroupPresentModeFlagsKHR::LOCAL);
    Ok(())
}
