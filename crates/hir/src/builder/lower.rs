//! Lowering: expands the operations that the hardware has no instruction for.
//!
//! Each expansion is built through the [`Rewriter`], so it is simplified, value-numbered and
//! lowered further like any other code.
//!
//! ```text
//! %q = udiv %x, 3          %high = umul_hi %x, 0xaaaaaaab
//!                          %q = ushr %high, 1
//! ```

mod denormals;
mod divide;
mod float;
mod int64;

use self::denormals::{scales_denormals, with_denormals_scaled};
use self::divide::divide;
pub(super) use self::float::divides_by_reciprocal;
use self::float::{divide_floats, lower_conversion, promote_floats, sqrt_f64};
use self::int64::lower_int64;
use crate::builder::{AluBuilder, Rewriter, ValueList};
use crate::ir::Alu::*;
use crate::ir::{Alu, MultiAlu, Type, Value};
use crate::options::Options;

/// The expansion of `op`, unless the target computes it as it is.
pub(super) fn lower(
    cx: &mut Rewriter<'_>,
    target: Options,
    op: Alu,
    ty: Type,
    args: &[Value],
) -> Option<Value> {
    let from = cx.type_of(args[0]);
    if matches!(op, Select | ZeroExtend | SignExtend | Truncate | High | Pack) {
        return None;
    }
    if op.is_conversion() {
        return lower_conversion(cx, op, ty, args[0]);
    }
    let is_narrow = match from {
        Type::B8 => true,
        Type::B16 if op == FDiv && !divides_by_reciprocal(cx, from) => true,
        Type::B16 => !target.alu16 || !has_16_bit_form(op),
        _ => false,
    };
    Some(match (op, args) {
        _ if is_narrow && op.is_float() => promote_floats(cx, op, ty, args),
        _ if is_narrow => promote_integers(cx, op, ty, args),
        (UDiv | URem | SDiv | SRem | SMod, &[a, b]) => divide(cx, op, a, b),
        (FDiv | FRcp | FRsq | FSqrt | FExp2 | FLog2, _) if scales_denormals(cx, from) => {
            cx.with_exact(|cx| with_denormals_scaled(cx, op, args))
        }
        (FDiv, &[a, b]) => divide_floats(cx, a, b),
        (FSqrt, &[a]) if from == Type::B64 => sqrt_f64(cx, a),
        (FindSMsb, &[a]) => {
            let sign = sign_mask(cx, a);
            let unlike_sign = cx.binary(Xor, a, sign);
            cx.unary(FindUMsb, unlike_sign)
        }
        _ if from == Type::B64 => return lower_int64(cx, op, args),
        (FindUMsb, &[a]) => {
            // Zero gives -1 and then 32, which the select corrects.
            let (zeros, top) = (cx.unary(LeadingZeros, a), cx.u32(31));
            let position = cx.binary(ISub, top, zeros);
            let is_zero = cx.binary_with(IEq, a, 0);
            cx.select(is_zero, zeros, position)
        }
        (UDot4 | SDot4, &[a, b, sum]) if !target.dot4 => (0..4).fold(sum, |sum, byte| {
            let field = if op == UDot4 { UBfe } else { SBfe };
            let [a, b] = [a, b].map(|bytes| cx.bit_field_extract(field, bytes, byte * 8, 8));
            let product = cx.binary(IMul, a, b);
            cx.binary(IAdd, product, sum)
        }),
        _ => return None,
    })
}

/// A multi-result operation as one plain operation for each result.
pub(super) fn expand_multi_alu(
    cx: &mut Rewriter<'_>,
    op: MultiAlu,
    [a, b]: [Value; 2],
) -> ValueList {
    let wrapped = cx.binary(op.first_result(), a, b);
    let carry = match op {
        MultiAlu::IAddCarry => cx.binary(ULt, wrapped, a),
        MultiAlu::ISubBorrow => cx.binary(ULt, a, b),
    };
    ValueList::from_slice(&[wrapped, carry])
}

/// Computes with 8- or 16-bit integers by promoting them to 32 bits.
fn promote_integers(cx: &mut Rewriter<'_>, op: Alu, ty: Type, args: &[Value]) -> Value {
    let width = u64::from(cx.type_of(args[0]).bits());
    let is_signed = matches!(op, SMulHi | SMin | SMax | IAbs | SShr | SLt | SLe)
        || matches!(op, SDiv | SRem | SMod | FindSMsb);
    let ignores_high_bits =
        matches!(op, IAdd | ISub | IMul | And | Or | Xor | Not | Shl | BitReverse);
    let wide: ValueList = (args.iter())
        .map(|&arg| match cx.match_op(arg, Truncate) {
            _ if cx.type_of(arg) == Type::B32 => cx.binary_with(And, arg, width - 1),
            Some([whole]) if ignores_high_bits => cx.convert(ZeroExtend, Type::B32, whole),
            _ => cx.convert(if is_signed { SignExtend } else { ZeroExtend }, Type::B32, arg),
        })
        .collect();
    let result = match op {
        UMulHi | SMulHi => {
            let product = cx.alu(IMul, &wide);
            cx.binary_with(UShr, product, width)
        }
        BitReverse => {
            let reversed = cx.alu(op, &wide);
            cx.binary_with(UShr, reversed, 32 - width)
        }
        _ => cx.alu(op, &wide),
    };
    cx.convert(Truncate, ty, result)
}

/// All ones if `value` is negative, else zero.
fn sign_mask(cx: &mut Rewriter<'_>, value: Value) -> Value {
    cx.binary_with(SShr, value, u64::from(cx.type_of(value).bits() - 1))
}

/// `-value` where `mask` is all ones, and `value` where it is zero.
fn negate_if(cx: &mut Rewriter<'_>, mask: Value, value: Value) -> Value {
    let flipped = cx.binary(Xor, value, mask);
    cx.binary(ISub, flipped, mask)
}

fn has_16_bit_form(op: Alu) -> bool {
    op.is_float()
        || op.is_comparison()
        || matches!(op, IAdd | ISub | IMul | UMin | UMax | SMin | SMax | And | Or | Xor | Not)
        || matches!(op, Shl | UShr | SShr)
}
