//! GFX10: the errata of RDNA 1, and the two of them that RDNA 2 kept.

use bitflags::bitflags;
use lanefold_isa::{Counter, Dependency, Isa, Opcode, Quirk, Register, Target, Unit};

use super::{HazardRecognizer, is_cmpx, is_permlane, resolves_cmpx_hazard};
use crate::dataflow::State;
use crate::registers::ScalarSet;
use crate::stream::{Actions, InstFlags, ItemRef, Stream, Wait, Workaround};

/// The length, in words, from which an NSA instruction counts as long.
const LONG_NSA_WORDS: u8 = 4;
/// The wait states between a float atomic and `s_denorm_mode`.
const DENORM_MODE_STATES: u8 = 3;

/// Whether the stream has an instruction that can meet a hazard of RDNA 2. Few do.
pub(super) fn may_have_rdna2_hazard(stream: &Stream) -> bool {
    (0..stream.items.len()).any(|index| {
        let item = &stream.items[index];
        item.word_count >= LONG_NSA_WORDS || item.opcode == Opcode::s_denorm_mode
    })
}

bitflags! {
    /// The first halves of hazards that have been seen, and not yet resolved.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    struct Seen: u8 {
        const CMPX = 1;
        /// A read of exec by anything but the vector ALU.
        const EXEC_READ = 1 << 1;
        const LDS = 1 << 2;
        const VMEM = 1 << 3;
        const LDS_THEN_BRANCH = 1 << 4;
        const VMEM_THEN_BRANCH = 1 << 5;
        const WRITE_LANE = 1 << 6;
        const SCALAR_EXEC_WRITE = 1 << 7;

        const MEMORY = Self::LDS.bits() | Self::VMEM.bits()
            | Self::LDS_THEN_BRANCH.bits() | Self::VMEM_THEN_BRANCH.bits();
        /// Those that affect only the very next instruction.
        const ADJACENT_ONLY = Self::WRITE_LANE.bits() | Self::SCALAR_EXEC_WRITE.bits();
    }
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct HazardState {
    seen: Seen,
    /// Scalar registers that vector memory and LDS instructions may have yet to read.
    read_by_vector_memory: ScalarSet,
    read_by_scalar_memory: ScalarSet,
}

impl State for HazardState {
    fn join(&mut self, other: &Self) -> bool {
        let before = self.clone();
        self.seen |= other.seen;
        self.read_by_vector_memory |= other.read_by_vector_memory;
        self.read_by_scalar_memory |= other.read_by_scalar_memory;
        *self != before
    }
}

impl HazardRecognizer for HazardState {
    #[inline]
    fn step(&mut self, inst: ItemRef, isa: Isa) -> Workaround {
        let (target, mut workaround) = (isa.target(), Workaround::NONE);
        if target.has(Quirk::VmemToScalarWrite) {
            self.vmem_to_scalar_write(inst, &mut workaround);
        }
        if target.has(Quirk::SmemToVectorWrite) {
            self.smem_to_vector_write(inst, &mut workaround);
        }
        if target.has(Quirk::VcmpxExecWar) {
            self.cmpx_exec_war(inst, &mut workaround);
        }
        if target.has(Quirk::VcmpxPermlane) {
            self.cmpx_permlane(inst, target, &mut workaround);
        }
        if target.has(Quirk::LdsBranchVmemWar) {
            self.lds_branch_vmem(inst, &mut workaround);
        }
        self.adjacent_hazards(inst, isa, &mut workaround);
        if inst.item.opcode == Opcode::s_denorm_mode && target.has(Quirk::FloatAtomicToDenormMode) {
            workaround.wait_states = DENORM_MODE_STATES;
        }
        workaround
    }
}

impl HazardState {
    /// [`Quirk::VmemToScalarWrite`].
    fn vmem_to_scalar_write(&mut self, inst: ItemRef, workaround: &mut Workaround) {
        let unit = inst.item.unit;
        if unit.is_vector_memory() || unit == Unit::Lds {
            self.read_by_vector_memory.extend(inst.reads);
            self.read_by_vector_memory.insert(Register::EXEC);
        } else if unit == Unit::VectorAlu {
            self.read_by_vector_memory.clear();
        } else if self.read_by_vector_memory.touches_any(inst.writes) {
            workaround.wait_for(Dependency::VmVsrc);
            self.read_by_vector_memory.clear();
        }
    }

