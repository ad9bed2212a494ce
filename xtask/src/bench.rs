//! `cargo xtask bench`: the compiler beside ACO, the emulator beside an earlier one, or the driver
//! beside lavapipe.

mod emulator;
mod pipelines;
mod vulkan;

use std::process::Command;

use anyhow::ensure;

#[derive(clap::Args)]
#[command(disable_help_flag = true, args_conflicts_with_subcommands = true)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    subject: Option<Subject>,
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    flags: Vec<String>,
}

#[derive(clap::Subcommand)]
enum Subject {
    /// Time the emulator beside that of an earlier commit
    Emulator(emulator::Arguments),
    /// Compare the pipelines of the Vulkan CTS with RADV's
    Pipelines(pipelines::Arguments),
    /// Time the Vulkan driver beside lavapipe
    Vulkan(vulkan::Arguments),
}

pub(crate) fn run(Arguments { subject, flags }: &Arguments) -> anyhow::Result<()> {
    match subject {
        Some(Subject::Emulator(arguments)) => emulator::run(arguments),
        Some(Subject::Pipelines(arguments)) => pipelines::run(arguments),
        Some(Subject::Vulkan(arguments)) => vulkan::run(arguments),
        None => compare_with_aco(flags),
    }
}

/// Runs the comparison in `benches/`, built as it must be for the purpose.
fn compare_with_aco(flags: &[String]) -> anyhow::Result<()> {
    // Times mean something only in a release build, which takes far longer to make.
    let is_timed = flags.iter().any(|it| it.starts_with("--peer") || it.starts_with("--repeat"));
    let status = Command::new(env!("CARGO"))
        .args(["run", "--quiet", "--package", "lanefold-benches", "--bin", "peer"])
        .args(["--profile", if is_timed { "release" } else { "checked" }, "--"])
        .args(flags)
        .status()?;
    ensure!(status.success(), "the comparison failed");
    Ok(())
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}
