//! The kinds of type, as the `OpType` instructions declare them.

use lanefold_hir::{self as hir, ImageShape};
use spirv::StorageClass;

use super::{Scalar, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Void,
    Function,
    Scalar {
        scalar: Scalar,
        signed: bool,
    },
    Vector {
        element: Type,
        len: u32,
    },
    Matrix {
        column: Type,
        columns: u32,
    },
    /// A runtime array has no length.
    Array {
        element: Type,
        len: Option<u32>,
    },
    Struct {
        first_member: u32,
        members: u32,
    },
    /// The pointee is missing between a forward declaration and its definition.
    Pointer {
        storage: StorageClass,
        pointee: Option<Type>,
    },
    CooperativeMatrix(CooperativeMatrix),
    Image(ImageType),
    Sampler,
    SampledImage(ImageType),
    AccelerationStructure,
    RayQuery,
    /// The descriptor of a buffer, in a heap.
    Buffer,
    /// What an untyped pointer points to.
    Untyped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ImageType {
    pub(crate) shape: ImageShape,
    pub(crate) texel: Scalar,
    pub(crate) signed: bool,
    pub(crate) usage: ImageUsage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ImageUsage {
    Sampled,
    Storage,
    Attachment,
}

/// A matrix of which each lane of a subgroup has a share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CooperativeMatrix {
    pub(crate) element: Type,
    pub(crate) rows: u16,
    pub(crate) columns: u16,
    pub(crate) usage: MatrixUse,
    /// The elements of a lane.
    pub(crate) len: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum MatrixUse {
    A,
    B,
    Accumulator,
}

impl Kind {
    /// The element and the length of a vector, matrix or array.
    #[inline]
    pub(crate) fn elements(self) -> Option<(Type, Option<u32>)> {
        match self {
            Self::Vector { element, len } => Some((element, Some(len))),
            Self::Matrix { column, columns } => Some((column, Some(columns))),
            Self::Array { element, len } => Some((element, len)),
            Self::CooperativeMatrix(it) => Some((it.element, Some(it.len.into()))),
            _ => None,
        }
    }

    /// The scalars that stand for a value that is not a composite.
    ///
    /// An image or a sampler is a *handle*: the number of its binding and its index there. A logical
    /// pointer is a handle and an offset. A physical one is its address, and so is an acceleration
    /// structure.
    #[inline]
    pub(crate) fn scalar_types(self) -> &'static [hir::Type] {
        use hir::Type::*;
        match self {
            Self::Scalar { scalar, .. } => match scalar.ty {
                Bool => &[Bool],
                B8 => &[B8],
                B16 => &[B16],
                B64 => &[B64],
                _ => &[B32],
            },
            Self::Pointer { storage: StorageClass::PhysicalStorageBuffer, .. } => &[B64],
            Self::AccelerationStructure => &[B64],
            Self::Pointer { .. } => &[B32; 3],
            Self::Image(_) | Self::Sampler => &[B32; 2],
            Self::SampledImage(_) => &[B32; 4],
            _ => &[],
        }
    }
}
