#![doc = include_str!("../README.md")]

mod backend;
mod compiled;
mod error;
mod explanation;
mod launch;
mod machine_shader;
mod options;
mod pass;
mod pixel_exports;
mod reconcile;

pub use backend::{Backend, legalize};
pub use compiled::{Compiled, Statistics};
pub use error::{Error, ErrorKind};
pub use explanation::{Explanation, Note, SourceFile, SourceMap};
pub use lanefold_exec_mask::Scheme;
pub use machine_shader::MachineShader;
pub use options::Options;
pub use pass::Pass;
pub use {lanefold_cfg as cfg, lanefold_ir as ir, lanefold_isa as isa, lanefold_object as object};
