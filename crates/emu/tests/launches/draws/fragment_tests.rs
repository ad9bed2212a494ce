//! Which samples of a pixel survive.

use lanefold_emu::{StencilOp, StencilState};
use lanefold_isa::Target;
use lanefold_isa::descriptor::CompareOp;
use lanefold_object::PixelInputs;

use super::canvas::{Canvas, D16, D24, D32, FLOATS, Vertex, cover};

const WHITE: [f32; 4] = [1.0; 4];

/// Three pixels, whose depths are 0.25, 0.5 and 0.75.
fn three_depths(format: lanefold_isa::descriptor::Format) -> Canvas {
    let mut canvas = Canvas::new([3, 1]);
    let depth = canvas.attach_depth(format, 0.0);
    for (x, value) in [(0, 0.25_f32), (1, 0.5), (2, 0.75)] {
        let pixel = lanefold_emu::Rect::new([x, 0], [1, 1]);
        canvas.device.clear(&depth.surface, pixel, 0..1, [value.to_bits(); 4]).unwrap();
    }
    canvas
}

#[test]
fn every_comparison_sees_the_depth_as_it_would_be_stored() {
    use CompareOp::*;
    let ops = [Never, Less, Equal, LessOrEqual, Greater, NotEqual, GreaterOrEqual, Always];
    for format in [D16, D24, D32] {
        for (op, expected) in
            ops.into_iter().zip(["...", "..1", ".1.", ".11", "1..", "1.1", "11.", "111"])
        {
            let mut canvas = three_depths(format);
            canvas.state.depth.test = Some(op);
            let passed = canvas.draw(&cover(0.5, WHITE)).samples_passed;
            assert_eq!(canvas.picture(), expected, "{format:?} {op:?}");
            assert_eq!(passed, expected.matches('1').count() as u64);
        }
    }
}

#[test]
fn the_bounds_test_reads_the_stored_depth_before_the_stencil_test() {
    let mut canvas = three_depths(D32);
    let stencil = canvas.attach_stencil(7);
    let mut face = StencilState::default();
    (face.on_pass, face.on_fail, face.on_depth_fail) =
        (StencilOp::Invert, StencilOp::Zero, StencilOp::Zero);
    (canvas.state.depth.bounds, canvas.state.stencil) = (Some([0.5, 0.75]), Some([face; 2]));
    canvas.draw(&cover(0.0, WHITE));
    assert_eq!(canvas.picture(), ".11");
    assert_eq!([0, 1, 2].map(|x| canvas.bytes(stencil, [0, x, 0, 0])[0]), [7, !7, !7]);
}

#[test]
fn stencil_operations_follow_the_outcome_and_the_face() {
    use StencilOp::*;
    for (op, stored, expected) in [
        (Keep, 0x35, 0x35),
        (Zero, 0x35, 0x10),
        (Replace, 0x35, 0x52),
        (IncrementAndClamp, 0xff, 0xff),
        (DecrementAndClamp, 0x00, 0x00),
        (Invert, 0x35, 0xda),
        (IncrementAndWrap, 0xff, 0x10),
        (DecrementAndWrap, 0x00, 0xef),
    ] {
        // The stencil test fails, or else the depth test fails in the first two pixels.
        for (outcome, changes) in
            [[true; 3], [true, true, false], [false, false, true]].into_iter().enumerate()
        {
            let mut canvas = three_depths(D32);
            let stencil = canvas.attach_stencil(stored);
            let mut back = StencilState::default();
            (back.reference, back.write_mask, back.compare_mask) = (0x42, 0xef, 0);
            back.compare = if outcome == 0 { CompareOp::NotEqual } else { CompareOp::Equal };
            *[&mut back.on_fail, &mut back.on_depth_fail, &mut back.on_pass][outcome] = op;
            canvas.state.stencil = Some([StencilState::default(), back]);
            canvas.state.depth.test = Some(CompareOp::Less);
            let [a, b, c] = cover(0.5, WHITE);
            canvas.draw(&[a, b, c, a, c, b]);
            let found = [0, 1, 2].map(|x| canvas.bytes(stencil, [0, x, 0, 0])[0]);
            assert_eq!(
                found,
                changes.map(|it| if it { expected } else { stored }),
                "{op:?} {outcome}"
            );
        }
    }
}

