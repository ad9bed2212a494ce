//! Draws: the fixed-function stages around a pipeline's shaders.
//!
//! A draw runs in passes over a few thousand primitives each, so its memory is bounded.
//!
//! 1. Indices become primitives ([`assembly`]), which are gathered into groups ([`group`]).
//! 2. Each group's vertices are shaded ([`vertex`]), and each of its primitives is clipped ([`clip`])
//!    and set up as triangles in the window ([`setup`], [`triangulate`]).
//! 3. The triangles are sorted into the tiles of the screen that they touch ([`bin`]).
//! 4. Each tile is a job ([`tile`]). Its triangles are rasterized in order ([`raster`]) into 2x2
//!    quads ([`quad`]). Quads, of however many triangles, fill pixel waves ([`pixel`]), and what
//!    those export is tested ([`depth_stencil`]) and blended ([`blend`]) into the attachments.
//!
//! With just a vertex shader, each group is a job too. Stages that make more primitives than they
//! take, or capture them, run one workgroup after another ([`chain`]).
//!
//! Neither groups nor tiles depend on the number of threads, so nothing that a wave sees does.

mod assembly;
mod attachment;
mod bin;
mod blend;
mod chain;
mod clear;
mod clip;
mod coarse;
mod depth_stencil;
mod draw;
mod export;
mod framebuffer;
mod geometry;
mod group;
mod hull;
mod interpolate;
mod launcher;
mod line;
mod linkage;
mod mask;
mod ordering;
mod output;
mod pixel;
mod pixel_export;
mod pixel_input;
mod quad;
mod raster;
mod rasterizer;
mod rect;
mod resolve;
mod setup;
mod shading_rate;
mod state;
mod statistics;
mod streamout;
mod surface;
mod task;
mod tessellator;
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
pub use shading_rate::{RateCombiner, RateImage, ShadingRate};
pub use state::{
    BlendEquation, BlendFactor, BlendOp, ColorState, CullMode, DepthState, FrontFace, LineMode,
    LogicOp, PolygonMode, ProvokingVertex, RenderState, StencilOp, StencilState, Viewport,
};
pub use statistics::DrawStatistics;
pub use surface::Surface;
pub use topology::Topology;

use crate::device::Device;
use crate::fault::Fault;
use assembly::InputAssembler;
use chain::Chain;
use clip::Clipper;
use group::{Gatherer, Group};
use launcher::Feed;
use rasterizer::Rasterizer;
use setup::{Setup, Triangles};
use vertex::{VertexStage, VertexWaves};

/// A pass ends once it has this many primitives, or this many groups. Its triangles then fit in a
/// processor's cache, yet take far longer than starting a thread.
const PASS_PRIMITIVES: usize = 8192;
const PASS_GROUPS: usize = 512;

const NO_PANIC: &str = "a panic in one job ends the draw";

impl Device {
    /// Runs a draw to its end, and returns its counts.
    ///
    /// # Errors
    /// At the first rule that a shader breaks, or if the draw does not fit the shaders, or its
    /// indices and attachments do not lie in memory.
    pub fn draw(&self, draw: &Draw<'_>) -> Result<DrawStatistics, Fault> {
        draw.framebuffer.check()?;
        draw.state.check()?;
        let chain = Chain::new(self, draw)?;
        match chain.lone_vertex_shader() {
            Some(vertex) => self.draw_in_parallel(draw, vertex),
            None => self.run_alone(|worker| chain.run(worker, draw)),
        }
    }

    fn draw_in_parallel(
        &self,
        draw: &Draw<'_>,
        vertex: &VertexStage<'_>,
    ) -> Result<DrawStatistics, Fault> {
        let mut rasterizer = Rasterizer::new(self, draw, vertex)?;
        let mut assembler = InputAssembler::new(self, draw, vertex.corners)?;
        let mut gatherer = Gatherer::new(vertex.group_limits());
        let mut triangles = Vec::new();
        loop {
            let (mut groups, mut primitives) = (Vec::new(), 0);
            while primitives < PASS_PRIMITIVES
                && groups.len() < PASS_GROUPS
                && let Some(group) = assembler.next_group(&mut gatherer)
            {
                primitives += group.primitive_ids.len();
                groups.push(group);
            }
            if groups.is_empty() {
                rasterizer.statistics += assembler.statistics;
                return Ok(rasterizer.statistics);
            }
            triangles.resize_with(groups.len(), Mutex::default);
            self.shade_groups(vertex, &rasterizer.setup, &groups, &triangles)?;
            let shaded = triangles.iter_mut().map(|it| &*it.get_mut().expect(NO_PANIC));
            rasterizer.render(&shaded.collect::<Vec<_>>())?;
        }
    }

    /// Turns each group into its triangles.
    fn shade_groups(
        &self,
        vertex: &VertexStage<'_>,
        setup: &Setup<'_>,
        groups: &[Group],
        triangles: &[Mutex<Triangles>],
    ) -> Result<(), Fault> {
        let new_state = || (VertexWaves::new(vertex), Clipper::default());
        self.run_jobs(groups.len() as u64, new_state, |(waves, clipper), worker, job| {
            let triangles = &mut triangles[job as usize].lock().expect(NO_PANIC);
            triangles.clear();
            waves.shade(worker, &groups[job as usize], Feed::Draw, &mut |worker, outputs| {
                setup.run(outputs, clipper, triangles);
                Ok(worker.count_work((outputs.primitives.len() + triangles.len()) as u64)?)
            })
        })
    }
}
