//! Writes a code object as the dynamic loaders of HSA runtimes expect it.
//!
//! There are three segments, each on pages of its own: the headers, note, symbols and kernel
//! descriptors; the text; and the dynamic section. The symbols stand in `.symtab` too, as that is
//! where ROCr looks for them.

use lanefold_isa::Feature;
use object::write::StringId;
use object::write::elf::{FileHeader, ProgramHeader, SectionHeader, SectionIndex, Sym, Writer};
use object::{Endianness, elf};

use super::{CODE_ALIGNMENT, HSA_NOTE, NoteKind, PAGE, VULKAN_NOTE};
use crate::code_object::CodeObject;
use crate::hsa::descriptor::{self, Descriptor};
use crate::hsa::note::{Note, symbol_name};
use crate::interface::Abi;

const OS_ABI_HSA: u8 = 64;
const ABI_VERSION_HSA_V5: u8 = 3;
/// Flags of the header. The code is not safe against replay, and does not care about SRAMECC.
const XNACK_OFF: u32 = 0x200;
const SRAMECC_ANY: u32 = 0x400;
const SEGMENTS: u32 = 5;
const DYNAMIC_ENTRIES: usize = 6;
const DYNAMIC_BYTES: usize = 16 * DYNAMIC_ENTRIES;
const SYMBOL_BYTES: u64 = 24;

/// A range of the file, and its address once loaded.
#[derive(Clone, Copy)]
struct Region {
    offset: usize,
    bytes: usize,
    address: u64,
}

impl Region {
    /// Bytes that are loaded at their offset in the file.
    fn new(offset: usize, bytes: usize) -> Self {
        Self { offset, bytes, address: offset as u64 }
    }

    /// Moves the address on by whole pages, until it is at least a page past `address`.
    fn beyond(self, address: u64) -> Self {
        let shift = address.saturating_sub(self.address).next_multiple_of(PAGE) + PAGE;
        Self { address: self.address + shift, ..self }
    }

    fn end(self) -> u64 {
        self.address + self.bytes as u64
    }
}

/// Where everything goes.
struct Layout {
    note: Region,
    symbols: u64,
    hash: u64,
    strings: u64,
    descriptors: Region,
    text: Region,
    dynamic: Region,
}

impl CodeObject {
    /// The object as a linked ELF file. One that was [parsed](Self::parse), and is not for the
    /// Vulkan ABI, gives the very file that it came from, linked or not.
    pub fn to_elf(&self) -> Vec<u8> {
        self.file.as_ref().map_or_else(|| self.write(), |file| file.bytes.clone())
    }

    fn write(&self) -> Vec<u8> {
        let hsa = self.shaders().any(|shader| shader.interface.abi == Abi::Hsa);
        let kernels = if hsa { &self.shaders[..] } else { &[] };
        let note = if hsa {
            encode_note(&HSA_NOTE, &Note::new(self.target, kernels))
        } else {
            encode_note(&VULKAN_NOTE, &self.shaders)
        };
        let names = self.symbol_names(kernels.len());
        let symbol_count = names.len() as u32 + 1;

        let mut file = Vec::with_capacity(self.text().len() + note.len() + 2048);
        let mut writer = Writer::new(Endianness::Little, true, &mut file);
        let section_names: [&[u8]; 3] = [b".note", b".rodata", b".text"];
        let (section_names, sections): (Vec<_>, Vec<_>) = (section_names.iter())
            .map(|name| (writer.add_section_name(name), writer.reserve_section_index()))
            .unzip();
        let (descriptor_section, text_section) = (sections[1], sections[2]);
        let name_ids = reserve_symbols(&mut writer, &names);
        let layout = self.reserve(&mut writer, note.len(), symbol_count, kernels.len());

        self.write_headers(&mut writer, &layout, hsa);
        writer.pad_until(layout.note.offset);
        writer.write(&note);

        let entry = |offset: u32| layout.text.address + u64::from(offset);
        let descriptor_at = |index| layout.descriptors.address + (index * descriptor::BYTES) as u64;
        let code_symbols = self.shaders().map(|shader| {
            symbol(text_section, elf::STT_FUNC, entry(shader.code_offset), shader.code_bytes.into())
        });
        let descriptor_symbols = (0..kernels.len()).map(|index| {
            symbol(
                descriptor_section,
                elf::STT_OBJECT,
                descriptor_at(index),
                descriptor::BYTES as u64,
            )
        });
        let symbols: Vec<_> = code_symbols.chain(descriptor_symbols).zip(name_ids).collect();
        writer.write_null_dynamic_symbol();
        for (symbol, [name, _]) in &symbols {
            writer.write_dynamic_symbol(&Sym { name: Some(*name), ..symbol.clone() });
        }
        // With one bucket every hash leads to the same chain.
        writer.write_hash(1, symbol_count, |index| (index > 0).then_some(0));
        writer.write_dynstr();

        writer.pad_until(layout.descriptors.offset);
        for (index, kernel) in kernels.iter().enumerate() {
            let distance = entry(kernel.code_offset) as i64 - descriptor_at(index) as i64;
            writer.write(&Descriptor::new(kernel, distance).0);
        }
        writer.pad_until(layout.text.offset);
        writer.write(self.text());
        write_dynamic(&mut writer, &layout);
        writer.write_null_symbol();
        for (symbol, [_, name]) in symbols {
            writer.write_symbol(&Sym { name: Some(name), ..symbol });
        }
        writer.write_strtab();
        writer.write_shstrtab();
        write_section_headers(&mut writer, &layout, section_names);
        file
    }

