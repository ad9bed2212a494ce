//! Makes triangles of a clipped primitive.
//!
//! A polygon is culled by its facing, given its depth bias and cut into a fan. A point becomes a
//! square and a [`line`](mod@line) a parallelogram, each of two triangles.

use lanefold_isa::descriptor::NumberFormat;

use super::clip::{WindowVertex, edges};
use super::line;
use super::raster::{Outline, snap};
use super::rect::Rect;
use super::state::{CullMode, FrontFace, LineMode, PolygonMode, RenderState};
use super::triangle::{Planes, Triangle};
use crate::format::Codec;

/// The widest point or line.
const MAX_WIDTH: f32 = 8192.0;

/// What the triangles of one primitive share, and where they go.
pub(super) struct Triangulator<'a> {
    pub(super) state: &'a RenderState,
    /// How many vertices the primitive has.
    pub(super) corners: usize,
    pub(super) samples: u32,
    /// The depth attachment's, if depths are biased.
    pub(super) biased_format: Option<&'a Codec>,
    pub(super) scissor: Rect,
    pub(super) depth_limits: [f32; 2],
    pub(super) layer: u32,
    pub(super) rate: super::shading_rate::Rate,
    pub(super) first_attribute: u32,
    pub(super) out: &'a mut Vec<Triangle>,
}

impl Triangulator<'_> {
    /// Adds the triangles for what clipping has left of a primitive, whose vertices have these sizes.
    #[inline(always)]
    pub(super) fn add(&mut self, polygon: &[WindowVertex], point_sizes: [f32; 3]) {
        match (self.corners, polygon, self.state.polygon_mode) {
            (1, &[centre], _) => self.add_quadrilateral(
                expand_point(centre, limit_width(point_sizes[0], 1.0), true),
                true,
                0.0,
            ),
            (2, &[from, to], _) => self.add_line([from, to], true, 0.0),
            (3, _, PolygonMode::Fill) => self.fill(polygon),
            (3, [_, ..], _) => self.add_edges_or_vertices(polygon, point_sizes),
            _ => {}
        }
    }

    #[inline(always)]
    fn fill(&mut self, polygon: &[WindowVertex]) {
        for last in 2..polygon.len() {
            let corners = [&polygon[0], &polygon[last - 1], &polygon[last]];
            if let Some(outline) = self.outline(corners)
                && let Some(is_front) = self.facing(outline.is_counter_clockwise())
            {
                let planes = Planes::new(corners, &outline);
                let bias = self.depth_bias(polygon, planes.depth.slope);
                self.push(outline, planes, is_front, bias);
            }
        }
    }

    /// The points and lines of a polygon have its facing and its depth bias.
    fn add_edges_or_vertices(&mut self, polygon: &[WindowVertex], point_sizes: [f32; 3]) {
        let [first, second, third] = point_sizes.map(|size| limit_width(size, 1.0));
        let size_at = |[i, j]: [f64; 2]| first + i * (second - first) + j * (third - first);
        let [x, y, area] = normal(polygon);
        let Some(is_front) = self.facing(area < 0.0) else { return };
        let bias =
            self.depth_bias(polygon, if area == 0.0 { [0.0; 2] } else { [x / area, y / area] });
        for (from, to) in edges(polygon) {
            if self.state.polygon_mode == PolygonMode::Line {
                self.add_line([from, to], is_front, bias);
            } else {
                let square = expand_point(from, size_at(from.perspective), false);
                self.add_quadrilateral(square, is_front, bias);
            }
        }
    }

    fn add_line(&mut self, ends: [WindowVertex; 2], is_front: bool, bias: f64) {
        let width = limit_width(self.state.line_width, 0.0);
        let corners = match self.state.line_mode {
            LineMode::Parallelogram => line::parallelogram(ends, width),
            LineMode::Rectangular => line::rectangle(ends, width),
            LineMode::Bresenham => return self.add_bresenham_line(ends, width, is_front, bias),
        };
        self.add_quadrilateral(corners, is_front, bias);
    }

    /// Its values are those of the line itself, although its outline ends between pixels.
    fn add_bresenham_line(
        &mut self,
        ends: [WindowVertex; 2],
        width: f64,
        is_front: bool,
        bias: f64,
    ) {
        let width = width.round().max(1.0);
        let Some([a, b, c, d]) = line::bresenham(ends, width) else { return };
        let [first, second, third, _] = &line::parallelogram(ends, width);
        let vertices = [first, second, third].map(|corner| corner.position.map(snap));
        let exact = Outline { vertices, bounds: self.scissor };
        let scissor = self.scissor;
        let outlines = [[a, b, c], [a, c, d]].map(|corners| Outline::new(corners, scissor, 1));
        for outline in outlines.into_iter().flatten().filter(|_| exact.area() != 0) {
            let planes = Planes::new([first, second, third], &exact);
            self.push(outline, planes, is_front, bias).is_aliased = true;
        }
    }

    fn add_quadrilateral(&mut self, [a, b, c, d]: [WindowVertex; 4], is_front: bool, bias: f64) {
        for corners in [[&a, &b, &c], [&a, &c, &d]] {
            if let Some(outline) = self.outline(corners) {
                self.push(outline, Planes::new(corners, &outline), is_front, bias);
            }
        }
    }

    #[inline(always)]
    fn outline(&self, [a, b, c]: [&WindowVertex; 3]) -> Option<Outline> {
        Outline::new([a.position, b.position, c.position], self.scissor, self.samples)
    }

    #[inline(always)]
    fn push(
        &mut self,
        outline: Outline,
        mut planes: Planes,
        is_front: bool,
        bias: f64,
    ) -> &mut Triangle {
        planes.depth.value += bias;
        let Self { layer, rate, first_attribute, depth_limits, .. } = *self;
        self.out.push_mut(Triangle {
            outline,
            planes,
            is_front,
            is_aliased: false,
            rate,
            layer,
            depth_limits,
            first_attribute,
        })
    }

    /// Whether a polygon with this winding faces the front, unless it is culled.
    #[inline(always)]
    fn facing(&self, is_counter_clockwise: bool) -> Option<bool> {
        let is_front =
            is_counter_clockwise == (self.state.front_face == FrontFace::CounterClockwise);
        match (self.state.cull_mode, is_front) {
            (CullMode::FrontAndBack, _) | (CullMode::Front, true) | (CullMode::Back, false) => None,
            _ => Some(is_front),
        }
    }

    /// What is added to the depth of a polygon, over which that has this slope.
    #[inline(always)]
    fn depth_bias(&self, polygon: &[WindowVertex], [x, y]: [f64; 2]) -> f64 {
        let Some(codec) = self.biased_format else { return 0.0 };
        let depth = &self.state.depth;
        let bias = x.abs().max(y.abs()) * f64::from(depth.slope_bias)
            + resolvable_difference(codec, polygon) * f64::from(depth.constant_bias);
        match f64::from(depth.bias_clamp) {
            limit if limit > 0.0 => bias.min(limit),
            limit if limit < 0.0 => bias.max(limit),
            _ => bias,
        }
    }
}

