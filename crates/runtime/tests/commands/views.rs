//! What shaders see of images and texel buffers.

use lanefold_runtime::Descriptor::{SampledImage, StorageImage, TexelBuffer};
use lanefold_runtime::*;

use crate::{device, devices, evaluate, fails, image};

fn view(image: &Image, change: impl FnOnce(&mut ImageViewInfo)) -> Result<ImageView> {
    let mut info = ImageViewInfo::whole(image.info());
    change(&mut info);
    ImageView::new(image, &info)
}

fn load<T: Element>(view: ImageView, ty: &str, at: &str) -> Result<[T; 4]> {
    let device = view.image().as_buffer().memory().device().clone();
    evaluate(
        &device,
        [(&format!("it: {ty}"), SampledImage(view))],
        &format!("textureLoad(it, {at})"),
    )
}

/// An image of floats, each 100 times its level plus its layer or slice.
fn numbered(device: &Device, mut info: ImageInfo, levels: u32, layers: u32) -> Result<Image> {
    (info.levels, info.layers) = (levels, layers);
    let image = Image::new(device, &info)?;
    for (level, layer) in (0..levels).flat_map(|level| (0..layers).map(move |it| (level, it))) {
        let region = image.level(level).with_layers(layer..layer + 1);
        for slice in 0..region.extent[2] {
            let part =
                region.clone().with_box([0, 0, slice], [region.extent[0], region.extent[1], 1]);
            image.clear(&part, [(100 * level + layer + slice) as f32; 4])?;
        }
    }
    Ok(image)
}

#[test]
fn a_view_shows_its_levels_and_layers_in_its_shape() -> Result<()> {
    let info = |dimension, extent| ImageInfo::new(dimension, Format::R32_SFLOAT, extent);
    for device in devices() {
        let layered = numbered(&device, info(ImageDimension::D2, [8, 8, 1]), 3, 14)?;
        let part =
            |ty, layers| view(&layered, |it| (it.ty, it.levels, it.layers) = (ty, 1..2, layers));
        assert_eq!(
            load::<f32>(part(ViewType::D2, 5..6)?, "texture_2d<f32>", "vec2(3), 0")?[0],
            105.0
        );
        let array = part(ViewType::D2Array, 2..5)?;
        assert_eq!(load::<f32>(array.clone(), "texture_2d_array<f32>", "vec2(3), 2, 0")?[0], 104.0);
        let size = "vec4u(textureDimensions(it), textureNumLayers(it), textureNumLevels(it))";
        assert_eq!(
            evaluate::<u32, 1>(
                &device,
                [("it: texture_2d_array<f32>", SampledImage(array))],
                size
            )?,
            [4, 4, 3, 1]
        );

        let cubes =
            ("it: texture_cube_array<f32>", SampledImage(part(ViewType::CubeArray, 1..13)?));
        let up = "textureSampleLevel(it, nearest, vec3f(0, 1, 0), 1, 0)";
        assert_eq!(
            evaluate::<f32, 2>(
                &device,
                [cubes, ("nearest: sampler", Sampler::default().into())],
                up
            )?[0],
            109.0
        );
        let faces = (
            "it: texture_storage_2d_array<r32float, read>",
            StorageImage(part(ViewType::Cube, 1..7)?),
        );
        assert_eq!(evaluate::<f32, 1>(&device, [faces], "textureLoad(it, vec2(1), 4)")?[0], 105.0);

        let rows = numbered(&device, info(ImageDimension::D1, [8, 1, 1]), 1, 3)?;
        let row = view(&rows, |it| (it.ty, it.layers) = (ViewType::D1, 2..3))?;
        assert_eq!(load::<f32>(row, "texture_1d<f32>", "7, 0")?[0], 2.0);
        let volume = numbered(&device, info(ImageDimension::D3, [4, 4, 8]), 2, 1)?;
        assert_eq!(load::<f32>(volume.view()?, "texture_3d<f32>", "vec3(1, 1, 3), 1")?[0], 103.0);
        let slices =
            view(&volume, |it| (it.ty, it.levels, it.layers) = (ViewType::D2Array, 1..2, 1..4))?;
        assert_eq!(load::<f32>(slices, "texture_2d_array<f32>", "vec2(1), 1, 0")?[0], 102.0);
    }
    Ok(())
}

/// A texel with every bit set in one channel, as the format's name places that, reads as that channel.
#[test]
fn channels_lie_where_the_names_say() -> Result<()> {
    let device = device();
    let is_tried = |it: &Format| {
        it.name().contains("_UNORM") && it.aspects() == [Aspect::Color] && !it.is_compressed()
    };
    for format in
        Format::all().filter(is_tried).filter(|it| !it.features(device.target()).is_empty())
    {
        let name = format.name().split('_').next().unwrap();
        let widths = name.split(char::is_alphabetic).filter_map(|it| it.parse::<u32>().ok());
        let mut fields = Vec::from_iter(name.chars().filter(|it| it.is_alphabetic()).zip(widths));
        if format.name().contains("_PACK") {
            fields.reverse();
        }
        let mut shift = 0;
        for &(letter, width) in &fields {
            let bits = (((1_u64 << width) - 1) << shift).to_le_bytes();
            let texel = image(
                &device,
                ImageInfo::new_2d(format, [1, 1]),
                &bits[..format.block_bytes() as usize],
            );
            let expected = ['R', 'G', 'B', 'A']
                .map(|it| f32::from(it == letter || it == 'A' && !name.contains('A')));
            assert_eq!(
                load::<f32>(texel.view()?, "texture_2d<f32>", "vec2(0), 0")?,
                expected,
                "{format}"
            );
            shift += width;
        }
    }
    Ok(())
}

