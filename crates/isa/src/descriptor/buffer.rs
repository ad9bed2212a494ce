//! The buffer descriptor (V#): four words.

use super::field::Field;
use super::format::{DataFormat, Format, NumberFormat};
use super::swizzle::Swizzle;
use crate::Generation::{self, Gfx8, Gfx9, Gfx10, Gfx11};

/// A field of a [`BufferDescriptor`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BufferField {
    /// The low 32 bits of the address.
    AddressLow,
    /// The high 16 bits of the address.
    AddressHigh,
    /// The bytes from one element to the next.
    Stride,
    /// Whether elements are swizzled, that is interleaved; from GFX11 on, the size of the pieces
    /// too.
    SwizzleEnable,
    /// The buffer's size (`NUM_RECORDS`): see [`BufferDescriptor::records`].
    Records,
    /// The four `DST_SEL` fields.
    Swizzle,
    /// The format; up to GFX9, only its layout.
    Format,
    /// What the format's bits mean, up to GFX9.
    NumberFormat,
    /// The size of an interleaved piece, up to GFX8.
    ElementSize,
    /// How many elements are interleaved.
    IndexStride,
    /// Whether each lane adds its number to the index (`ADD_TID_ENABLE`).
    AddLane,
    /// A bit that GFX10 needs set.
    ResourceLevel,
    /// Which range check applies, from GFX10 on.
    BoundsCheck,
}

impl BufferField {
    /// Where the field lies, if the generation has it.
    pub fn position(self, generation: Generation) -> Option<Field> {
        let (word, low, high) = match self {
            Self::AddressLow => (0, 0, 31),
            Self::AddressHigh => (1, 0, 15),
            Self::Stride => (1, 16, 29),
            Self::SwizzleEnable if generation >= Gfx11 => (1, 30, 31),
            Self::SwizzleEnable => (1, 31, 31),
            Self::Records => (2, 0, 31),
            Self::Swizzle => (3, 0, 11),
            Self::Format if generation >= Gfx11 => (3, 12, 17),
            Self::Format if generation >= Gfx10 => (3, 12, 18),
            Self::Format => (3, 15, 18),
            Self::NumberFormat if generation < Gfx10 => (3, 12, 14),
            Self::ElementSize if generation < Gfx9 => (3, 19, 20),
            Self::IndexStride => (3, 21, 22),
            Self::AddLane => (3, 23, 23),
            Self::ResourceLevel if (Gfx10..Gfx11).contains(&generation) => (3, 24, 24),
            Self::BoundsCheck if generation >= Gfx10 => (3, 28, 29),
            _ => return None,
        };
        Some(Field::new(word, low, high))
    }
}

/// Which accesses are out of range, from GFX10 on (`OOB_SELECT`).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BoundsCheck {
    /// The index reaches the number of records, or the offset the stride.
    IndexAndOffset,
    /// The index reaches the number of records.
    Index,
    /// The buffer has no records at all.
    Disabled,
    /// The offset reaches the number of records, which counts bytes.
    Raw,
}

/// The fewest elements that can be interleaved.
const MIN_INDEX_STRIDE: u32 = 8;

/// The four words through which a shader reaches a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BufferDescriptor {
    generation: Generation,
    words: [u32; 4],
}

impl BufferDescriptor {
    /// Where [`rounded`](Self::rounded) says how many bytes it added: the low bits of `DST_SEL_X`,
    /// which untyped accesses ignore. They are zero in the usual swizzles.
    pub const EXCESS: Field = Field::new(3, 0, 1);

    /// A [raw](Self::raw) buffer whose range check takes in its last word whole, and whose exact size
    /// a shader can still work out.
    pub fn rounded(generation: Generation, address: u64, bytes: u32) -> Self {
        let records = bytes.checked_next_multiple_of(4).unwrap_or(bytes);
        let mut descriptor = Self::raw(generation, address, records);
        Self::EXCESS.write(&mut descriptor.words, records - bytes);
        descriptor
    }

    /// A buffer that is addressed by byte offsets, as uniform and storage buffers are.
    pub fn raw(generation: Generation, address: u64, bytes: u32) -> Self {
        // Untyped accesses ignore the format, but an invalid one marks the buffer as unbound.
        let format = Format::new(DataFormat::D32, NumberFormat::Float);
        Self::from_words(generation, [0; 4])
            .with(BufferField::AddressLow, address as u32)
            .with(BufferField::AddressHigh, (address >> u32::BITS) as u32)
            .with(BufferField::Records, bytes)
            .with(BufferField::ResourceLevel, 1)
            .with_bounds_check(BoundsCheck::Raw)
            .with_format(format, Swizzle::XYZW)
    }

    /// A buffer that is addressed by index, as vertex and texel buffers are.
    pub fn structured(generation: Generation, address: u64, stride: u32, elements: u32) -> Self {
        let records = if generation == Gfx8 { elements.saturating_mul(stride) } else { elements };
        Self::raw(generation, address, records)
            .with(BufferField::Stride, stride)
            .with_bounds_check(BoundsCheck::Index)
    }

    /// A lane's private memory: the words of `lanes` lanes are interleaved, and nothing is out of
    /// range.
    pub fn scratch(generation: Generation, address: u64, lanes: u32) -> Self {
        let mut scratch =
            Self::raw(generation, address, u32::MAX).with_interleave(4, lanes).with_add_lane();
        if (Gfx8..Gfx10).contains(&generation) {
            // When the lane is added, these generations read the layout as high bits of the stride.
            scratch = scratch.with(BufferField::Format, 0);
        }
        scratch
    }

