//! The registers that an instruction names.

use lanefold_ir::{Bank, Inst, Reg, RegRange};
use lanefold_isa::{Feature, Target};

use super::rule::{Checked, require};
use crate::form::Form;
use crate::function::Function;

pub(super) fn check(function: &Function, inst: &Inst) -> Checked {
    let is_assigned = function.form() >= Form::Allocated;
    let defs = inst.defs().iter().map(|it| (it.value(), it.class(), it.reg_range(), it.is_fixed()));
    let operands =
        inst.operands().iter().map(|it| (it.value(), it.class(), it.reg_range(), it.is_fixed()));
    for (value, class, range, is_fixed) in defs.chain(operands) {
        if let Some(value) = value {
            let known = value.index() < function.value_count();
            require(known && function.class(value) == class, "a value has another class")?;
            require(range.is_some() || !is_assigned, "a value has no register")?;
            let has_bank = class.bank() != Bank::Accumulator
                || function.target().has(Feature::Accumulators) && !class.is_subdword();
            require(has_bank, "the target has no accumulators of that class")?;
        }
        let Some(range) = range else { continue };
        let reg = range.reg();
        require(exists(function, range), "the target has no such register of that class")?;
        require(is_assigned || is_fixed, "registers are not assigned yet; demand one with `@!`")?;
        require(is_assigned || reg.byte() == 0, "a value starts at a register's first byte")?;
        if value.is_some() {
            require(reg != Reg::SCC && !reg.is_exec(), "neither SCC nor exec can hold a value")?;
        } else {
            let is_shared = reg.bank() != Bank::Scalar || reg < Reg::VCC;
            require(is_assigned || !is_shared, "a register that can be assigned needs a value")?;
        }
    }
    check_defs(inst)?;
    if !is_assigned && !inst.is_phi() && inst.operands().iter().any(|it| it.is_fixed()) {
        check_precolored_operands(inst, function.target())?;
    }

    let mut tied = inst.operands().iter().filter(|operand| operand.is_tied());
    let size = inst.defs().first().map(|def| def.class().registers());
    let fits = tied.next().is_none_or(|it| Some(it.class().registers()) == size);
    require(fits && tied.next().is_none(), "a tied operand needs a def of its own size")
}

pub(super) fn check_counts(function: &Function) -> Checked {
    let resources = function.resources();
    let fits = resources.vgprs.max(resources.accumulators) <= function.target().addressable_vgprs()
        && resources.sgprs <= Reg::VCC.number();
    require(fits, "the resources count more registers than there are")?;
    require(resources.workgroup_size <= 1024, "a workgroup has at most 1024 invocations")
}

fn exists(function: &Function, range: RegRange) -> bool {
    let first = range.reg();
    let end = match Reg::new(first.number()) {
        _ if first.is_vgpr() => Reg::FIRST_AGPR,
        _ if first.bank() == Bank::Accumulator && function.target().has(Feature::Accumulators) => {
            Reg::COUNT
        }
        Reg::VCC | Reg::VCC_HI => Reg::VCC_HI.number() + 1,
        Reg::EXEC | Reg::EXEC_HI => Reg::EXEC_HI.number() + 1,
        Reg::NULL => Reg::NULL.number() + 2,
        Reg::M0 | Reg::SCC | Reg::POPS_EXITING_WAVE_ID => first.number() + 1,
        // The trap temporaries lie between vcc and m0. GFX12 launches with ids in them.
        other if (Reg::VCC..Reg::M0).contains(&other) => Reg::M0.number(),
        _ => function.target().addressable_sgprs(),
    };
    range.is_in_own_file() && range.numbers().end <= end
}

fn check_precolored_operands(inst: &Inst, target: Target) -> Checked {
    let mut taken = [None; Reg::COUNT as usize];
    for operand in inst.operands().iter().filter(|it| !it.is_bare_register()) {
        let Some(range) = operand.reg_range() else { continue };
        require(range.is_aligned_on(target), "an operand demands registers that are not aligned")?;
        let content = (operand.source(), range.reg());
        let is_free = |number: u32| *taken[number as usize].get_or_insert(content) == content;
        require(range.numbers().all(is_free), "two operands demand one register")?;
    }
    Ok(())
}

fn check_defs(inst: &Inst) -> Checked {
    let fixed = inst.defs().iter().filter(|def| def.is_fixed() && def.value().is_some());
    let mut taken = [false; Reg::COUNT as usize];
    let mut numbers = fixed.filter_map(|def| def.reg_range()).flat_map(RegRange::numbers);
    let is_free = |number: u32| !std::mem::replace(&mut taken[number as usize], true);
    require(numbers.all(is_free), "two defs demand one register")
}
