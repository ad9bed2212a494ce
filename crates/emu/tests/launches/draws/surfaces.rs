//! Layers, pitches, clears and resolves.

use lanefold_emu::{Rect, ResolveMode, Surface};
use lanefold_isa::Target;
use lanefold_isa::descriptor::{DataFormat, Format, NumberFormat, Swizzle};

use super::canvas::{Canvas, D16, D32, FLOATS, Image, RGBA8, S8, Vertex, cover};

#[test]
fn each_attachment_counts_layers_from_its_own_base() {
    let mut canvas = Canvas::new([2, 1]);
    let other = canvas.image(FLOATS, 0);
    canvas.framebuffer =
        canvas.framebuffer.with_layers(2).with_color(1, other.surface.with_base_layer(1));
    let in_layer = |layer, red| cover(0.5, [red; 4]).map(|it| Vertex { layer, ..it });
    canvas.draw(&[in_layer(0, 1.0), in_layer(900, 2.0)].concat());
    assert_eq!([0, 1, 2].map(|it| canvas.picture_of(canvas.color, it)), ["11", "22", ".."]);
    assert_eq!([0, 1, 2].map(|it| canvas.picture_of(other, it)), ["..", "11", "22"]);
}

#[test]
fn a_clear_keeps_to_its_rectangle_and_layers() {
    let canvas = Canvas::with(Target::GFX900, [4, 3], FLOATS, 2);
    let (surface, value) = (canvas.color.surface.with_origin([1, 0]), [3_f32.to_bits(); 4]);
    canvas.device.clear(&surface, Rect::new([0, 1], [2, 1]), 1..3, value).unwrap();
    let pictures = [0, 1, 2].map(|it| canvas.picture_of(canvas.color, it));
    assert_eq!(pictures, [".... .... ....", ".... .33. ....", ".... .33. ...."]);
    let words = canvas.contents(canvas.color).chunks(4).filter(|it| it != &[0; 4]).count();
    assert_eq!(words, 2 * 2 * 2 * 4, "layers, pixels, samples and channels");
}

#[test]
fn every_mode_resolves_colours_depths_and_stencil_values() {
    let (floats, signed) =
        (|it: [f32; 4]| it.map(f32::to_bits), |it: [i32; 4]| it.map(i32::cast_unsigned));
    let sint = Format::new(DataFormat::D16_16, NumberFormat::Sint);
    for (format, samples, expected) in [
        (FLOATS, floats([1.0, -2.0, 4.0, 0.0]), floats([1.0, 0.75, -2.0, 4.0])),
        (D32, floats([0.5, 0.25, 1.0, 0.25]), floats([0.5, 0.5, 0.25, 1.0])),
        (D16, floats([0.4, 0.0, 0.2, 0.2]), floats([0.4, 0.2, 0.0, 0.4])),
        (S8, [9, 200, 3, 4], [9, 9, 3, 200]),
        (sint, signed([1, -7, 5, 0]), signed([1, 1, -7, 5])),
    ] {
        let mut canvas = Canvas::with(Target::GFX900, [70, 2], format, 4);
        let from = canvas.color;
        // To this surface each sample is a pixel.
        let single = from.surface.with_samples(1);
        for x in 0..4 * 70 {
            let value = [samples[x as usize % 4]; 4];
            canvas.device.clear(&single, Rect::new([x, 1], [1, 1]), 1..2, value).unwrap();
        }
        let modes =
            [ResolveMode::SampleZero, ResolveMode::Average, ResolveMode::Min, ResolveMode::Max];
        for (mode, expected) in modes.into_iter().zip(expected) {
            let to = Image::new(&mut canvas.device, canvas.size, format, 1);
            canvas
                .device
                .resolve(&from.surface, &to.surface, Rect::new([2, 0], [67, 2]), 0..2, mode)
                .unwrap();
            let found = [1, 2, 68, 69].map(|x| canvas.texel(to, [0, x, 1, 1])[0]);
            assert_eq!(found, [0, expected, expected, 0], "{format:?} {mode:?}");
        }
    }
}

#[test]
fn a_surface_that_cannot_be_rendered_to_is_refused() {
    let mut canvas = Canvas::new([4, 4]);
    let address = canvas.device.memory_mut().allocate(4 * 4 * 4).unwrap();
    let surface = |address, format, pitch| {
        Surface::new(address, format, Swizzle::natural(RGBA8.data()), pitch)
    };
    for (surface, message) in [
        (surface(address, RGBA8, 20), "outside device memory"),
        (surface(address, RGBA8, u64::MAX - 3), "outside device memory"),
        (surface(u64::MAX - 3, RGBA8, 16), "outside device memory"),
        (
            surface(address, RGBA8, 16).with_layer_pitch(64).with_base_layer(1),
            "outside device memory",
        ),
        (surface(address, RGBA8, 12), "overlap"),
        (surface(address + 1, D16, 8), "not a multiple of 2"),
        (surface(address, RGBA8, 16).with_samples(3), "samples"),
        (surface(address, Format::new(DataFormat::Bc1, NumberFormat::Unorm), 16), "compressed"),
    ] {
        canvas.framebuffer = canvas.framebuffer.with_color(0, surface);
        let cleared = canvas.device.clear(&surface, Rect::new([0; 2], [4; 2]), 0..1, [0; 4]);
        for fault in [cleared.unwrap_err(), canvas.try_draw(&cover(0.5, [1.0; 4])).unwrap_err()] {
            assert!(fault.to_string().contains(message), "{fault}");
        }
    }
}