/// The size of a point or the width of a line. NaN is the least.
#[inline(always)]
fn limit_width(width: f32, least: f32) -> f64 {
    (if width > least { width.min(MAX_WIDTH) } else { least }).into()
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

/// A polygon's normal in X, Y and depth, after Newell. The last part is twice its area, which is
/// negative if it runs counter-clockwise.
fn normal(polygon: &[WindowVertex]) -> [f64; 3] {
    let point = |it: WindowVertex| [it.position[0], it.position[1], it.depth];
    let edges = || edges(polygon).map(|(from, to)| (point(from), point(to)));
    [(1, 2), (2, 0), (0, 1)].map(|(u, v)| edges().map(|(a, b)| a[u] * b[v] - b[u] * a[v]).sum())
}

/// The least difference in a polygon's depths that is sure to show in the depth attachment.
fn resolvable_difference(codec: &Codec, polygon: &[WindowVertex]) -> f64 {
    let farthest = polygon.iter().map(|corner| corner.depth.abs()).fold(0.0, f64::max);
    let power_of_two = f64::from_bits(farthest.to_bits() & f64::INFINITY.to_bits());
    match (codec.number, codec.bytes) {
        (NumberFormat::Float, _) => power_of_two * f64::from(f32::EPSILON),
        (_, 2) => 1.0 / f64::from(u16::MAX),
        // Two steps of 24 bits, since a depth is rounded to a single on its way there.
        _ => f32::EPSILON.into(),
    }
}
