//! A geometry shader as a primitive shader.
//!
//! Each vertex that an invocation may emit has a *slot* in LDS, and a lane. The shader fills the
//! slots, each with a byte of flags for every stream. After a barrier each lane exports the vertex
//! in its slot, and the primitive that this completes, or else a null one.

use lanefold_hir::{
    self as hir, Access, Alu, AluBuilder, Builder, MemoryScope, Output, Passes, Rate, Space,
    Storage, Type, Value, Variable,
};
use lanefold_isa::{Quirk, Target};
use lanefold_object::{Geometry, Stage};

use super::streamout::{self, Primitive};
use super::{
    COUNT_BYTES, GROUP_VERTICES, LAST_PROVOKES, MAX_LANES, MAX_LDS_BYTES, allocate, count,
    export_primitive, pack_primitive,
};
use crate::error::{Result, check_limit};
use crate::exports::Exports;
use crate::geometry::{Emitter, GeometryShader, STREAMS};
use crate::hardware::HardwareStage;
use crate::layout::Layout;
use crate::plumbing::{Plumbing, SECOND_LANES, WAVE_INDEX, WORD};
use crate::streamout::buffers_of;
use crate::vertices::Vertices;
use crate::words::{Record, Words, writes_memory};
use crate::{HardwareShader, Options};

/// The flag of a vertex that completes a primitive.
const COMPLETES: u32 = 1;
/// That of one whose triangle is the second, fourth and so on of its strip.
const ODD: u32 = 2;
const FLAGS: Access = Access::new(Space::Workgroup, Type::B8, 1);
/// The most words that an invocation may emit by Vulkan's limits, with each vertex's flags and padding.
const MAX_INVOCATION_WORDS: u32 = 1024 + 2 * 256;

/// Whether the invocations for one primitive may not fit in one workgroup.
pub(crate) fn may_need_group_per_invocation(interface: &hir::Interface) -> bool {
    let hir::Primitives { invocations, output_vertices, .. } = interface.primitives;
    invocations.saturating_mul(output_vertices) > MAX_LANES
        || invocations.saturating_mul(WORD * MAX_INVOCATION_WORDS) > MAX_LDS_BYTES
}

/// The slots, which follow the input vertices in LDS. Streams share them, as they share no word.
struct Slots {
    layout: Layout,
    start: u32,
    stride: u32,
    geometry: Geometry,
    /// The streams that are rasterized or captured.
    streams: Vec<u8>,
}

struct SlotEmitter<'a> {
    slots: &'a Slots,
    /// The invocation's first slot.
    first: Value,
    /// The vertices of each stream's current strip so far.
    strips: [Variable; STREAMS],
}

pub(crate) fn lower(
    vertices: Option<Vertices>,
    shader: GeometryShader,
    mut exports: Exports,
    options: &Options,
) -> Result<HardwareShader> {
    let (target, slots) = (options.target, Slots::new(&shader)?);
    let mut stage =
        HardwareStage::new(vertices.as_ref().map(|it| &it.part), &shader.part, Passes::Two)?;
    if let Some(vertices) = &vertices {
        (exports.stage.source, exports.stage.inputs) = (vertices.source(), vertices.inputs());
        exports.writes_memory |= writes_memory(&vertices.part.shader.body);
    }
    exports.stage.geometry = Some(slots.geometry);

    shader.run_before(&mut stage, vertices, target);
    let lane = stage.lane_in_group(WAVE_INDEX);
    stage.in_lanes(SECOND_LANES, |stage| {
        let b = stage.b();
        let first = b.times(lane, slots.geometry.max_vertices);
        let mut emitter =
            SlotEmitter { slots: &slots, first, strips: [(); STREAMS].map(|()| b.counter()) };
        let counts = shader.run(stage, &mut emitter, target);
        for &stream in &slots.streams {
            emitter.clear_from(stage.b(), stream, counts[usize::from(stream)]);
        }
    });
    let has_other_waves = slots.group_lanes() > stage.lanes;
    let b = stage.b();
    exports.finish_stores(b, false, true);
    exports.writes_memory = false;
    b.synchronize(MemoryScope::Workgroup, Storage::WORKGROUP);

    let scratch = has_other_waves.then(|| slots.end());
    let flags = slots.load_flags(b, lane);
    slots.export(b, &exports, target, lane, flags, scratch);
    if !exports.captures.is_empty() {
        slots.capture(b, &exports, target, lane, flags, scratch);
    }
    Ok(stage.finish(Stage::Vertex(exports.stage), slots.end() + STREAMS as u32 * COUNT_BYTES))
}

