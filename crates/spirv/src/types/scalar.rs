//! Scalar types, and the shapes of scalars and vectors.

use std::fmt;

use lanefold_hir as hir;

use crate::error::{Result, ensure};

/// A boolean or a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Scalar {
    pub(crate) base_type: BaseType,
    pub(crate) ty: hir::Type,
}

/// How the bits of a scalar are read. Instructions, not types, tell signed from unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum BaseType {
    Bool,
    Int,
    Float,
}

/// A scalar, or a vector of `len` of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    pub(crate) scalar: Scalar,
    pub(crate) len: u8,
}

/// The type that a scalar has in memory, where a boolean is a word.
#[inline]
pub(crate) fn stored_type(ty: hir::Type) -> hir::Type {
    if ty == hir::Type::Bool { hir::Type::B32 } else { ty }
}

impl Scalar {
    pub(crate) const BOOL: Self = Self { base_type: BaseType::Bool, ty: hir::Type::Bool };
    pub(crate) const INT: Self = Self { base_type: BaseType::Int, ty: hir::Type::B32 };
    pub(crate) const LONG: Self = Self { base_type: BaseType::Int, ty: hir::Type::B64 };
    pub(crate) const FLOAT: Self = Self { base_type: BaseType::Float, ty: hir::Type::B32 };
    pub(crate) const DOUBLE: Self = Self { base_type: BaseType::Float, ty: hir::Type::B64 };

    /// The shape with `len` of these.
    #[inline]
    pub(crate) const fn times(self, len: usize) -> Shape {
        Shape { scalar: self, len: len as u8 }
    }
}

impl Shape {
    #[inline]
    pub(crate) fn len(self) -> usize {
        self.len.into()
    }

    #[inline]
    pub(crate) fn with_len(self, len: usize) -> Self {
        self.scalar.times(len)
    }
}

impl fmt::Display for BaseType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bool => "bool",
            Self::Int => "int",
            Self::Float => "float",
        })
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.scalar.base_type)?;
        if self.scalar.base_type != BaseType::Bool {
            write!(f, "{}", self.scalar.ty.bits())?;
        }
        if self.len > 1 {
            write!(f, "x{}", self.len)?;
        }
        Ok(())
    }
}

/// Checks the base type of a result.
#[inline]
pub(crate) fn expect_base_type(shape: Shape, base_type: BaseType) -> Result<()> {
    ensure!(shape.scalar.base_type == base_type, "its result is {shape}, but must be {base_type}");
    Ok(())
}
