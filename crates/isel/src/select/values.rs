//! The map from `hir` values to machine operands.

mod tuples;

use lanefold_entity::SideTable;
use lanefold_hir::{Alu, Analysis, Body, Op, Type, Value};
use lanefold_ir::{Bank, Operand, RegClass};

use crate::builder::Builder;
use crate::prepass::Annotation;

/// The operand of each `hir` value that has been selected, and a read-only view of those values.
pub(crate) struct ValueMap<'a> {
    body: &'a Body,
    analysis: &'a Analysis,
    annotations: SideTable<Value, Annotation>,
    operands: SideTable<Value, Option<Operand>>,
    /// For an element of a matrix, the tuple of registers that has it, and its index there.
    elements: SideTable<Value, Option<(Operand, usize)>>,
    /// The most registers that sums of matrix products take at a merge, on an accelerator.
    sum_registers: u32,
    /// The instruction being selected.
    current: Value,
}

/// The register class of a number of type `ty`.
pub(crate) fn reg_class(ty: Type, bank: Bank) -> RegClass {
    RegClass::new(bank, ty.bytes().div_ceil(4))
}

impl<'a> ValueMap<'a> {
    pub(crate) fn new(
        body: &'a Body,
        analysis: &'a Analysis,
        annotations: SideTable<Value, Annotation>,
    ) -> Self {
        let operands = SideTable::with_len(body.len());
        Self {
            body,
            analysis,
            annotations,
            operands,
            elements: SideTable::new(),
            sum_registers: 0,
            current: Value::new(0),
        }
    }

    pub(crate) fn advance_to(&mut self, value: Value) {
        self.current = value;
    }

    /// Maps `value` to `operand`, and tells the builder its range and whether it has several uses.
    pub(crate) fn define(&mut self, bld: &mut Builder, value: Value, mut operand: Operand) {
        let ty = self.ty(value);
        // A divergent value may outlast the iteration of a loop that made it; an SGPR would not.
        if ty.bytes() > 0 && self.is_divergent(value) && operand.bits().is_none() {
            operand = bld.as_vgpr(operand);
        }
        if ty == Type::B32 {
            let bound = self.analysis.upper_bound(value).min(u32::MAX.into());
            bld.set_upper_bound(operand, bound as u32);
        }
        if self.use_count(value) > 1 {
            bld.mark_multiple_uses(operand);
        }
        self.set(value, operand);
    }

    /// Maps `value` to `operand` just as it is.
    pub(crate) fn set(&mut self, value: Value, operand: Operand) {
        self.operands[value] = Some(operand);
    }

    /// The operand of `value`, if that has been selected.
    pub(crate) fn get(&self, value: Value) -> Option<Operand> {
        self.operands[value]
    }

    /// The operand of `value`, in whichever bank it is.
    pub(crate) fn operand(&self, bld: &mut Builder, value: Value) -> Operand {
        if let Some(operand) = self.get(value) {
            return operand;
        }
        let bits = match self.op(value) {
            Op::Const(bits) => bits,
            Op::Undef => 0,
            _ => return self.extract_element(bld, value),
        };
        match self.ty(value) {
            Type::B64 => bld.constant64(bits),
            Type::Bool => Operand::constant(bits as u32),
            // The high bits may be any, and sign extension most often makes an inline constant.
            ty => Operand::constant(ty.signed(bits) as u32),
        }
    }

    pub(crate) fn vgpr_operand(&self, bld: &mut Builder, value: Value) -> Operand {
        let operand = self.operand(bld, value);
        bld.as_vgpr(operand)
    }

    /// The operand `arg` of `user`, moved to SGPRs if the SALU is to compute `user`.
    pub(crate) fn operand_for_user(&self, bld: &mut Builder, user: Value, arg: Value) -> Operand {
        let operand = self.operand(bld, arg);
        if self.is_scalar(user) { bld.as_uniform(operand) } else { operand }
    }

    /// The arguments of `value`, if `op` computes it and it [can be folded](Self::can_fold).
    pub(crate) fn match_alu<const N: usize>(&self, value: Value, op: Alu) -> Option<[Value; N]> {
        self.body.matches(value, op).filter(|_| self.can_fold(value))
    }

    /// The user of `value`, if there is just one and `op` is what it does.
    pub(crate) fn only_user(&self, value: Value, op: Alu) -> Option<Value> {
        let user = self.annotations[value].first_user.filter(|_| self.use_count(value) == 1)?;
        matches!(self.op(user), Op::Alu(found) if found == op).then_some(user)
    }

    /// Whether the current instruction can read the arguments of `value` in its place. Once a loop
    /// has ended, its SGPRs no longer hold what each lane saw in them.
    pub(crate) fn can_fold(&self, value: Value) -> bool {
        self.annotations[value].construct_end.is_none_or(|end| self.current < end)
    }

    pub(crate) fn body(&self) -> &'a Body {
        self.body
    }

    pub(crate) fn analysis(&self) -> &'a Analysis {
        self.analysis
    }

    pub(crate) fn annotation(&self, value: Value) -> &Annotation {
        &self.annotations[value]
    }

    pub(crate) fn op(&self, value: Value) -> Op {
        self.body[value].op
    }

    pub(crate) fn ty(&self, value: Value) -> Type {
        self.body[value].ty
    }

    pub(crate) fn args(&self, value: Value) -> &'a [Value] {
        self.body.args(value)
    }

    pub(crate) fn args_array<const N: usize>(&self, value: Value) -> [Value; N] {
        self.args(value).try_into().expect("an operation has as many operands as it says")
    }

    pub(crate) fn constant(&self, value: Value) -> Option<u64> {
        self.body.constant(value)
    }

    pub(crate) fn use_count(&self, value: Value) -> usize {
        self.analysis.use_count(value)
    }

    pub(crate) fn is_divergent(&self, value: Value) -> bool {
        self.analysis.is_divergent(value)
    }

    /// Whether the prepass put `value` in SGPRs.
    pub(crate) fn is_scalar(&self, value: Value) -> bool {
        self.annotations[value].scalar
    }
}
