//! Mesh shaders, which run as primitive shaders with no input.
//!
//! A workgroup has a lane for each invocation, each vertex and each primitive, whichever are most.
//! The shader runs in the first of them. After a barrier each lane exports the vertex and the
//! primitive that have its number.

mod outputs;

use lanefold_hir::{
    Access, AccessFlags, Alu, AluBuilder, Barrier, Builder, BuiltIn, Lowered, MemoryScope, Op,
    Output, Passes, Rate, Space, Storage, Subgroup, Type, Value, Variable,
};
use lanefold_isa::{Feature, Target};
use lanefold_object::{Mesh, Stage, VertexSource};

use self::outputs::MeshOutputs;
use crate::error::{Result, check_limit};
use crate::exports::Exports;
use crate::hardware::HardwareStage;
use crate::ngg::{MAX_LANES, allocate, export_primitive, pack_primitive};
use crate::plumbing::{Field, Plumbing, WAVE_INDEX, WORD};
use crate::task::payload_address;
use crate::words::{Record, has_op, output_written, touched};
use crate::{HardwareShader, Options, Part};

/// From GFX11 on, the workgroup's ids.
const WORKGROUP_IDS: [Field; 3] =
    [Field::sgpr(4, 0, 16), Field::sgpr(4, 16, 16), Field::sgpr(5, 16, 16)];
/// Before, its first lane gets its index as a vertex id.
const WORKGROUP_INDEX_VGPR: u8 = 5;

/// The words of LDS after the shader's own, through which the first wave tells the others.
#[derive(Clone, Copy)]
enum Shared {
    Vertices,
    Primitives,
    WorkgroupIndex,
    /// How many barriers there are, once the shader has come to its last.
    Barriers,
}

const SHARED_BYTES: u32 = 4 * WORD;

struct MeshShader {
    target: Target,
    mesh: Mesh,
    wave_lanes: u32,
    shared_start: u32,
    /// The lane's number in the workgroup.
    lane: Value,
}

pub(crate) fn lower(part: Part, mut exports: Exports, options: &Options) -> Result<HardwareShader> {
    let mut stage = HardwareStage::new(None, &part, Passes::Two)?;
    let shader = MeshShader::new(&mut stage, &part, options.target)?;
    let outputs =
        MeshOutputs::new(stage.b(), &part.shader, shader.mesh, shader.shared_start + SHARED_BYTES)?;
    let counts = shader.run(&mut stage, part, &outputs, &exports);
    shader.export(stage.b(), &outputs, &exports, counts);

    let mut mesh = shader.mesh;
    mesh.scratch_bytes = outputs.scratch_bytes;
    exports.stage.source = VertexSource::Mesh(mesh);
    Ok(stage.finish(Stage::Vertex(exports.stage), outputs.lds_end))
}

impl MeshShader {
    fn new(stage: &mut HardwareStage, part: &Part, target: Target) -> Result<Self> {
        let interface = &part.shader.interface;
        let written = touched(&part.shader.body, output_written);
        let writes = |name| written.iter().any(|word| word.name == name);
        let mut mesh = Mesh::default();
        mesh.invocations = interface.workgroup_size.iter().product();
        mesh.corners = interface.primitives.corners;
        mesh.max_vertices = interface.primitives.output_vertices;
        mesh.max_primitives = interface.primitives.output_primitives;
        [mesh.layer, mesh.viewport_index, mesh.shading_rate] =
            [Output::Layer, Output::ViewportIndex, Output::ShadingRate].map(writes);
        check_limit("invocations, vertices or primitives", mesh.lanes(), MAX_LANES)?;
        let lane = match mesh.lanes() <= stage.lanes {
            true => stage.b().built_in(BuiltIn::SubgroupInvocationId),
            false => stage.lane_in_group(WAVE_INDEX),
        };
        let shared_start = interface.workgroup_bytes.next_multiple_of(SHARED_BYTES);
        Ok(Self { target, mesh, wave_lanes: stage.lanes, shared_start, lane })
    }

    fn waves(&self, lanes: u32) -> u32 {
        lanes.div_ceil(self.wave_lanes)
    }

