//! Texel and vertex formats, and the numbers by which each generation knows them.
//!
//! Up to GFX9 a format is two fields, the layout of its bits and how to read them. GFX10 numbers
//! the valid pairs instead, in the order of the old fields, and GFX11 renumbers them without the
//! pairs that no API uses.

use crate::Generation;

/// How many components an element has, and how wide they are.
///
/// As in AMD's manuals, a name lists the widths from the highest bits down, so the first component
/// of `D2_10_10_10` has ten bits. Depth and stencil lie in separate planes: depths are `D16`,
/// `D8_24` or `D32`, and stencil values `D8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names spell the layouts")]
pub enum DataFormat {
    D8 = 1,
    D16 = 2,
    D8_8 = 3,
    D32 = 4,
    D16_16 = 5,
    D10_11_11 = 6,
    D11_11_10 = 7,
    D10_10_10_2 = 8,
    D2_10_10_10 = 9,
    D8_8_8_8 = 10,
    D32_32 = 11,
    D16_16_16_16 = 12,
    D32_32_32 = 13,
    D32_32_32_32 = 14,
    D5_6_5 = 16,
    D1_5_5_5 = 17,
    D5_5_5_1 = 18,
    D4_4_4_4 = 19,
    /// A depth of 24 bits. The byte above it is unused.
    D8_24 = 20,
    /// Three mantissas, and the exponent that they share.
    D5_9_9_9 = 34,
    Bc1 = 35,
    Bc2 = 36,
    Bc3 = 37,
    Bc4 = 38,
    Bc5 = 39,
    /// BC6H. Its floats are unsigned with [`NumberFormat::Unorm`], and signed with `Snorm`.
    Bc6 = 40,
    Bc7 = 41,
}

impl DataFormat {
    /// The width of each field in bits, from the lowest bits up. A compressed format has none.
    pub const fn widths(self) -> &'static [u8] {
        match self {
            Self::D8 => &[8],
            Self::D16 => &[16],
            Self::D8_8 => &[8, 8],
            Self::D32 => &[32],
            Self::D16_16 => &[16, 16],
            Self::D10_11_11 => &[11, 11, 10],
            Self::D11_11_10 => &[10, 11, 11],
            Self::D10_10_10_2 => &[2, 10, 10, 10],
            Self::D2_10_10_10 => &[10, 10, 10, 2],
            Self::D8_8_8_8 => &[8, 8, 8, 8],
            Self::D32_32 => &[32, 32],
            Self::D16_16_16_16 => &[16, 16, 16, 16],
            Self::D32_32_32 => &[32, 32, 32],
            Self::D32_32_32_32 => &[32, 32, 32, 32],
            Self::D5_6_5 => &[5, 6, 5],
            Self::D1_5_5_5 => &[5, 5, 5, 1],
            Self::D5_5_5_1 => &[1, 5, 5, 5],
            Self::D4_4_4_4 => &[4, 4, 4, 4],
            Self::D8_24 => &[24, 8],
            Self::D5_9_9_9 => &[9, 9, 9, 5],
            Self::Bc1 | Self::Bc2 | Self::Bc3 | Self::Bc4 | Self::Bc5 | Self::Bc6 | Self::Bc7 => {
                &[]
            }
        }
    }

    /// How many components a shader can read.
    pub const fn components(self) -> usize {
        match self {
            Self::D8_24 | Self::Bc4 => 1,
            Self::Bc5 => 2,
            Self::D5_9_9_9 | Self::Bc6 => 3,
            Self::Bc1 | Self::Bc2 | Self::Bc3 | Self::Bc7 => 4,
            _ => self.widths().len(),
        }
    }

    /// Whether an element is a block of several texels.
    pub const fn is_compressed(self) -> bool {
        self.widths().is_empty()
    }

    /// The width and height of an element, in texels.
    pub const fn block_extent(self) -> [u32; 2] {
        if self.is_compressed() { [4, 4] } else { [1, 1] }
    }

    /// The layout whose components have these widths, from the lowest bits up.
    pub fn from_widths(widths: &[u8]) -> Option<Self> {
        GFX10.iter().map(|run| run.data).find(|data| data.widths() == widths && !widths.is_empty())
    }

    /// The size of an element: a texel, or a compressed block.
    pub fn bytes(self) -> u32 {
        match self {
            Self::Bc1 | Self::Bc4 => 8,
            _ if self.is_compressed() => 16,
            _ => self.widths().iter().map(|&bits| u32::from(bits)).sum::<u32>() / u8::BITS,
        }
    }
}

