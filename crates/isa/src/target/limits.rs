//! How far each field of an instruction reaches: counters, scalar operands, offsets, addresses.

use core::ops::RangeInclusive;

use super::chips::Generation::*;
use super::{Feature, Quirk, Target, WaveSize};
use crate::{Instruction, Isa, Opcode};

/// A count of instructions in flight, which a wait instruction can wait to fall.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Counter {
    /// `vmcnt`, on GFX12 `loadcnt`: vector loads, and before GFX10 stores too.
    Vm,
    /// `vscnt`, on GFX12 `storecnt`: vector stores, from GFX10.
    Vs,
    /// `lgkmcnt`, on GFX12 `dscnt`: LDS, and before GFX12 scalar memory and messages too.
    Lgkm,
    /// `expcnt`: exports and parameter loads.
    Exp,
    /// `samplecnt`: image sampling, on GFX12.
    Sample,
    /// `bvhcnt`: ray intersections, on GFX12.
    Bvh,
    /// `kmcnt`: scalar memory and messages, on GFX12.
    Km,
}

/// The values of a two's complement field of `bits` bits.
const fn signed(bits: u32) -> RangeInclusive<i32> {
    -(1 << (bits - 1))..=(1 << (bits - 1)) - 1
}

impl Target {
    /// The largest value of a wait counter, or `None` if the target lacks the counter.
    pub fn counter_max(self, counter: Counter) -> Option<u8> {
        let split = self.has(Feature::SplitCounters);
        match counter {
            Counter::Vm => Some(if self.generation() >= Gfx9 { 63 } else { 15 }),
            Counter::Vs => self.has(Feature::StoreCounter).then_some(63),
            Counter::Lgkm => Some(if self.generation() >= Gfx10 { 63 } else { 15 }),
            Counter::Exp => Some(7),
            Counter::Sample => split.then_some(63),
            Counter::Bvh => split.then_some(7),
            Counter::Km => split.then_some(31),
        }
    }

    /// How many distinct scalar registers and literals one vector instruction may read.
    /// The 64-bit shifts may read only one, on every target.
    pub fn constant_bus_limit(self) -> u32 {
        if self.generation() >= Gfx10 { 2 } else { 1 }
    }

    /// How many separate address operands an image instruction may have.
    pub fn max_image_addresses(self, with_sampler: bool) -> usize {
        match self.generation() {
            Gfx6 | Gfx7 | Gfx8 | Gfx9 => 1,
            Gfx10 | Gfx10_3 if !self.has(Quirk::NsaToVmem) => 13,
            Gfx12 if with_sampler => 4,
            Gfx10 | Gfx10_3 | Gfx11 | Gfx11_5 | Gfx12 => 5,
        }
    }

    /// Where the padding after code of this many bytes must end, since the chip fetches ahead.
    pub fn prefetched_bytes(self, code_bytes: usize) -> usize {
        let lines_ahead = if self.has(Feature::Accumulators) { 16 } else { 3 };
        let line = self.instruction_cache_line() as usize;
        match self.has(Feature::InstructionPrefetch) {
            true => code_bytes.next_multiple_of(line) + lines_ahead * line,
            false => code_bytes,
        }
    }

    /// The word with which code is padded: `s_code_end`, or `s_nop 0` on a chip that lacks it.
    pub fn padding_word(self) -> u32 {
        let isa = Isa::new(self, WaveSize::Wave64);
        let padding = match isa.has(Opcode::s_code_end) {
            true => Instruction::new(Opcode::s_code_end),
            false => Instruction::new(Opcode::s_nop).arg(0),
        };
        isa.encode(&padding).expect("the chip has it")[0]
    }

    /// How many instructions a clause may hold; zero without `s_clause`.
    pub fn max_clause_length(self) -> usize {
        match self.generation() {
            Gfx6 | Gfx7 | Gfx8 | Gfx9 => 0,
            Gfx10 | Gfx10_3 => 63,
            Gfx11 | Gfx11_5 | Gfx12 => 32,
        }
    }

    /// How many user SGPRs a driver can fill at launch.
    pub fn max_user_sgprs(self, graphics: bool) -> u32 {
        if graphics && self.generation() >= Gfx9 { 32 } else { 16 }
    }

    /// The most invocations of a workgroup that is safe beside other dispatches.
    pub fn max_concurrent_workgroup_size(self) -> u32 {
        if self.has(Quirk::LargeWorkgroupHang) { 256 } else { 1024 }
    }

    /// How many scalar registers a compute or pixel wave must start with filled.
    pub fn min_launch_sgprs(self, wave: WaveSize) -> u32 {
        if self.has(Quirk::UserSgprInit) && wave == WaveSize::Wave32 { 16 } else { 0 }
    }

    /// How far a scalar load may reach into a buffer that could be null, if that is limited. So many
    /// bytes must lie behind a null descriptor.
    pub fn scalar_buffer_window(self) -> Option<u32> {
        self.has(Quirk::ScalarLoadOutOfRange).then_some(4096)
    }

    /// The width of a pixel's layer number.
    pub fn layer_bits(self) -> u32 {
        if self.generation() >= Gfx12 { 14 } else { 13 }
    }

    /// The byte offsets that a scalar load can add without a register, in steps of four.
    pub fn scalar_offsets(self) -> RangeInclusive<i32> {
        match self.generation() {
            Gfx6 => 0..=255 * 4,
            Gfx7 => 0..=i32::MAX,
            Gfx12 => 0..=*signed(24).end(),
            _ => 0..=*signed(21).end(),
        }
    }

    /// The immediate byte offsets of buffer instructions.
    pub fn buffer_offsets(self) -> RangeInclusive<i32> {
        0..=*signed(if self.generation() >= Gfx12 { 24 } else { 13 }).end()
    }

    /// The immediate byte offsets of global instructions; only zero where flat ones stand in.
    pub fn global_offsets(self) -> RangeInclusive<i32> {
        match self.generation() {
            Gfx6 | Gfx7 | Gfx8 => 0..=0,
            Gfx10 | Gfx10_3 => signed(12),
            Gfx9 | Gfx11 | Gfx11_5 => signed(13),
            Gfx12 => signed(24),
        }
    }

    /// The immediate byte offsets that are safe in scratch instructions.
    pub fn scratch_offsets(self) -> RangeInclusive<i32> {
        let (least, most) = self.global_offsets().into_inner();
        if self.has(Quirk::NegativeScratchOffset) { 0..=most } else { least..=most }
    }

    /// The immediate byte offsets of LDS instructions with one address.
    pub fn lds_offsets(self) -> RangeInclusive<i32> {
        0..=u16::MAX.into()
    }

    /// The size in bytes of a line of the instruction cache.
    pub fn instruction_cache_line(self) -> u32 {
        if self.generation() >= Gfx11 { 128 } else { 64 }
    }
}
