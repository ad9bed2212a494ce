//! The primitive topologies.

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
