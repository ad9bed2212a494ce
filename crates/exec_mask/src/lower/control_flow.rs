//! Builds the linear CFG and the exec writes for `if`s, loops, scopes and exits.
//!
//! A *scope* is a construct that lanes may *exit* early, to wait at its end. A `break`, `continue`
//! or `return` is an exit from the scope around the loop, its body or the function.
//!
//! No instruction of the shader runs with an empty exec. Wherever the last lane may have gone, the
//! wave branches to the next reconvergence point.

use lanefold_cfg::{Block, BlockKind, Construct};
use lanefold_ir::{Def, MaskOp, Operand, Pseudo};
use smallvec::SmallVec;

use super::input::InputCfg;
use super::scalar_phis::{as_linear_if_scalar, is_scalar};
use super::stack::{EdgeExec, LogicalEdge, Mask, MaskStack};
use super::variables::{HeaderPhis, Variables};
use crate::repair_ssa::Aliases;
use crate::scheme::Scheme;
use crate::writer::{Writer, is_zero};

pub(super) struct ControlFlow<'a> {
    pub(super) input: InputCfg<'a>,
    pub(super) out: Writer<'a>,
    pub(super) stack: MaskStack,
    pub(super) scheme: Scheme,
    /// Whether the last active lane may have gone since exec was last tested.
    pub(super) exec_maybe_empty: bool,
    aliases: Aliases,
}

/// Which of the active lanes take an exit.
#[derive(Clone, Copy)]
pub(super) enum ExitCondition {
    IfTrue(Operand),
    IfFalse(Operand),
}

impl<'a> ControlFlow<'a> {
    pub(super) fn new(input: InputCfg<'a>, out: Writer<'a>, scheme: Scheme) -> Self {
        let (stack, aliases) = (MaskStack::default(), Aliases::default());
        Self { input, out, stack, scheme, exec_maybe_empty: false, aliases }
    }

    pub(super) fn into_aliases(self) -> Aliases {
        self.aliases
    }

    /// Branches to the next reconvergence point with `branch`, if exec may be empty.
    #[inline]
    pub(super) fn branch_if_exec_empty(&mut self, branch: Pseudo) {
        if std::mem::take(&mut self.exec_maybe_empty)
            && let Some(level) = self.reconvergence_level()
        {
            let from = self.out.block();
            let bypass = self.out.branch_on_execz(branch);
            self.stack.add_linear_edge(level, bypass, EdgeExec::Empty);
            self.out.add_logical_pred(from);
        }
    }

    /// Ends a wave that has no live lane, if no lane is waiting.
    pub(super) fn early_exit_if_converged(&mut self) {
        if self.reconvergence_level().is_none() {
            self.out.set_scc_if_any_lane(self.stack.live_lanes_or(self.out.exec()));
            self.out.early_exit_if_no_lanes();
        }
    }

    pub(super) fn reconvergence_level(&self) -> Option<usize> {
        self.stack.reconvergence_level(&self.input)
    }

    fn current_exec(&self) -> EdgeExec {
        if self.exec_maybe_empty { EdgeExec::MaybeEmpty } else { EdgeExec::NonEmpty }
    }

    fn push_frame(&mut self, construct: Option<Construct>, mask: Option<Mask<Operand>>) {
        let phis = self.input.merge_phis(construct.filter(|_| self.input.reconverges(construct)));
        self.stack.push(construct, mask, phis, &self.out).exec_maybe_empty = self.exec_maybe_empty;
    }
}

