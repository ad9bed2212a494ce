//! Copies control flow, and simplifies it on the way.
//!
//! An `if` with a closed side takes one of two shapes. If the side's exit leads where the code after
//! the `if` does, that code becomes the other side and the exit goes. Otherwise the open side moves
//! out, after the `if`.
//!
//! ```text
//! scope { if c { a; exit }  b }      =>   if c { a } else { b }
//! loop { if c { a } else { exit } }  =>   loop { if !c { exit }  a }
//! ```

use super::plan::{Side, after, before};
use super::unroll::SHADER_LIMIT;
use super::{Parts, Rebuild};
use crate::analysis::Construct;
use crate::ir::*;

/// How many exits in a row may turn into nested `if`s, each of which holds on to a lane mask.
const NESTING_LIMIT: usize = 12;

/// A stretch of old instructions that is being copied.
#[derive(Clone, Copy)]
pub(super) struct Region {
    next: Value,
    end: Value,
    /// Where lanes that fall off its end next meet code.
    destination: Option<Construct>,
    /// How many `if`s have taken the rest of it as their last side.
    open_ifs: usize,
    sequel: Sequel,
}

/// What happens when a region has been copied.
#[derive(Clone, Copy)]
enum Sequel {
    Nothing,
    /// The `if` goes on with this side.
    Else(Side),
    /// The `if` ends, and its phis follow.
    EndIf(Construct),
    /// The `if` goes on with the rest of the region around it.
    ElseRest,
    /// The `if` ends with no other side.
    EndExit,
    /// Likewise, and the side's exit is left out, as no lane lives to take it.
    EndDiscard,
    EndScope(Construct),
    EndLoop,
    /// The loop's body comes again, unrolled this many times more.
    Repeat(Construct, usize),
}

