//! Coarse shading: one lane for each fragment of several pixels, whose results all those pixels get.

use super::quad::{Coverage, MAX_SAMPLES, QUAD, Quad, SampleLanes};
use super::shading_rate::Rate;
use crate::wave::{MAX_LANES, SetBits};

/// The fragments of one block of a triangle.
pub(super) struct Fragments<'a> {
    pub(super) quads: Vec<Quad<'a>>,
    /// For each lane of the quads of pixels, the lane that shades it.
    pub(super) sources: [usize; MAX_LANES],
}

impl<'a> Fragments<'a> {
    /// Those that have any of the `covered` samples of some quads of pixels.
    pub(super) fn new(pixels: &[Quad<'a>], covered: &SampleLanes, rate: Rate) -> Self {
        let (mut quads, mut sources) = (Vec::<Quad<'a>>::new(), [0; MAX_LANES]);
        let mut coverage = [0; MAX_SAMPLES];
        for lane in SetBits(covered.iter().fold(0, |any, lanes| any | lanes)) {
            let (quad, within) = (pixels[lane / QUAD.len()], QUAD[lane % QUAD.len()]);
            let [x, y] = [0, 1].map(|axis| (quad.origin[axis] + within[axis]) / rate.pixels(axis));
            let origin = [(x & !1) * rate.pixels(0), (y & !1) * rate.pixels(1)];
            let index = quads.iter().position(|it| it.origin == origin).unwrap_or_else(|| {
                quads.push(Quad { origin, rate, ..quad });
                quads.len() - 1
            });
            sources[lane] = QUAD.len() * index + (2 * (y & 1) + (x & 1)) as usize;
            for (fragments, pixels) in coverage.iter_mut().zip(covered) {
                *fragments |= (pixels >> lane & 1) << sources[lane];
            }
        }
        for (index, quad) in quads.iter_mut().enumerate() {
            quad.coverage = Coverage::from_lanes(&coverage, QUAD.len() * index);
            quad.input_coverage = quad.coverage;
        }
        Self { quads, sources }
    }
}
