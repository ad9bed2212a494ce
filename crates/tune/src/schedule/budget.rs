//! How many registers the scheduler may fill.
//!
//! Registers hold early loads, but cost occupancy, and other waves hide latency too. Loads get all
//! that is free at the occupancy which the function would have with a few more registers.
//! Arithmetic gets only what costs no wave.

use lanefold_cfg::{Demand, Function};
use lanefold_ir::Bank;
use lanefold_isa::{Target, Usage, WaveSize};

use super::pressure::Pressure;

/// The vector registers for early loads that are worth a loss of occupancy.
const WORTHWHILE_VGPRS: u32 = 4;
/// Arithmetic leaves this much of the budget to loads.
const VGPRS_KEPT_FOR_LOADS: u32 = 4;
const SGPRS_KEPT_FOR_LOADS: u32 = 8;
/// The most parameter loads that may be in flight beyond those that must.
const EXTRA_WHOLE_WAVE: u32 = 3;
/// Left free, so that the allocator can place tuples without shuffling.
const SPARE_VGPRS: u32 = 2;
const SPARE_SGPRS: u32 = 8;

/// The user's limits on registers.
#[derive(Clone, Copy, Debug, Default)]
pub struct RegisterCap {
    /// The most vector registers.
    pub vgprs: Option<u32>,
    /// The most scalar registers.
    pub sgprs: Option<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct Budget {
    pub loads: Pressure,
    pub arithmetic: Pressure,
}

/// How a function's occupancy depends on its vector registers.
pub(super) struct OccupancyModel {
    target: Target,
    wave: WaveSize,
    usage: Usage,
    has_scratch: bool,
    whole_wave: u32,
    cap: RegisterCap,
}

impl OccupancyModel {
    pub(super) fn new(function: &Function, demand: Demand, cap: RegisterCap) -> Self {
        let (target, wave, resources) = (function.target(), function.wave(), function.resources());
        let has_scratch = resources.scratch_bytes > 0;
        let usage = Usage::new(wave)
            .workgroup_size(resources.workgroup_size)
            .lds_bytes(resources.lds_bytes)
            .scratch(has_scratch)
            .sgprs(demand.sgprs().min(target.addressable_sgprs()));
        Self { target, wave, usage, has_scratch, whole_wave: demand[Bank::WholeWave], cap }
    }

    /// Whether it would help to need `fewer` vector registers rather than `more`.
    pub(super) fn gains_wave(&self, more: u32, fewer: u32) -> bool {
        let more = more + WORTHWHILE_VGPRS;
        self.waves_with(fewer) > self.waves_with(more) || self.vgprs_at(0) < more && fewer < more
    }

    /// The budget of a function that needs `vgprs` vector registers as it stands.
    pub(super) fn budget(&self, vgprs: u32) -> Budget {
        let waves = self.waves_with(vgprs);
        // With few waves to switch to, each one counts for more than a few early loads.
        let floor = waves.min(self.target.max_waves() * 3 / 4);
        let for_loads = self.vgprs_at(self.waves_with(vgprs + WORTHWHILE_VGPRS).max(floor));
        let for_arithmetic =
            for_loads.saturating_sub(VGPRS_KEPT_FOR_LOADS).min(self.vgprs_at(waves));
        // Whole-wave registers are set aside for the whole function, so only idle ones will do.
        let idle = self.vgprs_at(waves).saturating_sub(vgprs);
        let extra = if self.whole_wave > 0 { (idle / 4).min(EXTRA_WHOLE_WAVE) } else { 0 };
        let sgprs = self.target.sgprs_at(waves, self.has_scratch);
        let sgprs = sgprs.min(self.cap.sgprs.unwrap_or(sgprs)).saturating_sub(SPARE_SGPRS);
        let with = |sgprs, vgprs: u32| {
            Pressure::new(sgprs, vgprs.saturating_sub(extra), self.whole_wave + extra)
        };
        Budget {
            loads: with(sgprs, for_loads),
            arithmetic: with(sgprs.saturating_sub(SGPRS_KEPT_FOR_LOADS), for_arithmetic),
        }
    }

    fn waves_with(&self, vgprs: u32) -> u32 {
        let vgprs = (vgprs + self.whole_wave).min(self.target.addressable_vgprs());
        self.target.occupancy(self.usage.vgprs(vgprs).wgp_mode(true)).waves()
    }

    /// The vector registers that may be filled at an occupancy.
    fn vgprs_at(&self, waves: u32) -> u32 {
        let max = self.target.vgprs_at(self.wave, waves.max(self.target.min_waves(self.usage)));
        let max = max.min(self.cap.vgprs.unwrap_or(max));
        max.saturating_sub(self.whole_wave + SPARE_VGPRS)
    }
}
