//! A shader in device memory, whose instructions are decoded when they are first reached.

mod loader;
mod module;

use std::fmt;
use std::sync::{Arc, OnceLock};

use lanefold_isa::{Instruction, Isa, Target};
use lanefold_object::{Metadata, Stage};

use crate::execute::Action;
use crate::fault::{Fault, Violation};
use crate::judge::{InstructionInfo, Rules, paths};
use crate::memory::Memory;
use crate::wave::Wave;
use loader::LoadedObject;
pub use module::Module;

/// A shader or kernel that a [`Device`](crate::Device) has loaded, and can launch any number of
/// times. Its memory is freed with the last program of its [`Module`].
pub struct Program {
    metadata: Metadata,
    pub(crate) isa: Isa,
    pub(crate) rules: Rules,
    loaded: Arc<LoadedObject>,
    words: Vec<u32>,
    /// For each word, the instruction that starts there.
    decoded: Vec<OnceLock<Box<Decoded>>>,
}

/// An instruction, ready to be judged and run.
pub(crate) struct Decoded {
    info: InstructionInfo,
    /// That of a flat access when it stays out of LDS.
    outside_lds: Option<Box<InstructionInfo>>,
    pub(crate) action: Action,
    pub(crate) instruction: Instruction,
    pub(crate) words: usize,
}

impl Decoded {
    /// What the judges see when this wave runs it.
    #[inline]
    pub(crate) fn info(&self, wave: &Wave) -> &InstructionInfo {
        match (&self.outside_lds, &self.action) {
            (Some(info), Action::VectorMemory(access)) if !access.reaches_lds(wave) => info,
            _ => &self.info,
        }
    }
}

impl Program {
    fn new(target: Target, loaded: Arc<LoadedObject>, metadata: Metadata) -> Result<Self, Fault> {
        let wave = metadata.wave;
        if metadata.target.generation() != target.generation() || !target.supports(wave) {
            let (wanted, lanes) = (metadata.target.name(), wave.lanes());
            let reason = format!("wave{lanes} code for {wanted} does not run on {}", target.name());
            return Err(Violation::Launch(reason).into());
        }
        let words = loaded.text_words()?;
        let isa = Isa::new(target, wave);
        Ok(Self {
            isa,
            rules: Rules::new(isa, &metadata)?,
            loaded,
            decoded: words.iter().map(|_| OnceLock::new()).collect(),
            words,
            metadata,
        })
    }

    /// What the code object says about the shader.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// Judges the code without running it, along both successors of every branch. That finds
    /// missing waits and hazards which no test input reaches, but nothing that depends on values.
    ///
    /// # Errors
    /// At the first [`Violation`], even on a path that no wave could take.
    pub fn check(&self) -> Result<(), Fault> {
        paths::walk(&self.rules, &self.words, self.metadata.code_offset as usize / 4)
            .map_err(|(violation, word)| self.annotate(violation.into(), word, 0))
    }

    /// Where the text lies in device memory.
    pub(crate) fn address(&self) -> u64 {
        self.loaded.text_address()
    }

    pub(crate) fn is_in(&self, memory: &Memory) -> bool {
        self.loaded.memory().is(memory)
    }

    /// What its waves are called.
    pub(crate) fn stage(&self) -> &'static str {
        match self.metadata.interface.stage {
            Stage::Vertex(_) => "vertex",
            Stage::Fragment(_) => "pixel",
            _ => "compute",
        }
    }

    /// The instruction that starts at a word of the text.
    #[inline]
    pub(crate) fn fetch(&self, word: usize) -> Result<&Decoded, Violation> {
        match self.decoded.get(word).and_then(OnceLock::get) {
            Some(decoded) => Ok(decoded),
            None => self.decode(word),
        }
    }

    #[cold]
    fn decode(&self, word: usize) -> Result<&Decoded, Violation> {
        let (instruction, info, words) = self.rules.decode(&self.words, word)?;
        let action = Action::new(self.isa, &instruction)?;
        let outside_lds = info.outside_lds().map(Box::new);
        Ok(self.decoded[word]
            .get_or_init(|| Box::new(Decoded { info, outside_lds, action, instruction, words })))
    }

    /// Attributes a fault to the instruction at a word of the text.
    #[cold]
    pub(crate) fn annotate(&self, fault: Fault, word: usize, wave: u32) -> Fault {
        let rest = self.words.get(word..).unwrap_or_default();
        let text = match (self.isa.decode(rest), rest) {
            (Ok((instruction, _)), _) => self.isa.display(&instruction).to_string(),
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
