//! Arithmetic that only some chips have: dot products, matrix products and small floats.
//!
//! None of it is ever lowered. A front end asks the [`Hardware`] before it uses any.

use std::fmt::Debug;

use super::types::Type;

/// How the bits of a number are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "these are the usual names")]
pub enum Number {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    E4M3,
    E5M2,
    F16,
    Bf16,
    F32,
    F64,
}

impl Number {
    /// The type that holds it.
    pub const fn ty(self) -> Type {
        match self {
            Self::I8 | Self::U8 | Self::E4M3 | Self::E5M2 => Type::B8,
            Self::I16 | Self::U16 | Self::F16 | Self::Bf16 => Type::B16,
            Self::I32 | Self::U32 | Self::F32 => Type::B32,
            Self::F64 => Type::B64,
        }
    }

    /// The integer of this type, if it has at most 32 bits.
    pub const fn integer(ty: Type, signed: bool) -> Option<Self> {
        let [with_sign, without] = match ty {
            Type::B8 => [Self::I8, Self::U8],
            Type::B16 => [Self::I16, Self::U16],
            Type::B32 => [Self::I32, Self::U32],
            _ => return None,
        };
        Some(if signed { with_sign } else { without })
    }
}

/// The formats in `sum + a × b`. The factors are packed in words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the formula names them")]
pub struct Product {
    pub a: Number,
    pub b: Number,
    pub sum: Number,
    /// Whether an integer sum stops at its limits.
    pub saturates: bool,
}

impl Product {
    /// One that does not saturate.
    pub const fn new(a: Number, b: Number, sum: Number) -> Self {
        Self { a, b, sum, saturates: false }
    }
}

/// A product with 16 rows and 16 columns, whose elements are spread over the wave's lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MatrixProduct {
    /// Its formats.
    pub product: Product,
    /// The columns of A, and the rows of B.
    pub depth: u8,
    /// The elements of the sum that each lane has.
    pub sums: u8,
}

/// Where matrix cores keep their elements. Each *group* of 16 lanes has a lane for each row of A, and for
/// each column of B and of the sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatrixLayout {
    /// Whether each group has the whole of both factors, rather than its share of their depth.
    pub replicates_factors: bool,
    /// Which rows of the sum each group has.
    pub rows: SumRows,
}

/// How the rows of a sum are dealt out to the groups of lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SumRows {
    /// Each group takes its share in one run.
    Consecutive,
    /// The groups take a row each, in turn.
    Interleaved,
    /// Four groups take a run each, in the order 0, 2, 1, 3.
    MiddleSwapped,
}

/// What a chip can compute. The defaults are for one that has none of it.
pub trait Hardware: Debug {
    /// The layout of a product with factors of this type, if there are matrix cores.
    fn matrix_layout(&self, _factor: Type) -> Option<MatrixLayout> {
        None
    }

    /// The depth of the instruction that best serves a product of this `depth`.
    fn matrix_depth(&self, _: Product, _depth: u32) -> Option<u32> {
        None
    }

    /// Whether there is an [`Op::Dot`](super::Op::Dot) of these formats.
    fn has_dot(&self, _: Product) -> bool {
        false
    }

    /// Whether there is an [`Op::Widen`](super::Op::Widen) from this format.
    fn widens(&self, _: Number) -> bool {
        false
    }

    /// Whether there is an [`Op::Narrow`](super::Op::Narrow) to it.
    fn narrows(&self, _: Number) -> bool {
        false
    }
}

impl Hardware for () {}
