//! The pre-RA scheduler: hoists loads so that other work hides their latency, within a budget of
//! registers.
//!
//! The function must be in SSA, with its exec masks. Each block is list-scheduled in its own order
//! against a simulated clock. Every so often, and whenever the next instruction would have to wait,
//! the scheduler looks ahead for loads that could start now, and hoists each with its backward
//! *slice*, the arithmetic that makes its address. If a stall remains, it hoists arithmetic too.
//! Where a dependency between neighbours costs an instruction, arithmetic also fills the few cycles
//! that each result takes, which interleaves independent chains.
//!
//! ```text
//! %a = buffer_load_dword %p           %q = v_add_nc_u32 64, %p
//! %x = v_mul_f32 %a, %a               %a = buffer_load_dword %p
//! %q = v_add_nc_u32 64, %p     ->     %b = buffer_load_dword %q
//! %b = buffer_load_dword %q           %x = v_mul_f32 %a, %a
//! %y = v_add_f32 %x, %b               %y = v_add_f32 %x, %b
//! ```
//!
//! In blocks that limit occupancy, instructions are first [sunk](sink) to lower the register
//! pressure. From then on instructions only move up, and only if the rest of the block, in its old
//! order, then still fits the budget. So the scheduler never has to backtrack, and never causes a
//! spill. The look-ahead and the slices are bounded, which keeps the pass linear.

mod boundary;
mod budget;
mod graph;
mod kind;
mod latency;
mod list;
mod merge_loads;
mod pressure;
mod sink;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use lanefold_cfg::{Function, Liveness};
use lanefold_ir::{Bank, Inst};

use self::budget::OccupancyModel;
pub use self::budget::RegisterCap;
use self::graph::Graph;
use self::kind::Kind;
use self::latency::LatencyModel;
use self::list::ListScheduler;
use self::sink::Sinker;
use crate::edit::permute;

/// Schedules functions, and keeps its buffers from one to the next.
#[derive(Default)]
pub struct Scheduler {
    liveness: Liveness,
    graph: Graph,
    sinker: Sinker,
    list_scheduler: ListScheduler,
}

impl Scheduler {
    /// Reorders the instructions of each block of a masked function.
    pub fn run(&mut self, function: &mut Function, cap: RegisterCap) {
        let _span = tracing::debug_span!("schedule").entered();
        let model = LatencyModel::of(function.target());
        let can_gain = |inst: &Inst| Kind::of(inst).is_load() || model.gains_from_scheduling(inst);
        if !function.insts().any(can_gain) {
            return;
        }
        self.liveness.update(function);
        let occupancy = OccupancyModel::new(function, self.liveness.max_demand(), cap);
        self.graph.prepare(function, model);
        let budget = occupancy.budget(self.reduce_pressure(function, &occupancy));
        for block in function.blocks() {
            if function[block].insts().iter().any(can_gain) {
                self.graph.build(function[block].insts(), self.liveness.demand_in(block).into());
                permute(
                    function[block].insts_mut(),
                    self.list_scheduler.order(&mut self.graph, budget),
                );
                if self.graph.nodes.iter().filter(|node| node.kind == Kind::ScalarLoad).count() > 1
                {
                    merge_loads::run(function, block);
                }
            }
        }
    }

    /// Sinks instructions in the blocks that limit occupancy, highest peak first, until one of them
    /// cannot come down any further. Gives the vector registers that the function then needs.
    fn reduce_pressure(&mut self, function: &mut Function, occupancy: &OccupancyModel) -> u32 {
        let liveness = &self.liveness;
        let peak = |block| liveness.demand(block)[Bank::Vector];
        // No order of instructions changes what is live between blocks.
        let between = function.blocks().map(|block| liveness.demand_in(block)[Bank::Vector]).max();
        let mut needed = between.unwrap_or(0);
        let mut blocks = Vec::from_iter(function.blocks().filter(|&block| peak(block) > needed));
        blocks.sort_by_key(|&block| Reverse(peak(block)));
        for block in blocks {
            if !occupancy.gains_wave(peak(block), needed) {
                return needed.max(peak(block));
            }
            let live = liveness.demand_in(block).into();
            self.graph.build(function[block].insts(), live);
            let (insts, sgprs) =
                (function[block].insts_mut(), occupancy.budget(needed).loads.scalars());
            needed = needed.max(self.sinker.run(insts, &mut self.graph, live, sgprs));
        }
        needed
    }
}
