//! Quads, the 2x2 pixels that four neighbouring lanes serve, and their coverage.

use super::interpolate::Attribute;
use super::triangle::{PerPixel, Triangle, each_pixel};
use crate::wave::MAX_LANES;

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
    /// The samples in `mask`, of all four pixels.
    pub(super) fn of_samples(mask: u32) -> Self {
        Self(
            (0..MAX_SAMPLES)
                .fold(0, |bits, sample| bits | (0xf * (mask >> sample & 1)) << (4 * sample)),
        )
    }

    /// That of the quad whose first lane is `lane`, given the lanes of each sample.
    #[inline(always)]
    pub(super) fn from_lanes(samples: &[u64], lane: usize) -> Self {
        Self(samples.iter().rfold(0, |bits, lanes| bits << 4 | (lanes >> lane) as u32 & 0xf))
    }

    #[inline(always)]
    pub(super) fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    #[inline(always)]
    pub(super) fn only_sample(self, sample: usize) -> Self {
        Self(self.0 & 0xf << (4 * sample))
    }

    #[inline(always)]
    pub(super) fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline(always)]
    pub(super) fn count(self) -> u64 {
        self.0.count_ones().into()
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
}

impl Quad<'_> {
    /// The X and the Y of one point in each pixel.
    #[inline(always)]
    pub(super) fn points(&self, location: impl Fn(usize) -> [f32; 2]) -> [PerPixel; 2] {
        let along = |axis: usize| {
            let origin = f64::from(self.origin[axis]);
            each_pixel(|at| origin + (f64::from(QUAD[at][axis]) + f64::from(location(at)[axis])))
        };
        [along(0), along(1)]
    }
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

/// Sets of a wave's lanes, each of which reaches no sample twice.
///
/// The triangles of a wave can overlap. Reading and writing the attachments for one set after
/// another keeps them in the order of their primitives.
pub(super) struct Rounds([u64; MAX_QUADS]);

impl Rounds {
    #[inline]
    pub(super) fn new(quads: &[Quad<'_>]) -> Self {
        let mut lanes = [0; MAX_QUADS];
        if let [first, .., last] = quads
            && std::ptr::eq(first.triangle, last.triangle)
        {
            lanes[0] = u64::MAX;
            return Self(lanes);
        }
        // Of the quads so far: the place, the coverage, and the first round after its own.
        let [mut places, mut covered, mut next] = [[0_u32; MAX_QUADS]; 3];
        for (index, quad) in quads.iter().enumerate() {
            let (place, mut round) = (quad.origin[1] << u16::BITS | quad.origin[0], 0);
            for other in 0..MAX_QUADS {
                let overlaps = (places[other] == place) & (covered[other] & quad.coverage.0 != 0);
                round = round.max(if overlaps { next[other] } else { 0 });
            }
            (places[index], covered[index], next[index]) = (place, quad.coverage.0, round + 1);
            lanes[round as usize] |= 0xf << (4 * index);
        }
        Self(lanes)
    }

    /// Each sample with some of the lanes that cover it, in an order in which they can be written.
    #[inline]
    pub(super) fn split(&self, coverage: SampleLanes) -> impl Iterator<Item = (usize, u64)> {
        let rounds = self.0.iter().take_while(|&&round| round != 0);
        let samples = move |&round| (0..MAX_SAMPLES).map(move |it| (it, coverage[it] & round));
        rounds.flat_map(samples).filter(|&(_, lanes)| lanes != 0)
    }
}
