//! Conventional SSA (CSSA): copies that separate chosen phi operands from their phis.

use lanefold_ir::{Inst, Operand, Pseudo};

use crate::block::Graph;
use crate::function::Function;

/// Gives the phi operands that `chosen` accepts a copy of their own, at the end of their
/// predecessor. `chosen` sees a phi and one of its operands that is a value.
///
/// With all of them chosen, the function is in conventional SSA (CSSA): no two values that a phi
/// joins interfere (Sreedhar et al., *Translating out of static single assignment form*). exec is
/// no value, so neither a phi that defines it nor an operand that reads it gets a copy.
pub fn isolate_phis(function: &mut Function, chosen: impl Fn(&Inst, Operand) -> bool) {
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
