//! Float arithmetic.
//!
//! One VALU instruction can do the work of many in `hir`. From its operands it folds negations and
//! absolute values, a product that it adds, or a conversion from 16 bits. From its user it folds a
//! scaling and a saturation:
//!
//! ```text
//! %3 = fmul %0, %1
//! %4 = fsub %2, %3
//! %5 = fsaturate %4      =>      %5 = v_fma_f32 -%0, %1, %2 clamp
//! ```

use lanefold_hir::{Alu, Denormals, FloatControls, Type, Value};
use lanefold_ir::{Alu as Modifiers, Bank, Operand};
use lanefold_isa::Opcode::{self, *};
use lanefold_isa::{Isa, Quirk};
use smallvec::SmallVec;

use super::input_modifiers::{FloatSource, FloatSources};
use super::{float_combine, input_modifiers, output_modifiers, round_f64};
use crate::builder::{Builder, Operands, bitfield, int, legalize};
use crate::select::values::{ValueMap, reg_class};

pub(super) fn select(
    bld: &mut Builder,
    values: &mut ValueMap,
    floats: &FloatControls,
    value: Value,
    mut op: Alu,
) -> Operand {
    let (args, ty) = (values.args(value), values.ty(value));
    match op {
        Alu::FNeg | Alu::FAbs => return neg_or_abs(bld, values, value, op),
        Alu::FLdexp => return ldexp(bld, values, value),
        Alu::FFrexpExponent => return frexp_exponent(bld, values, args[0]),
        _ if values.is_scalar(value) => return select_salu(bld, values, value, op),
        _ if ty == Type::B64 && round_f64::needs_lowering(bld.isa(), op) => {
            let x = values.vgpr_operand(bld, args[0]);
            return round_f64::lower(bld, floats, op, x);
        }
        _ => {}
    }
    let mut sources: FloatSources =
        args.iter().map(|&arg| input_modifiers::fold(bld, values, arg)).collect();
    match op {
        Alu::FSub => (op, sources[1]) = (Alu::FAdd, sources[1].negated()),
        Alu::FSaturate => {
            let (opcode, class) = (valu_opcode(Alu::FMax, ty), reg_class(ty, Bank::Vector));
            let clamp = Modifiers::default().clamp(true);
            return input_modifiers::valu_with(bld, opcode, class, &[sources[0]; 2], clamp);
        }
        Alu::FSinTurns | Alu::FCosTurns if bld.has(Quirk::NarrowTrigRange) => {
            sources[0] = input_modifiers::valu(bld, valu_opcode(Alu::FFract, ty), &sources).into();
        }
        _ => {}
    }
    if op == Alu::FAdd
        && let Some(combined) = float_combine::mul_add(bld, values, floats, value, &sources)
    {
        (op, sources) = (Alu::FFma, combined);
    }
    float_combine::fma_mix(bld, values, floats, value, op, &mut sources).unwrap_or_else(|| {
        let opcode = choose_opcode(bld, values, floats, value, op, &mut sources);
        let none = Modifiers::default();
        let result =
            output_modifiers::fold_and_emit(bld, values, floats, value, opcode, &sources, none);
        let packed = match ty {
            Type::B32 => float_combine::pack_singles(bld, values, value, result),
            _ => float_combine::pack_with_previous(bld, values, value, result),
        };
        packed.unwrap_or(result)
    })
}

/// The quickest 32-bit multiply-add, where it does not matter whether it is fused.
pub(crate) fn mad_or_fma(isa: Isa, floats: &FloatControls) -> Opcode {
    if isa.has(v_mad_f32) && !preserves_denormals32(floats) { v_mad_f32 } else { v_fma_f32 }
}

pub(super) fn preserves_denormals32(floats: &FloatControls) -> bool {
    floats.single.denormals == Denormals::Preserve
}

