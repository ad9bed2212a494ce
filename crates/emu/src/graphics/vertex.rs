//! The hardware stage that exports vertices: the VS stage, or the GS stage under NGG.
//!
//! A VS wave starts with exec set to its vertices, and exports positions and parameters. An NGG
//! wave is told its numbers of vertices and primitives, sets exec itself, and must also export
//! primitives: those that it got, or those that a geometry or mesh shader makes. From GFX11 on its
//! parameters go to memory, the attribute ring, from which they are read back here.
//!
//! The primitive id reaches a pixel only through a shader that exports it. The VS stage then
//! shares no vertices, and tells each one its primitive. NGG tells the primitive's own lane.

use std::ops::Range;

use lanefold_isa::{Feature, Quirk, Target};
use lanefold_object::{
    self as object, Geometry, Ring, Stage, Varying, VertexPipeline, VertexSource,
};

use super::draw::Shader;
use super::group::{Group, GroupLimits, MAX_GROUP};
use super::launcher::{
    Feed, Launcher, RING_OFFSET, geometry_limits, load_lanes, pack, refuse_unless, reset_ring,
};
use super::mask::first_lanes;
use super::statistics::DrawStatistics;
use super::streamout::{Reservation, StreamoutUnit};
use super::task::MeshLaunch;
use super::vertex_export::{Expected, Output, Outputs, VertexExports, corner_bits};
use crate::device::Device;
use crate::dispatch::workgroup_ids;
use crate::fault::{Fault, Violation, check_hazard};
use crate::garbage;
use crate::memory::{Memory, Span};
use crate::runner::Runner;
use crate::wave::Wave;
use crate::worker::Worker;

const MAX_PARAMETERS: usize = 32;
pub(super) const MAX_DISTANCES: usize = 8;

/// More than one, so that code which takes itself for the group's first wave goes wrong.
const GROUP_WAVES: usize = 2;

/// The attribute ring interleaves the parameters of this many vertices.
const RING_VERTICES: usize = 32;
const PARAMETER_BYTES: usize = size_of::<[u32; 4]>();
/// A group's offset in that ring counts in these units.
const RING_UNIT_BYTES: u32 = 512;

/// The SGPRs that describe an NGG wave's group, and the offset in the ring.
const GROUP_INFO: usize = 2;
const ATTRIBUTE_OFFSET: usize = 5;
/// The bits of the first that hold other fields than the counts and the ordered id.
const OTHER_GROUP_INFO: u32 = 0x8020_0000;
pub(super) const ORDERED_IDS: u32 = 1 << 12;
/// How many of a mesh shader's workgroups are taken to be under way, each with a part of its ring.
const MESH_SLOTS: u32 = 3;
const MAX_MESH_SCRATCH_BYTES: u32 = 160 << 10;
/// The most mesh workgroups along an axis.
const MAX_MESH_WORKGROUPS: u32 = u16::MAX as u32;

/// Takes all that a workgroup has exported.
pub(super) type Sink<'a> = dyn FnMut(&mut Worker<'_>, &Outputs) -> Result<(), Fault> + 'a;

/// The shader, checked against the device.
pub(super) struct VertexStage<'a> {
    pub(super) stage: &'a object::VertexStage,
    /// The vertices of each primitive that it exports.
    pub(super) corners: u32,
    limits: GroupLimits,
    launcher: Launcher<'a>,
}

impl<'a> VertexStage<'a> {
    /// `corners` are those of the primitives that it gets from the draw or from the GS stage.
    pub(super) fn new(
        device: &Device,
        shader: Shader<'a>,
        corners: u32,
    ) -> Result<Self, Violation> {
        let metadata = shader.program.metadata();
        let Stage::Vertex(stage) = &metadata.interface.stage else {
            return Err(Violation::Launch("the first program is no vertex shader".into()));
        };
        check(device.target, stage)?;
        let corners = match (stage.geometry, stage.source) {
            (Some(geometry), _) => geometry.corners,
            (None, VertexSource::Mesh(mesh)) => mesh.corners,
            (None, VertexSource::Tessellator(tessellator)) => tessellator.corners(),
            (None, VertexSource::Draw | VertexSource::GeometryRing) => corners,
        };
        refuse_unless((1..=3).contains(&corners), "a primitive has from 1 to 3 corners")?;
        let capacity = GROUP_WAVES * metadata.wave.lanes() as usize;
        let is_for_primitives =
            stage.primitive_id_vgpr(device.target).is_some() || !stage.streamout.is_empty();
        let limits = stage.geometry.map(geometry_limits).transpose()?.unwrap_or(GroupLimits {
            vertices: stage.group_vertices.map_or(capacity, |most| capacity.min(most as usize)),
            primitives: capacity,
            size: corners as usize,
            shares_vertices: stage.pipeline != VertexPipeline::Legacy || !is_for_primitives,
        });
        refuse_unless(limits.size <= limits.vertices, "a workgroup has no room for a primitive")?;
        let makes_primitives = stage.pipeline != VertexPipeline::Legacy && !stage.is_passthrough();
        let lanes = metadata.interface.group_lanes().filter(|_| makes_primitives);
        let launcher = Launcher::new(device, shader, lanes.map_or(capacity, |it| it as usize))?;
        Ok(Self { stage, corners, limits, launcher })
    }

