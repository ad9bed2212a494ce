//! Structured control flow and if-conversion: opens and closes constructs, and makes their blocks.
//!
//! A construct loses its markers when it proves redundant: an `if` on a known condition, a scope
//! that no exit leaves, and a loop that never repeats. An `if` that is cheap to speculate is
//! converted:
//!
//! ```text
//! if %c
//!   %a = iadd %x, 1          %a = iadd %x, 1
//! end_if                     %y = select %c, %a, %x
//! %y = phi %a, %x
//! ```

use smallvec::SmallVec;

use super::constructs::Construct;
use super::dominance::Block;
use super::draft::{Draft, Place, UNSPECULATABLE};
use crate::ir::*;
use crate::options::Optimizations;

/// The most that both branches of an `if` may cost for it to be converted.
const IF_CONVERSION_LIMIT: u64 = 18;

/// Names an open scope, for exits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(usize);

impl Label {
    /// How many constructs lie around the scope.
    pub(super) fn depth(self) -> usize {
        self.0
    }
}

/// How values that differ between the incoming edges of a construct's end are merged.
#[derive(Clone, Copy)]
pub(super) enum Merge {
    Phi(Place),
    /// On the condition of an `if` that has been converted.
    Select(Value),
}

#[derive(Debug)]
pub(super) struct ControlFlow {
    /// The open constructs, outermost first.
    frames: Vec<Frame>,
    /// The last exit, while no marker has followed it.
    tail_exit: Option<Value>,
    enabled: Optimizations,
}

/// An open construct.
#[derive(Debug)]
struct Frame {
    construct: Construct,
    /// Only an `if` has this.
    branch: Option<Branch>,
    /// The block from which it is entered.
    entry: Block,
    /// How many edges lead to its end so far.
    edges: usize,
    /// The nearest block that dominates them all.
    end_dominator: Option<Block>,
    /// The depth of the outermost scope that an exit in it leaves, or else its own.
    outermost_target: usize,
}

#[derive(Clone, Copy, Debug)]
struct Branch {
    condition: Value,
    hint: BranchHint,
    in_else: bool,
    else_reachable: bool,
    cost_before: u64,
}

impl ControlFlow {
    pub(super) fn new(enabled: Optimizations) -> Self {
        Self { frames: Vec::new(), tail_exit: None, enabled }
    }

    /// How many constructs are open.
    pub(super) fn depth(&self) -> usize {
        self.frames.len()
    }

    pub(super) fn begin_if(&mut self, draft: &mut Draft, condition: Value, hint: BranchHint) {
        let condition = draft.resolve(condition);
        let known = draft.known_condition(condition);
        let (else_reachable, cost_before) =
            (draft.reachable && known != Some(true), draft.speculation_cost);
        self.open(draft, false);
        self.top().branch =
            Some(Branch { condition, hint, in_else: false, else_reachable, cost_before });
        if draft.reachable && known.is_none() {
            self.add_marker(draft, Op::If(hint), &[condition]);
            self.begin_branch(draft, condition, true);
        }
        draft.reachable &= known != Some(false);
    }

    pub(super) fn is_in_else(&mut self) -> bool {
        self.branch().in_else
    }

    pub(super) fn begin_else(&mut self, draft: &mut Draft) {
        self.branch().in_else = true;
        let Branch { condition, else_reachable, .. } = *self.branch();
        self.top().add_edge(draft);
        if !self.markers(draft).is_empty() {
            self.begin_branch(draft, condition, false);
            self.add_marker(draft, Op::Else, &[]);
        }
        draft.reachable = else_reachable;
    }

    pub(super) fn end_if(&mut self, draft: &mut Draft) -> Merge {
        self.top().add_edge(draft);
        let Branch { condition, hint, cost_before, .. } = *self.branch();
        let limit = match hint {
            BranchHint::None => IF_CONVERSION_LIMIT,
            BranchHint::Flatten => UNSPECULATABLE - 1,
            BranchHint::DontFlatten => 0,
        };
        if self.enabled.contains(Optimizations::IF_CONVERSION)
            && self.top().edges == 2
            && draft.speculation_cost - cost_before <= limit
        {
            self.speculate_branches(draft);
            self.close(draft);
            return Merge::Select(condition);
        }
        self.begin_merge_block(draft, Op::EndIf)
    }

    pub(super) fn begin_scope(&mut self, draft: &mut Draft) -> Label {
        self.open(draft, false);
        if draft.reachable {
            let marker = draft.append_marker(Op::Scope, &[]);
            self.markers(draft).push(marker);
        }
        Label(self.depth() - 1)
    }