    /// The names of the shaders' code, then of the first `kernels` shaders' descriptors.
    fn symbol_names(&self, kernels: usize) -> Vec<String> {
        let names = || self.shaders().map(|shader| symbol_name(&shader.interface));
        names().chain(names().take(kernels).map(|name| name + ".kd")).collect()
    }

    fn reserve(&self, writer: &mut Writer, note: usize, symbols: u32, kernels: usize) -> Layout {
        writer.reserve_dynsym_section_index();
        writer.reserve_hash_section_index();
        writer.reserve_dynstr_section_index();
        writer.reserve_dynamic_section_index();
        writer.reserve_symtab_section_index();
        writer.reserve_strtab_section_index();
        writer.reserve_shstrtab_section_index();

        writer.reserve_file_header();
        writer.reserve_program_headers(SEGMENTS);
        let note = Region::new(writer.reserve(note, 4), note);
        let (symbols, hash) =
            (writer.reserve_dynsym() as u64, writer.reserve_hash(1, symbols) as u64);
        let (strings, bytes) = (writer.reserve_dynstr() as u64, kernels * descriptor::BYTES);
        let descriptors = Region::new(writer.reserve(bytes, descriptor::BYTES), bytes);

        let bytes = self.text().len();
        let text =
            Region::new(writer.reserve(bytes, CODE_ALIGNMENT), bytes).beyond(descriptors.end());
        let dynamic =
            Region::new(writer.reserve_dynamic(DYNAMIC_ENTRIES), DYNAMIC_BYTES).beyond(text.end());

        writer.reserve_symtab();
        writer.reserve_strtab();
        writer.reserve_shstrtab();
        writer.reserve_section_headers();
        Layout { note, symbols, hash, strings, descriptors, text, dynamic }
    }

    fn write_headers(&self, writer: &mut Writer, layout: &Layout, hsa: bool) {
        let flag = |feature, flag| if hsa && self.target.has(feature) { flag } else { 0 };
        let features = flag(Feature::Xnack, XNACK_OFF) | flag(Feature::SramEcc, SRAMECC_ANY);
        let header = FileHeader {
            os_abi: if hsa { OS_ABI_HSA } else { elf::ELFOSABI_NONE },
            abi_version: if hsa { ABI_VERSION_HSA_V5 } else { 0 },
            e_type: elf::ET_DYN,
            e_machine: elf::EM_AMDGPU,
            e_entry: 0,
            e_flags: self.target.elf_machine() | features,
        };
        writer.write_file_header(&header).expect("a vector can grow to the size of the file");

        let read_only = Region::new(0, layout.descriptors.offset + layout.descriptors.bytes);
        let segments: [_; SEGMENTS as usize] = [
            (elf::PT_LOAD, elf::PF_R, read_only, PAGE),
            (elf::PT_LOAD, elf::PF_R | elf::PF_X, layout.text, PAGE),
            (elf::PT_LOAD, elf::PF_R | elf::PF_W, layout.dynamic, PAGE),
            (elf::PT_DYNAMIC, elf::PF_R | elf::PF_W, layout.dynamic, 8),
            (elf::PT_NOTE, elf::PF_R, layout.note, 4),
        ];
        writer.write_align_program_headers();
        for (p_type, p_flags, region, p_align) in segments {
            writer.write_program_header(&ProgramHeader {
                p_type,
                p_flags,
                p_offset: region.offset as u64,
                p_vaddr: region.address,
                p_paddr: region.address,
                p_filesz: region.bytes as u64,
                p_memsz: region.bytes as u64,
                p_align,
            });
        }
    }
}

