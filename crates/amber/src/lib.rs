//! Runs AmberScript on lanefold's emulator.
//!
//! [`Script::parse`] reads a script, [`Script::translate`] turns its shaders into SPIR-V, once for
//! any number of targets, and a [`Run`] gives its buffers, pipelines and commands to the runtime.
#![doc(hidden)]

mod builtin_shaders;
mod data_type;
mod error;
mod files;
mod limits;
mod parse;
mod run;
mod scalar;
mod script;
mod settings;
mod source;
mod texel;
mod translate;

pub use error::{Error, Position};
pub use files::{Files, RgbaImage};
pub use run::{Outcome, Run};
pub use script::{Script, Stage, execution_model};
pub use settings::{Settings, SpecKey};
pub use source::{Language, Source, VirtualFiles};
pub use translate::Translated;
