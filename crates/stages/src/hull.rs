//! The LS and HS stages: a vertex shader, and the tessellation control shader after it.
//!
//! A workgroup has several patches. LDS holds their inputs, and then the outputs that the control
//! shader reads back. The tessellation factors go to their own ring, and what the evaluation shader
//! reads goes to the off-chip ring.
//!
//! From GFX9 on one wave runs both shaders. If a patch has as many vertices as invocations, a lane's
//! own vertex then stays in registers.

mod patches;

use lanefold_hir::{
    Alu, AluBuilder, Barrier, Builder, BuiltIn, Io, Lowered, MemoryScope, Op, Output, Passes, Rate,
    Storage, Type, Value,
};
use lanefold_isa::{Feature, Quirk, Target};
use lanefold_object::{Domain, HullStage, LocalStage, Ring, ShaderStage, Stage};

pub(crate) use self::patches::Patches;
use crate::error::{Result, check_limit};
use crate::hardware::HardwareStage;
use crate::layout::{Layout, PatchLayout, with_indexed_stores};
use crate::plumbing::{FIRST_LANES, Field, Plumbing, SECOND_LANES, WORD};
use crate::vertices::{Registers, Vertices};
use crate::words::{
    Record, Widths, accesses, input_read, is_own, output_read, reads_built_in, touched, words_of,
};
use crate::{HardwareShader, Options, Part};

const PATCH_ID_VGPR: u8 = 0;
const PATCH_IN_GROUP: Field = Field::vgpr(1, 0, 8);
const INVOCATION: Field = Field::vgpr(1, 8, 5);
/// From GFX11 on, the wave's number in its workgroup.
const WAVE_INDEX: Field = Field::sgpr(5, 0, 3);
/// Says that the factors after it are a patch's own.
const CONTROL_WORD: u32 = 0x8000_0000;

const MAX_LANES: u32 = 256;
const MAX_PATCHES: u32 = 64;
/// A workgroup's block of the off-chip ring, and the least that any chip has.
const OFFCHIP_BYTES: [u32; 2] = [32 << 10, 16 << 10];
/// The LDS that lets two workgroups share a compute unit on any chip.
const LDS_BUDGET: u32 = 16 << 10;

/// Where the control shader finds and leaves things.
struct Hull<'a> {
    target: Target,
    patches: &'a Patches,
    is_merged: bool,
    /// Whether each lane runs the vertex shader for its own invocation.
    has_own_vertex: bool,
    inputs: Layout,
    read_back: PatchLayout,
    /// The most patches in a workgroup.
    count: u32,
    lanes: u32,
    input_widths: Widths,
    output_widths: Widths,
}

pub(crate) fn lower(
    vertices: Option<Vertices>,
    control: Part,
    patches: &Patches,
    options: &Options,
) -> Result<Vec<HardwareShader>> {
    let hull = Hull::new(&control, patches, vertices.is_some(), options.target)?;
    let (mut lowered, mut state) = (Vec::new(), hull.state());
    let first = vertices.as_ref().filter(|_| hull.is_merged).map(|it| &it.part);
    let mut stage = HardwareStage::new(first, &control, Passes::Two)?;
    stage.inferred.extend(patches.is_inferred.then_some(ShaderStage::TessellationEvaluation));
    match vertices {
        Some(vertices) if hull.has_own_vertex => {
            state.inputs = vertices.inputs();
            stage.in_lanes(SECOND_LANES, |stage| {
                let own = hull.run_vertices(stage, vertices);
                hull.await_vertices(stage.b());
                hull.run_control(stage, control, &own);
            });
        }
        Some(vertices) if hull.is_merged => {
            state.inputs = vertices.inputs();
            stage.in_lanes(FIRST_LANES, |stage| _ = hull.run_vertices(stage, vertices));
            hull.await_vertices(stage.b());
            stage.in_lanes(SECOND_LANES, |stage| {
                hull.run_control(stage, control, &Record::default())
            });
        }
        Some(vertices) => {
            lowered.push(hull.lower_as_ls(vertices)?);
            hull.run_control(&mut stage, control, &Record::default());
        }
        None => {
            stage.infer_first(ShaderStage::Vertex, hull.is_merged);
            let runs = if hull.is_merged {
                SECOND_LANES.covers_lane(stage.b())
            } else {
                stage.b().bool(true)
            };
            stage.when(runs, |stage| hull.run_control(stage, control, &Record::default()));
        }
    }
    lowered.push(stage.finish(Stage::Hull(state), hull.lds_bytes()));
    Ok(lowered)
}

