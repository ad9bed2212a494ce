//! Which instruction computes a product or a conversion, for the front end and for selection alike.

use lanefold_hir::{self as hir, MatrixLayout, Number, Product, SumRows, Type};
use lanefold_isa::Opcode::{self, *};
use lanefold_isa::{self as isa, Feature, Isa, WaveSize};

/// The rows and columns of the matrix products that are selected.
const MATRIX_SIZE: u32 = 16;

/// The matrix cores, dot products and conversions of an instruction set.
#[derive(Clone, Copy, Debug)]
pub struct Hardware(pub Isa);

impl Hardware {
    /// Each instruction for `product`, with its depth.
    pub(crate) fn matrix_opcodes(self, product: Product) -> impl Iterator<Item = (Opcode, u32)> {
        let Product { a, b, sum, saturates } = product;
        let wanted = [a, b, sum].map(|it| self.format(it));
        let is_plain = !saturates && a != Number::U8 && b != Number::U8;
        Opcode::matrix_products().filter_map(move |(opcode, shape)| {
            let fits = [shape.factors[0], shape.factors[1], shape.sum].map(Some) == wanted
                && (shape.size, shape.blocks) == (MATRIX_SIZE, 1)
                && (is_plain || opcode.is_wave_matrix());
            (fits && self.0.has(opcode)).then_some((opcode, shape.depth))
        })
    }

    pub(crate) fn dot_opcode(self, Product { a, b, sum, .. }: Product) -> Option<Opcode> {
        use Number::*;
        let opcodes: &[_] = match (a, b, sum) {
            (U8, U8, U32) => &[v_dot4_u32_u8],
            (I8, I8, I32) => &[v_dot4_i32_iu8, v_dot4_i32_i8],
            (I8, U8, I32) => &[v_dot4_i32_iu8],
            (U16, U16, U32) => &[v_dot2_u32_u16],
            (I16, I16, I32) => &[v_dot2_i32_i16],
            (F16, F16, F32) => &[v_dot2_f32_f16],
            (Bf16, Bf16, F32) => &[v_dot2_f32_bf16],
            _ => &[],
        };
        opcodes.iter().copied().find(|&opcode| self.0.has(opcode))
    }

    pub(crate) fn widening_opcode(self, from: Number) -> Option<Opcode> {
        match self.format(from)? {
            isa::Number::Fp8 => Some(v_cvt_f32_fp8),
            isa::Number::Bf8 => Some(v_cvt_f32_bf8),
            _ => None,
        }
    }

    /// It converts two floats, and packs them.
    pub(crate) fn narrowing_opcode(self, to: Number) -> Option<Opcode> {
        match self.format(to)? {
            isa::Number::Fp8 => Some(v_cvt_pk_fp8_f32),
            isa::Number::Bf8 => Some(v_cvt_pk_bf8_f32),
            isa::Number::Bf16 => Some(v_cvt_pk_bf16_f32).filter(|&it| self.0.has(it)),
            _ => None,
        }
    }

    fn format(self, number: Number) -> Option<isa::Number> {
        let has_float8 = self.0.target().has(Feature::OcpFloat8);
        Some(match number {
            Number::I8 | Number::U8 => isa::Number::I8,
            Number::I32 => isa::Number::I32,
            Number::E4M3 if has_float8 => isa::Number::Fp8,
            Number::E5M2 if has_float8 => isa::Number::Bf8,
            Number::F16 => isa::Number::F16,
            Number::Bf16 => isa::Number::Bf16,
            Number::F32 => isa::Number::F32,
            Number::F64 => isa::Number::F64,
            Number::I16 | Number::U16 | Number::U32 | Number::E4M3 | Number::E5M2 => return None,
        })
    }
}

impl hir::Hardware for Hardware {
    fn matrix_layout(&self, factor: Type) -> Option<MatrixLayout> {
        let has = |feature| self.0.target().has(feature);
        let rows = match self.0.wave() {
            _ if has(Feature::Accumulators) && factor == Type::B64 => SumRows::Interleaved,
            _ if has(Feature::Accumulators) => SumRows::Consecutive,
            _ if !has(Feature::WaveMatrices) => return None,
            _ if has(Feature::ReplicatedFactors) => SumRows::Interleaved,
            WaveSize::Wave32 => SumRows::Consecutive,
            WaveSize::Wave64 => SumRows::MiddleSwapped,
        };
        Some(MatrixLayout { replicates_factors: has(Feature::ReplicatedFactors), rows })
    }

    fn matrix_depth(&self, product: Product, depth: u32) -> Option<u32> {
        let depths = self.matrix_opcodes(product).map(|(_, depth)| depth);
        depths.min_by_key(|&own| (depth.div_ceil(own), own))
    }

    fn has_dot(&self, product: Product) -> bool {
        self.dot_opcode(product).is_some()
    }

    fn widens(&self, from: Number) -> bool {
        self.widening_opcode(from).is_some()
    }

    fn narrows(&self, to: Number) -> bool {
        self.narrowing_opcode(to).is_some()
    }
}
