//! Vertex waves, legacy and NGG.
//!
//! A legacy wave starts with exec set to its vertices, and exports positions and parameters. An NGG
//! wave is told its numbers of vertices and primitives, sets exec itself, and must also export each
//! primitive unchanged. From GFX11 on its parameters go to memory, the attribute ring, from which
//! they are read back here.
//!
//! The primitive id reaches a pixel only through a shader that exports it. The legacy stage then
//! shares no vertices, and tells each one its primitive. NGG tells the primitive's own lane.

use std::iter;
use std::ops::Range;

use lanefold_isa::{Feature, Target};
use lanefold_object::{self as object, ProgramRegisters, Stage, Varying, VertexPipeline};

use super::assembly::{Group, GroupLimits, MAX_GROUP};
use super::draw::Shader;
use super::mask::first_lanes;
use super::vertex_export::{Output, Outputs, VertexExports};
use crate::device::Device;
use crate::fault::{Fault, Violation};
use crate::garbage;
use crate::memory::{Memory, Span};
use crate::runner::{GroupShape, Runner};
use crate::user_sgprs::UserSgprs;
use crate::wave::{MAX_LANES, Wave};
use crate::worker::Worker;

const MAX_PARAMETERS: usize = 32;
pub(super) const MAX_DISTANCES: usize = 8;

/// The ring interleaves the parameters of this many vertices.
const RING_VERTICES: usize = 32;
const PARAMETER_BYTES: usize = size_of::<[u32; 4]>();
/// A group's offset in the ring counts in these units. It is not zero, so that it must be added.
const RING_UNIT_BYTES: usize = 512;
const RING_OFFSET_UNITS: usize = 3;

/// The SGPRs that describe an NGG wave's group, the wave itself, and the offset in the ring.
const GROUP_INFO: usize = 2;
const WAVE_INFO: usize = 3;
const RING_OFFSET: usize = 5;
/// The bits of the first two that hold other fields than counts and the wave's number.
const OTHER_GROUP_INFO: u32 = 0x8020_0fff;
const OTHER_WAVE_INFO: u32 = 0xf0ff_0000;

/// A vertex shader, checked against the device.
pub(super) struct VertexStage<'a> {
    pub(super) stage: &'a object::VertexStage,
    target: Target,
    registers: ProgramRegisters,
    lanes: usize,
    shape: GroupShape<'a>,
    user_sgprs: UserSgprs,
}

impl<'a> VertexStage<'a> {
    pub(super) fn new(device: &Device, shader: Shader<'a>) -> Result<Self, Violation> {
        let metadata = shader.program.metadata();
        let Stage::Vertex(stage) = &metadata.interface.stage else {
            return Err(Violation::Launch("the first program is no vertex shader".into()));
        };
        check(device.target, stage)?;
        Ok(Self {
            stage,
            target: device.target,
            registers: metadata.registers,
            lanes: metadata.wave.lanes() as usize,
            shape: GroupShape::new(device, shader.program, 1)?,
            user_sgprs: UserSgprs::new(metadata, shader.user_data)?,
        })
    }

    pub(super) fn group_limits(&self) -> GroupLimits {
        let shares_vertices = self.is_ngg() || !self.stage.exports_primitive_id();
        GroupLimits { lanes: self.lanes, shares_vertices, has_primitive_lanes: self.is_ngg() }
    }

    fn is_ngg(&self) -> bool {
        self.stage.pipeline != VertexPipeline::Legacy
    }

    fn has_ring(&self) -> bool {
        self.stage.pipeline == VertexPipeline::NggAttributeRing
    }

    /// Which of a group's `total` vertices, or primitives, its wave number `index` has.
    fn share(&self, index: usize, total: usize) -> Range<usize> {
        (index * self.lanes).min(total)..((index + 1) * self.lanes).min(total)
    }

    /// Fills the registers of a group's wave number `index`, which has these packed primitives.
    fn fill(&self, wave: &mut Wave, group: &Group, index: usize, primitives: &[u32]) {
        self.user_sgprs.load(wave);
        let (vertex_count, primitive_count) = (group.ids().len(), group.primitives().len());
        let vertices = self.share(index, vertex_count);
        let [vertex_id, instance_id, primitive_id] = id_registers(self.target, self.is_ngg());
        let last_filled = vertex_id + self.registers.vertex_vgprs(self.stage.pipeline) as usize;
        load_lanes(wave, vertex_id, group.ids()[vertices.clone()].iter().copied());
        if instance_id <= last_filled {
            load_lanes(wave, instance_id, iter::repeat_n(group.instance, vertices.len()));
        }
        if !self.is_ngg() {
            if primitive_id <= last_filled && self.stage.exports_primitive_id() {
                load_lanes(
                    wave,
                    primitive_id,
                    vertices.clone().map(|it| group.primitive_id_of(it)),
                );
            }
            return wave.set_exec(first_lanes(vertices.len()));
        }
        load_lanes(wave, 0, primitives.iter().copied());
        if primitive_id <= self.registers.primitive_vgprs() as usize {
            let ids = self.share(index, primitive_count).map(|it| group.primitive_id(it));
            load_lanes(wave, primitive_id, ids);
        }
        wave.sgprs[GROUP_INFO] =
            (vertex_count << 12 | primitive_count << 22) as u32 | OTHER_GROUP_INFO;
        wave.sgprs[WAVE_INFO] =
            (vertices.len() | primitives.len() << 8 | index << 24) as u32 | OTHER_WAVE_INFO;
        if self.has_ring() {
            wave.sgprs[RING_OFFSET] = RING_OFFSET_UNITS as u32 | u32::MAX << 15;
        }
        wave.set_exec(garbage::WORDS[0].into());
    }
}

