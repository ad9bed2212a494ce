//! Blits: scaling, flips, filters and conversions.

use lanefold_runtime::*;

use crate::{device, fails, image, texels};

const STRAIGHT: [bool; 3] = [false; 3];

fn blit<T: Element>(
    source: &Image,
    info: ImageInfo,
    flip: [bool; 3],
    filter: Filter,
) -> Result<Vec<T>> {
    let target = Image::new(source.as_buffer().memory().device(), &info)?;
    target.blit_from(&target.level(0), source, &source.level(0), flip, filter)?;
    Ok(texels(&target))
}

fn floats(size: [u32; 2]) -> ImageInfo {
    ImageInfo::new_2d(Format::R32_SFLOAT, size)
}

#[test]
fn a_blit_scales_flips_and_filters() -> Result<()> {
    let source = image(&device(), floats([2, 2]), &[0.0_f32, 4.0, 8.0, 12.0]);
    let blit = |size, flip, filter| blit::<f32>(&source, floats(size), flip, filter);
    assert_eq!(blit([4, 1], STRAIGHT, Filter::Nearest)?, [8.0, 8.0, 12.0, 12.0]);
    assert_eq!(blit([2, 2], [true, true, false], Filter::Nearest)?, [12.0, 8.0, 4.0, 0.0]);
    assert_eq!(blit([4, 1], STRAIGHT, Filter::Linear)?, [4.0, 5.0, 7.0, 8.0]);
    assert_eq!(blit([1, 4], [false, true, false], Filter::Linear)?, [10.0, 8.0, 4.0, 2.0]);
    Ok(())
}

#[test]
fn a_filter_reaches_beyond_its_region_but_not_its_level() -> Result<()> {
    let device = device();
    let (source, target) = (
        image(&device, floats([3, 1]), &[0.0_f32, 4.0, 8.0]),
        Image::new(&device, &floats([5, 1]))?,
    );
    let (to, from) = (
        target.level(0).with_box([1, 0, 0], [4, 1, 1]),
        source.level(0).with_box([1, 0, 0], [2, 1, 1]),
    );
    target.blit_from(&to, &source, &from, STRAIGHT, Filter::Linear)?;
    assert_eq!(texels::<f32>(&target), [0.0, 3.0, 5.0, 7.0, 8.0]);
    Ok(())
}

#[test]
fn slices_are_filtered_and_layers_are_not() -> Result<()> {
    let (device, values) = (device(), [0.0_f32, 2.0, 10.0, 12.0]);
    let volume = |extent| ImageInfo::new(ImageDimension::D3, Format::R32_SFLOAT, extent);
    let source = image(&device, volume([2, 1, 2]), &values);
    assert_eq!(blit::<f32>(&source, volume([1; 3]), STRAIGHT, Filter::Linear)?, [6.0]);

    let mut info = floats([2, 1]);
    (info.levels, info.layers) = (2, 2);
    let chain = image(&device, info, &values);
    chain.blit_from(&chain.level(1), &chain, &chain.level(0), STRAIGHT, Filter::Linear)?;
    assert_eq!(chain.to_vec::<f32>(&chain.level(1))?, [1.0, 11.0]);
    Ok(())
}

#[test]
fn a_blit_converts_formats() -> Result<()> {
    let (device, of) = (device(), |format, width| ImageInfo::new_2d(format, [width, 1]));
    // Half way between black and white is 188 on the sRGB curve.
    let srgb = image(&device, of(Format::B8G8R8A8_SRGB, 2), &[0_u8, 0, 0, 255, 0, 0, 255, 255]);
    assert_eq!(
        blit::<u8>(&srgb, of(Format::R8G8B8A8_SRGB, 1), STRAIGHT, Filter::Linear)?,
        [188, 0, 0, 255]
    );
    let signed = image(&device, of(Format::R8_SINT, 1), &[-3_i8]);
    assert_eq!(
        blit::<i32>(&signed, of(Format::R32G32_SINT, 1), STRAIGHT, Filter::Nearest)?,
        [-3, 0]
    );
    let depth = image(&device, of(Format::X8_D24_UNORM_PACK32, 1), &[0xff_fffd_u32]);
    assert_eq!(
        blit::<u32>(&depth, of(depth.info().format, 2), STRAIGHT, Filter::Nearest)?,
        [0xff_fffd; 2]
    );

    // In the second block, texel 1 of row 1 has the second colour, black. All others are red.
    let blocks = image(
        &device,
        ImageInfo::new_2d(Format::BC1_RGB_UNORM_BLOCK, [8, 2]),
        &[0xf800_u32, 0, 0xf800, 1 << 10],
    );
    let mut expected = [255_u8; 16];
    expected[8 + 5] = 0;
    assert_eq!(
        blit::<u8>(
            &blocks,
            ImageInfo::new_2d(Format::R8_UNORM, [8, 2]),
            STRAIGHT,
            Filter::Nearest
        )?,
        expected
    );

    fails(
        blit::<u8>(&signed, of(Format::R8_UINT, 1), STRAIGHT, Filter::Nearest),
        "a blit keeps integers, and their signedness",
    );
    fails(
        blit::<u8>(&signed, *signed.info(), STRAIGHT, Filter::Linear),
        "a blit filters only colours that are floats",
    );
    let message = "the hardware lacks BC1_RGB_UNORM_BLOCK for the destination of a blit";
    fails(blit::<u8>(&srgb, *blocks.info(), STRAIGHT, Filter::Nearest), message);
    Ok(())
}
