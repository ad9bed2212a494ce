//! The pool of types that a program uses. They are few, so that values of one type meet.

use fastrand::Rng;

use super::generator::Generator;
use crate::assembler::Type;
use crate::program::data::pick;
use crate::program::layout::{Layout, Rule};
use crate::program::place::Storage;
use crate::program::shape::Shape;
use crate::scalar::ScalarType;

/// The most scalars in a value.
const MAX_SCALARS: usize = 24;

pub(super) struct TypePool {
    /// The more common ones are there several times.
    pub(super) numbers: Vec<ScalarType>,
    pub(super) max_components: u32,
    /// Matrices, arrays and structures. The later may hold the earlier.
    pub(super) aggregates: Vec<Shape>,
    layouts: [Layout; 2],
}

impl TypePool {
    pub(super) fn new(random: &mut Rng) -> Self {
        let mut numbers = vec![ScalarType::Int(32), ScalarType::Int(32), ScalarType::Float(32)];
        for number in [
            ScalarType::Int(8),
            ScalarType::Int(16),
            ScalarType::Int(64),
            ScalarType::Float(16),
            ScalarType::Float(64),
        ] {
            numbers.extend(vec![number; pick(random, &[0, 0, 0, 0, 1, 3])]);
        }
        let layouts = [(); 2].map(|()| Layout {
            rule: pick(random, &[Rule::Std140, Rule::Std430, Rule::Std430, Rule::Relaxed]),
            is_row_major: random.bool(),
            is_padded: random.u32(..4) == 0,
        });
        Self { numbers, max_components: random.u32(1..=4), aggregates: Vec::new(), layouts }
    }
}

/// Whether a shape is small enough to be a value.
pub(super) fn is_small(shape: &Shape) -> bool {
    shape.numbers().len() <= MAX_SCALARS
}

impl Generator {
    pub(super) fn declare_shapes(&mut self) {
        for _ in 0..self.weights.matrices / 2 {
            let number = self.number(|number| matches!(number, ScalarType::Float(_)));
            let [rows, columns] = [(); 2].map(|()| self.random.u32(2..=4));
            let columns = self.pick(&[columns, rows]);
            self.type_pool.aggregates.push(Shape::Matrix(Type { number, count: rows }, columns));
        }
        for _ in 0..self.weights.aggregates {
            let shape = match self.one_in(3) {
                true => Shape::Array(self.any_shape().into(), self.random.u32(1..=4)),
                false => {
                    Shape::Struct((0..self.random.u32(1..=4)).map(|_| self.any_shape()).collect())
                }
            };
            self.type_pool.aggregates.extend(Some(shape).filter(is_small));
        }
    }

    /// One of the scalar types that `is_wanted`, as either of 32 bits must be.
    pub(super) fn number(&mut self, is_wanted: impl Fn(ScalarType) -> bool) -> ScalarType {
        let numbers =
            Vec::from_iter(self.type_pool.numbers.iter().copied().filter(|&it| is_wanted(it)));
        self.pick(&numbers)
    }

    /// A scalar or a vector that buffers can hold.
    pub(super) fn numeric_type(&mut self) -> Type {
        let count =
            if self.one_in(2) { 1 } else { self.random.u32(1..=self.type_pool.max_components) };
        Type { number: self.number(|_| true), count }
    }

    pub(super) fn any_type(&mut self) -> Type {
        if self.one_in(6) { Type::BOOL } else { self.numeric_type() }
    }

    pub(super) fn aggregate_shape(&mut self, is_wanted: impl Fn(&Shape) -> bool) -> Option<Shape> {
        let fitting = self.type_pool.aggregates.iter().filter(|shape| is_wanted(shape));
        self.random.choice(Vec::from_iter(fitting)).cloned()
    }

    pub(super) fn numeric_shape(&mut self) -> Shape {
        let aggregate = self.aggregate_shape(Shape::is_numeric).filter(|_| self.one_in(2));
        aggregate.unwrap_or_else(|| self.numeric_type().into())
    }

    pub(super) fn any_shape(&mut self) -> Shape {
        let aggregate = self.aggregate_shape(|_| true).filter(|_| self.one_in(3));
        aggregate.unwrap_or_else(|| self.any_type().into())
    }

    pub(super) fn layout(&mut self, storage: Storage) -> Layout {
        let layout = pick(&mut self.random, &self.type_pool.layouts);
        if storage == Storage::Uniform { Layout { rule: Rule::Std140, ..layout } } else { layout }
    }
}