/// Uniform and divergent `if`s.
impl ControlFlow<'_> {
    /// A scalar branch, which leaves exec alone.
    pub(super) fn begin_uniform_if(&mut self, construct: Construct) {
        let branch = self.out.terminate(Pseudo::Branch, &[Operand::SCC]);
        self.push_frame(Some(construct), None);
        self.record_else_edge(branch);
        self.out.start_successor(BlockKind::empty(), branch);
    }

    pub(super) fn begin_divergent_if(&mut self, construct: Construct, condition: Operand) {
        if let Some((then, target)) = self.input.fold_conditional_exit(construct) {
            self.exit_if(ExitCondition::IfTrue(condition), self.stack.level_of(target), Some(then));
            return self.push_frame(Some(construct), None);
        }

        let exec = self.out.exec();
        self.out.add_kind(BlockKind::DIVERGE);
        self.out.push(Pseudo::LogicalEnd, &[], &[]);
        // If no lane reaches the end of `then`, those of `else` are all that is worth saving.
        let mask = if self.scheme == Scheme::Restore && self.input.reconverges(Some(construct)) {
            Mask::Saved(self.out.and_saveexec(condition))
        } else {
            let waiting = self.out.and_not(exec, condition);
            self.out.set_exec(MaskOp::And, &[exec, condition]);
            Mask::Waiting(waiting)
        };
        self.push_frame(Some(construct), Some(mask));
        if let Some(else_block) = self.input.empty_else(construct) {
            self.stack.hoist_scalar_phis(else_block, condition, &self.input, &mut self.out);
        }
        let branch = self.out.block();
        self.record_else_edge(branch);
        self.begin_skippable_branch(branch);
    }

    pub(super) fn begin_else(&mut self) {
        let Some(edge) = self.stack.top().else_edge.take() else { return };
        let construct = self.stack.top().construct.expect("only an `if` has an `else`");
        let Some(mask) = self.stack.top().mask else {
            self.out.start_successor(BlockKind::empty(), edge.from);
            self.stack.variables = edge.variables;
            self.exec_maybe_empty = edge.exec == EdgeExec::MaybeEmpty;
            return;
        };

        let reconverges = self.input.reconverges(Some(construct));
        let is_empty = self.input.empty_else(construct).is_some();
        let then_lanes = self.merge_linear_edges(BlockKind::INVERT);
        match mask {
            Mask::Saved(saved) => {
                self.out.set_exec(MaskOp::AndNot, &[self.stack.variables[saved], self.out.exec()]);
            }
            Mask::Waiting(variable) => {
                let else_lanes = self.stack.variables[variable];
                if reconverges && is_empty {
                    // Uniting the lanes first lets the swap go if no copies come to need it.
                    self.stack.variables[variable] = self.out.union(then_lanes, else_lanes);
                    self.stack.top().mask = Some(Mask::Saved(variable));
                } else {
                    self.stack.variables[variable] = self.out.save(then_lanes);
                }
                self.out.set_exec(MaskOp::Move, &[else_lanes]);
            }
        }

        if reconverges && !is_empty {
            return self.begin_skippable_branch(edge.from);
        }
        self.out.add_logical_pred(edge.from);
        self.out.push(Pseudo::LogicalStart, &[], &[]);
        self.exec_maybe_empty = true;
        if !reconverges {
            self.stack.top().mask = None;
            if self.stack.top().needs_early_exit {
                self.early_exit_if_converged();
            }
        }
    }

    fn record_else_edge(&mut self, branch: Block) {
        let edge = self.stack.linear_edge(self.stack.top_level(), branch, self.current_exec());
        self.stack.top().else_edge = Some(edge);
    }

    /// Starts a `then` or `else` that the wave skips if exec is empty.
    fn begin_skippable_branch(&mut self, logical_pred: Block) {
        let bypass = self.out.branch_on_execz(Pseudo::Skip);
        self.stack.add_linear_edge(self.stack.top_level(), bypass, EdgeExec::Empty);
        self.out.add_logical_pred(logical_pred);
        self.exec_maybe_empty = false;
    }
}

/// Loops.
///
/// A loop has no mask of its own: the lanes that iterate are in exec, and those that have left wait
/// in a scope around it. The wave enters and repeats it only with an active lane, so it also ends
/// when its lanes are gone in some other way than by a `break`.
impl ControlFlow<'_> {
    pub(super) fn begin_loop(&mut self, construct: Construct) {
        self.branch_if_exec_empty(Pseudo::Branch);
        let preheader = self.out.jump();
        let header = self.out.start_successor(BlockKind::HEADER, preheader);
        self.out.insts().extend(self.input.header_phis(construct).iter().map(as_linear_if_scalar));
        let phis = HeaderPhis::begin(header, &mut self.stack.variables, self.out.function);
        self.push_frame(Some(construct), None);
        self.stack.top().header_phis = Some(Box::new(phis));
    }

    pub(super) fn back_edge(&mut self) {
        self.branch_if_exec_empty(Pseudo::Branch);
        let (latch, variables) = (self.out.jump(), self.stack.variables.clone());
        let phis = self.stack.top().header_phis.as_mut().expect("a loop is open");
        phis.at_latch = Some(variables);
        self.out.function.add_edges(latch, phis.header);
    }
}

