//! Registers for the phis of a block, coalesced with their operands where that can be.

use lanefold_cfg::{Block, Function, Graph};
use lanefold_ir::{Inst, RegClass, Value};

use super::choose::{Chooser, Preferences};
use super::live_range_split;
use super::registers::Registers;
use crate::error::Error;
use crate::limits::Budget;

/// Gives the defs of the phis their registers. The operands get theirs in
/// [`resolve`](super::resolve).
pub(super) fn assign(
    registers: &mut Registers,
    chooser: &mut Chooser,
    budget: &Budget,
    function: &mut Function,
    block: Block,
) -> Result<(), Error> {
    let phis = function[block].phis();
    // Phis that can be coalesced choose before the others.
    let mut remaining = Vec::new();
    for phi in phis {
        let Some((value, class)) = live_value(phi) else { continue };
        match coalescing_reg(registers, chooser, function, block, phi)? {
            Some(reg_index) => assign_one(registers, chooser, value, class, reg_index),
            None => remaining.push((value, class, phi)),
        }
    }
    for (value, class, phi) in remaining {
        let file = registers.file(class);
        let reg_index = match chooser.choose(file, value, class, phi, &file.free) {
            Some(reg_index) => reg_index,
            None => live_range_split::for_phi(registers, budget, phi)?,
        };
        assign_one(registers, chooser, value, class, reg_index);
    }

    let count = phis.len();
    for phi in &mut function[block].insts_mut()[..count] {
        if let Some((value, _)) = live_value(phi) {
            // A phi that was moved for a later one has never really been anywhere else.
            registers.reset_def_reg(value);
            phi.defs_mut()[0].set_reg(registers.reg_of(value));
        }
    }
    Ok(())
}

/// The free register that saves `phi` the most moves, if any saves some.
fn coalescing_reg(
    registers: &Registers,
    chooser: &Chooser,
    function: &Function,
    block: Block,
    phi: &Inst,
) -> Result<Option<u32>, Error> {
    let (def, mut preferences) = (phi.defs()[0], Preferences::default());
    let file = registers.file(def.class());
    let mut prefer = |reg_index, weight| {
        if file.fits(def.class(), reg_index, &file.free) {
            preferences.add(reg_index, weight);
        }
    };
    let predecessors = function[block].predecessors(Graph::of_phi(phi));
    for (operand, &pred) in phi.operands().iter().zip(predecessors) {
        if let Some(source) = operand.value().filter(|_| pred < block) {
            prefer(registers.reg_at_end(source, pred)?.index(), 2);
        }
    }
    def.value()
        .and_then(|value| chooser.affinity_reg(value))
        .inspect(|&reg_index| prefer(reg_index, 1));
    Ok(preferences.best())
}

fn assign_one(
    registers: &mut Registers,
    chooser: &mut Chooser,
    value: Value,
    class: RegClass,
    reg_index: u32,
) {
    registers.assign(value, class, reg_index);
    chooser.bind_affinity(registers.file(class), value, class, reg_index);
}

/// The value that `phi` defines, unless nothing reads it or the phi defines exec.
fn live_value(phi: &Inst) -> Option<(Value, RegClass)> {
    let def = phi.defs()[0];
    Some((def.value().filter(|_| !def.is_dead())?, def.class()))
}
