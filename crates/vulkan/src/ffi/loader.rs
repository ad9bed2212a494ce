//! The three functions that Khronos's loader looks up in a driver's library.

use std::ffi::{CStr, c_char};

use ash::vk::{self, Handle};

use super::Text;
use crate::entry_points::{self, Level};

/// The versions of the loader's interface in which a driver has its own surfaces, its own commands
/// of physical devices, and leaves it to the loader to check the program's version of Vulkan.
const INTERFACE_VERSION: u32 = 5;

#[unsafe(no_mangle)]
extern "system" fn vk_icdNegotiateLoaderICDInterfaceVersion(version: &mut u32) -> vk::Result {
    if *version < INTERFACE_VERSION {
        return vk::Result::ERROR_INCOMPATIBLE_DRIVER;
    }
    *version = INTERFACE_VERSION;
    vk::Result::SUCCESS
}

/// The driver's `vkGetInstanceProcAddr`.
///
/// # Safety
/// `name` is a string that ends with a zero.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn vk_icdGetInstanceProcAddr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: The caller vouches for it.
    let entry = entry_points::find(unsafe { CStr::from_ptr(name) }.to_str().ok()?)?;
    (entry.level == Level::Global || !instance.is_null()).then_some(entry.function)
}

#[unsafe(no_mangle)]
extern "system" fn vk_icdGetPhysicalDeviceProcAddr(
    _: vk::Instance,
    name: Text<'_>,
) -> vk::PFN_vkVoidFunction {
    let entry = entry_points::find(name.get()?)?;
    (entry.level == Level::PhysicalDevice).then_some(entry.function)
}
