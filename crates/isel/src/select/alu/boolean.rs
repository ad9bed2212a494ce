//! Booleans, and selections by them.
//!
//! A boolean has up to three forms: a *scalar boolean*, which is 0 or 1 in an SGPR; a lane mask;
//! and SCC. The prepass picks one of the first two for its definition, and each user asks for the
//! form that it needs.

use lanefold_hir::{Alu, Op, Type, Value};
use lanefold_ir::{MaskOp, Operand};
use lanefold_isa::Opcode;

use super::{compare, input_modifiers};
use crate::builder::Builder;
use crate::select::values::ValueMap;

/// An operation whose operands and result are booleans.
pub(super) fn select(bld: &mut Builder, values: &ValueMap, value: Value, op: Alu) -> Operand {
    let args = values.args(value);
    match (op, values.is_scalar(value)) {
        (Alu::Select, true) => {
            let [if_true, if_false] = [args[1], args[2]].map(|arg| scalar_bool(bld, values, arg));
            cselect(bld, values, args[0], if_true, if_false)
        }
        (_, true) => {
            let a = scalar_bool(bld, values, args[0]);
            let b = args.get(1).map_or(Operand::constant(1), |&b| scalar_bool(bld, values, b));
            let opcode = match op {
                Alu::And => Opcode::s_and_b32,
                Alu::Or => Opcode::s_or_b32,
                _ => Opcode::s_xor_b32,
            };
            let result = bld.salu(opcode, &[a, b]);
            bld.scc().set_boolean(value, false);
            result
        }
        (Alu::Not, false) => not_lane_mask(bld, values, args[0]),
        (Alu::Select, false) => bcsel_lane_masks(bld, values, values.args_array(value)),
        (Alu::And | Alu::Or, false) => and_or_lane_masks(bld, values, op, args[0], args[1]),
        _ => mask_op(bld, values, MaskOp::Xor, args[0], args[1]),
    }
}

/// A selection between two numbers.
pub(super) fn bcsel(bld: &mut Builder, values: &ValueMap, value: Value) -> Operand {
    let [condition, mut if_true, mut if_false] = values.args_array(value);
    let (condition, negated) = strip_not(values, condition);
    if negated {
        (if_true, if_false) = (if_false, if_true);
    }
    if let Some(sum) = bcsel_as_add_with_carry(bld, values, value, [condition, if_true, if_false]) {
        return sum;
    }
    let [a, b] = [if_true, if_false].map(|arg| values.operand_for_user(bld, value, arg));
    if values.is_scalar(value) {
        return cselect(bld, values, condition, a, b);
    }
    let mask = lane_mask(bld, values, condition);
    let has_modifier = |arg| matches!(values.op(arg), Op::Alu(Alu::FNeg | Alu::FAbs));
    if values.ty(value) == Type::B32 && (has_modifier(if_true) || has_modifier(if_false)) {
        let mask = bld.as_sgpr(mask);
        let [b, a] = [if_false, if_true].map(|arg| input_modifiers::fold(bld, values, arg));
        return input_modifiers::valu(bld, Opcode::v_cndmask_b32, &[b, a, mask.into()]);
    }
    bld.cndmask(mask, a, b)
}

/// A boolean as a lane mask.
pub(crate) fn lane_mask(bld: &mut Builder, values: &ValueMap, value: Value) -> Operand {
    let operand = values.operand(bld, value);
    if !values.is_scalar(value) {
        return operand;
    }
    match operand.bits() {
        Some(bits) => bld.lane_mask_constant(bits != 0),
        // A scalar boolean has no use for a copy in a VGPR, so its lane mask is cached instead.
        None => bld.cached_conversion(operand, bld.lane_mask_class(), |bld| {
            lane_mask_via_scc(bld, values, value)
        }),
    }
}

/// A uniform boolean as 0 or 1 in an SGPR.
pub(crate) fn scalar_bool(bld: &mut Builder, values: &ValueMap, value: Value) -> Operand {
    if values.is_scalar(value) {
        values.operand(bld, value)
    } else {
        scalar_bool_via_scc(bld, values, value)
    }
}

/// The operand for the boolean `value`, which SCC now holds: as it is, or `inverted`.
pub(crate) fn from_scc(
    bld: &mut Builder,
    values: &ValueMap,
    value: Value,
    inverted: bool,
) -> Operand {
    bld.scc().set_boolean(value, inverted);
    if values.is_scalar(value) {
        scalar_bool_via_scc(bld, values, value)
    } else {
        lane_mask_via_scc(bld, values, value)
    }
}

/// Makes SCC equal to a uniform boolean.
pub(crate) fn set_scc(bld: &mut Builder, values: &ValueMap, value: Value) {
    if bld.scc().equals_boolean(value, false) {
        return;
    }
    if !values.is_scalar(value) {
        ballot(bld, values, value, true);
    } else if let Op::Alu(op) = values.op(value)
        && op.is_comparison()
        && values.can_fold(value)
    {
        compare::sopc(bld, values, value, op);
    } else {
        let (inner, negated) = strip_not(values, value);
        let opcode = if negated { Opcode::s_cmp_eq_u32 } else { Opcode::s_cmp_lg_u32 };
        let inner = scalar_bool(bld, values, inner);
        bld.push_salu(opcode, &[], &[inner, Operand::constant(0)]);
    }
    bld.scc().set_boolean(value, false);
}

