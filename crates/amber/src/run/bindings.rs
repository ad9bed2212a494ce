//! Binds what a pipeline's `BIND` commands name.

use std::collections::BTreeMap;

use lanefold_runtime::{
    self as runtime, Bindings, Buffer, BufferView, Descriptor, DescriptorKind, DescriptorSet,
    DescriptorSetLayout, PipelineLayout, SetBinding,
};

use super::resources::{Resources, lacks_format};
use crate::error::Result;
use crate::script::{Binding, BufferId, ImageUsage, Pipeline, Resource, Script};
use crate::texel::TexelFormat;

/// The layout that follows from the shaders serves, unless a script binds kinds that it may lack.
pub(super) fn layout(pipeline: &Pipeline) -> runtime::Result<PipelineLayout> {
    let special = [DescriptorKind::DynamicBuffer, DescriptorKind::Mutable];
    let mut sets = BTreeMap::<u32, Vec<SetBinding>>::new();
    if pipeline.bindings.values().any(|binding| special.contains(&binding.kind)) {
        for (&(set, number), Binding { kind, elements, .. }) in &pipeline.bindings {
            sets.entry(set).or_default().push(SetBinding::new(
                number,
                *kind,
                elements.len() as u32,
            ));
        }
    }
    let sets =
        sets.into_iter().map(|(set, bindings)| Ok((set, DescriptorSetLayout::new(bindings)?)));
    sets.collect::<runtime::Result<Vec<_>>>().map(PipelineLayout::new)
}

pub(super) struct Binder<'a> {
    pub(super) script: &'a Script,
    pub(super) resources: &'a Resources<'a>,
}

impl Binder<'_> {
    /// A set for each of `layout`. What the script does not bind is null, and what the layout has no
    /// place for is left out.
    pub(super) fn bind(&self, pipeline: &Pipeline, layout: &PipelineLayout) -> Result<Bindings> {
        let mut bindings = Bindings::new();
        for (number, layout) in layout.sets() {
            let set = DescriptorSet::new(&self.resources.device, layout);
            let set = set.map_err(|error| pipeline.position.error(error))?;
            let mut offsets = Vec::new();
            for place in layout.bindings() {
                let Some(binding) = pipeline.bindings.get(&(number, place.number())) else {
                    continue;
                };
                self.write(&set, place, binding).map_err(|error| binding.position.error(error))?;
                if place.kind() == DescriptorKind::DynamicBuffer {
                    offsets.extend(binding.elements.iter().map(|it| it.dynamic_offset));
                }
            }
            let bound = bindings.bind_set(number, &set, &offsets);
            bound.map_err(|error| pipeline.position.error(error))?;
        }
        Ok(bindings)
    }

    fn write(
        &self,
        set: &DescriptorSet,
        place: &SetBinding,
        bound: &Binding,
    ) -> Result<(), String> {
        let describe = |resource: &Resource| match place.kind() {
            DescriptorKind::Mutable => {
                self.descriptor(resource.kind.unwrap_or(bound.kind), resource)
            }
            kind => self.descriptor(kind, resource),
        };
        let descriptors = bound.elements.iter().take(place.count() as usize).map(describe);
        let descriptors = descriptors.collect::<Result<Vec<_>, _>>()?;
        set.write_array(place.number(), 0, descriptors).map_err(|error| error.to_string())
    }

    /// A resource as the kind of descriptor that the shader takes.
    fn descriptor(&self, kind: DescriptorKind, resource: &Resource) -> Result<Descriptor, String> {
        let id = resource.buffer.ok_or("the shader takes a buffer or an image here");
        let view = || self.resources.view(id?, resource.base_level);
        let sampler = resource.sampler.map(|id| self.script.samplers[id]);
        let sampler = sampler.ok_or("the shader takes a sampler here");
        Ok(match kind {
            DescriptorKind::Image => match resource.usage {
                ImageUsage::Sampled => Descriptor::SampledImage(view()?),
                ImageUsage::Storage => Descriptor::StorageImage(view()?),
                ImageUsage::InputAttachment => Descriptor::InputAttachment(view()?),
            },
            DescriptorKind::Sampler => Descriptor::Sampler(sampler?),
            DescriptorKind::AccelerationStructure => {
                let id =
                    resource.structure.ok_or("the shader takes an acceleration structure here")?;
                Descriptor::AccelerationStructure(self.resources.structures[id].clone())
            }
            DescriptorKind::CombinedImageSampler => {
                Descriptor::CombinedImageSampler(view()?, sampler?)
            }
            DescriptorKind::TexelBuffer => {
                let (range, buffer) = (self.range(id?, resource)?, &self.script.buffers[id?]);
                let format = buffer.ty.texel.as_ref().and_then(TexelFormat::in_runtime);
                let view = format.and_then(|format| BufferView::new(&range, format).ok());
                Descriptor::TexelBuffer(view.ok_or_else(|| lacks_format(&buffer.name))?)
            }
            DescriptorKind::DynamicBuffer => {
                let size = self.range(id?, resource)?.size();
                let before = Resource { dynamic_offset: 0, range: Some(size as u32), ..*resource };
                Descriptor::Buffer(self.range(id?, &before)?)
            }
            _ => Descriptor::Buffer(self.range(id?, resource)?),
        })
    }

    /// The part of a buffer that the shader sees.
    fn range(&self, id: BufferId, resource: &Resource) -> Result<Buffer, String> {
        let start = u64::from(resource.offset) + u64::from(resource.dynamic_offset);
        let part = match resource.range {
            Some(bytes) => self.resources.buffer(id).slice(start..start + u64::from(bytes)),
            None => self.resources.buffer(id).slice(start..),
        };
        part.map_err(|_| {
            format!("the range lies beyond the end of `{}`", self.script.buffers[id].name)
        })
    }
}
