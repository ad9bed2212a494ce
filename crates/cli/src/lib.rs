//! The `lanefold` command. The library half is internal, and promises no stability.
#![doc(hidden)]

mod arguments;
mod batch;
mod commands;
mod diagnostic;
pub mod driver;
mod files;
mod loader;
mod options;
mod requirements;
mod shader;
pub mod source;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
pub use requirements::{has_scalar_stores, has_two_vertex_stages};

/// A shader compiler: SPIR-V in, AMD GCN and RDNA machine code out.
#[derive(Parser)]
#[command(name = "lanefold", bin_name = "lanefold", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

const EXAMPLES: &str = "\
Examples:
  lanefold compile blur.wgsl --target gfx1030            print the assembly
  lanefold compile shaders/ --target navi31 -o out/      compile a folder to code objects
  lanefold stats shaders/ --target gfx1100               registers, occupancy and size
  lanefold run test.amber --target all                   check a shader on the emulator
  lanefold report blur.wgsl --target gfx1030 -o b.html   explain a shader on one page
  lanefold vulkan --target navi31 -- vkcube              run a program on an emulated chip";

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    match Cli::parse().command.run(Cli::command) {
        Ok(commands::Outcome::Success) => ExitCode::SUCCESS,
        Ok(commands::Outcome::Failure) => ExitCode::FAILURE,
        Ok(commands::Outcome::Status(status)) => status.into(),
        Err(error) if files::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => match error.downcast::<clap::Error>() {
            Ok(usage) => usage.exit(),
            Err(error) => {
                diagnostic::report(&error);
                ExitCode::FAILURE
            }
        },
    }
}
