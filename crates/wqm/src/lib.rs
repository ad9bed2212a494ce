#![doc = include_str!("../README.md")]

mod error;
mod needs;
mod positions;
mod switches;

use lanefold_cfg::{Constructs, Form, Function};
use lanefold_ir::{Pseudo, Stage};

pub use crate::error::Error;
use crate::needs::Needs;

/// Decides what runs in whole-quad mode, and puts mode switches into a structured function.
///
/// Other stages, pixel shaders in which nothing [needs it](lanefold_ir::Inst::needs_wqm), and functions that have their
/// switches already are left as they are.
///
/// # Errors
/// If the function is not structured. Its other rules are taken on trust:
/// [`Function::validate`] checks them.
pub fn run(function: &mut Function) -> Result<(), Error> {
    let _span = tracing::debug_span!("wqm").entered();
    function.expect_form(Form::Structured)?;
    if function.resources().stage != Stage::Fragment
        || needs::roots(function).next().is_none()
        || function.insts().any(|inst| inst.is(Pseudo::EnterWqm))
    {
        return Ok(());
    }
    let constructs = Constructs::of(function)?;
    function.preserve_scc(switches::depends_on_mode);
    let needs = Needs::propagate(function, &constructs);
    switches::place(function, &constructs, &needs);
    Ok(())
}