/// What the bits of a component mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NumberFormat {
    /// A fraction from 0 to 1.
    Unorm = 0,
    /// A fraction from -1 to 1.
    Snorm = 1,
    /// An unsigned integer, read as a float.
    Uscaled = 2,
    /// A signed integer, read as a float.
    Sscaled = 3,
    /// An unsigned integer.
    Uint = 4,
    /// A signed integer.
    Sint = 5,
    /// A float of 32 or 16 bits, or an unsigned one of 11 or 10 or with a shared exponent.
    Float = 7,
    /// A fraction on the sRGB curve, except in the fourth component. Only images have it.
    Srgb = 9,
}

impl NumberFormat {
    /// Whether a shader sees integers, rather than floats.
    pub const fn is_integer(self) -> bool {
        matches!(self, Self::Uint | Self::Sint)
    }
}

/// The format of a texel or a buffer element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    data: DataFormat,
    number: NumberFormat,
}

/// The width of the layout in a buffer's and in an image's format, up to GFX9.
const BUFFER_DATA_BITS: u32 = 4;
const IMAGE_DATA_BITS: u32 = 6;

impl Format {
    /// A layout, read in a given way. Not every pair exists in hardware: see [`Self::image_code`].
    pub const fn new(data: DataFormat, number: NumberFormat) -> Self {
        Self { data, number }
    }

    /// The layout of the bits.
    pub const fn data(self) -> DataFormat {
        self.data
    }

    /// What the bits mean.
    pub const fn number(self) -> NumberFormat {
        self.number
    }

    /// The `format` field of a typed buffer instruction, if buffers have this format. Up to GFX9
    /// that is `dfmt | nfmt << 4`.
    pub fn buffer_code(self, generation: Generation) -> Option<u32> {
        let for_buffers =
            self.number != NumberFormat::Srgb && (self.data as u32) < 1 << BUFFER_DATA_BITS;
        self.code(generation, BUFFER_DATA_BITS).filter(|_| for_buffers)
    }

    /// The format that a typed buffer instruction's `format` field names.
    pub fn from_buffer_code(generation: Generation, code: u32) -> Option<Self> {
        Self::from_code(generation, BUFFER_DATA_BITS, code)
            .filter(|format| format.buffer_code(generation).is_some())
    }

    /// The format field of an image descriptor, if the generation has this format.
    pub fn image_code(self, generation: Generation) -> Option<u32> {
        self.code(generation, IMAGE_DATA_BITS)
    }

    pub(super) fn from_image_code(generation: Generation, code: u32) -> Option<Self> {
        Self::from_code(generation, IMAGE_DATA_BITS, code)
    }

    fn code(self, generation: Generation, data_bits: u32) -> Option<u32> {
        let unified =
            runs(generation).iter().filter(|run| run.data == self.data).find_map(|run| {
                let index = run.numbers.iter().position(|&number| number == self.number)?;
                Some(run.first + index as u32)
            })?;
        let split = self.data as u32 | (self.number as u32) << data_bits;
        Some(if generation < Generation::Gfx10 { split } else { unified })
    }

    fn from_code(generation: Generation, data_bits: u32, code: u32) -> Option<Self> {
        runs(generation).iter().find_map(|run| {
            let number = if generation >= Generation::Gfx10 {
                run.numbers.get(code.checked_sub(run.first)? as usize)
            } else if code % (1 << data_bits) == run.data as u32 {
                run.numbers.iter().find(|&&number| number as u32 == code >> data_bits)
            } else {
                None
            };
            Some(Self::new(run.data, *number?))
        })
    }
}

/// Formats of one layout that are numbered one after the other.
struct Run {
    first: u32,
    data: DataFormat,
    numbers: &'static [NumberFormat],
}

/// Earlier generations have the same formats as GFX10, under their own numbers.
fn runs(generation: Generation) -> &'static [Run] {
    if generation >= Generation::Gfx11 { GFX11 } else { GFX10 }
}

use tables::{GFX10, GFX11};

mod tables {
    use super::DataFormat::{self, *};
    use super::NumberFormat::{self, *};
    use super::Run;

