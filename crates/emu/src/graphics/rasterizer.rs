//! All of a draw that follows the export of its primitives.

use std::mem;
use std::sync::Mutex;

use super::bin::Bins;
use super::clip::Clipper;
use super::draw::Draw;
use super::output::OutputMerger;
use super::pixel::PixelStage;
use super::setup::{Setup, Triangles};
use super::statistics::DrawStatistics;
use super::tile::TileRenderer;
use super::vertex::VertexStage;
use super::vertex_export::Outputs;
use super::{NO_PANIC, PASS_PRIMITIVES};
use crate::device::Device;
use crate::fault::Fault;
use crate::worker::Worker;

pub(super) struct Rasterizer<'a> {
    device: &'a Device,
    pub(super) setup: Setup<'a>,
    pixel: Option<PixelStage<'a>>,
    output: OutputMerger<'a>,
    bins: Bins,
    clipper: Clipper,
    /// What has been added since the last pass.
    pending: Triangles,
    /// The number of the next pixel wave.
    next_wave: u32,
    pub(super) statistics: DrawStatistics,
}

impl<'a> Rasterizer<'a> {
    pub(super) fn new(
        device: &'a Device,
        draw: &Draw<'a>,
        vertex: &VertexStage<'a>,
    ) -> Result<Self, Fault> {
        let fragment = draw.fragment.filter(|_| !draw.state.rasterizer_discard);
        let pixel = fragment.map(|shader| PixelStage::new(device, shader, draw)).transpose()?;
        let fragment = pixel.as_ref().map(|pixel| pixel.stage);
        let setup = Setup::new(device.target, draw, vertex.stage, vertex.corners, fragment)?;
        let output = OutputMerger::new(device, draw, pixel.as_ref())?;
        let (bins, clipper, pending, statistics) = Default::default();
        Ok(Self { device, setup, pixel, output, bins, clipper, pending, next_wave: 0, statistics })
    }

    /// Takes a group's primitives, and draws them once there are enough for a pass.
    pub(super) fn add(&mut self, worker: &mut Worker<'_>, outputs: &Outputs) -> Result<(), Fault> {
        let before = self.pending.len();
        self.setup.run(outputs, &mut self.clipper, &mut self.pending);
        worker.count_work((outputs.primitives.len() + self.pending.len() - before) as u64)?;
        if self.pending.len() >= PASS_PRIMITIVES { self.flush() } else { Ok(()) }
    }

    /// Draws all that has been added.
    pub(super) fn flush(&mut self) -> Result<(), Fault> {
        let pending = mem::take(&mut self.pending);
        self.render(&[&pending])
    }

    /// Draws the triangles of a pass, as many at a time as the bins take.
    pub(super) fn render(&mut self, groups: &[&Triangles]) -> Result<(), Fault> {
        for (group, triangles) in groups.iter().enumerate() {
            self.statistics += triangles.statistics;
            for (index, triangle) in triangles.iter().enumerate() {
                self.bins.insert(&triangle.outline, group, index);
                if self.bins.is_full() {
                    self.render_tiles(groups)?;
                }
            }
        }
        self.render_tiles(groups)
    }

    /// Empties the bins. Pixel waves are numbered as if the tiles took turns to launch one.
    fn render_tiles(&mut self, groups: &[&Triangles]) -> Result<(), Fault> {
        self.device.count_work(self.bins.work())?;
        let tiles = self.bins.tiles();
        let (count, totals) = (tiles.len() as u32, Mutex::new((DrawStatistics::default(), 0)));
        let run = |renderer: &mut _, worker: &mut Worker<'_>, job: u64| {
            let (tile, first_wave) =
                (&tiles[job as usize], self.next_wave.wrapping_add(job as u32));
            let (statistics, waves) = TileRenderer::render(renderer, worker, tile, first_wave)?;
            let totals = &mut *totals.lock().expect(NO_PANIC);
            totals.0 += statistics;
            totals.1 = waves.max(totals.1);
            Ok(())
        };
        if count != 0 {
            let new_state = || TileRenderer::new(self.pixel.as_ref(), &self.output, groups, count);
            self.device.run_jobs(count.into(), new_state, run)?;
        }
        let (statistics, turns) = totals.into_inner().expect(NO_PANIC);
        self.statistics += statistics;
        self.next_wave = self.next_wave.wrapping_add(count.wrapping_mul(turns));
        self.bins.clear();
        Ok(())
    }
}
