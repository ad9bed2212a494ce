//! `lanefold vulkan`: a program, with an emulated chip as its only Vulkan device.

mod environment;
mod program;

use std::ffi::OsString;
use std::io;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf, absolute};
use std::process::Command;

use anyhow::{Context, anyhow};
use lanefold::{Options, Target};
use lanefold_capture::Settings;
use tempfile::TempDir;

use self::environment::{Environment, Syntax};
use self::program::Program;
use super::Outcome;
use crate::arguments::{CodeFlags, TargetName, set, usage_error};
use crate::batch::Jobs;
use crate::driver::Driver;
use crate::{diagnostic, files, requirements};

#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  lanefold vulkan --target navi31 -- vkcube
  lanefold vulkan --target gfx1030 --wave 32 --stats app.jsonl --dump shaders -- ./app
  eval "$(lanefold vulkan --target gfx803 --env)""#)]
pub(crate) struct Arguments {
    /// The program, and its arguments
    #[arg(
        value_name = "COMMAND",
        required_unless_present = "env",
        conflicts_with = "env",
        trailing_var_arg = true
    )]
    command: Vec<OsString>,
    /// The chip, such as gfx1030 or navi21
    #[arg(short, long, value_parser = TargetName, hide_possible_values = true)]
    target: Target,
    /// Write a line of `stats --json` for each shader of each pipeline, with what it executed
    #[arg(long, value_name = "OUT.jsonl")]
    stats: Option<PathBuf>,
    /// Write each shader's SPIR-V, options, listing and report
    #[arg(long, value_name = "DIR")]
    dump: Option<PathBuf>,
    /// Print the variables that select the device, and run nothing [default: shell]
    #[arg(long, value_name = "SYNTAX", value_enum, num_args = 0..=1, require_equals = true, default_missing_value = "shell")]
    env: Option<Syntax>,
    /// Take a workgroup for hung after N instructions [default: 1000000000]
    #[arg(long, value_name = "N")]
    max_steps: Option<NonZeroU64>,
    /// The driver's library [default: the one that was built or installed with this command]
    #[arg(long, value_name = "FILE")]
    driver: Option<PathBuf>,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    flags: CodeFlags,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Outcome> {
    let settings = arguments.settings()?;
    let driver = arguments.driver.as_deref().map_or_else(Driver::find, Driver::at)?;
    match arguments.env {
        Some(syntax) => arguments.print(&driver, &settings, syntax),
        None => arguments.execute(&driver, settings),
    }
}

impl Arguments {
    fn settings(&self) -> anyhow::Result<Settings> {
        requirements::check_targets(&self.flags, &[self.target])?;
        let is_special = |path: &Path| path.metadata().is_ok_and(|it| !it.is_file());
        if self.stats.as_deref().is_some_and(|it| files::is_standard_stream(it) || is_special(it)) {
            return Err(usage_error(
                "--stats needs a regular file, which the driver keeps up to date",
            ));
        }
        // The wave size has a variable of its own.
        let mut flags = self.flags.clone();
        let wave = std::mem::take(&mut flags.wave).on(self.target)?;
        let [stats, dump] =
            [&self.stats, &self.dump].map(|it| it.as_ref().map(absolute).transpose());

        let settings = Settings::from_options(flags.apply(Options::new(self.target))?);
        let settings = set(settings, Settings::with_wave, wave);
        let settings = set(settings, Settings::with_threads, self.jobs.given());
        let settings = set(settings, Settings::with_max_steps, self.max_steps);
        let settings = set(settings, Settings::with_stats, stats?);
        let settings = set(settings, Settings::with_dump, dump?);
        settings.check().map(|()| settings).map_err(usage_error)
    }

    fn print(
        &self,
        driver: &Driver,
        settings: &Settings,
        syntax: Syntax,
    ) -> anyhow::Result<Outcome> {
        let kept = || driver.manifest_in(&temporary_folder()?.keep());
        let manifest = driver.lasting_manifest().map_or_else(kept, Ok)?;
        let text = Environment::new(&manifest, settings)?.text(syntax)?;
        self.start_outputs()?;
        files::print(io::stdout(), &text).map(|()| Outcome::Success)
    }

    fn execute(&self, driver: &Driver, settings: Settings) -> anyhow::Result<Outcome> {
        let folder = temporary_folder()?;
        let faults = folder.path().join("faults");
        let manifest = driver.lasting_manifest();
        let manifest = manifest.map_or_else(|| driver.manifest_in(folder.path()), Ok)?;
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]);
        Environment::new(&manifest, &settings.with_faults(faults.clone()))?.apply(&mut command);

        let earlier = self.stats.as_ref().and_then(|path| Some((path, std::fs::read(path).ok()?)));
        self.start_outputs()?;
        let program = match Program::start(&mut command) {
            Ok(program) => program,
            Err(error) => {
                earlier.iter().try_for_each(|(path, bytes)| files::write(path, bytes))?;
                let status = if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
                diagnostic::report(&anyhow!("cannot run {}: {error}", self.command[0].display()));
                return Ok(Outcome::Status(status));
            }
        };
        match program.wait()? {
            0 if faults.exists() => {
                Err(anyhow!("the program succeeded, but the device found a fault"))
            }
            status => Ok(Outcome::Status(status)),
        }
    }

    /// Makes the dump's folder and empties the statistics, to which the driver only adds.
    fn start_outputs(&self) -> anyhow::Result<()> {
        if let Some(folder) = &self.dump {
            std::fs::create_dir_all(folder)
                .with_context(|| format!("cannot make {}", folder.display()))?;
        }
        self.stats.iter().try_for_each(|path| files::write(path, &[]))
    }
}

fn temporary_folder() -> anyhow::Result<TempDir> {
    TempDir::with_prefix("lanefold-").context("cannot make a temporary folder")
}
