//! Geometry shaders: their inputs, and the count of the vertices that they emit.
//!
//! Where those vertices go depends on the hardware stage: see [`legacy`] and [`crate::ngg::geometry`].

pub(crate) mod legacy;

use lanefold_hir::{
    Alu, AluBuilder, Builder, BuiltIn, Io, Lowered, MemoryScope, Op, Rate, Storage, Value,
};
use lanefold_isa::{Feature, Target};
use lanefold_object::{Geometry, Ring, ShaderStage};

use crate::Part;
use crate::error::{Result, check_limit};
use crate::hardware::HardwareStage;
use crate::layout::Layout;
use crate::plumbing::{FIRST_LANES, Field, Plumbing, WAVE_INDEX, WORD};
use crate::vertices::{Registers, Vertices};
use crate::words::{
    Record, Widths, Words, accesses, input_read, of_vertex, output_written, touched, words_of,
};

pub(crate) const STREAMS: usize = 4;
const MAX_VERTICES: u32 = 256;
const MAX_INVOCATIONS: u32 = 32;
/// In the ring from the ES stage, the words from one of a vertex's to the next: a wave's lanes.
const RING_LANES: u32 = 64;

pub(crate) struct GeometryShader {
    pub(crate) part: Part,
    /// What it takes and makes. The sizes of a workgroup are still to be chosen.
    pub(crate) geometry: Geometry,
    /// What it reads of each input vertex.
    pub(crate) inputs: Layout,
    /// What it writes to each stream, if that is rasterized or captured.
    pub(crate) streams: [Option<Words>; STREAMS],
}

/// Takes the vertices of a geometry shader.
pub(crate) trait Emitter {
    /// Stores the lane's vertex with the number `index` in its stream.
    fn emit(&mut self, b: &mut Builder, stream: u8, index: Value, vertex: &Record);
    fn end_primitive(&mut self, b: &mut Builder, stream: u8);
}

impl GeometryShader {
    pub(crate) fn new(part: Part) -> Result<Self> {
        let (body, interface) = (&part.shader.body, &part.shader.interface);
        let mut geometry = Geometry::default();
        geometry.input_vertices = interface.primitives.input_vertices;
        geometry.invocations = interface.primitives.invocations.max(1);
        geometry.corners = interface.primitives.corners;
        geometry.max_vertices = interface.primitives.output_vertices;
        check_limit("output vertices", geometry.max_vertices, MAX_VERTICES)?;
        check_limit("invocations", geometry.invocations, MAX_INVOCATIONS)?;

        let is_used = |stream| {
            stream == 0 || interface.captures.iter().any(|it| usize::from(it.stream) == stream)
        };
        let mut streams = std::array::from_fn(|stream| is_used(stream).then(Words::new));
        let mut outputs = accesses(body, output_written).peekable();
        for emit in body.values() {
            if let Op::EmitVertex(stream) = body[emit].op {
                while let Some((_, io)) = outputs.next_if(|&(output, _)| output < emit) {
                    streams[usize::from(stream)]
                        .iter_mut()
                        .for_each(|words| words.extend(words_of(io)));
                }
            }
        }
        drop(outputs);
        let inputs = Layout::in_lds(&touched(body, input_read), Rate::Vertex);
        Ok(Self { part, geometry, inputs, streams })
    }

    /// In a merged stage, runs the shader before it, and waits for its vertices to be in LDS.
    pub(crate) fn run_before(
        &self,
        stage: &mut HardwareStage,
        vertices: Option<Vertices>,
        target: Target,
    ) {
        let Some(vertices) = vertices else { return stage.infer_first(ShaderStage::Vertex, true) };
        stage.in_lanes(FIRST_LANES, |stage| {
            let vertex = vertices.run(stage, Registers::merged(target));
            let index = stage.lane_in_group(WAVE_INDEX);
            let address = stage.b().times(index, self.inputs.stride);
            self.inputs.store_lds(stage.b(), address, &vertex);
        });
        if self.inputs.len() > 0 {
            stage.b().synchronize(MemoryScope::Workgroup, Storage::WORKGROUP);
        }
    }

