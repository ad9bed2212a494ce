//! Translates SPIR-V 1.0 to 1.6 into `hir`.
//!
//! [`translate()`] indexes the module, reads its types and constants, and then walks the entry point
//! once. On the way it inlines calls, scalarizes composites, turns merge instructions
//! into structured constructs, and leaves out whatever constants make dead.
//!
//! The module need not have been validated. The translator checks all that it relies on, so any input
//! gives either well-formed `hir` or an [`Error`], within the [`limits`].
//!
//! This crate is internal to lanefold and promises no stability.
#![doc(hidden)]

mod budget;
mod dominance;
mod error;
mod layout;
pub mod limits;
mod math;
mod module;
mod options;
mod spec_constants;
#[cfg(test)]
mod tests;
mod translate;
mod types;

use std::borrow::Cow;

pub use error::{Error, ErrorKind, SourceLine};
pub use options::{Options, SpecValue};

/// Translates one entry point of a module, whose words may be in either byte order.
pub fn translate(words: &[u32], options: &Options<'_>) -> Result<lanefold_hir::Shader, Error> {
    let _span = tracing::debug_span!("spirv").entered();
    translate::run(&module::Module::read(&in_native_order(words))?, options)
}

/// The id of each specialization constant of a module, and its name if it has one.
pub fn spec_constants(words: &[u32]) -> Result<Vec<(u32, Option<String>)>, Error> {
    spec_constants::list(&module::Module::read(&in_native_order(words))?)
}

fn in_native_order(words: &[u32]) -> Cow<'_, [u32]> {
    match words.first() == Some(&spirv::MAGIC_NUMBER.swap_bytes()) {
        true => words.iter().map(|word| word.swap_bytes()).collect(),
        false => words.into(),
    }
}