impl<'a> Hull<'a> {
    fn new(
        control: &Part,
        patches: &'a Patches,
        has_vertices: bool,
        target: Target,
    ) -> Result<Self> {
        let (body, interface) = (&control.shader.body, &control.shader.interface);
        let Patches { input_vertices, output_vertices, .. } = *patches;
        let is_merged = target.has(Feature::MergedStages);
        let has_own_vertex = is_merged && has_vertices && input_vertices == output_vertices;
        let in_lds = accesses(body, input_read)
            .filter(|&access| !(has_own_vertex && is_own(body, access, BuiltIn::InvocationId)));
        let inputs =
            Layout::in_lds(&in_lds.flat_map(|(_, io)| words_of(io)).collect(), Rate::Vertex);
        let read_back = with_indexed_stores(touched(body, output_read), body);
        let read_back = PatchLayout::new(&read_back, output_vertices, Layout::in_lds);

        let (lanes, offchip_bytes) = (control.preparation.wave_size, patches.offchip.bytes());
        check_limit("bytes of outputs for a patch", offchip_bytes, OFFCHIP_BYTES[0])?;
        let lds_bytes = input_vertices * inputs.stride + read_back.bytes();
        check_limit("bytes of workgroup memory for a patch", lds_bytes, target.max_lds_bytes())?;
        let group_lanes = if target.has(Quirk::OneWaveHull) { lanes } else { MAX_LANES };
        let needs_own_group = target.has(Quirk::PatchIdAcrossInstances)
            && (patches.reads_id || reads_built_in(body, BuiltIn::PrimitiveId));
        let count = (if needs_own_group { 1 } else { MAX_PATCHES })
            .min(group_lanes / input_vertices.max(output_vertices))
            .min(LDS_BUDGET / lds_bytes.max(1))
            .min(OFFCHIP_BYTES[1] / offchip_bytes.max(1))
            .max(1);
        Ok(Self {
            target,
            patches,
            is_merged,
            has_own_vertex,
            inputs,
            read_back,
            count,
            lanes,
            input_widths: Widths::of(&interface.inputs),
            output_widths: Widths::of(&interface.outputs),
        })
    }

    fn state(&self) -> HullStage {
        let mut state = HullStage::default();
        state.input_vertices = self.patches.input_vertices;
        state.output_vertices = self.patches.output_vertices;
        state.patches = self.count;
        state.patch_bytes = self.patches.offchip.bytes();
        state.domain = self.patches.tessellator.domain;
        state
    }

    fn input_bytes(&self) -> u32 {
        self.count * self.patches.input_vertices * self.inputs.stride
    }

    fn lds_bytes(&self) -> u32 {
        self.input_bytes() + self.count * self.read_back.bytes()
    }

    /// Who must wait for the invocations of a patch: its wave alone, unless it may straddle two.
    fn patch_scope(&self) -> MemoryScope {
        let invocations = self.patches.output_vertices;
        let fits = self.lanes.is_multiple_of(invocations) || self.count * invocations <= self.lanes;
        if fits { MemoryScope::Subgroup } else { MemoryScope::Workgroup }
    }

    fn lower_as_ls(&self, vertices: Vertices) -> Result<HardwareShader> {
        let mut stage = HardwareStage::new(None, &vertices.part, Passes::Two)?;
        let mut state = LocalStage::default();
        state.inputs = vertices.inputs();
        self.run_vertices(&mut stage, vertices);
        Ok(stage.finish(Stage::Local(state), self.lds_bytes()))
    }

    /// Runs the vertex shader, and leaves in LDS what other lanes read of its outputs.
    fn run_vertices(&self, stage: &mut HardwareStage, vertices: Vertices) -> Record {
        let registers = self.registers(stage.b());
        let vertex = vertices.run(stage, registers);
        let index = match self.target.has(Feature::AttributeRing) {
            true => stage.lane_in_group(WAVE_INDEX),
            false => registers.vgpr(stage.b(), registers.first_vgpr + 1),
        };
        let address = stage.b().times(index, self.inputs.stride);
        self.inputs.store_lds(stage.b(), address, &vertex);
        vertex
    }

    fn registers(&self, b: &mut Builder) -> Registers {
        let has = |feature| self.target.has(feature);
        let first_vgpr = if self.is_merged { 2 } else { 0 };
        let instance = if has(Feature::CompactNgg) { 1 } else { 2 + u8::from(has(Feature::Ngg)) };
        let may_lack_invocations = self.patches.input_vertices > self.patches.output_vertices;
        let starts_at_zero =
            (self.target.has(Quirk::LsVgprInit) && may_lack_invocations).then(|| {
                let invocations = SECOND_LANES.get(b);
                b.is_zero(invocations)
            });
        Registers {
            first_vgpr,
            instance_vgpr: first_vgpr + instance,
            offchip_sgpr: 0,
            starts_at_zero,
        }
    }

    fn await_vertices(&self, b: &mut Builder) {
        if self.inputs.len() > 0 {
            let scope =
                if self.has_own_vertex { self.patch_scope() } else { MemoryScope::Workgroup };
            b.synchronize(scope, Storage::WORKGROUP);
        }
    }

