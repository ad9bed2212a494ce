//! Draws, and the conditional rendering that can drop them.

use ash::vk;
use lanefold_runtime::{
    self as runtime, Bindings, Counters, Draw, GraphicsPipeline, IndirectDraws, Rendering,
};

use super::{Command, command, nothing};
use crate::buffer::Buffer;
use crate::error::Result;
use crate::ffi::{In, Object, UserData};
use crate::pipeline::Code;

pub(crate) fn vertices(
    count: u32,
    instances: u32,
    first: u32,
    first_instance: u32,
) -> Result<Command> {
    direct(Draw::vertices(first, count).with_instances(first_instance, instances))
}

pub(crate) fn indices(
    count: u32,
    instances: u32,
    first: u32,
    vertex_offset: i32,
    first_instance: u32,
) -> Result<Command> {
    direct(Draw::indices(first, count, vertex_offset).with_instances(first_instance, instances))
}

pub(crate) fn mesh_tasks(x: u32, y: u32, z: u32) -> Result<Command> {
    direct(Draw::mesh_tasks([x, y, z]))
}

/// Draws the vertices that transform feedback has captured, as its counter tells.
pub(crate) fn byte_count(
    instances: u32,
    first_instance: u32,
    counter: &Object<Buffer>,
    offset: u64,
    skipped_bytes: u32,
    stride: u32,
) -> Result<Command> {
    let counter = counter.from(offset)?;
    draw(move |rendering, pipeline, bindings| {
        let count = counter.read::<u32>(0)?.saturating_sub(skipped_bytes).checked_div(stride);
        rendering.draw(
            pipeline,
            bindings,
            Draw::vertices(0, count.unwrap_or(0)).with_instances(first_instance, instances),
        )
    })
}

fn direct(what: Draw) -> Result<Command> {
    draw(move |rendering, pipeline, bindings| rendering.draw(pipeline, bindings, what))
}

pub(crate) fn multiple_vertices(
    count: u32,
    infos: UserData,
    instances: u32,
    first_instance: u32,
    stride: u32,
) -> Result<Command> {
    let read = |it: In<vk::MultiDrawInfoEXT>| Draw::vertices(it.first_vertex, it.vertex_count);
    multiple(count, infos, stride, |it| read(it).with_instances(first_instance, instances))
}

pub(crate) fn multiple_indices(
    count: u32,
    infos: UserData,
    instances: u32,
    first_instance: u32,
    stride: u32,
    vertex_offset: Option<&i32>,
) -> Result<Command> {
    multiple(count, infos, stride, |it: In<vk::MultiDrawIndexedInfoEXT>| {
        let offset = vertex_offset.copied().unwrap_or(it.vertex_offset);
        Draw::indices(it.first_index, it.index_count, offset)
            .with_instances(first_instance, instances)
    })
}

fn multiple<T: Copy>(
    count: u32,
    infos: UserData,
    stride: u32,
    read: impl Fn(In<T>) -> Draw,
) -> Result<Command> {
    let read =
        |index: u32| infos.with(index as usize * stride as usize, &read).with_draw_index(index);
    let draws = Vec::from_iter((0..count).map(read));
    draw(move |rendering, pipeline, bindings| {
        let mut counters = Counters::default();
        for &what in &draws {
            counters += rendering.draw(pipeline, bindings, what)?;
        }
        Ok(counters)
    })
}

/// The structures that the buffer of an indirect draw may hold.
pub(crate) trait IndirectCommand {
    const DRAWS: fn(&runtime::Buffer, u32, u32) -> IndirectDraws;
}

impl IndirectCommand for vk::DrawIndirectCommand {
    const DRAWS: fn(&runtime::Buffer, u32, u32) -> IndirectDraws = IndirectDraws::vertices;
}

impl IndirectCommand for vk::DrawIndexedIndirectCommand {
    const DRAWS: fn(&runtime::Buffer, u32, u32) -> IndirectDraws = IndirectDraws::indices;
}

impl IndirectCommand for vk::DrawMeshTasksIndirectCommandEXT {
    const DRAWS: fn(&runtime::Buffer, u32, u32) -> IndirectDraws = IndirectDraws::mesh_tasks;
}

pub(crate) fn indirect<T: IndirectCommand>(
    buffer: &Object<Buffer>,
    offset: u64,
    count: u32,
    stride: u32,
) -> Result<Command> {
    if count == 0 {
        // The offset then need not lie in the buffer.
        return nothing(());
    }
    from_buffer(T::DRAWS(&buffer.from(offset)?, count, stride))
}

pub(crate) fn indirect_count<T: IndirectCommand>(
    buffer: &Object<Buffer>,
    offset: u64,
    count_buffer: &Object<Buffer>,
    count_offset: u64,
    max_count: u32,
    stride: u32,
) -> Result<Command> {
    if max_count == 0 {
        return nothing(());
    }
    let draws = T::DRAWS(&buffer.from(offset)?, max_count, stride);
    from_buffer(draws.with_count_buffer(&count_buffer.from(count_offset)?))
}

fn from_buffer(draws: IndirectDraws) -> Result<Command> {
    draw(move |rendering, pipeline, bindings| rendering.draw_indirect(pipeline, bindings, &draws))
}

fn draw<F>(launch: F) -> Result<Command>
where
    F: Fn(&Rendering, &GraphicsPipeline, &Bindings) -> runtime::Result<Counters>
        + Send
        + Sync
        + 'static,
{
    command(move |run| {
        run.launch(vk::PipelineBindPoint::GRAPHICS, |run, pipeline| {
            let (Some(rendering), Code::Graphics(pipeline)) = (&run.rendering, &pipeline.code)
            else {
                return Err(runtime::Error::Invalid(
                    "a draw needs a rendering and a graphics pipeline",
                ));
            };
            launch(&rendering.runtime, &pipeline.with_state(&run.state), &run.graphics.bindings)
        })
    })
}

pub(crate) fn begin_conditional(info: In<vk::ConditionalRenderingBeginInfoEXT>) -> Result<Command> {
    let predicate = get!(info.buffer).from(info.offset)?;
    let is_inverted = info.flags.contains(vk::ConditionalRenderingFlagsEXT::INVERTED);
    command(move |run| {
        run.is_discarding = (predicate.read::<u32>(0)? == 0) != is_inverted;
        Ok(())
    })
}

pub(crate) fn end_conditional() -> Result<Command> {
    command(|run| {
        run.is_discarding = false;
        Ok(())
    })
}
