//! The kernels of float instructions. Halves arrive as singles, and leave as singles that round to
//! the right half.

use std::sync::Arc;

use crate::alu::{DataType, Inputs, Operation, Semantics, approximate};
use crate::execute::micro_op::{Lane, Loop, MicroOp};
use crate::float::{Mode, Precision, half, power_of_two, two_sum};
use crate::wave::{Row, SetBits, special};

const DOUBLE: DataType = DataType::Float(Precision::Double);

pub(super) fn kernel(operation: &Operation, registers: Loop) -> Option<Vec<MicroOp>> {
    let (name, result, [source, ..]) = (operation.name, operation.result, operation.sources);
    let is_single = [result, source] == [DataType::F32; 2];
    let kernel = match operation.semantics {
        _ if result == DOUBLE || source == DOUBLE => double(operation, registers),
        Semantics::Compare(predicate) => {
            Some(registers.test::<u32>(move |x| predicate.select(x.single(x.a), x.single(x.b))))
        }
        Semantics::Bits(_) => packing(name, registers),
        Semantics::Float(_) if name.starts_with("cvt") => {
            conversion(name, result, source, registers)
        }
        Semantics::Float(_) if matches!(name, "exp" | "log" | "sin" | "cos") && is_single => {
            return Some(transcendental(operation, registers));
        }
        Semantics::Float(_) if matches!(name, "fma" | "fmac" | "fmaak" | "fmamk") => {
            Some(fused(operation, registers))
        }
        Semantics::Float(_) => any_precision(name, registers)
            .or_else(|| selection(name, registers))
            .or_else(|| single_only(name, registers).filter(|_| is_single)),
        _ => None,
    };
    Some(vec![kernel?])
}

/// A loop from three singles to one.
fn singles(
    registers: Loop,
    body: impl Fn(f32, f32, f32) -> f32 + Send + Sync + 'static,
) -> MicroOp {
    registers.map(
        #[inline(always)]
        move |x| x.write_single(body(x.single(x.a), x.single(x.b), x.single(x.c))),
    )
}

fn any_precision(name: &str, registers: Loop) -> Option<MicroOp> {
    Some(match name {
        "add" => singles(registers, |a, b, _| a + b),
        "sub" => singles(registers, |a, b, _| a - b),
        "subrev" => singles(registers, |a, b, _| b - a),
        "mul" => singles(registers, |a, b, _| a * b),
        "floor" => singles(registers, |a, _, _| a.floor()),
        "ceil" => singles(registers, |a, _, _| a.ceil()),
        "trunc" => singles(registers, |a, _, _| a.trunc()),
        "rndne" => singles(registers, |a, _, _| a.round_ties_even()),
        "rcp" | "rcp_iflag" => singles(registers, |a, _, _| a.recip()),
        "sqrt" => singles(registers, |a, _, _| a.sqrt()),
        "ldexp" => registers.map(
            #[inline(always)]
            |x| {
                let scale = power_of_two((x.b as i32).clamp(-400, 400));
                x.write_single((f64::from(x.single(x.a)) * scale) as f32)
            },
        ),
        _ => return None,
    })
}

fn single_only(name: &str, registers: Loop) -> Option<MicroOp> {
    Some(match name {
        "mad" | "mac" | "madak" | "madmk" => registers.map(
            #[inline(always)]
            |x| {
                let product = f32::from_bits(x.write_single(x.single(x.a) * x.single(x.b)));
                x.write_single(product + x.single(x.c))
            },
        ),
        "fract" => singles(registers, |a, _, _| match a - a.floor() {
            1.0 => 1.0_f32.next_down(),
            fraction => fraction,
        }),
        "rsq" => singles(registers, |a, _, _| f64::from(a).sqrt().recip() as f32),
        "cubeid" => {
            singles(registers, |x, y, z| by_face([x, y, z], [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]))
        }
        "cubesc" => singles(registers, |x, y, z| by_face([x, y, z], [-z, z, x, x, x, -x])),
        "cubetc" => singles(registers, |x, y, z| by_face([x, y, z], [-y, -y, z, -z, -y, -y])),
        "cubema" => singles(registers, |x, y, z| 2.0 * by_face([x, y, z], [x, x, y, y, z, z])),
        _ => return None,
    })
}

/// Of a value for each face of the cube, that for the face which a direction meets.
#[inline(always)]
fn by_face([x, y, z]: [f32; 3], values: [f32; 6]) -> f32 {
    let side = |major: f32, face: usize| if major < 0.0 { values[face + 1] } else { values[face] };
    let not_z = if y.abs() >= x.abs() { side(y, 2) } else { side(x, 0) };
    if (z.abs() >= x.abs()) & (z.abs() >= y.abs()) { side(z, 4) } else { not_z }
}

