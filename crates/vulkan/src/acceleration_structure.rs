//! `VK_KHR_acceleration_structure`. A queue builds each structure on the host, so an update is a
//! build, and scratch memory is never touched.

mod build;

use std::sync::Arc;

use ash::vk;
pub(crate) use build::{cmd_build, sizes};
use lanefold_runtime as runtime;

use crate::buffer::Buffer;
use crate::command::{Command, command};
use crate::device::{Create, Device};
use crate::error::{Error, Result};
use crate::ffi::{Array, In, Object, Out};
use crate::physical_device::properties;
use crate::query::QueryPool;

/// Its buffer need not have memory until it is used.
pub(crate) struct AccelerationStructure {
    buffer: Arc<Object<Buffer>>,
    offset: u64,
    size: u64,
}

impl Create for AccelerationStructure {
    type Info = vk::AccelerationStructureCreateInfoKHR<'static>;

    fn new(_: &Device, info: In<Self::Info>) -> Result<Self> {
        Ok(Self { buffer: get!(info.buffer).share(), offset: info.offset, size: info.size })
    }
}

impl AccelerationStructure {
    pub(crate) fn runtime(&self) -> Result<runtime::AccelerationStructure> {
        Ok(runtime::AccelerationStructure::new(&self.buffer.range(self.offset, self.size)?)?)
    }
}

pub(crate) fn address(
    _: &Object<Device>,
    info: In<vk::AccelerationStructureDeviceAddressInfoKHR>,
) -> u64 {
    get!(info.acceleration_structure).runtime().map_or(0, |it| it.address())
}

/// A clone is as compact as any copy.
pub(crate) fn cmd_copy(info: In<vk::CopyAccelerationStructureInfoKHR>) -> Result<Command> {
    let (to, from) = (get!(info.dst).runtime()?, get!(info.src).runtime()?);
    command(move |_| Ok(to.copy_from(&from)?))
}

pub(crate) fn cmd_serialize(
    info: In<vk::CopyAccelerationStructureToMemoryInfoKHR>,
) -> Result<Command> {
    let (structure, address) = (get!(info.src).runtime()?, info.field(|it| &it.dst).address());
    command(move |run| Ok(structure.serialize(address, version(run.gpu.runtime.target()))?))
}

pub(crate) fn cmd_deserialize(
    info: In<vk::CopyMemoryToAccelerationStructureInfoKHR>,
) -> Result<Command> {
    let (structure, address) = (get!(info.dst).runtime()?, info.field(|it| &it.src).address());
    command(move |_| Ok(structure.deserialize(address)?))
}

pub(crate) fn compatibility(
    device: &Object<Device>,
    info: In<vk::AccelerationStructureVersionInfoKHR>,
    out: Out<vk::AccelerationStructureCompatibilityKHR>,
) {
    out.set(match *get!(info.p_version_data) == version(device.chip.target) {
        true => vk::AccelerationStructureCompatibilityKHR::COMPATIBLE,
        false => vk::AccelerationStructureCompatibilityKHR::INCOMPATIBLE,
    });
}

/// What a serialized structure starts with: the UUIDs of the driver and of the device.
fn version(target: runtime::Target) -> [u8; 2 * vk::UUID_SIZE] {
    let uuids = [properties::driver_uuid(), properties::device_uuid(target)];
    std::array::from_fn(|index| uuids.as_flattened()[index])
}

pub(crate) fn cmd_write_properties(
    count: u32,
    structures: Array<vk::AccelerationStructureKHR>,
    ty: vk::QueryType,
    pool: &Object<QueryPool>,
    first: u32,
) -> Result<Command> {
    let property = property(ty).ok_or(Error::invalid("a structure has no such property"))?;
    let structures = structures.of(count).objects().map(|it| it.runtime());
    let (structures, pool) = (structures.collect::<Result<Vec<_>>>()?, pool.share());
    command(move |run| {
        let write = |(query, structure)| pool.0.write(query, property(structure)?);
        Ok(run.gpu.monitor.change(|| (first..).zip(&structures).try_for_each(write))?)
    })
}

type Property = fn(&runtime::AccelerationStructure) -> runtime::Result<u64>;

/// What a type of query asks of a structure, if it is about one.
pub(crate) fn property(ty: vk::QueryType) -> Option<Property> {
    use runtime::AccelerationStructure as It;
    use vk::QueryType as Type;
    Some(match ty {
        Type::ACCELERATION_STRUCTURE_COMPACTED_SIZE_KHR | Type::ACCELERATION_STRUCTURE_SIZE_KHR => {
            It::size
        }
        Type::ACCELERATION_STRUCTURE_SERIALIZATION_SIZE_KHR => It::serialized_size,
        Type::ACCELERATION_STRUCTURE_SERIALIZATION_BOTTOM_LEVEL_POINTERS_KHR => It::instance_count,
        _ => return None,
    })
}
