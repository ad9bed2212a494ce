//! Writes and copies of descriptors.

use ash::vk::{self, DescriptorType as Type};
use lanefold_runtime::{self as runtime, Descriptor};

use super::DescriptorSetLayout;
use crate::device::Device;
use crate::error::Result;
use crate::ffi::{Array, In, Object};

/// A write that holds nothing of the program's, so that a command buffer can keep it.
pub(crate) struct Write {
    pub(super) binding: u32,
    pub(super) first: u32,
    pub(super) contents: Contents,
}

pub(super) enum Contents {
    Descriptors(Vec<Descriptor>),
    /// Those of an inline uniform block.
    Bytes(Vec<u8>),
}

/// What describes each element of a write.
pub(super) enum Source {
    Image,
    TexelBuffer,
    Buffer,
    AccelerationStructure,
    Byte,
}

impl Source {
    pub(super) fn of(ty: Type) -> Self {
        match ty {
            Type::SAMPLER | Type::COMBINED_IMAGE_SAMPLER => Self::Image,
            Type::SAMPLED_IMAGE | Type::STORAGE_IMAGE | Type::INPUT_ATTACHMENT => Self::Image,
            Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => Self::TexelBuffer,
            Type::INLINE_UNIFORM_BLOCK => Self::Byte,
            Type::ACCELERATION_STRUCTURE_KHR => Self::AccelerationStructure,
            _ => Self::Buffer,
        }
    }
}

impl Write {
    pub(crate) fn new(
        layout: &DescriptorSetLayout,
        write: In<vk::WriteDescriptorSet>,
    ) -> Result<Self> {
        let (binding, ty) = (write.dst_binding, write.descriptor_type);
        let contents = match Source::of(ty) {
            Source::Image => Contents::Descriptors(
                (get!(write.p_image_info[descriptor_count]).iter())
                    .map(|it| image(ty, layout.has_immutable_samplers(binding), it))
                    .collect(),
            ),
            Source::TexelBuffer => Contents::Descriptors(
                get!(write.p_texel_buffer_view[descriptor_count])
                    .iter()
                    .map(texel_buffer)
                    .collect(),
            ),
            Source::Buffer => Contents::Descriptors(
                get!(write.p_buffer_info[descriptor_count])
                    .iter()
                    .map(buffer)
                    .collect::<Result<_>>()?,
            ),
            Source::AccelerationStructure => {
                let given =
                    write.next::<vk::WriteDescriptorSetAccelerationStructureKHR>().into_iter();
                let all = given.flat_map(|it| {
                    get!(it.p_acceleration_structures[acceleration_structure_count]).iter()
                });
                Contents::Descriptors(all.map(structure).collect::<Result<_>>()?)
            }
            Source::Byte => {
                let block = write.next::<vk::WriteDescriptorSetInlineUniformBlock>();
                let bytes = block.map(|it| it.field(|it| &it.p_data).bytes(it.data_size as usize));
                Contents::Bytes(bytes.unwrap_or_default().to_vec())
            }
        };
        Ok(Self { binding, first: write.dst_array_element, contents })
    }

    pub(crate) fn apply(&self, set: &runtime::DescriptorSet) -> Result {
        Ok(match &self.contents {
            Contents::Descriptors(all) => {
                set.write_array(self.binding, self.first, all.iter().cloned())
            }
            Contents::Bytes(bytes) => set.write_inline(self.binding, self.first, bytes),
        }?)
    }
}

pub(super) fn image(ty: Type, is_immutable: bool, info: In<vk::DescriptorImageInfo>) -> Descriptor {
    let takes_sampler = matches!(ty, Type::SAMPLER | Type::COMBINED_IMAGE_SAMPLER) && !is_immutable;
    let sampler = takes_sampler.then(|| get!(info.sampler?)).flatten().map(|it| it.0);
    let view =
        (ty != Type::SAMPLER).then(|| get!(info.image_view?)).flatten().map(|it| it.0.clone());
    match (ty, view, sampler) {
        (Type::SAMPLER, _, Some(sampler)) => Descriptor::Sampler(sampler),
        (_, None, _) => Descriptor::Null,
        (_, Some(view), Some(sampler)) => Descriptor::CombinedImageSampler(view, sampler),
        (Type::STORAGE_IMAGE, Some(view), None) => Descriptor::StorageImage(view),
        (Type::INPUT_ATTACHMENT, Some(view), None) => Descriptor::InputAttachment(view),
        (_, Some(view), None) => Descriptor::SampledImage(view),
    }
}

pub(super) fn texel_buffer(view: In<vk::BufferView>) -> Descriptor {
    view.optional().map_or(Descriptor::Null, |view| (&view.0).into())
}

pub(super) fn buffer(info: In<vk::DescriptorBufferInfo>) -> Result<Descriptor> {
    let Some(buffer) = get!(info.buffer?) else { return Ok(Descriptor::Null) };
    buffer.range(info.offset, info.range).map(Descriptor::Buffer)
}

pub(super) fn structure(handle: In<vk::AccelerationStructureKHR>) -> Result<Descriptor> {
    handle
        .optional()
        .map_or(Ok(Descriptor::Null), |it| it.runtime().map(Descriptor::AccelerationStructure))
}

pub(crate) fn update(
    device: &Object<Device>,
    write_count: u32,
    writes: Array<vk::WriteDescriptorSet>,
    copy_count: u32,
    copies: Array<vk::CopyDescriptorSet>,
) {
    let write = |it: In<vk::WriteDescriptorSet>| {
        let set = get!(it.dst_set);
        Write::new(&set.layout, it)?.apply(&set.runtime)
    };
    let copy = |it: In<vk::CopyDescriptorSet>| {
        let (to, from) =
            ((it.dst_binding, it.dst_array_element), (it.src_binding, it.src_array_element));
        Ok(get!(it.dst_set).runtime.copy(
            to,
            &get!(it.src_set).runtime,
            from,
            it.descriptor_count,
        )?)
    };
    let written = writes.of(write_count).iter().try_for_each(write);
    let copied = written.and_then(|()| copies.of(copy_count).iter().try_for_each(copy));
    copied.unwrap_or_else(|error| device.gpu.lose(error));
}
