//! Vulkan's plain values, in the runtime's terms.

use ash::vk;
use lanefold_runtime::{self as runtime, Aspect, Format, Rect, ShaderStage};

use crate::error::{Error, Result};

pub(crate) trait Convert {
    type Output;

    fn convert(self) -> Self::Output;
}

pub(crate) fn format(format: vk::Format) -> Result<Format> {
    let known = Format::from_number(format.as_raw().cast_unsigned());
    known.ok_or(Error::invalid("the device does not offer this format"))
}

const STAGES: [(vk::ShaderStageFlags, ShaderStage); 14] = [
    (vk::ShaderStageFlags::VERTEX, ShaderStage::Vertex),
    (vk::ShaderStageFlags::TESSELLATION_CONTROL, ShaderStage::TessellationControl),
    (vk::ShaderStageFlags::TESSELLATION_EVALUATION, ShaderStage::TessellationEvaluation),
    (vk::ShaderStageFlags::GEOMETRY, ShaderStage::Geometry),
    (vk::ShaderStageFlags::TASK_EXT, ShaderStage::Task),
    (vk::ShaderStageFlags::MESH_EXT, ShaderStage::Mesh),
    (vk::ShaderStageFlags::FRAGMENT, ShaderStage::Fragment),
    (vk::ShaderStageFlags::COMPUTE, ShaderStage::Compute),
    (vk::ShaderStageFlags::RAYGEN_KHR, ShaderStage::RayGeneration),
    (vk::ShaderStageFlags::ANY_HIT_KHR, ShaderStage::AnyHit),
    (vk::ShaderStageFlags::CLOSEST_HIT_KHR, ShaderStage::ClosestHit),
    (vk::ShaderStageFlags::MISS_KHR, ShaderStage::Miss),
    (vk::ShaderStageFlags::INTERSECTION_KHR, ShaderStage::Intersection),
    (vk::ShaderStageFlags::CALLABLE_KHR, ShaderStage::Callable),
];

/// The six stages from ray generation to callable.
pub(crate) const RAY_STAGES: vk::ShaderStageFlags = vk::ShaderStageFlags::from_raw(0x3f00);

pub(crate) fn stage(flag: vk::ShaderStageFlags) -> Result<ShaderStage> {
    let known = STAGES.into_iter().find(|it| it.0 == flag);
    known.map(|it| it.1).ok_or(Error::invalid("the device does not offer this shader stage"))
}

pub(crate) fn stage_flags(stages: &[ShaderStage]) -> vk::ShaderStageFlags {
    let given = STAGES.into_iter().filter(|(_, stage)| stages.contains(stage));
    given.fold(vk::ShaderStageFlags::empty(), |flags, (flag, _)| flags | flag)
}

pub(crate) fn shading_rate(
    size: vk::Extent2D,
    combiners: [vk::FragmentShadingRateCombinerOpKHR; 2],
) -> runtime::ShadingRate {
    runtime::ShadingRate::new([size.width, size.height], combiners.map(Convert::convert))
}

pub(crate) fn aspects(mask: vk::ImageAspectFlags) -> impl Iterator<Item = Aspect> {
    use vk::ImageAspectFlags as Flags;
    [
        (Flags::COLOR, Aspect::Color),
        (Flags::DEPTH, Aspect::Depth),
        (Flags::STENCIL, Aspect::Stencil),
    ]
    .into_iter()
    .filter_map(move |(flag, aspect)| mask.contains(flag).then_some(aspect))
}

/// The first aspect of a mask.
pub(crate) fn aspect(mask: vk::ImageAspectFlags) -> Aspect {
    aspects(mask).next().unwrap_or(Aspect::Color)
}

/// What an aspect is cleared to, from the words of a `VkClearValue`.
pub(crate) fn clear_value(aspect: Aspect, words: [u32; 4]) -> runtime::ClearValue {
    match aspect {
        Aspect::Depth => f32::from_bits(words[0]).into(),
        Aspect::Stencil => (words[1] as u8).into(),
        _ => words.into(),
    }
}

