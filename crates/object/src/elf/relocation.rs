//! The types of relocations, as LLVM's *User Guide for AMDGPU Backend* defines them.

use crate::image::RelocationKind;

/// What a relocation computes from its symbol's address *S*, its addend *A* and its place *P*.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Formula {
    /// *S + A*.
    Absolute,
    /// *S + A - P*.
    PcRelative,
    /// *G + A - P*, where *G* is the address of the symbol's entry in the global offset table.
    GotPcRelative,
    /// *B + A*, where *B* is the base.
    BaseRelative,
}

pub(super) const R_AMDGPU_NONE: u32 = 0;
const R_AMDGPU_ABS32_LO: u32 = 1;
const R_AMDGPU_ABS32_HI: u32 = 2;
const R_AMDGPU_ABS64: u32 = 3;
pub(super) const R_AMDGPU_REL32: u32 = 4;
const R_AMDGPU_REL64: u32 = 5;
const R_AMDGPU_ABS32: u32 = 6;
pub(super) const R_AMDGPU_GOTPCREL: u32 = 7;
const R_AMDGPU_GOTPCREL32_LO: u32 = 8;
const R_AMDGPU_GOTPCREL32_HI: u32 = 9;
const R_AMDGPU_REL32_LO: u32 = 10;
const R_AMDGPU_REL32_HI: u32 = 11;
const R_AMDGPU_RELATIVE64: u32 = 13;

/// What a relocation of this type computes, and which part of that it writes.
pub(super) fn decode(r_type: u32) -> Option<(Formula, RelocationKind)> {
    use {Formula::*, RelocationKind::*};
    Some(match r_type {
        R_AMDGPU_ABS32 | R_AMDGPU_ABS32_LO => (Absolute, Low32),
        R_AMDGPU_ABS32_HI => (Absolute, High32),
        R_AMDGPU_ABS64 => (Absolute, Whole64),
        R_AMDGPU_REL32 | R_AMDGPU_REL32_LO => (PcRelative, Low32),
        R_AMDGPU_REL32_HI => (PcRelative, High32),
        R_AMDGPU_REL64 => (PcRelative, Whole64),
        R_AMDGPU_GOTPCREL | R_AMDGPU_GOTPCREL32_LO => (GotPcRelative, Low32),
        R_AMDGPU_GOTPCREL32_HI => (GotPcRelative, High32),
        R_AMDGPU_RELATIVE64 => (BaseRelative, Whole64),
        _ => return None,
    })
}
