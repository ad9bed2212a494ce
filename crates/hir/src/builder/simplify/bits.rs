//! Rules for masks, shifts and bit fields.

use super::combine_constants;
use crate::builder::{AluBuilder, Rewriter};
use crate::ir::Alu::*;
use crate::ir::{Alu, Type, Value};

pub(super) fn fold_bitwise(cx: &mut Rewriter<'_>, op: Alu, a: Value, b: Value) -> Option<Value> {
    if a == b {
        return Some(if op == Xor { cx.zero_like(a) } else { a });
    }
    let Some(constant) = cx.constant_bits(b) else {
        let absorbed = |(x, y)| match op {
            Xor => cx.other_operand(x, Xor, y),
            _ => cx.other_operand(x, op, y).map(|_| x),
        };
        return [(a, b), (b, a)].into_iter().find_map(absorbed);
    };
    let possible = cx.known_bits(a).maybe_set;
    match op {
        And if possible & !constant == 0 => Some(a),
        And => fold_mask(cx, a, constant),
        _ if constant == 0 => Some(a),
        Or if possible & !constant == 0 => Some(b),
        Xor if constant == cx.type_of(a).mask() => Some(cx.unary(Not, a)),
        _ => combine_constants(cx, op, a, b),
    }
}

fn fold_mask(cx: &mut Rewriter<'_>, a: Value, mask: u64) -> Option<Value> {
    let possible = cx.known_bits(a).maybe_set;
    if mask & possible == 0 {
        return Some(cx.zero_like(a));
    }
    if let Some((x, first)) = cx.match_with_constant(a, And) {
        let takes_byte = mask == 0xff && masks_each_byte(first);
        return (!takes_byte).then(|| cx.binary_with(And, x, first & mask));
    }
    if let Some((shifted, left)) = cx.match_with_constant(a, Shl)
        && let Some((x, right)) = cx.match_with_constant(shifted, UShr)
    {
        let moved = shift_by(cx, x, left, right);
        return Some(cx.binary_with(And, moved, mask & (cx.type_of(a).mask() >> right << left)));
    }
    // A term is dropped if it can change none of the bits that stay, not even by a carry.
    let carried = u64::MAX >> mask.leading_zeros();
    for (op, relevant) in [(Or, mask), (Xor, mask), (IAdd, carried)] {
        let Some([x, y]) = cx.match_op(a, op) else { continue };
        for (kept, dropped) in [(x, y), (y, x)] {
            if cx.known_bits(dropped).maybe_set & relevant == 0 {
                return Some(cx.binary_with(And, kept, mask));
            }
            if op == IAdd
                && is_below_bits_of(cx, dropped, kept)
                && cx.known_bits(dropped).maybe_set & mask == 0
            {
                return Some(cx.binary_with(And, kept, mask));
            }
        }
        if let Some(term) = cx.constant_bits(y).filter(|term| term & !relevant != 0 && op != IAdd) {
            let simpler = cx.binary_with(op, x, term & relevant);
            return Some(cx.binary_with(And, simpler, mask));
        }
    }
    let (x, start, count) = as_bit_field(cx, a).filter(|_| mask == carried)?;
    let is_field = cx.target().is_some() && start > 0;
    is_field.then(|| cx.bit_field_extract(UBfe, x, start, count.min(mask.count_ones())))
}

pub(super) fn fold_shift(cx: &mut Rewriter<'_>, op: Alu, a: Value, count: Value) -> Option<Value> {
    let width = u64::from(cx.type_of(a).bits());
    if cx.constant_bits(a) == Some(0) {
        return Some(a);
    }
    if op == SShr && cx.is_non_negative(a) {
        return Some(cx.binary(UShr, a, count));
    }
    let Some(count) = cx.constant_bits(count) else {
        // Narrower shifts are lowered by adding such a mask.
        let (whole, mask) = cx.match_with_constant(count, And).filter(|_| width >= 32)?;
        return (!mask & (width - 1) == 0).then(|| cx.binary(op, a, whole));
    };
    if count == 0 || count >= width {
        return Some(if count == 0 { a } else { cx.binary_with(op, a, count % width) });
    }
    if let Some((x, first)) = cx.match_with_constant(a, op) {
        let shifts_all_out = first + count >= width && op != SShr;
        let total = (first + count).min(width - 1);
        return Some(if shifts_all_out { cx.zero_like(a) } else { cx.binary_with(op, x, total) });
    }
    match op {
        Shl => fold_shift_left(cx, a, count),
        UShr => fold_shift_right(cx, a, count),
        _ => {
            let (x, first) =
                cx.match_with_constant(a, Shl).filter(|&(_, n)| n <= count && width == 32)?;
            Some(cx.bit_field_extract(SBfe, x, (count - first) as u32, (width - count) as u32))
        }
    }
}

fn fold_shift_left(cx: &mut Rewriter<'_>, a: Value, count: u64) -> Option<Value> {
    let kept = cx.type_of(a).mask() >> count;
    if let Some((x, factor)) = cx.match_with_constant(a, IMul) {
        return Some(cx.binary_with(IMul, x, factor << count));
    }
    if let Some((x, mask)) = cx.match_with_constant(a, And)
        && kept & !mask == 0
    {
        return Some(cx.binary_with(Shl, x, count));
    }
    let (x, first) = cx.match_with_constant(a, UShr)?;
    if u64::from(cx.known_bits(x).trailing_zeros()) >= first {
        return Some(shift_by(cx, x, count, first));
    }
    (first == count).then(|| cx.binary_with(And, x, u64::MAX << count))
}