    /// Runs the shader, and gives how many vertices it has emitted to each stream.
    pub(crate) fn run(
        self,
        stage: &mut HardwareStage,
        emitter: &mut dyn Emitter,
        target: Target,
    ) -> [Value; STREAMS] {
        let Self { part, geometry, inputs, streams } = self;
        let interface = &part.shader.interface;
        let (input_widths, output_widths) =
            (Widths::of(&interface.inputs), Widths::of(&interface.outputs));
        let primitive =
            InputPrimitive { target, vertices: geometry.input_vertices, layout: inputs };
        let counts = [(); STREAMS].map(|()| stage.b().counter());
        let mut vertex = Record::default();
        stage.inline(part, &mut |b, op, ty, args| {
            match op {
                Op::BuiltIn(BuiltIn::PrimitiveId) => return Lowered::Value(primitive.id(b)),
                Op::BuiltIn(BuiltIn::InvocationId) if geometry.invocations == 1 => {
                    return Lowered::Value(b.u32(0));
                }
                Op::BuiltIn(BuiltIn::InvocationId) => {
                    return Lowered::Value(primitive.invocation(b));
                }
                Op::LoadInput(io) => {
                    let word = primitive.load(b, io, args);
                    return Lowered::Value(input_widths.narrow(b, io, ty, word));
                }
                Op::Output(name) => {
                    vertex.set(name, output_widths.widen(b, of_vertex(name), args[0]))
                }
                Op::EmitVertex(stream) | Op::EndPrimitive(stream)
                    if streams[usize::from(stream)].is_none() =>
                {
                    vertex = Record::default();
                }
                Op::EmitVertex(stream) => {
                    let (count, vertex) =
                        (counts[usize::from(stream)], std::mem::take(&mut vertex));
                    let index = b.read(count);
                    // One vertex too many would overwrite another lane's.
                    let has_room = b.is_below(index, geometry.max_vertices);
                    b.when(has_room, |b| emitter.emit(b, stream, index, &vertex));
                    let next = b.plus(index, 1);
                    b.write(count, next);
                }
                Op::EndPrimitive(stream) => emitter.end_primitive(b, stream),
                _ => return Lowered::Unchanged,
            }
            Lowered::Done
        });
        counts.map(|count| stage.b().read(count))
    }
}

/// The lane's input primitive.
struct InputPrimitive {
    target: Target,
    vertices: u32,
    layout: Layout,
}

impl InputPrimitive {
    fn id(&self, b: &mut Builder) -> Value {
        b.vgpr(if self.target.has(Feature::CompactNgg) { 1 } else { 2 })
    }

    fn invocation(&self, b: &mut Builder) -> Value {
        let has = |feature| self.target.has(feature);
        let field = match () {
            () if has(Feature::CompactNgg) => Field::vgpr(0, 27, 5),
            () if has(Feature::Ngg) => Field::vgpr(3, 0, 5),
            () if has(Feature::MergedStages) => Field::vgpr(3, 0, 32),
            () => Field::vgpr(7, 0, 32),
        };
        field.get(b)
    }

    /// The number of a vertex in LDS, or its offset in the ring in words.
    fn vertex(&self, b: &mut Builder, corner: u32) -> Value {
        let field = if self.target.has(Feature::CompactNgg) {
            Field::vgpr([0, 2][corner as usize / 3], 9 * (corner % 3), 8)
        } else if self.target.has(Feature::MergedStages) {
            Field::vgpr([0, 1, 4][corner as usize / 2], 16 * (corner % 2), 16)
        } else {
            Field::vgpr([0, 1, 3, 4, 5, 6][corner as usize], 0, 32)
        };
        field.get(b)
    }

    fn load(&self, b: &mut Builder, io: Io, args: &[Value]) -> Value {
        let vertex = (1..self.vertices).fold(self.vertex(b, 0), |other, corner| {
            let (is_chosen, vertex) =
                (b.binary_with(Alu::IEq, args[0], corner.into()), self.vertex(b, corner));
            b.select(is_chosen, vertex, other)
        });
        if self.target.has(Feature::MergedStages) {
            let address = self.layout.offset(b, io.name, vertex, args[1]);
            return b.load_lds(address.expect("all that is read has a place"));
        }
        let word =
            b.plus(args[1], self.layout.position(io.name).expect("all that is read has a place"));
        let (start, within) = (b.times(vertex, WORD), b.times(word, WORD * RING_LANES));
        let (ring, offset) = (b.linear_ring(Ring::EsGsRead, None), b.add(start, within));
        b.load_ring(ring, offset)
    }
}
