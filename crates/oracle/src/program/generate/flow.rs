//! Writes selections, loops, and the ways out of them.

use spirv::{LoopControl, Op};

use super::generator::{Generator, Spread};
use super::idiom::convert;
use super::statement::Writer;
use crate::assembler::Type;
use crate::program::tree::{Counting, Exit, Kind, MOST_ROUNDS, Node, SwitchCase};
use crate::scalar::Number;

impl Generator {
    /// A few statements that run under a condition with this spread.
    fn block(&mut self, spread: Spread) -> Node {
        let outer = self.scope.nested;
        self.scope.nested = outer.max(spread);
        let mut statements = vec![self.statement()];
        while self.scope.budget > 0 && !self.one_in(3) && statements.len() < 5 {
            statements.push(self.statement());
        }
        self.scope.nested = outer;
        Node::block(statements)
    }

    pub(super) fn branch(&mut self) -> Node {
        let spread = self.spread();
        let (condition, then) = (self.condition(spread), self.block(spread));
        let otherwise = if self.one_in(2) { self.block(spread) } else { Node::block([]) };
        Node::statement(Kind::If, [condition, then, otherwise])
    }

    pub(super) fn repetition(&mut self) -> Node {
        let spread = self.spread();
        let limit = match self.one_in(3) {
            true => Node::uint(self.random.u32(1..=MOST_ROUNDS)),
            false => self.varied(spread),
        };
        let outer = (self.scope.is_in_switch, self.scope.exited, self.scope.nested);
        self.scope.nested = self.scope.flow();
        self.scope.is_in_switch = false;
        self.scope.loops += 1;
        let body = self.block(spread);
        self.scope.is_continuing = true;
        let continuing = if self.one_in(4) { self.block(spread) } else { Node::block([]) };
        self.scope.is_continuing = false;
        self.scope.loops -= 1;
        (self.scope.is_in_switch, self.scope.exited, self.scope.nested) = outer;
        Node::statement(Kind::Loop(self.counting()), [limit, body, continuing])
    }

    fn counting(&mut self) -> Counting {
        let control =
            self.pick(&[LoopControl::NONE, LoopControl::UNROLL, LoopControl::DONT_UNROLL]);
        let plain = Counting { control, tests_first: !self.one_in(3), ..Counting::PLAIN };
        let (start, step) = (self.random.i32(-4..8), self.random.i32(1..4));
        match self.random.u32(..8) {
            0 => Counting {
                start,
                step,
                goes_on: self.pick(&[Op::SLessThan, Op::SLessThanEqual]),
                ..plain
            },
            1 => Counting {
                start,
                step: -step,
                goes_on: self.pick(&[Op::SGreaterThan, Op::SGreaterThanEqual]),
                ..plain
            },
            2 => Counting { start, step, goes_on: Op::INotEqual, tests_first: true, control },
            _ => plain,
        }
    }

    pub(super) fn switch(&mut self) -> Node {
        let (spread, count) = (self.spread(), self.random.usize(1..=4));
        let ty = Type::UINT.of(self.number(|number| matches!(number, Number::Int(_))));
        let mut children = vec![convert(self.varied(spread), ty).with(Op::BitwiseAnd, 7)];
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
            children.push(self.block(spread));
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
        let (spread, leave) = (self.spread(), Node::statement(Kind::Exit(exit), []));
        let node = match self.random.u32(..8) {
            0 => leave,
            1 | 2 => Node::statement(Kind::Exit(exit), [self.condition(spread)]),
            _ => self.guarded(spread, Self::condition, |_| leave),
        };
        self.scope.exited = self.scope.flow().max(spread);
        node
    }

    pub(super) fn return_statement(&mut self) -> Node {
        let result = self.functions[self.scope.function].result.clone();
        Node::statement(
            Kind::Return,
            Vec::from_iter(result.map(|ty| self.expression(ty, Spread::Lane, 2))),
        )
    }

    pub(super) fn discard(&mut self) -> Node {
        Node::statement(Kind::Op(self.pick(&[Op::Kill, Op::TerminateInvocation])), [])
    }

    pub(super) fn demote(&mut self) -> Node {
        Node::statement(Kind::Op(Op::DemoteToHelperInvocation), [])
    }

    /// A statement that few lanes reach, so that others are left to test the rest.
    pub(super) fn rarely(&mut self, statement: Writer, parts_lanes: bool) -> Node {
        let spread = self.spread();
        let node = match self.scope.nested > Spread::Uniform && self.one_in(4) {
            true => statement(self),
            false => self.guarded(spread, Self::rare_condition, statement),
        };
        if parts_lanes {
            self.scope.returned = self.scope.flow().max(spread);
        }
        node
    }

    fn guarded(
        &mut self,
        spread: Spread,
        condition: fn(&mut Self, Spread) -> Node,
        last: impl FnOnce(&mut Self) -> Node,
    ) -> Node {
        let condition = condition(self, spread);
        let first = self.one_in(3).then(|| self.assignment());
        let then = Node::block(first.into_iter().chain([last(self)]));
        let otherwise = if self.one_in(5) { self.assignment() } else { Node::block([]) };
        Node::statement(Kind::If, [condition, then, otherwise])
    }
}
