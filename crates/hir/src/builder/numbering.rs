//! Adds instructions to the draft, unless an equal one dominates them.

use smallvec::SmallVec;

use super::dominance::{CONSTANTS, LAUNCH};
use super::{Builder, Place, UNSPECULABLE};
use crate::analysis::guess_divergence;
use crate::ir::*;

/// How many instructions back an equal one may lie in another branch, for the two to become one: if it
/// is uniform, and if it would hold a vector register all that way.
const HOIST_DISTANCE: [usize; 2] = [600, 200];

impl Builder {
    /// The value of an instruction that has no effect.
    pub(crate) fn intern(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let mut args = SmallVec::<[Value; 16]>::from_slice(args);
        args.iter_mut().for_each(|arg| *arg = self.resolve(*arg));
        self.intern_resolved(op, ty, &args)
    }

    /// The same, for operands that stand for themselves. Where `op` is known, most of it folds away.
    #[inline(always)]
    pub(super) fn intern_resolved(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let everywhere = matches!(op, Op::Const(_) | Op::Array(_));
        if !self.reachable && !everywhere {
            return self.undef(ty);
        }
        let (slot, found) = self.table.find(&self.draft, op, ty, args);
        if let Some(found) = found
            && (everywhere || self.is_reusable(found) || self.hoist_to_share(found))
        {
            self.draft.insts[found].exact |= self.exact && !everywhere;
            return found;
        }
        let value = if everywhere {
            self.append_at(Place { block: CONSTANTS, construct: None }, op, ty, &[])
        } else if self.is_known_at_launch(op, args) {
            self.append_at(Place { block: LAUNCH, construct: None }, op, ty, args)
        } else {
            self.append(op, ty, args)
        };
        self.table.fill(slot, value);
        value
    }

    /// The result of `op`, if it has been computed already. Its operands are in their normal order.
    pub(super) fn existing(&mut self, op: Alu, args: &[Value]) -> Option<Value> {
        let (_, found) = self.table.find(&self.draft, Op::Alu(op), self.type_of(args[0]), args);
        found.filter(|&found| self.is_available(found))
    }

    /// Adds an instruction that is shared with no other.
    pub(super) fn effect(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        if !self.reachable {
            return self.undef(ty);
        }
        self.append(op, ty, args)
    }

    /// Adds an instruction here, reachable or not.
    #[inline]
    pub(super) fn append(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.cost += speculation_cost(op);
        self.append_at(self.here, op, ty, args)
    }

    pub(super) fn append_at(&mut self, place: Place, op: Op, ty: Type, args: &[Value]) -> Value {
        self.places.push(place);
        let inst = Inst { exact: self.exact, line: self.line, ..Inst::new(op, ty) };
        let value = self.draft.push(inst, args);
        self.ranges.infer_next(&self.draft);
        if self.is_last_round() {
            guess_divergence(&self.draft, value, &mut self.varying);
        }
        value
    }

    /// What `value` stands for. A loop's phi that proved trivial keeps its entry as sole operand.
    #[inline]
    pub(super) fn resolve(&self, mut value: Value) -> Value {
        while let Inst { op: Op::Phi, operand_count: 1, .. } = self.draft[value] {
            value = self.draft.args(value)[0];
        }
        value
    }

    /// Whether `value` may be used here.
    #[inline]
    pub(super) fn is_available(&self, value: Value) -> bool {
        self.dominance.dominates(self.places[value].block)
    }

    /// Whether to make an instruction at the very start, so that all branches share it.
    #[inline]
    fn is_known_at_launch(&self, op: Op, args: &[Value]) -> bool {
        matches!(op, Op::BuiltIn(_) | Op::Input(_) | Op::Interpolate(_))
            && args.iter().all(|&arg| self.places[arg].block <= LAUNCH)
    }

    /// Moves `found` out of its branch, to just before the `if` that parts it from here, if it is
    /// arithmetic that is not far away. Its operands dominate both places, and so that one too.
    fn hoist_to_share(&mut self, found: Value) -> bool {
        let (Inst { op, ty, .. }, place) = (self.draft[found], self.places[found]);
        let in_loop = self.loop_around(self.here.construct);
        let pays = self.is_last_round()
            && matches!(op, Op::Alu(_))
            && ty != Type::Bool
            && self.size() - found.index()
                <= HOIST_DISTANCE[usize::from(self.varying.contains(found))]
            && self.is_in_this_loop(found);
        if pays {
            self.places[found] =
                Place { block: self.dominance.meet(place.block), construct: in_loop };
        }
        pays
    }

    fn is_reusable(&self, found: Value) -> bool {
        let Inst { op, .. } = self.draft[found];
        self.is_available(found)
            && match op {
                Op::Descriptor(_) => !self.has_left_loop(self.places[found].construct),
                _ => !op.is_convergent() || Some(found) > self.last_lane_change,
            }
    }
}

/// Roughly how many machine instructions it wastes to run `op` where it is not wanted.
#[inline]
fn speculation_cost(op: Op) -> u64 {
    use Alu::*;
    match op {
        Op::Alu(FNeg | FAbs | FSaturate | Truncate) | Op::Part(_) => 0,
        Op::Alu(UDiv | URem | SDiv | SRem | SMod) => 16,
        Op::Alu(FDiv | FRcp | FRsq | FSqrt | FExp2 | FLog2 | FSinTurns | FCosTurns) => 2,
        Op::Alu(_) => 1,
        // Each construct that stays is charged when it ends.
        Op::If(_) | Op::Else | Op::Scope | Op::Loop(_) => 0,
        _ => UNSPECULABLE,
    }
}
