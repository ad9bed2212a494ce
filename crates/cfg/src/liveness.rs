//! Liveness analysis: which values are live where, and the register demand that follows.
//!
//! A value lives along the graph of its class: a vector value that only `else` reads is dead
//! throughout `then`, whose lanes have no use for it, while a scalar one must survive there. A
//! phi reads its operands at the ends of its predecessors. exec and SCC are no values, and count
//! for nothing, in phis too.

mod demand;
mod sets;
#[cfg(test)]
mod tests;
mod trie;

use lanefold_entity::SideTable;
use lanefold_ir::{Inst, Value};

pub use self::demand::Demand;
use self::sets::{End, LiveSets};
use crate::block::{Block, Graph};
use crate::function::Function;

/// The live values and the register demand of each block.
///
/// ```
/// use lanefold_cfg::{Function, Liveness};
///
/// let mut function: Function = "
///     lanefold-ir 1 gfx1030 wave32 masked
///     b0:
///         %x:v1 = v_mov_b32 1
///         %y:v1 = v_mov_b32 2
///         p_jump -> b1
///     b1:
///         %sum:v1 = v_add_f32 %x, %y
///         p_end
/// ".parse()?;
/// let liveness = Liveness::of(&mut function);
/// assert_eq!(liveness.live_out(Function::ENTRY).count(), 2);
/// assert!(liveness.is_live_out(Function::ENTRY, lanefold_ir::Value::new(0)));
/// assert_eq!(liveness.max_demand().vgprs(), 2);
/// # Ok::<(), lanefold_cfg::ParseError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Liveness {
    sets: LiveSets,
    timestamps: SideTable<Value, Timestamp>,
    demands: SideTable<Block, BlockDemand>,
    max_demand: Demand,
}

#[derive(Clone, Copy, Debug, Default)]
struct BlockDemand {
    max: Demand,
    at_start: Demand,
    at_end: Demand,
}

impl Liveness {
    /// Analyses `function`, and sets the kill flag of each operand and the dead flag of each def.
    ///
    /// Where an instruction reads a dying value twice, both operands kill it. A phi kills the
    /// operands that are not live into its block.
    pub fn of(function: &mut Function) -> Self {
        let mut liveness = Self::default();
        liveness.update(function);
        liveness
    }

    /// Like [`of`](Self::of), in the memory of an earlier analysis of any function.
    pub fn update(&mut self, function: &mut Function) {
        self.sets.update(function);
        self.timestamps.reset(function.value_count());
        self.demands.reset(function.block_count());
        self.max_demand = Demand::default();
        let mut start = 1;
        for block in function.blocks() {
            let live = self.sets.demand(block, End::Out);
            let walk =
                Walk { sets: &self.sets, block, start, timestamps: &mut self.timestamps, live };
            let demand = walk.run(function[block].insts_mut());
            self.max_demand = self.max_demand.max(demand.max);
            self.demands[block] = demand;
            start += function[block].insts().len() as Timestamp + 2;
        }
    }

    /// The values that are live into `block`, without those of its phis.
    #[inline]
    pub fn live_in(&self, block: Block) -> impl Iterator<Item = Value> {
        self.sets.values(block, End::In)
    }

    /// The values that are live out of `block`, with those that its successors' phis read.
    #[inline]
    pub fn live_out(&self, block: Block) -> impl Iterator<Item = Value> {
        self.sets.values(block, End::Out)
    }

    /// The values along `graph` that are live out of `from`, but not into `to`. The two need not
    /// be neighbours.
    #[inline]
    pub fn lost(&self, graph: Graph, from: Block, to: Block) -> impl Iterator<Item = Value> {
        self.sets.difference(graph, (from, End::Out), (to, End::In))
    }

    /// The values along `graph` that are live into `to`, but not out of `from`.
    #[inline]
    pub fn gained(&self, graph: Graph, from: Block, to: Block) -> impl Iterator<Item = Value> {
        self.sets.difference(graph, (to, End::In), (from, End::Out))
    }

