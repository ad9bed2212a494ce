//! Samplers.

use lanefold_isa::descriptor::{
    AddressMode, BorderColor, CompareOp, Filter, Reduction, SamplerDescriptor,
};

use crate::border_color::BorderColorEntry;
use crate::device::Device;
use crate::error::Result;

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
    /// That colour, if it is [`BorderColor::Custom`]: four integers, or the bits of four floats.
    pub custom_border_color: [u32; 4],
    /// Whether a filter goes on in the next face of a cube, rather than by the address modes.
    pub seamless_cube_map: bool,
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
    /// How many different custom border colours the sets of a device can hold at once.
    pub const MAX_CUSTOM_BORDER_COLORS: u32 = SamplerDescriptor::BORDER_COLORS;

    /// A sampler with one filter for all purposes, and one address mode for all axes.
    pub const fn new(filter: Filter, address_mode: AddressMode) -> Self {
        Self {
            mag_filter: filter,
            min_filter: filter,
            mip_filter: filter,
            reduction: Reduction::WeightedAverage,
            address_modes: [address_mode; 3],
            border_color: BorderColor::TransparentBlack,
            custom_border_color: [0; 4],
            seamless_cube_map: true,
            lod_range: [0.0, f32::MAX],
            lod_bias: 0.0,
            max_anisotropy: 1,
            compare_op: CompareOp::Never,
            unnormalized: false,
        }
    }

    /// Its words, and the entry of the table of border colours that must live as long as they do.
    pub(crate) fn descriptor(
        &self,
        device: &Device,
    ) -> Result<([u32; 4], Option<BorderColorEntry>)> {
        let is_custom = self.border_color == BorderColor::Custom;
        let entry = is_custom.then(|| device.border_color(self.custom_border_color)).transpose()?;
        let words = SamplerDescriptor::new(device.generation())
            .with_address_modes(self.address_modes)
            .with_filters(self.mag_filter, self.min_filter, Some(self.mip_filter))
            .with_truncation([self.mag_filter, self.min_filter] == [Filter::Nearest; 2])
            .with_reduction(self.reduction)
            .with_max_anisotropy(self.max_anisotropy)
            .with_lod_bias(self.lod_bias)
            .with_lod_range(self.lod_range)
            .with_compare_op(self.compare_op)
            .with_border_color(self.border_color)
            .with_border_color_index(entry.as_ref().map_or(0, BorderColorEntry::index))
            .with_seamless_cubes(self.seamless_cube_map)
            .with_unnormalized(self.unnormalized)
            .words();
        Ok((words, entry))
    }
}
