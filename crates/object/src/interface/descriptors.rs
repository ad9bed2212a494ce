//! Where descriptors lie in memory.

use serde::{Deserialize, Serialize};

/// What a binding holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DescriptorKind {
    /// A uniform or storage buffer.
    Buffer,
    /// A buffer with a dynamic offset. Its descriptor lies outside the set, behind
    /// [`UserData::DynamicBuffers`](crate::UserData::DynamicBuffers).
    DynamicBuffer,
    /// A uniform or storage texel buffer.
    TexelBuffer,
    /// A sampled image, a storage image or an input attachment.
    Image,
    /// A sampler.
    Sampler,
    /// An image descriptor, followed by a sampler descriptor.
    CombinedImageSampler,
    /// In each element, the descriptor of a buffer, a texel buffer, an image or a sampler, at its
    /// start. This is Vulkan's mutable descriptor type.
    Mutable,
    /// The address of an acceleration structure, in the first 8 of 16 bytes.
    AccelerationStructure,
}

impl DescriptorKind {
    /// The size of one descriptor.
    pub fn bytes(self) -> u32 {
        match self {
            Self::Buffer | Self::DynamicBuffer | Self::TexelBuffer | Self::Sampler => 16,
            Self::AccelerationStructure => 16,
            Self::Image | Self::Mutable => 32,
            Self::CombinedImageSampler => 48,
        }
    }
}

/// One binding of a descriptor set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Binding {
    /// Its number.
    pub binding: u32,
    /// What it holds.
    pub kind: DescriptorKind,
    /// How many descriptors it holds at most.
    pub count: u32,
    /// The byte offset of the first, in the set or among the dynamic buffers. A multiple of 4.
    pub offset: u32,
    /// The bytes from one descriptor to the next. A multiple of 4.
    pub stride: u32,
}

impl Binding {
    /// `count` descriptors side by side, from `offset` on.
    pub fn new(binding: u32, kind: DescriptorKind, count: u32, offset: u32) -> Self {
        Self { binding, kind, count, offset, stride: kind.bytes() }
    }

    /// The offset just past its last descriptor.
    pub fn end(&self) -> u32 {
        self.offset.saturating_add(self.count.saturating_mul(self.stride))
    }
}

/// The layout of one descriptor set.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SetLayout {
    /// The set's number.
    pub set: u32,
    /// Its bindings.
    pub bindings: Vec<Binding>,
}

impl SetLayout {
    /// The set numbered `set`, with these bindings.
    pub fn new(set: u32, bindings: impl IntoIterator<Item = Binding>) -> Self {
        Self { set, bindings: bindings.into_iter().collect() }
    }

    /// The binding with this number.
    pub fn binding(&self, number: u32) -> Option<&Binding> {
        self.bindings.iter().find(|binding| binding.binding == number)
    }

    /// The memory that the set takes, which leaves out its dynamic buffers.
    pub fn bytes(&self) -> u32 {
        let resident = self.bindings.iter().filter(|it| it.kind != DescriptorKind::DynamicBuffer);
        resident.map(Binding::end).max().unwrap_or(0)
    }
}
