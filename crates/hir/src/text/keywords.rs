//! The keyword of every variant and field, for the printer and the parser alike.

use super::syntax::{Attribute, Line, Result, Syntax, Tokens};
use crate::ir::*;

/// Implements [`Syntax`] for enums: a keyword, then any fields between the given delimiters.
///
/// An empty keyword is the default, and comes last. A variant after `|` is written as its field.
macro_rules! enums {
    ($delimiters:tt $($ty:ident, $expected:literal {
        $($variant:ident $(($($field:ident),*))? = $keyword:literal,)*
        $(| $transparent:ident,)*
        $(! $unwritten:pat,)?
    })*) => {$(
        impl Syntax for $ty {
            const EXPECTED: &str = $expected;

            fn print(&self, out: &mut Line) {
                match self {
                    $(Self::$variant $(($($field),*))? => {
                        out.word($keyword);
                        $(
                            let [mut _before, between, close] = $delimiters;
                            $(out.attach(std::mem::replace(&mut _before, between)).put($field);)*
                            out.attach(close);
                        )?
                    })*
                    $(Self::$transparent(field) => field.print(out),)*
                    $($unwritten => _ = out.word(format_args!("{self:?}")),)?
                }
            }

            fn parse(tokens: &mut Tokens<'_>) -> Result<Option<Self>> {
                $(if tokens.eat($keyword) {
                    $(
                        let [mut _before, between, close] = $delimiters;
                        $(
                            tokens.expect(std::mem::replace(&mut _before, between))?;
                            let $field = tokens.take()?;
                        )*
                        tokens.expect(close)?;
                    )?
                    return Ok(Some(Self::$variant $(($($field),*))?));
                })*
                $(if let Some(field) = Syntax::parse(tokens)? {
                    return Ok(Some(Self::$transparent(field)));
                })*
                Ok(None)
            }
        }
    )*};
}

/// Implements [`Syntax`] for structs: the required fields in order, then the attributes in any.
///
/// The expression gives the defaults, from the required fields.
macro_rules! structs {
    ($($ty:ident($($field:ident),*) [$($attribute:ident),*] = $defaults:expr;)*) => {$(
        impl Syntax for $ty {
            const EXPECTED: &str = stringify!($ty);

            #[allow(clippy::clone_on_copy)]
            fn print(&self, out: &mut Line) {
                $(let $field = self.$field.clone(); out.put(&$field);)*
                let defaults: Self = $defaults;
                $(if self.$attribute != defaults.$attribute {
                    self.$attribute.print_as(stringify!($attribute), out);
                })*
            }

            fn parse(tokens: &mut Tokens<'_>) -> Result<Option<Self>> {
                $(let $field = tokens.take()?;)*
                let mut it: Self = $defaults;
                while $(it.$attribute.parse_as(stringify!($attribute), tokens)?)||* {}
                Ok(Some(it))
            }
        }
    )*};
}

enums! {
    ["", "", ""]
    Op, "an operation" {
        Phi = "phi", LcssaCopy = "lcssa_copy",
        If(hint) = "if", Else = "else", EndIf = "end_if", Scope = "scope", EndScope = "end_scope",
        Loop(hint) = "loop", EndLoop = "end_loop",
        Descriptor(descriptor) = "descriptor", BufferSize = "buffer_size",
        Load(access) = "load", Store(access) = "store", Atomic(op, access) = "atomic",
        Image(image) = "image", Barrier(barrier) = "barrier",
        Input(slot) = "input", Interpolate(slot) = "interpolate",
        SamplePosition(axis) = "sample_position", Output(output) = "output",
        LoadInput(io) = "load_input", LoadOutput(io) = "load_output",
        StoreOutput(io) = "store_output", EmitVertex(stream) = "emit_vertex",
        EndPrimitive(stream) = "end_primitive", SetMeshOutputs = "set_mesh_outputs",
        EmitMeshTasks = "emit_mesh_tasks", Attribute(slot) = "attribute",
        FirstLanes(bit) = "first_lanes", LaneIndex = "lane_index", Ring(ring) = "ring",
        Export(export) = "export", Message(message) = "message",
        Derivative(derivative) = "derivative", Subgroup(op) = "subgroup",
        Discard = "discard", Demote = "demote", IsHelper = "is_helper",
        InputAt(slot, corner) = "input_at", Clock(scope) = "clock",
        BeginInterlock = "begin_interlock", Call(call) = "call", LoadRay(word) = "load_ray",
        StoreRay(word) = "store_ray", StructureAddress = "structure_address",
        IntersectRay = "intersect_ray", Dot(product) = "dot", Matrix(product) = "matrix",
        Widen(number) = "widen", Narrow(number) = "narrow",
        | Alu,
        | MultiAlu,
        | BuiltIn,
        ! Op::Const(_) | Op::Undef | Op::Array(_) | Op::Result(_) | Op::Exit(_),
    }
}

