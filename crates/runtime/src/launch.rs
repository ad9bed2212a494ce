//! What a shader is launched with: its user SGPRs, and the tables that they point to.
//!
//! This is the one place that fills them. It goes by the shader's metadata alone, as
//! `docs/abi-vulkan.md` and `docs/abi-hsa.md` describe it. Each table is an allocation of its own
//! that lives for one launch, so a shader that reads beyond it is caught. The entries of a set that
//! the shader does not use stay zero.

use std::sync::Arc;

use lanefold_emu::{Allocation, Framebuffer, Memory};
use lanefold_isa::descriptor::BufferDescriptor;
use lanefold_object::{ArgumentKind, BufferName, Interface, Metadata, SetLayout, UserData};

use crate::descriptor::{Bindings, DescriptorHeap, DescriptorSet};
use crate::device::Device;
use crate::element::to_bytes;
use crate::error::{Error, Result, check_range};
use crate::pipeline::{Executable, PipelineLayout, RayLaunch};
use crate::rings;
use crate::transform_feedback::Capture;

/// The most samples that a pixel has. A shader may ask for the position of any.
const MAX_SAMPLES: u64 = 8;

/// Far more than any HSA runtime allows.
const MAX_ARGUMENT_BYTES: u32 = 1 << 20;

/// All that user SGPRs can be asked to tell. What a kind of launch lacks is zero.
#[derive(Clone, Copy)]
pub(crate) struct Launch<'a> {
    pub(crate) device: &'a Device,
    /// The pipeline's, which is known to serve its shaders.
    pub(crate) layout: &'a PipelineLayout,
    pub(crate) bindings: &'a Bindings,
    pub(crate) workgroups: [u32; 3],
    /// The descriptors that the vertex shader fetches through.
    pub(crate) vertex_buffers: &'a [[u32; 4]],
    pub(crate) base_vertex: u32,
    pub(crate) base_instance: u32,
    pub(crate) draw_index: u32,
    pub(crate) view_index: u32,
    /// The layer of the attachments that the view is drawn to.
    pub(crate) view_layer: u32,
    pub(crate) samples: u32,
    /// The word of `UserData::PrimitiveState`.
    pub(crate) primitive_state: u32,
    pub(crate) capture: Option<&'a Capture>,
    pub(crate) rays: Option<&'a RayLaunch>,
}

/// The words of a shader's user SGPRs, and the tables that must live while it runs.
#[derive(Default)]
pub(crate) struct UserSgprs {
    pub(crate) words: Vec<u32>,
    tables: Vec<Arc<Allocation>>,
}

impl UserSgprs {
    fn push_address(&mut self, address: u64) {
        self.words.extend([address as u32, (address >> u32::BITS) as u32]);
    }

    fn push_table(&mut self, table: Allocation) {
        let address = self.keep(table.into());
        self.push_address(address);
    }

    fn keep(&mut self, table: Arc<Allocation>) -> u64 {
        self.tables.push_mut(table).address()
    }
}

impl<'a> Launch<'a> {
    pub(crate) fn new(
        device: &'a Device,
        layout: &'a PipelineLayout,
        bindings: &'a Bindings,
    ) -> Self {
        Self {
            device,
            layout,
            bindings,
            workgroups: [0; 3],
            vertex_buffers: &[],
            base_vertex: 0,
            base_instance: 0,
            draw_index: 0,
            view_index: 0,
            view_layer: 0,
            samples: 0,
            primitive_state: 0,
            capture: None,
            rays: None,
        }
    }

    fn heap_address(&self, heap: &Option<DescriptorHeap>) -> Result<u64> {
        let heap = heap.as_ref().ok_or(Error::Invalid("a descriptor heap is not bound"))?;
        self.device.check_is(heap.buffer().device()).map(|()| heap.buffer().address())
    }

