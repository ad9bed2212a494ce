//! Samplers.

use ash::vk;
use lanefold_runtime as runtime;

use crate::convert::Convert;
use crate::device::{Create, Device};
use crate::error::Result;
use crate::ffi::In;

pub(crate) struct Sampler(pub(crate) runtime::Sampler);

impl Create for Sampler {
    type Info = vk::SamplerCreateInfo<'static>;

    fn new(_: &Device, info: In<Self::Info>) -> Result<Self> {
        let mut sampler = runtime::Sampler::default();
        sampler.mag_filter = info.mag_filter.convert();
        sampler.min_filter = info.min_filter.convert();
        sampler.mip_filter = info.mipmap_mode.convert();
        sampler.address_modes =
            [info.address_mode_u, info.address_mode_v, info.address_mode_w].map(Convert::convert);
        sampler.border_color = info.border_color.convert();
        sampler.lod_range = [info.min_lod, info.max_lod];
        sampler.lod_bias = info.mip_lod_bias;
        sampler.unnormalized = info.unnormalized_coordinates.convert();
        sampler.seamless_cube_map =
            !info.flags.contains(vk::SamplerCreateFlags::NON_SEAMLESS_CUBE_MAP_EXT);
        if info.anisotropy_enable.convert() {
            sampler.max_anisotropy = info.max_anisotropy as u32;
        }
        if info.compare_enable.convert() {
            sampler.compare_op = info.compare_op.convert();
        }
        if let Some(reduction) = info.next::<vk::SamplerReductionModeCreateInfo>() {
            sampler.reduction = reduction.reduction_mode.convert();
        }
        if let Some(custom) = info.next::<vk::SamplerCustomBorderColorCreateInfoEXT>() {
            sampler.custom_border_color = custom.field(|it| &it.custom_border_color).words();
        }
        Ok(Self(sampler))
    }
}
