//! Reads the code objects that lanefold writes, and the HSA ones of other compilers.

use std::collections::BTreeMap;

use lanefold_isa::Target;
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, elf};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::link::{Image, Segment};
use super::{Elf, HSA_NOTE, NoteKind, Symbol, VULKAN_NOTE};
use crate::code_object::CodeObject;
use crate::error::ReadError;
use crate::hsa::descriptor::Descriptor;
use crate::hsa::note::{Kernel, Note};
use crate::metadata::{Metadata, check_version};

const MACHINE_FLAGS: u32 = 0xff;
/// Far deeper than any real note, and far too shallow to overflow the stack.
const MAX_NOTE_DEPTH: usize = 32;

impl CodeObject {
    /// Whether `bytes` start as an ELF file does.
    pub fn is_elf(bytes: &[u8]) -> bool {
        bytes.starts_with(&elf::ELFMAG)
    }

    /// Reads an ELF file. One with no note that this crate knows has text, but no shaders.
    ///
    /// An object that is not yet linked is linked here, if it needs only its own code and constants.
    /// Any other is [refused](ReadError::Unlinked).
    pub fn parse(bytes: &[u8]) -> Result<Self, ReadError> {
        let (file, target) = open(bytes)?;
        let mut image = Image::new(&file)?;
        image.relocate(&file)?;
        Self::read(&file, target, image)
    }

    /// Reads only the metadata of an ELF file's shaders, which need not be fit to run.
    pub fn parse_metadata(bytes: &[u8]) -> Result<Vec<Metadata>, ReadError> {
        let (file, target) = open(bytes)?;
        Ok(Self::read(&file, target, Image::new(&file)?)?.shaders)
    }

    fn read(file: &Elf, target: Target, image: Image) -> Result<Self, ReadError> {
        let shaders = if let Some(note) = find_note(file, &VULKAN_NOTE)? {
            read_vulkan_note(note)?
        } else if let Some(note) = find_note(file, &HSA_NOTE)? {
            let reader = KernelReader::new(file, target, &image);
            let kernels = decode::<Note>(note)?.into_kernels()?.into_iter();
            kernels.map(|it| reader.read(it)).collect::<Result<_, _>>()?
        } else {
            Vec::new()
        };
        let read_only_data = read_only_data(image.data, &image.text)?;
        let object = Self { target, text: image.text.bytes, shaders, read_only_data };
        object.shaders().try_for_each(|shader| object.check(shader))?;
        Ok(object)
    }

    fn check(&self, shader: &Metadata) -> Result<(), ReadError> {
        let end = u64::from(shader.code_offset) + u64::from(shader.code_bytes);
        let fault = if shader.target.elf_machine() != self.target.elf_machine() {
            "is for another chip than the file"
        } else if !shader.target.supports(shader.wave) {
            "has waves of a size that its chip lacks"
        } else if end > self.text.len() as u64 || !shader.code_offset.is_multiple_of(4) {
            "does not lie within the text"
        } else if !shader.code_bytes.is_multiple_of(4) {
            "ends in the middle of a word"
        } else {
            return Ok(());
        };
        Err(ReadError::malformed(format_args!("shader {:?} {fault}", shader.interface.name)))
    }
}

fn open(bytes: &[u8]) -> Result<(Elf<'_>, Target), ReadError> {
    if !CodeObject::is_elf(bytes) {
        return Err(ReadError::NotAmdgpu);
    }
    let file = Elf::parse(bytes).map_err(ReadError::malformed)?;
    let header = file.elf_header();
    if header.e_machine(LittleEndian) != elf::EM_AMDGPU {
        return Err(ReadError::NotAmdgpu);
    }
    let machine = header.e_flags(LittleEndian) & MACHINE_FLAGS;
    Ok((file, Target::from_elf_machine(machine).ok_or(ReadError::UnknownChip(machine))?))
}

