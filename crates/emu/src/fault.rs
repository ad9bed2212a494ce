//! The errors that the emulator reports ([`Violation`]), and where it happened ([`Fault`]).

use std::fmt;

/// A rule of the hardware that code, or its launch, broke.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message explains its fields")]
pub enum Violation {
    /// A register beyond the count that the code object declares.
    #[error("{register} is beyond the {declared} registers declared")]
    #[non_exhaustive]
    UndeclaredRegister { register: String, declared: u32 },
    /// A result was used, or a register overwritten, before the wait that frees it.
    #[error("{register} is still in use by the instruction at {issued_at:#x}: wait on {counter}")]
    #[non_exhaustive]
    MissingWait { register: String, counter: &'static str, issued_at: u32 },
    /// A sequence of instructions that the hardware does not interlock.
    #[error("hazard {name}: {workaround}")]
    #[non_exhaustive]
    Hazard { name: &'static str, workaround: &'static str },
    /// An access outside every allocation.
    #[error("{size} bytes at {address:#x} are outside device memory")]
    #[non_exhaustive]
    OutsideMemory { address: u64, size: usize },
    /// An access outside the workgroup's LDS.
    #[error("{size} bytes at {address:#x} are outside the {limit} bytes of LDS")]
    #[non_exhaustive]
    OutsideLds { address: u32, size: usize, limit: usize },
    /// An access outside the wave's scratch memory.
    #[error("{size} bytes at {offset:#x} are outside the wave's {limit} bytes of scratch")]
    #[non_exhaustive]
    OutsideScratch { offset: u64, size: usize, limit: usize },
    /// An address that the instruction needs aligned.
    #[error("address {address:#x} is not a multiple of {alignment}")]
    #[non_exhaustive]
    Misaligned { address: u64, alignment: usize },
    /// A pixel or vertex wave broke the protocol of exports, or ended without the one marked
    /// `done`.
    #[error("bad export sequence: {0}")]
    Export(&'static str),
    /// A descriptor that the instruction cannot work with.
    #[error("bad descriptor: {0}")]
    Descriptor(&'static str),
    /// A barrier that the waves of a workgroup cannot all meet.
    #[error("the barrier cannot be met: {0}")]
    Barrier(&'static str),
    /// A wave, with the others of its workgroup, ran more instructions than the device allows.
    #[error("it has not ended after {0} instructions")]
    StepLimit(u64),
    /// All launches together took more work than the device allows.
    #[error("the launches take more than {0} steps in all")]
    WorkLimit(u64),
    /// An instruction, or a use of one, that the emulator does not model.
    #[error("the emulator does not implement {0}")]
    Unimplemented(&'static str),
    /// Bytes that are no instruction, or an instruction that the hardware forbids.
    #[error("illegal instruction: {0}")]
    Illegal(&'static str),
    /// A launch that the code object or the device does not allow.
    #[error("cannot launch: {0}")]
    Launch(String),
    /// An allocation that does not fit.
    #[error("{size} more bytes do not fit in device memory")]
    #[non_exhaustive]
    MemoryExhausted { size: usize },
    /// An address that was freed, though no allocation starts there.
    #[error("no allocation starts at {address:#x}")]
    #[non_exhaustive]
    NotAllocated { address: u64 },
}

impl Violation {
    /// Attributes the violation to one lane.
    pub(crate) fn in_lane(self, lane: usize) -> Fault {
        let mut fault = Fault::from(self);
        fault.0.lane = Some(lane as u32);
        fault
    }
}

/// Reports the hazard `name` if it is `triggered`.
#[inline]
pub(crate) fn check_hazard(
    triggered: bool,
    name: &'static str,
    workaround: &'static str,
) -> Result<(), Violation> {
    if triggered { Err(Violation::Hazard { name, workaround }) } else { Ok(()) }
}

/// Reports an address that is no multiple of `alignment`.
#[inline]
pub(crate) fn check_alignment(address: u64, alignment: usize) -> Result<(), Violation> {
    if address.is_multiple_of(alignment as u64) {
        return Ok(());
    }
    Err(Violation::Misaligned { address, alignment })
}

/// Why a launch stopped: a [`Violation`], with the instruction, wave and lane that caused it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault(Box<Report>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Report {
    violation: Violation,
    site: Option<Site>,
    lane: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Site {
    offset: u32,
    instruction: String,
    stage: &'static str,
    wave: u32,
}

impl Fault {
    /// The rule that was broken.
    pub fn violation(&self) -> &Violation {
        &self.0.violation
    }

    /// The byte offset of the instruction in its code, unless the launch itself was at fault.
    pub fn offset(&self) -> Option<u32> {
        self.0.site.as_ref().map(|site| site.offset)
    }

    /// The instruction as assembly text.
    pub fn instruction(&self) -> Option<&str> {
        self.0.site.as_ref().map(|site| site.instruction.as_str())
    }

    /// What the wave is called, after [its hardware stage](crate::Program::stage).
    pub fn stage(&self) -> Option<&'static str> {
        self.0.site.as_ref().map(|site| site.stage)
    }

    /// The wave, counted from zero. Pixel waves are numbered as if screen tiles took turns.
    pub fn wave(&self) -> Option<u32> {
        self.0.site.as_ref().map(|site| site.wave)
    }

    /// The lane, if the fault is that of one lane.
    pub fn lane(&self) -> Option<u32> {
        self.0.lane
    }

    pub(crate) fn at(
        mut self,
        offset: u32,
        instruction: String,
        stage: &'static str,
        wave: u32,
    ) -> Self {
        self.0.site = Some(Site { offset, instruction, stage, wave });
        self
    }
}

impl From<Violation> for Fault {
    #[cold]
    fn from(violation: Violation) -> Self {
        Self(Box::new(Report { violation, site: None, lane: None }))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Site { offset, instruction, stage, wave }) = &self.0.site {
            write!(formatter, "`{instruction}` at {offset:#x}, {stage} wave {wave}")?;
            if let Some(lane) = self.0.lane {
                write!(formatter, ", lane {lane}")?;
            }
            formatter.write_str(": ")?;
        }
        self.0.violation.fmt(formatter)
    }
}

impl std::error::Error for Fault {}
