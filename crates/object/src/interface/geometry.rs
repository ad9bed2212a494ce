//! The hardware stages of tessellation, geometry and mesh shaders.

use serde::{Deserialize, Serialize};

use super::vertex::VertexInput;

/// Where a hardware stage gets the vertices that it starts from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum VertexSource {
    /// From the draw. The stage begins with the vertex shader.
    #[default]
    Draw,
    /// From the tessellator. It begins with the evaluation shader.
    Tessellator(Tessellator),
    /// From the ring of the GS stage. It is the copy shader.
    GeometryRing,
    /// From nowhere. It is a mesh shader.
    Mesh(Mesh),
}

impl VertexSource {
    pub(crate) fn is_draw(&self) -> bool {
        *self == Self::Draw
    }
}

/// The settings of the tessellator, for `VGT_TF_PARAM`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tessellator {
    /// What it divides.
    pub domain: Domain,
    /// How it spaces the points along an edge.
    pub spacing: Spacing,
    /// Whether its triangles are clockwise, in a domain whose origin is at the upper left.
    pub clockwise: bool,
    /// Whether it gives points in place of lines or triangles.
    pub points: bool,
}

impl Tessellator {
    /// The vertices of each primitive that it makes.
    pub fn corners(self) -> u32 {
        match self.domain {
            _ if self.points => 1,
            Domain::Isolines => 2,
            Domain::Triangles | Domain::Quads => 3,
        }
    }
}

/// What the tessellator divides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Domain {
    /// A square, into lines.
    Isolines,
    /// A triangle.
    #[default]
    Triangles,
    /// A square, into triangles.
    Quads,
}

impl Domain {
    /// How many outer and inner tessellation factors a patch has.
    pub fn factors(self) -> [u32; 2] {
        match self {
            Self::Isolines => [2, 0],
            Self::Triangles => [3, 1],
            Self::Quads => [4, 2],
        }
    }
}

/// How the tessellator spaces the points along an edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Spacing {
    /// Evenly.
    #[default]
    Equal,
    /// In an even number of segments, of which two may be shorter.
    FractionalEven,
    /// Likewise, in an odd number.
    FractionalOdd,
}

/// The LS stage, which before GFX9 runs a vertex shader for the HS stage. Their workgroup shares LDS.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LocalStage {
    /// The attributes that it fetches.
    pub inputs: Vec<VertexInput>,
}

/// The HS stage, which runs a tessellation control shader, and from GFX9 on the vertex shader too.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HullStage {
    /// The attributes that it fetches.
    pub inputs: Vec<VertexInput>,
    /// The vertices of a patch of the draw.
    pub input_vertices: u32,
    /// The vertices of a patch that it makes.
    pub output_vertices: u32,
    /// The most patches in a workgroup.
    pub patches: u32,
    /// The bytes that each patch takes in the off-chip ring.
    pub patch_bytes: u32,
    /// The domain whose factors it writes.
    pub domain: Domain,
}

/// The ES stage, which before GFX9 runs the shader before a geometry shader.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ExportStage {
    /// Where its vertices come from.
    pub source: VertexSource,
    /// The attributes that it fetches.
    pub inputs: Vec<VertexInput>,
    /// The words that it stores to its ring for each vertex.
    pub vertex_words: u32,
}

/// The GS stage without NGG. From GFX9 on it runs the shader before the geometry shader too.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GeometryStage {
    /// Where its vertices come from, if it runs that shader.
    pub source: VertexSource,
    /// The attributes that it fetches.
    pub inputs: Vec<VertexInput>,
    /// What the geometry shader takes and makes.
    pub geometry: Geometry,
    /// The words that it stores to its ring for each vertex of each stream.
    pub stream_words: [u32; 4],
}

/// What a geometry shader takes and makes, and how much of it fits in a workgroup.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Geometry {
    /// The vertices of an input primitive, with any adjacent ones.
    pub input_vertices: u32,
    /// How often it runs for each.
    pub invocations: u32,
    /// The vertices of an output primitive.
    pub corners: u32,
    /// The most vertices that an invocation emits.
    pub max_vertices: u32,
    /// The most input vertices in a workgroup.
    pub group_vertices: u32,
    /// The most input primitives in a workgroup.
    pub group_primitives: u32,
    /// Whether each invocation has a workgroup to itself: `EN_MAX_VERT_OUT_PER_GS_INSTANCE`.
    pub group_per_invocation: bool,
}

/// What a mesh shader makes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Mesh {
    /// The invocations of a workgroup, as the shader declares them.
    pub invocations: u32,
    /// The vertices of a primitive.
    pub corners: u32,
    /// The most vertices that a workgroup exports.
    pub max_vertices: u32,
    /// The most primitives that it exports.
    pub max_primitives: u32,
    /// Whether each primitive is exported with its layer.
    pub layer: bool,
    /// Whether with its viewport index.
    pub viewport_index: bool,
    /// Whether with its shading rate.
    pub shading_rate: bool,
    /// The bytes that each workgroup takes in the ring for outputs that do not fit in LDS.
    pub scratch_bytes: u32,
}

impl Mesh {
    /// The lanes that are launched: one for each invocation, vertex and primitive.
    pub fn lanes(self) -> u32 {
        self.invocations.max(self.max_vertices).max(self.max_primitives)
    }
}

/// A buffer that transform feedback writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StreamoutBuffer {
    /// Its number.
    pub buffer: u32,
    /// The vertex stream that it takes.
    pub stream: u32,
    /// The bytes from one vertex to the next.
    pub stride: u32,
}

impl StreamoutBuffer {
    /// How many buffers, and how many streams, there are.
    pub const COUNT: usize = 4;

    /// The buffer with the number `buffer`.
    pub fn new(buffer: u32, stream: u32, stride: u32) -> Self {
        Self { buffer, stream, stride }
    }
}
