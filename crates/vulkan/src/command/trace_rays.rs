//! Launches of ray tracing pipelines.

use ash::vk;
use lanefold_runtime::{self as runtime, BindingTable, Counters, Device, RayLaunch};

use super::{Command, command};
use crate::error::Result;
use crate::ffi::In;
use crate::pipeline::Code;

type Table<'a> = In<'a, vk::StridedDeviceAddressRegionKHR>;

pub(crate) fn direct(
    generation: Table,
    miss: Table,
    hit: Table,
    callable: Table,
    width: u32,
    height: u32,
    depth: u32,
) -> Result<Command> {
    let launch = with_tables([width, height, depth], generation, [miss, hit, callable]);
    trace(move |_| Ok(launch))
}

pub(crate) fn indirect(
    generation: Table,
    miss: Table,
    hit: Table,
    callable: Table,
    size: u64,
) -> Result<Command> {
    let launch = with_tables([0; 3], generation, [miss, hit, callable]);
    trace(move |device| launch.with_size_at(device, size))
}

pub(crate) fn indirect2(address: u64) -> Result<Command> {
    trace(move |device| RayLaunch::read(device, address))
}

fn with_tables(size: [u32; 3], generation: Table, others: [Table; 3]) -> RayLaunch {
    let mut launch = RayLaunch::new(size, generation.device_address);
    [launch.miss, launch.hit, launch.callable] =
        others.map(|it| BindingTable::new(it.device_address, it.stride));
    launch
}

fn trace(
    launch: impl Fn(&Device) -> runtime::Result<RayLaunch> + Send + Sync + 'static,
) -> Result<Command> {
    command(move |run| {
        run.launch(vk::PipelineBindPoint::RAY_TRACING_KHR, |run, pipeline| {
            let (device, Code::RayTracing(pipeline)) = (&run.gpu.runtime, &pipeline.code) else {
                return Err(runtime::Error::Invalid("tracing rays needs a ray tracing pipeline"));
            };
            let pipeline = pipeline.with_stack(device, run.state.ray_stack_bytes)?;
            pipeline
                .trace(&run.ray_tracing.bindings, &launch(device)?)
                .map(|()| Counters::default())
        })
    })
}