/// Whether NaNs and the sign of zero may come out otherwise than IEEE 754 says.
pub(super) fn allows_fast_math(values: &ValueMap, floats: &FloatControls, value: Value) -> bool {
    !values.body()[value].exact && !floats.of(values.ty(value)).signed_zero_inf_nan_preserve
}

/// Picks among the opcodes for 16, 32 and 64 bits.
pub(super) fn by_bit_size([half, single, double]: [Opcode; 3], ty: Type) -> Opcode {
    match ty {
        Type::B16 => half,
        Type::B64 => double,
        _ => single,
    }
}

/// The VALU opcode for `op`, to suit which it may change the sources.
fn choose_opcode(
    bld: &mut Builder,
    values: &ValueMap,
    floats: &FloatControls,
    value: Value,
    op: Alu,
    sources: &mut FloatSources,
) -> Opcode {
    let ty = values.ty(value);
    let opcode = match op {
        Alu::FAdd if ty != Type::B64 && sources[0].neg != sources[1].neg => {
            if sources[0].neg {
                sources.swap(0, 1);
            }
            sources[1].neg = false;
            if ty == Type::B16 { v_sub_f16 } else { v_sub_f32 }
        }
        Alu::FFma if ty == Type::B32 && !values.body()[value].exact => {
            mad_or_fma(bld.isa(), floats)
        }
        Alu::FFma if ty == Type::B16 && !bld.isa().has(v_fma_f16) => v_fma_legacy_f16,
        Alu::FMin | Alu::FMax => float_combine::min_max(bld, values, floats, value, op, sources)
            .unwrap_or(valu_opcode(op, ty)),
        _ => valu_opcode(op, ty),
    };
    if matches!(op, Alu::FMul | Alu::FFma) {
        cancel_negations(sources, ty);
    }
    opcode
}

fn select_salu(bld: &mut Builder, values: &ValueMap, value: Value, mut op: Alu) -> Operand {
    let mut args = SmallVec::<[Value; 3]>::from_slice(values.args(value));
    let is_product = |&index: &usize| float_combine::is_contractible_mul(values, args[index]);
    if op == Alu::FAdd
        && let Some(index) = [1, 0].into_iter().find(is_product)
    {
        let [a, b] = values.args_array(args[index]);
        (op, args) = (Alu::FFma, SmallVec::from_buf([a, b, args[1 - index]]));
    }
    let sources: Operands =
        args.iter().map(|&arg| values.operand_for_user(bld, value, arg)).collect();
    let opcode = match op {
        Alu::FAdd => s_add_f32,
        Alu::FSub => s_sub_f32,
        Alu::FMul => s_mul_f32,
        Alu::FMin => s_min_f32,
        Alu::FMax => s_max_f32,
        Alu::FFloor => s_floor_f32,
        Alu::FCeil => s_ceil_f32,
        Alu::FTrunc => s_trunc_f32,
        Alu::FRoundEven => s_rndne_f32,
        _ => {
            let addend = legalize::tied(bld, Bank::Scalar, sources[2]);
            let result = bld.salu(s_fmac_f32, &sources[..2]);
            bld.last_inst().push_operand(addend);
            return result;
        }
    };
    bld.salu(opcode, &sources)
}

/// A negation or absolute value as a bitwise operation, for users that cannot fold it.
fn neg_or_abs(bld: &mut Builder, values: &ValueMap, value: Value, op: Alu) -> Operand {
    let [arg] = values.args_array(value);
    let sign = 1 << (values.ty(value).bits().min(u32::BITS) - 1);
    let (op, mask) = if op == Alu::FNeg { (Alu::Xor, sign) } else { (Alu::And, sign - 1) };
    let source = values.operand_for_user(bld, value, arg);
    if source.class().registers() == 1 {
        return int::binary_imm(bld, op, source, mask);
    }
    let [low, high] = bld.split64(source);
    let high = int::binary_imm(bld, op, high, mask);
    bld.create64([low, high])
}

