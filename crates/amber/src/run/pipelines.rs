//! A script's pipelines as the runtime's, each made and bound when it first runs.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use lanefold::Options;
use lanefold_runtime::{
    self as runtime, Bindings, Buffer, ComputePipeline, Executable, Format, GraphicsPipeline,
    GraphicsPipelineInfo, InputRate, RayTracingPipeline, RayTracingPipelineInfo, Shader,
    ShaderGroup, Tessellation, VertexAttribute, VertexBufferLayout,
};

use super::bindings::{self, Binder};
use super::resources::Resources;
use crate::error::{Error, Result};
use crate::script::{AttachedShader, Pipeline, PipelineId, Stage};
use crate::translate::Translated;

/// Where a draw's vertices come from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Vertices {
    /// The pipeline's `VERTEX_DATA`. Each location has the vertex buffer of the same number.
    Data,
    /// The corners of rectangles, as pairs of floats in vertex buffer 0.
    Corners,
}

pub(super) struct Pipelines<'a> {
    builder: Builder<'a>,
    compute: HashMap<PipelineId, (ComputePipeline, Bindings)>,
    graphics: HashMap<(PipelineId, Vertices), (GraphicsPipeline, Bindings)>,
    ray_tracing: HashMap<PipelineId, WithTables>,
}

/// A ray tracing pipeline, its descriptors, and a buffer for each of its binding tables.
type WithTables = (RayTracingPipeline, Bindings, Vec<Buffer>);

impl<'a> Pipelines<'a> {
    pub(super) fn new(translated: &'a Translated, options: &'a Options) -> Self {
        let builder = Builder { translated, options };
        Self {
            builder,
            compute: HashMap::new(),
            graphics: HashMap::new(),
            ray_tracing: HashMap::new(),
        }
    }

    /// A compute pipeline, with its descriptors and its push constants as they are now.
    pub(super) fn compute(
        &mut self,
        id: PipelineId,
        resources: &Resources<'_>,
    ) -> Result<&mut (ComputePipeline, Bindings)> {
        let built = match self.compute.entry(id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(self.builder.compute(id, resources)?),
        };
        push_constants(self.builder.pipeline(id), [built.0.executable()], &mut built.1, resources)?;
        Ok(built)
    }

    /// A graphics pipeline, likewise.
    pub(super) fn graphics(
        &mut self,
        id: PipelineId,
        vertices: Vertices,
        resources: &Resources<'_>,
    ) -> Result<&mut (GraphicsPipeline, Bindings)> {
        let built = match self.graphics.entry((id, vertices)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(self.builder.graphics(id, vertices, resources)?),
        };
        push_constants(self.builder.pipeline(id), built.0.executables(), &mut built.1, resources)?;
        Ok(built)
    }

    /// A ray tracing pipeline, likewise.
    pub(super) fn ray_tracing(
        &mut self,
        id: PipelineId,
        resources: &Resources<'_>,
    ) -> Result<&mut WithTables> {
        let built = match self.ray_tracing.entry(id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(self.builder.ray_tracing(id, resources)?),
        };
        push_constants(self.builder.pipeline(id), [built.0.executable()], &mut built.1, resources)?;
        Ok(built)
    }
}

/// Pushes as much of a pipeline's buffer of constants as its stages declare.
fn push_constants<'a>(
    pipeline: &Pipeline,
    stages: impl IntoIterator<Item = &'a Executable>,
    bindings: &mut Bindings,
    resources: &Resources<'_>,
) -> Result<()> {
    let Some(id) = pipeline.push_constants else { return Ok(()) };
    let declared = stages.into_iter().map(|it| it.metadata().interface.push_constant_bytes).max();
    let bytes = resources.read_part(id, 0..declared.unwrap_or(0) as usize);
    let pushed = bytes.and_then(|bytes| bindings.push_constants(0, &bytes));
    pushed.map_err(|error| pipeline.position.error(error))
}

struct Builder<'a> {
    translated: &'a Translated,
    options: &'a Options,
}

impl<'a> Builder<'a> {
    fn compute(
        &self,
        id: PipelineId,
        resources: &Resources<'_>,
    ) -> Result<(ComputePipeline, Bindings)> {
        let (pipeline, shader) = (self.pipeline(id), self.shader(id, Stage::Compute));
        let built = bindings::layout(pipeline)
            .and_then(|layout| ComputePipeline::with_layout(&resources.device, shader, &layout))
            .map_err(|error| self.error(id, &error))?;
        let binder = Binder { script: &self.translated.script, resources };
        binder.bind(pipeline, built.layout()).map(|bindings| (built, bindings))
    }

