//! Integer operations. Sources arrive extended, and results may have any width.

use super::operation::{DataType, Operation, Semantics};

type Evaluator = fn(i128, i128, i128) -> i128;

pub(super) fn operation(op_name: &str, result: DataType, source: DataType) -> Option<Operation> {
    let count = result.shift_count();
    let plain = [source, source, result];
    let (sources, semantics): ([DataType; 3], Evaluator) = match op_name {
        "add_co_ci" | "addc" => ([source, source, DataType::Flag], |a, b, carry| a + b + carry),
        "sub_co_ci" | "subb" => ([source, source, DataType::Flag], |a, b, borrow| a - b - borrow),
        "subrev_co_ci" => ([source, source, DataType::Flag], |a, b, borrow| b - a - borrow),
        "cndmask" => ([source, source, DataType::Flag], |a, b, pick| if pick == 1 { b } else { a }),
        "cselect" | "cmov" | "cmovk" => {
            ([source, source, DataType::Flag], |a, b, pick| if pick == 1 { a } else { b })
        }
        "lshl" => ([source, count, count], |a, count, _| a << count),
        "lshr" | "ashr" => ([source, count, count], |a, count, _| a >> count),
        "lshlrev" => ([count, source, count], |count, a, _| a << count),
        "lshrrev" | "ashrrev" => ([count, source, count], |count, a, _| a >> count),
        "lshl_add" => ([source, count, source], |a, count, c| (a << count) + c),
        "lshl_or" => ([source, count, source], |a, count, c| a << count | c),
        "add_lshl" => ([source, source, count], |a, b, count| (a + b) << count),
        "alignbit" => ([source, source, count], |a, b, count| (a << 32 | b) >> count),
        "alignbyte" => (plain, |a, b, count| (a << 32 | b) >> (count % 4 * 8)),
        "bfm" => ([count; 3], |width, offset, _| ((1 << width) - 1) << offset),
        "bfe" if source == DataType::I32 => ([source, count, count], bfe_signed),
        "bfe" => ([source, count, count], bfe_unsigned),
        "bitset0" => ([count, source, count], |bit, old, _| old & !(1 << bit)),
        "bitset1" => ([count, source, count], |bit, old, _| old | 1 << bit),
        "bitcmp0" => ([source, count, count], |a, bit, _| !a >> bit & 1),
        "bitcmp1" => ([source, count, count], |a, bit, _| a >> bit & 1),
        _ => (
            plain,
            arithmetic(op_name)
                .or_else(|| logic(op_name))
                .or_else(|| bit_count_or_scan(op_name, source))?,
        ),
    };
    Some(Operation::new(result, sources, Semantics::Integer(semantics)))
}

fn arithmetic(op_name: &str) -> Option<Evaluator> {
    Some(match op_name {
        "mov" | "movk" | "sext" | "cvt" => |a, _, _| a,
        "add" | "add_nc" | "add_co" | "addk" => |a, b, _| a + b,
        "sub" | "sub_nc" | "sub_co" => |a, b, _| a - b,
        "subrev" | "subrev_nc" | "subrev_co" => |a, b, _| b - a,
        "add3" => |a, b, c| a + b + c,
        "xad" => |a, b, c| (a ^ b) + c,
        "lshl1_add" => |a, b, _| 2 * a + b,
        "lshl2_add" => |a, b, _| 4 * a + b,
        "lshl3_add" => |a, b, _| 8 * a + b,
        "lshl4_add" => |a, b, _| 16 * a + b,
        "mul" | "mul_lo" | "mulk" => |a, b, _| a.wrapping_mul(b),
        "mul_hi" => |a, b, _| (a * b) >> 32,
        "mad" | "mad_legacy" => |a, b, c| a * b + c,
        "abs" => |a, _, _| a.abs(),
        "absdiff" => |a, b, _| i128::from((a - b) as i32).abs(),
        "min" => |a, b, _| a.min(b),
        "max" => |a, b, _| a.max(b),
        "min3" => |a, b, c| a.min(b).min(c),
        "max3" => |a, b, c| a.max(b).max(c),
        "med3" => |a, b, c| c.clamp(a.min(b), a.max(b)),
        "minmax" => |a, b, c| a.min(b).max(c),
        "maxmin" => |a, b, c| a.max(b).min(c),
        _ => return None,
    })
}

