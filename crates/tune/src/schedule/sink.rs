//! Sinks instructions to their uses, to lower the register pressure of a block that limits
//! occupancy.
//!
//! An instruction that takes more vector registers than it frees is deferred until something needs
//! its result. Loads from vector memory stay, as they take too long. The new order is kept only if
//! its peak is lower; loads then move up again, as far as the smaller budget lets them.
//!
//! ```text
//! %a = ds_read_b128 %p                 %a = ds_read_b128 %p
//! %b = ds_read_b128 %q           ->    %x = v_fma_f32 %a, %a, %s
//! %x = v_fma_f32 %a, %a, %s            %b = ds_read_b128 %q
//! %y = v_fma_f32 %b, %b, %x            %y = v_fma_f32 %b, %b, %x
//! ```

use lanefold_ir::{Bank, Inst};

use super::graph::Graph;
use super::kind::{Kind, Position};
use super::pressure::Pressure;
use crate::edit::permute;

/// The longest chain of instructions that is deferred. Longer ones would undo the order wholesale.
const MAX_CHAIN_LENGTH: u8 = 6;
/// The most instructions that stay deferred across a store.
const MAX_DEFERRED: usize = 64;

#[derive(Default)]
pub(super) struct Sinker {
    order: Vec<Position>,
    /// For each instruction that is deferred, the longest chain of such that ends in it; else zero.
    depths: Vec<u8>,
    deferred: Vec<Position>,
}

impl Sinker {
    /// Reorders a block if that helps, and gives the vector registers that it then needs. The graph
    /// is used up.
    pub(super) fn run(
        &mut self,
        insts: &mut [Inst],
        graph: &mut Graph,
        live: Pressure,
        sgprs: u32,
    ) -> u32 {
        let old = graph.pressure.iter().fold(live, |max, &it| max.max(it));
        self.choose_order(insts, graph);
        let new = self.peak(graph, live);
        // Scalar operands now live longer, and must not be driven into spills.
        let is_better = new.vectors() < old.vectors() && new.scalars() <= old.scalars().max(sgprs);
        if is_better {
            permute(insts, &mut self.order);
            mark_kills(insts, graph);
        }
        if is_better { new } else { old }.vectors()
    }

    fn choose_order(&mut self, insts: &[Inst], graph: &Graph) {
        self.order.clear();
        self.deferred.clear();
        self.depths.clear();
        self.depths.resize(insts.len(), 0);
        for (position, inst) in (0..).zip(insts) {
            let depth = graph.sources(position).map(|it| self.depths[it as usize]).max();
            let depth = depth.unwrap_or(0) + 1;
            if graph.nodes[position as usize].earliest > position {
                // Arithmetic may pass a store, but nothing passes the other boundaries.
                let is_access = !inst.storage().is_empty();
                self.flush_deferred(graph, |kind| !is_access || kind.is_load());
            } else if depth <= MAX_CHAIN_LENGTH && self.can_sink(inst, position, graph) {
                self.depths[position as usize] = depth;
                self.deferred.push(position);
                continue;
            }
            self.append(graph, position);
        }
    }

    fn can_sink(&self, inst: &Inst, position: Position, graph: &Graph) -> bool {
        let node = &graph.nodes[position as usize];
        let freed = graph.reads[graph.reads_at(position)].iter().filter_map(|read| {
            let value = &graph.values[read.value];
            let exists = read.def.is_none_or(|def| self.depths[def as usize] == 0);
            (exists && value.last_use == Some(position)).then_some(value.size.vectors())
        });
        node.kind != Kind::VectorLoad
            && node.results.vectors() > freed.sum()
            && inst.defs().iter().all(|def| def.class().bank() == Bank::Vector && !def.is_fixed())
            && inst.operands().iter().all(|operand| operand.class().bank() != Bank::WholeWave)
    }

    /// Appends those that were deferred, and whose kind `is_due`.
    fn flush_deferred(&mut self, graph: &Graph, is_due: impl Fn(Kind) -> bool) {
        let mut deferred = std::mem::take(&mut self.deferred);
        deferred.retain(|&position| self.depths[position as usize] > 0);
        let is_over_limit = deferred.len() > MAX_DEFERRED;
        for &position in &deferred {
            let kind = graph.nodes[position as usize].kind;
            if self.depths[position as usize] > 0 && (is_over_limit || is_due(kind)) {
                self.append(graph, position);
            }
        }
        self.deferred = deferred;
    }

    /// Appends an instruction, behind the short chains that it needs.
    fn append(&mut self, graph: &Graph, position: Position) {
        for source in graph.sources(position) {
            if self.depths[source as usize] > 0 {
                self.append(graph, source);
            }
        }
        self.depths[position as usize] = 0;
        self.order.push(position);
    }

    /// The most registers in the new order. This counts every value's readers down to zero.
    fn peak(&self, graph: &mut Graph, mut live: Pressure) -> Pressure {
        let mut peak = live;
        for &position in &self.order {
            for at in graph.reads_at(position) {
                let value = &mut graph.values[graph.reads[at].value];
                value.readers -= 1;
                if value.readers == 0 && value.last_use.is_some() {
                    live -= value.size;
                }
            }
            live += graph.nodes[position as usize].results;
            peak = peak.max(live);
        }
        peak
    }
}

/// Moves the kill of each value that dies in the block to its new last reader.
fn mark_kills(insts: &mut [Inst], graph: &mut Graph) {
    for inst in insts.iter_mut().rev().take_while(|inst| !inst.is_phi()) {
        for operand in inst.operands_mut() {
            operand.set_kill(operand.value().is_some_and(|it| graph.values[it].last_use.is_some()));
        }
        inst.used_values().for_each(|value| graph.values[value].last_use = None);
    }
}
