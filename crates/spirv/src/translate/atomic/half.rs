//! Atomics on 16-bit floats, as a compare-and-swap loop on the word around them.

use lanefold_hir::{Access, Alu, AluBuilder, Atomic, Builder, Space, Stage, Type, Value};

use crate::math::integer::bit_select;
use crate::translate::memory::VOLATILE;

/// An access, with its base and its offset.
type Place = (Access, Option<Value>, Value);

/// Changes the half at `place`, and gives its old value.
pub(super) fn modify(
    b: &mut Builder,
    stage: Stage,
    op: Atomic,
    place: Place,
    data: Value,
) -> Value {
    let ((access, base, offset), shift) = enclosing_word(b, place);
    let (expected, half) = (b.local(Type::B32), b.u32(u16::MAX.into()));
    let mask = b.binary(Alu::Shl, half, shift);
    let extract = |b: &mut Builder, word| {
        let shifted = b.binary(Alu::UShr, word, shift);
        b.convert(Alu::Truncate, Type::B16, shifted)
    };
    let first = b.load(Access { flags: access.flags | VOLATILE, ..access }, base, offset)[0];
    b.write(expected, first);
    b.repeat(|b, done| {
        let word = b.read(expected);
        let old = extract(b, word);
        let new = match op {
            Atomic::FAdd => b.binary(Alu::FAdd, old, data),
            Atomic::FMin => b.binary(Alu::FMin, old, data),
            Atomic::FMax => b.binary(Alu::FMax, old, data),
            _ => data,
        };
        let new = b.convert(Alu::ZeroExtend, Type::B32, new);
        let new = b.binary(Alu::Shl, new, shift);
        let changed = bit_select(b, mask, new, word);
        let found = b.atomic(Atomic::CompareExchange, access, base, offset, &[changed, word]);
        b.write(expected, found);
        let mut is_done = b.binary(Alu::IEq, found, word);
        if stage == Stage::Fragment {
            // A helper lane's exchange never happens.
            let is_helper = b.is_helper();
            is_done = b.binary(Alu::Or, is_done, is_helper);
        }
        b.when(is_done, |b| b.exit(done));
    });
    let word = b.read(expected);
    extract(b, word)
}

/// The aligned word that holds a half, and the bit at which that starts.
fn enclosing_word(b: &mut Builder, (access, base, offset): Place) -> (Place, Value) {
    let word = Access { flags: access.flags, ..Access::new(access.space, Type::B32, 1) };
    let (place, low_bits) = match base.filter(|_| access.space == Space::Global) {
        Some(base) => {
            let offset = b.convert(Alu::ZeroExtend, Type::B64, offset);
            let address = b.binary(Alu::IAdd, base, offset);
            let aligned = b.binary_with(Alu::And, address, !3);
            ((word, Some(aligned), b.u32(0)), b.convert(Alu::Truncate, Type::B32, address))
        }
        None => ((word, base, b.binary_with(Alu::And, offset, !3)), offset),
    };
    let byte = b.binary_with(Alu::And, low_bits, 2);
    (place, b.binary_with(Alu::Shl, byte, 3))
}
