//! A script as it was read: its declarations, and the commands that use them.

mod rays;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use lanefold_entity::{Arena, entity};
use lanefold_isa::WaveSize;
pub use lanefold_runtime::ShaderStage as Stage;
use lanefold_runtime::{CompareOp, DescriptorKind, RenderState, Sampler, Topology, ViewType};
pub(crate) use rays::{RayPipeline, Structure, StructureId, Trace};
use spirv::ExecutionModel;

use crate::data_type::DataType;
use crate::error::{Error, Position};
use crate::scalar::Number;
use crate::settings::SpecKey;
use crate::source::{Language, Source};
use crate::texel::TexelFormat;

entity! {
    /// A `SHADER`.
    pub(crate) struct ShaderId = "shader";
}
entity! {
    /// A `BUFFER` or an `IMAGE`.
    pub(crate) struct BufferId = "buffer";
}
entity! {
    /// A `SAMPLER`.
    pub(crate) struct SamplerId = "sampler";
}
entity! {
    /// A `PIPELINE`.
    pub(crate) struct PipelineId = "pipeline";
}

/// An AmberScript file, read and checked.
#[derive(Debug, Default)]
pub struct Script {
    pub(crate) shaders: Arena<ShaderId, Shader>,
    pub(crate) buffers: Arena<BufferId, Buffer>,
    pub(crate) samplers: Arena<SamplerId, Sampler>,
    pub(crate) structures: Arena<StructureId, Structure>,
    pub(crate) pipelines: Arena<PipelineId, Pipeline>,
    pub(crate) commands: Vec<Command>,
    /// Whether the script asks for `robustBufferAccess`.
    pub(crate) robust: bool,
}

impl Script {
    /// Every command but `REPEAT`, with how often it runs.
    pub(crate) fn flattened_commands(&self) -> impl Iterator<Item = (u32, &Command)> {
        self.commands.iter().flat_map(|command| {
            let (times, body) = match &command.action {
                Action::Repeat(times, body) => (*times, body.as_slice()),
                _ => (1, std::slice::from_ref(command)),
            };
            body.iter().map(move |command| (times, command))
        })
    }

    /// The images [with gaps](Buffer::has_gaps) that shaders also reach as buffers. Each is kept in
    /// both forms, which every launch brings into step.
    pub(crate) fn mirrored_buffers(&self) -> BTreeSet<BufferId> {
        let pointees = self.buffers.values().flat_map(|it| it.pointers.iter().map(|it| it.1));
        let bound = self.pipelines.values().flat_map(Pipeline::plain_buffers);
        pointees.chain(bound).filter(|&id| self.buffers[id].has_gaps()).collect()
    }
}

/// What SPIR-V calls a stage.
pub fn execution_model(stage: Stage) -> ExecutionModel {
    match stage {
        Stage::Vertex => ExecutionModel::Vertex,
        Stage::TessellationControl => ExecutionModel::TessellationControl,
        Stage::TessellationEvaluation => ExecutionModel::TessellationEvaluation,
        Stage::Geometry => ExecutionModel::Geometry,
        Stage::Task => ExecutionModel::TaskEXT,
        Stage::Mesh => ExecutionModel::MeshEXT,
        Stage::Fragment => ExecutionModel::Fragment,
        Stage::RayGeneration => ExecutionModel::RayGenerationKHR,
        Stage::Intersection => ExecutionModel::IntersectionKHR,
        Stage::AnyHit => ExecutionModel::AnyHitKHR,
        Stage::ClosestHit => ExecutionModel::ClosestHitKHR,
        Stage::Miss => ExecutionModel::MissKHR,
        Stage::Callable => ExecutionModel::CallableKHR,
        _ => ExecutionModel::GLCompute,
    }
}

#[derive(Debug)]
pub(crate) struct Shader {
    pub(crate) name: String,
    pub(crate) position: Position,
    pub(crate) stage: Option<Stage>,
    pub(crate) code: Code,
}

impl Shader {
    /// The language of its text, unless it is given as SPIR-V.
    pub(crate) fn language(&self) -> Option<Language> {
        match &self.code {
            Code::Text(source) => Some(source.language),
            Code::Spirv(_) => None,
        }
    }

    pub(crate) fn error(&self, message: impl Display) -> Error {
        self.position.error(format!("shader `{}`: {message:#}", self.name))
    }
}

#[derive(Debug)]
pub(crate) enum Code {
    Text(Source),
    Spirv(Vec<u32>),
}

