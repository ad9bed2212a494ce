//! Window system integration: surfaces, and the swapchains that show images on them.
//!
//! A swapchain's images are ordinary images. A present is a command on the queue, which copies one
//! to the surface's [`Window`]. Nothing waits for a vertical blank, so the present modes are all
//! alike: each image is shown, in order, as soon as it is drawn.

pub(crate) mod headless;
pub(crate) mod surface;
pub(crate) mod swapchain;
#[cfg(unix)]
pub(crate) mod x11;

use ash::vk;
use lanefold_runtime as runtime;
pub(crate) use surface::Surface;
pub(crate) use swapchain::Swapchain;

use crate::error::Result;

/// What a surface stands for. Once that is gone, each question gives `VK_ERROR_SURFACE_LOST_KHR`.
trait Window: Send + Sync {
    /// Whether it can show pixels of the [`FORMATS`].
    fn is_supported(&self) -> Result<bool>;

    /// Its size, or `None` if it takes the size of its swapchain.
    fn extent(&self) -> Result<Option<vk::Extent2D>>;

    /// Whether the alpha of its pixels blends it with what lies behind.
    fn has_alpha(&self) -> Result<bool>;

    /// Shows an image, unless the window is gone.
    fn show(&self, image: &runtime::Image) -> Result;
}

/// The formats of a swapchain. Both have the bytes of an X server's usual pixels.
const FORMATS: [vk::Format; 2] = [vk::Format::B8G8R8A8_SRGB, vk::Format::B8G8R8A8_UNORM];
