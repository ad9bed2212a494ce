//! The memory of one attachment.

use lanefold_isa::descriptor::{Format, Swizzle};

use crate::format::Codec;

/// One level of an image, as something to render to. Within a row the pixels, and the samples of
/// each, follow one another without gaps. The address and the pitches are multiples of a
/// sample's size, or of four if that is less.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Surface {
    pub(super) address: u64,
    pub(super) codec: Codec,
    pub(super) row_pitch: u64,
    pub(super) layer_pitch: u64,
    pub(super) origin: [u32; 2],
    pub(super) base_layer: u32,
    pub(super) samples: u32,
}

impl Surface {
    /// The surface at `address`, whose rows are `row_pitch` bytes apart. Depth and stencil values
    /// are the red channel of theirs.
    pub fn new(address: u64, format: Format, swizzle: Swizzle, row_pitch: u64) -> Self {
        let codec = Codec::new(format, swizzle);
        Self {
            address,
            codec,
            row_pitch,
            layer_pitch: 0,
            origin: [0; 2],
            base_layer: 0,
            samples: 1,
        }
    }

    /// Sets how many bytes apart its layers are.
    pub fn with_layer_pitch(self, layer_pitch: u64) -> Self {
        Self { layer_pitch, ..self }
    }

    /// Sets the layer that counts as the first, as for one view of several.
    pub fn with_base_layer(self, base_layer: u32) -> Self {
        Self { base_layer, ..self }
    }

    /// Sets the pixel that counts as the top left one.
    pub fn with_origin(self, origin: [u32; 2]) -> Self {
        Self { origin, ..self }
    }

    /// Sets the samples in a pixel: 1, 2, 4 or 8.
    pub fn with_samples(self, samples: u32) -> Self {
        Self { samples, ..self }
    }
}