/// The data, if there is any, and its distance from the text.
fn read_only_data(data: Segment, text: &Segment) -> Result<Option<(i64, Vec<u8>)>, ReadError> {
    if data.bytes.is_empty() {
        return Ok(None);
    }
    let distance = data.address.wrapping_sub(text.address) as i64;
    let first = if distance < 0 { &data } else { text };
    if !(first.bytes.len() as u64..=u32::MAX.into()).contains(&distance.unsigned_abs()) {
        return Err(ReadError::malformed(".rodata overlaps .text, or is out of its reach"));
    }
    Ok(Some((distance, data.bytes)))
}

fn find_note<'data>(file: &Elf<'data>, kind: &NoteKind) -> Result<Option<&'data [u8]>, ReadError> {
    for section in file.elf_section_table().iter() {
        let notes = section.notes(LittleEndian, file.data()).map_err(ReadError::malformed)?;
        let Some(mut notes) = notes else { continue };
        while let Some(note) = notes.next().map_err(ReadError::malformed)? {
            if note.name() == kind.owner.as_bytes() && note.n_type(LittleEndian) == kind.number {
                return Ok(Some(note.desc()));
            }
        }
    }
    Ok(None)
}

fn decode<T: DeserializeOwned>(note: &[u8]) -> Result<T, ReadError> {
    let mut decoder = rmp_serde::Deserializer::from_read_ref(note);
    decoder.set_max_depth(MAX_NOTE_DEPTH);
    T::deserialize(&mut decoder)
        .map_err(|error| ReadError::malformed(format_args!("metadata: {error}")))
}

fn read_vulkan_note(note: &[u8]) -> Result<Vec<Metadata>, ReadError> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    for shader in decode::<Vec<Versioned>>(note)? {
        check_version(shader.version)?;
    }
    decode(note)
}

/// Finds the descriptor and the code of each kernel that a note lists.
struct KernelReader<'data, 'file> {
    file: &'file Elf<'data>,
    symbols: BTreeMap<&'data str, Symbol<'data, 'file>>,
    target: Target,
    image: &'file Image,
}

impl<'data, 'file> KernelReader<'data, 'file> {
    fn new(file: &'file Elf<'data>, target: Target, image: &'file Image) -> Self {
        let symbols = file.symbols().chain(file.dynamic_symbols());
        let symbols = symbols.filter_map(|symbol| Some((symbol.name().ok()?, symbol))).collect();
        Self { file, symbols, target, image }
    }

    fn read(&self, kernel: Kernel) -> Result<Metadata, ReadError> {
        let missing =
            || ReadError::malformed(format_args!("no kernel descriptor {:?}", kernel.symbol));
        let (address, descriptor) = self.descriptor(&kernel.symbol).ok_or_else(missing)?;
        let code = kernel.symbol.strip_suffix(".kd").and_then(|name| self.symbols.get(name));
        // In a file that is not linked, the descriptor's offset is a pending relocation.
        let entry = match (descriptor.entry_offset(), code.and_then(|it| self.image.address(it))) {
            (0, Some(entry)) => entry,
            (offset, _) => address.wrapping_add_signed(offset),
        };
        let narrow = |size: u64| u32::try_from(size).unwrap_or(u32::MAX);
        Ok(Metadata {
            code_offset: narrow(entry.wrapping_sub(self.image.text.address)),
            code_bytes: narrow(code.map_or(0, |code| code.size())),
            ..kernel.into_metadata(self.target, &descriptor)
        })
    }

    fn descriptor(&self, name: &str) -> Option<(u64, Descriptor)> {
        let symbol = self.symbols.get(name)?;
        let section = self.file.section_by_index(symbol.section_index()?).ok()?;
        let offset = usize::try_from(symbol.address().checked_sub(section.address())?).ok()?;
        let bytes = section.data().ok()?.get(offset..)?.first_chunk()?;
        Some((self.image.address(symbol)?, Descriptor(*bytes)))
    }
}
