//! The settings of the fixed-function stages, which a driver would write to registers.
//!
//! Each block starts from its `Default`, and its fields are then set one by one.

use lanefold_isa::descriptor::CompareOp;

/// How vertices are grouped into primitives. The first vertex of each is its provoking one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Topology {
    /// Each vertex is a point.
    PointList,
    /// Each two vertices are a line.
    LineList,
    /// Each vertex makes a line with the one before.
    LineStrip,
    /// Each three vertices are a triangle.
    #[default]
    TriangleList,
    /// Each vertex makes a triangle with the two before.
    TriangleStrip,
    /// Each vertex makes a triangle with the one before and the very first.
    TriangleFan,
    /// Of each four vertices, the middle two are a line.
    LineListWithAdjacency,
    /// A line strip without its first and last vertex.
    LineStripWithAdjacency,
    /// A triangle list of every other vertex.
    TriangleListWithAdjacency,
    /// A triangle strip of every other vertex.
    TriangleStripWithAdjacency,
}

impl Topology {
    /// How many vertices a primitive has.
    pub(super) fn corners(self) -> usize {
        match self {
            Self::PointList => 1,
            Self::LineList | Self::LineStrip => 2,
            Self::LineListWithAdjacency | Self::LineStripWithAdjacency => 2,
            _ => 3,
        }
    }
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

/// The depth test. It is off by default.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct DepthState {
    /// How a fragment's depth must compare with the stored one, if there is a test.
    pub test: Option<CompareOp>,
    /// Whether a fragment that is tested and passes stores its depth.
    pub write: bool,
    /// Whether depths are clamped to the viewport's range, rather than primitives clipped to it.
    pub clamp: bool,
    /// Added to a triangle's depth, in units of the least difference that the surface can store.
    pub constant_bias: f32,
    /// Added to a triangle's depth, in units of its greatest change from one pixel to the next.
    pub slope_bias: f32,
    /// The limit of the bias, unless it is zero.
    pub bias_clamp: f32,
}

/// What the stencil test does to the stored value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "these are Vulkan's operations, by their names")]
pub enum StencilOp {
    Keep,
    Zero,
    Replace,
    IncrementAndClamp,
    DecrementAndClamp,
    Invert,
    IncrementAndWrap,
    DecrementAndWrap,
}

/// The stencil test of one face. By default it passes everything and changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StencilState {
    /// How the reference must compare with the stored value.
    pub compare: CompareOp,
    /// The value that is compared, and that `Replace` stores.
    pub reference: u8,
    /// The bits that are compared.
    pub compare_mask: u8,
    /// The bits that can change.
    pub write_mask: u8,
    /// What happens when the stencil test fails.
    pub on_fail: StencilOp,
    /// What happens when it passes, but the depth test fails.
    pub on_depth_fail: StencilOp,
    /// What happens when both pass.
    pub on_pass: StencilOp,
}

impl Default for StencilState {
    fn default() -> Self {
        Self {
            compare: CompareOp::Always,
            reference: 0,
            compare_mask: u8::MAX,
            write_mask: u8::MAX,
            on_fail: StencilOp::Keep,
            on_depth_fail: StencilOp::Keep,
            on_pass: StencilOp::Keep,
        }
    }
}

/// The weight of the new or of the stored colour in a blend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "these are Vulkan's factors, by their names")]
pub enum BlendFactor {
    Zero,
    One,
    SrcColor,
    OneMinusSrcColor,
    DstColor,
    OneMinusDstColor,
    SrcAlpha,
    OneMinusSrcAlpha,
    DstAlpha,
    OneMinusDstAlpha,
    SrcAlphaSaturate,
    Src1Color,
    OneMinusSrc1Color,
    Src1Alpha,
    OneMinusSrc1Alpha,
}

/// How a blend combines its two terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "these are Vulkan's operations, by their names")]
pub enum BlendOp {
    Add,
    Subtract,
    ReverseSubtract,
    Min,
    Max,
}

/// How a new colour, or alpha, is combined with the stored one. By default it replaces it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BlendEquation {
    /// The weight of the new value.
    pub source: BlendFactor,
    /// The weight of the stored value.
    pub destination: BlendFactor,
    /// How the weighted values are combined.
    pub op: BlendOp,
}

impl Default for BlendEquation {
    fn default() -> Self {
        Self { source: BlendFactor::One, destination: BlendFactor::Zero, op: BlendOp::Add }
    }
}

/// All the settings of a draw that are not memory.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct RenderState {
    /// The viewport, unless it is the whole framebuffer.
    pub viewport: Option<Viewport>,
    /// What is drawn of each triangle.
    pub polygon_mode: PolygonMode,
    /// Whether the alpha of the colour at location 0 says what share of the samples is covered.
    pub alpha_to_coverage: bool,
    /// The depth test.
    pub depth: DepthState,
    /// The stencil test of front faces and of back faces, if there is one.
    pub stencil: Option<[StencilState; 2]>,
    /// The blend of colours and of alpha, in every target that does not hold integers.
    pub blend: Option<[BlendEquation; 2]>,
}

impl RenderState {
    /// Whether a factor of its blend comes from the fragment shader's second source.
    pub fn takes_second_source(&self) -> bool {
        use BlendFactor::*;
        let mut factors = self.blend.iter().flatten().flat_map(|it| [it.source, it.destination]);
        factors
            .any(|it| matches!(it, Src1Color | OneMinusSrc1Color | Src1Alpha | OneMinusSrc1Alpha))
    }
}
