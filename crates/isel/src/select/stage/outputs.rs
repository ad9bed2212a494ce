//! The outputs that the body writes, kept until the epilogue exports them.

use lanefold_hir::{Numeric, Output, Slot, Type, Value, Varying};
use lanefold_ir::Operand;
use lanefold_isa::Opcode;

use super::numeric_type;
use crate::builder::{Builder, bitfield};
use crate::select::values::ValueMap;

pub(crate) struct Outputs<'a> {
    declared: &'a [Varying],
    written: Vec<(Output, Value)>,
}

impl<'a> Outputs<'a> {
    pub(crate) fn new(declared: &'a [Varying]) -> Self {
        Self { declared, written: Vec::new() }
    }

    pub(crate) fn record(&mut self, output: Output, value: Value) {
        self.written.push((output, value));
    }

    /// What the shader writes to `output`, widened to 32 bits.
    pub(super) fn get(
        &self,
        bld: &mut Builder,
        values: &ValueMap,
        output: Output,
    ) -> Option<Operand> {
        let &(_, value) = self.written.iter().find(|&&(written, _)| written == output)?;
        let (operand, ty) = (values.operand(bld, value), values.ty(value));
        let slot = match output {
            Output::Location(slot) => slot,
            Output::SecondSource(component) => Slot { location: 0, component },
            _ => return Some(operand),
        };
        Some(match (ty, numeric_type(self.declared, slot)) {
            (Type::B32, _) => operand,
            (_, Numeric::Float) => bld.valu(Opcode::v_cvt_f32_f16, &[operand]),
            (_, numeric) => bitfield::extend(bld, operand, ty.bits(), numeric == Numeric::Signed),
        })
    }
}
