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
    /// Patches, each of as many vertices as the HS stage takes.
    PatchList,
}

impl Topology {
    /// How many corners a primitive has, if that is a point, a line or a triangle.
    pub fn corners(self) -> u32 {
        match self.vertices() {
            vertices @ ..=3 => vertices,
            with_adjacency => with_adjacency / 2,
        }
    }

    /// How many vertices it has, with the adjacent ones.
    pub(super) fn vertices(self) -> u32 {
        match self {
            Self::PointList | Self::PatchList => 1,
            Self::LineList | Self::LineStrip => 2,
            Self::TriangleList | Self::TriangleStrip | Self::TriangleFan => 3,
            Self::LineListWithAdjacency | Self::LineStripWithAdjacency => 4,
            Self::TriangleListWithAdjacency | Self::TriangleStripWithAdjacency => 6,
        }
    }

    /// How many primitives a run of `length` vertices makes, if a patch has `patch` vertices.
    pub(super) fn primitives(self, length: u32, patch: u32) -> u32 {
        match self {
            Self::PatchList => length / patch,
            Self::PointList | Self::LineList | Self::TriangleList => length / self.vertices(),
            Self::LineListWithAdjacency | Self::TriangleListWithAdjacency => {
                length / self.vertices()
            }
            Self::LineStrip
            | Self::LineStripWithAdjacency
            | Self::TriangleStrip
            | Self::TriangleFan => length.saturating_sub(self.vertices() - 1),
            Self::TriangleStripWithAdjacency => length.saturating_sub(4) / 2,
        }
    }

    /// Fills in where in their run the vertices of primitive `i` of `count` are, in Vulkan's order:
    /// the provoking one is the first corner or the last. Adjacent ones are there if they fit.
    #[inline]
    pub(super) fn assemble(
        self,
        i: u32,
        count: u32,
        provoking: ProvokingVertex,
        vertices: &mut [u32],
    ) {
        let from = |first: u32| [0, 1, 2, 3, 4, 5].map(|next| first.wrapping_add(next));
        // Every second triangle of a strip is turned over, so that all have the same winding.
        let is_odd = i % 2 == 1;
        let (all, is_turned) = match self {
            Self::PatchList => {
                let first = i * vertices.len() as u32;
                return (first..).zip(vertices).for_each(|(vertex, place)| *place = vertex);
            }
            Self::PointList | Self::LineList | Self::TriangleList => {
                (from(i * self.vertices()), false)
            }
            Self::LineListWithAdjacency | Self::TriangleListWithAdjacency => {
                (from(i * self.vertices()), false)
            }
            Self::TriangleStrip if is_odd => ([i, i + 2, i + 1, 0, 0, 0], true),
            Self::LineStrip | Self::LineStripWithAdjacency | Self::TriangleStrip => {
                (from(i), false)
            }
            Self::TriangleFan => ([i + 1, i + 2, 0, 0, 0, 0], true),
            Self::TriangleStripWithAdjacency => {
                let [first, _, second, outer, third, end] = from(2 * i);
                let behind = if i == 0 { 1 } else { first - 2 };
                let ahead = if i + 1 == count { end } else { end + 1 };
                match is_odd {
                    true => ([first, outer, third, ahead, second, behind], true),
                    false => ([first, behind, second, ahead, third, outer], false),
                }
            }
        };
        match (self.vertices(), &mut *vertices) {
            (4, [a, b]) => [*a, *b] = [all[1], all[2]],
            (6, [a, b, c]) => [*a, *b, *c] = [all[0], all[2], all[4]],
            (_, vertices) => {
                vertices.iter_mut().zip(all).for_each(|(place, vertex)| *place = vertex)
            }
        }
        if is_turned && provoking == ProvokingVertex::Last {
            vertices.rotate_right(vertices.len() / 3);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Topology::*;
    use super::*;

    /// The primitives of a run, each as a string of its vertices.
    fn made(topology: Topology, length: u32, size: u32, provoking: ProvokingVertex) -> String {
        let count = topology.primitives(length, size);
        let primitive = |i| {
            let mut vertices = vec![0; size as usize];
            topology.assemble(i, count, provoking, &mut vertices);
            vertices.iter().map(u32::to_string).collect()
        };
        (0..count).map(primitive).collect::<Vec<String>>().join(" ")
    }

    /// These follow the formulas of Vulkan's "Primitive Topologies".
    #[test]
    fn every_topology_makes_the_primitives_that_it_is_defined_to() {
        for (topology, length, size, first, last) in [
            (PointList, 2, 1, "0 1", None),
            (LineList, 5, 2, "01 23", None),
            (LineStrip, 1, 2, "", None),
            (LineStrip, 3, 2, "01 12", None),
            (TriangleList, 8, 3, "012 345", None),
            (TriangleStrip, 5, 3, "012 132 234", Some("012 213 234")),
            (TriangleFan, 4, 3, "120 230", Some("012 023")),
            (LineListWithAdjacency, 9, 2, "12 56", None),
            (LineStripWithAdjacency, 5, 4, "0123 1234", None),
            (TriangleListWithAdjacency, 7, 3, "024", None),
            (TriangleStripWithAdjacency, 7, 6, "012543", None),
            (TriangleStripWithAdjacency, 8, 3, "024 264", Some("024 426")),
            (
                TriangleStripWithAdjacency,
                10,
                6,
                "012643 256840 426987",
                Some("012643 402568 426987"),
            ),
            (PatchList, 9, 4, "0123 4567", None),
        ] {
            assert_eq!(made(topology, length, size, ProvokingVertex::First), first);
            assert_eq!(made(topology, length, size, ProvokingVertex::Last), last.unwrap_or(first));
        }
    }
}
