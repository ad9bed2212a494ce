//! External memory, fences and semaphores: the device shares none with anything else.

use ash::vk;

use super::PhysicalDevice;
use crate::ffi::{Chain, In, Object};

pub(crate) fn buffer_properties(
    _: &Object<PhysicalDevice>,
    info: In<vk::PhysicalDeviceExternalBufferInfo>,
    mut out: Chain<vk::ExternalBufferProperties>,
) {
    out.external_memory_properties =
        vk::ExternalMemoryProperties::default().compatible_handle_types(info.handle_type);
}

pub(crate) fn fence_properties(
    _: &Object<PhysicalDevice>,
    _: In<vk::PhysicalDeviceExternalFenceInfo>,
    mut out: Chain<vk::ExternalFenceProperties>,
) {
    *out = vk::ExternalFenceProperties { p_next: out.p_next, ..Default::default() };
}

pub(crate) fn semaphore_properties(
    _: &Object<PhysicalDevice>,
    _: In<vk::PhysicalDeviceExternalSemaphoreInfo>,
    mut out: Chain<vk::ExternalSemaphoreProperties>,
) {
    *out = vk::ExternalSemaphoreProperties { p_next: out.p_next, ..Default::default() };
}
