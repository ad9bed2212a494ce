//! Graphics pipelines.

use std::borrow::Cow;
use std::sync::Arc;

use lanefold::Options;
use lanefold_emu::{ProvokingVertex, RenderState, ShadingRate, Topology};

use lanefold_isa::Target;
use lanefold_object::{FragmentStage, ShaderStage, Stage, Varying};

use super::executable::Executable;
use super::export_format::ColorExports;
use super::layout::PipelineLayout;
use super::shader::{self, Shader};
use super::vertex_input::{self, VertexBufferLayout, VertexFetch};
use crate::device::Device;
use crate::error::{Result, require};
use crate::format::Format;

/// What a [`GraphicsPipeline`] is made from. Start from [`new`](Self::new), and then assign.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GraphicsPipelineInfo {
    /// The vertex shader, or in a [mesh pipeline](Self::mesh) the mesh shader.
    pub vertex: Shader,
    /// The shaders that divide its patches, if it draws those.
    pub tessellation: Option<Tessellation>,
    /// The geometry shader.
    pub geometry: Option<Shader>,
    /// The fragment shader. Without one, only depth and stencil are written.
    pub fragment: Option<Shader>,
    /// The layouts of its descriptor sets, where they do not follow from the shaders.
    pub layout: PipelineLayout,
    /// Where its attributes lie. If this is empty, they have the shader's own types and lie side by
    /// side in vertex buffer 0, which is bound with its stride.
    pub vertex_buffers: Vec<VertexBufferLayout>,
    /// The format of the attachment at each location, if those are known. Each colour is then
    /// exported in the narrowest form that holds it, as a driver has it. Otherwise all have 32 bits.
    pub color_formats: Option<Vec<Option<Format>>>,
    /// The state that it starts with.
    pub state: DrawState,
    /// In a mesh pipeline, the task shader if there is one.
    mesh: Option<Option<Shader>>,
}

/// The tessellation shaders of a pipeline.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tessellation {
    /// The control shader.
    pub control: Shader,
    /// The evaluation shader.
    pub evaluation: Shader,
    /// The vertices of each patch that is drawn.
    pub patch_control_points: u32,
}

impl Tessellation {
    /// These shaders, for patches of so many vertices.
    pub fn new(control: Shader, evaluation: Shader, patch_control_points: u32) -> Self {
        Self { control, evaluation, patch_control_points }
    }
}

impl GraphicsPipelineInfo {
    /// These shaders, drawing a list of triangles with no test and no blending.
    pub fn new(vertex: Shader, fragment: Option<Shader>) -> Self {
        Self {
            vertex,
            tessellation: None,
            geometry: None,
            fragment,
            layout: PipelineLayout::default(),
            vertex_buffers: Vec::new(),
            color_formats: None,
            state: DrawState::default(),
            mesh: None,
        }
    }

    /// Likewise, a pipeline that draws [mesh tasks](crate::Draw::mesh_tasks).
    pub fn mesh(task: Option<Shader>, mesh: Shader, fragment: Option<Shader>) -> Self {
        Self { mesh: Some(task), ..Self::new(mesh, fragment) }
    }

    /// Its shaders, in the order in which they run.
    fn shaders(&self) -> impl Iterator<Item = (ShaderStage, &Shader)> {
        let first = if self.mesh.is_some() { ShaderStage::Mesh } else { ShaderStage::Vertex };
        let shaders = [
            (ShaderStage::Task, self.mesh.as_ref().and_then(Option::as_ref)),
            (first, Some(&self.vertex)),
            (ShaderStage::TessellationControl, self.tessellation.as_ref().map(|it| &it.control)),
            (
                ShaderStage::TessellationEvaluation,
                self.tessellation.as_ref().map(|it| &it.evaluation),
            ),
            (ShaderStage::Geometry, self.geometry.as_ref()),
            (ShaderStage::Fragment, self.fragment.as_ref()),
        ];
        shaders.into_iter().filter_map(|(stage, shader)| Some((stage, shader?)))
    }

