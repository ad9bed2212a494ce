//! Blocks and edges.

use lanefold_ir::{Inst, Pseudo};

use super::rule::Checked;
use crate::block::{Block, BlockData, Graph};
use crate::dominators::Dominators;
use crate::form::Form;
use crate::function::Function;
use crate::invalid::Invalid;

pub(super) fn check(function: &Function) -> Result<(), Invalid> {
    if function.block_count() == 0 {
        return Err(Invalid::block_at(Function::ENTRY, "the function has no block"));
    }
    let dominators = [Graph::Logical, Graph::Linear].map(|graph| Dominators::of(function, graph));
    for block in function.blocks() {
        let checked = check_layout(&function[block]).and_then(|()| match function.form() {
            Form::Lowered => Ok(()),
            _ => [Graph::Logical, Graph::Linear].into_iter().try_for_each(|graph| {
                check_edges(function, block, graph, &dominators[graph as usize])
            }),
        });
        checked.map_err(|reason| Invalid::block_at(block, reason))?;
    }
    Ok(())
}

fn check_layout(block: &BlockData) -> Checked {
    let terminator = block.terminator().ok_or("the block has no terminator")?;
    let body = &block.insts()[block.phis().len()..block.insts().len() - 1];
    let targets = match terminator.pseudo() {
        Some(Pseudo::End) => 0,
        Some(Pseudo::Jump) => 1,
        _ => 2,
    };
    let range = block.logical_range();
    if body.iter().any(Inst::is_terminator) {
        Err("a terminator stands inside the block")
    } else if body.iter().any(Inst::is_phi) {
        Err("a phi follows another kind of instruction")
    } else if block.successors(Graph::Linear).len() != targets {
        Err("the terminator has the wrong number of targets")
    } else if range.start > range.end {
        Err("the logical code ends before it starts")
    } else {
        Ok(())
    }
}

fn check_edges(
    function: &Function,
    block: Block,
    graph: Graph,
    dominators: &Dominators,
) -> Checked {
    let data = &function[block];
    let (predecessors, successors) = (data.predecessors(graph), data.successors(graph));
    let back_edges = predecessors.iter().filter(|&&from| from >= block);
    let is_merge = |&to: &Block| function[to].predecessors(graph).len() > 1;
    let off_graph = graph == Graph::Logical && predecessors.is_empty() && successors.is_empty();

    if !dominators.is_reachable(block) && !off_graph {
        Err("nothing leads here")
    } else if !predecessors.is_sorted_by(|a, b| a < b) {
        Err("the predecessors are not in rising order")
    } else if block == Function::ENTRY && !predecessors.is_empty() {
        Err("an edge leads to the entry")
    } else if back_edges.clone().any(|&from| !dominators.dominates(block, from)) {
        Err("a loop has a second entry")
    } else if back_edges.count() > 0 && predecessors.len() != 2 {
        Err("a loop header needs one edge from before the loop and one back edge")
    } else if successors.len() > 1 && successors.iter().any(is_merge) {
        Err("a critical edge goes from a branch straight to a merge block")
    } else if function.form() == Form::Structured && successors != data.successors(Graph::Linear) {
        Err("the graphs differ, though there are no exec masks yet")
    } else {
        Ok(())
    }
}
