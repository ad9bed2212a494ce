//! The sampler descriptor (S#): four words.

use super::field::Field;
use crate::Generation;

const ADDRESS_MODES: [Field; 3] = [Field::new(0, 0, 2), Field::new(0, 3, 5), Field::new(0, 6, 8)];
const MAX_ANISO_RATIO: Field = Field::new(0, 9, 11);
const COMPARE_OP: Field = Field::new(0, 12, 14);
const DISABLE_CUBE_WRAP: Field = Field::new(0, 28, 28);
const FILTER_MODE: Field = Field::new(0, 29, 30);
const LOD_BIAS: Field = Field::new(2, 0, 13);
/// Only the low bit of each filter: the high one asks for anisotropy.
const MAG_FILTER: Field = Field::new(2, 20, 20);
const MIN_FILTER: Field = Field::new(2, 22, 22);
const ANISOTROPIC: [Field; 2] = [Field::new(2, 21, 21), Field::new(2, 23, 23)];
const MIP_FILTER: Field = Field::new(2, 26, 27);
const BORDER_COLOR: Field = Field::new(3, 30, 31);

/// Levels of detail are fixed-point numbers with eight bits of fraction.
pub(super) const LOD_ONE: f32 = 256.0;

/// What a coordinate outside the image selects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AddressMode {
    /// The image repeats.
    Repeat,
    /// The image repeats, every other copy mirrored.
    Mirror,
    /// The nearest texel.
    ClampToEdge,
    /// One mirrored copy, then the nearest texel.
    MirrorOnceToEdge,
    /// The point on the edge, half way to the border colour.
    ClampToHalfBorder,
    /// One mirrored copy, then the point on the edge.
    MirrorOnceToHalfBorder,
    /// The border colour.
    ClampToBorder,
    /// One mirrored copy, then the border colour.
    MirrorOnceToBorder,
}

/// How neighbouring texels, or levels, are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Filter {
    /// The nearest is taken.
    Nearest,
    /// They are weighted by distance.
    Linear,
}

/// What a linear filter makes of the texels that have any weight (`FILTER_MODE`).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduction {
    /// Their weighted average.
    WeightedAverage,
    /// The least value of each channel.
    Min,
    /// The greatest value of each channel.
    Max,
}

/// A comparison of a new value with a stored one, as in depth sampling and the depth test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names say it all")]
pub enum CompareOp {
    Never,
    Less,
    Equal,
    LessOrEqual,
    Greater,
    NotEqual,
    GreaterOrEqual,
    Always,
}

impl CompareOp {
    /// Whether `new` stands in this relation to `stored`.
    pub fn holds<T: PartialOrd>(self, new: T, stored: T) -> bool {
        match self {
            Self::Never => false,
            Self::Less => new < stored,
            Self::Equal => new == stored,
            Self::LessOrEqual => new <= stored,
            Self::Greater => new > stored,
            Self::NotEqual => new != stored,
            Self::GreaterOrEqual => new >= stored,
            Self::Always => true,
        }
    }
}

/// The colour outside an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BorderColor {
    /// (0, 0, 0, 0).
    TransparentBlack,
    /// (0, 0, 0, 1).
    OpaqueBlack,
    /// (1, 1, 1, 1).
    OpaqueWhite,
    /// An [entry](SamplerDescriptor::with_border_color_index) of the driver's table of colours.
    Custom,
}

/// The four words that say how an image is sampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SamplerDescriptor {
    generation: Generation,
    words: [u32; 4],
}

impl SamplerDescriptor {
    /// The bit that makes coordinates count texels.
    pub const UNNORMALIZED: Field = Field::new(0, 15, 15);
    /// The bit that makes the nearest filter truncate coordinates (`TRUNC_COORD`).
    pub const TRUNCATING: Field = Field::new(0, 27, 27);
    /// How many entries of the table of border colours can be named. Each has four words.
    pub const BORDER_COLORS: u32 = 4096;

    /// A sampler that repeats the image and takes the nearest texel of the first level.
    pub const fn new(generation: Generation) -> Self {
        Self::from_words(generation, [0; 4])
    }

    /// Sets the address mode of each axis.
    #[must_use]
    pub fn with_address_modes(self, modes: [AddressMode; 3]) -> Self {
        ADDRESS_MODES.into_iter().zip(modes).fold(self, |s, (axis, mode)| s.with(axis, mode as u32))
    }