#[test]
fn overlapping_triangles_of_one_wave_are_tested_in_order() {
    for is_late in [false, true] {
        let mut canvas = Canvas::new([2, 2]);
        let depth = canvas.attach_depth(D32, 1.0);
        (canvas.state.depth.test, canvas.state.depth.write) = (Some(CompareOp::Less), true);
        canvas.stage().kills = is_late;
        let layers = [(0.75, 1.0), (0.25, 2.0), (0.5, 3.0), (0.25, 4.0)];
        let counts = canvas.draw(layers.map(|(depth, red)| cover(depth, [red; 4])).as_flattened());
        assert_eq!((canvas.picture(), canvas.floats(depth, [1, 1])[0]), ("22 22".into(), 0.25));
        assert_eq!(
            (counts.samples_passed, counts.fragment_invocations),
            (8, if is_late { 16 } else { 8 })
        );
    }
}

#[test]
fn a_draw_without_a_fragment_shader_only_tests() {
    let mut canvas = Canvas { fragment: None, ..three_depths(D32) };
    (canvas.state.depth.test, canvas.state.depth.write) = (Some(CompareOp::Less), true);
    let counts = canvas.draw(&[cover(0.375, WHITE), cover(0.4375, WHITE)].concat());
    assert_eq!((counts.samples_passed, counts.fragment_invocations), (2, 0));
    assert_eq!(canvas.picture(), "...");
}

fn multisampled() -> Canvas {
    Canvas::with(Target::GFX900, [1, 1], FLOATS, 4)
}

fn samples(canvas: &Canvas, channel: usize) -> [f32; 4] {
    [0, 1, 2, 3].map(|it| f32::from_bits(canvas.texel(canvas.color, [it, 0, 0, 0])[channel]))
}

#[test]
fn alpha_covers_its_share_of_the_samples_before_it_becomes_one() {
    for (alpha, mask, expected) in [
        (0.0, !0, [0.0; 4]),
        (0.5, !0, [1.0, 1.0, 0.0, 0.0]),
        (0.7, 0b1101, [1.0, 0.0, 1.0, 0.0]),
        (7.0, !0, [1.0; 4]),
    ] {
        let mut canvas = multisampled();
        (canvas.state.alpha_to_coverage, canvas.state.alpha_to_one, canvas.state.sample_mask) =
            (true, true, mask);
        let passed = canvas.draw(&cover(0.5, [1.0, 1.0, 1.0, alpha])).samples_passed;
        assert_eq!((samples(&canvas, 3), passed as f32), (expected, expected.iter().sum()));
    }
}

#[test]
fn a_shader_sees_the_tested_coverage_only_if_it_asks() {
    for (post_depth_coverage, seen) in [(false, 0b0111 as f32), (true, 0b0101 as f32)] {
        let mut canvas = Canvas { code: "v_cvt_f32_u32 v8, v2", ..multisampled() };
        canvas.attach_depth(D32, 0.5);
        (canvas.state.depth.test, canvas.state.sample_mask) = (Some(CompareOp::Less), 0b0111);
        let stage = canvas.stage();
        stage.inputs = PixelInputs::PERSPECTIVE_CENTER.union(PixelInputs::SAMPLE_COVERAGE);
        (stage.early_tests, stage.post_depth_coverage) = (true, post_depth_coverage);
        // The depth passes in the left half of the pixel, where samples 0 and 2 lie.
        let ramp = [(0.0, 0.0, 0.4), (0.0, 4.0, 0.4), (2.0, 0.0, 0.8)];
        canvas.draw(&ramp.map(|(x, y, depth)| Vertex { depth, ..super::canvas::vertex(x, y) }));
        assert_eq!(samples(&canvas, 0), [seen, 0.0, seen, 0.0]);
    }
}

#[test]
fn sample_shading_runs_at_each_standard_location() {
    let mut canvas = Canvas { code: "v_mov_b32 v8, v2; v_mov_b32 v9, v3", ..multisampled() };
    canvas.stage().inputs = PixelInputs::PERSPECTIVE_CENTER
        .union(PixelInputs::POSITION_X)
        .union(PixelInputs::POSITION_Y);
    canvas.state.sample_shading = true;
    assert_eq!(canvas.draw(&cover(0.5, WHITE)).fragment_invocations, 4);
    assert_eq!(samples(&canvas, 0), [0.375, 0.875, 0.125, 0.625]);
    assert_eq!(samples(&canvas, 1), [0.125, 0.375, 0.625, 0.875]);
}

#[test]
fn a_discarded_sample_counts_only_under_early_tests() {
    for (early_tests, expected) in [(false, 0), (true, 4)] {
        let mut canvas = Canvas { code: "s_mov_b64 exec, 0", ..multisampled() };
        (canvas.stage().kills, canvas.stage().early_tests) = (true, early_tests);
        assert_eq!(canvas.draw(&cover(0.5, WHITE)).samples_passed, expected);
        assert_eq!(samples(&canvas, 0), [0.0; 4]);
    }
}
