//! The kernels of integer instructions. Sources shorter than 24 bits arrive extended to 32.

use crate::alu::{DataType, Operation, Semantics};
use crate::execute::micro_op::{Lane, Loop, MicroOp};
use crate::wave::special;

pub(super) fn kernel(operation: &Operation, registers: Loop) -> Option<MicroOp> {
    let (name, [kind, ..]) = (operation.name, operation.sources);
    match operation.semantics {
        Semantics::Compare(predicate) => Some(match (kind.bits(), kind.is_signed()) {
            (64, true) => registers.test::<u64>(move |x| predicate.select(x.a as i64, x.b as i64)),
            (64, false) => registers.test::<u64>(move |x| predicate.select(x.a, x.b)),
            (_, is_signed) => {
                let sign = u32::from(!is_signed) << 31;
                registers.compare(predicate.of_integers(), move |bits| (bits ^ sign).cast_signed())
            }
        }),
        _ if operation.result.bits() == 64 => wide(name, operation.result, registers),
        _ if name == "cndmask"
            || registers.flags_out != [special::NULL; 2]
            || name.contains("_co") =>
        {
            with_flags(name, registers)
        }
        Semantics::Bits(_) => parts(operation, registers),
        _ if kind.bits() == 24 => product_24(name, kind, registers),
        _ => arithmetic(name, kind, registers)
            .or_else(|| selection(name, kind, registers))
            .or_else(|| logic(name, registers))
            .or_else(|| shift(name, kind, registers)),
    }
}

fn with_flags(name: &str, registers: Loop) -> Option<MicroOp> {
    #[inline(always)]
    fn add(a: u32, b: u32, carry: bool) -> (u32, bool) {
        (a.wrapping_add(b).wrapping_add(carry.into()), (a > !b) | (a == !b) & carry)
    }
    #[inline(always)]
    fn subtract(a: u32, b: u32, borrow: bool) -> (u32, bool) {
        (a.wrapping_sub(b).wrapping_sub(borrow.into()), (a < b) | (a == b) & borrow)
    }
    Some(match name {
        "cndmask" => registers.run::<u32, 1, true>(|x| (if x.flag { x.b } else { x.a }, false)),
        "add_co" | "add_co_ci" => registers.run::<u32, 1, true>(|x| add(x.a, x.b, x.flag)),
        "sub_co" | "sub_co_ci" => registers.run::<u32, 1, true>(|x| subtract(x.a, x.b, x.flag)),
        "subrev_co" | "subrev_co_ci" => {
            registers.run::<u32, 1, true>(|x| subtract(x.b, x.a, x.flag))
        }
        _ => return None,
    })
}

fn arithmetic(name: &str, kind: DataType, registers: Loop) -> Option<MicroOp> {
    Some(match (name, kind) {
        ("mov" | "cvt", _) => registers.map(|x| x.a),
        ("add" | "add_nc", _) => registers.map(|x| x.a.wrapping_add(x.b)),
        ("sub" | "sub_nc", _) => registers.map(|x| x.a.wrapping_sub(x.b)),
        ("subrev" | "subrev_nc", _) => registers.map(|x| x.b.wrapping_sub(x.a)),
        ("add3", _) => registers.map(|x| x.a.wrapping_add(x.b).wrapping_add(x.c)),
        ("xad", _) => registers.map(|x| (x.a ^ x.b).wrapping_add(x.c)),
        ("mul_lo", _) => registers.map(|x| x.a.wrapping_mul(x.b)),
        ("mad" | "mad_legacy", _) => registers.map(|x| x.a.wrapping_mul(x.b).wrapping_add(x.c)),
        ("mul_hi", DataType::U32) => {
            registers.map(|x| ((u64::from(x.a) * u64::from(x.b)) >> 32) as u32)
        }
        ("mul_hi", DataType::I32) => {
            registers.map(|x| ((i64::from(x.a as i32) * i64::from(x.b as i32)) >> 32) as u32)
        }
        _ => return None,
    })
}

fn product_24(name: &str, kind: DataType, registers: Loop) -> Option<MicroOp> {
    let kept = if kind.is_signed() { u32::MAX } else { kind.mask() as u32 };
    let extend = move |bits: u32| ((bits << 8) as i32 >> 8) as u32 & kept;
    Some(match name {
        "mul" => registers.map(move |x| extend(x.a).wrapping_mul(extend(x.b))),
        "mad" => registers.map(move |x| extend(x.a).wrapping_mul(extend(x.b)).wrapping_add(x.c)),
        _ => return None,
    })
}

fn selection(name: &str, kind: DataType, registers: Loop) -> Option<MicroOp> {
    /// Flipping the sign bits orders signed numbers as unsigned ones.
    fn ordered(
        registers: Loop,
        sign: u32,
        pick: impl Fn(u32, u32, u32) -> u32 + Send + Sync + 'static,
    ) -> MicroOp {
        registers.map(move |x| pick(x.a ^ sign, x.b ^ sign, x.c ^ sign) ^ sign)
    }
    let sign = u32::from(kind.is_signed()) << 31;
    Some(match name {
        "min" => ordered(registers, sign, |a, b, _| a.min(b)),
        "max" => ordered(registers, sign, |a, b, _| a.max(b)),
        "min3" => ordered(registers, sign, |a, b, c| a.min(b).min(c)),
        "max3" => ordered(registers, sign, |a, b, c| a.max(b).max(c)),
        "med3" => ordered(registers, sign, |a, b, c| a.min(b).max(a.max(b).min(c))),
        "minmax" => ordered(registers, sign, |a, b, c| a.min(b).max(c)),
        "maxmin" => ordered(registers, sign, |a, b, c| a.max(b).min(c)),
        _ => return None,
    })
}

