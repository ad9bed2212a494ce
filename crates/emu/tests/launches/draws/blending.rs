//! Blends, logic operations and write masks.

use lanefold_emu::{BlendEquation, BlendFactor, BlendOp, LogicOp};
use lanefold_isa::Target;
use lanefold_isa::descriptor::{DataFormat, Format, NumberFormat};

use super::canvas::{Canvas, FLOATS, RGBA8, cover};

const NEW: [f32; 4] = [0.5, 0.25, 2.0, 0.75];
const STORED: [f32; 4] = [0.125, 1.5, 0.375, 0.625];
const CONSTANTS: [f32; 4] = [3.0, 0.0625, -1.0, 0.875];

pub(super) fn equation(
    source: BlendFactor,
    destination: BlendFactor,
    op: BlendOp,
) -> BlendEquation {
    let mut equation = BlendEquation::default();
    (equation.source, equation.destination, equation.op) = (source, destination, op);
    equation
}

fn pixel(format: Format, stored: [f32; 4]) -> Canvas {
    let mut canvas = Canvas::with(Target::GFX900, [1, 1], format, 1);
    canvas.clear(canvas.color, stored.map(f32::to_bits));
    canvas.state.blend_constants = CONSTANTS;
    canvas
}

fn blended(mut canvas: Canvas, equations: [BlendEquation; 2], new: [f32; 4]) -> [f32; 4] {
    canvas.state.colors[0].blend = Some(equations);
    canvas.draw(&cover(0.5, new));
    canvas.floats(canvas.color, [0, 0])
}

#[test]
fn every_factor_weighs_either_colour() {
    use BlendFactor::*;
    let mut factors = vec![(SrcAlphaSaturate, [0.375, 0.375, 0.375, 1.0])];
    for (factor, complement, weights) in [
        (Zero, One, [0.0; 4]),
        (SrcColor, OneMinusSrcColor, NEW),
        (DstColor, OneMinusDstColor, STORED),
        (SrcAlpha, OneMinusSrcAlpha, [NEW[3]; 4]),
        (DstAlpha, OneMinusDstAlpha, [STORED[3]; 4]),
        (ConstantColor, OneMinusConstantColor, CONSTANTS),
        (ConstantAlpha, OneMinusConstantAlpha, [CONSTANTS[3]; 4]),
    ] {
        factors.extend([(factor, weights), (complement, weights.map(|it| 1.0 - it))]);
    }
    for (factor, weights) in factors {
        for (source, destination, color) in [(factor, Zero, NEW), (Zero, factor, STORED)] {
            let found = blended(
                pixel(FLOATS, STORED),
                [equation(source, destination, BlendOp::Add); 2],
                NEW,
            );
            assert_eq!(found, [0, 1, 2, 3].map(|it| color[it] * weights[it]), "{factor:?}");
        }
    }
}

#[test]
fn colour_and_alpha_have_their_own_operations() {
    use BlendOp::*;
    for (color, alpha, expected) in [
        (Add, Subtract, [0.5, 1.6875, 1.875, -0.0625]),
        (ReverseSubtract, Max, [-0.25, 1.3125, -1.125, 0.75]),
        (Min, Add, [0.125, 0.25, 0.375, 1.1875]),
    ] {
        let equations =
            [color, alpha].map(|op| equation(BlendFactor::SrcAlpha, BlendFactor::One, op));
        assert_eq!(blended(pixel(FLOATS, STORED), equations, NEW), expected);
    }
}

#[test]
fn a_normalized_format_clamps_sources_and_constants() {
    use BlendFactor::*;
    let equations = [equation(ConstantColor, One, BlendOp::Subtract); 2];
    assert_eq!(blended(pixel(RGBA8, [0.2; 4]), equations, [2.0; 4])[0], 0.8);
    // One minus -1 weighs twice.
    let snorm = Format::new(DataFormat::D8_8_8_8, NumberFormat::Snorm);
    let equations = [equation(OneMinusDstColor, Zero, BlendOp::Add); 2];
    assert_eq!(blended(pixel(snorm, [-1.0; 4]), equations, [0.2; 4])[0], 51.0 / 127.0);
}

#[test]
fn each_attachment_has_its_own_blend_and_write_mask() {
    let mut canvas = pixel(FLOATS, STORED);
    let packed =
        canvas.image(Format::new(DataFormat::D5_6_5, NumberFormat::Unorm), 0.0_f32.to_bits());
    canvas.framebuffer = canvas.framebuffer.with_color(1, packed.surface);
    canvas.state.colors[0].blend =
        Some([equation(BlendFactor::One, BlendFactor::One, BlendOp::Add); 2]);
    (canvas.state.colors[0].write_mask, canvas.state.colors[1].write_mask) = (0b1001, 0b0010);
    canvas.draw(&[cover(0.5, NEW), cover(0.5, NEW)].concat());
    assert_eq!(canvas.floats(canvas.color, [0, 0]), [1.125, 1.5, 0.375, 2.125]);
    assert_eq!(canvas.bytes(packed, [0; 4]), (16_u16 << 5).to_le_bytes());
}

#[test]
fn logic_operations_combine_bits_in_place_of_the_blend() {
    use LogicOp::*;
    let (s, d) = (0b1100_0011_u8, 0b1010_0110_u8);
    let with_source =
        [(And, s & d), (AndReverse, s & !d), (AndInverted, !s & d), (Copy, s), (CopyInverted, !s)];
    let with_or =
        [(Or, s | d), (Nor, !(s | d)), (OrReverse, s | !d), (OrInverted, !s | d), (Nand, !(s & d))];
    let others =
        [(Clear, 0), (Set, !0), (NoOp, d), (Invert, !d), (Xor, s ^ d), (Equivalent, !(s ^ d))];
    for (op, expected) in [&with_source[..], &with_or, &others].concat() {
        let mut canvas = pixel(RGBA8, [f32::from(d) / 255.0; 4]);
        let floats = canvas.image(FLOATS, 7_f32.to_bits());
        canvas.framebuffer = canvas.framebuffer.with_color(1, floats.surface);
        canvas.state.colors[0].blend =
            Some([equation(BlendFactor::Zero, BlendFactor::One, BlendOp::Add); 2]);
        canvas.state.colors[1] = canvas.state.colors[0];
        (canvas.state.logic_op, canvas.state.colors[0].write_mask) = (Some(op), 0b0111);
        let new = [f32::from(s) / 255.0; 4];
        canvas.draw(&cover(0.5, new));
        assert_eq!(canvas.bytes(canvas.color, [0; 4]), [expected, expected, expected, d], "{op:?}");
        assert_eq!(canvas.floats(floats, [0, 0]), new);
    }
}
