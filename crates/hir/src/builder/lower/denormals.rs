//! Keeps 32-bit denormals through the transcendental instructions, which flush them in any mode.
//!
//! An operand that is denormal, or whose result would be, is scaled by a power of two, and the
//! result is scaled back.

use crate::builder::{AluBuilder, Rewriter};
use crate::ir::Alu::*;
use crate::ir::Type::B32;
use crate::ir::{Alu, Denormals, Op, Type, Value};

/// This power of two makes every denormal normal. It is even, for the sake of square roots.
const SCALE: i32 = 24;

/// Whether transcendental operations on `ty` need this expansion.
pub(super) fn scales_denormals(cx: &Rewriter<'_>, ty: Type) -> bool {
    ty == B32 && cx.float_controls().single.denormals == Denormals::Preserve
}

pub(super) fn with_denormals_scaled(cx: &mut Rewriter<'_>, op: Alu, args: &[Value]) -> Value {
    let x = args[args.len() - 1];
    if op == FExp2 {
        return exp2_with_denormals(cx, x);
    }
    let (magnitude, least_normal) = (cx.unary(FAbs, x), cx.f32(f32::MIN_POSITIVE));
    let is_denormal = cx.binary(FLt, magnitude, least_normal);
    let mut exponent = select_or_zero(cx, is_denormal, SCALE as u32);
    if matches!(op, FRcp | FDiv) {
        let (limit, down) = (cx.f32(f32::MIN_POSITIVE.recip()), cx.u32(-SCALE as u32));
        let gives_denormal = cx.binary(FLt, limit, magnitude);
        exponent = cx.select(gives_denormal, down, exponent);
    }
    let scaled = cx.binary(FLdexp, x, exponent);
    let result = transcendental(cx, if op == FDiv { FRcp } else { op }, scaled);
    let (correction, result, amount) = match op {
        FLog2 => (FSub, result, select_or_zero(cx, is_denormal, (SCALE as f32).to_bits())),
        FSqrt => (FLdexp, result, select_or_zero(cx, is_denormal, (-SCALE / 2) as u32)),
        FRsq => (FLdexp, result, select_or_zero(cx, is_denormal, (SCALE / 2) as u32)),
        FDiv => (FLdexp, cx.binary(FMul, args[0], result), exponent),
        _ => (FLdexp, result, exponent),
    };
    cx.binary(correction, result, amount)
}

fn exp2_with_denormals(cx: &mut Rewriter<'_>, x: Value) -> Value {
    let least_exponent = cx.f32((f32::MIN_EXP - 1) as f32);
    let gives_denormal = cx.binary(FLt, x, least_exponent);
    let up = select_or_zero(cx, gives_denormal, (SCALE as f32).to_bits());
    let raised = cx.binary(FAdd, x, up);
    let power = transcendental(cx, FExp2, raised);
    let down = select_or_zero(cx, gives_denormal, -SCALE as u32);
    cx.binary(FLdexp, power, down)
}

/// The hardware's own instruction, for an operand and a result that are not denormal.
pub(super) fn transcendental(cx: &mut Rewriter<'_>, op: Alu, x: Value) -> Value {
    if scales_denormals(cx, B32) {
        cx.build_unchanged(Op::Alu(op), B32, &[x])
    } else {
        cx.unary(op, x)
    }
}

fn select_or_zero(cx: &mut Rewriter<'_>, condition: Value, bits: u32) -> Value {
    let (then, zero) = (cx.u32(bits), cx.u32(0));
    cx.select(condition, then, zero)
}
