//! The products that matrix cores and dot instructions compute.

use self::Number::*;
use crate::tables::Opcode::{self, *};
use crate::target::{Feature, Target};

/// The format of a factor or a sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Number {
    /// A 4-bit integer.
    I4,
    /// An 8-bit integer. MFMA gives it a sign; WMMA does if its `neg_lo` bit is set.
    I8,
    /// A 32-bit integer.
    I32,
    /// An 8-bit float with four bits of exponent. See [`Feature::OcpFloat8`].
    Fp8,
    /// An 8-bit float with five.
    Bf8,
    /// A half-precision float.
    F16,
    /// The high half of a single-precision float.
    Bf16,
    /// A single-precision float of whose fraction only ten bits count.
    Xf32,
    /// A single-precision float.
    F32,
    /// A double-precision float.
    F64,
}

impl Number {
    /// The bits that it takes.
    pub const fn bits(self) -> u32 {
        match self {
            I4 => 4,
            I8 | Fp8 | Bf8 => 8,
            F16 | Bf16 => 16,
            I32 | Xf32 | F32 => 32,
            F64 => 64,
        }
    }
}

/// A dense matrix instruction: `D = A × B + C`, for each of its blocks.
///
/// ```
/// use lanefold_isa::{Number, Opcode};
///
/// let shape = Opcode::v_mfma_f32_32x32x8f16.matrix_shape().unwrap();
/// assert_eq!((shape.size, shape.depth, shape.sum), (32, 8, Number::F32));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MatrixShape {
    /// M and N: the rows and the columns of C and D.
    pub size: u32,
    /// K: the columns of A, and the rows of B.
    pub depth: u32,
    /// How many independent products it computes.
    pub blocks: u32,
    /// The elements of A and of B.
    pub factors: [Number; 2],
    /// The elements of C and D.
    pub sum: Number,
}

macro_rules! shapes {
    ($($sum:ident += $a:ident * $b:ident { $($opcode:ident: $size:literal $depth:literal $blocks:literal,)* })*) => {
        impl Opcode {
            /// What it computes, if it is a dense WMMA or MFMA instruction whose formats are fixed.
            pub const fn matrix_shape(self) -> Option<MatrixShape> {
                match self {
                    $($($opcode => Some(MatrixShape {
                        size: $size,
                        depth: $depth,
                        blocks: $blocks,
                        factors: [$a, $b],
                        sum: $sum,
                    }),)*)*
                    _ => None,
                }
            }

            /// Every operation that has a [`matrix_shape`](Self::matrix_shape), with that.
            pub fn matrix_products() -> impl Iterator<Item = (Self, MatrixShape)> + Clone {
                [$($($opcode,)*)*].into_iter().filter_map(|it| Some((it, it.matrix_shape()?)))
            }
        }
    };
}

