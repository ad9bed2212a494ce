//! Offset folding and alignment inference: puts the address of a memory access in canonical form.
//!
//! ```text
//! %a = iadd %i, 3
//! %b = shl %a, 2                   %b = shl %i, 2
//! %x = load workgroup %b           %x = load workgroup offset=12 %b
//! ```

use crate::builder::{AluBuilder, Rewriter};
use crate::ir::Alu::*;
use crate::ir::{Access, AccessFlags, Op, Space, Type, Value};
use crate::options::Optimizations;

/// How deep into an offset to look for constants.
const SPLIT_DEPTH: u32 = 8;
/// The most alignment that any access profits from.
const MAX_ALIGN: u32 = 16;
/// The alignment that every buffer's start has.
const BUFFER_ALIGN: u32 = 4;

/// The access with all that can be inferred of it, and its new base and offset.
pub(super) fn canonicalize(
    cx: &mut Rewriter<'_>,
    mut access: Access,
    mut base: Value,
    offset: Value,
) -> (Access, Value, Value) {
    let mut offset = cx.resolve(offset);
    if cx.may(Optimizations::OFFSET_FOLDING) {
        if access.space == Space::Global {
            (base, offset) = split_pointer(cx, cx.resolve(base), offset, access.offset);
        }
        let first_new = cx.next_value();
        let (rest, constant) = split_offset(cx, offset);
        let constant = constant.wrapping_add(access.offset);
        let is_legal = i32::try_from(constant).is_ok()
            && constant.is_multiple_of(BUFFER_ALIGN.min(access.align.into()))
            && (access.space != Space::Global || never_wraps(cx, rest, constant));
        if is_legal {
            (offset, access.offset) = (rest, constant);
        } else if rest < first_new && access.space != Space::Global {
            (offset, access.offset) = (cx.binary_with(IAdd, rest, constant.into()), 0);
        }
    }
    access.flags.set(AccessFlags::NO_WRAP, never_wraps(cx, offset, access.offset));
    let base_align = match access.space {
        Space::Global => 1,
        Space::Workgroup => MAX_ALIGN,
        _ => BUFFER_ALIGN,
    };
    let maybe_set = cx.known_bits(offset).maybe_set as u32 | access.offset | base_align;
    access.align = access.align.max(1 << maybe_set.trailing_zeros());
    (access, base, offset)
}

fn never_wraps(cx: &Rewriter<'_>, offset: Value, constant: u32) -> bool {
    u32::try_from(cx.known_bits(offset).max + u64::from(constant)).is_ok()
}

/// `offset` as a value plus a constant, modulo 2³².
///
/// The elements of an array then share one value, and differ in a constant that costs nothing.
pub(crate) fn split_offset(cx: &mut Rewriter<'_>, offset: Value) -> (Value, u32) {
    split(cx, cx.resolve(offset), 0, SPLIT_DEPTH)
}

/// `offset` as an index times a stride, in a product that never wraps, and a number that
/// divides it. A product that may wrap stays whole, and keeps only its factors of two.
pub(crate) fn split_stride(cx: &Rewriter<'_>, offset: Value) -> (Value, u64, u64) {
    match (cx.as_nuw_multiple(offset), cx.as_scaled(offset)) {
        (Some((index, stride @ 1..)), _) => (index, stride, stride),
        (_, Some((_, factor @ 1..))) => (offset, 1, 1 << factor.trailing_zeros()),
        _ => (offset, 1, 1),
    }
}

/// Moves the terms of a 64-bit `pointer` that fit 32 bits into `offset`, while nothing wraps.
fn split_pointer(
    cx: &mut Rewriter<'_>,
    mut pointer: Value,
    mut offset: Value,
    constant: u32,
) -> (Value, Value) {
    for _ in 0..SPLIT_DEPTH {
        let headroom =
            Type::B32.mask().saturating_sub(cx.known_bits(offset).max + u64::from(constant));
        let Some([a, b]) = cx.match_op(pointer, IAdd) else { break };
        let small =
            [(a, b), (b, a)].into_iter().find(|&(_, term)| cx.known_bits(term).max <= headroom);
        let Some((rest, term)) = small else { break };
        let term = cx.convert(Truncate, Type::B32, term);
        (pointer, offset) = (rest, cx.binary(IAdd, offset, term));
    }
    (pointer, offset)
}

/// Splits `value`, of which the top `ignored_bits` do not matter.
fn split(cx: &mut Rewriter<'_>, value: Value, ignored_bits: u32, depth: u32) -> (Value, u32) {
    if let Some(bits) = cx.constant_bits(value) {
        return (cx.u32(0), bits as u32);
    }
    let split =
        depth.checked_sub(1).and_then(|depth| split_operands(cx, value, ignored_bits, depth));
    split.unwrap_or((value, 0))
}

fn split_operands(
    cx: &mut Rewriter<'_>,
    value: Value,
    ignored_bits: u32,
    depth: u32,
) -> Option<(Value, u32)> {
    if let Some([a, b]) = cx.as_sum(value) {
        let [(a_rest, a_constant), (b_rest, b_constant)] =
            [a, b].map(|term| split(cx, term, ignored_bits, depth));
        return ((a_rest, b_rest) != (a, b))
            .then(|| (cx.binary(IAdd, a_rest, b_rest), a_constant.wrapping_add(b_constant)));
    }
    if let Some((index, stride)) = cx.as_scaled(value) {
        let (rest, constant) = split(cx, index, ignored_bits + stride.trailing_zeros(), depth);
        return (rest != index)
            .then(|| (cx.binary_with(IMul, rest, stride), constant.wrapping_mul(stride as u32)));
    }
    let (Op::Alu(op), &[a, b]) = (cx.op(value), cx.operands(value)) else {
        return None;
    };
    // The constant passes an operation that drops low bits if it has none of them set.
    let (dropped, shift) = match (op, cx.constant_bits(b).map(|bits| bits as u32)) {
        (UShr, Some(count)) if count <= ignored_bits && count < 32 => (count, count),
        (And, Some(mask)) if mask.leading_ones() + mask.trailing_zeros() == 32 => {
            (mask.trailing_zeros(), 0)
        }
        (ISub, None) => (0, 0),
        _ => return None,
    };
    let (rest, constant) = split(cx, a, ignored_bits - shift, depth);
    (constant != 0 && constant.trailing_zeros() >= dropped && cx.constant_bits(a).is_none())
        .then(|| (cx.binary(op, rest, b), (constant as i32 >> shift) as u32))
}
