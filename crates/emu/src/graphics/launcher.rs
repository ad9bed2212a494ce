//! What the launches of all hardware stages before the rasterizer have in common.
//!
//! `docs/abi-vulkan.md` lists the registers that their waves start with.

use std::iter;
use std::ops::Range;

use lanefold_isa::{Feature, Target};
use lanefold_object::{Geometry, Metadata, VertexPipeline};

use super::draw::Shader;
use super::group::{Group, GroupLimits, MAX_GROUP};
use crate::device::Device;
use crate::fault::{Fault, Violation};
use crate::garbage;
use crate::runner::{GroupShape, Runner};
use crate::user_sgprs::UserSgprs;
use crate::wave::Wave;
use crate::worker::Worker;

/// A workgroup's offset in each ring. It is not zero, so that it must be added.
pub(super) const RING_OFFSET: u32 = 1536;

/// The SGPRs of a merged stage that describe the wave, and that give the off-chip ring's offset to an
/// evaluation shader.
const WAVE_INFO: usize = 3;
const MERGED_OFFCHIP: usize = 4;

const MAX_INVOCATIONS: u32 = 32;
const MAX_INPUT_VERTICES: u32 = 6;

/// What the ids of a group's vertices stand for.
#[derive(Clone, Copy)]
pub(super) enum Feed<'a> {
    /// Vertices of the draw.
    Draw,
    /// These points of the tessellator's: U, V, the patch's place in its workgroup, and its id.
    Tessellator(&'a [[u32; 4]]),
    /// Offsets in the ring of the GS stage, of vertices of this stream.
    Ring(u8),
}

/// Takes the groups that a stage makes for the next.
pub(super) type Next<'a> = dyn FnMut(&mut Worker<'_>, &Group, Feed<'_>) -> Result<(), Fault> + 'a;

/// The program of a hardware stage, checked against the device.
pub(super) struct Launcher<'a> {
    pub(super) target: Target,
    pub(super) metadata: &'a Metadata,
    /// The lanes of a wave.
    pub(super) lanes: usize,
    /// The most waves in a workgroup.
    max_waves: usize,
    shape: GroupShape<'a>,
    user_sgprs: UserSgprs,
}

impl<'a> Launcher<'a> {
    /// For workgroups of up to `group_lanes` lanes.
    pub(super) fn new(
        device: &Device,
        shader: Shader<'a>,
        group_lanes: usize,
    ) -> Result<Self, Violation> {
        let metadata = shader.program.metadata();
        refuse_unless(
            (1..=MAX_GROUP).contains(&group_lanes),
            "a workgroup has from 1 to 256 lanes",
        )?;
        if let Some(missing) = metadata.interface.inferred.first() {
            return Err(Violation::Launch(format!(
                "this stage was compiled without its {missing} shader"
            )));
        }
        let lanes = metadata.wave.lanes() as usize;
        let max_waves = group_lanes.div_ceil(lanes);
        let shape = GroupShape::new(device, shader.program, max_waves)?;
        let user_sgprs = UserSgprs::new(metadata, shader.user_data)?;
        Ok(Self { target: device.target, metadata, lanes, max_waves, shape, user_sgprs })
    }

