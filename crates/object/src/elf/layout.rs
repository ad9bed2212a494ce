//! Where the sections and symbols of a file lie once it is loaded.
//!
//! A linked file says so in its program headers. The sections of a relocatable one are put end to
//! end: the data, each section a segment, and then all code as one.

use std::collections::{BTreeMap, HashMap};

use object::read::elf::{ProgramHeader, SectionHeader};
use object::{LittleEndian, Object, ObjectKind, ObjectSection, ObjectSymbol, SectionIndex, elf};

use super::{CODE_ALIGNMENT, Elf, Section, Symbol, text_section};
use crate::error::ReadError;
use crate::image::{Image, Segment, Variable};

pub(super) struct Layout {
    pub(super) image: Image,
    pub(super) text_address: u64,
    text_size: usize,
    /// The sections that are loaded, each with what must be added to the values of its symbols.
    pub(super) sections: HashMap<SectionIndex, u64>,
}

impl Layout {
    /// Places the contents of `file`, and applies no relocation.
    pub(super) fn new(file: &Elf) -> Result<Self, ReadError> {
        let text = text_section(file)?;
        match file.kind() {
            ObjectKind::Relocatable => Self::of_sections(file),
            _ => Self::of_segments(file, &text),
        }
    }

    fn of_segments(file: &Elf, text: &Section) -> Result<Self, ReadError> {
        let (mut image, mut unread) = (Image::default(), file.data().len());
        let headers = file.elf_program_headers().iter();
        for header in headers.filter(|it| it.p_type(LittleEndian) == elf::PT_LOAD) {
            let contents = header.data(LittleEndian, file.data());
            let contents = contents.map_err(|()| ReadError::malformed("a segment is cut short"))?;
            unread = (unread.checked_sub(contents.len()))
                .ok_or_else(|| ReadError::malformed("its segments overlap in the file"))?;
            image.push_segment(Segment {
                address: header.p_vaddr(LittleEndian),
                size: header.p_memsz(LittleEndian),
                alignment: header.p_align(LittleEndian).max(1),
                contents: contents.to_vec(),
            })?;
        }
        let sections = file.sections().filter(is_loaded).map(|it| (it.index(), 0)).collect();
        Ok(Self { image, text_address: text.address(), text_size: contents(text)?.len(), sections })
    }

    fn of_sections(file: &Elf) -> Result<Self, ReadError> {
        let (mut image, mut sections) = (Image::default(), HashMap::new());
        let (code, data): (Vec<_>, Vec<_>) =
            file.sections().filter(is_loaded).partition(|it| has_flag(it, elf::SHF_EXECINSTR));
        for section in data {
            let (size, alignment) = (section.size(), section.align().max(1));
            let (address, contents) = (image.next_address(alignment), contents(&section)?.to_vec());
            image.push_segment(Segment { address, size, alignment, contents })?;
            sections.insert(section.index(), address);
        }

        let (text_address, mut text) = (image.next_address(CODE_ALIGNMENT as u64), Vec::new());
        for section in code {
            let alignment = section.align().clamp(1, CODE_ALIGNMENT as u64);
            text.resize(text.len().next_multiple_of(alignment as usize), 0);
            sections.insert(section.index(), text_address + text.len() as u64);
            text.extend_from_slice(contents(&section)?);
        }
        let text_size = text.len();
        image.push_segment(Segment::of_code(text_address, text))?;
        Ok(Self { image, text_address, text_size, sections })
    }

    /// The address of a symbol, unless it lies in no section that is loaded.
    pub(super) fn address(&self, symbol: &Symbol) -> Option<u64> {
        Some(self.sections.get(&symbol.section_index()?)?.wrapping_add(symbol.address()))
    }

    /// The code, as the image has it now.
    pub(super) fn text(&mut self) -> Result<Segment, ReadError> {
        let text = self.image.contents_mut(self.text_address, self.text_size);
        let text = text.ok_or_else(|| ReadError::malformed(".text lies in no segment"))?;
        Ok(Segment::of_code(self.text_address, text.to_vec()))
    }

    /// The variables among `symbols`. A kernel descriptor is none.
    pub(super) fn variables(
        &self,
        symbols: &BTreeMap<&str, Symbol>,
    ) -> Result<Vec<Variable>, ReadError> {
        let mut variables = Vec::new();
        for (&name, symbol) in symbols {
            let is_variable =
                symbol.elf_symbol().st_type() == elf::STT_OBJECT && !name.ends_with(".kd");
            let Some(address) = self.address(symbol).filter(|_| is_variable) else { continue };
            if !self.image.contains(address, symbol.size()) {
                return Err(ReadError::malformed(format_args!("{name:?} lies in no segment")));
            }
            variables.push(Variable { name: name.to_owned(), address, size: symbol.size() });
        }
        Ok(variables)
    }
}

pub(super) fn is_loaded(section: &Section) -> bool {
    has_flag(section, elf::SHF_ALLOC)
}

fn has_flag(section: &Section, flag: u32) -> bool {
    section.elf_section_header().sh_flags(LittleEndian) & u64::from(flag) != 0
}

fn contents<'data>(section: &Section<'data, '_>) -> Result<&'data [u8], ReadError> {
    section.data().map_err(ReadError::malformed)
}
