//! Chooses statements, and writes those that move values about.

use spirv::{Op, StorageClass};

use super::generator::{Divergence, Generator, Goal};
use super::idiom::convert;
use super::pointer::{AccessKind, PointerQuery};
use super::type_pool::is_small;
use crate::assembler::Type;
use crate::program::place::{Place, Storage};
use crate::program::shape::{Pointer, Shape};
use crate::program::tree::{Induction, Kind, Node};
use crate::scalar::ScalarType;

const MAX_LOOP_DEPTH: usize = 3;

pub(super) type Production = fn(&mut Generator) -> Node;

fn holds_value(pointer: &Pointer) -> bool {
    is_small(&pointer.pointee)
}

impl Generator {
    pub(super) fn statement(&mut self) -> Node {
        self.scope.budget = self.scope.budget.saturating_sub(1);
        let (weights, scope) = (self.weights, &self.scope);
        let may_nest = u32::from(scope.budget > 0);
        let may_leave = u32::from(!scope.is_continuing);
        let may_loop = u32::from(scope.loops + scope.function.min(1) * 2 < MAX_LOOP_DEPTH);
        let may_exit = may_leave * u32::from(scope.loops > 0 || scope.is_in_switch);
        let may_call = may_leave * u32::from(scope.function + 1 < self.functions.len());
        let may_share = u32::from(scope.flow() == Divergence::Uniform);
        let may_derive = u32::from(scope.flow() <= Divergence::Quad);
        let choices: [(u32, Production); 18] = [
            (10, Self::assignment),
            (3, Self::recorded_expression),
            (1 + weights.aggregates / 2, Self::copy),
            (weights.images, Self::image_write),
            (5 * may_nest, Self::branch),
            (weights.loops * may_nest * may_leave * may_loop, Self::loop_statement),
            (weights.switches * may_nest * may_leave, Self::switch),
            (2 * weights.exits * may_exit, Self::exit),
            (weights.returns * may_leave, |this| this.rarely(Self::return_statement, true)),
            (weights.discards * may_leave, |this| this.rarely(Self::discard, true)),
            (weights.demotes, |this| this.rarely(Self::demote, false)),
            (weights.derivatives * may_derive, Self::derivative_statement),
            (1, Self::rotation),
            (1, Self::selections),
            (weights.loops / 4 * may_leave * may_loop, Self::swapping_loop),
            (weights.atomics, Self::atomic_statement),
            (2 * weights.sharing * may_share, Self::exchange),
            (2 * may_call, |this| {
                let callee = this.random.usize(this.scope.function + 1..this.functions.len());
                Node::block([this.call(callee, 1)])
            }),
        ];
        self.weighted(&choices)(self)
    }

    /// Stores a value where nothing overwrites it. Of one that holds booleans, it stores a part.
    pub(super) fn record(&mut self, mut value: Node) -> Node {
        if !matches!(value.shape(), Shape::Plain(_)) && !value.shape().is_numeric() {
            value = self.extract(value, &|part| matches!(part, Shape::Plain(_)));
        }
        if *value.shape() == Shape::BOOL {
            value = Node::op(Op::Select, Type::UINT, [value, Node::uint(1), Node::uint(2)]);
        }
        let storage = self.buffer();
        let place = self.reserve_place(storage, value.shape());
        self.pointer_to(place).store(value)
    }

    /// A kind of storage whose contents are compared in the end.
    pub(super) fn buffer(&mut self) -> Storage {
        if self.by_weight(self.weights.addresses, 4) {
            Storage::DeviceAddress
        } else {
            Storage::Ssbo
        }
    }

    pub(super) fn assignment(&mut self) -> Node {
        let (target, divergence) = self.target();
        let (ty, depth) = (target.pointer().clone(), self.random.u32(..=3));
        let value = self.expression(&ty.pointee, divergence, depth);
        // What a variable held before should often still show.
        let keeps_old = ty.class != StorageClass::Output && self.one_in(2);
        let plain = match ty.pointee {
            Shape::Plain(plain) if keeps_old => plain,
            _ => return target.store(value),
        };
        let op = match plain.number {
            ScalarType::Bool => Op::LogicalNotEqual,
            ScalarType::Int(_) => self.pick(&[Op::IAdd, Op::BitwiseXor]),
            ScalarType::Float(_) => Op::FAdd,
        };
        let other = self.find(PointerQuery::new(AccessKind::Read, divergence, &|it| *it == ty));
        let old = other.filter(|_| self.one_in(3)).unwrap_or_else(|| target.clone());
        target.store(Node::op(op, plain, [old.load(), value]))
    }

    /// A pointer to store through, and how much what it points at may vary.
    fn target(&mut self) -> (Node, Divergence) {
        let query = |divergence| PointerQuery::new(AccessKind::Write, divergence, &holds_value);
        let may_be_shared = self.one_in(3);
        let (start, divergence) = match self.indirect(query(Divergence::Lane)) {
            Some(pointer) if self.one_in(3) => (pointer, Divergence::Lane),
            _ => {
                let place = self.place(|it, _| {
                    it.storage.is_writable() && (may_be_shared || !it.storage.is_shared())
                });
                let place = place.expect("every function has variables");
                (self.pointer_to(place), self.places[place].1)
            }
        };
        (self.descend(start, query(divergence)), divergence)
    }

