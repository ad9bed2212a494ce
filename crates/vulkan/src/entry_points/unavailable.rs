//! The commands of features that the device does not offer. They must exist all the same.

use ash::vk;

use crate::command::{Command, nothing};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::ffi::{Allocator, Array, In, Object, Out};
use crate::queue::Queue;

pub(super) fn bind_sparse(
    _: &Object<Queue>,
    _: u32,
    _: Array<vk::BindSparseInfo>,
    _: vk::Fence,
) -> Result {
    Err(Error::invalid("the device does not offer sparse binding"))
}

pub(super) fn create_ycbcr_conversion(
    _: &Object<Device>,
    _: In<vk::SamplerYcbcrConversionCreateInfo>,
    _: Allocator,
    _: Out<vk::SamplerYcbcrConversion>,
) -> Result {
    Err(Error::invalid("the device does not offer Y'CbCr conversions"))
}

pub(super) fn destroy_ycbcr_conversion(
    _: &Object<Device>,
    _: vk::SamplerYcbcrConversion,
    _: Allocator,
) {
}

/// No pipeline can turn the stipple on.
pub(super) fn set_line_stipple(_factor: u32, _pattern: u16) -> Result<Command> {
    nothing(())
}

/// Any of the commands that work on acceleration structures on the host. None reads an argument.
pub(super) fn structure_on_host(_: &Object<Device>) -> Result {
    Err(Error::invalid("the device does not offer host commands for acceleration structures"))
}

pub(super) fn build_indirect() -> Result<Command> {
    Err(Error::invalid("the device does not offer indirect builds of acceleration structures"))
}

pub(super) fn capture_group_handles(_: &Object<Device>) -> Result {
    Err(Error::invalid("the device does not offer the capture of shader group handles"))
}

/// Zero says that an address cannot be captured.
pub(super) fn capture_address(_: &Object<Device>, _: *const ()) -> u64 {
    0
}