enums! {
    ["(", ",", ")"]
    Type, "a type" {
        Void = "void", Bool = "bool", B8 = "b8", B16 = "b16", B32 = "b32", B64 = "b64",
        Descriptor = "descriptor",
    }
    Number, "a format" {
        I8 = "i8", U8 = "u8", I16 = "i16", U16 = "u16", I32 = "i32", U32 = "u32", E4M3 = "e4m3",
        E5M2 = "e5m2", F16 = "f16", Bf16 = "bf16", F32 = "f32", F64 = "f64",
    }
    MultiAlu, "an operation" { IAddCarry = "iadd_carry", ISubBorrow = "isub_borrow", }
    BranchHint, "a hint" { Flatten = "flatten", DontFlatten = "dont_flatten", None = "", }
    LoopHint, "a hint" { Unroll = "unroll", DontUnroll = "dont_unroll", None = "", }
    Space, "an address space" {
        Buffer = "buffer", Global = "global", Push = "push", Workgroup = "workgroup",
        Private = "private", Constant = "constant", Ring = "ring",
    }
    Atomic, "an atomic operation" {
        IAdd = "iadd", ISub = "isub", SMin = "smin", UMin = "umin", SMax = "smax", UMax = "umax",
        And = "and", Or = "or", Xor = "xor", Exchange = "exchange",
        CompareExchange = "compare_exchange", FAdd = "fadd", FMin = "fmin", FMax = "fmax",
        OrderedAdd = "ordered_add",
    }
    MemoryScope, "a memory scope" {
        Invocation = "invocation", Subgroup = "subgroup", Workgroup = "workgroup",
        Device = "device",
    }
    ImageKind, "an image operation" {
        Sample = "sample", Gather(channel) = "gather", Load = "load", Store = "store",
        Atomic(op) = "atomic", Size = "size", Levels = "levels", Samples = "samples", Lod = "lod",
    }
    Dim, "an image's dimensions" {
        D1 = "1d", D2 = "2d", D3 = "3d", Cube = "cube", Buffer = "buffer",
    }
    Derivative, "a derivative" {
        CoarseX = "coarse_x", CoarseY = "coarse_y", FineX = "fine_x", FineY = "fine_y",
    }
    Subgroup, "a subgroup operation" {
        Elect = "elect", Any = "any", All = "all", Ballot = "ballot",
        InverseBallot = "inverse_ballot", Mbcnt = "mbcnt", ReadFirstLane = "read_first_lane",
        ReadLane = "read_lane", Shuffle = "shuffle", ShuffleXor(mask) = "shuffle_xor",
        QuadPermute(lanes) = "quad_permute", QuadAny = "quad_any", Reduce(op, cluster) = "reduce",
        InclusiveScan(op) = "inclusive_scan", ExclusiveScan(op) = "exclusive_scan",
    }
    BuiltIn, "a built-in" {
        LocalInvocationId(axis) = "local_invocation_id",
        LocalInvocationIndex = "local_invocation_index",
        WorkgroupId(axis) = "workgroup_id", NumWorkgroups(axis) = "num_workgroups",
        SubgroupInvocationId = "subgroup_invocation_id", SubgroupId = "subgroup_id",
        SubgroupSize = "subgroup_size", NumSubgroups = "num_subgroups",
        VertexIndex = "vertex_index", InstanceIndex = "instance_index",
        BaseVertex = "base_vertex", BaseInstance = "base_instance", DrawIndex = "draw_index",
        ViewIndex = "view_index", FragCoord(axis) = "frag_coord", FrontFacing = "front_facing",
        PointCoord(axis) = "point_coord", SampleId = "sample_id", SampleMask = "sample_mask",
        PrimitiveId = "primitive_id", Layer = "layer", ViewportIndex = "viewport_index",
        ClipDistance(index) = "clip_distance", CullDistance(index) = "cull_distance",
        HelperInvocation = "helper_invocation", Barycentric(mode, axis) = "barycentric",
        InvocationId = "invocation_id", PatchVertices = "patch_vertices",
        TessCoord(axis) = "tess_coord", TaskPayload = "task_payload", Sgpr(number) = "sgpr",
        Vgpr(number) = "vgpr", PrimitiveState = "primitive_state",
        TaskRingEntry = "task_ring_entry", TaskPayloadRing = "task_payload_ring",
        StreamoutCounters = "streamout_counters",
        PullModel(axis) = "pull_model", ProvokingVertices = "provoking_vertices",
        ShadingRate = "shading_rate", FullyCovered = "fully_covered", LaunchId(axis) = "launch_id",
        LaunchSize(axis) = "launch_size", Ray(value) = "ray", ShaderRecord = "shader_record",
        RayLaunch = "ray_launch", ResourceHeap = "resource_heap", SamplerHeap = "sampler_heap",
    }
    Corner, "a corner" { Drawn(number) = "drawn", Rasterized(number) = "rasterized", }
    Call, "a call" { Trace = "trace", Callable = "callable", Report = "report", }
    RayWord, "a word of a ray" {
        Payload(number) = "payload", Attribute(number) = "attribute", Verdict = "verdict",
        End = "end",
    }
    RayValue, "a value of a ray" {
        Flags = "flags", CullMask = "cull_mask", TMin = "t_min", WorldOrigin(axis) = "world_origin",
        WorldDirection(axis) = "world_direction", T = "t", ObjectOrigin(axis) = "object_origin",
        ObjectDirection(axis) = "object_direction", ObjectToWorld(index) = "object_to_world",
        WorldToObject(index) = "world_to_object", InstanceId = "instance_id",
        InstanceCustomIndex = "instance_custom_index", RecordOffset = "record_offset",
        GeometryIndex = "geometry_index", PrimitiveId = "primitive_id", HitKind = "hit_kind",
        Barycentric(axis) = "barycentric", VertexPosition(index) = "vertex_position",
    }
    Sampling, "a place in a pixel" { Center = "center", Centroid = "centroid", Sample = "sample", }
    Output, "an output" {
        Location(slot) = "location", SecondSource(component) = "second_source",
        Position(axis) = "position", PointSize = "point_size",
        ClipDistance(index) = "clip_distance", CullDistance(index) = "cull_distance",
        Layer = "layer", ViewportIndex = "viewport_index", Depth = "depth",
        StencilReference = "stencil_reference", SampleMask = "sample_mask",
        PrimitiveId = "primitive_id", ShadingRate = "shading_rate",
        TessLevelOuter(index) = "tess_level_outer", TessLevelInner(index) = "tess_level_inner",
        PrimitiveIndex(corner) = "primitive_index", CullPrimitive = "cull_primitive",
    }
    Stage, "a stage" {
        Compute = "compute", Vertex = "vertex", TessControl = "tess_control",
        TessEvaluation = "tess_evaluation", Geometry = "geometry", Task = "task", Mesh = "mesh",
        Fragment = "fragment", RayGeneration = "ray_generation", Intersection = "intersection",
        AnyHit = "any_hit", ClosestHit = "closest_hit", Miss = "miss", Callable = "callable",
    }
    Rate, "a rate" { Vertex = "vertex", Primitive = "primitive", }
    Domain, "a domain" {
        Unknown = "unknown", Isolines = "isolines", Triangles = "triangles", Quads = "quads",
    }
    Spacing, "a spacing" {
        Unknown = "unknown", Equal = "equal", FractionalEven = "fractional_even",
        FractionalOdd = "fractional_odd",
    }
    Winding, "a winding" {
        Unknown = "unknown", Clockwise = "clockwise", CounterClockwise = "counter_clockwise",
    }
    Ring, "a ring" {
        Attributes = "attributes", Linear(place) = "linear", Swizzled(place) = "swizzled",
    }
    ExportTarget, "an export target" {
        Position(number) = "position", Parameter(number) = "parameter", Primitive = "primitive",
    }
    Message, "a message" {
        Allocate = "allocate", Emit(stream) = "emit", Cut(stream) = "cut",
        GeometryDone = "geometry_done", EnterOrdered = "enter_ordered",
        LeaveOrdered = "leave_ordered",
    }
    ResourceKind, "a descriptor type" {
        UniformBuffer = "uniform_buffer", StorageBuffer = "storage_buffer", Sampler = "sampler",
        SampledImage(shape) = "sampled_image",
        CombinedImageSampler(shape) = "combined_image_sampler",
        StorageImage(shape) = "storage_image", UniformTexelBuffer = "uniform_texel_buffer",
        StorageTexelBuffer = "storage_texel_buffer", InputAttachment(shape) = "input_attachment",
        AccelerationStructure = "acceleration_structure",
    }
    Numeric, "a numeric type" { Float = "float", Signed = "signed", Unsigned = "unsigned", }
    DepthLayout, "a depth layout" {
        Any = "any", Greater = "greater", Less = "less", Unchanged = "unchanged",
    }
    Denormals, "a denormal mode" { Any = "any", Preserve = "preserve", Flush = "flush", }
    Rounding, "a rounding mode" {
        Any = "any", NearestEven = "nearest_even", TowardZero = "toward_zero",
    }
}

