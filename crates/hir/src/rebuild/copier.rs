//! The value map of a rebuild: what each old value has become in the new body.

use lanefold_entity::SideTable;

use crate::builder::{AluBuilder, Builder, Variable};
use crate::ir::*;

pub(super) struct Copier<'a> {
    pub(super) old: &'a Body,
    pub(super) b: &'a mut Builder,
    /// The old instruction that is being copied.
    pub(super) position: Value,
    /// What each old value has last become.
    new: Vec<Option<Value>>,
    /// How often each old value is used, up to 255, if the builder wants to know.
    use_counts: Vec<u8>,
    /// For a value that is live out of its unrolled loop: its variable, and the loop's end.
    live_out: SideTable<Value, Option<(Variable, Value)>>,
}

impl<'a> Copier<'a> {
    pub(super) fn new(old: &'a Body, b: &'a mut Builder) -> Self {
        let mut use_counts = vec![0_u8; old.len()];
        if b.counts_uses() {
            for user in old.insts.values() {
                for arg in &old.operands[user.operand_range()] {
                    use_counts[arg.index()] = use_counts[arg.index()].saturating_add(1);
                }
            }
        }
        let (new, live_out) = (vec![None; old.len()], SideTable::new());
        Self { old, b, position: Value::new(0), new, use_counts, live_out }
    }

    /// The new value for an operand of the instruction that is being copied.
    #[inline]
    pub(super) fn get(&mut self, old: Value) -> Value {
        if let Some((variable, loop_end)) = self.live_out[old]
            && self.position > loop_end
        {
            return self.b.read(variable);
        }
        self.new[old.index()].unwrap_or_else(|| self.materialize(old))
    }

    /// Maps `old` to `new`, which takes over its uses.
    #[inline(always)]
    pub(super) fn define(&mut self, old: Value, new: Value) {
        self.alias(old, new);
        self.b.rewriter().expect_uses(new, self.use_counts[old.index()]);
        if let Some((variable, _)) = self.live_out[old] {
            self.b.write(variable, new);
        }
    }

    /// Defines the used results of the multi-result instruction `old`.
    pub(super) fn define_results(&mut self, old: Value, new: &[Value]) {
        for (index, result) in self.old.results(old) {
            self.define(result, new[index]);
        }
    }

    /// Maps a phi that only passes its value on to another.
    #[inline]
    pub(super) fn alias(&mut self, old: Value, new: Value) {
        self.new[old.index()] = Some(new);
    }

    /// Gives `old` a variable for its uses after `loop_end`, as any iteration may be the last.
    pub(super) fn mark_live_out(&mut self, old: Value, loop_end: Value) {
        let known = self.live_out[old].map(|(variable, _)| variable);
        let variable = known.unwrap_or_else(|| self.b.variable(self.old[old].ty));
        self.live_out[old] = Some((variable, loop_end));
    }

    /// Gives `old` a variable for all its uses, which lasts until the innermost construct ends.
    pub(super) fn hold_in_local(&mut self, old: Value) {
        self.live_out[old] = Some((self.b.local(self.old[old].ty), Value::new(0)));
    }

    /// The bits of `old`, if it is a constant or has become one.
    pub(super) fn known_constant(&self, old: Value) -> Option<u64> {
        let new = self.new[old.index()].filter(|_| self.live_out[old].is_none());
        self.old.constant(old).or_else(|| self.b.as_constant(new?))
    }

    /// Makes a constant when it is first used, and rematerializes a descriptor whenever it is.
    fn materialize(&mut self, old: Value) -> Value {
        let Inst { op, ty, .. } = self.old[old];
        if let Op::Descriptor(descriptor) = op {
            let index = self.get(self.old.args(old)[0]);
            return self.b.descriptor(descriptor, index);
        }
        if let (Op::Ring(ring), &[offset, index]) = (op, self.old.args(old)) {
            let (offset, index) = (self.get(offset), self.get(index));
            return self.b.ring(ring, offset, Some(index));
        }
        debug_assert!(self.old.args(old).is_empty(), "{old} is used before it is defined");
        let new = match op {
            Op::Const(bits) => self.b.constant(ty, bits),
            Op::Undef => self.b.undef(ty),
            _ => self.b.pure(op, ty, &[]),
        };
        *self.new[old.index()].insert(new)
    }
}
