//! Register files and LDS, and how many waves fit in them.
//!
//! A SIMD hides latency by switching between its waves, so the fewer resources one wave takes,
//! the better. [`Target::occupancy`] goes from resources to waves; [`Target::vgprs_at`] and
//! [`Target::sgprs_at`] go back. Waves are always of the shader's own size, and scalar register
//! counts never include vcc.

use core::fmt;

use super::chips::Generation::*;
use super::{Feature, Quirk, Target, WaveSize};

/// The scalar registers that vcc takes from a wave's allocation before GFX10.
const VCC_SGPRS: u32 = 2;
/// What vcc, the XNACK mask and the scratch base take together.
const FLAT_SCRATCH_SGPRS: u32 = 6;
/// The only allocation that is safe under [`Quirk::SgprInit`].
const FIXED_SGPRS: u32 = 96;
/// Three vertices of four dwords.
const LDS_BYTES_PER_PIXEL_INPUT: u32 = 48;

/// Each workgroup of more than one wave takes one of a compute unit's barriers.
const BARRIERS_PER_CU: u32 = 16;

/// What a shader takes from the hardware.
///
/// ```
/// use lanefold_isa::{Limiter, Target, Usage, WaveSize};
///
/// let usage = Usage::new(WaveSize::Wave64).vgprs(40).sgprs(20);
/// let occupancy = Target::GFX900.occupancy(usage);
/// assert_eq!((occupancy.waves(), occupancy.limiter()), (6, Limiter::Vgprs));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Usage {
    wave: WaveSize,
    vgprs: u32,
    sgprs: u32,
    scratch: bool,
    lds_bytes: u32,
    pixel_inputs: u32,
    threads: u32,
    wgp_mode: bool,
}

impl Usage {
    /// A shader that uses nothing, in workgroups of one wave.
    pub fn new(wave: WaveSize) -> Self {
        Self {
            wave,
            vgprs: 0,
            sgprs: 0,
            scratch: false,
            lds_bytes: 0,
            pixel_inputs: 0,
            threads: 1,
            wgp_mode: false,
        }
    }

    /// Sets the number of vector registers.
    pub fn vgprs(self, vgprs: u32) -> Self {
        Self { vgprs, ..self }
    }

    /// Sets the number of scalar registers, without vcc.
    pub fn sgprs(self, sgprs: u32) -> Self {
        Self { sgprs, ..self }
    }

    /// Says whether the shader uses scratch memory.
    pub fn scratch(self, scratch: bool) -> Self {
        Self { scratch, ..self }
    }

    /// Sets the LDS of one workgroup.
    pub fn lds_bytes(self, lds_bytes: u32) -> Self {
        Self { lds_bytes, ..self }
    }

    /// Sets the number of attributes that a pixel shader reads, which wait in LDS.
    pub fn pixel_inputs(self, pixel_inputs: u32) -> Self {
        Self { pixel_inputs, ..self }
    }

    /// Sets the number of threads in a workgroup.
    pub fn workgroup_size(self, threads: u32) -> Self {
        Self { threads, ..self }
    }

    /// Says whether a workgroup may spread over both halves of a workgroup processor.
    pub fn wgp_mode(self, wgp_mode: bool) -> Self {
        Self { wgp_mode, ..self }
    }

    fn waves_per_workgroup(self) -> u32 {
        self.threads.div_ceil(self.wave.lanes()).max(1)
    }

    fn compute_units(self, target: Target) -> u32 {
        if self.wgp_mode && target.has(Feature::WorkgroupProcessor) { 2 } else { 1 }
    }
}

/// How many waves of a shader one SIMD holds, and why no more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    waves: u32,
    limiter: Limiter,
}

impl Occupancy {
    /// Waves per SIMD; zero if not even one workgroup fits.
    pub fn waves(self) -> u32 {
        self.waves
    }

    /// What runs out first.
    pub fn limiter(self) -> Limiter {
        self.limiter
    }

    fn at_most(self, waves: u32, limiter: Limiter) -> Self {
        if waves < self.waves { Self { waves, limiter } } else { self }
    }
}

