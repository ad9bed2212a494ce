//! What only a structured function must keep to, so that it can be given exec masks.

use crate::constructs::Constructs;
use crate::function::Function;
use crate::invalid::Invalid;

pub(super) fn check(function: &Function, constructs: &Constructs) -> Result<(), Invalid> {
    for block in function.blocks().filter(|&block| constructs.innermost(block).is_some()) {
        if let Some(inst) = function[block].insts().iter().find(|inst| inst.writes_exec()) {
            return Err(Invalid::inst_at(
                block,
                inst,
                "exec may be written only outside all constructs",
            ));
        }
    }
    Ok(())
}
