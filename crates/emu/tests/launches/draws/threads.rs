//! A draw ends the same on any number of threads.

use lanefold_emu::{BlendFactor, BlendOp, Topology, Violation};
use lanefold_isa::Target;
use lanefold_isa::descriptor::CompareOp;
use lanefold_object::PixelInputs;
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::blending::equation;
use super::canvas::{Canvas, D24, RGBA8, Vertex, cover, vertex};

const SIZE: [u32; 2] = [200, 140];

fn canvas(threads: usize, samples: u32) -> Canvas {
    let mut canvas = Canvas::with(Target::GFX900, SIZE, RGBA8, samples);
    canvas.device.set_threads(threads.try_into().unwrap());
    canvas
}

/// Translucent triangles of a few pixels, and now and then of many.
fn triangles(count: usize) -> Vec<Vertex> {
    let mut random = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    let mut fraction = || (random.next_u32() >> 8) as f32 / (1 << 24) as f32;
    let triangle = |index: usize| {
        let ([x, y], reach) =
            (SIZE.map(|it| it as f32 * fraction()), if index % 300 == 9 { 150.0 } else { 6.0 });
        [(); 3].map(|()| {
            let corner = vertex(x + reach * (fraction() - 0.5), y + reach * (fraction() - 0.5));
            Vertex { depth: 1.2 * fraction() - 0.1, color: [(); 4].map(|()| fraction()), ..corner }
        })
    };
    (0..count).flat_map(triangle).collect()
}

fn blend_and_test(canvas: &mut Canvas) -> super::canvas::Image {
    let over = equation(BlendFactor::SrcAlpha, BlendFactor::OneMinusSrcAlpha, BlendOp::Add);
    canvas.state.colors[0].blend = Some([over; 2]);
    (canvas.state.depth.test, canvas.state.depth.write) = (Some(CompareOp::Less), true);
    canvas.attach_depth(D24, 1.0)
}

#[test]
fn pixels_garbage_and_counts_are_the_same() {
    let vertices = triangles(9000);
    let outcome = |threads| {
        // Blue shows the garbage of a register, and so the wave's number and the pixel's lane.
        let mut canvas =
            Canvas { code: "v_cvt_f32_ubyte0 v10, v15; v_rcp_f32 v10, v10", ..canvas(threads, 2) };
        let depth = blend_and_test(&mut canvas);
        let counts = canvas.draw(&vertices);
        assert!(counts.samples_passed > 20_000, "{counts:?}");
        (counts, canvas.device.steps(), canvas.contents(canvas.color), canvas.contents(depth))
    };
    assert!(outcome(1) == outcome(5));
}

#[test]
fn one_draw_gives_what_a_draw_for_each_triangle_gives() {
    let shrink = |it: Vertex| Vertex { at: it.at.map(|at| 58.0 + at / 12.0), ..it };
    let corners = triangles(360).into_iter().step_by(3).map(shrink).collect::<Vec<_>>();
    let outcome = |vertices_in_a_draw| {
        let mut canvas = canvas(3, 4);
        let depth = blend_and_test(&mut canvas);
        canvas.state.depth.write = false;
        corners.chunks(vertices_in_a_draw).for_each(|it| _ = canvas.draw(it));
        (canvas.contents(canvas.color), canvas.contents(depth))
    };
    assert!(outcome(3) == outcome(corners.len()));
}

#[test]
fn the_fault_of_an_endless_loop_is_the_same() {
    // Waves that have a pixel beyond (100, 70) spin.
    let code =
        "v_cmp_lt_f32 vcc, 0x42c80000, v2; s_mov_b64 s[8:9], vcc; v_cmp_lt_f32 vcc, 0x428c0000, v3;
        s_and_b64 s[8:9], vcc, s[8:9]; s_cbranch_scc1 -1";
    let fault = |threads, work_limit| {
        let mut canvas = Canvas { code, ..canvas(threads, 1) };
        canvas.stage().inputs = PixelInputs::PERSPECTIVE_CENTER
            .union(PixelInputs::POSITION_X)
            .union(PixelInputs::POSITION_Y);
        canvas.device.set_step_limit(200_000);
        canvas.device.set_work_limit(work_limit);
        canvas.try_draw(&cover(0.5, [1.0; 4])).unwrap_err()
    };
    // It is the fifth wave of the sixth of twelve tiles.
    assert_eq!(
        (fault(1, u64::MAX).violation(), fault(1, u64::MAX).wave()),
        (&Violation::StepLimit(200_000), Some(4 * 12 + 5))
    );
    assert_eq!(fault(1, 100_000).violation(), &Violation::WorkLimit(100_000));
    for (threads, work_limit) in [(2, u64::MAX), (6, u64::MAX), (6, 100_000)] {
        assert_eq!(fault(threads, work_limit), fault(1, work_limit));
    }
}

#[test]
fn bins_that_fill_up_are_drawn_in_the_middle_of_a_pass() {
    // Each line is two triangles in each of 256 tiles. It crosses each row in 128 pixels.
    let mut canvas = Canvas {
        topology: Topology::LineList,
        ..Canvas::with(Target::GFX900, [16_384, 2], RGBA8, 1)
    };
    canvas.state.line_width = 1.0 / 64.0;
    let line = [vertex(0.0, 0.0), vertex(16_384.0, 2.0)];
    let once = canvas.draw(&line).samples_passed;
    assert_eq!((once, canvas.draw(&line.repeat(600)).samples_passed), (256, 600 * 256));
}
