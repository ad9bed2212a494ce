//! Translates a scalar instruction to one micro-operation.

use super::{ExecRule, Scalar, SccRule};
use crate::alu::{DataType, Semantics};
use crate::execute::micro_op::MicroOp;
use crate::execute::source::SubdwordSel;
use crate::operand::Value;
use crate::wave::special;

/// A kernel: from two sources and SCC to a result and a flag.
trait Kernel: Fn(u64, u64, bool) -> (u64, bool) + Send + Sync + 'static {}

impl<F: Fn(u64, u64, bool) -> (u64, bool) + Send + Sync + 'static> Kernel for F {}

impl Scalar {
    /// The instruction as a micro-operation, if it has a kernel.
    pub(crate) fn translate(&self) -> Option<MicroOp> {
        let (name, [kind, ..]) = (self.operation.name, self.operation.sources);
        match self.operation.semantics {
            _ if kind.precision().is_some() || self.operation.clamp => None,
            Semantics::Compare(predicate) if kind.is_signed() => {
                self.run(move |a, b, _| (0, predicate.select(a as i32, b as i32)))
            }
            Semantics::Compare(predicate) => self.run(move |a, b, _| (0, predicate.select(a, b))),
            Semantics::Integer(_) => self.logic(name, kind).or_else(|| self.arithmetic(name, kind)),
            _ => None,
        }
    }

    fn logic(&self, name: &str, kind: DataType) -> Option<MicroOp> {
        let count = u64::from(kind.bits() - 1);
        match name {
            "mov" | "movk" => self.map(|a, _| a),
            "cselect" => self.run(|a, b, scc| (if scc { a } else { b }, false)),
            "and" => self.map(|a, b| a & b),
            "or" => self.map(|a, b| a | b),
            "xor" => self.map(|a, b| a ^ b),
            "andn1" => self.map(|a, b| !a & b),
            "andn2" => self.map(|a, b| a & !b),
            "orn2" => self.map(|a, b| a | !b),
            "not" => self.map(|a, _| !a),
            "wqm" => self.map(|a, _| ((a | a >> 1 | a >> 2 | a >> 3) & (u64::MAX / 0xf)) * 0xf),
            "lshl" => self.map(move |a, b| a << (b & count)),
            "lshr" => self.map(move |a, b| a >> (b & count)),
            "bitcmp1" => self.map(move |a, b| a >> (b & count) & 1),
            "bfe" if !kind.is_signed() => self
                .map(move |a, b| a >> (b & count) & !u64::MAX.unbounded_shl(b as u32 >> 16 & 0x7f)),
            _ => None,
        }
    }

    fn arithmetic(&self, name: &str, kind: DataType) -> Option<MicroOp> {
        let with_carry = |sum: u64| (sum, sum > u32::MAX.into());
        let with_overflow = |(sum, overflows): (i32, bool)| (sum as u64, overflows);
        match (name, kind) {
            ("add", DataType::U32) => self.run(move |a, b, _| with_carry(a + b)),
            ("addc", DataType::U32) => {
                self.run(move |a, b, scc| with_carry(a + b + u64::from(scc)))
            }
            ("sub", DataType::U32) => self.run(move |a, b, _| with_carry(a.wrapping_sub(b))),
            ("add" | "addk", DataType::I32) => {
                self.run(move |a, b, _| with_overflow((a as i32).overflowing_add(b as i32)))
            }
            ("sub", DataType::I32) => {
                self.run(move |a, b, _| with_overflow((a as i32).overflowing_sub(b as i32)))
            }
            ("lshl1_add" | "lshl2_add" | "lshl3_add" | "lshl4_add", _) => {
                let shift = name.as_bytes()["lshl".len()] - b'0';
                self.run(move |a, b, _| with_carry((a << shift) + b))
            }
            ("mul" | "mulk", _) => self.map(u64::wrapping_mul),
            ("mul_hi", DataType::U32) => self.map(|a, b| (a * b) >> u32::BITS),
            ("min", DataType::U32) => self.map(u64::min),
            ("max", DataType::U32) => self.map(u64::max),
            _ => None,
        }
    }

    fn map(&self, kernel: impl Fn(u64, u64) -> u64 + Send + Sync + 'static) -> Option<MicroOp> {
        self.run(move |a, b, _| (kernel(a, b), false))
    }

    fn run(&self, kernel: impl Kernel) -> Option<MicroOp> {
        // A constant is ored into registers that hold zero, which saves a branch.
        let source = |index: usize| {
            let source = &self.sources[index];
            let is_plain =
                source.part == SubdwordSel::DWORD && source.abs_mask | source.neg_mask == 0;
            let mask = if source.wide { u64::MAX } else { u32::MAX.into() };
            match source.value {
                Value::Scalar(sgpr) if is_plain => Some((sgpr, mask, 0)),
                Value::Constant(bits) if is_plain => Some((special::ZERO, 0, bits & mask)),
                _ => None,
            }
        };
        let (sources, writes, mask) =
            ([source(0)?, source(1)?], self.writes, self.operation.result.mask());
        Some(if self.sources[..2].iter().any(|source| source.wide) {
            Box::new(move |wave| {
                let [a, b] =
                    sources.map(|(sgpr, mask, constant)| wave.pair(sgpr) & mask | constant);
                let (result, flag) = kernel(a, b, wave.scc);
                writes.apply(wave, result & mask, flag, b);
            })
        } else if !writes.wide
            && writes.exec == ExecRule::Unchanged
            && writes.scc != SccRule::ChoseFirst
        {
            // Most instructions are of this kind, which needs no branch.
            let [keeps, tests, flags] =
                [SccRule::Unchanged, SccRule::NonZero, SccRule::Flag].map(|it| it == writes.scc);
            let (sources, mask) =
                (sources.map(|(sgpr, _, constant)| (sgpr, constant as u32)), mask as u32);
            Box::new(move |wave| {
                let [a, b] = sources.map(|(sgpr, constant)| u64::from(wave.sgprs[sgpr] | constant));
                let (result, flag) = kernel(a, b, wave.scc);
                wave.sgprs[writes.destination] = result as u32 & mask;
                wave.sgprs[special::NULL] = 0;
                wave.scc = keeps & wave.scc | tests & (result as u32 & mask != 0) | flags & flag;
            })
        } else {
            Box::new(move |wave| {
                let [a, b] = sources
                    .map(|(sgpr, _, constant)| u64::from(wave.sgprs[sgpr] | constant as u32));
                let (result, flag) = kernel(a, b, wave.scc);
                writes.apply(wave, result & mask, flag, b);
            })
        })
    }
}
