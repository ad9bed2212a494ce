//! `VK_EXT_transform_feedback`: its buffers, and the counters that say how full those are.

use ash::vk;
use lanefold_runtime::{self as runtime, TransformFeedback};

use super::{Command, command};
use crate::error::Result;
use crate::ffi::Array;

pub(crate) fn bind(
    first: u32,
    count: u32,
    buffers: Array<vk::Buffer>,
    offsets: Array<u64>,
    sizes: Array<u64>,
) -> Result<Command> {
    let size = |index| sizes.of(count).at(index).map_or(vk::WHOLE_SIZE, |it| *it);
    let buffers = buffers.of(count).objects().zip(offsets.of(count).iter()).enumerate();
    let buffers = buffers
        .map(|(index, (it, offset))| it.range(*offset, size(index)))
        .collect::<Result<Vec<_>>>()?;
    command(move |run| {
        run.feedback_buffers.extend((first..).zip(buffers.iter().cloned()));
        Ok(())
    })
}

pub(crate) fn begin(
    first: u32,
    count: u32,
    buffers: Array<vk::Buffer>,
    offsets: Array<u64>,
) -> Result<Command> {
    let counters = counters(first, count, buffers, offsets)?;
    command(move |run| {
        let mut feedback = TransformFeedback::default();
        for (&number, buffer) in &run.feedback_buffers {
            let counter = counters.iter().find(|it| it.0 == number);
            feedback.bind(number, buffer, counter.map_or(Ok(0), |(_, it)| it.read(0))?)?;
        }
        run.graphics.bindings.begin_transform_feedback(&feedback);
        Ok(())
    })
}

pub(crate) fn end(
    first: u32,
    count: u32,
    buffers: Array<vk::Buffer>,
    offsets: Array<u64>,
) -> Result<Command> {
    let counters = counters(first, count, buffers, offsets)?;
    command(move |run| {
        let feedback = run.graphics.bindings.end_transform_feedback().unwrap_or_default();
        Ok(counters
            .iter()
            .try_for_each(|(number, it)| it.write(0, feedback.offset(*number).as_slice()))?)
    })
}

/// The counters that are given, each with the number of its buffer.
fn counters(
    first: u32,
    count: u32,
    buffers: Array<vk::Buffer>,
    offsets: Array<u64>,
) -> Result<Vec<(u32, runtime::Buffer)>> {
    let offset = |number: u32| offsets.of(count).at((number - first) as usize).map_or(0, |it| *it);
    let given = (first..)
        .zip(buffers.of(count).iter())
        .filter_map(|(number, it)| Some((number, it.optional()?)));
    given.map(|(number, buffer)| Ok((number, buffer.from(offset(number))?))).collect()
}
