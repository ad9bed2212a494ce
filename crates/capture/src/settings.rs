//! What the user asks of the driver, and the variables of the environment that carry it.

use std::ffi::OsString;
use std::fmt::Display;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::str::FromStr;

use lanefold::{Abi, Options, Target, WaveSize};
use lanefold_isa::Feature;
use lanefold_runtime::{Device, DeviceBuilder};

use crate::options;

const TARGET: &str = "LANEFOLD_TARGET";
const WAVE: &str = "LANEFOLD_WAVE";
const OPTIONS: &str = "LANEFOLD_OPTIONS";
const THREADS: &str = "LANEFOLD_THREADS";
const MAX_STEPS: &str = "LANEFOLD_MAX_STEPS";
const STATS: &str = "LANEFOLD_STATS";
const DUMP: &str = "LANEFOLD_DUMP";
const FAULTS: &str = "LANEFOLD_FAULTS";

/// The instructions that a workgroup may run. The emulator takes about a minute for them.
const DEFAULT_MAX_STEPS: u64 = 1_000_000_000;

/// Why there are no [`Settings`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A variable has a value that it cannot take, for this reason.
    #[error("{0}: {1}")]
    Variable(&'static str, String),
    /// The compiler has no code for the chip.
    #[error("{0} is an accelerator, which no Vulkan driver runs; use `lanefold run`")]
    Accelerator(Target),
    /// The chip lacks the wave size.
    #[error("{0} has no wave{lanes}", lanes = .1.lanes())]
    Wave(Target, WaveSize),
}

/// What the user asks of the driver.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// Without the wave size.
    options: Options,
    wave: Option<WaveSize>,
    threads: Option<NonZeroUsize>,
    max_steps: Option<NonZeroU64>,
    pub(crate) stats: Option<PathBuf>,
    pub(crate) dump: Option<PathBuf>,
    pub(crate) faults: Option<PathBuf>,
}

impl Settings {
    /// The settings in the environment, unless that names no chip.
    pub fn from_env() -> Result<Option<Self>, Error> {
        Self::from_variables(|name| std::env::var_os(name))
    }

    /// Like [`from_env`](Self::from_env), with the values that `lookup` gives. One that is empty is
    /// not set.
    pub fn from_variables(
        lookup: impl Fn(&str) -> Option<OsString>,
    ) -> Result<Option<Self>, Error> {
        let variables = Variables(&lookup);
        let Some(target) = variables.read(TARGET, Target::from_str)? else { return Ok(None) };
        let wave = |lanes: &str| {
            lanes.parse().ok().and_then(WaveSize::from_lanes).ok_or("a wave has 32 or 64 lanes")
        };
        let options = variables.read(OPTIONS, |json| parse_options(json, target))?;
        let settings = Self {
            options: options.unwrap_or(Options::new(target)),
            wave: variables.read(WAVE, wave)?,
            threads: variables.read(THREADS, str::parse)?,
            max_steps: variables.read(MAX_STEPS, str::parse)?,
            stats: variables.path(STATS)?,
            dump: variables.path(DUMP)?,
            faults: variables.path(FAULTS)?,
        };
        settings.check().map(|()| Some(settings))
    }

    /// Every variable, with the value that carries these settings, if it needs one.
    pub fn variables(&self) -> Vec<(&'static str, Option<OsString>)> {
        fn text(value: Option<impl ToString>) -> Option<OsString> {
            value.map(|value| value.to_string().into())
        }
        let changes = options::changes(&Options::new(self.target()), &self.options);
        vec![
            (TARGET, Some(self.target().name().into())),
            (WAVE, text(self.wave.map(WaveSize::lanes))),
            (OPTIONS, text((!changes.is_empty()).then(|| serde_json::Value::from(changes)))),
            (THREADS, text(self.threads)),
            (MAX_STEPS, text(self.max_steps)),
            (STATS, self.stats.clone().map(OsString::from)),
            (DUMP, self.dump.clone().map(OsString::from)),
            (FAULTS, self.faults.clone().map(OsString::from)),
        ]
    }