    pub(super) fn group_limits(&self) -> GroupLimits {
        self.limits
    }

    fn has_ring(&self) -> bool {
        self.stage.pipeline == VertexPipeline::NggAttributeRing
    }

    fn fill_legacy(
        &self,
        wave: &mut Wave,
        index: usize,
        group: &Group,
        feed: Feed<'_>,
        room: Reservation,
    ) {
        let (launcher, buffers) = (&self.launcher, &self.stage.streamout);
        let own = launcher.share(index, group.ids.len());
        launcher.load_vertices(wave, index, group, feed);
        let filled = launcher.metadata.registers.vertex_vgprs(VertexPipeline::Legacy);
        if let Some(vgpr) = self.stage.primitive_id_vgpr(launcher.target).filter(|&it| it <= filled)
        {
            load_lanes(wave, vgpr as usize, own.clone().map(|it| group.primitive_id_of(it)));
        }
        if !buffers.is_empty() {
            let stream = if let Feed::Ring(stream) = feed { stream.into() } else { 0 };
            let config = (launcher.share(index, room.vertices).len() as u32) << 16
                | stream << 24
                | 0xfc80_ffff;
            launcher.load_system_sgprs(
                wave,
                0,
                &[config, room.first.wrapping_add(own.start as u32)],
            );
            for (skipped, buffer) in (2..).zip(buffers) {
                launcher.load_system_sgprs(wave, skipped, &[room.offsets[buffer.buffer as usize]]);
            }
        }
        if let Feed::Tessellator(_) = feed {
            let skipped = if buffers.is_empty() { 1 } else { 2 + buffers.len() as u32 };
            launcher.load_system_sgprs(wave, skipped, &[RING_OFFSET]);
        }
        wave.set_exec(first_lanes(own.len()));
    }

    /// Fills the SGPRs that every NGG wave has.
    fn fill_ngg(&self, wave: &mut Wave, index: usize, shape: NggGroup) {
        let NggGroup { ordered_id, halves: [_, primitives], vertices, lanes } = shape;
        let waves = lanes.div_ceil(self.launcher.lanes);
        wave.sgprs[GROUP_INFO] =
            ordered_id | (vertices << 12 | primitives << 22) as u32 | OTHER_GROUP_INFO;
        self.launcher.load_wave_info(
            wave,
            index,
            shape.halves,
            (0xff | index << 8 | waves << 12) as u32,
        );
        if self.has_ring() {
            wave.sgprs[ATTRIBUTE_OFFSET] = (RING_OFFSET / RING_UNIT_BYTES) | u32::MAX << 15;
        }
    }
}

/// What the waves of an NGG workgroup are told of it.
#[derive(Clone, Copy)]
struct NggGroup {
    ordered_id: u32,
    /// The lanes that have a vertex, and those that have a primitive.
    halves: [usize; 2],
    /// The vertices that it takes, or with a geometry shader the most that it can make.
    vertices: usize,
    lanes: usize,
}

/// One thread's means of running the stage's waves.
pub(super) struct VertexWaves<'a> {
    shader: &'a VertexStage<'a>,
    runner: Runner<'a>,
    outputs: Outputs,
    pub(super) streamout: Option<StreamoutUnit<'a>>,
    /// How many workgroups of a geometry or mesh shader have run.
    launched: u32,
    pub(super) statistics: DrawStatistics,
}

impl<'a> VertexWaves<'a> {
    pub(super) fn new(shader: &'a VertexStage<'a>) -> Self {
        let outputs = Outputs {
            positions: vec![[[0; _]; _]; shader.stage.position_exports() as usize],
            parameters: vec![[[0; _]; _]; shader.stage.parameters.len()],
            primitives: Vec::new(),
        };
        let (runner, statistics) = (shader.launcher.runner(), DrawStatistics::default());
        Self { shader, runner, outputs, streamout: None, launched: 0, statistics }
    }

