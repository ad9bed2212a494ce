//! Vertex waves, legacy and NGG.
//!
//! Primitives are gathered into a group until it is full, and a vertex that several of them share
//! is shaded once. A legacy wave starts with exec set to its vertices, and exports positions and
//! parameters. An NGG wave is told its numbers of vertices and primitives, sets exec itself, and
//! must also export each primitive unchanged. From GFX11 on its parameters go to memory, the
//! attribute ring, from which they are read back here.
//!
//! The primitive id reaches a pixel only through a shader that exports it. The legacy stage then
//! shares no vertices, and tells each one its primitive. NGG tells the primitive's own lane.

use lanefold_isa::{Feature, Target};
use lanefold_object::{self as object, ProgramRegisters, Stage, Varying, VertexPipeline};

use super::draw::Draw;
use super::vertex_export::VertexExports;
use crate::fault::{Fault, Violation};
use crate::garbage;
use crate::memory::Memory;
use crate::runner::{GroupShape, Runner};
use crate::user_sgprs::UserSgprs;
use crate::wave::{MAX_LANES, Wave};
use crate::worker::Worker;

/// More than one, so that code which takes itself for the group's first wave goes wrong.
const GROUP_WAVES: usize = 2;

pub(super) const MAX_POSITIONS: usize = 4;
const MAX_PARAMETERS: usize = 32;
const MAX_DISTANCES: u32 = 8;

/// The ring interleaves the parameters of this many vertices.
const RING_VERTICES: usize = 32;
const PARAMETER_BYTES: usize = size_of::<[u32; 4]>();
/// A group's offset in the ring counts in these units. It is not zero, so that it must be added.
const RING_UNIT_BYTES: usize = 512;
const RING_OFFSET_UNITS: usize = 3;
const RING_BYTES: usize = RING_OFFSET_UNITS * RING_UNIT_BYTES
    + GROUP_WAVES * MAX_LANES * MAX_PARAMETERS * PARAMETER_BYTES;

/// The SGPRs that describe an NGG wave's group, the wave itself, and the offset in the ring.
const GROUP_INFO: usize = 2;
const WAVE_INFO: usize = 3;
const RING_OFFSET: usize = 5;
/// The bits of the first two that hold other fields than counts and the wave's number.
const OTHER_GROUP_INFO: u32 = 0x8020_0fff;
const OTHER_WAVE_INFO: u32 = 0xf0ff_0000;

/// All that one vertex exported. What it did not is garbage.
#[derive(Clone)]
pub(super) struct Vertex {
    pub(super) positions: [[u32; 4]; MAX_POSITIONS],
    pub(super) parameters: [[u32; 4]; MAX_PARAMETERS],
}

impl Vertex {
    const UNWRITTEN: Self = {
        let garbage = *garbage::WORDS.first_chunk().unwrap();
        Self { positions: [garbage; _], parameters: [garbage; _] }
    };
}

/// A primitive, once its group has been shaded.
#[derive(Clone, Copy)]
pub(super) struct ShadedPrimitive<'a> {
    pub(super) corners: [&'a Vertex; 3],
    /// The per-primitive parameter, if the stage has one.
    pub(super) per_primitive: Option<[u32; 4]>,
}

/// A primitive of the group.
struct Primitive {
    id: u32,
    /// Indices into the group's vertices.
    corners: [usize; 3],
    per_primitive: Option<[u32; 4]>,
}

pub(super) struct VertexStage<'a> {
    target: Target,
    registers: ProgramRegisters,
    stage: &'a object::VertexStage,
    lanes: usize,
    shape: GroupShape<'a>,
    runner: Runner<'a>,
    launched: u32,
    user_sgprs: UserSgprs,
    /// Where the group's parameters lie, if they go to memory.
    ring: Option<u64>,
    /// The group: for each vertex its id and that of its first primitive, and the primitives.
    ids: Vec<u32>,
    vertex_primitive_ids: Vec<u32>,
    primitives: Vec<Primitive>,
    vertices: Vec<Vertex>,
}

