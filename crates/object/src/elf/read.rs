//! Reads the code objects that lanefold writes, and the HSA ones of other compilers.

use std::collections::BTreeMap;

use lanefold_isa::Target;
use object::read::elf::{ElfFile64, FileHeader, SectionHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, elf};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{HSA_NOTE, NoteKind, VULKAN_NOTE};
use crate::code_object::CodeObject;
use crate::error::ReadError;
use crate::hsa::descriptor::Descriptor;
use crate::hsa::note::{Kernel, Note};
use crate::metadata::{Metadata, check_version};

type Elf<'data> = ElfFile64<'data, LittleEndian>;
type Symbol<'data, 'file> = <Elf<'data> as Object<'data>>::Symbol<'file>;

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
    /// Relocations are not applied, so an object that is not yet linked can be disassembled, but
    /// only run if it has none in its text.
    pub fn parse(bytes: &[u8]) -> Result<Self, ReadError> {
        if !Self::is_elf(bytes) {
            return Err(ReadError::NotAmdgpu);
        }
        let file = Elf::parse(bytes).map_err(ReadError::damaged)?;
        let target = read_target(&file)?;
        let (text_address, text) = section(&file, ".text")?
            .ok_or_else(|| ReadError::damaged("there is no .text section"))?;

        let mut object =
            Self { target, text: text.to_vec(), shaders: Vec::new(), read_only_data: None };
        if let Some(note) = find_note(&file, &VULKAN_NOTE)? {
            object.shaders = read_vulkan_note(note)?;
        } else if let Some(note) = find_note(&file, &HSA_NOTE)? {
            let reader = KernelReader::new(&file, target, text_address);
            let kernels = decode::<Note>(note)?.into_kernels()?.into_iter();
            object.shaders = kernels.map(|it| reader.read(it)).collect::<Result<_, _>>()?;
            object.read_only_data = section(&file, ".rodata")?
                .map(|(address, data)| (address.wrapping_sub(text_address) as i64, data.to_vec()));
        }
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
        } else {
            return Ok(());
        };
        Err(ReadError::damaged(format_args!("shader {:?} {fault}", shader.interface.name)))
    }
}

fn read_target(file: &Elf) -> Result<Target, ReadError> {
    let header = file.elf_header();
    if header.e_machine(LittleEndian) != elf::EM_AMDGPU {
        return Err(ReadError::NotAmdgpu);
    }
    let machine = header.e_flags(LittleEndian) & MACHINE_FLAGS;
    Target::from_elf_machine(machine).ok_or(ReadError::UnknownChip(machine))
}

/// The address and contents of a section.
fn section<'data>(file: &Elf<'data>, name: &str) -> Result<Option<(u64, &'data [u8])>, ReadError> {
    let Some(section) = file.section_by_name(name) else { return Ok(None) };
    Ok(Some((section.address(), section.data().map_err(ReadError::damaged)?)))
}

fn find_note<'data>(file: &Elf<'data>, kind: &NoteKind) -> Result<Option<&'data [u8]>, ReadError> {
    for section in file.elf_section_table().iter() {
        let notes = section.notes(LittleEndian, file.data()).map_err(ReadError::damaged)?;
        let Some(mut notes) = notes else { continue };
        while let Some(note) = notes.next().map_err(ReadError::damaged)? {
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
        .map_err(|error| ReadError::damaged(format_args!("metadata: {error}")))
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
    text_address: u64,
}

impl<'data, 'file> KernelReader<'data, 'file> {
    fn new(file: &'file Elf<'data>, target: Target, text_address: u64) -> Self {
        let symbols = file.symbols().chain(file.dynamic_symbols());
        let symbols = symbols.filter_map(|symbol| Some((symbol.name().ok()?, symbol))).collect();
        Self { file, symbols, target, text_address }
    }

    fn read(&self, kernel: Kernel) -> Result<Metadata, ReadError> {
        let missing =
            || ReadError::damaged(format_args!("no kernel descriptor {:?}", kernel.symbol));
        let (address, descriptor) = self.descriptor(&kernel.symbol).ok_or_else(missing)?;
        let code = kernel.symbol.strip_suffix(".kd").and_then(|name| self.symbols.get(name));
        // Until the object is linked, the descriptor's offset is a pending relocation.
        let entry = match (descriptor.entry_offset(), code) {
            (0, Some(code)) => code.address(),
            (offset, _) => address.wrapping_add_signed(offset),
        };
        let narrow = |size: u64| u32::try_from(size).unwrap_or(u32::MAX);
        Ok(Metadata {
            code_offset: narrow(entry.wrapping_sub(self.text_address)),
            code_bytes: narrow(code.map_or(0, |code| code.size())),
            ..kernel.into_metadata(self.target, &descriptor)
        })
    }

    fn descriptor(&self, name: &str) -> Option<(u64, Descriptor)> {
        let symbol = self.symbols.get(name)?;
        let section = self.file.section_by_index(symbol.section_index()?).ok()?;
        let offset = usize::try_from(symbol.address().checked_sub(section.address())?).ok()?;
        let bytes = section.data().ok()?.get(offset..)?.first_chunk()?;
        Some((symbol.address(), Descriptor(*bytes)))
    }
}
