//! Makes each instruction legal as it is written, by the [`rules`] of the legalizer.
//!
//! The copies are the builder's own, so they are shared between instructions. None clobbers SCC.

use lanefold_ir::{Alu as Modifiers, Bank, Def, Operand, Reg};
use lanefold_isa::{Feature, Isa};
use lanefold_legalize::rules::{self, Copies, Encodings};

use super::valu::ValuInst;
use super::{Builder, is_vgpr};

impl Copies for Builder {
    fn to_vgprs(&mut self, operand: Operand) -> Operand {
        self.as_vgpr(operand)
    }

    fn to_sgprs(&mut self, operand: Operand) -> Operand {
        self.as_sgpr(operand)
    }
}

/// Legalizes a VALU instruction without SDWA or DPP.
pub(super) fn valu(bld: &mut Builder, defs: &mut [Def], inst: &mut ValuInst) {
    commute_vgpr_to_src1(bld.isa(), inst);
    let is_plain = inst.modifiers == Modifiers::default();
    let encodings = if is_plain { Encodings::Any } else { Encodings::Vop3 };
    if rules::fit_constant_bus(bld.isa(), inst.opcode, encodings, &mut inst.sources, bld) {
        rules::fix_lane_mask_to_vcc(defs);
    }
}

/// Legalizes the definitions of an SDWA instruction.
pub(super) fn sdwa_defs(isa: Isa, defs: &mut [Def]) {
    let has_carry = defs.len() > 1;
    if has_carry || !isa.target().has(Feature::SdwaScalar) {
        rules::fix_lane_mask_to_vcc(defs);
    }
}

/// `operand` in a register of `bank`, tied to the instruction's definition, which overwrites it.
pub(crate) fn tied(bld: &mut Builder, bank: Bank, operand: Operand) -> Operand {
    if bank == Bank::Scalar { bld.as_sgpr(operand).tied() } else { bld.as_vgpr(operand).tied() }
}

/// `operand`, precolored to m0.
pub(crate) fn in_m0(bld: &mut Builder, operand: Operand) -> Operand {
    bld.as_uniform(operand).fixed(Reg::M0)
}

/// VOP2 and VOPC need a VGPR as `src1`.
fn commute_vgpr_to_src1(isa: Isa, inst: &mut ValuInst) {
    if let [src0, src1, ..] = inst.sources[..]
        && is_vgpr(src0)
        && !is_vgpr(src1)
        && let Some(opcode) = inst.opcode.swapped().filter(|&opcode| isa.has(opcode))
    {
        inst.commute(opcode);
    }
}
