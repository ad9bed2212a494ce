//! `lanefold run`: Amber scripts, compiled and executed on the emulator.

use std::io::{self, BufWriter, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Context;
use lanefold::{Options, Target};
use lanefold_amber::{RgbaImage, Run, Translated};
use lanefold_runtime::DeviceBuilder;

use super::Outcome;
use crate::arguments::{CompilerFlags, parse_target, usage_error};
use crate::batch::{self, Jobs};
use crate::loader::Loader;
use crate::shader::with_file_context;
use crate::source::script;
use crate::{diagnostic, files};

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// Amber scripts, or folders of them
    #[arg(required = true, value_name = "SCRIPT")]
    scripts: Vec<PathBuf>,
    /// Chips, separated by commas, or `all` for one of each generation at each wave size
    #[arg(short, long, required = true, value_delimiter = ',', value_parser = parse_choice)]
    target: Vec<TargetChoice>,
    /// Save the framebuffer as a PNG, as the first target leaves it
    #[arg(long, value_name = "OUT.png")]
    image: Option<PathBuf>,
    /// Print each instruction as it runs, with its exec mask
    #[arg(long)]
    trace: bool,
    /// Let a script take N steps, in one workgroup or in all
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    compiler: CompilerFlags,
}

const EXAMPLES: &str = "\
Examples:
  lanefold run test.amber --target gfx1030 --wave 32
  lanefold run scripts/ --target all --exec-masks rejoin
  lanefold run test.amber --target navi31 --image out.png";

#[derive(Clone, Copy)]
enum TargetChoice {
    All,
    One(Target),
}

fn parse_choice(name: &str) -> Result<TargetChoice, String> {
    if name.eq_ignore_ascii_case("all") {
        Ok(TargetChoice::All)
    } else {
        parse_target(name).map(TargetChoice::One)
    }
}

/// What became of one script.
#[derive(Default)]
struct ScriptResult {
    /// A line for each configuration.
    summary: String,
    /// Each only once, however many configurations share it.
    errors: Vec<anyhow::Error>,
    image: Option<RgbaImage>,
}

/// Shares the threads of `-j` out among the devices of a batch. Each has one, until fewer scripts
/// are left than there are threads.
struct ThreadShare {
    threads: NonZeroUsize,
    unfinished_scripts: AtomicUsize,
}

impl ThreadShare {
    fn new(threads: NonZeroUsize, scripts: usize) -> Self {
        Self { threads, unfinished_scripts: scripts.into() }
    }

    fn for_device(&self) -> NonZeroUsize {
        let share = self.threads.get() / self.unfinished_scripts.load(Relaxed).max(1);
        NonZeroUsize::new(share).unwrap_or(NonZeroUsize::MIN)
    }

    fn finish_script(&self) {
        self.unfinished_scripts.fetch_sub(1, Relaxed);
    }
}

pub(crate) fn run(arguments: &Arguments) -> anyhow::Result<Outcome> {
    let configurations = arguments.configurations()?;
    let targets: Vec<_> = configurations.iter().map(Options::target).collect();
    let loader = Loader::new(&arguments.compiler, &targets)?;
    let is_script =
        |path: &Path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("amber"));
    let scripts = batch::expand(&arguments.scripts, is_script)?;
    if scripts.len() > 1 && (arguments.trace || arguments.image.is_some()) {
        return Err(usage_error("--image and --trace take one script"));
    }
    arguments.image.iter().try_for_each(|image| files::check_not_input(&scripts[0].path, image))?;
    let threads = &ThreadShare::new(arguments.jobs.threads(), scripts.len());
    let results = arguments.jobs.map(&scripts, |(), script| {
        let result = loader.script(&script.path).and_then(|(text, translated)| {
            let run_all =
                || arguments.run_script(&script.path, &text, &translated, threads, &configurations);
            with_file_context(&script.path, run_all)
        });
        threads.finish_script();
        result.unwrap_or_else(|error| {
            let summary = format!("FAIL  {}\n", script.path.display());
            ScriptResult { summary, errors: vec![error], image: None }
        })
    })?;
    loader.finish()?;

    let passed = results.iter().filter(|result| result.errors.is_empty()).count();
    let outcome = Outcome::of(passed == results.len());
    // An image on standard output must not be mixed with text.
    let is_quiet = arguments.image.as_deref().is_some_and(files::is_standard_stream);
    let say =
        |text: &str| if is_quiet { Ok(()) } else { files::print(io::stdout(), text.as_bytes()) };
    for result in &results {
        say(&result.summary)?;
        result.errors.iter().for_each(diagnostic::report);
    }
    if results.len() > 1 {
        say(&format!("{passed} of {} scripts passed\n", results.len()))?;
    }
    if let Some(path) = arguments.image.as_ref().filter(|_| outcome == Outcome::Success) {
        let image = results[0].image.as_ref().context("the script has no image to save")?;
        files::write(path, &script::to_png(image)?)?;
    }
    Ok(outcome)
}

