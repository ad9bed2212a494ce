//! Copies control flow, simplifying it and unrolling loops. Phis go back to being variables, and
//! the builder works out which of them the new control flow needs.
//!
//! An `if` with a branch that always exits takes one of two shapes. If the exit leads where the
//! code after the `if` does, that code becomes the other branch and the exit goes. Otherwise the
//! other branch moves out, after the `if`.
//!
//! ```text
//! scope { if c { a; exit }  b }      =>   if c { a } else { b }
//! loop { if c { a } else { exit } }  =>   loop { if !c { exit }  a }
//! ```

use lanefold_entity::SideTable;

use super::copier::Copier;
use super::exits::{Branch, Exits, after, before};
use super::instructions::InstructionCopier;
use super::unroll::{SHADER_LIMIT, Unroller};
use crate::analysis::Construct;
use crate::builder::{AluBuilder, Label, ValueList, Variable};
use crate::ir::*;
use crate::options::Optimizations;

/// How many exits in a row may turn into nested `if`s, each of which keeps a lane mask live.
const NESTING_LIMIT: usize = 12;

/// Copies the whole body.
pub(super) fn copy_control_flow<'a>(
    copier: Copier<'a>,
    instructions: &mut InstructionCopier<'_>,
    exits: &'a Exits<'a>,
    floats: FloatControls,
    enabled: Optimizations,
) {
    let old = copier.old;
    let unroller =
        enabled.contains(Optimizations::UNROLL).then(|| Unroller::new(old, exits, floats));
    let (variables, labels, regions) = (SideTable::new(), SideTable::new(), Vec::with_capacity(16));
    let simplifies = enabled.contains(Optimizations::SIMPLIFY_CFG);
    let mut walk = ControlFlowCopier {
        old,
        copier,
        exits,
        unroller,
        simplifies,
        variables,
        labels,
        regions,
        copied: 0,
    };
    walk.run(instructions);
}

struct ControlFlowCopier<'a> {
    old: &'a Body,
    copier: Copier<'a>,
    exits: &'a Exits<'a>,
    unroller: Option<Unroller<'a>>,
    simplifies: bool,
    /// The variable of each phi.
    variables: SideTable<Value, Option<Variable>>,
    labels: SideTable<Construct, Option<Label>>,
    /// What is being copied, innermost last.
    regions: Vec<Region>,
    /// How many old instructions have been visited, counting each time.
    copied: usize,
}

/// A range of old instructions that is being copied.
#[derive(Clone, Copy)]
struct Region {
    next: Value,
    end: Value,
    /// Where falling through its end leads.
    destination: Option<Construct>,
    /// How many `if`s have taken the rest of it as their last branch.
    open_ifs: usize,
    continuation: Continuation,
}

/// What happens when a region has been copied.
#[derive(Clone, Copy)]
enum Continuation {
    Nothing,
    /// The `if` continues with this branch.
    Else(Branch),
    /// The `if` ends, and its phis follow.
    EndIf(Construct),
    /// The `if` continues with the rest of the region around it.
    ElseRest,
    /// The `if` ends with no other branch.
    EndExit,
    /// Likewise, and the branch's exit is left out, as no lane lives to take it.
    EndDiscard,
    EndScope(Construct),
    EndLoop,
    /// The loop's body comes again, unrolled this many times more.
    Repeat(Construct, usize),
}

