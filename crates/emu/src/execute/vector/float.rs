//! The kernels of float instructions, which round to nearest. Halves arrive as singles, and leave as
//! singles that round to the right half.

use crate::alu::{DataType, Inputs, Operation, Semantics, approximate};
use crate::execute::micro_op::{Denormals, Input, Loop, MicroOp};
use crate::float::{Mode, Precision, half, power_of_two, two_sum};
use crate::wave::{Row, SetBits, special};

const DOUBLE: DataType = DataType::Float(Precision::Double);

pub(super) fn kernel(operation: &Operation, mode: Mode, registers: Loop) -> Option<Vec<MicroOp>> {
    let (name, result, [source, ..]) = (operation.name, operation.result, operation.sources);
    let is_single = [result, source] == [DataType::F32; 2];
    let it @ Singles { denormals, .. } =
        Singles { registers, denormals: Denormals::new(mode, Precision::Single) };
    let kernel = match operation.semantics {
        _ if mode.0 & Mode::ROUNDING != 0 => None,
        _ if result == DOUBLE || source == DOUBLE => double(operation, mode, registers),
        Semantics::Compare(predicate) => {
            Some(registers.compare(predicate, move |bits| denormals.read_single(bits)))
        }
        Semantics::Bits(_) => packing(name, mode, registers),
        Semantics::Float(_) if name.starts_with("cvt") => it.conversion(name, result, source),
        Semantics::Float(_) if matches!(name, "exp" | "log" | "sin" | "cos") && is_single => {
            return it.transcendental(operation, mode);
        }
        Semantics::Float(_) if matches!(name, "fma" | "fmac" | "fmaak" | "fmamk") => {
            Some(it.fused(operation))
        }
        Semantics::Float(_) => it
            .any_precision(name)
            .or_else(|| it.selection(name))
            .or_else(|| it.single_only(name).filter(|_| is_single)),
        _ => None,
    };
    Some(vec![kernel?])
}

/// A loop over singles.
#[derive(Clone, Copy)]
struct Singles {
    registers: Loop,
    denormals: Denormals,
}

impl Singles {
    fn map(self, body: impl Fn(f32, f32, f32) -> f32 + Send + Sync + 'static) -> MicroOp {
        let it = self.denormals;
        self.registers.map(
            #[inline(always)]
            move |x| {
                it.write_single(body(it.read_single(x.a), it.read_single(x.b), it.read_single(x.c)))
            },
        )
    }

    fn any_precision(self, name: &str) -> Option<MicroOp> {
        let it = self.denormals;
        Some(match name {
            "add" => self.map(|a, b, _| a + b),
            "sub" => self.map(|a, b, _| a - b),
            "subrev" => self.map(|a, b, _| b - a),
            "mul" => self.map(|a, b, _| a * b),
            "floor" => self.map(|a, _, _| a.floor()),
            "ceil" => self.map(|a, _, _| a.ceil()),
            "trunc" => self.map(|a, _, _| a.trunc()),
            "rndne" => self.map(|a, _, _| a.round_ties_even()),
            "rcp" | "rcp_iflag" => self.map(|a, _, _| a.recip()),
            "sqrt" => self.map(|a, _, _| a.sqrt()),
            "ldexp" => self.registers.map(
                #[inline(always)]
                move |x| {
                    let scale = power_of_two((x.b as i32).clamp(-400, 400));
                    it.write_single((f64::from(it.read_single(x.a)) * scale) as f32)
                },
            ),
            _ => return None,
        })
    }

    fn single_only(self, name: &str) -> Option<MicroOp> {
        let it = self.denormals;
        Some(match name {
            "mad" | "mac" | "madak" | "madmk" => {
                self.map(move |a, b, c| f32::from_bits(it.write_single(a * b)) + c)
            }
            "fract" => self.map(|a, _, _| match a - a.floor() {
                1.0 => 1.0_f32.next_down(),
                fraction => fraction,
            }),
            "rsq" => self.map(|a, _, _| f64::from(a).sqrt().recip() as f32),
            "cubeid" => self.map(|x, y, z| by_face([x, y, z], [0.0, 1.0, 2.0, 3.0, 4.0, 5.0])),
            "cubesc" => self.map(|x, y, z| by_face([x, y, z], [-z, z, x, x, x, -x])),
            "cubetc" => self.map(|x, y, z| by_face([x, y, z], [-y, -y, z, -z, -y, -y])),
            "cubema" => self.map(|x, y, z| 2.0 * by_face([x, y, z], [x, x, y, y, z, z])),
            _ => return None,
        })
    }