impl Arguments {
    fn configurations(&self) -> anyhow::Result<Vec<Options>> {
        if self.compiler.entry.is_some() {
            return Err(usage_error("a script names its entry points itself, with ENTRY_POINT"));
        }
        let mut configurations = Vec::new();
        for &choice in &self.target {
            if let TargetChoice::One(target) = choice {
                configurations.push(self.compiler.apply(Options::new(target))?);
                continue;
            }
            for (target, wave) in Target::configurations() {
                if self.compiler.code.wave.wave.is_none_or(|wanted| wanted == wave) {
                    configurations.push(self.compiler.apply(Options::new(target))?.wave(wave));
                }
            }
        }
        Ok(configurations)
    }

    fn run_script(
        &self,
        path: &Path,
        text: &str,
        script: &Translated,
        threads: &ThreadShare,
        configurations: &[Options],
    ) -> anyhow::Result<ScriptResult> {
        let locate = |error: &lanefold_amber::Error| script::locate(error, path, text);
        let mut result = ScriptResult::default();
        let mut failures: Vec<(lanefold_amber::Error, Vec<String>)> = Vec::new();
        let mut step_limit_error = None;
        for options in configurations {
            let name = name(options);
            let outcome = self.execute(script, threads.for_device(), options, &mut result.image);
            let mut outcome = outcome.map_err(|error| locate(&error))?;
            let (word, held) =
                (if outcome.failures.is_empty() { "pass" } else { "FAIL" }, outcome.passed);
            let plural = if held == 1 { "" } else { "s" };
            result.summary +=
                &format!("{word}  {}  {name}  {held} expectation{plural} held\n", path.display());
            if outcome.ran_out_of_steps
                && let Some(last) = outcome.failures.pop()
            {
                // The other configurations would take as long to say the same.
                let help = format!("seen on {name}; if the script does end, raise --max-steps");
                step_limit_error = Some(locate(&last).help(help).into());
            }
            for failure in outcome.failures {
                match failures.iter_mut().find(|(known, _)| *known == failure) {
                    Some((_, names)) if names.contains(&name) => {}
                    Some((_, names)) => names.push(name.clone()),
                    None => failures.push((failure, vec![name.clone()])),
                }
            }
            if step_limit_error.is_some() {
                break;
            }
        }
        let explain = |(error, names): (_, Vec<_>)| {
            locate(&error).help(format!("seen on {}", names.join(", "))).into()
        };
        result.errors = failures.into_iter().map(explain).chain(step_limit_error).collect();
        Ok(result)
    }

    fn execute(
        &self,
        script: &Translated,
        threads: NonZeroUsize,
        options: &Options,
        image: &mut Option<RgbaImage>,
    ) -> Result<lanefold_amber::Outcome, lanefold_amber::Error> {
        if self.trace {
            _ = writeln!(io::stdout(), "== {}", name(options));
        }
        let mut run = Run::with_device(script, options, |it| self.adjust(it.threads(threads)))?;
        let outcome = run.execute();
        if self.image.is_some() && image.is_none() {
            *image = run.output_image();
        }
        Ok(outcome)
    }

    fn adjust(&self, mut device: DeviceBuilder) -> DeviceBuilder {
        if let Some(steps) = self.max_steps {
            device = device.step_limit(steps).work_limit(steps);
        }
        if self.trace {
            let mut out = Some(BufWriter::new(io::stdout()));
            device = device.trace(move |step| {
                // Once the reader has gone, the rest runs untraced.
                out.take_if(|out| writeln!(out, "{step}").is_err());
            });
        }
        device
    }
}

fn name(options: &Options) -> String {
    format!("{} wave{}", options.target(), options.wave_size().lanes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn devices_get_the_threads_that_finished_scripts_leave() {
        let threads = ThreadShare::new(NonZeroUsize::new(4).unwrap(), 5);
        let shares = [(); 5].map(|()| (threads.for_device().get(), threads.finish_script()).0);
        assert_eq!(shares, [1, 1, 1, 2, 4]);
    }
}