    /// Links the shaders. If one is a ready code object, each is by itself instead.
    fn build(&self, device: &Device, layout: &PipelineLayout) -> Result<Stages> {
        let inputs = vertex_input::for_compiler(&self.vertex_buffers)?;
        let inform = |stage, options| {
            let options = layout.inform(options);
            match (stage, &self.tessellation) {
                (ShaderStage::Vertex, _) => {
                    inputs.iter().copied().fold(options, Options::vertex_input)
                }
                (ShaderStage::Fragment, _) => self.inform_fragment(device, options),
                (ShaderStage::TessellationControl, Some(it)) => {
                    options.patch_control_points(it.patch_control_points)
                }
                _ => options,
            }
        };
        let sources =
            self.shaders().map(|(stage, it)| it.source(device, stage, |it| inform(stage, it)));
        if let Some(sources) = sources.collect::<Option<Vec<_>>>() {
            return shader::link(device, &sources).map(Stages);
        }
        let is_simple =
            self.shaders().all(|(it, _)| matches!(it, ShaderStage::Vertex | ShaderStage::Fragment));
        require(is_simple, "only a pipeline of vertex and fragment shaders takes code objects")?;
        let build = |it: &Shader| {
            it.build(device, ShaderStage::Fragment, |it| inform(ShaderStage::Fragment, it))
        };
        let fragment = self.fragment.as_ref().map(build).transpose()?;
        let vertex = self.vertex.build(device, ShaderStage::Vertex, |options| {
            let options = inform(ShaderStage::Vertex, options);
            if fragment.as_ref().is_some_and(reads_primitive_id) {
                options.primitive_id(true)
            } else {
                options
            }
        })?;
        Ok(Stages([vertex].into_iter().chain(fragment).collect()))
    }

    fn inform_fragment(&self, device: &Device, mut options: Options) -> Options {
        if !self.state.render.takes_second_source() {
            options = options.second_source(false);
        }
        if self.state.render.sample_shading {
            options = options.sample_shading(true);
        }
        if self.state.render.shading_rate != ShadingRate::default() {
            options = options.coarse_shading(true);
        }
        let Some(exports) = self.color_exports() else { return options };
        let formats = exports.formats(device.generation());
        formats.fold(options, |options, (location, format)| options.color_format(location, format))
    }

    fn color_exports(&self) -> Option<ColorExports> {
        self.color_formats.as_ref().map(|formats| ColorExports::new(formats, &self.state.render))
    }
}

fn reads_primitive_id(fragment: &Executable) -> bool {
    matches!(&fragment.metadata().interface.stage, Stage::Fragment(stage)
        if stage.parameters.iter().any(|it| it.varying == Varying::PrimitiveId))
}

/// The settings of a draw's fixed-function stages. Start from the default, and then assign.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DrawState {
    /// How vertices are grouped into primitives.
    pub topology: Topology,
    /// Whether an index of all ones starts a new strip or fan.
    pub primitive_restart: bool,
    /// The samples in a pixel, in a rendering that has no attachment to tell them.
    pub samples: u32,
    /// All that follows the vertex shader: viewports, culling, tests and blending.
    pub render: RenderState,
}

impl Default for DrawState {
    fn default() -> Self {
        let (topology, render) = Default::default();
        Self { topology, primitive_restart: false, samples: 1, render }
    }
}

/// Shaders that can draw, and the state that they draw with. A clone shares the shaders, and has a
/// state of its own.
#[derive(Clone, Debug)]
pub struct GraphicsPipeline {
    shared: Arc<Shared>,
    state: DrawState,
    label: Option<Arc<str>>,
}

#[derive(Debug)]
struct Shared {
    stages: Stages,
    layout: PipelineLayout,
    vertex_fetch: VertexFetch,
    /// Unless all have 32 bits.
    color_exports: Option<ColorExports>,
    /// Whether the blend that it was made with does.
    takes_second_source: bool,
}

#[derive(Debug)]
struct Stages(Vec<Executable>);

impl Stages {
    fn iter(&self) -> impl Iterator<Item = &Executable> {
        self.0.iter()
    }

    fn check_layout(&self, layout: &PipelineLayout) -> Result<()> {
        self.iter().try_for_each(|stage| layout.check_serves(stage))
    }
}

