//! Clipping and projection: from a primitive in clip space to triangles in the window.
//!
//! A primitive is clipped (after Sutherland and Hodgman) against the near and far planes, its clip
//! distances, and a guard band far outside any framebuffer; the scissor does the rest. A vertex
//! that clipping makes is known only by its barycentrics, so attributes are never clipped: as on a
//! chip, the pixel shader gets barycentrics of the whole primitive. Lines and points then become
//! two triangles each.

use lanefold_object::VertexStage;

use super::draw::Draw;
use super::state::{PolygonMode, Viewport};
use super::vertex::Vertex;

/// How far from the origin a vertex may lie, in pixels.
const GUARD_BAND: f64 = 32_768.0;

const POINT_SIZES: [f64; 2] = [1.0, 8192.0];

/// A point of a primitive, as the weights of its three vertices.
type Barycentrics = [f64; 3];

/// A vertex in window coordinates.
#[derive(Clone, Copy)]
pub(super) struct WindowVertex {
    pub(super) position: [f64; 2],
    pub(super) depth: f64,
    pub(super) w: f64,
    /// The weights of the second and third vertex, in clip space and on the screen. In a point
    /// they are the point coordinate.
    pub(super) perspective: [f64; 2],
    pub(super) linear: [f64; 2],
}

pub(super) struct Clipper<'a> {
    stage: &'a VertexStage,
    /// How many corners each primitive has.
    corners: usize,
    polygon_mode: PolygonMode,
    viewport: Viewport,
    clips_depth: bool,
}

impl<'a> Clipper<'a> {
    pub(super) fn new(draw: &Draw<'_>, stage: &'a VertexStage) -> Self {
        Self {
            stage,
            corners: draw.topology.corners(),
            polygon_mode: draw.state.polygon_mode,
            viewport: draw.viewport(),
            clips_depth: !draw.state.depth.clamp,
        }
    }

    pub(super) fn triangles(&self, vertices: [&Vertex; 3]) -> Vec<[WindowVertex; 3]> {
        let positions = vertices.map(|vertex| self.scale(vertex.positions[0].map(float)));
        let polygon = self.clip(vertices, positions);
        let corners: Option<Vec<_>> =
            polygon.into_iter().map(|at| project(positions, at)).collect();
        let point_size = match self.stage.point_size {
            true => float(vertices[0].positions[1][0]).clamp(POINT_SIZES[0], POINT_SIZES[1]),
            false => 1.0,
        };
        let corners = corners.unwrap_or_default();
        // The pieces of a triangle's outline face the way that it does.
        let oriented = |mut piece: [WindowVertex; 4]| {
            if (area(&piece) < 0.0) != (area(&corners) < 0.0) {
                piece.reverse();
            }
            triangle_fan(&piece)
        };
        match (self.corners, &corners[..], self.polygon_mode) {
            (1, &[centre], _) => triangle_fan(&expand_point(centre, point_size, true)),
            (2, &[start, end], _) => triangle_fan(&expand_line(start, end)),
            (3, _, PolygonMode::Line) => {
                edges(&corners).flat_map(|(from, to)| oriented(expand_line(from, to))).collect()
            }
            (3, _, PolygonMode::Point) => corners
                .iter()
                .flat_map(|&at| oriented(expand_point(at, point_size, false)))
                .collect(),
            _ => triangle_fan(&corners),
        }
    }

    /// The viewport transform, before the division by w.
    fn scale(&self, [x, y, z, w]: [f64; 4]) -> [f64; 4] {
        let [origin, size, [near, far]] =
            [self.viewport.origin, self.viewport.size, self.viewport.depth_range]
                .map(|pair| pair.map(f64::from));
        let window = |axis: usize, at: f64| (at + w) * size[axis] / 2.0 + origin[axis] * w;
        [window(0, x), window(1, y), z * (far - near) + near * w, w]
    }