    /// [`Quirk::SmemToVectorWrite`].
    fn smem_to_vector_write(&mut self, inst: ItemRef, workaround: &mut Workaround) {
        let writes_sgpr = || inst.writes.iter().any(|&written| written != Register::SCC);
        if inst.item.prefix.wait.get(Counter::Lgkm) == Some(0)
            || inst.item.unit == Unit::ScalarAlu && writes_sgpr()
        {
            self.read_by_scalar_memory.clear();
        }
        if inst.item.unit == Unit::ScalarMemory {
            self.read_by_scalar_memory.extend(inst.reads);
        } else if inst.is(InstFlags::VALU) && self.read_by_scalar_memory.touches_any(inst.writes) {
            workaround.actions |= Actions::S_MOV_NULL;
            self.read_by_scalar_memory.clear();
        }
    }

    /// [`Quirk::VcmpxExecWar`].
    fn cmpx_exec_war(&mut self, inst: ItemRef, workaround: &mut Workaround) {
        if !inst.is(InstFlags::VALU) {
            if inst.reads_exec() {
                self.seen |= Seen::EXEC_READ;
            }
            return;
        }
        if is_cmpx(inst) && self.seen.contains(Seen::EXEC_READ) {
            workaround.wait_for(Dependency::SaSdst);
        }
        let reads_lane =
            matches!(inst.item.opcode, Opcode::v_readlane_b32 | Opcode::v_readfirstlane_b32);
        if !reads_lane && inst.writes.iter().any(|written| !written.is_vector()) {
            self.seen -= Seen::EXEC_READ;
        }
    }

    /// [`Quirk::VcmpxPermlane`].
    fn cmpx_permlane(&mut self, inst: ItemRef, target: Target, workaround: &mut Workaround) {
        if self.seen.contains(Seen::CMPX) && is_permlane(inst.item.opcode) {
            workaround.actions |= Actions::V_MOV;
        }
        if inst.item.unit == Unit::VectorAlu && resolves_cmpx_hazard(inst, target) {
            self.seen.set(Seen::CMPX, is_cmpx(inst));
        }
    }

    /// [`Quirk::LdsBranchVmemWar`].
    fn lds_branch_vmem(&mut self, inst: ItemRef, workaround: &mut Workaround) {
        if inst.item.prefix.wait.get(Counter::Vs) == Some(0) {
            self.seen -= Seen::MEMORY;
        }
        let (access, hazard) = match inst.item.unit {
            Unit::Lds => (Seen::LDS, Seen::VMEM_THEN_BRANCH),
            unit if unit.is_vector_memory() => (Seen::VMEM, Seen::LDS_THEN_BRANCH),
            Unit::Branch => {
                for (access, after_branch) in
                    [(Seen::LDS, Seen::LDS_THEN_BRANCH), (Seen::VMEM, Seen::VMEM_THEN_BRANCH)]
                {
                    if self.seen.contains(access) {
                        self.seen |= after_branch;
                    }
                }
                return;
            }
            _ => return,
        };
        if self.seen.contains(hazard) {
            workaround.actions |= Actions::WAIT_VSCNT;
        }
        // An invalidation moves no data, so the access before it may still be under way.
        if self.seen.contains(hazard) || !inst.reads.is_empty() {
            self.seen -= Seen::MEMORY;
        }
        self.seen |= access;
    }

    /// The hazards between adjacent instructions, which anything between them resolves.
    fn adjacent_hazards(&mut self, inst: ItemRef, isa: Isa, workaround: &mut Workaround) {
        let is_long_nsa = inst.is(InstFlags::NSA) && inst.item.word_count >= LONG_NSA_WORDS;
        let follows = |seen, quirk: Quirk| self.seen.contains(seen) && isa.target().has(quirk);
        let clashes = is_long_nsa && follows(Seen::SCALAR_EXEC_WRITE, Quirk::ExecBeforeNsa)
            || inst.is(InstFlags::NSA) && follows(Seen::WRITE_LANE, Quirk::NsaAfterWriteLane);
        if clashes && *workaround == Workaround::NONE && inst.item.prefix.wait == Wait::NONE {
            workaround.wait_states = 1;
        }
        self.seen -= Seen::ADJACENT_ONLY;
        self.seen.set(Seen::WRITE_LANE, inst.item.opcode == Opcode::v_writelane_b32);
        self.seen.set(
            Seen::SCALAR_EXEC_WRITE,
            inst.is(InstFlags::WRITES_EXEC) && !inst.is(InstFlags::VALU),
        );
    }
}
