//! Queries: what commands count, and the pools that keep those counts for later.

use std::collections::BTreeMap;
use std::ops::{AddAssign, Range};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use lanefold_emu::DrawStatistics;

use crate::buffer::Buffer;
use crate::error::{Result, check_range, require};
use crate::transform_feedback::{StreamCounts, TransformFeedback};

/// What a dispatch or a draw has done. The counts are the same on any number of threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// The vertices, primitives, fragments and samples of draws.
    pub draws: DrawStatistics,
    /// The invocations of compute shaders.
    pub compute_invocations: u64,
    /// The primitives of each vertex stream, during transform feedback.
    pub streams: [StreamCounts; TransformFeedback::COUNT as usize],
}

impl AddAssign for Counters {
    fn add_assign(&mut self, other: Self) {
        self.draws += other.draws;
        self.streams.iter_mut().zip(other.streams).for_each(|(own, other)| *own += other);
        self.compute_invocations = self.compute_invocations.wrapping_add(other.compute_invocations);
    }
}

bitflags::bitflags! {
    /// What a pipeline statistics query counts. The bits are Vulkan's, and results come in their
    /// order.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct PipelineStatistics: u32 {
        /// The vertices that were taken in.
        const INPUT_ASSEMBLY_VERTICES = 1 << 0;
        /// The primitives that they made.
        const INPUT_ASSEMBLY_PRIMITIVES = 1 << 1;
        /// The vertices that were shaded.
        const VERTEX_SHADER_INVOCATIONS = 1 << 2;
        /// The invocations of a geometry shader.
        const GEOMETRY_SHADER_INVOCATIONS = 1 << 3;
        /// The primitives that it made.
        const GEOMETRY_SHADER_PRIMITIVES = 1 << 4;
        /// The primitives that came to be clipped.
        const CLIPPING_INVOCATIONS = 1 << 5;
        /// Those of which clipping left something.
        const CLIPPING_PRIMITIVES = 1 << 6;
        /// The invocations of the fragment shader.
        const FRAGMENT_SHADER_INVOCATIONS = 1 << 7;
        /// The patches of a tessellation control shader.
        const TESSELLATION_CONTROL_SHADER_PATCHES = 1 << 8;
        /// The invocations of a tessellation evaluation shader.
        const TESSELLATION_EVALUATION_SHADER_INVOCATIONS = 1 << 9;
        /// The invocations of compute shaders.
        const COMPUTE_SHADER_INVOCATIONS = 1 << 10;
        /// The invocations of a task shader.
        const TASK_SHADER_INVOCATIONS = 1 << 11;
        /// The invocations of a mesh shader.
        const MESH_SHADER_INVOCATIONS = 1 << 12;
    }
}

impl PipelineStatistics {
    /// The count that one flag stands for.
    fn count(self, counters: &Counters) -> u64 {
        match self {
            Self::INPUT_ASSEMBLY_VERTICES => counters.draws.input_vertices,
            Self::INPUT_ASSEMBLY_PRIMITIVES => counters.draws.input_primitives,
            Self::VERTEX_SHADER_INVOCATIONS => counters.draws.vertex_invocations,
            Self::GEOMETRY_SHADER_INVOCATIONS => counters.draws.geometry_invocations,
            Self::GEOMETRY_SHADER_PRIMITIVES => counters.draws.geometry_primitives,
            Self::TESSELLATION_CONTROL_SHADER_PATCHES => counters.draws.patches,
            Self::TESSELLATION_EVALUATION_SHADER_INVOCATIONS => {
                counters.draws.evaluation_invocations
            }
            Self::TASK_SHADER_INVOCATIONS => counters.draws.task_invocations,
            Self::MESH_SHADER_INVOCATIONS => counters.draws.mesh_invocations,
            Self::CLIPPING_INVOCATIONS => counters.draws.clipping_invocations,
            Self::CLIPPING_PRIMITIVES => counters.draws.clipping_primitives,
            Self::FRAGMENT_SHADER_INVOCATIONS => counters.draws.fragment_invocations,
            Self::COMPUTE_SHADER_INVOCATIONS => counters.compute_invocations,
            _ => 0,
        }
    }
}

bitflags::bitflags! {
    /// How the results of queries are written. The bits are Vulkan's.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct QueryResultFlags: u32 {
        /// Each number has 64 bits, and not the low 32.
        const WIDE = 1 << 0;
        /// A last number tells whether the result is available.
        const WITH_AVAILABILITY = 1 << 2;
        /// A result that is not available is written as zero, and not passed over.
        const PARTIAL = 1 << 3;
    }
}

/// What the queries of a pool ask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum QueryType {
    /// How many samples passed every test.
    Occlusion,
    /// These statistics.
    PipelineStatistics(PipelineStatistics),
    /// A time, by the caller's clock.
    Timestamp,
    /// How many primitives of a vertex stream were captured, and how many there were.
    TransformFeedbackStream,
    /// How many primitives mesh shaders made.
    MeshPrimitives,
    /// One number that a command [writes](QueryPool::write), such as a structure's size.
    Property,
}

impl QueryType {
    fn results(self, counters: &Counters, stream: usize) -> Vec<u64> {
        match self {
            Self::TransformFeedbackStream => {
                vec![counters.streams[stream].written, counters.streams[stream].needed]
            }
            Self::MeshPrimitives => vec![counters.draws.mesh_primitives],
            Self::Occlusion => vec![counters.draws.samples_passed],
            Self::PipelineStatistics(flags) => flags.iter().map(|it| it.count(counters)).collect(),
            Self::Timestamp | Self::Property => vec![0],
        }
    }
}

