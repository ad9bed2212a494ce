//! Pipeline caches, whose data is only a header.
//!
//! Every pipeline is compiled afresh. That takes about a millisecond, and its statistics, its
//! listing and the source lines of its faults all come from the compilation.

use ash::vk;

use crate::device::{Create, Device};
use crate::error::{Result, require};
use crate::ffi::{Array, In, Object, OutArray};
use crate::physical_device::properties;

pub(crate) struct PipelineCache;

impl Create for PipelineCache {
    type Info = vk::PipelineCacheCreateInfo<'static>;

    fn new(_: &Device, _: In<Self::Info>) -> Result<Self> {
        Ok(Self)
    }
}

pub(crate) fn data(
    device: &Object<Device>,
    _: &Object<PipelineCache>,
    size: &mut usize,
    data: OutArray<u8>,
) -> Result {
    const BYTES: usize = size_of::<vk::PipelineCacheHeaderVersionOne>();
    let has_room = data.is_null() || *size >= BYTES;
    *size = if has_room { BYTES } else { 0 };
    if has_room && !data.is_null() {
        let chip = properties::core(device.chip);
        let version = vk::PipelineCacheHeaderVersion::ONE.as_raw().cast_unsigned();
        let words = [BYTES as u32, version, chip.vendor_id, chip.device_id];
        data.fill(words.into_iter().flat_map(u32::to_le_bytes).chain(chip.pipeline_cache_uuid));
    }
    require(has_room, vk::Result::INCOMPLETE)
}

pub(crate) fn merge(
    _: &Object<Device>,
    _: &Object<PipelineCache>,
    _: u32,
    _: Array<vk::PipelineCache>,
) -> Result {
    Ok(())
}
