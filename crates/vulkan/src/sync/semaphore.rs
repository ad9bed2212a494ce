//! Semaphores. A binary one is a timeline too, which counts its signals: a wait on it is for the
//! last signal that was submitted.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use ash::vk;

use crate::device::{Create, Device};
use crate::error::Result;
use crate::ffi::{In, Object, Out};

pub(crate) struct Semaphore {
    value: AtomicU64,
    /// How many signals have been submitted, if it is binary.
    submitted: Option<AtomicU64>,
}

impl Create for Semaphore {
    type Info = vk::SemaphoreCreateInfo<'static>;

    fn new(_: &Device, info: In<Self::Info>) -> Result<Self> {
        Ok(match info.next::<vk::SemaphoreTypeCreateInfo>() {
            Some(it) if it.semaphore_type == vk::SemaphoreType::TIMELINE => {
                Self { value: it.initial_value.into(), submitted: None }
            }
            _ => Self { value: 0.into(), submitted: Some(0.into()) },
        })
    }
}

/// A value of a semaphore. A binary semaphore ignores the one that the program gives.
pub(crate) struct TimePoint {
    semaphore: Arc<Object<Semaphore>>,
    value: u64,
}

impl TimePoint {
    pub(crate) fn to_wait_for(semaphore: &Object<Semaphore>, value: u64) -> Self {
        let value = semaphore.submitted.as_ref().map_or(value, |it| it.load(SeqCst));
        Self { semaphore: semaphore.share(), value }
    }

    pub(crate) fn to_signal(semaphore: &Object<Semaphore>, value: u64) -> Self {
        let value = semaphore.submitted.as_ref().map_or(value, |it| it.fetch_add(1, SeqCst) + 1);
        Self { semaphore: semaphore.share(), value }
    }

    pub(crate) fn is_reached(&self) -> bool {
        self.semaphore.value.load(SeqCst) >= self.value
    }

    pub(crate) fn signal(&self) {
        self.semaphore.value.fetch_max(self.value, SeqCst);
    }
}

pub(crate) fn value(
    device: &Object<Device>,
    semaphore: &Object<Semaphore>,
    out: Out<u64>,
) -> Result {
    out.set(semaphore.value.load(SeqCst));
    device.gpu.monitor.check()
}

pub(crate) fn signal(device: &Object<Device>, info: In<vk::SemaphoreSignalInfo>) -> Result {
    device.gpu.monitor.change(|| TimePoint::to_signal(get!(info.semaphore), info.value).signal());
    Ok(())
}

pub(crate) fn wait(
    device: &Object<Device>,
    info: In<vk::SemaphoreWaitInfo>,
    timeout: u64,
) -> Result {
    let semaphores = get!(info.p_semaphores[semaphore_count]).objects();
    let points = semaphores.zip(get!(info.p_values[semaphore_count]).iter());
    let points = Vec::from_iter(points.map(|(it, value)| TimePoint::to_wait_for(it, *value)));
    let needed = if info.flags.contains(vk::SemaphoreWaitFlags::ANY) { 1 } else { points.len() };
    let reached = || points.iter().filter(|it| it.is_reached()).count();
    device.gpu.monitor.wait(Some(timeout), || reached() >= needed)
}
