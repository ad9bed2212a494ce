//! Links a relocatable file that needs no other.
//!
//! Relocations that count from the program counter are applied. Those that need the base become
//! dynamic ones, and so do the entries of the global offset table, which is a last segment.

use std::collections::HashMap;

use object::{Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget};

use super::layout::Layout;
use super::relocation::{self, Formula, R_AMDGPU_GOTPCREL, R_AMDGPU_NONE, R_AMDGPU_REL32};
use super::{Elf, Symbol};
use crate::error::ReadError;
use crate::image::{Relocation, RelocationKind, Segment, misplaced_relocation};

const GOT_ENTRY_BYTES: u64 = 8;

pub(super) fn link(file: &Elf, layout: &mut Layout) -> Result<(), ReadError> {
    let mut got = GlobalOffsetTable::new(layout.image.next_address(GOT_ENTRY_BYTES));
    for section in file.sections() {
        let Some(&start) = layout.sections.get(&section.index()) else { continue };
        for (offset, entry) in section.relocations() {
            apply(file, &entry, start.wrapping_add(offset), layout, &mut got)?;
        }
    }
    if !got.entries.is_empty() {
        layout.image.push_segment(got.segment())?;
    }
    got.entries.into_iter().try_for_each(|entry| layout.image.push_relocation(entry))
}

fn apply(
    file: &Elf,
    entry: &object::Relocation,
    place: u64,
    layout: &mut Layout,
    got: &mut GlobalOffsetTable,
) -> Result<(), ReadError> {
    let (r_type, index) = match (entry.flags(), entry.target()) {
        (RelocationFlags::Elf { r_type: R_AMDGPU_NONE }, _) => return Ok(()),
        (RelocationFlags::Elf { r_type }, RelocationTarget::Symbol(index)) => (r_type, index),
        _ => return Err(ReadError::malformed("a relocation has no symbol")),
    };
    let symbol = file.symbol_by_index(index).map_err(ReadError::malformed)?;
    let unlinked = || ReadError::Unlinked(name(file, &symbol).to_owned());
    let address = layout.address(&symbol).ok_or_else(unlinked)?;
    let (origin, kind) = match relocation::decode(r_type).filter(|_| !entry.has_implicit_addend()) {
        Some((Formula::PcRelative, kind)) => (address, kind),
        Some((Formula::GotPcRelative, kind)) => (got.entry_for(address), kind),
        Some((Formula::Absolute, kind)) => {
            let target = address.wrapping_add_signed(entry.addend());
            return layout.image.push_relocation(Relocation { place, target, kind });
        }
        Some((Formula::BaseRelative, _)) | None => return Err(unlinked()),
    };
    let distance = origin.wrapping_add_signed(entry.addend()).wrapping_sub(place) as i64;
    if matches!(r_type, R_AMDGPU_REL32 | R_AMDGPU_GOTPCREL) && i32::try_from(distance).is_err() {
        return Err(unlinked());
    }
    let field = layout.image.contents_mut(place, kind.bytes().len());
    let field = field.ok_or_else(|| misplaced_relocation(place))?;
    field.copy_from_slice(&distance.to_le_bytes()[kind.bytes()]);
    Ok(())
}

struct GlobalOffsetTable {
    address: u64,
    entries: Vec<Relocation>,
    /// For each target, the place of its entry.
    places: HashMap<u64, u64>,
}

impl GlobalOffsetTable {
    fn new(address: u64) -> Self {
        Self { address, entries: Vec::new(), places: HashMap::new() }
    }

    /// The address of the entry that holds `target`.
    fn entry_for(&mut self, target: u64) -> u64 {
        *self.places.entry(target).or_insert_with(|| {
            let place = self.address + GOT_ENTRY_BYTES * self.entries.len() as u64;
            self.entries.push(Relocation { place, target, kind: RelocationKind::Whole64 });
            place
        })
    }

    fn segment(&self) -> Segment {
        let size = GOT_ENTRY_BYTES * self.entries.len() as u64;
        Segment { address: self.address, size, alignment: GOT_ENTRY_BYTES, contents: Vec::new() }
    }
}

/// The name of a symbol, or of the section that it stands for.
fn name<'data>(file: &Elf<'data>, symbol: &Symbol<'data, '_>) -> &'data str {
    let of_section = || file.section_by_index(symbol.section_index()?).ok()?.name().ok();
    symbol.name().ok().filter(|name| !name.is_empty()).or_else(of_section).unwrap_or_default()
}
