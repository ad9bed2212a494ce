//! What the last shader before the rasterizer hands on: positions, and parameters.
//!
//! From GFX11 on parameters are stored to the attribute ring. Before, they are exported too.

use lanefold_hir::{
    self as hir, Access, Alu, AluBuilder, Builder, Capture, Export, ExportTarget, Op, Output, Rate,
    Shader, Stage, Storage, Type, Value,
};
use lanefold_isa::{Feature, Quirk, Target};
use lanefold_object::{StreamoutBuffer, Varying, VertexPipeline, VertexStage};

use crate::Options;
use crate::error::{Result, check_limit};
use crate::link::{Parameter, Parameters};
use crate::plumbing::{Field, Plumbing, RING};
use crate::words::{Record, Word, output_written, touched, writes_memory};

const MAX_PARAMETERS: u32 = 32;
const MAX_DISTANCES: u32 = 8;
const PARAMETER_BYTES: u32 = 16;
const ATTRIBUTE_RING_OFFSET: Field = Field::sgpr(5, 0, 15);
const ATTRIBUTE_RING_OFFSET_UNIT: u32 = 512;

type Channels = [Option<Value>; 4];

pub(crate) struct Exports {
    pub(crate) stage: VertexStage,
    pub(crate) captures: Vec<Capture>,
    /// Whether a shader of the stage writes to buffers or images.
    pub(crate) writes_memory: bool,
    /// Those of vertices first.
    parameters: Vec<Parameter>,
    target: Target,
}

impl Exports {
    /// The exports of `last`. Without the `parameters` that a fragment shader needs, it has them all.
    pub(crate) fn new(
        last: &Shader,
        parameters: Option<Parameters>,
        pipeline: VertexPipeline,
        options: &Options,
    ) -> Result<Self> {
        let written = touched(&last.body, output_written);
        let mut stage = VertexStage::default();
        stage.pipeline = pipeline;
        for word in written.iter().filter(|word| word.rate == Rate::Vertex) {
            match word.name {
                Output::ClipDistance(index) => stage.clip_distances = u32::from(index) + 1,
                Output::CullDistance(index) => stage.cull_distances = u32::from(index) + 1,
                Output::PointSize => stage.point_size = true,
                Output::Layer => stage.layer = true,
                Output::ViewportIndex => stage.viewport_index = true,
                Output::ShadingRate => {
                    stage.shading_rate = options.target.has(Feature::ShadingRate)
                }
                _ => {}
            }
        }
        let distances = stage.clip_distances + stage.cull_distances;
        check_limit("clip and cull distances", distances, MAX_DISTANCES)?;

        let Parameters(mut parameters) = parameters.unwrap_or_else(|| {
            let mut all = Parameters::unpacked(&written);
            if options.primitive_id {
                all.add_in_place(Word { rate: Rate::Vertex, name: Output::PrimitiveId });
            }
            all
        });
        arrange(&mut parameters, last.interface.stage, pipeline);
        check_limit("output locations", parameters.len() as u32, MAX_PARAMETERS)?;
        stage.parameters = parameters.iter().map(|parameter| parameter.varying).collect();
        if last.interface.stage == Stage::Mesh {
            let of_primitives = parameters.iter().filter(|it| it.rate == Rate::Primitive);
            stage.primitive_parameters = of_primitives.count() as u32;
        }

        let captures = last.interface.captures.clone();
        let buffer =
            |it: &Capture| StreamoutBuffer::new(it.buffer.into(), it.stream.into(), it.stride);
        stage.streamout = captures.iter().map(buffer).collect();
        stage.streamout.dedup();
        let writes_memory = writes_memory(&last.body);
        Ok(Self { stage, captures, writes_memory, parameters, target: options.target })
    }

    pub(crate) fn is_ngg(&self) -> bool {
        self.stage.pipeline != VertexPipeline::Legacy
    }

    pub(crate) fn has_ring(&self) -> bool {
        self.stage.pipeline == VertexPipeline::NggAttributeRing
    }

    /// Exports a vertex. `index` is its number in the workgroup, which only the ring needs.
    pub(crate) fn export_vertex(&self, b: &mut Builder, vertex: &Record, index: Option<Value>) {
        let is_stored = self.store_parameters(b, Rate::Vertex, vertex, index);
        self.finish_stores(b, is_stored, true);
        self.export_positions(b, vertex);
        self.export_parameters(b, Rate::Vertex, vertex);
    }

    /// Stores parameters to the attribute ring, if there is one. Returns whether it has stored any.
    pub(crate) fn store_parameters(
        &self,
        b: &mut Builder,
        rate: Rate,
        record: &Record,
        index: Option<Value>,
    ) -> bool {
        if !self.has_ring() {
            return false;
        }
        let mut is_stored = false;
        for (number, channels) in self.channels(rate, record) {
            let offset = ATTRIBUTE_RING_OFFSET.get(b);
            let offset = b.times(offset, ATTRIBUTE_RING_OFFSET_UNIT);
            let ring = b.ring(hir::Ring::Attributes, offset, index);
            let (offset, words) =
                (b.u32(u32::from(number) * PARAMETER_BYTES), or_undefined(b, channels));
            // Whole parameters make whole cache lines.
            b.store(
                Access { count: 4, align: PARAMETER_BYTES as u8, ..RING },
                Some(ring),
                offset,
                &words,
            );
            is_stored = true;
        }
        is_stored
    }

