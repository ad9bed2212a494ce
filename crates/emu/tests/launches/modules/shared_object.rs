//! Builds a linked HSA code object, as a linker would.
//!
//! It has three segments: the kernel descriptors, the code, and data that ends in zeros.

use lanefold_isa::{Isa, Target, WaveSize};
use lanefold_object::{
    Abi, CodeObject, ComputeStage, Interface, Metadata, ReadError, Stage, Usage, UserData,
};
use object::read::elf::ElfFile64;
use object::write::elf::{FileHeader, ProgramHeader, Rel, SectionHeader, Sym, Writer};
use object::{Endianness, LittleEndian, Object, ObjectSection, elf};
use serde_json::{Value, json};

pub(super) const TARGET: Target = Target::GFX900;

pub(super) const RODATA: u64 = 0x1000;
pub(super) const TEXT: u64 = 0x2100;
pub(super) const DATA: u64 = 0x10_0000;

/// The types of relocations.
pub(super) const ABS32_LO: u32 = 1;
pub(super) const ABS32_HI: u32 = 2;
pub(super) const ABS64: u32 = 3;
pub(super) const REL64: u32 = 5;
pub(super) const ABS32: u32 = 6;
pub(super) const RELATIVE64: u32 = 13;

/// The indices of the sections that symbols lie in.
const RODATA_SECTION: u16 = 1;
const TEXT_SECTION: u16 = 2;
const DATA_SECTION: u16 = 3;

pub(super) struct SharedObject {
    descriptors: Vec<u8>,
    text: Vec<u8>,
    pub(super) data: Vec<u8>,
    pub(super) data_address: u64,
    /// The size of the data in memory.
    pub(super) data_size: u64,
    pub(super) data_alignment: u64,
    pub(super) data_type: u32,
    pub(super) relocations_type: u32,
    /// Each kernel has a note of its own, as if it came from an input of its own.
    notes: Vec<u8>,
    symbols: Vec<(String, Sym)>,
    relocations: Vec<Rel>,
}

impl SharedObject {
    pub(super) fn new(data: &[u32]) -> Self {
        Self {
            descriptors: Vec::new(),
            text: Vec::new(),
            data: data.iter().flat_map(|word| word.to_le_bytes()).collect(),
            data_address: DATA,
            data_size: 256,
            data_alignment: 0x1000,
            data_type: elf::SHT_PROGBITS,
            relocations_type: elf::SHT_RELA,
            notes: Vec::new(),
            symbols: Vec::new(),
            relocations: Vec::new(),
        }
    }

    /// Adds a kernel of one invocation, with `entries` in its metadata. Its instructions are
    /// separated by `;`, and find the address of the scratch ring in `s[0:1]` and their offset in
    /// `s2`. Returns its address.
    pub(super) fn kernel(&mut self, name: &str, source: &str, mut entries: Value) -> u64 {
        let isa = Isa::new(TARGET, WaveSize::Wave64);
        let words = isa.assemble(&format!("{source};s_endpgm").replace(';', "\n")).unwrap();
        let address = TEXT + self.text.len() as u64;
        self.symbol(name, TEXT_SECTION, elf::STT_FUNC, address, 4 * words.len() as u64);
        self.text.extend(words.into_iter().flat_map(u32::to_le_bytes));
        self.text.resize(self.text.len().next_multiple_of(256), 0);

        let (symbol, place) = (format!("{name}.kd"), RODATA + self.descriptors.len() as u64);
        self.symbol(&symbol, RODATA_SECTION, elf::STT_OBJECT, place, 64);
        self.descriptors.extend(descriptor(address - place));

        entries[".name"] = name.into();
        entries[".symbol"] = symbol.into();
        entries[".reqd_workgroup_size"] = json!([1, 1, 1]);
        let note = json!({"amdhsa.version": [1, 2], "amdhsa.kernels": [entries]});
        let note = rmp_serde::to_vec(&note).unwrap();
        self.notes.extend([7, note.len() as u32, 32].map(u32::to_le_bytes).concat());
        self.notes.extend(b"AMDGPU\0\0".iter().chain(&note));
        self.notes.resize(self.notes.len().next_multiple_of(4), 0);
        address
    }

    /// Adds a variable at an offset in the data, and returns its symbol.
    pub(super) fn variable(&mut self, name: &str, offset: u64, size: u64) -> u32 {
        self.symbol(name, DATA_SECTION, elf::STT_OBJECT, DATA + offset, size)
    }

    pub(super) fn undefined(&mut self, name: &str) -> u32 {
        self.symbol(name, elf::SHN_UNDEF, elf::STT_NOTYPE, 0, 0)
    }

    pub(super) fn relocation(&mut self, r_offset: u64, r_type: u32, r_sym: u32, r_addend: i64) {
        self.relocations.push(Rel { r_offset, r_sym, r_type, r_addend });
    }

    pub(super) fn parse(&self) -> Result<CodeObject, ReadError> {
        CodeObject::parse(&self.to_elf())
    }

