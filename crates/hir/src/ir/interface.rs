//! What a shader expects of the pipeline around it.

use lanefold_entity::Arena;

use super::image::ImageShape;
use super::ray::RayValue;
use super::stage_io::{Capture, Primitives, Rate};
use super::types::{ResourceId, Type};

/// All that a shader declares, whether or not its body uses it.
#[derive(Clone, Debug, Default)]
pub struct Interface {
    /// The entry point's name.
    pub name: String,
    /// Its stage.
    pub stage: Stage,
    /// The invocations of a workgroup along each axis; unused in a stage that has none.
    pub workgroup_size: [u32; 3],
    /// The bytes of workgroup memory.
    pub workgroup_bytes: u32,
    /// The bytes of push constants.
    pub push_constant_bytes: u32,
    /// The descriptor bindings. Two may have the same set and binding, and then alias.
    pub resources: Arena<ResourceId, Resource>,
    /// The inputs that have locations.
    pub inputs: Vec<Varying>,
    /// The outputs that have locations.
    pub outputs: Vec<Varying>,
    /// What transform feedback captures of the outputs.
    pub captures: Vec<Capture>,
    /// The primitives that it takes and makes.
    pub primitives: Primitives,
    /// The execution modes.
    pub modes: Modes,
    /// How floats behave.
    pub floats: FloatControls,
}

/// A stage of a pipeline. Those of a draw stand in the order in which they run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// A compute shader.
    #[default]
    Compute,
    /// A vertex shader.
    Vertex,
    /// A tessellation control shader.
    TessControl,
    /// A tessellation evaluation shader.
    TessEvaluation,
    /// A geometry shader.
    Geometry,
    /// A task shader.
    Task,
    /// A mesh shader.
    Mesh,
    /// A fragment shader.
    Fragment,
    /// A ray generation shader.
    RayGeneration,
    /// An intersection shader.
    Intersection,
    /// An any-hit shader.
    AnyHit,
    /// A closest-hit shader.
    ClosestHit,
    /// A miss shader.
    Miss,
    /// A callable shader.
    Callable,
}

impl Stage {
    /// Whether its invocations come in workgroups, which share memory.
    pub const fn has_workgroups(self) -> bool {
        matches!(self, Self::Compute | Self::Task | Self::Mesh)
    }

    /// Whether it belongs to a ray tracing pipeline.
    pub fn traces_rays(self) -> bool {
        self >= Self::RayGeneration
    }
}

/// A descriptor binding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resource {
    /// Its name in the source, or nothing.
    pub name: String,
    /// Its descriptor set, or [`HEAP`](Self::HEAP).
    pub set: u32,
    /// Its number in the set.
    pub binding: u32,
    /// What its descriptors describe.
    pub kind: ResourceKind,
    /// How many descriptors it has: 1 if it is no array, `None` if it is unbounded.
    pub count: Option<u32>,
}

impl Resource {
    /// In place of a set: the heap of samplers, or that of all else. An index then counts bytes.
    pub const HEAP: u32 = u32::MAX;
}

/// Vulkan's descriptor types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResourceKind {
    /// A buffer of constants.
    UniformBuffer,
    /// A buffer that may be written.
    StorageBuffer,
    /// A sampler.
    Sampler,
    /// An image to sample or fetch from.
    SampledImage(ImageShape),
    /// An image and its sampler.
    CombinedImageSampler(ImageShape),
    /// An image that may be written.
    StorageImage(ImageShape),
    /// A buffer of texels to fetch.
    UniformTexelBuffer,
    /// A buffer of texels that may be written.
    StorageTexelBuffer,
    /// An attachment of the render pass.
    InputAttachment(ImageShape),
    /// What rays are traced against.
    AccelerationStructure,
}

/// One 32-bit component of an input or output location.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot {
    /// The location.
    pub location: u8,
    /// The component, from 0 to 3.
    pub component: u8,
}

/// A vertex of the primitive that is being shaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Corner {
    /// Counted as the draw has them.
    Drawn(u8),
    /// Counted as the barycentrics I and J have them: 1 goes with I, and 2 with J.
    Rasterized(u8),
}

/// The components that one input or output variable takes in one location.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Varying {
    /// Its name in the source, or nothing.
    pub name: String,
    /// Its first component.
    pub slot: Slot,
    /// How many components it takes. A 64-bit number takes two.
    pub components: u8,
    /// The width of its numbers.
    pub ty: Type,
    /// How its numbers are read.
    pub numeric: Numeric,
    /// Whether a fragment input is taken from one vertex, not interpolated.
    pub flat: bool,
    /// Whether a fragment output is the second source of blending.
    pub second_source: bool,
    /// What it has an element for.
    pub rate: Rate,
}

