//! Changes single instructions of a finished body, and drops what that leaves unused.

use lanefold_entity::BitSet;

use crate::ir::*;

/// What becomes of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Substitute {
    /// It stays as it is.
    Itself,
    /// This operation takes its operands.
    Op(Op),
    /// It is the constant with these bits.
    Constant(u64),
    /// It is removed. It has no result.
    Nothing,
}

impl Body {
    /// Substitutes for each instruction what `choose` makes of its operation and its type.
    ///
    /// All control flow stays, and nothing is folded: the body is for a rebuild to finish.
    pub fn substitute(&mut self, mut choose: impl FnMut(Op, Type) -> Substitute) {
        let (mut live, mut is_changed) = (Vec::new(), false);
        for value in self.values() {
            let inst = &mut self.insts[value];
            let substitute = choose(inst.op, inst.ty);
            is_changed |= !matches!(substitute, Substitute::Itself | Substitute::Op(_));
            match substitute {
                Substitute::Itself => {}
                Substitute::Op(op) => inst.op = op,
                Substitute::Constant(bits) => *inst = Inst::new(Op::Const(bits), inst.ty),
                Substitute::Nothing => continue,
            }
            if inst.op.has_side_effects() || inst.op.is_control() {
                live.push(value);
            }
        }
        if is_changed {
            self.keep_only(live);
        }
    }

    /// Keeps `roots` and all that they use, with the constants first.
    fn keep_only(&mut self, mut roots: Vec<Value>) {
        let mut live = BitSet::with_len(self.len());
        while let Some(value) = roots.pop() {
            if live.insert(value) {
                roots.extend(self.args(value));
            }
        }
        let key =
            |value| u32::from(!matches!(self[value].op, Op::Const(_) | Op::Undef | Op::Array(_)));
        let placed: Vec<_> = live.iter().map(|value| (value, key(value))).collect();
        *self = std::mem::take(self).reordered(&placed, 2);
    }
}
