//! The ES and GS stages without NGG.
//!
//! A GS wave stores its vertices to a ring, and sends a message for each. From those messages alone
//! the hardware knows the strips, and launches the copy shader for their vertices.

use lanefold_isa::{Feature, Message};
use lanefold_object::{Geometry, Ring, Stage, StreamoutBuffer, VertexSource};

use super::draw::Shader;
use super::export::require;
use super::group::{Gatherer, Group, GroupLimits};
use super::launcher::{
    Feed, Launcher, Next, RING_OFFSET, geometry_limits, load_lanes, refuse_unless, reset_ring,
};
use super::mask::first_lanes;
use super::state::ProvokingVertex;
use super::statistics::DrawStatistics;
use super::topology::Topology;
use crate::device::Device;
use crate::fault::{Fault, Violation};
use crate::fixed_function::{Compute, FixedFunction};
use crate::memory::Memory;
use crate::runner::Runner;
use crate::wave::{MAX_LANES, Wave};
use crate::worker::Worker;

const STREAMS: usize = StreamoutBuffer::COUNT;
/// The lanes whose words the ring to the copy shader interleaves.
const INTERLEAVED_LANES: u32 = 16;
/// The most words that a ring has for one lane, in each stream.
const MAX_LANE_WORDS: u64 = 4095;
const WORD: u32 = 4;

pub(super) struct GeometryStage<'a> {
    pub(super) source: VertexSource,
    pub(super) geometry: Geometry,
    limits: GroupLimits,
    /// The ES stage, and the words of each of its vertices.
    export: Option<(Launcher<'a>, u32)>,
    launcher: Launcher<'a>,
    /// The words that a lane has in the ring for each stream.
    lane_words: [u32; STREAMS],
}

impl<'a> GeometryStage<'a> {
    pub(super) fn new(
        device: &Device,
        export: Option<Shader<'a>>,
        shader: Shader<'a>,
    ) -> Result<Self, Violation> {
        let metadata = shader.program.metadata();
        let Stage::Geometry(stage) = &metadata.interface.stage else {
            unreachable!("the stages are sorted")
        };
        let (geometry, limits, mut source) =
            (stage.geometry, geometry_limits(stage.geometry)?, stage.source);
        let lanes = limits.vertices.max(limits.primitives * geometry.invocations as usize);
        let launcher = Launcher::new(device, shader, lanes)?;
        let export = export.map(|shader| {
            let Stage::Export(stage) = &shader.program.metadata().interface.stage else {
                unreachable!("the stages are sorted");
            };
            source = stage.source;
            refuse_unless(
                u64::from(stage.vertex_words) <= MAX_LANE_WORDS,
                "a vertex is too large for its ring",
            )?;
            Ok::<_, Violation>((Launcher::new(device, shader, lanes)?, stage.vertex_words))
        });
        let export = export.transpose()?;
        let is_merged = device.target.has(Feature::MergedStages);
        let is_whole = metadata.interface.is_merged() == is_merged && export.is_none() == is_merged;
        refuse_unless(
            is_whole,
            "the ES stage is apart up to GFX8, and in the GS stage from then on",
        )?;
        refuse_unless(
            device.target.has(Feature::LegacyVertex),
            "this chip runs geometry shaders only as NGG",
        )?;
        refuse_unless(launcher.lanes == MAX_LANES, "without NGG the GS stage has only wave64")?;
        let words =
            stage.stream_words.map(|words| u64::from(words) * u64::from(geometry.max_vertices));
        refuse_unless(
            words.iter().all(|&it| it <= MAX_LANE_WORDS),
            "a stream is too large for its ring",
        )?;
        Ok(Self {
            source,
            geometry,
            limits,
            export,
            launcher,
            lane_words: words.map(|it| it as u32),
        })
    }

    pub(super) fn group_limits(&self) -> GroupLimits {
        self.limits
    }

    /// The words of the ring before a stream of the workgroup's wave number `index`.
    fn ring_words(&self, index: usize, stream: usize) -> u32 {
        let before =
            |stream: usize| MAX_LANES as u32 * self.lane_words[..stream].iter().sum::<u32>();
        RING_OFFSET / WORD + index as u32 * before(STREAMS) + before(stream)
    }

    /// The copy shader's vertex id for a lane's vertex: the offset of its first word.
    fn vertex_id(&self, lane: usize, stream: usize, vertex: u32) -> u32 {
        let own = (lane % MAX_LANES) as u32;
        let row = own / INTERLEAVED_LANES * self.lane_words[stream] + vertex;
        self.ring_words(lane / MAX_LANES, stream)
            + row * INTERLEAVED_LANES
            + own % INTERLEAVED_LANES
    }

