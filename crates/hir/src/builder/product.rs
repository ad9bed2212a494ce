//! Dot products, matrix products and conversions of small floats.

use super::{Builder, ValueList};
use crate::ir::*;

impl Builder {
    /// See [`Op::Dot`].
    pub fn dot(&mut self, product: Product, [a, b]: [Value; 2], sum: Value) -> Value {
        self.pure(Op::Dot(product), product.sum.ty(), &[a, b, sum])
    }

    /// See [`Op::Matrix`].
    pub fn multiply_matrices(&mut self, matrix: MatrixProduct, args: &[Value]) -> ValueList {
        let inst = self.draft.append(Op::Matrix(matrix), Type::Void, args);
        self.draft.results(inst, Op::Matrix(matrix))
    }

    /// See [`Op::Widen`].
    pub fn widen(&mut self, from: Number, x: Value) -> Value {
        self.pure(Op::Widen(from), Type::B32, &[x])
    }

    /// See [`Op::Narrow`].
    pub fn narrow(&mut self, to: Number, x: Value) -> Value {
        self.pure(Op::Narrow(to), to.ty(), &[x])
    }
}
