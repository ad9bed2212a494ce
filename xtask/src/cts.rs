//! `cargo xtask cts`: a sample of Khronos's Vulkan CTS, against the lists of known failures.
//!
//! `deqp-vk` builds a group's whole tree of cases whenever it starts, which takes seconds. So a batch,
//! which is one run of `deqp-runner`, has all the sampled cases of one group on one configuration.

mod batch;
mod configuration;
mod known;
mod outcome;
pub(crate) mod sample;
mod summary;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use cargo_metadata::MetadataCommand;
use lanefold_cli::driver;
use rayon::prelude::*;
use wildmatch::WildMatch;

use self::batch::{Batch, Runner};
use self::configuration::Configuration;
use self::known::KnownFailures;
use self::sample::Sampler;
use self::summary::Summary;
use crate::install::Built;
use crate::tools::{Tool, workspace};

const GROUPS: &str = "spirv_assembly,glsl,subgroups,reconvergence,compute,memory_model,graphicsfuzz,\
    ssbo,ubo,image,texture,robustness,draw,descriptor_indexing,api,pipeline,binding_model,renderpass,\
    dynamic_rendering,synchronization2";

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cargo xtask cts deqp-vk --groups compute,ssbo --cases 100 --seed 7
  cargo xtask cts deqp-vk --groups pipeline.monolithic --exclude '*_geom*' --target gfx1030:32
  cargo xtask cts deqp-vk --beside /usr/share/vulkan/icd.d/lvp_icd.json
  cargo xtask cts deqp-vk --rerun target/cts/results/unexpected.txt")]
pub(crate) struct Arguments {
    /// The CTS's program, in the folder that has its data
    #[arg(value_name = "PATH_TO_DEQP_VK")]
    deqp: PathBuf,
    /// Groups, subgroups or cases, without `dEQP-VK.`; `*` stands for any text
    #[arg(short, long, value_delimiter = ',', default_value = GROUPS, hide_default_value = true)]
    groups: Vec<String>,
    /// Leave out the cases whose whole names match
    #[arg(short = 'x', long, value_name = "PATTERN", value_delimiter = ',')]
    exclude: Vec<String>,
    /// How many cases to take from each group, at most
    #[arg(short = 'n', long, value_name = "N", default_value = "500")]
    cases: NonZeroUsize,
    /// Chooses the sample. A larger sample with the same seed holds the smaller one.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The configurations that each sample is spread over [default: all twelve]
    #[arg(short, long, value_name = "CHIP[:WAVE]", value_delimiter = ',')]
    target: Vec<Configuration>,
    /// Run the cases of an earlier run's unexpected.txt, in place of a sample
    #[arg(long, value_name = "FILE", conflicts_with_all = ["groups", "exclude", "cases", "seed", "target"])]
    rerun: Option<PathBuf>,
    /// The driver's library or manifest [default: a new release build]
    #[arg(long, value_name = "FILE")]
    driver: Option<PathBuf>,
    /// Run the same cases on the driver with this manifest too, and show its counts
    #[arg(long, value_name = "MANIFEST")]
    beside: Option<PathBuf>,
    /// The seconds that a case may take
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    timeout: u32,
    /// How many batches run at once, each on one thread [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// The folder below target/cts for the logs, which is emptied first
    #[arg(long, value_name = "NAME", default_value = "results", value_parser = parse_name)]
    output: String,
}

fn parse_name(name: &str) -> Result<String, &'static str> {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_".contains(it);
    let is_valid = !name.is_empty() && name.chars().all(is_plain);
    is_valid.then(|| name.to_owned()).ok_or("a name has letters, digits, - and _")
}

pub(crate) fn run(arguments: &Arguments) -> anyhow::Result<()> {
    Tool::DEQP_RUNNER.require()?;
    let deqp = existing(&arguments.deqp)?;
    let known = KnownFailures::read(&workspace().join("tests/cts"))?;
    let beside = arguments.beside.as_deref().map(existing).transpose()?;
    let built = || Ok(Built::new("release")?.driver);
    let ours = arguments.driver.as_deref().map_or_else(built, existing)?;
    let metadata = MetadataCommand::new().current_dir(workspace()).no_deps().exec()?;
    let folder = metadata.target_directory.into_std_path_buf().join("cts");
    let threads = arguments.jobs.map_or(0, NonZeroUsize::get);
    let threads = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;

    let groups = match &arguments.rerun {
        Some(list) => sample::listed(list)?,
        None => threads.install(|| arguments.sample(&deqp, &folder.join("case.lists")))?,
    };
    let output = folder.join(&arguments.output);
    let runner = Runner::new(&deqp, &output, arguments.timeout)?;
    let ours = manifest_of(&ours, &output)?;
    let batches = groups.iter().flat_map(|group| {
        let others = beside.iter().map(|manifest| Batch::whole(group, manifest));
        Batch::by_configuration(group, &ours).into_iter().chain(others)
    });

    let summary = Summary::new(&groups, &known, beside.as_deref());
    let run = |batch: Batch<'_>| runner.run(&batch).map(|results| summary.add(&batch, &results));
    let ran = threads.install(|| batches.par_bridge().try_for_each(run));
    summary.finish(&output).and(ran)
}

impl Arguments {
    fn sample(&self, deqp: &Path, cache: &Path) -> anyhow::Result<Vec<sample::Group>> {
        let mut sampler = Sampler::new(deqp, cache, self.cases.get(), self.seed);
        sampler.excluded = self.exclude.iter().map(|pattern| WildMatch::new(pattern)).collect();
        if !self.target.is_empty() {
            sampler.configurations = self.target.clone();
        }
        self.groups.par_iter().map(|group| sampler.sample(group)).collect()
    }
}

fn existing(path: &Path) -> anyhow::Result<PathBuf> {
    ensure!(path.is_file(), "there is no file {}", path.display());
    Ok(std::path::absolute(path)?)
}

/// The manifest of a driver. A library is copied, so that a new build does not change a run.
fn manifest_of(path: &Path, output: &Path) -> anyhow::Result<PathBuf> {
    if path.extension() == Some("json".as_ref()) {
        return Ok(path.to_owned());
    }
    let (library, manifest) = (output.join(driver::library_name()), output.join(driver::MANIFEST));
    std::fs::copy(path, &library).with_context(|| format!("cannot copy {}", path.display()))?;
    std::fs::write(&manifest, driver::manifest(&library)?)?;
    Ok(manifest)
}
