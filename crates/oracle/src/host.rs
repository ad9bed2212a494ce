//! The later stages, as hosts of a vertex or a compute program.
//!
//! The interpreter runs such a program as the vertex or compute shader that it was written for. The
//! compiler gets the same functions in another stage, whose entry point calls the first.

use spirv::ExecutionModel::{self, *};

/// A stage of a pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Host {
    pub(crate) model: ExecutionModel,
    /// All those of the pipeline in order, but for its fragment shader.
    pub(crate) stages: &'static [ExecutionModel],
}

impl Host {
    /// The pipelines of which any stage can run a vertex program.
    pub(crate) const CHAINS: [&[ExecutionModel]; 3] = [
        &[Vertex, Geometry],
        &[Vertex, TessellationControl, TessellationEvaluation],
        &[Vertex, TessellationControl, TessellationEvaluation, Geometry],
    ];

    /// The hosts of a compute program.
    pub(crate) const OF_COMPUTE: [Self; 3] = [
        Self { model: TaskEXT, stages: &[TaskEXT, MeshEXT] },
        Self { model: MeshEXT, stages: &[MeshEXT] },
        Self { model: RayGenerationKHR, stages: &[RayGenerationKHR, CallableKHR] },
    ];

    /// Whether its invocations lie in workgroups and subgroups as a compute shader's do.
    pub(crate) fn has_workgroups(self) -> bool {
        matches!(self.model, TaskEXT | MeshEXT)
    }

    pub(crate) fn is_last(self) -> bool {
        self.stages.last() == Some(&self.model)
    }

    pub(crate) fn follows(self, other: ExecutionModel) -> bool {
        self.stages.iter().take_while(|&&it| it != self.model).any(|&it| it == other)
    }
}

/// A program as its host has it.
#[derive(Clone, Debug)]
pub(crate) struct Hosted {
    pub(crate) host: Host,
    pub(crate) module: Vec<u32>,
    /// The size of the program's workgroup.
    pub(crate) size: [u32; 2],
}
