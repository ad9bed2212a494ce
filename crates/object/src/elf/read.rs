//! Reads the code objects that lanefold writes, and the HSA ones of other compilers.

use std::collections::{BTreeMap, BTreeSet};

use lanefold_isa::Target;
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian, Object, ObjectKind, ObjectSection, ObjectSymbol, elf};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::layout::Layout;
use super::{Elf, HSA_NOTE, NoteKind, Symbol, VULKAN_NOTE, dynamic, link, text_section};
use crate::code_object::{CodeObject, File};
use crate::error::ReadError;
use crate::hsa::descriptor::Descriptor;
use crate::hsa::note::{Kernel, KernelKind, Note};
use crate::image::Segment;
use crate::metadata::{Metadata, check_version};

const MACHINE_FLAGS: u32 = 0xff;
/// Far deeper than any real note, and far too shallow to overflow the stack.
const MAX_NOTE_DEPTH: usize = 32;
/// Names can share bytes of the file, but in a real one they are far from this many times its size.
const MAX_NAME_SHARING: usize = 16;

impl CodeObject {
    /// Whether `bytes` start as an ELF file does.
    pub fn is_elf(bytes: &[u8]) -> bool {
        bytes.starts_with(&elf::ELFMAG)
    }

    /// Reads an ELF file. One with no note that this crate knows has text, but no shaders.
    ///
    /// An object that is not yet linked is linked here, if it defines every symbol that it needs.
    /// Any other is [refused](ReadError::Unlinked).
    pub fn parse(bytes: &[u8]) -> Result<Self, ReadError> {
        let (file, target) = open(bytes)?;
        if let Some(object) = Self::read_vulkan(&file, target)? {
            return Ok(object);
        }
        let mut layout = Layout::new(&file)?;
        match file.kind() {
            ObjectKind::Relocatable => link::link(&file, &mut layout)?,
            _ => dynamic::read_relocations(&file, &mut layout)?,
        }
        let kernels = read_kernels(&file)?;
        let kinds: Vec<_> = kernels.iter().map(|kernel| kernel.kind).collect();
        check_kinds(&file, &kinds)?;
        let symbols = symbols_by_name(&file)?;
        let object = Self::read_hsa(&file, target, &mut layout, &symbols, kernels)?;
        let variables = layout.variables(&symbols)?;
        let file = File { bytes: bytes.to_vec(), image: layout.image, variables, kinds };
        Ok(Self { file: Some(file.into()), ..object })
    }

    /// Reads only the metadata of an ELF file's shaders, which need not be fit to run.
    pub fn parse_metadata(bytes: &[u8]) -> Result<Vec<Metadata>, ReadError> {
        let (file, target) = open(bytes)?;
        if let Some(object) = Self::read_vulkan(&file, target)? {
            return Ok(object.shaders);
        }
        let (mut layout, symbols) = (Layout::new(&file)?, symbols_by_name(&file)?);
        Ok(Self::read_hsa(&file, target, &mut layout, &symbols, read_kernels(&file)?)?.shaders)
    }

    /// The object, if the file is for the Vulkan ABI, in which only the text is loaded.
    fn read_vulkan(file: &Elf, target: Target) -> Result<Option<Self>, ReadError> {
        let Some(&note) = find_notes(file, &VULKAN_NOTE)?.first() else { return Ok(None) };
        let text = text_section(file)?.data().map_err(ReadError::malformed)?;
        Self::checked(target, Segment::of_code(0, text.to_vec()), read_vulkan_note(note)?).map(Some)
    }

    /// The text of any other file, and its kernels.
    fn read_hsa<'data, 'file>(
        file: &'file Elf<'data>,
        target: Target,
        layout: &mut Layout,
        symbols: &BTreeMap<&'data str, Symbol<'data, 'file>>,
        kernels: Vec<Kernel>,
    ) -> Result<Self, ReadError> {
        let reader = KernelReader { file, symbols, target, layout };
        let shaders = kernels.into_iter().map(|it| reader.read(it)).collect::<Result<_, _>>()?;
        Self::checked(target, layout.text()?, shaders)
    }

    fn checked(target: Target, text: Segment, shaders: Vec<Metadata>) -> Result<Self, ReadError> {
        let object = Self { target, text, shaders, file: None };
        object.shaders().try_for_each(|shader| object.check(shader))?;
        Ok(object)
    }

