//! Events, and barriers, which have nothing to do on a queue that runs one command at a time.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use ash::vk;

use crate::command::{Command, command, nothing};
use crate::device::{Create, Device, Gpu};
use crate::error::Result;
use crate::ffi::{Array, In, Object};

pub(crate) struct Event(AtomicBool);

impl Create for Event {
    type Info = vk::EventCreateInfo<'static>;

    fn new(_: &Device, _: In<Self::Info>) -> Result<Self> {
        Ok(Self(false.into()))
    }
}

impl Event {
    fn store(&self, gpu: &Gpu, is_set: bool) -> Result {
        gpu.monitor.change(|| self.0.store(is_set, SeqCst));
        Ok(())
    }
}

pub(crate) fn status(device: &Object<Device>, event: &Object<Event>) -> Result {
    device.gpu.monitor.check()?;
    Err(if event.0.load(SeqCst) { vk::Result::EVENT_SET } else { vk::Result::EVENT_RESET }.into())
}

pub(crate) fn store<const IS_SET: bool>(device: &Object<Device>, event: &Object<Event>) -> Result {
    event.store(&device.gpu, IS_SET)
}

/// `Scope` is the stages, or the dependency, that the event follows.
pub(crate) fn cmd_store<const IS_SET: bool, Scope>(
    event: &Object<Event>,
    _: Scope,
) -> Result<Command> {
    let event = event.share();
    command(move |run| event.store(run.gpu, IS_SET))
}

pub(crate) fn cmd_wait(
    count: u32,
    events: Array<vk::Event>,
    _: vk::PipelineStageFlags,
    _: vk::PipelineStageFlags,
    _: u32,
    _: Array<vk::MemoryBarrier>,
    _: u32,
    _: Array<vk::BufferMemoryBarrier>,
    _: u32,
    _: Array<vk::ImageMemoryBarrier>,
) -> Result<Command> {
    wait(events.of(count))
}

pub(crate) fn cmd_wait2(
    count: u32,
    events: Array<vk::Event>,
    _: Array<vk::DependencyInfo>,
) -> Result<Command> {
    wait(events.of(count))
}

fn wait(events: In<[vk::Event]>) -> Result<Command> {
    let events = Vec::from_iter(events.objects().map(Object::share));
    command(move |run| run.gpu.monitor.wait(None, || events.iter().all(|it| it.0.load(SeqCst))))
}

pub(crate) fn cmd_barrier(
    _: vk::PipelineStageFlags,
    _: vk::PipelineStageFlags,
    _: vk::DependencyFlags,
    _: u32,
    _: Array<vk::MemoryBarrier>,
    _: u32,
    _: Array<vk::BufferMemoryBarrier>,
    _: u32,
    _: Array<vk::ImageMemoryBarrier>,
) -> Result<Command> {
    nothing(())
}