impl Slots {
    fn new(shader: &GeometryShader) -> Result<Self> {
        let words: Words = shader.streams.iter().flatten().flatten().copied().collect();
        let layout = Layout::new(&words, Rate::Vertex);
        let stride = (layout.stride + WORD) | WORD;
        let mut geometry = shader.geometry;
        let Geometry { input_vertices, invocations, max_vertices, .. } = geometry;
        let input_bytes = input_vertices * shader.inputs.stride;
        let budget = MAX_LDS_BYTES - streamout::SCRATCH_BYTES - (STREAMS as u32 + 1) * COUNT_BYTES;
        let fitting = |invocations: u32| {
            let slots = invocations * max_vertices.max(1);
            (MAX_LANES / slots.max(input_vertices)).min(budget / (input_bytes + slots * stride))
        };
        check_limit(
            "bytes of vertices for an invocation",
            input_bytes + max_vertices * stride,
            budget,
        )?;
        geometry.group_per_invocation = fitting(invocations) == 0;
        geometry.group_primitives = fitting(invocations).max(1);
        geometry.group_vertices = geometry.group_primitives * input_vertices;
        let start = (geometry.group_primitives * input_bytes).max(streamout::SCRATCH_BYTES);
        let streams =
            (0..).zip(&shader.streams).filter_map(|(stream, it)| it.as_ref().and(Some(stream)));
        Ok(Self { layout, start, stride, geometry, streams: streams.collect() })
    }

    fn len(&self) -> u32 {
        let Geometry { group_primitives, invocations, max_vertices, .. } = self.geometry;
        max_vertices
            * if self.geometry.group_per_invocation { 1 } else { group_primitives * invocations }
    }

    fn group_lanes(&self) -> u32 {
        self.len()
            .max(self.geometry.group_vertices)
            .max(self.geometry.group_primitives * self.geometry.invocations)
    }

    fn end(&self) -> u32 {
        (self.start + self.len() * self.stride).next_multiple_of(COUNT_BYTES)
    }

    /// The address of a slot's flags. Its words follow.
    fn address(&self, b: &mut Builder, slot: Value) -> Value {
        let offset = b.times(slot, self.stride);
        b.plus(offset, self.start)
    }

    fn load(&self, b: &mut Builder, slot: Value) -> Record {
        let address = self.address(b, slot);
        let address = b.plus(address, WORD);
        self.layout.load_lds(b, address)
    }

    /// How many slots the workgroup has.
    fn count(&self, b: &mut Builder) -> Value {
        if self.len() == 0 { b.u32(0) } else { GROUP_VERTICES.get(b) }
    }

    /// The flags of the lane's slot, or zero if it has none.
    fn load_flags(&self, b: &mut Builder, lane: Value) -> Value {
        let (flags, count) = (b.counter(), self.count(b));
        let has_slot = b.binary(Alu::ULt, lane, count);
        b.when(has_slot, |b| {
            let address = self.address(b, lane);
            let word = b.load_lds(address);
            b.write(flags, word);
        });
        b.read(flags)
    }

    /// The slots of the corners of the primitive that `slot` completes.
    fn corners(&self, b: &mut Builder, slot: Value, flags: Value, stream: u8) -> Vec<Value> {
        let before = |distance: u32| b.binary_with(Alu::ISub, slot, distance.into());
        let mut corners: Vec<_> = (0..self.geometry.corners).rev().map(before).collect();
        if let [first, second, third] = &mut corners[..] {
            // Every other triangle swaps two corners to keep the winding, but not its provoking one.
            let is_odd = has_flag(b, flags, stream, ODD);
            let last_provokes = LAST_PROVOKES.get(b);
            let (one, zero) = (b.u32(1), b.u32(0));
            let first_provokes = b.binary(Alu::ISub, one, last_provokes);
            let [front, back] =
                [last_provokes, first_provokes].map(|swaps| b.select(is_odd, swaps, zero));
            let raised = b.add(*second, back);
            *first = b.add(*first, front);
            *second = b.binary(Alu::ISub, raised, front);
            *third = b.binary(Alu::ISub, *third, back);
        }
        corners
    }

    fn export(
        &self,
        b: &mut Builder,
        exports: &Exports,
        target: Target,
        lane: Value,
        flags: Value,
        scratch: Option<u32>,
    ) {
        let (completes, mut exported) = (has_flag(b, flags, 0, COMPLETES), self.count(b));
        let mut is_null = b.unary(Alu::Not, completes);
        let mut corners = self.corners(b, lane, flags, 0);
        // Such a chip gets one primitive in place of none, whose one vertex is nowhere.
        let is_empty = target.has(Quirk::FullyCulledHang).then(|| {
            let total = count(b, &[completes], scratch)[0].total;
            let (is_empty, zero, one) = (b.is_zero(total), b.u32(0), b.u32(1));
            let has_any = b.unary(Alu::Not, is_empty);
            corners.iter_mut().for_each(|corner| *corner = b.select(is_empty, zero, *corner));
            (exported, is_null) =
                (b.select(is_empty, one, exported), b.binary(Alu::And, is_null, has_any));
            is_empty
        });
        allocate(b, |_| [exported; 2]);
        let exports_any = b.binary(Alu::ULt, lane, exported);
        b.when(exports_any, |b| {
            let packed = pack_primitive(b, target, &corners, is_null);
            export_primitive(b, packed, None);
            let vertex = self.load(b, lane);
            let vertex = is_empty
                .into_iter()
                .fold(vertex, |vertex, is_empty| nowhere_if(b, is_empty, &vertex));
            exports.export_vertex(b, &vertex, Some(lane));
        });
    }