impl Varying {
    /// Whether `slot` is one of its components.
    pub fn covers(&self, slot: Slot) -> bool {
        let components = self.slot.component..self.slot.component + self.components;
        self.slot.location == slot.location && components.contains(&slot.component)
    }
}

/// How bits are read as a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numeric {
    /// A float.
    Float,
    /// A signed integer.
    Signed,
    /// An unsigned integer.
    Unsigned,
}

/// A value that the pipeline supplies: 32 bits unless it says otherwise. A number names an axis.
///
/// Front ends derive the others, such as the global invocation id and the subgroup masks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BuiltIn {
    /// The invocation's place in its workgroup.
    LocalInvocationId(u8),
    /// The same as one number. A prepared shader derives it from the others.
    LocalInvocationIndex,
    /// The workgroup's place in the dispatch.
    WorkgroupId(u8),
    /// The size of the dispatch.
    NumWorkgroups(u8),
    /// The lane's number in its wave.
    SubgroupInvocationId,
    /// The wave's number in its workgroup.
    SubgroupId,
    /// The lanes of a wave. A prepared shader has a constant instead.
    SubgroupSize,
    /// The waves of a workgroup. A prepared shader has a constant instead.
    NumSubgroups,
    /// The vertex, counting the base vertex in.
    VertexIndex,
    /// The instance, counting the base instance in.
    InstanceIndex,
    /// The draw's first vertex or vertex offset.
    BaseVertex,
    /// The draw's first instance.
    BaseInstance,
    /// The draw's number in a multiple draw.
    DrawIndex,
    /// The view of a multiview pass.
    ViewIndex,
    /// The invocation's number among those of its patch or its input primitive.
    InvocationId,
    /// The vertices of the input patch.
    PatchVertices,
    /// The vertex's place in its patch, as floats.
    TessCoord(u8),
    /// The address of the payload that a task shader hands to its mesh shaders: 64 bits.
    TaskPayload,
    /// The fragment's x, y, z and 1/w, as floats.
    FragCoord(u8),
    /// Whether the primitive faces front: a boolean.
    FrontFacing,
    /// The fragment's place in a point, as floats.
    PointCoord(u8),
    /// The sample being shaded.
    SampleId,
    /// The samples covered.
    SampleMask,
    /// The primitive being shaded.
    PrimitiveId,
    /// The layer being drawn to.
    Layer,
    /// The viewport being drawn to.
    ViewportIndex,
    /// An interpolated clip distance.
    ClipDistance(u8),
    /// An interpolated cull distance.
    CullDistance(u8),
    /// Whether the lane was a helper at launch: a boolean.
    HelperInvocation,
    /// The barycentric coordinate i (0) or j (1), as a float.
    Barycentric(Interpolation, u8),
    /// At the pixel's centre, i/w (0), j/w (1) or 1/w (2) of interpolation with perspective, as a
    /// float. Unlike i and j themselves, these change evenly across the screen.
    PullModel(u8),
    /// Two bits for each quad: which [drawn](Corner::Drawn) vertex is the first that is rasterized.
    ProvokingVertices,
    /// The fragment's size, in SPIR-V's flags.
    ShadingRate,
    /// Whether the primitive covers all of the fragment: a boolean.
    FullyCovered,
    /// The invocation's place in a launch of rays.
    LaunchId(u8),
    /// The size of that launch.
    LaunchSize(u8),
    /// What is known of the ray when the shader starts.
    Ray(RayValue),
    /// The address of the data in the shader's record: 64 bits.
    ShaderRecord,
    /// The address of the driver's description of a launch of rays: 64 bits.
    RayLaunch,
    /// The address of the heap of resources: 64 bits.
    ResourceHeap,
    /// The address of the heap of samplers: 64 bits.
    SamplerHeap,
    /// The system SGPR with this number among those that a hardware stage starts with.
    Sgpr(u8),
    /// The VGPR with this number, as a hardware stage starts with it.
    Vgpr(u8),
    /// The driver's word on the draw's primitives: their vertices, and the provoking one.
    PrimitiveState,
    /// The driver's word on where in the task rings a launch starts.
    TaskRingEntry,
    /// The address of the ring of task payloads: 64 bits.
    TaskPayloadRing,
    /// The address of the counters of transform feedback: 64 bits.
    StreamoutCounters,
}

