//! SALU instructions, on numbers and on lane masks.

use lanefold_ir::{Def, Inst, MaskOp, Operand, Reg, RegClass};
use lanefold_isa::Implicit;
use lanefold_isa::Opcode::{self, *};
use lanefold_legalize::rules;

use super::{Builder, Operands};

impl Builder {
    /// An SALU instruction with a result of one SGPR.
    pub(crate) fn salu(&mut self, opcode: Opcode, sources: &[Operand]) -> Operand {
        self.salu_with(opcode, RegClass::S1, sources)
    }

    /// An SALU instruction with a result of any class.
    pub(crate) fn salu_with(
        &mut self,
        opcode: Opcode,
        class: RegClass,
        sources: &[Operand],
    ) -> Operand {
        let def = self.def(class);
        self.push_salu(opcode, &[def], sources);
        self.scc.observe_result(opcode, def.operand());
        def.operand()
    }

    /// Appends an SALU instruction, with its implicit read and write of SCC.
    pub(crate) fn push_salu(&mut self, opcode: Opcode, defs: &[Def], sources: &[Operand]) {
        let in_sgprs = |&it: &Operand| if it.bits().is_some() { it } else { self.as_uniform(it) };
        let mut operands: Operands = sources.iter().map(in_sgprs).collect();
        rules::fit_scalar_literals(self.isa, &mut operands, self);
        if self.isa.implicit_reads(opcode).contains(Implicit::SCC) {
            operands.push(Operand::SCC);
        }
        let mut inst = Inst::new(opcode, defs, &operands);
        if self.isa.implicit_writes(opcode).contains(Implicit::SCC) {
            inst.push_def(Def::SCC);
        }
        self.push(inst);
    }

    /// `if_true` if SCC is set, else `if_false`.
    pub(crate) fn cselect(&mut self, if_true: Operand, if_false: Operand) -> Operand {
        let (opcode, class) = match if_true.class().registers() {
            2 => (s_cselect_b64, RegClass::S2),
            _ => (s_cselect_b32, RegClass::S1),
        };
        let result = self.salu_with(opcode, class, &[if_true, if_false]);
        self.set_upper_bound(result, self.upper_bound(if_true).max(self.upper_bound(if_false)));
        result
    }

    /// An operation on lane masks, with the opcode for the wave size.
    pub(crate) fn mask_op(&mut self, op: MaskOp, sources: &[Operand]) -> Operand {
        self.salu_with(op.opcode(self.wave()), self.lane_mask_class(), sources)
    }

    pub(crate) fn lane_mask_class(&self) -> RegClass {
        RegClass::lane_mask(self.wave())
    }

    /// The mask of all lanes, or of none.
    pub(crate) fn lane_mask_constant(&self, all: bool) -> Operand {
        Operand::sized_constant(-i32::from(all), self.lane_mask_class())
    }

    pub(crate) fn exec(&self) -> Operand {
        Operand::register(Reg::EXEC, self.lane_mask_class())
    }
}
