//! Derivatives and votes, which are open unless all four lanes of the quad run.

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

/// Which of the quad's two rows or columns a difference is taken in.
#[derive(Clone, Copy)]
pub(super) enum Grain {
    Own,
    First,
    Either,
}

pub(super) fn derivative(it: Operands<'_>, active: &[usize], out: &mut Vec<Scalar>) {
    let op = it.instruction.op;
    let grain = match op {
        DPdxFine | DPdyFine | FwidthFine => Grain::Own,
        DPdxCoarse | DPdyCoarse | FwidthCoarse => Grain::First,
        _ => Grain::Either,
    };
    it.floats(out, |float, k| {
        let along = |axis| difference(it, active, (0, k), axis, grain);
        match op {
            DPdx | DPdxFine | DPdxCoarse => along(Axis::X),
            DPdy | DPdyFine | DPdyCoarse => along(Axis::Y),
            _ => float.add(along(Axis::X)?.abs(), along(Axis::Y)?.abs()),
        }
    });
}

pub(super) fn vote(it: Operands<'_>, active: &[usize]) -> Known<bool> {
    let ayes: u64 = whole(it, active)?.map(|lane| it.in_lane(lane).bits(0, 0)).sum::<Known<_>>()?;
    Ok(if it.instruction.op == GroupNonUniformQuadAllKHR { ayes == 4 } else { ayes > 0 })
}

/// The lanes of the quad, if they all run.
fn whole(it: Operands<'_>, active: &[usize]) -> Known<std::ops::Range<usize>> {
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
    grain: Grain,
) -> Known<Range> {
    let (first, step) = (whole(it, active)?.start, axis as usize);
    let value = |lane| it.in_lane(lane).range(operand, component);
    let from = |lane: usize| Float::SINGLE.subtract(value(lane + step)?, value(lane)?);
    match grain {
        Grain::Own => from(it.lane & !step),
        Grain::First => from(first),
        Grain::Either => Ok(from(it.lane & !step)?.hull(from(first)?)),
    }
}
