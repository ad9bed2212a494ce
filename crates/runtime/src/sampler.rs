//! Samplers.

use lanefold_isa::Generation;
use lanefold_isa::descriptor::{
    AddressMode, BorderColor, CompareOp, Filter, Reduction, SamplerDescriptor,
};

/// How an image is sampled. It is a plain value, which takes no device memory until a set holds it.
///
/// Start from the default, which repeats the image and takes the nearest texel of the nearest level,
/// and then assign.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sampler {
    /// The filter where a texel covers more than a pixel.
    pub mag_filter: Filter,
    /// The filter where it covers less.
    pub min_filter: Filter,
    /// The filter between mip levels.
    pub mip_filter: Filter,
    /// What a linear filter makes of its texels.
    pub reduction: Reduction,
    /// What a coordinate outside the image selects, along each axis.
    pub address_modes: [AddressMode; 3],
    /// The colour outside the image, as integers or floats according to its format.
    pub border_color: BorderColor,
    /// The least and the greatest level of detail.
    pub lod_range: [f32; 2],
    /// What is added to every level of detail.
    pub lod_bias: f32,
    /// The greatest ratio of anisotropic filtering. At 1 there is none.
    pub max_anisotropy: u32,
    /// The comparison, for a shader that samples with a reference depth.
    pub compare_op: CompareOp,
    /// Whether coordinates count texels, rather than run from 0 to 1.
    pub unnormalized: bool,
}

impl Default for Sampler {
    fn default() -> Self {
        Self::new(Filter::Nearest, AddressMode::Repeat)
    }
}

impl Sampler {
    /// A sampler with one filter for all purposes, and one address mode for all axes.
    pub const fn new(filter: Filter, address_mode: AddressMode) -> Self {
        Self {
            mag_filter: filter,
            min_filter: filter,
            mip_filter: filter,
            reduction: Reduction::WeightedAverage,
            address_modes: [address_mode; 3],
            border_color: BorderColor::TransparentBlack,
            lod_range: [0.0, f32::MAX],
            lod_bias: 0.0,
            max_anisotropy: 1,
            compare_op: CompareOp::Never,
            unnormalized: false,
        }
    }

    pub(crate) fn descriptor(&self, generation: Generation) -> [u32; 4] {
        SamplerDescriptor::new(generation)
            .with_address_modes(self.address_modes)
            .with_filters(self.mag_filter, self.min_filter, Some(self.mip_filter))
            .with_truncation([self.mag_filter, self.min_filter] == [Filter::Nearest; 2])
            .with_reduction(self.reduction)
            .with_max_anisotropy(self.max_anisotropy)
            .with_lod_bias(self.lod_bias)
            .with_lod_range(self.lod_range)
            .with_compare_op(self.compare_op)
            .with_border_color(self.border_color)
            .with_unnormalized(self.unnormalized)
            .words()
    }
}
