#![doc = include_str!("../README.md")]

mod accumulators;
mod cleanup;
mod copy_propagation;
mod dead;
mod error;
mod lower;
mod parallel_copy;
mod phis;

use lanefold_cfg::{Form, Function};

pub use error::Error;
pub use lanefold_cfg::isolate_phis;

/// Takes an [allocated](Form::Allocated) function out of SSA, and leaves it
/// [lowered](Form::Lowered): with registers only, and without the blocks and exec writes that
/// turn out to do nothing. Only its linear CFG remains.
///
/// Moves may take up to [`COPY_SCRATCH_SGPRS`](lanefold_ir::Pseudo::COPY_SCRATCH_SGPRS) scalar
/// registers above those that the function's resources count, and are then counted there.
///
/// # Errors
/// If the function is in another form. Its other rules are taken on trust: [`Function::validate`]
/// checks them.
pub fn run(function: &mut Function) -> Result<(), Error> {
    let _span = tracing::debug_span!("ssa_elim").entered();
    function.expect_form(Form::Allocated)?;
    phis::add_copies(function);
    let dead = lower::run(function);
    cleanup::run(function, dead);
    function.set_form(Form::Lowered);
    Ok(())
}
