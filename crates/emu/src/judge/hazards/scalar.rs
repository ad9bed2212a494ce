//! Scalar registers that the vector unit overwrites too soon, or that are read stale after it
//! has used them.

use lanefold_isa::{Counter, Isa, Opcode, Quirk, Unit, WaveSize};

use crate::fault::{Violation, check_hazard};
use crate::judge::info::{DepCtrWaits, Flags, InstructionInfo};
use crate::judge::registers::{EXEC, M0, SGPRS, VCC};

/// The rules of one generation, with their state.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum State {
    Interlocked,
    WriteAfterRead(WriteAfterRead),
    MaskWrite(StaleSgprs),
    ReadSgpr(StaleSgprs),
}

impl State {
    pub(super) fn new(isa: Isa) -> Self {
        let has = |quirk| isa.target().has(quirk);
        if has(Quirk::SmemToVectorWrite) || has(Quirk::VcmpxExecWar) {
            Self::WriteAfterRead(WriteAfterRead {
                read_by_smem: has(Quirk::SmemToVectorWrite).then_some(0),
                exec_read_by_salu: has(Quirk::VcmpxExecWar).then_some(false),
            })
        } else if has(Quirk::MaskWrite) && isa.wave() == WaveSize::Wave64 {
            Self::MaskWrite(StaleSgprs::default())
        } else if has(Quirk::ValuReadSgpr) {
            Self::ReadSgpr(StaleSgprs::default())
        } else {
            Self::Interlocked
        }
    }

    pub(super) fn observe(&mut self, it: &InstructionInfo) -> Result<(), Violation> {
        match self {
            Self::Interlocked => Ok(()),
            Self::WriteAfterRead(state) => state.smem(it).and_then(|()| state.exec(it)),
            Self::MaskWrite(state) => state.mask_write(it),
            Self::ReadSgpr(state) => state.read_sgpr(it),
        }
    }
}

/// Write-after-read hazards: on GFX10.1 a VALU write can overtake the scalar unit's read. Each
/// field serves one quirk.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct WriteAfterRead {
    read_by_smem: Option<u128>,
    exec_read_by_salu: Option<bool>,
}

impl WriteAfterRead {
    fn smem(&mut self, it: &InstructionInfo) -> Result<(), Violation> {
        let Some(read) = &mut self.read_by_smem else { return Ok(()) };
        if it.is(Flags::SMEM) {
            *read |= it.reads.scalar;
        } else if it.is(Flags::SALU) || it.waits_for_zero(Counter::Lgkm) {
            *read = 0;
        }
        let workaround = "put a scalar instruction before it, such as a move to null";
        check_hazard(
            it.is(Flags::VALU) && it.writes.scalar & *read != 0,
            "SMEMtoVectorWrite",
            workaround,
        )
    }

    fn exec(&mut self, it: &InstructionInfo) -> Result<(), Violation> {
        let Some(is_read) = &mut self.exec_read_by_salu else { return Ok(()) };
        if it.is(Flags::VALU) {
            let overtakes = *is_read && it.writes.scalar & EXEC != 0;
            check_hazard(overtakes, "VcmpxExecWAR", "wait for sa_sdst(0)")?;
            let reads_lane =
                matches!(it.opcode, Opcode::v_readlane_b32 | Opcode::v_readfirstlane_b32);
            *is_read &= it.writes.scalar == 0 || reads_lane;
        } else if it.is(Flags::SALU) {
            *is_read |= it.reads.scalar & EXEC != 0;
        } else if it.depctr_waits.contains(DepCtrWaits::SA_SDST) {
            *is_read = false;
        }
        Ok(())
    }
}

/// From GFX11 on the vector unit keeps copies of scalar registers, which a write does not reach
/// at once.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct StaleSgprs {
    /// The registers that it has copies of, by LLVM's account.
    copied: u128,
    /// The last lane mask, which by Mesa's account is the one that it has.
    last_mask: u128,
    /// Those of them that each ALU has overwritten.
    by_salu: u128,
    by_valu: u128,
}

impl StaleSgprs {
    fn mask_write(&mut self, it: &InstructionInfo) -> Result<(), Violation> {
        self.check(it, it.depctr_waits, "VALUMaskWrite")?;
        let has_scalar_source = it.reads.scalar & !EXEC != 0 || it.is(Flags::LITERAL);
        if it.is(Flags::VALU) && has_scalar_source || it.depctr_waits.contains(DepCtrWaits::SA_SDST)
        {
            self.last_mask = 0;
        }
        self.overwrite(it, self.copied | self.last_mask);
        self.copied = self.copied & !it.writes.scalar | it.lane_mask;
        self.last_mask |= it.lane_mask;
        Ok(())
    }

    fn read_sgpr(&mut self, it: &InstructionInfo) -> Result<(), Violation> {
        const EVEN: u128 = u128::MAX / 3;
        self.check(it, it.depctr_waits | implied_waits(it), "VALUReadSGPR")?;
        if it.is(Flags::VALU) {
            let read = it.reads.scalar & !(EXEC | M0);
            self.copied |= ((read | read >> 1) & EVEN) * 0b11;
        }
        self.overwrite(it, self.copied);
        Ok(())
    }

    fn overwrite(&mut self, it: &InstructionInfo, copied: u128) {
        if it.is(Flags::SALU) {
            self.by_salu |= it.writes.scalar & copied;
        } else if it.is(Flags::VALU) {
            self.by_valu |= it.writes.scalar & copied;
        }
    }

    fn check(
        &mut self,
        it: &InstructionInfo,
        waits: DepCtrWaits,
        name: &'static str,
    ) -> Result<(), Violation> {
        if self.by_salu | self.by_valu == 0 {
            return Ok(());
        }
        if waits.contains(DepCtrWaits::SA_SDST) {
            self.by_salu = 0;
        }
        if waits.contains(DepCtrWaits::VA_SDST) {
            self.by_valu &= VCC;
        }
        if waits.contains(DepCtrWaits::VA_VCC) {
            self.by_valu &= !VCC;
        }
        let read_by = |units| if it.is(units) { it.reads.scalar } else { 0 };
        check_hazard(
            read_by(Flags::SALU | Flags::VALU) & self.by_salu != 0,
            name,
            "wait for sa_sdst(0)",
        )?;
        check_hazard(
            read_by(Flags::VALU) & self.by_valu & SGPRS != 0,
            name,
            "wait for va_sdst(0)",
        )?;
        check_hazard(read_by(Flags::VALU) & self.by_valu & VCC != 0, name, "wait for va_vcc(0)")
    }
}

/// What GFX12 waits for implicitly.
fn implied_waits(it: &InstructionInfo) -> DepCtrWaits {
    let mut waits = DepCtrWaits::empty();
    if it.is(Flags::SALU) {
        waits.set(DepCtrWaits::VA_SDST, it.reads.scalar & SGPRS != 0);
        waits.set(DepCtrWaits::VA_VCC, it.reads.scalar & VCC != 0);
    } else if matches!(it.opcode.unit(), Unit::ScalarMemory | Unit::Buffer | Unit::Image) {
        waits = DepCtrWaits::SA_SDST | DepCtrWaits::VA_SDST | DepCtrWaits::VA_VCC;
    }
    waits
}
