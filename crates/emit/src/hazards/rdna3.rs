//! GFX11 and GFX12: results that are read too soon, and registers that are overwritten too soon.
//!
//! Nearly every workaround is a field of one `s_waitcnt_depctr`. A step therefore has three phases:
//! check each hazard for what it needs, apply the workaround to all of them, then record the
//! instruction.

use lanefold_isa::{Dependency, Feature, Isa, Quirk, Register, Unit, WaveSize};

use super::sgprs::SgprHazards;
use super::{HazardRecognizer, is_cmpx, is_permlane, resolves_cmpx_hazard};
use crate::dataflow::{self, State};
use crate::registers::{RegisterSet, overlaps_any};
use crate::stream::{Actions, InstFlags, ItemRef, Workaround};

/// A transcendental result is safe after this many vector instructions, or transcendental ones.
const TRANS_USE_VALUS: u8 = 6;
const TRANS_USE_TRANSCENDENTALS: u8 = 2;
/// Forwarding fails with fewer vector instructions than this between the two writes, and fewer
/// than this between the second and the read.
const FORWARDING_GAP: u8 = 3;
const FORWARDING_DELAY: u8 = 5;
/// Where many paths meet, results accumulate. Beyond this many, waiting is cheaper than tracking.
const MAX_RESULTS: usize = 48;

/// A recent write of vector registers by the vector ALU, and what has come since.
#[derive(Clone, Copy, PartialEq, Eq)]
struct VectorResult {
    registers: Register,
    is_transcendental: bool,
    valus: u8,
    transcendentals: u8,
    /// Scalar writes of exec; a run of them with no vector instruction between counts once.
    exec_writes: u8,
}

/// The state that is joined by a bitwise or.
#[derive(Clone, Default, PartialEq)]
struct HazardBits {
    after_cmpx: bool,
    /// Whether a vector instruction has come since the last scalar write of exec.
    valu_since_exec_write: bool,
    /// Vector registers that the vector ALU, and that memory instructions, may still be using.
    used_by_valu: RegisterSet,
    used_by_memory: RegisterSet,
    /// The result of the last vector instruction, if that was a matrix product.
    last_product: RegisterSet,
    sgprs: SgprHazards,
}

#[derive(Clone, Default)]
pub(super) struct HazardState {
    bits: HazardBits,
    vector_results: Vec<VectorResult>,
}

impl State for HazardState {
    fn join(&mut self, other: &Self) -> bool {
        let (bits, incoming) = (&mut self.bits, &other.bits);
        let old = bits.clone();
        bits.after_cmpx |= incoming.after_cmpx;
        bits.valu_since_exec_write |= incoming.valu_since_exec_write;
        bits.used_by_valu |= incoming.used_by_valu;
        bits.used_by_memory |= incoming.used_by_memory;
        bits.last_product |= incoming.last_product;
        bits.sgprs.join(&incoming.sgprs);
        (*bits != old)
            | dataflow::insert_all(
                &mut self.vector_results,
                &other.vector_results,
                VectorResult::eq,
            )
    }
}

impl HazardRecognizer for HazardState {
    #[inline]
    fn step(&mut self, inst: ItemRef, isa: Isa) -> Workaround {
        let (unit, mut workaround) = (inst.item.unit, Workaround::NONE);
        if inst.is(InstFlags::VALU) {
            self.check_valu(inst, isa, &mut workaround);
        } else if inst.is(InstFlags::PARAMETER_LOAD) {
            self.check_parameter_load(inst, isa, &mut workaround);
        } else if unit.is_vector_memory() || matches!(unit, Unit::Lds | Unit::Export) {
            // These wait for all vector results of their own accord.
            self.finish_vector_results();
        } else if self.vector_results.len() > MAX_RESULTS {
            workaround.wait_for(Dependency::VaVdst);
        }
        self.bits.sgprs.check(inst, isa, &mut workaround);
        if workaround != Workaround::NONE {
            self.bits.sgprs.strengthen(&mut workaround);
            self.apply(workaround, inst, isa);
        }
        if inst.is(InstFlags::VALU) {
            self.record_valu(inst, isa);
        } else {
            self.record_other(inst);
        }
        self.bits.sgprs.record(inst, isa);
        workaround
    }
}

fn has_partial_forwarding(isa: Isa) -> bool {
    isa.target().has(Quirk::PartialForwarding) && isa.wave() == WaveSize::Wave64
}

impl HazardState {
    #[inline]
    fn check_valu(&self, inst: ItemRef, isa: Isa, workaround: &mut Workaround) {
        if self.bits.after_cmpx && is_permlane(inst.item.opcode) {
            workaround.actions |= Actions::V_MOV;
        }
        if inst.is(InstFlags::MATRIX) && self.multiplies_last_product(inst) {
            workaround.actions |= Actions::V_NOP;
        }
        // The move that separates them writes a source anew, which could then straddle a write of
        // exec.
        let may_straddle = workaround.actions.contains(Actions::V_MOV)
            && self.vector_results.iter().any(|result| result.exec_writes > 0);
        if may_straddle || self.reads_vector_too_soon(inst, isa) {
            workaround.wait_for(Dependency::VaVdst);
        }
    }

