//! Which vertices a draw takes, and from where. Each vertex is a point in a row of eight pixels.

use lanefold_runtime::*;

use crate::{device, devices, fails, graphics, module, render_to_words, texels};

const POINTS: &str = "
    struct Point { @builtin(position) position: vec4f, @location(0) @interpolate(flat) value: u32 }
    fn point(column: u32, value: u32) -> Point {
        return Point(vec4f((f32(column) + 0.5) / 4 - 1, 0, 0, 1), value);
    }
    @fragment fn fs(in: Point) -> @location(0) u32 { return in.value; }";

/// A vertex lands at its index, and tells its draw and its instance.
const NUMBERED: &str = "
    @vertex fn vs(
        @builtin(vertex_index) vertex: u32,
        @builtin(instance_index) instance: u32,
        @builtin(draw_index) draw: u32,
    ) -> Point { return point(vertex, 100 + 10 * draw + instance); }";

const FETCHED: &str = "
    @vertex fn vs(@builtin(vertex_index) vertex: u32, @location(0) a: u32, @location(1) b: u32) -> Point {
        return point(vertex, 100 * a + b);
    }";

fn points(vertex: &str) -> GraphicsPipelineInfo {
    let mut info = graphics(&module(&format!("enable draw_index; {POINTS} {vertex}")));
    info.state.topology = Topology::PointList;
    info
}

fn row(device: &Device, draw: impl FnOnce(&Rendering) -> Result<Counters>) -> Result<Vec<u32>> {
    let (rendering, image) = render_to_words(device, [8, 1])?;
    draw(&rendering).map(|_| texels(&image))
}

#[test]
fn vertices_and_instances_start_where_the_draw_says() -> Result<()> {
    let info = points(NUMBERED);
    for device in devices() {
        let (pipeline, mut bindings) = (GraphicsPipeline::new(&device, &info)?, Bindings::new());
        let draw = Draw::vertices(2, 3).with_instances(4, 2).with_draw_index(3);
        assert_eq!(
            row(&device, |it| it.draw(&pipeline, &bindings, draw))?,
            [0, 0, 135, 135, 135, 0, 0, 0]
        );

        let indexed = Draw::indices(1, 2, -2);
        fails(
            row(&device, |it| it.draw(&pipeline, &bindings, indexed)),
            "an indexed draw needs an index buffer",
        );
        let indices = Buffer::new(&device, 6)?;
        bindings.bind_index_buffer(&indices, IndexType::U16)?;
        indices.write(0, &[5_u16, 9, 3])?;
        assert_eq!(
            row(&device, |it| it.draw(&pipeline, &bindings, indexed))?,
            [0, 100, 0, 0, 0, 0, 0, 100]
        );
        let beyond = Draw::indices(u32::MAX, 1, 4);
        assert_eq!(
            row(&device, |it| it.draw(&pipeline, &bindings, beyond))?,
            [0, 0, 0, 0, 100, 0, 0, 0]
        );
    }
    Ok(())
}

#[test]
fn indirect_draws_are_read_when_they_run() -> Result<()> {
    let info = points(NUMBERED);
    for device in devices() {
        let (pipeline, mut bindings) = (GraphicsPipeline::new(&device, &info)?, Bindings::new());
        bindings.bind_index_buffer(&Buffer::from_slice(&device, &[0_u8, 1, 4])?, IndexType::U8)?;
        let run = |draws: &IndirectDraws| {
            row(&device, |it| it.draw_indirect(&pipeline, &bindings, draws))
        };
        let (commands, count) = (Buffer::new(&device, 40)?, Buffer::new(&device, 4)?);
        let draws = IndirectDraws::vertices(&commands, 2, 20);
        commands.write(0, &[[2_u32, 1, 0, 5, 0], [1, 1, 2, 3, 7]])?;
        assert_eq!(run(&draws)?, [105, 105, 113, 0, 0, 0, 0, 0]);
        assert_eq!(run(&IndirectDraws::indices(&commands, 2, 20))?, [0, 0, 0, 0, 0, 100, 100, 117]);

        let counted = IndirectDraws::vertices(&commands, 9, 20).with_count_buffer(&count);
        assert_eq!(run(&counted)?, [0; 8]);
        count.fill(1)?;
        assert_eq!(run(&counted)?, [105, 105, 0, 0, 0, 0, 0, 0]);
        count.fill(3)?;
        assert_eq!(run(&draws.with_count_buffer(&count))?, [105, 105, 113, 0, 0, 0, 0, 0]);
        fails(run(&counted), "bytes 40..56 lie beyond the 40 that there are");
        fails(
            run(&IndirectDraws::vertices(&commands, u32::MAX, 0)),
            "indirect commands cannot overlap",
        );
    }
    Ok(())
}