    /// Whether `value` is among [`live_in`](Self::live_in).
    #[inline]
    pub fn is_live_in(&self, block: Block, value: Value) -> bool {
        self.sets.contains(block, End::In, value)
    }

    /// Whether `value` is among [`live_out`](Self::live_out).
    #[inline]
    pub fn is_live_out(&self, block: Block, value: Value) -> bool {
        self.sets.contains(block, End::Out, value)
    }

    /// The most that `block` needs at once, in each bank.
    pub fn demand(&self, block: Block) -> Demand {
        self.demands[block].max
    }

    /// What is live in `block` just after its phis.
    pub fn demand_in(&self, block: Block) -> Demand {
        self.demands[block].at_start
    }

    /// What is live out of `block`. [`Demand::before`] walks back from here.
    pub fn demand_out(&self, block: Block) -> Demand {
        self.demands[block].at_end
    }

    /// The most that the function needs at once, in each bank.
    pub fn max_demand(&self) -> Demand {
        self.max_demand
    }
}

/// The step at which a walk last learned something of a value. Each walk counts on from the last.
type Timestamp = u32;

/// A walk back through one block.
struct Walk<'a> {
    sets: &'a LiveSets,
    block: Block,
    /// The timestamp of dead values. Lower ones are stale, the next is for values that are live
    /// out, and those above say where a value dies.
    start: Timestamp,
    timestamps: &'a mut SideTable<Value, Timestamp>,
    live: Demand,
}

impl Walk<'_> {
    fn run(mut self, insts: &mut [Inst]) -> BlockDemand {
        let (at_end, mut max) = (self.live, self.live);
        let (phis, body) = insts.split_at_mut(insts.iter().take_while(|it| it.is_phi()).count());
        for (now, inst) in (self.start + 2..).zip(body.iter_mut().rev()) {
            max = max.max(self.step(inst, now));
        }
        for phi in phis {
            for def in phi.defs_mut() {
                def.set_dead(def.value().is_some_and(|value| !self.define(value)));
            }
            for operand in phi.operands_mut() {
                let lives_on = |value| self.sets.contains(self.block, End::In, value);
                operand.set_kill(operand.value().is_some_and(|value| !lives_on(value)));
            }
        }
        BlockDemand { max, at_start: self.live, at_end }
    }

    /// Steps back over `inst`, and returns the most that it needs at once, unless that is only
    /// what is live after it.
    #[inline]
    fn step(&mut self, inst: &mut Inst, now: Timestamp) -> Demand {
        let mut is_plain = true;
        for def in inst.defs_mut() {
            let Some(value) = def.value() else { continue };
            let is_read = self.define(value);
            def.set_dead(!is_read);
            is_plain &= is_read && !def.is_early_clobber();
            if is_read {
                self.live[def.class().bank()] -= def.class().footprint();
            }
        }
        let through = self.live;
        for operand in inst.operands_mut() {
            is_plain &= !operand.is_tied();
            let Some(value) = operand.value() else { continue };
            let timestamp = &mut self.timestamps[value];
            if *timestamp < self.start {
                *timestamp =
                    self.start + Timestamp::from(self.sets.contains(self.block, End::Out, value));
            }
            if *timestamp == self.start {
                *timestamp = now;
                self.live[operand.class().bank()] += operand.class().footprint();
            }
            operand.set_kill(*timestamp == now);
        }
        if is_plain { self.live } else { Demand::peak(inst, through, self.live) }
    }

    /// Steps back over a def of `value`, and says whether anything reads it.
    #[inline]
    fn define(&mut self, value: Value) -> bool {
        let timestamp = std::mem::replace(&mut self.timestamps[value], self.start);
        timestamp > self.start
            || timestamp < self.start && self.sets.contains(self.block, End::Out, value)
    }
}