    fn capture(
        &self,
        b: &mut Builder,
        exports: &Exports,
        target: Target,
        lane: Value,
        flags: Value,
        scratch: Option<u32>,
    ) {
        let is_captured = |&stream: &u8| buffers_of(exports, stream).next().is_some();
        let streams: Vec<_> = self.streams.iter().copied().filter(is_captured).collect();
        let exist: Vec<_> =
            streams.iter().map(|&stream| has_flag(b, flags, stream, COMPLETES)).collect();
        let counts = count(b, &exist, scratch);
        let primitive = |((stream, exists), count): ((u8, Value), super::Count)| Primitive {
            stream,
            exists,
            number: count.before_lane,
            total: count.total,
        };
        let primitives: Vec<_> =
            streams.into_iter().zip(exist).zip(counts).map(primitive).collect();
        let corners = b.u32(self.geometry.corners);
        streamout::capture(b, exports, target, lane, corners, &primitives, |b, stream, corner| {
            let slots = self.corners(b, lane, flags, stream);
            slots.get(corner as usize).map(|&slot| self.load(b, slot)).unwrap_or_default()
        });
    }
}

fn has_flag(b: &mut Builder, flags: Value, stream: u8, flag: u32) -> Value {
    let flag = b.binary_with(Alu::And, flags, (flag << (8 * stream)).into());
    b.binary_with(Alu::INe, flag, 0)
}

/// `vertex`, or where `condition` is true one that the rasterizer drops.
fn nowhere_if(b: &mut Builder, condition: Value, vertex: &Record) -> Record {
    let nan = b.f32(f32::NAN);
    let x = vertex.get(Output::Position(0)).unwrap_or_else(|| b.f32(0.0));
    [(Output::Position(0), b.select(condition, nan, x))].into_iter().chain(vertex.iter()).collect()
}

impl SlotEmitter<'_> {
    /// Sets the flags of the invocation's vertex `index`, and gives the address of its slot.
    fn set_flags(&self, b: &mut Builder, stream: u8, index: Value, flags: Value) -> Value {
        let slot = b.add(self.first, index);
        let address = self.slots.address(b, slot);
        if self.slots.streams == [0] {
            b.store_lds(address, flags);
        } else {
            let (own, flags) =
                (b.plus(address, stream.into()), b.convert(Alu::Truncate, Type::B8, flags));
            b.store(FLAGS, None, own, &[flags]);
        }
        address
    }

    /// Clears the flags of the slots that the invocation has not filled.
    fn clear_from(&self, b: &mut Builder, stream: u8, emitted: Value) {
        let max_vertices = self.slots.geometry.max_vertices;
        let has_rest = b.is_below(emitted, max_vertices);
        b.when(has_rest, |b| {
            let next = b.local(Type::B32);
            b.write(next, emitted);
            b.repeat(|b, done| {
                let (index, zero) = (b.read(next), b.u32(0));
                self.set_flags(b, stream, index, zero);
                let index = b.plus(index, 1);
                b.write(next, index);
                let is_last = b.binary_with(Alu::IEq, index, max_vertices.into());
                b.when(is_last, |b| b.exit(done));
            });
        });
    }
}

impl Emitter for SlotEmitter<'_> {
    fn emit(&mut self, b: &mut Builder, stream: u8, index: Value, vertex: &Record) {
        let (strip, corners) = (self.strips[usize::from(stream)], self.slots.geometry.corners);
        let (earlier, needed) = (b.read(strip), b.u32(corners - 1));
        let completes = b.binary(Alu::ULe, needed, earlier);
        let mut flags = b.bits_if(completes, COMPLETES);
        if corners == 3 {
            let parity = b.binary_with(Alu::And, earlier, 1);
            flags = b.insert(flags, parity, ODD.ilog2());
        }
        let address = self.set_flags(b, stream, index, flags);
        let words = b.plus(address, WORD);
        self.slots.layout.store_lds(b, words, vertex);
        let length = b.plus(earlier, 1);
        b.write(strip, length);
    }

    fn end_primitive(&mut self, b: &mut Builder, stream: u8) {
        let zero = b.u32(0);
        b.write(self.strips[usize::from(stream)], zero);
    }
}
