//! `lanefold asm`: assembly to bare machine code.

use std::path::{Path, PathBuf};

use lanefold_isa::{Isa, ParseError, ParseErrors, Target};

use super::Outcome;
use crate::arguments::{TargetName, WaveFlag};
use crate::diagnostic::{self, Located};
use crate::files;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lanefold asm kernel.s --target gfx1030 -o kernel.bin
  echo 'v_add_f32 v0, 1.0, v1' | lanefold asm - --target navi31 -o - | od -t x4

Without --wave, the text may be written for either wave size.")]
pub(crate) struct Arguments {
    /// Assembly in LLVM's syntax, or - for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The chip, by its LLVM name or its code name
    #[arg(short, long, value_parser = TargetName, hide_possible_values = true)]
    target: Target,
    /// Where the machine code goes, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    wave: WaveFlag,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Outcome> {
    let Arguments { input, target, output, wave } = arguments;
    let asked = wave.on(*target)?;
    files::check_not_input(input, output)?;
    let text = files::read_text(input)?;
    // The wave size decides which operands are valid, but never what they are encoded as.
    let mut attempts = Vec::new();
    for wave in target.wave_sizes().filter(|&wave| asked.is_none_or(|asked| asked == wave)) {
        match Isa::new(*target, wave).assemble(&text) {
            Ok(words) => {
                let bytes: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
                return files::write(output, &bytes).map(|()| Outcome::Success);
            }
            Err(errors) => attempts.push(errors),
        }
    }
    let closest = attempts.iter().map(ParseErrors::iter).min_by_key(ExactSizeIterator::len);
    for error in closest.into_iter().flatten() {
        diagnostic::report(&locate(error, input, &text).into());
    }
    Ok(Outcome::Failure)
}

const LINE_ENDS: [char; 2] = ['\n', '\r'];

fn locate(error: &ParseError, path: &Path, text: &str) -> Located {
    let span = error.span();
    let start = text[..span.start].rfind(LINE_ENDS).map_or(0, |end| end + 1);
    let line = (error.line(), text[start..].split(LINE_ENDS).next().unwrap_or_default());
    let located = Located::new(error.message(), path, line, span.start - start..span.end - start);
    error.suggestion().into_iter().fold(located, Located::help)
}
