//! Variable rate shading: how large a fragment is, as the state, its primitive and an image decide.

use lanefold_isa::{Feature, Target};

use super::raster::BLOCK;
use super::surface::Surface;
use crate::fault::Violation;
use crate::memory::Memory;

/// The size of fragments, and how a primitive's rate and then an image's change it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ShadingRate {
    /// The width and the height in pixels. Neither comes to more than 2.
    pub size: [u32; 2],
    /// With the primitive's rate, and then with the image's.
    pub combiners: [RateCombiner; 2],
}

/// How two rates give one, along each axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum RateCombiner {
    /// The first.
    #[default]
    Keep,
    /// The second.
    Replace,
    /// The smaller.
    Min,
    /// The larger.
    Max,
    /// Their product.
    Multiply,
}

/// An image with a byte for each 8 by 8 pixels, which holds their rate as Vulkan's attachments do.
#[derive(Clone, Copy, Debug)]
pub struct RateImage(Surface);

/// Whether a fragment is two pixels wide, and whether it is two high.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Rate(pub(super) [bool; 2]);

/// The last step to the rate of a block of pixels.
#[derive(Clone, Copy)]
pub(super) struct BlockRates<'a> {
    pub(super) memory: &'a Memory,
    pub(super) image: Option<RateImage>,
    pub(super) combiner: RateCombiner,
}

impl Default for ShadingRate {
    fn default() -> Self {
        Self::new([1; 2], Default::default())
    }
}

impl ShadingRate {
    /// Fragments of this size, but for what the combiners make of it.
    pub fn new(size: [u32; 2], combiners: [RateCombiner; 2]) -> Self {
        Self { size, combiners }
    }

    /// The rate of a primitive whose shader has exported these four bits.
    pub(super) fn of_primitive(self, target: Target, bits: u32) -> Rate {
        let [low, high] = [bits & 0b0011 != 0, bits & 0b1100 != 0];
        let exported =
            if target.has(Feature::ShadingRateCodes) { [high, low] } else { [low, high] };
        self.combiners[0].apply(Rate(self.size.map(|pixels| pixels > 1)), Rate(exported))
    }
}

impl RateCombiner {
    fn apply(self, Rate(first): Rate, Rate(second): Rate) -> Rate {
        Rate([0, 1].map(|axis| match self {
            Self::Keep => first[axis],
            Self::Replace => second[axis],
            Self::Min => first[axis] & second[axis],
            Self::Max | Self::Multiply => first[axis] | second[axis],
        }))
    }
}

impl RateImage {
    /// The pixels along each side of what one byte stands for.
    pub const TEXEL_SIZE: u32 = BLOCK;

    /// The first layer of a surface of bytes.
    pub fn new(surface: Surface) -> Self {
        Self(surface)
    }
}

impl Rate {
    pub(super) fn is_coarse(self) -> bool {
        self != Self::default()
    }

    /// The pixels of a fragment along an axis.
    #[inline(always)]
    pub(super) fn pixels(self, axis: usize) -> u32 {
        1 + u32::from(self.0[axis])
    }
}

impl BlockRates<'_> {
    /// The rate of the block whose top left pixel this is, in a primitive with the rate `own`.
    pub(super) fn at(&self, own: Rate, block: [u32; 2]) -> Result<Rate, Violation> {
        let mut byte = [0];
        if let Some(RateImage(surface)) = self.image {
            let [x, y] = [0, 1].map(|axis| u64::from(surface.origin[axis] + block[axis] / BLOCK));
            let layer = surface.address + u64::from(surface.base_layer) * surface.layer_pitch;
            self.memory.read(layer + y * surface.row_pitch + x, &mut byte)?;
        }
        Ok(self.combiner.apply(own, Rate([byte[0] & 0b1100 != 0, byte[0] & 0b0011 != 0])))
    }
}
