#![doc = include_str!("../README.md")]

mod acceleration;
mod border_color;
mod buffer;
mod clear_value;
mod descriptor;
mod device;
mod element;
mod error;
mod format;
mod image;
mod launch;
mod memory;
mod pipeline;
mod query;
mod rendering;
mod rings;
mod sampler;
mod transform_feedback;

pub use acceleration::{AccelerationStructure, Geometry, Instance, TriangleData};
pub use buffer::{Buffer, BufferView};
pub use clear_value::ClearValue;
pub use descriptor::{
    Bindings, Descriptor, DescriptorHeap, DescriptorSet, DescriptorSetLayout, SetBinding,
};
pub use device::{Device, DeviceBuilder};
pub use element::Element;
pub use error::{DeviceFault, Error, Result};
pub use format::{Aspect, Format, FormatFeatures};
pub use image::{
    BufferImageLayout, ComponentSwizzle, Image, ImageDimension, ImageInfo, ImageLocation,
    ImageRegion, ImageView, ImageViewInfo, SubresourceLayout, ViewType,
};
pub use lanefold::{Options, Target};
pub use lanefold_emu::{
    BlendEquation, BlendFactor, BlendOp, ColorState, CullMode, DepthState, DrawStatistics,
    Executed, Fault, FrontFace, IndexType, LineMode, LogicOp, PolygonMode, ProvokingVertex,
    RateCombiner, Rect, RenderState, ResolveMode, ShadingRate, StencilOp, StencilState, Step,
    Topology, Viewport, Violation,
};
pub use lanefold_isa::descriptor::{AddressMode, BorderColor, CompareOp, Filter, Reduction};
pub use lanefold_object::{DescriptorKind, InputRate, RayStack, ShaderStage};
pub use memory::Memory;
pub use pipeline::{
    BindingTable, ComputePipeline, DrawState, Executable, GraphicsPipeline, GraphicsPipelineInfo,
    Grid, PipelineLayout, RayLaunch, RayTracingPipeline, RayTracingPipelineInfo, Shader,
    ShaderGroup, ShaderModule, Tessellation, VertexAttribute, VertexBufferLayout,
};
pub use query::{Counters, PipelineStatistics, QueryPool, QueryResultFlags, QueryType};
pub use rendering::{Attachment, AttachmentSlot, Draw, IndirectDraws, Rendering, RenderingInfo};
pub use sampler::Sampler;
pub use transform_feedback::{StreamCounts, TransformFeedback};