    fn symbol(&mut self, name: &str, st_shndx: u16, kind: u8, st_value: u64, st_size: u64) -> u32 {
        let (st_info, st_other) = (elf::STB_GLOBAL << 4 | kind, elf::STV_DEFAULT);
        let symbol =
            Sym { name: None, section: None, st_info, st_other, st_shndx, st_value, st_size };
        self.symbols.push((name.into(), symbol));
        self.symbols.len() as u32
    }

    pub(super) fn to_elf(&self) -> Vec<u8> {
        let mut relocations = Vec::new();
        for Rel { r_offset, r_sym, r_type, r_addend } in self.relocations.iter().cloned() {
            let info = u64::from(r_sym) << 32 | u64::from(r_type);
            relocations.extend([r_offset, info, r_addend as u64].map(u64::to_le_bytes).concat());
        }
        let sections = [
            (".rodata", elf::SHT_PROGBITS, RODATA, &self.descriptors),
            (".text", elf::SHT_PROGBITS, TEXT, &self.text),
            (".data", self.data_type, self.data_address, &self.data),
            (".note", elf::SHT_NOTE, 0, &self.notes),
            (".rela.dyn", self.relocations_type, 0, &relocations),
        ];

        let mut file = Vec::new();
        let mut writer = Writer::new(Endianness::Little, true, &mut file);
        writer.reserve_file_header();
        writer.reserve_program_headers(3);
        let headers = sections.map(|(name, sh_type, sh_addr, contents)| {
            writer.reserve_section_index();
            SectionHeader {
                name: Some(writer.add_section_name(name.as_bytes())),
                sh_type,
                sh_flags: elf::SHF_ALLOC.into(),
                sh_addr,
                sh_offset: writer.reserve(contents.len(), 8) as u64,
                sh_size: contents.len() as u64,
                sh_link: 0,
                sh_info: 0,
                sh_addralign: 4,
                sh_entsize: 0,
            }
        });
        let symbols = self.symbols.iter().map(|(name, symbol)| {
            writer.reserve_dynamic_symbol_index();
            Sym { name: Some(writer.add_dynamic_string(name.as_bytes())), ..symbol.clone() }
        });
        let symbols: Vec<_> = symbols.collect();
        writer.reserve_dynsym_section_index();
        writer.reserve_dynstr_section_index();
        writer.reserve_shstrtab_section_index();
        writer.reserve_dynsym();
        writer.reserve_dynstr();
        writer.reserve_shstrtab();
        writer.reserve_section_headers();

        self.write_headers(&mut writer, &headers[..3]);
        for (header, (.., contents)) in headers.iter().zip(sections) {
            writer.pad_until(header.sh_offset as usize);
            writer.write(contents);
        }
        writer.write_null_dynamic_symbol();
        symbols.iter().for_each(|symbol| writer.write_dynamic_symbol(symbol));
        writer.write_dynstr();
        writer.write_shstrtab();
        writer.write_null_section_header();
        headers.iter().for_each(|header| writer.write_section_header(header));
        writer.write_dynsym_section_header(0, 1);
        writer.write_dynstr_section_header(0);
        writer.write_shstrtab_section_header();
        file
    }

    /// Writes the file's header, and makes a segment of each section.
    fn write_headers(&self, writer: &mut Writer, sections: &[SectionHeader]) {
        let header = FileHeader {
            os_abi: 64,
            abi_version: 3,
            e_type: elf::ET_DYN,
            e_machine: elf::EM_AMDGPU,
            e_entry: 0,
            e_flags: TARGET.elf_machine(),
        };
        writer.write_file_header(&header).unwrap();
        for (index, section) in (1..).zip(sections) {
            let (p_memsz, p_align) = match index {
                DATA_SECTION => (self.data_size, self.data_alignment),
                _ => (section.sh_size, 0x1000),
            };
            writer.write_program_header(&ProgramHeader {
                p_type: elf::PT_LOAD,
                p_flags: elf::PF_R,
                p_offset: section.sh_offset,
                p_vaddr: section.sh_addr,
                p_paddr: section.sh_addr,
                p_filesz: section.sh_size,
                p_memsz,
                p_align,
            });
        }
    }
}

/// The descriptor of a kernel with 16 bytes of scratch, whose code is `entry_offset` bytes after
/// it.
fn descriptor(entry_offset: u64) -> Vec<u8> {
    let mut interface = Interface::new("any", Abi::Hsa, Stage::Compute(ComputeStage::default()));
    interface.push_user_sgpr(UserData::ScratchAddress);
    let metadata = Metadata::new(TARGET, WaveSize::Wave64, interface, Usage::new(8, 24, 16), 0);
    let file = CodeObject::new(metadata, Vec::new()).to_elf();
    let file = ElfFile64::<LittleEndian>::parse(&file[..]).unwrap();
    let mut bytes = file.section_by_name(".rodata").unwrap().data().unwrap().to_vec();
    bytes[16..24].copy_from_slice(&entry_offset.to_le_bytes());
    bytes
}
