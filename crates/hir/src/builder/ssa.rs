//! SSA construction: turns variables into values and phis while the code is being built.
//!
//! Structured control flow needs no table of variables by blocks (compare Brandis and Mössenböck,
//! "Single-pass generation of static single-assignment form for structured languages", 1994). Each
//! variable has one current definition. An *undo log* has the first write to it in each construct.
//! Each *edge* to a construct's end records the variables in that log, and at the end, edges that
//! disagree make a phi.
//!
//! A loop gets a phi for a variable when its body first reads or writes that variable. Exit edges
//! that were recorded before then get the phi when the loop ends.

use lanefold_entity::{Arena, entity};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::draft::{Draft, Place};
use crate::ir::*;

entity! {
    /// A scalar that can be read and written.
    pub struct Variable = "variable";
}

#[derive(Debug, Default)]
pub(super) struct Variables {
    data: Arena<Variable, VariableData>,
    /// Each logged write, with the definition that it replaced.
    undo_log: Vec<(Variable, Definition)>,
    /// The open constructs, outermost first. A construct's index is its *depth*.
    frames: Vec<Frame>,
    /// The loops among them.
    loops: Vec<OpenLoop>,
    /// The emptied lists of edges that have been merged.
    spare_entries: Vec<Vec<(Variable, Value)>>,
    /// Scratch space for merging: a row for each variable, with a value for each edge.
    rows: Vec<Variable>,
    cells: Vec<Value>,
    /// How many variables all edges have looked at.
    visits: usize,
}

#[derive(Debug)]
struct VariableData {
    current: Definition,
    /// How many constructs were open where it was declared.
    declared_depth: usize,
    /// Its row, while edges are being merged.
    row: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
struct Definition {
    value: Value,
    /// How many constructs were open when it was last logged, or given a loop's phi.
    depth: usize,
}

#[derive(Debug)]
struct Frame {
    /// The edges to its end so far.
    edges: SmallVec<[Edge; 2]>,
    /// Where its part of the undo log begins.
    log_start: usize,
}

#[derive(Debug)]
struct OpenLoop {
    depth: usize,
    header: Place,
    /// Its phis, each with its variable and the definition before the loop.
    phis: Vec<(Value, Variable, Definition)>,
    /// The edges that leave it, as a frame and one of that frame's edges.
    exits: Vec<(usize, usize)>,
}

/// The variables that differ between a construct's start and one edge to its end.
#[derive(Debug)]
struct Edge {
    /// A later entry overrides an earlier one.
    entries: Vec<(Variable, Value)>,
    /// Loop phis from this one on are not yet among the entries.
    first_missing_phi: Value,
}

impl Variables {
    /// A variable that lives as long as the outermost `depth` of the open constructs do.
    pub(super) fn declare(&mut self, initial: Value, depth: usize) -> Variable {
        let current = Definition { value: initial, depth };
        self.data.push(VariableData { current, declared_depth: depth, row: None })
    }

    #[inline]
    pub(super) fn read(&mut self, draft: &mut Draft, variable: Variable) -> Value {
        self.add_loop_phis(draft, variable);
        draft.resolve(self.data[variable].current.value)
    }

    pub(super) fn write(&mut self, draft: &mut Draft, variable: Variable, value: Value) {
        if !draft.reachable {
            return;
        }
        self.add_loop_phis(draft, variable);
        let (current, depth) = (&mut self.data[variable].current, self.frames.len());
        if current.depth != depth {
            self.undo_log.push((variable, *current));
        }
        *current = Definition { value, depth };
    }

    /// Opens an `if` or a scope.
    pub(super) fn begin_construct(&mut self) {
        self.frames.push(Frame { edges: SmallVec::new(), log_start: self.undo_log.len() });
    }

    pub(super) fn begin_else(&mut self, draft: &Draft) {
        self.fall_through(draft);
        self.undo(self.frames[self.frames.len() - 1].log_start);
    }

    /// Adds an edge to the end of the innermost construct.
    pub(super) fn fall_through(&mut self, draft: &Draft) {
        self.add_edge(draft, self.frames.len() - 1);
    }

    /// Adds an edge from the insertion point, if that is reachable, to the end of frame `target`.
    pub(super) fn add_edge(&mut self, draft: &Draft, target: usize) {
        if !draft.reachable {
            return;
        }
        let first_loop = self.first_loop_from(target);
        let (frame, loops) = (&mut self.frames[target], &mut self.loops[first_loop..]);
        let logged = &self.undo_log[frame.log_start..];
        self.visits += logged.len() + loops.iter().map(|open| 1 + open.phis.len()).sum::<usize>();
        let carried = loops.iter().flat_map(|open| &open.phis).map(|&(_, variable, _)| variable);
        let mut entries = self.spare_entries.pop().unwrap_or_default();
        entries.reserve(logged.len());
        for variable in logged.iter().map(|&(variable, _)| variable).chain(carried) {
            if self.data[variable].declared_depth <= target {
                entries.push((variable, self.data[variable].current.value));
            }
        }
        if let Some(innermost) = loops.last_mut() {
            innermost.exits.push((target, frame.edges.len()));
        }
        frame.edges.push(Edge { entries, first_missing_phi: draft.body.insts.next_key() });
    }

