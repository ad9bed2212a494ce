//! The LS and HS stages, and the tessellator's reading of what they leave.
//!
//! Up to GFX8 a workgroup's LS waves run to their ends, and its HS waves then get their LDS. From
//! GFX9 on each wave has lanes for both.

use lanefold_isa::{Feature, Quirk};
use lanefold_object::{
    self as object, Domain, Ring, Stage, Tessellator, VertexPipeline, VertexSource,
};

use super::assembly::InputAssembler;
use super::draw::Shader;
use super::group::Gatherer;
use super::launcher::{Feed, Launcher, Next, RING_OFFSET, load_lanes, refuse_unless, reset_ring};
use super::mask::first_lanes;
use super::state::RenderState;
use super::statistics::DrawStatistics;
use super::tessellator::{Levels, tessellate};
use crate::device::Device;
use crate::fault::{Fault, Violation, check_hazard};
use crate::fixed_function::Compute;
use crate::memory::Memory;
use crate::runner::Runner;
use crate::wave::Wave;
use crate::worker::Worker;

const MAX_PATCH_VERTICES: u32 = 32;
/// A workgroup's block of the off-chip ring.
const OFFCHIP_BYTES: u64 = 32 << 10;
/// Says that the factors after it are each patch's own.
const CONTROL_WORD: u32 = 0x8000_0000;
/// Where the factors start in their ring. It differs from the other ring's offset.
const FACTOR_OFFSET: u32 = RING_OFFSET + 64;
const WORD: usize = size_of::<u32>();

pub(super) struct HullStage<'a> {
    pub(super) stage: &'a object::HullStage,
    local: Option<Launcher<'a>>,
    hull: Launcher<'a>,
}

impl<'a> HullStage<'a> {
    pub(super) fn new(
        device: &Device,
        local: Option<Shader<'a>>,
        hull: Shader<'a>,
    ) -> Result<Self, Violation> {
        let interface = &hull.program.metadata().interface;
        let Stage::Hull(stage) = &interface.stage else { unreachable!("the stages are sorted") };
        let lanes = interface.group_lanes().unwrap_or(0) as usize;
        let hull = Launcher::new(device, hull, lanes)?;
        let local = local.map(|it| Launcher::new(device, it, lanes)).transpose()?;
        let is_merged = device.target.has(Feature::MergedStages);
        let is_whole = interface.is_merged() == is_merged && local.is_none() == is_merged;
        refuse_unless(
            is_whole,
            "the LS stage is apart up to GFX8, and in the HS stage from then on",
        )?;
        let shares_lds =
            local.as_ref().is_none_or(|it| it.metadata.interface.lds_bytes == interface.lds_bytes);
        refuse_unless(shares_lds, "the LS and HS stages differ on their LDS")?;
        let sizes = [stage.input_vertices, stage.output_vertices];
        refuse_unless(
            sizes.iter().all(|it| (1..=MAX_PATCH_VERTICES).contains(it)),
            "a patch has from 1 to 32 vertices",
        )?;
        let bytes = u64::from(stage.patches) * u64::from(stage.patch_bytes);
        refuse_unless(
            bytes <= OFFCHIP_BYTES,
            "the patches do not fit in a block of the off-chip ring",
        )?;
        let has_several_waves = lanes > hull.lanes;
        let workaround = "keep to as many patches as fit in one wave";
        check_hazard(
            has_several_waves && device.target.has(Quirk::OneWaveHull),
            "OneWaveHull",
            workaround,
        )?;
        Ok(Self { stage, local, hull })
    }
}

pub(super) struct HullWaves<'a> {
    shader: &'a HullStage<'a>,
    tessellator: Tessellator,
    local: Option<Runner<'a>>,
    hull: Runner<'a>,
    /// The number of the next workgroup.
    group: u32,
    /// The vertex id and the instance of each of the workgroup's vertices.
    vertices: Vec<[u32; 2]>,
    patch_ids: Vec<u32>,
    pub(super) statistics: DrawStatistics,
}