#[derive(Debug)]
pub(crate) struct Buffer {
    pub(crate) name: String,
    pub(crate) position: Position,
    pub(crate) ty: DataType,
    /// The first contents. What lies beyond them starts as zero.
    pub(crate) data: Vec<u8>,
    /// For an image, those of level 0, with all their layers and samples.
    pub(crate) elements: usize,
    pub(crate) shape: ImageShape,
    /// The offsets at which it holds the addresses of other buffers.
    pub(crate) pointers: Vec<(usize, BufferId)>,
}

impl Buffer {
    /// The size of the elements, without further mip levels.
    pub(crate) fn bytes(&self) -> usize {
        self.elements * self.ty.stride()
    }

    /// Where a mip level starts. Levels follow one another without gaps.
    pub(crate) fn level_offset(&self, level: u32) -> usize {
        (0..level).map(|level| self.shape.elements(level) * self.ty.stride()).sum()
    }

    /// Whether it is an image that a device lays out in another way than a script does: one of
    /// several levels, or of both depth and stencil.
    pub(crate) fn has_gaps(&self) -> bool {
        let has = |letter| self.ty.texel.as_ref().is_some_and(|it| it.component(letter).is_some());
        self.shape.extent.is_some() && (self.shape.levels > 1 || has('D') && has('S'))
    }

    /// The size with all mip levels.
    pub(crate) fn total_bytes(&self) -> usize {
        self.bytes().max(self.level_offset(self.shape.levels))
    }
}

/// What a buffer is as an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ImageShape {
    pub(crate) ty: ViewType,
    /// The width, height and depth, if the buffer is an image or an attachment.
    pub(crate) extent: Option<[u32; 3]>,
    /// How many images or cubes it holds, if it is an array.
    pub(crate) array: Option<u32>,
    pub(crate) levels: u32,
    pub(crate) samples: u32,
}

impl ImageShape {
    pub(crate) const NONE: Self =
        Self { ty: ViewType::D2, extent: None, array: None, levels: 1, samples: 1 };

    /// Says why no image has this shape, if none has.
    pub(crate) fn check(self) -> Result<(), &'static str> {
        let [width, height, depth] = self.extent.unwrap_or([1; 3]);
        Err(match self.ty {
            ViewType::D1 if height > 1 => "a 1D image has no HEIGHT",
            ViewType::D3 if self.array.is_some() => "a 3D image has no LAYERS",
            ViewType::Cube if width != height => "a cube's WIDTH and HEIGHT must be equal",
            ty if ty != ViewType::D3 && depth > 1 => "only an image with DIM_3D has a DEPTH",
            ty if self.samples > 1 && (ty != ViewType::D2 || self.levels > 1) => {
                "only a 2D image without mip levels has several SAMPLES"
            }
            _ => return Ok(()),
        })
    }

    /// The number of layers, of which a cube has six.
    pub(crate) fn layers(self) -> u32 {
        self.array.unwrap_or(1) * if self.ty == ViewType::Cube { 6 } else { 1 }
    }

    pub(crate) fn elements(self, level: u32) -> usize {
        let texels = |extent: [u32; 3]| extent.map(|size| (size >> level).max(1) as usize);
        self.extent.map_or(0, |extent| texels(extent).iter().product())
            * (self.layers() * self.samples) as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PipelineKind {
    Compute,
    Graphics,
    RayTracing,
}

#[derive(Clone, Debug)]
pub(crate) struct Pipeline {
    pub(crate) position: Position,
    pub(crate) kind: PipelineKind,
    pub(crate) stages: BTreeMap<Stage, AttachedShader>,
    /// By set and binding.
    pub(crate) bindings: BTreeMap<(u32, u32), Binding>,
    pub(crate) push_constants: Option<BufferId>,
    /// By location.
    pub(crate) vertex_data: BTreeMap<u32, VertexData>,
    pub(crate) index_data: Option<BufferId>,
    pub(crate) size: [u32; 2],
    /// By location.
    pub(crate) colors: BTreeMap<u32, ColorTarget>,
    pub(crate) depth_stencil: Option<BufferId>,
    pub(crate) resolves: Vec<BufferId>,
    pub(crate) state: RenderState,
    pub(crate) view_index: u32,
    pub(crate) patch_control_points: u32,
    pub(crate) rays: RayPipeline,
}

impl Pipeline {
    /// Those that are attached, or those of its shader groups.
    pub(crate) fn shaders(&self) -> impl Iterator<Item = (Stage, &AttachedShader)> {
        let grouped = self.rays.shaders.iter().map(|(stage, shader)| (stage, shader));
        self.stages.iter().chain(grouped).map(|(&stage, shader)| (stage, shader))
    }
    /// The buffers that it renders to.
    pub(crate) fn attachments(&self) -> impl Iterator<Item = BufferId> {
        self.colors.values().map(|color| color.buffer).chain(self.depth_stencil)
    }

    /// The buffers that it reads or writes as bytes, and not as images.
    fn plain_buffers(&self) -> impl Iterator<Item = BufferId> {
        use DescriptorKind::{Buffer, DynamicBuffer, TexelBuffer};
        let described = self.bindings.values().flat_map(|binding| {
            let is_plain = |it: &&Resource| {
                matches!(it.kind.unwrap_or(binding.kind), Buffer | DynamicBuffer | TexelBuffer)
            };
            binding.elements.iter().filter(is_plain).filter_map(|it| it.buffer)
        });
        described.chain(self.vertex_data.values().map(|data| data.buffer)).chain(self.index_data)
    }
}

/// A shader as a pipeline uses it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct AttachedShader {
    pub(crate) shader: ShaderId,
    pub(crate) entry_point: Option<String>,
    /// The bits of specialization constants. The last for each counts.
    pub(crate) constants: Vec<(SpecKey, u64)>,
    pub(crate) wave: Option<WaveSize>,
}

