//! Register limits, and the budget that they and the occupancy leave for values.

use lanefold_cfg::{Demand, Function};
use lanefold_ir::{Bank, Inst, Pseudo};
use lanefold_isa::{Target, Usage, WaveSize};

use crate::error::Error;

/// SGPR spills may take one VGPR in this many, even if vector values are spilled for it.
const VGPRS_PER_SGPR_SPILL_VGPR: u32 = 8;

/// Upper bounds on the registers of a function. By default there are only the hardware's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Limits {
    vgprs: Option<u32>,
    sgprs: Option<u32>,
}

impl Limits {
    /// Allows at most `count` VGPRs.
    pub fn vgprs(self, count: u32) -> Self {
        Self { vgprs: Some(count), ..self }
    }

    /// Allows at most `count` SGPRs, with vcc and its like where a wave pays for them.
    pub fn sgprs(self, count: u32) -> Self {
        Self { sgprs: Some(count), ..self }
    }
}

/// The registers of each bank that values may take.
#[derive(Clone)]
pub(crate) struct Budget {
    target: Target,
    wave: WaveSize,
    usage: Usage,
    has_scratch: bool,
    max_vgprs: u32,
    max_sgprs: u32,
    /// The VGPRs that have no value: linear VGPRs for SGPR spills, and padding.
    pub(crate) extra_vgprs: u32,
    /// Whether anything is spilled to scratch.
    pub(crate) spills_to_scratch: bool,
    pub(crate) demand: Demand,
}

impl Budget {
    pub(crate) fn new(function: &Function, limits: Limits, demand: Demand, padding: u32) -> Self {
        let (target, wave, resources) = (function.target(), function.wave(), function.resources());
        let usage = Usage::new(wave).workgroup_size(resources.workgroup_size);
        // A workgroup that does not fit is never launched.
        let fewest_waves = target.min_waves(usage);
        let sgprs = target.sgprs_at(fewest_waves, true) + target.reserved_sgprs(true);
        Self {
            target,
            wave,
            usage: usage.lds_bytes(resources.lds_bytes).wgp_mode(true),
            has_scratch: resources.scratch_bytes > 0,
            max_vgprs: target.vgprs_at(wave, fewest_waves).min(limits.vgprs.unwrap_or(u32::MAX)),
            max_sgprs: sgprs.min(limits.sgprs.unwrap_or(u32::MAX)),
            extra_vgprs: padding,
            spills_to_scratch: false,
            demand,
        }
    }

    /// The most registers that values of `bank` may ever take.
    pub(crate) fn limit(&self, bank: Bank) -> u32 {
        let vgprs = self.max_vgprs.saturating_sub(self.extra_vgprs);
        match bank {
            Bank::Scalar => {
                let general =
                    self.max_sgprs.saturating_sub(self.target.reserved_sgprs(self.uses_scratch()));
                let general = general.min(self.target.addressable_sgprs());
                general.saturating_sub(Pseudo::COPY_SCRATCH_SGPRS + self.spill_address_sgprs())
            }
            Bank::Vector => vgprs.saturating_sub(self.demand[Bank::WholeWave]),
            _ => vgprs.min(self.demand[Bank::WholeWave]),
        }
    }

    /// The registers that values of `bank` may take at the best occupancy that the demand allows.
    pub(crate) fn at_best_occupancy(&self, bank: Bank) -> u32 {
        let other_vgprs = self.extra_vgprs + self.demand[Bank::WholeWave];
        let usage = (self.usage.scratch(self.uses_scratch()))
            .vgprs(self.demand[Bank::Vector] + other_vgprs)
            .sgprs(self.demand.sgprs() + self.spill_address_sgprs());
        let waves = self.target.occupancy(usage).waves();
        let budget = match bank {
            Bank::Scalar => {
                self.target.sgprs_at(waves, self.uses_scratch()) - self.spill_address_sgprs()
            }
            Bank::Vector => self.target.vgprs_at(self.wave, waves).saturating_sub(other_vgprs),
            _ => u32::MAX,
        };
        budget.min(self.limit(bank))
    }

    /// The most linear VGPRs that SGPR spills may take. Further spills go to scratch.
    pub(crate) fn max_sgpr_spill_vgprs(&self) -> u32 {
        let unused = self.max_vgprs.saturating_sub(self.demand.vgprs() + self.extra_vgprs);
        (self.max_vgprs / VGPRS_PER_SGPR_SPILL_VGPR).max(unused).max(1)
    }

    /// The error for an instruction that does not fit into the limit of `bank`.
    pub(crate) fn limit_too_low(&self, bank: Bank, inst: &Inst) -> Error {
        let limit = if bank == Bank::Scalar { self.max_sgprs } else { self.max_vgprs };
        Error::LimitTooLow { bank, limit, inst: inst.to_string() }
    }

    fn uses_scratch(&self) -> bool {
        self.has_scratch || self.spills_to_scratch
    }

    fn spill_address_sgprs(&self) -> u32 {
        if self.spills_to_scratch { Pseudo::spill_address_sgprs(self.target) } else { 0 }
    }
}
