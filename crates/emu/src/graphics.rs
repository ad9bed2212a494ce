//! Draws: the fixed-function stages around a vertex and a fragment shader.
//!
//! Vertices are shaded in groups ([`vertex`]). Each primitive of a group is clipped and becomes
//! triangles in window coordinates ([`clip`]), which are rasterized into 2x2 quads ([`raster`]).
//! Quads, of however many primitives, fill pixel waves ([`pixel`]), and what those export
//! ([`pixel_export`]) is tested and blended into the framebuffer ([`output`]).
//!
//! Helper lanes are real: a quad's uncovered pixels get their inputs like the others, but start
//! with exec off, so they run only if the code turns them on.

mod clip;
mod draw;
mod export;
mod framebuffer;
mod interpolate;
mod output;
mod pixel;
mod pixel_export;
mod raster;
mod rect;
mod state;
mod statistics;
mod surface;
mod topology;
mod vertex;
mod vertex_export;

pub use draw::{Draw, IndexBuffer, IndexType};
pub(crate) use export::ExportInstruction;
pub use framebuffer::Framebuffer;
pub(crate) use interpolate::Interpolation;
pub use rect::Rect;
pub use state::{
    BlendEquation, BlendFactor, BlendOp, ColorState, CullMode, DepthState, FrontFace, LogicOp,
    PolygonMode, RenderState, StencilOp, StencilState, Viewport,
};
pub use statistics::DrawStatistics;
pub use surface::{ResolveMode, Surface};
pub use topology::Topology;

use crate::device::Device;
use crate::fault::Fault;
use crate::worker::Worker;
use clip::Clipper;
use pixel::PixelStage;
use vertex::VertexStage;

impl Device {
    /// Runs a draw to its end.
    ///
    /// # Errors
    /// At the first rule that either shader breaks, or if the draw does not fit the shaders.
    pub fn draw(&self, draw: &Draw<'_>) -> Result<DrawStatistics, Fault> {
        draw.framebuffer.check()?;
        self.run_jobs(1, || (), |(), worker, _| worker.draw(draw))?;
        Ok(DrawStatistics::default())
    }
}

impl Worker<'_> {
    fn draw(&mut self, draw: &Draw<'_>) -> Result<(), Fault> {
        let mut vertices = VertexStage::new(self, draw)?;
        let mut pixels = PixelStage::new(self, draw, vertices.stage())?;
        let clipper = Clipper::new(draw, vertices.stage());
        let read = |buffer: IndexBuffer| {
            let size = buffer.ty.bytes();
            let offsets = (0..u64::from(draw.vertex_count)).map(|place| place * size as u64);
            let index = |offset| match offset < buffer.bytes {
                true => self.memory.span(buffer.address + offset, size).map(|it| it.load() as u32),
                false => Ok(0),
            };
            offsets.map(index).collect::<Result<Vec<_>, _>>()
        };
        let indices = draw.indices.map(read).transpose()?;
        for instance in 0..draw.instance_count {
            let mut primitives = (0..).zip(draw.primitives(indices.as_deref())).peekable();
            while primitives.peek().is_some() {
                for shaded in vertices.shade_group(self, &mut primitives, instance)? {
                    pixels.rasterize(self, shaded, &clipper.triangles(shaded.corners))?;
                }
            }
        }
        pixels.flush(self)
    }
}
