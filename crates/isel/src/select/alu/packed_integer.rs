//! Arithmetic on the 16-bit integers of a vector, in the forms that [pack](crate::builder::packed_math).
//!
//! Alone, such an operation is best done on 32 bits, where it combines with others.

use lanefold_hir::{Alu, Op, Type, Value};
use lanefold_ir::Operand;
use lanefold_isa::Feature;
use lanefold_isa::Opcode::*;

use crate::builder::{Builder, CseKey, as_u32, bitfield, int, is_vgpr};
use crate::select::values::ValueMap;

/// How far apart the operations on neighbouring elements may stand.
const REACH: usize = 3;

pub(super) fn select(
    bld: &mut Builder,
    values: &ValueMap,
    value: Value,
    op: Alu,
    [a, b]: [Operand; 2],
) -> Option<Operand> {
    if !bld.has(Feature::PackedMath) || !(is_vgpr(a) || is_vgpr(b)) || !has_twin(values, value) {
        return None;
    }
    let (opcode, sources) = match op {
        Alu::IAdd => {
            return Some(
                multiply_add(bld, values, value, [a, b])
                    .unwrap_or_else(|| bld.valu(v_add_nc_u16, &[a, b])),
            );
        }
        Alu::And | Alu::Or | Alu::Xor => return bitwise(bld, op, [a, b]),
        Alu::ISub => (v_sub_nc_u16, [a, b]),
        Alu::Shl => (v_lshlrev_b16, [b, a]),
        Alu::UShr => (v_lshrrev_b16, [b, a]),
        Alu::SShr => (v_ashrrev_i16, [b, a]),
        _ => return None,
    };
    Some(bld.valu(opcode, &sources))
}

/// Whether the same operation on other 16-bit values stands nearby.
fn has_twin(values: &ValueMap, value: Value) -> bool {
    let is_twin = |other: Value| {
        other != value
            && (values.op(other), values.ty(other)) == (values.op(value), Type::B16)
            && !values.args(other).contains(&value)
            && !values.args(value).contains(&other)
    };
    let nearby =
        value.index().saturating_sub(REACH)..values.body().len().min(value.index() + REACH + 1);
    nearby.map(Value::new).any(is_twin)
}

fn multiply_add(
    bld: &mut Builder,
    values: &ValueMap,
    sum: Value,
    terms: [Operand; 2],
) -> Option<Operand> {
    let is_product = |it: Value| {
        values.op(it) == Op::Alu(Alu::IMul)
            && values.use_count(it) == 1
            && values.can_fold(it)
            && !values.is_scalar(it)
    };
    let index = values.args(sum).iter().position(|&it| is_product(it))?;
    let [a, b] = values.args_array(values.args(sum)[index]).map(|it| values.operand(bld, it));
    Some(bld.valu(v_mad_u16, &[a, b, terms[1 - index]]))
}

/// One operation on whole registers serves both halves, if each source is the same half.
fn bitwise(bld: &mut Builder, op: Alu, sources: [Operand; 2]) -> Option<Operand> {
    let [(a, byte), (b, other_byte)] = sources.map(|it| bitfield::source_and_byte(bld, it, 16));
    let b = match as_u32(b) {
        Some(half) => Operand::constant(u32::from(half as u16) * 0x1_0001),
        None => Some(b).filter(|_| byte == other_byte)?,
    };
    let both = bld.cse(CseKey::Halves(op, [a, b]), |bld| int::binary(bld, op, a, b));
    Some(if byte == 0 { both } else { bitfield::extract(bld, both, 16, 16, false) })
}
