//! The emulated GPU: its memory, and the settings that hold for every launch.

use std::fmt;

use lanefold_isa::{Instruction, Isa, Target};

use crate::fault::Violation;
use crate::memory::Memory;

type Tracer = Box<dyn FnMut(&Step<'_>) + Send>;

/// One GPU. It runs one launch at a time, to its end, on the calling thread.
pub struct Device {
    pub(crate) target: Target,
    pub(crate) memory: Memory,
    pub(crate) step_limit: u64,
    pub(crate) tracer: Option<Tracer>,
    pub(crate) steps: u64,
    work: u64,
    work_limit: u64,
    /// The address and size of the scratch memory that launches share.
    scratch: (u64, usize),
    /// The memory that draws share, once one has needed it.
    pub(crate) attribute_ring: Option<u64>,
    pub(crate) sample_positions: Option<u64>,
}

impl Device {
    /// How many instructions a workgroup may run, unless [set otherwise](Self::set_step_limit).
    pub const DEFAULT_STEP_LIMIT: u64 = 20_000_000;

    /// A device with empty memory.
    pub fn new(target: Target) -> Self {
        let (memory, step_limit) = (Memory::new(), Self::DEFAULT_STEP_LIMIT);
        Self {
            target,
            memory,
            step_limit,
            tracer: None,
            steps: 0,
            work: 0,
            work_limit: u64::MAX,
            scratch: (0, 0),
            attribute_ring: None,
            sample_positions: None,
        }
    }

    /// The chip that it emulates.
    pub fn target(&self) -> Target {
        self.target
    }

    /// Its memory.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// Its memory, to allocate and to write.
    pub fn memory_mut(&mut self) -> &mut Memory {
        &mut self.memory
    }

    /// Sets how many instructions the waves of one workgroup may run together before they are
    /// taken for hung. A vertex or pixel wave counts by itself.
    pub fn set_step_limit(&mut self, instructions: u64) {
        self.step_limit = instructions;
    }

    /// Bounds the time that all launches take together, as nothing does by default. Each
    /// instruction is a step of work, and so is each small piece of launching and rasterizing.
    pub fn set_work_limit(&mut self, steps: u64) {
        self.work_limit = steps;
    }

    /// How many instructions all waves have run so far.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// Has `tracer` called before each instruction runs.
    pub fn set_trace(&mut self, tracer: impl FnMut(&Step<'_>) + Send + 'static) {
        self.tracer = Some(Box::new(tracer));
    }

    /// Counts work against its limit.
    pub(crate) fn count_work(&mut self, steps: u64) -> Result<(), Violation> {
        self.work = self.work.saturating_add(steps);
        if self.work > self.work_limit {
            return Err(Violation::WorkLimit(self.work_limit));
        }
        Ok(())
    }

    /// The address of at least `size` bytes of scratch memory.
    pub(crate) fn scratch(&mut self, size: usize) -> Result<u64, Violation> {
        if size > self.scratch.1 {
            self.scratch = (self.memory.allocate(size)?, size);
        }
        Ok(self.scratch.0)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Device").field("target", &self.target).finish_non_exhaustive()
    }
}

/// An instruction that is about to run. It displays as one line of a trace.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    pub(crate) isa: Isa,
    pub(crate) instruction: &'a Instruction,
    pub(crate) offset: u32,
    pub(crate) stage: &'static str,
    pub(crate) wave: u32,
    pub(crate) exec: u64,
}

impl Step<'_> {
    /// The instruction.
    pub fn instruction(&self) -> &Instruction {
        self.instruction
    }

    /// Its byte offset in the code object's text.
    pub fn offset(&self) -> u32 {
        self.offset
    }

    /// The wave, counted from zero in the order of launch.
    pub fn wave(&self) -> u32 {
        self.wave
    }

    /// The lanes that are enabled.
    pub fn exec(&self) -> u64 {
        self.exec
    }
}

impl fmt::Display for Step<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { isa, instruction, offset, stage, wave, exec } = *self;
        let (digits, text) = (isa.wave().lanes() as usize / 4, isa.display(instruction));
        write!(formatter, "{stage} wave {wave}  {offset:06x}  exec {exec:0digits$x}  {text}")
    }
}
