//! Command pools, and the command buffers that they own.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use ash::vk;

use super::{Command, Commands, command};
use crate::device::{Create, Device};
use crate::error::Result;
use crate::ffi::{Array, In, Object, OutArray};
use crate::sync::lock;

#[derive(Default)]
pub(crate) struct CommandPool(Mutex<HashMap<vk::CommandBuffer, Arc<Object<CommandBuffer>>>>);

#[derive(Default)]
pub(crate) struct CommandBuffer(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    recording: Vec<Command>,
    /// A queue shares them, so the buffer can be recorded again as soon as Vulkan allows.
    executable: Commands,
}

impl Create for CommandPool {
    type Info = vk::CommandPoolCreateInfo<'static>;

    fn new(_: &Device, _: In<Self::Info>) -> Result<Self> {
        Ok(Self::default())
    }
}

impl CommandBuffer {
    /// A command that could not be made loses the device if it is ever reached.
    pub(crate) fn record(&self, command: Result<Command>) {
        let command = command.unwrap_or_else(|error| Box::new(move |_| Err(error.clone())));
        lock(&self.0).recording.push(command);
    }

    pub(crate) fn commands(&self) -> Commands {
        lock(&self.0).executable.clone()
    }

    fn clear(&self) -> Result {
        *lock(&self.0) = Contents::default();
        Ok(())
    }
}

pub(crate) fn allocate(
    _: &Object<Device>,
    info: In<vk::CommandBufferAllocateInfo>,
    handles: OutArray<vk::CommandBuffer>,
) -> Result {
    let mut owned = lock(&get!(info.command_pool).0);
    handles.fill((0..info.command_buffer_count).map(|_| {
        let buffer = Object::new(CommandBuffer::default());
        owned.entry(buffer.handle()).or_insert(buffer).handle()
    }));
    Ok(())
}

pub(crate) fn free(
    _: &Object<Device>,
    pool: &Object<CommandPool>,
    count: u32,
    buffers: Array<vk::CommandBuffer>,
) {
    let mut owned = lock(&pool.0);
    buffers.of(count).iter().for_each(|buffer| drop(owned.remove(&buffer)));
}

pub(crate) fn reset_pool(
    _: &Object<Device>,
    pool: &Object<CommandPool>,
    _: vk::CommandPoolResetFlags,
) -> Result {
    lock(&pool.0).values().try_for_each(|buffer| buffer.clear())
}

pub(crate) fn trim_pool(
    _: &Object<Device>,
    pool: &Object<CommandPool>,
    _: vk::CommandPoolTrimFlags,
) {
    lock(&pool.0).shrink_to_fit();
}

pub(crate) fn reset(buffer: &Object<CommandBuffer>, _: vk::CommandBufferResetFlags) -> Result {
    buffer.clear()
}

pub(crate) fn begin(buffer: &Object<CommandBuffer>, _: In<vk::CommandBufferBeginInfo>) -> Result {
    buffer.clear()
}

pub(crate) fn end(buffer: &Object<CommandBuffer>) -> Result {
    let mut contents = lock(&buffer.0);
    contents.executable = std::mem::take(&mut contents.recording).into();
    Ok(())
}

/// Secondary command buffers run in their primary's execution, and so inherit all that they may.
pub(crate) fn execute(count: u32, buffers: Array<vk::CommandBuffer>) -> Result<Command> {
    let all = Vec::from_iter(buffers.of(count).objects().map(|it| it.commands()));
    command(move |run| all.iter().try_for_each(|commands| run.run(commands)))
}
