//! `OpCooperativeMatrixMulAddKHR`, as products of the size and the formats that the chip has.

use lanefold_hir::{
    Alu, AluBuilder, Builder, Hardware, MatrixProduct, Number, Product, Type as HirType, Value,
    ValueList,
};
use spirv::CooperativeMatrixOperands as Flags;

use super::{Matrix, Share, as_matrix, define, require_full_subgroups, take_matrix};
use crate::budget::check_size;
use crate::error::{Result, ensure, unsupported};
use crate::math::small_float::{self, Rounding};
use crate::math::{integer, packing};
use crate::translate::interface::ShaderInfo;
use crate::translate::reader::{Dest, Reader};
use crate::types::{MatrixUse, Scalar};

/// The high bit of a byte: -128, with a sign.
const BYTE_SIGN: u64 = 0x80;

pub(crate) fn multiply_add(
    r: &mut Reader<'_>,
    b: &mut Builder,
    info: &ShaderInfo,
    dest: Dest,
) -> Result<()> {
    let (x, y, addend) = (take_matrix(r)?, take_matrix(r)?, take_matrix(r)?);
    let flags = Flags::from_bits_retain(r.operands.optional_word().unwrap_or(0));
    let (ty, scalar) = as_matrix(r, dest.ty)?;
    let found = [x.ty, y.ty, addend.ty, ty].map(|it| (it.usage, it.rows, it.columns));
    let (sum, depth) = ((MatrixUse::Accumulator, ty.rows, ty.columns), x.ty.columns);
    let expected = [(MatrixUse::A, ty.rows, depth), (MatrixUse::B, depth, ty.columns), sum, sum];
    ensure!(found == expected, "the sizes or the uses of its matrices do not match");
    if !info.stage.has_workgroups() {
        return Err(unsupported!("a matrix product in a stage without workgroups"));
    }
    require_full_subgroups(r, info)?;

    let number = |scalar: Scalar, signed| {
        scalar.float().or_else(|| Number::integer(scalar.ty, flags.contains(signed)))
    };
    let numbers = [
        number(x.scalar, Flags::MATRIX_A_SIGNED_COMPONENTS_KHR),
        number(y.scalar, Flags::MATRIX_B_SIGNED_COMPONENTS_KHR),
        number(addend.scalar, Flags::MATRIX_C_SIGNED_COMPONENTS_KHR),
        number(scalar, Flags::MATRIX_RESULT_SIGNED_COMPONENTS_KHR),
    ];
    let [first, second, third, result] =
        [x.scalar, y.scalar, addend.scalar, scalar].map(|it| it.times(1));
    let refusal =
        || unsupported!("on this chip, a matrix product {first} × {second} + {third} = {result}");
    let [Some(left), Some(right), Some(sum), Some(result)] = numbers else { return Err(refusal()) };
    let saturates = flags.contains(Flags::SATURATING_ACCUMULATION_KHR);
    let cores = Cores { hardware: r.hardware, factor: Share::of(r, x.ty)?, sum: Share::of(r, ty)? };
    let wanted = Product { a: left, b: right, sum, saturates };
    let elements = match [&x, &y, &addend].map(|it| it.scalar.float().is_some()) {
        [true, true, true] if scalar.float().is_some() => {
            cores.floats(b, wanted, result, [x, y, addend])
        }
        [false, false, false] => cores.integers(b, wanted, result, [x, y, addend]),
        _ => None,
    };
    check_size(b)?;
    define(r, dest, &elements.ok_or_else(refusal)?)
}

/// The matrix cores, at work on one product.
struct Cores<'a> {
    hardware: &'a dyn Hardware,
    factor: Share,
    sum: Share,
}