    /// Sets the format of `buffer_load_format_*`. One that buffers lack leaves the buffer unbound.
    #[must_use]
    pub fn with_format(self, format: Format, swizzle: Swizzle) -> Self {
        self.with(BufferField::Format, format.buffer_code(self.generation).unwrap_or(0))
            .with(BufferField::NumberFormat, format.number() as u32)
            .with(BufferField::Swizzle, swizzle.code())
    }

    /// Sets the range check. Before GFX10 it follows from the stride and the instruction instead.
    #[must_use]
    pub fn with_bounds_check(self, check: BoundsCheck) -> Self {
        self.with(BufferField::BoundsCheck, check as u32)
    }

    /// Interleaves `elements` elements (8 to 64) in pieces of `piece_bytes` (4 or 16; GFX9 and
    /// GFX10 have only 4).
    #[must_use]
    pub fn with_interleave(self, piece_bytes: u32, elements: u32) -> Self {
        let size = piece_bytes.max(2).ilog2() - 1;
        self.with(BufferField::SwizzleEnable, if self.generation >= Gfx11 { size } else { 1 })
            .with(BufferField::ElementSize, size)
            .with(BufferField::IndexStride, (elements / MIN_INDEX_STRIDE).max(1).ilog2())
    }

    /// Makes each lane add its number to the index.
    #[must_use]
    pub fn with_add_lane(self) -> Self {
        self.with(BufferField::AddLane, 1)
    }

    /// Sets a field, if the generation has it.
    #[must_use]
    pub fn with(mut self, field: BufferField, value: u32) -> Self {
        if let Some(field) = field.position(self.generation) {
            field.write(&mut self.words, value);
        }
        self
    }

    /// The descriptor that these registers hold.
    pub const fn from_words(generation: Generation, words: [u32; 4]) -> Self {
        Self { generation, words }
    }

    /// The words, in register order.
    pub const fn words(self) -> [u32; 4] {
        self.words
    }

    /// The bits of a field, or zero if the generation lacks it.
    pub fn get(self, field: BufferField) -> u32 {
        field.position(self.generation).map_or(0, |field| field.read(&self.words))
    }

    /// Where the buffer starts.
    pub fn address(self) -> u64 {
        u64::from(self.get(BufferField::AddressHigh)) << u32::BITS
            | u64::from(self.get(BufferField::AddressLow))
    }

    /// The bytes from one element to the next.
    pub fn stride(self) -> u32 {
        self.get(BufferField::Stride)
    }

    /// The size: bytes for a raw buffer and elements for a structured one, except that GFX8
    /// counts bytes in both, unless the buffer is interleaved.
    pub fn records(self) -> u32 {
        self.get(BufferField::Records)
    }

    /// The format of `buffer_load_format_*`, if it is a valid one.
    pub fn format(self) -> Option<Format> {
        let data_bits = BufferField::Format.position(self.generation)?.bits();
        let code = self.get(BufferField::Format) | self.get(BufferField::NumberFormat) << data_bits;
        Format::from_buffer_code(self.generation, code)
    }

    /// Where the results of `buffer_load_format_*` come from.
    pub fn swizzle(self) -> Swizzle {
        Swizzle::from_code(self.get(BufferField::Swizzle))
    }

    /// The range check, from GFX10 on.
    pub fn bounds_check(self) -> Option<BoundsCheck> {
        use BoundsCheck::{Disabled, Index, IndexAndOffset, Raw};
        let code = BufferField::BoundsCheck.position(self.generation)?.read(&self.words);
        Some([IndexAndOffset, Index, Disabled, Raw][code as usize])
    }

    /// For an interleaved buffer: the bytes in a piece, and how many elements are interleaved.
    pub fn interleave(self) -> Option<(u32, u32)> {
        let enable = self.get(BufferField::SwizzleEnable);
        let size = if self.generation < Gfx9 { self.get(BufferField::ElementSize) } else { enable };
        (enable != 0).then(|| (2 << size, MIN_INDEX_STRIDE << self.get(BufferField::IndexStride)))
    }

    /// Whether each lane adds its number to the index.
    pub fn adds_lane(self) -> bool {
        self.get(BufferField::AddLane) != 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Generation::{Gfx6, Gfx12};

    #[test]
    fn raw_buffers_have_the_words_that_drivers_write() {
        let last_word = |generation| BufferDescriptor::raw(generation, 0, 0).words()[3];
        assert_eq!(last_word(Gfx6), 0x0002_7fac);
        assert_eq!(last_word(Gfx10), 0x3101_6fac);
        assert_eq!(last_word(Gfx12), 0x3001_6fac);
    }

    #[test]
    fn fields_read_back() {
        let format = Format::new(DataFormat::D8_8, NumberFormat::Snorm);
        for generation in [Gfx6, Gfx8, Gfx9, Gfx10, Gfx11, Gfx12] {
            let buffer = BufferDescriptor::structured(generation, 0x1234_5678_9abc, 12, 5)
                .with_format(format, Swizzle::natural(format.data()));
            assert_eq!((buffer.address(), buffer.stride()), (0x1234_5678_9abc, 12));
            assert_eq!(buffer.records(), if generation == Gfx8 { 60 } else { 5 });
            assert_eq!(buffer.format(), Some(format));
            assert_eq!(buffer.swizzle(), Swizzle::natural(format.data()));
            assert_eq!(BufferDescriptor::scratch(generation, 0, 64).interleave(), Some((4, 64)));
        }
    }
}