    const FIXED: &[NumberFormat] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint];
    const ANY: &[NumberFormat] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float];
    const WIDE: &[NumberFormat] = &[Uint, Sint, Float];
    const COLOR: &[NumberFormat] = &[Unorm, Srgb];
    const NORMALIZED: &[NumberFormat] = &[Unorm, Snorm];

    const fn run(first: u32, data: DataFormat, numbers: &'static [NumberFormat]) -> Run {
        Run { first, data, numbers }
    }

    pub(super) const GFX10: &[Run] = &[
        run(1, D8, FIXED),
        run(7, D16, ANY),
        run(14, D8_8, FIXED),
        run(20, D32, WIDE),
        run(23, D16_16, ANY),
        run(30, D10_11_11, ANY),
        run(37, D11_11_10, ANY),
        run(44, D10_10_10_2, FIXED),
        run(50, D2_10_10_10, FIXED),
        run(56, D8_8_8_8, FIXED),
        run(62, D32_32, WIDE),
        run(65, D16_16_16_16, ANY),
        run(72, D32_32_32, WIDE),
        run(75, D32_32_32_32, WIDE),
        run(128, D8, &[Srgb]),
        run(129, D8_8, &[Srgb]),
        run(130, D8_8_8_8, &[Srgb]),
        run(133, D5_6_5, &[Unorm]),
        run(134, D1_5_5_5, &[Unorm]),
        run(135, D5_5_5_1, &[Unorm]),
        run(136, D4_4_4_4, &[Unorm]),
        run(132, D5_9_9_9, &[Float]),
        run(141, D8_24, &[Unorm]),
        run(169, Bc1, COLOR),
        run(171, Bc2, COLOR),
        run(173, Bc3, COLOR),
        run(175, Bc4, NORMALIZED),
        run(177, Bc5, NORMALIZED),
        run(179, Bc6, NORMALIZED),
        run(181, Bc7, COLOR),
    ];

    pub(super) const GFX11: &[Run] = &[
        run(1, D8, FIXED),
        run(7, D16, ANY),
        run(14, D8_8, FIXED),
        run(20, D32, WIDE),
        run(23, D16_16, ANY),
        run(30, D10_11_11, &[Float]),
        run(31, D11_11_10, &[Float]),
        run(32, D10_10_10_2, &[Unorm, Snorm, Uint, Sint]),
        run(36, D2_10_10_10, FIXED),
        run(42, D8_8_8_8, FIXED),
        run(48, D32_32, WIDE),
        run(51, D16_16_16_16, ANY),
        run(58, D32_32_32, WIDE),
        run(61, D32_32_32_32, WIDE),
        run(64, D8, &[Srgb]),
        run(65, D8_8, &[Srgb]),
        run(66, D8_8_8_8, &[Srgb]),
        run(68, D5_6_5, &[Unorm]),
        run(69, D1_5_5_5, &[Unorm]),
        run(70, D5_5_5_1, &[Unorm]),
        run(71, D4_4_4_4, &[Unorm]),
        run(67, D5_9_9_9, &[Float]),
        run(76, D8_24, &[Unorm]),
        run(109, Bc1, COLOR),
        run(111, Bc2, COLOR),
        run(113, Bc3, COLOR),
        run(115, Bc4, NORMALIZED),
        run(117, Bc5, NORMALIZED),
        run(119, Bc6, NORMALIZED),
        run(121, Bc7, COLOR),
    ];
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_are_those_of_the_assembler() {
        let rgba32f = Format::new(DataFormat::D32_32_32_32, NumberFormat::Float);
        assert_eq!(rgba32f.buffer_code(Generation::Gfx8), Some(126));
        assert_eq!(rgba32f.buffer_code(Generation::Gfx10), Some(77));
        assert_eq!(rgba32f.buffer_code(Generation::Gfx12), Some(63));
        let srgb = Format::new(DataFormat::D8_8_8_8, NumberFormat::Srgb);
        assert_eq!(srgb.buffer_code(Generation::Gfx11), None);
        assert_eq!(srgb.image_code(Generation::Gfx11), Some(66));
    }

    #[test]
    fn image_formats_have_the_codes_of_the_register_definitions() {
        use {DataFormat::*, Generation::*, NumberFormat::*};
        for (data, number, codes) in [
            (D8_24, Unorm, [0x14, 141, 0x4c]),
            (D5_9_9_9, Float, [0x22 | 7 << 6, 132, 0x43]),
            (Bc1, Srgb, [0x23 | 9 << 6, 170, 0x6e]),
            (Bc5, Snorm, [0x27 | 1 << 6, 178, 0x76]),
            (Bc6, Unorm, [0x28, 179, 0x77]),
            (Bc7, Srgb, [0x29 | 9 << 6, 182, 0x7a]),
        ] {
            let format = Format::new(data, number);
            for (generation, code) in [Gfx8, Gfx10_3, Gfx12].into_iter().zip(codes) {
                assert_eq!(format.image_code(generation), Some(code));
                assert_eq!(Format::from_image_code(generation, code), Some(format));
                assert_eq!(format.buffer_code(generation), None);
            }
        }
    }

    #[test]
    fn every_code_names_one_format() {
        for (generation, count) in
            [(Generation::Gfx6, 77), (Generation::Gfx10, 77), (Generation::Gfx11, 63)]
        {
            let mut found = 0;
            for code in 0..256 {
                if let Some(format) = Format::from_buffer_code(generation, code) {
                    assert_eq!(format.buffer_code(generation), Some(code));
                    found += 1;
                }
            }
            assert_eq!(found, count);
        }
    }
}
