//! Spilling and rematerialization: brings the register demand down to the limits.
//!
//! SGPRs go first, into the lanes of linear VGPRs; then VGPRs, to spare accumulators or to scratch
//! memory; then accumulators, to scratch memory. [`evict`] decides
//! which values are in registers where, and reloads or rematerializes a value wherever it comes
//! back. [`slots`] then spills each value that is ever reloaded, once, right after its def. That is
//! where exec has every lane that has the value, helper lanes included.
//!
//! ```text
//! %1:v1 = ...                     %1:v1 = ...
//!                                 p_spill %1, 0
//! ...                             ...
//!                                 %1:v1 = p_reload 0
//! ... = v_add_f32 %1, %2          ... = v_add_f32 %1, %2
//! ```

mod evict;
mod next_use;
mod slots;
mod working_set;

use lanefold_cfg::{Function, Liveness};
use lanefold_entity::SideTable;
use lanefold_ir::{Bank, Inst, Pseudo, Value};

use crate::error::Error;
use crate::limits::Budget;

pub(crate) fn is_needed(budget: &Budget) -> bool {
    exceeds(budget, Bank::Scalar) || exceeds_in_lanes(budget)
}

/// Spills, and brings `liveness` and the demand in `budget` up to date.
pub(crate) fn run(
    function: &mut Function,
    liveness: &mut Liveness,
    budget: &mut Budget,
) -> Result<(), Error> {
    let _span = tracing::debug_span!("spill").entered();
    isolate_phis_and_split_copies(function);
    liveness.update(function);
    budget.demand = liveness.max_demand();
    budget.spills_to_scratch = exceeds_in_lanes(budget);

    // Spilled scalars take VGPRs, and spilled vectors take SGPRs for their addresses.
    if exceeds(budget, Bank::Scalar) {
        let before = (!budget.spills_to_scratch).then(|| (function.clone(), budget.clone()));
        spill_bank(function, liveness, budget, Bank::Scalar)?;
        if let Some(before) = before
            && (budget.spills_to_scratch || exceeds(budget, Bank::Vector))
        {
            (*function, *budget) = before;
            budget.spills_to_scratch = true;
            spill_bank(function, liveness, budget, Bank::Scalar)?;
        }
    }
    for bank in [Bank::Vector, Bank::Accumulator] {
        if exceeds(budget, bank) {
            spill_bank(function, liveness, budget, bank)?;
        }
    }
    budget.keep_accumulators_below_spills();
    liveness.update(function);
    budget.demand = liveness.max_demand();
    Ok(())
}

/// The index of the operand that names the linear VGPR of an SGPR spill or reload.
pub(crate) fn linear_vgpr_operand(inst: &Inst) -> Option<usize> {
    match inst.pseudo()? {
        Pseudo::Spill => inst.operands()[0].class().is_scalar().then_some(1),
        Pseudo::Reload => inst.defs()[0].class().is_scalar().then_some(0),
        _ => None,
    }
}

fn spill_bank(
    function: &mut Function,
    liveness: &Liveness,
    budget: &mut Budget,
    bank: Bank,
) -> Result<(), Error> {
    tracing::debug!(
        ?bank,
        demand = budget.demand[bank],
        demand_limit = budget.demand_limit(bank),
        "spilling"
    );
    let reloaded = evict::run(function, liveness, bank, budget.demand_limit(bank))
        .map_err(|inst| budget.limit_too_low(bank, &inst))?;
    slots::run(function, &reloaded, bank, budget);
    Ok(())
}

fn exceeds_in_lanes(budget: &Budget) -> bool {
    exceeds(budget, Bank::Vector) || exceeds(budget, Bank::Accumulator)
}

fn exceeds(budget: &Budget, bank: Bank) -> bool {
    budget.demand[bank] > budget.demand_limit(bank)
}

/// Makes sure that nothing has to move many values at once.
///
/// A spilled phi is overwritten on each edge, one phi after the other, so another phi of its block
/// must read a copy of it. Then each parallel copy becomes several.
fn isolate_phis_and_split_copies(function: &mut Function) {
    let mut phi_block = SideTable::<Value, _>::with_len(function.value_count());
    for block in function.blocks() {
        let values = function[block].phis().iter().flat_map(Inst::defined_values);
        values.for_each(|value| phi_block[value] = Some(block));
    }
    lanefold_cfg::isolate_phis(function, |phi, operand| {
        let both = phi.defs()[0].value().zip(operand.value());
        both.is_some_and(|(own, read)| own != read && phi_block[own] == phi_block[read])
    });

    for block in function.blocks() {
        let mut singles = Vec::new();
        let insts = function[block].insts_mut().iter_mut().enumerate();
        for (index, copy) in insts.filter(|(_, inst)| inst.is(Pseudo::Copy)) {
            // Writes to exec and its like stay behind, together, and so come last.
            for def_index in (0..copy.defs().len()).rev() {
                if copy.defs().len() > 1 && copy.defs()[def_index].value().is_some() {
                    let (def, operand) =
                        (copy.remove_def(def_index), copy.remove_operand(def_index));
                    singles.push((index, Inst::new(Pseudo::Copy, &[def], &[operand])));
                }
            }
        }
        function[block].insert_all(singles);
    }
}
