//! Descriptor update templates: writes whose elements lie in a structure of the program's.

use ash::vk;

use super::update::{self, Contents, Source};
use super::{DescriptorSet, DescriptorSetLayout, Write};
use crate::device::{Create, Device};
use crate::error::Result;
use crate::ffi::{In, Object, UserData};

pub(crate) struct DescriptorUpdateTemplate {
    entries: Vec<vk::DescriptorUpdateTemplateEntry>,
    /// It counts only for push descriptors.
    pub(crate) bind_point: vk::PipelineBindPoint,
}

impl Create for DescriptorUpdateTemplate {
    type Info = vk::DescriptorUpdateTemplateCreateInfo<'static>;

    fn new(_: &Device, info: In<Self::Info>) -> Result<Self> {
        let entries =
            get!(info.p_descriptor_update_entries[descriptor_update_entry_count]).to_vec();
        Ok(Self { entries, bind_point: info.pipeline_bind_point })
    }
}

impl DescriptorUpdateTemplate {
    pub(crate) fn writes(
        &self,
        layout: &DescriptorSetLayout,
        data: &UserData,
    ) -> Result<Vec<Write>> {
        self.entries.iter().map(|entry| write(entry, layout, data)).collect()
    }
}

fn write(
    entry: &vk::DescriptorUpdateTemplateEntry,
    layout: &DescriptorSetLayout,
    data: &UserData,
) -> Result<Write> {
    let (binding, ty, count) = (entry.dst_binding, entry.descriptor_type, entry.descriptor_count);
    let offsets = |stride| (0..count as usize).map(move |index| entry.offset + index * stride);
    let image = |info: In<_>| update::image(ty, layout.has_immutable_samplers(binding), info);
    let elements = offsets(entry.stride);
    let contents = match Source::of(ty) {
        Source::Image => Contents::Descriptors(elements.map(|at| data.with(at, image)).collect()),
        Source::TexelBuffer => {
            Contents::Descriptors(elements.map(|at| data.with(at, update::texel_buffer)).collect())
        }
        Source::Buffer => Contents::Descriptors(
            elements.map(|at| data.with(at, update::buffer)).collect::<Result<_>>()?,
        ),
        Source::AccelerationStructure => Contents::Descriptors(
            elements.map(|at| data.with(at, update::structure)).collect::<Result<_>>()?,
        ),
        Source::Byte => Contents::Bytes(offsets(1).map(|at| data.with(at, |it| *it)).collect()),
    };
    Ok(Write { binding, first: entry.dst_array_element, contents })
}

pub(crate) fn update(
    device: &Object<Device>,
    set: &Object<DescriptorSet>,
    template: &Object<DescriptorUpdateTemplate>,
    data: UserData,
) {
    let writes = template.writes(&set.layout, &data);
    let written = writes.and_then(|all| all.iter().try_for_each(|it| it.apply(&set.runtime)));
    written.unwrap_or_else(|error| device.gpu.lose(error));
}
