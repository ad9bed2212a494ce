//! Receives the exports of a workgroup's waves, and checks their order and completeness.

use std::ops::Range;

use lanefold_isa::{ExportTarget, Feature, Message, Quirk, Target};
use lanefold_object::{self as object, VertexPipeline};

use super::export::{Export, ExportInstruction, require};
use super::group::{Group, MAX_GROUP};
use super::launcher::{Launcher, pack};
use super::mask::first_lanes;
use super::vertex::ORDERED_IDS;
use crate::fault::{Fault, Violation, check_hazard};
use crate::fixed_function::FixedFunction;
use crate::wave::{HALF_WAVE, SetBits, Wave};

const MAX_POSITIONS: usize = 4;
const NULL_PRIMITIVE: u32 = 1 << 31;

/// One position or parameter: for each channel, the value of each lane of a workgroup.
pub(super) type Output = [[u32; MAX_GROUP]; 4];

/// All that a group exported. What it did not is garbage.
pub(super) struct Outputs {
    pub(super) positions: Vec<Output>,
    pub(super) parameters: Vec<Output>,
    pub(super) primitives: Vec<Primitive>,
}

#[derive(Clone, Copy)]
pub(super) struct Primitive {
    /// The lanes of its vertices. A line or a point has fewer than three.
    pub(super) corners: [u8; 3],
    /// The lane that has its own parameters.
    pub(super) lane: u8,
    /// The second channel of its export, where a mesh shader gives its layer and the like.
    pub(super) attributes: u32,
}

/// What a workgroup is to export.
#[derive(Clone, Copy)]
pub(super) enum Expected<'a> {
    /// These vertices, and under NGG these primitives.
    Group(&'a Group),
    /// The vertices and primitives that it asks for, which are no more than these.
    AtMost([usize; 2]),
    /// Nothing, since its stream is not rasterized.
    Nothing,
}

/// The bits from one corner of a packed primitive to the next. The last is the edge flag.
pub(super) fn corner_bits(target: Target) -> u32 {
    if target.has(Feature::CompactNgg) { 9 } else { 10 }
}

/// What one wave has exported.
#[derive(Clone, Copy, Default)]
struct WaveExports {
    /// The lanes that have exported each position.
    positions: [u64; MAX_POSITIONS],
    positions_done: bool,
    /// The lanes that have exported a primitive, once there has been that export.
    primitives: Option<u64>,
}

/// How far a workgroup is with its turn at the counters of transform feedback.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Turn {
    Awaited,
    Held,
    Over,
}

pub(super) struct VertexExports<'a> {
    launcher: &'a Launcher<'a>,
    stage: &'a object::VertexStage,
    outputs: &'a mut Outputs,
    /// The number of the workgroup.
    number: u32,
    expected: Expected<'a>,
    /// How many vertices and primitives there are, once that is known.
    counts: Option<[usize; 2]>,
    /// Whether the first wave has yet to send `GS_ALLOC_REQ`.
    must_allocate: bool,
    /// Whether a barrier must still come before that message.
    needs_barrier: bool,
    turn: Turn,
    waves: [WaveExports; MAX_GROUP / HALF_WAVE],
    /// Both channels of each primitive's export, if the workgroup makes its own.
    primitives: Vec<[u32; 2]>,
}

impl<'a> VertexExports<'a> {
    pub(super) fn new(
        launcher: &'a Launcher<'a>,
        stage: &'a object::VertexStage,
        outputs: &'a mut Outputs,
        number: u32,
        expected: Expected<'a>,
    ) -> Self {
        let is_ngg = stage.pipeline != VertexPipeline::Legacy;
        let counts = match expected {
            Expected::Group(group) => {
                Some([group.ids.len(), if is_ngg { group.primitive_ids.len() } else { 0 }])
            }
            Expected::AtMost(_) => None,
            Expected::Nothing => Some([0; 2]),
        };
        let most_lanes = launcher.metadata.interface.group_lanes();
        let is_one_wave = most_lanes.is_some_and(|it| it <= launcher.metadata.wave.lanes());
        let takes_lock =
            is_ngg && !stage.streamout.is_empty() && !launcher.target.has(Feature::OrderedAdd);
        Self {
            launcher,
            stage,
            outputs,
            number,
            expected,
            counts,
            must_allocate: counts.is_none() || stage.pipeline == VertexPipeline::Ngg,
            needs_barrier: launcher.target.has(Quirk::BarrierBeforeAllocation) && !is_one_wave,
            turn: if takes_lock { Turn::Awaited } else { Turn::Over },
            waves: Default::default(),
            primitives: vec![[0; 2]; if counts.is_none() { MAX_GROUP } else { 0 }],
        }
    }