impl Convert for vk::Bool32 {
    type Output = bool;

    fn convert(self) -> bool {
        self != vk::FALSE
    }
}

impl Convert for vk::Extent3D {
    type Output = [u32; 3];

    fn convert(self) -> [u32; 3] {
        [self.width, self.height, self.depth]
    }
}

impl Convert for vk::Offset3D {
    type Output = [u32; 3];

    fn convert(self) -> [u32; 3] {
        [self.x, self.y, self.z].map(i32::cast_unsigned)
    }
}

impl Convert for vk::Rect2D {
    type Output = Rect;

    fn convert(self) -> Rect {
        let Self { offset: vk::Offset2D { x, y }, extent: vk::Extent2D { width, height } } = self;
        Rect::new([x, y].map(i32::cast_unsigned), [width, height])
    }
}

impl Convert for vk::Viewport {
    type Output = runtime::Viewport;

    fn convert(self) -> runtime::Viewport {
        let mut viewport = runtime::Viewport::new([self.x, self.y], [self.width, self.height]);
        viewport.depth_range = [self.min_depth, self.max_depth];
        viewport
    }
}

/// A value that Vulkan does not define becomes the first of its list. Programs leave such values in
/// fields that are ignored.
macro_rules! enums {
    ($($from:ident => $to:ident { $first:ident => $default:ident, $($name:ident => $variant:ident,)* })*) => {$(
        impl Convert for vk::$from {
            type Output = runtime::$to;

            fn convert(self) -> runtime::$to {
                const _: vk::$from = vk::$from::$first;
                match self {
                    $(Self::$name => runtime::$to::$variant,)*
                    _ => runtime::$to::$default,
                }
            }
        }
    )*};
}