fn logic(op_name: &str) -> Option<Evaluator> {
    Some(match op_name {
        "not" => |a, _, _| !a,
        "and" => |a, b, _| a & b,
        "or" => |a, b, _| a | b,
        "xor" => |a, b, _| a ^ b,
        "nand" => |a, b, _| !(a & b),
        "nor" => |a, b, _| !(a | b),
        "xnor" => |a, b, _| !(a ^ b),
        "andn1" => |a, b, _| !a & b,
        "andn2" => |a, b, _| a & !b,
        "orn1" => |a, b, _| !a | b,
        "orn2" => |a, b, _| a | !b,
        "or3" => |a, b, c| a | b | c,
        "xor3" => |a, b, c| a ^ b ^ c,
        "and_or" => |a, b, c| a & b | c,
        "bfi" => |mask, b, c| mask & b | !mask & c,
        "perm" => {
            |a, b, c| (0..4).map(|at| byte(a << 32 | b, c >> (8 * at) & 0xff) << (8 * at)).sum()
        }
        "wqm" => |a, _, _| quads(a) * 0xf,
        "quadmask" => |a, _, _| (0..16).map(|quad| (quads(a) >> (4 * quad) & 1) << quad).sum(),
        "bitreplicate" => |a, _, _| (0..32).map(|bit| ((a >> bit & 1) * 3) << (2 * bit)).sum(),
        _ => return None,
    })
}

/// The operations that count or reverse bits, and so depend on the width.
fn bit_count_or_scan(op_name: &str, source: DataType) -> Option<Evaluator> {
    Some(match (op_name, source) {
        ("bcnt", _) => |a, b, _| i128::from(a.count_ones()) + b,
        ("bcnt1", _) => |a, _, _| a.count_ones().into(),
        ("bcnt0", DataType::U32) => |a, _, _| (a as u32).count_zeros().into(),
        ("bcnt0", _) => |a, _, _| (a as u64).count_zeros().into(),
        ("ffbl" | "ff1", _) => |a, _, _| found(a.trailing_zeros(), 64),
        ("ff0", DataType::U32) => |a, _, _| found(a.trailing_ones(), 32),
        ("ff0", _) => |a, _, _| found(a.trailing_ones(), 64),
        ("ffbh" | "flbit", DataType::U32 | DataType::I32) => |a, _, _| found(sign_bits(a) - 96, 32),
        ("flbit", _) => |a, _, _| found(sign_bits(a) - 64, 64),
        ("bfrev" | "brev", DataType::U32) => |a, _, _| (a as u32).reverse_bits().into(),
        ("brev", _) => |a, _, _| (a as u64).reverse_bits().into(),
        _ => return None,
    })
}

fn bfe_unsigned(value: i128, offset: i128, width: i128) -> i128 {
    value >> offset & ((1 << width) - 1)
}

fn bfe_signed(value: i128, offset: i128, width: i128) -> i128 {
    let field = bfe_unsigned(value, offset, width);
    field - 2 * (field & (1 << width) >> 1)
}

/// The scalar unit's `bfe`, which takes the offset and the width from one source.
pub(super) fn scalar_bfe(source: DataType) -> Operation {
    fn width(control: i128) -> i128 {
        (control >> 16 & 0x7f).min(64)
    }
    let semantics: Evaluator = match source {
        DataType::U32 => |a, control, _| bfe_unsigned(a, control & 31, width(control)),
        DataType::I32 => |a, control, _| bfe_signed(a, control & 31, width(control)),
        DataType::Signed(_) => |a, control, _| bfe_signed(a, control & 63, width(control)),
        _ => |a, control, _| bfe_unsigned(a, control & 63, width(control)),
    };
    Operation::new(source, [source, DataType::U32, DataType::U32], Semantics::Integer(semantics))
}

/// The byte that a selector of `v_perm_b32` picks.
fn byte(bytes: i128, selector: i128) -> i128 {
    match selector {
        0..8 => bytes >> (8 * selector) & 0xff,
        8..12 => (bytes >> (16 * (selector - 8) + 15) & 1) * 0xff,
        12 => 0,
        _ => 0xff,
    }
}

/// The first bit of each group of four that has any.
fn quads(mask: i128) -> i128 {
    (mask | mask >> 1 | mask >> 2 | mask >> 3) & 0x1111_1111_1111_1111
}

fn sign_bits(value: i128) -> u32 {
    value.leading_zeros().max(value.leading_ones())
}

/// The position that a scan found, or -1 if it ran off the end.
fn found(position: u32, width: u32) -> i128 {
    if position < width { position.into() } else { -1 }
}
