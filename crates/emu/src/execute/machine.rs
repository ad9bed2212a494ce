//! The state that an instruction can access, and the control flow after it.

use std::ops::Range;

use lanefold_isa::{Quirk, Target};

use crate::buffer::BufferCache;
use crate::fault::{Violation, check_hazard};
use crate::fixed_function::FixedFunction;
use crate::lds::Lds;
use crate::memory::Tlb;
use crate::scalar_cache::ScalarCache;
use crate::texture;
use crate::wave::Wave;

/// A running wave, with its surroundings.
pub(crate) struct Machine<'a> {
    pub(crate) target: Target,
    pub(crate) wave: &'a mut Wave,
    pub(crate) memory: &'a mut Tlb,
    pub(crate) lds: &'a mut Lds,
    pub(crate) stage: &'a mut dyn FixedFunction,
    /// The addresses of the wave's scratch memory.
    pub(crate) scratch: Range<u64>,
    /// Whether accesses to device memory may have any alignment.
    pub(crate) unaligned_access: bool,
    /// Whether the workgroup may spread over two compute units.
    pub(crate) wgp_mode: bool,
    pub(crate) scalar_cache: &'a mut ScalarCache,
    pub(crate) buffers: &'a mut BufferCache,
    pub(crate) textures: &'a mut texture::Cache,
}

impl Machine<'_> {
    /// Judges an LDS access of `bytes` bytes that is free to have any alignment, but for an erratum.
    pub(super) fn check_wide_lds_access(
        &self,
        address: u32,
        bytes: usize,
    ) -> Result<(), Violation> {
        let is_misaligned = !address.is_multiple_of(bytes.next_power_of_two() as u32);
        check_hazard(
            self.needs_aligned_lds(bytes) && is_misaligned,
            "LdsMisaligned",
            "split it into dwords",
        )
    }

    /// Whether that erratum applies.
    pub(super) fn needs_aligned_lds(&self, bytes: usize) -> bool {
        bytes > 4 && self.wgp_mode && self.target.has(Quirk::MisalignedLdsInWgp)
    }

    /// Checks that an access meant for scratch memory stays within the wave's own.
    pub(super) fn within_scratch(&self, address: u64, size: usize) -> Result<u64, Violation> {
        let offset = address.wrapping_sub(self.scratch.start);
        let limit = self.scratch.end - self.scratch.start;
        if size as u64 > limit.saturating_sub(offset) {
            return Err(Violation::OutsideScratch { offset, size, limit: limit as usize });
        }
        Ok(address)
    }
}

/// What follows an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flow {
    Next,
    Jump(u64),
    /// The wave tells the others that it has reached the barrier, or waits for them, or both.
    Barrier {
        signals: bool,
        waits: bool,
    },
    /// The lower half of the wave has run an LDS load, and other waves may run before the upper does.
    Halfway,
    End,
}
