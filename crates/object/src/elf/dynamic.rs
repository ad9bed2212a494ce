//! Reads the dynamic relocations of a linked file.
//!
//! They are those that ROCr's loader applies. No other object is loaded beside this one, so each
//! symbol is its own or undefined.

use object::read::elf::{Rela, SectionHeader};
use object::{
    LittleEndian, Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, SymbolIndex, elf,
};

use super::Elf;
use super::layout::{Layout, is_loaded};
use super::relocation::{self, Formula, R_AMDGPU_NONE};
use crate::error::ReadError;
use crate::image::Relocation;

const SHT_ANDROID_REL: u32 = 0x6000_0001;
const SHT_ANDROID_RELA: u32 = 0x6000_0002;
const SHT_ANDROID_RELR: u32 = 0x6fff_ff00;

/// The types of sections that hold relocations in a form which no HSA loader reads.
const OTHER_FORMS: [u32; 6] = [
    elf::SHT_REL,
    elf::SHT_RELR,
    elf::SHT_CREL,
    SHT_ANDROID_REL,
    SHT_ANDROID_RELA,
    SHT_ANDROID_RELR,
];

pub(super) fn read_relocations(file: &Elf, layout: &mut Layout) -> Result<(), ReadError> {
    for section in file.sections().filter(is_loaded) {
        let header = section.elf_section_header();
        if OTHER_FORMS.contains(&header.sh_type(LittleEndian)) && section.size() > 0 {
            let name = section.name().unwrap_or_default();
            let what = format!("packed relocations, or ones without addends, in {name:?}");
            return Err(ReadError::Unsupported(what));
        }
        let table = header.rela(LittleEndian, file.data()).map_err(ReadError::malformed)?;
        for entry in table.map_or(&[][..], |(entries, _)| entries) {
            if entry.r_type(LittleEndian, false) != R_AMDGPU_NONE {
                let relocation = resolve(file, layout, entry)?;
                layout.image.push_relocation(relocation)?;
            }
        }
    }
    Ok(())
}

fn resolve(
    file: &Elf,
    layout: &Layout,
    entry: &elf::Rela64<LittleEndian>,
) -> Result<Relocation, ReadError> {
    let r_type = entry.r_type(LittleEndian, false);
    let (origin, kind) = match relocation::decode(r_type) {
        Some((Formula::BaseRelative, kind)) => (0, kind),
        Some((Formula::Absolute, kind)) => {
            let index = SymbolIndex(entry.r_sym(LittleEndian, false) as usize);
            let symbol = file.dynamic_symbol_table().and_then(|it| it.symbol_by_index(index).ok());
            let symbol =
                symbol.ok_or_else(|| ReadError::malformed("a relocation has no symbol"))?;
            let undefined = || ReadError::Undefined(symbol.name().unwrap_or_default().to_owned());
            (layout.address(&symbol).ok_or_else(undefined)?, kind)
        }
        _ => return Err(ReadError::Unsupported(format!("a dynamic relocation of type {r_type}"))),
    };
    let target = origin.wrapping_add_signed(entry.r_addend(LittleEndian));
    Ok(Relocation { place: entry.r_offset(LittleEndian), target, kind })
}
