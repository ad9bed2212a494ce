#![doc = include_str!("../README.md")]

mod error;
mod lower;
mod repair_ssa;
mod scheme;
mod waiting;
mod writer;

pub use error::Error;
use lanefold_cfg::{Constructs, Form, Function};
use lanefold_ir::Stage;
pub use scheme::Scheme;

/// Gives a structured function its exec masks and its linear CFG.
///
/// # Errors
/// If the function is not structured, or a mode switch is out of place. Its other rules are taken
/// on trust: [`Function::validate`] checks them.
pub fn run(function: &mut Function, scheme: Scheme) -> Result<(), Error> {
    let _span = tracing::debug_span!("exec_mask").entered();
    function.expect_form(Form::Structured)?;
    let constructs = Constructs::of(function)?;
    if function.resources().stage == Stage::Fragment {
        function.preserve_scc(lower::clobbers_scc);
    }
    let waiting = waiting::WaitingLanes::find(function, &constructs)?;
    let aliases = lower::lower(function, &constructs, &waiting, scheme);
    repair_ssa::repair_ssa(function, &aliases);
    function.set_form(Form::Masked);
    Ok(())
}
