//! A reference interpreter of SPIR-V and a program generator, for tests.
//!
//! A [`Case`] is a shader with all its inputs. [`interpret`] runs it as the specification reads,
//! and gives an [`Outcome`] that holds only what every right compiler must agree on.
//! [`script()`] writes the two as an Amber script. Cases come from a generated [`Program`], or
//! from any module with seeded inputs.
//!
//! Nothing here is shared with the compiler, so that a fault of its own cannot cancel out. The
//! modules are trusted to be valid.

mod assembler;
mod buffer;
mod case;
mod companions;
mod float;
mod host;
mod image;
mod instruction;
mod launch;
mod machine;
mod module;
mod operation;
mod program;
mod relay;
mod scalar;
mod script;
mod seeded;
mod stop;
mod triangle;
mod types;
mod values;

pub use case::Case;
pub use launch::{Outcome, interpret};
pub use program::Program;
pub use scalar::Origin;
pub use script::script;
pub use stop::Stop;
