//! The patterns of `ds_swizzle_b32`, printed and parsed.

use super::cursor::{Cursor, Parsed};
use super::error::ParseError;
use crate::isa::Isa;
use crate::lines::Lines;
use crate::target::Feature;

const QUAD: i32 = 0x8000;
const ROTATE: i32 = 0xc000;
const FFT: i32 = 0xe000;

/// All five bits of a lane's number in a group of 32.
const LANE: i32 = 31;

const MODES: [&str; 7] =
    ["QUAD_PERM", "BITMASK_PERM", "SWAP", "REVERSE", "BROADCAST", "FFT", "ROTATE"];

/// The pattern in which each lane reads lane `((own & and) | or) ^ xor`.
const fn masks(and: i32, or: i32, xor: i32) -> i32 {
    and | or << 5 | xor << 10
}

pub(super) fn print(isa: Isa, value: i32, out: &mut Lines) {
    let (and, or, xor) = (value & LANE, value >> 5 & LANE, value >> 10 & LANE);
    let is_power = |number: i32| number.count_ones() == 1;
    let has_more_modes = isa.target().has(Feature::RotatingSwizzles);
    let group = LANE + 1 - and;
    let (mode, arguments): (_, &[i32]) = match value {
        _ if value & !0xff == QUAD => ("QUAD_PERM", &[0, 2, 4, 6].map(|shift| value >> shift & 3)),
        _ if has_more_modes && value == FFT | and => ("FFT", &[and]),
        _ if has_more_modes && value == ROTATE | masks(0, or, xor & 1) => {
            ("ROTATE", &[xor & 1, or])
        }
        _ if value == masks(LANE, 0, xor) && is_power(xor) => ("SWAP", &[xor]),
        _ if value == masks(LANE, 0, xor) && xor > 0 && is_power(xor + 1) => {
            ("REVERSE", &[xor + 1])
        }
        _ if value == masks(and, or, 0) && group > 1 && is_power(group) && or < group => {
            ("BROADCAST", &[group, or])
        }
        _ if value == masks(and, or & !and, xor & and) => {
            out.push_str("swizzle(BITMASK_PERM,\"");
            for bit in (0..5).rev() {
                let (is_kept, is_set) = (and >> bit & 1, (or | xor) >> bit & 1);
                out.push(['0', '1', 'p', 'i'][(2 * is_kept + is_set) as usize]);
            }
            return out.push_str("\")");
        }
        _ => return out.push_decimal(value),
    };
    out.push_all(["swizzle(", mode]);
    for &argument in arguments {
        out.push(',');
        out.push_decimal(argument);
    }
    out.push(')');
}

/// Reads what follows `swizzle(`.
pub(super) fn parse(cursor: &mut Cursor) -> Parsed<i32> {
    let value = match MODES[cursor.one_of("a mode of swizzling", &MODES)? as usize] {
        "QUAD_PERM" => {
            (0..4).try_fold(QUAD, |value, lane| Ok(value | argument(cursor, 3)? << (2 * lane)))?
        }
        "BITMASK_PERM" => bitmask(cursor)?,
        "SWAP" => masks(LANE, 0, group_size(cursor, 1, 16)?),
        "REVERSE" => masks(LANE, 0, group_size(cursor, 2, 32)? - 1),
        "BROADCAST" => {
            let group = group_size(cursor, 2, 32)?;
            masks(LANE + 1 - group, argument(cursor, group - 1)?, 0)
        }
        "FFT" => FFT | argument(cursor, LANE)?,
        _ => ROTATE | argument(cursor, 1)? << 10 | argument(cursor, LANE)? << 5,
    };
    cursor.expect(")").map(|()| value)
}

fn argument(cursor: &mut Cursor, highest: i32) -> Parsed<i32> {
    cursor.expect(",")?;
    cursor.integer(0..=highest.into())
}

fn group_size(cursor: &mut Cursor, least: i64, most: i64) -> Parsed<i32> {
    cursor.expect(",")?;
    let start = cursor.position;
    match cursor.integer(least..=most)? {
        size if size.count_ones() == 1 => Ok(size),
        _ => Err(ParseError::new(cursor.since(start), "a group's size must be a power of two")),
    }
}

fn bitmask(cursor: &mut Cursor) -> Parsed<i32> {
    cursor.expect(",")?;
    cursor.expect("\"")?;
    let (before, word) = (*cursor, cursor.word());
    let value = word.bytes().take(5).try_fold(0, |value, letter| {
        let bits =
            [(b'0', 0), (b'1', masks(0, 1, 0)), (b'p', masks(1, 0, 0)), (b'i', masks(1, 0, 1))];
        Some(value << 1 | bits.iter().find(|it| it.0 == letter)?.1)
    });
    let value = value
        .filter(|_| word.len() == 5)
        .ok_or_else(|| before.expected("five of 0, 1, p and i"))?;
    cursor.expect("\"").map(|()| value)
}
