#![doc = include_str!("../README.md")]

mod clean;
mod copies;
mod error;
mod forward;
mod lower;
mod phis;
mod struck;

use lanefold_cfg::{Form, Function};

pub use copies::{SPARE_SGPRS, packs_in_steps};
pub use error::Error;
pub use phis::isolate_phis;

/// Takes an [allocated](Form::Allocated) function out of SSA, and leaves it
/// [lowered](Form::Lowered): with registers only, and without the blocks and exec writes that
/// turn out to do nothing. Only its linear graph remains.
///
/// Moves may take up to [`SPARE_SGPRS`] scalar registers above those that the function's
/// resources count, and are then counted there.
///
/// # Errors
/// If the function is in another form. Its other rules are taken on trust: [`Function::validate`]
/// checks them.
pub fn run(function: &mut Function) -> Result<(), Error> {
    let _span = tracing::debug_span!("ssa_elim").entered();
    function.expect_form(Form::Allocated)?;
    phis::add_copies(function);
    lower::run(function);
    clean::run(function);
    function.set_form(Form::Lowered);
    Ok(())
}
