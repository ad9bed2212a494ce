//! Gives a shader what its metadata asks for: descriptor sets, push constants and arguments.

use std::rc::Rc;

use lanefold_emu::{Memory, Program};
use lanefold_isa::descriptor::{
    BufferDescriptor, Filter, Format, ImageDescriptor, ImageField, ImageType, SamplerDescriptor,
    Swizzle,
};
use lanefold_isa::{Generation, Quirk};
use lanefold_object::{
    self as object, ArgumentKind, BufferName, DescriptorKind, Interface, SetLayout, UserData,
};

use super::Run;
use super::shaders::ShaderVariant;
use crate::error::{Position, Result};
use crate::script::{Buffer, BufferId, Pipeline, Resource};
use crate::texel::TexelFormat;

/// A shader, with all that it is launched with.
pub(super) struct Launch {
    pub(super) program: Rc<Program>,
    pub(super) user_data: Vec<u32>,
    /// Under the HSA ABI.
    pub(super) arguments: Vec<u8>,
}

impl Run<'_> {
    /// Compiles a shader if need be, and puts its tables in device memory.
    pub(super) fn launch(
        &mut self,
        position: Position,
        variant: ShaderVariant,
        vertex_buffers: &[u32],
        groups: [u32; 3],
    ) -> Result<Launch> {
        let program = self.shaders.program(&mut self.device, variant)?;
        let (interface, pipeline) =
            (&program.metadata().interface, &self.script.pipelines[variant.pipeline]);
        let constants = self.push_constants(pipeline, interface);
        let null = self.null_buffer(position, program.metadata().workarounds.null_buffer_bytes)?;
        let set = |this: &Self, set| this.descriptor_set(pipeline, interface, set, null);
        let mut user_data = Vec::new();
        for sgpr in &interface.user_sgprs {
            let table = match sgpr.content {
                UserData::DescriptorSet(number) => set(self, number)?,
                UserData::DescriptorSetTable => self.set_table(position, interface, set)?,
                UserData::DynamicBuffers => {
                    self.descriptors(pipeline, &interface.sets, true, null)?
                }
                UserData::PushConstants => constants.clone(),
                UserData::VertexBuffers => vertex_buffers.to_vec(),
                UserData::PushConstantWord(offset) => {
                    user_data.push(constants.get(offset as usize / 4).copied().unwrap_or(0));
                    continue;
                }
                UserData::ViewIndex => {
                    user_data.push(pipeline.view_index);
                    continue;
                }
                UserData::WorkgroupCount(axis) => {
                    user_data.push(groups[axis as usize]);
                    continue;
                }
                UserData::ScratchDescriptor => {
                    let lanes = program.metadata().wave.lanes();
                    user_data.extend(
                        BufferDescriptor::scratch(self.generation(), Memory::SCRATCH_RING, lanes)
                            .words(),
                    );
                    continue;
                }
                UserData::ScratchAddress => {
                    user_data
                        .extend([Memory::SCRATCH_RING as u32, (Memory::SCRATCH_RING >> 32) as u32]);
                    continue;
                }
                // These are zero, or the device's to fill in.
                other => {
                    user_data.extend((0..other.dwords()).map(|_| 0));
                    continue;
                }
            };
            user_data.extend(self.upload(position, &table)?);
        }
        let arguments = self.arguments(pipeline, interface, &constants)?;
        Ok(Launch { program, user_data, arguments })
    }

    /// The two words of the address of a table. Equal tables share their memory.
    pub(super) fn upload(&mut self, position: Position, words: &[u32]) -> Result<[u32; 2]> {
        let address = match self.tables.get(words) {
            Some(&address) => address,
            None => {
                let address = self.device.memory_mut().upload(&to_bytes(words));
                *self
                    .tables
                    .entry(words.to_vec())
                    .or_insert(address.map_err(|it| position.error(it))?)
            }
        };
        Ok([address as u32, (address >> u32::BITS) as u32])
    }

    /// The descriptor of a buffer that is not bound, with so many readable bytes behind it.
    fn null_buffer(&mut self, position: Position, bytes: u32) -> Result<[u32; 4]> {
        if bytes == 0 {
            return Ok([0; 4]);
        }
        let [low, high] = self.upload(position, &vec![u32::MAX; bytes.div_ceil(4) as usize])?;
        Ok([low, high, 0, 0])
    }

    fn push_constants(&self, pipeline: &Pipeline, interface: &Interface) -> Vec<u32> {
        let given = pipeline.push_constants.map_or(Vec::new(), |buffer| self.bytes(buffer));
        let byte = |offset: usize| given.get(offset).copied().unwrap_or(0);
        let word =
            |offset: usize| u32::from_le_bytes(std::array::from_fn(|index| byte(offset + index)));
        (0..interface.push_constant_bytes as usize).step_by(4).map(word).collect()
    }

    fn set_table(
        &mut self,
        position: Position,
        interface: &Interface,
        descriptor_set: impl Fn(&Self, u32) -> Result<Vec<u32>>,
    ) -> Result<Vec<u32>> {
        let mut table = Vec::new();
        for layout in &interface.sets {
            let set = descriptor_set(self, layout.set)?;
            write_at(&mut table, 2 * layout.set as usize, &self.upload(position, &set)?);
        }
        Ok(table)
    }

    fn descriptor_set(
        &self,
        pipeline: &Pipeline,
        interface: &Interface,
        set: u32,
        null_buffer: [u32; 4],
    ) -> Result<Vec<u32>> {
        let layout = interface.sets.iter().find(|layout| layout.set == set);
        self.descriptors(pipeline, layout.map_or(&[], std::slice::from_ref), false, null_buffer)
    }

    /// The dynamic descriptors of some sets, or else the others. Those not bound are null.
    fn descriptors(
        &self,
        pipeline: &Pipeline,
        layouts: &[SetLayout],
        dynamic: bool,
        null_buffer: [u32; 4],
    ) -> Result<Vec<u32>> {
        let mut table = Vec::new();
        let entries =
            layouts.iter().flat_map(|layout| layout.bindings.iter().map(|it| (layout.set, it)));
        for (set, entry) in
            entries.filter(|(_, it)| (it.kind == DescriptorKind::DynamicBuffer) == dynamic)
        {
            let &object::Binding { kind, offset, stride, count, .. } = entry;
            write_at(&mut table, entry.end() as usize / 4, &[]);
            let binding = pipeline.bindings.get(&(set, entry.binding));
            if matches!(
                kind,
                DescriptorKind::Buffer | DescriptorKind::DynamicBuffer | DescriptorKind::Mutable
            ) {
                for index in binding.map_or(0, |it| it.elements.len() as u32)..count {
                    write_at(&mut table, (offset + index * stride) as usize / 4, &null_buffer);
                }
            }
            let Some(binding) = binding else { continue };
            for (index, resource) in (0..count).zip(&binding.elements) {
                let kind = match kind {
                    DescriptorKind::Mutable => mutable_kind(resource.kind.unwrap_or(binding.kind)),
                    _ => kind,
                };
                let words = self
                    .descriptor(kind, resource)
                    .map_err(|error| binding.position.error(error))?;
                write_at(&mut table, (offset + index * stride) as usize / 4, &words);
            }
        }
        Ok(table)
    }

    fn descriptor(&self, kind: DescriptorKind, resource: &Resource) -> Result<Vec<u32>, String> {
        let generation = self.generation();
        Ok(match kind {
            DescriptorKind::Image => self.image(resource)?.words().into(),
            DescriptorKind::Sampler => self.sampler(resource)?.words().into(),
            DescriptorKind::CombinedImageSampler => {
                [&self.image(resource)?.words()[..], &self.sampler(resource)?.words()].concat()
            }
            DescriptorKind::TexelBuffer => {
                let (address, bytes) = self.range(resource)?;
                let buffer = &self.script.buffers[buffer_of(resource)?];
                let (format, swizzle) = self.hardware_format(
                    &buffer.name,
                    buffer.ty.texel.as_ref(),
                    Format::buffer_code,
                )?;
                let stride = format.data().bytes();
                let texels =
                    BufferDescriptor::structured(generation, address, stride, bytes / stride);
                texels.with_format(format, swizzle).words().into()
            }
            _ => {
                let (address, bytes) = self.range(resource)?;
                BufferDescriptor::rounded(generation, address, bytes).words().into()
            }
        })
    }

    /// The address and size of the part of a buffer that is bound.
    fn range(&self, resource: &Resource) -> Result<(u64, u32), String> {
        let id = buffer_of(resource)?;
        let buffer = &self.script.buffers[id];
        let start = resource.offset.saturating_add(resource.dynamic_offset);
        let rest = (buffer.bytes() as u32).checked_sub(start);
        let bytes = rest
            .and_then(|rest| resource.range.map_or(Some(rest), |it| (it <= rest).then_some(it)));
        let bytes =
            bytes.ok_or_else(|| format!("the range lies beyond the end of `{}`", buffer.name))?;
        Ok((self.addresses[id] + u64::from(start), bytes))
    }

    fn image(&self, resource: &Resource) -> Result<ImageDescriptor, String> {
        let id = buffer_of(resource)?;
        let buffer @ Buffer { name, shape, .. } = &self.script.buffers[id];
        let extent = shape
            .extent
            .ok_or_else(|| format!("the shader takes an image, which `{name}` is not"))?;
        if resource.base_level >= shape.levels {
            return Err(format!("`{name}` has no mip level {}", resource.base_level));
        }
        let (format, swizzle) = self.image_format(buffer)?;
        let is_row = shape.ty == ImageType::D1 && !self.device.target().has(Quirk::Image1dAs2d);
        let [single, arrayed] = match shape.ty {
            ImageType::D3 | ImageType::Cube => [shape.ty; 2],
            _ if is_row => [ImageType::D1, ImageType::D1Array],
            _ if shape.samples > 1 => [ImageType::D2Multisample, ImageType::D2MultisampleArray],
            _ => [ImageType::D2, ImageType::D2Array],
        };
        let ty = match shape.array {
            _ if resource.is_storage && shape.ty == ImageType::Cube => ImageType::D2Array,
            Some(_) => arrayed,
            None => single,
        };
        let mut image = ImageDescriptor::new(self.generation(), self.addresses[id], ty, extent)
            .with_format(format, swizzle);
        if ty != ImageType::D3 {
            image = image.with_layers(0..=shape.layers() - 1);
        }
        // Drivers let stores be compressed, though some chips then load wrongly.
        image = image.with(ImageField::WriteCompress, resource.is_storage.into());
        Ok(match shape.samples {
            1 => image.with_levels(resource.base_level..=shape.levels - 1),
            samples => image.with_samples(samples),
        })
    }

    fn sampler(&self, resource: &Resource) -> Result<SamplerDescriptor, String> {
        let sampler =
            self.script.samplers[resource.sampler.ok_or("the shader takes a sampler here")?];
        Ok(SamplerDescriptor::new(self.generation())
            .with_address_modes(sampler.address_modes)
            .with_filters(sampler.mag_filter, sampler.min_filter, Some(sampler.mip_filter))
            .with_truncation([sampler.mag_filter, sampler.min_filter] == [Filter::Nearest; 2])
            .with_lod_bias(sampler.lod_bias)
            .with_lod_range(sampler.lod_range)
            .with_compare_op(sampler.compare)
            .with_border_color(sampler.border)
            .with_unnormalized(sampler.unnormalized))
    }

    /// An image's format. One of three components, which a script pads, gets an unused fourth.
    pub(super) fn image_format(&self, buffer: &Buffer) -> Result<(Format, Swizzle), String> {
        let padded = buffer.ty.texel.as_ref().map(|texel| texel.padded(buffer.ty.stride()));
        self.hardware_format(&buffer.name, padded.as_ref(), Format::image_code)
    }

    /// A buffer's format, if `code` has a number for it.
    fn hardware_format(
        &self,
        name: &str,
        texel: Option<&TexelFormat>,
        code: fn(Format, Generation) -> Option<u32>,
    ) -> Result<(Format, Swizzle), String> {
        let format = texel.and_then(TexelFormat::hardware);
        format
            .filter(|&(format, _)| code(format, self.generation()).is_some())
            .ok_or_else(|| format!("the hardware lacks the format of `{name}` for this use"))
    }

    pub(super) fn generation(&self) -> Generation {
        self.device.target().generation()
    }

    /// The argument block of a kernel. A buffer that is not bound has a null pointer.
    fn arguments(
        &self,
        pipeline: &Pipeline,
        interface: &Interface,
        constants: &[u32],
    ) -> Result<Vec<u8>> {
        let range = |name: BufferName| {
            let Some(binding) = pipeline.bindings.get(&(name.set, name.binding)) else {
                return Ok((0, 0));
            };
            let range = binding.elements.get(name.element as usize).map(|it| self.range(it));
            range.unwrap_or(Ok((0, 0))).map_err(|error| binding.position.error(error))
        };
        let mut block = vec![0; interface.argument_bytes() as usize];
        for argument in &interface.arguments {
            let bytes = match argument.kind {
                ArgumentKind::Buffer(name) => range(name)?.0.to_le_bytes().into(),
                ArgumentKind::BufferSize(name) => u64::from(range(name)?.1).to_le_bytes().into(),
                ArgumentKind::PushConstants => to_bytes(constants),
                _ => continue,
            };
            write_at(
                &mut block,
                argument.offset as usize,
                &bytes[..bytes.len().min(argument.bytes as usize)],
            );
        }
        Ok(block)
    }
}

/// What a mutable descriptor holds of a resource. It has no room for an image's sampler.
fn mutable_kind(bound: DescriptorKind) -> DescriptorKind {
    if bound == DescriptorKind::CombinedImageSampler { DescriptorKind::Image } else { bound }
}

fn buffer_of(resource: &Resource) -> Result<BufferId, &'static str> {
    resource.buffer.ok_or("the shader takes a buffer or an image here, not a sampler")
}

/// Writes `items` at `index`, and lengthens the table as far as that needs.
pub(super) fn write_at<T: Copy + Default>(table: &mut Vec<T>, index: usize, items: &[T]) {
    table.resize(table.len().max(index + items.len()), T::default());
    table[index..][..items.len()].copy_from_slice(items);
}

fn to_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().copied().flat_map(u32::to_le_bytes).collect()
}
