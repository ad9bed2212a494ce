//! Writes expressions. Operands are masked or clamped so that most results are defined.

use spirv::BuiltIn;
use spirv::Op::*;

use super::generator::{Divergence, Generator, Goal};
use super::idiom::{built_in, convert, vector};
use super::pointer::{AccessKind, PointerQuery};
use crate::assembler::Type;
use crate::program::shape::{Pointer, Shape};
use crate::program::stage::Stage;
use crate::program::tree::{Kind, Node};
use crate::scalar::ScalarType;

/// The most nodes that an expression may have and still be repeated.
const REPEATED_NODES: usize = 16;

type Production = fn(&mut Generator, Goal) -> Node;

impl Generator {
    pub(super) fn expression(
        &mut self,
        shape: impl Into<Shape>,
        divergence: Divergence,
        depth: u32,
    ) -> Node {
        let (shape, divergence) = (
            shape.into(),
            if self.one_in(6) { divergence.min(self.divergence()) } else { divergence },
        );
        let recent = self.scope.recent.iter().rev().take(6);
        let repeats = recent.filter(|it| *it.0.shape() == shape && it.1 <= divergence);
        if let Some((node, _)) =
            self.random.choice(repeats.collect::<Vec<_>>()).filter(|_| self.random.u32(..5) == 0)
        {
            return node.clone();
        }
        let node = match (&shape, depth.checked_sub(1)) {
            (Shape::Pointer(ty), _) => self.pointer_of_type(ty),
            (_, Some(depth)) if let Some(callee) = self.callee(&shape, divergence) => {
                self.call(callee, depth)
            }
            (&Shape::Plain(ty), Some(depth)) => self.operation(Goal { ty, divergence, depth }),
            (&Shape::Plain(ty), None) => self.leaf(ty, divergence),
            (ty, Some(depth)) => self.aggregate(Goal { ty, divergence, depth }),
            (ty, None) => self.aggregate_leaf(ty, divergence),
        };
        if node.walk().count() <= REPEATED_NODES {
            self.scope.recent.push((node.clone(), divergence));
        }
        node
    }

    /// Sometimes, a function that gives a value of this shape.
    fn callee(&mut self, shape: &Shape, divergence: Divergence) -> Option<usize> {
        let mut later = self.scope.function + 1..self.functions.len();
        let callee = later.find(|&callee| self.functions[callee].result.as_ref() == Some(shape));
        callee.filter(|_| {
            divergence == Divergence::Lane && !self.scope.is_continuing && self.one_in(6)
        })
    }

    pub(super) fn call(&mut self, callee: usize, depth: u32) -> Node {
        let (ty, parameters) =
            (self.functions[callee].result.clone(), self.functions[callee].parameters.clone());
        let children =
            parameters.into_iter().map(|ty| self.expression(ty, Divergence::Lane, depth)).collect();
        Node { kind: Kind::Call(callee), ty, children }
    }

    pub(super) fn parameter_that(&mut self, is_wanted: impl Fn(&Shape) -> bool) -> Option<Node> {
        let all = self.functions.get(self.scope.function)?.parameters.iter().enumerate();
        let (index, shape) =
            self.random.choice(Vec::from_iter(all.filter(|it| is_wanted(it.1))))?;
        Some(Node::value(Kind::Parameter(index), shape, []))
    }

    /// A load of something that `is_wanted`, if any place has it.
    pub(super) fn load(
        &mut self,
        divergence: Divergence,
        is_wanted: impl Fn(&Shape) -> bool,
    ) -> Option<Node> {
        let is_wanted = |pointer: &Pointer| is_wanted(&pointer.pointee);
        self.find(PointerQuery::new(AccessKind::Read, divergence, &is_wanted)).map(Node::load)
    }

    fn leaf(&mut self, ty: Type, divergence: Divergence) -> Node {
        let has_attributes =
            divergence == Divergence::Lane && !matches!(self.stage, Stage::Compute { .. });
        let is_compatible = |it: &Shape| match it {
            Shape::Plain(it) => it.number == ty.number && (it.count > 1 || ty.count == 1),
            _ => false,
        };
        match self.random.u32(..10) {
            0 if ty.count > 1 && self.one_in(2) => self.filled(ty.into()),
            0 => self.constant(ty),
            1..=4 if let Some(parameter) = self.parameter_that(|it| *it == ty.into()) => parameter,
            1 if has_attributes && ty.number == ScalarType::Float(32) => {
                self.reshape(Node::value(Kind::Attribute(0), ty.times(4), []), ty)
            }
            1 if has_attributes && self.is_fragment() && ty == Type::BOOL => self.pick(&[
                built_in(BuiltIn::HelperInvocation, ty),
                Node::op(IsHelperInvocationEXT, ty, []),
            ]),
            2.. if let Some(value) = self.load(divergence, is_compatible) => {
                self.reshape(value, ty)
            }
            _ => vector(
                ty,
                (0..ty.count).map(|_| convert(self.source(divergence), ty.times(1))).collect(),
            ),
        }
    }