/// Returns each symbol's name in the dynamic string table, and in the other one.
fn reserve_symbols<'a>(writer: &mut Writer<'a>, names: &'a [String]) -> Vec<[StringId; 2]> {
    writer.require_dynstr();
    writer.reserve_null_dynamic_symbol_index();
    writer.reserve_null_symbol_index();
    let reserve = |name: &'a String| {
        writer.reserve_dynamic_symbol_index();
        writer.reserve_symbol_index(None);
        [writer.add_dynamic_string(name.as_bytes()), writer.add_string(name.as_bytes())]
    };
    names.iter().map(reserve).collect()
}

fn symbol(section: SectionIndex, kind: u8, st_value: u64, st_size: u64) -> Sym {
    Sym {
        name: None,
        section: Some(section),
        st_info: elf::STB_GLOBAL << 4 | kind,
        st_other: elf::STV_PROTECTED,
        st_shndx: 0,
        st_value,
        st_size,
    }
}

fn write_dynamic(writer: &mut Writer, layout: &Layout) {
    let entries: [_; DYNAMIC_ENTRIES] = [
        (elf::DT_SYMTAB, layout.symbols),
        (elf::DT_SYMENT, SYMBOL_BYTES),
        (elf::DT_STRTAB, layout.strings),
        (elf::DT_STRSZ, writer.dynstr_len() as u64),
        (elf::DT_HASH, layout.hash),
        (elf::DT_NULL, 0),
    ];
    writer.write_align_dynamic();
    for (tag, value) in entries {
        writer.write_dynamic(tag, value);
    }
}

fn write_section_headers(writer: &mut Writer, layout: &Layout, names: Vec<StringId>) {
    let sections = [
        (elf::SHT_NOTE, 0, layout.note, 4),
        (elf::SHT_PROGBITS, 0, layout.descriptors, descriptor::BYTES),
        (elf::SHT_PROGBITS, elf::SHF_EXECINSTR, layout.text, CODE_ALIGNMENT),
    ];
    writer.write_null_section_header();
    for (name, (sh_type, flags, region, alignment)) in names.into_iter().zip(sections) {
        writer.write_section_header(&SectionHeader {
            name: Some(name),
            sh_type,
            sh_flags: (elf::SHF_ALLOC | flags).into(),
            sh_addr: region.address,
            sh_offset: region.offset as u64,
            sh_size: region.bytes as u64,
            sh_link: 0,
            sh_info: 0,
            sh_addralign: alignment as u64,
            sh_entsize: 0,
        });
    }
    writer.write_dynsym_section_header(layout.symbols, 1);
    writer.write_hash_section_header(layout.hash);
    writer.write_dynstr_section_header(layout.strings);
    writer.write_dynamic_section_header(layout.dynamic.address);
    writer.write_symtab_section_header(1);
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
}

fn encode_note(kind: &NoteKind, contents: &impl serde::Serialize) -> Vec<u8> {
    let contents = rmp_serde::to_vec_named(contents).expect("metadata is plain data");
    let owner = [kind.owner.as_bytes(), b"\0"].concat();
    let header = [owner.len() as u32, contents.len() as u32, kind.number];
    let mut note = header.map(u32::to_le_bytes).concat();
    for part in [owner, contents] {
        note.extend(part);
        note.resize(note.len().next_multiple_of(4), 0);
    }
    note
}
