//! A geometry shader without NGG.
//!
//! It stores each vertex to a ring, and tells the hardware. That then launches the *copy shader* in
//! the VS stage, with a lane for each vertex, which loads it again to export or capture it.
//!
//! Before GFX9 the shader before it has a stage and a ring of its own too, the ES stage's.

use lanefold_hir::{self as hir, Alu, AluBuilder, Builder, Message, Passes, Rate, Storage, Value};
use lanefold_isa::{Feature, Target};
use lanefold_object::{
    ExportStage, Geometry, GeometryStage, Ring, ShaderStage, Stage, VertexSource,
};

use super::{Emitter, GeometryShader, STREAMS};
use crate::error::{Result, check_limit};
use crate::exports::Exports;
use crate::hardware::HardwareStage;
use crate::layout::Layout;
use crate::plumbing::{Field, Plumbing, SECOND_LANES, WORD};
use crate::vertices::{Registers, Vertices};
use crate::words::Record;
use crate::{HardwareShader, Options, streamout};

/// The lanes whose words the ring to the copy shader interleaves.
const INTERLEAVED_LANES: u32 = 16;
/// What the stride of a buffer descriptor can say of an invocation's words in one stream.
const MAX_STREAM_WORDS: u32 = 4095;
/// A workgroup of one wave is best: it waits for no other.
const GROUP_INVOCATIONS: u32 = 64;
const MAX_GROUP_VERTICES: u32 = 255;
const LDS_BUDGET: u32 = 32 << 10;

struct RingEmitter {
    is_merged: bool,
    max_vertices: u32,
    streams: [Layout; STREAMS],
}

pub(crate) fn lower(
    vertices: Option<Vertices>,
    shader: GeometryShader,
    mut exports: Exports,
    options: &Options,
) -> Result<Vec<HardwareShader>> {
    let (target, mut lowered) = (options.target, Vec::new());
    let layout = |words: &Option<_>| {
        words.as_ref().map(|it| Layout::new(it, Rate::Vertex)).unwrap_or_default()
    };
    let mut emitter = RingEmitter {
        is_merged: target.has(Feature::MergedStages),
        max_vertices: shader.geometry.max_vertices,
        streams: shader.streams.each_ref().map(layout),
    };
    let mut state = GeometryStage::default();
    state.geometry = with_group_size(shader.geometry, shader.inputs.stride);
    state.stream_words = emitter.streams.each_ref().map(Layout::len);
    let widest = state.stream_words.into_iter().fold(0, u32::max);
    check_limit("words of output", widest * emitter.max_vertices, MAX_STREAM_WORDS)?;

    exports.writes_memory = false;
    let copy_shader =
        emitter.copy_shader(HardwareStage::new(None, &shader.part, Passes::Two)?, exports);
    let first = vertices.as_ref().filter(|_| emitter.is_merged);
    let mut stage = HardwareStage::new(first.map(|it| &it.part), &shader.part, Passes::Two)?;
    let mut lds_bytes = 0;
    if emitter.is_merged {
        (state.source, state.inputs) =
            first.map(|it| (it.source(), it.inputs())).unwrap_or_default();
        lds_bytes = state.geometry.group_vertices * shader.inputs.stride;
        shader.run_before(&mut stage, vertices, target);
        stage.in_lanes(SECOND_LANES, |stage| _ = shader.run(stage, &mut emitter, target));
    } else {
        match vertices {
            Some(vertices) => lowered.push(lower_as_es(vertices, &shader.inputs, target)?),
            None => stage.infer_first(ShaderStage::Vertex, false),
        }
        shader.run(&mut stage, &mut emitter, target);
    }
    stage.b().release(Storage::OUTPUT | Storage::BUFFER | Storage::IMAGE);
    emitter.send(stage.b(), Message::GeometryDone);
    lowered.extend([stage.finish(Stage::Geometry(state), lds_bytes), copy_shader]);
    Ok(lowered)
}

