//! Matrix products: WMMA and MFMA. They compute every lane, whatever exec is.
//!
//! The sources are unpacked to a row of lanes for each element that a lane has. Each row of the
//! result is then a sum, along the depth, of one element of A times a run of lanes of B. The
//! manuals leave the order and the rounding of a float sum open. Here each step rounds once, to a
//! single or a double.

mod layout;

use lanefold_isa::{Instruction, Isa, MatrixShape, Modifier, Number, Operand, Role, Type};
use multiversion::multiversion;

use super::source::has_bit;
use crate::float::{Float8, bfloat, half};
use crate::operand::{Value, register};
use crate::wave::{Lanes, MAX_LANES, Wave};
use layout::Layout;

/// For each element that a lane has, its value in each lane.
type Elements<T> = [[T; MAX_LANES]];

pub(crate) struct Matrix {
    shape: MatrixShape,
    layout: Layout,
    /// A, B and C.
    sources: [Source; 3],
    /// D. It is packed as C is.
    result: usize,
    saturates: bool,
}

/// Where the elements of a matrix lie in each lane.
#[derive(Clone, Copy)]
struct Source {
    value: Value,
    number: Number,
    float8: &'static [f32; 256],
    is_signed: bool,
    /// The bit at which the first element starts, and the bits from one to the next.
    start: u32,
    stride: u32,
    /// The sign bits of each register that modifiers clear, and those that they flip.
    cleared: u32,
    flipped: u32,
}

impl Matrix {
    pub(super) fn new(isa: Isa, instruction: &Instruction) -> Option<Self> {
        let shape = instruction.opcode().matrix_shape()?;
        let layout = Layout::new(isa, instruction, shape);
        let numbers = [shape.factors[0], shape.factors[1], shape.sum];
        let mut sources =
            [0, 1, 2].map(|index| Source::new(isa, instruction, index, numbers[index]));
        if layout.has_register_for_each_sum && shape.sum.bits() < u32::BITS {
            sources[2].stride = u32::BITS;
            sources[2].start = u16::BITS * u32::from(has_bit(instruction, Modifier::OpSel, 2));
        }
        let (result, saturates) =
            (register(instruction, Role::Dst)?, instruction.has(Modifier::Clamp));
        Some(Self { shape, layout, sources, result, saturates })
    }

    pub(super) fn execute(&self, wave: &mut Wave) {
        execute(self, wave);
    }

    #[inline(always)]
    fn run<T: Element>(&self, wave: &mut Wave, finish: impl Fn(T, T) -> T) {
        let (factors, sums) = (self.layout.factors, self.layout.sums);
        let mut rows = vec![[T::default(); MAX_LANES]; 2 * factors + sums];
        let (a, rest) = rows.split_at_mut(factors);
        let (b, c) = rest.split_at_mut(factors);
        self.sources[0].unpack(wave, a);
        self.sources[1].unpack(wave, b);
        self.layout.swizzle(b);

        self.sources[2].unpack(wave, c);
        match self.shape.size {
            4 => self.multiply::<T, 4>([a, b], c, finish),
            16 => self.multiply::<T, 16>([a, b], c, finish),
            _ => self.multiply::<T, 32>([a, b], c, finish),
        }
        self.sources[2].pack(c, &mut wave.vgprs[self.result..]);
    }

