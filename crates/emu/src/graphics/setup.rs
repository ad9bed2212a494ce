//! Primitive setup: from a shaded group to the triangles that are rasterized.
//!
//! Each primitive is read from the shader's outputs, clipped in its viewport and cut into
//! triangles. It gets its attributes only if any of those is left.

use lanefold_isa::{Feature, Target};
use lanefold_object::{FragmentStage, VertexSource, VertexStage};
use multiversion::multiversion;

use super::clip::{Clipper, Primitive};
use super::draw::Draw;
use super::interpolate::Attribute;
use super::linkage::{Corners, Link, link};
use super::rect::Rect;
use super::shading_rate::{Rate, ShadingRate};
use super::state::{PolygonMode, ProvokingVertex, RenderState, Viewport};
use super::statistics::DrawStatistics;
use super::triangle::Triangle;
use super::triangulate::Triangulator;
use super::vertex::MAX_DISTANCES;
use super::vertex_export::Outputs;
use crate::fault::Violation;
use crate::format::Codec;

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
    pub(super) fn clear(&mut self) {
        self.triangles.clear();
        self.attributes.clear();
        self.statistics = DrawStatistics::default();
    }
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
        corners: u32,
        fragment: Option<&FragmentStage>,
    ) -> Result<Self, Violation> {
        let (state, corners) = (draw.state, corners as usize);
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

    /// Adds a group's primitives to `triangles`.
    pub(super) fn run(&self, outputs: &Outputs, clipper: &mut Clipper, triangles: &mut Triangles) {
        triangles.attribute_count = self.links.len();
        if !self.state.rasterizer_discard {
            let count = outputs.primitives.len();
            triangles.triangles.reserve(count);
            triangles.attributes.reserve(count * self.links.len());
            triangles.statistics.clipping_invocations += count as u64;
            set_up_group(self, outputs, clipper, triangles);
        }
    }

    #[inline(always)]
    fn corners(&self, [a, b, c]: [u8; 3]) -> Corners {
        let [a, b, c] = [a.into(), b.into(), c.into()];
        let (rasterized, drawn, provoking) = match (self.corners, self.state.provoking_vertex) {
            (1, _) => ([a; 3], [a; 3], a),
            (2, ProvokingVertex::First) => ([a, b, a], [a, b, b], a),
            (2, ProvokingVertex::Last) => ([a, b, a], [a, b, b], b),
            (_, ProvokingVertex::First) => ([a, b, c], [a, b, c], a),
            (_, ProvokingVertex::Last) => ([c, a, b], [a, b, c], c),
        };
        Corners { rasterized, drawn, provoking }
    }

    /// A primitive's shading rate, given its provoking `vertex` or a mesh's `attributes`.
    #[inline(always)]
    fn rate(&self, outputs: &Outputs, vertex: usize, attributes: u32) -> Rate {
        if self.state.shading_rate == ShadingRate::default() {
            return Rate::default();
        }
        let bits = match self.stage.source {
            VertexSource::Mesh(mesh) if mesh.shading_rate => attributes >> 28,
            _ if self.stage.shading_rate => outputs.positions[1][1][vertex] >> 2,
            _ => 0,
        };
        self.state.shading_rate.of_primitive(self.target, bits)
    }

    /// A primitive's layer and viewport: as its provoking `vertex` says, or a mesh's `attributes`.
    #[inline(always)]
    fn destination(&self, outputs: &Outputs, vertex: usize, attributes: u32) -> (u32, &Window) {
        let has = |feature| self.target.has(feature);
        let word = |is_exported: bool, channel: usize| {
            if is_exported { outputs.positions[1][channel][vertex] } else { 0 }
        };
        let (layer, viewport) = if let VertexSource::Mesh(mesh) = self.stage.source {
            let layer = if has(Feature::MeshGrid) { attributes } else { attributes >> 17 & 0b111 };
            (
                layer * u32::from(mesh.layer),
                (attributes >> 20 & 0xf) * u32::from(mesh.viewport_index),
            )
        } else if has(Feature::ViewportWithLayer) {
            (word(self.stage.layer, 2), word(self.stage.viewport_index, 2) >> u16::BITS)
        } else {
            (word(self.stage.layer, 2), word(self.stage.viewport_index, 3))
        };
        let window = self.windows.get(viewport as usize).unwrap_or(&self.windows[0]);
        (layer % (1 << self.target.layer_bits()), window)
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn set_up_group(setup: &Setup<'_>, outputs: &Outputs, clipper: &mut Clipper, out: &mut Triangles) {
    let Setup { stage, state, .. } = setup;
    let clips_depth = state.depth.clip.unwrap_or(!state.depth.clamp);
    let first_distance = 1 + usize::from(stage.exports_misc_vector());
    let (clipped, culled) = (stage.clip_distances as usize, stage.cull_distances as usize);
    let distances = &mut [[0.0; 3]; MAX_DISTANCES][..clipped + culled];
    let float = |bits| f64::from(f32::from_bits(bits));
    for exported in &outputs.primitives {
        let corners @ Corners { rasterized: [a, b, c], provoking, .. } =
            setup.corners(exported.corners);
        for (plane, values) in
            distances.iter_mut().zip(outputs.positions[first_distance..].as_flattened())
        {
            *plane = [float(values[a]), float(values[b]), float(values[c])];
        }
        let [x, y, z, w] = &outputs.positions[0];
        let position = |at: usize| {
            let (z, w) = (float(z[at]), float(w[at]));
            let z = if state.depth.negative_one_to_one { (z + w) / 2.0 } else { z };
            [float(x[at]), float(y[at]), z, w]
        };
        let (clip_distances, cull_distances) = distances.split_at(clipped);
        let positions = [position(a), position(b), position(c)];
        let primitive =
            Primitive { corners: setup.corners, positions, clip_distances, cull_distances };
        let (layer, window) = setup.destination(outputs, provoking, exported.attributes);
        let polygon = clipper.clip(&primitive, &window.viewport, clips_depth);
        out.statistics.clipping_primitives += u64::from(!polygon.is_empty());

        let (before, first_attribute) = (out.len(), out.attributes.len() as u32);
        let mut triangulator = Triangulator {
            state,
            corners: setup.corners,
            samples: setup.samples,
            biased_format: setup.biased_format.as_ref(),
            scissor: window.scissor,
            depth_limits: window.depth_limits,
            layer,
            rate: setup.rate(outputs, provoking, exported.attributes),
            first_attribute,
            out: &mut out.triangles,
        };
        let size = |at: usize| {
            if stage.point_size { f32::from_bits(outputs.positions[1][0][at]) } else { 1.0 }
        };
        triangulator.add(polygon, [size(a), size(b), size(c)]);
        if out.len() != before {
            for link in &setup.links {
                out.attributes.push(link.attribute(
                    &outputs.parameters,
                    exported.lane.into(),
                    corners,
                ));
            }
        }
    }
}
