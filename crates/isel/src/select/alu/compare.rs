//! Comparisons.

use lanefold_hir::{Alu, Type, Value};
use lanefold_ir::{Alu as Modifiers, Operand};
use lanefold_isa::Opcode::{self, *};

use super::input_modifiers::FloatSource;
use super::{boolean, float, input_modifiers};
use crate::builder::{Builder, bitfield};
use crate::select::values::ValueMap;

pub(super) fn select(bld: &mut Builder, values: &ValueMap, value: Value, op: Alu) -> Operand {
    let args @ [a, b] = values.args_array(value);
    if values.is_scalar(value) {
        let is_in_scc = matches!(op, Alu::IEq | Alu::INe)
            && values.ty(a) >= Type::B32
            && values.constant(b) == Some(0)
            && values.get(a).is_some_and(|a| bld.scc().equals_nonzero_test(a))
            && match_bitcmp(bld, values, value, op).is_none();
        if !is_in_scc {
            sopc(bld, values, value, op);
        }
        return boolean::from_scc(bld, values, value, is_in_scc && op == Alu::IEq);
    }
    let [_, vopc_opcodes @ ..] = opcodes(op);
    let [src0, src1] = args.map(|arg| match op.is_float() {
        true => input_modifiers::fold(bld, values, arg),
        false => values.operand(bld, arg).into(),
    });
    vopc(bld, float::by_bit_size(vopc_opcodes, values.ty(a)), src0, src1)
}

/// The lane mask of the VALU comparison `opcode`.
pub(crate) fn vopc(
    bld: &mut Builder,
    opcode: Opcode,
    a: impl Into<FloatSource>,
    b: impl Into<FloatSource>,
) -> Operand {
    let class = bld.lane_mask_class();
    input_modifiers::valu_with(bld, opcode, class, &[a.into(), b.into()], Modifiers::default())
}

/// Sets SCC from the comparison `value`.
pub(super) fn sopc(bld: &mut Builder, values: &ValueMap, value: Value, op: Alu) {
    if let Some((opcode, sources)) = match_bitcmp(bld, values, value, op) {
        return bld.push_salu(opcode, &[], &sources);
    }
    let args: [Value; 2] = values.args_array(value);
    let ty = values.ty(args[0]);
    let opcode = match (ty, op) {
        (Type::B64, Alu::IEq) => s_cmp_eq_u64,
        (Type::B64, _) => s_cmp_lg_u64,
        _ => opcodes(op)[0],
    };
    let signed = matches!(op, Alu::SLt | Alu::SLe);
    let sources = args.map(|arg| {
        let source = values.operand_for_user(bld, value, arg);
        if ty < Type::B32 { bitfield::extend(bld, source, ty.bits(), signed) } else { source }
    });
    bld.push_salu(opcode, &[], &sources);
}

/// The `s_bitcmp` and its sources, if the comparison `value` tests one bit.
fn match_bitcmp(
    bld: &mut Builder,
    values: &ValueMap,
    value: Value,
    op: Alu,
) -> Option<(Opcode, [Operand; 2])> {
    let [a, b] = values.args_array(value);
    let [bits, mask] = values.match_alu(a, Alu::And).filter(|_| values.ty(a) == Type::B32)?;
    let mask = values.constant(mask).filter(|mask| mask.is_power_of_two())?;
    let expected = values.constant(b).filter(|&it| it == 0 || it == mask)?;
    let tests_for_one = match op {
        Alu::IEq => expected != 0,
        Alu::INe => expected == 0,
        _ => return None,
    };
    let opcode = if tests_for_one { s_bitcmp1_b32 } else { s_bitcmp0_b32 };
    Some((opcode, [values.operand_for_user(bld, value, bits), Operand::constant(mask.ilog2())]))
}

/// The SOPC opcode for 32 bits, then the VOPC ones for 16, 32 and 64.
fn opcodes(op: Alu) -> [Opcode; 4] {
    match op {
        Alu::IEq => [s_cmp_eq_u32, v_cmp_eq_u16, v_cmp_eq_u32, v_cmp_eq_u64],
        Alu::INe => [s_cmp_lg_u32, v_cmp_ne_u16, v_cmp_ne_u32, v_cmp_ne_u64],
        Alu::ULt => [s_cmp_lt_u32, v_cmp_lt_u16, v_cmp_lt_u32, v_cmp_lt_u64],
        Alu::ULe => [s_cmp_le_u32, v_cmp_le_u16, v_cmp_le_u32, v_cmp_le_u64],
        Alu::SLt => [s_cmp_lt_i32, v_cmp_lt_i16, v_cmp_lt_i32, v_cmp_lt_i64],
        Alu::SLe => [s_cmp_le_i32, v_cmp_le_i16, v_cmp_le_i32, v_cmp_le_i64],
        Alu::FEq => [s_cmp_eq_f32, v_cmp_eq_f16, v_cmp_eq_f32, v_cmp_eq_f64],
        Alu::FNe => [s_cmp_lg_f32, v_cmp_lg_f16, v_cmp_lg_f32, v_cmp_lg_f64],
        Alu::FLt => [s_cmp_lt_f32, v_cmp_lt_f16, v_cmp_lt_f32, v_cmp_lt_f64],
        Alu::FLe => [s_cmp_le_f32, v_cmp_le_f16, v_cmp_le_f32, v_cmp_le_f64],
        Alu::FOrdered => [s_cmp_o_f32, v_cmp_o_f16, v_cmp_o_f32, v_cmp_o_f64],
        Alu::FEqU => [s_cmp_nlg_f32, v_cmp_nlg_f16, v_cmp_nlg_f32, v_cmp_nlg_f64],
        Alu::FNeU => [s_cmp_neq_f32, v_cmp_neq_f16, v_cmp_neq_f32, v_cmp_neq_f64],
        Alu::FLtU => [s_cmp_nge_f32, v_cmp_nge_f16, v_cmp_nge_f32, v_cmp_nge_f64],
        Alu::FLeU => [s_cmp_ngt_f32, v_cmp_ngt_f16, v_cmp_ngt_f32, v_cmp_ngt_f64],
        Alu::FUnordered => [s_cmp_u_f32, v_cmp_u_f16, v_cmp_u_f32, v_cmp_u_f64],
        _ => unreachable!("{op:?} is no comparison"),
    }
}
