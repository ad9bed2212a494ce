//! Phi elimination: phis become parallel copies in their predecessors.
//!
//! No edge is critical, so a predecessor of a merge block has no other successor in that CFG, and
//! its end is as good as the edge. A logical phi copies at the end of the predecessor's logical
//! code, where exec has just the lanes that take the edge. A linear one copies just before the
//! jump.
//!
//! ```text
//! b1: p_logical_end                   b1: v0 = p_copy v1
//!     p_jump -> b3                        p_logical_end
//! b3: %4:v1@v0 = p_phi %2@v1, ...         p_jump -> b3
//! ```

use std::iter::repeat;

use lanefold_cfg::{Block, BlockData, Function, Graph};
use lanefold_ir::{Inst, Operand, Pseudo};

const GRAPHS: [Graph; 2] = [Graph::Logical, Graph::Linear];

/// Gives the phi operands that `chosen` accepts a copy of their own, at the end of their
/// predecessor. `chosen` sees a phi and one of its operands that is a value.
///
/// With all of them chosen, the function is in conventional SSA (CSSA): no two values that a phi
/// joins interfere (Sreedhar et al., *Translating out of static single assignment form*). exec is
/// no value, so neither a phi that defines it nor an operand that reads it gets a copy.
pub fn isolate_phis(function: &mut Function, chosen: impl Fn(&Inst, Operand) -> bool) {
    for block in function.blocks() {
        let count = function[block].phis().len();
        let is_chosen =
            |phi: &Inst| phi.operands().iter().any(|&it| it.value().is_some() && chosen(phi, it));
        if !function[block].phis().iter().any(is_chosen) {
            continue;
        }
        for graph in GRAPHS {
            for pred_index in 0..function[block].predecessors(graph).len() {
                let mut copy = Inst::new(Pseudo::Copy, &[], &[]);
                for index in 0..count {
                    let phi = &function[block].insts()[index];
                    if Graph::of_phi(phi) != graph || phi.writes_exec() {
                        continue;
                    }
                    let (class, operand) = (phi.defs()[0].class(), phi.operands()[pred_index]);
                    if operand.value().is_some() && chosen(phi, operand) {
                        let def = function.new_def(class);
                        copy.push_def(def);
                        copy.push_operand(operand);
                        function[block].insts_mut()[index].operands_mut()[pred_index] =
                            def.operand();
                    }
                }
                let from = function[block].predecessors(graph)[pred_index];
                if !copy.defs().is_empty() {
                    append(&mut function[from], graph, copy);
                }
            }
        }
    }
}

/// Adds the copies that do the work of an allocated function's phis. Operands that are undefined or
/// already in place, such as exec in a phi that defines it, cost nothing.
pub(crate) fn add_copies(function: &mut Function) {
    let merge_blocks: Vec<_> =
        function.blocks().filter(|&it| !function[it].phis().is_empty()).collect();
    // All logical copies come first: a linear one in the same place may change exec.
    for (graph, &block) in GRAPHS.into_iter().flat_map(|graph| repeat(graph).zip(&merge_blocks)) {
        for pred_index in 0..function[block].predecessors(graph).len() {
            let mut copy = Inst::new(Pseudo::Copy, &[], &[]);
            for phi in function[block].phis().iter().filter(|phi| Graph::of_phi(phi) == graph) {
                let (def, operand) = (phi.defs()[0], phi.operands()[pred_index]);
                if !operand.is_undefined() && operand.reg() != def.reg() {
                    copy.push_def(def);
                    copy.push_operand(operand);
                }
            }
            if !copy.defs().is_empty() {
                place_on_edge(function, graph, pred_index, block, copy);
            }
        }
    }
}

/// Puts `copy` on the edge into `block` from its predecessor number `pred_index`.
fn place_on_edge(
    function: &mut Function,
    graph: Graph,
    pred_index: usize,
    block: Block,
    copy: Inst,
) {
    match *function[block].predecessors(graph) {
        // The one predecessor may have other successors.
        [_] => {
            let data = &mut function[block];
            let index = match graph {
                Graph::Logical => data.logical_range().start,
                Graph::Linear => data.phis().len(),
            };
            data.insts_mut().insert(index, copy);
        }
        ref predecessors => {
            let from = predecessors[pred_index];
            append(&mut function[from], graph, copy);
        }
    }
}

fn append(block: &mut BlockData, graph: Graph, copy: Inst) {
    let index = block.exit_index(graph);
    block.insts_mut().insert(index, copy);
}
