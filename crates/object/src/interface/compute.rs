//! What only a compute shader has: its dispatch, and under HSA its arguments.

use serde::{Deserialize, Serialize};

/// How a compute shader is dispatched.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ComputeStage {
    /// The size of a workgroup. A foreign kernel may leave it to the dispatch.
    pub workgroup_size: Option<[u32; 3]>,
    /// Which of the workgroup's X, Y and Z ids the hardware passes.
    pub workgroup_id: [bool; 3],
    /// Whether the hardware passes the workgroup-info SGPR.
    pub workgroup_info: bool,
    /// How many dimensions of the local invocation id the hardware passes: 1, 2 or 3.
    pub local_id_dimensions: u32,
    /// Its stack, if it is a ray tracing pipeline. It then has an invocation for each of the launch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ray_stack: Option<RayStack>,
}

/// The stack on which the shaders of a ray tracing pipeline wait for those that they call. It is
/// part of each lane's scratch memory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RayStack {
    /// Its size.
    pub bytes: u32,
    /// How much of it each shader takes, in the order of the pipeline.
    pub frames: Vec<u32>,
}

impl Default for ComputeStage {
    fn default() -> Self {
        Self {
            workgroup_size: None,
            workgroup_id: [false; 3],
            workgroup_info: false,
            local_id_dimensions: 1,
            ray_stack: None,
        }
    }
}

/// One field of a kernel's argument block.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Argument {
    /// Its byte offset in the block.
    pub offset: u32,
    /// Its size.
    pub bytes: u32,
    /// What it holds.
    pub kind: ArgumentKind,
}

impl Argument {
    /// An argument of `bytes` bytes at `offset`.
    pub fn new(offset: u32, bytes: u32, kind: ArgumentKind) -> Self {
        Self { offset, bytes, kind }
    }
}

/// What a kernel argument holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ArgumentKind {
    /// The address of a buffer that the shader declares.
    Buffer(BufferName),
    /// The push constants.
    PushConstants,
    /// The size of a buffer in bytes, as 64 bits.
    BufferSize(BufferName),
    /// The number of workgroups along this axis, which the runtime fills in.
    WorkgroupCount(u32),
    /// An argument of a foreign kernel, with the `.value_kind` of its metadata.
    Foreign(String),
}

/// Names one buffer of a shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BufferName {
    /// Its descriptor set.
    pub set: u32,
    /// Its binding.
    pub binding: u32,
    /// Its index, if the binding is an array; else 0.
    pub element: u32,
}

impl BufferName {
    /// The buffer at `element` of a binding.
    pub fn new(set: u32, binding: u32, element: u32) -> Self {
        Self { set, binding, element }
    }
}