structs! {
    Descriptor(resource) [sampler, non_uniform] =
        Self { resource, sampler: false, non_uniform: false };
    // The results or the data give the type and the count. An alignment of 0 is the natural one.
    Access(space) [offset, align, flags] = Self { align: 0, ..Self::new(space, Type::B32, 1) };
    Barrier() [execution, memory, storage, acquire, release] = Self {
        execution: MemoryScope::Invocation,
        memory: MemoryScope::Invocation,
        storage: Storage::empty(),
        acquire: false,
        release: false,
    };
    Image(kind, shape) [element, integer, flags] = Self::new(kind, shape);
    ImageShape(dim) [arrayed, multisampled] = Self { dim, arrayed: false, multisampled: false };
    Interpolation(at) [perspective] = Self { at, perspective: false };

    Product(a, b, sum) [saturates] = Self::new(a, b, sum);
    MatrixProduct(product) [depth, sums] = Self { product, depth: 16, sums: 4 };

    Io(name) [rate, reach] = Self { name, rate: Rate::Vertex, reach: 0 };
    Export(target) [done] = Self { target, done: false };

    Interface(stage) [name, workgroup_size, workgroup_bytes, push_constant_bytes] =
        default_interface(stage);
    Primitives() [
        input_vertices, invocations, corners, output_vertices, output_primitives, domain, spacing,
        winding, point_mode
    ] = Self::default();
    Capture(output) [stream, buffer, offset, stride] =
        Self { output, stream: 0, buffer: 0, offset: 0, stride: 0 };
    Modes() [
        early_fragment_tests, post_depth_coverage, depth, sample_shading, quad_derivatives,
        full_quads, maximal_reconvergence, payload_words
    ] = Self::default();
    FloatMode() [denormals, rounding, signed_zero_inf_nan_preserve] = Self::default();
    Resource(kind) [set, binding, count, name] =
        Self { kind, set: 0, binding: 0, count: Some(1), name: String::new() };
    Varying(slot) [components, ty, numeric, flat, second_source, rate, name] = Self {
        slot,
        components: 1,
        ty: Type::B32,
        numeric: Numeric::Float,
        flat: false,
        second_source: false,
        rate: Rate::Vertex,
        name: String::new(),
    };
    Array(bytes) [contents, pinned] = Self { bytes, contents: None, pinned: false };
}

/// The interface of a text that names nothing but its stage.
pub(super) fn default_interface(stage: Stage) -> Interface {
    let workgroup_size = if stage.has_workgroups() { [64, 1, 1] } else { [0; 3] };
    Interface { name: "main".into(), stage, workgroup_size, ..Interface::default() }
}
