//! Custom border colours.

use lanefold::isa::Generation;
use lanefold_runtime::*;

use crate::{device, devices, evaluate, fails};

fn with_border(color: [f32; 4]) -> Sampler {
    let mut sampler = Sampler::new(Filter::Nearest, AddressMode::ClampToBorder);
    (sampler.border_color, sampler.custom_border_color) =
        (BorderColor::Custom, color.map(f32::to_bits));
    sampler
}

#[test]
fn a_border_is_a_texel_of_the_format_and_from_gfx9_on_follows_the_swizzle() -> Result<()> {
    use ComponentSwizzle::{A, G, One, R};
    for device in devices() {
        let border = |format, swizzle| {
            let image = Image::new(&device, &ImageInfo::new_2d(format, [1, 1]))?;
            let mut info = ImageViewInfo::whole(image.info());
            info.swizzle = swizzle;
            let resources = [
                ("it: texture_2d<f32>", Descriptor::SampledImage(ImageView::new(&image, &info)?)),
                ("other: sampler", with_border([9.0; 4]).into()),
                ("own: sampler", with_border([0.25, 0.5, 2.0, 0.75]).into()),
            ];
            evaluate::<f32, 3>(&device, resources, "textureSampleLevel(it, own, vec2(-1), 0)")
        };
        for (format, expected @ [r, g, _, a]) in [
            (Format::R32G32B32A32_SFLOAT, [0.25, 0.5, 2.0, 0.75]),
            (Format::B8G8R8A8_UNORM, [0.25, 0.5, 1.0, 0.75]),
            (Format::R4G4B4A4_UNORM_PACK16, [0.25, 0.5, 1.0, 0.75]),
            (Format::B4G4R4A4_UNORM_PACK16, [0.25, 0.5, 1.0, 0.75]),
            (Format::R5G6B5_UNORM_PACK16, [0.25, 0.5, 1.0, 1.0]),
            (Format::D16_UNORM, [0.25, 0.0, 0.0, 1.0]),
            (Format::A8_UNORM, [0.0, 0.0, 0.0, 0.75]),
        ] {
            assert_eq!(border(format, ComponentSwizzle::IDENTITY)?, expected, "{format}");
            if device.target().generation() >= Generation::Gfx9 {
                assert_eq!(border(format, [A, One, R, G])?, [a, 1.0, r, g], "{format}");
            }
        }
    }
    Ok(())
}

#[test]
fn a_colour_keeps_its_entry_as_long_as_a_set_holds_it() -> Result<()> {
    let (device, most) = (device(), Sampler::MAX_CUSTOM_BORDER_COLORS);
    let layout = DescriptorSetLayout::new([SetBinding::new(0, DescriptorKind::Sampler, most)])?;
    let (set, copy) =
        (DescriptorSet::new(&device, &layout)?, DescriptorSet::new(&device, &layout)?);
    set.write_array(0, 0, (0..most).map(|it| with_border([it as f32; 4]).into()))?;
    copy.write(0, with_border([1.0; 4]))?;
    copy.copy((0, 1), &set, (0, 0), 1)?;
    set.write(0, Sampler::default())?;
    let message = "custom border colours 4096..4097 lie beyond the 4096 that there are";
    fails(set.write(0, with_border([-1.0; 4])), message);
    drop(copy);
    set.write(0, with_border([-1.0; 4]))
}