impl AttachedShader {
    pub(crate) fn new(shader: ShaderId) -> Self {
        Self { shader, entry_point: None, constants: [].into(), wave: None }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ColorTarget {
    pub(crate) buffer: BufferId,
    pub(crate) level: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct VertexData {
    /// How many locations had data before this one.
    pub(crate) order: usize,
    pub(crate) buffer: BufferId,
    pub(crate) format: TexelFormat,
    pub(crate) offset: u32,
    pub(crate) stride: u32,
    pub(crate) per_instance: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Binding {
    pub(crate) position: Position,
    /// That of its elements, or `Mutable` if they differ.
    pub(crate) kind: DescriptorKind,
    pub(crate) elements: Vec<Resource>,
}

/// What one descriptor of a binding names.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Resource {
    /// Its own kind, in a binding of mutable descriptors.
    pub(crate) kind: Option<DescriptorKind>,
    pub(crate) buffer: Option<BufferId>,
    pub(crate) sampler: Option<SamplerId>,
    pub(crate) structure: Option<StructureId>,
    pub(crate) usage: ImageUsage,
    pub(crate) base_level: u32,
    pub(crate) offset: u32,
    pub(crate) dynamic_offset: u32,
    /// The bytes that the descriptor covers, unless it covers all the rest.
    pub(crate) range: Option<u32>,
}

/// What an image is bound as.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum ImageUsage {
    #[default]
    Sampled,
    Storage,
    InputAttachment,
}

#[derive(Debug)]
pub(crate) struct Command {
    pub(crate) position: Position,
    pub(crate) action: Action,
}

#[derive(Debug)]
pub(crate) enum Action {
    Dispatch(PipelineId, [u32; 3]),
    Draw(PipelineId, Geometry),
    Trace(PipelineId, Trace),
    SetClearValue(PipelineId, ClearValue),
    Clear(PipelineId),
    Copy { from: BufferId, to: BufferId },
    Expect(BufferId, Expectation),
    Repeat(u32, Vec<Command>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum ClearValue {
    Color([f32; 4]),
    Depth(f32),
    Stencil(u8),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Geometry {
    /// A rectangle of pixels, as one strip or cut into cells.
    Rectangle {
        origin: [f32; 2],
        size: [f32; 2],
        cells: Option<[u32; 2]>,
    },
    Array(VertexRange),
    /// Workgroups of a task or mesh shader.
    MeshTasks([u32; 3]),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct VertexRange {
    pub(crate) topology: Topology,
    pub(crate) indexed: bool,
    /// The first vertex; in an indexed draw, what is added to each index.
    pub(crate) first: u32,
    pub(crate) count: u32,
    pub(crate) first_instance: u32,
    pub(crate) instances: u32,
}

#[derive(Debug)]
pub(crate) enum Expectation {
    /// Numbers from a byte offset on.
    Values {
        offset: usize,
        comparator: Comparator,
        values: Vec<(Position, Number)>,
    },
    /// One colour in a rectangle, with or without its alpha.
    Color {
        origin: [u32; 2],
        size: [u32; 2],
        color: Vec<f64>,
        tolerances: [Tolerance; 4],
    },
    Buffer(BufferId, BufferComparison),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Comparator {
    Exactly(CompareOp),
    Within(Tolerance),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Tolerance {
    Absolute(f64),
    Percent(f64),
}

/// How far apart two buffers may be.
#[derive(Clone, Copy, Debug)]
pub(crate) enum BufferComparison {
    Identical,
    RootMeanSquare(f64),
    Histogram(f64),
}