impl Rebuild<'_> {
    pub(super) fn run(&mut self) {
        let (next, end) = (Value::new(0), Value::new(self.old.len()));
        let sequel = Sequel::Nothing;
        self.regions.push(Region { next, end, destination: None, open_ifs: 0, sequel });
        while let Some(region) = self.regions.last_mut() {
            let old = region.next;
            if old == region.end || !self.b.is_reachable() {
                self.finish_region();
                continue;
            }
            region.next = after(old);
            self.position = old;
            self.copied += 1;
            match self.old[old].op {
                op if op.is_control() => self.follow(old, self.plan.bound_for(old)),
                _ => self.copy(old),
            }
        }
    }

    fn follow(&mut self, marker: Value, construct: Construct) {
        self.b.take_after(&self.old[marker]);
        if let Op::Exit(_) = self.old[marker].op {
            self.set_out(marker);
            if !self.is_needless(marker) {
                self.b.exit(self.labels[construct].expect("an exit leaves an open scope"));
            }
            return;
        }
        let end = self.plan.nesting[construct].end;
        self.region().next = after(end);
        match self.old[marker].op {
            Op::If(hint) => self.begin_if(construct, hint),
            Op::Scope => {
                self.declare_phis(construct);
                self.labels[construct] = Some(self.b.begin_scope());
                let destination = Some(self.plan.destination(construct));
                self.enter(Side { opener: marker, end }, destination, Sequel::EndScope(construct));
            }
            Op::Loop(_) => self.begin_loop(construct),
            // This ends an open side that has moved out of its `if`.
            _ => self.set_out(marker),
        }
    }

    fn region(&mut self) -> &mut Region {
        self.regions.last_mut().expect("some region is being copied")
    }

    fn enter(&mut self, side: Side, destination: Option<Construct>, sequel: Sequel) {
        let Side { opener, end } = side;
        self.regions.push(Region { next: after(opener), end, destination, open_ifs: 0, sequel });
    }

    fn finish_region(&mut self) {
        let Region { end, destination, open_ifs, sequel, .. } = *self.region();
        self.regions.pop();
        if !matches!(sequel, Sequel::Nothing | Sequel::EndDiscard | Sequel::Repeat(..)) {
            self.set_out(end);
        }
        (0..open_ifs).for_each(|_| self.b.end_if());
        match sequel {
            Sequel::Nothing => {}
            Sequel::Else(side) => {
                self.b.begin_else();
                self.enter(side, destination, Sequel::EndIf(self.plan.bound_for(end)));
            }
            Sequel::ElseRest => self.b.begin_else(),
            Sequel::EndExit | Sequel::EndDiscard => self.b.end_if(),
            Sequel::EndIf(construct) => {
                self.b.end_if();
                self.read_phis(construct);
            }
            Sequel::EndScope(construct) => {
                self.b.end_scope();
                self.read_phis(construct);
            }
            Sequel::EndLoop => self.b.end_loop(),
            Sequel::Repeat(construct, rounds) if self.b.is_reachable() => {
                self.position = end;
                self.begin_round(construct, 1, rounds.checked_sub(1));
            }
            Sequel::Repeat(..) => {}
        }
    }

    fn begin_if(&mut self, construct: Construct, hint: BranchHint) {
        let (old, plan) = (self.old, self.plan);
        let [then, otherwise] = plan.sides(construct);
        let mut condition = self.get(old.args(then.opener)[0]);
        // The side that is likelier to lose its `if`, or else one that is not empty, comes first.
        let rank = |side| {
            let is_closed = self.options.optimize && plan.is_closed(side);
            (is_closed && self.ends_in_discard(side), is_closed, !is_closed && side.len() > 0)
        };
        let (mut first, mut second) = (then, otherwise);
        let (discards, is_closed, _) = rank(then).max(rank(otherwise));
        if rank(otherwise) > rank(then) {
            (first, second) = (otherwise, then);
            condition = self.b.unary(Alu::Not, condition);
        }
        if is_closed {
            self.region().next = after(second.opener);
            if discards {
                return self.begin_discard(first, condition, hint);
            }
            return self.begin_closed_side(first, condition, hint);
        }
        let has_phis = old.phis(otherwise.end).next().is_some();
        if first.len() == 1 && second.len() == 0 && !has_phis && self.drop_lanes(first, condition) {
            return;
        }
        self.declare_phis(construct);
        self.b.begin_if(condition, hint);
        self.enter(first, Some(plan.destination(construct)), Sequel::Else(second));
    }

    fn ends_in_discard(&self, side: Side) -> bool {
        let (old, last) = (self.old, before(side.end));
        matches!(old[last].op, Op::Exit(_))
            && old[before(last)].op == Op::Discard
            && old.constant(old.args(before(last))[0]) == Some(1)
    }

    fn begin_discard(&mut self, side: Side, condition: Value, hint: BranchHint) {
        let side = Side { end: before(side.end), ..side };
        if side.len() > 1 || !self.drop_lanes(side, condition) {
            self.b.begin_if(condition, hint);
            self.enter(side, None, Sequel::EndDiscard);
        }
    }

    /// If the one instruction of `side` is a discard or a demote, runs it under `condition`.
    fn drop_lanes(&mut self, side: Side, condition: Value) -> bool {
        let only = after(side.opener);
        let op @ (Op::Discard | Op::Demote) = self.old[only].op else { return false };
        let own = self.get(self.old.args(only)[0]);
        let both = self.b.binary(Alu::And, condition, own);
        self.b.drop_lanes(op, both);
        true
    }

    fn begin_closed_side(&mut self, side: Side, condition: Value, hint: BranchHint) {
        let exit = self.plan.closing_exit(side).filter(|&exit| self.is_needless(exit));
        let Some(exit) = exit.filter(|&exit| self.may_nest(exit)) else {
            self.b.begin_if(condition, hint);
            return self.enter(side, None, Sequel::EndExit);
        };
        self.region().open_ifs += 1;
        if side.len() == 1 {
            // The side only sets variables, which the rest of the region sets anew.
            self.set_out(exit);
            let goes_on = self.b.unary(Alu::Not, condition);
            return self.b.begin_if(goes_on, hint);
        }
        self.b.begin_if(condition, hint);
        let destination = self.region().destination;
        self.enter(side, destination, Sequel::ElseRest);
    }

    /// Whether the rest of the region may become the other side of the `if` that ends in `exit`.
    /// Of a long row only the last do, as an exit that stays must mend the mask of each `if` around it.
    fn may_nest(&mut self, exit: Value) -> bool {
        let Region { end, open_ifs, .. } = *self.region();
        open_ifs < NESTING_LIMIT && self.plan.like_exits_between(exit, end) < NESTING_LIMIT
    }

    /// Whether falling off the end of the region at hand leads where `exit` does.
    fn is_needless(&mut self, exit: Value) -> bool {
        let destination = self.plan.destination(self.plan.bound_for(exit));
        self.region().destination == Some(destination)
    }

    fn begin_loop(&mut self, construct: Construct) {
        let may_grow = self.options.optimize && self.copied < SHADER_LIMIT;
        let known = |old: Value| {
            let new = self.new[old.index()].filter(|_| self.escaping[old].is_none());
            self.old.constant(old).or_else(|| self.b.as_constant(new?))
        };
        let rounds = may_grow.then(|| self.loops.rounds_to_unroll(self.plan, construct, known));
        if let Some(Some(rounds)) = rounds {
            tracing::trace!(rounds, "unrolling the loop at {}", self.position);
            self.declare_escaping(construct);
        }
        self.begin_round(construct, 0, rounds.flatten());
    }

    /// Enters a loop's body by one of its two ways: unrolled if `rounds` more follow, else as a loop.
    fn begin_round(&mut self, construct: Construct, way: usize, rounds: Option<usize>) {
        let old = self.old;
        let (opener, end) = (self.plan.nesting[construct].opener, self.plan.nesting[construct].end);
        let mut values: Parts = old.phis(opener).map(|phi| self.get(old.args(phi)[way])).collect();
        let sequel = rounds.map_or(Sequel::EndLoop, |rounds| Sequel::Repeat(construct, rounds));
        if let (None, Op::Loop(hint)) = (rounds, old[opener].op) {
            let mut variables = Vec::with_capacity(values.len());
            for (phi, &value) in old.phis(opener).zip(&values) {
                variables.push(*self.variables[phi].insert(self.b.local(old[phi].ty)));
                self.b.write(variables[variables.len() - 1], value);
            }
            self.b.begin_loop(hint);
            values = variables.into_iter().map(|variable| self.b.read(variable)).collect();
        }
        old.phis(opener).zip(values).for_each(|(phi, value)| self.define(phi, value));
        self.enter(Side { opener, end }, None, sequel);
    }

    /// Gives a variable to each value that is read after a loop, as any round may be the last.
    fn declare_escaping(&mut self, construct: Construct) {
        let (opener, end) = (self.plan.nesting[construct].opener, self.plan.nesting[construct].end);
        for old in self.old.after(opener).take_while(|&old| old < end) {
            if self.plan.last_use[old] > Some(end) {
                let (variable, _) =
                    self.escaping[old].unwrap_or_else(|| (self.b.variable(self.old[old].ty), end));
                self.escaping[old] = Some((variable, end));
            }
        }
    }

    fn declare_phis(&mut self, construct: Construct) {
        if self.plan.onward(construct).is_none() {
            for phi in self.old.phis(self.plan.nesting[construct].end) {
                self.variables[phi] = Some(self.b.local(self.old[phi].ty));
            }
        }
    }

    fn read_phis(&mut self, construct: Construct) {
        if self.plan.onward(construct).is_none() && self.b.is_reachable() {
            for phi in self.old.phis(self.plan.nesting[construct].end) {
                let value = self.b.read(self.variables[phi].expect("phis are declared first"));
                self.define(phi, value);
            }
        }
    }

    /// Writes the variables of the phis to which lanes go from `marker`, passing through any tails.
    fn set_out(&mut self, mut marker: Value) {
        if !self.b.is_reachable() || self.plan.follows_tail(marker) {
            return;
        }
        while let Some((construct, way)) = self.plan.ways[marker] {
            self.position = marker;
            let data = &self.plan.nesting[construct];
            let head = if self.old[data.end].op == Op::EndLoop { data.opener } else { data.end };
            let onward = self.plan.onward(construct);
            for phi in self.old.phis(head) {
                let value = self.get(self.old.args(phi)[way as usize]);
                match self.variables[phi] {
                    Some(variable) => self.b.write(variable, value),
                    None => self.new[phi.index()] = Some(value),
                }
            }
            let Some(next) = onward else { return };
            marker = next;
        }
    }
}
