//! Pixel waves: launches one for some quads, and serves it while it runs.
//!
//! Helper lanes are real: a quad's uncovered pixels get their inputs like the others, but start
//! with exec off, so they run only if the code turns them on.

use lanefold_isa::{Feature, Message, Quirk, Target};
use lanefold_object::{FragmentStage, Stage};

use super::draw::{Draw, Shader};
use super::export::{Export, ExportInstruction};
use super::interpolate::Interpolation;
use super::mask::first_lanes;
use super::ordering::Ordering;
use super::pixel_export::PixelExports;
use super::pixel_input::InputLoader;
use super::quad::{QUAD, Quad, SampleLanes, any_sample};
use super::shading_rate::{BlockRates, ShadingRate};
use super::state::ProvokingVertex;
use crate::device::Device;
use crate::fault::{Fault, Violation};
use crate::fixed_function::FixedFunction;
use crate::runner::{GroupShape, Runner};
use crate::user_sgprs::UserSgprs;
use crate::wave::Wave;
use crate::worker::Worker;

/// Where the wave's attributes lie in LDS. Any value that garbage is unlikely to hit will do.
const ATTRIBUTE_OFFSET: u32 = 0x0180;

/// In the primitive mask: every sample of every quad is covered.
const COVERED: u32 = 1 << 31;

/// A fragment shader, checked against the device.
pub(super) struct PixelStage<'a> {
    pub(super) stage: &'a FragmentStage,
    pub(super) writes_memory: bool,
    pub(super) per_sample: bool,
    /// How many quads fill a wave.
    pub(super) quads: usize,
    /// If fragments may be coarse, what decides that for each block.
    pub(super) rates: Option<BlockRates<'a>>,
    /// For each quad, which drawn vertex of a triangle is rasterized first.
    provoking_vertices: u32,
    target: Target,
    samples: usize,
    shape: GroupShape<'a>,
    user_sgprs: UserSgprs,
    inputs: InputLoader,
}

impl<'a> PixelStage<'a> {
    pub(super) fn new(
        device: &'a Device,
        shader: Shader<'a>,
        draw: &Draw<'_>,
    ) -> Result<Self, Violation> {
        let metadata = shader.program.metadata();
        let Stage::Fragment(stage) = &metadata.interface.stage else {
            return Err(Violation::Launch("the second program is no fragment shader".into()));
        };
        if stage.inputs.vgpr_count() > metadata.registers.vgprs(metadata.target, metadata.wave) {
            return Err(Violation::Launch("the pixel inputs do not fit in the VGPRs".into()));
        }
        let (state, per_sample) = (draw.state, stage.per_sample || draw.state.sample_shading);
        let is_coarse = state.shading_rate != ShadingRate::default();
        check_features(device.target, stage, is_coarse)?;
        let (memory, image) = (&device.memory, draw.framebuffer.rates);
        let rates = BlockRates { memory, image, combiner: state.shading_rate.combiners[1] };
        Ok(Self {
            stage,
            rates: (is_coarse && !per_sample).then_some(rates),
            provoking_vertices: if state.provoking_vertex == ProvokingVertex::Last {
                0x5555_5555
            } else {
                0
            },
            writes_memory: metadata.interface.writes_memory,
            per_sample,
            quads: metadata.wave.lanes() as usize / QUAD.len(),
            target: device.target,
            samples: draw.framebuffer.samples as usize,
            shape: GroupShape::new(device, shader.program, 1)?,
            user_sgprs: UserSgprs::new(metadata, shader.user_data)?,
            inputs: InputLoader::new(device.target, stage, draw.framebuffer.locations()),
        })
    }
}

fn check_features(target: Target, stage: &FragmentStage, is_coarse: bool) -> Result<(), Violation> {
    let counts_vertices =
        stage.provoking_vertices || stage.parameters.iter().any(|it| it.in_drawn_order);
    let needs = [
        (is_coarse, Feature::ShadingRate, "shading rates"),
        (counts_vertices, Feature::DrawnVertexOrder, "attributes in the order of the draw"),
        (stage.inner_coverage, Feature::InnerCoverage, "inner coverage"),
        (stage.ordered, Feature::OrderedPixels, "ordered pixel shading"),
    ];
    if let Some((.., what)) = needs.into_iter().find(|&(is_used, it, _)| is_used && !target.has(it))
    {
        return Err(Violation::Launch(format!("{target} has no {what}")));
    }
    // A wrong depth is modelled.
    match is_coarse && stage.needs_single_pixels(target.ignoring(Some(Quirk::CoarseDepthOffset))) {
        true => {
            Err(Violation::Unimplemented("coarse fragments with sample masks, depths or an order"))
        }
        false => Ok(()),
    }
}

