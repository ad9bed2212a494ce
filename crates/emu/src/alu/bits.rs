//! Operations that pack, unpack or sum the sub-dword elements of a register, and so do their own
//! conversions.

use super::operation::{DataType, Evaluator, Inputs, Operation, Semantics};
use crate::float::{Mode, Precision, Rounding, Unrounded};

pub(super) fn operation(op_name: &str, result: DataType, source: DataType) -> Option<Operation> {
    const WORDS: [DataType; 3] = [DataType::U32; 3];
    let pair = [source, source, DataType::U32];
    // The third type of a packing operation is that of its elements.
    let parts = [source, source, result];
    let (result, sources, semantics): (DataType, [DataType; 3], Evaluator) = match op_name {
        "mbcnt_lo" => (result, WORDS, |_, x| count_below(x, 0)),
        "mbcnt_hi" => (result, WORDS, |_, x| count_below(x, 32)),
        "pack" => (result, pair, |_, x| pack(x, |bits| to_half(x.mode, DataType::F16, bits))),
        "pack_ll" => (result, WORDS, |_, x| halves(x.sources[0], x.sources[1])),
        "pack_lh" => (result, WORDS, |_, x| halves(x.sources[0], x.sources[1] >> 16)),
        "pack_hl" => (result, WORDS, |_, x| halves(x.sources[0] >> 16, x.sources[1])),
        "pack_hh" => (result, WORDS, |_, x| halves(x.sources[0] >> 16, x.sources[1] >> 16)),
        "cvt_hi" => (result, WORDS, |it, x| {
            it.finish(DataType::F16.to_f64(x.sources[0] >> 16, x.mode).into(), x.mode)
        }),
        "cvt_pkrtz" | "cvt_pk_rtz" => (DataType::U32, pair, |_, x| {
            pack(x, |bits| to_half(Mode(x.mode.0 | Mode::ROUNDING), DataType::F32, bits))
        }),
        "cvt_pknorm" => (DataType::U32, parts, |it, x| pack(x, |bits| normalize(it, x, bits))),
        "cvt_norm" => (result, parts, |it, x| normalize(it, x, x.sources[0])),
        "cvt_pk" | "cvt_pkaccum" if result.bits() == 8 => {
            (DataType::U32, [source, DataType::Unsigned(2), DataType::U32], insert_byte)
        }
        "cvt_pk" if result == DataType::F16 => {
            (DataType::U32, pair, |_, x| pack(x, |bits| to_half(x.mode, DataType::F32, bits)))
        }
        "cvt_pk" => (DataType::U32, parts, |it, x| pack(x, |bits| narrow(it, x, bits))),
        "ashr_pk" => (DataType::Unsigned(16), [source, source, result], |it, x| {
            let shifted = |bits| DataType::I32.integer(bits) >> (x.sources[2] % 32);
            let [low, high, _] = x.sources.map(|bits| it.sources[2].saturate(shifted(bits)) as u8);
            u16::from_le_bytes([low, high]).into()
        }),
        "sat_pk" => (DataType::Unsigned(16), WORDS, |_, x| {
            let byte = |at: u32| part(x.sources[0], DataType::Signed(16), at).clamp(0, 0xff) as u64;
            byte(0) | byte(1) << 8
        }),
        "cvt_f32_ubyte0" => (DataType::F32, WORDS, |it, x| from_byte(it, x, 0)),
        "cvt_f32_ubyte1" => (DataType::F32, WORDS, |it, x| from_byte(it, x, 1)),
        "cvt_f32_ubyte2" => (DataType::F32, WORDS, |it, x| from_byte(it, x, 2)),
        "cvt_f32_ubyte3" => (DataType::F32, WORDS, |it, x| from_byte(it, x, 3)),
        "lerp" => (DataType::U32, WORDS, |_, x| {
            let byte =
                |source: usize, at: u32| part(x.sources[source], DataType::Unsigned(8), at) as u64;
            (0..4).map(|at| ((byte(0, at) + byte(1, at) + byte(2, at) % 2) / 2) << (8 * at)).sum()
        }),
        "dot2" | "dot2c" if source == DataType::F16 => {
            (result, [DataType::PackedF16, DataType::PackedF16, result], half_dot)
        }
        _ => return sum_of_parts(op_name, result, source),
    };
    Some(Operation::new(result, sources, Semantics::Bits(semantics)))
}

