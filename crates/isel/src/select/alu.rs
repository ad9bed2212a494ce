//! ALU instructions.

pub(crate) mod boolean;
pub(crate) mod carry;
pub(crate) mod compare;
mod convert;
pub(crate) mod float;
mod float_combine;
pub(crate) mod input_modifiers;
mod integer;
mod output_modifiers;
mod packed_integer;
mod round_f64;

use lanefold_hir::{Alu, FloatControls, Type, Value};
use lanefold_ir::Operand;

use super::values::ValueMap;
use crate::builder::Builder;

pub(crate) fn select(
    bld: &mut Builder,
    values: &mut ValueMap,
    floats: &FloatControls,
    value: Value,
    op: Alu,
) -> Operand {
    match op {
        _ if op.is_comparison() => compare::select(bld, values, value, op),
        _ if values.ty(value) == Type::Bool => boolean::select(bld, values, value, op),
        Alu::Select => boolean::bcsel(bld, values, value),
        _ if op.is_conversion() => convert::select(bld, values, floats, value, op),
        _ if op.is_float() => float::select(bld, values, floats, value, op),
        _ => integer::select(bld, values, value, op),
    }
}
