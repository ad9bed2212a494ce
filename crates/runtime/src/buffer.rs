//! Buffers, and the views through which shaders read them as texels.

use std::ops::{Bound, RangeBounds};

use lanefold_isa::descriptor::BufferDescriptor;

use crate::device::Device;
use crate::element::{self, Element};
use crate::error::{Error, Result, check_alignment, check_range, require};
use crate::format::Format;
use crate::memory::Memory;

/// How much a fill or a copy holds on the host at once.
const CHUNK_BYTES: u64 = 64 << 10;

/// A range of bytes in device memory. A clone is another handle on the same bytes.
///
/// Whatever takes a buffer takes all of it, so give it a [`slice`](Self::slice) for a part.
#[derive(Clone, Debug)]
pub struct Buffer {
    memory: Memory,
    offset: u64,
    size: u64,
}

impl Buffer {
    /// What the offset of a uniform or storage buffer is a multiple of, and so is a dynamic offset.
    /// A scalar load would drop the bits below that.
    pub const DESCRIPTOR_ALIGNMENT: u64 = 4;

    /// A buffer of `size` zeroed bytes, in memory of its own.
    pub fn new(device: &Device, size: u64) -> Result<Self> {
        Self::bind(&Memory::new(device, size)?, 0, size)
    }

    /// A buffer that holds a copy of `values`, in memory of its own.
    pub fn from_slice<T: Element>(device: &Device, values: &[T]) -> Result<Self> {
        let buffer = Self::new(device, (values.len() as u64).saturating_mul(T::BYTES as u64))?;
        buffer.write(0, values).map(|()| buffer)
    }

    /// The buffer of the `size` bytes at `offset` in `memory`.
    pub fn bind(memory: &Memory, offset: u64, size: u64) -> Result<Self> {
        check_range("bytes", offset, size, memory.size())?;
        Ok(Self { memory: memory.clone(), offset, size })
    }

    /// The buffer of some of its bytes.
    pub fn slice(&self, bytes: impl RangeBounds<u64>) -> Result<Self> {
        let start = match bytes.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match bytes.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.size.max(start),
        };
        require(start <= end, "a range cannot end before it starts")?;
        self.part(start, end - start)
    }

    /// The memory that it is bound to.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// Where it starts in that memory.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Its device address, which a shader can use as a pointer.
    pub fn address(&self) -> u64 {
        self.memory.address() + self.offset
    }

    /// Copies `values` to a byte offset.
    pub fn write<T: Element>(&self, offset: u64, values: &[T]) -> Result<()> {
        self.write_bytes(offset, &element::to_bytes(values))
    }

    /// Copies `bytes` to `offset`.
    pub fn write_bytes(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        check_range("bytes", offset, bytes.len() as u64, self.size)?;
        Ok(self.memory.allocation().write((self.offset + offset) as usize, bytes)?)
    }

    /// The value at a byte offset.
    pub fn read<T: Element>(&self, offset: u64) -> Result<T> {
        Ok(T::decode(&self.part(offset, T::BYTES as u64)?.to_bytes()?))
    }

    /// Fills `bytes` from `offset`.
    pub fn read_bytes(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        check_range("bytes", offset, bytes.len() as u64, self.size)?;
        Ok(self.memory.allocation().read((self.offset + offset) as usize, bytes)?)
    }

    /// A copy of the values that it holds, which must fill it.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        check_alignment("the buffer's size", self.size, T::BYTES as u64)?;
        Ok(element::from_bytes(&self.to_bytes()?))
    }

    /// A copy of its bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.size as usize];
        self.read_bytes(0, &mut bytes).map(|()| bytes)
    }

    /// Sets each of its whole words to `word`.
    pub fn fill(&self, word: u32) -> Result<()> {
        let size = self.size / 4 * 4;
        let chunk = word.to_le_bytes().repeat(size.min(CHUNK_BYTES) as usize / 4);
        chunks(size).try_for_each(|(offset, bytes)| self.write_bytes(offset, &chunk[..bytes]))
    }

    /// Copies all of `source` to its start. The two may overlap.
    pub fn copy_from(&self, source: &Self) -> Result<()> {
        self.device().check_is(source.device())?;
        check_range("bytes", 0, source.size, self.size)?;
        let mut chunk = vec![0; source.size.min(CHUNK_BYTES) as usize];
        let copy = |(offset, bytes)| {
            source.read_bytes(offset, &mut chunk[..bytes])?;
            self.write_bytes(offset, &chunk[..bytes])
        };
        match self.address() <= source.address() {
            true => chunks(source.size).try_for_each(copy),
            false => chunks(source.size).rev().try_for_each(copy),
        }
    }

    pub(crate) fn device(&self) -> &Device {
        self.memory.device()
    }

    pub(crate) fn part(&self, offset: u64, size: u64) -> Result<Self> {
        check_range("bytes", offset, size, self.size)?;
        Self::bind(&self.memory, self.offset + offset, size)
    }

    /// The same size, a dynamic offset further on.
    pub(crate) fn advanced(&self, offset: u32) -> Result<Self> {
        Self::bind(&self.memory, self.offset + u64::from(offset), self.size)
    }

    /// Its descriptor as a uniform or storage buffer.
    pub(crate) fn descriptor(&self) -> Result<[u32; 4]> {
        let what = "the offset of a uniform or storage buffer";
        check_alignment(what, self.offset, Self::DESCRIPTOR_ALIGNMENT)?;
        let (generation, bytes) = (self.device().generation(), self.descriptor_bytes()?);
        Ok(BufferDescriptor::rounded(generation, self.address(), bytes).words())
    }

    fn descriptor_bytes(&self) -> Result<u32> {
        u32::try_from(self.size).map_err(|_| Error::Invalid("a descriptor covers less than 4 GiB"))
    }
}

/// The offset and the size of each piece of `size` bytes.
fn chunks(size: u64) -> impl DoubleEndedIterator<Item = (u64, usize)> {
    let offsets = (0..size.div_ceil(CHUNK_BYTES)).map(|index| index * CHUNK_BYTES);
    offsets.map(move |offset| (offset, (size - offset).min(CHUNK_BYTES) as usize))
}

/// A buffer as an array of texels: a uniform or storage texel buffer.
#[derive(Clone, Debug)]
pub struct BufferView {
    buffer: Buffer,
    descriptor: [u32; 4],
}

impl BufferView {
    /// A view of all the whole texels in `buffer`.
    pub fn new(buffer: &Buffer, format: Format) -> Result<Self> {
        let generation = buffer.device().generation();
        let texel = format.buffer_texel(generation);
        let texel = texel.ok_or(Error::UnsupportedFormat { format, usage: "texel buffers" })?;
        let (stride, bytes) = (format.block_bytes(), buffer.descriptor_bytes()?);
        let texels =
            BufferDescriptor::structured(generation, buffer.address(), stride, bytes / stride);
        let descriptor = texels.with_format(texel.format, texel.swizzle).words();
        Ok(Self { buffer: buffer.clone(), descriptor })
    }

    /// The buffer that it shows.
    pub fn buffer(&self) -> &Buffer {
        &self.buffer
    }

    pub(crate) fn descriptor(&self) -> [u32; 4] {
        self.descriptor
    }
}
