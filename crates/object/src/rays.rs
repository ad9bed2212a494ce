//! What a ray tracing shader finds in memory: acceleration structures, shader records, and the
//! description of its launch. All offsets count bytes.
//!
//! The hardware fixes the box and triangle nodes: see [`lanefold_isa::bvh`]. The rest is lanefold's.

use lanefold_isa::bvh::{CHILDREN, NodeType};

/// The pointer to a structure's root, a box node at its very start. Those in the structure count from
/// there too.
pub const ROOT: u32 = NodeType::Box.pointer(0);

/// The most box nodes from the root to a leaf: in a structure of instances, and in one of geometry.
pub const MAX_DEPTHS: [u32; 2] = [12, 15];

/// The most nodes that can be waiting while a ray goes down through both.
pub const MAX_WAITING_NODES: u32 = (MAX_DEPTHS[0] + MAX_DEPTHS[1]) * (CHILDREN as u32 - 1);

/// The bits of an address that a node's pointer keeps. The others repeat the highest of those.
pub const ADDRESS_BITS: u32 = 48;

/// The words of a triangle node, and of a procedural one, that say what it stands for.
pub mod leaf {
    /// The geometry's index, and [`OPAQUE`].
    pub const GEOMETRY: u32 = 48;
    /// The primitive's index in its geometry.
    pub const PRIMITIVE: u32 = 52;
    /// The bit that is set if the geometry is opaque.
    pub const OPAQUE: u32 = 1 << 31;
}

/// The fields of an instance node.
pub mod instance {
    /// The address of its structure, as a pointer of 64 bits with no type.
    pub const STRUCTURE: u32 = 0;
    /// Its custom index in 24 bits, and its mask above those.
    pub const INDEX_AND_MASK: u32 = 8;
    /// Its first hit group's record in 24 bits, and its `VkGeometryInstanceFlagsKHR` above those.
    pub const RECORD_AND_FLAGS: u32 = 12;
    /// Three rows of four floats.
    pub const WORLD_TO_OBJECT: u32 = 16;
    /// Likewise.
    pub const OBJECT_TO_WORLD: u32 = 64;
    /// Its place among the instances that the structure was built from.
    pub const ID: u32 = 112;
}

/// A shader group's handle, with which each record of a shader binding table starts.
///
/// It has a word for each shader: its place in the pipeline, counted from 1, or else 0.
pub mod handle {
    /// The ray generation, miss, callable or closest-hit shader.
    pub const GENERAL: u32 = 0;
    /// The any-hit shader.
    pub const ANY_HIT: u32 = 4;
    /// The intersection shader.
    pub const INTERSECTION: u32 = 8;
    /// The size of a handle. The record's data follows.
    pub const BYTES: u32 = 32;
}

/// What [`UserData::RayLaunch`](crate::UserData::RayLaunch) points to, which is a
/// `VkTraceRaysIndirectCommand2KHR`. Each table has its address, its size and its stride, as 64 bits.
pub mod launch {
    /// The address of the ray generation shader's record.
    pub const RAY_GENERATION: u32 = 0;
    /// The table of miss shaders.
    pub const MISS: u32 = 16;
    /// The table of hit groups.
    pub const HIT: u32 = 40;
    /// The table of callable shaders.
    pub const CALLABLE: u32 = 64;
    /// From a table's address to its stride.
    pub const STRIDE: u32 = 16;
    /// The width, the height and the depth of the launch.
    pub const SIZE: u32 = 88;
    /// The size of it all.
    pub const BYTES: u32 = 104;
}