fn with_group_size(mut geometry: Geometry, vertex_bytes: u32) -> Geometry {
    geometry.group_primitives = (GROUP_INVOCATIONS / geometry.invocations)
        .min(MAX_GROUP_VERTICES / geometry.input_vertices)
        .min(LDS_BUDGET / (geometry.input_vertices * vertex_bytes).max(1));
    geometry.group_vertices = geometry.group_primitives * geometry.input_vertices;
    geometry
}

/// The ES stage, whose ring interleaves the words of a wave's lanes.
fn lower_as_es(vertices: Vertices, layout: &Layout, target: Target) -> Result<HardwareShader> {
    let mut stage = HardwareStage::new(None, &vertices.part, Passes::Two)?;
    let mut state = ExportStage::default();
    (state.source, state.inputs, state.vertex_words) =
        (vertices.source(), vertices.inputs(), layout.len());
    let vertex = vertices.run(&mut stage, Registers::separate(target, 0));
    let b = stage.b();
    let wave_offset = b.sgpr(if state.source == VertexSource::Draw { 0 } else { 2 });
    let ring = b.ring(hir::Ring::Swizzled(Ring::EsGsWrite.index()), wave_offset, None);
    for (index, name) in layout.words() {
        if let Some(word) = vertex.get(name) {
            let offset = b.u32(WORD * index);
            b.store_ring(ring, offset, word);
        }
    }
    Ok(stage.finish(Stage::Export(state), 0))
}

impl RingEmitter {
    fn send(&self, b: &mut Builder, message: Message) {
        let wave_id =
            if self.is_merged { Field::sgpr(3, 16, 8) } else { Field::sgpr(1, 0, 32) }.get(b);
        b.message(message, wave_id);
    }

    fn copy_shader(&self, mut stage: HardwareStage, mut exports: Exports) -> HardwareShader {
        exports.stage.source = VertexSource::GeometryRing;
        let b = stage.b();
        let is_captured = |&stream: &u8| streamout::buffers_of(&exports, stream).next().is_some();
        let has_streams = (1..STREAMS as u8).any(|stream| is_captured(&stream));
        for stream in [0].into_iter().chain((1..STREAMS as u8).filter(is_captured)) {
            let own = if has_streams { streamout::STREAM.get(b) } else { b.u32(0) };
            let is_own = b.binary_with(Alu::IEq, own, stream.into());
            b.when(is_own, |b| {
                let vertex = self.load_vertex(b, stream);
                streamout::capture_in_vs(b, &exports, stream, &vertex);
                if stream == 0 {
                    exports.export_vertex(b, &vertex, None);
                }
            });
        }
        let mut lowered = stage.finish(Stage::Vertex(exports.stage), 0);
        lowered.shader.interface.name.push_str(".copy");
        lowered
    }

    /// In the copy shader, whose vertex id is the offset of the vertex's first word, in words.
    fn load_vertex(&self, b: &mut Builder, stream: u8) -> Record {
        let (ring, id) = (b.linear_ring(Ring::GsVsRead, None), b.vgpr(0));
        let start = b.times(id, WORD);
        let load = |(index, name)| {
            let offset = b.plus(start, WORD * INTERLEAVED_LANES * self.max_vertices * index);
            (name, b.load_ring(ring, offset))
        };
        self.streams[usize::from(stream)].words().map(load).collect()
    }
}

impl Emitter for RingEmitter {
    fn emit(&mut self, b: &mut Builder, stream: u8, index: Value, vertex: &Record) {
        let wave_offset = b.sgpr(if self.is_merged { 2 } else { 0 });
        let ring = b.ring(hir::Ring::Swizzled(Ring::GsVsWrite(stream).index()), wave_offset, None);
        let start = b.times(index, WORD);
        for (number, name) in self.streams[usize::from(stream)].words() {
            if let Some(word) = vertex.get(name) {
                let offset = b.plus(start, WORD * self.max_vertices * number);
                b.store_ring(ring, offset, word);
            }
        }
        self.send(b, Message::Emit(stream));
    }

    fn end_primitive(&mut self, b: &mut Builder, stream: u8) {
        self.send(b, Message::Cut(stream));
    }
}
