//! Swapchains. An image is available, then the program's, then queued, and then available again.
//!
//! An image can be acquired only once it has been shown. So an acquire signals at once, and a
//! program cannot run further ahead of the device than it has images.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use ash::vk;
use lanefold_runtime::{self as runtime, ImageInfo};

use super::Surface;
use crate::command::{Command, command};
use crate::convert;
use crate::device::{Create, Device};
use crate::error::{Error, Result, require};
use crate::ffi::{Allocator, In, Object, Out, OutArray, Owned};
use crate::image::Image;
use crate::queue::{Batch, Queue};
use crate::sync::{Fence, Semaphore, TimePoint, lock};

pub(crate) struct Swapchain {
    surface: Arc<Object<Surface>>,
    extent: vk::Extent2D,
    images: Vec<Arc<Object<Image>>>,
    /// The indices of the images that can be acquired. Like `queued`, it changes under the monitor.
    available: Mutex<VecDeque<u32>>,
    /// How many images are presented and not yet shown.
    queued: AtomicUsize,
}

impl Create for Swapchain {
    type Info = vk::SwapchainCreateInfoKHR<'static>;

    /// An old swapchain has nothing to hand over, and any image can be viewed in another format.
    fn new(device: &Device, info: In<Self::Info>) -> Result<Self> {
        let (surface, extent) = (get!(info.surface).share(), info.image_extent);
        require(surface.0.is_supported()?, vk::Result::ERROR_INITIALIZATION_FAILED)?;
        let format = convert::format(info.image_format)?;
        let shape = ImageInfo::new_2d(format, [extent.width, extent.height]);
        let image = |_| Image::with_memory(device, shape).map(Object::new);
        let indices = 0..info.min_image_count;
        let images = indices.clone().map(image).collect::<Result<_>>()?;
        let available = Mutex::new(indices.collect());
        Ok(Self { surface, extent, images, available, queued: 0.into() })
    }
}

impl Swapchain {
    pub(crate) fn image(&self, index: u32) -> Result<runtime::Image> {
        let image = self.images.get(index as usize);
        image.ok_or(Error::invalid("the swapchain has no image of this index"))?.bound()
    }

    /// Fails if the window is gone, or has another size than the images.
    fn check(&self) -> Result {
        let fits = self.surface.0.extent()?.is_none_or(|it| it == self.extent);
        require(fits, vk::Result::ERROR_OUT_OF_DATE_KHR)
    }
}

/// Waits for the queued images, since the program may next close its window or its connection.
pub(crate) fn destroy(device: &Object<Device>, swapchain: Owned<Swapchain>, _: Allocator) {
    if let Some(swapchain) = swapchain.take() {
        _ = device.gpu.monitor.wait(None, || swapchain.queued.load(SeqCst) == 0);
    }
}

pub(crate) fn images(
    _: &Object<Device>,
    swapchain: &Object<Swapchain>,
    count: &mut u32,
    images: OutArray<vk::Image>,
) -> Result {
    images.enumerate(count, swapchain.images.iter().map(|it| it.handle()))
}

pub(crate) fn acquire(
    device: &Object<Device>,
    swapchain: &Object<Swapchain>,
    timeout: u64,
    semaphore: Option<&Object<Semaphore>>,
    fence: Option<&Object<Fence>>,
    index: Out<u32>,
) -> Result {
    swapchain.check()?;
    let monitor = &device.gpu.monitor;
    match monitor.wait(Some(timeout), || !lock(&swapchain.available).is_empty()) {
        Err(Error::Status(vk::Result::TIMEOUT)) if timeout == 0 => Err(vk::Result::NOT_READY)?,
        waited => waited?,
    }
    monitor.change(|| {
        index.set(lock(&swapchain.available).pop_front().ok_or(vk::Result::NOT_READY)?);
        semaphore.inspect(|it| TimePoint::to_signal(it, 0).signal());
        fence.inspect(|it| it.signal());
        Ok(())
    })
}

pub(crate) fn acquire2(
    device: &Object<Device>,
    info: In<vk::AcquireNextImageInfoKHR>,
    index: Out<u32>,
) -> Result {
    let (semaphore, fence) = (get!(info.semaphore?), get!(info.fence?));
    acquire(device, get!(info.swapchain), info.timeout, semaphore, fence, index)
}

/// A present that a window refuses still waits for its semaphores, and gives its image back.
pub(crate) fn present(queue: &Object<Queue>, info: In<vk::PresentInfoKHR>) -> Result {
    let swapchains = get!(info.p_swapchains[swapchain_count]).objects();
    let indices = get!(info.p_image_indices[swapchain_count]).iter();
    let (mut commands, mut results) = (Vec::new(), Vec::new());
    for (swapchain, index) in swapchains.zip(indices) {
        let result = swapchain.check().map_or_else(Error::report, |()| vk::Result::SUCCESS);
        commands.push(show(swapchain, *index, result == vk::Result::SUCCESS)?);
        results.push(result);
    }
    let semaphores = get!(info.p_wait_semaphores[wait_semaphore_count]).objects();
    let waits = semaphores.map(|it| TimePoint::to_wait_for(it, 0)).collect();
    if let Err(error) =
        queue.push(Batch { waits, commands: vec![commands.into()], ..Batch::default() })
    {
        results.fill(error.report());
    }

    if !info.p_results.is_null() {
        let out = info.field(|it| &it.p_results);
        results.iter().enumerate().for_each(|(index, &result)| out.put(index, result));
    }
    let gravest_first = [
        vk::Result::ERROR_DEVICE_LOST,
        vk::Result::ERROR_SURFACE_LOST_KHR,
        vk::Result::ERROR_OUT_OF_DATE_KHR,
    ];
    gravest_first.into_iter().try_for_each(|failure| require(!results.contains(&failure), failure))
}

/// The command that shows an image, if it `is_accepted`, and makes it available.
fn show(swapchain: &Object<Swapchain>, index: u32, is_accepted: bool) -> Result<Command> {
    let (image, swapchain) = (swapchain.image(index)?, swapchain.share());
    swapchain.queued.fetch_add(1, SeqCst);
    command(move |run| {
        if is_accepted {
            swapchain.surface.0.show(&image)?;
        }
        run.gpu.monitor.change(|| {
            lock(&swapchain.available).push_back(index);
            swapchain.queued.fetch_sub(1, SeqCst);
        });
        Ok(())
    })
}
