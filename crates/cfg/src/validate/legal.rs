//! What the legalizer establishes, and every later pass must keep.

use lanefold_ir::{Inst, Operand, Pseudo, Reg, Source};
use lanefold_isa::Isa;

use super::rule::{Checked, require};
use crate::constructs::Constructs;
use crate::form::Form;
use crate::function::Function;
use crate::invalid::Invalid;

/// `constructs` are those of a structured function.
pub(super) fn check(function: &Function, constructs: Option<&Constructs>) -> Result<(), Invalid> {
    let isa = Isa::new(function.target(), function.wave());
    let is_ssa = function.form() < Form::Allocated;
    let is_nested = |block| constructs.is_some_and(|it| it.innermost(block).is_some());
    // The allocator loads m0 where it must, and the wave runs branches that a lane does not take.
    let m0_is_shared = function.blocks().any(|block| {
        let is_nested = is_nested(block);
        function[block].insts().iter().any(|it| precolors_m0(it) || is_nested && writes_m0(it))
    });
    for block in function.blocks() {
        let mut m0_is_intact = !m0_is_shared;
        for inst in function[block].insts() {
            inst.check_legal(isa).map_err(|reason| Invalid::inst_at(block, inst, reason))?;
            m0_is_intact &= !precolors_m0(inst);
            if is_ssa {
                check_pseudo(function, inst)
                    .and_then(|()| check_bare_registers(inst, m0_is_intact))
                    .and_then(|()| check_inactive_lanes(inst, is_nested(block)))
                    .map_err(|reason| Invalid::inst_at(block, inst, reason))?;
            }
            m0_is_intact |= writes_m0(inst);
        }
    }
    Ok(())
}

fn check_pseudo(function: &Function, inst: &Inst) -> Checked {
    let operands = || inst.operands().iter().copied();
    if inst.is_phi() && function.form() == Form::Structured {
        let rule = "a phi cannot read a bare register; copy it to a value";
        require(!operands().any(Operand::is_bare_register), rule)?;
    }
    if inst.is_copy() {
        require(!inst.reads_scc() && !inst.writes_scc(), "a copy can neither read nor write SCC")
    } else if matches!(inst.pseudo(), Some(Pseudo::Scan | Pseudo::Shuffle)) {
        let is_vgpr = |it: Operand| !it.class().is_scalar() && it.value().is_some();
        require(operands().all(is_vgpr), "its operands must be vector values")
    } else if function.takes_lane_masks(inst) {
        let is_partial = |bits| bits != 0 && bits != function.wave().all_lanes();
        let rule = "a constant lane mask must have all lanes or none; copy any other to a value";
        require(!operands().filter_map(Operand::bits).any(is_partial), rule)
    } else {
        Ok(())
    }
}

fn check_inactive_lanes(inst: &Inst, is_nested: bool) -> Checked {
    let rule = "inside a construct it may write an inactive lane, so it needs a whole-wave value";
    require(!(is_nested && inst.writes_inactive_vector_lanes()), rule)
}

/// The allocator uses vcc and m0, so what a register with no value behind it holds may be gone.
fn check_bare_registers(inst: &Inst, m0_is_intact: bool) -> Checked {
    inst.operands().iter().try_for_each(|operand| match operand.source() {
        Source::Register(Reg::VCC | Reg::VCC_HI) => {
            Err("vcc may have been reused by here; read a value, precolored with `@!`")
        }
        Source::Register(Reg::M0) => require(
            m0_is_intact,
            "m0 may have been reused by here; read a value, precolored with `@!m0`",
        ),
        _ => Ok(()),
    })
}

fn writes_m0(inst: &Inst) -> bool {
    inst.defs().iter().any(|def| def.reg() == Some(Reg::M0))
}

fn precolors_m0(inst: &Inst) -> bool {
    inst.operands()
        .iter()
        .any(|operand| operand.reg() == Some(Reg::M0) && !operand.is_bare_register())
}
