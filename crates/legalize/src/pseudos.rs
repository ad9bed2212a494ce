//! The operands of pseudo-instructions that later passes expand with no copy of their own.

use lanefold_cfg::{Form, Function, Graph};
use lanefold_ir::{Def, Inst, Operand, Pseudo};

use crate::copies::Inserter;
use crate::rules::Copies;

pub(crate) fn legalize(inst: &mut Inst, out: &mut Inserter<'_>) {
    if inst.is_copy() {
        inst.operands_mut().iter_mut().for_each(|it| *it = out.materialize_scc(*it));
        for def in inst.defs_mut().iter_mut().filter(|def| def.is_scc()) {
            *def = out.redirect_scc();
        }
    }
    if inst.is_copy() || inst.is(Pseudo::Start) {
        inst.defs_mut().iter_mut().for_each(|def| realign(def, out));
    } else if matches!(inst.pseudo(), Some(Pseudo::Scan | Pseudo::Shuffle)) {
        inst.operands_mut().iter_mut().for_each(|operand| *operand = out.to_vgprs(*operand));
    } else if !inst.is_phi() && out.function().takes_lane_masks(inst) {
        for operand in inst.operands_mut() {
            if is_partial_mask(*operand, out.function()) {
                *operand = out.to_sgprs(*operand);
            }
        }
    }
}

/// A tuple that is precolored where no instruction can read it moves on at once.
fn realign(def: &mut Def, out: &mut Inserter<'_>) {
    if let (Some(value), Some(range)) = (def.value(), def.reg_range())
        && !range.is_aligned_on(out.function().target())
    {
        *def = out
            .redirect(Def::new(value, def.class()), Pseudo::Copy, def.class())
            .fixed(range.reg());
    }
}

/// Copies the constant masks and the bare registers that phis take, at the end of their predecessors.
pub(crate) fn legalize_phis(function: &mut Function) {
    for block in function.blocks() {
        for index in 0..function[block].phis().len() {
            let phi = function[block].insts()[index].clone();
            for (slot, &operand) in phi.operands().iter().enumerate() {
                if operand.is_bare_register() && function.form() == Form::Structured
                    || function.takes_lane_masks(&phi) && is_partial_mask(operand, function)
                {
                    let from = function[block].predecessors(Graph::Logical)[slot];
                    let (copy, end) = (
                        function.new_def(operand.class()),
                        function[from].exit_index(Graph::Linear),
                    );
                    function[from]
                        .insts_mut()
                        .insert(end, Inst::new(Pseudo::Copy, &[copy], &[operand]));
                    function[block].insts_mut()[index].operands_mut()[slot] = copy.operand();
                }
            }
        }
    }
}

fn is_partial_mask(operand: Operand, function: &Function) -> bool {
    operand.bits().is_some_and(|bits| bits != 0 && bits != function.wave().all_lanes())
}
