//! Memory, fills, copies, clears and resolves.

use lanefold_runtime::*;

use crate::{device, fails, image, texels};

#[test]
fn buffers_and_images_alias_in_one_memory() -> Result<()> {
    let memory = Memory::new(&device(), 512)?;
    let image = Image::bind(&memory, 256, &ImageInfo::new_2d(Format::R16_UINT, [2, 2]))?;
    let buffer = Buffer::bind(&memory, 258, 4)?;
    buffer.write(0, &[5_u16, 6])?;
    assert_eq!(texels::<u16>(&image), [0, 5, 6, 0]);
    assert_eq!(buffer.address(), memory.address() + 258);
    assert!(memory.as_ptr().addr().is_multiple_of(Memory::HOST_ALIGNMENT));
    fails(Buffer::bind(&memory, 510, 4), "bytes 510..514 lie beyond the 512 that there are");
    fails(buffer.write(2, &[0_u32]), "bytes 2..6 lie beyond the 4 that there are");
    fails(buffer.to_vec::<u64>(), "the buffer's size must be a multiple of 8, which 4 is not");
    Ok(())
}

#[test]
fn a_fill_sets_whole_words_and_a_copy_may_overlap() -> Result<()> {
    let (device, words) = (device(), Vec::from_iter(0..40_000_u32));
    let buffer = Buffer::from_slice(&device, &words)?;
    buffer.slice(4..)?.copy_from(&buffer.slice(..159_996)?)?;
    assert_eq!(buffer.to_vec::<u32>()?[1..], words[..39_999]);
    buffer.copy_from(&buffer.slice(4..)?)?;
    assert_eq!(buffer.to_vec::<u32>()?[..39_999], words[..39_999]);
    buffer.slice(4..159_995)?.fill(7)?;
    assert_eq!(buffer.to_vec::<u32>()?, [&[0][..], &[7; 39_997], &[39_998; 2]].concat());
    Ok(())
}

#[test]
fn a_buffer_has_rows_and_slices_of_its_own_length() -> Result<()> {
    let (device, mut info) = (device(), ImageInfo::new_2d(Format::R8_UINT, [6, 4]));
    (info.levels, info.layers) = (2, 3);
    let (image, layout) = (Image::new(&device, &info)?, BufferImageLayout::new(5, 3));
    let region = image.level(1).with_layers(1..3).with_box([1, 0, 0], [2, 2, 1]);
    let source = Buffer::from_slice(&device, &Vec::from_iter(1..=22_u8))?;
    image.copy_from_buffer(&region, &source, layout)?;
    assert_eq!(
        image.to_vec::<u8>(&image.level(1))?,
        [[0; 6], [0, 1, 2, 0, 6, 7], [0, 16, 17, 0, 21, 22]].concat()
    );
    let place = info.subresource_layout(Aspect::Color, 1, 2)?;
    assert_eq!(image.as_buffer().read::<u8>(place.offset + place.row_pitch + 1)?, 21);

    let target = Buffer::new(&device, 11)?;
    image.copy_to_buffer(&region, &target, BufferImageLayout::new(3, 0))?;
    assert_eq!(target.to_bytes()?, [1, 2, 0, 6, 7, 0, 16, 17, 0, 21, 22]);
    fails(
        image.copy_to_buffer(&region, &target, layout),
        "bytes 0..22 lie beyond the 11 that there are",
    );
    let message = "a buffer's rows and slices cannot be smaller than the region's";
    fails(image.copy_to_buffer(&region, &target, BufferImageLayout::new(1, 0)), message);
    assert!(
        image.copy_to_buffer(&region, &target, BufferImageLayout::new(u32::MAX, u32::MAX)).is_err()
    );
    Ok(())
}

#[test]
fn compressed_images_are_copied_by_blocks() -> Result<()> {
    let device = device();
    let blocks = image(
        &device,
        ImageInfo::new_2d(Format::BC4_UNORM_BLOCK, [10, 6]),
        &[1_u64, 2, 3, 4, 5, 6],
    );
    let corner = blocks.level(0).with_box([4, 0, 0], [6, 6, 1]);
    let padded = Buffer::new(&device, 40)?;
    blocks.copy_to_buffer(&corner, &padded, BufferImageLayout::new(12, 0))?;
    assert_eq!(padded.to_vec::<u64>()?, [2, 3, 0, 5, 6]);

    let plain = Image::new(&device, &ImageInfo::new_2d(Format::R32G32_UINT, [3, 2]))?;
    plain.copy_from(&plain.level(0).start(), &blocks, &corner)?;
    assert_eq!(texels::<u64>(&plain), [2, 3, 0, 5, 6, 0]);
    let last = ImageLocation::new(Aspect::Color, 0, 0, [8, 4, 0]);
    blocks.copy_from(&last, &plain, &plain.level(0).with_box([0; 3], [1; 3]))?;
    assert_eq!(texels::<u64>(&blocks), [1, 2, 3, 4, 5, 2]);

    let ragged = blocks.level(0).with_box([0; 3], [6, 4, 1]);
    fails(
        blocks.to_vec::<u64>(&ragged),
        "a compressed region's size must be a multiple of 4, which 6 is not",
    );
    fails(blocks.clear(&corner, [0_u32; 4]), "the hardware lacks BC4_UNORM_BLOCK for rendering");
    Ok(())
}

