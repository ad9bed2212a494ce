//! Buffers and their views.

use std::sync::OnceLock;

use ash::vk;
use lanefold_runtime as runtime;

use crate::convert;
use crate::device::{Create, Device};
use crate::error::{Error, Result, require};
use crate::ffi::{Array, Chain, In, Object, Out};
use crate::memory::{self, DeviceMemory};
use crate::physical_device::limits::MAX_BUFFER_BYTES;

/// The largest value that a shader loads at once, and the largest texel.
const ALIGNMENT: u64 = 16;

/// For acceleration structures and binding tables, which a program places by their offsets alone.
const RAY_ALIGNMENT: u64 = 256;

pub(crate) struct Buffer {
    size: u64,
    alignment: u64,
    bound: OnceLock<runtime::Buffer>,
}

impl Create for Buffer {
    type Info = vk::BufferCreateInfo<'static>;

    fn new(_: &Device, info: In<Self::Info>) -> Result<Self> {
        require(info.size <= MAX_BUFFER_BYTES.into(), vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?;
        Ok(Self { size: info.size, alignment: alignment(info), bound: OnceLock::new() })
    }
}

fn alignment(info: In<vk::BufferCreateInfo>) -> u64 {
    use vk::BufferUsageFlags as Usage;
    let wide = info.next::<vk::BufferUsageFlags2CreateInfoKHR>();
    let usage = wide.map_or(info.usage, |it| Usage::from_raw(it.usage.as_raw() as u32));
    let for_rays = Usage::ACCELERATION_STRUCTURE_STORAGE_KHR | Usage::SHADER_BINDING_TABLE_KHR;
    if usage.intersects(for_rays) { RAY_ALIGNMENT } else { ALIGNMENT }
}

impl Buffer {
    /// Its `size` bytes from `offset` on, or with `VK_WHOLE_SIZE` all from there.
    pub(crate) fn range(&self, offset: u64, size: u64) -> Result<runtime::Buffer> {
        let buffer = self.bound.get().ok_or(Error::invalid("a buffer is not bound to memory"))?;
        Ok(match size {
            vk::WHOLE_SIZE => buffer.slice(offset..)?,
            _ => buffer.slice(offset..offset.saturating_add(size))?,
        })
    }

    pub(crate) fn from(&self, offset: u64) -> Result<runtime::Buffer> {
        self.range(offset, vk::WHOLE_SIZE)
    }
}

pub(crate) fn requirements(
    _: &Object<Device>,
    buffer: &Object<Buffer>,
    out: Out<vk::MemoryRequirements>,
) {
    out.set(memory::requirements(buffer.size, buffer.alignment));
}

pub(crate) fn requirements2(
    _: &Object<Device>,
    info: In<vk::BufferMemoryRequirementsInfo2>,
    out: Chain<vk::MemoryRequirements2>,
) {
    let buffer = get!(info.buffer);
    memory::report(memory::requirements(buffer.size, buffer.alignment), out);
}

pub(crate) fn device_requirements(
    _: &Object<Device>,
    info: In<vk::DeviceBufferMemoryRequirements>,
    out: Chain<vk::MemoryRequirements2>,
) {
    let info = get!(info.p_create_info);
    memory::report(memory::requirements(info.size, alignment(info)), out);
}

pub(crate) fn bind(
    _: &Object<Device>,
    buffer: &Object<Buffer>,
    memory: &Object<DeviceMemory>,
    offset: u64,
) -> Result {
    let bound = runtime::Buffer::bind(&memory.0, offset, buffer.size)?;
    buffer.bound.set(bound).or(Err(Error::invalid("a buffer is bound to memory only once")))
}

pub(crate) fn bind2(
    device: &Object<Device>,
    count: u32,
    infos: Array<vk::BindBufferMemoryInfo>,
) -> Result {
    (infos.of(count).iter())
        .try_for_each(|it| bind(device, get!(it.buffer), get!(it.memory), it.memory_offset))
}

pub(crate) fn address(_: &Object<Device>, info: In<vk::BufferDeviceAddressInfo>) -> u64 {
    get!(info.buffer).bound.get().map_or(0, runtime::Buffer::address)
}

pub(crate) struct BufferView(pub(crate) runtime::BufferView);

impl Create for BufferView {
    type Info = vk::BufferViewCreateInfo<'static>;

    fn new(_: &Device, info: In<Self::Info>) -> Result<Self> {
        let buffer = get!(info.buffer).range(info.offset, info.range)?;
        Ok(Self(runtime::BufferView::new(&buffer, convert::format(info.format)?)?))
    }
}