// The size, the depth and the blocks of each.
shapes! {
    F64 += F64 * F64 { v_mfma_f64_4x4x4f64: 4 4 4, v_mfma_f64_16x16x4f64: 16 4 1, }
    F32 += F32 * F32 {
        v_mfma_f32_4x4x1f32: 4 1 16, v_mfma_f32_16x16x1f32: 16 1 4, v_mfma_f32_32x32x1f32: 32 1 2,
        v_mfma_f32_16x16x4f32: 16 4 1, v_mfma_f32_32x32x2f32: 32 2 1,
    }
    F32 += Xf32 * Xf32 { v_mfma_f32_16x16x8_xf32: 16 8 1, v_mfma_f32_32x32x4_xf32: 32 4 1, }
    F32 += F16 * F16 {
        v_wmma_f32_16x16x16_f16: 16 16 1,
        v_mfma_f32_4x4x4f16: 4 4 16, v_mfma_f32_16x16x4f16: 16 4 4, v_mfma_f32_32x32x4f16: 32 4 2,
        v_mfma_f32_16x16x16f16: 16 16 1, v_mfma_f32_32x32x8f16: 32 8 1,
        v_mfma_f32_16x16x32f16: 16 32 1, v_mfma_f32_32x32x16f16: 32 16 1,
    }
    F16 += F16 * F16 { v_wmma_f16_16x16x16_f16: 16 16 1, }
    F32 += Bf16 * Bf16 {
        v_wmma_f32_16x16x16_bf16: 16 16 1,
        v_mfma_f32_4x4x2bf16: 4 2 16, v_mfma_f32_16x16x2bf16: 16 2 4, v_mfma_f32_32x32x2bf16: 32 2 2,
        v_mfma_f32_16x16x8bf16: 16 8 1, v_mfma_f32_32x32x4bf16: 32 4 1,
        v_mfma_f32_4x4x4bf16_1k: 4 4 16, v_mfma_f32_16x16x4bf16_1k: 16 4 4,
        v_mfma_f32_32x32x4bf16_1k: 32 4 2,
        v_mfma_f32_16x16x16bf16_1k: 16 16 1, v_mfma_f32_32x32x8bf16_1k: 32 8 1,
        v_mfma_f32_16x16x32bf16_1k: 16 32 1, v_mfma_f32_32x32x16bf16_1k: 32 16 1,
    }
    Bf16 += Bf16 * Bf16 { v_wmma_bf16_16x16x16_bf16: 16 16 1, }
    F32 += Fp8 * Fp8 {
        v_wmma_f32_16x16x16_fp8_fp8: 16 16 1,
        v_mfma_f32_16x16x32_fp8_fp8: 16 32 1, v_mfma_f32_32x32x16_fp8_fp8: 32 16 1,
    }
    F32 += Fp8 * Bf8 {
        v_wmma_f32_16x16x16_fp8_bf8: 16 16 1,
        v_mfma_f32_16x16x32_fp8_bf8: 16 32 1, v_mfma_f32_32x32x16_fp8_bf8: 32 16 1,
    }
    F32 += Bf8 * Fp8 {
        v_wmma_f32_16x16x16_bf8_fp8: 16 16 1,
        v_mfma_f32_16x16x32_bf8_fp8: 16 32 1, v_mfma_f32_32x32x16_bf8_fp8: 32 16 1,
    }
    F32 += Bf8 * Bf8 {
        v_wmma_f32_16x16x16_bf8_bf8: 16 16 1,
        v_mfma_f32_16x16x32_bf8_bf8: 16 32 1, v_mfma_f32_32x32x16_bf8_bf8: 32 16 1,
    }
    I32 += I8 * I8 {
        v_wmma_i32_16x16x16_iu8: 16 16 1,
        v_mfma_i32_4x4x4i8: 4 4 16, v_mfma_i32_16x16x4i8: 16 4 4, v_mfma_i32_32x32x4i8: 32 4 2,
        v_mfma_i32_16x16x16i8: 16 16 1, v_mfma_i32_32x32x8i8: 32 8 1,
        v_mfma_i32_16x16x32i8: 16 32 1, v_mfma_i32_32x32x16i8: 32 16 1,
        v_mfma_i32_16x16x64i8: 16 64 1, v_mfma_i32_32x32x32i8: 32 32 1,
    }
    I32 += I4 * I4 { v_wmma_i32_16x16x16_iu4: 16 16 1, v_wmma_i32_16x16x32_iu4: 16 32 1, }
}

impl MatrixShape {
    /// The passes, of four cycles each, that an MFMA instruction of this shape takes.
    pub fn passes(self, target: Target) -> u32 {
        let is_twice_as_fast =
            target.has(Feature::FastMatrices) && self.blocks == 1 && self.factors[0] != F32;
        match (self.size, self.sum) {
            (4, F64) => 4,
            (_, F64) if target.has(Feature::SlowDoubleMatrices) => 16,
            (_, F64) => 8,
            (size, _) if is_twice_as_fast => size / 4,
            (size, _) => size / 2,
        }
    }
}
