//! A sampler descriptor, decoded, and the rules that it gives for one value at a time.

use lanefold_isa::descriptor::{AddressMode, CompareOp, Filter, Reduction, SamplerDescriptor};

use super::image::Image;
use crate::format::Texel;

pub(super) struct Sampler {
    pub(super) address_modes: [AddressMode; 3],
    pub(super) magnify: Filter,
    pub(super) minify: Filter,
    pub(super) mip_filter: Option<Filter>,
    pub(super) reduction: Reduction,
    pub(super) compare: CompareOp,
    pub(super) unnormalized: bool,
    pub(super) truncates: bool,
    pub(super) has_seamless_cubes: bool,
    pub(super) max_anisotropy: u32,
    /// In the order of the result.
    pub(super) border: Texel,
    lod_range: [f32; 2],
    lod_bias: f32,
}

impl Sampler {
    /// An instruction may force `unnormalized` coordinates, and an integer format is not filtered.
    pub(super) fn new(
        descriptor: SamplerDescriptor,
        unnormalized: bool,
        is_integer: bool,
        border: Texel,
    ) -> Self {
        let usable = |filter| if is_integer { Filter::Nearest } else { filter };
        Self {
            address_modes: descriptor.address_modes(),
            magnify: usable(descriptor.mag_filter()),
            minify: usable(descriptor.min_filter()),
            mip_filter: descriptor.mip_filter().map(usable),
            reduction: descriptor.reduction(),
            compare: descriptor.compare_op(),
            unnormalized: unnormalized || descriptor.is_unnormalized(),
            truncates: descriptor.truncates(),
            has_seamless_cubes: descriptor.has_seamless_cubes(),
            max_anisotropy: if is_integer { 1 } else { descriptor.max_anisotropy().min(16) },
            border,
            lod_range: descriptor.lod_range(),
            lod_bias: descriptor.lod_bias(),
        }
    }

    /// How many texels one unit of a coordinate spans, along an axis that has `size` of them.
    #[inline(always)]
    pub(super) fn scale(&self, size: u32) -> f32 {
        if self.unnormalized { 1.0 } else { size as i32 as f32 }
    }

    /// The square of the texels that a pixel spans, for these changes of position along the screen's
    /// X and Y.
    #[inline(always)]
    pub(super) fn squared_span(&self, image: &Image, gradients: [[f32; 3]; 2]) -> f32 {
        let [across, down] = self.squared_lengths(image, gradients);
        across.max(down)
    }

    /// The same along each of the two.
    #[inline(always)]
    pub(super) fn squared_lengths(&self, image: &Image, [across, down]: [[f32; 3]; 2]) -> [f32; 2] {
        let [width, height, depth] = image.levels[0].extent;
        let square = |step: f32, size: u32| step * self.scale(size) * step * self.scale(size);
        let length = |[x, y, z]: [f32; 3]| square(x, width) + square(y, height) + square(z, depth);
        [length(across), length(down)]
    }

    #[inline(always)]
    pub(super) fn biased(&self, lod: f32, bias: f32) -> f32 {
        lod + bias + self.lod_bias
    }

    /// A level of detail within the sampler's range, and at least the instruction's `min_lod`.
    #[inline(always)]
    pub(super) fn clamped(&self, lod: f32, min_lod: f32) -> f32 {
        lod.max(min_lod).max(self.lod_range[0]).min(self.lod_range[1])
    }

    #[inline(always)]
    pub(super) fn is_linear(&self, lod: f32) -> bool {
        (if lod <= 0.0 { self.magnify } else { self.minify }) == Filter::Linear
    }

    /// The level for a clamped level of detail. It has a fraction only if two levels are blended.
    #[inline(always)]
    pub(super) fn level(&self, image: &Image, lod: f32) -> f32 {
        let lod =
            if self.mip_filter.is_some() && lod > image.min_lod { lod } else { image.min_lod };
        // Adding zero drops the sign that rounding up to zero leaves.
        let level =
            if self.mip_filter == Some(Filter::Linear) { lod } else { (lod - 0.5).ceil() + 0.0 };
        level.min((image.levels.len() as i32 - 1) as f32)
    }
}

/// The level of detail for a [squared span](Sampler::squared_span).
#[inline(always)]
pub(super) fn lod_of_span(squared_span: f32) -> f32 {
    squared_span.log2() / 2.0
}

/// What a linear filter makes of two values, the second of which has this weight.
#[inline(always)]
pub(super) fn reduce(reduction: Reduction, near: u32, far: u32, weight: f32) -> u32 {
    let (first, second) = (f32::from_bits(near), f32::from_bits(far));
    let both = match reduction {
        Reduction::Min => {
            if second < first {
                far
            } else {
                near
            }
        }
        Reduction::Max => {
            if second > first {
                far
            } else {
                near
            }
        }
        _ => (first + (second - first) * weight).to_bits(),
    };
    if weight == 0.0 { near } else { both }
}
