//! Vertex waves, legacy and NGG.
//!
//! Primitives are gathered into a group until it is full, and a vertex that several of them share
//! is shaded once. A legacy wave starts with exec set to its vertices, and exports positions and
//! parameters. An NGG wave is told its numbers of vertices and primitives, sets exec itself, and
//! must also pass each primitive on. From GFX11 on its parameters go to memory, the attribute
//! ring, from which they are read back here.

use lanefold_isa::descriptor::BufferDescriptor;
use lanefold_isa::{ExportTarget, Feature, Instruction, Message, Quirk, Target};
use lanefold_object::{self as object, Stage, UserData, VertexPipeline};

use super::draw::{Draw, UserSgprs};
use super::export::{Export, require};
use crate::device::Device;
use crate::fault::{Fault, Violation};
use crate::fixed_function::FixedFunction;
use crate::runner::Runner;
use crate::wave::{GARBAGE, MAX_LANES, SetBits, Wave};

/// More than one, so that code which takes itself for the group's first wave goes wrong.
const GROUP_WAVES: usize = 2;

const MAX_POSITIONS: usize = 4;
const MAX_PARAMETERS: usize = 32;
const MAX_DISTANCES: u32 = 8;

/// The ring interleaves the parameters of this many vertices.
const RING_VERTICES: usize = 32;
const PARAMETER_BYTES: usize = size_of::<[u32; 4]>();
/// A group's place in the ring counts in these units. It is not zero, so that it must be added.
const RING_UNIT_BYTES: usize = 512;
const RING_PLACE: usize = 3;
const RING_BYTES: usize =
    RING_PLACE * RING_UNIT_BYTES + GROUP_WAVES * MAX_LANES * MAX_PARAMETERS * PARAMETER_BYTES;

/// The SGPRs that describe an NGG wave's group, the wave itself, and the place in the ring.
const GROUP_INFO: usize = 2;
const WAVE_INFO: usize = 3;
const RING_OFFSET: usize = 5;

/// All that one vertex exported. What it did not is garbage.
#[derive(Clone)]
pub(super) struct Vertex {
    pub(super) positions: [[u32; 4]; MAX_POSITIONS],
    pub(super) parameters: [[u32; 4]; MAX_PARAMETERS],
}

impl Vertex {
    const UNWRITTEN: Self = {
        let garbage = *GARBAGE.first_chunk().unwrap();
        Self { positions: [garbage; _], parameters: [garbage; _] }
    };
}

pub(super) struct VertexStage<'a> {
    target: Target,
    stage: &'a object::VertexStage,
    lanes: usize,
    runner: Runner<'a>,
    user_sgprs: UserSgprs,
    /// Where the group's parameters lie, if they go to memory.
    ring: Option<u64>,
    /// The group: its vertices' ids, and its primitives as indices into those.
    ids: Vec<u32>,
    primitives: Vec<[usize; 3]>,
    vertices: Vec<Vertex>,
}

impl<'a> VertexStage<'a> {
    pub(super) fn new(device: &mut Device, draw: &Draw<'a>) -> Result<Self, Fault> {
        let metadata = draw.vertex.program.metadata();
        let (target, Stage::Vertex(stage)) = (metadata.target, &metadata.interface.stage) else {
            return Err(Violation::Launch("the first program is no vertex shader".into()).into());
        };
        check(target, stage)?;
        let has_ring = stage.pipeline == VertexPipeline::NggAttributeRing;
        if has_ring && device.attribute_ring.is_none() {
            device.attribute_ring = Some(device.memory.allocate(RING_BYTES)?);
        }
        let ring = device.attribute_ring.filter(|_| has_ring);
        let stride = (stage.parameters.len() * PARAMETER_BYTES) as u32;
        let descriptor =
            BufferDescriptor::structured(target.generation(), ring.unwrap_or(0), stride, u32::MAX)
                .with_interleave(PARAMETER_BYTES as u32, RING_VERTICES as u32);
        Ok(Self {
            target,
            stage,
            lanes: metadata.wave.lanes() as usize,
            runner: Runner::new(device, draw.vertex.program)?,
            user_sgprs: draw
                .user_sgprs(draw.vertex, (UserData::AttributeRing, &descriptor.words()))?,
            ring: ring.map(|ring| ring + (RING_PLACE * RING_UNIT_BYTES) as u64),
            ids: Vec::new(),
            primitives: Vec::new(),
            vertices: Vec::new(),
        })
    }