    fn fill(&self, wave: &mut Wave, index: usize, group: &Group, feed: Feed<'_>) {
        let (launcher, invocations) = (&self.launcher, self.geometry.invocations as usize);
        let totals @ [vertices, total] = [group.ids.len(), group.primitive_ids.len() * invocations];
        let lanes = launcher
            .share(index, total)
            .map(|lane| (lane / invocations, (lane % invocations) as u32));
        let (offset, id) = (WORD * self.ring_words(index, 0), wave_id(wave));
        let Some((_, vertex_words)) = self.export else {
            let waves = vertices.max(total).div_ceil(MAX_LANES);
            launcher.load_vertices(wave, index, group, feed);
            launcher.load_primitives(wave, group, lanes);
            launcher.load_wave_info(wave, index, totals, id | (index << 8 | waves << 12) as u32);
            return wave.sgprs[2] = offset;
        };
        let in_ring = |place: u8| {
            let (wave, lane) =
                (u32::from(place) / MAX_LANES as u32, u32::from(place) % MAX_LANES as u32);
            RING_OFFSET / WORD + wave * MAX_LANES as u32 * vertex_words + lane
        };
        for (corner, vgpr) in [0, 1, 3, 4, 5, 6].into_iter().enumerate().take(self.limits.size) {
            load_lanes(
                wave,
                vgpr,
                lanes.clone().map(|(it, _)| in_ring(group.primitive(it)[corner])),
            );
        }
        load_lanes(wave, 2, lanes.clone().map(|(primitive, _)| group.primitive_ids[primitive]));
        load_lanes(wave, 7, lanes.clone().map(|(_, invocation)| invocation));
        launcher.load_system_sgprs(wave, 0, &[offset, id]);
        wave.set_exec(first_lanes(lanes.len()));
    }
}

/// What a wave must name itself by in its messages.
fn wave_id(wave: &Wave) -> u32 {
    wave.id.wrapping_add(7) % 256
}

pub(super) struct GeometryWaves<'a> {
    shader: &'a GeometryStage<'a>,
    export: Option<Runner<'a>>,
    runner: Runner<'a>,
    /// Gathers primitives for the copy shader.
    copies: Gatherer,
    provoking_vertex: ProvokingVertex,
    pub(super) statistics: DrawStatistics,
}

impl<'a> GeometryWaves<'a> {
    pub(super) fn new(
        shader: &'a GeometryStage<'a>,
        copies: GroupLimits,
        provoking_vertex: ProvokingVertex,
    ) -> Self {
        let (export, runner) =
            (shader.export.as_ref().map(|(it, _)| it.runner()), shader.launcher.runner());
        let (copies, statistics) = (Gatherer::new(copies), DrawStatistics::default());
        Self { shader, export, runner, copies, provoking_vertex, statistics }
    }

    /// Runs a workgroup, and has `copy` run the copy shader for all that it emits.
    pub(super) fn shade(
        &mut self,
        worker: &mut Worker<'_>,
        group: &Group,
        feed: Feed<'_>,
        copy: &mut Next<'_>,
    ) -> Result<(), Fault> {
        let shader @ GeometryStage { launcher, geometry, limits, .. } = self.shader;
        let invocations = group.primitive_ids.len() * geometry.invocations as usize;
        let lanes = if self.run_export_stage(worker, group, feed)? {
            invocations
        } else {
            invocations.max(group.ids.len())
        };
        let waves = (limits.primitives * geometry.invocations as usize).div_ceil(MAX_LANES);
        let bytes = WORD * shader.ring_words(waves, 0) - RING_OFFSET;
        reset_ring(worker, Memory::ring(Ring::GsVsRead), bytes as usize)?;
        launcher.start(&mut self.runner, worker, group.number, lanes, |wave, index| {
            shader.fill(wave, index, group, feed)
        })?;
        let mut messages = Messages {
            first_wave: launcher.first_wave(group.number),
            max_vertices: geometry.max_vertices,
            strips: vec![Default::default(); invocations],
            done: 0,
        };
        self.runner.run(worker, &mut messages)?;
        self.statistics.geometry_invocations += invocations as u64;
        (0..STREAMS).try_for_each(|stream| self.copy(worker, stream, &messages.strips, copy))
    }

