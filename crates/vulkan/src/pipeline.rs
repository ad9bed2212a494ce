//! Pipelines, and what all their kinds have in common.

pub(crate) mod cache;
pub(crate) mod executable;
mod graphics;
mod layout;
pub(crate) mod ray_tracing;
mod shader;
mod state;

use std::time::Instant;

use ash::vk::{self, TaggedStructure};
pub(crate) use cache::PipelineCache;
pub(crate) use graphics::GraphicsPipeline;
use lanefold_capture::PipelineCapture;
use lanefold_runtime::{self as runtime, ComputePipeline, Executable};
pub(crate) use layout::PipelineLayout;
use ray_tracing::{Library, RayTracingPipeline};
pub(crate) use shader::ShaderModule;
use shader::Stage;
pub(crate) use state::DynamicState;

use crate::device::Device;
use crate::error::{Error, Result, require};
use crate::ffi::{self, Allocator, Array, In, Object, OutArray};

pub(crate) struct Pipeline {
    pub(crate) code: Code,
    pub(crate) capture: PipelineCapture,
}

pub(crate) enum Code {
    Compute(ComputePipeline),
    Graphics(Box<GraphicsPipeline>),
    RayTracing(Box<RayTracingPipeline>),
    Library(Library),
}

impl Code {
    fn executables(&self) -> Vec<Executable> {
        match self {
            Self::Compute(pipeline) => vec![pipeline.executable().clone()],
            Self::Graphics(pipeline) => pipeline.runtime.executables().cloned().collect(),
            Self::RayTracing(pipeline) => vec![pipeline.runtime().executable().clone()],
            Self::Library(_) => Vec::new(),
        }
    }
}

/// What a pipeline is made from.
pub(crate) trait PipelineInfo: TaggedStructure + Sized {
    fn flags(&self) -> vk::PipelineCreateFlags;

    /// The code, and the stages that it is made from.
    fn compile(device: &Device, info: In<Self>) -> Result<(Code, Vec<Stage>)>;
}

impl PipelineInfo for vk::ComputePipelineCreateInfo<'_> {
    fn flags(&self) -> vk::PipelineCreateFlags {
        self.flags
    }

    fn compile(device: &Device, info: In<Self>) -> Result<(Code, Vec<Stage>)> {
        let (stage, layout) = (Stage::new(device, info.field(|it| &it.stage))?, get!(info.layout));
        let pipeline = ComputePipeline::with_layout(
            &device.gpu.runtime,
            stage.shader.clone(),
            &layout.runtime,
        );
        let stages = vec![stage];
        Ok((Code::Compute(pipeline.map_err(|error| refuse(device, &stages, error))?), stages))
    }
}

/// Says why one of a pipeline's stages cannot be compiled.
fn refuse(device: &Device, stages: &[Stage], error: runtime::Error) -> Error {
    let Some(culprit) = error.culprit(stages.iter().map(|it| it.kind)) else { return error.into() };
    let stage = &stages[culprit];
    device.gpu.capture.refused(&error, stage.module.words(), stage.request);
    vk::Result::ERROR_UNKNOWN.into()
}

pub(crate) fn create<Info: PipelineInfo>(
    device: &Object<Device>,
    _: Option<&Object<PipelineCache>>,
    count: u32,
    infos: Array<Info>,
    _: Allocator,
    pipelines: OutArray<vk::Pipeline>,
) -> Result {
    let mut handles = vec![vk::Pipeline::null(); count as usize];
    let mut status = vk::Result::SUCCESS;
    for (info, handle) in infos.of(count).iter().zip(&mut handles) {
        match ffi::catch(|| Pipeline::new(device, info)) {
            Ok(pipeline) => *handle = Object::into_handle(pipeline),
            Err(error) => {
                // An error outweighs `VK_PIPELINE_COMPILE_REQUIRED`.
                let this = error.report();
                status = if status.as_raw() < 0 { status } else { this };
                if flags(info).contains(vk::PipelineCreateFlags::EARLY_RETURN_ON_FAILURE) {
                    break;
                }
            }
        }
    }
    pipelines.fill(handles);
    require(status == vk::Result::SUCCESS, status)
}

fn flags(info: In<impl PipelineInfo>) -> vk::PipelineCreateFlags {
    let wide = info.next::<vk::PipelineCreateFlags2CreateInfoKHR>().map(|it| it.flags.as_raw());
    wide.map_or(info.flags(), |flags| vk::PipelineCreateFlags::from_raw(flags as u32))
}

impl Pipeline {
    fn new<Info: PipelineInfo>(device: &Device, info: In<Info>) -> Result<Self> {
        let may_compile =
            !flags(info).contains(vk::PipelineCreateFlags::FAIL_ON_PIPELINE_COMPILE_REQUIRED);
        require(may_compile, vk::Result::PIPELINE_COMPILE_REQUIRED)?;
        let start = Instant::now();
        let (code, stages) = Info::compile(device, info)?;
        if let Some(feedback) = info.next::<vk::PipelineCreationFeedbackCreateInfo>() {
            let flags = vk::PipelineCreationFeedbackFlags::VALID;
            let whole =
                vk::PipelineCreationFeedback { flags, duration: start.elapsed().as_nanos() as u64 };
            feedback.field(|it| &it.p_pipeline_creation_feedback).put(0, whole);
            for stage in 0..feedback.pipeline_stage_creation_feedback_count as usize {
                let stages = feedback.field(|it| &it.p_pipeline_stage_creation_feedbacks);
                stages.put(stage, Default::default());
            }
        }
        let request = |it: &Executable| {
            stages.iter().find(|stage| stage.kind == it.stage()).map(|it| it.request)
        };
        let stages = code
            .executables()
            .into_iter()
            .filter_map(|it| request(&it).map(|request| (it, request)));
        Ok(Self { capture: device.gpu.capture.pipeline(&Vec::from_iter(stages)), code })
    }
}