    /// Adds the product to `sums`. Integers add it as a whole, by `finish`.
    #[inline(always)]
    fn multiply<T: Element, const SIZE: usize>(
        &self,
        [a, b]: [&Elements<T>; 2],
        sums: &mut Elements<T>,
        finish: impl Fn(T, T) -> T,
    ) {
        for (sums, lines) in sums.iter_mut().zip(self.layout.lines.chunks(self.layout.groups)) {
            for (sums, line) in sums.as_chunks_mut::<SIZE>().0.iter_mut().zip(lines) {
                let mut row = if T::IS_EXACT { [T::default(); SIZE] } else { *sums };
                for offset in self.layout.sharers() {
                    for (a, b) in a.iter().zip(b) {
                        let (a, b) = (a[line.a + offset], &b[line.b + offset..][..SIZE]);
                        row.iter_mut().zip(b).for_each(|(sum, &b)| *sum = sum.plus_product(a, b));
                    }
                }
                sums.iter_mut().zip(row).for_each(|(sum, row)| *sum = finish(*sum, row));
            }
        }
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn execute(product: &Matrix, wave: &mut Wave) {
    match product.shape.sum {
        Number::I32 if product.saturates => product.run(wave, i32::saturating_add),
        Number::I32 => product.run(wave, i32::wrapping_add),
        Number::F64 => product.run::<f64>(wave, |_, sum| sum),
        _ => product.run::<f32>(wave, |_, sum| sum),
    }
}

impl Source {
    fn new(isa: Isa, instruction: &Instruction, index: usize, number: Number) -> Self {
        let operand = instruction.operand([Role::Src0, Role::Src1, Role::Src2][index]);
        let value = match (number, operand.unwrap_or(Operand::Off)) {
            (Number::F64, operand) => Value::new(operand, Type::F64),
            (_, operand) => Value::new(operand, Type::I32),
        };
        let has = |modifier| has_bit(instruction, modifier, index);
        let [low, high] = [Modifier::NegLo, Modifier::NegHi].map(|it| u32::from(has(it)));
        let signs = if number.bits() == 16 { 0x8000_8000 } else { 1 << 31 };
        let (cleared, flipped) = match number {
            Number::I4 | Number::I8 | Number::I32 | Number::Fp8 | Number::Bf8 => (0, 0),
            Number::F64 => (0, signs * u32::from(has(Modifier::MatrixNeg))),
            _ if index == 2 => (signs * high, signs * low),
            _ => (0, low << 15 | high << 31),
        };
        Self {
            value,

            number,
            float8: Float8::of(number, isa.target()).values(),
            is_signed: instruction.opcode().is_mfma() || low != 0,
            start: 0,
            stride: number.bits(),
            cleared,
            flipped,
        }
    }

    #[inline(always)]
    fn unpack<T: Element>(&self, wave: &Wave, elements: &mut Elements<T>) {
        for (index, element) in (0..).zip(elements) {
            let bit = self.start + index * self.stride;
            let dword = |offset: u32| match self.value {
                Value::Vector(first) => wave.vgprs[first + (bit / u32::BITS + offset) as usize],
                uniform => {
                    [self.spread(
                        (uniform.read(wave, 0, self.number == Number::F64) >> (32 * offset)) as u32,
                    ); MAX_LANES]
                }
            };
            let high = dword((self.number == Number::F64).into())
                .map(|it| it & !self.cleared ^ self.flipped);
            T::unpack(self, element, high.map(|it| it >> (bit % u32::BITS)), || dword(0));
        }
    }

    /// The register that a constant stands for. A float constant is a single, whatever the sums are.
    fn spread(&self, bits: u32) -> u32 {
        match self.number {
            Number::F16 if bits > u16::MAX.into() => half::narrow(f32::from_bits(bits)) * 0x1_0001,
            Number::Bf16 if bits > u16::MAX.into() => (bits >> u16::BITS) * 0x1_0001,
            Number::F16 | Number::Bf16 => bits * 0x1_0001,
            _ => bits,
        }
    }

    #[inline(always)]
    fn pack<T: Element>(&self, elements: &Elements<T>, registers: &mut [Lanes]) {
        for (index, element) in (0..).zip(elements) {
            let bit = self.start + index * self.stride;
            T::pack(
                self.number,
                element,
                &mut registers[(bit / u32::BITS) as usize..],
                bit % u32::BITS,
            );
        }
    }
}

/// What a product is computed in.
trait Element: Copy + Default {
    const IS_EXACT: bool = false;

    fn plus_product(self, a: Self, b: Self) -> Self;

    /// Reads the low end of `bits`. For a double those are its high half.
    fn unpack(source: &Source, into: &mut [Self; MAX_LANES], bits: Lanes, low: impl Fn() -> Lanes);

    fn pack(number: Number, element: &[Self; MAX_LANES], registers: &mut [Lanes], shift: u32);
}

#[inline(always)]
fn convert<T>(into: &mut [T; MAX_LANES], bits: Lanes, function: impl Fn(u32) -> T) {
    into.iter_mut().zip(bits).for_each(|(element, bits)| *element = function(bits));
}

impl Element for f32 {
    #[inline(always)]
    fn plus_product(self, a: Self, b: Self) -> Self {
        a.mul_add(b, self)
    }

    #[inline(always)]
    fn unpack(source: &Source, into: &mut [Self; MAX_LANES], bits: Lanes, _: impl Fn() -> Lanes) {
        const XF32_LOST_BITS: u32 = 0x1fff;
        match source.number {
            Number::F16 => convert(
                into,
                bits,
                #[inline(always)]
                |it| half::widen(it & 0xffff),
            ),
            Number::Bf16 => convert(into, bits, bfloat::widen),
            Number::Fp8 | Number::Bf8 => {
                convert(into, bits, |it| source.float8[usize::from(it as u8)])
            }
            Number::Xf32 => convert(into, bits, |it| Self::from_bits(it & !XF32_LOST_BITS)),
            _ => convert(into, bits, Self::from_bits),
        }
    }

    #[inline(always)]
    fn pack(number: Number, element: &[Self; MAX_LANES], registers: &mut [Lanes], shift: u32) {
        let insert = |old: u32, half: u32| old & !(0xffff << shift) | (half & 0xffff) << shift;
        let lanes = registers[0].iter_mut().zip(element);
        match number {
            Number::F16 => lanes.for_each(
                #[inline(always)]
                |(bits, &it)| *bits = insert(*bits, half::narrow(it)),
            ),
            Number::Bf16 => lanes.for_each(|(bits, &it)| *bits = insert(*bits, bfloat::narrow(it))),
            _ => lanes.for_each(|(bits, it)| *bits = it.to_bits()),
        }
    }
}

impl Element for f64 {
    #[inline(always)]
    fn plus_product(self, a: Self, b: Self) -> Self {
        a.mul_add(b, self)
    }

    fn unpack(_: &Source, into: &mut [Self; MAX_LANES], high: Lanes, low: impl Fn() -> Lanes) {
        for ((element, high), low) in into.iter_mut().zip(high).zip(low()) {
            *element = Self::from_bits(u64::from(high) << u32::BITS | u64::from(low));
        }
    }

    fn pack(_: Number, element: &[Self; MAX_LANES], registers: &mut [Lanes], _: u32) {
        registers[0] = element.map(|it| it.to_bits() as u32);
        registers[1] = element.map(|it| (it.to_bits() >> u32::BITS) as u32);
    }
}

impl Element for i32 {
    const IS_EXACT: bool = true;

    #[inline(always)]
    fn plus_product(self, a: Self, b: Self) -> Self {
        self.wrapping_add(a.wrapping_mul(b))
    }

    #[inline(always)]
    fn unpack(source: &Source, into: &mut [Self; MAX_LANES], bits: Lanes, _: impl Fn() -> Lanes) {
        let unused = u32::BITS - source.number.bits();
        match source.is_signed {
            true => convert(into, bits, |it| (it << unused) as Self >> unused),
            false => convert(into, bits, |it| (it << unused >> unused) as Self),
        }
    }

    #[inline(always)]
    fn pack(_: Number, element: &[Self; MAX_LANES], registers: &mut [Lanes], _: u32) {
        registers[0] = element.map(Self::cast_unsigned);
    }
}
