//! The description of a draw.

use std::ops::Range;

use lanefold_object::{Interface, UserData, UserSgpr};

use super::framebuffer::Framebuffer;
use super::state::{RenderState, Topology, Viewport};
use crate::fault::Violation;
use crate::garbage;
use crate::program::Program;

/// Two shaders, the vertices to run them on, and where the pixels go.
#[derive(Clone, Debug)]
#[must_use]
pub struct Draw<'a> {
    pub(super) vertex: Shader<'a>,
    pub(super) fragment: Shader<'a>,
    pub(super) framebuffer: Framebuffer,
    pub(super) topology: Topology,
    pub(super) state: RenderState,
    pub(super) instances: Range<u32>,
    base_vertex: u32,
    count: u32,
    indices: Option<&'a [u32]>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Shader<'a> {
    pub(super) program: &'a Program,
    user_data: &'a [u32],
}

impl<'a> Draw<'a> {
    /// A draw of one instance of a triangle list, as yet without vertices.
    pub fn new(vertex: &'a Program, fragment: &'a Program, framebuffer: Framebuffer) -> Self {
        Self {
            vertex: Shader { program: vertex, user_data: &[] },
            fragment: Shader { program: fragment, user_data: &[] },
            framebuffer,
            topology: Topology::default(),
            state: RenderState::default(),
            instances: 0..1,
            base_vertex: 0,
            count: 0,
            indices: None,
        }
    }

    /// Gives the words of each shader's user SGPRs. The device overwrites those that follow from
    /// the draw itself: the base vertex and instance, the attribute ring, the sample positions and
    /// scratch memory. Those and padding may be left off the end. A draw that lacks others is refused.
    pub fn with_user_data(mut self, vertex: &'a [u32], fragment: &'a [u32]) -> Self {
        (self.vertex.user_data, self.fragment.user_data) = (vertex, fragment);
        self
    }

    /// Sets how vertices are grouped.
    pub fn with_topology(self, topology: Topology) -> Self {
        Self { topology, ..self }
    }

    /// Draws these vertices in order.
    pub fn with_vertices(self, vertices: Range<u32>) -> Self {
        Self { base_vertex: vertices.start, count: vertices.len() as u32, indices: None, ..self }
    }

    /// Draws the vertices that `indices` name, counted from `base_vertex`.
    pub fn with_indices(self, indices: &'a [u32], base_vertex: i32) -> Self {
        Self {
            base_vertex: base_vertex as u32,
            count: indices.len() as u32,
            indices: Some(indices),
            ..self
        }
    }

    /// Draws these instances.
    pub fn with_instances(self, instances: Range<u32>) -> Self {
        Self { instances, ..self }
    }

    /// Sets the viewport, the tests and the blend.
    pub fn with_state(self, state: RenderState) -> Self {
        Self { state, ..self }
    }

    pub(super) fn viewport(&self) -> Viewport {
        let whole = Viewport::new([0.0; 2], self.framebuffer.size.map(|size| size as f32));
        self.state.viewport.unwrap_or(whole)
    }

    /// The vertex ids of each primitive, the provoking one first. A line or a point repeats it.
    pub(super) fn primitives(&self) -> impl Iterator<Item = [u32; 3]> {
        let count = match self.topology {
            Topology::PointList => self.count,
            Topology::LineList => self.count / 2,
            Topology::LineStrip => self.count.saturating_sub(1),
            Topology::TriangleList => self.count / 3,
            Topology::TriangleStrip | Topology::TriangleFan => self.count.saturating_sub(2),
            Topology::LineListWithAdjacency => self.count / 4,
            Topology::LineStripWithAdjacency => self.count.saturating_sub(3),
            Topology::TriangleListWithAdjacency => self.count / 6,
            Topology::TriangleStripWithAdjacency => self.count.saturating_sub(4) / 2,
        };
        (0..count).map(|i| {
            let strip = [i, i + 1 + i % 2, i + 2 - i % 2];
            let places = match self.topology {
                Topology::PointList => [i; 3],
                Topology::LineList => [2 * i, 2 * i + 1, 2 * i],
                Topology::LineStrip => [i, i + 1, i],
                Topology::TriangleList => [3 * i, 3 * i + 1, 3 * i + 2],
                Topology::TriangleStrip => strip,
                Topology::TriangleFan => [i + 1, i + 2, 0],
                Topology::LineListWithAdjacency => [4 * i + 1, 4 * i + 2, 4 * i + 1],
                Topology::LineStripWithAdjacency => [i + 1, i + 2, i + 1],
                Topology::TriangleListWithAdjacency => [6 * i, 6 * i + 2, 6 * i + 4],
                Topology::TriangleStripWithAdjacency => strip.map(|place| 2 * place),
            };
            places.map(|place| self.indices.map_or(place, |indices| indices[place as usize]))
        })
    }

    /// The words of a shader's user SGPRs, with those of the draw and of `own` filled in.
    pub(super) fn user_sgprs(
        &self,
        shader: Shader<'_>,
        own: (UserData, &[u32]),
    ) -> Result<UserSgprs, Violation> {
        let interface: &Interface = &shader.program.metadata().interface;
        let (first, count) = (interface.first_user_sgpr(), interface.user_sgpr_count());
        let mut words = shader.user_data.to_vec();
        let is_callers = |sgpr: &&UserSgpr| {
            use UserData::*;
            !matches!(sgpr.content, BaseVertex | BaseInstance | Padding)
                && !matches!(sgpr.content, ScratchDescriptor | ScratchAddress | ScratchSize)
                && sgpr.content != own.0
        };
        let ends = interface.user_sgprs.iter().filter(is_callers);
        let needed = ends.map(|sgpr| sgpr.register.saturating_add(sgpr.content.dwords())).max();
        let needed = needed.unwrap_or(0).saturating_sub(first);
        if !(needed..=count).contains(&(words.len() as u32)) || count > MAX_USER_SGPRS {
            let (name, given) = (&interface.name, words.len());
            return Err(Violation::Launch(format!(
                "`{name}` takes {count} user SGPRs, not {given}"
            )));
        }
        words.extend(&garbage::WORDS[words.len()..count as usize]);
        let bases = [
            (UserData::BaseVertex, &[self.base_vertex][..]),
            (UserData::BaseInstance, &[self.instances.start]),
        ];
        for (content, values) in bases.into_iter().chain([own]) {
            if let Some(register) = interface.user_sgpr(content) {
                let places = words.iter_mut().skip(register.saturating_sub(first) as usize);
                places.zip(values).for_each(|(place, value)| *place = *value);
            }
        }
        Ok(UserSgprs { first: first as usize, words })
    }
}

const MAX_USER_SGPRS: u32 = 32;

/// What every wave of a stage finds in its user SGPRs.
pub(super) struct UserSgprs {
    first: usize,
    words: Vec<u32>,
}

impl UserSgprs {
    /// Loads them, and returns the registers after them.
    pub(super) fn load<'w>(&self, sgprs: &'w mut [u32]) -> &'w mut [u32] {
        let (user, rest) = sgprs[self.first..].split_at_mut(self.words.len());
        user.copy_from_slice(&self.words);
        rest
    }
}