    fn check(&self, shader: &Metadata) -> Result<(), ReadError> {
        let end = u64::from(shader.code_offset) + u64::from(shader.code_bytes);
        let fault = if shader.target.elf_machine() != self.target.elf_machine() {
            "is for another chip than the file"
        } else if !shader.target.supports(shader.wave) {
            "has waves of a size that its chip lacks"
        } else if end > self.text.size || !shader.code_offset.is_multiple_of(4) {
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
    // Reading every section thus takes time and memory in proportion to the file.
    let sizes = file.sections().filter_map(|section| Some(section.file_range()?.1));
    if sizes.fold(0, u64::saturating_add) > bytes.len() as u64 {
        return Err(ReadError::malformed("its sections overlap, or are cut short"));
    }
    let machine = header.e_flags(LittleEndian) & MACHINE_FLAGS;
    Ok((file, Target::from_elf_machine(machine).ok_or(ReadError::UnknownChip(machine))?))
}

/// The symbols with names. A `static` one yields to any other of its name.
fn symbols_by_name<'data, 'file>(
    file: &'file Elf<'data>,
) -> Result<BTreeMap<&'data str, Symbol<'data, 'file>>, ReadError> {
    let (mut symbols, mut room) = (BTreeMap::new(), MAX_NAME_SHARING * file.data().len());
    for symbol in file.symbols().chain(file.dynamic_symbols()) {
        let name = symbol.name_bytes().map_err(ReadError::malformed)?;
        room = (room.checked_sub(name.len()))
            .ok_or_else(|| ReadError::malformed("the names of its symbols overlap"))?;
        let Ok(name) = str::from_utf8(name) else { continue };
        // A linker makes hidden symbols local too, and leaves them their visibility.
        let is_static =
            symbol.is_local() && symbol.elf_symbol().st_visibility() == elf::STV_DEFAULT;
        if !(name.is_empty() || is_static && symbols.contains_key(name)) {
            symbols.insert(name, symbol);
        }
    }
    Ok(symbols)
}

/// The kernels of all notes. A linker keeps the note of each input, so a weak kernel may be in
/// several.
fn read_kernels(file: &Elf) -> Result<Vec<Kernel>, ReadError> {
    let (mut kernels, mut seen) = (Vec::new(), BTreeSet::new());
    for note in find_notes(file, &HSA_NOTE)? {
        kernels.extend(decode::<Note>(note)?.into_kernels()?);
    }
    kernels.retain(|kernel| seen.insert(kernel.symbol.clone()));
    Ok(kernels)
}

/// Refuses constructors or destructors that no kernel would call, or that several would.
fn check_kinds(file: &Elf, kinds: &[KernelKind]) -> Result<(), ReadError> {
    for (kind, name, array) in [
        (KernelKind::Init, "init", elf::SHT_INIT_ARRAY),
        (KernelKind::Fini, "fini", elf::SHT_FINI_ARRAY),
    ] {
        let has_array = (file.elf_section_table().iter())
            .any(|it| it.sh_type(LittleEndian) == array && it.sh_size(LittleEndian) > 0);
        return Err(ReadError::Unsupported(match kinds.iter().filter(|&&it| it == kind).count() {
            0 if has_array => format!("a .{name}_array, and no kernel of kind {name} to call it"),
            0 | 1 => continue,
            count => format!("{count} kernels of kind {name}"),
        }));
    }
    Ok(())
}

fn find_notes<'data>(file: &Elf<'data>, kind: &NoteKind) -> Result<Vec<&'data [u8]>, ReadError> {
    let mut found = Vec::new();
    for section in file.elf_section_table().iter() {
        let notes = section.notes(LittleEndian, file.data()).map_err(ReadError::malformed)?;
        let Some(mut notes) = notes else { continue };
        while let Some(note) = notes.next().map_err(ReadError::malformed)? {
            if note.name() == kind.owner.as_bytes() && note.n_type(LittleEndian) == kind.number {
                found.push(note.desc());
            }
        }
    }
    Ok(found)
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
struct KernelReader<'a, 'data, 'file> {
    file: &'file Elf<'data>,
    symbols: &'a BTreeMap<&'data str, Symbol<'data, 'file>>,
    target: Target,
    layout: &'a Layout,
}

impl KernelReader<'_, '_, '_> {
    fn read(&self, kernel: Kernel) -> Result<Metadata, ReadError> {
        let missing =
            || ReadError::malformed(format_args!("no kernel descriptor {:?}", kernel.symbol));
        let (address, descriptor) = self.descriptor(&kernel.symbol).ok_or_else(missing)?;
        let code = kernel.symbol.strip_suffix(".kd").and_then(|name| self.symbols.get(name));
        // In a file that is not linked, the descriptor's offset is a pending relocation.
        let entry = match (descriptor.entry_offset(), code.and_then(|it| self.layout.address(it))) {
            (0, Some(entry)) => entry,
            (offset, _) => address.wrapping_add_signed(offset),
        };
        let narrow = |size: u64| u32::try_from(size).unwrap_or(u32::MAX);
        Ok(Metadata {
            code_offset: narrow(entry.wrapping_sub(self.layout.text_address)),
            code_bytes: narrow(code.map_or(0, |code| code.size())),
            ..kernel.into_metadata(self.target, &descriptor)
        })
    }

    fn descriptor(&self, name: &str) -> Option<(u64, Descriptor)> {
        let symbol = self.symbols.get(name)?;
        let section = self.file.section_by_index(symbol.section_index()?).ok()?;
        let offset = usize::try_from(symbol.address().checked_sub(section.address())?).ok()?;
        let bytes = section.data().ok()?.get(offset..)?.first_chunk()?;
        Some((self.layout.address(symbol)?, Descriptor(*bytes)))
    }
}