    fn selection(self, name: &str) -> Option<MicroOp> {
        Some(match name {
            "min" => self.map(|a, b, _| min(a, b)),
            "max" => self.map(|a, b, _| max(a, b)),
            "min3" => self.map(|a, b, c| min(min(a, b), c)),
            "max3" => self.map(|a, b, c| max(max(a, b), c)),
            "minmax" => self.map(|a, b, c| max(min(a, b), c)),
            "maxmin" => self.map(|a, b, c| min(max(a, b), c)),
            "med3" => self.map(
                #[inline(always)]
                |a, b, c| {
                    let (least, median) = (min(min(a, b), c), max(min(a, b), min(max(a, b), c)));
                    if a.is_nan() | b.is_nan() | c.is_nan() { least } else { median }
                },
            ),
            _ => return None,
        })
    }

    /// A multiply-add is the one operation that two roundings would get wrong. Rounding to odd the
    /// first time makes the second harmless.
    fn fused(self, operation: &Operation) -> MicroOp {
        let it = self.denormals;
        match (operation.result, operation.sources) {
            (DataType::F32, _) => self.map(f32::mul_add),
            // The product of two halves is exact as a single, and that of two singles as a double.
            (_, [DataType::F16, DataType::F16, DataType::F16]) => self.registers.map(
                #[inline(always)]
                |x| {
                    let product = f32::from_bits(x.a) * f32::from_bits(x.b);
                    let (sum, error) = two_sum(product, f32::from_bits(x.c));
                    round_to_odd(sum, error > 0.0, error < 0.0)
                },
            ),
            _ => self.registers.map(
                #[inline(always)]
                move |x| {
                    let product = f64::from(it.read_single(x.a)) * f64::from(it.read_single(x.b));
                    let (sum, error) = two_sum(product, it.read_single(x.c).into());
                    let error = (sum - f64::from(sum as f32)) + error;
                    round_to_odd(sum as f32, error > 0.0, error < 0.0)
                },
            ),
        }
    }

    /// Approximates each lane's result, and has the plain definition decide those that lie too near
    /// the middle between two singles for that (Ziv's strategy).
    #[expect(clippy::redundant_closure, reason = "only a closure can be inlined for certain")]
    fn transcendental(self, operation: &Operation, mode: Mode) -> Option<Vec<MicroOp>> {
        const ESTIMATE: Row = Row::temporary(5);
        let Input::Row(source) = self.registers.sources[0][0] else { return None };
        let flags_out = [special::UNDECIDED, special::NULL];
        let first =
            Self { registers: Loop { result: ESTIMATE, flags_out, ..self.registers }, ..self };
        let estimate = match operation.name {
            "exp" => first.estimate(
                #[inline(always)]
                |x| approximate::exp2(x),
            ),
            "log" => first.estimate(
                #[inline(always)]
                |x| approximate::log2(x),
            ),
            "sin" => first.estimate(
                #[inline(always)]
                |x| approximate::sine(x),
            ),
            _ => first.estimate(
                #[inline(always)]
                |x| approximate::cosine(x),
            ),
        };
        let operation = Operation { clamp: false, omod: 0, ..*operation };
        let decide: MicroOp = Box::new(move |wave| {
            for lane in SetBits(wave.pair(special::UNDECIDED) & wave.all_lanes()) {
                let rows = wave.vgprs.rows_mut();
                let sources = [rows[source.index()][lane].into(), 0, 0];
                let (bits, _) = operation.evaluate(&Inputs { sources, flag: false, lane, mode });
                rows[ESTIMATE.index()][lane] = bits as u32;
            }
        });
        Some(vec![
            estimate,
            decide,
            Loop::new(Input::Row(ESTIMATE), self.registers.result).map(|x| x.a),
        ])
    }

    /// Flags the lanes in which the two ends of an approximation's error round apart.
    fn estimate(self, function: impl Fn(f32) -> f64 + Send + Sync + 'static) -> MicroOp {
        let it = self.denormals;
        self.registers.run::<u32, 1, true>(
            #[inline(always)]
            move |x| {
                let value = function(it.read_single(x.a));
                let low = (value * (1.0 - approximate::ERROR)) as f32;
                (it.write_single(low), low != (value * (1.0 + approximate::ERROR)) as f32)
            },
        )
    }

    fn conversion(self, name: &str, result: DataType, source: DataType) -> Option<MicroOp> {
        let Self { registers, denormals } = self;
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
            ("cvt_flr", None, _) => {
                registers.map(move |x| saturate(denormals.read_single(x.a).floor()))
            }
            _ => return None,
        })
    }
}

