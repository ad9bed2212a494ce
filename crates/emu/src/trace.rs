//! A trace: each instruction, as it is about to run.

use std::fmt;
use std::sync::Mutex;

use lanefold_isa::{Instruction, Isa};

pub(crate) type Tracer = Mutex<Box<dyn FnMut(&Step<'_>) + Send>>;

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