/// The active lanes in which a boolean is as `expected`. SCC tells whether there are any.
pub(crate) fn ballot(
    bld: &mut Builder,
    values: &ValueMap,
    value: Value,
    expected: bool,
) -> Operand {
    let (value, negated) = strip_not(values, value);
    let mask = lane_mask(bld, values, value);
    if negated == expected {
        bld.mask_op(MaskOp::AndNot, &[bld.exec(), mask])
    } else {
        bld.mask_op(MaskOp::And, &[mask, bld.exec()])
    }
}

/// `condition ? x + 1 : x`, as an addition with the condition as its carry-in.
fn bcsel_as_add_with_carry(
    bld: &mut Builder,
    values: &ValueMap,
    value: Value,
    [condition, if_true, if_false]: [Value; 3],
) -> Option<Operand> {
    let [base, addend] = values.match_alu(if_true, Alu::IAdd)?;
    let is_increment = base == if_false && values.constant(addend) == Some(1);
    if !is_increment || values.ty(value) != Type::B32 || values.use_count(if_true) > 1 {
        return None;
    }
    let (zero, base) = (Operand::constant(0), values.operand_for_user(bld, value, base));
    Some(if values.is_scalar(value) {
        set_scc(bld, values, condition);
        bld.salu(Opcode::s_addc_u32, &[zero, base])
    } else {
        let mask = lane_mask(bld, values, condition);
        let carry = bld.as_sgpr(mask);
        bld.valu_with_carry(Opcode::v_add_co_ci_u32, &[zero, base, carry])[0]
    })
}

/// The inverse of a lane mask: a NAND, NOR or XNOR if it comes from two others.
fn not_lane_mask(bld: &mut Builder, values: &ValueMap, value: Value) -> Operand {
    let inverted = match values.op(value) {
        Op::Alu(Alu::And) => Some([Opcode::s_nand_b32, Opcode::s_nand_b64]),
        Op::Alu(Alu::Or) => Some([Opcode::s_nor_b32, Opcode::s_nor_b64]),
        Op::Alu(Alu::Xor) => Some([Opcode::s_xnor_b32, Opcode::s_xnor_b64]),
        _ => None,
    };
    let is_plain_mask = |&arg: &Value| !values.is_scalar(arg) && !strip_not(values, arg).1;
    let inverted =
        inverted.filter(|_| values.can_fold(value) && values.args(value).iter().all(is_plain_mask));
    let Some(by_wave_size) = inverted else {
        let mask = lane_mask(bld, values, value);
        return bld.mask_op(MaskOp::Not, &[mask]);
    };
    let masks = values.args_array::<2>(value).map(|arg| lane_mask(bld, values, arg));
    let class = bld.lane_mask_class();
    bld.salu_with(by_wave_size[class.registers() as usize - 1], class, &masks)
}

fn and_or_lane_masks(bld: &mut Builder, values: &ValueMap, op: Alu, a: Value, b: Value) -> Operand {
    let is_and = op == Alu::And;
    let (a, b) = if values.is_scalar(a) || strip_not(values, a).1 { (b, a) } else { (a, b) };
    if values.is_scalar(b) {
        let (mask, constant) = (lane_mask(bld, values, a), bld.lane_mask_constant(!is_and));
        let (if_true, if_false) = if is_and { (mask, constant) } else { (constant, mask) };
        return cselect(bld, values, b, if_true, if_false);
    }
    let (b, negated) = strip_not(values, b);
    let op = match (is_and, negated) {
        (true, false) => MaskOp::And,
        (true, true) => MaskOp::AndNot,
        (false, false) => MaskOp::Or,
        (false, true) => MaskOp::OrNot,
    };
    mask_op(bld, values, op, a, b)
}

fn bcsel_lane_masks(
    bld: &mut Builder,
    values: &ValueMap,
    [condition, if_true, if_false]: [Value; 3],
) -> Operand {
    if values.is_scalar(condition) {
        let [a, b] = [if_true, if_false].map(|arg| lane_mask(bld, values, arg));
        return cselect(bld, values, condition, a, b);
    }
    let true_lanes = mask_op(bld, values, MaskOp::And, if_true, condition);
    let false_lanes = mask_op(bld, values, MaskOp::AndNot, if_false, condition);
    bld.mask_op(MaskOp::Or, &[true_lanes, false_lanes])
}

fn mask_op(bld: &mut Builder, values: &ValueMap, op: MaskOp, a: Value, b: Value) -> Operand {
    let masks = [a, b].map(|arg| lane_mask(bld, values, arg));
    bld.mask_op(op, &masks)
}

/// Selects between two scalars by a uniform boolean.
fn cselect(
    bld: &mut Builder,
    values: &ValueMap,
    condition: Value,
    if_true: Operand,
    if_false: Operand,
) -> Operand {
    if bld.scc().equals_boolean(condition, true) {
        return bld.cselect(if_false, if_true);
    }
    set_scc(bld, values, condition);
    bld.cselect(if_true, if_false)
}

fn scalar_bool_via_scc(bld: &mut Builder, values: &ValueMap, value: Value) -> Operand {
    cselect(bld, values, value, Operand::constant(1), Operand::constant(0))
}

fn lane_mask_via_scc(bld: &mut Builder, values: &ValueMap, value: Value) -> Operand {
    cselect(bld, values, value, bld.lane_mask_constant(true), bld.lane_mask_constant(false))
}

/// The boolean under a negation, if there is one, and whether there is.
fn strip_not(values: &ValueMap, value: Value) -> (Value, bool) {
    values.match_alu(value, Alu::Not).map_or((value, false), |[inner]| (inner, true))
}
