//! The description of a draw.

use lanefold_object::StreamoutBuffer;

use super::framebuffer::Framebuffer;
use super::state::RenderState;
use super::topology::Topology;
use crate::program::Program;

/// Shaders, the vertices to run them on, and where the pixels go.
///
/// Vertex and instance ids count from zero. A shader adds the bases that its user SGPRs hold.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Draw<'a> {
    pub(super) earlier: &'a [(&'a Program, &'a [u32])],
    pub(super) vertex: Shader<'a>,
    pub(super) fragment: Option<Shader<'a>>,
    pub(super) framebuffer: &'a Framebuffer,
    pub(super) state: &'a RenderState,
    pub(super) topology: Topology,
    pub(super) vertex_count: u32,
    pub(super) instance_count: u32,
    pub(super) indices: Option<IndexBuffer>,
    pub(super) workgroups: Option<[u32; 3]>,
    pub(super) streamout: Option<Streamout>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Streamout {
    pub(super) counters: u64,
    pub(super) sizes: [u32; StreamoutBuffer::COUNT],
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Shader<'a> {
    pub(super) program: &'a Program,
    pub(super) user_data: &'a [u32],
}

impl<'a> Draw<'a> {
    /// A draw of one instance of a triangle list, as yet without vertices or a fragment shader.
    ///
    /// `vertex` is the hardware stage that exports vertices, whichever shaders that runs.
    /// `user_data` is the words of its user SGPRs, as a driver gives them. Those
    /// that it never reads may be left off the end; a draw that lacks another is refused.
    pub fn new(
        vertex: &'a Program,
        user_data: &'a [u32],
        framebuffer: &'a Framebuffer,
        state: &'a RenderState,
    ) -> Self {
        Self {
            earlier: &[],
            vertex: Shader { program: vertex, user_data },
            fragment: None,
            framebuffer,
            state,
            topology: Topology::default(),
            vertex_count: 0,
            instance_count: 1,
            indices: None,
            workgroups: None,
            streamout: None,
        }
    }

    /// Gives the hardware stages before that one, each with its user SGPRs: those of tessellation
    /// and of a geometry shader, or a task shader.
    pub fn with_earlier_stages(self, earlier: &'a [(&'a Program, &'a [u32])]) -> Self {
        Self { earlier, ..self }
    }

    /// Draws this many workgroups of a task or mesh shader along X, Y and Z, in place of vertices.
    pub fn with_workgroups(self, workgroups: [u32; 3]) -> Self {
        Self { workgroups: Some(workgroups), ..self }
    }

    /// Turns transform feedback on for the VS stage. `counters` is the address of the
    /// [counters](lanefold_object::StreamoutCounters), and a buffer that is not bound has the size zero.
    pub fn with_streamout(self, counters: u64, sizes: [u32; StreamoutBuffer::COUNT]) -> Self {
        Self { streamout: Some(Streamout { counters, sizes }), ..self }
    }

    /// Gives the fragment shader, with its user SGPRs. Without one no colour is written.
    pub fn with_fragment(self, program: &'a Program, user_data: &'a [u32]) -> Self {
        Self { fragment: Some(Shader { program, user_data }), ..self }
    }

    /// Sets how vertices are grouped.
    pub fn with_topology(self, topology: Topology) -> Self {
        Self { topology, ..self }
    }

    /// Sets how many vertices are drawn, or how many indices are read.
    pub fn with_vertex_count(self, vertex_count: u32) -> Self {
        Self { vertex_count, ..self }
    }

    /// Sets how many instances are drawn.
    pub fn with_instance_count(self, instance_count: u32) -> Self {
        Self { instance_count, ..self }
    }

    /// Takes the vertex ids from memory.
    pub fn with_indices(self, indices: IndexBuffer) -> Self {
        Self { indices: Some(indices), ..self }
    }
}

/// Vertex ids in device memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct IndexBuffer {
    pub(super) address: u64,
    pub(super) bytes: u64,
    pub(super) ty: IndexType,
    pub(super) restarts: bool,
}

impl IndexBuffer {
    /// The indices in the `bytes` bytes from `address` on. Those beyond them read as zero.
    pub fn new(address: u64, bytes: u64, ty: IndexType) -> Self {
        Self { address, bytes, ty, restarts: false }
    }

    /// Sets whether an index of all ones ends a strip or fan, and drops an incomplete primitive.
    pub fn with_primitive_restart(self, restarts: bool) -> Self {
        Self { restarts, ..self }
    }
}

/// The width of an index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "these are the unsigned integers, by their names")]
pub enum IndexType {
    U8,
    U16,
    U32,
}

impl IndexType {
    /// The size of one index.
    pub fn bytes(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::U16 => 2,
            Self::U32 => 4,
        }
    }
}
