//! The output merger: what happens to a wave's samples before and after its shader.
//!
//! The depth and stencil tests run early, before the shader, when it asks for that, or when it can
//! neither change their outcome nor show that it ran, and the state lets them. Otherwise they run late.

use lanefold_isa::Quirk;
use lanefold_object::{ExportFormat, FragmentStage};
use multiversion::multiversion;

use super::attachment::Attachment;
use super::blend::ColorTarget;
use super::depth_stencil::{DepthStencilTests, Replacements};
use super::draw::Draw;
use super::pixel::PixelStage;
use super::pixel_export::PixelExports;
use super::quad::{Quad, Rounds, SampleLanes};
use super::rect::Rect;
use super::state::RenderState;
use super::surface::Surface;
use crate::device::Device;
use crate::fault::Violation;
use crate::wave::{Lanes, MAX_LANES, lanes_where};

/// The channels of the depth export.
const DEPTH: usize = 0;
const STENCIL: usize = 1;
const SAMPLE_MASK: usize = 2;
pub(super) const ALPHA: usize = 3;

pub(super) struct OutputMerger<'a> {
    pub(super) locations: &'static [[f32; 2]],
    pub(super) tests_are_early: bool,
    /// The samples that can be covered: before the early tests, and after them.
    pub(super) sample_masks: [u32; 2],
    state: &'a RenderState,
    stage: Option<&'a FragmentStage>,
    takes_alpha_from_depth: bool,
    tests: Option<DepthStencilTests>,
    /// Each attachment that is written, with the number of its export.
    targets: Vec<(usize, ColorTarget)>,
    /// Which exports are the first and the second source of the colour at location 0.
    sources: [Option<usize>; 2],
}

