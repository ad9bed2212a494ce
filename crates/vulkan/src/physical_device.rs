//! The physical device: what the emulated chip offers.
//!
//! It offers what the compiler and the runtime can do, and of that only what a real driver offers
//! on the same chip, so that a program takes the paths that it would take there.

mod chip;
mod extensions;
pub(crate) mod external;
pub(crate) mod features;
pub(crate) mod formats;
pub(crate) mod limits;
pub(crate) mod matrices;
pub(crate) mod properties;
pub(crate) mod shading_rates;

use ash::vk;
pub(crate) use chip::Chip;
pub(crate) use extensions::Extension;
use lanefold_capture::Settings;

use crate::error::{Result, require};
use crate::ffi::{Object, OutArray, Text};

/// Vulkan 1.3, with the headers that `ash` was made from.
pub(crate) const API_VERSION: u32 = vk::HEADER_VERSION_COMPLETE;

pub(crate) struct PhysicalDevice {
    pub(crate) settings: Settings,
    pub(crate) chip: Chip,
    /// The version of Vulkan that the program asked its instance for.
    pub(crate) api_version: u32,
    pub(crate) instance_extensions: Vec<&'static str>,
}

impl PhysicalDevice {
    pub(crate) fn new(
        settings: Settings,
        api_version: u32,
        instance_extensions: Vec<&'static str>,
    ) -> Self {
        let chip = Chip::new(settings.target(), settings.wave());
        Self { settings, chip, api_version, instance_extensions }
    }

    pub(crate) fn extensions(&self) -> Vec<Extension> {
        extensions::offered(self.chip)
    }
}

pub(crate) fn extensions(
    device: &Object<PhysicalDevice>,
    layer: Text,
    count: &mut u32,
    properties: OutArray<vk::ExtensionProperties>,
) -> Result {
    require(layer.get().is_none(), vk::Result::ERROR_LAYER_NOT_PRESENT)?;
    properties.enumerate(count, device.extensions().iter().map(Extension::properties))
}

/// Enumerates layers or tools, of which a driver has none.
pub(crate) fn nothing(_: &Object<PhysicalDevice>, count: &mut u32, _: OutArray<()>) -> Result {
    *count = 0;
    Ok(())
}
