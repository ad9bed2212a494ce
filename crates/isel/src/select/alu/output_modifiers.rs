//! The output modifiers of float instructions: `omod` and `clamp`.

use lanefold_hir::{Alu, FloatControls, Type, Value};
use lanefold_ir::{Alu as Modifiers, Bank, Operand};
use lanefold_isa::Opcode::{self, *};
use lanefold_isa::{Encoding, Isa, Modifier};

use super::input_modifiers::FloatSource;
use super::{float, input_modifiers};
use crate::builder::Builder;
use crate::select::values::{ValueMap, reg_class};

/// The factors that `omod` can apply, with their encodings.
const OMOD_FACTORS: [(f32, u8); 3] = [(2.0, 1), (4.0, 2), (0.5, 3)];

/// Emits the instruction for `value`, with its only user's scaling and saturation as modifiers.
pub(super) fn fold_and_emit(
    bld: &mut Builder,
    values: &mut ValueMap,
    floats: &FloatControls,
    value: Value,
    opcode: Opcode,
    sources: &[FloatSource],
    mut modifiers: Modifiers,
) -> Operand {
    // Before GFX9 these keep denormals in any mode, and so may ignore `omod`.
    let is_min_max = matches!(opcode, v_min_f32 | v_max_f32 | v_min3_f32 | v_max3_f32 | v_med3_f32);
    let omod = match_omod(values, floats, value)
        .filter(|_| !is_min_max && has_modifier(bld.isa(), opcode, Modifier::Omod));
    let product = omod.map(|(product, _)| product);
    let saturation = values
        .only_user(product.unwrap_or(value), Alu::FSaturate)
        .filter(|_| has_modifier(bld.isa(), opcode, Modifier::Clamp));
    modifiers.omod = omod.map_or(0, |(_, encoding)| encoding);
    modifiers.clamp = saturation.is_some();

    let class = reg_class(values.ty(value), Bank::Vector);
    let result = input_modifiers::valu_with(bld, opcode, class, sources, modifiers);
    // Of these values only the last has a user that was not folded.
    for folded in [product, saturation].into_iter().flatten() {
        values.set(folded, result);
    }
    result
}

fn has_modifier(isa: Isa, opcode: Opcode, modifier: Modifier) -> bool {
    let form = isa.form(opcode, Encoding::Vop3).or_else(|| isa.form(opcode, Encoding::Vop3p));
    form.is_some_and(|form| form.has(modifier))
}

/// The product of `value` that `omod` could stand for, and the modifier's encoding. It works only
/// where denormals are flushed, and loses the sign of zero.
fn match_omod(values: &ValueMap, floats: &FloatControls, value: Value) -> Option<(Value, u8)> {
    let product = values.only_user(value, Alu::FMul)?;
    let [_, factor] = values.args_array(product);
    let factor = values.constant(factor)?;
    let allowed = values.ty(value) == Type::B32
        && values.annotation(product).has_non_add_use
        && !float::preserves_denormals32(floats)
        && float::allows_fast_math(values, floats, product);
    let found = OMOD_FACTORS.iter().find(|(it, _)| allowed && u64::from(it.to_bits()) == factor);
    found.map(|&(_, encoding)| (product, encoding))
}
