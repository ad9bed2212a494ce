//! Texel formats, and the buffer accesses that convert between them and registers.
//!
//! A [`Codec`] knows a format: each [`component`] of it, the [`srgb`] curve and the [`compressed`]
//! blocks. Images, attachments and formatted [`buffer`] accesses all convert through it.

mod active_half;
mod buffer;
mod codec;
mod component;
mod compressed;
mod packed;
mod srgb;
#[cfg(test)]
pub(crate) mod tests;
mod vdata;

pub(crate) use active_half::{ActiveHalf, half_mask};
pub(crate) use buffer::FormattedBuffer;
pub use codec::{Codec, Texel};
pub(crate) use component::{at_least, fraction_of_byte, round};
pub(crate) use compressed::{BLOCK_TEXELS, BlockCache, decompress};
pub(crate) use packed::{TexelLanes, get_lane, load_packed, set_lane, store_packed, with_size};
pub(crate) use vdata::{Vdata, Width, register};

/// A mask of all four channels.
pub(crate) const RGBA: u8 = 0b1111;
