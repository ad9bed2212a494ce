//! The instructions that carry out one transfer, a pair of them, or a swap.

use std::ops::RangeInclusive;

use lanefold_ir::{Bank, Def, Inst, MaskOp, Operand, Reg, RegClass};
use lanefold_isa::Opcode::{self, *};
use lanefold_isa::{Feature, Isa};

use super::transfer::{Part, Source, Transfer, reg_def, reg_operand};

/// The integers that cost no literal.
const INLINE_INTEGERS: RangeInclusive<i64> = -16..=64;

/// Writes moves, and records whether they have clobbered SCC.
pub(super) struct MoveEmitter<'a> {
    pub(super) isa: Isa,
    pub(super) out: &'a mut Vec<Inst>,
    pub(super) wrote_scc: bool,
}

impl MoveEmitter<'_> {
    /// Carries out `transfer`. It reads its own register only if [`works_in_place`] allows it.
    /// It may overwrite `scratch`: a VGPR on the way to an accumulator, else an SGPR.
    pub(super) fn transfer(&mut self, transfer: &Transfer, scratch: Reg) {
        let to = transfer.to;
        match transfer.parts[..] {
            [part] if transfer.bank == Bank::Accumulator => {
                self.write_accumulator(to, part, scratch)
            }
            [part] => self.extract(to, part),
            [low, high] if can_permute(self.isa, transfer) => self.permute(to, low, high, scratch),
            ref parts if to.is_vgpr() => self.pack_in_vgpr(to, parts, scratch),
            ref parts => self.pack_in_sgpr(to, parts, scratch),
        }
    }

    /// Carries out two transfers with one instruction, if there is one that does.
    pub(super) fn pair(&mut self, low: &Transfer, high: &Transfer) -> bool {
        let Some(source) = pair_source(low, high) else { return false };
        let is_aligned =
            |it: Operand| it.reg_range().is_none_or(|it| it.is_aligned_on(self.isa.target()));
        if !low.to.is_vgpr() {
            self.push(s_mov_b64, reg_def(low.to, 2), &[source]);
        } else if self.isa.has(v_mov_b64)
            && is_aligned(source)
            && is_aligned(reg_operand(low.to, 2))
        {
            self.push(v_mov_b64, reg_def(low.to, 2), &[source]);
        } else if self.isa.target().has(Feature::FastShift64) {
            self.push(v_lshrrev_b64, reg_def(low.to, 2), &[Operand::constant(0), source]);
        } else {
            return false;
        }
        true
    }

    /// Exchanges two runs of `size` registers. For scalar ones that overwrites SCC.
    pub(super) fn swap(&mut self, a: Reg, b: Reg, size: u32) {
        if a.is_vgpr() && self.isa.has(v_swap_b32) {
            let (defs, operands) =
                ([reg_def(a, 1), reg_def(b, 1)], [reg_operand(b, 1), reg_operand(a, 1)]);
            return self.out.push(Inst::new(v_swap_b32, &defs, &operands));
        }
        for to in [a, b, a] {
            let (def, operands) = (reg_def(to, size), [reg_operand(a, size), reg_operand(b, size)]);
            match size {
                _ if a.is_vgpr() => self.push(v_xor_b32, def, &operands),
                1 => self.push_with_scc(s_xor_b32, def, &operands),
                _ => self.push_with_scc(s_xor_b64, def, &operands),
            }
        }
    }

    /// Swaps the active lanes with the inactive ones.
    pub(super) fn invert_exec(&mut self) {
        let wave = self.isa.wave();
        let exec = Def::register(Reg::EXEC, RegClass::lane_mask(wave));
        self.push_with_scc(MaskOp::Not.opcode(wave), exec, &[exec.operand()]);
    }

    /// Brings `part` to the low end of `to`.
    pub(super) fn extract(&mut self, to: Reg, part: Part) {
        let (def, source) = (reg_def(to, 1), part.operand());
        let shift = Operand::constant(part.offset() * 8);
        match (to.is_vgpr(), part.offset()) {
            _ if source.class().bank() == Bank::Accumulator => {
                self.push(v_accvgpr_read_b32, def, &[source])
            }
            (true, 0) => self.push(v_mov_b32, def, &[source]),
            (true, _) => self.push(v_lshrrev_b32, def, &[shift, source]),
            (false, 0) if is_vgpr(part) => self.push(v_readfirstlane_b32, def, &[source]),
            (false, 0) => self.push(s_mov_b32, def, &[source]),
            (false, _) => {
                let source = self.in_sgpr(source, to);
                self.push_with_scc(s_lshr_b32, def, &[source, shift]);
            }
        }
    }

    /// The first accelerator writes one only from a VGPR or an inline constant.
    fn write_accumulator(&mut self, to: Reg, part: Part, scratch: Reg) {
        let (def, source) = (reg_def(to, 1), part.operand());
        match source.class().bank() {
            Bank::Accumulator if self.isa.has(v_accvgpr_mov_b32) => {
                self.push(v_accvgpr_mov_b32, def, &[source])
            }
            _ if is_vgpr(part)
                || source.bits().is_some_and(|bits| is_inline(bits as i32 as i64)) =>
            {
                self.push(v_accvgpr_write_b32, def, &[source]);
            }
            _ => {
                self.extract(scratch, part);
                self.push(v_accvgpr_write_b32, def, &[reg_operand(scratch, 1)]);
            }
        }
    }

    fn permute(&mut self, to: Reg, low: Part, high: Part, scratch: Reg) {
        // Selects 0 to 3 name the bytes of the second source, and 4 to 7 those of the first.
        let select = |byte: u32| match byte.checked_sub(low.bytes) {
            None => low.offset() + byte,
            Some(byte) => 4 + high.offset() + byte.min(high.bytes - 1),
        };
        let mut selects = Operand::constant((0..4).map(|byte| select(byte) << (byte * 8)).sum());
        if !self.isa.target().has(Feature::Vop3Literal) {
            selects = self.constant_in_sgpr(scratch, selects);
        }
        self.push(v_perm_b32, reg_def(to, 1), &[high.operand(), low.operand(), selects]);
    }

    /// Shifts the parts in from the top, one after the other, which every generation can do.
    fn pack_in_vgpr(&mut self, to: Reg, parts: &[Part], scratch: Reg) {
        let mut bytes_left = 4;
        for (index, part) in parts.iter().enumerate() {
            let mut source = part.operand();
            let literal = source.bits().is_some_and(|bits| !is_inline(bits as i32 as i64));
            if literal && !self.isa.target().has(Feature::Vop3Literal) {
                source = self.constant_in_sgpr(scratch, source);
            }
            let bytes = if index + 1 == parts.len() { bytes_left } else { part.bytes };
            bytes_left -= bytes;
            let below = if index == 0 { source } else { reg_operand(to, 1) };
            let shift = Operand::constant((part.offset() + bytes) % 4);
            self.push(v_alignbyte_b32, reg_def(to, 1), &[source, below, shift]);
        }
    }

    fn pack_in_sgpr(&mut self, to: Reg, parts: &[Part], scratch: Reg) {
        let def = reg_def(to, 1);
        if let [low @ Part { bytes: 2, .. }, high] = *parts
            && self.isa.has(s_pack_ll_b32_b16)
            && low.offset() == 0
            && !is_vgpr(low)
        {
            let high = self.in_sgpr(high.operand(), scratch);
            return self.push(s_pack_ll_b32_b16, def, &[low.operand(), high]);
        }
        let mut bytes_left = 4;
        for (index, part) in parts.iter().enumerate() {
            let bytes = if index + 1 == parts.len() { bytes_left } else { part.bytes };
            bytes_left -= bytes;
            let source = self.in_sgpr(part.operand(), scratch);
            let up = Operand::constant(32 - (part.offset() + bytes) * 8);
            if index == 0 {
                self.push_with_scc(s_lshl_b32, def, &[source, up]);
            } else {
                self.push_with_scc(s_lshl_b32, reg_def(scratch, 1), &[source, up]);
                self.push_with_scc(
                    s_lshr_b32,
                    def,
                    &[reg_operand(to, 1), Operand::constant(bytes * 8)],
                );
                self.push_with_scc(s_or_b32, def, &[reg_operand(to, 1), reg_operand(scratch, 1)]);
            }
        }
    }

    /// `source` as the scalar unit can read it: through `temporary` if it is a VGPR.
    fn in_sgpr(&mut self, source: Operand, temporary: Reg) -> Operand {
        if source.class().is_scalar() {
            return source;
        }
        self.push(v_readfirstlane_b32, reg_def(temporary, 1), &[source]);
        reg_operand(temporary, 1)
    }

    fn constant_in_sgpr(&mut self, sgpr: Reg, constant: Operand) -> Operand {
        self.push(s_mov_b32, reg_def(sgpr, 1), &[constant]);
        reg_operand(sgpr, 1)
    }

    fn push(&mut self, opcode: Opcode, def: Def, operands: &[Operand]) {
        self.out.push(Inst::new(opcode, &[def], operands));
    }

    fn push_with_scc(&mut self, opcode: Opcode, def: Def, operands: &[Operand]) {
        self.wrote_scc = true;
        self.out.push(Inst::new(opcode, &[def, Def::SCC], operands));
    }
}