#[test]
fn layers_are_copied_to_slices() -> Result<()> {
    let (device, mut info) = (device(), ImageInfo::new_2d(Format::R8_UINT, [2, 1]));
    info.layers = 3;
    let layers = image(&device, info, &[1_u8, 2, 3, 4, 5, 6]);
    let volume =
        Image::new(&device, &ImageInfo::new(ImageDimension::D3, Format::R8_SNORM, [2, 1, 3]))?;
    let (to, from) = (ImageLocation::new(Aspect::Color, 0, 0, [0, 0, 1]), layers.level(0));
    volume.copy_from(&to, &layers, &from.clone().with_layers(1..3))?;
    assert_eq!(texels::<u8>(&volume), [0, 0, 3, 4, 5, 6]);
    fails(volume.copy_from(&to, &layers, &from), "slices 1..4 lie beyond the 3 that there are");
    let wide = Image::new(&device, &ImageInfo::new_2d(Format::R16_UINT, [1, 1]))?;
    fails(volume.copy_from(&to, &wide, &wide.level(0)), "a copy needs texels of the same size");
    Ok(())
}

#[test]
fn depth_and_stencil_are_cleared_and_copied_apart() -> Result<()> {
    let device = device();
    let formats = [
        (Format::D16_UNORM_S8_UINT, &0x4000_u16.to_le_bytes()[..]),
        (Format::D24_UNORM_S8_UINT, &0x40_0000_u32.to_le_bytes()),
        (Format::D32_SFLOAT_S8_UINT, &0.25_f32.to_le_bytes()),
    ];
    for (format, quarter) in formats {
        let [image, copy] =
            [(); 2].map(|()| Image::new(&device, &ImageInfo::new_2d(format, [3, 1])).unwrap());
        let stencil = image.level(0).with_aspect(Aspect::Stencil);
        image.write(&stencil, &[1_u8, 2, 3])?;
        image.clear(&image.level(0), 0.25_f32)?;
        image.clear(&stencil.clone().with_box([1, 0, 0], [1; 3]), 9_u8)?;
        assert_eq!(texels::<u8>(&image), quarter.repeat(3), "{format}");
        copy.copy_from(&stencil.start(), &image, &stencil)?;
        assert_eq!(copy.to_vec::<u8>(&stencil)?, [1, 9, 3]);
        assert!(texels::<u8>(&copy).iter().all(|&byte| byte == 0));
    }
    Ok(())
}

#[test]
fn a_resolve_combines_samples_into_its_place() -> Result<()> {
    let (device, mut info) = (device(), ImageInfo::new_2d(Format::R32_SFLOAT, [2, 1]));
    let target = Image::new(&device, &info)?;
    info.samples = 4;
    let source = image(&device, info, &[0.0_f32, 0.0, 0.0, 0.0, 2.0, 1.0, 8.0, 5.0]);
    let (to, from) = (target.level(0).start(), source.level(0).with_box([1, 0, 0], [1; 3]));
    let modes = [ResolveMode::SampleZero, ResolveMode::Average, ResolveMode::Min, ResolveMode::Max];
    for (mode, expected) in modes.into_iter().zip([2.0, 4.0, 1.0, 8.0]) {
        target.resolve_from(&to, &source, &from, mode)?;
        assert_eq!(texels::<f32>(&target), [expected, 0.0]);
    }
    fails(
        source.resolve_from(&to, &source, &from, modes[0]),
        "a resolve writes to an image of one sample",
    );
    fails(target.copy_from(&to, &source, &from), "a copy keeps the number of samples");
    let words = Image::new(&device, &ImageInfo::new_2d(Format::R32_UINT, [2, 1]))?;
    fails(
        words.resolve_from(&to, &source, &from, modes[0]),
        "cannot launch: a resolve keeps integers, and their signedness",
    );
    Ok(())
}
