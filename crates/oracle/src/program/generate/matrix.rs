//! Writes the arithmetic of matrices.

use spirv::GlslStd450Op::{Determinant, MatrixInverse};
use spirv::Op::*;

use super::generator::{Generator, Goal};
use super::idiom::glsl;
use crate::assembler::Type;
use crate::program::shape::Shape;
use crate::program::tree::Node;

impl Generator {
    /// A matrix with so many columns of the goal's type.
    pub(super) fn matrix(&mut self, goal: Goal, columns: u32) -> Node {
        let (column, row) = (goal.ty, goal.ty.times(columns));
        let shape = Shape::Matrix(column, columns);
        let (op, operands) = match self.random.u32(..6) {
            0 => (Transpose, vec![Shape::Matrix(row, column.count)]),
            1 => (OuterProduct, vec![column.into(), row.into()]),
            2 => (MatrixTimesScalar, vec![shape.clone(), column.times(1).into()]),
            3 if column == row && self.weights.inexact > 0 => {
                return glsl(MatrixInverse, &shape, [self.expression(&shape, goal.divergence, 0)]);
            }
            _ => {
                let any = self.random.u32(2..=4);
                let inner = self.pick(&[column.count, columns, any]);
                (
                    MatrixTimesMatrix,
                    vec![Shape::Matrix(column, inner), Shape::Matrix(column.times(inner), columns)],
                )
            }
        };
        Node::op(op, shape, Vec::from_iter(operands.into_iter().map(|it| self.operand(goal, it))))
    }

    /// A scalar or a vector that is computed from a matrix.
    pub(super) fn linear(&mut self, goal: Goal) -> Node {
        let (column, columns) = self.dimensions(goal.ty);
        let (shape, row) = (Shape::Matrix(column, columns), column.times(columns));
        let value = match self.random.u32(..3) {
            // Few determinants of computed entries would be exact.
            0 if column == row => {
                glsl(Determinant, column.times(1), [self.expression(shape, goal.divergence, 0)])
            }
            0 | 1 => Node::op(
                MatrixTimesVector,
                column,
                [self.operand(goal, shape), self.operand(goal, row)],
            ),
            _ => Node::op(
                VectorTimesMatrix,
                row,
                [self.operand(goal, column), self.operand(goal, shape)],
            ),
        };
        self.reshape(value, goal.ty)
    }

    /// The column and the width of a matrix of these floats, which places hold if any does.
    fn dimensions(&mut self, ty: Type) -> (Type, u32) {
        match self
            .aggregate_shape(|it| matches!(it, Shape::Matrix(it, _) if it.number == ty.number))
        {
            Some(Shape::Matrix(column, columns)) => (column, columns),
            _ => (ty.times(self.random.u32(2..=4)), self.random.u32(2..=4)),
        }
    }
}
