//! The operands of pseudo-instructions that later passes expand with no copy of their own.

use lanefold_cfg::{Function, Graph};
use lanefold_ir::{Inst, Operand, Pseudo};

use crate::copies::Inserter;
use crate::rules::Copies;

pub(crate) fn legalize(inst: &mut Inst, out: &mut Inserter<'_>) {
    if matches!(inst.pseudo(), Some(Pseudo::Scan | Pseudo::Shuffle)) {
        inst.operands_mut().iter_mut().for_each(|operand| *operand = out.to_vgprs(*operand));
    } else if !inst.is_phi() && out.function().takes_lane_masks(inst) {
        for operand in inst.operands_mut() {
            if is_partial_mask(*operand, out.function()) {
                *operand = out.to_sgprs(*operand);
            }
        }
    }
}

/// Copies the constant masks that boolean phis take, at the end of their predecessors.
pub(crate) fn legalize_phis(function: &mut Function) {
    for block in function.blocks() {
        for index in 0..function[block].phis().len() {
            let phi = function[block].insts()[index].clone();
            for (slot, &operand) in phi.operands().iter().enumerate() {
                if function.takes_lane_masks(&phi) && is_partial_mask(operand, function) {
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
