//! Partial conventional SSA (CSSA): copies that separate chosen phi operands from their phis.

use lanefold_cfg::{Function, Graph};
use lanefold_ir::{Inst, Operand, Pseudo};

/// Gives each phi operand that is a value, and that `chosen` accepts, a copy of its own at the end
/// of its predecessor. A phi that defines exec is left alone.
pub(crate) fn isolate_phis(function: &mut Function, chosen: impl Fn(&Inst, Operand) -> bool) {
    let needs_copy =
        |phi: &Inst, it: Operand| it.value().is_some() && chosen(phi, it) && !phi.writes_exec();
    for block in function.blocks() {
        let phis = function[block].phis();
        if !phis.iter().any(|phi| phi.operands().iter().any(|&it| needs_copy(phi, it))) {
            continue;
        }
        let count = phis.len();
        for graph in [Graph::Logical, Graph::Linear] {
            for pred_index in 0..function[block].predecessors(graph).len() {
                let mut copy = Inst::new(Pseudo::Copy, &[], &[]);
                for index in 0..count {
                    let phi = &function[block].insts()[index];
                    if Graph::of_phi(phi) == graph && needs_copy(phi, phi.operands()[pred_index]) {
                        let def = function.new_def(phi.defs()[0].class());
                        let operand =
                            &mut function[block].insts_mut()[index].operands_mut()[pred_index];
                        copy.push_def(def);
                        copy.push_operand(std::mem::replace(operand, def.operand()));
                    }
                }
                if !copy.defs().is_empty() {
                    let pred = function[block].predecessors(graph)[pred_index];
                    let index = function[pred].exit_index(graph);
                    function[pred].insts_mut().insert(index, copy);
                }
            }
        }
    }
}
