//! Surfaces that show nothing, for programs that need a swapchain where there is no display.

use ash::vk;
use lanefold_runtime as runtime;

use super::{Surface, Window};
use crate::error::Result;
use crate::ffi::{Allocator, In, Object, Out};
use crate::instance::Instance;

pub(crate) fn create_surface(
    _: &Object<Instance>,
    _: In<vk::HeadlessSurfaceCreateInfoEXT>,
    _: Allocator,
    surface: Out<vk::SurfaceKHR>,
) -> Result {
    surface.create(Ok(Surface(Box::new(Headless))))
}

struct Headless;

impl Window for Headless {
    fn is_supported(&self) -> Result<bool> {
        Ok(true)
    }

    fn extent(&self) -> Result<Option<vk::Extent2D>> {
        Ok(None)
    }

    fn has_alpha(&self) -> Result<bool> {
        Ok(false)
    }

    fn show(&self, _: &runtime::Image) -> Result {
        Ok(())
    }
}
