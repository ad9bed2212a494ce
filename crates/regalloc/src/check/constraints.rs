//! The constraints that each instruction's registers must obey by themselves.

use lanefold_cfg::{Function, Graph};
use lanefold_ir::{Bank, Def, Inst, Pseudo, Reg, RegRange, Resources};
use lanefold_isa::Isa;

use super::Violation;
use crate::constraints::{lane_mask_operand, needs_early_clobber};

type CheckResult = Result<(), &'static str>;

pub(super) fn check(function: &Function) -> Result<(), Violation> {
    let isa = Isa::new(function.target(), function.wave());
    // The bank that each VGPR serves.
    let mut banks = vec![None; Reg::COUNT as usize];
    for block in function.blocks() {
        let logical = function[block].logical_range();
        for (index, inst) in function[block].insts().iter().enumerate() {
            ranges(inst)
                .try_for_each(|range| check_range(range, function.resources(), isa))
                .and_then(|()| check_overlaps(inst, isa))
                .and_then(|()| check_banks(inst, &mut banks))
                .and_then(|()| {
                    require(
                        logical.contains(&index) || !moves_active_lanes(inst),
                        "exec has other lanes here, outside the logical code",
                    )
                })
                .map_err(|reason| Violation::new(block, inst, reason))?;
        }
    }
    Ok(())
}

fn require(condition: bool, reason: &'static str) -> CheckResult {
    if condition { Ok(()) } else { Err(reason) }
}

fn ranges(inst: &Inst) -> impl Iterator<Item = RegRange> {
    let defs = inst.defs().iter().filter_map(|def| def.reg_range());
    defs.chain(inst.operands().iter().filter_map(|operand| operand.reg_range()))
}

fn check_range(range: RegRange, resources: Resources, isa: Isa) -> CheckResult {
    let (reg, class) = (range.reg(), range.class());
    let end = reg.index() + class.registers();
    require(range.is_in_own_file(), "a register is in the wrong file")?;
    require(reg == Reg::NULL || range.is_aligned_on(isa.target()), "a tuple is not aligned")?;
    let is_counted = match reg.bank() {
        Bank::Scalar => end <= resources.sgprs || reg >= Reg::VCC,
        Bank::Accumulator => end <= resources.accumulators,
        _ => end <= resources.vgprs,
    };
    require(is_counted, "a register lies beyond the function's count")
}

fn check_overlaps(inst: &Inst, isa: Isa) -> CheckResult {
    let overlap = |def: &Def, other: Option<RegRange>| {
        let other = other.map_or(0..0, RegRange::numbers);
        def.reg_range().is_some_and(|own| own.numbers().any(|number| other.contains(&number)))
    };
    for (index, def) in inst.defs().iter().enumerate().filter(|(_, def)| def.value().is_some()) {
        let mut others = inst.defs()[..index].iter();
        require(!others.any(|other| overlap(def, other.reg_range())), "two defs overlap")?;
        for (operand_index, operand) in inst.operands().iter().enumerate() {
            if operand.is_tied() && index == 0 {
                require(operand.reg() == def.reg(), "a def is not where its tied operand is")?;
            } else if def.is_early_clobber() || needs_early_clobber(isa, inst, *def) {
                let allowed = lane_mask_operand(inst) == Some(operand_index);
                require(
                    allowed || !overlap(def, operand.reg_range()),
                    "an early-clobber def overlaps an operand",
                )?;
            }
        }
    }
    Ok(())
}

/// A write of a linear VGPR would destroy the values of inactive lanes, which no walk along one CFG
/// can see. So a VGPR serves one bank throughout.
fn check_banks(inst: &Inst, banks: &mut [Option<Bank>]) -> CheckResult {
    let defs = inst.defs().iter().filter_map(|def| def.reg_range());
    let defs = defs.filter(|range| range.reg().is_vgpr()).map(|it| (it, it.class().bank()));
    let spill_vgpr = crate::spill::linear_vgpr_operand(inst)
        .and_then(|index| inst.operands().get(index)?.reg_range());
    for (range, bank) in defs.chain(spill_vgpr.map(|range| (range, Bank::Scalar))) {
        let mut owners = range.numbers().map(|number| *banks[number as usize].get_or_insert(bank));
        require(owners.all(|other| other == bank), "a VGPR serves two banks")?;
    }
    Ok(())
}

/// Whether `inst` is one of the allocator's moves, and acts on the active lanes only.
fn moves_active_lanes(inst: &Inst) -> bool {
    let moved = match inst.pseudo() {
        Some(Pseudo::Spill) => inst.operands().first().map(|operand| operand.class()),
        Some(Pseudo::Copy | Pseudo::Reload) => inst.defs().first().map(|def| def.class()),
        _ => None,
    };
    moved.is_some_and(|class| Graph::of(class) == Graph::Logical)
}
