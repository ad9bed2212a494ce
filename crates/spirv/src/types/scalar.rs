//! Scalar types, and the shapes of scalars and vectors.

use std::fmt;

use lanefold_hir::{self as hir, Number};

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
    /// These floats can be converted and multiplied as matrices, but have no arithmetic.
    Bfloat,
    E4M3,
    E5M2,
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

impl Scalar {
    /// Its format, if it is a float of any encoding.
    pub(crate) fn float(self) -> Option<Number> {
        Some(match (self.base_type, self.ty) {
            (BaseType::Bool | BaseType::Int, _) => return None,
            (BaseType::Float, hir::Type::B16) => Number::F16,
            (BaseType::Float, hir::Type::B64) => Number::F64,
            (BaseType::Float, _) => Number::F32,
            (BaseType::Bfloat, _) => Number::Bf16,
            (BaseType::E4M3, _) => Number::E4M3,
            (BaseType::E5M2, _) => Number::E5M2,
        })
    }

    /// Its format, if it is a float that has no arithmetic.
    pub(crate) fn small_float(self) -> Option<Number> {
        self.float().filter(|_| self.base_type != BaseType::Float)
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
            Self::Bfloat => "bfloat",
            Self::E4M3 => "E4M3 float",
            Self::E5M2 => "E5M2 float",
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
