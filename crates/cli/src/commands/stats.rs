//! `lanefold stats`.

mod baseline;
mod changes;
mod stored;
mod table;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{anyhow, ensure};
use lanefold::{Compiler, Options};
use lanefold_capture::Record;

use self::baseline::Baseline;
use super::Outcome;
use crate::arguments::{CompilerFlags, usage_error};
use crate::batch::{self, Input, Jobs};
use crate::loader::{Loader, is_named_like_a_shader};
use crate::options::{InputOptions, TargetFlags};
use crate::shader::{Shader, with_file_context};
use crate::{diagnostic, files};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lanefold stats shaders/ --target gfx1030
  lanefold stats shaders/ --target gfx1030 --json > before.jsonl
  lanefold stats shaders/ --target gfx1030 --baseline before.jsonl --fail-on-regression=2
  lanefold stats after.jsonl --baseline before.jsonl --fail-on-regression")]
pub(crate) struct Arguments {
    /// Shaders, or folders of them; or .jsonl files that --json or `lanefold vulkan --stats` wrote
    #[arg(value_name = "IN", required = true)]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    target: TargetFlags,
    /// Print a line of JSON for each shader
    #[arg(long)]
    json: bool,
    /// Compile each shader N times, and give the least time
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
    /// Print what has changed since this output of --json
    #[arg(long, value_name = "OLD.jsonl")]
    baseline: Option<PathBuf>,
    /// Exit with status 1 if a shader is worse than its baseline by more than PERCENT [default: 0]
    #[arg(long, value_name = "PERCENT", requires = "baseline", num_args = 0..=1, require_equals = true, default_missing_value = "0", value_parser = parse_percent)]
    fail_on_regression: Option<f64>,
    /// Compile the inputs together, as the shaders of one pipeline
    #[arg(long)]
    link: bool,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    flags: CompilerFlags,
}

fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let percent = text.trim_end_matches('%').parse().ok();
    percent
        .filter(|it: &f64| it.is_finite() && *it >= 0.0)
        .ok_or("give a number that is zero or more")
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Outcome> {
    let baseline = arguments.baseline.as_deref().map(Baseline::read).transpose()?;
    let records = match arguments.inputs.iter().filter(|path| is_stored(path)).count() {
        0 => arguments.compile_all()?,
        stored if stored == arguments.inputs.len() => arguments.read_all()?,
        _ => return Err(usage_error("name either shaders or .jsonl files, not both")),
    };

    let (mut out, mut regression) = (Vec::new(), None);
    if arguments.json {
        for record in &records {
            writeln!(out, "{}", serde_json::to_string(record)?)?;
        }
    } else if baseline.is_none() {
        table::write(&mut out, &records)?;
    }
    if let Some(baseline) = baseline {
        let changes = baseline.compare(&records)?;
        // With --json, standard output holds nothing else.
        if arguments.json {
            changes.write(&mut anstream::stderr())
        } else {
            changes.write(&mut out)
        }?;
        regression = arguments.fail_on_regression.and_then(|percent| changes.regression(percent));
    }
    files::print(anstream::stdout().lock(), &out)?;
    regression.iter().for_each(diagnostic::report);
    Ok(Outcome::of(regression.is_none() && records.iter().all(|it| it.metrics.is_some())))
}

fn is_stored(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("jsonl")) && !path.is_dir()
}

impl Arguments {
    fn compile_all(&self) -> anyhow::Result<Vec<Record>> {
        let mut options = InputOptions::new(&self.target, &self.flags)?;
        let loader = Loader::new(&self.flags, &[options.target()])?;
        let inputs = batch::expand(&self.inputs, is_named_like_a_shader)?;
        let inputs = if self.link { options.link(&loader, inputs)? } else { inputs };
        let results = self.jobs.map(&inputs, |compiler, Input { path, .. }| {
            self.measure(compiler, &loader.shader(path)?, path, &options.of(path)?)
        })?;
        loader.finish()?;
        let records = inputs.iter().zip(results).map(|(input, result)| {
            result.unwrap_or_else(|error| {
                diagnostic::report(&error);
                Record::failed(input.path.display(), format_args!("{error:#}"))
            })
        });
        Ok(records.collect())
    }

    /// The records of `.jsonl` files, whose shaders are compiled already.
    fn read_all(&self) -> anyhow::Result<Vec<Record>> {
        if self.link {
            return Err(usage_error("--link cannot apply to a .jsonl file"));
        }
        let mut records = Vec::new();
        for path in &self.inputs {
            let own = stored::read(path)?;
            ensure!(!own.is_empty(), "{} holds no shader", path.display());
            records.extend(own);
        }
        self.target.check_stored(&self.flags, &records)?;
        for record in &records {
            record.error.iter().for_each(|error| diagnostic::report(&anyhow!("{record}: {error}")));
        }
        Ok(records)
    }

    fn measure(
        &self,
        compiler: &mut Compiler,
        shader: &Shader,
        path: &Path,
        options: &Options,
    ) -> anyhow::Result<Record> {
        let (options, mut least) = (&shader.for_reading(options), Duration::MAX);
        let mut time = || {
            let start = Instant::now();
            let compiled = shader.compile(compiler, options, |_, _| {})?;
            std::hint::black_box(compiled.object().to_elf());
            least = least.min(start.elapsed());
            anyhow::Ok(compiled)
        };
        let compiled =
            with_file_context(path, || (1..self.repeat).try_fold(time()?, |_, _| time()))?;
        Ok(Record::new(path.display(), &compiled, least))
    }
}
