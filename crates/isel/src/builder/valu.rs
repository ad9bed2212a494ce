//! VALU instructions.
//!
//! Callers give any operands at all. An instruction joins an earlier one as packed math if it can.
//! Otherwise DPP moves and sub-dword extracts are folded into it, and it is legalized.

use lanefold_ir::{Alu as Modifiers, Def, Detail, Inst, Operand, RegClass};
use lanefold_isa::Opcode;

use super::{Builder, Operands, legalize, operand_folding, packed_math};

/// A VALU instruction whose sources are not legalized yet.
pub(super) struct ValuInst {
    pub(super) opcode: Opcode,
    pub(super) sources: Operands,
    pub(super) modifiers: Modifiers,
}

impl Builder {
    /// A VALU instruction with a result of one VGPR.
    pub(crate) fn valu(&mut self, opcode: Opcode, sources: &[Operand]) -> Operand {
        self.valu_with(opcode, RegClass::V1, sources, Modifiers::default())
    }

    /// A VALU instruction with a result of any class, and with modifiers.
    pub(crate) fn valu_with(
        &mut self,
        opcode: Opcode,
        class: RegClass,
        sources: &[Operand],
        modifiers: Modifiers,
    ) -> Operand {
        let packable = packed_math::as_packable(self, opcode, sources, modifiers);
        if let Some(result) =
            packable.as_ref().and_then(|it| packed_math::pack_into_earlier(self, it))
        {
            return result;
        }
        let mut defs = [self.def(class)];
        self.push_valu(&mut defs, ValuInst { opcode, sources: sources.into(), modifiers });
        if let Some(packable) = packable {
            self.run.pack_candidates.push(packable, defs[0].operand());
        }
        defs[0].operand()
    }

    /// A VALU instruction with a result of one VGPR, and a carry-out.
    pub(crate) fn valu_with_carry(&mut self, opcode: Opcode, sources: &[Operand]) -> [Operand; 2] {
        let mut defs = [self.def(RegClass::V1), self.def(self.lane_mask_class())];
        let inst = ValuInst { opcode, sources: sources.into(), modifiers: Modifiers::default() };
        self.push_valu(&mut defs, inst);
        defs.map(Def::operand)
    }

    /// `if_true` in the lanes of `mask`, and `if_false` in the others.
    pub(crate) fn cndmask(
        &mut self,
        mask: Operand,
        if_true: Operand,
        if_false: Operand,
    ) -> Operand {
        if if_true == if_false {
            return if_true;
        }
        if if_true.class().registers() == 2 {
            let [a, b] = [if_true, if_false].map(|pair| self.split64(pair));
            let halves = [0, 1].map(|half| self.cndmask(mask, a[half], b[half]));
            return self.create64(halves);
        }
        let mask = self.as_sgpr(mask);
        self.valu(Opcode::v_cndmask_b32, &[if_false, if_true, mask])
    }

    fn push_valu(&mut self, defs: &mut [Def], mut inst: ValuInst) {
        if let Some(folded) = operand_folding::fold_dpp(self, defs, &mut inst) {
            return self.push(folded);
        }
        let detail = if let Some(sdwa) = operand_folding::fold_sdwa(self, &mut inst) {
            legalize::sdwa_defs(self.isa, defs);
            sdwa.into()
        } else {
            operand_folding::fold_op_sel(self, &mut inst);
            legalize::valu(self, defs, &mut inst);
            if inst.modifiers == Modifiers::default() {
                Detail::None
            } else {
                inst.modifiers.into()
            }
        };
        self.push_tracked(Inst::new(inst.opcode, defs, &inst.sources).with(detail));
    }
}

impl ValuInst {
    /// Swaps the first two sources, with their modifiers. `swapped` is [`Opcode::swapped`].
    pub(super) fn commute(&mut self, swapped: Opcode) {
        self.opcode = swapped;
        self.sources.swap(0, 1);
        let Modifiers { neg, abs, op_sel, .. } = &mut self.modifiers;
        for mask in [neg, abs, op_sel] {
            *mask = *mask & !0b11 | (*mask & 1) << 1 | *mask >> 1 & 1;
        }
    }
}
