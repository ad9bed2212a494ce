//! Machine code with the metadata of the shaders in it.

use lanefold_isa::{Instruction, Isa, Opcode, Target, words_from_bytes};

use crate::metadata::Metadata;

/// The contents of an AMDGPU ELF file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeObject {
    pub(crate) target: Target,
    pub(crate) text: Vec<u8>,
    pub(crate) shaders: Vec<Metadata>,
    pub(crate) read_only_data: Option<(i64, Vec<u8>)>,
}

impl CodeObject {
    /// An object with one shader. `text` holds its code, then any padding and constants.
    ///
    /// On a chip that fetches ahead, `s_code_end` is appended as far as that may reach. What `text`
    /// holds stays where it is.
    pub fn new(metadata: Metadata, mut text: Vec<u8>) -> Self {
        pad(&mut text, &metadata);
        Self { target: metadata.target, text, shaders: vec![metadata], read_only_data: None }
    }

    /// The chip that the code is for.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The whole `.text` section. Load it at a multiple of 256, where shaders can also read it.
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// The same section as words. Constants may end it in a partial word, which is left out, as
    /// no instruction can lie there.
    pub fn text_words(&self) -> Vec<u32> {
        whole_words(&self.text)
    }

    /// The shaders or kernels. lanefold writes one; other compilers may write any number.
    pub fn shaders(&self) -> impl ExactSizeIterator<Item = &Metadata> {
        self.shaders.iter()
    }

    /// The shader or kernel with this name.
    pub fn shader(&self, name: &str) -> Option<&Metadata> {
        self.shaders().find(|shader| shader.interface.name == name)
    }

    /// The instructions of one of this object's shaders.
    pub fn code(&self, shader: &Metadata) -> &[u8] {
        let rest = self.text.get(shader.code_offset as usize..).unwrap_or_default();
        rest.get(..shader.code_bytes as usize).unwrap_or(rest)
    }

    /// The same instructions as words, as `lanefold-isa` takes them.
    pub fn code_words(&self, shader: &Metadata) -> Vec<u32> {
        whole_words(self.code(shader))
    }

    /// The `.rodata` section of a parsed object, which foreign kernels reach relative to the
    /// program counter, and its distance in bytes from the start of the text.
    pub fn read_only_data(&self) -> Option<(i64, &[u8])> {
        self.read_only_data.as_ref().map(|(distance, bytes)| (*distance, bytes.as_slice()))
    }
}

fn whole_words(bytes: &[u8]) -> Vec<u32> {
    words_from_bytes(&bytes[..bytes.len() / 4 * 4]).expect("the length is a multiple of four")
}

fn pad(text: &mut Vec<u8>, shader: &Metadata) {
    let end = shader.code_offset.saturating_add(shader.code_bytes) as usize;
    let fetched = shader.target.prefetched_bytes(end.min(text.len()));
    if text.len() < fetched {
        let padding =
            Isa::new(shader.target, shader.wave).encode(&Instruction::new(Opcode::s_code_end));
        let padding = padding.expect("a chip that fetches ahead has s_code_end")[0].to_le_bytes();
        text.resize(text.len().next_multiple_of(padding.len()), 0);
        text.extend(padding.into_iter().cycle().take(fetched - text.len()));
    }
}