impl<'a> HullWaves<'a> {
    /// `next` is where the stage after it gets its vertices.
    pub(super) fn new(shader: &'a HullStage<'a>, next: VertexSource, state: &RenderState) -> Self {
        let VertexSource::Tessellator(mut tessellator) = next else {
            unreachable!("the chain is checked")
        };
        tessellator.clockwise ^= state.lower_left_domain;
        let (local, hull) = (shader.local.as_ref().map(Launcher::runner), shader.hull.runner());
        let (vertices, patch_ids, statistics) = Default::default();
        Self { shader, tessellator, local, hull, group: 0, vertices, patch_ids, statistics }
    }

    /// Runs a workgroup for the next patches, and says whether there were any.
    pub(super) fn shade(
        &mut self,
        worker: &mut Worker<'_>,
        assembler: &mut InputAssembler,
    ) -> Result<bool, Fault> {
        let HullStage { stage, local, hull } = self.shader;
        self.gather(assembler);
        if self.patch_ids.is_empty() {
            return Ok(false);
        }
        let factor_bytes = WORD * (1 + stage.patches as usize * self.factor_count());
        reset_ring(
            worker,
            Memory::ring(Ring::TessFactors),
            (FACTOR_OFFSET - RING_OFFSET) as usize + factor_bytes,
        )?;
        reset_ring(
            worker,
            Memory::ring(Ring::Offchip),
            (stage.patches * stage.patch_bytes) as usize,
        )?;

        let (vertices, patch_ids) = (&self.vertices, &self.patch_ids);
        let totals @ [_, invocations] =
            [vertices.len(), patch_ids.len() * stage.output_vertices as usize];
        if let Some((launcher, runner)) = local.as_ref().zip(self.local.as_mut()) {
            launcher.start(runner, worker, self.group, vertices.len(), |wave, index| {
                load_vertices(launcher, wave, index, vertices, 0);
                wave.set_exec(first_lanes(launcher.share(index, vertices.len()).len()));
            })?;
            runner.run(worker, &mut Compute)?;
            self.hull.inherit_lds(runner);
        }
        let lanes = if local.is_some() { invocations } else { invocations.max(vertices.len()) };
        hull.start(&mut self.hull, worker, self.group, lanes, |wave, index| {
            let (own, size) = (hull.share(index, invocations), stage.output_vertices as usize);
            load_lanes(wave, 0, own.clone().map(|lane| patch_ids[lane / size]));
            load_lanes(
                wave,
                1,
                own.clone().map(|lane| (lane / size) as u32 | ((lane % size) as u32) << 8),
            );
            if local.is_some() {
                hull.load_system_sgprs(wave, 0, &[RING_OFFSET, FACTOR_OFFSET]);
                return wave.set_exec(first_lanes(own.len()));
            }
            let is_shifted = own.is_empty() && hull.target.has(Quirk::LsVgprInit);
            load_vertices(hull, wave, index, vertices, if is_shifted { 0 } else { 2 });
            hull.load_wave_info(wave, index, totals, u32::MAX);
            (wave.sgprs[2], wave.sgprs[4]) = (RING_OFFSET, FACTOR_OFFSET);
            wave.preload(
                hull.target.has(Feature::AttributeRing).then_some(5),
                &[index as u32 | u32::MAX << 3],
            );
        })?;
        self.hull.run(worker, &mut Compute)?;
        self.group = self.group.wrapping_add(1);
        Ok(true)
    }

    /// A workgroup's patches may be of several instances.
    fn gather(&mut self, assembler: &mut InputAssembler) {
        let counts_on = self.shader.hull.target.has(Quirk::PatchIdAcrossInstances);
        self.vertices.clear();
        self.patch_ids.clear();
        while self.patch_ids.len() < self.shader.stage.patches as usize && assembler.has_next() {
            let (instance, (id, vertices)) = (assembler.instance, assembler.next_primitive());
            self.vertices.extend(vertices.iter().map(|&id| [id, instance]));
            self.patch_ids
                .push(self.patch_ids.last().filter(|_| counts_on).map_or(id, |last| last + 1));
        }
        self.statistics.vertex_invocations += self.vertices.len() as u64;
        self.statistics.patches += self.patch_ids.len() as u64;
    }

