//! Compute pipelines, and their dispatches.

use std::sync::Arc;

use lanefold_emu::Dispatch;
use lanefold_object::{Abi, ShaderStage, Stage};

use super::executable::Executable;
use super::layout::PipelineLayout;
use super::shader::Shader;
use crate::buffer::Buffer;
use crate::descriptor::Bindings;
use crate::device::Device;
use crate::error::{DeviceFault, Result};
use crate::launch::{Launch, UserSgprs};
use crate::query::Counters;

/// A compute shader or a kernel that can be dispatched. A clone is another handle on it.
#[derive(Clone, Debug)]
pub struct ComputePipeline {
    executable: Executable,
    layout: Arc<PipelineLayout>,
    label: Option<Arc<str>>,
}

impl ComputePipeline {
    /// A pipeline whose layout follows from its shader.
    pub fn new(device: &Device, shader: impl Into<Shader>) -> Result<Self> {
        Self::with_layout(device, shader, &PipelineLayout::default())
    }

    /// A pipeline for descriptor sets with this layout.
    pub fn with_layout(
        device: &Device,
        shader: impl Into<Shader>,
        layout: &PipelineLayout,
    ) -> Result<Self> {
        let executable =
            shader.into().build(device, ShaderStage::Compute, |it| layout.inform(it))?;
        let layout = layout.completed([&executable])?;
        layout.check_serves(&executable)?;
        Ok(Self { executable, layout: Arc::new(layout), label: None })
    }

    /// Gives it the name that its faults show.
    #[must_use]
    pub fn with_label(self, label: &str) -> Self {
        Self { label: Some(label.into()), ..self }
    }

    /// The layout of the sets that it takes.
    pub fn layout(&self) -> &PipelineLayout {
        &self.layout
    }

    /// Its machine code.
    pub fn executable(&self) -> &Executable {
        &self.executable
    }

    /// Runs it over a grid of workgroups, such as `[16, 1, 1]`.
    pub fn dispatch(&self, bindings: &Bindings, grid: impl Into<Grid>) -> Result<Counters> {
        let (grid, device, metadata) =
            (grid.into(), self.executable.device(), self.executable.metadata());
        let launch =
            Launch { workgroups: grid.workgroups, ..Launch::new(device, &self.layout, bindings) };
        let (sgprs, arguments) = match metadata.interface.abi {
            Abi::Hsa => (UserSgprs::default(), launch.kernel_arguments(&metadata.interface)?),
            _ => (launch.user_sgprs(&self.executable, metadata)?, Vec::new()),
        };
        let dispatch = Dispatch::new(grid.workgroups)
            .with_first_workgroup(grid.base)
            .with_user_data(&sgprs.words)
            .with_arguments(&arguments);
        let dispatch =
            grid.workgroup_size.into_iter().fold(dispatch, Dispatch::with_workgroup_size);
        let run = || device.emulator().dispatch(self.executable.program(), &dispatch);
        device.admit(metadata.workarounds.exclusive_dispatch, run).map_err(|fault| {
            DeviceFault::in_launch(fault, self.label.as_deref(), Some(&self.executable))
        })?;
        Ok(Counters { compute_invocations: self.invocations(grid), ..Counters::default() })
    }

    /// Runs it over the grid whose three counts are at the start of `arguments` now.
    pub fn dispatch_indirect(&self, bindings: &Bindings, arguments: &Buffer) -> Result<Counters> {
        self.executable.device().check_is(arguments.device())?;
        self.dispatch(bindings, arguments.read::<[u32; 3]>(0)?)
    }

    fn invocations(&self, grid: Grid) -> u64 {
        let size = match &self.executable.metadata().interface.stage {
            Stage::Compute(stage) => stage.workgroup_size.or(grid.workgroup_size),
            _ => None,
        };
        let factors = size.into_iter().flatten().chain(grid.workgroups);
        factors.map(u64::from).fold(1, u64::saturating_mul)
    }
}

/// The workgroups of a dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Grid {
    workgroups: [u32; 3],
    base: [u32; 3],
    workgroup_size: Option<[u32; 3]>,
}

impl Grid {
    /// This many workgroups along X, Y and Z.
    pub fn new(workgroups: [u32; 3]) -> Self {
        Self { workgroups, base: [0; 3], workgroup_size: None }
    }

    /// Gives the id of the first workgroup, as `vkCmdDispatchBase` does.
    pub fn with_base(self, base: [u32; 3]) -> Self {
        Self { base, ..self }
    }

    /// Gives the size of a workgroup, for a kernel that does not fix it.
    pub fn with_workgroup_size(self, size: [u32; 3]) -> Self {
        Self { workgroup_size: Some(size), ..self }
    }
}

impl From<[u32; 3]> for Grid {
    fn from(workgroups: [u32; 3]) -> Self {
        Self::new(workgroups)
    }
}
