//! The instance, which has the one emulated chip that the environment asks for.

use std::sync::Arc;

use ash::vk;
use lanefold_capture::{Settings, say};

use crate::entry_points;
use crate::error::{Result, require};
use crate::ffi::{Allocator, Function, In, Object, Out, OutArray, Owned, Text};
use crate::physical_device::{API_VERSION, Extension, PhysicalDevice};

const EXTENSIONS: &[Extension] = &[
    Extension("VK_EXT_debug_utils", 2),
    Extension("VK_EXT_headless_surface", 1),
    Extension("VK_KHR_device_group_creation", 1),
    Extension("VK_KHR_external_fence_capabilities", 1),
    Extension("VK_KHR_external_memory_capabilities", 1),
    Extension("VK_KHR_external_semaphore_capabilities", 1),
    Extension("VK_KHR_get_physical_device_properties2", 2),
    Extension("VK_KHR_get_surface_capabilities2", 1),
    Extension("VK_KHR_surface", 25),
    #[cfg(unix)]
    Extension("VK_KHR_xcb_surface", 6),
    #[cfg(unix)]
    Extension("VK_KHR_xlib_surface", 6),
];

pub(crate) struct Instance {
    /// There is none unless a target is asked for, so that an installed driver takes no program
    /// by surprise.
    physical_device: Option<Arc<Object<PhysicalDevice>>>,
}

/// Makes an instance for a program that links the driver, with no loader and no environment. It
/// has Vulkan 1.3, and [`vk_icdGetInstanceProcAddr`](crate::vk_icdGetInstanceProcAddr) gives its
/// commands.
pub fn create_instance(settings: Settings) -> vk::Instance {
    let extensions = EXTENSIONS.iter().map(|it| it.0).collect();
    let physical_device = PhysicalDevice::new(settings, API_VERSION, extensions);
    Object::into_handle(Instance { physical_device: Some(Object::new(physical_device)) })
}

pub(crate) fn create(
    info: In<vk::InstanceCreateInfo>,
    _: Allocator,
    instance: Out<vk::Instance>,
) -> Result {
    let names = get!(info.pp_enabled_extension_names[enabled_extension_count]);
    let extensions = Extension::enable(names, EXTENSIONS)?;
    let version = get!(info.p_application_info?).map_or(0, |it| it.api_version);
    let settings = Settings::from_env().map_err(|error| {
        say(error);
        vk::Result::ERROR_INITIALIZATION_FAILED
    })?;
    let physical_device = settings.map(|settings| {
        Object::new(PhysicalDevice::new(settings, version.max(vk::API_VERSION_1_0), extensions))
    });
    instance.create(Ok(Instance { physical_device }))
}

pub(crate) fn destroy(instance: Owned<Instance>, _: Allocator) {
    instance.take();
}

pub(crate) fn version(version: Out<u32>) -> Result {
    version.set(API_VERSION);
    Ok(())
}

pub(crate) fn extensions(
    layer: Text,
    count: &mut u32,
    properties: OutArray<vk::ExtensionProperties>,
) -> Result {
    require(layer.get().is_none(), vk::Result::ERROR_LAYER_NOT_PRESENT)?;
    properties.enumerate(count, EXTENSIONS.iter().map(Extension::properties))
}

pub(crate) fn layers(count: &mut u32, properties: OutArray<vk::LayerProperties>) -> Result {
    properties.enumerate(count, [])
}

pub(crate) fn proc_address(_: vk::Instance, name: Text) -> Option<Function> {
    entry_points::find(name.get()?).map(|entry| entry.function)
}

pub(crate) fn physical_devices(
    instance: &Object<Instance>,
    count: &mut u32,
    devices: OutArray<vk::PhysicalDevice>,
) -> Result {
    devices.enumerate(count, instance.physical_device.iter().map(|it| it.handle()))
}

pub(crate) fn physical_device_groups(
    instance: &Object<Instance>,
    count: &mut u32,
    groups: OutArray<vk::PhysicalDeviceGroupProperties>,
) -> Result {
    groups.enumerate_with(count, &instance.physical_device, |mut group, device| {
        group.physical_devices = Default::default();
        group.physical_devices[0] = device.handle();
        (group.physical_device_count, group.subset_allocation) = (1, vk::FALSE);
        Ok(())
    })
}