fn ldexp(bld: &mut Builder, values: &ValueMap, value: Value) -> Operand {
    let ([significand, exponent], ty) = (values.args_array(value), values.ty(value));
    let mut exponent = values.operand(bld, exponent);
    if ty == Type::B16 {
        // The instruction reads 16 bits of it. These bounds are past any finite result.
        exponent = int::binary_imm(bld, Alu::SMax, exponent, -64_i32 as u32);
        exponent = int::binary_imm(bld, Alu::SMin, exponent, 64);
    }
    let sources = [input_modifiers::fold(bld, values, significand), exponent.into()];
    let (opcode, class) = (valu_opcode(Alu::FLdexp, ty), reg_class(ty, Bank::Vector));
    input_modifiers::valu_with(bld, opcode, class, &sources, Modifiers::default())
}

fn frexp_exponent(bld: &mut Builder, values: &ValueMap, arg: Value) -> Operand {
    let (ty, source) = (values.ty(arg), input_modifiers::fold(bld, values, arg));
    let exponent = input_modifiers::valu(bld, valu_opcode(Alu::FFrexpExponent, ty), &[source]);
    bitfield::extend(bld, exponent, ty.bits().min(u32::BITS), true)
}

/// Cancels a factor's negation against the other's, or folds it into a constant, so that a product
/// needs no modifier and so no VOP3 encoding.
fn cancel_negations(factors: &mut [FloatSource], ty: Type) {
    let [a, b, ..] = factors else { return };
    if a.neg && b.neg {
        (a.neg, b.neg) = (false, false);
    } else if let Some(bits) = b.operand.bits().filter(|_| a.neg && !b.abs && ty == Type::B32) {
        (a.neg, b.operand) = (false, Operand::constant((bits ^ ty.sign_bit()) as u32));
    }
}

fn valu_opcode(op: Alu, ty: Type) -> Opcode {
    let opcodes = match op {
        Alu::FAdd => [v_add_f16, v_add_f32, v_add_f64],
        Alu::FMul => [v_mul_f16, v_mul_f32, v_mul_f64],
        Alu::FFma => [v_fma_f16, v_fma_f32, v_fma_f64],
        Alu::FMin => [v_min_f16, v_min_f32, v_min_f64],
        Alu::FMax => [v_max_f16, v_max_f32, v_max_f64],
        Alu::FFloor => [v_floor_f16, v_floor_f32, v_floor_f64],
        Alu::FCeil => [v_ceil_f16, v_ceil_f32, v_ceil_f64],
        Alu::FTrunc => [v_trunc_f16, v_trunc_f32, v_trunc_f64],
        Alu::FRoundEven => [v_rndne_f16, v_rndne_f32, v_rndne_f64],
        Alu::FFract => [v_fract_f16, v_fract_f32, v_fract_f64],
        Alu::FRcp => [v_rcp_f16, v_rcp_f32, v_rcp_f64],
        Alu::FRsq => [v_rsq_f16, v_rsq_f32, v_rsq_f64],
        Alu::FSqrt => [v_sqrt_f16, v_sqrt_f32, v_sqrt_f64],
        Alu::FLdexp => [v_ldexp_f16, v_ldexp_f32, v_ldexp_f64],
        Alu::FFrexpMantissa => [v_frexp_mant_f16, v_frexp_mant_f32, v_frexp_mant_f64],
        Alu::FFrexpExponent => [v_frexp_exp_i16_f16, v_frexp_exp_i32_f32, v_frexp_exp_i32_f64],
        Alu::FExp2 if ty != Type::B64 => [v_exp_f16, v_exp_f32, v_exp_f32],
        Alu::FLog2 if ty != Type::B64 => [v_log_f16, v_log_f32, v_log_f32],
        Alu::FSinTurns if ty != Type::B64 => [v_sin_f16, v_sin_f32, v_sin_f32],
        Alu::FCosTurns if ty != Type::B64 => [v_cos_f16, v_cos_f32, v_cos_f32],
        _ => unreachable!("a prepared shader has no {op:?} of {ty:?}"),
    };
    by_bit_size(opcodes, ty)
}
