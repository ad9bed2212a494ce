//! Primitive setup: from a shaded group to the triangles that are rasterized.
//!
//! Each primitive is clipped, and a polygon is then culled by its facing and given its depth bias.
//! A point becomes a square and a line a parallelogram, so that only triangles are left.

use lanefold_isa::descriptor::NumberFormat;
use lanefold_isa::{Feature, Target};
use lanefold_object::{FragmentStage, VertexStage};
use multiversion::multiversion;

use super::assembly::Group;
use super::clip::{Clipper, Primitive, WindowVertex, edges};
use super::draw::Draw;
use super::interpolate::Attribute;
use super::linkage::{Link, link};
use super::raster::Outline;
use super::rect::Rect;
use super::state::{CullMode, FrontFace, PolygonMode, RenderState, Viewport};
use super::statistics::DrawStatistics;
use super::triangle::{Planes, Triangle};
use super::vertex::MAX_DISTANCES;
use super::vertex_export::Outputs;
use crate::fault::Violation;
use crate::format::Codec;

/// The widest point or line.
const MAX_WIDTH: f32 = 8192.0;

/// The triangles of one group, in order.
#[derive(Default)]
pub(super) struct Triangles {
    triangles: Vec<Triangle>,
    attributes: Vec<Attribute>,
    /// How many attributes each primitive has.
    attribute_count: usize,
    pub(super) statistics: DrawStatistics,
}

impl Triangles {
    pub(super) fn len(&self) -> usize {
        self.triangles.len()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Triangle> {
        self.triangles.iter()
    }

    #[inline]
    pub(super) fn get(&self, index: usize) -> (&Triangle, &[Attribute]) {
        let triangle = &self.triangles[index];
        (triangle, &self.attributes[triangle.first_attribute as usize..][..self.attribute_count])
    }
}

pub(super) struct Setup<'a> {
    target: Target,
    stage: &'a VertexStage,
    state: &'a RenderState,
    /// How many vertices each primitive has.
    corners: usize,
    samples: u32,
    links: Vec<Link>,
    /// There is at least one.
    windows: Vec<Window>,
    /// The depth attachment's, if depths are biased.
    biased_format: Option<Codec>,
}

/// A viewport, and what follows from it.
struct Window {
    viewport: Viewport,
    /// The pixels within the viewport, its scissor and the render area.
    scissor: Rect,
    depth_limits: [f32; 2],
}

impl Window {
    fn new(draw: &Draw<'_>, index: usize, viewport: Viewport) -> Self {
        let Viewport { origin, size, depth_range } = viewport;
        let [columns, rows] = [0, 1].map(|axis| {
            let (start, end) = (origin[axis], origin[axis] + size[axis]);
            [start.min(end), start.max(end)].map(|at| (at - 0.5).ceil() as u32)
        });
        let area = draw.framebuffer.render_area;
        let scissor = Rect::between([columns[0], rows[0]], [columns[1], rows[1]])
            .intersection(draw.state.scissors.get(index).map_or(area, |it| it.intersection(area)));
        let [near, far] = if draw.state.depth.clamp { depth_range } else { [0.0, 1.0] };
        Self { viewport, scissor, depth_limits: [near.min(far), near.max(far)] }
    }
}

impl<'a> Setup<'a> {
    pub(super) fn new(
        target: Target,
        draw: &Draw<'a>,
        stage: &'a VertexStage,
        fragment: Option<&FragmentStage>,
    ) -> Result<Self, Violation> {
        let (state, corners) = (draw.state, draw.topology.corners());
        let draws_points = corners == 1 || corners == 3 && state.polygon_mode == PolygonMode::Point;
        let links = fragment.map(|to| link(stage, to, state, draws_points)).transpose()?;
        let whole = [Viewport::new([0.0; 2], draw.framebuffer.size.map(|size| size as f32))];
        let viewports = if state.viewports.is_empty() { &whole[..] } else { &state.viewports };
        let windows = viewports.iter().enumerate().map(|(index, &it)| Window::new(draw, index, it));
        let has_bias = state.depth.constant_bias != 0.0 || state.depth.slope_bias != 0.0;
        Ok(Self {
            target,
            stage,
            state,
            corners,
            samples: draw.framebuffer.samples,
            links: links.unwrap_or_default(),
            windows: windows.collect(),
            biased_format: draw.framebuffer.depth.filter(|_| has_bias).map(|it| it.codec),
        })
    }

    /// Replaces `triangles` with those of a group.
    pub(super) fn run(
        &self,
        group: &Group,
        outputs: &Outputs,
        clipper: &mut Clipper,
        triangles: &mut Triangles,
    ) {
        triangles.triangles.clear();
        triangles.attributes.clear();
        (triangles.attribute_count, triangles.statistics) = (self.links.len(), Default::default());
        if !self.state.rasterizer_discard {
            let count = group.primitives().len();
            triangles.triangles.reserve(count);
            triangles.attributes.reserve(count * self.links.len());
            triangles.statistics.clipping_invocations = count as u64;
            set_up_group(self, group, outputs, clipper, triangles);
        }
    }

