//! The settings of the fixed-function stages, which a driver would write to registers.
//!
//! Each block starts from its `Default`, and its fields are then set one by one.

mod color;
mod depth_stencil;

pub use color::{BlendEquation, BlendFactor, BlendOp, ColorState, LogicOp};
pub use depth_stencil::{DepthState, StencilOp, StencilState};

use super::framebuffer::Framebuffer;
use super::rect::Rect;
use crate::fault::Violation;

/// All the settings of a draw that follow the vertex shader.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RenderState {
    /// Whether the origin of the tessellator's domain is at the lower left, which turns its triangles over.
    pub lower_left_domain: bool,
    /// Whether primitives are dropped before they are clipped.
    pub rasterizer_discard: bool,
    /// The viewports, by the index that the vertex shader exports. An index beyond them means the
    /// first. If there is none, it is the whole framebuffer.
    pub viewports: Vec<Viewport>,
    /// The scissor of each viewport. One that has none is not scissored.
    pub scissors: Vec<Rect>,
    /// Which triangles face the front.
    pub front_face: FrontFace,
    /// Which triangles are dropped.
    pub cull_mode: CullMode,
    /// What is drawn of each triangle.
    pub polygon_mode: PolygonMode,
    /// The width of lines, in pixels, up to 8,192.
    pub line_width: f32,
    /// Which pixels a line covers.
    pub line_mode: LineMode,
    /// The vertex that gives a primitive its flat attributes, its layer and its viewport.
    pub provoking_vertex: ProvokingVertex,
    /// The samples of a pixel that can be covered.
    pub sample_mask: u32,
    /// Whether the fragment shader runs for each sample, even if its metadata does not ask for it.
    pub sample_shading: bool,
    /// Whether the alpha of the colour at location 0 says what share of the samples is covered.
    pub alpha_to_coverage: bool,
    /// Whether the alpha of every colour that is no integer is then replaced by one.
    pub alpha_to_one: bool,
    /// The depth tests.
    pub depth: DepthState,
    /// The stencil test of front faces and of back faces, if there is one.
    pub stencil: Option<[StencilState; 2]>,
    /// The blend and the write mask of each attachment, by location.
    pub colors: [ColorState; Framebuffer::MAX_COLORS],
    /// The colour of the constant blend factors.
    pub blend_constants: [f32; 4],
    /// Takes the place of all blending. Attachments of floats and sRGB are then simply written.
    pub logic_op: Option<LogicOp>,
    /// How many pixels share a run of the fragment shader, from GFX10.3.
    pub shading_rate: super::ShadingRate,
}

impl RenderState {
    /// How many viewports and scissors there can be.
    pub const MAX_VIEWPORTS: usize = 16;

    /// Whether a factor of its blend comes from the fragment shader's second source.
    pub fn takes_second_source(&self) -> bool {
        use BlendFactor::*;
        let equations = self.colors[0].blend.filter(|_| self.logic_op.is_none());
        let mut factors = equations.iter().flatten().flat_map(|it| [it.source, it.destination]);
        factors
            .any(|it| matches!(it, Src1Color | OneMinusSrc1Color | Src1Alpha | OneMinusSrc1Alpha))
    }

    pub(super) fn check(&self) -> Result<(), Violation> {
        let most = Self::MAX_VIEWPORTS;
        if self.viewports.len().max(self.scissors.len()) > most {
            return Err(Violation::Launch(format!(
                "there are {most} viewports and scissors at most"
            )));
        }
        Ok(())
    }
}

impl Default for RenderState {
    fn default() -> Self {
        Self {
            shading_rate: Default::default(),
            lower_left_domain: false,
            rasterizer_discard: false,
            viewports: Vec::new(),
            scissors: Vec::new(),
            front_face: FrontFace::default(),
            cull_mode: CullMode::default(),
            polygon_mode: PolygonMode::default(),
            line_width: 1.0,
            line_mode: LineMode::default(),
            provoking_vertex: ProvokingVertex::default(),
            sample_mask: u32::MAX,
            sample_shading: false,
            alpha_to_coverage: false,
            alpha_to_one: false,
            depth: DepthState::default(),
            stencil: None,
            colors: Default::default(),
            blend_constants: [0.0; 4],
            logic_op: None,
        }
    }
}

/// The winding of a triangle that faces the front, as seen in a framebuffer whose Y points down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "these are Vulkan's windings, by their names")]
pub enum FrontFace {
    #[default]
    CounterClockwise,
    Clockwise,
}

/// The faces that are not drawn. Points and lines always are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "these are Vulkan's modes, by their names")]
pub enum CullMode {
    #[default]
    None,
    Front,
    Back,
    FrontAndBack,
}

/// What is drawn of a triangle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum PolygonMode {
    /// All of it.
    #[default]
    Fill,
    /// Its edges.
    Line,
    /// Its vertices.
    Point,
}

/// Which pixels a line covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum LineMode {
    /// Those of a parallelogram whose ends lie along the minor axis: Vulkan's non-strict lines.
    #[default]
    Parallelogram,
    /// Those of a rectangle.
    Rectangular,
    /// Those whose diamonds it leaves, each with all its samples.
    Bresenham,
}

/// Which vertex of a primitive is its provoking one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "these are Vulkan's modes, by their names")]
pub enum ProvokingVertex {
    #[default]
    First,
    Last,
}

/// Where normalized device coordinates land in the framebuffer.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Viewport {
    /// The pixel at which (-1, -1) lands.
    pub origin: [f32; 2],
    /// The width and height in pixels. A negative height flips the image.
    pub size: [f32; 2],
    /// The depths at which z = 0 and z = 1 land.
    pub depth_range: [f32; 2],
}

impl Viewport {
    /// A rectangle of pixels, with depths from 0 to 1.
    pub const fn new(origin: [f32; 2], size: [f32; 2]) -> Self {
        Self { origin, size, depth_range: [0.0, 1.0] }
    }
}