    pub(super) fn exit(&mut self, draft: &mut Draft, Label(target): Label) {
        if !draft.reachable {
            return;
        }
        self.frames[target].add_edge(draft);
        self.top().add_target(target);
        let scope = self.frames[target].construct;
        let exit = draft.append_marker(Op::Exit(draft.constructs[scope].markers[0]), &[]);
        draft.constructs[scope].markers.push(exit);
        self.tail_exit = Some(exit);
        draft.reachable = false;
    }

    pub(super) fn end_scope(&mut self, draft: &mut Draft) -> Merge {
        self.top().add_edge(draft);
        let tail_exit = self.tail_exit.filter(|_| !draft.reachable);
        let markers = self.markers(draft);
        if tail_exit.is_some() && markers.last() == tail_exit.as_ref() {
            markers.pop();
        }
        if markers.len() == 1 {
            markers.clear();
        }
        self.begin_merge_block(draft, Op::EndScope)
    }

    /// Gives the loop header, where its phis belong.
    pub(super) fn begin_loop(&mut self, draft: &mut Draft, hint: LoopHint) -> Place {
        self.open(draft, true);
        if draft.reachable {
            draft.begin_block(draft.here.block);
            self.add_marker(draft, Op::Loop(hint), &[]);
        }
        // The header is a block of its own, as its phis are made only once the body asks for them.
        let header = draft.here;
        draft.begin_block(header.block);
        header
    }

    pub(super) fn end_loop(&mut self, draft: &mut Draft) {
        let Frame { construct, outermost_target, .. } = *self.top();
        let (may_spin, is_infinite) =
            (draft.constructs[construct].may_spin, outermost_target + 1 == self.depth());
        if draft.reachable {
            self.add_marker(draft, Op::EndLoop, &[]);
            if may_spin || is_infinite {
                draft.constructs.live_loops.push(construct);
            }
        } else {
            self.markers(draft).clear();
        }
        self.close(draft);
        draft.reachable = false;
        if may_spin {
            draft.constructs.mark_may_spin(draft.here.construct);
        }
    }

    fn open(&mut self, draft: &mut Draft, is_loop: bool) {
        let construct = draft.constructs.open(draft.here.construct, is_loop);
        draft.here.construct = Some(construct);
        self.frames.push(Frame {
            construct,
            branch: None,
            entry: draft.here.block,
            edges: 0,
            end_dominator: None,
            outermost_target: self.depth(),
        });
    }

    fn close(&mut self, draft: &mut Draft) {
        let frame = self.frames.pop().expect("a construct is open");
        if let Some(parent) = self.frames.last_mut() {
            parent.add_target(frame.outermost_target);
        }
        let construct = &mut draft.constructs[frame.construct];
        construct.is_open = false;
        draft.here.construct = construct.parent;
    }

    /// Ends an `if` or a scope.
    fn begin_merge_block(&mut self, draft: &mut Draft, end: Op) -> Merge {
        let dominator = self.top().end_dominator;
        if !self.markers(draft).is_empty() {
            draft.begin_block(dominator.unwrap_or(draft.here.block));
            self.add_marker(draft, end, &[]);
        }
        let place = draft.here;
        self.close(draft);
        draft.reachable = dominator.is_some();
        Merge::Phi(place)
    }

    /// Moves both branches of an `if` into the block before it.
    fn speculate_branches(&mut self, draft: &mut Draft) {
        let entry = self.top().entry;
        let opener = std::mem::take(self.markers(draft))[0];
        for place in draft.places.values_mut().skip(opener.index()) {
            place.block = place.block.min(entry);
        }
        draft.dominators.return_to(entry);
        draft.here.block = entry;
    }

    fn begin_branch(&mut self, draft: &mut Draft, condition: Value, truth: bool) {
        draft.begin_block(self.top().entry);
        if self.enabled.contains(Optimizations::SIMPLIFY) {
            draft.assume(condition, truth);
        }
    }

    fn add_marker(&mut self, draft: &mut Draft, op: Op, args: &[Value]) {
        let marker = draft.append_marker(op, args);
        self.markers(draft).push(marker);
        draft.last_exec_change = Some(marker);
        self.tail_exit = None;
    }

    /// The markers of the innermost construct.
    fn markers<'a>(&mut self, draft: &'a mut Draft) -> &'a mut SmallVec<[Value; 4]> {
        &mut draft.constructs[self.top().construct].markers
    }

    fn top(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a construct is open")
    }

    fn branch(&mut self) -> &mut Branch {
        self.top().branch.as_mut().expect("the innermost construct is an `if`")
    }
}

impl Frame {
    /// Adds an edge from the insertion point, if that is reachable, to this construct's end.
    fn add_edge(&mut self, draft: &Draft) {
        if draft.reachable {
            let common = self.end_dominator.map(|block| draft.dominators.common_dominator(block));
            self.end_dominator = common.or(Some(draft.here.block));
            self.edges += 1;
        }
    }

    fn add_target(&mut self, depth: usize) {
        self.outermost_target = self.outermost_target.min(depth);
    }
}
