//! Vertex input: where attributes lie, and the descriptors of the buffers that hold them.
//!
//! The hardware checks an index against a descriptor's number of elements. So each attribute that is
//! given has a descriptor of its own, at the number of its location, and is checked alone.

use std::collections::BTreeMap;

use lanefold_isa::descriptor::{BufferDescriptor, BufferField};
use lanefold_isa::{Quirk, Target};
use lanefold_object::{InputRate, Metadata, VertexInput};

use crate::buffer::Buffer;
use crate::descriptor::{Bindings, BoundVertexBuffer};
use crate::device::Device;
use crate::error::{Error, Result, check_range, require};
use crate::format::Format;

/// One attribute of a vertex.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VertexAttribute {
    /// The location that it feeds.
    pub location: u32,
    /// Its format.
    pub format: Format,
    /// Its byte offset within an element of its buffer.
    pub offset: u32,
}

impl VertexAttribute {
    /// How many locations there are.
    pub const MAX_LOCATIONS: u32 = 32;

    /// The attribute for `location`.
    pub fn new(location: u32, format: Format, offset: u32) -> Self {
        Self { location, format, offset }
    }
}

/// The attributes in one vertex buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VertexBufferLayout {
    /// The number that the buffer is bound with.
    pub binding: u32,
    /// The bytes from one element to the next, unless the buffer is bound with them.
    pub stride: Option<u32>,
    /// What picks the element.
    pub rate: InputRate,
    /// How many instances share an element, if the rate is theirs. At zero all take the first one's.
    pub divisor: u32,
    /// What an element holds.
    pub attributes: Vec<VertexAttribute>,
}

impl VertexBufferLayout {
    /// How many vertex buffers there can be.
    pub const MAX_BINDINGS: u32 = 32;

    /// The greatest stride that a descriptor holds.
    pub const MAX_STRIDE: u32 = (1 << 14) - 1;

    /// A buffer with one element for each vertex.
    pub fn new(
        binding: u32,
        stride: Option<u32>,
        attributes: impl IntoIterator<Item = VertexAttribute>,
    ) -> Self {
        let attributes = attributes.into_iter().collect();
        Self { binding, stride, rate: InputRate::Vertex, divisor: 1, attributes }
    }
}

pub(super) fn for_compiler(buffers: &[VertexBufferLayout]) -> Result<Vec<VertexInput>> {
    let input = |buffer: &VertexBufferLayout, attribute: &VertexAttribute| {
        let VertexAttribute { location, format, offset } = *attribute;
        let unsupported = Error::UnsupportedFormat { format, usage: "vertex attributes" };
        let format = format.vertex_format().ok_or(unsupported)?;
        check_range("vertex buffers", buffer.binding, 1, VertexBufferLayout::MAX_BINDINGS)?;
        check_range("vertex locations", location, 1, VertexAttribute::MAX_LOCATIONS)?;
        let mut input = VertexInput::new(location, location, offset, format);
        (input.rate, input.stride) = (buffer.rate, buffer.stride);
        input.divisor = Some(buffer.divisor).filter(|&it| it != 1);
        Ok(input)
    };
    buffers.iter().flat_map(|buffer| buffer.attributes.iter().map(|it| input(buffer, it))).collect()
}

/// The vertex buffers that a shader fetches from, by their places in its table of descriptors.
#[derive(Debug)]
pub(crate) struct VertexFetch(BTreeMap<u32, FetchedBuffer>);

#[derive(Debug, Default)]
struct FetchedBuffer {
    /// The number that it is bound with.
    binding: u32,
    /// Where the last attribute of an element ends.
    end: u32,
    /// The stride that the pipeline gives.
    stride: Option<u32>,
}

impl VertexFetch {
    pub(super) fn new(metadata: &Metadata, layouts: &[VertexBufferLayout]) -> Result<Self> {
        let mut buffers = BTreeMap::<u32, FetchedBuffer>::new();
        for input in metadata.interface.stage.vertex_inputs() {
            check_range("vertex buffers", input.binding, 1, VertexBufferLayout::MAX_BINDINGS)?;
            let feeds = |it: &VertexAttribute| it.location == input.location;
            let layout = layouts.iter().find(|layout| layout.attributes.iter().any(feeds));
            let layout = layout.or(layouts.iter().find(|layout| layout.binding == input.binding));
            let buffer = buffers.entry(input.binding).or_default();
            buffer.binding = layout.map_or(input.binding, |layout| layout.binding);
            buffer.end = buffer.end.max(input.offset.saturating_add(input.format.bytes()));
            buffer.stride = input.stride.or(layout.and_then(|layout| layout.stride));
        }
        Ok(Self(buffers))
    }

    /// The shader's table of descriptors.
    pub(crate) fn descriptors(&self, device: &Device, bound: &Bindings) -> Result<Vec<[u32; 4]>> {
        let mut table = Vec::new();
        for (&place, fetched @ &FetchedBuffer { binding, .. }) in &self.0 {
            let BoundVertexBuffer { buffer, stride } =
                bound.vertex_buffers.get(&binding).ok_or(Error::UnboundVertexBuffer(binding))?;
            // Even a null descriptor needs a valid format, for typed fetches.
            table.resize(
                place as usize + 1,
                BufferDescriptor::raw(device.generation(), 0, 0).words(),
            );
            let Some(buffer) = buffer else { continue };
            device.check_is(buffer.device())?;
            let missing =
                Error::Invalid("a vertex buffer needs a stride, from its pipeline or its binding");
            let stride = fetched.stride.or(*stride).ok_or(missing)?;
            require(stride <= VertexBufferLayout::MAX_STRIDE, "a vertex stride is below 16 KiB")?;
            table[place as usize] = fetched.descriptor(device.target(), buffer, stride).words();
        }
        Ok(table)
    }
}

impl FetchedBuffer {
    /// An element that the buffer does not hold whole reads as zero.
    fn descriptor(&self, target: Target, buffer: &Buffer, stride: u32) -> BufferDescriptor {
        let (generation, address) = (target.generation(), buffer.address());
        let bytes = u32::try_from(buffer.size()).unwrap_or(u32::MAX);
        if stride == 0 {
            return BufferDescriptor::raw(generation, address, bytes);
        }
        let rest = buffer.size().checked_sub(self.end.into());
        let elements = rest.map_or(0, |rest| rest / u64::from(stride) + 1);
        let elements = u32::try_from(elements).unwrap_or(u32::MAX);
        let records = if target.has(Quirk::RecordsInBytes) { bytes } else { elements };
        BufferDescriptor::structured(generation, address, stride, elements)
            .with(BufferField::Records, records)
    }
}
