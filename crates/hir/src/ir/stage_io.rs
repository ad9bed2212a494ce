//! The inputs and outputs that have an element for each vertex or primitive, and the modes that
//! say what those are.

use super::interface::{Output, Slot};

/// What an input or an output has an element for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Rate {
    /// Each vertex.
    #[default]
    Vertex,
    /// Each primitive, which in tessellation is the patch.
    Primitive,
}

/// One word of the inputs or outputs of a tessellation, geometry or mesh shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Io {
    /// What it is to the stage that writes it.
    pub name: Output,
    /// What it belongs to.
    pub rate: Rate,
    /// The greatest offset, in words, that an index into an array may add to `name`.
    pub reach: u32,
}

impl Io {
    /// The words that it may touch.
    pub fn names(self) -> impl Iterator<Item = Output> {
        (0..=self.reach).map_while(move |words| self.name.advanced(words))
    }
}

impl Output {
    /// What lies `words` further on in the same array, if anything can.
    pub fn advanced(self, words: u32) -> Option<Self> {
        let next = |index: u8| u8::try_from(words.checked_add(index.into())?).ok();
        Some(match self {
            _ if words == 0 => self,
            Self::Location(Slot { location, component }) => {
                let word = words.checked_add(u32::from(location) * 4 + u32::from(component))?;
                let location = u8::try_from(word / 4).ok()?;
                Self::Location(Slot { location, component: (word % 4) as u8 })
            }
            Self::Position(index) => Self::Position(next(index)?),
            Self::ClipDistance(index) => Self::ClipDistance(next(index)?),
            Self::CullDistance(index) => Self::CullDistance(next(index)?),
            Self::TessLevelOuter(index) => Self::TessLevelOuter(next(index)?),
            Self::TessLevelInner(index) => Self::TessLevelInner(next(index)?),
            Self::PrimitiveIndex(index) => Self::PrimitiveIndex(next(index)?),
            _ => return None,
        })
    }
}

/// A word of the outputs that transform feedback captures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capture {
    /// The output.
    pub output: Output,
    /// The vertex stream that it belongs to.
    pub stream: u8,
    /// The buffer that it goes to.
    pub buffer: u8,
    /// Where it lies in a vertex there, in bytes.
    pub offset: u32,
    /// The bytes from one vertex of that buffer to the next.
    pub stride: u32,
}

/// The primitives that a stage takes and makes. What the stage does not say is zero or unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Primitives {
    /// The vertices of a geometry shader's input primitive, with any adjacent ones.
    pub input_vertices: u32,
    /// How often a geometry shader runs for each.
    pub invocations: u32,
    /// The vertices of each primitive that a geometry or mesh shader makes.
    pub corners: u32,
    /// The most vertices that it makes, or the vertices of a tessellation shader's output patch.
    pub output_vertices: u32,
    /// The most primitives that a mesh shader makes.
    pub output_primitives: u32,
    /// What the tessellator divides.
    pub domain: Domain,
    /// How it spaces the points along an edge.
    pub spacing: Spacing,
    /// The winding of its triangles.
    pub winding: Winding,
    /// Whether it gives points in their place.
    pub point_mode: bool,
}

/// What the tessellator divides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "these are SPIR-V's modes, by their names")]
pub enum Domain {
    #[default]
    Unknown,
    Isolines,
    Triangles,
    Quads,
}

/// How the tessellator spaces the points along an edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "these are SPIR-V's modes, by their names")]
pub enum Spacing {
    #[default]
    Unknown,
    Equal,
    FractionalEven,
    FractionalOdd,
}

/// The winding of the tessellator's triangles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "these are SPIR-V's modes, by their names")]
pub enum Winding {
    #[default]
    Unknown,
    Clockwise,
    CounterClockwise,
}
