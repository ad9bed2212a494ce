//! Clipping and projection: from a primitive in clip space to a polygon in the window.
//!
//! A primitive is clipped (after Sutherland and Hodgman) against the near and far planes, its clip
//! distances, and a guard band far outside any framebuffer; the scissor does the rest. A vertex
//! that clipping makes is known only by its barycentrics, so attributes are never clipped: as on a
//! chip, the pixel shader gets barycentrics of the whole primitive.

use super::state::Viewport;

/// How far from the origin a vertex may lie, in pixels.
const GUARD_BAND: f64 = 32_768.0;

/// A point of a primitive, as the weights of its three vertices.
type Barycentrics = [f64; 3];

const CORNERS: [Barycentrics; 3] = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];

/// A plane, as the distance of each of a primitive's vertices from it. Outside it is negative.
pub(super) type Distances = [f64; 3];

/// A primitive in clip space. A line or a point repeats a vertex.
pub(super) struct Primitive<'a> {
    /// How many vertices it has.
    pub(super) corners: usize,
    pub(super) positions: [[f64; 4]; 3],
    pub(super) clip_distances: &'a [Distances],
    pub(super) cull_distances: &'a [Distances],
}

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

/// The buffers that one thread clips in.
#[derive(Default)]
pub(super) struct Clipper {
    polygon: Vec<Barycentrics>,
    spare: Vec<Barycentrics>,
    projected: Vec<WindowVertex>,
}

impl Clipper {
    /// The corners of what is left of a primitive.
    #[inline(always)]
    pub(super) fn clip(
        &mut self,
        primitive: &Primitive<'_>,
        viewport: &Viewport,
        clips_depth: bool,
    ) -> &[WindowVertex] {
        let [a, b, c] = primitive.positions;
        let depth_planes = [[a[2], b[2], c[2]], [a[3] - a[2], b[3] - b[2], c[3] - c[2]]];
        let depth_planes = if clips_depth { &depth_planes[..] } else { &[] };
        let is_outside = |plane: &Distances| plane.iter().all(|&distance| distance < 0.0);
        if side_planes(&primitive.positions, 1.0).iter().any(is_outside)
            || primitive.cull_distances.iter().any(is_outside)
        {
            return &[];
        }
        let positions = [scale(a, viewport), scale(b, viewport), scale(c, viewport)];
        let planes = [&side_planes(&positions, GUARD_BAND), depth_planes, primitive.clip_distances];
        self.projected.clear();
        if planes.iter().all(|planes| planes.iter().all(is_inside)) {
            for (&position, weights) in positions.iter().zip(CORNERS).take(primitive.corners) {
                self.projected.push(project(position, weights, &positions));
            }
        } else {
            self.cut(primitive.corners, planes, &positions);
        }
        let has_place = |it: &WindowVertex| {
            it.w > 0.0 && it.position.iter().all(|at| at.abs() <= 2.0 * GUARD_BAND)
        };
        if self.projected.iter().all(has_place) { &self.projected } else { &[] }
    }

    fn cut(&mut self, corners: usize, planes: [&[Distances]; 3], positions: &[[f64; 4]; 3]) {
        self.polygon.clear();
        self.polygon.extend(&CORNERS[..corners]);
        for &plane in planes.into_iter().flatten().filter(|plane| !is_inside(plane)) {
            clip_to_plane(&self.polygon, plane, &mut self.spare);
            std::mem::swap(&mut self.polygon, &mut self.spare);
            if corners == 2 {
                // A line is walked there and back, so its new end turns up twice.
                self.polygon.truncate(corners);
            }
        }
        self.projected.extend(self.polygon.iter().map(|&weights| {
            let position = [0, 1, 2, 3].map(|axis| dot(weights, positions.map(|it| it[axis])));
            project(position, weights, positions)
        }));
    }
}

/// The planes at which X or Y is `limit` times W, on either side.
#[inline(always)]
fn side_planes([a, b, c]: &[[f64; 4]; 3], limit: f64) -> [Distances; 4] {
    let plane = |axis: usize, side: f64| {
        let distance = |at: &[f64; 4]| limit * at[3] + side * at[axis];
        [distance(a), distance(b), distance(c)]
    };
    [plane(0, 1.0), plane(0, -1.0), plane(1, 1.0), plane(1, -1.0)]
}

#[inline(always)]
fn is_inside(plane: &Distances) -> bool {
    plane.iter().all(|&distance| distance >= 0.0)
}

/// The viewport transform, before the division by w.
#[inline(always)]
fn scale([x, y, z, w]: [f64; 4], viewport: &Viewport) -> [f64; 4] {
    let Viewport { origin, size, depth_range: [near, far] } = *viewport;
    let window =
        |axis: usize, at: f64| (at + w) * f64::from(size[axis]) / 2.0 + f64::from(origin[axis]) * w;
    [window(0, x), window(1, y), z * (f64::from(far) - f64::from(near)) + f64::from(near) * w, w]
}

/// The window vertex for a point of the primitive whose vertices have `positions`.
#[inline(always)]
fn project(
    [x, y, z, w]: [f64; 4],
    weights: Barycentrics,
    positions: &[[f64; 4]; 3],
) -> WindowVertex {
    WindowVertex {
        position: [x / w, y / w],
        depth: z / w,
        w,
        perspective: [weights[1], weights[2]],
        linear: [weights[1] * positions[1][3] / w, weights[2] * positions[2][3] / w],
    }
}

fn dot(weights: Barycentrics, values: [f64; 3]) -> f64 {
    weights.into_iter().zip(values).map(|(weight, value)| weight * value).sum()
}

/// The edges of a polygon.
pub(super) fn edges<T: Copy>(polygon: &[T]) -> impl Iterator<Item = (T, T)> {
    polygon.iter().copied().zip(polygon.iter().copied().cycle().skip(1))
}

/// Keeps the part of a polygon on the inner side of a plane.
fn clip_to_plane(polygon: &[Barycentrics], plane: Distances, kept: &mut Vec<Barycentrics>) {
    kept.clear();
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
}