/// A resource that bounds occupancy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Limiter {
    /// Nothing: every wave slot is filled.
    WaveSlots,
    /// Vector registers.
    Vgprs,
    /// Scalar registers.
    Sgprs,
    /// Workgroup memory, or a pixel shader's inputs.
    Lds,
    /// The number of workgroups, or that only whole ones are launched.
    Workgroups,
}

impl fmt::Display for Limiter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::WaveSlots => "wave slots",
            Self::Vgprs => "vector registers",
            Self::Sgprs => "scalar registers",
            Self::Lds => "LDS",
            Self::Workgroups => "workgroup size",
        })
    }
}

impl Target {
    /// In a [unified file](Feature::UnifiedRegisterFile), accumulators start at a multiple of this.
    pub const ACCUMULATOR_ALIGNMENT: u32 = 4;

    /// How many waves of a shader with this usage one SIMD holds.
    pub fn occupancy(self, usage: Usage) -> Occupancy {
        let by_vgprs = self.vgpr_pool(usage.wave) / self.allocated_vgprs(usage.wave, usage.vgprs);
        let sgprs = self.allocated_sgprs(usage.sgprs, usage.scratch);
        let by_sgprs = self.sgpr_pool().map_or(u32::MAX, |pool| pool / sgprs);
        let registers = Occupancy { waves: self.max_waves(), limiter: Limiter::WaveSlots }
            .at_most(by_vgprs, Limiter::Vgprs)
            .at_most(by_sgprs, Limiter::Sgprs);

        let units = usage.compute_units(self);
        let simds = self.simds_per_cu() * units;
        let group = usage.waves_per_workgroup();
        let waves_of = |groups: u32| groups.saturating_mul(group).div_ceil(simds);
        let granule = u64::from(self.lds_granule());
        let inputs = u64::from(usage.pixel_inputs) * u64::from(LDS_BYTES_PER_PIXEL_INPUT);
        let lds =
            inputs.next_multiple_of(granule) + u64::from(usage.lds_bytes).next_multiple_of(granule);
        let by_lds = u64::from(self.lds_bytes_per_cu() * units).checked_div(lds);
        let by_barriers = if group > 1 { BARRIERS_PER_CU * units } else { u32::MAX };
        let whole_groups = registers.waves * simds / group;
        registers
            .at_most(waves_of(whole_groups.min(by_barriers)), Limiter::Workgroups)
            .at_most(by_lds.map_or(u32::MAX, |groups| waves_of(groups as u32)), Limiter::Lds)
    }

    /// The fewest waves per SIMD at which one whole workgroup still fits.
    pub fn min_waves(self, usage: Usage) -> u32 {
        usage.waves_per_workgroup().div_ceil(self.simds_per_cu() * usage.compute_units(self))
    }

    /// The most waves that a SIMD holds.
    pub fn max_waves(self) -> u32 {
        self.chip().waves.into()
    }

    /// The SIMDs in one compute unit.
    pub fn simds_per_cu(self) -> u32 {
        if self.has(Feature::WorkgroupProcessor) { 2 } else { 4 }
    }

    /// The most vector registers that still let `waves` waves share a SIMD.
    pub fn vgprs_at(self, wave: WaveSize, waves: u32) -> u32 {
        let share = self.vgpr_pool(wave) / waves.clamp(1, self.max_waves());
        (share - share % self.vgpr_granule(wave)).min(self.addressable_vgprs())
    }

    /// The most scalar registers, beside vcc, that still let `waves` waves share a SIMD.
    pub fn sgprs_at(self, waves: u32, scratch: bool) -> u32 {
        let Some(pool) = self.sgpr_pool() else { return self.addressable_sgprs() };
        let share = pool / waves.clamp(1, self.max_waves());
        let allocation = match self.has(Quirk::SgprInit) {
            true => FIXED_SGPRS,
            false => share - share % self.sgpr_granule(),
        };
        (allocation - self.reserved_sgprs(scratch)).min(self.addressable_sgprs())
    }

    /// The vector registers that a wave receives when it uses `used`.
    pub fn allocated_vgprs(self, wave: WaveSize, used: u32) -> u32 {
        round_up(used.max(1), self.vgpr_granule(wave))
    }

