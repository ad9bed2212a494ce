//! Machine code with the metadata of the shaders in it.

use lanefold_isa::{Target, words_from_bytes};

use crate::hsa::note::KernelKind;
use crate::image::{Image, Relocation, Segment, Variable};
use crate::metadata::Metadata;

/// The contents of an AMDGPU ELF file.
///
/// To load one, pick a base address, copy the [segments](Self::segments) to their distances from
/// it, apply the [relocations](Self::relocations), and launch any [init kernel](Self::init_kernel).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeObject {
    pub(crate) target: Target,
    pub(crate) text: Segment,
    pub(crate) shaders: Vec<Metadata>,
    pub(crate) file: Option<Box<File>>,
}

/// The file that an object was read from, unless its text and its metadata say all about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct File {
    pub(crate) bytes: Vec<u8>,
    pub(crate) image: Image,
    pub(crate) variables: Vec<Variable>,
    /// The kind of each of the object's shaders.
    pub(crate) kinds: Vec<KernelKind>,
}

impl CodeObject {
    /// An object with one shader. `text` holds its code, then any padding and constants.
    ///
    /// On a chip that fetches ahead, padding is appended as far as that may reach. What `text`
    /// holds stays where it is.
    pub fn new(metadata: Metadata, mut text: Vec<u8>) -> Self {
        pad(&mut text, &metadata);
        let text = Segment::of_code(0, text);
        Self { target: metadata.target, text, shaders: vec![metadata], file: None }
    }

    /// This object with the text and the shaders of another after its own. Both are as
    /// [`new`](Self::new) makes them.
    #[must_use]
    pub fn followed_by(mut self, other: &Self) -> Self {
        const CODE_ALIGNMENT: usize = 256;
        let text = &mut self.text.contents;
        let start = text.len().next_multiple_of(CODE_ALIGNMENT);
        text.resize(start, 0);
        text.extend(other.text());
        let moved =
            |it: &Metadata| Metadata { code_offset: it.code_offset + start as u32, ..it.clone() };
        self.shaders.extend(other.shaders().map(moved));
        Self { text: Segment::of_code(0, self.text.contents), ..self }
    }

    /// The chip that the code is for.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The whole `.text` section. lanefold's shaders need nothing else in memory: load it at a
    /// multiple of 256, where they can also read it.
    pub fn text(&self) -> &[u8] {
        &self.text.contents
    }

    /// The same section as words. Constants may end it in a partial word, which is left out, as
    /// no instruction can lie there.
    pub fn text_words(&self) -> Vec<u32> {
        whole_words(self.text())
    }

    /// The shaders or kernels. lanefold writes one, or a geometry shader and its copy shader.
    pub fn shaders(&self) -> impl ExactSizeIterator<Item = &Metadata> {
        self.shaders.iter()
    }

    /// The shader or kernel with this name.
    pub fn shader(&self, name: &str) -> Option<&Metadata> {
        self.shaders().find(|shader| shader.interface.name == name)
    }

    /// The instructions of one of this object's shaders.
    pub fn code(&self, shader: &Metadata) -> &[u8] {
        let rest = self.text().get(shader.code_offset as usize..).unwrap_or_default();
        rest.get(..shader.code_bytes as usize).unwrap_or(rest)
    }

    /// The same instructions as words, as `lanefold-isa` takes them.
    pub fn code_words(&self, shader: &Metadata) -> Vec<u32> {
        whole_words(self.code(shader))
    }

    /// All that a loader puts in memory, in the order of addresses. The text lies in one of them.
    pub fn segments(&self) -> &[Segment] {
        self.file.as_ref().map_or(std::slice::from_ref(&self.text), |file| file.image.segments())
    }

    /// The address of the text, counted as those of the segments are.
    pub fn text_address(&self) -> u64 {
        self.text.address
    }

    /// The addresses that a loader writes into the segments. lanefold's own code needs none.
    pub fn relocations(&self) -> &[Relocation] {
        self.file.as_ref().map_or(&[], |file| file.image.relocations())
    }

    /// The variables and constants that have symbols, in the order of their names. A global one
    /// hides any `static` one of its name.
    pub fn variables(&self) -> &[Variable] {
        self.file.as_ref().map_or(&[], |file| &file.variables)
    }

    /// The kernel that calls the constructors. A loader launches one invocation of it.
    pub fn init_kernel(&self) -> Option<&Metadata> {
        self.kernel_of_kind(KernelKind::Init)
    }

    /// The kernel that calls the destructors, to be launched likewise before the object is
    /// unloaded.
    pub fn fini_kernel(&self) -> Option<&Metadata> {
        self.kernel_of_kind(KernelKind::Fini)
    }

    fn kernel_of_kind(&self, kind: KernelKind) -> Option<&Metadata> {
        self.shaders.get(self.file.as_ref()?.kinds.iter().position(|&it| it == kind)?)
    }
}

fn whole_words(bytes: &[u8]) -> Vec<u32> {
    words_from_bytes(&bytes[..bytes.len() / 4 * 4]).expect("the length is a multiple of four")
}

fn pad(text: &mut Vec<u8>, shader: &Metadata) {
    let end = shader.code_offset.saturating_add(shader.code_bytes) as usize;
    let fetched = shader.target.prefetched_bytes(end.min(text.len()));
    if text.len() < fetched {
        let padding = shader.target.padding_word().to_le_bytes();
        text.resize(text.len().next_multiple_of(padding.len()), 0);
        text.extend(padding.into_iter().cycle().take(fetched - text.len()));
    }
}
