//! Device memory.
//!
//! The heaps and types are those of a discrete card, so that a program takes the paths that it
//! would take there. Beneath them, all memory is the same: mapped, coherent and cached.

use ash::vk;
use lanefold_runtime as runtime;

use crate::device::{Create, Device};
use crate::error::{Result, require};
use crate::ffi::{Array, Chain, In, Object, Out};
use crate::physical_device::PhysicalDevice;

/// The two heaps together are the emulator's memory.
const HEAP_BYTES: u64 = 8 << 30;

fn heaps_and_types() -> vk::PhysicalDeviceMemoryProperties {
    use vk::MemoryPropertyFlags as It;
    let (vram, system, visible) = (0, 1, It::HOST_VISIBLE | It::HOST_COHERENT);
    let heaps = [vk::MemoryHeapFlags::DEVICE_LOCAL, vk::MemoryHeapFlags::empty()];
    let types = [
        (It::DEVICE_LOCAL, vram),
        (visible, system),
        (It::DEVICE_LOCAL | visible, vram),
        (visible | It::HOST_CACHED, system),
    ];
    vk::PhysicalDeviceMemoryProperties::default()
        .memory_heaps(&heaps.map(|flags| vk::MemoryHeap { size: HEAP_BYTES, flags }))
        .memory_types(
            &types
                .map(|(property_flags, heap_index)| vk::MemoryType { property_flags, heap_index }),
        )
}

/// What a resource of `size` bytes needs. Any type of memory will do.
pub(crate) fn requirements(size: u64, alignment: u64) -> vk::MemoryRequirements {
    vk::MemoryRequirements {
        size: size.checked_next_multiple_of(alignment).unwrap_or(u64::MAX),
        alignment,
        memory_type_bits: (1 << heaps_and_types().memory_type_count) - 1,
    }
}

pub(crate) fn report(needed: vk::MemoryRequirements, mut out: Chain<vk::MemoryRequirements2>) {
    out.memory_requirements = needed;
    if let Some(out) = out.next::<vk::MemoryDedicatedRequirements>() {
        out.prefers_dedicated_allocation = vk::FALSE;
        out.requires_dedicated_allocation = vk::FALSE;
    }
}

pub(crate) struct DeviceMemory(pub(crate) runtime::Memory);

impl Create for DeviceMemory {
    type Info = vk::MemoryAllocateInfo<'static>;

    fn new(device: &Device, info: In<Self::Info>) -> Result<Self> {
        require(info.allocation_size <= HEAP_BYTES, vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?;
        Ok(Self(runtime::Memory::new(&device.gpu.runtime, info.allocation_size)?))
    }
}

impl Drop for DeviceMemory {
    /// Descriptors and command buffers that will never be used again may still name it.
    fn drop(&mut self) {
        self.0.free();
    }
}

pub(crate) fn properties(_: &Object<PhysicalDevice>, out: Out<vk::PhysicalDeviceMemoryProperties>) {
    out.set(heaps_and_types());
}

pub(crate) fn properties2(
    _: &Object<PhysicalDevice>,
    mut out: Chain<vk::PhysicalDeviceMemoryProperties2>,
) {
    out.memory_properties = heaps_and_types();
}

pub(crate) fn map(
    _: &Object<Device>,
    memory: &Object<DeviceMemory>,
    offset: u64,
    _size: u64,
    _: vk::MemoryMapFlags,
    data: Out<*mut u8>,
) -> Result {
    require(offset < memory.0.size(), vk::Result::ERROR_MEMORY_MAP_FAILED)?;
    data.set(memory.0.as_ptr().wrapping_add(offset as usize));
    Ok(())
}

pub(crate) fn unmap(_: &Object<Device>, _: &Object<DeviceMemory>) {}

/// Flushes or invalidates, which coherent memory does not need.
pub(crate) fn synchronize(_: &Object<Device>, _: u32, _: Array<vk::MappedMemoryRange>) -> Result {
    Ok(())
}

pub(crate) fn commitment(_: &Object<Device>, memory: &Object<DeviceMemory>, bytes: Out<u64>) {
    bytes.set(memory.0.size());
}

pub(crate) fn peer_features(
    _: &Object<Device>,
    _heap: u32,
    _local_device: u32,
    _remote_device: u32,
    features: Out<vk::PeerMemoryFeatureFlags>,
) {
    use vk::PeerMemoryFeatureFlags as It;
    features.set(It::COPY_SRC | It::COPY_DST | It::GENERIC_SRC | It::GENERIC_DST);
}
