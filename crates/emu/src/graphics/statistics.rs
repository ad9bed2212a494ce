//! What a draw counts, for occlusion and pipeline statistics queries.

use std::ops::{Add, AddAssign};

/// The counts of a draw. They are the same on any number of threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DrawStatistics {
    /// The vertices that were taken in, without the indices that restart a primitive.
    pub input_vertices: u64,
    /// The primitives that they made.
    pub input_primitives: u64,
    /// The vertices that were shaded. Nearby primitives share theirs.
    pub vertex_invocations: u64,
    /// The patches that the tessellation control shader ran for.
    pub patches: u64,
    /// The points that the evaluation shader ran for.
    pub evaluation_invocations: u64,
    /// The invocations of the geometry shader.
    pub geometry_invocations: u64,
    /// The primitives that it made.
    pub geometry_primitives: u64,
    /// The invocations of the task shader.
    pub task_invocations: u64,
    /// The invocations of the mesh shader.
    pub mesh_invocations: u64,
    /// The primitives that it made and did not cull.
    pub mesh_primitives: u64,
    /// The primitives that came to be clipped.
    pub clipping_invocations: u64,
    /// Those of which clipping left something.
    pub clipping_primitives: u64,
    /// The lanes that the fragment shader ran in, without helpers.
    pub fragment_invocations: u64,
    /// The samples that passed every test and were not discarded.
    pub samples_passed: u64,
}

impl Add for DrawStatistics {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        self += other;
        self
    }
}

impl AddAssign for DrawStatistics {
    fn add_assign(&mut self, other: Self) {
        self.input_vertices += other.input_vertices;
        self.input_primitives += other.input_primitives;
        self.vertex_invocations += other.vertex_invocations;
        self.patches += other.patches;
        self.evaluation_invocations += other.evaluation_invocations;
        self.geometry_invocations += other.geometry_invocations;
        self.geometry_primitives += other.geometry_primitives;
        self.task_invocations += other.task_invocations;
        self.mesh_invocations += other.mesh_invocations;
        self.mesh_primitives += other.mesh_primitives;
        self.clipping_invocations += other.clipping_invocations;
        self.clipping_primitives += other.clipping_primitives;
        self.fragment_invocations += other.fragment_invocations;
        self.samples_passed += other.samples_passed;
    }
}
