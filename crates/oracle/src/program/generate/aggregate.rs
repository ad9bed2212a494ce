//! Writes matrices, arrays and structures as values, and takes them apart.

use spirv::Op::*;

use super::generator::{Divergence, Generator, Goal};
use crate::program::place::Contents;
use crate::program::shape::Shape;
use crate::program::tree::{Kind, Node};

impl Generator {
    pub(super) fn aggregate(&mut self, goal: Goal<&Shape>) -> Node {
        match (self.random.u32(..12), goal.ty) {
            (..7, &Shape::Matrix(column, columns)) => self.matrix(goal.of(column), columns),
            (..3 | 7, _) => self.insertion(goal),
            (..5 | 8, _) => self.construction(goal.ty, |this, part| this.operand(goal, part)),
            (9, _) => self.extraction(goal),
            (10, _) => Node::op(CopyObject, goal.ty, [self.operand(goal, goal.ty)]),
            _ => self.selection(goal),
        }
    }

    pub(super) fn aggregate_leaf(&mut self, shape: &Shape, divergence: Divergence) -> Node {
        match self.random.u32(..10) {
            0 => self.filled(shape.clone()),
            1..=4 if let Some(parameter) = self.parameter_that(|it| it == shape) => parameter,
            2.. if let Some(value) = self.load(divergence, |it| it == shape) => value,
            _ => self.construction(shape, |this, part| match this.one_in(2) {
                true => this.filled(part),
                false => this.expression(part, divergence, 0),
            }),
        }
    }

    pub(super) fn filled(&mut self, shape: Shape) -> Node {
        let seeded = Contents::Seeded(self.random.u16(..).into());
        Node::value(Kind::Filled(self.pick(&[Contents::Zero, seeded, seeded, seeded])), shape, [])
    }

    fn construction(
        &mut self,
        shape: &Shape,
        mut write: impl FnMut(&mut Self, Shape) -> Node,
    ) -> Node {
        Node::op(
            CompositeConstruct,
            shape,
            Vec::from_iter(shape.parts().map(|part| write(self, part))),
        )
    }

    /// Replaces one part of a value, or every part of an undefined one.
    pub(super) fn insertion(&mut self, goal: Goal<&Shape>) -> Node {
        if self.one_in(6) {
            let undefined = Node::value(Kind::Filled(Contents::Undef), goal.ty, []);
            return (0..).zip(goal.ty.parts()).fold(undefined, |whole, (index, part)| {
                let part = self.expression(part, goal.divergence, 0);
                Node::op(CompositeInsert, goal.ty, [part, whole, Node::literal(index)])
            });
        }
        let (part, path) = self.pick_part(goal.ty, &|_| true);
        let operands = vec![self.operand(goal, part), self.operand(goal, goal.ty)];
        Node::op(CompositeInsert, goal.ty, [operands, path].concat())
    }

    /// Takes a value out of a larger one, if any holds it.
    pub(super) fn extraction(&mut self, goal: Goal<&Shape>) -> Node {
        let is_wanted = |part: &Shape| part == goal.ty;
        match self.aggregate_shape(|it| it != goal.ty && it.contains(&is_wanted)) {
            Some(whole) => {
                let whole = self.operand(goal, whole);
                self.extract(whole, &is_wanted)
            }
            None => self.operand(goal, goal.ty),
        }
    }

    /// Some part of a value that `is_wanted`.
    pub(super) fn extract(&mut self, whole: Node, is_wanted: &dyn Fn(&Shape) -> bool) -> Node {
        let (part, path) = self.pick_part(whole.shape(), is_wanted);
        Node::op(CompositeExtract, part, [vec![whole], path].concat())
    }

    /// A part that `is_wanted`, at any depth, and the literals that lead to it.
    fn pick_part(
        &mut self,
        whole: &Shape,
        is_wanted: &dyn Fn(&Shape) -> bool,
    ) -> (Shape, Vec<Node>) {
        let (mut shape, mut path) = (whole.clone(), Vec::new());
        loop {
            let candidates =
                (0..shape.count()).filter(|&index| shape.part(index).contains(is_wanted));
            match self.random.choice(Vec::from_iter(candidates)) {
                Some(index) if path.is_empty() || !is_wanted(&shape) || self.one_in(2) => {
                    path.push(Node::literal(index));
                    shape = shape.part(index);
                }
                _ => return (shape, path),
            }
        }
    }
}
