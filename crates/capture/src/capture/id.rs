//! The names of pipelines and shaders, which are the same in every run of a program.

use std::fmt;
use std::hash::Hasher;

use lanefold::{Options, WaveSize};
use lanefold_runtime::ShaderStage;
use twox_hash::XxHash64;

use crate::options;
use crate::settings::Settings;

/// What a program asks for one stage, of the options that the user can set too.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request {
    /// The subgroup size that it requires.
    pub wave: Option<WaveSize>,
    /// Whether it has enabled robust buffer access.
    pub robust: bool,
}

/// A hash of all that the program gave the compiler for a pipeline. It leaves out what the user
/// set, so that runs with other chips or options can be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct PipelineId(u64);

impl PipelineId {
    pub(super) fn new<'a>(
        settings: &Settings,
        stages: impl IntoIterator<Item = ((&'a [u32], &'a Options), Request)>,
    ) -> Self {
        // The options cannot tell who asked for these two, and the request can.
        let rest =
            |options: &Options| options.clone().unlinked().wave(WaveSize::Wave64).robust(false);
        let (base, mut hasher) = (rest(&settings.options()), XxHash64::with_seed(0));
        for ((words, options), Request { wave, robust }) in stages {
            hasher.write(&super::dump::bytes(words));
            let changes = serde_json::Value::from(options::changes(&base, &rest(options)));
            hasher.write(changes.to_string().as_bytes());
            hasher.write(&[wave.map_or(0, WaveSize::lanes) as u8, robust.into()]);
        }
        Self(hasher.finish())
    }

    /// The name of a stage's SPIR-V in a dump, which is that of its statistics too.
    pub(super) fn file(self, stage: ShaderStage) -> String {
        format!("{self}.{}.spv", stage.extension())
    }
}

impl fmt::Display for PipelineId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:016x}", self.0)
    }
}

/// Whether a file's name is one that the driver gives to a shader.
pub fn is_captured_name(name: &str) -> bool {
    let id = name.split('.').next().and_then(|digits| u64::from_str_radix(digits, 16).ok());
    id.is_some_and(|id| ShaderStage::all().any(|stage| PipelineId(id).file(stage) == name))
}
