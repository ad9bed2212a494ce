//! The block-compressed formats, BC1 to BC7.
//!
//! `bcdec_rs` turns a block into 16 packed texels of an uncompressed format, and the rest is as for
//! that format: so the sRGB curve applies after a block's interpolation, and before any filter.

use std::array;

use lanefold_isa::descriptor::{DataFormat, Format, NumberFormat};

use super::packed::Packed;

pub(crate) const BLOCK_TEXELS: usize = 16;

/// The format of the texels that [`decompress`] gives. An uncompressed format is its own.
pub(super) fn decompressed_format(format: Format) -> Format {
    match format.data() {
        // Their interpolation is finer than a byte.
        DataFormat::Bc4 | DataFormat::Bc5 => Format::new(DataFormat::D32_32, NumberFormat::Float),
        DataFormat::Bc6 => Format::new(DataFormat::D16_16_16_16, NumberFormat::Float),
        data if data.is_compressed() => Format::new(DataFormat::D8_8_8_8, format.number()),
        _ => format,
    }
}

/// The texels of a block, row by row.
pub(crate) fn decompress(format: Format, block: Packed) -> [Packed; BLOCK_TEXELS] {
    let bytes = block.map(u32::to_le_bytes);
    let (bytes, is_signed) = (bytes.as_flattened(), format.number() == NumberFormat::Snorm);
    let colors = |decode: fn(&[u8], &mut [u8], usize)| {
        let mut texels = [[0; 4]; BLOCK_TEXELS];
        decode(bytes, texels.as_flattened_mut(), 4 * 4);
        texels.map(|texel| [u32::from_le_bytes(texel), 0, 0, 0])
    };
    let channel = |bytes: &[u8]| {
        let mut values = [0.0; BLOCK_TEXELS];
        bcdec_rs::bc4_float(bytes, &mut values, 4, is_signed);
        values.map(f32::to_bits)
    };
    match format.data() {
        DataFormat::Bc1 => colors(bcdec_rs::bc1),
        DataFormat::Bc2 => colors(bcdec_rs::bc2),
        DataFormat::Bc3 => colors(bcdec_rs::bc3),
        DataFormat::Bc4 => channel(bytes).map(|red| [red, 0, 0, 0]),
        DataFormat::Bc5 => {
            let (red, green) = (channel(bytes), channel(&bytes[8..]));
            array::from_fn(|texel| [red[texel], green[texel], 0, 0])
        }
        DataFormat::Bc6 => {
            let mut texels = [[0; 3]; BLOCK_TEXELS];
            bcdec_rs::bc6h_half(bytes, texels.as_flattened_mut(), 4 * 3, is_signed);
            texels
                .map(|it| it.map(u32::from))
                .map(|[red, green, blue]| [red | green << 16, blue, 0, 0])
        }
        _ => colors(bcdec_rs::bc7),
    }
}

/// The blocks that one thread has decompressed lately. An entry is found by its block's bits, which
/// are read from memory each time, so none is ever stale.
#[derive(Default)]
pub(crate) struct BlockCache(Vec<Entry>);

#[derive(Clone, Default)]
struct Entry {
    key: Option<(Format, Packed)>,
    /// No decompressed texel has more than two words.
    texels: [[u32; 2]; BLOCK_TEXELS],
}

impl BlockCache {
    const INDEX_BITS: u32 = 9;

    /// The packed texels of a block, row by row.
    #[inline]
    pub(crate) fn texels(&mut self, format: Format, block: Packed) -> &[[u32; 2]; BLOCK_TEXELS] {
        const GOLDEN_RATIO: u32 = 0x9e37_79b9;
        if self.0.is_empty() {
            self.0.resize(1 << Self::INDEX_BITS, Entry::default());
        }
        let mixed = block.iter().fold(0_u32, |sum, word| sum.rotate_left(7) ^ word);
        let index = mixed.wrapping_mul(GOLDEN_RATIO) >> (u32::BITS - Self::INDEX_BITS);
        let entry = &mut self.0[index as usize];
        if entry.key != Some((format, block)) {
            entry.key = Some((format, block));
            entry.texels = decompress(format, block).map(|[low, high, ..]| [low, high]);
        }
        &entry.texels
    }
}
