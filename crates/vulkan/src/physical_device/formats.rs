//! What the chip can do with each format, and which images there can be.

use ash::vk::{self, FormatFeatureFlags2 as Features, ImageUsageFlags as Usage};
use lanefold_isa::Quirk;
use lanefold_runtime::{Aspect, Format, ImageInfo};

use super::{Chip, PhysicalDevice, limits};
use crate::convert;
use crate::error::{Result, require};
use crate::ffi::{Chain, In, Object, Out};

/// The emulator has images of these, but RADV offers none. A program that needs one would not run on
/// the real chip, and must not here.
const NO_IMAGES: [Format; 6] = [
    Format::X8_D24_UNORM_PACK32,
    Format::D24_UNORM_S8_UINT,
    Format::A2R10G10B10_SINT_PACK32,
    Format::A2B10G10R10_SINT_PACK32,
    Format::A2R10G10B10_SNORM_PACK32,
    Format::A2B10G10R10_SNORM_PACK32,
];

/// What the vertices of an acceleration structure can be.
const VERTEX_FORMATS: [Format; 14] = [
    Format::R32G32_SFLOAT,
    Format::R32G32B32_SFLOAT,
    Format::R32G32B32A32_SFLOAT,
    Format::R16G16_SFLOAT,
    Format::R16G16B16A16_SFLOAT,
    Format::R16G16_SNORM,
    Format::R16G16_UNORM,
    Format::R16G16B16A16_SNORM,
    Format::R16G16B16A16_UNORM,
    Format::R8G8_SNORM,
    Format::R8G8_UNORM,
    Format::R8G8B8A8_SNORM,
    Format::R8G8B8A8_UNORM,
    Format::A2B10G10R10_UNORM_PACK32,
];

pub(crate) fn properties(
    device: &Object<PhysicalDevice>,
    format: vk::Format,
    out: Out<vk::FormatProperties>,
) {
    out.set(narrow(features(device.chip, format)));
}

pub(crate) fn properties2(
    device: &Object<PhysicalDevice>,
    format: vk::Format,
    mut out: Chain<vk::FormatProperties2>,
) {
    let features = features(device.chip, format);
    out.format_properties = narrow(features);
    if let Some(out) = out.next::<vk::FormatProperties3>() {
        [out.linear_tiling_features, out.optimal_tiling_features, out.buffer_features] = features;
    }
}

/// Those of linear images, of optimal images, and of buffers.
fn features(chip: Chip, format: vk::Format) -> [Features; 3] {
    let Ok(format) = convert::format(format) else { return Default::default() };
    let [linear, optimal] = [vk::ImageTiling::LINEAR, vk::ImageTiling::OPTIMAL]
        .map(|tiling| image_features(chip, format, tiling));
    let mut buffer = Features::from_raw(format.buffer_features(chip.target).bits());
    if NO_IMAGES.contains(&format) {
        buffer &= Features::UNIFORM_TEXEL_BUFFER | Features::VERTEX_BUFFER;
    }
    if chip.has_ray_tracing() && VERTEX_FORMATS.contains(&format) {
        buffer |= Features::ACCELERATION_STRUCTURE_VERTEX_BUFFER_KHR;
    }
    [linear, optimal, buffer]
}

/// All images are linear here. On the chip, depths and compressed blocks are always tiled.
fn image_features(chip: Chip, format: Format, tiling: vk::ImageTiling) -> Features {
    let needs_tiling = format.is_compressed() || !is_color(format);
    if tiling == vk::ImageTiling::LINEAR && needs_tiling || NO_IMAGES.contains(&format) {
        return Features::empty();
    }
    let mut features = Features::from_raw(format.features(chip.target).bits());
    if chip.has_shading_rates() && format == Format::R8_UINT {
        features |= Features::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR;
    }
    features
}

fn is_color(format: Format) -> bool {
    format.aspects() == [Aspect::Color]
}

fn narrow(features: [Features; 3]) -> vk::FormatProperties {
    let [linear_tiling_features, optimal_tiling_features, buffer_features] =
        features.map(|it| vk::FormatFeatureFlags::from_raw(it.as_raw() as u32 & i32::MAX as u32));
    vk::FormatProperties { linear_tiling_features, optimal_tiling_features, buffer_features }
}

pub(crate) fn image_properties(
    device: &Object<PhysicalDevice>,
    format: vk::Format,
    ty: vk::ImageType,
    tiling: vk::ImageTiling,
    usage: Usage,
    flags: vk::ImageCreateFlags,
    out: Out<vk::ImageFormatProperties>,
) -> Result {
    let info = vk::PhysicalDeviceImageFormatInfo2 {
        format,
        ty,
        tiling,
        usage,
        flags,
        ..Default::default()
    };
    let properties = image_limits(device.chip, &info);
    out.set(properties.clone().unwrap_or_default());
    properties.map(drop)
}