impl GraphicsPipeline {
    /// Compiles and loads the shaders.
    pub fn new(device: &Device, info: &GraphicsPipelineInfo) -> Result<Self> {
        let mut stages = info.build(device, &info.layout)?;
        let layout = info.layout.completed(stages.iter())?;
        if stages.check_layout(&layout).is_err() {
            // Each stage has laid out a set that they share in its own way.
            stages = info.build(device, &layout)?;
            stages.check_layout(&layout)?;
        }
        let vertex_fetch = VertexFetch::new(stages.0[0].metadata(), &info.vertex_buffers)?;
        let color_exports = info.fragment.as_ref().and(info.color_exports());
        let takes_second_source = info.state.render.takes_second_source();
        let shared =
            Arc::new(Shared { stages, layout, vertex_fetch, color_exports, takes_second_source });
        Ok(Self { shared, state: info.state.clone(), label: None })
    }

    /// Gives it the name that its faults show.
    #[must_use]
    pub fn with_label(self, label: &str) -> Self {
        Self { label: Some(label.into()), ..self }
    }

    /// The layout of the sets that it takes.
    pub fn layout(&self) -> &PipelineLayout {
        &self.shared.layout
    }

    /// The machine code of each hardware stage, in the order in which they run.
    pub fn executables(&self) -> impl Iterator<Item = &Executable> {
        self.shared.stages.iter()
    }

    /// The state that it draws with.
    pub fn state(&self) -> &DrawState {
        &self.state
    }

    /// That state, to change between draws: Vulkan's dynamic state. The shaders stay compiled for
    /// the sample shading and the blend's second source, and with `color_formats` for the blending and the alpha to
    /// coverage, that the pipeline was made with. A draw that needs more of them is refused. On some chips, a
    /// shader that reads its depth runs at a coarse rate only if the pipeline was made with one.
    pub fn state_mut(&mut self) -> &mut DrawState {
        &mut self.state
    }

    /// Checks that its colours, in its present state, will do for attachments of these formats.
    pub(crate) fn check_colors(&self, attachments: &[Option<Format>]) -> Result<()> {
        let (generation, state) = (self.device().generation(), &self.state.render);
        match &self.shared.color_exports {
            Some(exports) if !state.rasterizer_discard => {
                exports.check_serve(generation, &ColorExports::new(attachments, state))
            }
            _ => Ok(()),
        }
    }

    /// What its shaders are told of the primitives that reach the rasterizer.
    pub(crate) fn primitive_state(&self) -> u32 {
        let programs = self.executables().flat_map(Executable::programs);
        let made = programs.filter_map(|it| it.metadata().interface.stage.output_corners()).last();
        let last_provokes = self.state.render.provoking_vertex == ProvokingVertex::Last;
        made.unwrap_or(self.state.topology.corners()) | u32::from(last_provokes) << 2
    }

    /// The state that the device is given.
    pub(crate) fn render_state(&self) -> Cow<'_, RenderState> {
        let mut state = Cow::Borrowed(&self.state.render);
        let Some((fragment, target)) = self.fragment() else { return state };
        if fragment.needs_single_pixels(target) && state.shading_rate != ShadingRate::default() {
            state.to_mut().shading_rate = ShadingRate::default();
        }
        // A blend that takes a second source which the shader never declared could hang a chip, and
        // has no defined result, so it writes no colours.
        if self.shared.takes_second_source
            && state.takes_second_source()
            && !fragment.is_dual_source()
        {
            for color in &mut state.to_mut().colors {
                (color.blend, color.write_mask) = (None, 0);
            }
        }
        state
    }

    pub(crate) fn device(&self) -> &Device {
        self.shared.stages.0[0].device()
    }

    /// The fragment shader, and what it was compiled for.
    fn fragment(&self) -> Option<(&FragmentStage, Target)> {
        self.executables().find_map(|it| match &it.metadata().interface.stage {
            Stage::Fragment(stage) => Some((stage, it.metadata().target)),
            _ => None,
        })
    }

    pub(crate) fn vertex_fetch(&self) -> &VertexFetch {
        &self.shared.vertex_fetch
    }

    pub(crate) fn label(&self) -> Option<&str> {
        self.label.as_deref()
    }
}
