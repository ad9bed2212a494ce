//! Attachments, state, multiview and queries. Each draw is one triangle over the whole viewport.

use std::time::Duration;

use lanefold::ExportFormat;
use lanefold::object::Stage;
use lanefold_runtime::*;

use crate::{device, devices, fails, graphics, image, module, render_to_words, texels};

fn covering(fragment: &str) -> GraphicsPipelineInfo {
    graphics(&module(&format!(
        "var<immediate> pushed: vec4f;
        @vertex fn vs(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {{
            return vec4f(f32(i & 1) * 4 - 1, f32(i & 2) * 2 - 1, pushed.z, 1);
        }}
        {fragment}"
    )))
}

const PUSHED_WORD: &str = "@fragment fn fs() -> @location(0) u32 { return u32(pushed.x); }";

fn cover(rendering: &Rendering, pipeline: &GraphicsPipeline, pushed: [f32; 4]) -> Result<Counters> {
    let mut bindings = Bindings::new();
    bindings.push_constants(0, &pushed)?;
    rendering.draw(pipeline, &bindings, Draw::vertices(0, 3))
}

#[test]
fn loads_clears_and_draws_stay_in_the_render_area() -> Result<()> {
    let device = device();
    let target = image(&device, ImageInfo::new_2d(Format::R32_UINT, [6, 1]), &[1_u32; 6]);
    let mut info =
        RenderingInfo::new([0; 2], [Attachment::new(&target.view()?).with_clear([2_u32; 4])]);
    info.area = Rect::new([1, 0], [4, 1]);
    let rendering = Rendering::begin(&device, &info)?;
    assert_eq!(texels::<u32>(&target), [1, 2, 2, 2, 2, 1]);
    let mut pipeline = GraphicsPipeline::new(&device, &covering(PUSHED_WORD))?;
    pipeline.state_mut().render.scissors = vec![Rect::new([0; 2], [3, 1])];
    cover(&rendering, &pipeline, [3.0, 0.0, 0.0, 0.0])?;
    rendering.clear(AttachmentSlot::Color(0), [4_u32; 4], Rect::new([4, 0], [1, 1]), 0..1)?;
    rendering.clear(AttachmentSlot::Depth, 0.0_f32, info.area, 0..1)?;
    assert_eq!(texels::<u32>(&target), [1, 3, 3, 2, 4, 1]);

    let beyond =
        rendering.clear(AttachmentSlot::Color(0), [4_u32; 4], Rect::new([4, 0], [2, 1]), 0..1);
    fails(beyond, "pixels of the area 3..5 lie beyond the 4 that there are");
    info.area = Rect::new([1, 0], [6, 1]);
    fails(Rendering::begin(&device, &info), "columns 0..7 lie beyond the 6 that there are");
    Ok(())
}

#[test]
fn with_late_tests_a_shader_reads_the_depth_that_it_is_about_to_replace() -> Result<()> {
    let mut info = covering(
        "@group(0) @binding(0) var depths: texture_depth_2d;
        @fragment fn fs() -> @location(0) u32 { return u32(8 * textureLoad(depths, vec2(0), 0)); }",
    );
    let (device, depth) = (device(), &mut info.state.render.depth);
    (depth.test, depth.write, depth.late_tests) = (Some(CompareOp::Less), true, true);
    let depths = image(&device, ImageInfo::new_2d(Format::D32_SFLOAT, [1; 2]), &[0.5_f32]);
    let words = image(&device, ImageInfo::new_2d(Format::R32_UINT, [1; 2]), &[0_u32]);
    let mut targets = RenderingInfo::new([1; 2], [Attachment::new(&words.view()?)]);
    targets.depth = Some(Attachment::new(&depths.view()?));
    let pipeline = GraphicsPipeline::new(&device, &info)?;
    let mut bindings = Bindings::for_layout(&device, pipeline.layout())?;
    bindings.write(0, 0, Descriptor::SampledImage(depths.view()?))?;
    bindings.push_constants(0, &[0.25_f32; 4])?;
    Rendering::begin(&device, &targets)?.draw(&pipeline, &bindings, Draw::vertices(0, 3))?;
    assert_eq!((texels::<u32>(&words), texels::<f32>(&depths)), (vec![4], vec![0.25]));
    Ok(())
}

#[test]
fn depth_and_stencil_are_written_without_a_fragment_shader() -> Result<()> {
    let mut info = covering(PUSHED_WORD);
    info.fragment = None;
    let mut face = StencilState::default();
    face.on_pass = StencilOp::IncrementAndClamp;
    let state = &mut info.state.render;
    (state.depth.test, state.depth.write, state.stencil) =
        (Some(CompareOp::Less), true, Some([face; 2]));
    for device in devices() {
        let both = Image::new(&device, &ImageInfo::new_2d(Format::D32_SFLOAT_S8_UINT, [2, 1]))?;
        let (mut targets, attachment) =
            (RenderingInfo::new([2, 1], []), Attachment::new(&both.view()?));
        targets.depth = Some(attachment.clone().with_clear(0.5_f32));
        targets.stencil = Some(attachment.with_clear(6_u8));
        let (rendering, pipeline) =
            (Rendering::begin(&device, &targets)?, GraphicsPipeline::new(&device, &info)?);
        rendering.clear(AttachmentSlot::Depth, 0.0_f32, Rect::new([0; 2], [1; 2]), 0..1)?;
        assert_eq!(cover(&rendering, &pipeline, [0.25; 4])?.draws.samples_passed, 1);
        assert_eq!(texels::<f32>(&both), [0.0, 0.25]);
        assert_eq!(both.to_vec::<u8>(&both.level(0).with_aspect(Aspect::Stencil))?, [6, 7]);
    }
    Ok(())
}

#[test]
fn samples_are_resolved_at_the_end() -> Result<()> {
    let info = covering(
        "@fragment fn fs(@builtin(sample_index) i: u32) -> @location(0) f32 { return f32(i); }",
    );
    for device in devices() {
        let mut shape = ImageInfo::new_2d(Format::R32_SFLOAT, [1, 1]);
        let resolved = Image::new(&device, &shape)?;
        shape.samples = 4;
        let color = Attachment::new(&Image::new(&device, &shape)?.view()?);
        let mut targets = RenderingInfo::new(
            [1, 1],
            [color.with_resolve(&resolved.view()?, ResolveMode::Average)],
        );
        let rendering = Rendering::begin(&device, &targets)?;
        cover(&rendering, &GraphicsPipeline::new(&device, &info)?, [0.0; 4])?;
        assert_eq!(texels::<f32>(&resolved), [0.0]);
        rendering.end()?;
        assert_eq!(texels::<f32>(&resolved), [1.5]);
        targets.colors.push(Some(Attachment::new(&resolved.view()?)));
        fails(
            Rendering::begin(&device, &targets),
            "the attachments differ in their numbers of samples",
        );
    }
    Ok(())
}

#[test]
fn each_view_has_its_own_layer_of_every_attachment() -> Result<()> {
    let info = covering(
        "@group(0) @binding(0) var input: texture_2d_array<u32>;
        @fragment fn fs(@builtin(view_index) view: u32) -> @location(0) u32 {
            return textureLoad(input, vec2(0), 0, 0).x + view;
        }",
    );
    for device in devices() {
        let mut shape = ImageInfo::new_2d(Format::R32_UINT, [1, 1]);
        shape.layers = 4;
        let (input, output) =
            (image(&device, shape, &[10_u32, 20, 30, 40]), image(&device, shape, &[9_u32; 4]));
        let mut targets =
            RenderingInfo::new([1, 1], [Attachment::new(&output.view()?).with_clear([0_u32; 4])]);
        targets.view_mask = 0b1101;
        let (rendering, pipeline) =
            (Rendering::begin(&device, &targets)?, GraphicsPipeline::new(&device, &info)?);
        assert_eq!(texels::<u32>(&output), [0, 9, 0, 0]);
        let bindings = Bindings::for_layout(&device, pipeline.layout())?;
        bindings.write(0, 0, Descriptor::InputAttachment(input.view()?))?;
        rendering.draw(&pipeline, &bindings, Draw::vertices(0, 3))?;
        assert_eq!(texels::<u32>(&output), [10, 9, 32, 43]);
        targets.view_mask = 0b1_0000;
        fails(Rendering::begin(&device, &targets), "layers 0..5 lie beyond the 4 that there are");
    }
    Ok(())
}

#[test]
fn known_attachments_get_narrow_exports() -> Result<()> {
    let mut info = covering(
        "struct Colors { @location(0) a: vec4f, @location(1) b: vec4u, @location(2) c: vec4f, @location(3) d: vec4f }
        @fragment fn fs() -> Colors { return Colors(pushed, vec4u(300), pushed, pushed); }",
    );
    let formats =
        [Some(Format::R8G8B8A8_UNORM), Some(Format::R16_UINT), None, Some(Format::R32_SFLOAT)];
    info.color_formats = Some(formats.into());
    let mut by_alpha = BlendEquation::default();
    by_alpha.source = BlendFactor::SrcAlpha;
    info.state.render.colors[3].blend = Some([by_alpha; 2]);
    for device in devices() {
        let pipeline = GraphicsPipeline::new(&device, &info)?;
        let stage = &pipeline.executables().last().unwrap().metadata().interface.stage;
        let Stage::Fragment(stage) = stage else { panic!("{stage:?}") };
        let exports = Vec::from_iter(stage.colors.iter().map(|color| color.format));
        assert_eq!(exports, [ExportFormat::Float16, ExportFormat::Uint16, ExportFormat::Ar32]);

        let images = formats.map(|it| Image::new(&device, &ImageInfo::new_2d(it?, [1, 1])).ok());
        let mut targets = RenderingInfo::new([1, 1], []);
        targets
            .colors
            .extend(images.iter().map(|it| Some(Attachment::new(&it.as_ref()?.view().ok()?))));
        cover(&Rendering::begin(&device, &targets)?, &pipeline, [1.0, 0.0, 0.2, 0.25])?;
        let bytes = Vec::from_iter(images.iter().flatten().map(texels::<u8>));
        assert_eq!(bytes, [&[255, 0, 51, 64][..], &300_u16.to_le_bytes(), &0.25_f32.to_le_bytes()]);
    }
    Ok(())
}

#[test]
fn a_draw_that_needs_more_than_its_narrow_exports_is_refused() -> Result<()> {
    let (device, mut info) =
        (device(), covering("@fragment fn fs() -> @location(0) vec4f { return pushed; }"));
    let draw = |format, pipeline: &_| {
        let color =
            Attachment::new(&Image::new(&device, &ImageInfo::new_2d(format, [1, 1]))?.view()?);
        cover(&Rendering::begin(&device, &RenderingInfo::new([1, 1], [color]))?, pipeline, [0.5; 4])
    };
    info.color_formats = Some(vec![Some(Format::R32_SFLOAT)]);
    let mut pipeline = GraphicsPipeline::new(&device, &info)?;
    fails(
        draw(Format::R32G32_SFLOAT, &pipeline),
        "an attachment has another format than in the pipeline's `color_formats`",
    );
    pipeline.state_mut().render.colors[0].blend = Some(Default::default());
    fails(
        draw(Format::R32_SFLOAT, &pipeline),
        "the pipeline's `color_formats` left out what this blend or alpha to coverage needs",
    );

    info.state = pipeline.state().clone();
    let mut pipeline = GraphicsPipeline::new(&device, &info)?;
    pipeline.state_mut().render.colors[0].blend = None;
    assert_eq!(draw(Format::R32_SFLOAT, &pipeline)?.draws.samples_passed, 1);
    Ok(())
}

#[test]
fn every_format_that_is_offered_is_drawn_to_as_it_is_cleared() -> Result<()> {
    let device = device();
    let is_offered =
        |it: &Format| it.features(device.target()).contains(FormatFeatures::COLOR_ATTACHMENT);
    let mut infos = ["f", "u", "i"].map(|ty| {
        covering(&format!(
            "@fragment fn fs() -> @location(0) vec4{ty} {{ return bitcast<vec4{ty}>(pushed); }}"
        ))
    });
    for format in Format::all().filter(is_offered) {
        let kind = ["_UINT", "_SINT"].iter().position(|it| format.name().contains(it));
        let value = kind.map_or([0.25, 1.0, 0.0, 0.75], |_| [9, 8, 7, 1].map(f32::from_bits));
        let info = &mut infos[kind.map_or(0, |kind| kind + 1)];
        info.color_formats = Some(vec![Some(format)]);
        let target = Image::new(&device, &ImageInfo::new_2d(format, [2, 1]))?;
        let color = Attachment::new(&target.view()?);
        let rendering = Rendering::begin(&device, &RenderingInfo::new([1, 1], [color]))?;
        cover(&rendering, &GraphicsPipeline::new(&device, info)?, value)?;
        target.clear(&target.level(0).with_box([1, 0, 0], [1; 3]), value)?;
        let bytes = texels::<u8>(&target);
        let (drawn, cleared) = bytes.split_at(bytes.len() / 2);
        assert!(drawn == cleared && drawn.iter().any(|&byte| byte != 0), "{format}: {bytes:?}");
    }
    Ok(())
}

#[test]
fn queries_sum_the_counters_of_their_commands() -> Result<()> {
    let device = device();
    let ((rendering, _), pipeline) = (
        render_to_words(&device, [3, 2])?,
        GraphicsPipeline::new(&device, &covering(PUSHED_WORD))?,
    );
    let mut counters = cover(&rendering, &pipeline, [0.0; 4])?;
    counters += cover(&rendering, &pipeline, [0.0; 4])?;

    let flags = PipelineStatistics::FRAGMENT_SHADER_INVOCATIONS
        | PipelineStatistics::GEOMETRY_SHADER_PRIMITIVES
        | PipelineStatistics::INPUT_ASSEMBLY_VERTICES;
    let statistics = QueryPool::new(QueryType::PipelineStatistics(flags), 1)?;
    statistics.end(0, &counters)?;
    assert_eq!(statistics.result(0)?, Some(vec![6, 0, 12]));

    let (occlusion, results) =
        (QueryPool::new(QueryType::Occlusion, 2)?, Buffer::from_slice(&device, &[9_u32; 6])?);
    occlusion.end(1, &counters)?;
    assert!(!occlusion.copy_results(0..2, &results, 12, QueryResultFlags::WITH_AVAILABILITY)?);
    assert_eq!(results.to_vec::<u32>()?, [9, 0, 9, 12, 1, 9]);
    let mut bytes = [9; 16];
    occlusion.read_results(
        0..2,
        &mut bytes,
        8,
        QueryResultFlags::WIDE | QueryResultFlags::PARTIAL,
    )?;
    assert_eq!(u128::from_le_bytes(bytes), 12 << 64);
    occlusion.reset(1..2)?;
    assert_eq!(occlusion.result(1)?, None);
    fails(occlusion.end(2, &counters), "queries 2..3 lie beyond the 2 that there are");
    Ok(())
}

#[test]
fn a_thread_can_wait_for_a_query() -> Result<()> {
    let pool = QueryPool::new(QueryType::Timestamp, 1)?;
    assert!(!pool.wait(0..1, Duration::ZERO)?);
    std::thread::scope(|scope| {
        scope.spawn(|| pool.write_timestamp(0, 77));
        pool.wait(0..1, Duration::MAX)
    })?;
    assert_eq!(pool.result(0)?, Some(vec![77]));
    Ok(())
}

#[test]
fn the_largest_pools_are_made_and_reset_at_once() -> Result<()> {
    let last = QueryPool::MAX_QUERIES - 1;
    for _ in 0..100 {
        let pool = QueryPool::new(QueryType::Timestamp, last + 1)?;
        pool.write_timestamp(0, 1)?;
        pool.write_timestamp(last, 2)?;
        pool.reset(0..last)?;
        assert_eq!([pool.result(0)?, pool.result(last)?], [None, Some(vec![2])]);
    }
    Ok(())
}

#[test]
fn under_sample_shading_the_mask_the_position_and_the_inputs_are_the_samples() -> Result<()> {
    let mut info = graphics(&module(
        "struct Corner { @builtin(position) position: vec4f, @location(0) x: f32 }
        @vertex fn vs(@builtin(vertex_index) i: u32) -> Corner {
            return Corner(vec4f(f32(i & 1) * 4 - 1, f32(i & 2) * 2 - 1, 0, 1), f32(i & 1) * 2);
        }
        @fragment fn fs(in: Corner, @builtin(sample_mask) mask: u32) -> @location(0) vec4f {
            return vec4f(f32(mask), in.position.xy, in.x);
        }",
    ));
    info.state.render.sample_shading = true;
    let mut shape = ImageInfo::new_2d(Format::R32G32B32A32_SFLOAT, [1, 1]);
    shape.samples = 2;
    for device in devices() {
        let target = Image::new(&device, &shape)?;
        let attachments = RenderingInfo::new([1, 1], [Attachment::new(&target.view()?)]);
        let pipeline = GraphicsPipeline::new(&device, &info)?;
        cover(&Rendering::begin(&device, &attachments)?, &pipeline, [0.0; 4])?;
        assert_eq!(texels::<f32>(&target), [1.0, 0.75, 0.75, 0.75, 2.0, 0.25, 0.25, 0.25]);
    }
    Ok(())
}

#[test]
fn a_slice_of_a_volume_is_drawn_to_beside_attachments_that_are_not_used() -> Result<()> {
    let mut info = covering(PUSHED_WORD);
    info.color_formats = Some(vec![Some(Format::R32_UINT), None, Some(Format::R8_UNORM)]);
    let mut shape = ImageInfo::new(ImageDimension::D3, Format::R32_UINT, [2, 2, 6]);
    shape.levels = 2;
    for (device, ty) in devices().zip([ViewType::D2, ViewType::D2Array].into_iter().cycle()) {
        let (volume, unused) = (Image::new(&device, &shape)?, render_to_words(&device, [1, 1])?.1);
        let mut slice = ImageViewInfo::whole(&shape);
        (slice.ty, slice.levels, slice.layers) = (ty, 1..2, 1..2);
        let views = [ImageView::new(&volume, &slice)?, unused.view()?];
        let rendering = Rendering::begin(
            &device,
            &RenderingInfo::new([1, 1], views.iter().map(Attachment::new)),
        )?;
        let mut pipeline = GraphicsPipeline::new(&device, &info)?;
        cover(&rendering, &pipeline, [5.0, 0.0, 0.0, 0.0])?;
        pipeline.state_mut().render.colors[0].write_mask = 0;
        cover(&rendering, &pipeline, [6.0, 0.0, 0.0, 0.0])?;
        assert_eq!(
            (volume.to_vec::<u32>(&volume.level(1))?, texels(&unused)),
            (vec![0, 5, 0], vec![0_u32])
        );
    }
    Ok(())
}

#[test]
fn a_blend_with_a_second_source_that_the_shader_lacks_writes_nothing() -> Result<()> {
    let (device, mut info, mut equation) =
        (device(), covering(PUSHED_WORD), BlendEquation::default());
    equation.source = BlendFactor::Src1Color;
    info.state.render.colors[0].blend = Some([equation; 2]);
    let (rendering, target) = render_to_words(&device, [1, 1])?;
    cover(&rendering, &GraphicsPipeline::new(&device, &info)?, [1.0, 0.0, 0.0, 0.0])?;
    assert_eq!(texels::<u32>(&target), [0]);
    Ok(())
}

#[test]
fn each_stage_counts_what_it_executes() -> Result<()> {
    let device = device();
    let info = covering(PUSHED_WORD);
    let (pipeline, idle) =
        (GraphicsPipeline::new(&device, &info)?, GraphicsPipeline::new(&device, &info)?);
    let (rendering, _target) = render_to_words(&device, [16, 16])?;
    (0..2).try_for_each(|_| cover(&rendering, &pipeline, [0.0; 4]).map(drop))?;
    let executed = Vec::from_iter(pipeline.executables().map(Executable::executed));
    let lanes = pipeline.executables().last().unwrap().metadata().wave.lanes();
    assert_eq!([executed[0].waves, executed[1].waves], [2, (2 * 256 / lanes).into()]);
    assert!(idle.executables().all(|it| it.executed() == Executed::default()));
    assert_eq!(executed[0].instructions + executed[1].instructions, device.emulator().steps());
    Ok(())
}
