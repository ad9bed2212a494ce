//! Commutes the first two sources of a VALU instruction.

use lanefold_ir::Alu as Modifiers;
use lanefold_isa::Opcode;

use super::valu::ValuInst;

/// Swaps the first two sources, with their modifiers. `commuted` is what [`opcode`] gave.
pub(super) fn apply(inst: &mut ValuInst, commuted: Opcode) {
    inst.opcode = commuted;
    inst.sources.swap(0, 1);
    let Modifiers { neg, abs, op_sel, .. } = &mut inst.modifiers;
    for mask in [neg, abs, op_sel] {
        *mask = *mask & !0b11 | (*mask & 1) << 1 | *mask >> 1 & 1;
    }
}

/// The opcode that gives the same result from the first two sources in the other order.
pub(super) fn opcode(opcode: Opcode) -> Option<Opcode> {
    use Opcode::*;
    macro_rules! table {
        ($($same:ident)*; $($left:ident / $right:ident)*) => {
            match opcode {
                $($same)|* => Some(opcode),
                $($left => Some($right), $right => Some($left),)*
                _ => None,
            }
        };
    }
    table! {
        v_add_f16 v_mul_f16 v_min_f16 v_max_f16 v_fma_f16
        v_add_f32 v_mul_f32 v_min_f32 v_max_f32 v_fma_f32 v_mad_f32
        v_add_nc_u32 v_add_co_u32 v_add_co_ci_u32 v_mul_u32_u24 v_mul_i32_i24 v_mul_hi_u32_u24
        v_min_u32 v_max_u32 v_min_i32 v_max_i32 v_and_b32 v_or_b32 v_xor_b32
        v_cmp_eq_u16 v_cmp_ne_u16 v_cmp_eq_u32 v_cmp_ne_u32 v_cmp_eq_u64 v_cmp_ne_u64
        v_cmp_eq_f16 v_cmp_neq_f16 v_cmp_lg_f16 v_cmp_nlg_f16
        v_cmp_eq_f32 v_cmp_neq_f32 v_cmp_lg_f32 v_cmp_nlg_f32;

        v_sub_f16 / v_subrev_f16  v_sub_f32 / v_subrev_f32
        v_sub_nc_u32 / v_subrev_nc_u32  v_sub_co_u32 / v_subrev_co_u32
        v_sub_co_ci_u32 / v_subrev_co_ci_u32
        v_lshlrev_b32 / v_lshl_b32  v_lshrrev_b32 / v_lshr_b32  v_ashrrev_i32 / v_ashr_i32
        v_cmp_lt_u16 / v_cmp_gt_u16  v_cmp_le_u16 / v_cmp_ge_u16
        v_cmp_lt_i16 / v_cmp_gt_i16  v_cmp_le_i16 / v_cmp_ge_i16
        v_cmp_lt_u32 / v_cmp_gt_u32  v_cmp_le_u32 / v_cmp_ge_u32
        v_cmp_lt_i32 / v_cmp_gt_i32  v_cmp_le_i32 / v_cmp_ge_i32
        v_cmp_lt_f16 / v_cmp_gt_f16  v_cmp_le_f16 / v_cmp_ge_f16
        v_cmp_nge_f16 / v_cmp_nle_f16  v_cmp_ngt_f16 / v_cmp_nlt_f16
        v_cmp_lt_f32 / v_cmp_gt_f32  v_cmp_le_f32 / v_cmp_ge_f32
        v_cmp_nge_f32 / v_cmp_nle_f32  v_cmp_ngt_f32 / v_cmp_nlt_f32
    }
}
