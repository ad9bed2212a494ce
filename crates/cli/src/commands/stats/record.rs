//! A line of `stats --json`.

use std::path::Path;
use std::time::Duration;

use lanefold::Compiled;
use serde::{Deserialize, Serialize};

use crate::shader::stage_name;

/// The version of the format. It rises when an older reader would misread a line.
pub(super) const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) file: String,
    #[serde(flatten)]
    pub(super) metrics: Option<Metrics>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) error: Option<String>,
    #[serde(default)]
    pub(super) version: u32,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Metrics {
    pub(super) stage: String,
    pub(super) target: String,
    pub(super) wave: u32,
    instructions: u32,
    code_bytes: u32,
    vgprs: u32,
    sgprs: u32,
    spilled_vgprs: u32,
    spilled_sgprs: u32,
    scratch_bytes: u32,
    lds_bytes: u32,
    waves_per_simd: u32,
    branches: u32,
    copies: u32,
    #[serde(default)]
    pub(super) compile_us: f64,
}

/// Which way a metric goes when a shader gets worse.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Worse {
    Higher,
    Lower,
    /// It matters only through another metric.
    Neither,
}

/// A metric that tables and comparisons show.
pub(super) struct Metric {
    pub(super) name: &'static str,
    pub(super) heading: &'static str,
    pub(super) worse: Worse,
    pub(super) get: fn(&Metrics) -> u32,
}

macro_rules! metrics {
    ($($field:ident $heading:literal $worse:ident,)*) => {
        pub(super) const METRICS: &[Metric] =
            &[$(Metric { name: stringify!($field), heading: $heading, worse: Worse::$worse, get: |it| it.$field }),*];
    };
}

metrics! {
    instructions "instrs" Higher,
    code_bytes "bytes" Neither,
    vgprs "vgprs" Higher,
    sgprs "sgprs" Neither,
    spilled_vgprs "v-spills" Higher,
    spilled_sgprs "s-spills" Higher,
    scratch_bytes "scratch" Higher,
    lds_bytes "lds" Higher,
    waves_per_simd "waves" Lower,
    branches "branches" Neither,
    copies "copies" Neither,
}

impl Record {
    pub(super) fn new(path: &Path, compiled: &Compiled, time: Duration) -> Self {
        let (metadata, statistics) = (compiled.metadata(), compiled.statistics());
        let metrics = Metrics {
            stage: stage_name(compiled).to_owned(),
            target: metadata.target.name().to_owned(),
            wave: metadata.wave.lanes(),
            instructions: statistics.instructions,
            code_bytes: statistics.code_bytes,
            vgprs: statistics.vgprs,
            sgprs: statistics.sgprs,
            spilled_vgprs: statistics.spilled_vgprs,
            spilled_sgprs: statistics.spilled_sgprs,
            scratch_bytes: statistics.scratch_bytes,
            lds_bytes: statistics.lds_bytes,
            waves_per_simd: statistics.waves_per_simd,
            branches: statistics.branches,
            copies: statistics.copies,
            compile_us: time.as_nanos() as f64 / 1e3,
        };
        Self {
            file: path.display().to_string(),
            metrics: Some(metrics),
            error: None,
            version: VERSION,
        }
    }

    pub(super) fn failed(path: &Path, error: &anyhow::Error) -> Self {
        let error = Some(format!("{error:#}"));
        Self { file: path.display().to_string(), metrics: None, error, version: VERSION }
    }
}