impl<'a> VertexStage<'a> {
    pub(super) fn new(device: &mut Worker<'_>, draw: &Draw<'a>) -> Result<Self, Fault> {
        let metadata = draw.vertex.program.metadata();
        let (target, Stage::Vertex(stage)) = (device.device.target, &metadata.interface.stage)
        else {
            return Err(Violation::Launch("the first program is no vertex shader".into()).into());
        };
        check(target, stage)?;
        let has_ring = stage.pipeline == VertexPipeline::NggAttributeRing;
        if has_ring {
            device.memory.map_private(Memory::ATTRIBUTE_RING, RING_BYTES)?;
        }
        let ring = has_ring.then_some(Memory::ATTRIBUTE_RING);
        let shape = GroupShape::new(device.device, draw.vertex.program, 1)?;
        Ok(Self {
            target,
            registers: metadata.registers,
            stage,
            lanes: metadata.wave.lanes() as usize,
            shape,
            runner: Runner::new(shape),
            launched: 0,
            user_sgprs: UserSgprs::new(metadata, draw.vertex.user_data)?,
            ring: ring.map(|ring| ring + (RING_OFFSET_UNITS * RING_UNIT_BYTES) as u64),
            ids: Vec::new(),
            vertex_primitive_ids: Vec::new(),
            primitives: Vec::new(),
            vertices: Vec::new(),
        })
    }

    pub(super) fn stage(&self) -> &'a object::VertexStage {
        self.stage
    }

    /// Takes as many numbered primitives as fit in a group, and gives them back shaded.
    pub(super) fn shade_group(
        &mut self,
        device: &mut Worker<'_>,
        primitives: &mut dyn Iterator<Item = (u32, [u32; 3])>,
        instance: u32,
    ) -> Result<impl Iterator<Item = ShadedPrimitive<'_>> + use<'_, 'a>, Fault> {
        self.gather(primitives);
        let busy =
            if self.is_ngg() { self.ids.len().max(self.primitives.len()) } else { self.ids.len() };
        let ring_bytes =
            busy.next_multiple_of(RING_VERTICES) * self.stage.parameters.len() * PARAMETER_BYTES;
        if let Some(ring) = self.ring {
            // What the last group left must not pass for what this one failed to store.
            device.memory.span(ring, ring_bytes)?.fill(&[u8::MAX; 512]);
        }
        for wave in 0..busy.div_ceil(self.lanes) {
            self.run_wave(device, wave, instance)?;
        }
        if let Some(ring) = self.ring {
            self.read_ring(&device.memory.span(ring, ring_bytes)?.to_vec());
        }
        Ok(self.primitives.iter().map(|&Primitive { corners, per_primitive, .. }| {
            ShadedPrimitive { corners: corners.map(|index| &self.vertices[index]), per_primitive }
        }))
    }

    fn is_ngg(&self) -> bool {
        self.stage.pipeline != VertexPipeline::Legacy
    }

    fn gather(&mut self, primitives: &mut dyn Iterator<Item = (u32, [u32; 3])>) {
        let shares = self.is_ngg() || !self.stage.exports_primitive_id();
        self.ids.clear();
        self.vertex_primitive_ids.clear();
        self.primitives.clear();
        let capacity = GROUP_WAVES * self.lanes;
        while self.ids.len() + 3 <= capacity
            && self.primitives.len() < capacity
            && let Some((id, corners)) = primitives.next()
        {
            let first = if shares { 0 } else { self.ids.len() };
            let corners = corners.map(|vertex| {
                (first..self.ids.len()).rfind(|&at| self.ids[at] == vertex).unwrap_or_else(|| {
                    self.ids.push(vertex);
                    self.ids.len() - 1
                })
            });
            self.vertex_primitive_ids.resize(self.ids.len(), id);
            self.primitives.push(Primitive { id, corners, per_primitive: None });
        }
        self.vertices.clear();
        self.vertices.resize(self.ids.len(), Vertex::UNWRITTEN);
    }

    fn run_wave(
        &mut self,
        device: &mut Worker<'_>,
        index: usize,
        instance: u32,
    ) -> Result<(), Fault> {
        let (target, is_ngg) = (self.target, self.is_ngg());
        let share =
            |total: usize| (index * self.lanes).min(total)..((index + 1) * self.lanes).min(total);
        let ids = &self.ids[share(self.ids.len())];
        let primitives = self.primitives[share(self.primitives.len())].iter().filter(|_| is_ngg);
        let (primitive_ids, primitives): (Vec<u32>, Vec<u32>) =
            primitives.map(|it| (it.id, pack_primitive(target, it.corners))).unzip();
        let counts = (self.ids.len() | self.primitives.len() << 12) as u32;

        device.count_work(self.shape.launch_cost())?;
        let wave = self.runner.start(self.launched);
        self.launched = self.launched.wrapping_add(1);
        self.user_sgprs.load(wave);
        let [vertex_id, instance_id, primitive_id] = id_registers(target, is_ngg);
        let last_filled = vertex_id + self.registers.vertex_vgprs(self.stage.pipeline) as usize;
        load_lanes(wave, vertex_id, ids);
        if instance_id <= last_filled {
            load_lanes(wave, instance_id, &[instance; MAX_LANES][..ids.len()]);
        }
        if !is_ngg && primitive_id <= last_filled && self.stage.exports_primitive_id() {
            load_lanes(wave, primitive_id, &self.vertex_primitive_ids[share(self.ids.len())]);
        }
        if is_ngg {
            load_lanes(wave, 0, &primitives);
            if primitive_id <= self.registers.primitive_vgprs() as usize {
                load_lanes(wave, primitive_id, &primitive_ids);
            }
            wave.sgprs[GROUP_INFO] =
                (self.ids.len() << 12 | self.primitives.len() << 22) as u32 | OTHER_GROUP_INFO;
            wave.sgprs[WAVE_INFO] =
                (ids.len() | primitives.len() << 8 | index << 24) as u32 | OTHER_WAVE_INFO;
            if self.ring.is_some() {
                wave.sgprs[RING_OFFSET] = RING_OFFSET_UNITS as u32 | u32::MAX << 15;
            }
        }
        wave.set_exec(if is_ngg { garbage::WORDS[0].into() } else { first_lanes(ids.len()) });

        let request = (self.stage.pipeline == VertexPipeline::Ngg && index == 0).then_some(counts);
        let lanes = (&mut self.vertices[share(self.ids.len())], &primitives[..]);
        self.runner.run(device, &mut VertexExports::new(target, self.stage, lanes, request))
    }

    fn read_ring(&mut self, ring: &[u8]) {
        let (slots, count) = (ring.as_chunks::<PARAMETER_BYTES>().0, self.stage.parameters.len());
        let read = |lane: usize, number: usize| {
            let row = lane / RING_VERTICES * count + number;
            let words = slots[row * RING_VERTICES + lane % RING_VERTICES].as_chunks().0;
            std::array::from_fn(|channel| u32::from_le_bytes(words[channel]))
        };
        for (lane, vertex) in self.vertices.iter_mut().enumerate() {
            for (number, parameter) in vertex.parameters[..count].iter_mut().enumerate() {
                *parameter = read(lane, number);
            }
        }
        for (lane, primitive) in self.primitives.iter_mut().enumerate() {
            primitive.per_primitive =
                self.stage.exports_primitive_id().then(|| read(lane, count - 1));
        }
    }
}

