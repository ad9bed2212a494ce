//! Dual instructions (VOPD).
//!
//! The tables describe one half at a time: its sources where the first half has them, its result
//! likewise, and its opcode where the second half has it. This module joins and splits two halves.

use crate::tables::schema::{Codec, SlotData};

const PREFIX: u64 = 0x3f << 26;
const SOURCES: u64 = (1 << 17) - 1;
const OPCODE: u64 = 0x1f << 17;
const RESULT: u64 = 0xff << 56;

/// How far the first half's opcode lies above the second's. It has one bit less.
const OPCODE_DISTANCE: u32 = 5;
const FIRST_OPCODE: u64 = 0xf << 17;
/// The second result leaves out its lowest bit, which is the opposite of the first one's.
const RESULT_PARITY: u64 = 1 << 56;
const RESULT_DISTANCE: u32 = 8;

/// Both halves as one instruction, unless the first has an opcode that only a second can have.
pub(crate) fn join(x: u64, y: u64) -> Option<u64> {
    let first = x & !OPCODE | (x & FIRST_OPCODE) << OPCODE_DISTANCE;
    let second =
        y & OPCODE | (y & SOURCES) << 32 | (y & RESULT & !RESULT_PARITY) >> RESULT_DISTANCE;
    (x & OPCODE == x & FIRST_OPCODE).then_some(first | second)
}

pub(crate) fn split(bits: u64) -> [u64; 2] {
    let x = bits & (PREFIX | SOURCES | RESULT) | bits >> OPCODE_DISTANCE & FIRST_OPCODE;
    let result = bits << RESULT_DISTANCE & RESULT & !RESULT_PARITY | !bits & RESULT_PARITY;
    [x, bits & (PREFIX | OPCODE) | bits >> 32 & SOURCES | result]
}

/// Whether a half's text leaves an operand out.
pub(crate) fn is_unwritten(slot: &SlotData) -> bool {
    slot.codec == Codec::Vcc
}