    /// Closes an `if` or a scope, calling `merge` for each variable that its edges disagree on.
    pub(super) fn end_construct(
        &mut self,
        draft: &mut Draft,
        mut merge: impl FnMut(&mut Draft, &[Value]) -> Value,
    ) {
        let Frame { mut edges, log_start } = self.frames.pop().expect("a construct is open");
        self.undo(log_start);
        let (mut rows, mut cells) =
            (std::mem::take(&mut self.rows), std::mem::take(&mut self.cells));
        let columns = edges.len();
        for (column, Edge { mut entries, .. }) in edges.drain(..).enumerate() {
            for (variable, value) in entries.drain(..) {
                let data = &mut self.data[variable];
                let row = *data.row.get_or_insert_with(|| {
                    rows.push(variable);
                    cells.extend(std::iter::repeat_n(data.current.value, columns));
                    rows.len() as u32 - 1
                });
                cells[row as usize * columns + column] = value;
            }
            self.spare_entries.extend(Some(entries).filter(|it| it.capacity() > 0));
        }
        cells.iter_mut().for_each(|cell| *cell = draft.resolve(*cell));
        for (variable, row) in rows.drain(..).zip(cells.chunks(columns.max(1))) {
            self.data[variable].row = None;
            let is_trivial = row.iter().all(|&value| value == row[0]);
            let value = if is_trivial { row[0] } else { merge(draft, row) };
            if value != self.data[variable].current.value {
                self.write(draft, variable, value);
            }
        }
        cells.clear();
        (self.rows, self.cells) = (rows, cells);
    }

    pub(super) fn begin_loop(&mut self, header: Place) {
        let depth = self.frames.len();
        self.loops.push(OpenLoop { depth, header, phis: Vec::new(), exits: Vec::new() });
        self.begin_construct();
    }

    /// Seals the innermost loop: completes its phis, and adds to its exit edges those that they
    /// lack.
    pub(super) fn end_loop(&mut self, draft: &mut Draft) {
        let OpenLoop { phis, exits, .. } = self.loops.pop().expect("a loop is open");
        self.frames.pop();
        for &(phi, variable, before) in &phis {
            let back = std::mem::replace(&mut self.data[variable].current, before).value;
            let (entry, back) = (draft.resolve(before.value), draft.resolve(back));
            if !draft.reachable || back == phi || back == entry || draft.is_undef(back) {
                draft.body.insts[phi].operand_count = 1;
            } else {
                draft.body.args_mut(phi)[1] = back;
            }
        }
        for (target, edge) in exits {
            let Edge { entries, first_missing_phi } = &mut self.frames[target].edges[edge];
            let missing = phis.iter().rev().take_while(|(phi, ..)| phi >= first_missing_phi);
            entries.extend(
                missing
                    .filter(|&&(_, variable, _)| self.data[variable].declared_depth <= target)
                    .map(|&(phi, variable, _)| (variable, phi)),
            );
            *first_missing_phi = draft.body.insts.next_key();
            if let Some(outer) = self.loops.last_mut()
                && outer.depth > target
            {
                outer.exits.push((target, edge));
            }
        }
    }

    pub(super) fn visits(&self) -> usize {
        self.visits
    }

    /// How many phi operands the edges of the innermost construct may come to, if it has many.
    pub(super) fn pending_phi_operands(&self) -> usize {
        let Some(frame) = self.frames.last().filter(|it| it.edges.len() > 2) else { return 0 };
        let logged = self.undo_log[frame.log_start..].iter().map(|&(variable, _)| variable);
        let recorded = frame.edges.iter().flat_map(|it| &it.entries).map(|&(variable, _)| variable);
        let live_out = logged.filter(|&it| self.data[it].declared_depth < self.frames.len());
        FxHashSet::from_iter(recorded.chain(live_out)).len() * frame.edges.len()
    }

    /// Gives `variable` an incomplete phi in each open loop that has none for it yet.
    #[inline]
    fn add_loop_phis(&mut self, draft: &mut Draft, variable: Variable) {
        let depth = self.data[variable].current.depth;
        if draft.reachable && self.loops.last().is_some_and(|last| last.depth >= depth) {
            let first_loop = self.first_loop_from(depth);
            for open in &mut self.loops[first_loop..] {
                let before = self.data[variable].current;
                let (phi, ty) = (draft.body.insts.next_key(), draft.body[before.value].ty);
                draft.insert(open.header, Op::Phi, ty, &[before.value, phi]);
                open.phis.push((phi, variable, before));
                self.data[variable].current = Definition { value: phi, depth: open.depth + 1 };
            }
        }
    }

    /// Takes back the writes that have been logged from `start` on.
    fn undo(&mut self, start: usize) {
        for (variable, definition) in self.undo_log.drain(start..).rev() {
            self.data[variable].current = definition;
        }
    }

    /// The index of the outermost open loop at `depth` or deeper.
    fn first_loop_from(&self, depth: usize) -> usize {
        self.loops.partition_point(|open| open.depth < depth)
    }
}

/// A phi of `incoming`, unless all of those that are defined are one value that dominates it.
pub(super) fn phi(draft: &mut Draft, place: Place, incoming: &[Value]) -> Value {
    let mut defined = incoming.iter().copied().filter(|&value| !draft.is_undef(value));
    let first = defined.next().unwrap_or(incoming[0]);
    if defined.all(|value| value == first) && draft.is_available(first) {
        return first;
    }
    draft.insert(place, Op::Phi, draft.body[first].ty, incoming)
}
