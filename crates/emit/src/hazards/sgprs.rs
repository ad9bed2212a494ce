//! The SGPR hazards of GFX11 and GFX12: a register that the vector ALU has read can be read stale.
//!
//! Both hazards take three steps. The vector ALU reads a register, which is then *tracked*. An ALU
//! overwrites it. And an ALU reads it again, which must first wait for that write.
//!
//! ```text
//! v_cndmask_b32 v0, v1, v2, s[0:1]
//! s_mov_b64 s[0:1], exec
//! s_waitcnt_depctr depctr_sa_sdst(0)
//! s_and_b64 exec, s[0:1], vcc
//! ```
//!
//! Under [`Quirk::MaskWrite`] only lane masks are tracked. LLVM says that this lasts until the
//! register is written, and Mesa until the vector ALU reads another scalar source, so here it lasts
//! until both have happened. Under [`Quirk::ValuReadSgpr`] any source is tracked, for ever.

use lanefold_isa::{DepCtr, Dependency, Isa, Quirk, Register, Unit, WaveSize};

use crate::registers::ScalarSet;
use crate::stream::{InstFlags, ItemRef, Workaround};

/// The general scalar registers, in tuples.
const ALL_SGPRS: [Register; 2] = [Register::sgprs(0, 53), Register::sgprs(53, 53)];

#[derive(Clone, Default, PartialEq)]
pub(super) struct SgprHazards {
    tracked: ScalarSet,
    /// The last lane mask, until the vector ALU reads another scalar source.
    cached: ScalarSet,
    /// Tracked registers that each ALU has since written.
    written_by_salu: ScalarSet,
    written_by_valu: ScalarSet,
}

impl SgprHazards {
    pub(super) fn join(&mut self, other: &Self) {
        self.tracked |= other.tracked;
        self.cached |= other.cached;
        self.written_by_salu |= other.written_by_salu;
        self.written_by_valu |= other.written_by_valu;
    }

    /// Adds the waits that the reads of an instruction need to `workaround`.
    #[inline]
    pub(super) fn check(&mut self, inst: ItemRef, isa: Isa, workaround: &mut Workaround) {
        if self.written_by_salu.is_empty() && self.written_by_valu.is_empty() {
            return;
        }
        if isa.target().has(Quirk::ValuReadSgpr) {
            self.apply(self.implicit_waits(inst));
        }
        // The memory units wait for what they read themselves.
        if inst.item.unit.is_vector_memory() || inst.item.unit == Unit::ScalarMemory {
            return;
        }
        for read in sgprs(inst.reads) {
            if self.written_by_salu.touches(read) {
                workaround.wait_for(Dependency::SaSdst);
            }
            if inst.is(InstFlags::VALU) && self.written_by_valu.touches(read) {
                workaround.wait_for(vector_write_of(read));
            }
        }
    }

    /// What GFX12 waits for of its own accord.
    fn implicit_waits(&self, inst: ItemRef) -> Workaround {
        use Dependency::*;
        let mut workaround = Workaround::NONE;
        match inst.item.unit {
            Unit::ScalarMemory | Unit::Buffer | Unit::Image => [SaSdst, VaSdst, VaVcc]
                .into_iter()
                .for_each(|dependency| workaround.wait_for(dependency)),
            Unit::ScalarAlu => sgprs(inst.reads)
                .filter(|&read| self.tracked.touches(read))
                .for_each(|read| workaround.wait_for(vector_write_of(read))),
            _ => {}
        }
        workaround
    }

    /// Lets a wait that must stand anyway also await the scalar results that are about done, so
    /// that their readers need none.
    pub(super) fn strengthen(&self, workaround: &mut Workaround) {
        use Dependency::*;
        let awaits_valu = [VaVdst, VaSdst, VaVcc].into_iter().any(|it| workaround.waits_for(it));
        if workaround.depctr != DepCtr::NONE && !self.written_by_salu.is_empty() {
            workaround.wait_for(SaSdst);
        }
        for registers in [Register::VCC].into_iter().chain(ALL_SGPRS) {
            if awaits_valu && self.written_by_valu.touches(registers) {
                workaround.wait_for(vector_write_of(registers));
            }
        }
    }

    pub(super) fn apply(&mut self, workaround: Workaround) {
        if workaround.waits_for(Dependency::SaSdst) {
            self.written_by_salu.clear();
        }
        if workaround.waits_for(Dependency::VaVcc) {
            self.written_by_valu.remove(Register::VCC);
        }
        if workaround.waits_for(Dependency::VaSdst) {
            ALL_SGPRS.into_iter().for_each(|registers| self.written_by_valu.remove(registers));
        }
    }

    #[inline]
    pub(super) fn record(&mut self, inst: ItemRef, isa: Isa) {
        if isa.target().has(Quirk::ValuReadSgpr) {
            // The hardware tracks aligned pairs.
            for read in sgprs(inst.reads).filter(|_| inst.is(InstFlags::VALU)) {
                self.tracked.insert(Register::from_code(read.code() & !1, read.count().max(2)));
            }
            self.record_writes(inst);
        } else if isa.target().has(Quirk::MaskWrite) && isa.wave() == WaveSize::Wave64 {
            if inst.is(InstFlags::VALU) && sgprs(inst.reads).next().is_some() {
                self.cached.clear();
            }
            self.record_writes(inst);
            sgprs(inst.writes).for_each(|written| self.tracked.remove(written));
            if let Some(&mask) = inst.reads.last().filter(|_| inst.is(InstFlags::READS_MASK))
                && is_sgpr(mask)
            {
                self.tracked.insert(mask);
                self.cached.insert(mask);
            }
        }
    }

    fn record_writes(&mut self, inst: ItemRef) {
        let pending = match inst.item.unit {
            Unit::ScalarAlu => &mut self.written_by_salu,
            Unit::VectorAlu => &mut self.written_by_valu,
            _ => return,
        };
        sgprs(inst.writes)
            .filter(|&written| self.tracked.touches(written) || self.cached.touches(written))
            .for_each(|written| pending.insert(written));
    }
}

/// The counter of the vector ALU's writes to a scalar register.
fn vector_write_of(register: Register) -> Dependency {
    if register.overlaps(Register::VCC) { Dependency::VaVcc } else { Dependency::VaSdst }
}

/// Whether a register is a general scalar register or vcc.
fn is_sgpr(register: Register) -> bool {
    register.code() <= Register::VCC_HI.code()
}

fn sgprs(registers: &[Register]) -> impl Iterator<Item = Register> {
    registers.iter().copied().filter(|&register| is_sgpr(register))
}