    /// What VGPRs and accumulators take together, as [`Usage::vgprs`] counts. Accumulators either
    /// follow the VGPRs or have a file of their own, of which a wave receives as much.
    pub fn combined_vgprs(self, vgprs: u32, accumulators: u32) -> u32 {
        match self.has(Feature::UnifiedRegisterFile) && accumulators > 0 {
            true => {
                round_up(vgprs.max(1), Self::ACCUMULATOR_ALIGNMENT).saturating_add(accumulators)
            }
            false => vgprs.max(accumulators),
        }
    }

    /// The scalar registers that a wave receives when it uses `used`, with vcc and its like.
    pub fn allocated_sgprs(self, used: u32, scratch: bool) -> u32 {
        round_up(used.saturating_add(self.reserved_sgprs(scratch)).max(1), self.sgpr_granule())
    }

    /// The vector registers that an instruction can name.
    pub fn addressable_vgprs(self) -> u32 {
        256
    }

    /// The general scalar registers that an instruction can name.
    pub fn addressable_sgprs(self) -> u32 {
        match self.generation() {
            Gfx6 | Gfx7 => 104,
            Gfx8 | Gfx9 => 102,
            _ => 106,
        }
    }

    /// The scalar registers that special ones, such as vcc, take from a wave's allocation.
    pub fn reserved_sgprs(self, scratch: bool) -> u32 {
        match self.generation() {
            Gfx9 if scratch || self.has(Feature::ArchitectedScratch) => FLAT_SCRATCH_SGPRS,
            Gfx6 | Gfx7 | Gfx8 | Gfx9 => VCC_SGPRS,
            _ => 0,
        }
    }

    /// The vector registers of one SIMD.
    pub fn vgpr_pool(self, wave: WaveSize) -> u32 {
        u32::from(self.chip().vgpr_pool) * WaveSize::Wave64.lanes() / wave.lanes()
    }

    /// The step in which vector registers are handed out.
    pub fn vgpr_granule(self, wave: WaveSize) -> u32 {
        u32::from(self.chip().vgpr_granule) * WaveSize::Wave64.lanes() / wave.lanes()
    }

    /// The unit in which a shader's resource word counts vector registers.
    pub fn vgpr_encoding_granule(self, wave: WaveSize) -> u32 {
        if wave == WaveSize::Wave32 || self.has(Feature::UnifiedRegisterFile) { 8 } else { 4 }
    }

    /// The scalar registers of one SIMD, or `None` where every wave has a full set.
    pub fn sgpr_pool(self) -> Option<u32> {
        match self.generation() {
            Gfx6 | Gfx7 => Some(512),
            Gfx8 | Gfx9 => Some(800),
            _ => None,
        }
    }

    /// The step in which scalar registers are handed out.
    pub fn sgpr_granule(self) -> u32 {
        match self.generation() {
            Gfx6 | Gfx7 => 8,
            Gfx8 if self.has(Quirk::SgprInit) => FIXED_SGPRS,
            Gfx8 | Gfx9 => 16,
            _ => 128,
        }
    }

    /// The most LDS, in bytes, that one workgroup can have.
    pub fn max_lds_bytes(self) -> u32 {
        self.lds_bytes_per_cu() / if self.generation() == Gfx6 { 2 } else { 1 }
    }

    fn lds_bytes_per_cu(self) -> u32 {
        if self.has(Feature::LargeLds) { 160 << 10 } else { 64 << 10 }
    }

    /// The step, in bytes, in which LDS is handed out.
    pub fn lds_granule(self) -> u32 {
        if self.generation() >= Gfx10_3 { 1024 } else { self.lds_encoding_granule() }
    }

    /// The unit, in bytes, in which a compute shader's resource word counts LDS.
    pub fn lds_encoding_granule(self) -> u32 {
        match self.generation() {
            Gfx6 => 256,
            _ if self.has(Feature::LargeLds) => 1280,
            _ => 512,
        }
    }

    /// The step, in bytes, in which a wave's scratch memory is handed out.
    pub fn scratch_granule(self) -> u32 {
        if self.generation() >= Gfx11 { 256 } else { 1024 }
    }
}

fn round_up(count: u32, granule: u32) -> u32 {
    count.div_ceil(granule).saturating_mul(granule)
}
