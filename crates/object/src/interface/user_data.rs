//! What a driver passes in user SGPRs.

use serde::{Deserialize, Serialize};

/// One item of user data, and where the shader finds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct UserSgpr {
    /// The first SGPR.
    pub register: u32,
    /// What the launcher puts there.
    pub content: UserData,
}

/// What a launcher can be asked to load into SGPRs. Addresses have 64 bits, low word first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum UserData {
    /// The swizzled buffer descriptor of scratch memory: HSA's private segment buffer.
    ScratchDescriptor,
    /// The address of scratch memory: HSA's flat scratch init. Foreign kernels for GFX7 and GFX8
    /// expect an offset and a size here instead.
    ScratchAddress,
    /// The address of the descriptor set with this number.
    DescriptorSet(u32),
    /// The address of an array of descriptor-set addresses, indexed by set number.
    DescriptorSetTable,
    /// The address of the descriptors of all dynamic buffers, their dynamic offsets applied.
    DynamicBuffers,
    /// The address of the push constants.
    PushConstants,
    /// The four bytes of push constants at this byte offset.
    PushConstantWord(u32),
    /// The number of workgroups dispatched along this axis, 0 being X.
    WorkgroupCount(u32),
    /// The address of an array of buffer descriptors, indexed by vertex binding.
    VertexBuffers,
    /// The draw's first vertex, or its vertex offset if it is indexed.
    BaseVertex,
    /// The draw's first instance.
    BaseInstance,
    /// The index of the draw within a multi-draw.
    DrawIndex,
    /// The index of the view being rendered.
    ViewIndex,
    /// The buffer descriptor of the attribute ring.
    AttributeRing,
    /// The address of the sample positions: two floats from 0 to 1 for each sample.
    SamplePositions,
    /// The address of the HSA dispatch packet.
    DispatchPacket,
    /// The address of the HSA queue.
    Queue,
    /// The address of the HSA argument block.
    Arguments,
    /// The 64-bit HSA dispatch id.
    DispatchId,
    /// The bytes of scratch that each lane has.
    ScratchSize,
    /// A register that is counted among the user SGPRs, but may hold anything.
    Padding,
    /// The address of an array of buffer descriptors, one for each [`Ring`](crate::Ring).
    Rings,
    /// The vertices of the draw's primitives in bits 0 and 1, and in bit 2 whether the last provokes.
    PrimitiveState,
    /// The address of the counters of transform feedback under NGG.
    StreamoutCounters,
    /// The entry of the task rings: a task shader's first, or the one that launched a mesh shader.
    /// The command processor writes it.
    TaskRingEntry,
    /// The address of the ring of task payloads.
    TaskPayloadRing,
    /// The address of the [description](crate::rays::launch) of a launch of rays.
    RayLaunch,
    /// The address of the descriptor heap that holds all but samplers.
    ResourceHeap,
    /// The address of the heap of samplers.
    SamplerHeap,
}

impl UserData {
    /// The number of SGPRs that it fills.
    pub fn dwords(self) -> u32 {
        match self {
            Self::ScratchDescriptor | Self::AttributeRing => 4,
            Self::PushConstantWord(_)
            | Self::WorkgroupCount(_)
            | Self::BaseVertex
            | Self::BaseInstance
            | Self::DrawIndex
            | Self::ViewIndex
            | Self::ScratchSize
            | Self::PrimitiveState
            | Self::TaskRingEntry
            | Self::Padding => 1,
            _ => 2,
        }
    }
}