#[test]
fn attributes_have_formats_rates_and_dynamic_strides() -> Result<()> {
    let mut info = points(FETCHED);
    let mut instances =
        VertexBufferLayout::new(1, Some(2), [VertexAttribute::new(0, Format::R8_UINT, 1)]);
    instances.rate = InputRate::Instance;
    info.vertex_buffers = vec![
        VertexBufferLayout::new(5, None, [VertexAttribute::new(1, Format::R16_UINT, 0)]),
        instances,
    ];
    for device in devices() {
        let (pipeline, mut bindings) = (GraphicsPipeline::new(&device, &info)?, Bindings::new());
        let draw = Draw::vertices(0, 4).with_instances(1, 1);
        let run = |bindings: &_| row(&device, |it| it.draw(&pipeline, bindings, draw));
        bindings.bind_vertex_buffer(1, &Buffer::from_slice(&device, &[0_u8, 0, 0, 7])?);
        fails(run(&bindings), "vertex buffer 5 is not bound");
        let shorts = Buffer::from_slice(&device, &[1_u16, 2, 3, 4, 5])?;
        for (stride, expected) in
            [(2, [701, 702, 703, 704]), (4, [701, 703, 705, 700]), (0, [701; 4])]
        {
            bindings.bind_strided_vertex_buffer(5, &shorts, stride);
            assert_eq!(run(&bindings)?[..4], expected, "stride {stride} on {}", device.target());
        }
        bindings.bind_null_vertex_buffer(5);
        assert_eq!(run(&bindings)?[..4], [700; 4]);
    }
    Ok(())
}

#[test]
fn a_divisor_counts_from_the_first_instance() -> Result<()> {
    let mut info = points(
        "@vertex fn vs(@builtin(instance_index) instance: u32, @location(0) a: u32) -> Point {
            return point(instance - 2, a);
        }",
    );
    let mut layout =
        VertexBufferLayout::new(0, Some(4), [VertexAttribute::new(0, Format::R32_UINT, 0)]);
    layout.rate = InputRate::Instance;
    for device in devices() {
        let mut bindings = Bindings::new();
        bindings.bind_vertex_buffer(0, &Buffer::from_slice(&device, &Vec::from_iter(0..10_u32))?);
        for divisor in [0, 1, 2, 3, 7, u32::MAX] {
            layout.divisor = divisor;
            info.vertex_buffers = vec![layout.clone()];
            let pipeline = GraphicsPipeline::new(&device, &info)?;
            let draw = Draw::vertices(0, 1).with_instances(2, 8);
            let expected = (0..8).map(|it| 2 + u32::checked_div(it, divisor).unwrap_or(0));
            assert_eq!(
                row(&device, |it| it.draw(&pipeline, &bindings, draw))?,
                Vec::from_iter(expected)
            );
        }
    }
    Ok(())
}

#[test]
fn an_attribute_may_lie_beyond_its_stride_and_is_checked_alone() -> Result<()> {
    let mut info = points(FETCHED);
    let attributes =
        [(0, 0), (1, 8)].map(|(it, offset)| VertexAttribute::new(it, Format::R32_UINT, offset));
    info.vertex_buffers = vec![VertexBufferLayout::new(0, Some(4), attributes)];
    for device in devices() {
        let (pipeline, mut bindings) = (GraphicsPipeline::new(&device, &info)?, Bindings::new());
        bindings.bind_vertex_buffer(0, &Buffer::from_slice(&device, &[1_u32, 2, 3, 4])?);
        let drawn = row(&device, |it| it.draw(&pipeline, &bindings, Draw::vertices(0, 5)))?;
        assert_eq!(drawn[..5], [103, 204, 300, 400, 0], "{}", device.target());
    }
    Ok(())
}

#[test]
fn a_vertex_buffer_may_pass_4_gib() -> Result<()> {
    const STRIDE: u32 = 8192;
    let (device, mut bindings, last) = (device(), Bindings::new(), 1 << 19);
    let buffer = Buffer::new(&device, (1 << 32) + 4)?;
    buffer.write(u64::from(last) * u64::from(STRIDE), &[7_u32])?;
    bindings.bind_strided_vertex_buffer(0, &buffer, STRIDE);
    let info = points("@vertex fn vs(@location(0) a: u32) -> Point { return point(0, a); }");
    let pipeline = GraphicsPipeline::new(&device, &info)?;
    assert_eq!(row(&device, |it| it.draw(&pipeline, &bindings, Draw::vertices(last, 1)))?[0], 7);
    Ok(())
}

