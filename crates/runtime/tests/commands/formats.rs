//! The table of formats, against the specification's.

use lanefold_runtime::{Aspect, Format, FormatFeatures as Features, Target};

/// The "Mandatory Format Support" tables of Vulkan 1.3, with the features for extended storage
/// formats, float and 64-bit atomics, 4444 formats and BC compression. Each letter is a column.
const REQUIRED: &str = "
    SBF.......... B4G4R4A4_UNORM_PACK16 A4R4G4B4_UNORM_PACK16 A4B4G4R4_UNORM_PACK16
    SBF..CDL..... R5G6B5_UNORM_PACK16 A1R5G5B5_UNORM_PACK16
    SBFI.CDL.VU.. R8_UNORM R8G8_UNORM A2B10G10R10_UNORM_PACK32 R16_SFLOAT R16G16_SFLOAT
    SBFI.....VU.. R8_SNORM R8G8_SNORM
    SB.I.CD..VU.. R8_UINT R8_SINT R8G8_UINT R8G8_SINT R16_UINT R16_SINT R16G16_UINT R16G16_SINT
    SBFI.CDL.VUT. R8G8B8A8_UNORM R16G16B16A16_SFLOAT
    SBFI.....VUT. R8G8B8A8_SNORM
    SB.I.CD..VUT. R8G8B8A8_UINT R8G8B8A8_SINT R16G16B16A16_UINT R16G16B16A16_SINT
    SBF..CDL..... R8G8B8A8_SRGB B8G8R8A8_SRGB A8B8G8R8_SRGB_PACK32
    SBF..CDL.VU.. B8G8R8A8_UNORM
    SBF..CDL.VUT. A8B8G8R8_UNORM_PACK32
    SBF......VUT. A8B8G8R8_SNORM_PACK32
    SB...CD..VUT. A8B8G8R8_UINT_PACK32 A8B8G8R8_SINT_PACK32
    SB.I.CD...U.. A2B10G10R10_UINT_PACK32
    ...I.....V... R16_UNORM R16_SNORM R16G16_UNORM R16G16_SNORM R16G16B16A16_UNORM R16G16B16A16_SNORM
    SB.IACD..VUTM R32_UINT R32_SINT
    SB.IACD..VUT. R32_SFLOAT
    SB.I.CD..VUT. R32G32_UINT R32G32_SINT R32G32_SFLOAT
    .........V... R32G32B32_UINT R32G32B32_SINT R32G32B32_SFLOAT
    SB.I.CD..VUT. R32G32B32A32_UINT R32G32B32A32_SINT R32G32B32A32_SFLOAT
    ...IA........ R64_UINT R64_SINT
    SBFI......U.. B10G11R11_UFLOAT_PACK32
    SBF.......... E5B9G9R9_UFLOAT_PACK32
    SB......Z.... D16_UNORM D32_SFLOAT
    ........Z.... D32_SFLOAT_S8_UINT
    SBF.......... BC1_RGB_UNORM_BLOCK BC1_RGB_SRGB_BLOCK BC1_RGBA_UNORM_BLOCK BC1_RGBA_SRGB_BLOCK
    SBF.......... BC2_UNORM_BLOCK BC2_SRGB_BLOCK BC3_UNORM_BLOCK BC3_SRGB_BLOCK BC4_UNORM_BLOCK
    SBF.......... BC4_SNORM_BLOCK BC5_UNORM_BLOCK BC5_SNORM_BLOCK BC6H_UFLOAT_BLOCK
    SBF.......... BC6H_SFLOAT_BLOCK BC7_UNORM_BLOCK BC7_SRGB_BLOCK";

fn column(letter: char) -> Features {
    let storage = Features::STORAGE_READ_WITHOUT_FORMAT | Features::STORAGE_WRITE_WITHOUT_FORMAT;
    match letter {
        'S' => Features::SAMPLED_IMAGE | Features::TRANSFER_SRC | Features::TRANSFER_DST,
        'B' => Features::BLIT_SRC,
        'F' => Features::SAMPLED_IMAGE_FILTER_LINEAR,
        'I' => Features::STORAGE_IMAGE | storage,
        'A' => Features::STORAGE_IMAGE_ATOMIC,
        'C' => Features::COLOR_ATTACHMENT,
        'D' => Features::BLIT_DST,
        'L' => Features::COLOR_ATTACHMENT_BLEND,
        'Z' => Features::DEPTH_STENCIL_ATTACHMENT,
        'V' => Features::VERTEX_BUFFER,
        'U' => Features::UNIFORM_TEXEL_BUFFER,
        'T' => Features::STORAGE_TEXEL_BUFFER,
        'M' => Features::STORAGE_TEXEL_BUFFER_ATOMIC,
        _ => Features::empty(),
    }
}

#[test]
fn every_chip_has_what_vulkan_requires() {
    for (columns, names) in REQUIRED.lines().filter_map(|line| line.trim().split_once(' ')) {
        let required: Features = columns.chars().map(column).collect();
        for (name, target) in
            names.split(' ').flat_map(|it| Target::all().map(move |chip| (it, chip)))
        {
            let format = Format::from_name(name).unwrap_or_else(|| panic!("{name} is missing"));
            let lacking = required - format.features(target) - format.buffer_features(target);
            assert_eq!(lacking, Features::empty(), "{name} on {target}");
        }
    }
}

#[test]
fn depths_can_be_compared_and_are_in_no_buffer() {
    for format in Format::all().filter(|format| format.aspects() != [Aspect::Color]) {
        let compares =
            format.features(Target::GFX600).contains(Features::SAMPLED_IMAGE_DEPTH_COMPARISON);
        assert_eq!(compares, format != Format::S8_UINT, "{format}");
        assert_eq!(format.buffer_features(Target::GFX600), Features::empty());
    }
}

#[test]
fn every_format_has_a_use_and_its_number() {
    for format in Format::all() {
        let target = Target::GFX1100;
        assert!(!(format.features(target) | format.buffer_features(target)).is_empty(), "{format}");
        assert_eq!(Format::from_number(format.number()), Some(format));
    }
    let numbers = [37, 129, 146, 1_000_340_001, 0].map(Format::from_number);
    let names = numbers.map(|format| format.map_or("", Format::name));
    assert_eq!(
        names,
        ["R8G8B8A8_UNORM", "D24_UNORM_S8_UINT", "BC7_SRGB_BLOCK", "A4B4G4R4_UNORM_PACK16", ""]
    );
}

#[test]
fn sizes_are_those_that_the_names_spell() {
    for format in Format::all().filter(|it| it.aspects() == [Aspect::Color] && !it.is_compressed())
    {
        let channels = format.name().split('_').next().unwrap();
        let bits: u32 =
            channels.split(char::is_alphabetic).filter_map(|it| it.parse::<u32>().ok()).sum();
        assert_eq!((format.block_bytes(), format.block_extent()), (bits / 8, [1, 1]), "{format}");
    }
    assert_eq!(Format::BC1_RGB_SRGB_BLOCK.block_bytes(), 8);
    assert_eq!(Format::BC7_UNORM_BLOCK.block_extent(), [4, 4]);
    let planes = [Aspect::Depth, Aspect::Stencil, Aspect::Color];
    assert_eq!(
        planes.map(|it| Format::D24_UNORM_S8_UINT.aspect_bytes(it)),
        [Some(4), Some(1), None]
    );
}
