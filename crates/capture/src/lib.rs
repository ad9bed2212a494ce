//! What the command and the Vulkan driver share. This crate is internal, and promises no stability.

use lanefold::{Options, Target, WaveSize};
use lanefold_runtime::{self as runtime, Device, Executable};

/// A variable of the environment has a value that it cannot take.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0} has a value that it cannot take")]
pub struct Error(&'static str);

/// What the user asks of the driver.
#[derive(Clone, Debug)]
pub struct Settings {
    target: Target,
    wave: Option<WaveSize>,
}

impl Settings {
    /// The settings in the environment, unless that names no chip.
    pub fn from_env() -> Result<Option<Self>, Error> {
        let Ok(name) = std::env::var("LANEFOLD_TARGET") else { return Ok(None) };
        let target = Target::from_name(&name).ok_or(Error("LANEFOLD_TARGET"))?;
        let wave = std::env::var("LANEFOLD_WAVE").ok().map(|lanes| {
            lanes.parse().ok().and_then(WaveSize::from_lanes).ok_or(Error("LANEFOLD_WAVE"))
        });
        Ok(Some(Self { target, wave: wave.transpose()? }))
    }

    /// The defaults for a chip.
    pub fn new(target: Target) -> Self {
        Self { target, wave: None }
    }

    /// Sets the subgroup size of pipelines that ask for none.
    #[must_use]
    pub fn with_wave(self, wave: WaveSize) -> Self {
        Self { wave: Some(wave), ..self }
    }

    /// The chip.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The subgroup size of pipelines that ask for none, if it is set.
    pub fn wave(&self) -> Option<WaveSize> {
        self.wave
    }

    /// The options that each shader starts from.
    pub fn options(&self) -> Options {
        self.wave.into_iter().fold(Options::new(self.target), Options::wave)
    }

    /// A new device.
    pub fn device(&self) -> Device {
        Device::builder(self.target).step_limit(1_000_000_000).build()
    }
}

/// What one device tells its user.
#[derive(Debug)]
pub struct Capture(());

impl Capture {
    /// Starts what `settings` ask for.
    pub fn new(_settings: &Settings) -> Self {
        Self(())
    }

    /// Records a new pipeline.
    pub fn pipeline(&self, _executables: &[Executable]) -> PipelineCapture {
        PipelineCapture(Default::default())
    }

    /// Reports a shader that the compiler refused.
    pub fn refused(&self, error: &runtime::Error, _words: &[u32]) {
        eprintln!("lanefold: {error}");
    }

    /// Reports a fault.
    pub fn fault(&self, pipeline: Option<&PipelineCapture>, error: &runtime::Error) {
        eprintln!("lanefold: {}: {error}", pipeline.map(PipelineCapture::name).unwrap_or_default());
    }

    /// Reports a panic.
    pub fn panicked(&self, message: &str) {
        eprintln!("lanefold: {message}");
    }

    /// Writes what has been executed since the last call.
    pub fn flush(&self) {}
}

/// One pipeline of a [`Capture`]. A clone is another handle on it.
#[derive(Clone, Debug)]
pub struct PipelineCapture(std::sync::Arc<std::sync::Mutex<String>>);

impl PipelineCapture {
    /// Gives it the program's name for it.
    pub fn set_name(&self, name: &str) {
        name.clone_into(&mut self.0.lock().unwrap());
    }

    /// Its name.
    pub fn name(&self) -> String {
        self.0.lock().unwrap().clone()
    }
}

/// The name, description and value of each statistic of a shader.
pub fn statistics(executable: &Executable) -> Vec<(&'static str, &'static str, u64)> {
    let vgprs = executable.compiled().map(|it| it.statistics().vgprs.into());
    vgprs.map(|vgprs| ("vgprs", "VGPRs as allocated", vgprs)).into_iter().collect()
}
