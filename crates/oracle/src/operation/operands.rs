//! An instruction as one lane sees it.

use crate::float::Float;
use crate::instruction::{Id, Instruction};
use crate::scalar::{Known, Range, Scalar, ScalarType};
use crate::types::Types;
use crate::values::Values;

#[derive(Clone, Copy)]
pub(crate) struct Operands<'a> {
    pub(crate) instruction: &'a Instruction<'a>,
    pub(crate) types: &'a Types,
    pub(crate) values: &'a Values,
    pub(crate) lane: usize,
}

impl<'a> Operands<'a> {
    pub(crate) fn in_lane(self, lane: usize) -> Self {
        Self { lane, ..self }
    }

    pub(crate) fn id(self, operand: usize) -> Id {
        self.instruction.operands[operand]
    }

    pub(crate) fn all(self, operand: usize) -> &'a [Scalar] {
        self.values.get(self.id(operand), self.lane)
    }

    /// A component of an operand. A scalar stands for each.
    pub(crate) fn at(self, operand: usize, component: usize) -> Scalar {
        match self.all(operand) {
            [scalar] => *scalar,
            all => all[component],
        }
    }

    pub(crate) fn bits(self, operand: usize, component: usize) -> Known<u64> {
        self.at(operand, component).bits()
    }

    pub(crate) fn signed(self, operand: usize, component: usize) -> Known<i64> {
        Ok(self.number(operand).signed(self.bits(operand, component)?))
    }

    pub(crate) fn range(self, operand: usize, component: usize) -> Known<Range> {
        self.types.float(self.id(operand)).read(self.at(operand, component))
    }

    pub(crate) fn number(self, operand: usize) -> ScalarType {
        self.types.number(self.id(operand))
    }

    pub(crate) fn result_number(self) -> ScalarType {
        self.types.number(self.instruction.ty)
    }

    /// The arithmetic of the result.
    pub(crate) fn float(self) -> Float {
        self.types.float(self.instruction.id)
    }

    /// Gives each component of the result.
    pub(crate) fn each<T: Into<Scalar>>(self, out: &mut Vec<Scalar>, give: impl Fn(usize) -> T) {
        out.extend((0..self.types.scalars(self.instruction.ty)).map(|index| give(index).into()));
    }

    /// Gives each component of an integer result, which is truncated to its width.
    pub(crate) fn integers(self, out: &mut Vec<Scalar>, give: impl Fn(usize) -> Known<u64>) {
        let mask = self.result_number().mask();
        self.each(out, |index| give(index).map(|bits| bits & mask));
    }

    /// Gives each component of a float result.
    pub(crate) fn floats(self, out: &mut Vec<Scalar>, give: impl Fn(Float, usize) -> Known<Range>) {
        let float = self.float();
        self.each(out, |index| give(float, index).map(|range| float.write(range)));
    }
}
