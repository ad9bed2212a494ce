//! Views find their texels where the layout puts them.

use lanefold_isa::Generation::{Gfx6, Gfx8, Gfx9, Gfx10, Gfx10_3, Gfx11, Gfx12};

use super::super::image::Image;
use super::*;
use crate::fault::Violation;

const ADDRESS: u64 = Memory::BASE;

/// The offset of a texel of a view, on a generation that can describe the view.
fn locate(
    view: Option<ImageDescriptor>,
    data: DataFormat,
    level: u32,
    at: [u32; 3],
) -> Option<u64> {
    let format = Format::new(
        data,
        if data.is_compressed() { NumberFormat::Unorm } else { NumberFormat::Uint },
    );
    let image = Image::new(view?.with_format(format, Swizzle::XYZW)).unwrap();
    Some(image.locate(image.level(level)?, at, 0)? - ADDRESS)
}

#[test]
fn an_image_of_one_level_has_no_gaps() {
    let layout = ImageLayout::new(DataFormat::D16, [3, 5, 1]).with_samples(4).with_layers(7);
    assert_eq!(
        (layout.subresource(0, 2).row_pitch(), layout.layer_pitch(), layout.size()),
        (24, 120, 840)
    );
    let blocks = ImageLayout::new(DataFormat::Bc1, [9, 5, 2]).subresource(0, 0);
    assert_eq!((blocks.blocks(), blocks.slice_pitch(), blocks.size()), ([3, 2, 2], 48, 96));
}

#[test]
fn a_size_that_is_too_large_saturates() {
    let layout = ImageLayout::new(DataFormat::D32_32, [u32::MAX; 3]).with_levels(99).with_layers(9);
    assert_eq!(layout.size(), u64::MAX);
    assert_eq!(layout.view(Gfx12, ADDRESS, ImageType::D3, DataFormat::D32_32, 0..1, 0..1), None);
}

#[test]
fn every_view_of_an_array_finds_the_same_texels() {
    let data = DataFormat::D32;
    let layout = ImageLayout::new(data, [20, 9, 1]).with_levels(3).with_layers(4);
    // The levels take 720, 160, 40, 8 and 4 bytes.
    assert_eq!(layout.layer_pitch(), 768 + 4 * 256);
    for generation in [Gfx6, Gfx8, Gfx9, Gfx10, Gfx10_3, Gfx11, Gfx12] {
        let view = |ty, levels, layers| layout.view(generation, ADDRESS, ty, data, levels, layers);
        let in_level_1 = Some(2 * 1792 + 768 + 3 * 40 + 5 * 4);
        assert_eq!(locate(view(ImageType::D2Array, 0..3, 0..4), data, 1, [5, 3, 2]), in_level_1);
        assert_eq!(locate(view(ImageType::D2Array, 1..2, 1..3), data, 0, [5, 3, 1]), in_level_1);
        assert_eq!(
            locate(view(ImageType::D2, 0..1, 2..3), data, 0, [0, 1, 0]),
            Some(2 * 1792 + 80)
        );
        assert_eq!(locate(view(ImageType::D2Array, 0..1, 1..3), data, 0, [0, 0, 2]), None);
        assert_eq!(view(ImageType::D2Array, 0..4, 0..4), None);
    }
}

#[test]
fn a_view_sees_blocks_as_texels() {
    let (blocks, texels) = (DataFormat::Bc1, DataFormat::D32_32);
    for (levels, generation) in [(1, Gfx6), (3, Gfx8), (1, Gfx10), (3, Gfx10), (3, Gfx12)] {
        let layout = ImageLayout::new(blocks, [22, 22, 1]).with_levels(levels).with_layers(2);
        let view =
            |data| layout.view(generation, ADDRESS, ImageType::D2, data, levels - 1..levels, 1..2);
        let offset = Some(if levels == 1 { 288 + 48 + 8 } else { 1536 + 768 + 16 + 8 });
        assert_eq!(locate(view(blocks), blocks, 0, [4, 4, 0]), offset);
        assert_eq!(locate(view(texels), texels, 0, [1, 1, 0]), offset);
        assert_eq!(view(DataFormat::D32), None);
    }
}

#[test]
fn a_view_sees_slices_as_layers() {
    let data = DataFormat::D8;
    let layout = ImageLayout::new(data, [6, 6, 8]).with_levels(2);
    for generation in [Gfx6, Gfx9, Gfx11] {
        let view = |ty, layers| layout.view(generation, ADDRESS, ty, data, 1..2, layers);
        let offset = Some(512 + 3 * 9 + 2 * 3 + 1);
        assert_eq!(locate(view(ImageType::D3, 0..1), data, 0, [1, 2, 3]), offset);
        assert_eq!(locate(view(ImageType::D2Array, 1..4), data, 0, [1, 2, 2]), offset);
        assert_eq!(locate(view(ImageType::D2, 3..4), data, 0, [1, 2, 0]), offset);
        assert_eq!(view(ImageType::D2, 4..5), None);
    }
}

#[test]
fn rows_are_padded_where_a_descriptor_can_say_so() {
    let (data, layout) =
        (DataFormat::D16, ImageLayout::new(DataFormat::D16, [5, 3, 1]).with_pitch(128));
    for generation in [Gfx6, Gfx9, Gfx10, Gfx10_3, Gfx12] {
        let view = layout.view(generation, ADDRESS, ImageType::D2, data, 0..1, 0..1);
        assert_eq!(locate(view, data, 0, [1, 2, 0]), (generation != Gfx10).then_some(514));
    }
}

#[test]
fn a_view_that_overruns_its_allocation_faults_only_where_it_does() {
    let picture = Picture::of(R32F, [2, 1, 1], 1, &[1.0, 2.0]);
    let address = picture.allocation.address();
    let view = ImageDescriptor::new(GENERATION, address, ImageType::D2, [2, 2, 1])
        .with_format(R32F, Swizzle::XYZW);
    let load = |at: [u32; 2]| {
        picture.run(&instruction("load", "2D", 1, 2), view, SamplerDescriptor::new(GENERATION), &at)
    };
    assert_eq!(load([1, 0]).unwrap()[0], 2f32.to_bits());
    assert_eq!(
        load([0, 1]).unwrap_err().violation(),
        &Violation::OutsideMemory { address: address + 8, size: 4 }
    );
}

#[test]
fn threads_store_neighbouring_bytes_without_loss() {
    let format = Format::new(DataFormat::D8, NumberFormat::Uint);
    let picture = Picture::new(format, ImageLayout::new(DataFormat::D8, [128, 1, 1]));
    let [store, load] = ["store", "load"].map(|name| instruction(name, "1D", 1, 1));
    let run = |parity: u32| {
        let mut wave =
            wave(picture.view(ImageType::D1, 0..1, 0..1), SamplerDescriptor::new(GENERATION));
        let (memory, cache) = (&mut Tlb::new(picture.allocation.memory()), &mut Cache::default());
        (0..64).for_each(|lane| wave.vgprs[0][lane] = 2 * lane as u32 + parity);
        for value in (0..=255).cycle().take(2000) {
            wave.vgprs[DATA].fill(value);
            store.execute(&mut wave, memory, cache).unwrap();
            load.execute(&mut wave, memory, cache).unwrap();
            assert!(wave.vgprs[DATA].iter().all(|&it| it == value));
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(|| run(0));
        run(1);
    });
}