    pub(super) fn stage(&self) -> &'a object::VertexStage {
        self.stage
    }

    /// Takes as many primitives as fit in a group, and gives them back shaded.
    pub(super) fn shade_group(
        &mut self,
        device: &mut Device,
        primitives: &mut dyn Iterator<Item = [u32; 3]>,
        instance: u32,
    ) -> Result<impl Iterator<Item = [&Vertex; 3]> + use<'_, 'a>, Fault> {
        self.gather(primitives);
        let ring_bytes = self.ids.len().next_multiple_of(RING_VERTICES)
            * self.stage.parameters.len()
            * PARAMETER_BYTES;
        if let Some(ring) = self.ring {
            // What the last group left must not pass for what this one failed to store.
            device.memory.bytes_mut(ring, ring_bytes)?.fill(u8::MAX);
        }
        let busy =
            if self.is_ngg() { self.ids.len().max(self.primitives.len()) } else { self.ids.len() };
        for wave in 0..busy.div_ceil(self.lanes) {
            self.run_wave(device, wave, instance)?;
        }
        if let Some(ring) = self.ring {
            self.read_ring(device.memory.bytes(ring, ring_bytes)?);
        }
        Ok(self.primitives.iter().map(|primitive| primitive.map(|index| &self.vertices[index])))
    }

    fn is_ngg(&self) -> bool {
        self.stage.pipeline != VertexPipeline::Legacy
    }

    fn gather(&mut self, primitives: &mut dyn Iterator<Item = [u32; 3]>) {
        self.ids.clear();
        self.primitives.clear();
        let capacity = GROUP_WAVES * self.lanes;
        while self.ids.len() + 3 <= capacity
            && self.primitives.len() < capacity
            && let Some(primitive) = primitives.next()
        {
            self.primitives.push(primitive.map(|id| {
                self.ids.iter().rposition(|&known| known == id).unwrap_or_else(|| {
                    self.ids.push(id);
                    self.ids.len() - 1
                })
            }));
        }
        self.vertices.clear();
        self.vertices.resize(self.ids.len(), Vertex::UNWRITTEN);
    }

    fn run_wave(&mut self, device: &mut Device, index: usize, instance: u32) -> Result<(), Fault> {
        let (target, is_ngg) = (self.target, self.is_ngg());
        let share =
            |total: usize| (index * self.lanes).min(total)..((index + 1) * self.lanes).min(total);
        let ids = &self.ids[share(self.ids.len())];
        let primitives = self.primitives[share(self.primitives.len())].iter().filter(|_| is_ngg);
        let primitives: Vec<u32> =
            primitives.map(|&corners| pack_primitive(target, corners)).collect();
        let counts = (self.ids.len() | self.primitives.len() << 12) as u32;

        device.spend(self.runner.launch_cost())?;
        let wave = self.runner.start();
        self.user_sgprs.load(&mut wave.sgprs);
        let [vertex_id, instance_id] = id_registers(target, is_ngg);
        load_lanes(wave, vertex_id, ids);
        if self.stage.instance_id {
            load_lanes(wave, instance_id, &[instance; MAX_LANES][..ids.len()]);
        }
        if is_ngg {
            load_lanes(wave, 0, &primitives);
            wave.sgprs[GROUP_INFO] = (self.ids.len() << 12 | self.primitives.len() << 22) as u32;
            wave.sgprs[WAVE_INFO] = (ids.len() | primitives.len() << 8 | index << 24) as u32;
            if self.ring.is_some() {
                wave.sgprs[RING_OFFSET] = RING_PLACE as u32 | u32::MAX << 15;
            }
        }
        wave.set_exec(if is_ngg { GARBAGE[0].into() } else { first_lanes(ids.len()) });

        let range = share(self.ids.len());
        let mut exports = VertexExports {
            stage: self.stage,
            vertices: &mut self.vertices[range],
            primitives: &primitives,
            owed_request: (self.stage.pipeline == VertexPipeline::Ngg && index == 0)
                .then_some(counts),
            owes_barrier: self.target.has(Quirk::BarrierBeforeAllocation),
            positions_written: [0; MAX_POSITIONS],
            positions_done: false,
            primitives_done: false,
        };
        self.runner.run(device, &mut exports)
    }

    fn read_ring(&mut self, ring: &[u8]) {
        let (slots, count) = (ring.as_chunks::<PARAMETER_BYTES>().0, self.stage.parameters.len());
        for (index, vertex) in self.vertices.iter_mut().enumerate() {
            for (number, parameter) in vertex.parameters[..count].iter_mut().enumerate() {
                let row = index / RING_VERTICES * count + number;
                let words = slots[row * RING_VERTICES + index % RING_VERTICES].as_chunks().0;
                *parameter = std::array::from_fn(|channel| u32::from_le_bytes(words[channel]));
            }
        }
    }
}

