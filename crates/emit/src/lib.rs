//! The last pass: from allocated, lowered machine IR to the bytes that a wave runs.
//!
//! Pseudo-instructions are expanded, and each instruction is encoded at once, into a flat stream.
//! The passes that follow only record what must stand in front of each item: a wait for memory, the
//! workaround for a hazard, a scheduling hint. `docs/hardware-rules.md` lists the rules that they
//! apply.

#![doc(hidden)]

mod assemble;
mod branch_relaxation;
mod dataflow;
mod dual;
mod encode;
mod error;
mod hazards;
mod hints;
mod latency;
mod lower;
mod origin;
mod program;
mod registers;
mod stream;
mod waits;
mod wgp_mode;

use lanefold_cfg::Function;
use lanefold_isa::{Feature, Isa, WaveSize};
use lanefold_object::Interface;

pub use error::Error;
pub use latency::estimate_cycles;
pub use origin::Origin;
pub use program::{Program, Statistics};

use assemble::{BranchRange, Code};
use encode::OpcodeCache;
use stream::Stream;

/// Emits functions, and keeps its buffers from one to the next.
#[derive(Default)]
pub struct Emitter {
    stream: Stream,
    opcode_cache: OpcodeCache,
    code: Code,
}

impl Emitter {
    /// The machine code of a lowered function, followed by the `constants` that it refers to.
    pub fn emit(
        &mut self,
        function: &Function,
        interface: &Interface,
        constants: &[u8],
    ) -> Result<Program, Error> {
        let _span = tracing::debug_span!("emit").entered();
        let isa = Isa::new(function.target(), function.wave());
        self.stream.clear();
        let mut interface = interface.clone();
        let sgprs =
            lower::lower(function, &mut interface, &mut self.stream, &mut self.opcode_cache)?;
        if isa.target().has(Feature::DualIssue) && isa.wave() == WaveSize::Wave32 {
            self.stream.mark_targets();
            dual::pair(&mut self.stream, isa);
        }
        if self.lay_out(isa)? == BranchRange::OutOfRange {
            branch_relaxation::relax(&mut self.stream, &self.code.starts, isa)?;
            if self.lay_out(isa)? == BranchRange::OutOfRange {
                return Err(Error::BranchTooFar);
            }
        }
        Ok(Program {
            code_bytes: size_of_val(&self.code.words[..]) as u32,
            usage: program::usage(function, &interface, sgprs),
            workarounds: program::workarounds(function, &self.stream),
            statistics: Statistics::new(&self.stream, self.code.instructions),
            code: self.code.finish(isa.target(), constants),
            interface,
        })
    }

    /// For the function last emitted: the byte offsets, rising, at which the code of an IR
    /// instruction starts. Waits and workarounds belong to the instruction that needs them.
    pub fn origins(&self) -> impl Iterator<Item = (u32, Origin)> {
        let bytes = self.code.starts.iter().map(|word| word * size_of::<u32>() as u32);
        bytes.zip(self.stream.items.iter().map(|item| item.origin))
    }

    fn lay_out(&mut self, isa: Isa) -> Result<BranchRange, Error> {
        self.stream.mark_targets();
        waits::insert(&mut self.stream, isa.target());
        hazards::insert_workarounds(&mut self.stream, isa);
        hints::add(&mut self.stream, isa);
        Ok(self.code.assemble(&mut self.stream, isa)?)
    }
}
