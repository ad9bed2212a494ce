//! The dependency graph (DAG) of a block, with what each instruction costs in registers.

use std::ops::Range;

use lanefold_cfg::Function;
use lanefold_entity::{BitSet, SideTable};
use lanefold_ir::{Inst, Value};

use super::boundary::Boundaries;
use super::kind::{Kind, Position};
use super::latency::{Cycle, LatencyModel};
use super::pressure::Pressure;

pub(super) struct Node {
    pub kind: Kind,
    pub latency: Cycle,
    pub operand_delay: Cycle,
    /// It can move only once every instruction before this position has issued.
    pub earliest: Position,
    /// The instructions before and after it that share one value of SCC with it.
    pub scc_links: [Option<Position>; 2],
    /// Whether SCC holds a value, just before it, that is yet to be read.
    pub follows_live_scc: bool,
    /// Whether it has a register to share, so that moving it up could cost a copy.
    pub is_constrained: bool,
    /// The registers of its live results.
    pub results: Pressure,
    /// How many of its reads are of instructions that have yet to issue.
    pub unissued_sources: u32,
    /// The last read of its results.
    last_read: Option<u32>,
    reads: Range<u32>,
}

/// An instruction's use of a value.
#[derive(Clone, Copy)]
pub(super) struct Read {
    pub value: Value,
    /// The instruction that defines it, if that is in this block.
    pub def: Option<Position>,
    reader: Position,
    /// The read before this one of that instruction's results.
    previous: Option<u32>,
}

/// A value's live range within the block.
#[derive(Clone, Copy, Default)]
pub(super) struct LiveRange {
    /// Which [build](Graph::build) this entry belongs to.
    build: u32,
    def: Option<Position>,
    /// Where it dies in the old order, if it does in this block.
    pub last_use: Option<Position>,
    /// The instructions that read it and have yet to issue.
    pub readers: u32,
    pub size: Pressure,
}

#[derive(Default)]
pub(super) struct Graph {
    pub nodes: Vec<Node>,
    pub values: SideTable<Value, LiveRange>,
    /// At each position, an upper bound on the register pressure if what has not issued keeps its
    /// order.
    pub pressure: Vec<Pressure>,
    pub reads: Vec<Read>,
    /// The values that phis read.
    phi_operands: BitSet<Value>,
    pub model: LatencyModel,
    build: u32,
}

impl Graph {
    pub(super) fn prepare(&mut self, function: &Function, model: LatencyModel) {
        self.values.reset(function.value_count());
        self.phi_operands = BitSet::with_len(function.value_count());
        let phis = function.blocks().flat_map(|block| function[block].phis());
        phis.flat_map(Inst::used_values).for_each(|value| _ = self.phi_operands.insert(value));
        (self.model, self.build) = (model, 0);
    }

    /// Describes a block whose kill flags are set, and in which `live` is live after the phis.
    pub(super) fn build(&mut self, insts: &[Inst], mut live: Pressure) {
        self.build += 1;
        self.nodes.clear();
        self.pressure.clear();
        self.reads.clear();
        let mut boundaries = Boundaries::default();
        let mut last_scc = None;
        for (position, inst) in (0..).zip(insts) {
            let kind = Kind::of(inst);
            let mut node = Node {
                kind,
                latency: self.model.latency(inst, kind),
                operand_delay: self.model.operand_delay(inst),
                earliest: boundaries.earliest_position(inst, kind, position),
                scc_links: [None; 2],
                follows_live_scc: false,
                is_constrained: false,
                results: Pressure::default(),
                unissued_sources: 0,
                last_read: None,
                reads: self.reads.len() as u32..self.reads.len() as u32,
            };
            let before = live;
            let mut peak = live;
            if !inst.is_phi() {
                live -= self.record_reads(inst, position, &mut node);
                let dead = self.record_results(inst, position, &mut node);
                live += node.results;
                let overlaps = inst.defs().iter().any(|def| def.is_early_clobber());
                peak = before.max(dead + if overlaps { before + node.results } else { live });
            }
            self.pressure.push(peak);
            self.nodes.push(node);
            let reads_scc = inst.reads_scc();
            if let Some(source) = last_scc.filter(|_| reads_scc) {
                self.link_scc(source, position);
            }
            if reads_scc || inst.writes_scc() {
                last_scc = Some(position);
            }
        }
    }

    /// The indices in [`reads`](Self::reads) of the distinct values that an instruction reads.
    #[inline]
    pub(super) fn reads_at(&self, position: Position) -> Range<usize> {
        let range = &self.nodes[position as usize].reads;
        range.start as usize..range.end as usize
    }

    /// The instructions of this block whose results one reads.
    #[inline]
    pub(super) fn sources(&self, position: Position) -> impl Iterator<Item = Position> {
        self.reads[self.reads_at(position)].iter().filter_map(|read| read.def)
    }

    /// Tells the readers of an instruction's results that it has issued.
    #[inline]
    pub(super) fn release_readers(&mut self, position: Position) {
        let mut next = self.nodes[position as usize].last_read;
        while let Some(read) = next.map(|index| self.reads[index as usize]) {
            self.nodes[read.reader as usize].unissued_sources -= 1;
            next = read.previous;
        }
    }

    fn link_scc(&mut self, source: Position, reader: Position) {
        self.nodes[source as usize].scc_links[1] = Some(reader);
        self.nodes[reader as usize].scc_links[0] = Some(source);
        for node in &mut self.nodes[source as usize + 1..] {
            node.follows_live_scc = true;
        }
    }

    /// Gives the registers of the values that die.
    #[inline]
    fn record_reads(&mut self, inst: &Inst, reader: Position, node: &mut Node) -> Pressure {
        let mut killed = Pressure::default();
        for operand in inst.operands() {
            let Some(value) = operand.value() else { continue };
            let range = &mut self.values[value];
            if range.build != self.build {
                let size = Pressure::of(operand.class());
                *range = LiveRange { build: self.build, size, ..LiveRange::default() };
            }
            if self.reads[node.reads.start as usize..].iter().any(|read| read.value == value) {
                continue;
            }
            node.is_constrained |= operand.is_tied() && range.readers > 0;
            range.readers += 1;
            if operand.is_kill() {
                range.last_use = Some(reader);
                killed += range.size;
            }
            let def = range.def;
            let previous =
                def.and_then(|def| self.nodes[def as usize].last_read.replace(node.reads.end));
            self.reads.push(Read { value, def, reader, previous });
            node.reads.end += 1;
            node.unissued_sources += u32::from(def.is_some());
        }
        killed
    }

    /// Gives the registers of the results that nothing reads.
    #[inline]
    fn record_results(&mut self, inst: &Inst, position: Position, node: &mut Node) -> Pressure {
        let mut dead = Pressure::default();
        for def in inst.defs() {
            let Some(value) = def.value() else { continue };
            let size = Pressure::of(def.class());
            self.values[value] =
                LiveRange { build: self.build, def: Some(position), size, ..LiveRange::default() };
            *(if def.is_dead() { &mut dead } else { &mut node.results }) += size;
            node.is_constrained |= def.is_fixed() || self.phi_operands.contains(value);
        }
        dead
    }
}
