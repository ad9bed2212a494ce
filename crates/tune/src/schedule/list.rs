//! The list scheduler: issues one block against a simulated clock.

use lanefold_isa::LatencyClass;

use super::budget::Budget;
use super::graph::Graph;
use super::kind::{Kind, Position};
use super::latency::{Cycle, LatencyModel};
use super::pressure::Pressure;

/// How far ahead loads are looked for. Scalar and LDS loads gain little from a long head start.
const VECTOR_WINDOW: Position = 384;
const SHORT_WINDOW: Position = 96;
/// How far ahead arithmetic is looked for: to fill the wait for a load, and for other arithmetic.
const FILL_WINDOW: Position = 96;
const INTERLEAVE_WINDOW: Position = 32;
/// Cycles between searches for loads, while nothing stalls.
const SEARCH_INTERVAL: Cycle = 32;
/// The most loads of a kind that one search tries, and the most instructions in one slice.
const MAX_TRIES: usize = 24;
const MAX_SLICE_LENGTH: usize = 48;
/// A shorter stall is not worth a search.
const MIN_STALL: Cycle = 8;

/// The kinds of load, in the order in which they get registers.
const LOADS: [Kind; 3] = [Kind::ScalarLoad, Kind::VectorLoad, Kind::LdsLoad];

#[derive(Clone, Copy, Default)]
struct Status {
    issued_at: Option<Cycle>,
    /// Whether it is a load that counts as issued, but still waits for its clause.
    awaits_clause: bool,
    /// The number of the last slice that included it.
    slice: u32,
    /// Until the cursor gets here, a slice with this instruction at its root is known to fail.
    blocked_until: Position,
}

/// Why a slice cannot be hoisted now.
enum HoistFailure {
    /// It needs a result that arrives at this time.
    Latency(Cycle),
    /// Nothing will change before the cursor reaches this position.
    Boundary(Position),
    /// It would exceed the budget of registers.
    Pressure,
}

#[derive(Default)]
pub(super) struct ListScheduler {
    order: Vec<Position>,
    status: Vec<Status>,
    /// The loads of each kind that have not issued, last first.
    loads: [Vec<Position>; LOADS.len()],
    slice: Vec<Position>,
    slice_number: u32,
    /// Loads that are held back to issue together, and the registers of their dying operands.
    clause: Vec<Position>,
    clause_operands: Pressure,
    /// The first instruction that has not issued.
    cursor: Position,
    now: Cycle,
    /// Scalar loads return in any order, so a wait for one is a wait for all.
    last_scalar_load: Cycle,
    scalar_loads_awaited: Cycle,
}

impl ListScheduler {
    /// The positions of the block's instructions, in their new order.
    pub(super) fn order(&mut self, graph: &mut Graph, budget: Budget) -> &mut [Position] {
        let count = graph.nodes.len() as Position;
        self.order.clear();
        self.status.clear();
        self.status.resize(count as usize, Status::default());
        self.loads.iter_mut().for_each(Vec::clear);
        for (position, node) in graph.nodes.iter().enumerate().rev() {
            if let Some(queue) = LOADS.iter().position(|&kind| kind == node.kind) {
                self.loads[queue].push(position as Position);
            }
        }
        (self.now, self.last_scalar_load, self.scalar_loads_awaited) = (0, 0, 0);

        let mut next_search = 0;
        for next in 0..count {
            self.cursor = next;
            let node = &graph.nodes[next as usize];
            let (is_boundary, can_interrupt) = (node.earliest > next, !node.follows_live_scc);
            if !self.is_issued(next) && can_interrupt {
                let ready = self.ready_at(graph, next);
                if self.now >= next_search || ready > self.now + MIN_STALL {
                    next_search = self.look_ahead(graph, budget);
                }
                if ready > self.now
                    && graph.model != LatencyModel::Interlocked
                    && !self.is_issued(next)
                {
                    self.fill_stall(graph, budget.arithmetic, ready, INTERLEAVE_WINDOW);
                }
            }
            if !self.is_issued(next) {
                self.release_operands(graph, next);
                self.issue(graph, next);
            }
            if is_boundary {
                next_search = self.now;
            }
        }
        &mut self.order
    }

    #[inline]
    fn is_issued(&self, position: Position) -> bool {
        self.status[position as usize].issued_at.is_some()
    }

