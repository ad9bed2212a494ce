//! Draws the triangles of one tile, in order.
//!
//! Quads pass through two queues, so that each stage works on full waves however small the
//! triangles are: one before the early tests, and one, of the survivors, before the shader.

use std::mem;

use multiversion::multiversion;

use super::bin::Tile;
use super::coarse::Fragments;
use super::interpolate::Attribute;
use super::mask::{FIRST_LANES, wqm};
use super::output::OutputMerger;
use super::pixel::{PixelStage, PixelWaves};
use super::quad::{Coverage, MAX_QUADS, MAX_SAMPLES, Quad, SampleLanes};
use super::quad::{any_sample, count_samples, sample_lanes};
use super::raster::{self, BLOCK, BLOCK_PIXELS, SUBPIXELS, snap};
use super::rect::Rect;
use super::setup::Triangles;
use super::shading_rate::Rate;
use super::statistics::DrawStatistics;
use super::triangle::Triangle;
use crate::fault::Fault;
use crate::wave::{MAX_LANES, SetBits};
use crate::worker::Worker;

/// One thread's means of drawing tiles.
pub(super) struct TileRenderer<'a> {
    output: &'a OutputMerger<'a>,
    groups: &'a [&'a Triangles],
    waves: Option<PixelWaves<'a>>,
    /// The quads that wait for the early tests, those that wait for the shader, and how many fill
    /// either queue.
    untested: Vec<Quad<'a>>,
    unshaded: Vec<Quad<'a>>,
    capacity: usize,
    /// Where each sample lies in its pixel, in subpixels.
    locations: Vec<[i32; 2]>,
    /// The number of the tile's first wave, and how far apart those of its others are.
    first_wave: u32,
    wave_stride: u32,
    launched: u32,
    statistics: DrawStatistics,
}

