//! The state of one primary command buffer while it runs.

use std::collections::BTreeMap;
use std::sync::Arc;

use ash::vk;
use lanefold_runtime::{self as runtime, Bindings, Counters, DescriptorSet};

use super::Command;
use super::rendering::Rendering;
use super::subpass::PassInstance;
use crate::device::Gpu;
use crate::error::{Error, Result};
use crate::ffi::Object;
use crate::pipeline::{DynamicState, Pipeline};
use crate::query::ActiveQuery;

pub(crate) struct Execution<'a> {
    pub(crate) gpu: &'a Gpu,
    pub(super) graphics: BindPoint,
    pub(super) compute: BindPoint,
    pub(super) ray_tracing: BindPoint,
    pub(super) state: DynamicState,
    /// The dynamic stride of each vertex buffer, which outlasts its binding.
    pub(super) strides: BTreeMap<u32, u32>,
    pub(super) feedback_buffers: BTreeMap<u32, runtime::Buffer>,
    pub(crate) rendering: Option<Rendering>,
    pub(super) pass: Option<PassInstance>,
    pub(crate) queries: Vec<ActiveQuery>,
    /// Whether conditional rendering drops draws, dispatches and the clears of attachments.
    pub(super) is_discarding: bool,
}

#[derive(Default)]
pub(super) struct BindPoint {
    pub(super) pipeline: Option<Arc<Object<Pipeline>>>,
    pub(super) bindings: Bindings,
    /// The set that holds the push descriptors.
    pub(super) pushed: Option<DescriptorSet>,
}

impl<'a> Execution<'a> {
    pub(crate) fn new(gpu: &'a Gpu) -> Self {
        Self {
            gpu,
            graphics: BindPoint::default(),
            compute: BindPoint::default(),
            ray_tracing: BindPoint::default(),
            state: DynamicState::default(),
            strides: BTreeMap::new(),
            feedback_buffers: BTreeMap::new(),
            rendering: None,
            pass: None,
            queries: Vec::new(),
            is_discarding: false,
        }
    }

    pub(crate) fn run(&mut self, commands: &[Command]) -> Result {
        commands.iter().try_for_each(|command| command(self))
    }

    pub(super) fn bind_point(&mut self, which: vk::PipelineBindPoint) -> &mut BindPoint {
        match which {
            vk::PipelineBindPoint::COMPUTE => &mut self.compute,
            vk::PipelineBindPoint::RAY_TRACING_KHR => &mut self.ray_tracing,
            _ => &mut self.graphics,
        }
    }

    /// Launches the pipeline of a bind point, and counts it for the queries.
    pub(super) fn launch(
        &mut self,
        which: vk::PipelineBindPoint,
        launch: impl FnOnce(&Self, &Pipeline) -> runtime::Result<Counters>,
    ) -> Result {
        // Conditional rendering has no hold on rays.
        if self.is_discarding && which != vk::PipelineBindPoint::RAY_TRACING_KHR {
            return Ok(());
        }
        let pipeline = self.bind_point(which).pipeline.clone();
        let pipeline = pipeline.ok_or(Error::invalid("no pipeline is bound"))?;
        let counters = launch(self, &pipeline).map_err(|error| Error::Launch(pipeline, error))?;
        self.queries.iter_mut().for_each(|query| query.counters += counters);
        // Another queue may have lost the device meanwhile.
        self.gpu.monitor.check()
    }
}
