//! Writes blocks, and the constructs that they form.

use spirv::{MemorySemantics, Op, Scope};

use super::Emitter;
use crate::assembler::Type;
use crate::instruction::Id;
use crate::program::tree::{Exit, Induction, Kind, MAX_ITERATIONS, Node, SwitchCase};

/// A construct that can be left.
#[derive(Clone, Copy)]
pub(super) enum Construct {
    Loop { merge: Id, continuing: Id, counter: Id },
    Switch { merge: Id },
}

impl Emitter<'_> {
    pub(super) fn labels<const N: usize>(&mut self) -> [Id; N] {
        [(); N].map(|()| self.module.id())
    }

    /// Ends the block, unless it has ended, and gives its label.
    pub(super) fn end(&mut self, op: Op, operands: &[u32]) -> Option<Id> {
        self.block.take().inspect(|_| self.module.emit(op, operands))
    }

    /// Starts a block, which the one before falls into.
    pub(super) fn start(&mut self, label: Id) {
        self.end(Op::Branch, &[label]);
        self.module.emit(Op::Label, &[label]);
        self.block = Some(label);
    }

    /// Writes a selection, and gives the operands of a phi of its two branches.
    pub(super) fn branch(&mut self, children: &[Node]) -> Vec<Id> {
        let (condition, [then, otherwise, merge]) = (self.node(&children[0]), self.labels());
        let has_no_else = children[2].kind == Kind::Block && children[2].children.is_empty();
        self.module.emit(Op::SelectionMerge, &[merge, 0]);
        self.end(
            Op::BranchConditional,
            &[condition, then, if has_no_else { merge } else { otherwise }],
        );
        let mut edges = Vec::new();
        for (label, body) in
            [then, otherwise].into_iter().zip(&children[1..3 - usize::from(has_no_else)])
        {
            self.start(label);
            edges.push(self.node(body));
            edges.extend(self.end(Op::Branch, &[merge]));
        }
        self.start(merge);
        edges
    }

    pub(super) fn switch(&mut self, cases: &[SwitchCase], children: &[Node]) {
        let (selector, [merge]) = (self.node(&children[0]), self.labels());
        let labels: Vec<_> = cases.iter().map(|_| self.module.id()).collect();
        let (mut operands, words) =
            (vec![selector, merge], children[0].plain().number.bytes().div_ceil(4));
        for (case, &label) in cases.iter().zip(&labels) {
            operands[1] = if case.values.is_empty() { label } else { operands[1] };
            operands.extend(
                case.values.iter().flat_map(|&value| [&[value, 0][..words], &[label]].concat()),
            );
        }
        self.module.emit(Op::SelectionMerge, &[merge, 0]);
        self.end(Op::Switch, &operands);
        self.constructs.push(Construct::Switch { merge });
        for ((case, label), body) in cases.iter().zip(labels).zip(&children[1..]) {
            self.start(label);
            self.node(body);
            if !case.falls_through {
                self.end(Op::Branch, &[merge]);
            }
        }
        self.constructs.pop();
        self.start(merge);
    }

    pub(super) fn loop_statement(&mut self, induction: Induction, children: &[Node]) {
        let Induction { start, step, condition: compare, tests_first, control } = induction;
        let mut limit = self.below(&children[0], MAX_ITERATIONS + 1);
        if (start, step) != (0, 1) {
            let distance = self.with(Op::IMul, limit, step as u32);
            limit = self.with(Op::IAdd, distance, start as u32);
        }
        let [entry, header, body, continuing, latch, merge, next] = self.labels();
        self.start(entry);
        self.start(header);
        let start = self.module.uint(start as u32);
        let counter = self.value(Op::Phi, Type::UINT, &[start, entry, next, latch]);
        let condition = tests_first.then(|| self.value(compare, Type::BOOL, &[counter, limit]));
        self.module.emit(Op::LoopMerge, &[merge, continuing, control.bits()]);
        if let Some(condition) = condition {
            self.end(Op::BranchConditional, &[condition, body, merge]);
        }
        self.constructs.push(Construct::Loop { merge, continuing, counter });
        for (label, part) in [body, continuing].into_iter().zip(&children[1..]) {
            self.start(label);
            self.node(part);
        }
        self.constructs.pop();
        self.start(latch);
        let operands = [self.module.ty(Type::UINT), next, counter, self.module.uint(step as u32)];
        self.module.emit(Op::IAdd, &operands);
        match (!tests_first).then(|| self.value(compare, Type::BOOL, &[next, limit])) {
            Some(condition) => self.end(Op::BranchConditional, &[condition, header, merge]),
            None => self.end(Op::Branch, &[header]),
        };
        self.start(merge);
    }

    pub(super) fn exit(&mut self, exit: Exit, condition: Option<&Node>) {
        let target = self.constructs.iter().rev().find_map(|&construct| match (exit, construct) {
            (Exit::Break, Construct::Loop { merge, .. }) => Some(Some(merge)),
            (Exit::Continue, Construct::Loop { continuing, .. }) => Some(Some(continuing)),
            (Exit::EndSwitch, Construct::Switch { merge }) => Some(Some(merge)),
            (Exit::EndSwitch, Construct::Loop { .. }) => Some(None),
            (_, Construct::Switch { .. }) => None,
        });
        match (target.flatten(), condition) {
            (Some(target), Some(condition)) => {
                let (condition, [rest]) = (self.node(condition), self.labels());
                self.end(Op::BranchConditional, &[condition, target, rest]);
                self.start(rest);
            }
            (Some(target), None) => _ = self.end(Op::Branch, &[target]),
            (None, _) => {}
        }
    }

    /// The counter of the loop that is this many further out, or zero.
    pub(super) fn counter(&mut self, outward: usize) -> Id {
        let mut counters = self.constructs.iter().rev().filter_map(|construct| match construct {
            Construct::Loop { counter, .. } => Some(*counter),
            Construct::Switch { .. } => None,
        });
        counters.nth(outward).unwrap_or_else(|| self.module.uint(0))
    }

    pub(super) fn between_barriers(&mut self, node: &Node) -> Id {
        self.barrier();
        let value = self.node(node);
        self.barrier();
        value
    }

    fn barrier(&mut self) {
        let semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
        let operands = [Scope::Workgroup as u32, Scope::Workgroup as u32, semantics.bits()];
        let operands = operands.map(|operand| self.module.uint(operand));
        self.module.emit(Op::ControlBarrier, &operands);
    }
}