/// Ignores a NaN, and puts -0 below +0.
#[inline(always)]
fn min(a: f32, b: f32) -> f32 {
    if a.is_nan() | (b < a) | (b == a) & b.is_sign_negative() { b } else { a }
}

#[inline(always)]
fn max(a: f32, b: f32) -> f32 {
    -min(-a, -b)
}

/// Of a value for each face of the cube, that for the face which a direction meets.
#[inline(always)]
fn by_face([x, y, z]: [f32; 3], values: [f32; 6]) -> f32 {
    let side = |major: f32, face: usize| if major < 0.0 { values[face + 1] } else { values[face] };
    let not_z = if y.abs() >= x.abs() { side(y, 2) } else { side(x, 0) };
    if (z.abs() >= x.abs()) & (z.abs() >= y.abs()) { side(z, 4) } else { not_z }
}

/// Of the two singles around a number the odd one, given the nearer and the side that it lies on.
#[inline(always)]
fn round_to_odd(nearest: f32, is_above: bool, is_below: bool) -> u32 {
    let is_smaller = if nearest.is_sign_negative() { is_above } else { is_below };
    nearest.to_bits().wrapping_sub(is_smaller.into()) | u32::from(is_above | is_below)
}

#[expect(clippy::redundant_closure, reason = "only a closure can be inlined for certain")]
fn packing(name: &str, mode: Mode, registers: Loop) -> Option<MicroOp> {
    fn pack(
        registers: Loop,
        it: Denormals,
        convert: impl Fn(f32) -> u32 + Send + Sync + 'static,
    ) -> MicroOp {
        registers.map(
            #[inline(always)]
            move |x| {
                it.write(convert(f32::from_bits(x.a)))
                    | it.write(convert(f32::from_bits(x.b))) << 16
            },
        )
    }
    let denormals = Denormals::new(mode, Precision::Half);
    Some(match name {
        "pack" => pack(
            registers,
            denormals,
            #[inline(always)]
            |x| half::narrow(x),
        ),
        "cvt_pkrtz" | "cvt_pk_rtz" => pack(
            registers,
            denormals,
            #[inline(always)]
            |x| half::truncate(x),
        ),
        _ => {
            let shift = 8 * name.strip_prefix("cvt_f32_ubyte")?.parse::<u32>().ok()?;
            registers.map(move |x| ((x.a >> shift & 0xff) as i32 as f32).to_bits())
        }
    })
}

/// Doubles have kernels only where denormals are kept, as they are by default.
fn double(operation: &Operation, mode: Mode, registers: Loop) -> Option<MicroOp> {
    fn map(
        registers: Loop,
        body: impl Fn(f64, f64, f64) -> f64 + Send + Sync + 'static,
    ) -> MicroOp {
        registers.run::<u64, 2, false>(move |x| {
            (body(f64::from_bits(x.a), f64::from_bits(x.b), f64::from_bits(x.c)).to_bits(), false)
        })
    }
    Some(match (operation.name, operation.semantics) {
        _ if !mode.reads_denormals(Precision::Double)
            || !mode.writes_denormals(Precision::Double) =>
        {
            return None;
        }
        (_, Semantics::Compare(predicate)) => registers
            .test::<u64>(move |x| predicate.select(f64::from_bits(x.a), f64::from_bits(x.b))),
        ("add", _) => map(registers, |a, b, _| a + b),
        ("mul", _) => map(registers, |a, b, _| a * b),
        ("fma" | "fmac", _) => map(registers, f64::mul_add),
        _ => return None,
    })
}

/// The output modifier and then the clamp, for a single; the clamp alone for a half.
pub(super) fn modifiers(operation: &Operation, mode: Mode, registers: Loop) -> Option<MicroOp> {
    let Operation { result, clamp, omod, .. } = *operation;
    let scales =
        omod != 0 && mode.0 & Mode::IEEE == 0 && !mode.writes_denormals(result.precision()?);
    if result != DataType::F32 && (result != DataType::F16 || scales) {
        return None;
    }
    let (denormals, factor) = (Denormals::new(mode, Precision::Single), power_of_two(omod) as f32);
    let keeps_nan = mode.0 & Mode::DX10_CLAMP == 0;
    Some(registers.map(
        #[inline(always)]
        move |x| {
            // Adding zero turns -0 into +0.
            let scaled = f32::from_bits(denormals.write_single(f32::from_bits(x.a) * factor)) + 0.0;
            let value = if scales { scaled } else { f32::from_bits(x.a) };
            let floored = if (value > 0.0) | value.is_nan() & keeps_nan { value } else { 0.0 };
            let clamped = if floored > 1.0 { 1.0 } else { floored };
            if clamp { clamped } else { value }.to_bits()
        },
    ))
}
