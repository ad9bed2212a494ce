//! Packing numbers into a wider one, and unpacking them, with the first in the lowest bits.

use lanefold_hir::{Alu, AluBuilder, Builder, Type, Value, ValueList};

use super::{FloatOps, clamp};

/// One number from a power of two of narrower ones.
pub(crate) fn pack_bits(b: &mut Builder, parts: &[Value]) -> Value {
    if let &[whole] = parts {
        return whole;
    }
    let (low, high) = parts.split_at(parts.len() / 2);
    let (low, high) = (pack_bits(b, low), pack_bits(b, high));
    b.binary(Alu::Pack, low, high)
}

/// Appends the parts of type `ty` that make up `whole`.
pub(crate) fn unpack_bits(b: &mut Builder, whole: Value, ty: Type, parts: &mut ValueList) {
    if b.type_of(whole) == ty {
        return parts.push(whole);
    }
    let high = b.unary(Alu::High, whole);
    let low = b.convert(Alu::Truncate, b.type_of(high), whole);
    unpack_bits(b, low, ty, parts);
    unpack_bits(b, high, ty, parts);
}

/// Unorm or snorm numbers in a word, from 0 or -1 up to 1.
#[derive(Clone, Copy)]
pub(crate) struct Normalized {
    pub(crate) signed: bool,
    /// How many there are.
    pub(crate) count: usize,
}

impl Normalized {
    pub(crate) fn pack(self, b: &mut Builder, floats: &[Value]) -> Value {
        let (low, high) = (b.f32(if self.signed { -1.0 } else { 0.0 }), b.f32(1.0));
        floats.iter().zip(0..).fold(b.u32(0), |word, (&x, index)| {
            let clamped = clamp(b, [Alu::FMax, Alu::FMin], [x, low, high]);
            let scaled = b.scale(clamped, self.one());
            let rounded = b.unary(Alu::FRoundEven, scaled);
            let mut field =
                b.convert(if self.signed { Alu::FToS } else { Alu::FToU }, Type::B32, rounded);
            if self.signed {
                field = b.binary_with(Alu::And, field, (1 << self.bits()) - 1);
            }
            let placed = b.binary_with(Alu::Shl, field, index * u64::from(self.bits()));
            b.binary(Alu::Or, word, placed)
        })
    }

    pub(crate) fn unpack(self, b: &mut Builder, word: Value, index: usize) -> Value {
        let (extract, convert) =
            if self.signed { (Alu::SBfe, Alu::SToF) } else { (Alu::UBfe, Alu::UToF) };
        let (offset, bits) = (b.u32(index as u32 * self.bits()), b.u32(self.bits()));
        let field = b.ternary(extract, word, offset, bits);
        let float = b.convert(convert, Type::B32, field);
        let scaled = b.scale(float, 1.0 / self.one());
        if !self.signed {
            return scaled;
        }
        let least = b.f32(-1.0);
        b.binary(Alu::FMax, scaled, least)
    }

    fn bits(self) -> u32 {
        u32::BITS / self.count as u32
    }

    /// The integer that stands for 1.
    fn one(self) -> f64 {
        f64::from((1 << (self.bits() - u32::from(self.signed))) - 1)
    }
}

/// The words that hold `elements`. Zeros fill the last.
pub(crate) fn to_words(b: &mut Builder, elements: &[Value]) -> ValueList {
    let ty = b.type_of(elements[0]);
    let (mut words, count) = (ValueList::new(), Type::B32.bytes().div_ceil(ty.bytes()) as usize);
    for chunk in elements.chunks(count) {
        let mut parts = ValueList::from_slice(chunk);
        parts.resize(count, b.constant(ty, 0));
        let whole = pack_bits(b, &parts);
        unpack_bits(b, whole, Type::B32, &mut words);
    }
    words
}
