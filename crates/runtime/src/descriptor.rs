//! Descriptors: how shaders are given buffers, images and samplers.
//!
//! A [`DescriptorSetLayout`] says where each binding lies. A [`DescriptorSet`] is device memory with
//! that layout, which holds the hardware's own words. [`Bindings`] gathers the sets, and all else
//! that a command takes from outside its pipeline.

mod bindings;
mod heap;
mod holdings;
mod layout;
mod set;

pub use bindings::Bindings;
pub(crate) use bindings::BoundVertexBuffer;
pub use heap::DescriptorHeap;
pub use layout::{DescriptorSetLayout, SetBinding};
pub use set::DescriptorSet;

use lanefold_object::DescriptorKind;

use crate::acceleration::AccelerationStructure;
use crate::buffer::{Buffer, BufferView};
use crate::device::Device;
use crate::error::Result;
use crate::image::{ImageUsage, ImageView};
use crate::sampler::Sampler;

/// What one element of a binding names. A set keeps it alive until it is overwritten.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Descriptor {
    /// Nothing. Its size is zero. A buffer reads as zero, and so does a texel if the device
    /// [allows that](crate::DeviceBuilder::null_descriptors). A sampler stays as it is.
    Null,
    /// A uniform or storage buffer, with or without a dynamic offset.
    Buffer(Buffer),
    /// A uniform or storage texel buffer.
    TexelBuffer(BufferView),
    /// A sampled image, or only the image of a combined image and sampler.
    SampledImage(ImageView),
    /// A storage image.
    StorageImage(ImageView),
    /// An input attachment. Under multiview each view reads its own layer.
    InputAttachment(ImageView),
    /// A sampler, or only the sampler of a combined image and sampler.
    Sampler(Sampler),
    /// An image with its sampler.
    CombinedImageSampler(ImageView, Sampler),
    /// An acceleration structure of the top level.
    AccelerationStructure(AccelerationStructure),
}

impl Descriptor {
    /// Whether a binding of this kind can hold it.
    pub fn fits(&self, kind: DescriptorKind) -> bool {
        use DescriptorKind as Kind;
        match self {
            Self::Null => true,
            Self::Buffer(_) => matches!(kind, Kind::Buffer | Kind::DynamicBuffer | Kind::Mutable),
            Self::TexelBuffer(_) => matches!(kind, Kind::TexelBuffer | Kind::Mutable),
            Self::SampledImage(_) | Self::StorageImage(_) | Self::InputAttachment(_) => {
                matches!(kind, Kind::Image | Kind::CombinedImageSampler | Kind::Mutable)
            }
            Self::Sampler(_) => {
                matches!(kind, Kind::Sampler | Kind::CombinedImageSampler | Kind::Mutable)
            }
            Self::AccelerationStructure(_) => {
                matches!(kind, Kind::AccelerationStructure | Kind::Mutable)
            }
            // A module may declare only one half. A mutable binding has room only for the image.
            Self::CombinedImageSampler(..) => matches!(
                kind,
                Kind::CombinedImageSampler | Kind::Image | Kind::Sampler | Kind::Mutable
            ),
        }
    }

    /// The hardware's words for all of it but a sampler.
    fn resource_words(&self) -> Result<Vec<u32>> {
        Ok(match self {
            Self::Null | Self::Sampler(_) => Vec::new(),
            Self::Buffer(buffer) => buffer.descriptor()?.into(),
            Self::TexelBuffer(view) => view.descriptor().into(),
            Self::SampledImage(view) | Self::CombinedImageSampler(view, _) => {
                view.descriptor(ImageUsage::Sampled)?.into()
            }
            Self::StorageImage(view) => view.descriptor(ImageUsage::Storage)?.into(),
            Self::InputAttachment(view) => {
                view.descriptor(ImageUsage::InputAttachment { layer: 0 })?.into()
            }
            Self::AccelerationStructure(it) => {
                vec![it.address() as u32, (it.address() >> u32::BITS) as u32]
            }
        })
    }

    fn device(&self) -> Option<&Device> {
        match self {
            Self::AccelerationStructure(structure) => Some(structure.buffer().device()),
            Self::Null | Self::Sampler(_) => None,
            Self::Buffer(buffer) => Some(buffer.device()),
            Self::TexelBuffer(view) => Some(view.buffer().device()),
            Self::SampledImage(view)
            | Self::StorageImage(view)
            | Self::InputAttachment(view)
            | Self::CombinedImageSampler(view, _) => Some(view.image().device()),
        }
    }

    fn sampler(&self) -> Option<&Sampler> {
        match self {
            Self::Sampler(sampler) | Self::CombinedImageSampler(_, sampler) => Some(sampler),
            _ => None,
        }
    }
}

impl From<&Buffer> for Descriptor {
    fn from(buffer: &Buffer) -> Self {
        Self::Buffer(buffer.clone())
    }
}

impl From<&BufferView> for Descriptor {
    fn from(view: &BufferView) -> Self {
        Self::TexelBuffer(view.clone())
    }
}

impl From<&AccelerationStructure> for Descriptor {
    fn from(structure: &AccelerationStructure) -> Self {
        Self::AccelerationStructure(structure.clone())
    }
}

impl From<Sampler> for Descriptor {
    fn from(sampler: Sampler) -> Self {
        Self::Sampler(sampler)
    }
}