    /// Judges a workgroup whose waves have all ended, and lists its primitives.
    pub(super) fn complete(self, corners: usize) -> Result<(), Violation> {
        let counts @ [vertices, primitives] =
            self.counts.ok_or(Violation::Export("no wave sends GS_ALLOC_REQ"))?;
        (0..vertices.max(primitives).div_ceil(self.launcher.lanes))
            .try_for_each(|it| self.check_wave(it, counts))?;
        require(
            self.turn == Turn::Over,
            "the workgroup does not take its turn at the ordered counter",
        )?;
        let (target, list) = (self.launcher.target, &mut self.outputs.primitives);
        list.clear();
        if let Expected::Group(group) = self.expected {
            list.extend((0..group.primitive_ids.len()).map(|lane| {
                let places = group.primitive(lane);
                Primitive {
                    corners: [0, 1, 2].map(|it| places[it.min(corners - 1)]),
                    lane: lane as u8,
                    attributes: 0,
                }
            }));
        } else if let Expected::AtMost(_) = self.expected {
            let exported = self.primitives[..primitives].iter().enumerate();
            for (lane, &[packed, attributes]) in
                exported.filter(|(_, [it, _])| it & NULL_PRIMITIVE == 0)
            {
                let bits = corner_bits(target);
                let places = [0, 1, 2]
                    .map(|it| (packed >> (bits * it.min(corners as u32 - 1))) % (1 << (bits - 1)));
                require(
                    places.iter().all(|&it| (it as usize) < vertices),
                    "a primitive names a vertex that is not exported",
                )?;
                list.push(Primitive {
                    corners: places.map(|it| it as u8),
                    lane: lane as u8,
                    attributes,
                });
            }
            let hangs = list.is_empty() && target.has(Quirk::FullyCulledHang);
            check_hazard(hangs, "FullyCulledHang", "export one primitive, whose position is NaN")?;
        }
        Ok(())
    }

    fn index(&self, wave: &Wave) -> usize {
        wave.id.wrapping_sub(self.launcher.first_wave(self.number)) as usize
    }

    fn check_wave(&self, index: usize, counts: [usize; 2]) -> Result<(), Violation> {
        let [vertices, primitives] =
            counts.map(|total| first_lanes(self.launcher.share(index, total).len()));
        let wave = &self.waves[index];
        let positions = &wave.positions[..self.stage.position_exports() as usize];
        require(
            positions.iter().all(|lanes| lanes & vertices == vertices),
            "a vertex ends without one of its positions",
        )?;
        require(wave.positions_done || vertices == 0, "no position is marked done")?;
        require(wave.primitives.is_some() || primitives == 0, "no primitive is exported")?;
        require(
            wave.primitives.unwrap_or(0) & primitives == primitives,
            "a lane does not export its primitive",
        )
    }

    fn receive_primitives(
        &mut self,
        export: &Export<'_>,
        exec: u64,
        index: usize,
    ) -> Result<(), Violation> {
        let is_first = self.waves[index].primitives.replace(exec).is_none();
        require(export.done && is_first, "primitives are exported once, with done")?;
        let words = export.sources[0]
            .ok_or(Violation::Export("a primitive is exported without its corners"))?;
        if let Expected::Group(group) = self.expected {
            let own = self.launcher.share(index, group.primitive_ids.len());
            let packed =
                own.clone().map(|it| pack(group.primitive(it), corner_bits(self.launcher.target)));
            let is_whole = exec & first_lanes(own.len()) == first_lanes(own.len());
            return require(
                is_whole && packed.eq(words[..own.len()].iter().copied()),
                "a primitive is not exported unchanged",
            );
        }
        for lane in SetBits(exec) {
            self.primitives[index * self.launcher.lanes + lane] =
                [words[lane], export.sources[1].map_or(0, |it| it[lane])];
        }
        Ok(())
    }
}

