//! The sizes that fragments can have.

use ash::vk;

use super::{PhysicalDevice, limits};
use crate::error::Result;
use crate::ffi::{Object, OutArray};

/// From the largest to the smallest, as Vulkan wants them.
const SIZES: [[u32; 2]; 4] = [[2, 2], [2, 1], [1, 2], [1, 1]];

pub(super) const MAX_SIZE: vk::Extent2D = vk::Extent2D { width: 2, height: 2 };

/// The pixels that one texel of an attachment stands for.
pub(super) const TEXEL_SIZE: vk::Extent2D = vk::Extent2D { width: 8, height: 8 };

pub(crate) fn enumerate(
    _: &Object<PhysicalDevice>,
    count: &mut u32,
    out: OutArray<vk::PhysicalDeviceFragmentShadingRateKHR>,
) -> Result {
    out.enumerate_with(count, SIZES, |mut out, size @ [width, height]| {
        out.fragment_size = vk::Extent2D { width, height };
        out.sample_counts = match size {
            [1, 1] => vk::SampleCountFlags::from_raw(u32::MAX),
            _ => limits::SAMPLE_COUNTS,
        };
        Ok(())
    })
}
