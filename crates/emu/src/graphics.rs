//! Draws: the fixed-function stages around a vertex and a fragment shader.
//!
//! A draw runs in passes over a few thousand primitives each, so its memory is bounded.
//!
//! 1. Indices become primitives, which are gathered into groups ([`assembly`]).
//! 2. Each group is a job. Its vertices are shaded ([`vertex`]), and each of its primitives is
//!    clipped ([`clip`]) and set up as triangles in the window ([`setup`], [`triangulate`]).
//! 3. The triangles are sorted into the tiles of the screen that they touch ([`bin`]).
//! 4. Each tile is a job ([`tile`]). Its triangles are rasterized in order ([`raster`]) into 2x2
//!    quads ([`quad`]). Quads, of however many triangles, fill pixel waves ([`pixel`]), and what
//!    those export is tested ([`depth_stencil`]) and blended ([`blend`]) into the attachments.
//!
//! Neither groups nor tiles depend on the number of threads, so nothing that a wave sees does.

mod assembly;
mod attachment;
mod bin;
mod blend;
mod clear;
mod clip;
mod depth_stencil;
mod draw;
mod export;
mod framebuffer;
mod interpolate;
mod line;
mod linkage;
mod mask;
mod output;
mod pixel;
mod pixel_export;
mod pixel_input;
mod quad;
mod raster;
mod rect;
mod resolve;
mod setup;
mod state;
mod statistics;
mod surface;
mod tile;
mod topology;
mod triangle;
mod triangulate;
mod vertex;
mod vertex_export;

use std::sync::Mutex;

pub use draw::{Draw, IndexBuffer, IndexType};
pub(crate) use export::ExportInstruction;
pub use framebuffer::Framebuffer;
pub(crate) use interpolate::Interpolation;
pub use rect::Rect;
pub use resolve::ResolveMode;
pub use state::{
    BlendEquation, BlendFactor, BlendOp, ColorState, CullMode, DepthState, FrontFace, LineMode,
    LogicOp, PolygonMode, ProvokingVertex, RenderState, StencilOp, StencilState, Viewport,
};
pub use statistics::DrawStatistics;
pub use surface::Surface;
pub use topology::Topology;

use crate::device::Device;
use crate::fault::Fault;
use crate::worker::Worker;
use assembly::{Group, InputAssembler};
use bin::Bins;
use clip::Clipper;
use output::OutputMerger;
use pixel::PixelStage;
use setup::{Setup, Triangles};
use tile::TileRenderer;
use vertex::{VertexStage, VertexWaves};

/// A pass ends once it has this many primitives, or this many groups. Its triangles then fit in a
/// processor's cache, yet take far longer than starting a thread.
const PASS_PRIMITIVES: usize = 8192;
const PASS_GROUPS: usize = 512;

impl Device {
    /// Runs a draw to its end, and returns its counts.
    ///
    /// # Errors
    /// At the first rule that either shader breaks, or if the draw does not fit the shaders, or its
    /// indices and attachments do not lie in memory.
    pub fn draw(&self, draw: &Draw<'_>) -> Result<DrawStatistics, Fault> {
        let mut pipeline = Pipeline::new(self, draw)?;
        let mut assembler = InputAssembler::new(self, draw, pipeline.vertex.group_limits())?;
        let (mut groups, mut triangles, mut bins) = (Vec::new(), Vec::new(), Bins::default());
        while assembler.next_pass(&mut groups) {
            triangles.resize_with(groups.len(), Mutex::default);
            pipeline.shade_groups(&groups, &triangles)?;
            let shaded = triangles.iter_mut().map(|it| &*it.get_mut().expect(NO_PANIC));
            pipeline.render(&shaded.collect::<Vec<_>>(), &mut bins)?;
        }
        pipeline.statistics += assembler.statistics();
        Ok(pipeline.statistics)
    }
}

const NO_PANIC: &str = "a panic in one job ends the draw";

/// The stages of one draw, checked and ready for any thread.
struct Pipeline<'a> {
    device: &'a Device,
    vertex: VertexStage<'a>,
    setup: Setup<'a>,
    pixel: Option<PixelStage<'a>>,
    output: OutputMerger<'a>,
    /// The number of the next pixel wave.
    next_wave: u32,
    statistics: DrawStatistics,
}

impl<'a> Pipeline<'a> {
    fn new(device: &'a Device, draw: &Draw<'a>) -> Result<Self, Fault> {
        draw.framebuffer.check()?;
        draw.state.check()?;
        let vertex = VertexStage::new(device, draw.vertex)?;
        let fragment = draw.fragment.filter(|_| !draw.state.rasterizer_discard);
        let pixel = fragment.map(|shader| PixelStage::new(device, shader, draw)).transpose()?;
        let fragment = pixel.as_ref().map(|pixel| pixel.stage);
        let setup = Setup::new(device.target, draw, vertex.stage, fragment)?;
        let output = OutputMerger::new(device, draw, pixel.as_ref())?;
        let statistics = DrawStatistics::default();
        Ok(Self { device, vertex, setup, pixel, output, next_wave: 0, statistics })
    }

    /// Turns each group into its triangles.
    fn shade_groups(&self, groups: &[Group], triangles: &[Mutex<Triangles>]) -> Result<(), Fault> {
        let new_state = || (VertexWaves::new(&self.vertex), Clipper::default());
        self.device.run_jobs(groups.len() as u64, new_state, |(waves, clipper), worker, job| {
            let group = &groups[job as usize];
            let triangles = &mut triangles[job as usize].lock().expect(NO_PANIC);
            self.setup.run(group, waves.shade(worker, group)?, clipper, triangles);
            Ok(worker.count_work((group.primitives().len() + triangles.len()) as u64)?)
        })
    }

    /// Draws the triangles of a pass, as many at a time as the bins take.
    fn render(&mut self, groups: &[&Triangles], bins: &mut Bins) -> Result<(), Fault> {
        for (group, triangles) in groups.iter().enumerate() {
            self.statistics += triangles.statistics;
            for (index, triangle) in triangles.iter().enumerate() {
                bins.insert(&triangle.outline, group, index);
                if bins.is_full() {
                    self.render_tiles(groups, bins)?;
                }
            }
        }
        self.render_tiles(groups, bins)
    }

    /// Empties the bins. Pixel waves are numbered as if the tiles took turns to launch one.
    fn render_tiles(&mut self, groups: &[&Triangles], bins: &mut Bins) -> Result<(), Fault> {
        self.device.count_work(bins.work())?;
        let tiles = bins.tiles();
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
        bins.clear();
        Ok(())
    }
}
