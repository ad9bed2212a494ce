//! GFX6 to GFX9: what needs [wait states](super::wait_states), and how many.

use lanefold_isa::{Opcode, Quirk, Register, Target, Unit};

use super::wait_states::HazardCause;
use crate::registers::overlaps_any;
use crate::stream::{InstFlags, ItemRef};

/// The largest store that reads all of its data at once, in registers.
const MAX_SAFE_STORE_DWORDS: u8 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    VectorWrite(Register),
    Interpolation(Register),
    Load(Register),
    ScalarWrite(Register),
    WideStore(Register),
    SetRegister,
    ScalarMemory { store: bool },
}

impl HazardCause for Cause {
    #[inline]
    fn find(inst: ItemRef, target: Target, mut record: impl FnMut(Self)) {
        for &written in inst.writes {
            match inst.item.unit {
                Unit::Interpolation if target.has(Quirk::InterpThenReadLane) => {
                    record(Self::Interpolation(written))
                }
                Unit::VectorAlu | Unit::Interpolation => record(Self::VectorWrite(written)),
                Unit::ScalarAlu
                    if written == Register::M0 || target.has(Quirk::SmemReadsSgprLate) =>
                {
                    record(Self::ScalarWrite(written));
                }
                _ if written.is_vector() && target.has(Quirk::LoadThenDpp) => {
                    record(Self::Load(written));
                }
                _ => {}
            }
        }
        if let Some(data) = inst.stored_data().filter(|data| data.count() > MAX_SAFE_STORE_DWORDS) {
            record(Self::WideStore(data));
        } else if inst.item.unit == Unit::ScalarMemory {
            record(Self::ScalarMemory { store: inst.is(InstFlags::STORE) });
        } else if sets_register(inst.item.opcode) {
            record(Self::SetRegister);
        }
    }
    fn max_wait_states(self) -> u8 {
        match self {
            Self::VectorWrite(register) if register.is_vector() => 2,
            Self::VectorWrite(_) => 5,
            Self::ScalarWrite(_) => 4,
            Self::SetRegister | Self::Load(_) => 2,
            Self::Interpolation(_) | Self::WideStore(_) | Self::ScalarMemory { .. } => 1,
        }
    }

    fn wait_states_before(self, inst: ItemRef, target: Target) -> u8 {
        use Opcode::*;
        let (opcode, unit) = (inst.item.opcode, inst.item.unit);
        let reads = |register| overlaps_any(register, inst.reads);
        let is_late_load = unit == Unit::ScalarMemory && target.has(Quirk::SmemReadsSgprLate);
        match self {
            Self::VectorWrite(written) if written.is_vector() => {
                // A lane that DPP leaves alone keeps the old result, so that is read too.
                2 * u8::from(
                    inst.is(InstFlags::DPP)
                        && (reads(written) || overlaps_any(written, inst.writes)),
                )
            }
            Self::VectorWrite(written) => {
                let is_exec = written.overlaps(Register::EXEC);
                let is_lane_access = matches!(opcode, v_readlane_b32 | v_writelane_b32);
                match opcode {
                    _ if is_exec && inst.is(InstFlags::DPP) => 5,
                    _ if unit.is_vector_memory() && reads(written) => 5,
                    _ if unit.is_vector_memory() && is_exec && target.has(Quirk::ExecThenVmem) => 5,
                    v_div_fmas_f32 | v_div_fmas_f64 if written.overlaps(Register::VCC) => 4,
                    _ if (is_lane_access || is_late_load) && reads(written) => 4,
                    _ => 0,
                }
            }
            Self::Load(loaded) => 2 * u8::from(inst.is(InstFlags::DPP) && reads(loaded)),
            Self::ScalarWrite(written)
                if is_late_load && inst.is(InstFlags::SCALAR_BUFFER_LOAD) && reads(written) =>
            {
                4
            }
            Self::ScalarWrite(written) => {
                u8::from(written == Register::M0 && reads_m0_early(inst, target))
            }
            Self::Interpolation(written) => {
                u8::from(matches!(opcode, v_readlane_b32 | v_readfirstlane_b32) && reads(written))
            }
            Self::WideStore(data) => {
                u8::from(inst.is(InstFlags::VALU) && overlaps_any(data, inst.writes))
            }
            // The register may be the mode, whose `vskip` bit every vector instruction obeys.
            Self::SetRegister => {
                2 * u8::from(!unit.is_scalar() || opcode == s_getreg_b32 || sets_register(opcode))
            }
            Self::ScalarMemory { store } => {
                u8::from(unit == Unit::ScalarMemory && (store || inst.is(InstFlags::STORE)))
            }
        }
    }
}

fn sets_register(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::s_setreg_b32 | Opcode::s_setreg_imm32_b32)
}

fn reads_m0_early(inst: ItemRef, target: Target) -> bool {
    use Opcode::*;
    match inst.item.opcode {
        s_sendmsg | s_sendmsghalt | s_ttracedata => true,
        s_movrels_b32 | s_movrels_b64 | s_movreld_b32 | s_movreld_b64 | ds_read_addtid_b32
        | ds_write_addtid_b32 => target.has(Quirk::M0ReadLate),
        _ => inst.item.unit == Unit::Interpolation && target.has(Quirk::M0ReadLate),
    }
}