fn logic(name: &str, registers: Loop) -> Option<MicroOp> {
    Some(match name {
        "not" => registers.map(|x| !x.a),
        "and" => registers.map(|x| x.a & x.b),
        "or" => registers.map(|x| x.a | x.b),
        "xor" => registers.map(|x| x.a ^ x.b),
        "or3" => registers.map(|x| x.a | x.b | x.c),
        "xor3" => registers.map(|x| x.a ^ x.b ^ x.c),
        "and_or" => registers.map(|x| x.a & x.b | x.c),
        "bfi" => registers.map(|x| x.a & x.b | !x.a & x.c),
        "bcnt" => registers.map(|x| x.a.count_ones().wrapping_add(x.b)),
        "ffbl" => registers.map(|x| if x.a == 0 { u32::MAX } else { x.a.trailing_zeros() }),
        "perm" => registers.map(
            #[inline(always)]
            |x| permute(x, 0) | permute(x, 8) | permute(x, 16) | permute(x, 24),
        ),
        _ => return None,
    })
}

/// The byte of `v_perm_b32` that starts at bit `at`.
#[inline(always)]
fn permute(Lane { a, b, c, .. }: Lane<u32>, at: u32) -> u32 {
    let selector = (c >> at & 0xff) as i32;
    let byte = (if selector & 4 == 0 { b } else { a }) >> (8 * (selector & 3));
    let sign =
        (((if selector & 2 == 0 { b } else { a }) << (16 * (!selector & 1))) as i32 >> 31) as u32;
    let filled = if selector < 12 { sign } else { u32::from(selector > 12).wrapping_neg() };
    ((if selector < 8 { byte } else { filled }) & 0xff) << at
}

fn shift(name: &str, kind: DataType, registers: Loop) -> Option<MicroOp> {
    let field = |x: Lane<u32>| !u32::MAX.wrapping_shl(x.c);
    Some(match name {
        "lshlrev" => registers.map(|x| x.b.wrapping_shl(x.a)),
        "lshrrev" => registers.map(|x| x.b.wrapping_shr(x.a)),
        "ashrrev" => registers.map(|x| (x.b as i32).wrapping_shr(x.a) as u32),
        "lshl_add" => registers.map(|x| x.a.wrapping_shl(x.b).wrapping_add(x.c)),
        "lshl_or" => registers.map(|x| x.a.wrapping_shl(x.b) | x.c),
        "add_lshl" => registers.map(|x| x.a.wrapping_add(x.b).wrapping_shl(x.c)),
        "alignbit" => registers.map(|x| x.b.wrapping_shr(x.c) | (x.a << 1).wrapping_shl(!x.c)),
        "bfe" if kind.is_signed() => registers.map(move |x| {
            let bits = (x.a as i32).wrapping_shr(x.b) as u32 & field(x);
            bits.wrapping_sub((bits & 1_u32.wrapping_shl(x.c) >> 1) << 1)
        }),
        "bfe" => registers.map(move |x| x.a.wrapping_shr(x.b) & field(x)),
        _ => return None,
    })
}

/// Operations on the parts of a register, or of a lane mask.
fn parts(operation: &Operation, registers: Loop) -> Option<MicroOp> {
    let count_below = |first: u32| {
        registers.map(move |x| {
            let below = !u32::MAX.unbounded_shl(x.index.saturating_sub(first));
            (x.a & below).count_ones().wrapping_add(x.b)
        })
    };
    Some(match operation.name {
        "mbcnt_lo" => count_below(0),
        "mbcnt_hi" => count_below(32),
        "dot4" | "dot4c" => {
            let [a, b, _] = operation.sources.map(|kind| if kind.is_signed() { -1 } else { 0xff });
            let byte = |bits: u32, at: u32, kept: i32| (bits << at) as i32 >> 24 & kept;
            registers.map(
                #[inline(always)]
                move |x| {
                    let term = |at| byte(x.a, at, a) * byte(x.b, at, b);
                    x.c.wrapping_add_signed(term(0) + term(8) + term(16) + term(24))
                },
            )
        }
        _ => return None,
    })
}

fn wide(name: &str, kind: DataType, registers: Loop) -> Option<MicroOp> {
    Some(match (name, kind.is_signed()) {
        ("lshlrev", _) => registers.run::<u64, 2, false>(|x| (x.b.wrapping_shl(x.a as u32), false)),
        ("lshrrev", _) => registers.run::<u64, 2, false>(|x| (x.b.wrapping_shr(x.a as u32), false)),
        ("ashrrev", _) => registers
            .run::<u64, 2, false>(|x| ((x.b as i64).wrapping_shr(x.a as u32) as u64, false)),
        ("mad", false) => registers.run::<u64, 2, true>(|x| {
            let sum = (u64::from(x.a as u32) * u64::from(x.b as u32)).wrapping_add(x.c);
            (sum, sum < x.c)
        }),
        _ => return None,
    })
}
