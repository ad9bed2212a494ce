//! Assembly text, in LLVM's syntax.

mod cursor;
mod directive;
mod error;
mod listing;
mod modifiers;
mod operands;
mod parse;
mod print;
mod source;
mod swizzle;
mod symbolic;

pub use error::{ParseError, ParseErrors};