    pub(super) fn runner(&self) -> Runner<'a> {
        Runner::new(self.shape)
    }

    /// The id of the first wave of the workgroup with this number.
    pub(super) fn first_wave(&self, group: u32) -> u32 {
        group.wrapping_mul(self.max_waves as u32)
    }

    /// Starts the waves that a workgroup's `lanes` lanes need. `fill` gets each with its number.
    pub(super) fn start(
        &self,
        runner: &mut Runner<'_>,
        worker: &mut Worker<'_>,
        group: u32,
        lanes: usize,
        mut fill: impl FnMut(&mut Wave, usize),
    ) -> Result<(), Violation> {
        for index in 0..lanes.div_ceil(self.lanes) {
            worker.count_work(self.shape.launch_cost())?;
            let wave = runner.start(self.first_wave(group).wrapping_add(index as u32));
            self.user_sgprs.load(wave);
            fill(wave, index);
        }
        Ok(())
    }

    /// Which of a workgroup's `total` vertices, or primitives, its wave number `index` has.
    pub(super) fn share(&self, index: usize, total: usize) -> Range<usize> {
        (index * self.lanes).min(total)..((index + 1) * self.lanes).min(total)
    }

    /// Fills the SGPRs that follow the user data.
    pub(super) fn load_system_sgprs(&self, wave: &mut Wave, skipped: u32, words: &[u32]) {
        wave.preload(Some(self.metadata.interface.first_system_sgpr() + skipped), words);
    }

    /// Tells a wave of a merged stage how many lanes it has for each half. It must set exec itself.
    pub(super) fn load_wave_info(
        &self,
        wave: &mut Wave,
        index: usize,
        totals: [usize; 2],
        others: u32,
    ) {
        let [first, second] = totals.map(|total| self.share(index, total).len() as u32);
        wave.sgprs[WAVE_INFO] = first | second << 8 | others << 16;
        wave.set_exec(garbage::WORDS[0].into());
    }

    /// Gives the wave number `index` of the VS, ES or merged GS stage its share of a group's vertices.
    pub(super) fn load_vertices(
        &self,
        wave: &mut Wave,
        index: usize,
        group: &Group,
        feed: Feed<'_>,
    ) {
        let has = |feature| self.target.has(feature);
        let is_merged = self.metadata.interface.is_merged();
        let (first, pipeline) = match is_merged {
            true => (if has(Feature::CompactNgg) { 3 } else { 5 }, VertexPipeline::Ngg),
            false => (0, VertexPipeline::Legacy),
        };
        let filled = self.metadata.registers.vertex_vgprs(pipeline) as usize;
        let ids = &group.ids[self.share(index, group.ids.len())];
        if let Feed::Tessellator(points) = feed {
            let column = |word: usize| ids.iter().map(move |&id| points[id as usize][word]);
            (0..=filled).for_each(|word| load_lanes(wave, first + word, column(word)));
            return wave.preload(is_merged.then_some(MERGED_OFFCHIP as u32), &[RING_OFFSET]);
        }
        load_lanes(wave, first, ids.iter().copied());
        let instance = if has(Feature::Ngg) && !has(Feature::CompactNgg) { 3 } else { 1 };
        if instance <= filled && matches!(feed, Feed::Draw) {
            load_lanes(wave, first + instance, iter::repeat_n(group.instance, ids.len()));
        }
    }

    /// Gives each lane of a merged GS stage's wave a primitive of the group, and an invocation.
    pub(super) fn load_primitives(
        &self,
        wave: &mut Wave,
        group: &Group,
        lanes: impl Iterator<Item = (usize, u32)>,
    ) {
        let is_compact = self.target.has(Feature::CompactNgg);
        let filled = match self.metadata.registers.primitive_vgprs() {
            3 => 4,
            count => count as usize,
        };
        for (lane, (primitive, invocation)) in lanes.enumerate() {
            let (places, id) = (group.primitive(primitive), group.primitive_ids[primitive]);
            let packed = |range: Range<usize>, bits| {
                pack(places.iter().take(range.end).skip(range.start), bits)
            };
            let words: &[u32] = match is_compact {
                true => &[packed(0..3, 9) | invocation << 27, id, packed(3..6, 9)],
                false => &[packed(0..2, 16), packed(2..4, 16), id, invocation, packed(4..6, 16)],
            };
            for (vgpr, &word) in words.iter().enumerate().take(filled + 1) {
                wave.vgprs[vgpr][lane] = word;
            }
        }
    }
}

/// The groups that a geometry shader asks for, if the hardware has such.
pub(super) fn geometry_limits(geometry: Geometry) -> Result<GroupLimits, Violation> {
    let Geometry {
        input_vertices,
        invocations,
        corners,
        max_vertices,
        group_vertices,
        group_primitives,
        ..
    } = geometry;
    let exists = (1..=MAX_INPUT_VERTICES).contains(&input_vertices)
        && (1..=MAX_INVOCATIONS).contains(&invocations)
        && (1..=3).contains(&corners)
        && max_vertices <= MAX_GROUP as u32
        && (input_vertices..=MAX_GROUP as u32).contains(&group_vertices)
        && (1..=MAX_GROUP as u32).contains(&group_primitives);
    refuse_unless(exists, "the geometry shader's counts are beyond the hardware's")?;
    let [vertices, primitives, size] =
        [group_vertices, group_primitives, input_vertices].map(|it| it as usize);
    Ok(GroupLimits { vertices, primitives, size, shares_vertices: true })
}

/// Places among a group's vertices, each in `bits` bits.
pub(super) fn pack<'a>(places: impl IntoIterator<Item = &'a u8>, bits: u32) -> u32 {
    (0..).zip(places).fold(0, |word, (index, &place)| word | u32::from(place) << (index * bits))
}

pub(super) fn load_lanes(wave: &mut Wave, vgpr: usize, values: impl IntoIterator<Item = u32>) {
    wave.vgprs[vgpr].iter_mut().zip(values).for_each(|(lane, value)| *lane = value);
}

pub(super) fn refuse_unless(holds: bool, reason: &str) -> Result<(), Violation> {
    if holds { Ok(()) } else { Err(Violation::Launch(reason.into())) }
}

/// Gives the thread `bytes` of garbage at [`RING_OFFSET`] in the ring at `address`.
pub(super) fn reset_ring(
    worker: &mut Worker<'_>,
    address: u64,
    bytes: usize,
) -> Result<(), Violation> {
    worker.memory.map_private(address, RING_OFFSET as usize + bytes.max(size_of::<u32>()))?;
    worker.memory.span(address + u64::from(RING_OFFSET), bytes)?.fill(&garbage::BYTES);
    worker.count_work(bytes as u64 / 512)
}
