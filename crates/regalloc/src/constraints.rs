//! Register constraints: precolored, tied, early-clobber and late-kill operands and defs, and what
//! the hardware asks beyond what an instruction says.

use lanefold_ir::{Bank, Def, Inst, Operand, Reg, Value};
use lanefold_isa::Opcode::*;
use lanefold_isa::{Isa, Quirk, Unit, WaveSize};

/// The VGPRs that must follow the two of a 16-bit gather, under [`Quirk::GatherD16`].
const GATHER_PADDING: u32 = 2;

/// An MFMA instruction has read all its sources before it writes a result of this many registers.
const MAX_OVERLAPPING_SUM: u32 = 4;

/// Whether the scalar def of `inst`, if it has one, is a lane mask from the vector unit.
#[inline]
pub(crate) fn writes_lane_mask(inst: &Inst) -> bool {
    inst.opcode().is_some_and(|opcode| {
        opcode.unit() == Unit::VectorAlu && !matches!(opcode, v_readlane_b32 | v_readfirstlane_b32)
    })
}

/// The index of the operand that the short encoding of `inst` takes from vcc.
#[inline]
pub(crate) fn lane_mask_operand(inst: &Inst) -> Option<usize> {
    let takes_mask = matches!(
        inst.opcode()?,
        v_cndmask_b32 | v_add_co_ci_u32 | v_sub_co_ci_u32 | v_subrev_co_ci_u32
    );
    (takes_mask && inst.operands().len() > 2).then_some(2)
}

/// The addend that the VOP2 form of `inst` (`v_mac`, `v_fmac`) overwrites with the result, if it is
/// killed there.
#[inline]
pub(crate) fn mac_addend(inst: &Inst) -> Option<Operand> {
    let (v_fma_f32 | v_fma_f16 | v_mad_f32 | v_mad_f16 | v_mad_legacy_f16 | v_pk_fma_f16
    | v_dot2_f32_f16) = inst.opcode()?
    else {
        return None;
    };
    let (addend, result) = (*inst.operands().get(2)?, inst.defs().first()?);
    (addend.is_kill() && addend.class() == result.class()).then_some(addend)
}

/// Whether the operand at `index` is a late kill: `inst` still reads it after it has begun to write
/// an early-clobber def.
#[inline]
pub(crate) fn is_late_kill(inst: &Inst, index: usize) -> bool {
    let operand = inst.operands()[index];
    // Each half of a wave64 reads its carry before it writes it.
    inst.has_early_clobber(operand.class().bank())
        && !operand.is_tied()
        && lane_mask_operand(inst) != Some(index)
}

/// Whether `def`, a result of `inst`, is early clobber on this target: it must not overlap the
/// operands.
#[inline]
pub(crate) fn needs_early_clobber(isa: Isa, inst: &Inst, def: Def) -> bool {
    let has = |quirk| isa.target().has(quirk);
    match inst.opcode() {
        None if inst.is_phi() => false,
        None => inst.is_early_clobber_copy(isa),
        Some(_) if def.class().is_scalar() => {
            isa.wave() == WaveSize::Wave64
                && has(Quirk::MaskResultOverlap)
                && writes_lane_mask(inst)
        }
        Some(v_interp_p1_f32) => has(Quirk::SixteenBankLds),
        Some(v_mad_u64_u32 | v_mad_i64_i32) => has(Quirk::WideMadOverlap),
        Some(v_qsad_pk_u16_u8 | v_mqsad_pk_u16_u8 | v_mqsad_u32_u8) => true,
        Some(opcode) if opcode.is_mfma() => def.class().registers() > MAX_OVERLAPPING_SUM,
        Some(opcode) => def.class().registers() > 1 && opcode.is_wave_matrix(),
    }
}

/// How many VGPRs past the result of `inst` the hardware expects the wave to own.
#[inline]
pub(crate) fn padding_vgprs(isa: Isa, inst: &Inst) -> u32 {
    let is_d16_gather = || {
        inst.detail().image().is_some_and(|image| image.d16)
            && inst.opcode().is_some_and(|opcode| opcode.is_gather())
    };
    if isa.target().has(Quirk::GatherD16) && is_d16_gather() { GATHER_PADDING } else { 0 }
}

/// Whether `def` writes a register that a value could be in.
#[inline]
pub(crate) fn writes_register_file(def: Def) -> bool {
    def.value().is_some()
        || def.reg().is_some_and(|reg| reg <= Reg::VCC_HI || reg.bank() != Bank::Scalar)
}

/// Whether `operand` is a value or a constant that is precolored: fixed to a certain register.
#[inline]
pub(crate) fn is_precolored(operand: Operand) -> bool {
    operand.is_fixed() && !operand.is_bare_register()
}

/// The bank of the register that `operand` is precolored to.
pub(crate) fn precolored_bank(operand: Operand) -> Bank {
    match (operand.class().bank(), operand.reg()) {
        (Bank::Scalar, Some(reg)) => reg.bank(),
        (bank, _) => bank,
    }
}

/// The operands that are precolored to a register of `bank` other than m0, with their indices.
pub(crate) fn precolored_operands(
    inst: &Inst,
    bank: Bank,
) -> impl Iterator<Item = (usize, Operand)> {
    inst.operands().iter().copied().enumerate().filter(move |&(_, operand)| {
        is_precolored(operand) && precolored_bank(operand) == bank && operand.reg() != Some(Reg::M0)
    })
}

/// The operand that def number `def` is tied to.
#[inline]
pub(crate) fn tied_operand(inst: &Inst, def: usize) -> Option<Operand> {
    inst.operands().iter().copied().find(|operand| def == 0 && operand.is_tied())
}

/// Whether the def that is tied to `operand` may take the register that the value is in.
pub(crate) fn can_overwrite(inst: &Inst, operand: Operand) -> bool {
    operand.is_kill()
        && operand.class().bank() == inst.defs()[0].class().bank()
        && operand.value().is_some_and(|value| !is_late_kill_value(inst, value))
}

/// Whether any operand of `inst` that reads `value` is a [late kill](is_late_kill).
pub(crate) fn is_late_kill_value(inst: &Inst, value: Value) -> bool {
    let mut operands = inst.operands().iter().enumerate();
    operands.any(|(index, operand)| operand.value() == Some(value) && is_late_kill(inst, index))
}
