//! The read-modify-write operations that LDS, buffer, flat and image atomics share.

use lanefold_isa::{Instruction, Modifier};

use crate::float::{Precision, Rounding, Unrounded};

/// Whether a vector memory atomic asks for the value that was in memory.
pub(crate) fn returns_old_value(instruction: &Instruction) -> bool {
    instruction.has(Modifier::Glc)
        || instruction.has(Modifier::Sc0)
        || instruction.modifier(Modifier::Th) & 1 != 0
}

/// What an atomic instruction does to the value in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Atomic {
    Swap,
    CompareSwap,
    Add,
    Subtract,
    ReverseSubtract,
    /// Subtracts, stopping at zero.
    ClampedSubtract,
    /// Subtracts unless that would pass zero.
    ConditionalSubtract,
    SignedMin,
    UnsignedMin,
    SignedMax,
    UnsignedMax,
    And,
    Or,
    Xor,
    /// Clears the bits of `compare`, then sets those of `data`.
    MaskOr,
    /// Counts up to `data`, then wraps to zero.
    Increment,
    /// Counts down to zero, then wraps to `data`.
    Decrement,
    FloatAdd,
    FloatMin,
    FloatMax,
    FloatCompareSwap,
    PackedHalfAdd,
    /// If the low words agree, adds the high ones, and counts the low one on: it is whose turn it is.
    OrderedAdd,
}

impl Atomic {
    /// The operation that a mnemonic names after `_atomic_`, or after `ds_` without `_rtn`.
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        let (op_name, kind) = name.split_once('_').unwrap_or((name, ""));
        let float = kind.contains('f');
        Some(match op_name {
            "swap" | "wrxchg" => Self::Swap,
            "cmpswap" | "cmpst" | "cmpstore" if float => Self::FloatCompareSwap,
            "cmpswap" | "cmpst" | "cmpstore" => Self::CompareSwap,
            "fcmpswap" => Self::FloatCompareSwap,
            "pk" if kind == "add_f16" => Self::PackedHalfAdd,
            "ordered" if kind == "add_x2" => Self::OrderedAdd,
            "add" if float => Self::FloatAdd,
            "add" => Self::Add,
            "sub" if kind.starts_with("clamp") => Self::ClampedSubtract,
            "csub" => Self::ClampedSubtract,
            "cond" => Self::ConditionalSubtract,
            "sub" => Self::Subtract,
            "rsub" => Self::ReverseSubtract,
            "min" if float => Self::FloatMin,
            "max" if float => Self::FloatMax,
            "min" if kind.starts_with('i') => Self::SignedMin,
            "max" if kind.starts_with('i') => Self::SignedMax,
            "smin" => Self::SignedMin,
            "smax" => Self::SignedMax,
            "min" | "umin" => Self::UnsignedMin,
            "max" | "umax" => Self::UnsignedMax,
            "fmin" => Self::FloatMin,
            "fmax" => Self::FloatMax,
            "and" => Self::And,
            "or" => Self::Or,
            "xor" => Self::Xor,
            "mskor" => Self::MaskOr,
            "inc" => Self::Increment,
            "dec" => Self::Decrement,
            _ => return None,
        })
    }

    /// Whether the instruction carries a second value beside its data.
    pub(crate) fn compares(self) -> bool {
        matches!(self, Self::CompareSwap | Self::FloatCompareSwap | Self::MaskOr)
    }

    /// The new contents of `bytes` bytes (4 or 8) that held `old`.
    #[inline(always)]
    pub(crate) fn apply(self, old: u64, data: u64, compare: u64, bytes: usize) -> u64 {
        let precision = if bytes == 8 { Precision::Double } else { Precision::Single };
        let unused = 64 - precision.bits();
        let signed = |value: u64| (value << unused) as i64;
        let real = |value: u64| precision.widen(value);
        let take_if = |condition: bool| if condition { data } else { old };
        let new = match self {
            Self::Swap => data,
            Self::CompareSwap => take_if(old == compare),
            Self::Add => old.wrapping_add(data),
            Self::Subtract => old.wrapping_sub(data),
            Self::ReverseSubtract => data.wrapping_sub(old),
            Self::ClampedSubtract => old.saturating_sub(data),
            Self::ConditionalSubtract => old.checked_sub(data).unwrap_or(old),
            Self::SignedMin => take_if(signed(data) < signed(old)),
            Self::UnsignedMin => old.min(data),
            Self::SignedMax => take_if(signed(data) > signed(old)),
            Self::UnsignedMax => old.max(data),
            Self::And => old & data,
            Self::Or => old | data,
            Self::Xor => old ^ data,
            Self::MaskOr => old & !compare | data,
            Self::Increment if old >= data => 0,
            Self::Increment => old + 1,
            Self::Decrement if old == 0 || old > data => data,
            Self::Decrement => old - 1,
            Self::FloatAdd => add(precision, old, data),
            Self::FloatMin | Self::FloatMax if real(data).is_nan() => old,
            Self::FloatMin | Self::FloatMax if real(old).is_nan() => data,
            Self::FloatMin => take_if(real(data).total_cmp(&real(old)).is_lt()),
            Self::FloatMax => take_if(real(data).total_cmp(&real(old)).is_gt()),
            Self::FloatCompareSwap => take_if(real(old) == real(compare)),
            Self::OrderedAdd if old as u32 == data as u32 => {
                old.wrapping_add(data >> 32 << 32) >> 32 << 32 | old.wrapping_add(1) & 0xfff
            }
            Self::OrderedAdd => old,
            Self::PackedHalfAdd => {
                add(Precision::Half, old, data) | add(Precision::Half, old >> 16, data >> 16) << 16
            }
        };
        new & u64::MAX >> unused
    }
}

fn add(precision: Precision, a: u64, b: u64) -> u64 {
    let rounding = Rounding::NearestEven;
    Unrounded::sum(precision.widen(a), precision.widen(b), rounding).round(precision, rounding)
}
