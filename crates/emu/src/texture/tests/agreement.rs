//! The loops over lanes give what the definition for one lane gives.

use fastrand::Rng;
use lanefold_isa::descriptor::{AddressMode, BorderColor, Channel, CompareOp, Filter, Reduction};

use super::*;
use crate::format::tests::all_formats;

/// Each type, with its name in an instruction, its filtered axes and its coordinates.
const SHAPES: [(ImageType, &str, usize, usize); 8] = [
    (ImageType::D1, "1D", 1, 1),
    (ImageType::D1Array, "1D_ARRAY", 1, 2),
    (ImageType::D2, "2D", 2, 2),
    (ImageType::D2Array, "2D_ARRAY", 2, 3),
    (ImageType::D3, "3D", 3, 3),
    (ImageType::Cube, "CUBE", 2, 3),
    (ImageType::D2Multisample, "2D_MSAA", 2, 3),
    (ImageType::D2MultisampleArray, "2D_MSAA_ARRAY", 2, 4),
];

const SAMPLES: [&str; 12] = [
    "sample",
    "sample_o",
    "sample_b_cl",
    "sample_l",
    "sample_lz",
    "sample_d",
    "sample_c",
    "sample_c_l_o",
    "gather4_lz",
    "gather4_lz_o",
    "gather4_c_lz",
    "gather4_l",
];

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// An image full of noise, and a view of a part of it.
fn image(
    rng: &mut Rng,
    formats: &[Format],
    ty: ImageType,
    axes: usize,
) -> (Picture, ImageDescriptor) {
    use Channel::*;
    // Now and then the instruction expects another shape.
    let (ty, _, axes, _) = if rng.u8(..8) == 0 { pick(rng, &SHAPES) } else { (ty, "", axes, 0) };
    let common = Format::new(DataFormat::D8_8_8_8, NumberFormat::Unorm);
    let format = if rng.u8(..6) == 0 { common } else { pick(rng, formats) };
    let mut extent = [0, 1, 2].map(|axis| if axis < axes { rng.u32(1..20) } else { 1 });
    let layers = match ty {
        ImageType::Cube => {
            extent[1] = extent[0];
            6 * rng.u32(1..3)
        }
        ImageType::D3 => 1,
        _ => rng.u32(1..4),
    };
    let all_levels = extent.into_iter().max().unwrap().ilog2() + 1;
    let (levels, samples) =
        if ty.is_multisampled() { (1, 4) } else { (rng.u32(1..=all_levels), 1) };
    let layout = ImageLayout::new(format.data(), extent).with_levels(levels).with_layers(layers);
    let picture = Picture::new(format, layout.with_samples(samples));
    let noise = Vec::from_iter((0..picture.allocation.size()).map(|_| rng.u8(..)));
    picture.allocation.write(0, &noise).unwrap();
    let shown_layers = match ty {
        ImageType::Cube => 0..layers,
        ImageType::D1 | ImageType::D2 | ImageType::D2Multisample => layers - 1..layers,
        _ => rng.u32(..layers)..layers,
    };
    let mut view = picture.view(ty, rng.u32(..levels) / 2..levels, shown_layers);
    if rng.u8(..4) == 0 {
        let swizzle = Swizzle::new([(); 4].map(|()| pick(rng, &[Zero, One, X, Y, Z, W])));
        view = view.with_format(format, swizzle).with_min_lod(rng.f32() * 2.0);
    }
    (picture, view)
}

fn sampler(rng: &mut Rng) -> SamplerDescriptor {
    use {AddressMode::*, BorderColor::*, CompareOp::*, Filter::*, Reduction::*};
    let modes = [Repeat, Mirror, ClampToEdge, MirrorOnceToEdge, ClampToBorder, MirrorOnceToBorder];
    let [magnify, minify] = [(); 2].map(|()| pick(rng, &[Nearest, Linear, Linear]));
    SamplerDescriptor::new(GENERATION)
        .with_address_modes([(); 3].map(|()| pick(rng, &modes)))
        .with_filters(magnify, minify, pick(rng, &[None, Some(Nearest), Some(Linear)]))
        .with_reduction(pick(rng, &[WeightedAverage, WeightedAverage, Min, Max]))
        .with_compare_op(pick(rng, &[Never, Less, Equal, LessOrEqual, Greater, NotEqual, Always]))
        .with_border_color(pick(rng, &[TransparentBlack, OpaqueBlack, OpaqueWhite]))
        .with_lod_range([pick(rng, &[0.0, 0.0, 0.7]), pick(rng, &[1.5, 15.0])])
        .with_lod_bias(pick(rng, &[0.0, -2.0, 0.5]))
        .with_unnormalized(rng.u8(..8) == 0)
        .with_seamless_cubes(rng.u8(..3) != 0)
        .with_max_anisotropy(pick(rng, &[1, 1, 1, 1, 2, 4]))
}

