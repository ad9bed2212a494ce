//! Descriptor heaps, in which a shader finds descriptors by their offsets.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::Descriptor;
use crate::border_color::BorderColorEntry;
use crate::buffer::Buffer;
use crate::device::Device;
use crate::element::to_bytes;
use crate::error::{Result, check_alignment, require};

/// Memory for the descriptors of `SPV_EXT_descriptor_heap`. A clone is another handle on it.
///
/// An image or a texel buffer takes 32 bytes, and any other descriptor 16.
#[derive(Clone, Debug)]
pub struct DescriptorHeap {
    buffer: Buffer,
    holdings: Arc<Mutex<BTreeMap<u64, Holding>>>,
}

/// What a descriptor keeps alive.
type Holding = (Descriptor, Option<BorderColorEntry>);

impl DescriptorHeap {
    /// A heap of `size` zeroed bytes.
    pub fn new(device: &Device, size: u64) -> Result<Self> {
        Ok(Self { buffer: Buffer::new(device, size)?, holdings: Arc::default() })
    }

    /// Its memory, in which shaders can read plain data too.
    pub fn buffer(&self) -> &Buffer {
        &self.buffer
    }

    /// Writes a descriptor at a byte offset.
    pub fn write(&self, offset: u64, descriptor: impl Into<Descriptor>) -> Result<()> {
        let (descriptor, device) = (descriptor.into(), self.buffer.device());
        check_alignment("a descriptor's offset", offset, Buffer::DESCRIPTOR_ALIGNMENT)?;
        let is_single =
            !matches!(descriptor, Descriptor::CombinedImageSampler(..) | Descriptor::Null);
        require(is_single, "a heap holds images and samplers apart, and no null descriptor")?;
        descriptor.device().map_or(Ok(()), |other| device.check_is(other))?;
        let (bytes, border_color) = match &descriptor {
            Descriptor::Sampler(sampler) => {
                sampler.descriptor(device).map(|(words, color)| (to_bytes(&words), color))?
            }
            resource => (to_bytes(&resource.resource_words()?), None),
        };
        self.buffer.write_bytes(offset, &bytes)?;
        let mut holdings = self.holdings.lock().unwrap_or_else(PoisonError::into_inner);
        holdings.insert(offset, (descriptor, border_color));
        Ok(())
    }
}