    /// What a primitive's provoking vertex says of its point size, layer and viewport.
    #[inline(always)]
    fn misc_vector(&self, outputs: &Outputs, vertex: usize) -> (f64, u32, &Window) {
        let word = |is_exported: bool, channel: usize| {
            if is_exported { outputs.positions[1][channel][vertex] } else { 0 }
        };
        let size = limit_width(f32::from_bits(word(self.stage.point_size, 0)), 1.0);
        let layer = word(self.stage.layer, 2) % (1 << self.target.layer_bits());
        let viewport = match self.target.has(Feature::ViewportWithLayer) {
            true => word(self.stage.viewport_index, 2) >> u16::BITS,
            false => word(self.stage.viewport_index, 3),
        };
        (size, layer, self.windows.get(viewport as usize).unwrap_or(&self.windows[0]))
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
        let Some(codec) = &self.biased_format else { return 0.0 };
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

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn set_up_group(
    setup: &Setup<'_>,
    group: &Group,
    outputs: &Outputs,
    clipper: &mut Clipper,
    out: &mut Triangles,
) {
    let Setup { stage, state, .. } = setup;
    let clips_depth = state.depth.clip.unwrap_or(!state.depth.clamp);
    let first_distance = 1 + usize::from(stage.exports_misc_vector());
    let (clipped, culled) = (stage.clip_distances as usize, stage.cull_distances as usize);
    let distances = &mut [[0.0; 3]; MAX_DISTANCES][..clipped + culled];
    let float = |bits| f64::from(f32::from_bits(bits));
    for (number, &[a, b, c]) in group.primitives().iter().enumerate() {
        let vertices @ [a, b, c] = [a.into(), b.into(), c.into()];
        for (plane, values) in
            distances.iter_mut().zip(outputs.positions[first_distance..].as_flattened())
        {
            *plane = [float(values[a]), float(values[b]), float(values[c])];
        }
        let [x, y, z, w] = &outputs.positions[0];
        let position = |at: usize| [float(x[at]), float(y[at]), float(z[at]), float(w[at])];
        let (clip_distances, cull_distances) = distances.split_at(clipped);
        let positions = [position(a), position(b), position(c)];
        let primitive =
            Primitive { corners: setup.corners, positions, clip_distances, cull_distances };
        let (point_size, layer, window) = setup.misc_vector(outputs, a);
        let polygon = clipper.clip(&primitive, &window.viewport, clips_depth);
        out.statistics.clipping_primitives += u64::from(!polygon.is_empty());

        let (before, first_attribute) = (out.len(), out.attributes.len() as u32);
        Pieces { setup, window, layer, first_attribute, out: &mut out.triangles }
            .add(polygon, point_size);
        if out.len() != before {
            for link in &setup.links {
                out.attributes.push(link.attribute(&outputs.parameters, number, vertices));
            }
        }
    }
}

/// Takes the triangles that one primitive becomes.
struct Pieces<'a> {
    setup: &'a Setup<'a>,
    window: &'a Window,
    layer: u32,
    first_attribute: u32,
    out: &'a mut Vec<Triangle>,
}

impl Pieces<'_> {
    #[inline(always)]
    fn add(&mut self, polygon: &[WindowVertex], point_size: f64) {
        match (self.setup.corners, polygon, self.setup.state.polygon_mode) {
            (1, &[centre], _) => {
                self.add_quadrilateral(expand_point(centre, point_size, true), true, 0.0)
            }
            (2, &[start, end], _) => {
                self.add_quadrilateral(self.expand_line(start, end), true, 0.0)
            }
            (3, _, PolygonMode::Fill) => self.fill(polygon),
            (3, [_, ..], _) => self.add_edges_or_vertices(polygon, point_size),
            _ => {}
        }
    }

    #[inline(always)]
    fn fill(&mut self, polygon: &[WindowVertex]) {
        for last in 2..polygon.len() {
            let corners = [&polygon[0], &polygon[last - 1], &polygon[last]];
            if let Some(outline) = self.outline(corners)
                && let Some(is_front) = self.setup.facing(outline.is_counter_clockwise())
            {
                let planes = Planes::new(corners, &outline);
                let bias = self.setup.depth_bias(polygon, planes.depth.slope);
                self.push(outline, planes, is_front, bias);
            }
        }
    }

    /// The points and lines of a polygon have its facing and its depth bias.
    fn add_edges_or_vertices(&mut self, polygon: &[WindowVertex], point_size: f64) {
        let [x, y, area] = normal(polygon);
        let Some(is_front) = self.setup.facing(area < 0.0) else { return };
        let bias = self
            .setup
            .depth_bias(polygon, if area == 0.0 { [0.0; 2] } else { [x / area, y / area] });
        for (from, to) in edges(polygon) {
            let corners = match self.setup.state.polygon_mode {
                PolygonMode::Line => self.expand_line(from, to),
                _ => expand_point(from, point_size, false),
            };
            self.add_quadrilateral(corners, is_front, bias);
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
        Outline::new([a.position, b.position, c.position], self.window.scissor, self.setup.samples)
    }

    #[inline(always)]
    fn push(&mut self, outline: Outline, mut planes: Planes, is_front: bool, bias: f64) {
        planes.depth.value += bias;
        let Self { layer, first_attribute, window: &Window { depth_limits, .. }, .. } = *self;
        self.out.push(Triangle { outline, planes, is_front, layer, depth_limits, first_attribute });
    }

    /// A non-strict line: a parallelogram whose ends lie along the axis on which the line is shorter.
    fn expand_line(&self, start: WindowVertex, end: WindowVertex) -> [WindowVertex; 4] {
        let [width, height] = [0, 1].map(|axis| (end.position[axis] - start.position[axis]).abs());
        let thickness = limit_width(self.setup.state.line_width, 0.0);
        let corner = |(mut corner, side): (WindowVertex, f64)| {
            corner.position[usize::from(width >= height)] += side * thickness;
            corner
        };
        [(start, -0.5), (start, 0.5), (end, 0.5), (end, -0.5)].map(corner)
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
