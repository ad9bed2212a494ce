//! Vectors and matrices of floats.

use lanefold_hir::{Alu, AluBuilder, Builder, Value, ValueList};
use smallvec::SmallVec;

use super::{FloatOps, inverse_sqrt};

/// The sum of the products of these pairs, of which there is at least one.
pub(crate) fn sum_of_products(
    b: &mut Builder,
    mut pairs: impl Iterator<Item = (Value, Value)>,
) -> Value {
    let (x, y) = pairs.next().expect("a vector has a component");
    pairs.fold(b.mul(x, y), |sum, (x, y)| b.mul_add(x, y, sum))
}

pub(crate) fn dot(b: &mut Builder, x: &[Value], y: &[Value]) -> Value {
    sum_of_products(b, x.iter().copied().zip(y.iter().copied()))
}

pub(crate) fn length(b: &mut Builder, x: &[Value]) -> Value {
    if let &[x] = x {
        return b.unary(Alu::FAbs, x);
    }
    let square = dot(b, x, x);
    b.unary(Alu::FSqrt, square)
}

pub(crate) fn normalize(b: &mut Builder, x: &[Value]) -> ValueList {
    if let &[x] = x {
        return ValueList::from_slice(&[super::sign(b, x)]);
    }
    let square = dot(b, x, x);
    let factor = inverse_sqrt(b, square);
    x.iter().map(|&x| b.mul(x, factor)).collect()
}

pub(crate) fn cross(b: &mut Builder, x: &[Value], y: &[Value]) -> ValueList {
    [(1, 2), (2, 0), (0, 1)]
        .into_iter()
        .map(|(i, j)| {
            let (forward, backward) = (b.mul(x[i], y[j]), b.mul(y[i], x[j]));
            b.sub(forward, backward)
        })
        .collect()
}

pub(crate) fn face_forward(
    b: &mut Builder,
    [normal, incident, reference]: [&[Value]; 3],
) -> ValueList {
    let cosine = dot(b, reference, incident);
    let zero = b.float_like(cosine, 0.0);
    let faces = b.less(cosine, zero);
    normal
        .iter()
        .map(|&n| {
            let flipped = b.unary(Alu::FNeg, n);
            b.select(faces, n, flipped)
        })
        .collect()
}

pub(crate) fn reflect(b: &mut Builder, incident: &[Value], normal: &[Value]) -> ValueList {
    let cosine = dot(b, normal, incident);
    let factor = b.scale(cosine, -2.0);
    incident.iter().zip(normal).map(|(&i, &n)| b.mul_add(factor, n, i)).collect()
}

pub(crate) fn refract(
    b: &mut Builder,
    incident: &[Value],
    normal: &[Value],
    eta: Value,
) -> ValueList {
    let (zero, one, cosine) =
        (b.float_like(eta, 0.0), b.float_like(eta, 1.0), dot(b, normal, incident));
    let (cosine_squared, eta_squared) = (b.mul(cosine, cosine), b.mul(eta, eta));
    let sine_squared = b.sub(one, cosine_squared);
    let scaled = b.mul(eta_squared, sine_squared);
    let k = b.sub(one, scaled);
    let (is_reflected, root) = (b.less(k, zero), b.unary(Alu::FSqrt, k));
    let factor = b.mul_add(eta, cosine, root);
    incident
        .iter()
        .zip(normal)
        .map(|(&i, &n)| {
            let (along, across) = (b.mul(eta, i), b.mul(factor, n));
            let refracted = b.sub(along, across);
            b.select(is_reflected, zero, refracted)
        })
        .collect()
}

/// A matrix, by columns. A vector is one with a single row or column.
#[derive(Clone)]
pub(crate) struct Matrix {
    pub(crate) rows: usize,
    pub(crate) elements: SmallVec<[Value; 16]>,
}

/// Some of the rows or columns of a matrix, one bit each.
type IndexMask = u8;

impl Matrix {
    pub(crate) fn columns(&self) -> usize {
        self.elements.len() / self.rows
    }

    pub(crate) fn transposed(&self) -> Self {
        Self::from_fn(self.columns(), self.rows, |row, column| self.at(column, row))
    }

    pub(crate) fn times(&self, b: &mut Builder, other: &Self) -> Self {
        Self::from_fn(self.rows, other.columns(), |row, column| {
            sum_of_products(b, (0..other.rows).map(|k| (self.at(row, k), other.at(k, column))))
        })
    }

    pub(crate) fn determinant(&self, b: &mut Builder) -> Value {
        self.minor(b, self.all(), self.all())
    }

    /// The adjugate over the determinant. The builder shares the minors that they have in common.
    pub(crate) fn inverse(&self, b: &mut Builder) -> Self {
        let determinant = self.determinant(b);
        let one = b.float_like(determinant, 1.0);
        let factor = b.div(one, determinant);
        let factors = [factor, b.unary(Alu::FNeg, factor)];
        Self::from_fn(self.rows, self.rows, |row, column| {
            let minor = self.minor(b, self.all() ^ 1 << column, self.all() ^ 1 << row);
            b.mul(minor, factors[(row + column) % 2])
        })
    }

    /// The determinant of what lies in these rows and columns, expanded along the first column.
    fn minor(&self, b: &mut Builder, rows: IndexMask, columns: IndexMask) -> Value {
        let (column, later_columns) = (columns.trailing_zeros() as usize, columns & (columns - 1));
        let mut sum = None;
        for (position, row) in (0..self.rows).filter(|row| rows >> row & 1 == 1).enumerate() {
            let mut term = self.at(row, column);
            if later_columns != 0 {
                let minor = self.minor(b, rows ^ 1 << row, later_columns);
                term = b.mul(term, minor);
            }
            let op = if position % 2 == 0 { Alu::FAdd } else { Alu::FSub };
            sum = Some(sum.map_or(term, |sum| b.binary(op, sum, term)));
        }
        sum.expect("a minor has a row")
    }

    fn all(&self) -> IndexMask {
        (1 << self.rows) - 1
    }

    fn at(&self, row: usize, column: usize) -> Value {
        self.elements[column * self.rows + row]
    }

    fn from_fn(
        rows: usize,
        columns: usize,
        mut element: impl FnMut(usize, usize) -> Value,
    ) -> Self {
        let elements =
            (0..rows * columns).map(|index| element(index % rows, index / rows)).collect();
        Self { rows, elements }
    }
}