fn fold_shift_right(cx: &mut Rewriter<'_>, a: Value, count: u64) -> Option<Value> {
    let ty = cx.type_of(a);
    if let Some((x, factor)) = cx.as_nuw_multiple(a) {
        let zeros = u64::from(factor.trailing_zeros());
        if zeros >= count {
            return Some(cx.binary_with(IMul, x, factor >> count));
        }
        if factor.is_power_of_two() {
            return Some(cx.binary_with(UShr, x, count - zeros));
        }
    }
    if let Some([x, y]) = cx.as_nuw_sum(a) {
        // With one term a multiple, no carry comes out of the bits that go.
        for (multiple, other) in [(x, y), (y, x)] {
            let is_profitable =
                cx.constant_bits(y).is_some() || cx.known_bits(other).max >> count == 0;
            if u64::from(cx.known_bits(multiple).trailing_zeros()) >= count && is_profitable {
                let [x, y] = [x, y].map(|term| cx.binary_with(UShr, term, count));
                return Some(cx.binary(IAdd, x, y));
            }
        }
    }
    let (x, left, mask) = if let Some((x, mask)) = cx.match_with_constant(a, And) {
        (x, 0, mask)
    } else if let Some((x, left)) =
        cx.match_with_constant(a, Shl).filter(|&(_, left)| left <= count)
    {
        (x, left, ty.mask())
    } else {
        let (x, start, length) = as_bit_field(cx, a).filter(|_| cx.defining_op(a) == Some(UBfe))?;
        let (start, length) = (start + count as u32, length.saturating_sub(count as u32));
        return Some(cx.bit_field_extract(UBfe, x, start, length));
    };
    let is_field = ((mask >> count) + 1).is_power_of_two() && !masks_each_byte(mask);
    is_field.then(|| {
        let shifted = cx.binary_with(UShr, x, count - left);
        cx.binary_with(And, shifted, mask >> count)
    })
}

pub(super) fn fold_bit_field(
    cx: &mut Rewriter<'_>,
    op: Alu,
    a: Value,
    b: Value,
    c: Value,
) -> Option<Value> {
    if op == BitSelect {
        return match [a, b, c].map(|value| cx.constant_bits(value)) {
            _ if b == c => Some(b),
            [Some(0), ..] => Some(c),
            [Some(mask), ..] if mask == Type::B32.mask() => Some(b),
            [_, _, Some(0)] => Some(cx.binary(And, a, b)),
            _ => None,
        };
    }
    let (start, count) = (cx.constant_bits(b)? % 32, cx.constant_bits(c)? % 32);
    let (field, mask) = (cx.known_bits(a).maybe_set >> start, (1 << count) - 1);
    if count == 0 {
        return Some(cx.u32(0));
    }
    if start + count >= 32 || (op == UBfe && field <= mask) {
        return Some(cx.binary_with(if op == UBfe { UShr } else { SShr }, a, start));
    }
    if op == SBfe && field >> (count - 1) & 1 == 0 {
        return Some(cx.ternary(UBfe, a, b, c));
    }
    if let Some((x, first, length)) = as_bit_field(cx, a)
        && start + count <= length.into()
    {
        return Some(cx.bit_field_extract(op, x, first + start as u32, count as u32));
    }
    // Until lowering, a bit field stays a shift and a mask, which more rules know.
    (op == UBfe && (start == 0 || cx.target().is_none())).then(|| {
        let shifted = cx.binary_with(UShr, a, start);
        cx.binary_with(And, shifted, mask)
    })
}

/// The 32-bit `value` as a field of another: that one, the first bit, and the number of bits.
fn as_bit_field(cx: &Rewriter<'_>, value: Value) -> Option<(Value, u32, u32)> {
    if cx.type_of(value) != Type::B32 {
        return None;
    }
    if let Some((x, start)) = cx.match_with_constant(value, UShr) {
        return Some((x, start as u32, 32 - start as u32));
    }
    if let Some((x, mask)) = cx.match_with_constant(value, And) {
        return (mask + 1).is_power_of_two().then_some((x, 0, mask.count_ones()));
    }
    let [x, start, count] = cx.match_op(value, UBfe)?;
    Some((x, cx.constant_bits(start)? as u32 % 32, cx.constant_bits(count)? as u32 % 32))
}

/// Whether every bit of `low` lies below every bit of `high`.
fn is_below_bits_of(cx: &Rewriter<'_>, low: Value, high: Value) -> bool {
    cx.known_bits(low).maybe_set.checked_shr(cx.known_bits(high).trailing_zeros()).unwrap_or(0) == 0
}

fn shift_by(cx: &mut Rewriter<'_>, value: Value, left: u64, right: u64) -> Value {
    cx.binary_with(if left > right { Shl } else { UShr }, value, left.abs_diff(right))
}

/// Whether `mask` takes the same field from each of several bytes. Those bytes are best read from
/// the masked word, as instructions can select a byte for free.
fn masks_each_byte(mask: u64) -> bool {
    let byte = mask & 0xff;
    byte != 0xff && [0x0101, 0x0101_0101].iter().any(|ones| mask == byte * ones)
}