    /// Divides the workgroup's patches, and hands their primitives on.
    pub(super) fn tessellate(
        &mut self,
        worker: &mut Worker<'_>,
        gatherer: &mut Gatherer,
        next: &mut Next<'_>,
    ) -> Result<(), Fault> {
        let (mut points, size) = (Vec::new(), self.tessellator.corners() as usize);
        let mut hand_on =
            |worker: &mut Worker<'_>, gatherer: &mut Gatherer, points: &[[u32; 4]]| {
                let Some(group) = gatherer.take(0) else { return Ok(()) };
                self.statistics.evaluation_invocations += group.ids.len() as u64;
                next(worker, &group, Feed::Tessellator(points))
            };
        for (place, &id) in (0..).zip(&self.patch_ids) {
            let has_control_word = self.shader.hull.target.has(Feature::TessControlWord);
            let levels = read_levels(worker, self.tessellator.domain, has_control_word, place)?;
            let (mesh, first) = (tessellate(self.tessellator, levels), points.len() as u32);
            worker.count_work(mesh.indices.len() as u64)?;
            points.extend(mesh.points.iter().map(|[u, v]| [u.to_bits(), v.to_bits(), place, id]));
            let ids: Vec<_> = mesh.indices.iter().map(|index| first + index).collect();
            for primitive in ids.chunks(size) {
                if gatherer.is_full() {
                    hand_on(worker, gatherer, &points)?;
                }
                gatherer.add(id, primitive);
            }
        }
        hand_on(worker, gatherer, &points)
    }

    fn factor_count(&self) -> usize {
        self.tessellator.domain.factors().iter().sum::<u32>() as usize
    }
}

/// Gives a wave its share of the vertices, from the VGPR `first` on.
fn load_vertices(
    launcher: &Launcher<'_>,
    wave: &mut Wave,
    index: usize,
    vertices: &[[u32; 2]],
    first: usize,
) {
    let (has, metadata) = (|feature| launcher.target.has(feature), launcher.metadata);
    let filled = match metadata.interface.is_merged() {
        true => metadata.registers.local_vgprs(),
        false => metadata.registers.vertex_vgprs(VertexPipeline::Legacy),
    };
    let own = launcher.share(index, vertices.len());
    load_lanes(wave, first, own.clone().map(|lane| vertices[lane][0]));
    if filled >= 1 && !has(Feature::AttributeRing) {
        load_lanes(wave, first + 1, own.clone().map(|lane| lane as u32));
    }
    let instance = if has(Feature::CompactNgg) { 1 } else { 2 + u32::from(has(Feature::Ngg)) };
    if filled >= instance {
        load_lanes(wave, first + instance as usize, own.map(|lane| vertices[lane][1]));
    }
}

fn read_levels(
    worker: &mut Worker<'_>,
    domain: Domain,
    has_control_word: bool,
    patch: u32,
) -> Result<Levels, Violation> {
    let start = Memory::ring(Ring::TessFactors) + u64::from(FACTOR_OFFSET);
    let mut word = |index: u32| {
        Ok::<_, Violation>(worker.memory.span(start + 4 * u64::from(index), WORD)?.load() as u32)
    };
    if has_control_word && word(0)? != CONTROL_WORD {
        return Err(Violation::Export("the tessellation factors lack their control word"));
    }
    let ([outer, inner], mut levels) = (domain.factors(), Levels::default());
    let places =
        levels.outer[..outer as usize].iter_mut().chain(&mut levels.inner[..inner as usize]);
    for (index, level) in (u32::from(has_control_word) + patch * (outer + inner)..).zip(places) {
        *level = f32::from_bits(word(index)?);
    }
    if domain == Domain::Isolines {
        levels.outer.swap(0, 1);
    }
    Ok(levels)
}
