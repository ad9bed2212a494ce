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
use lanefold_ir::{Inst, Pseudo};

const GRAPHS: [Graph; 2] = [Graph::Logical, Graph::Linear];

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
