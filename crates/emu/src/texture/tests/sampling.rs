//! Values worked out from Vulkan's chapter on image operations.

use lanefold_isa::descriptor::{AddressMode, BorderColor, Channel, CompareOp, Filter, Reduction};

use super::*;

fn linear() -> SamplerDescriptor {
    SamplerDescriptor::new(GENERATION)
        .with_filters(Filter::Linear, Filter::Linear, Some(Filter::Linear))
        .with_address_modes([AddressMode::ClampToEdge; 3])
        .with_lod_range([0.0, 15.0])
}

impl Picture {
    fn sample(
        &self,
        name: &str,
        view: ImageDescriptor,
        sampler: SamplerDescriptor,
        address: &[f32],
    ) -> [f32; 4] {
        let dim = match view.image_type().unwrap() {
            ImageType::Cube => "CUBE",
            ImageType::D3 => "3D",
            _ => "2D",
        };
        let dmask = if name.starts_with("gather") { 1 } else { 15 };
        let (instruction, address) = (instruction(name, dim, dmask, address.len()), address.iter());
        let address = Vec::from_iter(address.map(|it| it.to_bits()));
        self.run(&instruction, view, sampler, &address).unwrap().map(f32::from_bits)
    }
}

#[test]
fn a_linear_filter_weighs_its_texels_or_takes_the_extreme() {
    let picture = Picture::of(R32F, [2, 2, 1], 1, &[4.0, 8.0, 16.0, 0.0]);
    let view = picture.view(ImageType::D2, 0..1, 0..1);
    let red = |sampler, at: [f32; 2]| picture.sample("sample_lz", view, sampler, &at)[0];
    assert_eq!(red(linear(), [0.375, 0.5]), 8.5);
    assert_eq!(red(linear().with_unnormalized(true), [0.75, 1.0]), 8.5);
    assert_eq!(red(linear().with_reduction(Reduction::Max), [0.375, 0.5]), 16.0);
    assert_eq!(red(linear().with_reduction(Reduction::Min), [0.375, 0.5]), 0.0);
    // The second row has no weight.
    assert_eq!(red(linear().with_reduction(Reduction::Min), [0.375, 0.25]), 4.0);
    assert_eq!(picture.sample("gather4_lz", view, linear(), &[0.5, 0.5]), [16.0, 0.0, 8.0, 4.0]);
}

#[test]
fn a_volume_is_filtered_along_three_axes() {
    let picture = Picture::of(R32F, [2; 3], 1, &[0.0, 1.0, 10.0, 11.0, 100.0, 101.0, 110.0, 111.0]);
    let view = picture.view(ImageType::D3, 0..1, 0..1);
    assert_eq!(picture.sample("sample_lz", view, linear(), &[0.5, 0.375, 0.625])[0], 78.0);
}

#[test]
fn the_levels_below_min_lod_are_outside_the_view_to_loads_and_gathers() {
    let picture = Picture::new(R32F, ImageLayout::new(DataFormat::D32, [2, 2, 1]).with_levels(2));
    picture.write(0, 0, &[7.0; 4]);
    picture.write(1, 0, &[8.0]);
    let reds = |min_lod| {
        let view = picture.view(ImageType::D2, 0..2, 0..1).with_min_lod(min_lod);
        let load =
            |level| picture.sample("load_mip", view, linear(), &[0.0, 0.0, f32::from_bits(level)]);
        [load(0), load(1), picture.sample("gather4_lz", view, linear(), &[0.5; 2])].map(|it| it[0])
    };
    assert_eq!([reds(0.9), reds(1.1)], [[7.0, 8.0, 7.0], [0.0, 8.0, 0.0]]);
}

#[test]
fn the_level_of_detail_chooses_and_blends_levels() {
    let picture = Picture::new(R32F, ImageLayout::new(DataFormat::D32, [4, 4, 1]).with_levels(3));
    for level in 0..3 {
        picture.write(level, 0, &vec![10.0 * level as f32; 16 >> (2 * level)]);
    }
    let view = picture.view(ImageType::D2, 0..3, 0..1);
    let red = |view, sampler, lod| picture.sample("sample_l", view, sampler, &[0.5, 0.5, lod])[0];
    let nearest = linear().with_filters(Filter::Linear, Filter::Linear, Some(Filter::Nearest));
    assert_eq!([0.25, 1.5, 9.0].map(|lod| red(view, linear(), lod)), [2.5, 15.0, 20.0]);
    assert_eq!([0.5, 0.51, 1.5].map(|lod| red(view, nearest, lod)), [0.0, 10.0, 10.0]);
    assert_eq!(red(view, linear().with_reduction(Reduction::Max), 0.25), 10.0);
    assert_eq!(red(picture.view(ImageType::D2, 1..3, 0..1).with_min_lod(1.5), linear(), 0.0), 15.0);
    assert_eq!(
        picture.sample("sample_d", view, linear(), &[0.0, 0.5, 0.25, 0.0, 0.5, 0.5])[0],
        10.0
    );
    let from_level_1 = linear().with_lod_range([1.0, 2.0]);
    assert_eq!(picture.sample("gather4_lz", view, from_level_1, &[0.5, 0.5]), [0.0; 4]);
}

