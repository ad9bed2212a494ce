//! Texels as they lie in memory, and their loads and stores.

use std::array;
use std::sync::atomic::AtomicU64;

use crate::memory::{Span, Unit};

/// The bytes of one element as little-endian words, with zeros after them.
pub(crate) type Packed = [u32; 4];

/// The channels of `N` texels, or their packed words.
pub(crate) type TexelLanes<const N: usize> = [[u32; N]; 4];

#[inline(always)]
pub(crate) fn get_lane<const N: usize>(lanes: &TexelLanes<N>, lane: usize) -> [u32; 4] {
    [lanes[0][lane], lanes[1][lane], lanes[2][lane], lanes[3][lane]]
}

#[inline(always)]
pub(crate) fn set_lane<const N: usize>(lanes: &mut TexelLanes<N>, lane: usize, values: [u32; 4]) {
    [lanes[0][lane], lanes[1][lane], lanes[2][lane], lanes[3][lane]] = values;
}

#[inline(always)]
pub(super) fn pack(element: &[u8]) -> Packed {
    let mut bytes = [[0; 4]; 4];
    bytes.as_flattened_mut()[..element.len()].copy_from_slice(element);
    bytes.map(u32::from_le_bytes)
}

/// The element that `span` is. An aligned one of up to eight bytes is not torn.
#[inline(always)]
pub(crate) fn load_packed(span: Span<'_>) -> Packed {
    if let Some(qword) = qword(span) {
        let value = qword.get();
        return [value as u32, (value >> u32::BITS) as u32, 0, 0];
    }
    let mut packed = [0; 4];
    for (index, word) in packed.iter_mut().enumerate() {
        *word = word_of(span, index).map_or(0, |word| word.load() as u32);
    }
    packed
}

/// Replaces those `bits` of the element that `span` is. It touches no other bytes.
#[inline(always)]
pub(crate) fn store_packed(span: Span<'_>, mut packed: Packed, bits: Packed) {
    if (bits.iter().map(|bits| bits.count_ones()).sum::<u32>() as usize) < 8 * span.len() {
        let old = load_packed(span);
        packed = array::from_fn(|word| old[word] & !bits[word] | packed[word] & bits[word]);
    }
    if let Some(qword) = qword(span) {
        return qword.set(u64::from(packed[0]) | u64::from(packed[1]) << u32::BITS);
    }
    for (index, value) in packed.into_iter().enumerate() {
        if let Some(word) = word_of(span, index) {
            word.store(value.into());
        }
    }
}

/// Calls `run` with the size of an element as a constant, so that each size gets a loop of its own.
#[inline(always)]
pub(crate) fn with_size<T>(bytes: usize, run: impl FnOnce(usize) -> T) -> T {
    match bytes {
        4 => run(4),
        8 => run(8),
        12 => run(12),
        16 => run(16),
        _ => run(bytes.min(2)),
    }
}

#[inline(always)]
fn qword(span: Span<'_>) -> Option<&AtomicU64> {
    span.units().filter(|_| span.len() == size_of::<u64>())?.first()
}

/// One word of an element, if it has it. An element of one or two bytes is a short first word.
#[inline(always)]
fn word_of(span: Span<'_>, index: usize) -> Option<Span<'_>> {
    span.get(4 * index, span.len().min(4))
}
