//! Spills of VGPRs to accumulators, and of accumulators to scratch memory.
//!
//! ```text
//! p_spill v[4:5], a9          a9 = v_accvgpr_write_b32 v4
//!                             a10 = v_accvgpr_write_b32 v5
//! p_spill a3, 16              v40 = v_accvgpr_read_b32 a3
//!                             p_spill v40, 16
//! ```

use lanefold_ir::{Bank, Inst, Operand, Pseudo, RegClass, RegRange};

use crate::parallel_copy::Sequencer;

/// Whether a spill or a reload has accumulators as its value or as its slot.
pub(crate) fn are_in(inst: &Inst) -> bool {
    let operands = inst.operands().iter().map(|operand| operand.class());
    let mut classes = operands.chain(inst.defs().iter().map(|def| def.class()));
    classes.any(|class| class.bank() == Bank::Accumulator)
}

pub(crate) fn lower_spill(inst: &Inst, sequencer: &mut Sequencer, out: &mut Vec<Inst>) {
    let (value, slot) = match (inst.defs(), inst.operands()) {
        ([], &[value, slot]) => (value.reg_range(), slot),
        ([value], &[slot]) => (value.reg_range(), slot),
        _ => return out.push(inst.clone()),
    };
    let (value, is_spill) = (value.expect("it has its registers"), inst.is(Pseudo::Spill));
    let copy = |value: RegRange, slot: RegRange| {
        let (to, from) = if is_spill { (slot, value) } else { (value, slot) };
        Inst::new(Pseudo::Copy, &[to.into()], &[from.into()])
    };
    let whole = RegClass::new(value.class().bank(), value.class().registers());
    if let Some(first) = slot.reg() {
        let slot = RegRange::new(first, whole.in_bank(Bank::Accumulator));
        return sequencer.lower(&copy(RegRange::new(value.reg(), whole), slot), false, out);
    }
    let staging = RegRange::new(sequencer.take_scratch_vgpr(), RegClass::V1);
    for index in 0..whole.registers() {
        let dword = RegRange::new(value.reg().plus(index), RegClass::new(whole.bank(), 1));
        let offset = Operand::constant((slot.bits().unwrap_or(0) as u32).wrapping_add(4 * index));
        out.extend((!is_spill).then(|| Inst::new(Pseudo::Reload, &[staging.into()], &[offset])));
        sequencer.lower(&copy(dword, staging), false, out);
        out.extend(is_spill.then(|| Inst::new(Pseudo::Spill, &[], &[staging.into(), offset])));
    }
}