    /// Uses the time until the instruction at the cursor is ready. Says when to look again.
    fn look_ahead(&mut self, graph: &mut Graph, budget: Budget) -> Cycle {
        loop {
            let mut next_ready = Cycle::MAX;
            for queue in 0..LOADS.len() {
                next_ready = next_ready.min(self.hoist_loads(graph, queue, budget.loads));
            }
            self.flush_clause(graph);
            let ready = self.ready_at(graph, self.cursor);
            if ready <= self.now + MIN_STALL || self.is_issued(self.cursor) {
                return next_ready.min(self.now + SEARCH_INTERVAL);
            }
            self.fill_stall(graph, budget.arithmetic, ready.min(next_ready), FILL_WINDOW);
            self.now = self.now.max(ready.min(next_ready));
        }
    }

    /// Starts the loads of one kind that can start now, and says when more of them can.
    fn hoist_loads(&mut self, graph: &mut Graph, queue: usize, budget: Pressure) -> Cycle {
        let window = if LOADS[queue] == Kind::VectorLoad { VECTOR_WINDOW } else { SHORT_WINDOW };
        let mut loads = std::mem::take(&mut self.loads[queue]);
        let (mut next_ready, mut tried) = (Cycle::MAX, loads.len());
        for &load in loads.iter().rev().take(MAX_TRIES) {
            tried -= 1;
            if self.is_issued(load) {
                continue;
            } else if load > self.cursor + window {
                break;
            }
            match self.find_slice(graph, load).and_then(|()| self.check_pressure(graph, budget)) {
                Ok(()) => self.hoist_slice(graph, Some(load)),
                Err(HoistFailure::Latency(ready)) => next_ready = next_ready.min(ready),
                Err(HoistFailure::Boundary(until)) => {
                    self.status[load as usize].blocked_until = until
                }
                // Later loads would only take the registers that this one is waiting for.
                Err(HoistFailure::Pressure) => break,
            }
        }
        loads.extract_if(tried.., |load| self.is_issued(*load)).for_each(drop);
        self.loads[queue] = loads;
        next_ready
    }

    /// Issues arithmetic from the next `window` instructions, until the time is `until`.
    fn fill_stall(&mut self, graph: &mut Graph, budget: Pressure, until: Cycle, window: Position) {
        let end = (self.cursor + window).min(graph.nodes.len() as Position);
        for position in self.cursor + 1..end {
            if self.now >= until {
                break;
            }
            let node = &graph.nodes[position as usize];
            if node.unissued_sources == 0
                && node.earliest <= self.cursor
                && !node.kind.is_load()
                && !node.is_constrained
                && !self.is_issued(position)
                && self.ready_at(graph, position) <= self.now
                && self.find_slice(graph, position).is_ok()
                && self.check_pressure(graph, budget).is_ok()
            {
                self.hoist_slice(graph, None);
            }
        }
    }

    /// Gathers, in order, `root` and all that must issue with it.
    fn find_slice(&mut self, graph: &Graph, root: Position) -> Result<(), HoistFailure> {
        let blocked_until = self.status[root as usize].blocked_until;
        if blocked_until > self.cursor {
            return Err(HoistFailure::Boundary(blocked_until));
        }
        self.slice_number += 1;
        self.slice.clear();
        self.add_to_slice(root);
        let mut done = 0;
        while let Some(&position) = self.slice.get(done) {
            done += 1;
            let node = &graph.nodes[position as usize];
            if node.earliest > self.cursor {
                return Err(HoistFailure::Boundary(node.earliest));
            } else if done > MAX_SLICE_LENGTH {
                return Err(HoistFailure::Boundary(self.cursor + MAX_SLICE_LENGTH as Position / 2));
            } else if node.kind.is_load() && position != root {
                return Err(HoistFailure::Boundary(self.cursor));
            }
            node.scc_links.into_iter().flatten().for_each(|linked| self.add_to_slice(linked));
            for def in graph.sources(position) {
                match self.result_ready_at(graph, def) {
                    None => self.add_to_slice(def),
                    Some(ready) if self.status[def as usize].awaits_clause => {
                        return Err(HoistFailure::Latency(ready.max(self.now + 1)));
                    }
                    Some(ready) if ready > self.now + MIN_STALL => {
                        return Err(HoistFailure::Latency(ready));
                    }
                    Some(_) => {}
                }
            }
        }
        self.slice.sort_unstable();
        Ok(())
    }

    fn add_to_slice(&mut self, position: Position) {
        if std::mem::replace(&mut self.status[position as usize].slice, self.slice_number)
            != self.slice_number
        {
            self.slice.push(position);
        }
    }