fn record(export: &Export<'_>, exec: u64, output: &mut Output, lanes: Range<usize>) {
    let whole = exec.trailing_ones() as usize;
    for (channel, source) in output.iter_mut().zip(export.sources) {
        let (values, Some(source)) = (&mut channel[lanes.clone()], source) else { continue };
        values[..whole].copy_from_slice(&source[..whole]);
        SetBits(exec & !first_lanes(whole)).for_each(|lane| values[lane] = source[lane]);
    }
}

impl FixedFunction for VertexExports<'_> {
    fn export(&mut self, wave: &Wave, instruction: &ExportInstruction) -> Result<(), Fault> {
        let (export, exec, index) = (Export::new(wave, instruction), wave.exec(), self.index(wave));
        let lanes = self.launcher.share(index, MAX_GROUP);
        // The exports of the other waves wait for the first one's request.
        require(index != 0 || !self.must_allocate, "an export comes before GS_ALLOC_REQ")?;
        require(
            !matches!(self.expected, Expected::Nothing),
            "a stream that is not rasterized is exported",
        )?;
        match export.target {
            ExportTarget::Position(number) if u32::from(number) < self.stage.position_exports() => {
                let own = &mut self.waves[index];
                require(!own.positions_done, "a position follows the one marked done")?;
                own.positions_done = export.done;
                own.positions[usize::from(number)] |= exec;
                record(&export, exec, &mut self.outputs.positions[usize::from(number)], lanes);
            }
            ExportTarget::Parameter(number)
                if usize::from(number) < self.stage.parameters.len() =>
            {
                let has_ring = self.stage.pipeline == VertexPipeline::NggAttributeRing;
                require(!has_ring, "parameters must go to the attribute ring")?;
                record(&export, exec, &mut self.outputs.parameters[usize::from(number)], lanes);
            }
            ExportTarget::Primitive if self.stage.pipeline != VertexPipeline::Legacy => {
                self.receive_primitives(&export, exec, index)?;
            }
            _ => return Err(Violation::Export("the metadata does not declare this target").into()),
        }
        Ok(())
    }

    fn message(&mut self, wave: &Wave, message: Message) -> Result<(), Fault> {
        if message != Message::GS_ALLOC_REQ {
            return Err(Violation::Unimplemented("this message in a vertex shader").into());
        }
        require(!self.needs_barrier, "this chip needs a barrier before GS_ALLOC_REQ")?;
        let asked @ [vertices, primitives] =
            [wave.m0() as usize % (1 << 12), wave.m0() as usize >> 12];
        let is_right = match self.expected {
            Expected::AtMost([most_vertices, most_primitives]) => {
                vertices <= most_vertices && primitives <= most_primitives
            }
            Expected::Group(_) | Expected::Nothing => self.counts == Some(asked),
        };
        let reason = "only the first wave sends GS_ALLOC_REQ, once, and for the group's own counts";
        require(is_right && self.must_allocate && self.index(wave) == 0, reason)?;
        (self.must_allocate, self.counts) = (false, Some(asked));
        Ok(())
    }

    fn ordered_count(&mut self, wave: &Wave, releases: bool) -> Result<(), Fault> {
        require(
            wave.m0() == self.number % ORDERED_IDS,
            "m0 does not hold the workgroup's ordered id",
        )?;
        require(self.turn != Turn::Over, "the workgroup has no turn at the ordered counter left")?;
        self.turn = if releases { Turn::Over } else { Turn::Held };
        Ok(())
    }

    fn barrier(&mut self) {
        self.needs_barrier = false;
    }

    fn finish(&mut self, wave: &Wave) -> Result<(), Fault> {
        Ok(self.counts.map_or(Ok(()), |counts| self.check_wave(self.index(wave), counts))?)
    }
}