    /// Refuses a chip that there is no driver for, and a wave size that the chip lacks.
    pub fn check(&self) -> Result<(), Error> {
        let target = self.target();
        match self.options().wave_size() {
            _ if !target.has(Feature::Graphics) => Err(Error::Accelerator(target)),
            wave if !target.supports(wave) => Err(Error::Wave(target, wave)),
            _ => Ok(()),
        }
    }

    /// The chip.
    pub fn target(&self) -> Target {
        self.options.target()
    }

    /// The subgroup size of pipelines that ask for none, if it is set.
    pub fn wave(&self) -> Option<WaveSize> {
        self.wave
    }

    /// The options that each shader starts from.
    pub fn options(&self) -> Options {
        self.wave.into_iter().fold(self.options.clone(), Options::wave)
    }

    /// What a new device starts from.
    pub fn device(&self) -> DeviceBuilder {
        let steps = self.max_steps.map_or(DEFAULT_MAX_STEPS, NonZeroU64::get);
        let builder = Device::builder(self.target()).step_limit(steps);
        self.threads.into_iter().fold(builder, DeviceBuilder::threads)
    }
}

/// The builder.
impl Settings {
    /// The defaults for a chip.
    pub fn new(target: Target) -> Self {
        Self::from_options(Options::new(target))
    }

    /// The defaults for a chip, on which each shader starts from `options`.
    pub fn from_options(options: Options) -> Self {
        let (wave, threads, max_steps, stats, dump, faults) = Default::default();
        Self { options, wave, threads, max_steps, stats, dump, faults }
    }

    /// Sets the subgroup size of pipelines that ask for none.
    #[must_use]
    pub fn with_wave(self, wave: WaveSize) -> Self {
        Self { wave: Some(wave), ..self }
    }

    /// Sets how many threads a launch may use.
    #[must_use]
    pub fn with_threads(self, threads: NonZeroUsize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Sets how many instructions a workgroup may run before it is taken for hung.
    #[must_use]
    pub fn with_max_steps(self, steps: NonZeroU64) -> Self {
        Self { max_steps: Some(steps), ..self }
    }

    /// Names the file to which statistics are added.
    #[must_use]
    pub fn with_stats(self, file: PathBuf) -> Self {
        Self { stats: Some(file), ..self }
    }

    /// Names the folder for the dump.
    #[must_use]
    pub fn with_dump(self, folder: PathBuf) -> Self {
        Self { dump: Some(folder), ..self }
    }

    /// Names the file to which the message of each fault is added.
    #[must_use]
    pub fn with_faults(self, file: PathBuf) -> Self {
        Self { faults: Some(file), ..self }
    }
}

fn parse_options(json: &str, target: Target) -> Result<Options, String> {
    let options = options::parse(json, Some(target)).map_err(|error| error.to_string())?;
    let is_vulkan = options == options.clone().abi(Abi::Vulkan);
    is_vulkan.then_some(options).ok_or_else(|| "a Vulkan driver needs the Vulkan ABI".to_owned())
}

struct Variables<'a>(&'a dyn Fn(&str) -> Option<OsString>);

impl Variables<'_> {
    fn get(&self, name: &str) -> Option<OsString> {
        self.0(name).filter(|value| !value.is_empty())
    }

    fn read<T, E: Display>(
        &self,
        name: &'static str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<Option<T>, Error> {
        let value = self.get(name).map(|value| parse(&value.to_string_lossy()));
        value.transpose().map_err(|error| Error::Variable(name, error.to_string()))
    }

    /// An absolute path, since the program may change its directory.
    fn path(&self, name: &'static str) -> Result<Option<PathBuf>, Error> {
        let path = self.get(name).map(std::path::absolute);
        path.transpose().map_err(|error| Error::Variable(name, error.to_string()))
    }
}
