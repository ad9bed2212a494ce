//! Integers and booleans.

use spirv::Op::{self, *};

use super::operands::Operands;
use crate::scalar::{Known, Scalar, ScalarType, require};

pub(super) fn evaluate(it: Operands<'_>, out: &mut Vec<Scalar>) -> Option<()> {
    let op = it.instruction.op;
    if let Some(apply) = binary(op) {
        let number = it.number(0);
        it.integers(out, |k| match (op, it.bits(0, k), it.bits(1, k)) {
            (_, Ok(a), Ok(b)) => apply(number, a, b),
            (LogicalAnd | BitwiseAnd, Ok(0), _) | (LogicalAnd | BitwiseAnd, _, Ok(0)) => Ok(0),
            (LogicalOr, Ok(1), _) | (LogicalOr, _, Ok(1)) => Ok(1),
            (_, a, b) => a.and(b),
        });
        return Some(());
    }
    match op {
        Not | LogicalNot => it.integers(out, |k| Ok(!it.bits(0, k)?)),
        SNegate => it.integers(out, |k| Ok(it.bits(0, k)?.wrapping_neg())),
        UConvert => it.integers(out, |k| it.bits(0, k)),
        SConvert => it.integers(out, |k| Ok(it.signed(0, k)? as u64)),
        BitCount => it.integers(out, |k| Ok(it.bits(0, k)?.count_ones().into())),
        BitReverse => it.integers(out, |k| {
            Ok(it.bits(0, k)?.reverse_bits() >> (u64::BITS - it.number(0).width()))
        }),
        BitFieldInsert => it.integers(out, |k| {
            let (offset, mask) = field(it, 2)?;
            Ok(it.bits(0, k)? & !mask | it.bits(1, k)?.unbounded_shl(offset) & mask)
        }),
        BitFieldUExtract | BitFieldSExtract => it.integers(out, |k| {
            let (offset, mask) = field(it, 1)?;
            let bits = (it.bits(0, k)? & mask).unbounded_shr(offset);
            let extends = op == BitFieldSExtract && mask != 0;
            Ok(if extends { ScalarType::Int(mask.count_ones()).signed(bits) as u64 } else { bits })
        }),
        Any | All => {
            let mut truths = it.all(0).iter().map(|scalar| scalar.truth());
            let all = truths.try_fold(true, |all, truth| Ok(all & (truth? == (op == All))));
            out.push(all.map(|all| all == (op == All)).into());
        }
        IAddCarry | ISubBorrow | UMulExtended | SMulExtended => extended(it, out),
        SDot | UDot | SUDot => {
            it.integers(out, |_| Ok(products(it)?.into_iter().fold(0, i128::wrapping_add) as u64))
        }
        SDotAccSat | UDotAccSat | SUDotAccSat => it.integers(out, |_| saturating_dot(it)),
        _ => return None,
    }
    Some(())
}

/// An operation on two numbers of some width. Its result may have bits above that.
pub(crate) type Binary = fn(ScalarType, u64, u64) -> Known<u64>;

pub(crate) const UNSIGNED_MIN: Binary = |_, a, b| Ok(a.min(b));
pub(crate) const UNSIGNED_MAX: Binary = |_, a, b| Ok(a.max(b));
pub(crate) const SIGNED_MIN: Binary = |n, a, b| Ok(if n.signed(a) < n.signed(b) { a } else { b });
pub(crate) const SIGNED_MAX: Binary = |n, a, b| Ok(if n.signed(a) > n.signed(b) { a } else { b });

/// The operation of an instruction that takes two integers, reduces them, or updates one atomically.
pub(crate) fn binary_of_any(op: Op) -> Option<Binary> {
    match op {
        AtomicUMin | GroupNonUniformUMin => Some(UNSIGNED_MIN),
        AtomicUMax | GroupNonUniformUMax => Some(UNSIGNED_MAX),
        AtomicSMin | GroupNonUniformSMin => Some(SIGNED_MIN),
        AtomicSMax | GroupNonUniformSMax => Some(SIGNED_MAX),
        AtomicIAdd | AtomicIIncrement | GroupNonUniformIAdd => binary(IAdd),
        AtomicISub | AtomicIDecrement => binary(ISub),
        GroupNonUniformIMul => binary(IMul),
        AtomicAnd | GroupNonUniformBitwiseAnd | GroupNonUniformLogicalAnd => binary(BitwiseAnd),
        AtomicOr | GroupNonUniformBitwiseOr | GroupNonUniformLogicalOr => binary(BitwiseOr),
        AtomicXor | GroupNonUniformBitwiseXor | GroupNonUniformLogicalXor => binary(BitwiseXor),
        _ => binary(op),
    }
}

