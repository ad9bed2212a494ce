//! Lays out an object's code and read-only data as a loader would find them.
//!
//! A linked file says where they lie. In a relocatable one, the sections of each kind are put end to
//! end, and the relocations that count from the program counter are applied. Their numbers and formulas
//! are those of LLVM's *User Guide for AMDGPU Backend*.

use std::collections::HashMap;

use object::{
    Object, ObjectKind, ObjectSection, ObjectSymbol, Relocation, RelocationFlags, RelocationTarget,
    SectionIndex, SectionKind,
};

use super::{CODE_ALIGNMENT, Elf, PAGE, Section, Symbol};
use crate::error::ReadError;

const R_AMDGPU_NONE: u32 = 0;
const R_AMDGPU_REL32: u32 = 4;
const R_AMDGPU_REL64: u32 = 5;
const R_AMDGPU_REL32_LO: u32 = 10;
const R_AMDGPU_REL32_HI: u32 = 11;

/// Bytes, and their address once loaded.
#[derive(Default)]
pub(super) struct Segment {
    pub(super) address: u64,
    pub(super) bytes: Vec<u8>,
}

pub(super) struct Image {
    pub(super) text: Segment,
    pub(super) data: Segment,
    /// Where the sections of a relocatable file have been put. Its symbols count from there.
    section_addresses: Option<HashMap<SectionIndex, u64>>,
}

impl Image {
    /// Places the sections of `file`, and leaves its relocations to [`relocate`](Self::relocate).
    pub(super) fn new(file: &Elf) -> Result<Self, ReadError> {
        let text = file.section_by_name(".text");
        let text = text.ok_or_else(|| ReadError::malformed("there is no .text section"))?;
        if file.kind() != ObjectKind::Relocatable {
            let data = file.section_by_name(".rodata").as_ref().map(Segment::of).transpose()?;
            let (text, data) = (Segment::of(&text)?, data.unwrap_or_default());
            return Ok(Self { text, data, section_addresses: None });
        }
        let mut section_addresses = HashMap::new();
        let data = Segment::gather(file, 0, is_read_only, &mut section_addresses)?;
        let after = (data.bytes.len() as u64).next_multiple_of(PAGE);
        let text =
            Segment::gather(file, after, |kind| kind == SectionKind::Text, &mut section_addresses)?;
        Ok(Self { text, data, section_addresses: Some(section_addresses) })
    }

    /// The address of a symbol, unless it lies in no section that is loaded.
    pub(super) fn address(&self, symbol: &Symbol) -> Option<u64> {
        let Some(section_addresses) = &self.section_addresses else {
            return Some(symbol.address());
        };
        Some(section_addresses.get(&symbol.section_index()?)?.wrapping_add(symbol.address()))
    }

    pub(super) fn relocate(&mut self, file: &Elf) -> Result<(), ReadError> {
        for section in file.sections() {
            let place = self
                .section_addresses
                .as_ref()
                .and_then(|section_addresses| section_addresses.get(&section.index()));
            let Some(&start) = place else { continue };
            for (offset, relocation) in section.relocations() {
                let place = start.wrapping_add(offset);
                let field = self.resolve(file, &relocation, place)?;
                let segment =
                    if is_read_only(section.kind()) { &mut self.data } else { &mut self.text };
                segment.patch(place, &field)?;
            }
        }
        Ok(())
    }

    /// The bytes that `relocation` puts at `place`.
    fn resolve(
        &self,
        file: &Elf,
        relocation: &Relocation,
        place: u64,
    ) -> Result<Vec<u8>, ReadError> {
        let (flags, target) = (relocation.flags(), relocation.target());
        let (r_type, index) = match (flags, target) {
            (RelocationFlags::Elf { r_type: R_AMDGPU_NONE }, _) => return Ok(Vec::new()),
            (RelocationFlags::Elf { r_type }, RelocationTarget::Symbol(index)) => (r_type, index),
            _ => return Err(ReadError::malformed("a relocation has no symbol")),
        };
        let symbol = file.symbol_by_index(index).map_err(ReadError::malformed)?;
        let unlinked = || ReadError::Unlinked(name(file, &symbol).to_owned());
        let field = match r_type {
            _ if relocation.has_implicit_addend() => return Err(unlinked()),
            R_AMDGPU_REL32 | R_AMDGPU_REL32_LO => 0..4,
            R_AMDGPU_REL32_HI => 4..8,
            R_AMDGPU_REL64 => 0..8,
            _ => return Err(unlinked()),
        };
        let target = self.address(&symbol).ok_or_else(unlinked)?;
        let distance = target.wrapping_add_signed(relocation.addend()).wrapping_sub(place);
        Ok(distance.to_le_bytes()[field].to_vec())
    }
}

impl Segment {
    fn of(section: &Section) -> Result<Self, ReadError> {
        let bytes = section.data().map_err(ReadError::malformed)?.to_vec();
        Ok(Self { address: section.address(), bytes })
    }

    /// Puts the sections of some kinds end to end from `address` on, and records their addresses.
    fn gather(
        file: &Elf,
        address: u64,
        is_wanted: impl Fn(SectionKind) -> bool,
        section_addresses: &mut HashMap<SectionIndex, u64>,
    ) -> Result<Self, ReadError> {
        let (mut bytes, mut remaining) = (Vec::new(), file.data().len());
        for section in file.sections().filter(|section| is_wanted(section.kind())) {
            let contents = section.data().map_err(ReadError::malformed)?;
            remaining = (remaining.checked_sub(contents.len()))
                .ok_or_else(|| ReadError::malformed("its sections overlap"))?;
            let alignment = section.align().clamp(1, CODE_ALIGNMENT as u64);
            bytes.resize(bytes.len().next_multiple_of(alignment as usize), 0);
            section_addresses.insert(section.index(), address + bytes.len() as u64);
            bytes.extend_from_slice(contents);
        }
        Ok(Self { address, bytes })
    }

    fn patch(&mut self, place: u64, field: &[u8]) -> Result<(), ReadError> {
        let start = usize::try_from(place.wrapping_sub(self.address)).ok();
        let bytes = start.and_then(|start| self.bytes.get_mut(start..)?.get_mut(..field.len()));
        let bytes = bytes.ok_or_else(|| ReadError::malformed("a relocation is out of bounds"))?;
        bytes.copy_from_slice(field);
        Ok(())
    }
}

fn is_read_only(kind: SectionKind) -> bool {
    matches!(kind, SectionKind::ReadOnlyData | SectionKind::ReadOnlyString)
}

/// The name of a symbol, or of the section that it stands for.
fn name<'data>(file: &Elf<'data>, symbol: &Symbol<'data, '_>) -> &'data str {
    let of_section = || file.section_by_index(symbol.section_index()?).ok()?.name().ok();
    symbol.name().ok().filter(|name| !name.is_empty()).or_else(of_section).unwrap_or_default()
}
