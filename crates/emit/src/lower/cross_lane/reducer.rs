//! The instructions and the identity of each reduction operation, at each size.

use lanefold_ir::{Def, Detail, Inst, Operand, ReduceOp, RegRange, Scan};
use lanefold_isa::{Feature, Opcode, Target};

use crate::lower::writer::{Writer, dword};

#[derive(Clone, Copy)]
enum Lowering {
    /// One instruction of one word, which can take DPP.
    Vop2(Opcode),
    /// The same, but it also writes a carry.
    Vop2WithCarry(Opcode),
    /// One longer instruction.
    Vop3(Opcode),
    /// One instruction for each register.
    Bitwise(Opcode),
    /// Takes the other value where this comparison of it with the total holds.
    CompareAndSelect(Opcode),
    Add64,
    Multiply64,
}

#[derive(Clone, Copy)]
pub(super) struct Reducer {
    lowering: Lowering,
    op: ReduceOp,
    bits: u32,
    identity: u64,
    vcc: RegRange,
    adds_without_carry: bool,
}

impl Reducer {
    pub(super) fn new(scan: Scan, vcc: RegRange, target: Target) -> Option<Self> {
        use {Lowering::*, Opcode::*, ReduceOp::*};
        let bits = u32::from(scan.bytes) * 8;
        let size = [8, 16, 32, 64].iter().position(|&size| size == bits)?;
        let adds_without_carry = target.has(Feature::CarrylessAdd);
        let ones = u64::MAX >> (u64::BITS - bits);
        let integer = |narrow, wide| Some(if bits == 64 { wide } else { narrow });
        let float = |half, single, double| {
            [None, Some(Vop2(half)), Some(Vop2(single)), Some(Vop3(double))][size]
        };
        let one = [0, 0x3c00, 1f32.to_bits().into(), 1f64.to_bits()][size];
        let infinity = [0, 0x7c00, f32::INFINITY.to_bits().into(), f64::INFINITY.to_bits()][size];
        let sign = 1 << (bits - 1);
        let (lowering, identity) = match scan.combine {
            IAdd if adds_without_carry => (integer(Vop2(v_add_nc_u32), Add64), 0),
            IAdd => (integer(Vop2WithCarry(v_add_co_u32), Add64), 0),
            IMul if bits < 32 => (Some(Vop2(v_mul_u32_u24)), 1),
            IMul => (integer(Vop3(v_mul_lo_u32), Multiply64), 1),
            SMin => (integer(Vop2(v_min_i32), CompareAndSelect(v_cmp_lt_i64)), ones >> 1),
            UMin => (integer(Vop2(v_min_u32), CompareAndSelect(v_cmp_lt_u64)), ones),
            SMax => (integer(Vop2(v_max_i32), CompareAndSelect(v_cmp_gt_i64)), !(ones >> 1)),
            UMax => (integer(Vop2(v_max_u32), CompareAndSelect(v_cmp_gt_u64)), 0),
            And => (integer(Vop2(v_and_b32), Bitwise(v_and_b32)), u64::MAX),
            Or => (integer(Vop2(v_or_b32), Bitwise(v_or_b32)), 0),
            Xor => (integer(Vop2(v_xor_b32), Bitwise(v_xor_b32)), 0),
            FAdd => (float(v_add_f16, v_add_f32, v_add_f64), 0),
            FMul => (float(v_mul_f16, v_mul_f32, v_mul_f64), one),
            FMin => (float(v_min_f16, v_min_f32, v_min_f64), infinity),
            FMax => (float(v_max_f16, v_max_f32, v_max_f64), sign | infinity),
            _ => return None,
        };
        Some(Self {
            lowering: lowering?,
            op: scan.combine,
            bits,
            identity,
            vcc,
            adds_without_carry,
        })
    }

    /// One register of the identity.
    pub(super) fn identity(self, index: u32) -> Operand {
        Operand::constant((self.identity >> (index * u32::BITS)) as u32)
    }

    /// Whether [`apply`](Self::apply) can take DPP.
    pub(super) fn takes_dpp(self) -> bool {
        matches!(self.lowering, Lowering::Vop2(_) | Lowering::Vop2WithCarry(_))
    }

    /// Small integers are combined as 32-bit ones. Only their order depends on the upper bits.
    pub(super) fn extend(self, out: &mut Writer, total: RegRange) {
        let opcode = match self.op {
            _ if self.bits >= u32::BITS => return,
            ReduceOp::SMin | ReduceOp::SMax => Opcode::v_bfe_i32,
            ReduceOp::UMin | ReduceOp::UMax => Opcode::v_bfe_u32,
            _ => return,
        };
        out.op(
            opcode,
            &[total.into()],
            &[total.into(), Operand::constant(0), Operand::constant(self.bits)],
        );
    }

    /// Combines `other` into `total`. A 64-bit `other` may be destroyed.
    pub(super) fn apply(self, out: &mut Writer, total: RegRange, other: RegRange, detail: Detail) {
        use Opcode::*;
        let vcc = self.vcc;
        let halves = [0, 1].map(|index| (dword(total, index), dword(other, index)));
        let [(low, other_low), (high, other_high)] = halves;
        let sources = [other.into(), total.into()];
        match self.lowering {
            Lowering::Vop2(opcode) | Lowering::Vop3(opcode) => {
                out.push(&Inst::new(opcode, &[total.into()], &sources).with(detail))
            }
            Lowering::Vop2WithCarry(opcode) => {
                out.push(&Inst::new(opcode, &[total.into(), vcc.into()], &sources).with(detail))
            }
            Lowering::Bitwise(opcode) => halves
                .into_iter()
                .for_each(|(total, other)| binary(out, opcode, total, other, total)),
            Lowering::CompareAndSelect(comparison) => {
                binary(out, comparison, vcc, other, total);
                for (total, other) in halves {
                    out.op(
                        v_cndmask_b32,
                        &[total.into()],
                        &[total.into(), other.into(), vcc.into()],
                    );
                }
            }
            Lowering::Add64 => {
                out.op(v_add_co_u32, &[low.into(), vcc.into()], &[other_low.into(), low.into()]);
                out.op(
                    v_add_co_ci_u32,
                    &[high.into(), vcc.into()],
                    &[other_high.into(), high.into(), vcc.into()],
                );
            }
            Lowering::Multiply64 => {
                binary(out, v_mul_lo_u32, high, high, other_low);
                for (opcode, factor) in [(v_mul_lo_u32, other_high), (v_mul_hi_u32, other_low)] {
                    binary(out, opcode, other_high, low, factor);
                    self.add(out, high, other_high);
                }
                binary(out, v_mul_lo_u32, low, low, other_low);
            }
        }
    }

    fn add(self, out: &mut Writer, sum: RegRange, term: RegRange) {
        if self.adds_without_carry {
            binary(out, Opcode::v_add_nc_u32, sum, term, sum);
        } else {
            out.op(
                Opcode::v_add_co_u32,
                &[sum.into(), Def::from(self.vcc)],
                &[term.into(), sum.into()],
            );
        }
    }
}

fn binary(out: &mut Writer, opcode: Opcode, result: RegRange, first: RegRange, second: RegRange) {
    out.op(opcode, &[result.into()], &[first.into(), second.into()]);
}