impl BuiltIn {
    /// The type of its value.
    pub const fn ty(self) -> Type {
        match self {
            Self::FrontFacing | Self::HelperInvocation | Self::FullyCovered => Type::Bool,
            Self::ShaderRecord | Self::RayLaunch => Type::B64,
            Self::ResourceHeap | Self::SamplerHeap => Type::B64,
            Self::TaskPayload | Self::TaskPayloadRing | Self::StreamoutCounters => Type::B64,
            _ => Type::B32,
        }
    }
}

/// How a fragment input is interpolated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Interpolation {
    /// Whether with perspective.
    pub perspective: bool,
    /// Where in the pixel.
    pub at: Sampling,
}

/// A place in a pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sampling {
    /// Its centre.
    Center,
    /// Somewhere that the primitive covers.
    Centroid,
    /// The sample being shaded.
    Sample,
}

/// One scalar result of a shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Output {
    /// A component for the next stage, or of a colour target.
    Location(Slot),
    /// A component of the second colour for blending.
    SecondSource(u8),
    /// A component of the vertex's position.
    Position(u8),
    /// The size of a point.
    PointSize,
    /// A clip distance.
    ClipDistance(u8),
    /// A cull distance.
    CullDistance(u8),
    /// The layer to draw to.
    Layer,
    /// The viewport to draw to.
    ViewportIndex,
    /// The primitive's id, for the fragment shader.
    PrimitiveId,
    /// The primitive's shading rate, in SPIR-V's flags.
    ShadingRate,
    /// How finely an edge of the patch is divided.
    TessLevelOuter(u8),
    /// How finely its inside is.
    TessLevelInner(u8),
    /// Which of a mesh's vertices is this corner of a primitive.
    PrimitiveIndex(u8),
    /// Not zero if a mesh's primitive is dropped.
    CullPrimitive,
    /// The fragment's depth.
    Depth,
    /// The fragment's stencil reference.
    StencilReference,
    /// The samples that the fragment covers.
    SampleMask,
}

/// Execution modes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modes {
    /// Depth and stencil tests come before the shader.
    pub early_fragment_tests: bool,
    /// The sample mask shows only samples that passed them.
    pub post_depth_coverage: bool,
    /// The conservative depth layout of a written depth.
    pub depth: DepthLayout,
    /// The shader runs for each sample.
    pub sample_shading: bool,
    /// Derivatives must be right wherever a quad's own control flow is uniform.
    pub quad_derivatives: bool,
    /// Helper lanes must be there from the start, needed or not.
    pub full_quads: bool,
    /// Lanes reconverge as early as they can, and helpers stay as long as their quad.
    pub maximal_reconvergence: bool,
    /// The words of the payload or the data that a ray tracing shader is called with.
    pub payload_words: u32,
}

/// How a written depth compares with the interpolated one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DepthLayout {
    /// In any way.
    #[default]
    Any,
    /// It is no less.
    Greater,
    /// It is no greater.
    Less,
    /// It is the same.
    Unchanged,
}

/// How floats of each width behave.
///
/// The hardware has one mode for 16 and 64 bits, so those must both truncate or neither, and both
/// flush or neither.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FloatControls {
    /// At 16 bits.
    pub half: FloatMode,
    /// At 32 bits.
    pub single: FloatMode,
    /// At 64 bits.
    pub double: FloatMode,
}

impl FloatControls {
    /// The mode for floats of type `ty`.
    pub const fn of(self, ty: Type) -> FloatMode {
        match ty {
            Type::B16 => self.half,
            Type::B64 => self.double,
            _ => self.single,
        }
    }
}

/// How floats of one width behave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FloatMode {
    /// What becomes of denormal numbers.
    pub denormals: Denormals,
    /// How results are rounded.
    pub rounding: Rounding,
    /// Whether signed zeros, infinities and NaNs must come out as IEEE 754 says.
    pub signed_zero_inf_nan_preserve: bool,
}

impl FloatMode {
    /// Whether results are rounded towards zero. All others are rounded to the nearest.
    pub const fn rounds_toward_zero(self) -> bool {
        matches!(self.rounding, Rounding::TowardZero)
    }
}

/// What becomes of denormal numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Denormals {
    /// Whatever is fastest.
    #[default]
    Any,
    /// They are kept.
    Preserve,
    /// They become zero.
    Flush,
}

/// How results are rounded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rounding {
    /// Up or down. Arithmetic takes the nearest.
    #[default]
    Any,
    /// To the nearest, and ties to even.
    NearestEven,
    /// Towards zero.
    TowardZero,
}
