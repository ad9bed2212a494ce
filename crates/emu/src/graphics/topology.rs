//! The primitive topologies, and how each makes primitives of a run of vertices.

use super::state::ProvokingVertex;

/// How vertices are grouped into primitives.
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

/// The vertices since the start of an instance, or since the last restart.
#[derive(Default)]
pub(super) struct Strip {
    length: u32,
    first: u32,
    /// The newest first.
    recent: [u32; 6],
}

impl Strip {
    /// Adds a vertex, and returns the primitive that it completes, the provoking vertex first. A
    /// triangle keeps its winding, and a line or a point repeats a vertex.
    #[inline]
    pub(super) fn push(
        &mut self,
        topology: Topology,
        provoking: ProvokingVertex,
        id: u32,
    ) -> Option<[u32; 3]> {
        let [b, c, d, e, f, _] = self.recent;
        self.recent = [id, b, c, d, e, f];
        if self.length == 0 {
            self.first = id;
        }
        self.length += 1;
        let (a, length) = (id, self.length);
        // Every second triangle of a strip is turned over, so that all have the same winding.
        let (is_complete, [x, y, z], last_corner) = match topology {
            Topology::PointList => (true, [a; 3], 2),
            Topology::LineList => (length % 2 == 0, [b, a, b], 1),
            Topology::LineStrip => (length >= 2, [b, a, b], 1),
            Topology::TriangleList => (length % 3 == 0, [c, b, a], 2),
            Topology::TriangleStrip if length % 2 == 1 => (length >= 3, [c, b, a], 2),
            Topology::TriangleStrip => (length >= 3, [c, a, b], 1),
            Topology::TriangleFan => (length >= 3, [b, a, self.first], 1),
            Topology::LineListWithAdjacency => (length % 4 == 0, [c, b, c], 1),
            Topology::LineStripWithAdjacency => (length >= 4, [c, b, c], 1),
            Topology::TriangleListWithAdjacency => (length % 6 == 0, [f, d, b], 2),
            Topology::TriangleStripWithAdjacency if length % 4 == 2 => (length >= 6, [f, d, b], 2),
            Topology::TriangleStripWithAdjacency => (length >= 6 && length % 4 == 0, [f, b, d], 1),
        };
        is_complete.then_some(match (provoking, last_corner) {
            (ProvokingVertex::First, _) => [x, y, z],
            (ProvokingVertex::Last, 1) => [y, z, x],
            (ProvokingVertex::Last, _) => [z, x, y],
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Topology::*;
    use super::*;

    /// The formulas of Vulkan's "Primitive Topologies": how many primitives `n` vertices make, and
    /// the vertices of primitive `i`.
    fn defined(topology: Topology, n: u32, i: u32) -> (u32, [u32; 3]) {
        let strip = [i, i + 1 + i % 2, i + 2 - i % 2];
        match topology {
            PointList => (n, [i; 3]),
            LineList => (n / 2, [2 * i, 2 * i + 1, 2 * i]),
            LineStrip => (n.saturating_sub(1), [i, i + 1, i]),
            TriangleList => (n / 3, [3 * i, 3 * i + 1, 3 * i + 2]),
            TriangleStrip => (n.saturating_sub(2), strip),
            TriangleFan => (n.saturating_sub(2), [i + 1, i + 2, 0]),
            LineListWithAdjacency => (n / 4, [4 * i + 1, 4 * i + 2, 4 * i + 1]),
            LineStripWithAdjacency => (n.saturating_sub(3), [i + 1, i + 2, i + 1]),
            TriangleListWithAdjacency => (n / 6, [6 * i, 6 * i + 2, 6 * i + 4]),
            TriangleStripWithAdjacency => (n.saturating_sub(4) / 2, strip.map(|it| 2 * it)),
        }
    }

    #[test]
    fn every_topology_makes_the_primitives_that_it_is_defined_to() {
        let lines = [LineList, LineStrip, LineListWithAdjacency, LineStripWithAdjacency];
        let triangles = [TriangleList, TriangleStrip, TriangleFan];
        let others = [PointList, TriangleListWithAdjacency, TriangleStripWithAdjacency];
        for topology in [&lines[..], &triangles, &others].concat() {
            for n in 0..20 {
                let made = |provoking| {
                    let mut strip = Strip::default();
                    Vec::from_iter((0..n).filter_map(|id| strip.push(topology, provoking, id)))
                };
                let expected = (0..defined(topology, n, 0).0).map(|i| defined(topology, n, i).1);
                let mut expected = Vec::from_iter(expected);
                assert_eq!(made(ProvokingVertex::First), expected, "{topology:?} of {n}");
                for corners in &mut expected {
                    let last = (0..3).max_by_key(|&at| corners[at]).unwrap();
                    corners.rotate_left(last);
                }
                assert_eq!(made(ProvokingVertex::Last), expected, "{topology:?} of {n}");
            }
        }
    }
}
