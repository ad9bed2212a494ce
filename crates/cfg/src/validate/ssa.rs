//! Each value has one definition, which dominates its uses in the value's own graph.

use lanefold_entity::SideTable;
use lanefold_ir::Value;

use crate::block::{Block, Graph};
use crate::dominators::Dominators;
use crate::function::Function;
use crate::invalid::Invalid;

/// An instruction's block and its index there.
type Position = (Block, usize);

pub(super) fn check(function: &Function) -> Result<(), Invalid> {
    let definitions = definitions(function)?;
    let dominators = [Graph::Logical, Graph::Linear].map(|graph| Dominators::of(function, graph));
    let is_available = |value: Value, (block, index): Position| {
        definitions[value].is_some_and(|(def_block, defined)| {
            let dominators = &dominators[Graph::of(function.class(value)) as usize];
            if def_block == block {
                defined < index
            } else {
                dominators.dominates(def_block, block)
            }
        })
    };
    for block in function.blocks() {
        for (index, inst) in function[block].insts().iter().enumerate() {
            for (slot, operand) in inst.operands().iter().enumerate() {
                let position = match inst.is_phi() {
                    true => (function[block].predecessors(Graph::of_phi(inst))[slot], usize::MAX),
                    false => (block, index),
                };
                if let Some(value) = operand.value().filter(|&it| !is_available(it, position)) {
                    let reason = format_args!("{value} is not defined on every path to here");
                    return Err(Invalid::inst_at(block, inst, reason));
                }
            }
        }
    }
    Ok(())
}

fn definitions(function: &Function) -> Result<SideTable<Value, Option<Position>>, Invalid> {
    let mut definitions: SideTable<Value, Option<_>> = SideTable::with_len(function.value_count());
    for block in function.blocks() {
        for (index, inst) in function[block].insts().iter().enumerate() {
            for value in inst.defined_values() {
                if definitions[value].replace((block, index)).is_some() {
                    return Err(Invalid::inst_at(
                        block,
                        inst,
                        format_args!("{value} is defined twice"),
                    ));
                }
            }
        }
    }
    Ok(definitions)
}
