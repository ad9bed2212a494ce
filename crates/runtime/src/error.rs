//! Why an object was not made, or a command did not run to its end.

use std::fmt;
use std::ops::Range;

use lanefold_emu::{Fault, Violation};

use lanefold_object::ShaderStage;

use crate::format::Format;
use crate::pipeline::Executable;

/// The result of a call to the runtime.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an object was not made, or a command did not run to its end.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message explains its fields")]
pub enum Error {
    /// The compiler refused the shader of a stage, under these options.
    #[error("{error}")]
    #[non_exhaustive]
    Compile { stage: ShaderStage, error: Box<lanefold::Error>, options: Box<lanefold::Options> },
    /// The emulator refused a shader, or stopped a command.
    #[error("{0}")]
    Fault(Box<DeviceFault>),
    /// An allocation does not fit.
    #[error("{bytes} more bytes do not fit in device memory")]
    #[non_exhaustive]
    OutOfMemory { bytes: u64 },
    /// Some bytes, texels, levels or the like lie beyond those that there are.
    #[error("{what} {}..{} lie beyond the {limit} that there are", range.start, range.end)]
    #[non_exhaustive]
    OutOfRange { what: &'static str, range: Range<u64>, limit: u64 },
    /// An offset or a size lacks its alignment.
    #[error("{what} must be a multiple of {alignment}, which {value} is not")]
    #[non_exhaustive]
    Misaligned { what: &'static str, value: u64, alignment: u64 },
    /// The chip cannot use a format in this way.
    #[error("the hardware lacks {format} for {usage}")]
    #[non_exhaustive]
    UnsupportedFormat { format: Format, usage: &'static str },
    /// A binding of a descriptor set cannot be laid out, or written, in this way.
    #[error("binding {binding} {reason}")]
    #[non_exhaustive]
    Binding { binding: u32, reason: &'static str },
    /// A shader needs a descriptor set that is not bound.
    #[error("descriptor set {0} is not bound")]
    UnboundSet(u32),
    /// A bound descriptor set does not have the layout that a shader was compiled for.
    #[error("descriptor set {set} does not have binding {binding} where the shader expects it")]
    #[non_exhaustive]
    IncompatibleSet { set: u32, binding: u32 },
    /// A shader fetches from a vertex buffer that is not bound.
    #[error("vertex buffer {0} is not bound")]
    UnboundVertexBuffer(u32),
    /// Objects of two devices were used together.
    #[error("the objects belong to different devices")]
    OtherDevice,
    /// A call broke this rule.
    #[error("{0}")]
    Invalid(&'static str),
}

impl Error {
    /// What the emulator reported, if the error is its.
    pub fn fault(&self) -> Option<&Fault> {
        match self {
            Self::Fault(error) => Some(&error.fault),
            _ => None,
        }
    }

    /// The stage whose shader is at fault, if one is.
    pub fn stage(&self) -> Option<ShaderStage> {
        match self {
            Self::Compile { stage, .. } => Some(*stage),
            Self::Fault(error) => error.stage,
            _ => None,
        }
    }

    /// The place of the shader that is at fault, in a pipeline whose shaders have these stages.
    pub fn culprit(&self, stages: impl IntoIterator<Item = ShaderStage>) -> Option<usize> {
        match self {
            Self::Compile { stage, error, .. } if stage.traces_rays() => {
                Some(error.shader().unwrap_or(0))
            }
            _ => stages.into_iter().position(|stage| Some(stage) == self.stage()),
        }
    }
}

/// A [`Fault`] of the emulator, with the pipeline and the stage that it came from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceFault {
    /// The rule that was broken, and the instruction, wave and lane that broke it.
    pub fault: Fault,
    /// The pipeline's label, if it has one.
    pub pipeline: Option<String>,
    /// The stage, if one alone is at fault.
    pub stage: Option<ShaderStage>,
    /// That stage's code, if it was loaded.
    pub executable: Option<Executable>,
}

impl DeviceFault {
    pub(crate) fn new(fault: Fault) -> Self {
        Self { fault, pipeline: None, stage: None, executable: None }
    }

    pub(crate) fn in_launch(
        fault: Fault,
        pipeline: Option<&str>,
        executable: Option<&Executable>,
    ) -> Self {
        Self {
            fault,
            pipeline: pipeline.map(str::to_owned),
            stage: executable.map(Executable::stage),
            executable: executable.cloned(),
        }
    }
}

impl fmt::Display for DeviceFault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.pipeline {
            Some(label) => write!(formatter, "pipeline `{label}`: {}", self.fault),
            None => self.fault.fmt(formatter),
        }
    }
}

impl From<DeviceFault> for Error {
    fn from(error: DeviceFault) -> Self {
        match *error.fault.violation() {
            Violation::MemoryExhausted { size, .. } => Self::OutOfMemory { bytes: size as u64 },
            _ => Self::Fault(Box::new(error)),
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        DeviceFault::new(fault).into()
    }
}

impl From<Violation> for Error {
    fn from(violation: Violation) -> Self {
        Fault::from(violation).into()
    }
}

/// Reports `rule` unless it `holds`.
pub(crate) fn require(holds: bool, rule: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Invalid(rule)) }
}

/// Checks that `count` items from `first` on lie within `limit`.
pub(crate) fn check_range<T: Into<u64>>(
    what: &'static str,
    first: T,
    count: T,
    limit: T,
) -> Result<()> {
    let (first, count, limit) = (first.into(), count.into(), limit.into());
    match first.checked_add(count) {
        Some(end) if end <= limit => Ok(()),
        _ => Err(Error::OutOfRange { what, range: first..first.saturating_add(count), limit }),
    }
}

pub(crate) fn check_alignment(what: &'static str, value: u64, alignment: u64) -> Result<()> {
    if value.is_multiple_of(alignment) {
        return Ok(());
    }
    Err(Error::Misaligned { what, value, alignment })
}