/// Scopes, and the exits from them: `break`, `continue` and `return`.
impl ControlFlow<'_> {
    /// Opens a scope, or with `None` an exact region.
    pub(super) fn begin_scope(&mut self, construct: Option<Construct>) {
        let mask = self.input.reconverges(construct).then(|| match self.scheme {
            Scheme::Restore => Mask::Saved(self.out.save(self.out.exec())),
            Scheme::Rejoin => Mask::Waiting(self.out.no_lanes()),
        });
        self.push_frame(construct, mask);
    }

    /// Sends all active lanes to the end of the frame at `level`, as the input block `from` did.
    pub(super) fn exit(&mut self, level: usize, from: Option<Block>) {
        let phi_operand = self.input.phi_operand(self.stack[level].construct, from);
        let exec = self.out.exec();
        let crossed = self.reconvergence_level().filter(|&inner| inner > level);
        self.stack.merge_scalar_phis(level, phi_operand, exec, &self.input, &mut self.out);
        if crossed.is_some() {
            self.out.add_kind(BlockKind::EXIT);
            self.stack.deactivate_until(level, exec, &mut self.out);
        }
        let from = self.out.jump();
        self.stack[level].logical_edges.push(LogicalEdge { from, phi_operand });
        match crossed {
            Some(inner) => self.stack.add_linear_edge(inner, from, EdgeExec::Stale),
            None => self.stack.add_linear_edge(level, from, self.current_exec()),
        }
    }

    /// Sends some lanes to the end of the frame at `level`, and goes on with the others.
    ///
    /// The lanes that leave get a block of their own, for the copies that their phis will need. If
    /// it stays empty, all that is left of this is to take them out of exec.
    pub(super) fn exit_if(&mut self, when: ExitCondition, level: usize, from: Option<Block>) {
        let phi_operand = self.input.phi_operand(self.stack[level].construct, from);
        let exec = self.out.exec();
        let (condition, leave, stay) = match when {
            ExitCondition::IfTrue(condition) => (condition, MaskOp::And, MaskOp::AndNot),
            ExitCondition::IfFalse(condition) => (condition, MaskOp::AndNot, MaskOp::And),
        };
        let leaving = match when {
            _ if !self.stack.exit_needs_lanes(level) => Operand::undefined(exec.class()),
            ExitCondition::IfTrue(_) => self.out.lanes_where(exec, condition),
            ExitCondition::IfFalse(_) => self.out.and_not(exec, condition),
        };
        self.stack.merge_scalar_phis(level, phi_operand, leaving, &self.input, &mut self.out);
        self.stack.deactivate_until(level, leaving, &mut self.out);

        self.out.add_kind(BlockKind::DIVERGE);
        self.out.push(Pseudo::LogicalEnd, &[], &[]);
        let staying = self.out.compute(stay, &[exec, condition]);
        self.out.set_exec(leave, &[exec, condition]);
        let branch = self.out.jump();

        let from = self.out.start_successor(BlockKind::EXIT, branch);
        self.stack[level].logical_edges.push(LogicalEdge { from, phi_operand });
        self.out.jump();

        self.out.start_block(BlockKind::INVERT, [from]);
        self.out.add_logical_pred(branch);
        self.out.set_exec(MaskOp::Move, &[staying]);
        self.out.push(Pseudo::LogicalStart, &[], &[]);
        self.exec_maybe_empty = true;
    }
}

