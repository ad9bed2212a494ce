//! Vectors and matrices of floats. A matrix is a list of its columns.

use spirv::{GlslStd450Op, Op};

use super::operands::Operands;
use crate::float::{self, Float};
use crate::scalar::{Known, Range, Scalar, require};

pub(super) fn evaluate(it: Operands<'_>, out: &mut Vec<Scalar>) -> Option<()> {
    match it.instruction.op {
        Op::Dot | Op::VectorTimesMatrix | Op::MatrixTimesVector | Op::MatrixTimesMatrix => {
            product(it, it.types.rows(it.id(0)), out)
        }
        Op::OuterProduct => product(it, it.all(0).len(), out),
        Op::Transpose => {
            let (rows, columns) = (it.types.rows(it.id(0)), it.types.rows(it.instruction.ty));
            it.each(out, |index| it.at(0, index % columns * rows + index / columns));
        }
        _ => return None,
    }
    Some(())
}

/// The product of two matrices, either of which may be a single row or column.
fn product(it: Operands<'_>, rows: usize, out: &mut Vec<Scalar>) {
    let inner = it.all(0).len() / rows;
    it.floats(out, |float, index| {
        let (row, column) = (index % rows, index / rows);
        float.dot((0..inner).map(|k| {
            let (a, b) = (it.range(0, k * rows + row)?, it.range(1, column * inner + k)?);
            Ok(if it.id(0) == it.id(1) && rows == 1 { (a.abs(), b.abs()) } else { (a, b) })
        }))
    });
}

/// The extended instructions.
pub(super) fn geometry(op: GlslStd450Op, it: Operands<'_>, out: &mut Vec<Scalar>) -> Option<()> {
    use GlslStd450Op::*;
    let length = |float: Float, component: &dyn Fn(usize) -> Known<Range>| {
        let squares = (0..it.all(0).len()).map(|k| component(k).map(|x| (x.abs(), x.abs())));
        float.square_root(float.dot(squares)?)
    };
    match op {
        Length => it.floats(out, |f, _| length(f, &|k| it.range(0, k))),
        Distance => {
            it.floats(out, |f, _| length(f, &|k| f.subtract(it.range(0, k)?, it.range(1, k)?)))
        }
        Normalize => {
            it.floats(out, |f, k| f.divide(it.range(0, k)?, length(f, &|k| it.range(0, k))?))
        }
        Cross => it.floats(out, |f, k| {
            let f = f.precise(false);
            let term = |a, b| f.multiply(it.range(0, (k + a) % 3)?, it.range(1, (k + b) % 3)?);
            f.subtract(term(1, 2)?, term(2, 1)?)
        }),
        FaceForward => it.floats(out, |_, k| {
            let (normal, faces) = (it.range(0, k)?, float::is_less(dot(it, 1, 2)?, Range::ZEROS)?);
            Ok(if faces { normal } else { normal.negated() })
        }),
        Reflect => it.floats(out, |f, k| {
            let (f, cosine) = (f.precise(false), dot(it, 0, 1)?);
            f.subtract(it.range(0, k)?, f.multiply(f.add(cosine, cosine)?, it.range(1, k)?)?)
        }),
        Refract => it.floats(out, |f, k| refract(it, f.precise(false), k)),
        Determinant => {
            let all = Vec::from_iter(0..it.types.rows(it.id(0)));
            it.floats(out, |_, _| minor(it, &all, &all));
        }
        MatrixInverse => it.floats(out, |f, index| inverse(it, f, index)),
        _ => return None,
    }
    Some(())
}

fn dot(it: Operands<'_>, a: usize, b: usize) -> Known<Range> {
    it.float().dot((0..it.all(a).len()).map(|k| Ok((it.range(a, k)?, it.range(b, k)?))))
}

fn refract(it: Operands<'_>, f: Float, k: usize) -> Known<Range> {
    let (cosine, eta) = (dot(it, 0, 1)?, it.range(2, 0)?);
    let square = |x: Range| f.multiply(x.abs(), x.abs());
    let bent = f.multiply(square(eta)?, f.subtract(Range::ONE, square(cosine)?)?)?;
    let rest = f.subtract(Range::ONE, bent)?;
    if float::is_less(rest, Range::ZEROS)? {
        return Ok(Range::ZEROS);
    }
    let factor = f.add(f.multiply(eta, cosine)?, f.square_root(rest)?)?;
    f.subtract(f.multiply(eta, it.range(0, k)?)?, f.multiply(factor, it.range(1, k)?)?)
}

fn inverse(it: Operands<'_>, float: Float, index: usize) -> Known<Range> {
    let size = it.types.rows(it.id(0));
    let (row, column) = (index % size, index / size);
    let without = |line| Vec::from_iter((0..size).filter(|&other| other != line));
    let (all, part) = (Vec::from_iter(0..size), minor(it, &without(column), &without(row))?);
    let cofactor = if (row + column) % 2 == 0 { part } else { part.negated() };
    Ok(float.divide(cofactor, minor(it, &all, &all)?)?.with_either_zero())
}

/// The determinant of these rows and columns. Vulkan sets no bound on its error, so it is known
/// only if no way of expanding it rounds.
fn minor(it: Operands<'_>, rows: &[usize], columns: &[usize]) -> Known<Range> {
    let sum = it.float().precise(false).sum(&terms(it, rows, columns)?)?;
    require(sum.single().is_some()).map(|()| sum.with_either_zero())
}

/// The signed products of Leibniz's formula.
fn terms(it: Operands<'_>, rows: &[usize], columns: &[usize]) -> Known<Vec<Range>> {
    let Some((column, later)) = columns.split_first() else { return Ok(vec![Range::ONE]) };
    let (float, size, mut all) = (it.float().precise(false), it.types.rows(it.id(0)), Vec::new());
    for (position, row) in rows.iter().enumerate() {
        let entry = it.range(0, column * size + row)?;
        // Then no product overflows or underflows on the way, in any order.
        let power = entry.magnitude().powi(size as i32);
        require(
            entry.magnitude() == 0.0 || (float.min_normal()..=float.max_finite()).contains(&power),
        )?;
        let entry = if position % 2 == 0 { entry } else { entry.negated() };
        for term in terms(it, &[&rows[..position], &rows[position + 1..]].concat(), later)? {
            all.push(float.multiply(entry, term)?);
        }
    }
    Ok(all)
}