/// One thread's means of running vertex waves.
pub(super) struct VertexWaves<'a> {
    shader: &'a VertexStage<'a>,
    runner: Runner<'a>,
    outputs: Outputs,
}

impl<'a> VertexWaves<'a> {
    pub(super) fn new(shader: &'a VertexStage<'a>) -> Self {
        let outputs = Outputs {
            positions: vec![[[0; _]; _]; shader.stage.position_exports() as usize],
            parameters: vec![[[0; _]; _]; shader.stage.parameters.len()],
        };
        Self { shader, runner: Runner::new(shader.shape), outputs }
    }

    /// Runs a group's waves, one after another.
    pub(super) fn shade(
        &mut self,
        worker: &mut Worker<'_>,
        group: &Group,
    ) -> Result<&Outputs, Fault> {
        let (shader, Outputs { positions, parameters }) = (self.shader, &mut self.outputs);
        let lanes = shader.group_limits().busy_lanes(group);
        // What the last group left must not pass for what this one fails to export or to store.
        for output in positions.iter_mut().chain(parameters.iter_mut()) {
            output
                .iter_mut()
                .zip(garbage::WORDS)
                .for_each(|(values, word)| values[..lanes].fill(word));
        }
        let (offset, vertex_bytes) =
            (RING_OFFSET_UNITS * RING_UNIT_BYTES, parameters.len() * PARAMETER_BYTES);
        let ring = Memory::ATTRIBUTE_RING + offset as u64;
        let ring_bytes = lanes.next_multiple_of(RING_VERTICES) * vertex_bytes;
        let uses_ring = shader.has_ring() && vertex_bytes != 0;
        if uses_ring {
            worker.memory.map_private(Memory::ATTRIBUTE_RING, offset + MAX_GROUP * vertex_bytes)?;
            worker.memory.span(ring, ring_bytes)?.fill(&[u8::MAX; 512]);
        }
        for index in 0..lanes.div_ceil(shader.lanes) {
            self.run_wave(worker, group, index)?;
        }
        if uses_ring {
            read_ring(worker.memory.span(ring, ring_bytes)?, &mut self.outputs.parameters);
        }
        Ok(&self.outputs)
    }

    fn run_wave(
        &mut self,
        worker: &mut Worker<'_>,
        group: &Group,
        index: usize,
    ) -> Result<(), Fault> {
        let shader @ &VertexStage { target, stage, .. } = self.shader;
        let (vertex_count, primitives) = (group.ids().len(), group.primitives());
        let own =
            if shader.is_ngg() { &primitives[shader.share(index, primitives.len())] } else { &[] };
        let packed = &mut [0; MAX_LANES][..own.len()];
        packed
            .iter_mut()
            .zip(own)
            .for_each(|(word, &corners)| *word = pack_primitive(target, corners));

        worker.count_work(shader.shape.launch_cost())?;
        let wave = self.runner.start(group.first_wave.wrapping_add(index as u32));
        shader.fill(wave, group, index, packed);
        let counts = (vertex_count | primitives.len() << 12) as u32;
        let request = (stage.pipeline == VertexPipeline::Ngg && index == 0).then_some(counts);
        let (outputs, vertices) = (&mut self.outputs, shader.share(index, vertex_count));
        self.runner
            .run(worker, &mut VertexExports::new(target, stage, outputs, vertices, packed, request))
    }
}

/// The ring holds the first parameter of 32 vertices, then their second, and so on.
fn read_ring(ring: Span<'_>, parameters: &mut [Output]) {
    let mut row = [[[0; 4]; 4]; RING_VERTICES];
    let rows = (0..).map_while(|row| {
        ring.get(row * RING_VERTICES * PARAMETER_BYTES, RING_VERTICES * PARAMETER_BYTES)
    });
    for (index, bytes) in rows.enumerate() {
        bytes.read(row.as_flattened_mut().as_flattened_mut());
        let first = index / parameters.len() * RING_VERTICES;
        for (channel, values) in parameters[index % parameters.len()].iter_mut().enumerate() {
            for (value, vertex) in values[first..].iter_mut().zip(&row) {
                *value = u32::from_le_bytes(vertex[channel]);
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
    if exists && distances as usize <= MAX_DISTANCES && stage.parameters.len() <= MAX_PARAMETERS {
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
fn pack_primitive(target: Target, corners: [u8; 3]) -> u32 {
    let bits = if target.has(Feature::CompactNgg) { 9 } else { 10 };
    corners.into_iter().rev().fold(0, |word, corner| word << bits | u32::from(corner))
}

fn load_lanes(wave: &mut Wave, vgpr: usize, values: impl IntoIterator<Item = u32>) {
    if let Some(lanes) = wave.vgprs.get_mut(vgpr) {
        lanes.iter_mut().zip(values).for_each(|(lane, value)| *lane = value);
    }
}
