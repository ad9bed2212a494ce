//! Fences.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use ash::vk;

use crate::device::{Create, Device};
use crate::error::{Result, require};
use crate::ffi::{Array, In, Object};

pub(crate) struct Fence(AtomicBool);

impl Create for Fence {
    type Info = vk::FenceCreateInfo<'static>;

    fn new(_: &Device, info: In<Self::Info>) -> Result<Self> {
        Ok(Self(info.flags.contains(vk::FenceCreateFlags::SIGNALED).into()))
    }
}

impl Fence {
    pub(crate) fn signal(&self) {
        self.0.store(true, SeqCst);
    }

    fn is_signaled(&self) -> bool {
        self.0.load(SeqCst)
    }
}

pub(crate) fn reset(_: &Object<Device>, count: u32, fences: Array<vk::Fence>) -> Result {
    fences.of(count).objects().for_each(|fence| fence.0.store(false, SeqCst));
    Ok(())
}

pub(crate) fn status(device: &Object<Device>, fence: &Object<Fence>) -> Result {
    device.gpu.monitor.check()?;
    require(fence.is_signaled(), vk::Result::NOT_READY)
}

pub(crate) fn wait(
    device: &Object<Device>,
    count: u32,
    fences: Array<vk::Fence>,
    wait_all: vk::Bool32,
    timeout: u64,
) -> Result {
    let needed = if wait_all == vk::FALSE { 1 } else { count as usize };
    let signaled = || fences.of(count).objects().filter(|it| it.is_signaled()).count();
    device.gpu.monitor.wait(Some(timeout), || signaled() >= needed)
}