    /// [`Quirk::MatrixResultUse`]. Only a dense product is sure to have an addend, which is exempt.
    fn multiplies_last_product(&self, inst: ItemRef) -> bool {
        let factors = inst.reads.get(..2).filter(|_| inst.item.opcode.matrix_shape().is_some());
        self.bits.last_product.touches_any(factors.unwrap_or(inst.reads))
    }

    /// [`Quirk::TransUse`] and [`Quirk::PartialForwarding`].
    fn reads_vector_too_soon(&self, inst: ItemRef, isa: Isa) -> bool {
        let sources =
            || self.vector_results.iter().filter(|it| overlaps_any(it.registers, inst.reads));
        let is_unwritten = |it: &VectorResult| {
            it.is_transcendental
                && it.valus < TRANS_USE_VALUS
                && it.transcendentals < TRANS_USE_TRANSCENDENTALS
        };
        let straddle = |first: &VectorResult, second: &VectorResult| {
            first.exec_writes > second.exec_writes
                && first.registers != second.registers
                && second.valus < FORWARDING_DELAY
                && (second.valus + 1..=second.valus + FORWARDING_GAP).contains(&first.valus)
        };
        sources().any(|first| {
            is_unwritten(first)
                || first.exec_writes > 0
                    && has_partial_forwarding(isa)
                    && sources().any(|second| straddle(first, second))
        })
    }

    /// [`Quirk::LdsDirectWar`].
    fn check_parameter_load(&self, inst: ItemRef, isa: Isa, workaround: &mut Workaround) {
        if !isa.target().has(Quirk::LdsDirectWar) {
            return;
        }
        if self.bits.used_by_valu.touches_any(inst.writes) {
            workaround.actions |= Actions::WAIT_VDST;
        }
        if self.bits.used_by_memory.touches_any(inst.writes) {
            match isa.target().has(Feature::SplitCounters) {
                true => workaround.actions |= Actions::WAIT_VSRC,
                false => workaround.wait_for(Dependency::VmVsrc),
            }
        }
    }

    fn apply(&mut self, workaround: Workaround, inst: ItemRef, isa: Isa) {
        if workaround.waits_for(Dependency::VaVdst) {
            self.finish_vector_results();
        } else if workaround.actions.contains(Actions::WAIT_VDST) {
            self.bits.used_by_valu.clear();
        }
        if workaround.waits_for(Dependency::VmVsrc)
            || workaround.actions.contains(Actions::WAIT_VSRC)
        {
            self.bits.used_by_memory.clear();
        }
        self.bits.sgprs.apply(workaround);
        if workaround.actions.contains(Actions::V_MOV) {
            let source = inst.reads.get(..1).unwrap_or_default();
            self.record_valu(ItemRef { reads: source, writes: source, ..inst }, isa);
        }
    }

    fn finish_vector_results(&mut self) {
        self.vector_results.clear();
        self.bits.used_by_valu.clear();
    }

    fn record_valu(&mut self, inst: ItemRef, isa: Isa) {
        let (target, bits) = (isa.target(), &mut self.bits);
        if resolves_cmpx_hazard(inst, target) {
            bits.after_cmpx = is_cmpx(inst) && target.has(Quirk::VcmpxPermlane);
        }
        bits.last_product.clear();
        if inst.is(InstFlags::MATRIX) && target.has(Quirk::MatrixResultUse) {
            bits.last_product.extend(inst.writes);
        }
        bits.valu_since_exec_write = true;
        bits.used_by_memory.clear();
        bits.used_by_valu.extend(inst.reads);
        bits.used_by_valu.extend(inst.writes);

        let is_transcendental = inst.is(InstFlags::TRANS) && target.has(Quirk::TransUse);
        self.vector_results.retain_mut(|result| {
            result.valus += 1;
            result.transcendentals += u8::from(is_transcendental);
            result.valus < FORWARDING_GAP + FORWARDING_DELAY
        });
        if is_transcendental || has_partial_forwarding(isa) {
            let fresh = |&registers| VectorResult {
                registers,
                is_transcendental,
                valus: 0,
                transcendentals: 0,
                exec_writes: 0,
            };
            self.vector_results.extend(inst.writes.iter().filter(|it| it.is_vector()).map(fresh));
        }
    }

    fn record_other(&mut self, inst: ItemRef) {
        match inst.item.unit {
            Unit::ScalarAlu if inst.is(InstFlags::WRITES_EXEC) => self.record_exec_write(),
            Unit::Export => self.bits.used_by_memory.clear(),
            unit if unit == Unit::Lds || unit.is_vector_memory() => {
                self.bits.used_by_memory.extend(inst.reads);
                self.bits.used_by_memory.extend(inst.writes);
            }
            _ => {}
        }
    }

    fn record_exec_write(&mut self) {
        if std::mem::take(&mut self.bits.valu_since_exec_write) {
            for result in &mut self.vector_results {
                result.exec_writes = (result.exec_writes + 1).min(result.valus + 1);
            }
        }
    }
}
