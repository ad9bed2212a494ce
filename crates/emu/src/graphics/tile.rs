//! Draws the triangles of one tile, in order.
//!
//! Quads pass through two queues, so that each stage works on full waves however small the
//! triangles are: one before the early tests, and one, of the survivors, before the shader.

use multiversion::multiversion;

use super::bin::Tile;
use super::interpolate::Attribute;
use super::mask::{FIRST_LANES, wqm};
use super::output::OutputMerger;
use super::pixel::{PixelStage, PixelWaves};
use super::quad::{Coverage, MAX_QUADS, MAX_SAMPLES, Quad, any_sample, sample_lanes};
use super::raster::{self, BLOCK, BLOCK_PIXELS, snap};
use super::rect::Rect;
use super::setup::Triangles;
use super::statistics::DrawStatistics;
use super::triangle::Triangle;
use crate::fault::Fault;
use crate::wave::SetBits;
use crate::worker::Worker;

/// One thread's means of drawing tiles.
pub(super) struct TileRenderer<'a> {
    output: &'a OutputMerger<'a>,
    groups: &'a [&'a Triangles],
    waves: Option<PixelWaves<'a>>,
    /// The quads that wait for the early tests, and those that wait for the shader.
    untested: Vec<Quad<'a>>,
    unshaded: Vec<Quad<'a>>,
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
            unshaded: Vec::with_capacity(MAX_QUADS),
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
        for entry in tile.entries {
            let (triangle, attributes) =
                self.groups[entry.group as usize].get(entry.triangle as usize);
            rasterize(self, worker, triangle, attributes, tile.area)?;
        }
        self.test_early(worker)?;
        self.shade(worker)?;
        Ok((self.statistics, self.launched))
    }

    #[inline(always)]
    fn add_rasterized(&mut self, worker: &mut Worker<'_>, quad: Quad<'a>) -> Result<(), Fault> {
        if !self.output.has_early_tests() {
            return self.add_tested(worker, quad);
        }
        self.untested.push(quad);
        if self.untested.len() == MAX_QUADS { self.test_early(worker) } else { Ok(()) }
    }

    fn test_early(&mut self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        if self.untested.is_empty() {
            return Ok(());
        }
        worker.count_work(self.untested.len() as u64)?;
        let passed = self.output.test_early(&self.untested);
        for index in 0..self.untested.len() {
            let coverage = Coverage::from_lanes(&passed[..self.locations.len()], 4 * index);
            if !coverage.is_empty() {
                self.add_tested(worker, Quad { coverage, ..self.untested[index] })?;
            }
        }
        self.untested.clear();
        Ok(())
    }

    #[inline(always)]
    fn add_tested(&mut self, worker: &mut Worker<'_>, mut quad: Quad<'a>) -> Result<(), Fault> {
        let shader = self.waves.as_ref().map(|waves| waves.shader);
        if shader.is_some_and(|shader| shader.stage.post_depth_coverage) {
            quad.coverage = quad.coverage.and(self.output.sample_mask);
            quad.input_coverage = quad.coverage;
        }
        if self.output.tests_are_early {
            self.statistics.samples_passed += quad.coverage.count();
        }
        let Some(shader) = shader else { return Ok(()) };
        if !shader.per_sample {
            return self.enqueue(worker, quad, shader.quads);
        }
        (0..self.locations.len()).try_for_each(|sample| {
            let (coverage, sample) = (quad.coverage.only_sample(sample), Some(sample as u8));
            self.enqueue(worker, Quad { coverage, sample, ..quad }, shader.quads)
        })
    }

    #[inline(always)]
    fn enqueue(
        &mut self,
        worker: &mut Worker<'_>,
        quad: Quad<'a>,
        capacity: usize,
    ) -> Result<(), Fault> {
        if !quad.coverage.is_empty() {
            self.unshaded.push(quad);
        }
        if self.unshaded.len() == capacity { self.shade(worker) } else { Ok(()) }
    }

    #[inline(never)]
    fn shade(&mut self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        let (quads @ [_, ..], Some(waves)) = (&self.unshaded[..], &mut self.waves) else {
            return Ok(());
        };
        let id = self.first_wave.wrapping_add(self.launched.wrapping_mul(self.wave_stride));
        self.launched = self.launched.wrapping_add(1);
        let coverage = sample_lanes(quads, self.locations.len());
        self.statistics.fragment_invocations += u64::from(any_sample(&coverage).count_ones());
        let exports = waves.shade(worker, id, quads, &coverage)?;
        let written = self.output.write(quads, coverage, exports);
        if !self.output.tests_are_early {
            self.statistics.samples_passed +=
                written.iter().map(|it| u64::from(it.count_ones())).sum::<u64>();
        }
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
    let (samples, sample_mask) = (renderer.locations.len(), renderer.output.early_sample_mask);
    let mut covered = [0; MAX_SAMPLES];
    for row in raster::rows(area, BLOCK) {
        let columns = edges.columns(area, BLOCK, row);
        worker.count_work((1 + columns.len() * samples) as u64)?;
        for column in columns {
            let block = [column * BLOCK, row * BLOCK];
            let (within, mut any) = (raster::pixels_within(area, block), 0);
            for (lanes, &location) in covered.iter_mut().zip(&renderer.locations) {
                *lanes = edges.coverage(block, location) & within;
                any |= *lanes;
            }
            for lane in SetBits(wqm(any) & FIRST_LANES) {
                let along = |axis: usize| block[axis] + BLOCK_PIXELS[axis][lane] as u32;
                let origin = [along(0), along(1)];
                let coverage = Coverage::from_lanes(&covered[..samples], lane).and(sample_mask);
                let quad = Quad {
                    triangle,
                    attributes,
                    origin,
                    coverage,
                    input_coverage: coverage,
                    sample: None,
                };
                renderer.add_rasterized(worker, quad)?;
            }
        }
    }
    Ok(())
}
