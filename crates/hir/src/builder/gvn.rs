//! Global value numbering (GVN), which is also common subexpression elimination (CSE).
//!
//! An instruction without side effects is added only if no equal one dominates it. With *GVN
//! hoisting*, equal arithmetic in another branch nearby moves up to the common dominator, and is
//! reused too.

mod table;

use smallvec::SmallVec;

use self::table::ValueTable;
use super::dominance::ENTRY;
use super::draft::{Draft, Place};
use crate::ir::*;
use crate::options::Optimizations;

/// How many instructions back an equal one may lie in another branch, to be hoisted: if it is
/// uniform, and if it would occupy a vector register for that distance.
const HOIST_DISTANCE: [usize; 2] = [600, 200];

#[derive(Debug)]
pub(super) struct ValueNumbering {
    table: ValueTable,
    enabled: Optimizations,
}

impl ValueNumbering {
    pub(super) fn new(enabled: Optimizations) -> Self {
        Self { table: ValueTable::default(), enabled }
    }

    pub(super) fn reserve(&mut self, count: usize) {
        self.table.reserve(count);
    }

    /// Constants are unique, even with GVN switched off.
    pub(super) fn constant(&mut self, draft: &mut Draft, ty: Type, bits: u64) -> Value {
        self.number_resolved(draft, Op::Const(bits & ty.mask()), ty, &[])
    }

    /// The value of an instruction that has no side effects: an equal one, or a new one.
    pub(super) fn number(&mut self, draft: &mut Draft, op: Op, ty: Type, args: &[Value]) -> Value {
        if args.iter().all(|&arg| draft.resolve(arg) == arg) {
            return self.number_resolved(draft, op, ty, args);
        }
        let mut args = SmallVec::<[Value; 16]>::from_slice(args);
        args.iter_mut().for_each(|arg| *arg = draft.resolve(*arg));
        self.number(draft, op, ty, &args)
    }

    /// The same, for operands that are no aliases. Where `op` is known, most of it folds away.
    #[inline(always)]
    pub(super) fn number_resolved(
        &mut self,
        draft: &mut Draft,
        op: Op,
        ty: Type,
        args: &[Value],
    ) -> Value {
        let is_constant = matches!(op, Op::Const(_) | Op::Array(_));
        if !draft.reachable && !is_constant {
            return draft.undef(ty);
        }
        let (slot, found) = self.table.find(&draft.body, op, ty, args);
        if let Some(found) = found
            && (is_constant || self.reuse(draft, found))
        {
            draft.body.insts[found].exact |= draft.exact && !is_constant;
            return found;
        }
        let value = if is_constant {
            draft.insert(Place::CONSTANTS, op, ty, &[])
        } else if belongs_in_entry_block(draft, op, args) {
            draft.insert(Place::ENTRY, op, ty, args)
        } else {
            draft.append(op, ty, args)
        };
        self.table.fill(slot, value);
        value
    }

    /// The result of `op`, if it is available already. Its operands are in canonical order.
    pub(super) fn find(&mut self, draft: &mut Draft, op: Alu, args: &[Value]) -> Option<Value> {
        let (_, found) = self.table.find(&draft.body, Op::Alu(op), draft.body[args[0]].ty, args);
        let is_enabled = self.enabled.contains(Optimizations::GVN);
        let found = found.filter(|&found| is_enabled && draft.is_available(found))?;
        draft.body.insts[found].exact |= draft.exact;
        Some(found)
    }

    /// Whether `found` can stand for an equal instruction here, perhaps after hoisting it.
    #[inline]
    fn reuse(&self, draft: &mut Draft, found: Value) -> bool {
        self.enabled.contains(Optimizations::GVN)
            && (is_reusable(draft, found)
                || (self.enabled.contains(Optimizations::GVN_HOIST) && hoist(draft, found)))
    }
}

fn is_reusable(draft: &Draft, found: Value) -> bool {
    draft.is_available(found)
        && match draft.body[found].op {
            Op::Descriptor(_) | Op::Ring(_) => {
                !draft.constructs.is_in_closed_loop(draft.places[found].construct)
            }
            op => !op.is_convergent() || Some(found) > draft.last_exec_change,
        }
}

/// Moves `found` out of its branch, to the nearest block that also dominates the insertion point,
/// if it is arithmetic that is not far away. Its operands dominate both places, and so that one
/// too.
fn hoist(draft: &mut Draft, found: Value) -> bool {
    let Some(usage) = &draft.usage else { return false };
    let Inst { op, ty, .. } = draft.body[found];
    let limit = HOIST_DISTANCE[usize::from(usage.likely_divergent.contains(found))];
    let is_profitable = matches!(op, Op::Alu(_))
        && ty != Type::Bool
        && draft.body.len() - found.index() <= limit
        && draft.is_in_current_loop(found);
    if is_profitable {
        let block = draft.dominators.common_dominator(draft.places[found].block);
        draft.places[found] = Place { block, construct: draft.current_loop() };
    }
    is_profitable
}

/// Whether to make an instruction at the very start, so that all branches share it.
#[inline]
fn belongs_in_entry_block(draft: &Draft, op: Op, args: &[Value]) -> bool {
    matches!(op, Op::BuiltIn(_) | Op::Input(_) | Op::Interpolate(_) | Op::InputAt(..))
        && args.iter().all(|&arg| draft.places[arg].block <= ENTRY)
}
