//! What a draw counts, for occlusion and pipeline statistics queries.

use std::ops::AddAssign;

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
    /// The primitives that came to be clipped.
    pub clipping_invocations: u64,
    /// Those of which clipping left something.
    pub clipping_primitives: u64,
    /// The lanes that the fragment shader ran in, without helpers.
    pub fragment_invocations: u64,
    /// The samples that passed every test and were not discarded.
    pub samples_passed: u64,
}

impl AddAssign for DrawStatistics {
    fn add_assign(&mut self, other: Self) {
        self.input_vertices += other.input_vertices;
        self.input_primitives += other.input_primitives;
        self.vertex_invocations += other.vertex_invocations;
        self.clipping_invocations += other.clipping_invocations;
        self.clipping_primitives += other.clipping_primitives;
        self.fragment_invocations += other.fragment_invocations;
        self.samples_passed += other.samples_passed;
    }
}