fn check(target: Target, stage: &object::VertexStage) -> Result<(), Violation> {
    let exists = match stage.pipeline {
        VertexPipeline::Legacy => target.has(Feature::LegacyVertex),
        VertexPipeline::Ngg => target.has(Feature::Ngg) && !target.has(Feature::AttributeRing),
        _ => target.has(Feature::AttributeRing),
    };
    let distances = stage.clip_distances.saturating_add(stage.cull_distances);
    if exists && distances <= MAX_DISTANCES && stage.parameters.len() <= MAX_PARAMETERS {
        return Ok(());
    }
    Err(Violation::Launch(format!("{target} lacks this vertex stage, or room for its outputs")))
}

/// The VGPRs of the vertex id and of the instance id.
fn id_registers(target: Target, is_ngg: bool) -> [usize; 2] {
    match is_ngg {
        true if target.has(Feature::CompactNgg) => [3, 4],
        true => [5, 8],
        false if target.has(Feature::Ngg) => [0, 3],
        false => [0, 1],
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

fn first_lanes(count: usize) -> u64 {
    u64::MAX.unbounded_shr((MAX_LANES - count) as u32)
}

/// Receives one wave's exports, and holds it to their protocol.
struct VertexExports<'a> {
    stage: &'a object::VertexStage,
    vertices: &'a mut [Vertex],
    primitives: &'a [u32],
    /// What `m0` must hold when this wave asks for its group's export space, until it has.
    owed_request: Option<u32>,
    /// Whether it must still meet the other waves before it asks.
    owes_barrier: bool,
    /// The lanes that have exported each position.
    positions_written: [u64; MAX_POSITIONS],
    positions_done: bool,
    primitives_done: bool,
}

impl FixedFunction for VertexExports<'_> {
    fn export(&mut self, wave: &Wave, instruction: &Instruction) -> Result<(), Fault> {
        let export = Export::new(wave, instruction)?;
        let lanes = wave.exec() & first_lanes(self.vertices.len());
        require(self.owed_request.is_none(), "an export comes before the request for space")?;
        match export.target {
            ExportTarget::Position(number) if u32::from(number) < self.stage.position_exports() => {
                require(!self.positions_done, "a position follows the one marked done")?;
                self.positions_done = export.done;
                self.positions_written[usize::from(number)] |= lanes;
                self.record(&export, lanes, |vertex| &mut vertex.positions[usize::from(number)]);
            }
            ExportTarget::Parameter(number)
                if usize::from(number) < self.stage.parameters.len() =>
            {
                let has_ring = self.stage.pipeline == VertexPipeline::NggAttributeRing;
                require(!has_ring, "parameters must go to the attribute ring")?;
                self.record(&export, lanes, |vertex| &mut vertex.parameters[usize::from(number)]);
            }
            ExportTarget::Primitive if self.stage.pipeline != VertexPipeline::Legacy => {
                require(
                    export.done && !self.primitives_done,
                    "primitives are exported once, with done",
                )?;
                let all_lanes = first_lanes(self.primitives.len());
                let unchanged =
                    export.sources[0].is_some_and(|words| words.starts_with(self.primitives));
                require(
                    unchanged && wave.exec() & all_lanes == all_lanes,
                    "a primitive is not passed on",
                )?;
                self.primitives_done = true;
            }
            _ => return Err(Violation::Export("the metadata does not declare this target").into()),
        }
        Ok(())
    }

    fn message(&mut self, wave: &Wave, id: u32) -> Result<(), Fault> {
        if Message::from_bits(id as i32) != Message::GS_ALLOC_REQ {
            return Err(Violation::Unimplemented("this message in a vertex shader").into());
        }
        require(!self.owes_barrier, "this chip needs a barrier before the request for space")?;
        let complaint = "only the first wave asks for space, once, and for the group's own counts";
        Ok(require(self.owed_request.take() == Some(wave.m0()), complaint)?)
    }

    fn barrier(&mut self) {
        self.owes_barrier = false;
    }

    fn finish(&mut self, _: &Wave) -> Result<(), Fault> {
        let positions = &self.positions_written[..self.stage.position_exports() as usize];
        let complete = positions.iter().all(|&lanes| lanes == first_lanes(self.vertices.len()));
        require(complete, "a vertex ends without one of its positions")?;
        require(self.positions_done || self.vertices.is_empty(), "no position is marked done")?;
        Ok(require(self.primitives_done || self.primitives.is_empty(), "no primitive is exported")?)
    }
}

impl VertexExports<'_> {
    fn record(
        &mut self,
        export: &Export<'_>,
        lanes: u64,
        place: impl Fn(&mut Vertex) -> &mut [u32; 4],
    ) {
        for lane in SetBits(lanes) {
            for (value, source) in place(&mut self.vertices[lane]).iter_mut().zip(export.sources) {
                *value = source.map_or(*value, |register| register[lane]);
            }
        }
    }
}