/// Merge blocks.
impl ControlFlow<'_> {
    /// Closes the innermost frame, and goes on in its merge block if any edge leads there.
    pub(super) fn end_construct(&mut self) {
        let frame = self.stack.top();
        let needs_early_exit = frame.needs_early_exit && frame.mask.is_some();
        match (&frame.header_phis, frame.mask, &frame.linear_edges[..]) {
            (Some(phis), ..) => phis.complete(&mut self.aliases, self.out.function),
            (None, _, []) => {}
            (None, Some(mask), _) => self.divergent_merge(mask),
            (None, None, edges) => {
                self.exec_maybe_empty = edges.iter().any(|edge| edge.exec == EdgeExec::MaybeEmpty);
                self.uniform_merge();
            }
        }
        self.stack.pop();
        if needs_early_exit {
            self.early_exit_if_converged();
        }
    }

    /// A merge block whose logical and linear predecessors agree.
    fn uniform_merge(&mut self) {
        let construct = self.stack.top().construct;
        if let [only] = &mut self.stack.top().linear_edges[..]
            && self.out.reopen(only.from)
        {
            self.stack.variables = std::mem::take(&mut only.variables);
            for phi in self.input.merge_phis(construct) {
                alias_or_copy(phi.defs()[0], phi.operands()[0], &mut self.aliases, &mut self.out);
            }
            return;
        }
        self.merge_linear_edges(BlockKind::empty());
        for edge in &self.stack.top().logical_edges {
            self.out.add_logical_pred(edge.from);
        }
        self.out.insts().extend(self.input.merge_phis(construct).iter().map(as_linear_if_scalar));
    }

    /// A merge block at which lanes reconverge.
    fn divergent_merge(&mut self, mask: Mask) {
        let active = self.merge_linear_edges(BlockKind::MERGE);
        let (frame, variables) = (&self.stack[self.stack.top_level()], &self.stack.variables);
        let phis = self.input.merge_phis(frame.construct);
        for edge in &frame.logical_edges {
            self.out.add_logical_pred(edge.from);
        }
        for phi in phis.iter().filter(|phi| !is_scalar(phi)) {
            let undefined = Operand::undefined(phi.defs()[0].class());
            let operand =
                |it: &LogicalEdge| it.phi_operand.map_or(undefined, |index| phi.operands()[index]);
            let operands: SmallVec<[_; 4]> = frame.logical_edges.iter().map(operand).collect();
            self.out.push(Pseudo::Phi, phi.defs(), &operands);
        }
        match mask {
            Mask::Waiting(waiting) if !is_zero(active) => {
                self.out.set_exec(MaskOp::Or, &[active, variables[waiting]]);
            }
            Mask::Waiting(all) | Mask::Saved(all) => {
                self.out.set_exec(MaskOp::Move, &[variables[all]])
            }
        }
        self.out.push(Pseudo::LogicalStart, &[], &[]);
        for (phi, accumulator) in frame.scalar_phis.zip(phis) {
            alias_or_copy(phi.defs()[0], variables[accumulator], &mut self.aliases, &mut self.out);
        }
        self.exec_maybe_empty = frame.exec_maybe_empty;
    }

    /// Starts the block that the innermost frame's linear edges lead to. Under a waiting mask, the
    /// result is the lanes that are active on entry.
    fn merge_linear_edges(&mut self, kind: BlockKind) -> Operand {
        let edges = std::mem::take(&mut self.stack.top().linear_edges);
        self.out.start_block(kind, edges.iter().map(|edge| edge.from));
        let incoming = edges.iter().map(|edge| &edge.variables);
        self.stack.variables = Variables::merge(incoming, &self.aliases, &mut self.out);

        let (exec, no_lanes) = (self.out.exec(), self.out.no_lanes());
        let any = |kinds: &[EdgeExec]| edges.iter().any(|edge| kinds.contains(&edge.exec));
        if !any(&[EdgeExec::NonEmpty, EdgeExec::MaybeEmpty]) {
            return no_lanes;
        }
        if any(&[EdgeExec::Stale]) && matches!(self.stack.top().mask, Some(Mask::Waiting(_))) {
            let lanes =
                edges.iter().map(|it| if it.exec == EdgeExec::Stale { no_lanes } else { exec });
            let lanes: SmallVec<[_; 4]> = lanes.collect();
            self.out.push(Pseudo::LinearPhi, &[self.out.function.exec_def()], &lanes);
        }
        exec
    }
}

/// Gives `def` the contents of `source`, by a copy only if it must.
fn alias_or_copy(def: Def, source: Operand, aliases: &mut Aliases, out: &mut Writer<'_>) {
    match def.value() {
        Some(value) if source.value().is_some() && source.class() == def.class() => {
            aliases.insert(value, source);
        }
        _ => out.push(Pseudo::Copy, &[def], &[source]),
    }
}
