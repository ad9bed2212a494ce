//! The logical device, and the making and destroying of what belongs to it.

use std::sync::Arc;
use std::time::Instant;

use ash::vk;
use lanefold::Options;
use lanefold_capture::Capture;
use lanefold_runtime as runtime;

use crate::entry_points::{self, Level, Origin};
use crate::error::{Error, Result, require};
use crate::ffi::{Allocator, Function, In, Kind, Object, Out, Owned, Text};
use crate::physical_device::{Chip, Extension, PhysicalDevice, features};
use crate::queue::Queue;
use crate::sync::Monitor;

pub(crate) struct Device {
    pub(crate) gpu: Arc<Gpu>,
    pub(crate) chip: Chip,
    /// What each shader is compiled with, before its pipeline adds to that.
    pub(crate) options: Options,
    /// Whether the program has enabled robust buffer access.
    pub(crate) is_robust: bool,
    queues: Vec<Arc<Object<Queue>>>,
    api_version: u32,
    /// Its own, and its instance's.
    extensions: Vec<&'static str>,
}

/// What the device shares with the threads of its queues.
pub(crate) struct Gpu {
    pub(crate) runtime: runtime::Device,
    pub(crate) monitor: Monitor,
    pub(crate) capture: Capture,
    start: Instant,
}

impl Gpu {
    /// Says what went wrong, and loses the device.
    pub(crate) fn lose(&self, error: Error) {
        match error {
            Error::Status(_) => {}
            Error::Runtime(error) => self.capture.fault(None, &error),
            Error::Launch(pipeline, error) => self.capture.fault(Some(&pipeline.capture), &error),
            Error::Panic(message) => self.capture.panicked(&message),
        }
        self.capture.flush();
        self.monitor.lose();
    }

    /// The host's time in nanoseconds. The emulator has no clock of its own.
    pub(crate) fn timestamp(&self) -> u64 {
        self.start.elapsed().as_nanos() as u64
    }
}

impl Device {
    fn new(physical: &PhysicalDevice, info: In<vk::DeviceCreateInfo>) -> Result<Self> {
        let names = get!(info.pp_enabled_extension_names[enabled_extension_count]);
        let mut extensions = Extension::enable(names, &physical.extensions())?;
        extensions.extend(&physical.instance_extensions);
        require(features::are_offered(physical.chip, info), vk::Result::ERROR_FEATURE_NOT_PRESENT)?;

        let PhysicalDevice { ref settings, chip, api_version, .. } = *physical;
        let mut options = settings.options().wave(chip.wave);
        let is_robust = features::enabled(info).robust_buffer_access != vk::FALSE;
        if is_robust {
            options = options.robust(true);
        }
        // Without the feature, a texel of a descriptor that was never written is a fault.
        let robustness = info.next::<vk::PhysicalDeviceRobustness2FeaturesEXT>();
        let has_null_descriptors = robustness.is_some_and(|it| it.null_descriptor != vk::FALSE);
        let gpu = Arc::new(Gpu {
            runtime: settings.device().null_descriptors(has_null_descriptors).build(),
            monitor: Monitor::default(),
            capture: Capture::new(settings),
            start: Instant::now(),
        });
        let queues = Vec::new();
        let mut device = Self { gpu, chip, options, is_robust, queues, api_version, extensions };
        for family in get!(info.p_queue_create_infos[queue_create_info_count]).iter() {
            for index in 0..family.queue_count {
                let queue = Queue::start(&device.gpu, family.queue_family_index, index)?;
                device.queues.push(Object::new(queue));
            }
        }
        Ok(device)
    }

    fn queue(&self, family: u32, index: u32) -> vk::Queue {
        let queue = self.queues.iter().find(|it| (it.family, it.index) == (family, index));
        queue.map_or(vk::Queue::null(), |it| it.handle())
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // A queue that still waits for something must not keep the program from ending.
        self.gpu.monitor.lose();
        self.queues.clear();
    }
}

pub(crate) fn create(
    physical: &Object<PhysicalDevice>,
    info: In<vk::DeviceCreateInfo>,
    _: Allocator,
    device: Out<vk::Device>,
) -> Result {
    device.create(Device::new(physical, info))
}

pub(crate) fn destroy(device: Owned<Device>, _: Allocator) {
    device.take();
}

pub(crate) fn proc_address(device: &Object<Device>, name: Text) -> Option<Function> {
    let entry = entry_points::find(name.get()?).filter(|it| it.level == Level::Device)?;
    let is_enabled = |origin: &Origin| match *origin {
        Origin::Core(version) => version <= device.api_version,
        Origin::Extension(name) => device.extensions.contains(&name),
    };
    entry.origins.iter().any(is_enabled).then_some(entry.function)
}

pub(crate) fn queue(device: &Object<Device>, family: u32, index: u32, queue: Out<vk::Queue>) {
    queue.set(device.queue(family, index));
}

pub(crate) fn queue2(device: &Object<Device>, info: In<vk::DeviceQueueInfo2>, out: Out<vk::Queue>) {
    let queue = device.queue(info.queue_family_index, info.queue_index);
    out.set(if info.flags.is_empty() { queue } else { vk::Queue::null() });
}

pub(crate) fn wait_idle(device: &Object<Device>) -> Result {
    device.queues.iter().try_for_each(|queue| crate::queue::wait_idle(queue))
}

/// An object that is made from one structure.
pub(crate) trait Create: Kind + Sized {
    type Info;

    fn new(device: &Device, info: In<Self::Info>) -> Result<Self>;
}

pub(crate) fn create_object<T: Create>(
    device: &Object<Device>,
    info: In<T::Info>,
    _: Allocator,
    object: Out<T::Handle>,
) -> Result {
    object.create(T::new(device, info))
}

pub(crate) fn destroy_object<T: Kind>(_: &Object<Device>, object: Owned<T>, _: Allocator) {
    object.take();
}
