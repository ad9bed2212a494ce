//! Additions and subtractions that also give their carry-out: in SCC, or as a lane mask.

use lanefold_hir::{MultiAlu, Value};
use lanefold_isa::Opcode::*;

use super::boolean;
use crate::builder::Builder;
use crate::select::values::ValueMap;

/// Selects `inst`, and defines those of its results that are used.
pub(crate) fn select(bld: &mut Builder, values: &mut ValueMap, inst: Value, op: MultiAlu) {
    let [salu, valu] = match op {
        MultiAlu::IAddCarry => [s_add_u32, v_add_co_u32],
        MultiAlu::ISubBorrow => [s_sub_u32, v_sub_co_u32],
    };
    let sources = values.args_array::<2>(inst).map(|arg| values.operand_for_user(bld, inst, arg));
    let (sum_or_difference, lane_mask) = if values.is_scalar(inst) {
        (bld.salu(salu, &sources), None)
    } else {
        let [sum_or_difference, carry] = bld.valu_with_carry(valu, &sources);
        (sum_or_difference, Some(carry))
    };
    for (index, result) in values.body().results(inst) {
        let operand = match index {
            0 => sum_or_difference,
            _ => lane_mask.unwrap_or_else(|| boolean::from_scc(bld, values, result, false)),
        };
        values.define(bld, result, operand);
    }
}