    /// Runs the shader and waits for all of it. Gives the counts of vertices and primitives.
    fn run(
        &self,
        stage: &mut HardwareStage,
        part: Part,
        outputs: &MeshOutputs,
        exports: &Exports,
    ) -> [Value; 2] {
        let body = &part.shader.body;
        let (shader_waves, waves) =
            (self.waves(self.mesh.invocations), self.waves(self.mesh.lanes()));
        let waits = |op| matches!(op, Op::Barrier(it) if it.execution == MemoryScope::Workgroup);
        // A wave that has no invocation must still come to each barrier.
        let has_idle_waves = (2..waves).contains(&shader_waves) && has_op(body, waits);
        let needs_index = !self.target.has(Feature::MeshGrid)
            && has_op(body, |op| matches!(op, Op::BuiltIn(BuiltIn::WorkgroupId(_))));
        let b = stage.b();
        let index = self.start(b, needs_index, has_idle_waves);
        let (counts, barriers) = ([b.counter(), b.counter()], b.counter());
        let mut known_counts = [None; 2];

        let is_whole = self.mesh.invocations == waves * self.wave_lanes;
        let has_invocation =
            if is_whole { b.bool(true) } else { b.is_below(self.lane, self.mesh.invocations) };
        stage.when(has_invocation, |stage| {
            stage.inline(part, &mut |b, op, ty, args| match op {
                Op::BuiltIn(built_in) => {
                    self.built_in(b, built_in, index).map_or(Lowered::Unchanged, Lowered::Value)
                }
                Op::LoadOutput(io) => Lowered::Value(outputs.load(b, io, ty, args)),
                Op::StoreOutput(io) => outputs.store(b, io, args),
                Op::SetMeshOutputs => {
                    counts
                        .iter()
                        .zip(args)
                        .for_each(|(&variable, &count)| b.write(variable, count));
                    Lowered::Done
                }
                Op::Barrier(barrier) => self.barrier(b, barrier, barriers),
                _ => Lowered::Unchanged,
            });
            let b = stage.b();
            let values = counts.map(|variable| b.read(variable));
            known_counts = values.map(|value| b.as_constant(value));
            let barriers = b.read(barriers);
            let barriers = b.plus(barriers, 1);
            self.share(
                b,
                &[
                    (Shared::Vertices, values[0], waves > 1 && known_counts[0].is_none()),
                    (Shared::Primitives, values[1], waves > 1 && known_counts[1].is_none()),
                    (Shared::Barriers, barriers, has_idle_waves),
                ],
            );
        });

        let b = stage.b();
        exports.finish_stores(b, false, true);
        self.finish(b, outputs, has_idle_waves.then_some(shader_waves));
        let limits = [
            (Shared::Vertices, self.mesh.max_vertices),
            (Shared::Primitives, self.mesh.max_primitives),
        ];
        [0, 1].map(|index| {
            let count = match known_counts[index] {
                Some(count) => b.u32(count as u32),
                None if waves > 1 => self.load_shared(b, limits[index].0),
                None => b.read(counts[index]),
            };
            let count = b.subgroup(Subgroup::ReadFirstLane, &[count]);
            b.binary_with(Alu::UMin, count, limits[index].1.into())
        })
    }

    /// Gives the workgroup's index, if that is needed, and clears the count of barriers.
    fn start(&self, b: &mut Builder, needs_index: bool, has_idle_waves: bool) -> Option<Value> {
        let shares_index = needs_index && self.waves(self.mesh.invocations) > 1;
        let (mut index, zero) = (b.vgpr(WORKGROUP_INDEX_VGPR), b.u32(0));
        if shares_index || has_idle_waves {
            self.share(
                b,
                &[
                    (Shared::WorkgroupIndex, index, shares_index),
                    (Shared::Barriers, zero, has_idle_waves),
                ],
            );
            b.synchronize(MemoryScope::Workgroup, Storage::WORKGROUP);
        }
        if shares_index {
            index = self.load_shared(b, Shared::WorkgroupIndex);
        }
        needs_index.then(|| b.subgroup(Subgroup::ReadFirstLane, &[index]))
    }

    fn built_in(&self, b: &mut Builder, built_in: BuiltIn, index: Option<Value>) -> Option<Value> {
        Some(match (built_in, index) {
            (BuiltIn::LocalInvocationIndex, _) => self.lane,
            (BuiltIn::SubgroupId, _) if self.waves(self.mesh.invocations) == 1 => b.u32(0),
            (BuiltIn::SubgroupId, _) => WAVE_INDEX.get(b),
            (BuiltIn::WorkgroupId(axis), None) => WORKGROUP_IDS[usize::from(axis)].get(b),
            (BuiltIn::WorkgroupId(axis), Some(index)) => {
                let sizes = [0, 1, 2].map(|axis| b.built_in(BuiltIn::NumWorkgroups(axis)));
                let (inner, own) = (&sizes[..axis.into()], sizes[usize::from(axis)]);
                let outer =
                    inner.iter().fold(index, |index, &size| b.binary(Alu::UDiv, index, size));
                if axis == 2 { outer } else { b.binary(Alu::URem, outer, own) }
            }
            (BuiltIn::TaskPayload, _) => {
                let entry = b.built_in(BuiltIn::TaskRingEntry);
                payload_address(b, entry)
            }
            _ => return None,
        })
    }