    /// The user SGPRs of one of a shader's programs, under the Vulkan ABI.
    #[deny(clippy::wildcard_enum_match_arm, reason = "a new kind of user data must be seen to")]
    pub(crate) fn user_sgprs(&self, shader: &Executable, metadata: &Metadata) -> Result<UserSgprs> {
        let (interface, generation) = (&metadata.interface, self.device.generation());
        let mut sgprs = UserSgprs::default();
        for sgpr in &interface.user_sgprs {
            match sgpr.content {
                UserData::ScratchDescriptor => {
                    let (ring, lanes) = (Memory::SCRATCH_RING, metadata.wave.lanes());
                    sgprs.words.extend(BufferDescriptor::scratch(generation, ring, lanes).words());
                }
                UserData::ScratchAddress => sgprs.push_address(Memory::SCRATCH_RING),
                UserData::ScratchSize => sgprs.words.push(metadata.usage.scratch_bytes_per_lane),
                UserData::DescriptorSet(number) => {
                    let set = match interface.sets.iter().find(|layout| layout.set == number) {
                        Some(layout) => self.compatible_set(layout)?,
                        None => self.set(number)?,
                    };
                    let address = self.set_address(set, &mut sgprs)?;
                    sgprs.push_address(address);
                }
                UserData::DescriptorSetTable => {
                    let table = self.set_table(interface, &mut sgprs)?;
                    sgprs.push_table(table);
                }
                UserData::DynamicBuffers => sgprs.push_table(self.dynamic_buffers(shader)?),
                UserData::PushConstants => {
                    let bytes = interface.push_constant_bytes.into();
                    sgprs.push_table(self.table(&self.bindings.push_constants, bytes)?);
                }
                UserData::PushConstantWord(offset) => sgprs.words.push(self.push_constant(offset)),
                UserData::WorkgroupCount(axis) => {
                    sgprs.words.push(self.workgroups.get(axis as usize).copied().unwrap_or(0));
                }
                UserData::VertexBuffers => {
                    sgprs.push_table(self.table(&to_bytes(self.vertex_buffers), 0)?);
                }
                UserData::BaseVertex => sgprs.words.push(self.base_vertex),
                UserData::BaseInstance => sgprs.words.push(self.base_instance),
                UserData::DrawIndex => sgprs.words.push(self.draw_index),
                UserData::ViewIndex => sgprs.words.push(self.view_index),
                UserData::AttributeRing => {
                    sgprs.words.extend(rings::attribute_ring(generation, interface))
                }
                UserData::Rings => {
                    let table = rings::table(generation, interface, self.capture);
                    sgprs.push_table(self.table(&to_bytes(&table), 0)?);
                }
                UserData::PrimitiveState => sgprs.words.push(self.primitive_state),
                UserData::StreamoutCounters => {
                    sgprs.push_address(self.capture.map_or(0, |it| it.counters.address()))
                }
                UserData::TaskPayloadRing => sgprs.push_address(Memory::TASK_PAYLOAD_RING),
                UserData::SamplePositions => {
                    let positions = Framebuffer::sample_locations(self.samples).unwrap_or_default();
                    let bytes = MAX_SAMPLES * size_of::<[f32; 2]>() as u64;
                    sgprs.push_table(self.table(&to_bytes(positions), bytes)?);
                }
                UserData::RayLaunch => {
                    let rays =
                        self.rays.ok_or(Error::Invalid("the shader needs a launch of rays"))?;
                    sgprs.push_table(self.table(&rays.to_bytes(), 0)?);
                }
                UserData::ResourceHeap => {
                    sgprs.push_address(self.heap_address(&self.bindings.resource_heap)?)
                }
                UserData::SamplerHeap => {
                    sgprs.push_address(self.heap_address(&self.bindings.sampler_heap)?)
                }
                UserData::Padding | UserData::TaskRingEntry => sgprs.words.push(0),
                UserData::DispatchPacket
                | UserData::Queue
                | UserData::Arguments
                | UserData::DispatchId => {
                    return Err(Error::Invalid("only an HSA kernel has HSA's user SGPRs"));
                }
                _ => return Err(Error::Invalid("the shader takes user data of an unknown kind")),
            }
        }
        Ok(sgprs)
    }