    /// Waits for what the pixels of an export must find in memory: the `attributes` that have been
    /// stored, and the shader's `own` stores.
    pub(crate) fn finish_stores(&self, b: &mut Builder, attributes: bool, own: bool) {
        let mut storage = Storage::empty();
        storage.set(
            Storage::OUTPUT,
            attributes && self.target.has(Quirk::AttributeStoresBeforeExport),
        );
        // With no parameter export to wait for, pixels may start as soon as the position is out.
        let may_start = self.target.has(Quirk::PixelsStartAtPosition)
            && (self.has_ring() || self.parameters.is_empty());
        storage.set(Storage::BUFFER | Storage::IMAGE, own && self.writes_memory && may_start);
        if may_start && !self.is_ngg() && !self.captures.is_empty() {
            storage |= Storage::OUTPUT;
        }
        if !storage.is_empty() {
            b.release(storage);
        }
    }

    /// Exports the position, the misc vector if there is one, and the clip and cull distances.
    pub(crate) fn export_positions(&self, b: &mut Builder, vertex: &Record) {
        let mut or = |name, default| Some(vertex.get(name).unwrap_or_else(|| b.f32(default)));
        let position = [0, 1, 2, 3].map(|axis| or(Output::Position(axis), f32::from(axis / 3)));
        let clip = (0..self.stage.clip_distances as u8).map(Output::ClipDistance);
        let distances = clip.chain((0..self.stage.cull_distances as u8).map(Output::CullDistance));
        let distances: Vec<_> = distances.map(|name| or(name, 0.0)).collect();

        let misc = self.stage.exports_misc_vector().then(|| self.misc_vector(b, vertex));
        let distances = distances.chunks(4).map(|it| [0, 1, 2, 3].map(|n| *it.get(n)?));
        for (index, channels) in (0..).zip([position].into_iter().chain(misc).chain(distances)) {
            let done = u32::from(index) + 1 == self.stage.position_exports();
            export(b, Export { target: ExportTarget::Position(index), done }, channels);
        }
    }

    /// Exports parameters, unless they go to the ring.
    pub(crate) fn export_parameters(&self, b: &mut Builder, rate: Rate, record: &Record) {
        if self.has_ring() {
            return;
        }
        for (number, channels) in self.channels(rate, record) {
            export(b, Export { target: ExportTarget::Parameter(number), done: false }, channels);
        }
    }

    /// The hardware's four bits for a shading rate in SPIR-V's flags. It has no rate beyond 2 by 2.
    pub(crate) fn shading_rate(&self, b: &mut Builder, flags: Value, shift: u32) -> Value {
        let [x, y] = if self.target.has(Feature::ShadingRateCodes) { [4, 1] } else { [1, 4] };
        let [x, y] = [(0b1100, x), (0b0011, y)].map(|(mask, code): (u64, u32)| {
            let flags = b.binary_with(Alu::And, flags, mask);
            let is_coarse = b.binary_with(Alu::INe, flags, 0);
            b.bits_if(is_coarse, code << shift)
        });
        b.binary(Alu::Or, x, y)
    }

    fn misc_vector(&self, b: &mut Builder, vertex: &Record) -> Channels {
        let [size, rate, mut layer, mut viewport] =
            [Output::PointSize, Output::ShadingRate, Output::Layer, Output::ViewportIndex]
                .map(|name| vertex.get(name));
        if let Some(index) = viewport.take_if(|_| self.target.has(Feature::ViewportWithLayer)) {
            let low = layer.unwrap_or_else(|| b.u32(0));
            layer = Some(b.insert(low, index, 16));
        }
        let rate = rate.filter(|_| self.stage.shading_rate).map(|it| self.shading_rate(b, it, 2));
        [size, rate, layer, viewport]
    }

    /// The number and the words of each parameter that has this rate.
    fn channels(&self, rate: Rate, record: &Record) -> impl Iterator<Item = (u8, Channels)> {
        let parameters = (0..).zip(&self.parameters);
        let wanted =
            parameters.filter(move |(_, it)| it.rate == rate && it.varying != Varying::Padding);
        wanted.map(|(number, it)| (number, it.channels.map(|name| record.get(name?))))
    }
}

/// Puts the parameters of vertices first. The ring must have one of those.
fn arrange(parameters: &mut Vec<Parameter>, last: Stage, pipeline: VertexPipeline) {
    let has_ring = pipeline == VertexPipeline::NggAttributeRing;
    for parameter in parameters.iter_mut().filter(|it| it.varying == Varying::PrimitiveId) {
        if last == Stage::Mesh || last == Stage::Vertex && has_ring {
            parameter.rate = Rate::Primitive;
        }
    }
    parameters.sort_by_key(|parameter| (parameter.rate, parameter.varying));
    if has_ring && parameters.first().is_some_and(|it| it.rate == Rate::Primitive) {
        let padding =
            Parameter { varying: Varying::Padding, rate: Rate::Vertex, channels: [None; 4] };
        parameters.insert(0, padding);
    }
}

pub(crate) fn export(b: &mut Builder, export: Export, channels: Channels) {
    let words = or_undefined(b, channels);
    b.effect(Op::Export(export), &words);
}

fn or_undefined(b: &mut Builder, channels: Channels) -> [Value; 4] {
    channels.map(|channel| channel.unwrap_or_else(|| b.undef(Type::B32)))
}
