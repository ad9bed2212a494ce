//! Types and constants: the part of a module between its decorations and its functions.

mod constants;
mod types;

pub(crate) use self::constants::{scalar_constant, take_spec_constant_op};
pub(crate) use self::types::declare_type;
