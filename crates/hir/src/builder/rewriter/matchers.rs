//! Pattern matching: all that a rule can ask about a value.

use crate::analysis::KnownBits;
use crate::builder::{AluBuilder, Rewriter};
use crate::constant_fold::float_value;
use crate::ir::{Alu, Op, Value};

impl Rewriter<'_> {
    /// What `value` is an alias of. The operands that a rule is given are no aliases.
    #[inline]
    pub(crate) fn resolve(&self, value: Value) -> Value {
        self.draft.resolve(value)
    }

    #[inline]
    pub(crate) fn op(&self, value: Value) -> Op {
        self.draft.body[value].op
    }

    #[inline]
    pub(crate) fn operands(&self, value: Value) -> &[Value] {
        self.draft.body.args(value)
    }

    /// The number that the next new instruction gets.
    pub(crate) fn next_value(&self) -> Value {
        self.draft.body.insts.next_key()
    }

    /// The operation that defines `value`, if it is arithmetic.
    #[inline]
    pub(crate) fn defining_op(&self, value: Value) -> Option<Alu> {
        match self.op(value) {
            Op::Alu(op) => Some(op),
            _ => None,
        }
    }

    /// The bits of `value`, if it is itself a constant.
    #[inline]
    pub(crate) fn constant_bits(&self, value: Value) -> Option<u64> {
        self.draft.body.constant(value)
    }

    pub(crate) fn float_constant(&self, value: Value) -> Option<f64> {
        Some(float_value(self.type_of(value), self.constant_bits(value)?))
    }

    #[inline]
    pub(crate) fn is_undef(&self, value: Value) -> bool {
        self.draft.is_undef(value)
    }

    #[inline]
    pub(crate) fn is_exact(&self, value: Value) -> bool {
        self.draft.body[value].exact
    }

    /// The operands of `value`, if `op` defines it.
    #[inline]
    pub(crate) fn match_op<const N: usize>(&self, value: Value, op: Alu) -> Option<[Value; N]> {
        self.draft.body.matches(value, op)
    }

    /// Likewise, if it is not `exact`.
    pub(crate) fn match_inexact<const N: usize>(
        &self,
        value: Value,
        op: Alu,
    ) -> Option<[Value; N]> {
        self.match_op(value, op).filter(|_| !self.is_exact(value))
    }

    /// Likewise, if it also has one use and lies in the current loop, so that rewriting frees it.
    pub(crate) fn match_one_use<const N: usize>(
        &self,
        value: Value,
        op: Alu,
    ) -> Option<[Value; N]> {
        self.match_inexact(value, op)
            .filter(|_| self.has_one_use(value) && self.is_in_current_loop(value))
    }

    /// The operands of `value`, if it is `op` of some value and a constant.
    #[inline]
    pub(crate) fn match_with_constant(&self, value: Value, op: Alu) -> Option<(Value, u64)> {
        let [a, b] = self.match_op(value, op)?;
        Some((a, self.constant_bits(b)?))
    }

    /// The other operand of `value`, if it is the commutative `op` of `one` and another.
    pub(crate) fn other_operand(&self, value: Value, op: Alu, one: Value) -> Option<Value> {
        let [a, b] = self.match_op(value, op)?;
        (a == one).then_some(b).or((b == one).then_some(a))
    }

    /// The terms of `value`, if it is a sum, or an `or` of disjoint bits.
    pub(crate) fn as_sum(&self, value: Value) -> Option<[Value; 2]> {
        let disjoint =
            |&[a, b]: &[Value; 2]| self.known_bits(a).maybe_set & self.known_bits(b).maybe_set == 0;
        self.match_op(value, Alu::IAdd).or_else(|| self.match_op(value, Alu::Or).filter(disjoint))
    }

    /// Likewise, with no unsigned wrap (`nuw`).
    pub(crate) fn as_nuw_sum(&self, value: Value) -> Option<[Value; 2]> {
        self.as_sum(value).filter(|&[a, b]| self.is_nuw_add(a, b))
    }

    pub(crate) fn is_nuw_add(&self, a: Value, b: Value) -> bool {
        let max = self.known_bits(a).max.checked_add(self.known_bits(b).max);
        max.is_some_and(|max| max <= self.type_of(a).mask())
    }

    /// `value` as another times a constant.
    pub(crate) fn as_scaled(&self, value: Value) -> Option<(Value, u64)> {
        if let Some([a, count]) = self.match_op(value, Alu::Shl) {
            let width = u64::from(self.type_of(value).bits());
            return Some((a, 1 << (self.constant_bits(count)? % width)));
        }
        self.match_with_constant(value, Alu::IMul)
    }

    /// Likewise, with no unsigned wrap (`nuw`).
    pub(crate) fn as_nuw_multiple(&self, value: Value) -> Option<(Value, u64)> {
        let (x, factor) = self.as_scaled(value)?;
        let max = self.known_bits(x).max.checked_mul(factor)?;
        (max <= self.type_of(x).mask()).then_some((x, factor))
    }

    #[inline]
    pub(crate) fn known_bits(&self, value: Value) -> KnownBits {
        self.draft.known_bits[value]
    }

    pub(crate) fn is_non_negative(&self, value: Value) -> bool {
        self.known_bits(value).is_non_negative(self.type_of(value))
    }

    /// The value of `condition`, if it is a constant or a dominating branch has tested it.
    pub(crate) fn known_condition(&self, condition: Value) -> Option<bool> {
        self.draft.known_condition(condition)
    }

    /// Whether `value` is expected to die with the instruction that is being rewritten.
    pub(crate) fn has_one_use(&self, value: Value) -> bool {
        self.draft.usage.as_ref().is_some_and(|usage| usage.counts[value] <= 1)
            && self.constant_bits(value).is_none()
    }

    pub(crate) fn is_likely_divergent(&self, value: Value) -> bool {
        self.draft.usage.as_ref().is_some_and(|usage| usage.likely_divergent.contains(value))
    }

    pub(crate) fn is_in_current_loop(&self, value: Value) -> bool {
        self.draft.is_in_current_loop(value)
    }
}