    fn clip(&self, vertices: [&Vertex; 3], positions: [[f64; 4]; 3]) -> Vec<Barycentrics> {
        let first_distance = 4 * (1 + usize::from(self.stage.exports_misc_vector()));
        let distances = |index| {
            vertices.map(|vertex| {
                float(vertex.positions.as_flattened()[first_distance + index as usize])
            })
        };
        let (clipped, culled) = (self.stage.clip_distances, self.stage.cull_distances);
        if (clipped..clipped + culled).any(|index| distances(index).iter().all(|&it| it < 0.0)) {
            return Vec::new();
        }
        let band = [(0, 1.0), (0, -1.0), (1, 1.0), (1, -1.0)]
            .map(|(axis, side)| positions.map(|at| GUARD_BAND * at[3] + side * at[axis]));
        let depths = vertices.map(|vertex| vertex.positions[0].map(float));
        let depth = [depths.map(|[.., z, _]| z), depths.map(|[.., z, w]| w - z)];
        let planes = band.into_iter().chain(depth.into_iter().filter(|_| self.clips_depth));

        let count = self.corners;
        let mut polygon = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]][..count].to_vec();
        for plane in planes.chain((0..clipped).map(distances)) {
            if !plane.iter().all(|&distance| distance >= 0.0) {
                polygon = clip_to_plane(&polygon, plane);
            }
            if count == 2 {
                // A line is walked there and back, so its new end turns up twice.
                polygon.truncate(count);
            }
        }
        polygon
    }
}

fn float(bits: u32) -> f64 {
    f32::from_bits(bits).into()
}

fn dot(weights: Barycentrics, values: [f64; 3]) -> f64 {
    weights.into_iter().zip(values).map(|(weight, value)| weight * value).sum()
}

/// The edges of a polygon.
fn edges<T: Copy>(polygon: &[T]) -> impl Iterator<Item = (T, T)> {
    polygon.iter().copied().zip(polygon.iter().copied().cycle().skip(1))
}

/// Twice a polygon's area, which is negative if it runs counter-clockwise.
fn area(polygon: &[WindowVertex]) -> f64 {
    edges(polygon).map(|(a, b)| a.position[0] * b.position[1] - b.position[0] * a.position[1]).sum()
}

/// The triangles of a convex polygon.
fn triangle_fan(polygon: &[WindowVertex]) -> Vec<[WindowVertex; 3]> {
    (2..polygon.len()).map(|last| [polygon[0], polygon[last - 1], polygon[last]]).collect()
}

/// The part of a polygon on the inner side of a plane, given by each vertex's distance from it.
fn clip_to_plane(polygon: &[Barycentrics], plane: [f64; 3]) -> Vec<Barycentrics> {
    let mut kept = Vec::new();
    for (from, to) in edges(polygon) {
        let (here, there) = (dot(from, plane), dot(to, plane));
        if here >= 0.0 {
            kept.push(from);
        }
        if (here >= 0.0) != (there >= 0.0) {
            let share = here / (here - there);
            kept.push([0, 1, 2].map(|vertex| from[vertex] + share * (to[vertex] - from[vertex])));
        }
    }
    kept
}

/// The window vertex with these barycentrics, unless it has no place in the window.
fn project(positions: [[f64; 4]; 3], weights: Barycentrics) -> Option<WindowVertex> {
    let [x, y, z, w] =
        [0, 1, 2, 3].map(|axis| dot(weights, positions.map(|position| position[axis])));
    let corner = WindowVertex {
        position: [x / w, y / w],
        depth: z / w,
        w,
        perspective: [weights[1], weights[2]],
        linear: [1, 2].map(|vertex| weights[vertex] * positions[vertex][3] / w),
    };
    (w > 0.0 && corner.position.iter().all(|at| at.abs() <= 2.0 * GUARD_BAND)).then_some(corner)
}

/// A square. That of a sprite has point coordinates in place of the weights of vertices.
fn expand_point(centre: WindowVertex, size: f64, is_sprite: bool) -> [WindowVertex; 4] {
    let corner = |at: [f64; 2]| {
        let position = [0, 1].map(|axis| centre.position[axis] + (at[axis] - 0.5) * size);
        let corner = WindowVertex { position, ..centre };
        if is_sprite { WindowVertex { perspective: at, linear: at, ..corner } } else { corner }
    };
    [[0.0, 0.0], [0.0, 1.0], [1.0, 1.0], [1.0, 0.0]].map(corner)
}

/// A parallelogram that is one pixel thick across the axis along which the line is shorter.
fn expand_line(start: WindowVertex, end: WindowVertex) -> [WindowVertex; 4] {
    let [width, height] = [0, 1].map(|axis| (end.position[axis] - start.position[axis]).abs());
    let corner = |(mut corner, side): (WindowVertex, f64)| {
        corner.position[usize::from(width >= height)] += side;
        corner
    };
    [(start, -0.5), (start, 0.5), (end, 0.5), (end, -0.5)].map(corner)
}