impl Cores<'_> {
    /// Formats that the chip lacks are widened: the sum to 32 bits, and factors of 8 bits to 16.
    fn floats(
        &self,
        b: &mut Builder,
        wanted: Product,
        result: Number,
        matrices: [Matrix; 3],
    ) -> Option<Vec<Value>> {
        let half = |it: Number| if it.ty() == HirType::B8 { Number::F16 } else { it };
        let own = Some(wanted.sum).filter(|&it| it == result);
        let wide = Some(Number::F32).filter(|_| wanted.sum.ty().max(result.ty()) <= HirType::B32);
        let factors = [[wanted.a, wanted.b], [wanted.a, wanted.b].map(half)].into_iter();
        let mut choices = factors.flat_map(|[x, y]| {
            [own, wide].into_iter().flatten().map(move |it| Product::new(x, y, it))
        });
        let product = choices.find_map(|it| self.instruction(it))?;

        let convert = |b: &mut Builder, from: Number, to: Number, mut elements: Vec<Value>| {
            for x in elements.iter_mut().filter(|_| from != to) {
                let single = small_float::to_single(b, self.hardware, from, *x);
                *x = small_float::from_single(b, self.hardware, to, Rounding::NEAREST, single);
            }
            elements
        };
        let ([x, y, addend], native) = (matrices.map(|it| it.elements), product.product);
        let (x, y) = (convert(b, wanted.a, native.a, x), convert(b, wanted.b, native.b, y));
        let addend = convert(b, wanted.sum, native.sum, addend);
        let sum = self.run(b, product, [&x, &y], addend);
        Some(convert(b, native.sum, result, sum))
    }

    fn integers(
        &self,
        b: &mut Builder,
        wanted: Product,
        result: Number,
        matrices: [Matrix; 3],
    ) -> Option<Vec<Value>> {
        let [x, y, addend] = matrices.map(|it| it.elements);
        let is_word = |it| matches!(it, Number::I32 | Number::U32);
        if !is_word(wanted.sum) || !is_word(result) {
            return None;
        } else if !wanted.saturates {
            return self.wrapping(b, wanted, [x, y], addend);
        }
        // A sum that saturates on the way may end elsewhere than one that saturates once.
        let is_one_step = |it: &MatrixProduct| u32::from(it.depth) >= self.depth();
        if let Some(product) =
            self.instruction(wanted).filter(is_one_step).filter(|_| result == wanted.sum)
        {
            return Some(self.run(b, product, [&x, &y], addend));
        }
        let zeros = vec![b.u32(0); addend.len()];
        let products = self.wrapping(b, wanted, [x, y], zeros)?;
        let add = |(product, addend)| add_saturating(b, product, (addend, wanted.sum), result);
        Some(products.into_iter().zip(addend).map(add).collect())
    }

    /// Where the chip has only signed bytes, an unsigned one is the difference of two of those:
    /// `x = (x - 128) - (-128)`. The product of such differences is multiplied out.
    fn wrapping(
        &self,
        b: &mut Builder,
        wanted: Product,
        [x, y]: [Vec<Value>; 2],
        addend: Vec<Value>,
    ) -> Option<Vec<Value>> {
        if let Some(product) = self.instruction(Product::new(wanted.a, wanted.b, Number::I32)) {
            return Some(self.run(b, product, [&x, &y], addend));
        }
        let product = self.instruction(Product::new(Number::I8, Number::I8, Number::I32))?;
        let mut terms = |number, elements: Vec<Value>| match number {
            Number::I8 => Some(vec![elements]),
            Number::U8 => {
                let bias = b.constant(HirType::B8, BYTE_SIGN);
                let biased = elements.iter().map(|&it| b.binary(Alu::Xor, it, bias)).collect();
                Some(vec![biased, vec![bias; elements.len()]])
            }
            _ => None,
        };
        let (xs, ys) = (terms(wanted.a, x)?, terms(wanted.b, y)?);
        let mut sums = [vec![b.u32(0); addend.len()], addend];
        for (i, x) in xs.iter().enumerate() {
            for (j, y) in ys.iter().enumerate() {
                let sum = &mut sums[usize::from(i == j)];
                *sum = self.run(b, product, [x, y], std::mem::take(sum));
            }
        }
        let [taken, added] = sums;
        Some(added.into_iter().zip(taken).map(|(x, y)| b.binary(Alu::ISub, x, y)).collect())
    }

    fn depth(&self) -> u32 {
        self.factor.run * self.factor.sharers
    }

    fn instruction(&self, product: Product) -> Option<MatrixProduct> {
        let depth = self.hardware.matrix_depth(product, self.depth())? as u8;
        Some(MatrixProduct { product, depth, sums: self.sum.run as u8 })
    }

    /// Multiplies tile by tile, and step by step along the depth. Zeros fill the last step.
    fn run(
        &self,
        b: &mut Builder,
        product: MatrixProduct,
        factors: [&[Value]; 2],
        mut sum: Vec<Value>,
    ) -> Vec<Value> {
        let step = (u32::from(product.depth) / self.factor.sharers) as usize;
        let [rows, columns] = factors.map(|elements| {
            let zero = b.constant(b.type_of(elements[0]), 0);
            let mut words = |elements: &[Value]| {
                let mut padded = ValueList::from_slice(elements);
                padded.resize(step, zero);
                packing::to_words(b, &padded)
            };
            let lines = elements.chunks(self.factor.run as usize);
            Vec::from_iter(lines.map(|line| Vec::from_iter(line.chunks(step).map(&mut words))))
        });
        let tiles = columns.iter().flat_map(|column| rows.iter().map(move |row| (row, column)));
        for (tile, (row, column)) in sum.chunks_mut(self.sum.run as usize).zip(tiles) {
            for (x, y) in row.iter().zip(column) {
                let results = b.multiply_matrices(product, &[&x[..], y, tile].concat());
                tile.copy_from_slice(&results);
            }
        }
        sum
    }
}

/// No product of bytes leaves the range of a signed word.
fn add_saturating(
    b: &mut Builder,
    product: Value,
    (addend, number): (Value, Number),
    result: Number,
) -> Value {
    if [number, result] == [Number::I32; 2] {
        return integer::add_saturating(b, true, addend, product);
    }
    let product = integer::resize(b, HirType::B64, true, product);
    let addend = integer::resize(b, HirType::B64, number == Number::I32, addend);
    let least = if result == Number::I32 { i32::MIN.into() } else { 0_i64 };
    let sum = b.binary(Alu::IAdd, product, addend);
    let sum = b.binary_with(Alu::SMax, sum, least as u64);
    let sum = b.binary_with(Alu::SMin, sum, (least + i64::from(u32::MAX)) as u64);
    b.convert(Alu::Truncate, HirType::B32, sum)
}
