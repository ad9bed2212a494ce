//! Post-RA peepholes: those that need final registers.
//!
//! The function must have left SSA, with exact kill and dead flags on its scalar registers.

mod compare;
#[cfg(test)]
mod tests;

use lanefold_cfg::Function;
use lanefold_isa::Isa;

/// Shortens the code of a lowered function.
pub fn polish(function: &mut Function) {
    let _span = tracing::debug_span!("polish").entered();
    let isa = Isa::new(function.target(), function.wave());
    for block in function.blocks() {
        compare::form_cmpx(function[block].insts_mut(), isa);
    }
}
