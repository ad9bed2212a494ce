//! Derivatives and votes, which are unknown unless all four lanes of the quad run.

use spirv::Op::*;

use crate::float::Float;
use crate::operation::Operands;
use crate::scalar::{Known, Range, Scalar, require};

/// A direction on the screen, as the distance between lanes.
#[derive(Clone, Copy)]
pub(super) enum Axis {
    X = 1,
    Y = 2,
}

/// Fine or coarse: whether a derivative is taken in the lane's own row or column, or in the first.
#[derive(Clone, Copy)]
pub(super) enum Granularity {
    Fine,
    Coarse,
    Either,
}

pub(super) fn derivative(it: Operands<'_>, active: &[usize], out: &mut Vec<Scalar>) {
    let op = it.instruction.op;
    let granularity = match op {
        DPdxFine | DPdyFine | FwidthFine => Granularity::Fine,
        DPdxCoarse | DPdyCoarse | FwidthCoarse => Granularity::Coarse,
        _ => Granularity::Either,
    };
    it.floats(out, |float, k| {
        let along = |axis| difference(it, active, (0, k), axis, granularity);
        match op {
            DPdx | DPdxFine | DPdxCoarse => along(Axis::X),
            DPdy | DPdyFine | DPdyCoarse => along(Axis::Y),
            _ => float.add(along(Axis::X)?.abs(), along(Axis::Y)?.abs()),
        }
    });
}

pub(super) fn vote(it: Operands<'_>, active: &[usize]) -> Known<bool> {
    let true_votes: u64 =
        full_quad(it, active)?.map(|lane| it.in_lane(lane).bits(0, 0)).sum::<Known<_>>()?;
    Ok(if it.instruction.op == GroupNonUniformQuadAllKHR {
        true_votes == 4
    } else {
        true_votes > 0
    })
}

/// The lanes of the quad, if they all run.
fn full_quad(it: Operands<'_>, active: &[usize]) -> Known<std::ops::Range<usize>> {
    let first = it.lane & !3;
    require((first..first + 4).all(|lane| active.binary_search(&lane).is_ok()))?;
    Ok(first..first + 4)
}

/// How a component of an operand changes from one pixel to the next.
pub(super) fn difference(
    it: Operands<'_>,
    active: &[usize],
    (operand, component): (usize, usize),
    axis: Axis,
    granularity: Granularity,
) -> Known<Range> {
    let (first, step) = (full_quad(it, active)?.start, axis as usize);
    let value = |lane| it.in_lane(lane).range(operand, component);
    let from = |lane: usize| Float::SINGLE.subtract(value(lane + step)?, value(lane)?);
    match granularity {
        Granularity::Fine => from(it.lane & !step),
        Granularity::Coarse => from(first),
        Granularity::Either => Ok(from(it.lane & !step)?.hull(from(first)?)),
    }
}
