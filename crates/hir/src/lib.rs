//! lanefold's target-independent, scalar, structured SSA, and its optimizer.
//!
//! A front end describes a shader to a [`Builder`], which constructs SSA, folds and numbers values
//! as they are made. [`prepare()`] then optimizes and lowers the [`Shader`], and finds out which of
//! its values differ between lanes. A back end walks the [`Body`] once, from first to last. A
//! shader also prints as text, and parses from it.
//!
//! This crate is internal to lanefold and promises no stability.
#![doc(hidden)]

mod analysis;
mod builder;
mod constant_fold;
mod edit;
mod ir;
mod lcssa;
mod motion;
mod options;

mod prepare;
mod rebuild;
mod substitute;
#[cfg(test)]
mod tests;
mod text;
mod validate;

pub use builder::{AluBuilder, Builder, Label, ValueList, Variable};
pub use ir::*;
pub use options::{Optimizations, Options};
pub use prepare::{Analysis, analyze, prepare, prepare_simplified, simplify};
pub use rebuild::{Composition, Coroutine, Frame, Lowered, Lowering, Passes};
pub use substitute::Substitute;
pub use text::ParseError;
pub use validate::{Invalid, validate};
