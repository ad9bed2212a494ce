//! The ELF container.
//!
//! Both ABIs get a linked shared object with no relocations. They differ in the OS ABI byte, in
//! the note, and in whether there are kernel descriptors.
//!
//! Another compiler's file may hold any data. It is given a [`layout`], and then its [`dynamic`]
//! relocations are read or, if no linker has seen it, it is [linked](link).

mod dynamic;
mod layout;
mod link;
mod read;
mod relocation;
mod write;

use object::read::elf::{ElfFile64, ElfSection64, ElfSymbol64};
use object::{LittleEndian, Object};

use crate::error::ReadError;

type Elf<'data> = ElfFile64<'data, LittleEndian>;
type Section<'data, 'file> = ElfSection64<'data, 'file, LittleEndian>;
type Symbol<'data, 'file> = ElfSymbol64<'data, 'file, LittleEndian>;

const PAGE: u64 = 0x1000;
pub(crate) const CODE_ALIGNMENT: usize = 256;

/// The owner and type of a note.
struct NoteKind {
    owner: &'static str,
    number: u32,
}

const HSA_NOTE: NoteKind = NoteKind { owner: "AMDGPU", number: 32 };
const VULKAN_NOTE: NoteKind = NoteKind { owner: "lanefold", number: 1 };

fn text_section<'data, 'file>(file: &'file Elf<'data>) -> Result<Section<'data, 'file>, ReadError> {
    file.section_by_name(".text").ok_or_else(|| ReadError::malformed("there is no .text section"))
}
