//! Writes selections, loops, and their exits.

use spirv::{LoopControl, Op};

use super::generator::{Divergence, Generator};
use super::idiom::convert;
use super::statement::Production;
use crate::assembler::Type;
use crate::program::tree::{Exit, Induction, Kind, MAX_ITERATIONS, Node, SwitchCase};
use crate::scalar::ScalarType;

impl Generator {
    /// A few statements that run under a condition with this divergence.
    fn block(&mut self, divergence: Divergence) -> Node {
        let outer = self.scope.nested;
        self.scope.nested = outer.max(divergence);
        let mut statements = vec![self.statement()];
        while self.scope.budget > 0 && !self.one_in(3) && statements.len() < 5 {
            statements.push(self.statement());
        }
        self.scope.nested = outer;
        Node::block(statements)
    }

    pub(super) fn branch(&mut self) -> Node {
        let divergence = self.divergence();
        let (condition, then) = (self.condition(divergence), self.block(divergence));
        let otherwise = if self.one_in(2) { self.block(divergence) } else { Node::block([]) };
        Node::statement(Kind::If, [condition, then, otherwise])
    }

    pub(super) fn loop_statement(&mut self) -> Node {
        let divergence = self.divergence();
        let limit = match self.one_in(3) {
            true => Node::uint(self.random.u32(1..=MAX_ITERATIONS)),
            false => self.varied(divergence),
        };
        let outer = (self.scope.is_in_switch, self.scope.exited, self.scope.nested);
        self.scope.nested = self.scope.flow();
        self.scope.is_in_switch = false;
        self.scope.loops += 1;
        let body = self.block(divergence);
        self.scope.is_continuing = true;
        let continuing = if self.one_in(4) { self.block(divergence) } else { Node::block([]) };
        self.scope.is_continuing = false;
        self.scope.loops -= 1;
        (self.scope.is_in_switch, self.scope.exited, self.scope.nested) = outer;
        Node::statement(Kind::Loop(self.induction()), [limit, body, continuing])
    }

    fn induction(&mut self) -> Induction {
        let control =
            self.pick(&[LoopControl::NONE, LoopControl::UNROLL, LoopControl::DONT_UNROLL]);
        let plain = Induction { control, tests_first: !self.one_in(3), ..Induction::PLAIN };
        let (start, step) = (self.random.i32(-4..8), self.random.i32(1..4));
        match self.random.u32(..8) {
            0 => Induction {
                start,
                step,
                condition: self.pick(&[Op::SLessThan, Op::SLessThanEqual]),
                ..plain
            },
            1 => Induction {
                start,
                step: -step,
                condition: self.pick(&[Op::SGreaterThan, Op::SGreaterThanEqual]),
                ..plain
            },
            2 => Induction { start, step, condition: Op::INotEqual, tests_first: true, control },
            _ => plain,
        }
    }

    pub(super) fn switch(&mut self) -> Node {
        let (divergence, count) = (self.divergence(), self.random.usize(1..=4));
        let ty = Type::UINT.of(self.number(|number| matches!(number, ScalarType::Int(_))));
        let mut children = vec![convert(self.varied(divergence), ty).with(Op::BitwiseAnd, 7)];
        let mut values: Vec<u32> = (0..8).collect();
        self.random.shuffle(&mut values);
        let default = self.random.usize(..=count);
        let outer = std::mem::replace(&mut self.scope.is_in_switch, true);
        let mut cases = Vec::new();
        for index in 0..count {
            let taken = if index == default { 0 } else { self.random.usize(1..=2) };
            cases.push(SwitchCase {
                values: values.drain(..taken).collect(),
                falls_through: self.one_in(3),
            });
            children.push(self.block(divergence));
        }
        self.scope.is_in_switch = outer;
        Node::statement(Kind::Switch(cases), children)
    }

    pub(super) fn exit(&mut self) -> Node {
        let (in_loop, in_switch) =
            (u32::from(self.scope.loops > 0), u32::from(self.scope.is_in_switch));
        let exit = self.weighted(&[
            (in_loop, Exit::Break),
            (in_loop, Exit::Continue),
            (in_switch, Exit::EndSwitch),
        ]);
        let (divergence, leave) = (self.divergence(), Node::statement(Kind::Exit(exit), []));
        let node = match self.random.u32(..8) {
            0 => leave,
            1 | 2 => Node::statement(Kind::Exit(exit), [self.condition(divergence)]),
            _ => self.guarded(divergence, Self::condition, |_| leave),
        };
        self.scope.exited = self.scope.flow().max(divergence);
        node
    }

    pub(super) fn return_statement(&mut self) -> Node {
        let result = self.functions[self.scope.function].result.clone();
        Node::statement(
            Kind::Return,
            Vec::from_iter(result.map(|ty| self.expression(ty, Divergence::Lane, 2))),
        )
    }

    pub(super) fn discard(&mut self) -> Node {
        Node::statement(Kind::Op(self.pick(&[Op::Kill, Op::TerminateInvocation])), [])
    }

    pub(super) fn demote(&mut self) -> Node {
        Node::statement(Kind::Op(Op::DemoteToHelperInvocation), [])
    }

    /// A statement that few lanes reach, so that others are left to test the rest.
    pub(super) fn rarely(&mut self, statement: Production, diverges: bool) -> Node {
        let divergence = self.divergence();
        let node = match self.scope.nested > Divergence::Uniform && self.one_in(4) {
            true => statement(self),
            false => self.guarded(divergence, Self::rare_condition, statement),
        };
        if diverges {
            self.scope.returned = self.scope.flow().max(divergence);
        }
        node
    }

    fn guarded(
        &mut self,
        divergence: Divergence,
        condition: fn(&mut Self, Divergence) -> Node,
        last: impl FnOnce(&mut Self) -> Node,
    ) -> Node {
        let condition = condition(self, divergence);
        let first = self.one_in(3).then(|| self.assignment());
        let then = Node::block(first.into_iter().chain([last(self)]));
        let otherwise = if self.one_in(5) { self.assignment() } else { Node::block([]) };
        Node::statement(Kind::If, [condition, then, otherwise])
    }
}