fn check(target: Target, stage: &object::VertexStage) -> Result<(), Violation> {
    let exists = match stage.pipeline {
        VertexPipeline::Legacy => target.has(Feature::LegacyVertex),
        VertexPipeline::Ngg => target.has(Feature::Ngg) && !target.has(Feature::AttributeRing),
        _ => target.has(Feature::AttributeRing),
    };
    // A parameter of the primitive follows those of its vertices, of which there must be one.
    let has_room_for_id = match stage.pipeline {
        VertexPipeline::Legacy => true,
        VertexPipeline::Ngg => false,
        _ => matches!(stage.parameters[..], [_, .., Varying::PrimitiveId]),
    };
    if stage.exports_primitive_id() && !has_room_for_id {
        return Err(Violation::Launch("this stage cannot export the primitive id there".into()));
    }
    let distances = stage.clip_distances.saturating_add(stage.cull_distances);
    if exists && distances <= MAX_DISTANCES && stage.parameters.len() <= MAX_PARAMETERS {
        return Ok(());
    }
    Err(Violation::Launch(format!("{target} lacks this vertex stage, or room for its outputs")))
}

/// The VGPRs of the vertex id, the instance id and the primitive id.
fn id_registers(target: Target, is_ngg: bool) -> [usize; 3] {
    match is_ngg {
        true if target.has(Feature::CompactNgg) => [3, 4, 1],
        true => [5, 8, 2],
        false if target.has(Feature::Ngg) => [0, 3, 2],
        false => [0, 1, 2],
    }
}

/// Three indices into the group, each followed by its edge flag, which is left clear.
fn pack_primitive(target: Target, corners: [usize; 3]) -> u32 {
    let bits = if target.has(Feature::CompactNgg) { 9 } else { 10 };
    corners.into_iter().rev().fold(0, |word, corner| word << bits | corner as u32)
}

fn load_lanes(wave: &mut Wave, vgpr: usize, values: &[u32]) {
    if let Some(lanes) = wave.vgprs.get_mut(vgpr) {
        lanes[..values.len()].copy_from_slice(values);
    }
}

pub(super) fn first_lanes(count: usize) -> u64 {
    u64::MAX.unbounded_shr((MAX_LANES - count) as u32)
}
