//! 64-bit integers as pairs of words.

use super::{negate_if, sign_mask};
use crate::builder::{AluBuilder, Rewriter};
use crate::ir::Alu::*;
use crate::ir::{Alu, Type, Value};

/// The expansion of a 64-bit `op`, unless back ends take it whole.
pub(super) fn lower_int64(cx: &mut Rewriter<'_>, op: Alu, args: &[Value]) -> Option<Value> {
    let (a, b) = (args[0], args[args.len() - 1]);
    Some(match op {
        IMul => multiply_low(cx, a, b),
        UMulHi => multiply_high(cx, a, b),
        SMulHi => {
            // Reading a negative factor without its sign adds 2⁶⁴ times the other one.
            let unsigned = multiply_high(cx, a, b);
            [(a, b), (b, a)].into_iter().fold(unsigned, |high, (factor, other)| {
                let sign = sign_mask(cx, factor);
                let excess = cx.binary(And, sign, other);
                cx.binary(ISub, high, excess)
            })
        }
        UMin | UMax | SMin | SMax => {
            let less = cx.binary(if matches!(op, UMin | UMax) { ULt } else { SLt }, a, b);
            let [then, otherwise] = if matches!(op, UMin | SMin) { [a, b] } else { [b, a] };
            cx.select(less, then, otherwise)
        }
        IAbs => {
            let sign = sign_mask(cx, a);
            negate_if(cx, sign, a)
        }
        BitReverse | BitCount | FindLsb | FindUMsb => {
            let [low, high] = halves(cx, a).map(|half| cx.unary(op, half));
            match op {
                BitReverse => cx.binary(Pack, high, low),
                BitCount => cx.binary(IAdd, low, high),
                _ => {
                    // This adds 32 to a position and leaves -1 alone.
                    let high = cx.binary_with(Or, high, 32);
                    cx.binary(if op == FindLsb { UMin } else { SMax }, low, high)
                }
            }
        }
        _ => return None,
    })
}

pub(super) fn halves(cx: &mut Rewriter<'_>, value: Value) -> [Value; 2] {
    [cx.convert(Truncate, Type::B32, value), cx.unary(High, value)]
}

fn multiply_low(cx: &mut Rewriter<'_>, a: Value, b: Value) -> Value {
    let ([a_low, a_high], [b_low, b_high]) = (halves(cx, a), halves(cx, b));
    let (low, carry) = (cx.binary(IMul, a_low, b_low), cx.binary(UMulHi, a_low, b_low));
    let high = [(a_low, b_high), (a_high, b_low)].into_iter().fold(carry, |sum, (x, y)| {
        let product = cx.binary(IMul, x, y);
        cx.binary(IAdd, sum, product)
    });
    cx.binary(Pack, low, high)
}

/// Long multiplication. No partial sum exceeds 64 bits.
fn multiply_high(cx: &mut Rewriter<'_>, a: Value, b: Value) -> Value {
    let ([a_low, a_high], [b_low, b_high]) = (halves(cx, a), halves(cx, b));
    let carry = cx.binary(UMulHi, a_low, b_low);
    let first = multiply_add(cx, a_high, b_low, carry);
    let [first_low, first_high] = halves(cx, first);
    let second = multiply_add(cx, a_low, b_high, first_low);
    let second_high = cx.unary(High, second);
    let top = multiply_add(cx, a_high, b_high, first_high);
    let second_high = cx.convert(ZeroExtend, Type::B64, second_high);
    cx.binary(IAdd, top, second_high)
}

/// `a * b + c` of three words, as 64 bits.
fn multiply_add(cx: &mut Rewriter<'_>, a: Value, b: Value, c: Value) -> Value {
    let [a, b, c] = [a, b, c].map(|word| cx.convert(ZeroExtend, Type::B64, word));
    let product = multiply_low(cx, a, b);
    cx.binary(IAdd, product, c)
}