enums! {
    BlendFactor => BlendFactor {
        ZERO => Zero, ONE => One,
        SRC_COLOR => SrcColor, ONE_MINUS_SRC_COLOR => OneMinusSrcColor,
        DST_COLOR => DstColor, ONE_MINUS_DST_COLOR => OneMinusDstColor,
        SRC_ALPHA => SrcAlpha, ONE_MINUS_SRC_ALPHA => OneMinusSrcAlpha,
        DST_ALPHA => DstAlpha, ONE_MINUS_DST_ALPHA => OneMinusDstAlpha,
        CONSTANT_COLOR => ConstantColor, ONE_MINUS_CONSTANT_COLOR => OneMinusConstantColor,
        CONSTANT_ALPHA => ConstantAlpha, ONE_MINUS_CONSTANT_ALPHA => OneMinusConstantAlpha,
        SRC_ALPHA_SATURATE => SrcAlphaSaturate,
        SRC1_COLOR => Src1Color, ONE_MINUS_SRC1_COLOR => OneMinusSrc1Color,
        SRC1_ALPHA => Src1Alpha, ONE_MINUS_SRC1_ALPHA => OneMinusSrc1Alpha,
    }
    BlendOp => BlendOp {
        ADD => Add, SUBTRACT => Subtract, REVERSE_SUBTRACT => ReverseSubtract, MIN => Min, MAX => Max,
    }
    BorderColor => BorderColor {
        FLOAT_TRANSPARENT_BLACK => TransparentBlack, INT_TRANSPARENT_BLACK => TransparentBlack,
        FLOAT_OPAQUE_BLACK => OpaqueBlack, INT_OPAQUE_BLACK => OpaqueBlack,
        FLOAT_OPAQUE_WHITE => OpaqueWhite, INT_OPAQUE_WHITE => OpaqueWhite,
        FLOAT_CUSTOM_EXT => Custom, INT_CUSTOM_EXT => Custom,
    }
    CompareOp => CompareOp {
        NEVER => Never, LESS => Less, EQUAL => Equal, LESS_OR_EQUAL => LessOrEqual,
        GREATER => Greater, NOT_EQUAL => NotEqual, GREATER_OR_EQUAL => GreaterOrEqual,
        ALWAYS => Always,
    }
    ComponentSwizzle => ComponentSwizzle { ZERO => Zero, ONE => One, R => R, G => G, B => B, A => A, }
    CullModeFlags => CullMode {
        NONE => None, FRONT => Front, BACK => Back, FRONT_AND_BACK => FrontAndBack,
    }
    Filter => Filter { NEAREST => Nearest, LINEAR => Linear, }
    FragmentShadingRateCombinerOpKHR => RateCombiner {
        KEEP => Keep, REPLACE => Replace, MIN => Min, MAX => Max, MUL => Multiply,
    }
    FrontFace => FrontFace { COUNTER_CLOCKWISE => CounterClockwise, CLOCKWISE => Clockwise, }
    ImageType => ImageDimension { TYPE_1D => D1, TYPE_2D => D2, TYPE_3D => D3, }
    ImageViewType => ViewType {
        TYPE_1D => D1, TYPE_2D => D2, TYPE_3D => D3, CUBE => Cube,
        TYPE_1D_ARRAY => D1Array, TYPE_2D_ARRAY => D2Array, CUBE_ARRAY => CubeArray,
    }
    IndexType => IndexType { UINT16 => U16, UINT32 => U32, UINT8_KHR => U8, }
    LineRasterizationModeKHR => LineMode {
        DEFAULT => Parallelogram, RECTANGULAR => Rectangular, BRESENHAM => Bresenham,
    }
    LogicOp => LogicOp {
        CLEAR => Clear, AND => And, AND_REVERSE => AndReverse, COPY => Copy,
        AND_INVERTED => AndInverted, NO_OP => NoOp, XOR => Xor, OR => Or, NOR => Nor,
        EQUIVALENT => Equivalent, INVERT => Invert, OR_REVERSE => OrReverse,
        COPY_INVERTED => CopyInverted, OR_INVERTED => OrInverted, NAND => Nand, SET => Set,
    }
    PolygonMode => PolygonMode { FILL => Fill, LINE => Line, POINT => Point, }
    PrimitiveTopology => Topology {
        POINT_LIST => PointList, LINE_LIST => LineList, LINE_STRIP => LineStrip,
        TRIANGLE_LIST => TriangleList, TRIANGLE_STRIP => TriangleStrip, TRIANGLE_FAN => TriangleFan,
        LINE_LIST_WITH_ADJACENCY => LineListWithAdjacency,
        LINE_STRIP_WITH_ADJACENCY => LineStripWithAdjacency,
        TRIANGLE_LIST_WITH_ADJACENCY => TriangleListWithAdjacency,
        TRIANGLE_STRIP_WITH_ADJACENCY => TriangleStripWithAdjacency, PATCH_LIST => PatchList,
    }
    ProvokingVertexModeEXT => ProvokingVertex { FIRST_VERTEX => First, LAST_VERTEX => Last, }
    ResolveModeFlags => ResolveMode {
        SAMPLE_ZERO => SampleZero, AVERAGE => Average, MIN => Min, MAX => Max,
    }
    SamplerAddressMode => AddressMode {
        REPEAT => Repeat, MIRRORED_REPEAT => Mirror, CLAMP_TO_EDGE => ClampToEdge,
        CLAMP_TO_BORDER => ClampToBorder, MIRROR_CLAMP_TO_EDGE => MirrorOnceToEdge,
    }
    SamplerMipmapMode => Filter { NEAREST => Nearest, LINEAR => Linear, }
    SamplerReductionMode => Reduction { WEIGHTED_AVERAGE => WeightedAverage, MIN => Min, MAX => Max, }
    StencilOp => StencilOp {
        KEEP => Keep, ZERO => Zero, REPLACE => Replace, INVERT => Invert,
        INCREMENT_AND_CLAMP => IncrementAndClamp, DECREMENT_AND_CLAMP => DecrementAndClamp,
        INCREMENT_AND_WRAP => IncrementAndWrap, DECREMENT_AND_WRAP => DecrementAndWrap,
    }
    VertexInputRate => InputRate { VERTEX => Vertex, INSTANCE => Instance, }
}
