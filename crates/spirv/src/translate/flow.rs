//! Structured control flow: from SPIR-V's blocks and merge instructions to `hir`'s ifs, scopes, loops
//! and exits.
//!
//! The walk starts at the entry block and follows branches, so it never sees a block that nothing
//! reaches, or that only a branch on a constant reaches. It keeps a stack of open constructs. A merge
//! block, continue target or later case is *pending* while its construct is open, and is translated
//! when the construct closes. A branch to a pending block falls off the end of the constructs in
//! between if they are all ifs, and is an exit otherwise. A branch to any other block simply goes on
//! there; if that block has been translated already, the flow is not structured.
//!
//! ```text
//! %head:  OpLoopMerge %done %next             scope done { loop {
//!         OpBranchConditional %c %body %done    head; scope next { if !c { exit done }
//! %body:  OpBranch %next                          body }
//! %next:  OpBranch %head                        next } }
//! %done:                                      done
//! ```
//!
//! Calls are inlined on the same stack, so deep input costs no machine stack.

mod branch;
mod calls;
mod constructs;
mod phis;
mod switch;

use lanefold_hir::{AluBuilder, BranchHint, Builder, LoopHint, Stage};
use spirv::{LoopControl, Op, SelectionControl};

pub(crate) use self::constructs::ConstructStack;
use self::constructs::{Construct, Route};
pub(crate) use self::phis::Phis;
use super::interface::require_stage;
use super::lines::Lines;
use super::memory::Memory;
use super::reader::Reader;
use crate::budget::check_size;
use crate::dominance::Region;
use crate::error::{Error, Result, ensure, invalid, unsupported};
use crate::module::{Block, BlockData, Id, Offset, Operands};

/// The deepest that the rest of a construct is nested in an `else` only to avoid an exit.
const MAX_ELSE_NESTING: usize = 32;

/// The walk over structured control flow. It leaves straight-line code to its caller, and hands back
/// the parts that it has borrowed while that is translated.
pub(crate) struct Walk<'t, 'a> {
    pub(crate) r: &'t mut Reader<'a>,
    pub(crate) b: &'t mut Builder,
    pub(crate) stage: Stage,
    pub(crate) lines: &'t mut Lines<'a>,
    /// For phis, arguments and returned values, any of which may be a pointer.
    pub(crate) memory: &'t mut Memory,
    pub(crate) constructs: &'t mut ConstructStack,
    pub(crate) phis: &'t mut Phis,
}

/// An instruction in a block.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    pub(crate) block: Block,
    pub(crate) offset: Offset,
}

#[derive(Clone, Copy)]
struct Edge {
    from: Block,
    to: Block,
}

/// What the walk does next.
enum Step {
    /// Starts on a block.
    Enter(Block),
    /// Has its caller translate straight-line code.
    Yield(Position),
    /// Closes the innermost construct.
    Close,
}

impl Walk<'_, '_> {
    /// Enters the entry point's function, and returns its first straight-line code.
    pub(crate) fn start(&mut self, function: Id) -> Result<Option<Position>> {
        let step = self.open_call(function, Operands::default(), None)?;
        self.run(step)
    }

    /// Goes on from a call or the end of a block, and returns the next straight-line code.
    pub(crate) fn resume(
        &mut self,
        Position { block, offset }: Position,
    ) -> Result<Option<Position>> {
        let is_call = offset < self.r.module.blocks[block].end;
        let step = if is_call { self.call(block)? } else { self.terminate(block)? };
        self.run(step)
    }

    fn run(&mut self, mut step: Step) -> Result<Option<Position>> {
        while self.constructs.depth() > 0 {
            step = match step {
                _ if !self.b.is_reachable() => self.close()?,
                Step::Enter(block) => self.enter(block)?,
                Step::Yield(position) => return Ok(Some(position)),
                Step::Close => self.close()?,
            };
        }
        Ok(None)
    }

    fn enter(&mut self, block: Block) -> Result<Step> {
        let data = self.r.module.blocks[block];
        self.constructs.mark_entered(block);
        self.lines.set(self.b, None);
        let merge = self.r.module.instruction(data.end)?;
        if merge.is(Op::LoopMerge) {
            self.r.start(merge)?;
            self.open_loop(block)?;
        }
        let offset = self.phis.read(self.r, self.b, &self.memory.ssa, block)?;
        Ok(Step::Yield(Position { block, offset }))
    }

    fn open_loop(&mut self, header: Block) -> Result<()> {
        let (merge, continue_target) = (self.take_block()?, self.take_block()?);
        let control = LoopControl::from_bits_truncate(self.r.operands.word()?);
        self.open_scope(Construct::Merge, merge)?;
        self.b.begin_loop(if control.contains(LoopControl::UNROLL) {
            LoopHint::Unroll
        } else if control.contains(LoopControl::DONT_UNROLL) {
            LoopHint::DontUnroll
        } else {
            LoopHint::None
        });
        self.constructs.push(Construct::Loop, None, (continue_target != header).then_some(header))
    }

