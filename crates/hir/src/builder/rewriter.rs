//! The view of the builder that rewrite rules get, and the order in which those rules are tried.
//!
//! A rule can match the instructions that define its operands, and build arithmetic. It sees no
//! variable, no memory state and no open construct. What it builds is rewritten in turn.

mod matchers;

use super::draft::Draft;
use super::gvn::ValueNumbering;
use super::{AluBuilder, ValueList, lower, reassociate, simplify};
use crate::constant_fold::evaluate;
use crate::ir::*;
use crate::options::{Optimizations, Options};

pub(crate) struct Rewriter<'a> {
    draft: &'a mut Draft,
    gvn: &'a mut ValueNumbering,
    settings: &'a Settings,
}

/// What decides which rules apply.
#[derive(Debug)]
pub(super) struct Settings {
    pub(super) enabled: Optimizations,
    /// The target, if what it lacks is to be lowered.
    pub(super) target: Option<Options>,
    pub(super) floats: FloatControls,
}

impl AluBuilder for Rewriter<'_> {
    /// Tries constant folding, simplification, reassociation and lowering, and then value
    /// numbering.
    fn compute(&mut self, op: Alu, ty: Type, args: &[Value]) -> Value {
        debug_assert_eq!(args.len(), op.arity(), "{op:?} has the wrong number of operands");
        let last = args.len() - 1;
        let mut resolved =
            [self.resolve(args[0]), self.resolve(args[last.min(1)]), self.resolve(args[last])];
        let constant = |index: usize| self.constant_bits(resolved[index]);
        let mut bits = [constant(0), constant(1), constant(2)];
        let from = self.type_of(args[0]);
        if let [Some(a), Some(b), Some(c)] = bits {
            if let Some(result) = evaluate(op, ty, from, [a, b, c], self.settings.floats) {
                return self.constant(ty, result);
            }
        } else if op.is_commutative()
            && (bits[0].is_some(), resolved[0]) > (bits[1].is_some(), resolved[1])
        {
            resolved.swap(0, 1);
            bits.swap(0, 1);
        }
        let args = &resolved[..args.len()];
        if let (Alu::Select, Some(condition)) = (op, bits[0]) {
            return args[2 - condition as usize];
        }
        if bits.contains(&None)
            && let Some(better) = self.optimize(op, ty, args)
        {
            return better;
        }
        if let Some(target) = self.settings.target
            && let Some(expansion) = lower::lower(self, target, op, ty, args)
        {
            return expansion;
        }
        let value = self.gvn.number_resolved(self.draft, Op::Alu(op), ty, args);
        let simplifies = self.settings.enabled.contains(Optimizations::SIMPLIFY);
        if simplifies && self.known_bits(value).max == 0 { self.constant(ty, 0) } else { value }
    }

    #[inline]
    fn type_of(&self, value: Value) -> Type {
        self.draft.body[value].ty
    }

    #[inline]
    fn as_constant(&self, value: Value) -> Option<u64> {
        self.constant_bits(self.resolve(value))
    }

    #[inline]
    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.gvn.constant(self.draft, ty, bits)
    }
}

impl<'a> Rewriter<'a> {
    #[inline]
    pub(super) fn new(
        draft: &'a mut Draft,
        gvn: &'a mut ValueNumbering,
        settings: &'a Settings,
    ) -> Self {
        Self { draft, gvn, settings }
    }

    #[inline]
    fn optimize(&mut self, op: Alu, ty: Type, args: &[Value]) -> Option<Value> {
        if self.may(Optimizations::SIMPLIFY)
            && let Some(simpler) = simplify::simplify(self, op, ty, args)
        {
            return Some(simpler);
        }
        let reassociates = self.may(Optimizations::REASSOCIATE) && self.draft.usage.is_some();
        if reassociates { reassociate::reassociate(self, op, args) } else { None }
    }

    /// Computes a multi-result operation, in the same steps as [`compute`](Self::compute).
    pub(super) fn multi_alu(&mut self, op: MultiAlu, a: Value, b: Value) -> ValueList {
        let mut args = [a, b].map(|arg| self.resolve(arg));
        if op.is_commutative() {
            args.sort_by_key(|&arg| (self.constant_bits(arg).is_some(), arg));
        }
        let is_constant = args.iter().all(|&arg| self.constant_bits(arg).is_some());
        if is_constant || self.type_of(a) != Type::B32 {
            return lower::expand_multi_alu(self, op, args);
        }
        if self.may(Optimizations::SIMPLIFY)
            && let Some(simpler) = simplify::simplify_multi_alu(self, op, args)
        {
            return simpler;
        }
        let inst = self.build_unchanged(Op::MultiAlu(op), Type::Void, &args);
        self.draft.results(inst, Op::MultiAlu(op))
    }

    /// Whether `optimization` is switched on, and the insertion point is reachable.
    #[inline]
    pub(super) fn may(&self, optimization: Optimizations) -> bool {
        self.settings.enabled.contains(optimization) && self.draft.reachable
    }

    /// The target, once lowering has begun.
    pub(super) fn target(&self) -> Option<Options> {
        self.settings.target
    }

    /// Builds an instruction to which no rule applies. It is still value-numbered.
    pub(super) fn build_unchanged(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.gvn.number(self.draft, op, ty, args)
    }

    /// The result of `op`, if it is available already. Its operands are in canonical order.
    pub(super) fn find_existing(&mut self, op: Alu, args: &[Value]) -> Option<Value> {
        self.gvn.find(self.draft, op, args)
    }

    /// Announces `count` more uses of `value`, for the rules that profit only if they make it dead.
    #[inline]
    pub(crate) fn expect_uses(&mut self, value: Value, count: u8) {
        if let Some(usage) = &mut self.draft.usage {
            usage.counts[value] = usage.counts[value].saturating_add(count);
        }
    }

    pub(super) fn zero_like(&mut self, value: Value) -> Value {
        self.constant(self.type_of(value), 0)
    }

    /// The `count` bits of `value` from bit `start` on, by `UBfe` or `SBfe`.
    pub(super) fn bit_field_extract(
        &mut self,
        op: Alu,
        value: Value,
        start: u32,
        count: u32,
    ) -> Value {
        let (start, count) = (self.u32(start), self.u32(count));
        self.ternary(op, value, start, count)
    }

    pub(super) fn float_controls(&self) -> FloatControls {
        self.settings.floats
    }

    /// Whether the instructions that are being built are `exact`.
    pub(super) fn builds_exact(&self) -> bool {
        self.draft.exact
    }

    /// Sets that, and gives the old setting.
    pub(super) fn set_exact(&mut self, exact: bool) -> bool {
        std::mem::replace(&mut self.draft.exact, exact)
    }

    /// Makes all that `build` builds `exact`.
    pub(super) fn with_exact<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let was_exact = self.set_exact(true);
        let result = build(self);
        self.set_exact(was_exact);
        result
    }

    /// Whether a rule may round otherwise, or lose a signed zero, an infinity or a NaN.
    pub(super) fn allows_fast_math(&self, ty: Type) -> bool {
        !self.draft.exact
            && !self.settings.floats.of(ty).signed_zero_inf_nan_preserve
            && self.may_keep_denormals(ty)
    }

    /// Whether a float may skip an operation that would flush it.
    pub(super) fn may_keep_denormals(&self, ty: Type) -> bool {
        self.settings.floats.of(ty).denormals != Denormals::Flush
    }
}
