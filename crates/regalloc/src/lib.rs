#![doc = include_str!("../README.md")]

mod assign;
mod check;
mod constraints;
mod error;
mod limits;
mod linear_vgprs;
mod prepare;
mod spill;

use std::fmt;

use lanefold_cfg::{Form, Function, Liveness};

pub use check::{Violation, check};
pub use error::Error;
use limits::Budget;
pub use limits::Limits;

/// Allocates registers for one function after another, and keeps its buffers between them.
#[derive(Default)]
pub struct Allocator {
    liveness: Liveness,
    buffers: assign::Buffers,
}

impl Allocator {
    /// A new allocator.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives every value of a [masked](Form::Masked) function its registers, within `limits` and at
    /// the best occupancy that its register demand allows. The function is then
    /// [allocated](Form::Allocated), and its resources count its registers, spills and scratch
    /// memory.
    ///
    /// After an error the function is of no further use.
    pub fn run(&mut self, function: &mut Function, limits: Limits) -> Result<(), Error> {
        let _span = tracing::debug_span!("regalloc").entered();
        function.expect_form(Form::Masked)?;
        let Self { liveness, buffers } = self;
        let needs = prepare::run(function);
        liveness.update(function);
        let mut budget = Budget::new(function, limits, liveness.max_demand(), needs);
        if spill::is_needed(&budget) {
            spill::run(function, liveness, &mut budget)?;
        }
        let [sgprs, mut vgprs, whole_wave, accumulators] =
            assign::run(function, liveness, &budget, buffers)?;
        if whole_wave > 0 {
            vgprs = vgprs.next_multiple_of(budget.tuple_alignment());
        }
        if whole_wave + budget.extra_vgprs > 0 {
            linear_vgprs::place_above(function, vgprs, whole_wave);
        }

        let resources = function.resources_mut();
        resources.sgprs = sgprs;
        resources.accumulators = resources.accumulators.max(accumulators);
        resources.vgprs = vgprs + whole_wave + budget.extra_vgprs;
        function.set_form(Form::Allocated);
        Ok(())
    }
}

impl fmt::Debug for Allocator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Allocator").finish_non_exhaustive()
    }
}
