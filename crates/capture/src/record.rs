//! A line of `stats --json`.

use std::fmt::{self, Display};
use std::time::Duration;

use lanefold::Compiled;

use lanefold_runtime::Executable;
use serde::{Deserialize, Serialize};

/// The statistics of one shader, or why it has none. It is displayed as the shader's name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    /// The shader's path, or its name in a dump.
    pub file: String,
    /// The program's name for the shader's pipeline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pipeline: Option<String>,
    /// The figures, if it compiled.
    #[serde(flatten)]
    pub metrics: Option<Metrics>,
    /// Why it did not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(default)]
    version: u32,
}

impl Record {
    /// The version of the format. It rises when an older reader would misread a line.
    pub const VERSION: u32 = 1;

    /// For a shader that took `time` to compile.
    pub fn new(file: impl Display, compiled: &Compiled, time: Duration) -> Self {
        Self { metrics: Some(Metrics::new(compiled, time)), ..Self::empty(file) }
    }

    /// For a shader that did not compile.
    pub fn failed(file: impl Display, error: impl Display) -> Self {
        Self { error: Some(error.to_string()), ..Self::empty(file) }
    }

    fn empty(file: impl Display) -> Self {
        let (pipeline, metrics, error) = Default::default();
        Self { file: file.to_string(), pipeline, metrics, error, version: Self::VERSION }
    }
}

impl Display for Record {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.pipeline {
            Some(name) => write!(formatter, "{name:?} ({})", self.file),
            None => formatter.write_str(&self.file),
        }
    }
}

/// The figures of a shader. [`Metric::ALL`] describes them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Metrics {
    /// The stage, as the extension of a GLSL file: `comp`, `vert`, `tesc` and so on.
    pub stage: String,
    /// The chip.
    pub target: String,
    /// The lanes in a wave.
    pub wave: u32,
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
    /// Microseconds from SPIR-V to the finished object.
    #[serde(default)]
    pub compile_us: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) executed: Option<u64>,
}

impl Metrics {
    fn new(compiled: &Compiled, time: Duration) -> Self {
        let (metadata, statistics) = (compiled.metadata(), compiled.statistics());
        Self {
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
            executed: None,
        }
    }
}

/// Which way a metric goes when a shader gets worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Worse {
    /// Up.
    Higher,
    /// Down.
    Lower,
    /// It matters only through another metric, or depends on more than the shader.
    Neither,
}

/// A figure that tables and comparisons show.
#[derive(Debug)]
pub struct Metric {
    /// Its field in JSON.
    pub name: &'static str,
    /// The heading of its column.
    pub heading: &'static str,
    /// What makes a regression.
    pub worse: Worse,
    description: &'static str,
    get: fn(&Metrics) -> Option<u64>,
}

macro_rules! metrics {
    ($($field:ident $heading:literal $worse:ident $description:literal,)*) => {
        &[$(Metric {
            name: stringify!($field),
            heading: $heading,
            worse: Worse::$worse,
            description: $description,
            get: |it| it.$field.widen(),
        }),*]
    };
}

impl Metric {
    /// Every metric.
    pub const ALL: &[Self] = metrics! {
        instructions "instrs" Higher "Instructions that the hardware fetches, waits and nops too",
        code_bytes "bytes" Neither "The size of the instructions",
        vgprs "vgprs" Higher "Vector registers, as allocated",
        sgprs "sgprs" Neither "Scalar registers, as allocated",
        spilled_vgprs "v-spills" Higher "Vector registers that were spilled to scratch",
        spilled_sgprs "s-spills" Higher "Scalar registers that were spilled to vector lanes",
        scratch_bytes "scratch" Higher "Scratch memory for each wave",
        lds_bytes "lds" Higher "LDS for each workgroup",
        waves_per_simd "waves" Lower "How many waves of the shader's own size a SIMD holds",
        branches "branches" Neither "Branch instructions",
        copies "copies" Neither "Moves and swaps",
        executed "executed" Neither "Instructions that its waves have run",
    };

    /// Its value for a shader, if that has one.
    pub fn of(&self, metrics: &Metrics) -> Option<u64> {
        (self.get)(metrics)
    }

    /// Its sum over shaders, if all have it.
    pub fn sum<'a>(&self, shaders: impl IntoIterator<Item = &'a Metrics>) -> Option<u64> {
        shaders.into_iter().try_fold(0, |sum, it| Some(self.of(it)?.saturating_add(sum)))
    }
}

/// The types of the fields of [`Metrics`].
trait Figure {
    fn widen(self) -> Option<u64>;
}

impl Figure for u32 {
    fn widen(self) -> Option<u64> {
        Some(self.into())
    }
}

impl Figure for Option<u64> {
    fn widen(self) -> Option<u64> {
        self
    }
}

/// The name, description and value of each figure that the compiler gives for a shader.
pub fn statistics(executable: &Executable) -> Vec<(&'static str, &'static str, u64)> {
    let Some(compiled) = executable.compiled() else { return Vec::new() };
    let metrics = Metrics::new(compiled, Duration::ZERO);
    Metric::ALL.iter().filter_map(|it| Some((it.name, it.description, it.of(&metrics)?))).collect()
}

/// The stage as statistics and reports name it.
pub(crate) fn stage_name(compiled: &Compiled) -> &'static str {
    compiled.metadata().interface.shader_stage().extension()
}
