//! All that a dispatch or a draw takes from outside its pipeline.

use std::collections::BTreeMap;

use lanefold_emu::IndexType;
use lanefold_object::BufferName;

use super::DescriptorHeap;
use super::{Descriptor, DescriptorSet};
use crate::buffer::Buffer;
use crate::device::Device;
use crate::element::{self, Element};
use crate::error::{Error, Result, check_alignment, check_range, require};
use crate::pipeline::PipelineLayout;
use crate::transform_feedback::TransformFeedback;

/// Descriptor sets, push constants, and vertex and index buffers: what a command buffer has bound.
#[derive(Clone, Debug, Default)]
pub struct Bindings {
    /// Each with its dynamic offsets.
    sets: BTreeMap<u32, (DescriptorSet, Vec<u32>)>,
    pub(crate) push_constants: Vec<u8>,
    pub(crate) kernel_arguments: Vec<u8>,
    pub(crate) vertex_buffers: BTreeMap<u32, BoundVertexBuffer>,
    pub(crate) index_buffer: Option<(Buffer, IndexType)>,
    pub(crate) transform_feedback: Option<TransformFeedback>,
    pub(crate) resource_heap: Option<DescriptorHeap>,
    pub(crate) sampler_heap: Option<DescriptorHeap>,
}

#[derive(Clone, Debug)]
pub(crate) struct BoundVertexBuffer {
    pub(crate) buffer: Option<Buffer>,
    pub(crate) stride: Option<u32>,
}

impl Bindings {
    /// Binds the heap in which shaders find all descriptors but samplers.
    pub fn bind_resource_heap(&mut self, heap: &DescriptorHeap) -> &mut Self {
        self.resource_heap = Some(heap.clone());
        self
    }

    /// Binds the heap of samplers.
    pub fn bind_sampler_heap(&mut self, heap: &DescriptorHeap) -> &mut Self {
        self.sampler_heap = Some(heap.clone());
        self
    }
    /// How many bytes of push constants there can be.
    pub const MAX_PUSH_CONSTANT_BYTES: u32 = 1 << 20;

    /// Nothing is bound.
    pub fn new() -> Self {
        Self::default()
    }

    /// A new set of null descriptors is bound for each set of `layout`, with dynamic offsets of zero.
    pub fn for_layout(device: &Device, layout: &PipelineLayout) -> Result<Self> {
        let mut bindings = Self::new();
        for (number, layout) in layout.sets() {
            let offsets = vec![0; layout.dynamic_buffers() as usize];
            bindings.bind_set(number, &DescriptorSet::new(device, layout)?, &offsets)?;
        }
        Ok(bindings)
    }

    /// Binds a set, with an offset for each of its dynamic buffers, by binding and element.
    pub fn bind_set(
        &mut self,
        number: u32,
        set: &DescriptorSet,
        dynamic_offsets: &[u32],
    ) -> Result<()> {
        let is_complete = dynamic_offsets.len() == set.layout().dynamic_buffers() as usize;
        require(is_complete, "a set is bound with one offset for each of its dynamic buffers")?;
        for &offset in dynamic_offsets {
            check_alignment("a dynamic offset", offset.into(), Buffer::DESCRIPTOR_ALIGNMENT)?;
        }
        self.sets.insert(number, (set.clone(), dynamic_offsets.to_vec()));
        Ok(())
    }

    /// The set that is bound with this number.
    pub fn set(&self, number: u32) -> Result<&DescriptorSet> {
        self.sets.get(&number).map(|(set, _)| set).ok_or(Error::UnboundSet(number))
    }

    /// Writes the first descriptor of a binding, in a set that is bound.
    pub fn write(&self, set: u32, binding: u32, descriptor: impl Into<Descriptor>) -> Result<()> {
        self.set(set)?.write(binding, descriptor)
    }

    /// Sets the push constants from a byte offset on. Those that are never set are zero.
    pub fn push_constants<T: Element>(&mut self, offset: u32, values: &[T]) -> Result<()> {
        let (start, bytes) = (offset as usize, element::to_bytes(values));
        let limit = Self::MAX_PUSH_CONSTANT_BYTES.into();
        check_range("bytes of push constants", offset.into(), bytes.len() as u64, limit)?;
        self.push_constants.resize(self.push_constants.len().max(start + bytes.len()), 0);
        self.push_constants[start..][..bytes.len()].copy_from_slice(&bytes);
        Ok(())
    }

    /// Gives the argument block of a kernel that another compiler made, without its hidden
    /// arguments. lanefold's own kernels take theirs from the sets and the push constants.
    pub fn kernel_arguments(&mut self, bytes: &[u8]) {
        self.kernel_arguments = bytes.to_vec();
    }

    /// Binds a vertex buffer, with the stride that its pipeline gives.
    pub fn bind_vertex_buffer(&mut self, binding: u32, buffer: &Buffer) {
        let bound = BoundVertexBuffer { buffer: Some(buffer.clone()), stride: None };
        self.vertex_buffers.insert(binding, bound);
    }

    /// Binds a vertex buffer, with the stride for a pipeline that gives none.
    pub fn bind_strided_vertex_buffer(&mut self, binding: u32, buffer: &Buffer, stride: u32) {
        let bound = BoundVertexBuffer { buffer: Some(buffer.clone()), stride: Some(stride) };
        self.vertex_buffers.insert(binding, bound);
    }

    /// Binds a vertex buffer that reads as zero.
    pub fn bind_null_vertex_buffer(&mut self, binding: u32) {
        self.vertex_buffers.insert(binding, BoundVertexBuffer { buffer: None, stride: None });
    }

    /// Binds the index buffer. Indices beyond its end read as zero.
    pub fn bind_index_buffer(&mut self, buffer: &Buffer, ty: IndexType) -> Result<()> {
        check_alignment("an index buffer's offset", buffer.offset(), ty.bytes() as u64)?;
        self.index_buffer = Some((buffer.clone(), ty));
        Ok(())
    }

    /// Has draws capture their vertices to these buffers.
    pub fn begin_transform_feedback(&mut self, feedback: &TransformFeedback) {
        self.transform_feedback = Some(feedback.clone());
    }

    /// Stops that, and gives the buffers back.
    pub fn end_transform_feedback(&mut self) -> Option<TransformFeedback> {
        self.transform_feedback.take()
    }

    /// The address and size of a uniform or storage buffer, after its dynamic offset, unless it is
    /// null or its set has no place for it.
    pub(crate) fn buffer_range(&self, name: BufferName) -> Result<Option<(u64, u32)>> {
        let (set, offsets) = self.sets.get(&name.set).ok_or(Error::UnboundSet(name.set))?;
        let Some(placed) = set.layout().find(name.binding) else { return Ok(None) };
        if placed.binding.is_inline {
            return Ok(Some(set.inline_block(placed)));
        }
        let Some(mut buffer) = set.buffer(name.binding, name.element) else { return Ok(None) };
        if placed.binding.is_dynamic() {
            buffer = buffer.advanced(offsets[(placed.first_dynamic + name.element) as usize])?;
        }
        Ok(Some((buffer.address(), buffer.size() as u32)))
    }
}