#[test]
fn a_view_swizzles_and_reinterprets() -> Result<()> {
    use ComponentSwizzle::{A, One, R, Zero};
    for device in devices() {
        let word = image(&device, ImageInfo::new_2d(Format::R32_UINT, [1, 1]), &[0x0403_0201_u32]);
        let bytes =
            view(&word, |it| (it.format, it.swizzle) = (Format::B8G8R8A8_UINT, [A, R, One, Zero]))?;
        assert_eq!(load::<u32>(bytes, "texture_2d<u32>", "vec2(0), 0")?, [4, 3, 1, 0]);

        // A white block, and then a red one.
        let blocks = image(
            &device,
            ImageInfo::new_2d(Format::BC1_RGB_UNORM_BLOCK, [7, 3]),
            &[0xffff_u32, 0, 0xf800, 0],
        );
        assert_eq!(
            load::<f32>(blocks.view()?, "texture_2d<f32>", "vec2(6, 2), 0")?,
            [1.0, 0.0, 0.0, 1.0]
        );
        let raw = view(&blocks, |it| it.format = Format::R32G32_UINT)?;
        assert_eq!(load::<u32>(raw, "texture_2d<u32>", "vec2(1, 0), 0")?, [0xf800, 0, 0, 1]);

        let both =
            image(&device, ImageInfo::new_2d(Format::D24_UNORM_S8_UINT, [1, 1]), &[0xff_ffff_u32]);
        both.clear(&both.level(0).with_aspect(Aspect::Stencil), 7_u8)?;
        assert_eq!(load::<f32>(both.view()?, "texture_2d<f32>", "vec2(0), 0")?[0], 1.0);
        assert_eq!(
            load::<u32>(
                view(&both, |it| it.aspect = Aspect::Stencil)?,
                "texture_2d<u32>",
                "vec2(0), 0"
            )?[0],
            7
        );
    }
    Ok(())
}

/// WGSL has no texel buffers. GFX8 counts their records in bytes, so one can pass for a plain buffer.
#[test]
fn a_buffer_view_covers_its_whole_texels() -> Result<()> {
    let (device, format) = (Device::new(Target::GFX803), Format::R32G32B32_UINT);
    let shader = crate::module(
        "@group(0) @binding(0) var<storage, read_write> words: array<u32>;
        @compute @workgroup_size(1) fn main() { words[0] = arrayLength(&words); }",
    );
    let set = DescriptorSetLayout::new([SetBinding::new(0, DescriptorKind::Mutable, 1)])?;
    let pipeline =
        ComputePipeline::with_layout(&device, &shader, &PipelineLayout::new([(0, set)]))?;
    let (bindings, buffer) =
        (Bindings::for_layout(&device, pipeline.layout())?, Buffer::new(&device, 36)?);
    bindings.write(0, 0, TexelBuffer(BufferView::new(&buffer.slice(4..)?, format)?))?;
    pipeline.dispatch(&bindings, [1; 3])?;
    assert_eq!(buffer.read::<[u32; 2]>(0)?, [0, 6]);
    fails(
        BufferView::new(&buffer, Format::R8_SRGB),
        "the hardware lacks R8_SRGB for texel buffers",
    );
    Ok(())
}

#[test]
fn misuse_is_an_error() -> Result<()> {
    let (device, plain) = (device(), ImageInfo::new_2d(Format::R8_UNORM, [4, 2]));
    let changed = |change: fn(&mut ImageInfo)| {
        let mut info = plain;
        change(&mut info);
        Image::new(&device, &info)
    };
    fails(changed(|it| it.extent[1] = 0), "an image cannot be empty");
    fails(changed(|it| it.levels = 4), "levels 0..4 lie beyond the 3 that there are");
    fails(changed(|it| it.samples = 3), "a texel has 1, 2, 4 or 8 samples");
    fails(
        changed(|it| it.extent[0] = u32::MAX),
        "texels of a side 0..4294967295 lie beyond the 16384 that there are",
    );
    fails(
        changed(|it| it.format = Format::R8G8B8_UNORM),
        "the hardware lacks R8G8B8_UNORM for images",
    );
    fails(
        Image::bind(&Memory::new(&device, 99)?, 4, &plain),
        "an image's offset must be a multiple of 256, which 4 is not",
    );

    let image = Image::new(&device, &plain)?;
    fails(view(&image, |it| it.layers = 1..2), "layers 1..2 lie beyond the 1 that there are");
    fails(view(&image, |it| it.ty = ViewType::Cube), "the image cannot have a view of this type");
    fails(
        view(&image, |it| it.format = Format::R16_UINT),
        "the view's format does not fit the image's",
    );
    fails(view(&image, |it| it.aspect = Aspect::Depth), "the image's format lacks this aspect");
    Ok(())
}
