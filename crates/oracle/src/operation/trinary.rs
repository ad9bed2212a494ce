//! `SPV_AMD_shader_trinary_minmax`: the minimum, maximum and median of three numbers.

use spirv::SpvAmdShaderTrinaryMinmaxOp::{self, *};

use super::operands::Operands;
use crate::float;
use crate::scalar::Scalar;
use crate::stop::Stop;

pub(super) fn evaluate(number: u32, it: Operands<'_>, out: &mut Vec<Scalar>) -> Result<(), Stop> {
    let op =
        SpvAmdShaderTrinaryMinmaxOp::from_u32(number).ok_or_else(|| Stop::unsupported(number))?;
    match op {
        FMin3AMD | FMax3AMD | FMid3AMD => it.floats(out, |_, k| {
            Ok(choose(
                op,
                [it.range(0, k)?, it.range(1, k)?, it.range(2, k)?],
                float::min,
                float::max,
            ))
        }),
        UMin3AMD | UMax3AMD | UMid3AMD => it.integers(out, |k| {
            Ok(choose(op, [it.bits(0, k)?, it.bits(1, k)?, it.bits(2, k)?], Ord::min, Ord::max))
        }),
        SMin3AMD | SMax3AMD | SMid3AMD => it.integers(out, |k| {
            Ok(choose(
                op,
                [it.signed(0, k)?, it.signed(1, k)?, it.signed(2, k)?],
                Ord::min,
                Ord::max,
            ) as u64)
        }),
    }
    Ok(())
}

fn choose<T: Copy>(
    op: SpvAmdShaderTrinaryMinmaxOp,
    [a, b, c]: [T; 3],
    min: fn(T, T) -> T,
    max: fn(T, T) -> T,
) -> T {
    match op {
        FMin3AMD | UMin3AMD | SMin3AMD => min(min(a, b), c),
        FMax3AMD | UMax3AMD | SMax3AMD => max(max(a, b), c),
        FMid3AMD | UMid3AMD | SMid3AMD => max(min(a, b), min(max(a, b), c)),
    }
}
