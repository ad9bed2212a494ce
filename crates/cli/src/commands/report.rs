//! `lanefold report`: one page that explains a shader.

use std::path::PathBuf;

use lanefold_capture::report;

use super::Outcome;
use crate::arguments::CompilerFlags;
use crate::files;
use crate::loader::Loader;
use crate::options::{InputOptions, TargetFlags};
use crate::shader::with_file_context;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  lanefold report blur.wgsl --target gfx1030 -o blur.html")]
pub(crate) struct Arguments {
    /// The shader, or - for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    #[command(flatten)]
    target: TargetFlags,
    /// The page to write
    #[arg(short, long, value_name = "OUT.html", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    flags: CompilerFlags,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Outcome> {
    let Arguments { input, target, output, flags } = arguments;
    let options = InputOptions::new(target, flags)?;
    files::check_not_input(input, output)?;
    let loader = Loader::new(flags, &[options.target()])?;
    let shader = loader.shader(input);
    let shader = loader.finish().and(shader)?;
    let explanation = with_file_context(input, || Ok(shader.explain(&options.of(input)?)?))?;
    let name = input.file_name().unwrap_or_default().to_string_lossy();
    files::write(output, report(&name, &explanation).as_bytes())?;
    Ok(Outcome::Success)
}
