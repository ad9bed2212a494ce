#![doc = include_str!("../README.md")]

mod error;
mod holds;
mod lower;
mod repair;
mod scheme;
mod writer;

pub use error::Error;
use lanefold_cfg::{Constructs, Form, Function};
pub use scheme::Scheme;

/// Gives a structured function its exec masks and its linear graph.
///
/// # Errors
/// If the function is not structured, or a mode switch is out of place. Its other rules are taken
/// on trust: [`Function::validate`] checks them.
pub fn run(function: &mut Function, scheme: Scheme) -> Result<(), Error> {
    let _span = tracing::debug_span!("exec_mask").entered();
    function.expect_form(Form::Structured)?;
    let constructs = Constructs::of(function)?;
    let holds = holds::Holds::find(function, &constructs)?;
    let aliases = lower::lower(function, &constructs, &holds, scheme);
    repair::repair(function, &aliases);
    function.set_form(Form::Masked);
    Ok(())
}
