//! Dispatches.

use ash::vk;
use lanefold_runtime::{self as runtime, Bindings, ComputePipeline, Counters, Grid};

use super::{Command, command};
use crate::buffer::Buffer;
use crate::error::Result;
use crate::ffi::Object;
use crate::pipeline::Code;

pub(crate) fn direct(x: u32, y: u32, z: u32) -> Result<Command> {
    from_base(0, 0, 0, x, y, z)
}

pub(crate) fn from_base(
    base_x: u32,
    base_y: u32,
    base_z: u32,
    x: u32,
    y: u32,
    z: u32,
) -> Result<Command> {
    let grid = Grid::new([x, y, z]).with_base([base_x, base_y, base_z]);
    dispatch(move |pipeline, bindings| pipeline.dispatch(bindings, grid))
}

pub(crate) fn indirect(buffer: &Object<Buffer>, offset: u64) -> Result<Command> {
    let arguments = buffer.from(offset)?;
    dispatch(move |pipeline, bindings| pipeline.dispatch_indirect(bindings, &arguments))
}

fn dispatch(
    launch: impl Fn(&ComputePipeline, &Bindings) -> runtime::Result<Counters> + Send + Sync + 'static,
) -> Result<Command> {
    command(move |run| {
        run.launch(vk::PipelineBindPoint::COMPUTE, |run, pipeline| match &pipeline.code {
            Code::Compute(pipeline) => launch(pipeline, &run.compute.bindings),
            _ => Err(runtime::Error::Invalid("a dispatch needs a compute pipeline")),
        })
    })
}
