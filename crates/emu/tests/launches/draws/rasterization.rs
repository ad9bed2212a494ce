//! Which pixels a primitive reaches, and at what depth.

use lanefold_emu::{
    CullMode, FrontFace, LineMode, PolygonMode, ProvokingVertex, Rect, Topology, Viewport,
};
use lanefold_isa::Target;
use lanefold_isa::descriptor::CompareOp;
use lanefold_object::PixelInputs;

use super::canvas::{Canvas, D16, D24, D32, FLOATS, Vertex, cover, vertex};

#[test]
fn triangles_are_culled_by_their_facing() {
    // The left one runs counter-clockwise. A front face is drawn as 3, and a back face as 1.
    let corners = [(0.0, 0.0), (0.0, 2.0), (1.0, 0.0), (1.0, 0.0), (2.0, 0.0), (1.0, 2.0)];
    for (front_face, pictures) in [
        (FrontFace::CounterClockwise, ["31", ".1", "3.", ".."]),
        (FrontFace::Clockwise, ["13", "1.", ".3", ".."]),
    ] {
        let modes = [CullMode::None, CullMode::Front, CullMode::Back, CullMode::FrontAndBack];
        for (mode, expected) in modes.into_iter().zip(pictures) {
            let mut canvas = Canvas { code: "v_add_f32 v8, 2.0, v2", ..Canvas::new([2, 1]) };
            canvas.stage().inputs = PixelInputs::PERSPECTIVE_CENTER.union(PixelInputs::FRONT_FACE);
            (canvas.state.front_face, canvas.state.cull_mode) = (front_face, mode);
            canvas.draw(&corners.map(|(x, y)| vertex(x, y)));
            assert_eq!(canvas.picture(), expected, "{front_face:?} {mode:?}");
        }
    }
}

#[test]
fn the_provoking_vertex_picks_a_viewport_with_its_scissor() {
    for target in [Target::GFX803, Target::GFX900] {
        let mut canvas = Canvas::with(target, [8, 2], FLOATS, 1);
        canvas.state.viewports = vec![Viewport::new([0.0; 2], [2.0; 2]); 15];
        canvas.state.viewports.push(Viewport::new([3.0, 0.0], [5.0, 2.0]));
        canvas.state.scissors = vec![Rect::new([0; 2], [8, 1]); 15];
        canvas.state.scissors.push(Rect::new([4, 1], [u32::MAX; 2]));
        canvas.framebuffer = canvas.framebuffer.with_render_area(Rect::new([1, 0], [6, 9]));
        let mut vertices = [cover(0.5, [1.0; 4]), cover(0.5, [2.0; 4])];
        (vertices[0][1].viewport, vertices[1][0].viewport) = (15, 15);
        canvas.draw(vertices.as_flattened());
        assert_eq!(canvas.picture(), ".1...... ....222.");
        canvas.state.viewports.push(Viewport::new([0.0; 2], [2.0; 2]));
        assert!(canvas.try_draw(&[]).unwrap_err().to_string().contains("16 viewports"));
    }
}

#[test]
fn a_line_is_a_parallelogram_whose_ends_follow_the_minor_axis() {
    for (start, end, width, expected) in [
        ((0.0, 1.5), (3.0, 1.5), 1.0, ".... 111. .... ...."),
        ((2.0, 3.0), (2.0, 1.0), 2.0, ".... .11. .11. ...."),
        ((0.0, 1.0), (4.0, 3.0), 2.0, "1... 111. .111 ...1"),
        ((1.0, 0.0), (3.0, 4.0), 2.0, "11.. .11. .11. ..11"),
        ((1.0, 1.0), (3.0, 3.0), 3.0, ".1.. .11. .11. ..1."),
        ((0.0, 1.5), (3.0, 1.5), f32::NAN, ".... .... .... ...."),
    ] {
        let mut canvas = Canvas { topology: Topology::LineList, ..Canvas::new([4, 4]) };
        (canvas.state.line_width, canvas.state.cull_mode) = (width, CullMode::FrontAndBack);
        canvas.draw(&[vertex(start.0, start.1), vertex(end.0, end.1)]);
        assert_eq!(canvas.picture(), expected, "{start:?} to {end:?}");
    }
}

#[test]
fn a_rectangular_line_ends_at_right_angles() {
    let mut canvas = Canvas { topology: Topology::LineList, ..Canvas::new([4, 4]) };
    (canvas.state.line_width, canvas.state.line_mode) = (3.0, LineMode::Rectangular);
    canvas.draw(&[vertex(0.9, 0.9), vertex(3.1, 3.1)]);
    assert_eq!(canvas.picture(), ".11. 1111 1111 .11.");
}