    /// Translates the merge instruction and the terminator of `block`.
    fn terminate(&mut self, block: Block) -> Result<Step> {
        let data = self.r.module.blocks[block];
        let selection = self.read_merge(block, data)?;
        let op = self.r.start_at(data.terminator)?;
        check_size(self.b)?;
        match op {
            Op::Branch => {
                let to = self.take_block()?;
                self.open_selection(selection)?;
                self.follow(Edge { from: block, to })
            }
            Op::BranchConditional => self.branch(block, selection),
            Op::Switch => {
                let (merge, _) = selection.ok_or_else(|| invalid!("it has no OpSelectionMerge"))?;
                self.switch(block, merge)
            }
            Op::Return | Op::ReturnValue => self.return_from_call(op),
            Op::Kill | Op::TerminateInvocation => {
                let always = self.b.bool(true);
                self.discard(always)?;
                self.leave(0)
            }
            Op::EmitMeshTasksEXT => {
                require_stage(self.stage, Stage::Task)?;
                let Self { r, b, .. } = self;
                let groups = [r.take_unsigned(b)?, r.take_unsigned(b)?, r.take_unsigned(b)?];
                b.effect(lanefold_hir::Op::EmitMeshTasks, &groups);
                self.leave(0)
            }
            Op::IgnoreIntersectionKHR | Op::TerminateRayKHR => {
                super::ray_pipeline::give_verdict(self.b, self.stage, op)?;
                self.leave(0)
            }
            Op::Unreachable => self.leave(0),
            _ => Err(unsupported!("this terminator")),
        }
    }

    /// Opens the body of a loop, or returns the merge block and hint of a selection.
    fn read_merge(&mut self, block: Block, data: BlockData) -> Result<Option<(Block, BranchHint)>> {
        if data.end == data.terminator {
            return Ok(None);
        }
        let op = self.r.start_at(data.end)?;
        let next = self.r.skip_debug(self.r.instruction.end())?;
        ensure!(next.offset == data.terminator, "it is not followed by a branch");
        let merge = self.take_block()?;
        if op == Op::LoopMerge {
            let target = self.take_block()?;
            let construct = if target == block { Construct::Repeat } else { Construct::Merge };
            self.open_scope(construct, target)?;
            return Ok(None);
        }
        let control = SelectionControl::from_bits_truncate(self.r.operands.word()?);
        let hint = match control {
            SelectionControl::FLATTEN => BranchHint::Flatten,
            SelectionControl::DONT_FLATTEN => BranchHint::DontFlatten,
            _ => BranchHint::None,
        };
        Ok(Some((merge, hint)))
    }

    fn open_selection(&mut self, selection: Option<(Block, BranchHint)>) -> Result<()> {
        match selection {
            Some((merge, _)) if self.constructs.route(merge) == Route::Next => {
                self.expect_block(merge)?;
                self.constructs.push(Construct::Merge, None, Some(merge))
            }
            _ => Ok(()),
        }
    }

    /// Opens a scope that ends at `target`, unless an outer construct ends there too.
    fn open_scope(&mut self, construct: Construct, target: Block) -> Result<()> {
        if self.constructs.route(target) != Route::Next {
            return Ok(());
        }
        if let Construct::Merge = construct {
            self.expect_block(target)?;
        }
        let scope = self.b.begin_scope();
        self.constructs.push(construct, Some(scope), Some(target))
    }

    fn close(&mut self) -> Result<Step> {
        check_size(self.b)?;
        let frame = self.constructs.pop();
        if frame.scope.is_some() {
            self.r.budget.spend(self.b.pending_phi_operands())?;
            self.b.end_scope();
        }
        match frame.construct {
            Construct::Merge => {
                if let Some(target) = frame.target
                    && self.r.dominance.resume(frame.join)
                {
                    self.r.dominance.descend();
                    return Ok(Step::Enter(target));
                }
            }
            Construct::Repeat => {}
            Construct::Loop => self.b.end_loop(),
            Construct::Then(header, edge) => {
                self.b.begin_else();
                self.constructs.push(Construct::Else, None, None)?;
                self.return_to(header, edge.from)?;
                return self.follow(edge);
            }
            Construct::Else => self.b.end_if(),
            Construct::Case(switch) => return self.close_case(switch),
            Construct::Call(call) => return self.close_call(&call),
        }
        Ok(Step::Close)
    }

    /// Goes back to the terminator of `block`, which ended the region `header`, for another edge.
    fn return_to(&mut self, header: Region, block: Block) -> Result<()> {
        self.r.dominance.move_to(header);
        self.r.dominance.descend();
        self.r.start_at(self.r.module.blocks[block].terminator).map(drop)
    }

    fn take_block(&mut self) -> Result<Block> {
        let id = self.r.operands.id()?;
        let block = self.r.module.block(id)?;
        let function = self.r.module.blocks[block].function;
        ensure!(function == self.constructs.current_call().function, "{id} is in another function");
        Ok(block)
    }

    /// Prepares for the edges to a block that is to be translated later.
    fn expect_block(&mut self, block: Block) -> Result<()> {
        if self.constructs.is_entered(block) {
            return Err(unstructured(self.r.module.blocks[block].label));
        }
        self.phis.declare(self.r, self.b, &mut self.memory.ssa, block)
    }
}

fn unstructured(label: Id) -> Error {
    invalid!("the control flow that reaches block {label} is not structured")
}