fn selection(name: &str, registers: Loop) -> Option<MicroOp> {
    /// Ignores a NaN, and puts -0 below +0.
    #[inline(always)]
    fn min(a: f32, b: f32) -> f32 {
        if a.is_nan() | (b < a) | (b == a) & b.is_sign_negative() { b } else { a }
    }
    #[inline(always)]
    fn max(a: f32, b: f32) -> f32 {
        -min(-a, -b)
    }
    Some(match name {
        "min" => singles(registers, |a, b, _| min(a, b)),
        "max" => singles(registers, |a, b, _| max(a, b)),
        "min3" => singles(registers, |a, b, c| min(min(a, b), c)),
        "max3" => singles(registers, |a, b, c| max(max(a, b), c)),
        "minmax" => singles(registers, |a, b, c| max(min(a, b), c)),
        "maxmin" => singles(registers, |a, b, c| min(max(a, b), c)),
        "med3" => singles(
            registers,
            #[inline(always)]
            |a, b, c| {
                let (least, median) = (min(min(a, b), c), max(min(a, b), min(max(a, b), c)));
                if a.is_nan() | b.is_nan() | c.is_nan() { least } else { median }
            },
        ),
        _ => return None,
    })
}

/// A multiply-add is the one operation that two roundings would get wrong. Rounding to odd the first
/// time makes the second harmless.
fn fused(operation: &Operation, registers: Loop) -> MicroOp {
    match (operation.result, operation.sources) {
        (DataType::F32, _) => singles(registers, f32::mul_add),
        // The product of two halves is exact as a single, and that of two singles as a double.
        (_, [DataType::F16, DataType::F16, DataType::F16]) => registers.map(
            #[inline(always)]
            |x| {
                let [a, b, c] = [x.a, x.b, x.c].map(f32::from_bits);
                let (sum, error) = two_sum(a * b, c);
                round_to_odd(sum, error > 0.0, error < 0.0)
            },
        ),
        _ => registers.map(
            #[inline(always)]
            |x| {
                let product = f64::from(x.single(x.a)) * f64::from(x.single(x.b));
                let (sum, error) = two_sum(product, x.single(x.c).into());
                let error = (sum - f64::from(sum as f32)) + error;
                round_to_odd(sum as f32, error > 0.0, error < 0.0)
            },
        ),
    }
}

/// Of the two singles around a number the odd one, given the nearer and the side that it lies on.
#[inline(always)]
fn round_to_odd(nearest: f32, is_above: bool, is_below: bool) -> u32 {
    let is_smaller = if nearest.is_sign_negative() { is_above } else { is_below };
    nearest.to_bits().wrapping_sub(is_smaller.into()) | u32::from(is_above | is_below)
}

/// Approximates each lane's result, and has the plain definition decide those that lie too near the
/// middle between two singles for that (Ziv's strategy). The source's row must outlast the first.
fn transcendental(operation: &Operation, registers: Loop) -> Vec<MicroOp> {
    fn estimate(registers: Loop, function: impl Fn(f32) -> f64 + Send + Sync + 'static) -> MicroOp {
        registers.run::<u32, 1, true>(
            #[inline(always)]
            move |x| {
                let value = function(x.single(x.a));
                let [low, high] = [1.0 - approximate::ERROR, 1.0 + approximate::ERROR]
                    .map(|it| (value * it) as f32);
                (x.write_single(low), low != high)
            },
        )
    }
    const ESTIMATE: Row = Row::temporary(5);
    let first =
        Loop { result: ESTIMATE, flags_out: [special::UNDECIDED, special::NULL], ..registers };
    let estimate = match operation.name {
        "exp" => estimate(
            first,
            #[inline(always)]
            |x| approximate::exp2(x),
        ),
        "log" => estimate(
            first,
            #[inline(always)]
            |x| approximate::log2(x),
        ),
        "sin" => estimate(
            first,
            #[inline(always)]
            |x| approximate::sine(x),
        ),
        _ => estimate(
            first,
            #[inline(always)]
            |x| approximate::cosine(x),
        ),
    };
    let (operation, [source, _]) =
        (Operation { clamp: false, omod: 0, ..*operation }, registers.sources[0]);
    let decide: MicroOp = Arc::new(move |wave| {
        let mode = operation.mode(wave.mode);
        for lane in SetBits(wave.pair(special::UNDECIDED) & wave.all_lanes()) {
            let rows = wave.vgprs.rows_mut();
            let sources = [rows[source.index()][lane].into(), 0, 0];
            let (bits, _) = operation.evaluate(&Inputs { sources, flag: false, lane, mode });
            rows[ESTIMATE.index()][lane] = bits as u32;
        }
    });
    vec![estimate, decide, Loop { sources: [[ESTIMATE; 2]; 3], ..registers }.map(|x| x.a)]
}