/// The results of a number of queries. A clone is another handle on them.
///
/// Every dispatch and draw returns its [`Counters`]. A query is their sum over some commands.
#[derive(Clone, Debug)]
pub struct QueryPool(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    ty: QueryType,
    count: u32,
    /// Of each query that is available.
    results: Mutex<BTreeMap<u32, Vec<u64>>>,
    changed: Condvar,
}

impl QueryPool {
    /// How many queries a pool can have.
    pub const MAX_QUERIES: u32 = 1 << 24;

    /// A pool of `count` queries, none of which is available.
    pub fn new(ty: QueryType, count: u32) -> Result<Self> {
        check_range("queries", 0, count, Self::MAX_QUERIES)?;
        let (results, changed) = Default::default();
        Ok(Self(Arc::new(Shared { ty, count, results, changed })))
    }

    /// Makes a query available, with the sum of the counters of the commands that it spans.
    pub fn end(&self, query: u32, counters: &Counters) -> Result<()> {
        self.end_indexed(query, 0, counters)
    }

    /// The same, for a query that is about this vertex stream.
    pub fn end_indexed(&self, query: u32, stream: u32, counters: &Counters) -> Result<()> {
        check_range("vertex streams", stream, 1, TransformFeedback::COUNT)?;
        let counts = !matches!(self.0.ty, QueryType::Timestamp | QueryType::Property);
        require(counts, "a timestamp is written, and counts nothing")?;
        self.store(query, self.0.ty.results(counters, stream as usize))
    }

    /// Makes a timestamp available.
    pub fn write_timestamp(&self, query: u32, ticks: u64) -> Result<()> {
        require(self.0.ty == QueryType::Timestamp, "the pool does not hold timestamps")?;
        self.store(query, vec![ticks])
    }

    /// Gives a query of a property its value.
    pub fn write(&self, query: u32, value: u64) -> Result<()> {
        require(self.0.ty == QueryType::Property, "the pool does not hold properties")?;
        self.store(query, vec![value])
    }

    /// Makes queries unavailable.
    pub fn reset(&self, queries: Range<u32>) -> Result<()> {
        self.check(&queries)?;
        self.results().extract_if(queries, |_, _| true).for_each(drop);
        Ok(())
    }

    /// The numbers that a query gives, if it is available.
    pub fn result(&self, query: u32) -> Result<Option<Vec<u64>>> {
        check_range("queries", query, 1, self.0.count)?;
        Ok(self.results().get(&query).cloned())
    }

    /// Waits for other threads to make queries available, and says whether they did in time.
    pub fn wait(&self, queries: Range<u32>, timeout: Duration) -> Result<bool> {
        self.check(&queries)?;
        let is_pending = |results: &mut _| !has_all(results, &queries);
        let waited = self.0.changed.wait_timeout_while(self.results(), timeout, is_pending);
        Ok(!waited.unwrap_or_else(PoisonError::into_inner).1.timed_out())
    }

    /// Writes results to the host's memory, `stride` bytes apart. Says whether all were available.
    pub fn read_results(
        &self,
        queries: Range<u32>,
        bytes: &mut [u8],
        stride: u64,
        flags: QueryResultFlags,
    ) -> Result<bool> {
        self.write_results(queries, stride, flags, |offset, number| {
            check_range("bytes", offset, number.len() as u64, bytes.len() as u64)?;
            bytes[offset as usize..][..number.len()].copy_from_slice(number);
            Ok(())
        })
    }

    /// Writes results to a buffer, `stride` bytes apart. Says whether all were available.
    pub fn copy_results(
        &self,
        queries: Range<u32>,
        buffer: &Buffer,
        stride: u64,
        flags: QueryResultFlags,
    ) -> Result<bool> {
        self.write_results(queries, stride, flags, |at, number| buffer.write_bytes(at, number))
    }

    fn write_results(
        &self,
        queries: Range<u32>,
        stride: u64,
        flags: QueryResultFlags,
        mut write: impl FnMut(u64, &[u8]) -> Result<()>,
    ) -> Result<bool> {
        let width = if flags.contains(QueryResultFlags::WIDE) { 8 } else { 4 };
        let zeros = self.0.ty.results(&Counters::default(), 0);
        let partial = flags.contains(QueryResultFlags::PARTIAL).then_some(&zeros);
        self.check(&queries)?;
        let results = self.results();
        for (index, result) in (0..).zip(queries.clone().map(|query| results.get(&query))) {
            let numbers = result.or(partial).into_iter().flatten().copied().enumerate();
            let availability = flags.contains(QueryResultFlags::WITH_AVAILABILITY);
            let availability = availability.then_some((zeros.len(), result.is_some().into()));
            for (place, number) in numbers.chain(availability) {
                let offset = stride.saturating_mul(index).saturating_add((place * width) as u64);
                write(offset, &number.to_le_bytes()[..width])?;
            }
        }
        Ok(has_all(&results, &queries))
    }

    fn store(&self, query: u32, numbers: Vec<u64>) -> Result<()> {
        check_range("queries", query, 1, self.0.count)?;
        self.results().insert(query, numbers);
        self.0.changed.notify_all();
        Ok(())
    }

    fn check(&self, &Range { start, end }: &Range<u32>) -> Result<()> {
        require(start <= end, "a range cannot end before it starts")?;
        check_range("queries", start, end - start, self.0.count)
    }

    fn results(&self) -> MutexGuard<'_, BTreeMap<u32, Vec<u64>>> {
        self.0.results.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn has_all(results: &BTreeMap<u32, Vec<u64>>, queries: &Range<u32>) -> bool {
    results.range(queries.clone()).count() == queries.len()
}