    /// Sets the filters for magnifying, for minifying and between levels. With none for the last,
    /// only the first level is used.
    #[must_use]
    pub fn with_filters(self, magnify: Filter, minify: Filter, mip: Option<Filter>) -> Self {
        self.with(MAG_FILTER, magnify as u32)
            .with(MIN_FILTER, minify as u32)
            .with(MIP_FILTER, mip.map_or(0, |filter| filter as u32 + 1))
    }

    /// Sets what a linear filter makes of its texels.
    #[must_use]
    pub fn with_reduction(self, reduction: Reduction) -> Self {
        self.with(FILTER_MODE, reduction as u32)
    }

    /// Allows anisotropic filtering up to this ratio, rounded down to a power of two up to 16.
    #[must_use]
    pub fn with_max_anisotropy(self, ratio: u32) -> Self {
        let sampler = self.with(MAX_ANISO_RATIO, ratio.clamp(1, 16).ilog2());
        ANISOTROPIC.into_iter().fold(sampler, |sampler, bit| sampler.with(bit, (ratio > 1).into()))
    }

    /// Sets the least and the greatest level of detail, as nearly as their fields allow.
    #[must_use]
    pub fn with_lod_range(self, range: [f32; 2]) -> Self {
        self.lod_fields().into_iter().zip(range).fold(self, |sampler, (field, lod)| {
            sampler.with(field, ((lod * LOD_ONE) as u32).min(field.mask() >> field.shift()))
        })
    }

    /// Sets what is added to every level of detail, as nearly as its field allows.
    #[must_use]
    pub fn with_lod_bias(self, bias: f32) -> Self {
        let limit = 1 << (LOD_BIAS.bits() - 1);
        self.with(LOD_BIAS, ((bias * LOD_ONE) as i32).clamp(-limit, limit - 1) as u32)
    }

    /// Sets the comparison of `image_sample_c` and its variants.
    #[must_use]
    pub fn with_compare_op(self, op: CompareOp) -> Self {
        self.with(COMPARE_OP, op as u32)
    }

    /// Sets the colour outside the image.
    #[must_use]
    pub fn with_border_color(self, color: BorderColor) -> Self {
        self.with(BORDER_COLOR, color as u32)
    }

    /// Names the entry of the table that a custom border colour is (`BORDER_COLOR_PTR`).
    #[must_use]
    pub fn with_border_color_index(self, index: u32) -> Self {
        self.with(self.border_color_pointer(), index)
    }

    /// Chooses whether a filter goes on in the next face of a cube. If not, the address modes hold
    /// within each face (`DISABLE_CUBE_WRAP`).
    #[must_use]
    pub fn with_seamless_cubes(self, seamless: bool) -> Self {
        self.with(DISABLE_CUBE_WRAP, (!seamless).into())
    }

    /// Chooses whether coordinates count texels, rather than run from 0 to 1.
    #[must_use]
    pub fn with_unnormalized(self, unnormalized: bool) -> Self {
        self.with(Self::UNNORMALIZED, unnormalized.into())
    }

    /// Chooses whether the nearest filter truncates coordinates, as Vulkan's rounding needs.
    #[must_use]
    pub fn with_truncation(self, truncates: bool) -> Self {
        self.with(Self::TRUNCATING, truncates.into())
    }

    /// The descriptor that these registers hold.
    pub const fn from_words(generation: Generation, words: [u32; 4]) -> Self {
        Self { generation, words }
    }

    /// The words, in register order.
    pub const fn words(self) -> [u32; 4] {
        self.words
    }

    /// The address mode of each axis.
    pub fn address_modes(self) -> [AddressMode; 3] {
        use AddressMode::*;
        let modes = [
            Repeat,
            Mirror,
            ClampToEdge,
            MirrorOnceToEdge,
            ClampToHalfBorder,
            MirrorOnceToHalfBorder,
            ClampToBorder,
            MirrorOnceToBorder,
        ];
        ADDRESS_MODES.map(|axis| self.choose(axis, modes))
    }

    /// The filter within a level when a texel covers more than a pixel.
    pub fn mag_filter(self) -> Filter {
        self.choose(MAG_FILTER, [Filter::Nearest, Filter::Linear])
    }

    /// The filter within a level when a texel covers less than a pixel.
    pub fn min_filter(self) -> Filter {
        self.choose(MIN_FILTER, [Filter::Nearest, Filter::Linear])
    }

    /// The filter between levels, unless only the first level is used.
    pub fn mip_filter(self) -> Option<Filter> {
        let (nearest, linear) = (Some(Filter::Nearest), Some(Filter::Linear));
        self.choose(MIP_FILTER, [None, nearest, linear, nearest])
    }

