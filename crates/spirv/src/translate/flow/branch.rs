//! Branches: conditional ones, and the edges that they take.

use lanefold_hir::{Alu, AluBuilder, BranchHint, Stage, Value};
use spirv::Op;

use super::constructs::{Construct, Frame, Route};
use super::{Edge, MAX_ELSE_NESTING, Step, Walk, unstructured};
use crate::error::Result;
use crate::module::Block;
use crate::translate::interface::require_stage;
use crate::types::Scalar;

impl Walk<'_, '_> {
    pub(super) fn branch(
        &mut self,
        from: Block,
        selection: Option<(Block, BranchHint)>,
    ) -> Result<Step> {
        let condition = self.r.take_scalar(Scalar::BOOL)?;
        let taken = Edge { from, to: self.take_block()? };
        let other = Edge { from, to: self.take_block()? };
        self.open_selection(selection)?;
        match self.b.as_constant(condition) {
            Some(0) => return self.follow(other),
            None if taken.to != other.to => {}
            _ => return self.follow(taken),
        }

        // An if is not needed to skip a block that only discards or cannot be reached.
        for (sense, edge, rest) in [(true, taken, other), (false, other, taken)] {
            match self.lone_terminator(edge.to)? {
                Some(Op::Kill | Op::TerminateInvocation) => {
                    let condition = self.condition(condition, sense);
                    self.discard(condition)?;
                    return self.follow(rest);
                }
                Some(Op::Unreachable) => return self.follow(rest),
                _ => {}
            }
        }

        // Without a merge block, one successor is usually a break or a continue, and the other goes
        // on at the same depth.
        let sense = self.constructs.route(taken.to) >= self.constructs.route(other.to);
        let (edge, rest) = if sense { (taken, other) } else { (other, taken) };
        let leaves = match self.constructs.route(edge.to) {
            Route::ExitTo(_) => selection.is_none(),
            Route::FallTo(frame) => {
                self.constructs.has_scope(frame)
                    && self.constructs.depth() > frame + MAX_ELSE_NESTING
            }
            Route::Next => false,
        };
        if leaves {
            let condition = self.condition(condition, sense);
            self.exit_if(condition, edge)?;
            return self.follow(rest);
        }

        self.b.begin_if(condition, selection.map_or(BranchHint::None, |(_, hint)| hint));
        self.constructs.push(Construct::Then(self.r.dominance.current(), other), None, None)?;
        self.r.dominance.descend();
        self.follow(taken)
    }

    /// A boolean that is true where `condition` equals `sense`.
    pub(super) fn condition(&mut self, condition: Value, sense: bool) -> Value {
        if sense { condition } else { self.b.unary(Alu::Not, condition) }
    }

    /// The terminator of a block that does nothing else.
    fn lone_terminator(&mut self, block: Block) -> Result<Option<Op>> {
        let data = self.r.module.blocks[block];
        let first = self.r.skip_debug(data.start)?;
        Ok(first.op().ok().filter(|_| first.offset == data.terminator))
    }

    pub(super) fn discard(&mut self, condition: Value) -> Result<()> {
        require_stage(self.stage, Stage::Fragment)?;
        self.b.discard(condition);
        Ok(())
    }

    /// Takes `edge`, whose block is pending, in the lanes where `condition` holds.
    pub(super) fn exit_if(&mut self, condition: Value, edge: Edge) -> Result<()> {
        self.b.begin_if(condition, BranchHint::None);
        self.phis.write(self.r, self.b, self.memory, edge)?;
        let frame = self.constructs.pending(edge.to).expect("an exit leads to a pending block");
        self.exit(frame)?;
        self.b.end_if();
        self.r.dominance.descend();
        Ok(())
    }

    pub(super) fn follow(&mut self, edge: Edge) -> Result<Step> {
        if !self.b.is_reachable() {
            return Ok(Step::Close);
        }
        let pending = self.constructs.pending(edge.to);
        if pending.is_none() {
            self.expect_block(edge.to)?;
        }
        self.phis.write(self.r, self.b, self.memory, edge)?;
        match pending {
            Some(frame) => self.leave(frame),
            None => Ok(Step::Enter(edge.to)),
        }
    }

    /// Goes to the end of an open construct.
    pub(super) fn leave(&mut self, frame: usize) -> Result<Step> {
        if frame == self.constructs.fallthrough() {
            self.r.dominance.add_edge(&mut self.constructs.frame_mut(frame).join);
        } else {
            self.exit(frame)?;
        }
        Ok(Step::Close)
    }

    fn exit(&mut self, frame: usize) -> Result<()> {
        let Frame { scope, target, join, .. } = self.constructs.frame_mut(frame);
        let Some(scope) = *scope else {
            let target = target.expect("a frame without a scope is found through its block");
            return Err(unstructured(self.r.module.blocks[target].label));
        };
        self.r.dominance.add_edge(join);
        self.b.exit(scope);
        Ok(())
    }
}