    /// Copies memory, as a whole where the types allow it.
    fn copy(&mut self) -> Node {
        let (target, divergence) = self.target();
        let ty = target.pointer().clone();
        let Some(source) = self
            .find(PointerQuery::new(AccessKind::Read, divergence, &|it| it.pointee == ty.pointee))
        else {
            return self.assignment();
        };
        let from = source.pointer();
        let has_same_layout =
            from.layout == ty.layout || matches!(ty.pointee, Shape::Plain(_) | Shape::Matrix(..));
        match has_same_layout && from.is_address() == ty.is_address() {
            true => target.access(Op::CopyMemory, [source]),
            false => target.store(source.load()),
        }
    }

    fn recorded_expression(&mut self) -> Node {
        let (shape, divergence) = (self.any_shape(), self.divergence());
        let value = self.expression(shape, divergence, 3);
        self.record(value)
    }

    /// Records something that needs whole quads. Often a variable is set for it just after a store
    /// that helper lanes may not make.
    fn derivative_statement(&mut self) -> Node {
        let goal = Goal { ty: Type::FLOAT, divergence: Divergence::Lane, depth: 1 };
        if self.one_in(2) {
            let value =
                if self.one_in(2) { self.sample(goal) } else { self.derivative(goal.ty, 2) };
            return self.record(value);
        }
        let shape = Shape::UINT.repeated(self.pick(&[1, 4, 70]));
        let place = self.add_place(Storage::Local(self.scope.function), shape, Divergence::Lane);
        let (store, value) = (self.recorded_expression(), self.varied(Divergence::Lane));
        let is_word = |it: &Pointer| it.pointee == Shape::UINT;
        let word = self.descend(
            self.pointer_to(place),
            PointerQuery::new(AccessKind::Write, Divergence::Lane, &is_word),
        );
        let between = if self.one_in(2) { self.assignment() } else { self.branch() };
        let derivative = Node::op(
            self.pick(&[Op::DPdxFine, Op::DPdyFine]),
            goal.ty,
            [convert(word.clone().load(), goal.ty)],
        );
        Node::block([store, word.store(value), between, self.record(derivative)])
    }

    /// Rotates values among variables, which in a loop makes a cycle of copies.
    fn rotation(&mut self) -> Node {
        let is_value =
            |place: &Place| matches!(place.storage, Storage::Local(_)) && is_small(&place.shape);
        let Some(first) = self.place(|place, _| is_value(place)) else { return self.assignment() };
        let (Place { storage, shape, contents, .. }, divergence) = self.places[first].clone();
        let spare = self.reserve_place(storage, &shape);
        self.places[spare].0.contents = contents;
        let mut ring = vec![spare, first];
        for _ in 0..self.random.u32(1..=2) {
            ring.extend(self.place(|it, contents_divergence| {
                it.storage == storage && it.shape == shape && contents_divergence == divergence
            }));
        }
        self.ring(&ring)
    }

    /// Copies each place to the one before it, and then the first to the last.
    fn ring(&self, ring: &[usize]) -> Node {
        let next = ring.iter().cycle().skip(1);
        Node::block(
            ring.iter()
                .zip(next)
                .map(|(&to, &from)| self.pointer_to(to).store(self.pointer_to(from).load())),
        )
    }

    /// A loop that swaps two uniform variables, which nothing reads after it. So the swap can be
    /// made before the loop's branch, while the result of its comparison is live.
    fn swapping_loop(&mut self) -> Node {
        let storage = Storage::Local(self.scope.function);
        let [a, b, spare] = [(); 3].map(|()| self.reserve_place(storage, Type::UINT));
        let first =
            [a, b].map(|place| self.pointer_to(place).store(self.varied(Divergence::Uniform)));
        let body = Node::block([self.record(self.pointer_to(a).load()), self.ring(&[spare, a, b])]);
        let induction = Induction { tests_first: false, ..Induction::PLAIN };
        let operands = [self.varied(Divergence::Uniform), body, Node::block([])];
        Node::block([Node::block(first), Node::statement(Kind::Loop(induction), operands)])
    }

    /// Records several choices by one condition, which so stays live among other code.
    fn selections(&mut self) -> Node {
        let divergence = self.divergence().min(self.divergence());
        let condition = self.condition(divergence);
        let choices = (0..self.random.u32(2..=3)).map(|_| {
            let number = ScalarType::Int(self.pick(&[8, 16, 32]));
            let ty = Type { number, count: self.random.u32(1..=4) };
            let [a, b] = [(); 2].map(|()| self.expression(ty, divergence, 0));
            self.record(Node::op(Op::Select, ty, [condition.clone(), a, b]))
        });
        Node::block(choices)
    }

    /// Reads another invocation's copy of a place, between barriers.
    fn exchange(&mut self) -> Node {
        let place = self.place(|place, _| place.storage == Storage::Workgroup);
        let own = self.pointer_to(place.expect("a program that shares has workgroup memory"));
        let target = self.descend(
            own.clone(),
            PointerQuery::new(AccessKind::Write, Divergence::Lane, &holds_value),
        );
        let value = self.expression(&target.pointer().pointee, Divergence::Lane, 2);
        let divergence = self.divergence();
        let other = Node { children: vec![self.varied(divergence)], ..own };
        let load = self
            .descend(other, PointerQuery::new(AccessKind::Read, Divergence::Lane, &holds_value))
            .load();
        let seen = Node::value(Kind::BetweenBarriers, load.shape().clone(), [load]);
        Node::block([target.store(value), self.record(seen)])
    }
}
