//! What the command and the Vulkan driver share. This crate is internal, and promises no stability.
//!
//! The command does not link the driver. It puts [`Settings`] into a program's environment, where the
//! driver finds them. Each device then has a [`Capture`], which tells the user of faults and writes
//! the statistics and the dump, in the forms that the command's own outputs have: a [`Record`] for
//! each shader, its [`assembly`] and its [`report()`].
#![doc(hidden)]

mod capture;
mod file;
pub mod options;
mod record;
mod report;
mod settings;

pub use capture::{Capture, PipelineCapture, Request, assembly, is_captured_name, say};
pub use file::{Sink, replace_file};
pub use record::{Metric, Metrics, Record, Worse, statistics};
pub use report::report;
pub use settings::{Error, Settings};