/// Integer dot products and sums of absolute differences.
fn sum_of_parts(op_name: &str, result: DataType, source: DataType) -> Option<Operation> {
    let (result, semantics): (DataType, Evaluator) = match op_name {
        "dot2" | "dot2c" | "dot4" | "dot4c" | "dot8" | "dot8c" => {
            (result, |it, x| sum(it, x, |a, b| a * b))
        }
        "sad" => (DataType::U32, |it, x| sum(it, x, |a, b| (a - b).abs())),
        "sad_hi" => (DataType::U32, |it, x| sum(it, x, |a, b| (a - b).abs() << 16)),
        "msad" => {
            (DataType::U32, |it, x| sum(it, x, |a, b| if b == 0 { 0 } else { (a - b).abs() }))
        }
        _ => return None,
    };
    Some(Operation::new(result, [source, source, result], Semantics::Bits(semantics)))
}

/// Adds a term for each pair of parts of the first two sources to the third.
fn sum(operation: &Operation, inputs: &Inputs, term: fn(i128, i128) -> i128) -> u64 {
    let ([a, b, c], [a_type, b_type, c_type]) = (inputs.sources, operation.sources);
    let terms = (0..32 / a_type.bits()).map(|at| term(part(a, a_type, at), part(b, b_type, at)));
    let total = terms.sum::<i128>() + c_type.integer(c);
    (if operation.clamp { c_type.saturate(total) } else { total }) as u64 & c_type.mask()
}

fn part(bits: u64, kind: DataType, index: u32) -> i128 {
    kind.integer(bits >> (index * kind.bits()))
}

fn half_dot(operation: &Operation, inputs: &Inputs) -> u64 {
    let ([a, b, c], mode) = (inputs.sources, inputs.mode);
    let product = |shift: u32| {
        DataType::F16.to_f64(a >> shift, mode) * DataType::F16.to_f64(b >> shift, mode)
    };
    let addend = operation.sources[2].to_f64(c, mode);
    operation.finish(Unrounded::sum(product(0) + product(16), addend, Rounding::NearestEven), mode)
}

/// Counts the first source's bits for the lanes below this one, where bit 0 is lane `first`.
fn count_below(inputs: &Inputs, first: u32) -> u64 {
    let below = (((1_u64 << inputs.lane) - 1) >> first) as u32;
    (inputs.sources[0] as u32 & below).count_ones().wrapping_add(inputs.sources[1] as u32).into()
}

fn halves(low: u64, high: u64) -> u64 {
    low & 0xffff | (high & 0xffff) << 16
}

fn pack(inputs: &Inputs, convert: impl Fn(u64) -> u64) -> u64 {
    halves(convert(inputs.sources[0]), convert(inputs.sources[1]))
}

fn to_half(mode: Mode, from: DataType, bits: u64) -> u64 {
    mode.write(Precision::Half, from.to_f64(bits, mode).into())
}

fn normalize(operation: &Operation, inputs: &Inputs, bits: u64) -> u64 {
    let [from, _, to] = operation.sources;
    let scaled = from.to_f64(bits, inputs.mode).clamp(-1.0, 1.0) * to.saturate(i128::MAX) as f64;
    to.saturate(scaled.round_ties_even() as i128) as u64 & to.mask()
}

fn narrow(operation: &Operation, inputs: &Inputs, bits: u64) -> u64 {
    let [from, _, to] = operation.sources;
    to.saturate(from.to_f64(bits, inputs.mode) as i128) as u64
}

fn insert_byte(_: &Operation, inputs: &Inputs) -> u64 {
    let [value, position, old] = inputs.sources;
    let byte = DataType::F32.to_f64(value, inputs.mode).round_ties_even() as u8;
    let shift = position % 4 * 8;
    old & DataType::U32.mask() & !(0xff << shift) | u64::from(byte) << shift
}

fn from_byte(operation: &Operation, inputs: &Inputs, index: u32) -> u64 {
    let byte = part(inputs.sources[0], DataType::Unsigned(8), index) as u8;
    operation.finish(f64::from(byte).into(), inputs.mode)
}