/// One thread's means of running pixel waves.
pub(super) struct PixelWaves<'a> {
    pub(super) shader: &'a PixelStage<'a>,
    runner: Runner<'a>,
    exports: PixelExports<'a>,
}

impl<'a> PixelWaves<'a> {
    pub(super) fn new(shader: &'a PixelStage<'a>) -> Self {
        let exports = PixelExports::new(shader.target, shader.stage);
        Self { shader, runner: Runner::new(shader.shape), exports }
    }

    /// Runs the wave with the number `id` for quads with this coverage.
    pub(super) fn shade(
        &mut self,
        worker: &mut Worker<'_>,
        id: u32,
        quads: &[Quad<'_>],
        coverage: &SampleLanes,
    ) -> Result<&mut PixelExports<'a>, Fault> {
        let (shader, all_lanes) = (self.shader, first_lanes(QUAD.len() * quads.len()));
        let is_covered = coverage[..shader.samples].iter().all(|&lanes| lanes == all_lanes);
        let primitive_mask = primitive_mask(quads) | if is_covered { COVERED } else { 0 };
        worker.count_work(shader.shape.launch_cost())?;
        let wave = self.runner.start(id);
        let is_ordered = shader.stage.is_ordered_by_message(shader.target);
        let (ordering, collision) =
            is_ordered.then(|| Ordering::start(shader.target, wave)).unzip();
        let provoking = shader.stage.provoking_vertices.then_some(shader.provoking_vertices);
        let system = [Some(primitive_mask), collision, provoking].into_iter().flatten();
        shader.user_sgprs.load(wave).iter_mut().zip(system).for_each(|(sgpr, word)| *sgpr = word);
        shader.inputs.load(wave, quads, is_covered);
        wave.set_exec(any_sample(coverage));
        self.exports.reset(any_sample(coverage));
        let exports = &mut self.exports;
        self.runner.run(worker, &mut PixelUnit { quads, primitive_mask, exports, ordering })?;
        Ok(&mut self.exports)
    }
}

/// For `m0`: the offset of the attributes, and a bit for each quad that starts a primitive.
fn primitive_mask(quads: &[Quad<'_>]) -> u32 {
    let starts = quads.windows(2).map(|pair| !std::ptr::eq(pair[0].triangle, pair[1].triangle));
    starts.rfold(0, |mask, starts| mask << 1 | u32::from(starts)) << u16::BITS | ATTRIBUTE_OFFSET
}

/// What a running pixel wave can access.
struct PixelUnit<'a, 's> {
    quads: &'a [Quad<'a>],
    primitive_mask: u32,
    exports: &'a mut PixelExports<'s>,
    ordering: Option<Ordering>,
}

impl FixedFunction for PixelUnit<'_, '_> {
    fn export(&mut self, wave: &Wave, instruction: &ExportInstruction) -> Result<(), Fault> {
        Ok(self.exports.receive(&Export::new(wave, instruction), wave.exec())?)
    }

    fn interpolate(&mut self, wave: &mut Wave, instruction: &Interpolation) -> Result<(), Fault> {
        if wave.m0() != self.primitive_mask && wave.exec() != 0 {
            return Err(Violation::Illegal("m0 does not hold the primitive mask").into());
        }
        Ok(instruction.execute(wave, self.quads)?)
    }

    fn message(&mut self, _: &Wave, message: Message) -> Result<(), Fault> {
        match &mut self.ordering {
            Some(ordering) if message == Message::ORDERED_PS_DONE => Ok(ordering.leave()?),
            _ => Err(Violation::Unimplemented("this message in this stage").into()),
        }
    }

    fn pause(&mut self, wave: &mut Wave) {
        self.ordering.iter().for_each(|ordering| ordering.pause(wave));
    }

    fn finish(&mut self, _: &Wave) -> Result<(), Fault> {
        self.ordering.iter().try_for_each(Ordering::finish)?;
        Ok(self.exports.finish()?)
    }
}
