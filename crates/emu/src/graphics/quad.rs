//! Quads, the 2x2 pixels that four neighbouring lanes serve, and their coverage.

use multiversion::multiversion;

use super::interpolate::Attribute;
use super::mask::first_lanes;
use super::shading_rate::Rate;
use super::triangle::{PerPixel, Triangle, each_pixel};
use crate::wave::{MAX_LANES, SetBits};

/// The pixels of a quad in the order of their lanes.
pub(super) const QUAD: [[u32; 2]; 4] = [[0, 0], [1, 0], [0, 1], [1, 1]];

/// The quads of the widest wave.
pub(super) const MAX_QUADS: usize = MAX_LANES / QUAD.len();

pub(super) const MAX_SAMPLES: usize = 8;

/// The middle of a pixel.
pub(super) const CENTER: [f32; 2] = [0.5; 2];

/// The covered samples of a quad: four bits, one for each pixel, for each sample.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Coverage(u32);

/// For each sample, the lanes in which it is covered.
pub(super) type SampleLanes = [u64; MAX_SAMPLES];

impl Coverage {
    /// That of the quad whose first lane is `lane`, given the lanes of each sample.
    #[inline(always)]
    pub(super) fn from_lanes(samples: &[u64], lane: usize) -> Self {
        let pixels = |lanes: u64| (lanes >> lane) as u32 & 0xf;
        match *samples {
            [only] => Self(pixels(only)),
            _ => Self(samples.iter().rfold(0, |bits, &lanes| bits << 4 | pixels(lanes))),
        }
    }

    #[inline(always)]
    pub(super) fn only_sample(self, sample: usize) -> Self {
        Self(self.0 & 0xf << (4 * sample))
    }

    #[inline(always)]
    pub(super) fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The mask of one pixel's samples.
    #[inline(always)]
    pub(super) fn of_pixel(self, pixel: usize) -> u32 {
        (0..MAX_SAMPLES)
            .fold(0, |mask, sample| mask | (self.0 >> (4 * sample + pixel) & 1) << sample)
    }
}

/// Four lanes of a wave.
#[derive(Clone, Copy)]
pub(super) struct Quad<'a> {
    pub(super) triangle: &'a Triangle,
    pub(super) attributes: &'a [Attribute],
    /// The top left pixel.
    pub(super) origin: [u32; 2],
    /// The samples that these lanes stand for. A pixel with none is a helper.
    pub(super) coverage: Coverage,
    /// What the shader is told is covered: all such samples, even if it runs for each.
    pub(super) input_coverage: Coverage,
    /// The sample that is shaded, if the shader runs for each.
    pub(super) sample: Option<u8>,
    /// The size of each of its four fragments. Only a shader sees a quad of more than four pixels.
    pub(super) rate: Rate,
}

impl<'a> Quad<'a> {
    /// A quad as the rasterizer finds it.
    #[inline(always)]
    pub(super) fn new(
        triangle: &'a Triangle,
        attributes: &'a [Attribute],
        origin: [u32; 2],
        coverage: Coverage,
    ) -> Self {
        let (input_coverage, rate) = (coverage, Rate::default());
        Self { triangle, attributes, origin, coverage, input_coverage, sample: None, rate }
    }

    /// Whether it shares a pixel with another.
    pub(super) fn overlaps(&self, other: &Self) -> bool {
        let pixels = |quad: &Self| each_pixel(|pixel| quad.coverage.of_pixel(pixel) != 0);
        self.origin == other.origin
            && std::iter::zip(pixels(self), pixels(other)).any(|(a, b)| a && b)
    }

    /// The X and the Y of one point in each fragment.
    #[inline(always)]
    pub(super) fn points(&self, location: impl Fn(usize) -> [f32; 2]) -> [PerPixel; 2] {
        let along = |axis: usize| {
            let (origin, size) = (f64::from(self.origin[axis]), f64::from(self.rate.pixels(axis)));
            each_pixel(|at| {
                origin + size * (f64::from(QUAD[at][axis]) + f64::from(location(at)[axis]))
            })
        };
        [along(0), along(1)]
    }
}

