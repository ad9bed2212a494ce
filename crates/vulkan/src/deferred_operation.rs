//! `VK_KHR_deferred_host_operations`. Every operation is done at once, so none is ever deferred.

use ash::vk;

use crate::device::Device;
use crate::error::Result;
use crate::ffi::{Allocator, Object, Out};

pub(crate) struct DeferredOperation;

pub(crate) fn create(
    _: &Object<Device>,
    _: Allocator,
    out: Out<vk::DeferredOperationKHR>,
) -> Result {
    out.create(Ok(DeferredOperation))
}

/// Joins an operation, or gives its result.
pub(crate) fn finished(_: &Object<Device>, _: &Object<DeferredOperation>) -> Result {
    Ok(())
}

pub(crate) fn max_concurrency(_: &Object<Device>, _: &Object<DeferredOperation>) -> u32 {
    1
}
