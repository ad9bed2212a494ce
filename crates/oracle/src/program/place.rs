//! Places (lvalues): the variables of a program, and the members of its interface blocks.

use spirv::{Decoration, StorageClass};

use super::layout::Layout;
use super::shape::{Pointer, Shape};

/// How many descriptors each array of them has.
pub(super) const DESCRIPTORS: u32 = 2;

#[derive(Clone, Debug)]
pub(super) struct Place {
    pub(super) storage: Storage,
    pub(super) shape: Shape,
    /// It counts only in a block.
    pub(super) layout: Layout,
    /// `Coherent` or `Volatile`, in a buffer that is written.
    pub(super) qualifier: Option<Decoration>,
    /// What it holds at first.
    pub(super) contents: Contents,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Contents {
    Undef,
    Zero,
    Seeded(u64),
}

/// Where a place lies. Some kinds of storage have one copy of it for each *owner*.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Storage {
    /// In the function with this index.
    Local(usize),
    Private,
    /// At this location.
    Output(u32),
    /// In a storage buffer, with a copy for each invocation.
    Ssbo,
    /// Likewise, but at a device address.
    DeviceAddress,
    /// With a copy for each invocation of the workgroup.
    Workgroup,
    /// In an array of storage buffers that are only read, with a copy in each.
    ReadOnlySsbos,
    /// At a device address, with as many copies as there are of those buffers. It is only read.
    ReadOnlyAddress,
    Uniform,
    PushConstants,
}

impl Place {
    /// The type of a pointer to one copy of it.
    pub(super) fn pointer(&self) -> Pointer {
        let layout = self.storage.is_block().then_some(self.layout);
        Pointer {
            class: self.storage.class(),
            layout,
            pointee: self.shape.clone(),
            is_in_matrix: false,
        }
    }
}

impl Storage {
    pub(super) fn class(self) -> StorageClass {
        match self {
            Self::Local(_) => StorageClass::Function,
            Self::Private => StorageClass::Private,
            Self::Output(_) => StorageClass::Output,
            Self::Ssbo | Self::ReadOnlySsbos => StorageClass::StorageBuffer,
            Self::DeviceAddress | Self::ReadOnlyAddress => StorageClass::PhysicalStorageBuffer,
            Self::Workgroup => StorageClass::Workgroup,
            Self::Uniform => StorageClass::Uniform,
            Self::PushConstants => StorageClass::PushConstant,
        }
    }

    pub(super) fn is_block(self) -> bool {
        !matches!(self, Self::Local(_) | Self::Private | Self::Output(_) | Self::Workgroup)
    }

    pub(super) fn is_writable(self) -> bool {
        !matches!(
            self,
            Self::ReadOnlySsbos | Self::ReadOnlyAddress | Self::Uniform | Self::PushConstants
        )
    }

    /// Whether invocations can reach each other's copies.
    pub(super) fn is_shared(self) -> bool {
        matches!(self, Self::Ssbo | Self::DeviceAddress | Self::Workgroup)
    }

    pub(super) fn has_owners(self) -> bool {
        self.is_shared() || matches!(self, Self::ReadOnlySsbos | Self::ReadOnlyAddress)
    }
}
