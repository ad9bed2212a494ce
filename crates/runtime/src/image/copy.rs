//! Copies of blocks, row by row, between images and buffers.

use super::region::Blocks;
use crate::buffer::Buffer;
use crate::error::{Result, check_range, require};

/// How the texels of a region lie in a buffer. Layers follow one another as slices do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BufferImageLayout {
    row_length: u32,
    image_height: u32,
}

impl BufferImageLayout {
    /// Without gaps.
    pub const PACKED: Self = Self::new(0, 0);

    /// Rows of `row_length` texels, and slices of `image_height` rows of texels. As in Vulkan, zero
    /// stands for the region's own width or height.
    pub const fn new(row_length: u32, image_height: u32) -> Self {
        Self { row_length, image_height }
    }

    /// Where `blocks` lie in a buffer, if it holds them all.
    pub(super) fn rows<'a>(self, buffer: &'a Buffer, blocks: &Blocks<'_>) -> Result<Rows<'a>> {
        let block = blocks.texel.data().block_extent();
        let [width, height] =
            [(self.row_length, 0), (self.image_height, 1)].map(|(texels, axis)| {
                if texels == 0 { blocks.count[axis] } else { texels.div_ceil(block[axis]) }
            });
        let is_roomy = width >= blocks.count[0] && height >= blocks.count[1];
        require(is_roomy, "a buffer's rows and slices cannot be smaller than the region's")?;
        let row_pitch = u64::from(width) * blocks.block_bytes();
        let slice_pitch = row_pitch.saturating_mul(height.into());
        let rows = Rows { buffer, offset: 0, row_pitch, slice_pitch };
        if !blocks.count.contains(&0) {
            let last = rows.offset_of(blocks.count[1] - 1, blocks.count[2] - 1);
            let end = last.saturating_add(u64::from(blocks.count[0]) * blocks.block_bytes());
            check_range("bytes", 0, end, buffer.size())?;
        }
        Ok(rows)
    }
}

/// Where the rows of a box of blocks start.
pub(super) struct Rows<'a> {
    pub(super) buffer: &'a Buffer,
    pub(super) offset: u64,
    pub(super) row_pitch: u64,
    pub(super) slice_pitch: u64,
}

impl Rows<'_> {
    pub(super) fn offset_of(&self, row: u32, slice: u32) -> u64 {
        let rows = self.row_pitch.saturating_mul(row.into());
        let slices = self.slice_pitch.saturating_mul(slice.into());
        self.offset.saturating_add(rows).saturating_add(slices)
    }
}

/// Copies as many blocks as `shape` has.
pub(super) fn copy_rows(to: &Rows<'_>, from: &Rows<'_>, shape: &Blocks<'_>) -> Result<()> {
    to.buffer.device().check_is(from.buffer.device())?;
    let [columns, rows, slices] = if shape.count.contains(&0) { [0; 3] } else { shape.count };
    let mut bytes = vec![0; columns as usize * shape.block_bytes() as usize];
    for (slice, row) in (0..slices).flat_map(|slice| (0..rows).map(move |row| (slice, row))) {
        from.buffer.read_bytes(from.offset_of(row, slice), &mut bytes)?;
        to.buffer.write_bytes(to.offset_of(row, slice), &bytes)?;
    }
    Ok(())
}
