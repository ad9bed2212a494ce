//! Ray tracing pipelines. A library only keeps its shaders, which a pipeline that takes it compiles
//! together with its own.

use std::sync::{Mutex, PoisonError};

use ash::vk;
use lanefold_runtime::{self as runtime, RayTracingPipelineInfo, ShaderGroup};

use super::{Code, Pipeline, PipelineCache, PipelineInfo, Stage};
use crate::deferred_operation::DeferredOperation;
use crate::device::Device;
use crate::error::{Error, Result, require};
use crate::ffi::{Allocator, Array, In, Object, OutArray};

type Info<'a, 'b> = In<'a, vk::RayTracingPipelineCreateInfoKHR<'b>>;

/// SPIR-V's ray flags that the flags of a pipeline stand for.
const RAY_FLAGS: [(vk::PipelineCreateFlags, u32); 2] = [
    (vk::PipelineCreateFlags::RAY_TRACING_SKIP_TRIANGLES_KHR, 0x100),
    (vk::PipelineCreateFlags::RAY_TRACING_SKIP_AABBS_KHR, 0x200),
];

/// Shaders and their groups: first a pipeline's own, and then those of each library that it takes.
#[derive(Default)]
pub(crate) struct Library {
    stages: Vec<Stage>,
    groups: Vec<ShaderGroup>,
}

pub(crate) struct RayTracingPipeline {
    library: Library,
    info: RayTracingPipelineInfo,
    has_dynamic_stack: bool,
    /// The code holds the stack's size, so it is compiled again for a launch that needs more.
    compiled: Mutex<runtime::RayTracingPipeline>,
}

impl PipelineInfo for vk::RayTracingPipelineCreateInfoKHR<'_> {
    fn flags(&self) -> vk::PipelineCreateFlags {
        self.flags
    }

    fn compile(device: &Device, given: In<Self>) -> Result<(Code, Vec<Stage>)> {
        let (library, flags) = (Library::new(device, given)?, super::flags(given));
        let stages = library.stages.clone();
        if flags.contains(vk::PipelineCreateFlags::LIBRARY_KHR) {
            return Ok((Code::Library(library), stages));
        }
        let mut info = RayTracingPipelineInfo::default();
        info.shaders = stages.iter().map(|it| (it.kind, it.shader.clone())).collect();
        info.layout = get!(given.layout).runtime.clone();
        info.max_recursion = given.max_pipeline_ray_recursion_depth;
        info.ray_flags = RAY_FLAGS.iter().filter(|it| flags.contains(it.0)).map(|it| it.1).sum();
        let compiled = runtime::RayTracingPipeline::new(&device.gpu.runtime, &info);
        let compiled = compiled.map_err(|error| super::refuse(device, &stages, error))?.into();
        let has_dynamic_stack = get!(given.p_dynamic_state?).is_some_and(|it| {
            get!(it.p_dynamic_states[dynamic_state_count])
                .contains(&vk::DynamicState::RAY_TRACING_PIPELINE_STACK_SIZE_KHR)
        });
        let pipeline = RayTracingPipeline { library, info, has_dynamic_stack, compiled };
        Ok((Code::RayTracing(Box::new(pipeline)), stages))
    }
}

impl Library {
    fn new(device: &Device, info: Info) -> Result<Self> {
        let stages = get!(info.p_stages[stage_count]).iter().map(|it| Stage::new(device, it));
        let groups = get!(info.p_groups[group_count]).iter().map(|it| group(&it)).collect();
        let mut all = Self { stages: stages.collect::<Result<_>>()?, groups };
        let taken = get!(info.p_library_info?).into_iter();
        for pipeline in taken.flat_map(|it| get!(it.p_libraries[library_count]).objects()) {
            let Code::Library(library) = &pipeline.code else {
                return Err(Error::invalid("a pipeline that is taken as a library is none"));
            };
            all.append(library);
        }
        Ok(all)
    }

    fn append(&mut self, other: &Self) {
        let first = self.stages.len() as u32;
        self.groups.extend(other.groups.iter().map(|it| it.renumbered(|place| first + place)));
        self.stages.extend_from_slice(&other.stages);
    }
}

fn group(info: &vk::RayTracingShaderGroupCreateInfoKHR) -> ShaderGroup {
    let shader = |place| (place != vk::SHADER_UNUSED_KHR).then_some(place);
    match info.ty {
        vk::RayTracingShaderGroupTypeKHR::GENERAL => ShaderGroup::of(info.general_shader),
        _ => ShaderGroup::hit(
            shader(info.closest_hit_shader),
            shader(info.any_hit_shader),
            shader(info.intersection_shader),
        ),
    }
}

impl RayTracingPipeline {
    pub(super) fn runtime(&self) -> runtime::RayTracingPipeline {
        self.compiled.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// The pipeline to launch, if a command buffer has set this size of the stack.
    pub(crate) fn with_stack(
        &self,
        device: &runtime::Device,
        bytes: u32,
    ) -> runtime::Result<runtime::RayTracingPipeline> {
        let mut compiled = self.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        if self.has_dynamic_stack && bytes > compiled.stack().bytes {
            let mut info = self.info.clone();
            info.stack_bytes = bytes;
            *compiled = runtime::RayTracingPipeline::new(device, &info)?;
        }
        Ok(compiled.clone())
    }

    fn of(pipeline: &Pipeline) -> Result<&Self> {
        match &pipeline.code {
            Code::RayTracing(pipeline) => Ok(pipeline),
            _ => Err(Error::invalid("only a ray tracing pipeline that is no library has groups")),
        }
    }
}

pub(crate) fn create(
    device: &Object<Device>,
    operation: Option<&Object<DeferredOperation>>,
    cache: Option<&Object<PipelineCache>>,
    count: u32,
    infos: Array<vk::RayTracingPipelineCreateInfoKHR>,
    allocator: Allocator,
    pipelines: OutArray<vk::Pipeline>,
) -> Result {
    super::create(device, cache, count, infos, allocator, pipelines)?;
    require(operation.is_none(), vk::Result::OPERATION_NOT_DEFERRED_KHR)
}

pub(crate) fn group_handles(
    _: &Object<Device>,
    pipeline: &Object<Pipeline>,
    first: u32,
    count: u32,
    size: usize,
    data: OutArray<u8>,
) -> Result {
    let groups = RayTracingPipeline::of(pipeline)?.library.groups.iter();
    data.fill(
        groups.skip(first as usize).take(count as usize).flat_map(|it| it.handle()).take(size),
    );
    Ok(())
}

pub(crate) fn group_stack_size(
    _: &Object<Device>,
    pipeline: &Object<Pipeline>,
    group: u32,
    which: vk::ShaderGroupShaderKHR,
) -> u64 {
    let frame = |pipeline: &RayTracingPipeline| {
        let group = pipeline.library.groups.get(group as usize)?;
        let shader = match which {
            vk::ShaderGroupShaderKHR::ANY_HIT => group.any_hit,
            vk::ShaderGroupShaderKHR::INTERSECTION => group.intersection,
            _ => group.general,
        };
        pipeline.runtime().stack().frames.get(shader? as usize).copied()
    };
    RayTracingPipeline::of(pipeline).ok().and_then(frame).map_or(0, u64::from)
}
