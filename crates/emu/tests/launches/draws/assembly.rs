//! Indices, restarts, instances, and what is counted of them.

use lanefold_emu::{IndexBuffer, IndexType, Topology, Violation};

use super::canvas::{Canvas, Vertex, cover, vertex};

const TYPES: [IndexType; 3] = [IndexType::U8, IndexType::U16, IndexType::U32];
const RESTART: u32 = u32::MAX;

fn upload(canvas: &mut Canvas, ty: IndexType, indices: &[u32]) -> IndexBuffer {
    let bytes =
        Vec::from_iter(indices.iter().flat_map(|it| it.to_le_bytes().into_iter().take(ty.bytes())));
    IndexBuffer::new(canvas.device.memory_mut().upload(&bytes).unwrap(), bytes.len() as u64, ty)
}

/// A vertex in the middle of each pixel of a row.
fn row() -> [Vertex; 8] {
    std::array::from_fn(|x| vertex(x as f32 + 0.5, 0.5))
}

#[test]
fn indices_beyond_their_buffer_are_zero() {
    for ty in TYPES {
        for (count, expected) in [(2, "...1..1."), (4, "1..1.11.")] {
            let mut canvas = Canvas { topology: Topology::PointList, ..Canvas::new([8, 1]) };
            canvas.indices = Some((upload(&mut canvas, ty, &[6, 3, 5]), count));
            canvas.draw(&row());
            assert_eq!(canvas.picture(), expected, "{ty:?}");
        }
    }
}

#[test]
fn a_restart_ends_a_strip_and_is_not_counted() {
    for ty in TYPES {
        let mut canvas = Canvas { topology: Topology::LineStrip, ..Canvas::new([8, 1]) };
        let indices = upload(&mut canvas, ty, &[0, 1, 2, RESTART, 3, RESTART, RESTART, 5, 7]);
        canvas.indices = Some((indices.with_primitive_restart(true), 9));
        let counts = canvas.draw(&row());
        assert_eq!(canvas.picture(), "11...11.");
        assert_eq!(
            (counts.input_vertices, counts.input_primitives, counts.vertex_invocations),
            (6, 3, 5)
        );
        canvas.indices = Some((indices, 9));
        assert_eq!(canvas.draw(&row()).input_primitives, 8);
    }
}

#[test]
fn a_restart_drops_the_unfinished_primitive_of_a_list() {
    let mut canvas = Canvas { topology: Topology::LineList, ..Canvas::new([8, 1]) };
    let indices = upload(&mut canvas, IndexType::U16, &[0, RESTART, 4, 6, 7]);
    canvas.indices = Some((indices.with_primitive_restart(true), 5));
    canvas.draw(&row());
    assert_eq!(canvas.picture(), "....11..");
}

#[test]
fn indices_must_lie_in_memory() {
    let mut canvas = Canvas::new([8, 1]);
    let address = canvas.device.memory_mut().allocate(8).unwrap();
    canvas.indices = Some((IndexBuffer::new(address, u64::MAX, IndexType::U32), 3));
    let fault = canvas.try_draw(&row()).unwrap_err();
    assert!(matches!(fault.violation(), Violation::OutsideMemory { .. }), "{fault}");
}

#[test]
fn instances_are_drawn_in_order_over_many_passes() {
    let mut canvas =
        Canvas { topology: Topology::PointList, instances: 1203, ..Canvas::new([4, 1]) };
    let point =
        |it: u32| Vertex { color: [(it % 9) as f32; 4], ..vertex((it % 4) as f32 + 0.5, 0.5) };
    let counts = canvas.draw(&Vec::from_iter((0..1203).map(point)));
    assert_eq!(canvas.picture(), "3452");
    assert_eq!((counts.vertex_invocations, counts.fragment_invocations), (1203, 1203));
}

#[test]
fn a_draw_without_primitives_takes_no_time_and_a_huge_one_is_refused() {
    let mut canvas = Canvas { instances: u32::MAX, ..Canvas::new([4, 1]) };
    let zeros = IndexBuffer::new(0, 0, IndexType::U8);
    canvas.indices = Some((zeros, 2));
    let counts = canvas.draw(&row());
    assert_eq!((counts.input_vertices, counts.input_primitives), (2 * u64::from(u32::MAX), 0));

    let mut canvas = Canvas { indices: Some((zeros, u32::MAX)), ..Canvas::new([4, 1]) };
    canvas.device.set_work_limit(1_000_000);
    assert!(matches!(canvas.try_draw(&row()).unwrap_err().violation(), Violation::WorkLimit(_)));
    assert_eq!(canvas.device.steps(), 0);
}

#[test]
fn discarded_and_clipped_primitives_are_counted_as_far_as_they_get() {
    let vertices = [cover(0.5, [1.0; 4]), cover(1.5, [1.0; 4])].concat();
    for (discards, expected) in [(false, [2, 6, 2, 1, 8, 8]), (true, [2, 6, 0, 0, 0, 0])] {
        let mut canvas = Canvas::new([4, 2]);
        canvas.state.rasterizer_discard = discards;
        let it = canvas.draw(&vertices);
        let early = [it.input_primitives, it.vertex_invocations, it.clipping_invocations];
        let late = [it.clipping_primitives, it.fragment_invocations, it.samples_passed];
        assert_eq!([early, late].concat(), expected);
        assert_eq!(canvas.picture(), if discards { ".... ...." } else { "1111 1111" });
    }
}
