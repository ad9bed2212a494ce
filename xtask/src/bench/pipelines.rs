//! `cargo xtask bench pipelines`: the pipelines of the Vulkan CTS, as our driver and RADV make them.
//!
//! `deqp-vk` runs on each driver with `lanefold-stopwatch` in place of the loader.

use std::collections::BTreeMap;
use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, ensure};
use lanefold::Target;
use lanefold_capture::Settings;
use lanefold_cli::driver;

use crate::cts::sample::Sampler;
use crate::install;
use crate::tools::set_variables;

const GROUPS: &str = "tessellation,geometry,transform_feedback.simple,mesh_shader.ext,ray_query,\
    ray_tracing_pipeline,fragment_shading_barycentric,fragment_shading_rate,fragment_shader_interlock";

/// The chips to compare on, with RADV's names for them.
const CHIPS: [(&str, &str); 5] = [
    ("gfx803", "polaris10"),
    ("gfx900", "vega10"),
    ("gfx1030", "navi21"),
    ("gfx1100", "navi31"),
    ("gfx1201", "gfx1201"),
];

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The CTS's program, in the folder that has its data
    #[arg(value_name = "PATH_TO_DEQP_VK")]
    deqp: PathBuf,
    /// The folder of the program `radv`
    #[arg(long, value_name = "DIR")]
    peer: PathBuf,
    /// The groups of the CTS to take cases from
    #[arg(short, long, value_delimiter = ',', default_value = GROUPS, hide_default_value = true)]
    groups: Vec<String>,
    /// How many cases to take from each group, at most
    #[arg(short = 'n', long, value_name = "N", default_value = "200")]
    cases: NonZeroUsize,
    /// Chooses the sample
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The chip
    #[arg(short, long, default_value = "gfx1030", value_parser = CHIPS.map(|it| it.0))]
    target: String,
    /// Also print the figures of each case
    #[arg(long)]
    verbose: bool,
}

#[derive(Clone, Copy)]
struct Pipeline {
    nanoseconds: f64,
    instructions: f64,
}

/// The pipelines of each case. One that takes libraries has none, since those do some of the work.
type Measured = BTreeMap<String, Option<Vec<Pipeline>>>;

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let (deqp, folder) = (std::path::absolute(&arguments.deqp)?, tempfile::tempdir()?);
    let built = install::build("release", &["lanefold-vulkan", "lanefold-stopwatch"])?;
    let stopwatch = built.file(&format!("{DLL_PREFIX}lanefold_stopwatch{DLL_SUFFIX}"))?;
    let manifest = folder.path().join(driver::MANIFEST);
    std::fs::write(&manifest, driver::manifest(&built.file(&driver::library_name())?)?)?;
    let (_, chip) =
        CHIPS.into_iter().find(|it| it.0 == arguments.target).context("no such chip")?;
    let settings = Settings::new(Target::from_name(&arguments.target).context("no such chip")?);
    let sampler = Sampler::new(&deqp, folder.path(), arguments.cases.get(), arguments.seed);

    println!("{:30} pipelines instructions (totals)   time (totals)", "group");
    for group in &arguments.groups {
        let cases = Vec::from_iter(sampler.sample(group)?.cases.into_iter().map(|it| it.1));
        let mut ours = Command::new(&deqp);
        let variables =
            driver::loader_variables(&manifest)?.into_iter().chain(settings.variables());
        set_variables(&mut ours, variables);
        let mut theirs = Command::new(std::path::absolute(arguments.peer.join("radv"))?);
        theirs.arg(chip).arg(&deqp).env("RADV_DEBUG", "nocache,nonggc");
        let [ours, theirs] = [ours, theirs].map(|mut command| {
            command.current_dir(deqp.with_file_name(""));
            command.arg(format!("--deqp-vk-library-path={}", stopwatch.display()));
            measure(command, &cases, folder.path())
        });
        report(group, &ours?, &theirs?, arguments.verbose);
    }
    Ok(())
}

/// Goes on after a case that ends the process, as some do when no command runs.
fn measure(mut command: Command, cases: &[String], folder: &Path) -> anyhow::Result<Measured> {
    let (list, mut measured) = (folder.join("cases"), Measured::new());
    command.arg(format!("--deqp-caselist-file={}", list.display()));
    command.arg(format!("--deqp-log-filename={}", folder.join("log").display()));
    command.args([
        "--deqp-shadercache=disable",
        "--deqp-log-images=disable",
        "--deqp-watchdog=enable",
    ]);
    let mut left = cases.to_vec();
    while !left.is_empty() {
        std::fs::write(&list, left.join("\n"))?;
        let (output, known) = (command.output()?, measured.len());
        let text = String::from_utf8_lossy(&output.stdout);
        measured.extend(text.split("Test case '").skip(1).filter_map(parse_case));
        ensure!(
            measured.len() > known,
            "deqp-vk runs no case:\n{}",
            String::from_utf8_lossy(&output.stderr)
        );
        left.retain(|case| !measured.contains_key(case));
    }
    Ok(measured)
}

fn parse_case(text: &str) -> Option<(String, Option<Vec<Pipeline>>)> {
    let (name, lines) = text.split_once('\'')?;
    let pipelines = lines.lines().filter_map(|line| {
        let (time, count) = line.strip_prefix("pipeline ")?.split_once(' ')?;
        Some(Pipeline { nanoseconds: time.parse().ok()?, instructions: count.parse().ok()? })
    });
    Some((name.into(), lines.lines().all(|it| it != "library").then(|| pipelines.collect())))
}

/// Compares one pipeline of each case: the first of those for which RADV has the most instructions.
fn report(group: &str, ours: &Measured, theirs: &Measured, is_verbose: bool) {
    let pairs = Vec::from_iter(ours.iter().filter_map(|(case, ours)| {
        let (ours, theirs) = (ours.as_ref()?, theirs.get(case)?.as_ref()?);
        let pairs = ours.iter().zip(theirs).filter(|_| ours.len() == theirs.len());
        let (&ours, &theirs) =
            pairs.rev().max_by(|a, b| a.1.instructions.total_cmp(&b.1.instructions))?;
        (theirs.instructions > 0.0).then_some((case, ours, theirs))
    }));
    let ratios = |figure: fn(&Pipeline) -> f64| {
        let logarithms: f64 = pairs.iter().map(|it| (figure(&it.1) / figure(&it.2)).ln()).sum();
        let (ours, theirs): (f64, f64) = (
            pairs.iter().map(|it| figure(&it.1)).sum(),
            pairs.iter().map(|it| figure(&it.2)).sum(),
        );
        format!("{:.3} ({:.3})", (logarithms / pairs.len() as f64).exp(), ours / theirs)
    };
    for (case, ours, theirs) in pairs.iter().filter(|_| is_verbose) {
        let [ours_us, theirs_us] = [ours, theirs].map(|it| it.nanoseconds / 1000.0);
        println!(
            "  {} / {} instructions, {ours_us:.0} / {theirs_us:.0} µs: {case}",
            ours.instructions, theirs.instructions
        );
    }
    let (instructions, time) = (ratios(|it| it.instructions), ratios(|it| it.nanoseconds));
    println!("{group:30} {:9} {instructions:>21} {time:>15}", pairs.len());
}