    /// Whether the budget has room for the slice itself, and for its results from here to their old
    /// positions.
    fn check_pressure(&self, graph: &mut Graph, budget: Pressure) -> Result<(), HoistFailure> {
        let end = self.slice[self.slice.len() - 1];
        let (mut live, mut peak, mut growth) =
            (self.clause_operands, Pressure::default(), Pressure::default());
        for &position in &self.slice {
            for at in graph.reads_at(position) {
                let read = graph.reads[at];
                let value = &mut graph.values[read.value];
                value.readers -= 1;
                let Some(last_use) = value.last_use.filter(|_| value.readers == 0) else {
                    continue;
                };
                live -= value.size;
                if last_use >= end || read.def.is_some_and(|def| !self.is_issued(def)) {
                    growth -= value.size;
                }
            }
            live += graph.nodes[position as usize].results;
            growth += graph.nodes[position as usize].results;
            peak = peak.max(live);
        }
        for &position in &self.slice {
            graph
                .reads_at(position)
                .for_each(|at| graph.values[graph.reads[at].value].readers += 1);
        }
        let passed = &graph.pressure[self.cursor as usize..end as usize];
        let max = || passed.iter().fold(Pressure::default(), |max, &it| max.max(it));
        let fits = passed.first().is_none_or(|here| {
            here.has_room(peak, budget) && (!growth.is_positive() || max().has_room(growth, budget))
        });
        if fits { Ok(()) } else { Err(HoistFailure::Pressure) }
    }

    /// Issues the slice. Its load, if it has one, waits for others to join it.
    fn hoist_slice(&mut self, graph: &mut Graph, load: Option<Position>) {
        for index in 0..self.slice.len() {
            let position = self.slice[index];
            let results = graph.nodes[position as usize].results;
            graph.pressure[self.cursor as usize..position as usize]
                .iter_mut()
                .for_each(|it| *it += results);
            let released = self.release_operands(graph, position);
            if Some(position) == load && index + 1 == self.slice.len() {
                self.status[position as usize].issued_at = Some(self.now);
                self.status[position as usize].awaits_clause = true;
                self.clause.push(position);
                self.clause_operands += released;
            } else {
                self.issue(graph, position);
            }
        }
    }

    fn flush_clause(&mut self, graph: &mut Graph) {
        for index in 0..self.clause.len() {
            self.status[self.clause[index] as usize].awaits_clause = false;
            self.issue(graph, self.clause[index]);
        }
        self.clause.clear();
        self.clause_operands = Pressure::default();
    }

    /// Frees the values of which an instruction is the last reader, and says how many registers.
    fn release_operands(&self, graph: &mut Graph, position: Position) -> Pressure {
        let mut released = Pressure::default();
        for at in graph.reads_at(position) {
            let value = &mut graph.values[graph.reads[at].value];
            value.readers -= 1;
            if let Some(last_use) = value.last_use.filter(|_| value.readers == 0) {
                graph.pressure[self.cursor as usize..last_use as usize]
                    .iter_mut()
                    .for_each(|it| *it -= value.size);
                released += value.size;
            }
        }
        released
    }

    #[inline]
    fn issue(&mut self, graph: &mut Graph, position: Position) {
        self.now = self.now.max(self.ready_at(graph, position));
        if graph.sources(position).any(|def| self.is_pending_scalar_load(graph, def)) {
            self.scalar_loads_awaited = self.now;
        }
        self.status[position as usize].issued_at = Some(self.now);
        self.order.push(position);
        graph.release_readers(position);
        let kind = graph.nodes[position as usize].kind;
        if kind == Kind::ScalarLoad {
            self.last_scalar_load = self.now;
        }
        self.now += Cycle::from(kind != Kind::Copy);
    }

    #[inline]
    fn is_pending_scalar_load(&self, graph: &Graph, position: Position) -> bool {
        graph.nodes[position as usize].kind == Kind::ScalarLoad
            && self.status[position as usize].issued_at >= Some(self.scalar_loads_awaited)
    }

    /// When the results of an instruction can be used, once it has issued.
    #[inline]
    fn result_ready_at(&self, graph: &Graph, position: Position) -> Option<Cycle> {
        let issued_at = self.status[position as usize].issued_at?;
        Some(match self.is_pending_scalar_load(graph, position) {
            true => self.last_scalar_load.max(issued_at) + LatencyClass::Smem.distance(),
            false => issued_at + graph.nodes[position as usize].latency,
        })
    }

    /// When all that an instruction reads has arrived.
    #[inline]
    fn ready_at(&self, graph: &Graph, position: Position) -> Cycle {
        let last = graph.sources(position).filter_map(|def| self.result_ready_at(graph, def)).max();
        last.map_or(0, |result_ready_at| {
            result_ready_at + graph.nodes[position as usize].operand_delay
        })
    }
}