impl ControlFlowCopier<'_> {
    fn run(&mut self, instructions: &mut InstructionCopier<'_>) {
        let (next, end) = (Value::new(0), Value::new(self.old.len()));
        let continuation = Continuation::Nothing;
        self.regions.push(Region { next, end, destination: None, open_ifs: 0, continuation });
        while let Some(region) = self.regions.last_mut() {
            let old = region.next;
            if old == region.end || !self.copier.b.is_reachable() {
                self.finish_region();
                continue;
            }
            region.next = after(old);
            self.copier.position = old;
            self.copied += 1;
            match self.old[old].op {
                op if op.is_control() => self.copy_marker(old, self.exits.target(old)),
                _ => instructions.copy(&mut self.copier, old),
            }
        }
    }

    fn copy_marker(&mut self, marker: Value, construct: Construct) {
        self.copier.b.inherit_from(&self.old[marker]);
        if let Op::Exit(_) = self.old[marker].op {
            self.write_phi_operands(marker);
            if !self.is_redundant(marker) {
                self.copier.b.exit(self.labels[construct].expect("an exit leaves an open scope"));
            }
            return;
        }
        let end = self.exits.nesting[construct].end;
        self.region().next = after(end);
        match self.old[marker].op {
            Op::If(hint) => self.begin_if(construct, hint),
            Op::Scope => {
                self.declare_phis(construct);
                self.labels[construct] = Some(self.copier.b.begin_scope());
                let destination = Some(self.exits.destination(construct));
                self.enter(
                    Branch { opener: marker, end },
                    destination,
                    Continuation::EndScope(construct),
                );
            }
            Op::Loop(_) => self.begin_loop(construct),
            // This ends a branch that has moved out of its `if`.
            _ => self.write_phi_operands(marker),
        }
    }

    fn region(&mut self) -> &mut Region {
        self.regions.last_mut().expect("some region is being copied")
    }

    fn enter(
        &mut self,
        branch: Branch,
        destination: Option<Construct>,
        continuation: Continuation,
    ) {
        let Branch { opener, end } = branch;
        self.regions.push(Region {
            next: after(opener),
            end,
            destination,
            open_ifs: 0,
            continuation,
        });
    }

    fn finish_region(&mut self) {
        let Region { end, destination, open_ifs, continuation, .. } = *self.region();
        self.regions.pop();
        if !matches!(
            continuation,
            Continuation::Nothing | Continuation::EndDiscard | Continuation::Repeat(..)
        ) {
            self.write_phi_operands(end);
        }
        (0..open_ifs).for_each(|_| self.copier.b.end_if());
        match continuation {
            Continuation::Nothing => {}
            Continuation::Else(branch) => {
                self.copier.b.begin_else();
                self.enter(branch, destination, Continuation::EndIf(self.exits.target(end)));
            }
            Continuation::ElseRest => self.copier.b.begin_else(),
            Continuation::EndExit | Continuation::EndDiscard => self.copier.b.end_if(),
            Continuation::EndIf(construct) => {
                self.copier.b.end_if();
                self.read_phis(construct);
            }
            Continuation::EndScope(construct) => {
                self.copier.b.end_scope();
                self.read_phis(construct);
            }
            Continuation::EndLoop => self.copier.b.end_loop(),
            Continuation::Repeat(construct, iterations) if self.copier.b.is_reachable() => {
                self.copier.position = end;
                self.begin_iteration(construct, 1, iterations.checked_sub(1));
            }
            Continuation::Repeat(..) => {}
        }
    }

    fn begin_if(&mut self, construct: Construct, hint: BranchHint) {
        let (old, exits) = (self.old, self.exits);
        let [then, otherwise] = exits.branches(construct);
        let mut condition = self.copier.get(old.args(then.opener)[0]);
        // The branch that is likelier to lose its `if`, or else one that is not empty, comes first.
        let rank = |branch| {
            let always_exits = self.simplifies && exits.always_exits(branch);
            (
                always_exits && self.ends_in_discard(branch),
                always_exits,
                !always_exits && branch.len() > 0,
            )
        };
        let (mut first, mut second) = (then, otherwise);
        let (discards, always_exits, _) = rank(then).max(rank(otherwise));
        if rank(otherwise) > rank(then) {
            (first, second) = (otherwise, then);
            condition = self.copier.b.unary(Alu::Not, condition);
        }
        if always_exits {
            self.region().next = after(second.opener);
            if discards {
                return self.begin_discard(first, condition, hint);
            }
            return self.begin_exiting_branch(first, condition, hint);
        }
        let has_phis = old.phis(otherwise.end).next().is_some();
        if first.len() == 1
            && second.len() == 0
            && !has_phis
            && self.fold_into_kill(first, condition)
        {
            return;
        }
        self.declare_phis(construct);
        self.copier.b.begin_if(condition, hint);
        self.enter(first, Some(exits.destination(construct)), Continuation::Else(second));
    }

    fn ends_in_discard(&self, branch: Branch) -> bool {
        let (old, last) = (self.old, before(branch.end));
        matches!(old[last].op, Op::Exit(_))
            && old[before(last)].op == Op::Discard
            && old.constant(old.args(before(last))[0]) == Some(1)
    }

    fn begin_discard(&mut self, branch: Branch, condition: Value, hint: BranchHint) {
        let branch = Branch { end: before(branch.end), ..branch };
        if branch.len() > 1 || !self.fold_into_kill(branch, condition) {
            self.copier.b.begin_if(condition, hint);
            self.enter(branch, None, Continuation::EndDiscard);
        }
    }

    /// If the one instruction of `branch` is a discard or a demote, runs it under `condition`.
    fn fold_into_kill(&mut self, branch: Branch, condition: Value) -> bool {
        let only = after(branch.opener);
        let op @ (Op::Discard | Op::Demote) = self.old[only].op else { return false };
        let own = self.copier.get(self.old.args(only)[0]);
        let both = self.copier.b.binary(Alu::And, condition, own);
        self.copier.b.kill(op, both);
        true
    }

    fn begin_exiting_branch(&mut self, branch: Branch, condition: Value, hint: BranchHint) {
        let exit = self.exits.final_exit(branch).filter(|&exit| self.is_redundant(exit));
        let Some(exit) = exit.filter(|&exit| self.may_nest(exit)) else {
            self.copier.b.begin_if(condition, hint);
            return self.enter(branch, None, Continuation::EndExit);
        };
        self.region().open_ifs += 1;
        if branch.len() == 1 {
            // The branch only sets variables, which the rest of the region sets anew.
            self.write_phi_operands(exit);
            let continues = self.copier.b.unary(Alu::Not, condition);
            return self.copier.b.begin_if(continues, hint);
        }
        self.copier.b.begin_if(condition, hint);
        let destination = self.region().destination;
        self.enter(branch, destination, Continuation::ElseRest);
    }

    /// Whether the rest of the region may become the other branch of the `if` that ends in `exit`.
    /// Of a long sequence only the last do, as an exit that stays must update the mask of each `if`
    /// around it.
    fn may_nest(&mut self, exit: Value) -> bool {
        let Region { end, open_ifs, .. } = *self.region();
        open_ifs < NESTING_LIMIT && self.exits.later_exits_before(exit, end) < NESTING_LIMIT
    }

    /// Whether falling through the end of the current region leads where `exit` does.
    fn is_redundant(&mut self, exit: Value) -> bool {
        let destination = self.exits.destination(self.exits.target(exit));
        self.region().destination == Some(destination)
    }

    fn begin_loop(&mut self, construct: Construct) {
        let unroller = self.unroller.as_ref().filter(|_| self.copied < SHADER_LIMIT);
        let known = |old| self.copier.known_constant(old);
        let iterations = unroller.and_then(|it| it.unroll_count(self.exits, construct, known));
        if let Some(iterations) = iterations {
            tracing::trace!(iterations, "unrolling the loop at {}", self.copier.position);
            let end = self.exits.nesting[construct].end;
            for old in self.old.after(self.copier.position).take_while(|&old| old < end) {
                if self.exits.last_use[old] > Some(end) {
                    self.copier.mark_live_out(old, end);
                }
            }
        }
        self.begin_iteration(construct, 0, iterations);
    }

    /// Enters a loop's body by its entry or back edge: unrolled if `iterations` more follow, else
    /// as a loop.
    fn begin_iteration(&mut self, construct: Construct, edge: usize, iterations: Option<usize>) {
        let old = self.old;
        let (opener, end) =
            (self.exits.nesting[construct].opener, self.exits.nesting[construct].end);
        let mut values: ValueList =
            old.phis(opener).map(|phi| self.copier.get(old.args(phi)[edge])).collect();
        let continuation = iterations.map_or(Continuation::EndLoop, |iterations| {
            Continuation::Repeat(construct, iterations)
        });
        if let (None, Op::Loop(hint)) = (iterations, old[opener].op) {
            let mut variables = Vec::with_capacity(values.len());
            for (phi, &value) in old.phis(opener).zip(&values) {
                variables.push(*self.variables[phi].insert(self.copier.b.local(old[phi].ty)));
                self.copier.b.write(variables[variables.len() - 1], value);
            }
            self.copier.b.begin_loop(hint);
            values = variables.into_iter().map(|variable| self.copier.b.read(variable)).collect();
        }
        old.phis(opener).zip(values).for_each(|(phi, value)| self.copier.define(phi, value));
        self.enter(Branch { opener, end }, None, continuation);
    }

    fn declare_phis(&mut self, construct: Construct) {
        if self.exits.successor(construct).is_none() {
            for phi in self.old.phis(self.exits.nesting[construct].end) {
                self.variables[phi] = Some(self.copier.b.local(self.old[phi].ty));
            }
        }
    }

    fn read_phis(&mut self, construct: Construct) {
        if self.exits.successor(construct).is_none() && self.copier.b.is_reachable() {
            for phi in self.old.phis(self.exits.nesting[construct].end) {
                let value =
                    self.copier.b.read(self.variables[phi].expect("phis are declared first"));
                self.copier.define(phi, value);
            }
        }
    }

    /// Writes the phi operands of the edge that starts at `marker`, passing through any tails.
    fn write_phi_operands(&mut self, mut marker: Value) {
        if !self.copier.b.is_reachable() || self.exits.follows_tail(marker) {
            return;
        }
        while let Some((construct, edge)) = self.exits.edges[marker] {
            self.copier.position = marker;
            let data = &self.exits.nesting[construct];
            let marker_with_phis =
                if self.old[data.end].op == Op::EndLoop { data.opener } else { data.end };
            let successor = self.exits.successor(construct);
            for phi in self.old.phis(marker_with_phis) {
                let value = self.copier.get(self.old.args(phi)[edge as usize]);
                match self.variables[phi] {
                    Some(variable) => self.copier.b.write(variable, value),
                    None => self.copier.alias(phi, value),
                }
            }
            let Some(next) = successor else { return };
            marker = next;
        }
    }
}