    /// Takes or repeats components of a value until it has as many as `ty`.
    pub(super) fn reshape(&mut self, value: Node, ty: Type) -> Node {
        match value.plain().count {
            count if count == ty.count => value,
            1 => vector(ty, vec![value; ty.count as usize]),
            count if ty.count == 1 => value.component(self.random.u32(..count)),
            count => {
                let other = self.constant(ty);
                let picks = (0..ty.count).map(|_| Node::literal(self.random.u32(..=count)));
                Node::op(VectorShuffle, ty, Vec::from_iter([value, other].into_iter().chain(picks)))
            }
        }
    }

    /// Makes a scalar or a vector of any type from any other.
    pub(super) fn adapt(&mut self, value: Node, ty: Type) -> Node {
        let number = value.plain().number;
        convert(self.reshape(value, ty.of(number)), ty)
    }

    pub(super) fn operand<T>(&mut self, goal: Goal<T>, shape: impl Into<Shape>) -> Node {
        let depth = if self.one_in(3) { 0 } else { goal.depth };
        self.expression(shape, goal.divergence, depth)
    }

    /// Operands of one type. Later ones are often constants, for the sake of folding.
    pub(super) fn operands<const N: usize>(&mut self, goal: Goal, ty: Type) -> [Node; N] {
        std::array::from_fn(|index| {
            if index > 0 && self.one_in(3) { self.constant(ty) } else { self.operand(goal, ty) }
        })
    }

    fn operation(&mut self, goal: Goal) -> Node {
        let (weights, ty) = (self.weights, goal.ty);
        let varies = u32::from(goal.divergence == Divergence::Lane);
        let is_float = u32::from(matches!(ty.number, ScalarType::Float(_)));
        let is_single = u32::from(ty.number == ScalarType::Float(32));
        let has_quads = u32::from(self.has_whole_quads());
        let own: Production = match ty.number {
            ScalarType::Bool => Self::boolean,
            ScalarType::Int(_) => Self::integer,
            ScalarType::Float(_) => Self::float_operation,
        };
        let choices: [(u32, Production); 14] = [
            (24, own),
            (5, Self::conversion),
            (3, |this, goal| this.selection(goal.of(&goal.ty.into()))),
            (self.type_pool.max_components - 1, Self::composite),
            (weights.inexact * is_float * 4, Self::inexact),
            (weights.derivatives * is_single * varies * has_quads, |this, goal| {
                this.derivative(goal.ty, goal.depth)
            }),
            (weights.samples * is_single, Self::sample),
            (weights.subgroups, Self::across_subgroup),
            (weights.derivatives * varies * has_quads / 2, Self::across_quad),
            (weights.aggregates, |this, goal| this.extraction(goal.of(&goal.ty.into()))),
            (weights.matrices * is_float * 2, Self::linear),
            (weights.pointers / 4, Self::pointer_relation),
            (weights.images, Self::image_value),
            (weights.atomics / 2 * varies * u32::from(ty.number.width() >= 32), Self::atomic_value),
        ];
        self.weighted(&choices)(self, goal)
    }

    pub(super) fn selection(&mut self, goal: Goal<&Shape>) -> Node {
        let components = if let Shape::Plain(ty) = goal.ty { ty.count } else { 1 };
        let (kind, count) =
            self.pick(&[(Kind::If, 1), (Kind::Op(Select), 1), (Kind::Op(Select), components)]);
        let condition =
            self.expression(Type::BOOL.times(count), goal.divergence, goal.depth.max(1));
        let outer = self.scope.nested;
        self.scope.nested = if kind == Kind::If { outer.max(goal.divergence) } else { outer };
        let [a, b] = match *goal.ty {
            Shape::Plain(ty) => self.operands(goal.of(ty), ty),
            _ => [(); 2].map(|()| self.operand(goal, goal.ty)),
        };
        self.scope.nested = outer;
        Node::value(kind, goal.ty, [condition, a, b])
    }

    fn composite(&mut self, goal: Goal) -> Node {
        let (ty, wide) = (goal.ty, goal.ty.times(self.type_pool.max_components));
        let index = self.source(goal.divergence);
        match self.random.u32(..4) {
            0 if ty.count == 1 => Node::op(
                VectorExtractDynamic,
                ty,
                [self.operand(goal, wide), index.with(UMod, wide.count.into())],
            ),
            0 => {
                let (whole, part) = (self.operand(goal, ty), self.operand(goal, ty.times(1)));
                Node::op(VectorInsertDynamic, ty, [whole, part, index.with(UMod, ty.count.into())])
            }
            2 if ty.count > 1 => self.insertion(goal.of(&ty.into())),
            1 => vector(ty, (0..ty.count).map(|_| self.operand(goal, ty.times(1))).collect()),
            _ => {
                let value = self.operand(goal, wide);
                self.reshape(value, ty)
            }
        }
    }
}