    /// Runs a group's waves.
    pub(super) fn shade(
        &mut self,
        worker: &mut Worker<'_>,
        group: &Group,
        feed: Feed<'_>,
        sink: &mut Sink<'_>,
    ) -> Result<(), Fault> {
        let shader @ VertexStage { stage, launcher, .. } = self.shader;
        let halves @ [vertices, primitives] = [group.ids.len(), group.primitive_ids.len()];
        if let Some(geometry) = stage.geometry {
            let step = if geometry.group_per_invocation { 1 } else { geometry.invocations };
            return (0..geometry.invocations).step_by(step as usize).try_for_each(|first| {
                self.shade_geometry(worker, group, feed, geometry, first..first + step)?;
                sink(worker, &self.outputs)
            });
        }
        let (mut expected, mut lanes) = (Expected::Group(group), vertices);
        if stage.pipeline == VertexPipeline::Legacy {
            let stream = if let Feed::Ring(stream) = feed { stream } else { 0 };
            let is_captured = stage.streamout.iter().any(|it| it.stream == stream.into());
            let unit = self.streamout.as_mut().filter(|_| is_captured);
            let room =
                unit.map(|it| it.reserve(stream, primitives as u32, shader.corners)).transpose()?;
            match (stream, is_captured) {
                (0, _) => {}
                (_, true) => expected = Expected::Nothing,
                (_, false) => return Ok(()),
            }
            launcher.start(&mut self.runner, worker, group.number, lanes, |wave, index| {
                shader.fill_legacy(wave, index, group, feed, room.unwrap_or_default());
            })?;
        } else {
            lanes = vertices.max(primitives);
            let shape =
                NggGroup { ordered_id: group.number % ORDERED_IDS, halves, vertices, lanes };
            let id_vgpr = if launcher.target.has(Feature::CompactNgg) { 1 } else { 2 };
            launcher.start(&mut self.runner, worker, group.number, lanes, |wave, index| {
                let own = launcher.share(index, primitives);
                launcher.load_vertices(wave, index, group, feed);
                load_lanes(
                    wave,
                    0,
                    own.clone().map(|it| pack(group.primitive(it), corner_bits(launcher.target))),
                );
                if id_vgpr <= launcher.metadata.registers.primitive_vgprs() as usize {
                    load_lanes(wave, id_vgpr, own.map(|it| group.primitive_ids[it]));
                }
                shader.fill_ngg(wave, index, shape);
            })?;
        }
        self.run(worker, group.number, lanes, expected)?;
        sink(worker, &self.outputs)
    }

    /// Runs a workgroup for some `invocations` of each of a group's primitives.
    fn shade_geometry(
        &mut self,
        worker: &mut Worker<'_>,
        group: &Group,
        feed: Feed<'_>,
        geometry: Geometry,
        invocations: Range<u32>,
    ) -> Result<(), Fault> {
        let (shader @ VertexStage { launcher, .. }, number) = (self.shader, self.next_number());
        let halves @ [inputs, total] =
            [group.ids.len(), group.primitive_ids.len() * invocations.len()];
        let vertices = total * geometry.max_vertices as usize;
        let lanes = vertices.max(inputs).max(total);
        let shape = NggGroup { ordered_id: number % ORDERED_IDS, halves, vertices, lanes };
        launcher.start(&mut self.runner, worker, number, lanes, |wave, index| {
            let own = |lane| {
                (lane / invocations.len(), invocations.start + (lane % invocations.len()) as u32)
            };
            launcher.load_vertices(wave, index, group, feed);
            launcher.load_primitives(wave, group, launcher.share(index, total).map(own));
            shader.fill_ngg(wave, index, shape);
        })?;
        self.run(worker, number, lanes, Expected::AtMost([vertices.max(1); 2]))?;
        self.statistics.geometry_invocations += total as u64;
        let has_place =
            |first: u8| !f32::from_bits(self.outputs.positions[0][0][usize::from(first)]).is_nan();
        self.statistics.geometry_primitives +=
            self.outputs.primitives.iter().filter(|it| has_place(it.corners[0])).count() as u64;
        Ok(())
    }

    /// Runs the workgroups of a mesh shader.
    pub(super) fn shade_meshes(
        &mut self,
        worker: &mut Worker<'_>,
        launch: MeshLaunch,
        sink: &mut Sink<'_>,
    ) -> Result<(), Fault> {
        let shader @ VertexStage { launcher, .. } = self.shader;
        let VertexSource::Mesh(mesh) = shader.stage.source else {
            unreachable!("the chain is checked")
        };
        let is_empty = launch.workgroups.contains(&0);
        let fits = is_empty || launch.workgroups.iter().all(|&count| count <= MAX_MESH_WORKGROUPS);
        refuse_unless(fits, "there are at most 65,535 mesh workgroups along an axis")?;
        let lanes = mesh.lanes() as usize;
        for (flat, [x, y, z]) in workgroup_ids(launch.workgroups).enumerate() {
            let number = self.next_number();
            if mesh.scratch_bytes != 0 {
                reset_ring(
                    worker,
                    Memory::ring(Ring::MeshScratch),
                    (MESH_SLOTS * mesh.scratch_bytes) as usize,
                )?;
            }
            let shape =
                NggGroup { ordered_id: number % MESH_SLOTS, halves: [1; 2], vertices: 1, lanes };
            launcher.start(&mut self.runner, worker, number, lanes, |wave, index| {
                shader.fill_ngg(wave, index, shape);
                launch.load(wave, &launcher.metadata.interface);
                if launcher.target.has(Feature::MeshGrid) {
                    wave.sgprs[4] = x | y << 16;
                    wave.sgprs[ATTRIBUTE_OFFSET] = wave.sgprs[ATTRIBUTE_OFFSET] & 0xffff | z << 16;
                } else if index == 0 {
                    wave.vgprs[5][0] = flat as u32;
                }
            })?;
            self.run(
                worker,
                number,
                lanes,
                Expected::AtMost([mesh.max_vertices, mesh.max_primitives].map(|it| it as usize)),
            )?;
            self.statistics.mesh_invocations += u64::from(mesh.invocations);
            self.statistics.mesh_primitives += self.outputs.primitives.len() as u64;
            sink(worker, &self.outputs)?;
        }
        Ok(())
    }

