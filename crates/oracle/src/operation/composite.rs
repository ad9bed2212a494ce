//! The instructions that only move scalars, or their bits.

use spirv::Op::*;

use super::operands::Operands;
use crate::instruction::Id;
use crate::scalar::{Known, Scalar, require};
use crate::types::{Kind, Types};

pub(super) fn evaluate(it: Operands<'_>, out: &mut Vec<Scalar>) -> Option<()> {
    let words = it.instruction.operands;
    match it.instruction.op {
        Undef => it.each(out, |_| Scalar::UNKNOWN),
        ConstantNull | ConstantFalse | SpecConstantFalse => it.each(out, |_| false),
        ConstantTrue | SpecConstantTrue => out.push(true.into()),
        Constant | SpecConstant => it.integers(out, |_| {
            Ok(words.iter().rev().fold(0, |bits, &word| bits << u32::BITS | u64::from(word)))
        }),
        CompositeConstruct | ConstantComposite | SpecConstantComposite => {
            (0..words.len()).for_each(|operand| out.extend(it.all(operand)));
        }
        CopyObject | CopyLogical | Image => out.extend(it.all(0)),
        CompositeExtract => {
            let first = position(it.types, it.id(0), &words[1..]);
            it.each(out, |k| it.all(0)[first + k]);
        }
        CompositeInsert => {
            out.extend(it.all(1));
            let first = position(it.types, it.id(1), &words[2..]);
            out[first..][..it.all(0).len()].copy_from_slice(it.all(0));
        }
        VectorExtractDynamic => out.push(index(it, 1).map(|index| it.at(0, index)).into()),
        VectorInsertDynamic => it.each(out, |k| {
            index(it, 2).map(|index| if index == k { it.at(1, 0) } else { it.at(0, k) })
        }),
        VectorShuffle => it.each(out, |k| {
            let chosen = it.all(0).iter().chain(it.all(1)).nth(words[2 + k] as usize);
            chosen.copied().unwrap_or(Scalar::UNKNOWN)
        }),
        Select => it.each(out, |k| select(it, k)),
        Bitcast
            if [it.id(0), it.instruction.ty]
                .iter()
                .any(|&id| matches!(it.types.kind(id), Kind::Pointer(..))) =>
        {
            return None;
        }
        Bitcast if it.number(0).width() == it.result_number().width() => out.extend(it.all(0)),
        Bitcast => it.integers(out, |k| bitcast_component(it, k)),
        _ => return None,
    }
    Some(())
}

/// How many scalars of a composite come before the part at `path`.
fn position(types: &Types, composite: Id, path: &[u32]) -> usize {
    let step = |(ty, first), &index: &u32| {
        let (part, before) = types.part(ty, index as usize).expect("a literal index is in range");
        (part, first + before)
    };
    path.iter().fold((composite, 0), step).1
}

fn index(it: Operands<'_>, operand: usize) -> Known<usize> {
    let index = it.bits(operand, 0)? as usize;
    require(index < it.all(0).len()).map(|()| index)
}

fn select(it: Operands<'_>, k: usize) -> Known<Scalar> {
    match it.at(0, k).truth() {
        Ok(truth) => Ok(it.at(if truth { 1 } else { 2 }, k)),
        Err(_) if it.at(1, k) == it.at(2, k) => Ok(it.at(1, k)),
        Err(_) if it.types.holds_floats(it.instruction.ty) => {
            Ok(it.float().write(it.range(1, k)?.hull(it.range(2, k)?)))
        }
        Err(origin) => Err(origin),
    }
}

/// A component of a bit cast between components of different widths.
pub(super) fn bitcast_component(it: Operands<'_>, k: usize) -> Known<u64> {
    let (from, to) = (it.number(0).bytes(), it.result_number().bytes());
    (k * to..(k + 1) * to).rev().try_fold(0, |bits, byte| {
        Ok(bits << 8 | it.bits(0, byte / from)? >> (byte % from * 8) & 0xff)
    })
}