/// Quads come in the order of their triangles, so the first and the last tell.
#[inline(always)]
pub(super) fn are_of_one_triangle(quads: &[Quad<'_>]) -> bool {
    !matches!(quads, [first, .., last] if !std::ptr::eq(first.triangle, last.triangle))
}

/// The coverage of a wave's quads, whose pixels have so many samples.
#[inline]
pub(super) fn sample_lanes(quads: &[Quad<'_>], samples: usize) -> SampleLanes {
    let mut lanes = [0; MAX_SAMPLES];
    for (sample, lanes) in lanes[..samples].iter_mut().enumerate() {
        let pixels = |quad: &Quad<'_>| u64::from(quad.coverage.0 >> (4 * sample) & 0xf);
        *lanes = quads.iter().rfold(0, |lanes, quad| lanes << 4 | pixels(quad));
    }
    lanes
}

/// The lanes that have any sample.
#[inline(always)]
pub(super) fn any_sample(coverage: &SampleLanes) -> u64 {
    coverage.iter().fold(0, |any, lanes| any | lanes)
}

/// How many samples are covered.
#[inline(always)]
pub(super) fn count_samples(coverage: &[u64]) -> u64 {
    coverage.iter().map(|lanes| u64::from(lanes.count_ones())).sum()
}

/// Sets of a wave's lanes, each of which reaches no sample twice.
///
/// The triangles of a wave can overlap. Reading and writing the attachments for one set after
/// another keeps them in the order of their primitives.
pub(super) struct Rounds([u64; MAX_QUADS]);

impl Rounds {
    #[inline]
    pub(super) fn new(quads: &[Quad<'_>]) -> Self {
        if !are_of_one_triangle(quads) {
            return Self(separate(quads));
        }
        Self(std::array::from_fn(|round| if round == 0 { u64::MAX } else { 0 }))
    }

    /// Calls `visit` with each sample and lanes that cover it, in an order that keeps the result.
    #[inline(always)]
    pub(super) fn for_each(&self, coverage: &[u64], mut visit: impl FnMut(usize, u64)) {
        for &round in self.0.iter().take_while(|&&round| round != 0) {
            for (sample, &lanes) in coverage.iter().enumerate() {
                if lanes & round != 0 {
                    visit(sample, lanes & round);
                }
            }
        }
    }
}

/// Puts each quad in the first round after those of all earlier quads that it overlaps.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn separate(quads: &[Quad<'_>]) -> [u64; MAX_QUADS] {
    let [mut places, mut covered] = [[0; MAX_QUADS]; 2];
    for ((place, covered), quad) in places.iter_mut().zip(&mut covered).zip(quads) {
        (*place, *covered) = (quad.origin[1] << u16::BITS | quad.origin[0], quad.coverage.0);
    }
    // For each quad, a bit for each that overlaps it.
    let mut overlaps = [0_u32; MAX_QUADS];
    for other in 0..quads.len().min(MAX_QUADS) {
        for quad in 0..MAX_QUADS {
            let overlap = (places[quad] == places[other]) & (covered[quad] & covered[other] != 0);
            overlaps[quad] |= if overlap { 1 << other } else { 0 };
        }
    }
    let (mut lanes, mut rounds) = ([0; MAX_QUADS], [0; MAX_QUADS]);
    lanes[0] = u64::MAX;
    for quad in 0..MAX_QUADS {
        let earlier = SetBits(u64::from(overlaps[quad]) & first_lanes(quad));
        if let Some(round) = earlier.map(|other| rounds[other] + 1).max() {
            rounds[quad] = round;
            lanes[0] &= !(0xf << (4 * quad));
            lanes[round] |= 0xf << (4 * quad);
        }
    }
    lanes
}