    fn next_number(&mut self) -> u32 {
        self.launched = self.launched.wrapping_add(1);
        self.launched.wrapping_sub(1)
    }

    /// Runs the waves of the workgroup with this `number`, and collects their outputs.
    fn run(
        &mut self,
        worker: &mut Worker<'_>,
        number: u32,
        lanes: usize,
        expected: Expected<'_>,
    ) -> Result<(), Fault> {
        let (shader, Outputs { positions, parameters, .. }) = (self.shader, &mut self.outputs);
        // What the last group left must not pass for what this one fails to export or to store.
        for output in positions.iter_mut().chain(parameters.iter_mut()) {
            output
                .iter_mut()
                .zip(garbage::WORDS)
                .for_each(|(values, word)| values[..lanes].fill(word));
        }
        let vertex_bytes = parameters.len() * PARAMETER_BYTES;
        let ring = Memory::ATTRIBUTE_RING + u64::from(RING_OFFSET);
        let ring_bytes = lanes.next_multiple_of(RING_VERTICES) * vertex_bytes;
        let uses_ring = shader.has_ring() && vertex_bytes != 0;
        if uses_ring {
            worker.memory.map_private(
                Memory::ATTRIBUTE_RING,
                RING_OFFSET as usize + MAX_GROUP * vertex_bytes,
            )?;
            worker.memory.span(ring, ring_bytes)?.fill(&[u8::MAX; 512]);
        }
        let mut exports =
            VertexExports::new(&shader.launcher, shader.stage, &mut self.outputs, number, expected);
        self.runner.run(worker, &mut exports)?;
        exports.complete(shader.corners as usize)?;
        if uses_ring {
            read_ring(worker.memory.span(ring, ring_bytes)?, &mut self.outputs.parameters);
        }
        Ok(())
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
    let has_pipeline = match stage.pipeline {
        VertexPipeline::Legacy => target.has(Feature::LegacyVertex),
        VertexPipeline::Ngg => target.has(Feature::Ngg) && !target.has(Feature::AttributeRing),
        _ => target.has(Feature::AttributeRing),
    };
    let is_ngg = stage.pipeline != VertexPipeline::Legacy;
    let has_source = match stage.source {
        VertexSource::Draw | VertexSource::Tessellator(_) => is_ngg || stage.geometry.is_none(),
        VertexSource::GeometryRing => !is_ngg && stage.geometry.is_none(),
        VertexSource::Mesh(mesh) => {
            is_ngg
                && stage.geometry.is_none()
                && target.has(Feature::MeshShaders)
                && mesh.scratch_bytes <= MAX_MESH_SCRATCH_BYTES
        }
    };
    // A parameter of the primitive follows those of its vertices, of which there must be one.
    let has_room_for_id = match stage.pipeline {
        VertexPipeline::Legacy => true,
        VertexPipeline::Ngg => false,
        _ => matches!(stage.parameters[..], [_, .., Varying::PrimitiveId]),
    };
    let needs_id = stage.primitive_id_vgpr(target).is_some();
    refuse_unless(has_room_for_id || !needs_id, "this stage cannot export the primitive id there")?;
    let splits_patches = stage.source != VertexSource::Draw
        && stage.geometry.is_some_and(|it| it.group_per_invocation);
    let is_wrong = splits_patches && target.has(Quirk::NoGroupPerInvocationAfterTess);
    check_hazard(is_wrong, "NoGroupPerInvocationAfterTess", "run the geometry shader without NGG")?;
    let distances = stage.clip_distances.saturating_add(stage.cull_distances) as usize;
    let has_room = distances <= MAX_DISTANCES && stage.parameters.len() <= MAX_PARAMETERS;
    refuse_unless(
        has_pipeline && has_source && has_room,
        &format!("{target} lacks this vertex stage, or room for its outputs"),
    )
}