    /// What a linear filter makes of its texels.
    pub fn reduction(self) -> Reduction {
        use Reduction::{Max, Min, WeightedAverage};
        self.choose(FILTER_MODE, [WeightedAverage, Min, Max, WeightedAverage])
    }

    /// The greatest ratio of anisotropic filtering.
    pub fn max_anisotropy(self) -> u32 {
        1 << MAX_ANISO_RATIO.read(&self.words)
    }

    /// The least and the greatest level of detail.
    pub fn lod_range(self) -> [f32; 2] {
        self.lod_fields().map(|field| field.read(&self.words) as f32 / LOD_ONE)
    }

    /// What is added to every level of detail.
    pub fn lod_bias(self) -> f32 {
        let spare = u32::BITS - LOD_BIAS.bits();
        ((LOD_BIAS.read(&self.words) << spare) as i32 >> spare) as f32 / LOD_ONE
    }

    /// The comparison of `image_sample_c` and its variants.
    pub fn compare_op(self) -> CompareOp {
        use CompareOp::*;
        let ops = [Never, Less, Equal, LessOrEqual, Greater, NotEqual, GreaterOrEqual, Always];
        self.choose(COMPARE_OP, ops)
    }

    /// The colour outside the image.
    pub fn border_color(self) -> BorderColor {
        use BorderColor::*;
        self.choose(BORDER_COLOR, [TransparentBlack, OpaqueBlack, OpaqueWhite, Custom])
    }

    /// The entry of the table that a custom border colour is.
    pub fn border_color_index(self) -> u32 {
        self.border_color_pointer().read(&self.words)
    }

    /// Whether a filter goes on in the next face of a cube.
    pub fn has_seamless_cubes(self) -> bool {
        DISABLE_CUBE_WRAP.read(&self.words) == 0
    }

    /// Whether coordinates count texels, rather than run from 0 to 1.
    pub fn is_unnormalized(self) -> bool {
        Self::UNNORMALIZED.read(&self.words) != 0
    }

    /// Whether the nearest filter truncates coordinates.
    pub fn truncates(self) -> bool {
        Self::TRUNCATING.read(&self.words) != 0
    }

    fn with(mut self, field: Field, value: u32) -> Self {
        field.write(&mut self.words, value);
        self
    }

    fn choose<T: Copy, const N: usize>(self, field: Field, by_code: [T; N]) -> T {
        by_code[field.read(&self.words) as usize]
    }

    fn border_color_pointer(self) -> Field {
        if self.generation >= Generation::Gfx11 {
            Field::new(3, 18, 29)
        } else {
            Field::new(3, 0, 11)
        }
    }

    fn lod_fields(self) -> [Field; 2] {
        if self.generation >= Generation::Gfx12 {
            [Field::new(1, 0, 12), Field::new(1, 13, 25)]
        } else {
            [Field::new(1, 0, 11), Field::new(1, 12, 23)]
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_lie_where_the_manual_says_and_read_back() {
        let modes = [AddressMode::ClampToEdge, AddressMode::Mirror, AddressMode::ClampToBorder];
        let sampler = SamplerDescriptor::new(Generation::Gfx10)
            .with_address_modes(modes)
            .with_filters(Filter::Linear, Filter::Nearest, Some(Filter::Linear))
            .with_lod_range([0.5, 1000.0])
            .with_lod_bias(-1.0)
            .with_compare_op(CompareOp::Greater)
            .with_border_color(BorderColor::OpaqueWhite);
        assert_eq!(sampler.words(), [0x418a, 0x00ff_f080, 0x0810_3f00, 0x8000_0000]);
        assert_eq!((sampler.address_modes(), sampler.lod_bias()), (modes, -1.0));
        assert_eq!(sampler.mip_filter(), Some(Filter::Linear));
        let sampler = sampler.with_reduction(Reduction::Max).with_max_anisotropy(12);
        assert_eq!(sampler.words(), [0x4000_478a, 0x00ff_f080, 0x08b0_3f00, 0x8000_0000]);
        assert_eq!((sampler.reduction(), sampler.max_anisotropy()), (Reduction::Max, 8));
    }

    #[test]
    fn the_pointer_to_a_border_colour_moves_in_gfx11() {
        for (generation, word) in [(Generation::Gfx10_3, 0xabc), (Generation::Gfx11, 0xabc << 18)] {
            let sampler = SamplerDescriptor::new(generation).with_border_color_index(0xabc);
            assert_eq!(sampler.with_seamless_cubes(false).words(), [1 << 28, 0, 0, word]);
            assert_eq!(sampler.border_color_index(), 0xabc);
        }
    }
}