    /// Runs the ES stage's waves, and says whether there is such a stage.
    fn run_export_stage(
        &mut self,
        worker: &mut Worker<'_>,
        group: &Group,
        feed: Feed<'_>,
    ) -> Result<bool, Fault> {
        let Some(((launcher, words), runner)) =
            self.shader.export.as_ref().zip(self.export.as_mut())
        else {
            return Ok(false);
        };
        let wave_bytes = WORD * words * MAX_LANES as u32;
        let bytes = self.shader.limits.vertices.div_ceil(MAX_LANES) * wave_bytes as usize;
        reset_ring(worker, Memory::ring(Ring::EsGsRead), bytes)?;
        launcher.start(runner, worker, group.number, group.ids.len(), |wave, index| {
            launcher.load_vertices(wave, index, group, feed);
            let is_evaluation = matches!(feed, Feed::Tessellator(_));
            launcher.load_system_sgprs(wave, 0, &[RING_OFFSET]);
            launcher.load_system_sgprs(
                wave,
                2 * u32::from(is_evaluation),
                &[RING_OFFSET + index as u32 * wave_bytes],
            );
            wave.set_exec(first_lanes(launcher.share(index, group.ids.len()).len()));
        })?;
        runner.run(worker, &mut Compute).map(|()| true)
    }

    fn copy(
        &mut self,
        worker: &mut Worker<'_>,
        stream: usize,
        strips: &[[Strips; STREAMS]],
        copy: &mut Next<'_>,
    ) -> Result<(), Fault> {
        let corners = self.shader.geometry.corners;
        let topology = [Topology::PointList, Topology::LineStrip, Topology::TriangleStrip]
            [corners as usize - 1];
        let mut hand_on = |gatherer: &mut Gatherer| {
            gatherer.take(0).map_or(Ok(()), |group| copy(worker, &group, Feed::Ring(stream as u8)))
        };
        let vertices = &mut [0; 3][..corners as usize];
        for (lane, strips) in strips.iter().enumerate() {
            for (start, end) in strips[stream].iter() {
                let count = topology.primitives(end - start, corners);
                self.statistics.geometry_primitives += u64::from(count);
                for number in 0..count {
                    if self.copies.is_full() {
                        hand_on(&mut self.copies)?;
                    }
                    topology.assemble(number, count, self.provoking_vertex, vertices);
                    vertices
                        .iter_mut()
                        .for_each(|it| *it = self.shader.vertex_id(lane, stream, start + *it));
                    self.copies.add(0, vertices);
                }
            }
        }
        hand_on(&mut self.copies)
    }
}

/// What one lane has emitted to one stream.
#[derive(Clone, Default)]
struct Strips {
    vertices: u32,
    /// How many vertices there were at each cut.
    cuts: Vec<u32>,
}

impl Strips {
    /// Where each strip starts and ends.
    fn iter(&self) -> impl Iterator<Item = (u32, u32)> {
        let cuts = self.cuts.iter().copied();
        [0].into_iter().chain(cuts.clone()).zip(cuts.chain([self.vertices]))
    }
}

struct Messages {
    first_wave: u32,
    max_vertices: u32,
    /// By lane of the workgroup.
    strips: Vec<[Strips; STREAMS]>,
    /// A bit for each wave that has sent `GS_DONE`.
    done: u32,
}

impl FixedFunction for Messages {
    fn message(&mut self, wave: &Wave, message: Message) -> Result<(), Fault> {
        let index = wave.id.wrapping_sub(self.first_wave) as usize;
        require(wave.m0() == wave_id(wave), "m0 does not hold the id of the GS wave")?;
        require(self.done >> index & 1 == 0, "a message follows GS_DONE")?;
        if message == Message::GS_DONE {
            self.done |= 1 << index;
            return Ok(());
        }
        let is_about =
            |stream: &u8| [Message::gs_emit(*stream), Message::gs_cut(*stream)].contains(&message);
        let stream = (0..STREAMS as u8)
            .find(is_about)
            .ok_or(Violation::Unimplemented("this message in the GS stage"))?;
        require(wave.exec() != 0, "a message about vertices is sent with no lane active")?;
        for lane in wave.active_lanes() {
            let idle = Violation::Export("a lane that has no primitive sends a message");
            let strips = &mut self.strips.get_mut(index * MAX_LANES + lane).ok_or(idle)?
                [usize::from(stream)];
            if message == Message::gs_emit(stream) {
                require(
                    strips.vertices < self.max_vertices,
                    "a lane emits more vertices than declared",
                )?;
                strips.vertices += 1;
            } else if strips.cuts.last() != Some(&strips.vertices) {
                strips.cuts.push(strips.vertices);
            }
        }
        Ok(())
    }

    fn finish(&mut self, wave: &Wave) -> Result<(), Fault> {
        let is_done = self.done >> wave.id.wrapping_sub(self.first_wave) & 1 != 0;
        Ok(require(is_done, "a GS wave ends without GS_DONE")?)
    }
}
