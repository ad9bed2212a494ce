//! Floats: arithmetic, comparisons and conversions.

use spirv::Op::*;

use super::operands::Operands;
use crate::float::{self, Float};
use crate::instruction::is_in_range;
use crate::scalar::{Known, Range, Scalar, require};

pub(super) fn evaluate(it: Operands<'_>, out: &mut Vec<Scalar>) -> Option<()> {
    let binary = |out: &mut _, apply: fn(Float, Range, Range) -> Known<Range>| {
        it.floats(out, |float, k| apply(float, it.range(0, k)?, it.range(1, k)?));
    };
    match it.instruction.op {
        FNegate => it.floats(out, |_, k| Ok(it.range(0, k)?.negated())),
        FAdd => binary(out, Float::add),
        FSub => binary(out, Float::subtract),
        FMul | VectorTimesScalar | MatrixTimesScalar => binary(out, Float::multiply),
        FDiv => binary(out, Float::divide),
        FMod => binary(out, |float, a, b| remainder(float, a, b, f64::floor)),
        FRem => binary(out, |float, a, b| remainder(float, a, b, f64::trunc)),
        FmaKHR => it.floats(out, |float, k| {
            let float = float.precise(false);
            float.add(float.multiply(it.range(0, k)?, it.range(1, k)?)?, it.range(2, k)?)
        }),
        QuantizeToF16 => it.floats(out, |_, k| Float::HALF.round(it.range(0, k)?)),
        FConvert => it.floats(out, |float, k| {
            float.precise(float.controls.rounds_to_even).round(it.range(0, k)?)
        }),
        ConvertUToF => it.floats(out, |float, k| from_integer(float, it.bits(0, k)?.into())),
        ConvertSToF => it.floats(out, |float, k| from_integer(float, it.signed(0, k)?.into())),
        ConvertFToU | ConvertFToS => it.integers(out, |k| to_integer(it, k)),
        IsNan | IsInf => it.each(out, |k| classify(it, k)),
        op if is_in_range(op, FOrdEqual, FUnordGreaterThanEqual) => {
            it.each(out, |k| compare(it, k));
        }
        _ => return None,
    }
    Some(())
}

fn remainder(float: Float, a: Range, b: Range, round: fn(f64) -> f64) -> Known<Range> {
    let (float, times) = (float.precise(false), float.divide(a, b)?.map(round)?);
    require(times.single().is_some())?;
    Ok(float.subtract(a, float.multiply(b, times)?)?.with_either_zero())
}

fn from_integer(float: Float, integer: i128) -> Known<Range> {
    // A double holds every integer that a half can, so only singles would be rounded twice.
    let value = if float.number.width() == 32 { (integer as f32).into() } else { integer as f64 };
    float
        .precise(float.controls.rounds_to_even || float.number.width() > 16)
        .round(Range::point(value))
}

fn to_integer(it: Operands<'_>, k: usize) -> Known<u64> {
    let whole = it.range(0, k)?.map(f64::trunc)?;
    let span = 1_i128 << it.result_number().width();
    let least = if it.instruction.op == ConvertFToS { -span / 2 } else { 0 };
    require(whole.single().is_some() && (least..least + span).contains(&(whole.high as i128)))?;
    Ok(whole.high as i128 as u64)
}

fn classify(it: Operands<'_>, k: usize) -> Known<bool> {
    let float = it.types.float(it.id(0));
    let is_nan = float.is_nan(it.at(0, k));
    let is_infinite = !is_nan && it.range(0, k)?.magnitude().is_infinite();
    require(float.controls.signed_zero_inf_nan_preserve || !(is_nan || is_infinite))?;
    require(!is_infinite || it.range(0, k)?.single().is_some())?;
    Ok(if it.instruction.op == IsNan { is_nan } else { is_infinite })
}

fn compare(it: Operands<'_>, k: usize) -> Known<bool> {
    let (op, float) = (it.instruction.op, it.types.float(it.id(0)));
    if float.controls.signed_zero_inf_nan_preserve
        && (float.is_nan(it.at(0, k)) || float.is_nan(it.at(1, k)))
    {
        // Ordered and unordered comparisons alternate.
        return Ok((op as u32 - FOrdEqual as u32) % 2 == 1);
    }
    let (a, b) = (it.range(0, k)?, it.range(1, k)?);
    match op {
        FOrdEqual | FUnordEqual => float::is_equal(a, b),
        FOrdNotEqual | FUnordNotEqual => Ok(!float::is_equal(a, b)?),
        FOrdLessThan | FUnordLessThan => float::is_less(a, b),
        FOrdGreaterThan | FUnordGreaterThan => float::is_less(b, a),
        FOrdLessThanEqual | FUnordLessThanEqual => Ok(!float::is_less(b, a)?),
        _ => Ok(!float::is_less(a, b)?),
    }
}