pub(crate) fn image_properties2(
    device: &Object<PhysicalDevice>,
    info: In<vk::PhysicalDeviceImageFormatInfo2>,
    mut out: Chain<vk::ImageFormatProperties2>,
) -> Result {
    out.image_format_properties = Default::default();
    if let Some(external) = out.next::<vk::ExternalImageFormatProperties>() {
        external.external_memory_properties = Default::default();
    }
    if let Some(ycbcr) = out.next::<vk::SamplerYcbcrConversionImageFormatProperties>() {
        ycbcr.combined_image_sampler_descriptor_count = 1;
    }
    if let Some(gather) = out.next::<vk::TextureLODGatherFormatPropertiesAMD>() {
        // The compiler refuses these where it must shift a gather of integers.
        let [_, optimal, _] = features(device.chip, info.format);
        let is_shifted = device.chip.target.has(Quirk::IntegerGatherShift)
            && !optimal.contains(Features::SAMPLED_IMAGE_FILTER_LINEAR);
        gather.supports_texture_gather_lod_bias_amd = (!is_shifted).into();
    }
    let external = info.next::<vk::PhysicalDeviceExternalImageFormatInfo>();
    supported(external.is_none_or(|it| it.handle_type.is_empty()))?;
    let stencil = info.next::<vk::ImageStencilUsageCreateInfo>().map(|it| it.stencil_usage);
    let usage = info.usage | stencil.unwrap_or_default();
    out.image_format_properties = image_limits(device.chip, &info.usage(usage))?;
    Ok(())
}

fn supported(is_supported: bool) -> Result {
    require(is_supported, vk::Result::ERROR_FORMAT_NOT_SUPPORTED)
}

fn image_limits(
    chip: Chip,
    info: &vk::PhysicalDeviceImageFormatInfo2,
) -> Result<vk::ImageFormatProperties> {
    use vk::{ImageCreateFlags as Flags, ImageType as Type};
    let format = convert::format(info.format).or(Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED))?;
    let features = image_features(chip, format, info.tiling);
    let sparse = Flags::SPARSE_BINDING | Flags::SPARSE_RESIDENCY | Flags::SPARSE_ALIASED;
    supported(!features.is_empty() && !info.flags.intersects(sparse | Flags::PROTECTED))?;
    supported(is_color(format) || info.ty != Type::TYPE_3D)?;
    supported(!format.is_compressed() || info.ty != Type::TYPE_1D)?;

    let may_view_as = |other: &Format| {
        info.flags.contains(Flags::EXTENDED_USAGE | Flags::MUTABLE_FORMAT)
            && is_color(format)
            && is_color(*other)
            && other.block_bytes() == format.block_bytes()
            && (other.is_compressed() == format.is_compressed()
                || format.is_compressed()
                    && info.flags.contains(Flags::BLOCK_TEXEL_VIEW_COMPATIBLE))
    };
    let views = Format::all().filter(may_view_as).map(|it| image_features(chip, it, info.tiling));
    supported(allowed_usage(views.fold(features, |all, it| all | it)).contains(info.usage))?;

    let (size, layers) = (ImageInfo::MAX_SIZE, limits::max_layers(chip));
    let ([width, height, depth], max_array_layers) = match info.ty {
        Type::TYPE_1D => ([size, 1, 1], layers),
        Type::TYPE_2D => ([size, size, 1], layers),
        _ => ([layers; 3], 1),
    };
    let is_multisampled = info.ty == Type::TYPE_2D
        && info.tiling == vk::ImageTiling::OPTIMAL
        && !info.flags.contains(Flags::CUBE_COMPATIBLE)
        && features.intersects(Features::COLOR_ATTACHMENT | Features::DEPTH_STENCIL_ATTACHMENT);
    Ok(vk::ImageFormatProperties {
        max_extent: vk::Extent3D { width, height, depth },
        max_mip_levels: width.ilog2() + 1,
        max_array_layers,
        sample_counts: match is_multisampled {
            true => limits::SAMPLE_COUNTS,
            false => vk::SampleCountFlags::TYPE_1,
        },
        max_resource_size: limits::MAX_BUFFER_BYTES.into(),
    })
}

fn allowed_usage(features: Features) -> Usage {
    let attachment = Features::COLOR_ATTACHMENT | Features::DEPTH_STENCIL_ATTACHMENT;
    let needs = [
        (Usage::TRANSFER_SRC, Features::TRANSFER_SRC),
        (Usage::TRANSFER_DST, Features::TRANSFER_DST),
        (Usage::SAMPLED, Features::SAMPLED_IMAGE),
        (Usage::STORAGE, Features::STORAGE_IMAGE),
        (Usage::COLOR_ATTACHMENT, Features::COLOR_ATTACHMENT),
        (Usage::DEPTH_STENCIL_ATTACHMENT, Features::DEPTH_STENCIL_ATTACHMENT),
        (
            Usage::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR,
            Features::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR,
        ),
        (Usage::TRANSIENT_ATTACHMENT | Usage::INPUT_ATTACHMENT, attachment),
    ];
    let allowed = needs.into_iter().filter(|&(_, needed)| features.intersects(needed));
    allowed.fold(Usage::empty(), |all, (usage, _)| all | usage)
}

pub(crate) fn sparse_properties(
    _: &Object<PhysicalDevice>,
    _: vk::Format,
    _: vk::ImageType,
    _: vk::SampleCountFlags,
    _: Usage,
    _: vk::ImageTiling,
    count: Out<u32>,
    _: *mut vk::SparseImageFormatProperties,
) {
    count.set(0);
}

pub(crate) fn sparse_properties2(
    _: &Object<PhysicalDevice>,
    _: In<vk::PhysicalDeviceSparseImageFormatInfo2>,
    count: Out<u32>,
    _: *mut vk::SparseImageFormatProperties2,
) {
    count.set(0);
}
