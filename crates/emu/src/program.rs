//! A shader in device memory, whose instructions are decoded when they are first reached.

mod loader;
mod module;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use lanefold_isa::{Isa, Target};
use lanefold_object::{Metadata, Stage};

use crate::block::BlockCache;
use crate::fault::{Fault, Violation};
use crate::judge::{Rules, paths};
use crate::memory::Memory;
use loader::LoadedObject;
pub use module::Module;

/// A shader or kernel that a [`Device`](crate::Device) has loaded, and can launch any number of
/// times. Its memory is freed with the last program of its [`Module`].
pub struct Program {
    metadata: Arc<Metadata>,
    pub(crate) blocks: Arc<BlockCache>,
    loaded: Arc<LoadedObject>,
    waves: AtomicU64,
    instructions: AtomicU64,
}

/// How much of a [`Program`] has run. Short of a fault, it is the same on any number of threads for
/// a program in which no wave spins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Executed {
    /// The waves that were launched.
    pub waves: u64,
    /// The instructions that they ran, each counted once for its whole wave.
    pub instructions: u64,
}

impl Program {
    fn new(target: Target, loaded: Arc<LoadedObject>, metadata: Metadata) -> Result<Self, Fault> {
        let wave = metadata.wave;
        if metadata.target.generation() != target.generation() || !target.supports(wave) {
            let (wanted, lanes) = (metadata.target.name(), wave.lanes());
            let reason = format!("wave{lanes} code for {wanted} does not run on {}", target.name());
            return Err(Violation::Launch(reason).into());
        }
        let rules = Rules::new(Isa::new(target, wave), &metadata)?;
        let (blocks, metadata) =
            (BlockCache::new(rules, loaded.text_words()?).into(), metadata.into());
        Ok(Self { blocks, loaded, metadata, waves: 0.into(), instructions: 0.into() })
    }

    /// What the code object says about the shader.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// A program with the same code, whose count of what it has [executed](Self::executed) is its own.
    #[must_use]
    pub fn fork(&self) -> Self {
        let (metadata, blocks, loaded) =
            (self.metadata.clone(), self.blocks.clone(), self.loaded.clone());
        Self { metadata, blocks, loaded, waves: 0.into(), instructions: 0.into() }
    }

    /// What the launches that have ended ran of it.
    pub fn executed(&self) -> Executed {
        Executed { waves: self.waves.load(Relaxed), instructions: self.instructions.load(Relaxed) }
    }

    /// Judges the code without running it, along both successors of every branch. That finds
    /// missing waits and hazards which no test input reaches, but nothing that depends on values.
    ///
    /// # Errors
    /// At the first [`Violation`], even on a path that no wave could take.
    pub fn check(&self) -> Result<(), Fault> {
        paths::walk(&self.blocks.rules, &self.blocks.text, self.entry_word())
            .map_err(|(violation, word)| self.annotate(violation.into(), word, 0))
    }

    pub(crate) fn count(&self, executed: Executed) {
        self.waves.fetch_add(executed.waves, Relaxed);
        self.instructions.fetch_add(executed.instructions, Relaxed);
    }

    /// Where the text lies in device memory.
    pub(crate) fn address(&self) -> u64 {
        self.loaded.text_address()
    }

    pub(crate) fn is_in(&self, memory: &Memory) -> bool {
        self.loaded.memory().is(memory)
    }

    /// What its waves are called: `"compute"`, `"pixel"`, `"vertex"` for the stage that exports
    /// vertices, or `"local"`, `"hull"`, `"export"` and `"geometry"` for the LS, HS, ES and GS stages.
    pub fn stage(&self) -> &'static str {
        match self.metadata.interface.stage {
            Stage::Local(_) => "local",
            Stage::Hull(_) => "hull",
            Stage::Export(_) => "export",
            Stage::Geometry(_) => "geometry",
            Stage::Vertex(_) => "vertex",
            Stage::Fragment(_) => "pixel",
            _ => "compute",
        }
    }

    /// The word of the text at which its waves start.
    pub(crate) fn entry_word(&self) -> usize {
        self.metadata.code_offset as usize / 4
    }

    /// Attributes a fault to the instruction at a word of the text.
    #[cold]
    pub(crate) fn annotate(&self, fault: Fault, word: usize, wave: u32) -> Fault {
        let (isa, rest) =
            (self.blocks.rules.isa(), self.blocks.text.get(word..).unwrap_or_default());
        let text = match (isa.decode(rest), rest) {
            (Ok((instruction, _)), _) => isa.display(&instruction).to_string(),
            (_, [first, ..]) => format!(".long {first:#010x}"),
            (_, []) => "nothing".into(),
        };
        fault.at((word as u32).wrapping_mul(4), text, self.stage(), wave)
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Program").field("metadata", &self.metadata).finish_non_exhaustive()
    }
}
