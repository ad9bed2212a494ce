//! The text form of a shader, for listings and tests. `docs/optimizer.md` has its grammar.
//!
//! ```
//! let shader: lanefold_hir::Shader = "
//!     .resource storage_buffer
//!     %id = local_invocation_id(0)
//!     %offset = shl %id, 2              ; Types and attributes may be left to their defaults.
//!     %buffer = descriptor resource0 0
//!     store buffer %buffer, %offset, 1.5
//! ".parse()?;
//! assert!(shader.to_string().contains("%1: b32 = shl %0, 2"));
//! # Ok::<(), lanefold_hir::ParseError>(())
//! ```
//!
//! The printer and the parser share every keyword through [`syntax::Syntax`], which the tables in
//! [`keywords`] implement.

mod keywords;
mod parse;
mod print;
mod syntax;

pub use parse::ParseError;
pub(crate) use print::instruction_text;

use crate::ir::{Op, Space};

/// The labels of an image instruction's operands, in the order of [`ImageArgs`](crate::ImageArgs).
const IMAGE_LABELS: [&str; 11] = [
    "sampler",
    "bias",
    "lod",
    "min_lod",
    "reference",
    "sample",
    "coordinates",
    "gradient_x",
    "gradient_y",
    "offset",
    "data",
];

/// Whether `op` is written in place as an operand, and has no line of its own.
fn is_literal(op: Op) -> bool {
    matches!(op, Op::Const(_) | Op::Undef | Op::Array(_))
}

/// Whether `op` accesses a space that has no base, which the text then leaves out.
fn omits_base(op: Op) -> bool {
    op.access().is_some_and(|access| matches!(access.space, Space::Push | Space::Workgroup))
}
