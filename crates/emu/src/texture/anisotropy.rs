//! Anisotropic filtering, by the scheme that Vulkan's specification describes.
//!
//! A pixel's footprint in a 2D image or a cube is taken for an ellipse. Its minor axis gives the level
//! of detail. Isotropic samples, the probes, are spread evenly along its major axis and averaged.

use super::image::Image;
use super::operands::Operands;
use super::sample::{Lod, SampleRequest};
use super::sampler::{Sampler, lod_of_span, reduce};
use crate::fault::Fault;
use crate::format::{ActiveHalf, TexelLanes, half_mask};
use crate::wave::{HALF_WAVE, HalfWave, Wave};

/// A ratio that passes a whole number by less than this, as by rounding, takes no further probe.
const TOLERANCE: f32 = 1.0 / 16.0;

impl Sampler {
    pub(super) fn is_anisotropic(&self, axes: usize) -> bool {
        self.max_anisotropy > 1 && axes == 2 && !self.unnormalized
    }
}

/// The footprint of one pixel.
#[derive(Clone, Copy, Default)]
pub(super) struct Ellipse {
    pub(super) lod: f32,
    probes: u32,
    major_axis: [f32; 2],
}

impl Ellipse {
    /// The minor axis counts as at least a texel, so a magnified image has one probe.
    pub(super) fn new(sampler: &Sampler, image: &Image, gradients: [[f32; 3]; 2]) -> Self {
        let [across, down] = sampler.squared_lengths(image, gradients);
        let (major, minor) = (across.max(down), across.min(down).max(1.0));
        let ratio = if major > minor { (major / minor).sqrt() } else { 1.0 };
        let ratio = ratio.min(sampler.max_anisotropy as f32);
        let [x, y, _] = gradients[usize::from(down >= across)];
        let probes = (ratio - TOLERANCE).ceil() as u32;
        Self { lod: lod_of_span(major / (ratio * ratio)), probes, major_axis: [x, y] }
    }
}

/// The footprints of half a wave.
pub(super) struct Ellipses<'a> {
    sampler: &'a Sampler,
    half: ActiveHalf,
    centres: [&'a HalfWave; 2],
    ellipses: [Ellipse; HALF_WAVE],
}

/// One isotropic sample for each lane: the bits of its coordinates, and of its level of detail.
pub(super) struct Probe {
    pub(super) position: [HalfWave; 2],
    pub(super) lods: HalfWave,
}

impl<'a> Ellipses<'a> {
    /// There are none unless the sampler is anisotropic, and the level of detail comes from gradients.
    #[inline]
    pub(super) fn new(
        sampler: &'a Sampler,
        image: &Image,
        operands: &Operands,
        wave: &'a Wave,
        half: ActiveHalf,
    ) -> Option<Self> {
        if !sampler.is_anisotropic(operands.axes())
            || operands.level.is_some()
            || operands.level_zero
        {
            return None;
        }
        let mut ellipses = [Ellipse::default(); HALF_WAVE];
        let lanes_alike = if operands.has_gradients() { 1 } else { 4 };
        for (index, alike) in ellipses.chunks_mut(lanes_alike).enumerate() {
            let gradients = operands.any_gradients(wave, half.in_wave(index * lanes_alike));
            alike.fill(Ellipse::new(sampler, image, gradients));
        }
        let centres = [0, 1].map(|axis| half.read(wave, operands.coordinates[axis]));
        Some(Self { sampler, half, centres, ellipses })
    }

    /// Reduces what `sample` gives for each probe, in the lanes that have so many.
    pub(super) fn filter(
        &self,
        results: &mut TexelLanes<HALF_WAVE>,
        mut sample: impl FnMut(ActiveHalf, &Probe, &mut TexelLanes<HALF_WAVE>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        sample(self.half, &self.probe(0), results)?;
        let mut next = [[0; HALF_WAVE]; 4];
        for index in 1..self.sampler.max_anisotropy {
            let lanes = self.half.only(half_mask(|lane| index < self.ellipses[lane].probes));
            if lanes.exec == 0 {
                break;
            }
            sample(lanes, &self.probe(index), &mut next)?;
            let weight = 1.0 / (index + 1) as f32;
            for (results, next) in results.iter_mut().zip(&next) {
                for lane in lanes.active_lanes() {
                    results[lane] =
                        reduce(self.sampler.reduction, results[lane], next[lane], weight);
                }
            }
        }
        Ok(())
    }

    fn probe(&self, index: u32) -> Probe {
        let coordinate = |axis: usize, lane: usize| {
            let (Ellipse { probes, major_axis, .. }, centre) =
                (self.ellipses[lane], self.centres[axis][lane]);
            let share = (index as f32 + 0.5) / probes as f32 - 0.5;
            if probes > 1 {
                (f32::from_bits(centre) + share * major_axis[axis]).to_bits()
            } else {
                centre
            }
        };
        Probe {
            position: [0, 1].map(|axis| std::array::from_fn(|lane| coordinate(axis, lane))),
            lods: self.ellipses.map(|ellipse| ellipse.lod.to_bits()),
        }
    }
}

impl Probe {
    /// Makes the request of a wave's `lane` ask for this probe.
    pub(super) fn redirect(&self, request: &mut SampleRequest, operands: &Operands, lane: usize) {
        let float = |values: &HalfWave| f32::from_bits(values[lane % HALF_WAVE]);
        for (at, values) in request.position.iter_mut().zip(&self.position) {
            *at = float(values) - operands.origin();
        }
        request.lod = Lod::Explicit(float(&self.lods));
    }
}
