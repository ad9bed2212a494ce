//! Register limits, and the budget that they and the occupancy leave for values.

use std::ops::Range;

use lanefold_cfg::{Demand, Function};
use lanefold_ir::{Bank, Inst, Pseudo, RegClass};
use lanefold_isa::{Feature, Target, Usage, WaveSize};

use crate::assign::ALIGNMENT_SLACK;
use crate::error::Error;
use crate::prepare::Waste;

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
    /// Allows at most `count` VGPRs, and as many accumulators.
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
    pub(crate) target: Target,
    wave: WaveSize,
    usage: Usage,
    has_scratch: bool,
    max_vgprs: u32,
    max_sgprs: u32,
    max_accumulators: u32,
    odd_tuples: u32,
    /// The VGPRs that have no value: linear VGPRs for SGPR spills, and padding.
    pub(crate) extra_vgprs: u32,
    /// Whether anything is spilled to scratch.
    pub(crate) spills_to_scratch: bool,
    pub(crate) demand: Demand,
}

impl Budget {
    pub(crate) fn new(function: &Function, limits: Limits, demand: Demand, waste: Waste) -> Self {
        let (target, wave, resources) = (function.target(), function.wave(), function.resources());
        let usage = Usage::new(wave).workgroup_size(resources.workgroup_size);
        // A workgroup that does not fit is never launched.
        let fewest_waves = target.min_waves(usage);
        let sgprs = target.sgprs_at(fewest_waves, true) + target.reserved_sgprs(true);
        let (max_vgprs, max_accumulators) = share_out(target, wave, fewest_waves, demand);
        let cap = limits.vgprs.unwrap_or(u32::MAX);
        Self {
            target,
            wave,
            usage: usage.lds_bytes(resources.lds_bytes).wgp_mode(true),
            has_scratch: resources.scratch_bytes > 0,
            max_vgprs: max_vgprs.min(cap),
            max_accumulators: max_accumulators.min(cap),
            odd_tuples: waste.odd_tuples,
            max_sgprs: sgprs.min(limits.sgprs.unwrap_or(u32::MAX)),
            extra_vgprs: waste.padding,
            spills_to_scratch: false,
            demand,
        }
    }

    /// The most registers that values of `bank` may ever take.
    pub(crate) fn limit(&self, bank: Bank) -> u32 {
        let vgprs = self.max_vgprs.saturating_sub(self.extra_vgprs + self.scratch_vgprs());
        match bank {
            Bank::Scalar => {
                let general =
                    self.max_sgprs.saturating_sub(self.target.reserved_sgprs(self.uses_scratch()));
                let general = general.min(self.target.addressable_sgprs());
                general.saturating_sub(Pseudo::COPY_SCRATCH_SGPRS + self.spill_address_sgprs())
            }
            Bank::Vector if self.demand[Bank::WholeWave] == 0 => vgprs,
            // Whole-wave tuples follow, and are aligned too.
            Bank::Vector => {
                vgprs.saturating_sub(self.needed(Bank::WholeWave) + self.tuple_alignment() - 1)
            }
            Bank::WholeWave => vgprs.min(self.needed(bank)),
            _ => self.max_accumulators.min(self.needed(bank)),
        }
    }

    /// The register demand up to which assignment cannot fail.
    pub(crate) fn demand_limit(&self, bank: Bank) -> u32 {
        self.limit(bank).saturating_sub(self.slack(bank, self.limit(bank)))
    }

    /// The accumulators that no value takes, in which VGPRs can be spilled.
    pub(crate) fn spare_accumulators(&self) -> Range<u32> {
        self.limit(Bank::Accumulator)..self.max_accumulators
    }

    /// Leaves the [spare](Self::spare_accumulators) ones alone, whatever the demand comes to be.
    pub(crate) fn keep_accumulators_below_spills(&mut self) {
        self.max_accumulators = self.spare_accumulators().start;
    }

    /// The alignment of a tuple of VGPRs.
    pub(crate) fn tuple_alignment(&self) -> u32 {
        RegClass::V2.alignment_on(self.target)
    }

    /// The registers in which the demand of `bank` is sure to fit.
    fn needed(&self, bank: Bank) -> u32 {
        match self.demand[bank] {
            0 => 0,
            demand => demand + self.slack(bank, 2 * demand),
        }
    }

    /// The most registers that alignment wastes in a compacted file of `size`.
    fn slack(&self, bank: Bank, size: u32) -> u32 {
        match bank {
            Bank::Scalar => ALIGNMENT_SLACK,
            _ if self.tuple_alignment() == 1 => 0,
            // An odd tuple takes at least four with its gap.
            _ => 1 + self.odd_tuples.min(size.div_ceil(4)),
        }
    }

    /// The VGPRs through which accumulators are copied.
    fn scratch_vgprs(&self) -> u32 {
        if self.demand[Bank::Accumulator] > 0 { Pseudo::ACCUMULATOR_SCRATCH_VGPRS } else { 0 }
    }

    /// The registers that values of `bank` may take at the best occupancy that the demand allows.
    pub(crate) fn at_best_occupancy(&self, bank: Bank) -> u32 {
        let other_vgprs = self.extra_vgprs + self.demand[Bank::WholeWave];
        let accumulators = self.demand[Bank::Accumulator];
        let usage = (self.usage.scratch(self.uses_scratch()))
            .vgprs(
                self.target.combined_vgprs(self.demand[Bank::Vector] + other_vgprs, accumulators),
            )
            .sgprs(self.demand.sgprs() + self.spill_address_sgprs());
        let waves = self.target.occupancy(usage).waves();
        let budget = match bank {
            Bank::Scalar => {
                self.target.sgprs_at(waves, self.uses_scratch()) - self.spill_address_sgprs()
            }
            Bank::Vector => {
                share_out(self.target, self.wave, waves, self.demand).0.saturating_sub(other_vgprs)
            }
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
        let limit = match bank {
            Bank::Scalar => self.max_sgprs,
            Bank::Accumulator => self.max_accumulators,
            _ => self.max_vgprs,
        };
        Error::LimitTooLow { bank, limit, inst: inst.to_string() }
    }

    fn uses_scratch(&self) -> bool {
        self.has_scratch || self.spills_to_scratch
    }

    fn spill_address_sgprs(&self) -> u32 {
        if self.spills_to_scratch { Pseudo::spill_address_sgprs(self.target) } else { 0 }
    }
}

/// The most VGPRs and accumulators of a wave, when `waves` share a SIMD. Where the two share a
/// file, accumulators get what they need of one half, and what VGPRs cannot name.
fn share_out(target: Target, wave: WaveSize, waves: u32, demand: Demand) -> (u32, u32) {
    let vgprs = target.vgprs_at(wave, waves);
    if !target.has(Feature::UnifiedRegisterFile) {
        return (vgprs, if target.has(Feature::Accumulators) { vgprs } else { 0 });
    }
    let share = target.vgpr_pool(wave) / waves.max(1);
    let total = share - share % target.vgpr_granule(wave);
    let wanted = match demand[Bank::Accumulator] {
        0 => 0,
        sums => (sums + 1).next_multiple_of(Target::ACCUMULATOR_ALIGNMENT).min(total / 2),
    };
    let vgprs = vgprs.min(total - wanted);
    (vgprs, (total - vgprs).min(target.addressable_vgprs()))
}
