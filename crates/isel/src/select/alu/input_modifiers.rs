//! The input modifiers of float instructions: `neg` and `abs`.

use lanefold_hir::{Alu, Value};
use lanefold_ir::{Alu as Modifiers, Operand, RegClass};
use lanefold_isa::Opcode;
use smallvec::SmallVec;

use crate::builder::{Builder, Operands};
use crate::select::values::ValueMap;

/// Deeper chains of negations and absolute values are left to `hir`, which folds them.
const MAX_FOLDED_OPS: usize = 3;

/// An operand with its input modifiers.
#[derive(Clone, Copy)]
pub(crate) struct FloatSource {
    pub(crate) operand: Operand,
    pub(crate) neg: bool,
    pub(crate) abs: bool,
    /// The value under the modifiers, if it is one of `hir`'s.
    pub(crate) value: Option<Value>,
}

pub(crate) type FloatSources = SmallVec<[FloatSource; 3]>;

impl From<Operand> for FloatSource {
    fn from(operand: Operand) -> Self {
        Self { operand, neg: false, abs: false, value: None }
    }
}

impl FloatSource {
    pub(crate) fn negated(self) -> Self {
        Self { neg: !self.neg, ..self }
    }

    pub(crate) fn absolute(self) -> Self {
        Self { neg: false, abs: true, ..self }
    }
}

/// The operand for `value`, with the negations and absolute values that compute it as modifiers.
pub(crate) fn fold(bld: &mut Builder, values: &ValueMap, mut value: Value) -> FloatSource {
    let (mut neg, mut abs) = (false, false);
    for _ in 0..MAX_FOLDED_OPS {
        if let Some([inner]) = values.match_alu(value, Alu::FNeg) {
            (value, neg) = (inner, neg ^ !abs);
        } else if let Some([inner]) = values.match_alu(value, Alu::FAbs) {
            (value, abs) = (inner, true);
        } else {
            break;
        }
    }
    FloatSource { operand: values.operand(bld, value), neg, abs, value: Some(value) }
}

/// [`Builder::valu`] for sources with modifiers.
pub(crate) fn valu(bld: &mut Builder, opcode: Opcode, sources: &[FloatSource]) -> Operand {
    valu_with(bld, opcode, RegClass::V1, sources, Modifiers::default())
}

/// [`Builder::valu_with`] for sources with modifiers.
pub(crate) fn valu_with(
    bld: &mut Builder,
    opcode: Opcode,
    class: RegClass,
    sources: &[FloatSource],
    mut modifiers: Modifiers,
) -> Operand {
    let mut operands = Operands::new();
    for (index, source) in sources.iter().enumerate() {
        modifiers.neg |= u8::from(source.neg) << index;
        modifiers.abs |= u8::from(source.abs) << index;
        operands.push(source.operand);
    }
    bld.valu_with(opcode, class, &operands, modifiers)
}