fn conversion(name: &str, result: DataType, source: DataType, registers: Loop) -> Option<MicroOp> {
    let (least, most) = (result.saturate(i128::MIN) as f64, result.saturate(i128::MAX) as f64);
    // In a sum this large no bit is left for a fraction, and the low dword is the integer.
    let saturate = move |whole: f32| {
        let value = f64::from(if whole.is_nan() { 0.0 } else { whole });
        let floored = if value < least { least } else { value };
        (if floored > most { most } else { floored } + (3_u64 << 51) as f64).to_bits() as u32
    };
    Some(match (name, result.precision(), source.precision()) {
        ("cvt", Some(_), Some(_)) => registers.map(|x| x.a),
        ("cvt", Some(_), None) if source.is_signed() => {
            registers.map(|x| (x.a as i32 as f32).to_bits())
        }
        ("cvt", Some(_), None) => registers.map(|x| (x.a as f32).to_bits()),
        ("cvt", None, _) => registers.map(move |x| saturate(f32::from_bits(x.a).trunc())),
        ("cvt_flr", None, _) => registers.map(move |x| saturate(x.single(x.a).floor())),
        _ => return None,
    })
}

fn packing(name: &str, registers: Loop) -> Option<MicroOp> {
    fn pack(registers: Loop, convert: impl Fn(f32) -> u32 + Send + Sync + 'static) -> MicroOp {
        registers.map(
            #[inline(always)]
            move |x| {
                let (low, high) = (convert(f32::from_bits(x.a)), convert(f32::from_bits(x.b)));
                x.write(Precision::Half, low) | x.write(Precision::Half, high) << 16
            },
        )
    }
    Some(match name {
        "pack" => pack(registers, half::narrow),
        "cvt_pkrtz" | "cvt_pk_rtz" => pack(registers, half::truncate),
        _ => {
            let shift = 8 * name.strip_prefix("cvt_f32_ubyte")?.parse::<u32>().ok()?;
            registers.map(move |x| ((x.a >> shift & 0xff) as i32 as f32).to_bits())
        }
    })
}

fn double(operation: &Operation, registers: Loop) -> Option<MicroOp> {
    #[inline(always)]
    fn read(x: Lane<u64>, bits: u64) -> f64 {
        x.mode.read(Precision::Double, bits)
    }
    fn doubles(
        registers: Loop,
        body: impl Fn(f64, f64, f64) -> f64 + Send + Sync + 'static,
    ) -> MicroOp {
        registers.run::<u64, 2, false>(
            #[inline(always)]
            move |x| {
                let bits = body(read(x, x.a), read(x, x.b), read(x, x.c)).to_bits();
                let keeps = x.mode.writes_denormals(Precision::Double);
                (if keeps { bits } else { Precision::Double.flush(bits) }, false)
            },
        )
    }
    Some(match (operation.name, operation.semantics) {
        (_, Semantics::Compare(predicate)) => {
            registers.test::<u64>(move |x| predicate.select(read(x, x.a), read(x, x.b)))
        }
        ("add", _) => doubles(registers, |a, b, _| a + b),
        ("mul", _) => doubles(registers, |a, b, _| a * b),
        ("fma" | "fmac", _) => doubles(registers, f64::mul_add),
        _ => return None,
    })
}

/// The output modifier, as a power of two, and then the clamp.
pub(super) fn modifiers(registers: Loop, clamp: bool, omod: i32) -> MicroOp {
    let factor = power_of_two(omod) as f32;
    registers.map(
        #[inline(always)]
        move |x| {
            let scales = (omod != 0)
                & (x.mode.0 & Mode::IEEE == 0)
                & !x.mode.writes_denormals(Precision::Single);
            // Adding zero turns -0 into +0.
            let scaled = f32::from_bits(x.write_single(f32::from_bits(x.a) * factor)) + 0.0;
            let value = if scales { scaled } else { f32::from_bits(x.a) };
            let keeps_nan = x.mode.0 & Mode::DX10_CLAMP == 0;
            let floored = if (value > 0.0) | value.is_nan() & keeps_nan { value } else { 0.0 };
            let clamped = if floored > 1.0 { 1.0 } else { floored };
            if clamp { clamped } else { value }.to_bits()
        },
    )
}
