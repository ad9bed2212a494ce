//! Linear VGPRs: gives whole-wave values registers that no other value has.

use lanefold_cfg::Function;
use lanefold_ir::{Bank, Reg, RegClass};

use crate::spill;

/// Moves the whole-wave values above the `vgprs` ordinary registers, and the VGPRs of SGPR spills
/// above those. An inactive lane may have a live value in any ordinary register, so the two kinds
/// always interfere.
pub(crate) fn place_above(function: &mut Function, vgprs: u32, whole_wave: u32) {
    for block in function.blocks() {
        for inst in function[block].insts_mut() {
            let spill_vgpr_index = spill::linear_vgpr_operand(inst);
            let shifted = |class: RegClass, reg: Option<Reg>| {
                reg.filter(|_| class.bank() == Bank::WholeWave).map(|reg| reg.plus(vgprs))
            };
            for def in inst.defs_mut() {
                shifted(def.class(), def.reg()).inspect(|&reg| def.set_reg(reg));
            }
            for (index, operand) in inst.operands_mut().iter_mut().enumerate() {
                let above = if spill_vgpr_index == Some(index) { whole_wave } else { 0 };
                shifted(operand.class(), operand.reg())
                    .inspect(|reg| operand.set_reg(reg.plus(above)));
            }
        }
    }
}
