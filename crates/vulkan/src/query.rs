//! Queries. An active one sums the counters of the draws and dispatches that run.

use std::ops::Range;
use std::time::Duration;

use ash::vk;
use lanefold_runtime::{
    self as runtime, Counters, PipelineStatistics, QueryResultFlags, QueryType,
};

use crate::acceleration_structure;
use crate::buffer::Buffer;
use crate::command::{Command, Execution, command};
use crate::device::{Create, Device, Gpu};
use crate::error::{Error, Result, require};
use crate::ffi::{In, Object, OutArray};

pub(crate) struct QueryPool(pub(crate) runtime::QueryPool);

pub(crate) struct ActiveQuery {
    pool: vk::QueryPool,
    query: u32,
    pub(crate) counters: Counters,
}

impl Create for QueryPool {
    type Info = vk::QueryPoolCreateInfo<'static>;

    fn new(_: &Device, info: In<Self::Info>) -> Result<Self> {
        let statistics = PipelineStatistics::from_bits_truncate(info.pipeline_statistics.as_raw());
        let ty = match info.query_type {
            vk::QueryType::OCCLUSION => QueryType::Occlusion,
            vk::QueryType::PIPELINE_STATISTICS => QueryType::PipelineStatistics(statistics),
            vk::QueryType::TIMESTAMP => QueryType::Timestamp,
            vk::QueryType::TRANSFORM_FEEDBACK_STREAM_EXT => QueryType::TransformFeedbackStream,
            vk::QueryType::MESH_PRIMITIVES_GENERATED_EXT => QueryType::MeshPrimitives,
            ty if acceleration_structure::property(ty).is_some() => QueryType::Property,
            _ => return Err(Error::invalid("the device does not offer this type of query")),
        };
        Ok(Self(runtime::QueryPool::new(ty, info.query_count)?))
    }
}

impl QueryPool {
    /// Waits for the queries if the flags ask that, and gives the other flags.
    fn wait(
        &self,
        gpu: &Gpu,
        queries: Range<u32>,
        flags: vk::QueryResultFlags,
    ) -> Result<QueryResultFlags> {
        let is_over = || self.0.wait(queries.clone(), Duration::ZERO).unwrap_or(true);
        gpu.monitor.wait(None, || !flags.contains(vk::QueryResultFlags::WAIT) || is_over())?;
        Ok(QueryResultFlags::from_bits_truncate(flags.as_raw()))
    }
}

fn span(first: u32, count: u32) -> Range<u32> {
    first..first.saturating_add(count)
}

/// Under multiview a query takes one place for each view.
fn places(run: &Execution, query: u32) -> Range<u32> {
    span(query, run.rendering.as_ref().map_or(1, |it| it.view_mask.count_ones().max(1)))
}

pub(crate) fn results(
    device: &Object<Device>,
    pool: &Object<QueryPool>,
    first: u32,
    count: u32,
    size: usize,
    data: OutArray<u8>,
    stride: u64,
    flags: vk::QueryResultFlags,
) -> Result {
    let flags = pool.wait(&device.gpu, span(first, count), flags)?;
    let has_all = pool.0.read_results(span(first, count), data.bytes(size), stride, flags)?;
    require(has_all, vk::Result::NOT_READY)
}

pub(crate) fn reset(device: &Object<Device>, pool: &Object<QueryPool>, first: u32, count: u32) {
    pool.0.reset(span(first, count)).unwrap_or_else(|error| device.gpu.lose(error.into()));
}

pub(crate) fn cmd_reset(pool: &Object<QueryPool>, first: u32, count: u32) -> Result<Command> {
    let pool = pool.share();
    command(move |_| Ok(pool.0.reset(span(first, count))?))
}

pub(crate) fn cmd_begin(
    pool: &Object<QueryPool>,
    query: u32,
    _: vk::QueryControlFlags,
) -> Result<Command> {
    let pool = pool.handle();
    command(move |run| {
        run.queries.push(ActiveQuery { pool, query, counters: Counters::default() });
        Ok(())
    })
}

/// The end names the stream again.
pub(crate) fn cmd_begin_indexed(
    pool: &Object<QueryPool>,
    query: u32,
    flags: vk::QueryControlFlags,
    _stream: u32,
) -> Result<Command> {
    cmd_begin(pool, query, flags)
}

pub(crate) fn cmd_end(pool: &Object<QueryPool>, query: u32) -> Result<Command> {
    cmd_end_indexed(pool, query, 0)
}

pub(crate) fn cmd_end_indexed(
    pool: &Object<QueryPool>,
    query: u32,
    stream: u32,
) -> Result<Command> {
    let pool = pool.share();
    command(move |run| {
        let is_this = |it: &mut ActiveQuery| (it.pool, it.query) == (pool.handle(), query);
        let active = run.queries.extract_if(.., is_this).next();
        let mut counters =
            active.ok_or(Error::invalid("a query ends that has not begun"))?.counters;
        // The first place has the sum of all views.
        let end = |query| pool.0.end_indexed(query, stream, &std::mem::take(&mut counters));
        Ok(run.gpu.monitor.change(|| places(run, query).try_for_each(end))?)
    })
}

pub(crate) fn cmd_write_timestamp<Stage>(
    _: Stage,
    pool: &Object<QueryPool>,
    query: u32,
) -> Result<Command> {
    let pool = pool.share();
    command(move |run| {
        let write = |query| pool.0.write_timestamp(query, run.gpu.timestamp());
        Ok(run.gpu.monitor.change(|| places(run, query).try_for_each(write))?)
    })
}

pub(crate) fn cmd_copy_results(
    pool: &Object<QueryPool>,
    first: u32,
    count: u32,
    buffer: &Object<Buffer>,
    offset: u64,
    stride: u64,
    flags: vk::QueryResultFlags,
) -> Result<Command> {
    let (pool, buffer) = (pool.share(), buffer.from(offset)?);
    command(move |run| {
        let flags = pool.wait(run.gpu, span(first, count), flags)?;
        pool.0.copy_results(span(first, count), &buffer, stride, flags)?;
        Ok(())
    })
}
