//! `cargo xtask fuzz`: random programs and mutated inputs. `docs/fuzzing.md` describes it.
//!
//! Each case follows from its seed alone. Cases run in worker processes, so that one that hangs,
//! overflows the stack or runs out of memory is reported like any other.

mod inputs;
mod machine;
mod mutate;
mod programs;
mod supervise;
mod worker;

use std::time::{Duration, Instant, SystemTime};

use anyhow::ensure;
use clap::ValueEnum;
use indicatif::{ProgressBar, ProgressStyle};

use supervise::Event;
use worker::Fuzzer;

#[derive(Default, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// What to fuzz [default: each in turn]
    kind: Option<Kind>,
    /// Stop each kind after this long [default: 60, unless there is a --count]
    #[arg(long, value_name = "N")]
    seconds: Option<u64>,
    /// Stop each kind after this many cases
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    /// The seed of the first case; the others count up from it [default: from the clock]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    /// Stop after this many failures
    #[arg(long, value_name = "N", default_value_t = 1)]
    failures: usize,
    /// How many cases run at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<std::num::NonZeroUsize>,
    /// Save every case, and run none
    #[arg(long, requires = "count")]
    save: bool,
    /// Run as a worker that takes every Nth seed
    #[arg(long, hide = true)]
    worker: Option<usize>,
}

const EXAMPLES: &str = "\
Examples:
  cargo xtask fuzz --seconds 600
  cargo xtask fuzz programs --seed 1234 --count 1";

const DEFAULT_SECONDS: u64 = 60;

/// How often progress is printed where there is no terminal.
const REPORT_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    /// Valid shaders, whose results must be the reference interpreter's
    Programs,
    /// Machine IR with no annotations and with illegal operands, whose results must be right
    Machine,
    /// Damaged inputs of every format, which may not panic, hang or exhaust memory
    Inputs,
}

impl Kind {
    fn name(self) -> String {
        self.to_possible_value().expect("no kind is skipped").get_name().to_owned()
    }

    fn fuzzer(self) -> anyhow::Result<Box<dyn Fuzzer>> {
        Ok(match self {
            Self::Programs => Box::new(programs::Programs),
            Self::Machine => Box::new(machine::Machine::new()?),
            Self::Inputs => Box::new(inputs::Inputs::new()?),
        })
    }
}

pub(crate) fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let first = match arguments.seed {
        Some(seed) => seed,
        None => SystemTime::UNIX_EPOCH.elapsed()?.as_secs() * 1_000_000,
    };
    let seeds = first..first.saturating_add(arguments.count.unwrap_or(u64::MAX));
    for &kind in arguments.kind.as_ref().map_or(Kind::value_variants(), std::slice::from_ref) {
        match arguments.worker {
            Some(stride) => worker::serve(&mut *kind.fuzzer()?, seeds.clone().step_by(stride))?,
            None if arguments.save => {
                let fuzzer = kind.fuzzer()?;
                for seed in seeds.clone() {
                    println!("{}", fuzzer.save(seed)?.display());
                }
            }
            None => campaign(arguments, kind, seeds.clone())?,
        }
    }
    Ok(())
}

/// The short seeded run that is part of `test-all`.
pub(crate) fn briefly() -> anyhow::Result<()> {
    [(Kind::Programs, 500), (Kind::Machine, 3000), (Kind::Inputs, 20_000)].into_iter().try_for_each(
        |(kind, count)| {
            campaign(
                &Arguments { count: Some(count), failures: 1, ..Arguments::default() },
                kind,
                0..count,
            )
        },
    )
}

fn campaign(arguments: &Arguments, kind: Kind, seeds: std::ops::Range<u64>) -> anyhow::Result<()> {
    let (name, first, start) = (kind.name(), seeds.start, Instant::now());
    let seconds = arguments.seconds.or(arguments.count.is_none().then_some(DEFAULT_SECONDS));
    let jobs = arguments.jobs.map_or_else(std::thread::available_parallelism, Ok)?;
    let style = ProgressStyle::with_template("{spinner} {msg}: {human_pos} cases in {elapsed}")?;
    let progress = ProgressBar::new_spinner().with_style(style).with_message(name.clone());
    let (mut failures, mut reported) = (0, start);
    println!("{name}: from seed {first}");
    supervise::run(&name, seeds, jobs.get(), |event| {
        progress.inc(1);
        let failure = match event {
            Event::Passed => None,
            Event::Failed(seed, report) => Some((seed, report)),
            Event::Died(seed, how) => {
                Some((seed, format!("{how}\n  saved as {}", kind.fuzzer()?.save(seed)?.display())))
            }
        };
        if let Some((seed, report)) = failure {
            failures += 1;
            progress.suspend(|| println!("FAIL {name} --seed {seed} --count 1: {report}"));
        }
        if progress.is_hidden() && reported.elapsed() > REPORT_INTERVAL {
            reported = Instant::now();
            println!("{name}: {} cases so far", progress.position());
        }
        Ok(failures < arguments.failures && seconds.is_none_or(|it| start.elapsed().as_secs() < it))
    })?;
    progress.finish_and_clear();
    println!("{name}: {} cases in {:.0?}, {failures} failed", progress.position(), start.elapsed());
    ensure!(failures == 0, "the fuzzer found a fault");
    Ok(())
}