/// Whether `transfer` comes out right even if it reads the register that it writes.
pub(super) fn works_in_place(isa: Isa, transfer: &Transfer) -> bool {
    can_permute(isa, transfer)
        || transfer.parts[1..].iter().all(|part| part.register() != Some(transfer.to))
}

/// The 64-bit operand that feeds two transfers to neighbouring registers, if there is one.
pub(super) fn pair_source(low: &Transfer, high: &Transfer) -> Option<Operand> {
    let starts_pair = |reg: Reg| match reg.bank() {
        Bank::Scalar => reg.number().is_multiple_of(2) && reg != Reg::M0,
        bank => bank == Bank::Vector,
    };
    if high.to != low.to.plus(1) || !starts_pair(low.to) {
        return None;
    }
    match (low.move_source()?, high.move_source()?) {
        (Source::Register(first), Source::Register(second)) => {
            let readable = low.to.is_vgpr() || !first.is_vgpr();
            (second == first.plus(1) && starts_pair(first) && readable)
                .then(|| reg_operand(first, 2))
        }
        (Source::Constant(low), Source::Constant(high)) => {
            let bits = u64::from(high) << 32 | u64::from(low);
            Operand::constant64(bits).filter(|_| is_inline(bits as i64))
        }
        _ => None,
    }
}

fn can_permute(isa: Isa, transfer: &Transfer) -> bool {
    matches!(transfer.parts[..], [low, high] if is_vgpr(low) && is_vgpr(high))
        && transfer.to.is_vgpr()
        && isa.has(v_perm_b32)
}

fn is_vgpr(part: Part) -> bool {
    part.register().is_some_and(Reg::is_vgpr)
}

fn is_inline(integer: i64) -> bool {
    INLINE_INTEGERS.contains(&integer)
}