impl<'a> TileRenderer<'a> {
    pub(super) fn new(
        shader: Option<&'a PixelStage<'a>>,
        output: &'a OutputMerger<'a>,
        groups: &'a [&'a Triangles],
        wave_stride: u32,
    ) -> Self {
        Self {
            output,
            groups,
            waves: shader.map(PixelWaves::new),
            untested: Vec::with_capacity(MAX_QUADS),
            unshaded: Vec::new(),
            capacity: shader.map_or(MAX_QUADS, |shader| shader.quads),
            locations: output.locations.iter().map(|it| it.map(|at| snap(at.into()))).collect(),
            first_wave: 0,
            wave_stride,
            launched: 0,
            statistics: DrawStatistics::default(),
        }
    }

    /// Draws a tile, and returns its counts and how many waves it took.
    pub(super) fn render(
        &mut self,
        worker: &mut Worker<'_>,
        tile: &Tile<'_>,
        first_wave: u32,
    ) -> Result<(DrawStatistics, u32), Fault> {
        self.untested.clear();
        self.unshaded.clear();
        (self.first_wave, self.launched, self.statistics) = (first_wave, 0, Default::default());
        let groups = self.groups;
        let triangles =
            tile.entries.iter().map(|it| groups[it.group as usize].get(it.triangle as usize));
        triangles.clone().for_each(|(triangle, attributes)| triangle.prefetch(attributes));
        self.prefetch(worker, triangles.clone().map(|it| it.0), tile.area)?;
        for (triangle, attributes) in triangles {
            rasterize(self, worker, triangle, attributes, tile.area)?;
        }
        self.test_early(worker)?;
        self.shade_queue(worker)?;
        Ok((self.statistics, self.launched))
    }

    /// Prefetches the pixels around a tile's triangles, if those may cover a good part of them.
    fn prefetch(
        &self,
        worker: &mut Worker<'_>,
        triangles: impl Iterator<Item = &'a Triangle>,
        tile: Rect,
    ) -> Result<(), Fault> {
        let extents = triangles.map(|it| (it.outline.bounds, it.outline.pixels(), it.layer));
        let total = extents.reduce(|all, next| (all.0.union(next.0), all.1 + next.1, all.2));
        let Some((bounds, covered, layer)) = total else { return Ok(()) };
        let area = bounds.intersection(tile);
        let pixels = u64::from(area.size[0] * area.size[1]);
        if 4 * covered >= pixels {
            worker.count_work(self.output.wave_cost() * pixels / MAX_LANES as u64)?;
            self.output.prefetch(area, layer);
        }
        Ok(())
    }

    /// Empties the first queue into the second.
    #[inline(never)]
    fn test_early(&mut self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        if self.untested.is_empty() {
            return Ok(());
        }
        let covered = sample_lanes(&self.untested, self.locations.len());
        let passed = self.run_early_tests(worker, covered)?;
        match self.waves.as_ref().map(|waves| waves.shader) {
            Some(shader)
                if passed == covered
                    && self.unshaded.is_empty()
                    && !(shader.per_sample || shader.stage.ordered) =>
            {
                mem::swap(&mut self.untested, &mut self.unshaded);
                self.shade(worker, passed)?;
            }
            Some(shader) => self.enqueue_survivors(worker, shader, &passed)?,
            None => {}
        }
        self.untested.clear();
        Ok(())
    }

    /// Those of the first queue's samples that pass.
    #[inline(always)]
    fn run_early_tests(
        &mut self,
        worker: &mut Worker<'_>,
        covered: SampleLanes,
    ) -> Result<SampleLanes, Fault> {
        let samples = self.locations.len();
        if self.output.has_early_tests() {
            worker.count_work((self.untested.len() * samples) as u64)?;
        }
        let passed = self.output.test_early(&self.untested, covered);
        if self.output.tests_are_early {
            self.statistics.samples_passed += count_samples(&passed[..samples]);
        }
        Ok(passed)
    }

    /// Draws the quads of one block, after all that waits, with a lane for each fragment of `rate`.
    #[inline(never)]
    fn draw_coarse(
        &mut self,
        worker: &mut Worker<'_>,
        pixels: impl Iterator<Item = Quad<'a>>,
        rate: Rate,
    ) -> Result<(), Fault> {
        self.test_early(worker)?;
        self.shade_queue(worker)?;
        self.untested.extend(pixels);
        let samples = self.locations.len();
        let passed = self.run_early_tests(worker, sample_lanes(&self.untested, samples))?;
        let Fragments { quads, sources } = Fragments::new(&self.untested, &passed, rate);
        let coverage = sample_lanes(&quads, samples);
        let id = self.count_wave(&coverage);
        if let Some(waves) = self.waves.as_mut().filter(|_| !quads.is_empty()) {
            let exports = waves.shade(worker, id, &quads, &coverage)?;
            exports.spread(&sources);
            worker.count_work(self.output.wave_cost())?;
            let written = self.output.write(&self.untested, passed, exports);
            self.count_late(&written);
        }
        self.untested.clear();
        Ok(())
    }

    /// Counts a wave with this coverage, and gives its number.
    fn count_wave(&mut self, coverage: &SampleLanes) -> u32 {
        let id = self.first_wave.wrapping_add(self.launched.wrapping_mul(self.wave_stride));
        self.launched = self.launched.wrapping_add(1);
        self.statistics.fragment_invocations += u64::from(any_sample(coverage).count_ones());
        id
    }

    fn count_late(&mut self, written: &SampleLanes) {
        if !self.output.tests_are_early {
            self.statistics.samples_passed += count_samples(&written[..self.locations.len()]);
        }
    }

    fn enqueue_survivors(
        &mut self,
        worker: &mut Worker<'_>,
        shader: &PixelStage<'_>,
        passed: &SampleLanes,
    ) -> Result<(), Fault> {
        let samples = self.locations.len();
        for lane in SetBits(wqm(any_sample(passed)) & FIRST_LANES) {
            let coverage = Coverage::from_lanes(&passed[..samples], lane);
            let mut quad = Quad { coverage, ..self.untested[lane / 4] };
            if shader.stage.post_depth_coverage {
                quad.input_coverage = coverage;
            }
            // A wave cannot wait for itself.
            if shader.stage.ordered && self.unshaded.iter().any(|it| it.overlaps(&quad)) {
                self.shade_queue(worker)?;
            }
            if !shader.per_sample {
                self.enqueue(worker, quad)?;
                continue;
            }
            for sample in (0..samples).filter(|&it| !coverage.only_sample(it).is_empty()) {
                let (coverage, sample) = (coverage.only_sample(sample), Some(sample as u8));
                self.enqueue(worker, Quad { coverage, sample, ..quad })?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn enqueue(&mut self, worker: &mut Worker<'_>, quad: Quad<'a>) -> Result<(), Fault> {
        self.unshaded.push(quad);
        if self.unshaded.len() == self.capacity { self.shade_queue(worker) } else { Ok(()) }
    }

    fn shade_queue(&mut self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        self.shade(worker, sample_lanes(&self.unshaded, self.locations.len()))
    }

    /// Empties the second queue, whose quads have this coverage, into a wave.
    fn shade(&mut self, worker: &mut Worker<'_>, coverage: SampleLanes) -> Result<(), Fault> {
        if self.unshaded.is_empty() {
            return Ok(());
        }
        let id = self.count_wave(&coverage);
        let waves = self.waves.as_mut().expect("only a shader has a queue");
        let exports = waves.shade(worker, id, &self.unshaded, &coverage)?;
        worker.count_work(self.output.wave_cost())?;
        let written = self.output.write(&self.unshaded, coverage, exports);
        self.count_late(&written);
        self.unshaded.clear();
        Ok(())
    }
}

/// Finds a triangle's quads within a tile, block by block, so that a wave covers a compact patch.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn rasterize<'a>(
    renderer: &mut TileRenderer<'a>,
    worker: &mut Worker<'_>,
    triangle: &'a Triangle,
    attributes: &'a [Attribute],
    tile: Rect,
) -> Result<(), Fault> {
    let (area, edges) = (triangle.outline.bounds.intersection(tile), triangle.outline.edges());
    let covered = &mut [0; MAX_SAMPLES][..renderer.locations.len()];
    let samples = u64::from(renderer.output.sample_masks[0]) & !(u64::MAX << covered.len());
    let rates = renderer.waves.as_ref().and_then(|waves| waves.shader.rates.as_ref());
    for row in raster::rows(area, BLOCK) {
        let columns = edges.columns(area, BLOCK, row);
        worker.count_work((1 + columns.len() * covered.len()) as u64)?;
        for column in columns {
            let block = [column * BLOCK, row * BLOCK];
            let (within, mut any) = (raster::pixels_within(area, block), 0);
            for sample in SetBits(samples) {
                let location = if triangle.is_aliased {
                    [SUBPIXELS / 2; 2]
                } else {
                    renderer.locations[sample]
                };
                covered[sample] = edges.coverage(block, location) & within;
                any |= covered[sample];
            }
            let quads = SetBits(wqm(any) & FIRST_LANES).map(|lane| {
                let along = |axis: usize| block[axis] + BLOCK_PIXELS[axis][lane] as u32;
                Quad::new(
                    triangle,
                    attributes,
                    [along(0), along(1)],
                    Coverage::from_lanes(covered, lane),
                )
            });
            if let Some(rates) = rates.filter(|_| any != 0)
                && let rate = rates.at(triangle.rate, block)?
                && rate.is_coarse()
            {
                renderer.draw_coarse(worker, quads, rate)?;
                continue;
            }
            for quad in quads {
                renderer.untested.push(quad);
                if renderer.untested.len() == renderer.capacity {
                    renderer.test_early(worker)?;
                }
            }
        }
    }
    Ok(())
}