#[test]
fn a_bresenham_line_covers_the_pixels_whose_diamonds_it_leaves() {
    let mut rng = fastrand::Rng::with_seed(0);
    for case in 0..100 {
        // The ends avoid the sides of diamonds, and the line does not graze one.
        let mut end = || [0.125, 0.0625].map(|offset| f32::from(rng.u8(..32)) / 4.0 + offset);
        let (start, end) = (end(), end());
        let distance = |share: f32, centre: [f32; 2]| {
            (0..2)
                .map(|it| (start[it] + share * (end[it] - start[it]) - centre[it]).abs())
                .sum::<f32>()
        };
        let nearest = |centre: [f32; 2]| {
            let shares =
                [0, 1].map(|it| ((centre[it] - start[it]) / (end[it] - start[it])).clamp(0.0, 1.0));
            shares.into_iter().map(|it| distance(it, centre)).fold(distance(0.0, centre), f32::min)
        };
        let mut canvas = Canvas::with(Target::GFX900, [8, 8], FLOATS, 4);
        (canvas.topology, canvas.state.line_mode) = (Topology::LineList, LineMode::Bresenham);
        canvas.state.provoking_vertex = [ProvokingVertex::First, ProvokingVertex::Last][case % 2];
        canvas.draw(&[start, end].map(|[x, y]| vertex(x, y)));
        for (x, y) in (0..8).flat_map(|x| (0..8).map(move |y| (x, y))) {
            let centre = [x as f32 + 0.5, y as f32 + 0.5];
            let leaves = nearest(centre) < 0.5 && distance(1.0, centre) > 0.5;
            let covered =
                [0, 1, 2, 3].map(|sample| canvas.texel(canvas.color, [sample, x, y, 0])[0] != 0);
            let grazes = (nearest(centre) - 0.5).abs() < 0.01;
            assert!(grazes || covered == [leaves; 4], "{start:?} to {end:?} at {x}, {y}");
        }
    }
}

#[test]
fn flat_attributes_come_from_the_provoking_vertex() {
    for (provoking, expected) in [(ProvokingVertex::First, "12"), (ProvokingVertex::Last, "34")] {
        let mut canvas = Canvas { topology: Topology::TriangleStrip, ..Canvas::new([2, 1]) };
        (canvas.state.provoking_vertex, canvas.state.cull_mode) = (provoking, CullMode::Back);
        canvas.stage().parameters[0].flat = true;
        let corners = [(0.0, 0.0, 1.0), (0.0, 1.0, 2.0), (2.0, 0.0, 3.0), (2.0, 1.0, 4.0)];
        canvas.draw(&corners.map(|(x, y, red)| Vertex { color: [red; 4], ..vertex(x, y) }));
        assert_eq!(canvas.picture(), expected);
    }
}

#[test]
fn clip_space_may_start_at_a_depth_of_minus_one() {
    for (z, expected) in [(-1.5, 0.0), (-0.5, 0.25), (0.5, 0.75), (1.5, 0.0)] {
        let mut canvas = with_depth_writes([1, 1]);
        let depth = canvas.attach_depth(D32, 0.0);
        canvas.state.depth.negative_one_to_one = true;
        canvas.draw(&cover(z, [1.0; 4]));
        assert_eq!(canvas.floats(depth, [0, 0])[0], expected);
    }
}

#[test]
fn a_point_is_a_square_unless_its_centre_is_outside_the_view() {
    for (x, point_size, expected) in [
        (2.0, 2.0, ".... .11. .11. ...."),
        (0.25, 3.5, "11.. 11.. 11.. 11.."),
        (1.75, 0.0, ".... .1.. .... ...."),
        (-0.25, 3.5, ".... .... .... ...."),
    ] {
        let mut canvas = Canvas { topology: Topology::PointList, ..Canvas::new([4, 4]) };
        canvas.draw(&[Vertex { point_size, ..vertex(x, 2.0) }]);
        assert_eq!(canvas.picture(), expected, "{point_size} at {x}");
    }
}

/// A counter-clockwise triangle whose depth rises by 1/8 with each pixel to the right.
fn slope() -> [Vertex; 3] {
    [(0.5, 0.5, 0.25), (0.5, 3.5, 0.25), (3.5, 0.5, 0.625)]
        .map(|(x, y, depth)| Vertex { depth, ..vertex(x, y) })
}

#[test]
fn polygon_modes_draw_the_edges_or_vertices_of_what_is_not_culled() {
    for (mode, expected) in [
        (PolygonMode::Fill, "111. 11.. 1... ...."),
        (PolygonMode::Line, "111. 1.1. 11.. 1..."),
        (PolygonMode::Point, "1..1 .... .... 1..."),
    ] {
        let mut canvas = Canvas::new([4, 4]);
        (canvas.state.polygon_mode, canvas.state.cull_mode) = (mode, CullMode::Front);
        assert_eq!(canvas.draw(&slope()).samples_passed, 0);
        canvas.state.cull_mode = CullMode::Back;
        canvas.draw(&slope());
        assert_eq!(canvas.picture(), expected, "{mode:?}");
    }
}