/// A float between two others, or now and then one that is odd.
fn float(rng: &mut Rng, least: f32, most: f32) -> u32 {
    let value = least + rng.f32() * (most - least);
    match rng.u8(..40) {
        0 => rng.u32(..),
        1 => pick(rng, &[f32::NAN, f32::INFINITY, -0.0, -1e-9, 50_000.3, -50_000.3]).to_bits(),
        2..8 => ((value * 8.0).round() / 8.0).to_bits(),
        _ => value.to_bits(),
    }
}

/// Runs both ways, and compares the registers and the memory.
fn check(
    rng: &mut Rng,
    instruction: &ImageInstruction,
    picture: &Picture,
    mut wave: Wave,
    case: &str,
) {
    wave.set_exec([u64::MAX, rng.u64(..), rng.u64(..) << 32][rng.usize(..3)]);
    let Picture { allocation, format, .. } = picture;
    let contents = || allocation.memory().bytes(allocation.address(), allocation.size()).unwrap();
    let (mut plain, before) = (wave.clone(), contents());
    let (memory, cache) = (&mut Tlb::new(allocation.memory()), &mut Cache::default());
    let (outcome, after) = (instruction.execute(&mut wave, memory, cache), contents());
    allocation.write(0, &before).unwrap();
    assert_eq!(outcome, instruction.execute_with(&mut plain, memory, cache, |_, _| None), "{case}");
    assert!(outcome.is_ok() || format.data().is_compressed() && case.contains("store"), "{case}");
    assert!(after == contents(), "{case}");
    let is_nan = |word| !format.number().is_integer() && f32::from_bits(word).is_nan();
    for (register, lane) in (0..32).flat_map(|register| (0..64).map(move |lane| (register, lane))) {
        let (fast, plain) = (wave.vgprs[register][lane], plain.vgprs[register][lane]);
        assert!(fast == plain || is_nan(fast) && is_nan(plain), "{case}: v{register}, lane {lane}");
    }
}

#[test]
fn samples_and_gathers_agree() {
    let formats = all_formats();
    for seed in 0..2500 {
        let rng = &mut Rng::with_seed(seed);
        let ((ty, dim, axes, coordinates), name) = (pick(rng, &SHAPES[..6]), pick(rng, &SAMPLES));
        let (picture, view) = image(rng, &formats, ty, axes);
        let count = |suffix| usize::from(name.split('_').any(|it| it == suffix));
        let positions = match ty {
            ImageType::Cube => (1.0, 2.0),
            _ => pick(rng, &[(0.4, 0.6), (-0.1, 1.1), (-4.0, 4.0)]),
        };
        let ranges = [
            (count("o"), (-1e9, 1e9)),
            (count("b"), (-3.0, 3.0)),
            (count("c"), (-0.2, 1.2)),
            (count("d") * 2 * axes, (-0.3, 0.3)),
            (axes, positions),
            (coordinates - axes, (-1.0, if ty == ImageType::Cube { 20.0 } else { 4.0 })),
            (count("l") + count("cl"), (-1.0, 4.0)),
        ];
        let ranges =
            Vec::from_iter(ranges.into_iter().flat_map(|(count, range)| vec![range; count]));
        let mut wave = wave(view, sampler(rng));
        for (register, &(least, most)) in ranges.iter().enumerate() {
            wave.vgprs[register].fill_with(|| float(rng, least, most));
        }
        let dmask = if name.starts_with("gather") { 1 << rng.u8(..4) } else { rng.u8(1..16) };
        let instruction = instruction(name, dim, dmask, ranges.len());
        check(rng, &instruction, &picture, wave, &format!("{name} {dim}, seed {seed}"));
    }
}

#[test]
fn loads_and_stores_agree() {
    let formats = all_formats();
    for seed in 0..800 {
        let rng = &mut Rng::with_seed(seed);
        let (ty, dim, axes, coordinates) = pick(rng, &SHAPES);
        let names =
            &["load", "store", "load_mip", "store_mip"][..if ty.is_multisampled() { 2 } else { 4 }];
        let (name, (picture, view)) = (pick(rng, names), image(rng, &formats, ty, axes));
        let words = coordinates + usize::from(name.ends_with("mip"));
        let mut wave = wave(view, SamplerDescriptor::new(GENERATION));
        for register in 0..words {
            let end = if register < axes { 12 } else { 5 };
            wave.vgprs[register]
                .fill_with(|| if rng.u8(..20) == 0 { rng.u32(..) } else { rng.u32(..end) });
        }
        let instruction = instruction(name, dim, rng.u8(1..16), words);
        check(rng, &instruction, &picture, wave, &format!("{name} {dim}, seed {seed}"));
    }
}
