//! The contract between a register allocator and the passes that lower its pseudo-instructions.
//!
//! Copies and spills become hardware instructions after allocation, and may then need registers
//! that they do not name. An allocator leaves what is stated here, and a lowering takes no more.

use lanefold_isa::{Feature, Isa, Opcode, Target};

use crate::class::RegClass;
use crate::inst::Inst;
use crate::op::Pseudo;
use crate::operand::Def;

/// The scratch registers of pseudo-instructions. They lie above all that the function's
/// [`Resources`](crate::Resources) count.
impl Pseudo {
    /// The SGPRs that a copy, collect, split or extract may overwrite: one to keep SCC in, and one
    /// to break a cycle or to pack a register. A scalar spill that passes through scratch memory
    /// may keep exec in them.
    ///
    /// These take no scratch VGPR, provided that [early clobber](Inst::is_early_clobber_copy) is
    /// respected.
    pub const COPY_SCRATCH_SGPRS: u32 = 2;

    /// The VGPRs that copies and spills may overwrite in a function that has accumulators: one to
    /// break a cycle, and one to pass through.
    pub const ACCUMULATOR_SCRATCH_VGPRS: u32 = 2;

    /// The SGPRs that address scratch memory, in a function that spills to it. Buffer instructions
    /// need an aligned descriptor and a register for large offsets. Scratch instructions need
    /// that register, and on some targets a zero.
    pub fn spill_address_sgprs(target: Target) -> u32 {
        if target.has(Feature::GlobalAndScratch) { 2 } else { 6 }
    }
}

impl Inst {
    /// Whether it is a collect, split or extract whose defs are [early
    /// clobber](Def::early_clobber), marked or not: it builds a register from sub-dword pieces, and
    /// `isa` has no one instruction for that.
    ///
    /// If a def overlaps an operand all the same, the result is still right, but may take scratch
    /// VGPRs and more than [`Pseudo::COPY_SCRATCH_SGPRS`].
    pub fn is_early_clobber_copy(&self, isa: Isa) -> bool {
        let (defs, operands) = (self.defs(), self.operands());
        match self.pseudo() {
            Some(Pseudo::Collect) => {
                let is_one_vgpr = |class: RegClass| !class.is_scalar() && class.registers() == 1;
                let is_one_permute = operands.len() == 2
                    && is_one_vgpr(defs[0].class())
                    && operands.iter().all(|it| it.value().is_some() && is_one_vgpr(it.class()))
                    && isa.has(Opcode::v_perm_b32);
                !is_one_permute && operands.iter().any(|operand| operand.class().is_subdword())
            }
            Some(Pseudo::Split) => straddles_registers(0, defs),
            Some(Pseudo::Extract) => {
                straddles_registers(operands[1].bits().unwrap_or(0) as u32, defs)
            }
            _ => false,
        }
    }
}

/// Whether one of `defs`, laid end to end from byte `start`, begins inside a register and crosses
/// into the next.
fn straddles_registers(mut start: u32, defs: &[Def]) -> bool {
    defs.iter().map(|def| def.class().bytes()).any(|bytes| {
        let offset = start % 4;
        start += bytes;
        offset != 0 && offset + bytes > 4
    })
}
