//! Writes the integers that a program gets from outside, and conditions on them.

use spirv::BuiltIn;
use spirv::Op::*;

use super::generator::{Divergence, Generator};
use super::idiom::built_in;
use crate::assembler::Type;
use crate::program::place::{Contents, Storage};
use crate::program::shape::Shape;
use crate::program::stage::Stage;
use crate::program::tree::{Kind, Node};

/// The first three places: a word for each invocation, words for all, and a zero.
const OWN_WORD: usize = 0;
const COMMON_WORDS: usize = 1;
const ZERO: usize = 2;

impl Generator {
    pub(super) fn declare_sources(&mut self) {
        self.add_place(Storage::Ssbo, Type::UINT, Divergence::Lane);
        self.add_place(Storage::ReadOnlySsbos, Shape::UINT.repeated(8), Divergence::Uniform);
        self.reserve_place(Storage::Uniform, Type::UINT);
        self.places[ZERO].0.contents = Contents::Zero;
    }

    /// The same integer, of which the compiler can know nothing.
    pub(super) fn opaque(&self, value: Node) -> Node {
        Node::op(BitwiseXor, Type::UINT, [value, self.pointer_to(ZERO).load()])
    }

    /// An integer that comes from outside, or from a loop's counter.
    pub(super) fn source(&mut self, divergence: Divergence) -> Node {
        let source = match divergence {
            Divergence::Uniform => self.uniform_source(),
            Divergence::Quad => self.quad_source(),
            Divergence::Lane => self.lane_source(),
        };
        if self.scope.loops == 0 || self.one_in(2) {
            return source;
        }
        let counter =
            Node::value(Kind::Counter(self.random.usize(..self.scope.loops)), Type::UINT, []);
        if self.one_in(4) { counter } else { Node::op(IAdd, Type::UINT, [source, counter]) }
    }

    fn uniform_source(&mut self) -> Node {
        match (self.stage, self.random.u32(..24)) {
            (_, 0) => Node::value(Kind::Length(OWN_WORD), Type::UINT, []),
            (Stage::Compute { .. }, 1) => {
                built_in(BuiltIn::NumWorkgroups, Type::UINT.times(3)).component(0)
            }
            (Stage::Compute { .. }, ..6) => {
                built_in(BuiltIn::WorkgroupId, Type::UINT.times(3)).component(0)
            }
            (Stage::Vertex, 1) => built_in(BuiltIn::InstanceIndex, Type::UINT),
            (_, ..6) => Node::value(Kind::Attribute(1), Type::UINT.times(2), []).component(1),
            _ => self.pointer_to(COMMON_WORDS).element(Node::uint(self.random.u32(..8))).load(),
        }
    }

    fn quad_source(&mut self) -> Node {
        if !self.is_fragment() {
            return Node::invocation_index().with(ShiftRightLogical, self.random.u64(2..6));
        }
        let position = built_in(BuiltIn::FragCoord, Type::FLOAT.times(4));
        let [x, y] = [0, 1].map(|axis| {
            Node::op(ConvertFToU, Type::UINT, [position.clone().component(axis)])
                .with(ShiftRightLogical, 1)
        });
        self.pick(&[x.clone(), y.clone(), Node::op(IAdd, Type::UINT, [x, y])])
    }

    fn lane_source(&mut self) -> Node {
        match (self.stage, self.random.u32(..4)) {
            (_, 0) => Node::invocation_index(),
            (Stage::Compute { .. }, 1) => {
                let name = self.pick(&[BuiltIn::LocalInvocationId, BuiltIn::GlobalInvocationId]);
                built_in(name, Type::UINT.times(3)).component(self.random.u32(..3) / 2)
            }
            _ => self.pointer_to(OWN_WORD).load(),
        }
    }

    /// An integer whose low bits are likely to differ as much as `divergence` allows.
    pub(super) fn varied(&mut self, divergence: Divergence) -> Node {
        let source = self.source(divergence);
        if self.one_in(2) {
            return source;
        }
        let depth = self.random.u32(..2);
        Node::op(
            self.pick(&[IAdd, BitwiseXor]),
            Type::UINT,
            [source, self.expression(Type::UINT, divergence, depth)],
        )
    }

    pub(super) fn condition(&mut self, divergence: Divergence) -> Node {
        if self.one_in(3) {
            let depth = self.random.u32(..3);
            return self.expression(Type::BOOL, divergence, depth);
        }
        let value = self.varied(divergence).with(BitwiseAnd, 3);
        Node::op(
            self.pick(&[IEqual, INotEqual, ULessThan]),
            Type::BOOL,
            [value, Node::uint(self.random.u32(1..4))],
        )
    }

    pub(super) fn rare_condition(&mut self, divergence: Divergence) -> Node {
        let mask = self.pick(&[1, 3, 3, 7]);
        Node::op(
            IEqual,
            Type::BOOL,
            [self.varied(divergence).with(BitwiseAnd, mask), Node::uint(1)],
        )
    }
}
