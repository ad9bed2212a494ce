//! Draws, and the conditional rendering that can drop them.

use ash::vk;
use lanefold_runtime::{
    self as runtime, Bindings, Counters, Draw, GraphicsPipeline, IndirectDraws, Rendering,
};

use super::{Command, command};
use crate::buffer::Buffer;
use crate::error::Result;
use crate::ffi::{In, Object};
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

fn direct(what: Draw) -> Result<Command> {
    draw(move |rendering, pipeline, bindings| rendering.draw(pipeline, bindings, what))
}

pub(crate) fn indirect<const IS_INDEXED: bool>(
    buffer: &Object<Buffer>,
    offset: u64,
    count: u32,
    stride: u32,
) -> Result<Command> {
    from_buffer(commands(IS_INDEXED, &buffer.from(offset)?, count, stride))
}

pub(crate) fn indirect_count<const IS_INDEXED: bool>(
    buffer: &Object<Buffer>,
    offset: u64,
    count_buffer: &Object<Buffer>,
    count_offset: u64,
    max_count: u32,
    stride: u32,
) -> Result<Command> {
    let draws = commands(IS_INDEXED, &buffer.from(offset)?, max_count, stride);
    from_buffer(draws.with_count_buffer(&count_buffer.from(count_offset)?))
}

fn commands(is_indexed: bool, buffer: &runtime::Buffer, count: u32, stride: u32) -> IndirectDraws {
    match is_indexed {
        true => IndirectDraws::indices(buffer, count, stride),
        false => IndirectDraws::vertices(buffer, count, stride),
    }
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