#[test]
fn a_border_has_only_the_components_of_the_format() {
    let picture = Picture::of(R32F, [1; 3], 1, &[0.5]);
    let view = picture.view(ImageType::D2, 0..1, 0..1);
    let border = |view, color| {
        let sampler = linear().with_address_modes([AddressMode::ClampToBorder; 3]);
        picture.sample("sample_lz", view, sampler.with_border_color(color), &[1.0, 0.5])
    };
    assert_eq!(border(view, BorderColor::OpaqueWhite), [0.75, 0.0, 0.0, 1.0]);
    assert_eq!(border(view, BorderColor::TransparentBlack), [0.25, 0.0, 0.0, 1.0]);
    let swizzle = Swizzle::new([Channel::One, Channel::Y, Channel::Zero, Channel::X]);
    assert_eq!(
        border(view.with_format(R32F, swizzle), BorderColor::OpaqueWhite),
        [1.0, 0.0, 0.0, 0.75]
    );
    // The border goes through the swizzle as a texel does.
    assert_eq!(border(view.with_format(R32F, swizzle), BorderColor::OpaqueBlack)[3], 0.25);
}

#[test]
fn an_anisotropic_filter_blurs_only_along_the_longer_gradient() {
    let picture = Picture::new(R32F, ImageLayout::new(DataFormat::D32, [4, 4, 1]).with_levels(3));
    picture.write(0, 0, [[0.0; 4], [1.0, 2.0, 4.0, 9.0], [0.0; 4], [0.0; 4]].as_flattened());
    picture.write(1, 0, &[20.0; 4]);
    picture.write(2, 0, &[30.0]);
    let view = picture.view(ImageType::D2, 0..3, 0..1);
    // A pixel spans all of the second row.
    let red =
        |sampler| picture.sample("sample_d", view, sampler, &[1.0, 0.0, 0.0, 0.25, 0.5, 0.375])[0];
    assert_eq!(
        [1, 2, 4, 16].map(|it| red(linear().with_max_anisotropy(it))),
        [30.0, 20.0, 4.0, 4.0]
    );
    assert_eq!(red(linear().with_max_anisotropy(4).with_reduction(Reduction::Max)), 9.0);
}

#[test]
fn a_cube_with_seams_wraps_within_each_face() {
    let faces = Vec::from_iter((0..24).map(|texel| texel as f32));
    let picture = Picture::of(R32F, [2, 2, 1], 6, &faces);
    let view = picture.view(ImageType::Cube, 0..1, 0..6);
    let red = |mode| {
        let sampler = linear().with_seamless_cubes(false).with_address_modes([mode; 3]);
        picture.sample("sample_lz", view, sampler, &[2.0, 1.25, 4.0])[0]
    };
    let modes = [AddressMode::ClampToEdge, AddressMode::Repeat, AddressMode::ClampToBorder];
    assert_eq!(modes.map(red), [17.0, 16.5, 8.5]);
}

#[test]
fn depths_are_compared_before_they_are_filtered() {
    let sampler = linear().with_compare_op(CompareOp::LessOrEqual);
    for (data, number, beyond_one) in [
        (DataFormat::D8_24, NumberFormat::Unorm, 0.25),
        (DataFormat::D32, NumberFormat::Float, 0.0),
    ] {
        let picture = Picture::of(Format::new(data, number), [2, 1, 1], 1, &[0.75, 1.0]);
        let view = picture.view(ImageType::D2, 0..1, 0..1);
        let passes = |depth| picture.sample("sample_c_lz", view, sampler, &[depth, 0.375, 0.5])[0];
        assert_eq!([0.749_999_9, 0.750_000_1, 2.0].map(passes), [1.0, 0.25, beyond_one]);
    }
}

#[test]
fn a_cube_has_no_seams() {
    let faces = [3.0, 0.0, 30.0, 0.0, 300.0, 0.0];
    let picture = Picture::of(R32F, [2, 2, 1], 6, faces.map(|face| [face; 4]).as_flattened());
    let view = picture.view(ImageType::Cube, 0..1, 0..6);
    // The right of +Z meets +X, and its top meets +Y.
    assert_eq!(picture.sample("sample_lz", view, linear(), &[2.0, 1.5, 4.0])[0], 151.5);
    assert_eq!(
        picture.sample("gather4_lz", view, linear(), &[2.0, 1.0, 4.0]),
        [300.0, 3.0, 111.0, 30.0]
    );
    for corner in [[2.0, 1.0, 4.0], [1.0, 1.0, 0.0], [2.0, 2.0, 2.0]] {
        assert_eq!(picture.sample("sample_lz", view, linear(), &corner)[0], 111.0);
    }
}

#[test]
fn a_compressed_image_is_filtered_across_blocks_and_never_stale() {
    let format = Format::new(DataFormat::Bc4, NumberFormat::Unorm);
    let picture = Picture::new(format, ImageLayout::new(DataFormat::Bc4, [8, 3, 1]));
    let (instruction, cache) = (instruction("sample_lz", "2D", 1, 2), &mut Cache::default());
    for (byte, expected) in [(255, 0.5_f32), (51, 0.1)] {
        let mut wave = wave(picture.view(ImageType::D2, 0..1, 0..1), linear());
        (0..2).for_each(|register| wave.vgprs[register].fill(0.5_f32.to_bits()));
        picture.allocation.write(8, &[byte]).unwrap();
        instruction.execute(&mut wave, &mut Tlb::new(picture.allocation.memory()), cache).unwrap();
        assert_eq!(wave.vgprs[DATA][63], expected.to_bits());
    }
}