#[test]
fn topology_and_restart_can_change_between_draws() -> Result<()> {
    let (device, mut bindings) = (device(), Bindings::new());
    let mut pipeline = GraphicsPipeline::new(&device, &points(NUMBERED))?;
    bindings
        .bind_index_buffer(&Buffer::from_slice(&device, &[0_u8, 1, 255, 2, 3])?, IndexType::U8)?;
    let (rendering, _) = render_to_words(&device, [8, 1])?;
    let states = [
        (Topology::PointList, false, 5),
        (Topology::LineStrip, false, 4),
        (Topology::LineStrip, true, 2),
    ];
    for (topology, restart, primitives) in states {
        let state = pipeline.state_mut();
        (state.topology, state.primitive_restart) = (topology, restart);
        let counters = rendering.draw(&pipeline, &bindings, Draw::indices(0, 5, 0))?;
        assert_eq!(counters.draws.input_primitives, primitives);
    }
    Ok(())
}

#[test]
fn attributes_follow_from_the_shader_unless_they_are_given() -> Result<()> {
    let (device, mut info) = (device(), points(FETCHED));
    let (pipeline, mut bindings) = (GraphicsPipeline::new(&device, &info)?, Bindings::new());
    let words = Buffer::from_slice(&device, &[1_u32, 2, 3, 4])?;
    bindings.bind_vertex_buffer(0, &words);
    let message = "a vertex buffer needs a stride, from its pipeline or its binding";
    fails(row(&device, |it| it.draw(&pipeline, &bindings, Draw::vertices(0, 2))), message);
    bindings.bind_strided_vertex_buffer(0, &words, 8);
    assert_eq!(
        row(&device, |it| it.draw(&pipeline, &bindings, Draw::vertices(0, 2)))?[..2],
        [102, 304]
    );
    info.vertex_buffers =
        vec![VertexBufferLayout::new(0, None, [VertexAttribute::new(0, Format::D16_UNORM, 0)])];
    fails(
        GraphicsPipeline::new(&device, &info),
        "the hardware lacks D16_UNORM for vertex attributes",
    );
    Ok(())
}

#[test]
fn the_stages_share_sets_and_the_primitive_id() -> Result<()> {
    let vertex = module(
        "@group(0) @binding(2) var<uniform> start: f32;
        @vertex fn main(@builtin(vertex_index) vertex: u32) -> @builtin(position) vec4f {
            return vec4f((start + f32(vertex) + 0.5) / 4 - 1, 0, 0, 1);
        }",
    );
    let fragment = module(
        "enable primitive_index;
        @group(0) @binding(1) var<uniform> base: u32;
        @fragment fn main(@builtin(primitive_index) id: u32) -> @location(0) u32 { return base + id; }",
    );
    let mut info = GraphicsPipelineInfo::new((&vertex).into(), Some((&fragment).into()));
    info.state.topology = Topology::PointList;
    for device in devices() {
        let pipeline = GraphicsPipeline::new(&device, &info)?;
        let bindings = Bindings::for_layout(&device, pipeline.layout())?;
        bindings.write(0, 1, &Buffer::from_slice(&device, &[50_u32])?)?;
        bindings.write(0, 2, &Buffer::from_slice(&device, &[6.0_f32])?)?;
        assert_eq!(
            row(&device, |it| it.draw(&pipeline, &bindings, Draw::vertices(0, 2)))?[5..],
            [0, 50, 51]
        );
    }
    Ok(())
}

#[test]
fn a_fault_names_its_stage() -> Result<()> {
    let device = Device::builder(Target::GFX1100).step_limit(1000).build();
    let info = graphics(&module(
        "var<immediate> rounds: vec2u;
        fn spin(rounds: u32) -> u32 {
            var sum = 1u;
            for (var i = 0u; i < rounds; i++) { sum = sum * sum + i; }
            return sum;
        }
        @vertex fn vs(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
            return vec4f(f32(i & 1) * 4 - 1, f32(i & 2) * 2 - 1, f32(spin(rounds.x) & 1), 1);
        }
        @fragment fn fs() -> @location(0) u32 { return spin(rounds.y); }",
    ));
    let (pipeline, mut bindings) = (GraphicsPipeline::new(&device, &info)?, Bindings::new());
    for (rounds, stage) in
        [([9999_u32, 0], ShaderStage::Vertex), ([0, 9999], ShaderStage::Fragment)]
    {
        bindings.push_constants(0, &rounds)?;
        let error =
            row(&device, |it| it.draw(&pipeline, &bindings, Draw::vertices(0, 3))).unwrap_err();
        assert_eq!(error.stage(), Some(stage), "{error}");
    }
    Ok(())
}