    /// Runs the control shader. `own` is the lane's own vertex, if it has that.
    fn run_control(&self, stage: &mut HardwareStage, control: Part, own: &Record) {
        if self.target.has(Feature::TessControlWord) {
            let b = stage.b();
            let patch = PATCH_IN_GROUP.get(b);
            let is_first = b.is_zero(patch);
            b.when(is_first, |b| {
                let (ring, start, word) = (self.factor_ring(b), b.u32(0), b.u32(CONTROL_WORD));
                b.store_ring(ring, start, word);
            });
        }
        let mut invocation = None;
        stage.inline(control, &mut |b, op, ty, args| {
            Lowered::Value(match op {
                Op::BuiltIn(BuiltIn::InvocationId) => *invocation.insert(INVOCATION.get(b)),
                Op::BuiltIn(BuiltIn::PrimitiveId) => b.vgpr(PATCH_ID_VGPR),
                Op::BuiltIn(BuiltIn::PatchVertices) => b.u32(self.patches.input_vertices),
                Op::LoadInput(io) => {
                    let is_own =
                        self.has_own_vertex && io.reach == 0 && invocation == Some(args[0]);
                    let word = if is_own { own.get(io.name) } else { self.load_input(b, io, args) };
                    let word = word.or(own.get(io.name)).unwrap_or_else(|| b.undef(Type::B32));
                    self.input_widths.narrow(b, io, ty, word)
                }
                Op::LoadOutput(io) => {
                    let address = self.read_back_address(b, io, args);
                    let word = b.load_lds(address.expect("all that is read has a place"));
                    self.output_widths.narrow(b, io, ty, word)
                }
                Op::StoreOutput(io) => return self.store_output(b, io, args),
                Op::Barrier(barrier) => return self.barrier(b, barrier),
                _ => return Lowered::Unchanged,
            })
        });
    }

    fn load_input(&self, b: &mut Builder, io: Io, args: &[Value]) -> Option<Value> {
        let within = self.inputs.offset(b, io.name, args[0], args[1])?;
        let patch = PATCH_IN_GROUP.get(b);
        let start = b.times(patch, self.patches.input_vertices * self.inputs.stride);
        let address = b.add(start, within);
        Some(b.load_lds(address))
    }

    fn read_back_address(&self, b: &mut Builder, io: Io, args: &[Value]) -> Option<Value> {
        let patch = PATCH_IN_GROUP.get(b);
        let offset = self.read_back.offset(b, patch, io, args)?;
        Some(b.plus(offset, self.input_bytes()))
    }

    fn store_output(&self, b: &mut Builder, io: Io, args: &[Value]) -> Lowered {
        let (word, patch) = (self.output_widths.widen(b, io, args[2]), PATCH_IN_GROUP.get(b));
        if let Some(address) = self.read_back_address(b, io, args) {
            b.store_lds(address, word);
        }
        if let Some(offset) = self.patches.offchip.offset(b, patch, io, args) {
            let wave_offset = b.sgpr(if self.is_merged { 2 } else { 0 });
            let ring = b.linear_ring(Ring::Offchip, Some(wave_offset));
            b.store_ring(ring, offset, word);
        }
        self.store_factor(b, io.name, args[1], word);
        Lowered::Done
    }

    /// Stores `word` for the tessellator, if it is a level that the domain has.
    fn store_factor(&self, b: &mut Builder, name: Output, offset: Value, word: Value) {
        let domain = self.patches.tessellator.domain;
        let [outer, inner] = domain.factors();
        let (index, first, count) = match name {
            Output::TessLevelOuter(index) => (index, 0, outer),
            Output::TessLevelInner(index) => (index, outer, inner),
            _ => return,
        };
        let index = b.plus(offset, index.into());
        let is_used = b.is_below(index, count);
        b.when(is_used, |b| {
            // The tessellator takes the segments of a line first, and the lines second.
            let index =
                if domain == Domain::Isolines { b.binary_with(Alu::Xor, index, 1) } else { index };
            let patch = PATCH_IN_GROUP.get(b);
            let before = b.times(patch, WORD * (outer + inner));
            let index = b.plus(index, first + u32::from(self.target.has(Feature::TessControlWord)));
            let within = b.times(index, WORD);
            let (ring, offset) = (self.factor_ring(b), b.add(before, within));
            b.store_ring(ring, offset, word);
        });
    }

    fn factor_ring(&self, b: &mut Builder) -> Value {
        let wave_offset = b.sgpr(if self.is_merged { 4 } else { 1 });
        b.linear_ring(Ring::TessFactors, Some(wave_offset))
    }

    /// A barrier concerns one patch. If it makes invocations wait, it orders their outputs too.
    fn barrier(&self, b: &mut Builder, mut barrier: Barrier) -> Lowered {
        if barrier.execution == MemoryScope::Workgroup {
            barrier.storage |= Storage::OUTPUT;
            barrier.memory = barrier.memory.max(MemoryScope::Workgroup);
            (barrier.acquire, barrier.release) = (true, true);
        }
        barrier.storage.set(Storage::WORKGROUP, barrier.storage.contains(Storage::OUTPUT));
        barrier.execution = barrier.execution.min(self.patch_scope());
        if barrier.memory == MemoryScope::Workgroup {
            barrier.memory = self.patch_scope();
        }
        b.barrier(barrier);
        Lowered::Done
    }
}