fn binary(op: Op) -> Option<Binary> {
    Some(match op {
        IAdd => |_, a, b| Ok(a.wrapping_add(b)),
        ISub => |_, a, b| Ok(a.wrapping_sub(b)),
        IMul => |_, a, b| Ok(a.wrapping_mul(b)),
        UDiv => |_, a, b| require(b != 0).map(|()| a / b),
        UMod => |_, a, b| require(b != 0).map(|()| a % b),
        SDiv => |n, a, b| divide(n, a, b, |a, b| a / b),
        SRem => |n, a, b| divide(n, a, b, |a, b| a % b),
        SMod => |n, a, b| divide(n, a, b, |a, b| (a % b + b) % b),
        ShiftLeftLogical => |n, a, b| Ok(a << shift(n, b)?),
        ShiftRightLogical => |n, a, b| Ok(a >> shift(n, b)?),
        ShiftRightArithmetic => |n, a, b| Ok((n.signed(a) >> shift(n, b)?) as u64),
        BitwiseAnd | LogicalAnd => |_, a, b| Ok(a & b),
        BitwiseOr | LogicalOr => |_, a, b| Ok(a | b),
        BitwiseXor => |_, a, b| Ok(a ^ b),
        IEqual | LogicalEqual => |_, a, b| Ok((a == b).into()),
        INotEqual | LogicalNotEqual => |_, a, b| Ok((a != b).into()),
        ULessThan => |_, a, b| Ok((a < b).into()),
        ULessThanEqual => |_, a, b| Ok((a <= b).into()),
        UGreaterThan => |_, a, b| Ok((a > b).into()),
        UGreaterThanEqual => |_, a, b| Ok((a >= b).into()),
        SLessThan => |n, a, b| Ok((n.signed(a) < n.signed(b)).into()),
        SLessThanEqual => |n, a, b| Ok((n.signed(a) <= n.signed(b)).into()),
        SGreaterThan => |n, a, b| Ok((n.signed(a) > n.signed(b)).into()),
        SGreaterThanEqual => |n, a, b| Ok((n.signed(a) >= n.signed(b)).into()),
        _ => return None,
    })
}

fn divide(number: ScalarType, a: u64, b: u64, apply: fn(i128, i128) -> i128) -> Known<u64> {
    let overflows = a == 1 << (number.width() - 1) && b == number.mask();
    require(b != 0 && !overflows)?;
    Ok(apply(number.signed(a).into(), number.signed(b).into()) as u64)
}

fn shift(number: ScalarType, amount: u64) -> Known<u64> {
    require(amount < number.width().into()).map(|()| amount)
}

/// The offset and the mask of the bit field whose offset and count start at `operand`.
fn field(it: Operands<'_>, operand: usize) -> Known<(u32, u64)> {
    let (offset, count) = (it.bits(operand, 0)?, it.bits(operand + 1, 0)?);
    require(offset.saturating_add(count) <= it.number(0).width().into())?;
    Ok((offset as u32, (((1_u128 << count) - 1) << offset) as u64))
}

/// The low halves of results that are twice as wide as their operands, then the high halves.
fn extended(it: Operands<'_>, out: &mut Vec<Scalar>) {
    let (number, count) = (it.number(0), it.all(0).len());
    it.each(out, |index| -> Known<u64> {
        let (a, b) = (it.bits(0, index % count)?, it.bits(1, index % count)?);
        let wide = match it.instruction.op {
            IAddCarry => u128::from(a) + u128::from(b),
            ISubBorrow => {
                u128::from(a.wrapping_sub(b) & number.mask()) | u128::from(a < b) << number.width()
            }
            UMulExtended => u128::from(a) * u128::from(b),
            _ => (i128::from(number.signed(a)) * i128::from(number.signed(b))) as u128,
        };
        Ok((wide >> (index / count * number.width() as usize)) as u64 & number.mask())
    });
}

/// The products of a dot product, modulo 2¹²⁸.
fn products(it: Operands<'_>) -> Known<Vec<i128>> {
    let (op, is_packed) = (it.instruction.op, it.all(0).len() == 1);
    let are_signed = [!matches!(op, UDot | UDotAccSat), matches!(op, SDot | SDotAccSat)];
    let factor = |operand: usize, k: usize| -> Known<i128> {
        let (number, bits) = match is_packed {
            true => (ScalarType::Int(8), it.bits(operand, 0)? >> (8 * k) & 0xff),
            false => (it.number(operand), it.bits(operand, k)?),
        };
        Ok(if are_signed[operand] { number.signed(bits).into() } else { bits.into() })
    };
    let count = if is_packed { 4 } else { it.all(0).len() };
    (0..count).map(|k| Ok(factor(0, k)?.wrapping_mul(factor(1, k)?))).collect()
}

/// Only the last addition saturates. No other may overflow, in any order.
fn saturating_dot(it: Operands<'_>) -> Known<u64> {
    let (products, span) = (products(it)?, 1_i128 << it.result_number().width());
    let (least, start) = match it.instruction.op {
        UDotAccSat => (0, it.bits(2, 0)?.into()),
        _ => (-span / 2, i128::from(it.signed(2, 0)?)),
    };
    let [negative, positive] = [i128::min, i128::max].map(|side| {
        products.iter().fold(0, |sum: i128, &product| sum.saturating_add(side(product, 0)))
    });
    require(negative >= least && positive < least + span)?;
    Ok(i128::clamp(negative + positive + start, least, least + span - 1) as u64)
}