    fn graphics(
        &self,
        id: PipelineId,
        vertices: Vertices,
        resources: &Resources<'_>,
    ) -> Result<(GraphicsPipeline, Bindings)> {
        let pipeline = self.pipeline(id);
        let shader = |stage| pipeline.stages.get(&stage).map(|_| self.shader(id, stage));
        let mut info = match shader(Stage::Mesh) {
            Some(mesh) => {
                GraphicsPipelineInfo::mesh(shader(Stage::Task), mesh, shader(Stage::Fragment))
            }
            None => {
                GraphicsPipelineInfo::new(self.shader(id, Stage::Vertex), shader(Stage::Fragment))
            }
        };
        info.tessellation = (shader(Stage::TessellationControl)
            .zip(shader(Stage::TessellationEvaluation)))
        .map(|(control, evaluation)| {
            Tessellation::new(control, evaluation, pipeline.patch_control_points)
        });
        info.geometry = shader(Stage::Geometry);
        info.layout = bindings::layout(pipeline).map_err(|error| self.error(id, &error))?;
        info.vertex_buffers = vertex_buffers(pipeline, vertices)?;
        info.state.render = pipeline.state.clone();
        let built = GraphicsPipeline::new(&resources.device, &info);
        let built = built.map_err(|error| self.error(id, &error))?;
        let binder = Binder { script: &self.translated.script, resources };
        let mut bindings = binder.bind(pipeline, built.layout())?;
        for (&location, data) in &pipeline.vertex_data {
            bindings.bind_vertex_buffer(location, &resources.buffer(data.buffer));
        }
        Ok((built, bindings))
    }

    fn ray_tracing(&self, id: PipelineId, resources: &Resources<'_>) -> Result<WithTables> {
        let (pipeline, failed) = (self.pipeline(id), |error| self.error(id, &error));
        let mut info = RayTracingPipelineInfo::default();
        info.shaders =
            pipeline.shaders().map(|(stage, it)| (stage, self.attached(stage, it))).collect();
        info.layout = bindings::layout(pipeline).map_err(failed)?;
        info.max_recursion = pipeline.rays.max_recursion.unwrap_or(1);
        let built = RayTracingPipeline::new(&resources.device, &info).map_err(failed)?;
        let bindings =
            Binder { script: &self.translated.script, resources }.bind(pipeline, built.layout())?;
        let table = |(_, groups): &(_, Vec<ShaderGroup>)| {
            Buffer::from_slice(
                &resources.device,
                &Vec::from_iter(groups.iter().flat_map(|it| it.handle())),
            )
        };
        let tables = pipeline.rays.tables.iter().map(table).collect::<runtime::Result<_>>();
        Ok((built, bindings, tables.map_err(failed)?))
    }

    fn pipeline(&self, id: PipelineId) -> &'a Pipeline {
        &self.translated.script.pipelines[id]
    }

    fn shader(&self, id: PipelineId, stage: Stage) -> Shader {
        self.attached(stage, &self.pipeline(id).stages[&stage])
    }

    fn attached(&self, stage: Stage, attached: &AttachedShader) -> Shader {
        let (module, specialization) = &self.translated.stages[&(stage, attached.clone())];
        let module = &self.translated.modules[*module];
        let mut options = specialization.apply(&module.settings.apply(self.options));
        if self.translated.script.robust {
            options = options.robust(true);
        }
        options = attached.wave.into_iter().fold(options, Options::wave);
        let entry = attached.entry_point.clone().unwrap_or_else(|| module.default_entry(stage));
        Shader::with_options(&module.spirv, options).entry(entry)
    }

    /// An error at the shader that is at fault, or else at the pipeline.
    fn error(&self, id: PipelineId, error: &runtime::Error) -> Error {
        let pipeline = self.pipeline(id);
        match error
            .culprit(pipeline.shaders().map(|it| it.0))
            .and_then(|it| pipeline.shaders().nth(it))
        {
            Some((_, attached)) => self.translated.script.shaders[attached.shader].error(error),
            None => pipeline.position.error(error),
        }
    }
}

fn vertex_buffers(pipeline: &Pipeline, vertices: Vertices) -> Result<Vec<VertexBufferLayout>> {
    if vertices == Vertices::Corners {
        let corner = VertexAttribute::new(0, Format::R32G32_SFLOAT, 0);
        return Ok(vec![VertexBufferLayout::new(0, Some(corner.format.block_bytes()), [corner])]);
    }
    let buffers = pipeline.vertex_data.iter().map(|(&location, data)| {
        let format = data.format.in_runtime().ok_or_else(|| {
            let message = format!("unsupported format of the vertex data at location {location}");
            pipeline.position.error(message)
        })?;
        let attribute = VertexAttribute::new(location, format, data.offset);
        let mut buffer = VertexBufferLayout::new(location, Some(data.stride), [attribute]);
        buffer.rate = if data.per_instance { InputRate::Instance } else { InputRate::Vertex };
        Ok(buffer)
    });
    buffers.collect()
}