#[test]
fn each_vertex_of_a_polygon_has_its_own_point_size() {
    let mut canvas = Canvas::new([4, 4]);
    canvas.state.polygon_mode = PolygonMode::Point;
    let [a, b, c] = slope();
    canvas.draw(&[a, Vertex { point_size: 3.0, ..b }, c]);
    assert_eq!(canvas.picture(), "1..1 .... 11.. 11..");
}

fn with_depth_writes(size: [u32; 2]) -> Canvas {
    let mut canvas = Canvas::new(size);
    (canvas.state.depth.test, canvas.state.depth.write) = (Some(CompareOp::Always), true);
    canvas
}

#[test]
fn the_constant_bias_counts_in_steps_of_the_format() {
    // A quarter is 16383.75 and 4194303.75 steps. The floats around it are 2^-25 apart.
    for (format, expected) in
        [(D16, 0x4000 + 10), (D24, 0x40_0000 + 20), (D32, 0.25_f32.to_bits() + 10)]
    {
        let mut canvas = with_depth_writes([1, 1]);
        let depth = canvas.attach_depth(format, 0.0);
        canvas.state.depth.constant_bias = 10.0;
        canvas.draw(&cover(0.25, [1.0; 4]));
        let stored =
            canvas.bytes(depth, [0; 4]).iter().rfold(0, |it, &byte| it << 8 | u32::from(byte));
        assert_eq!(stored, expected, "{format:?}");
    }
}

#[test]
fn the_edges_and_vertices_of_a_polygon_have_its_bias_and_other_lines_none() {
    let depth_at_corner = |topology, mode, slope_bias, clamp| {
        let mut canvas = Canvas { topology, ..with_depth_writes([4, 4]) };
        let depth = canvas.attach_depth(D32, 0.0);
        canvas.state.polygon_mode = mode;
        (canvas.state.depth.slope_bias, canvas.state.depth.bias_clamp) = (slope_bias, clamp);
        canvas.draw(&slope());
        canvas.floats(depth, [0, 0])[0]
    };
    for mode in [PolygonMode::Fill, PolygonMode::Line, PolygonMode::Point] {
        for (slope_bias, clamp, expected) in
            [(2.0, 0.0, 0.5), (2.0, 0.125, 0.375), (-1.0, -0.0625, 0.1875)]
        {
            assert_eq!(
                depth_at_corner(Topology::TriangleList, mode, slope_bias, clamp),
                expected,
                "{mode:?}"
            );
        }
    }
    assert_eq!(depth_at_corner(Topology::LineList, PolygonMode::Fill, 2.0, 0.0), 0.25);
}

#[test]
fn depths_are_clipped_or_clamped_to_the_viewport() {
    // In the four pixels Z is -0.25, 0.25, 0.75 and 1.25.
    let vertices = [(0.0, 0.0, -0.5), (0.0, 8.0, -0.5), (8.0, 0.0, 3.5)];
    for (clamp, clip, expected) in [
        (false, None, [0.0, 0.625, 0.375, 0.0]),
        (true, None, [0.75, 0.625, 0.375, 0.25]),
        (true, Some(true), [0.0, 0.625, 0.375, 0.0]),
        (false, Some(false), [0.875, 0.625, 0.375, 0.125]),
    ] {
        let mut canvas = with_depth_writes([4, 1]);
        let depth = canvas.attach_depth(D32, 0.0);
        canvas.state.viewports = vec![Viewport::new([0.0; 2], [4.0, 1.0])];
        canvas.state.viewports[0].depth_range = [0.75, 0.25];
        (canvas.state.depth.clamp, canvas.state.depth.clip) = (clamp, clip);
        canvas.draw(&vertices.map(|(x, y, depth)| Vertex { depth, ..vertex(x, y) }));
        assert_eq!(
            [0, 1, 2, 3].map(|x| canvas.floats(depth, [x, 0])[0]),
            expected,
            "{clamp} {clip:?}"
        );
    }
}

#[test]
fn positions_and_sizes_that_are_no_numbers_draw_nothing_amiss() {
    let odd = [f32::NAN, f32::INFINITY, -f32::MAX, 1e20, f32::from_bits(0x7fc1_2345), 1.0];
    for topology in [Topology::PointList, Topology::LineStrip, Topology::TriangleStrip] {
        for (mode, width) in
            [PolygonMode::Fill, PolygonMode::Line, PolygonMode::Point].into_iter().zip(odd)
        {
            let mut canvas = Canvas { topology, ..Canvas::new([4, 4]) };
            (canvas.state.polygon_mode, canvas.state.line_width) = (mode, width);
            let make = |it: usize| Vertex {
                point_size: odd[it / 36],
                ..vertex(odd[it % 6], odd[it / 6 % 6])
            };
            canvas.draw(&Vec::from_iter((0..216).map(make)));
            assert_eq!(canvas.picture_of(canvas.color, 1), ".... .... .... ....");
            assert_eq!(canvas.floats(canvas.color, [4, 0]), [0.0; 4]);
        }
    }
}
