//! What a loader puts in memory: segments, the relocations to apply to them, and the variables in
//! them.
//!
//! Every address here is the linker's. A loader picks a *base*, and adds it to each.

use std::ops::Range;

use crate::elf::CODE_ALIGNMENT;
use crate::error::ReadError;

/// No image reaches past this address, as the oldest generation has only 40 bits of them.
const ADDRESS_LIMIT: u64 = 1 << 40;

/// A range of memory that a loader fills.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Segment {
    /// Where it starts.
    pub address: u64,
    /// Its size in bytes. Those after the contents are zero.
    pub size: u64,
    /// A power of two, of which the base must be a multiple.
    pub alignment: u64,
    /// Its first bytes.
    pub contents: Vec<u8>,
}

impl Segment {
    pub(crate) fn of_code(address: u64, contents: Vec<u8>) -> Self {
        Self { address, size: contents.len() as u64, alignment: CODE_ALIGNMENT as u64, contents }
    }
}

/// A dynamic relocation: a place in a segment, where the loader writes an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Relocation {
    /// The address of the place.
    pub place: u64,
    /// The address to write there, once the base is added.
    pub target: u64,
    /// Which part of it is written.
    pub kind: RelocationKind,
}

/// Which part of an address a [`Relocation`] writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RelocationKind {
    /// The low dword: `R_AMDGPU_ABS32_LO` and `R_AMDGPU_ABS32`.
    Low32,
    /// The high dword: `R_AMDGPU_ABS32_HI`.
    High32,
    /// Both: `R_AMDGPU_ABS64` and `R_AMDGPU_RELATIVE64`.
    Whole64,
}

impl RelocationKind {
    /// Which of the address's eight little-endian bytes it writes.
    pub fn bytes(self) -> Range<usize> {
        match self {
            Self::Low32 => 0..4,
            Self::High32 => 4..8,
            Self::Whole64 => 0..8,
        }
    }
}

/// A program-scope variable or constant.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variable {
    /// The name of its symbol.
    pub name: String,
    /// Where it starts.
    pub address: u64,
    /// Its size in bytes.
    pub size: u64,
}

/// Segments in the order of their addresses, which do not overlap, with relocations that lie in
/// them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Image {
    segments: Vec<Segment>,
    relocations: Vec<Relocation>,
}

impl Image {
    pub(crate) fn segments(&self) -> &[Segment] {
        &self.segments
    }

    pub(crate) fn relocations(&self) -> &[Relocation] {
        &self.relocations
    }

    /// The lowest address after all segments that is a multiple of `alignment`.
    pub(crate) fn next_address(&self, alignment: u64) -> u64 {
        let end = self.segments.last().map_or(0, |last| last.address + last.size);
        end.next_multiple_of(alignment.max(1))
    }

    /// Adds a segment after the others.
    pub(crate) fn push_segment(&mut self, segment: Segment) -> Result<(), ReadError> {
        let Segment { address, size, alignment, .. } = segment;
        let fault = if address.saturating_add(size) > ADDRESS_LIMIT {
            "does not fit in a GPU's address space"
        } else if address < self.next_address(1) {
            "overlaps the one before it, or is out of order"
        } else if segment.contents.len() as u64 > size {
            "is larger in the file than in memory"
        } else if !alignment.is_power_of_two() || alignment > ADDRESS_LIMIT {
            "has an impossible alignment"
        } else {
            self.segments.push(segment);
            return Ok(());
        };
        Err(ReadError::malformed(format_args!(
            "the segment of {size} bytes at {address:#x} {fault}"
        )))
    }

    pub(crate) fn push_relocation(&mut self, relocation: Relocation) -> Result<(), ReadError> {
        if !self.contains(relocation.place, relocation.kind.bytes().len() as u64) {
            return Err(misplaced_relocation(relocation.place));
        }
        self.relocations.push(relocation);
        Ok(())
    }

    /// Whether one segment has all the `size` bytes at `address`.
    pub(crate) fn contains(&self, address: u64, size: u64) -> bool {
        let fits = |(index, offset): (usize, u64)| {
            offset.saturating_add(size) <= self.segments[index].size
        };
        self.locate(address).is_some_and(fits)
    }

    /// The `size` bytes at `address`, if they are among one segment's contents.
    pub(crate) fn contents_mut(&mut self, address: u64, size: usize) -> Option<&mut [u8]> {
        let (index, offset) = self.locate(address)?;
        self.segments[index].contents.get_mut(usize::try_from(offset).ok()?..)?.get_mut(..size)
    }

    /// The index of the last segment that starts at or before `address`, and the offset in it.
    fn locate(&self, address: u64) -> Option<(usize, u64)> {
        let index = self.segments.partition_point(|it| it.address <= address).checked_sub(1)?;
        Some((index, address - self.segments[index].address))
    }
}

pub(crate) fn misplaced_relocation(place: u64) -> ReadError {
    ReadError::malformed(format_args!("the relocation at {place:#x} lies in no segment"))
}
