//! The peer: `radv-stats`, and the listings and statistics that it leaves.

use std::collections::HashMap;
use std::path::{Path, PathBuf, absolute};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, ensure};
use lanefold_isa::{Feature, Isa, Target, WaveSize};
use serde::Deserialize;

use crate::code::{Code, Operations};
use crate::corpus::Module;

pub(crate) struct Peer {
    program: PathBuf,
    corpus: PathBuf,
}

/// One line of the peer's output.
#[derive(Deserialize)]
struct Record {
    file: String,
    wave: u32,
    instructions: u32,
    spilled_vgprs: u32,
    spilled_sgprs: u32,
    scratch_bytes: u32,
    waves_per_simd: u32,
    #[serde(default)]
    compile_us: f64,
}

impl Peer {
    pub(crate) fn new(folder: &Path, corpus: &Path) -> anyhow::Result<Self> {
        Ok(Self { program: absolute(folder.join("radv-stats"))?, corpus: corpus.to_owned() })
    }

    /// Leaves listings and statistics where [`read`] looks for them. Vertex shaders are linked to
    /// a partner, without which RADV makes them export more than they were asked to.
    pub(crate) fn record(
        &self,
        target: Target,
        modules: &[Module],
        listings: &Path,
    ) -> anyhow::Result<()> {
        let dump = absolute(listings.join(target.name()))?;
        std::fs::create_dir_all(&dump)?;
        let dump = dump.to_string_lossy();
        let (vertex, others): (Vec<_>, Vec<_>) = modules.iter().partition(|it| it.is_vertex());
        let records = self.run(target, &["--repeat", "0", "--dump", &dump], &others)?
            + &self.run(target, &["--repeat", "0", "--dump", &dump, "--partner"], &vertex)?;
        Ok(std::fs::write(statistics_path(listings, target), records)?)
    }

    /// The least time of `repeat` compilations, for each module by itself.
    pub(crate) fn time(
        &self,
        target: Target,
        modules: &[Module],
        repeat: u32,
    ) -> anyhow::Result<Vec<Duration>> {
        let flags = ["--repeat", &repeat.to_string()];
        let records = parse(&self.run(target, &flags, &Vec::from_iter(modules))?, modules)?;
        Ok(records.iter().map(|record| Duration::from_secs_f64(record.compile_us / 1e6)).collect())
    }

    fn run(&self, target: Target, flags: &[&str], modules: &[&Module]) -> anyhow::Result<String> {
        if modules.is_empty() {
            return Ok(String::new());
        }
        let output = Command::new(&self.program)
            .current_dir(&self.corpus)
            .args(["--target", target.name(), "--wave", "64"])
            .args(flags)
            .args(modules.iter().map(|module| &module.name))
            .output()
            .with_context(|| format!("cannot run {}", self.program.display()))?;
        let records = String::from_utf8(output.stdout)?;
        let message = records.lines().find(|line| line.contains("\"error\""));
        let message = message.map_or(String::from_utf8_lossy(&output.stderr), Into::into);
        ensure!(output.status.success(), "radv-stats failed: {message}");
        Ok(records)
    }
}

/// ACO's code for each module, from a folder that [`Peer::record`] has filled.
pub(crate) fn read(folder: &Path, target: Target, modules: &[Module]) -> anyhow::Result<Vec<Code>> {
    let read = |path: PathBuf| {
        std::fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))
    };
    let records = parse(&read(statistics_path(folder, target))?, modules)?;
    let code = |(module, record): (&Module, Record)| {
        record.code(target, &read(folder.join(target.name()).join(module.listing_name()))?)
    };
    modules.iter().zip(records).map(code).collect()
}

fn statistics_path(folder: &Path, target: Target) -> PathBuf {
    folder.join(format!("{target}.jsonl"))
}

/// The record of each module, in their order.
fn parse(lines: &str, modules: &[Module]) -> anyhow::Result<Vec<Record>> {
    let records = lines.lines().filter_map(|line| serde_json::from_str::<Record>(line).ok());
    let mut records: HashMap<_, _> = records.map(|record| (record.file.clone(), record)).collect();
    let take = |module: &Module| {
        records
            .remove(&module.name)
            .with_context(|| format!("ACO has no figures for {}", module.name))
    };
    modules.iter().map(take).collect()
}

impl Record {
    fn code(&self, target: Target, listing: &str) -> anyhow::Result<Code> {
        let wave = WaveSize::from_lanes(self.wave).context("a wave has 32 or 64 lanes")?;
        let isa = Isa::new(target, wave);
        let mut operations = Operations::count(isa, listing);
        let code = machine_code(listing);
        // On RDNA the peer counts in waves of 32.
        let scale = if target.has(Feature::Wave32) { wave.mask_dwords() } else { 1 };
        Ok(Code {
            isa,
            instructions: self.instructions - operations.remove_hints(),
            cycles: (!code.is_empty()).then(|| lanefold_emit::estimate_cycles(isa, &code)),
            waves_per_simd: self.waves_per_simd / scale,
            spills: self.spilled_vgprs + self.spilled_sgprs > 0,
            uses_scratch: self.scratch_bytes > 0,
            operations,
        })
    }
}

/// The words in a listing's comments. A run of equal instructions is given once, with a count.
fn machine_code(listing: &str) -> Vec<u32> {
    let (mut code, mut last) = (Vec::new(), 0..0);
    for line in listing.lines() {
        if let Some((_, words)) = line.split_once(" ; ") {
            let words = words.split_whitespace().flat_map(|word| u32::from_str_radix(word, 16));
            let start = code.len();
            code.extend(words);
            last = start..code.len();
        } else if let Some(count) = line.trim().strip_prefix("(then repeated ") {
            let count = count.trim_end_matches(" times)").parse().unwrap_or(0);
            (0..count).for_each(|_: u32| code.extend_from_within(last.clone()));
        }
    }
    code
}