    /// The argument block of an HSA kernel, whose user SGPRs the command processor fills. A buffer
    /// that is null, or that the pipeline's layout has no place for, has a null pointer.
    pub(crate) fn kernel_arguments(&self, interface: &Interface) -> Result<Vec<u8>> {
        check_range("bytes of arguments", 0, interface.argument_bytes(), MAX_ARGUMENT_BYTES)?;
        let range = |name @ BufferName { set, binding, .. }| {
            let is_expected = self.layout.set(set).is_some_and(|it| it.holds_buffer(name));
            match self.set(set)?.layout().holds_buffer(name) {
                false if is_expected => Err(Error::IncompatibleSet { set, binding }),
                _ => self.bindings.buffer_range(name),
            }
        };
        let mut block = self.bindings.kernel_arguments.clone();
        for argument in &interface.arguments {
            let mut value = match argument.kind {
                ArgumentKind::Buffer(name) => to_bytes(&[range(name)?.map_or(0, |it| it.0)]),
                ArgumentKind::BufferSize(name) => to_bytes(&[range(name)?.map_or(0, |it| it.1)]),
                ArgumentKind::PushConstants => self.bindings.push_constants.clone(),
                // The caller gives it, or it is hidden and the device does.
                _ => continue,
            };
            value.resize(argument.bytes as usize, 0);
            let start = argument.offset as usize;
            block.resize(block.len().max(start + value.len()), 0);
            block[start..][..value.len()].copy_from_slice(&value);
        }
        Ok(block)
    }

    /// A table of at least `bytes` bytes that starts with `contents`.
    fn table(&self, contents: &[u8], bytes: u64) -> Result<Allocation> {
        let table = self.device.allocate(bytes.max(contents.len() as u64))?;
        table.write(0, contents)?;
        Ok(table)
    }

    fn push_constant(&self, offset: u32) -> u32 {
        let bytes = self.bindings.push_constants.get(offset as usize..).unwrap_or_default();
        u32::from_le_bytes(std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0)))
    }

    fn set(&self, number: u32) -> Result<&'a DescriptorSet> {
        let set = self.bindings.set(number)?;
        self.device.check_is(set.device()).map(|()| set)
    }

    fn compatible_set(&self, layout: &SetLayout) -> Result<&'a DescriptorSet> {
        let set = self.set(layout.set)?;
        if !self.layout.set(layout.set).is_some_and(|own| own.is_like(set.layout())) {
            set.layout().check_provides(layout)?;
        }
        Ok(set)
    }

    fn set_address(&self, set: &DescriptorSet, sgprs: &mut UserSgprs) -> Result<u64> {
        let copy = if self.view_layer > 0 { set.for_layer(self.view_layer)? } else { None };
        Ok(copy.map_or(set.address(), |copy| sgprs.keep(copy)))
    }

    fn set_table(&self, interface: &Interface, sgprs: &mut UserSgprs) -> Result<Allocation> {
        const ENTRY_BYTES: usize = size_of::<u64>();
        let entries = interface.used_sets().map(|layout| u64::from(layout.set) + 1).max();
        let table = self.device.allocate(entries.unwrap_or(0) * ENTRY_BYTES as u64)?;
        for layout in interface.used_sets() {
            let address = self.set_address(self.compatible_set(layout)?, sgprs)?;
            table.write(layout.set as usize * ENTRY_BYTES, &address.to_le_bytes())?;
        }
        Ok(table)
    }

    fn dynamic_buffers(&self, shader: &Executable) -> Result<Allocation> {
        let end = shader.dynamic_buffers().map(|(_, binding)| binding.end()).max();
        let table = self.device.allocate(end.unwrap_or(0).into())?;
        let (generation, null) = (self.device.generation(), self.device.null_buffer()?);
        for (layout, binding) in shader.dynamic_buffers() {
            self.compatible_set(layout)?;
            for element in 0..binding.count {
                let name = BufferName::new(layout.set, binding.binding, element);
                let range = self.bindings.buffer_range(name)?;
                let words = range.map_or(null, |(address, bytes)| {
                    BufferDescriptor::rounded(generation, address, bytes).words()
                });
                let offset = element as usize * binding.stride as usize;
                table.write(binding.offset as usize + offset, &to_bytes(&words))?;
            }
        }
        Ok(table)
    }
}