impl<'a> OutputMerger<'a> {
    pub(super) fn new(
        device: &Device,
        draw: &Draw<'a>,
        shader: Option<&PixelStage<'a>>,
    ) -> Result<Self, Violation> {
        let (Draw { framebuffer, state, .. }, stage) = (*draw, shader.map(|shader| shader.stage));
        let attach = |surface: Option<Surface>| match surface.filter(|_| !state.rasterizer_discard)
        {
            Some(surface) => Attachment::new(
                &device.memory,
                &surface,
                framebuffer.render_area,
                0..framebuffer.layers,
            ),
            None => Ok(None),
        };
        let colors =
            stage.map_or(&[][..], |it| &it.colors[..it.colors.len().min(state.colors.len())]);
        let mut targets = Vec::new();
        for (number, export) in colors.iter().enumerate().filter(|it| it.1.index == 0) {
            let location = export.location as usize;
            let channels =
                state.colors.get(location).map_or(0, |it| it.write_mask & export.channels);
            if channels != 0
                && let Some(attachment) = attach(framebuffer.colors[location])?
            {
                targets.push((number, ColorTarget::new(attachment, state, location, channels)));
            }
        }
        let reads_depth = state.depth.test.is_some() || state.depth.bounds.is_some();
        let depth = attach(framebuffer.depth.filter(|_| reads_depth))?;
        let stencil = attach(framebuffer.stencil.filter(|_| state.stencil.is_some()))?;
        let exports_depth = stage.is_some_and(|it| it.depth_format() != ExportFormat::Zero);
        let needs_late_tests = |it: &PixelStage<'_>| {
            let changes_outcome = it.stage.kills || state.alpha_to_coverage || exports_depth;
            changes_outcome || it.writes_memory || state.depth.late_tests
        };
        let masks_late = stage.is_some_and(|stage| stage.post_depth_coverage);
        Ok(Self {
            locations: framebuffer.locations(),
            tests_are_early: shader.is_none_or(|it| it.stage.early_tests || !needs_late_tests(it)),
            sample_masks: [
                if masks_late { u32::MAX } else { state.sample_mask },
                state.sample_mask,
            ],
            state,
            stage,
            takes_alpha_from_depth: exports_depth && device.target.has(Quirk::AlphaWithDepth),
            tests: DepthStencilTests::new(depth, stencil, state, framebuffer.locations()),
            targets,
            sources: [0, 1]
                .map(|index| colors.iter().position(|it| (it.location, it.index) == (0, index))),
        })
    }

    /// How many steps of work it is to reach a wave's samples in all attachments.
    pub(super) fn wave_cost(&self) -> u64 {
        (self.locations.len() * (self.targets.len() + usize::from(self.tests.is_some()))) as u64
    }

    /// Announces that these pixels are about to be drawn.
    pub(super) fn prefetch(&self, area: Rect, layer: u32) {
        let tested = self.tests.iter().flat_map(DepthStencilTests::attachments);
        for attachment in tested.chain(self.targets.iter().map(|(_, target)| &target.attachment)) {
            attachment.prefetch(area, layer);
        }
    }

    pub(super) fn has_early_tests(&self) -> bool {
        self.tests_are_early && self.tests.is_some()
    }

    /// Those of the covered samples of some quads that pass the early tests.
    pub(super) fn test_early(&self, quads: &[Quad<'_>], mut coverage: SampleLanes) -> SampleLanes {
        if let Some(tests) = self.tests.as_ref().filter(|_| self.tests_are_early) {
            let samples = &coverage[..self.locations.len()];
            coverage = tests.run(quads, &Rounds::new(quads), samples, Replacements::default());
        }
        std::array::from_fn(|it| if self.sample_masks[1] >> it & 1 != 0 { coverage[it] } else { 0 })
    }

    /// Tests and writes what a wave has exported, and returns the samples that were left to write.
    pub(super) fn write(
        &self,
        quads: &[Quad<'_>],
        mut coverage: SampleLanes,
        exports: &mut PixelExports<'_>,
    ) -> SampleLanes {
        let Some(stage) = self.stage else { return coverage };
        let exported =
            |channel: usize, is_written: bool| is_written.then_some(&exports.depth.values[channel]);
        let samples = &mut coverage[..self.locations.len()];
        samples.iter_mut().for_each(|lanes| *lanes &= exports.live_lanes);
        if let Some(masks) = exported(SAMPLE_MASK, stage.writes_sample_mask) {
            apply_sample_masks(samples, masks);
        }
        let alphas = match self.takes_alpha_from_depth {
            true => exported(ALPHA, stage.alpha_with_depth).or(Some(&[0; MAX_LANES])),
            false => self.sources[0].map(|number| &exports.colors[number].values[ALPHA]),
        };
        if let Some(alphas) = alphas.filter(|_| self.state.alpha_to_coverage) {
            apply_alphas(samples, alphas);
        }
        let rounds = Rounds::new(quads);
        if let Some(tests) = self.tests.as_ref().filter(|_| !self.tests_are_early) {
            let (depth, reference) =
                (exported(DEPTH, stage.writes_depth), exported(STENCIL, stage.writes_stencil));
            coverage = tests.run(quads, &rounds, samples, Replacements { depth, reference });
        }
        for &(number, ref target) in &self.targets {
            if self.state.alpha_to_one && !target.holds_integers() {
                for number in self.sources[1].into_iter().chain([number]) {
                    exports.colors[number].replace_alpha(1.0);
                }
            }
            let second = self.sources[1].map(|number| &exports.colors[number].values);
            target.write(
                quads,
                &rounds,
                &coverage[..self.locations.len()],
                &exports.colors[number],
                second,
            );
        }
        coverage
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn apply_sample_masks(samples: &mut [u64], masks: &Lanes) {
    for (sample, lanes) in samples.iter_mut().enumerate() {
        *lanes &= lanes_where(|lane| masks[lane] >> sample & 1 != 0);
    }
}

/// Alpha to coverage: a pixel keeps its first samples, as near to its alpha's share as can be.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn apply_alphas(samples: &mut [u64], alphas: &Lanes) {
    let count = samples.len() as f32;
    for (sample, lanes) in samples.iter_mut().enumerate() {
        *lanes &= lanes_where(|lane| f32::from_bits(alphas[lane]) * count >= sample as f32 + 0.5);
    }
}