    /// A barrier of the shader's. One that the hardware waits at is counted.
    fn barrier(&self, b: &mut Builder, mut barrier: Barrier, count: Variable) -> Lowered {
        if barrier.storage.intersects(Storage::OUTPUT | Storage::WORKGROUP) {
            barrier.storage |= Storage::OUTPUT | Storage::WORKGROUP;
        }
        if self.waves(self.mesh.invocations) == 1 {
            barrier.execution = barrier.execution.min(MemoryScope::Subgroup);
        }
        let before = b.read(count);
        let after = b.plus(before, (barrier.execution == MemoryScope::Workgroup).into());
        b.write(count, after);
        b.barrier(barrier);
        Lowered::Done
    }

    /// The last barrier. The waves from `first_idle` on go to each one until they are told it was that.
    fn finish(&self, b: &mut Builder, outputs: &MeshOutputs, first_idle: Option<u32>) {
        let mut storage = Storage::WORKGROUP;
        storage.set(Storage::OUTPUT, outputs.scratch_bytes > 0);
        let Some(first_idle) = first_idle else {
            return b.synchronize(MemoryScope::Workgroup, storage);
        };
        let (wave, passed) = (WAVE_INDEX.get(b), b.counter());
        b.repeat(|b, done| {
            b.synchronize(MemoryScope::Workgroup, storage);
            let before = b.read(passed);
            let after = b.plus(before, 1);
            b.write(passed, after);
            let total = self.load_shared(b, Shared::Barriers);
            let total = b.subgroup(Subgroup::ReadFirstLane, &[total]);
            let (has_run, was_last) =
                (b.is_below(wave, first_idle), b.binary(Alu::IEq, after, total));
            let is_done = b.binary(Alu::Or, has_run, was_last);
            b.when(is_done, |b| b.exit(done));
        });
    }

    /// Has the first lane store each of `words` that is marked as needed.
    fn share(&self, b: &mut Builder, words: &[(Shared, Value, bool)]) {
        let is_first = b.is_zero(self.lane);
        b.when(is_first, |b| {
            for &(place, word, _) in words.iter().filter(|&&(.., is_needed)| is_needed) {
                let address = b.u32(self.shared_start + WORD * place as u32);
                b.store_lds(address, word);
            }
        });
    }

    fn load_shared(&self, b: &mut Builder, place: Shared) -> Value {
        let access =
            Access { flags: AccessFlags::COHERENT, ..Access::new(Space::Workgroup, Type::B32, 1) };
        let address = b.u32(self.shared_start + WORD * place as u32);
        b.load(access, None, address)[0]
    }

    fn export(
        &self,
        b: &mut Builder,
        outputs: &MeshOutputs,
        exports: &Exports,
        [vertices, primitives]: [Value; 2],
    ) {
        let (is_empty, zero) = (b.is_zero(vertices), b.u32(0));
        let primitives = b.select(is_empty, zero, primitives);
        allocate(b, |_| [vertices, primitives]);
        let exist = [(Rate::Vertex, vertices), (Rate::Primitive, primitives)]
            .map(|(rate, count)| (rate, b.binary(Alu::ULt, self.lane, count)));

        let mut is_stored = false;
        for (rate, exists) in exist.into_iter().filter(|_| exports.has_ring()) {
            b.when(exists, |b| {
                let record = outputs.record(b, rate, self.lane);
                is_stored |= exports.store_parameters(b, rate, &record, Some(self.lane));
            });
        }
        exports.finish_stores(b, is_stored, false);
        for (rate, exists) in exist {
            b.when(exists, |b| {
                let record = outputs.record(b, rate, self.lane);
                match rate {
                    Rate::Vertex => exports.export_positions(b, &record),
                    Rate::Primitive => self.export_primitive(b, exports, &record, vertices),
                }
                exports.export_parameters(b, rate, &record);
            });
        }
    }

    fn export_primitive(
        &self,
        b: &mut Builder,
        exports: &Exports,
        primitive: &Record,
        vertices: Value,
    ) {
        // A corner that the workgroup lacks would be another's vertex.
        let (last, zero) = (b.binary_with(Alu::ISub, vertices, 1), b.u32(0));
        let corner = |index| {
            b.binary(Alu::UMin, primitive.get(Output::PrimitiveIndex(index)).unwrap_or(zero), last)
        };
        let corners: Vec<_> = (0..self.mesh.corners as u8).map(corner).collect();
        let is_culled =
            b.binary_with(Alu::INe, primitive.get(Output::CullPrimitive).unwrap_or(zero), 0);
        let packed = pack_primitive(b, self.target, &corners, is_culled);

        let layer_shift = if self.target.has(Feature::MeshGrid) { 0 } else { 17 };
        let rate =
            primitive.get(Output::ShadingRate).map(|flags| exports.shading_rate(b, flags, 28));
        let fields = [(Output::Layer, layer_shift), (Output::ViewportIndex, 20)];
        let attributes = fields.into_iter().fold(rate, |word, (name, shift)| {
            primitive.get(name).map(|bits| b.insert(word.unwrap_or(zero), bits, shift)).or(word)
        });
        export_primitive(b, packed, attributes);
    }
}
