//! `lanefold report`: one page that explains a shader. It has no script and loads nothing.

mod graph;
mod listing;
mod occupancy;
mod page;
mod pressure;
mod rows;

use std::path::PathBuf;

use lanefold::Target;

use super::Outcome;
use crate::arguments::{CompilerFlags, TargetName};
use crate::files;
use crate::loader::Loader;
use crate::shader::with_file_context;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  lanefold report blur.wgsl --target gfx1030 -o blur.html")]
pub(crate) struct Arguments {
    /// The shader, or - for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The chip, such as gfx1030 or navi21
    #[arg(short, long, value_parser = TargetName, hide_possible_values = true)]
    target: Target,
    /// The page to write
    #[arg(short, long, value_name = "OUT.html", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    flags: CompilerFlags,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Outcome> {
    let Arguments { input, target, output, flags } = arguments;
    let options = flags.options(*target)?;
    files::check_not_input(input, output)?;
    let loader = Loader::new(flags, &[*target])?;
    let shader = loader.shader(input);
    let shader = loader.finish().and(shader)?;
    let explanation = with_file_context(input, || Ok(shader.explain(&options)?))?;
    let name = input.file_name().unwrap_or_default().to_string_lossy();
    files::write(output, page::render(&name, &explanation).into_string().as_bytes())?;
    Ok(Outcome::Success)
}
