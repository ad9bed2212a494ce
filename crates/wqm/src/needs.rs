//! WQM propagation: finds everything that helper lanes must run for their quads to be right.
//!
//! The need for WQM starts at derivatives and cross-lane reads. It flows back through operands and
//! private memory, out to the constructs around such an instruction, and on to every branch, exit
//! and discard that it is control dependent on. Each instruction is marked once, and each list of
//! pending instructions is swept once, so the time is near-linear.

use std::ops::Range;

use lanefold_cfg::{Block, BranchKind, Construct, ConstructKind, Constructs, Function, Graph};
use lanefold_entity::{BitSet, SideTable};
use lanefold_ir::{Access, Inst, Mode, Pseudo, Storage, Value};

use crate::positions::{Position, Positions};

/// What needs whole-quad mode.
pub(crate) struct Needs {
    pub(crate) positions: Positions,
    pub(crate) insts: BitSet<Position>,
    pub(crate) constructs: BitSet<Construct>,
    /// The last of `insts`.
    pub(crate) last: Option<Position>,
}

impl Needs {
    pub(crate) fn propagate(function: &Function, constructs: &Constructs) -> Self {
        let mut propagation = Propagation::new(function, constructs);
        while let Some(position) = propagation.worklist.pop() {
            propagation.mark_inst(position);
        }
        propagation.needs
    }
}

/// The instructions that need WQM themselves. Once a shader has written exec it chooses its own
/// lanes, and from there on only an explicit mode counts.
pub(crate) fn roots(function: &Function) -> impl Iterator<Item = Position> {
    let mut has_written_exec = false;
    function.insts().enumerate().filter_map(move |(index, inst)| {
        has_written_exec |= inst.writes_exec();
        (inst.needs_wqm() && (inst.mode().is_some() || !has_written_exec))
            .then(|| Position::new(index))
    })
}

/// Whether helper lanes must not run `inst`.
pub(crate) fn needs_exact(inst: &Inst) -> bool {
    inst.has_visible_effect() || inst.mode() == Some(Mode::Exact)
}

struct Propagation<'a> {
    function: &'a Function,
    constructs: &'a Constructs,
    needs: Needs,
    worklist: Vec<Position>,
    definitions: SideTable<Value, Option<Position>>,
    private_stores: PendingInsts,
    discards: PendingInsts,
    marked: SideTable<Construct, MarkedPrefix>,
}

/// Instructions, in order, that need WQM once something after them does.
#[derive(Default)]
struct PendingInsts {
    positions: Vec<Position>,
    /// How many of them have gone to the worklist.
    taken: usize,
}

impl PendingInsts {
    fn take_before(&mut self, limit: Position) -> &[Position] {
        let start = self.taken;
        self.taken += self.positions[start..].iter().take_while(|&&it| it < limit).count();
        &self.positions[start..self.taken]
    }
}

/// How much of a construct is marked as needing WQM.
#[derive(Clone, Copy, Default)]
struct MarkedPrefix {
    up_to: Option<Block>,
    /// How many of the exits to its end are marked.
    exits: usize,
}

impl<'a> Propagation<'a> {
    fn new(function: &'a Function, constructs: &'a Constructs) -> Self {
        let positions = Positions::of(function);
        let mut this = Self {
            function,
            constructs,
            needs: Needs { positions, insts: BitSet::new(), constructs: BitSet::new(), last: None },
            worklist: roots(function).collect(),
            definitions: SideTable::with_len(function.value_count()),
            private_stores: PendingInsts::default(),
            discards: PendingInsts::default(),
            marked: SideTable::new(),
        };
        for (index, inst) in function.insts().enumerate() {
            let position = Position::new(index);
            for value in inst.defined_values() {
                this.definitions[value] = Some(position);
            }
            if inst.is(Pseudo::Discard) {
                this.discards.positions.push(position);
            } else if accesses_private(inst, Access::WRITE) {
                this.private_stores.positions.push(position);
            }
        }
        this
    }

    fn mark_inst(&mut self, position: Position) {
        let (block, index) = self.needs.positions.locate(position);
        let insts = self.function[block].insts();
        let inst = &insts[index];
        // Exact mode wins, so the need stops at the result of an atomic.
        if needs_exact(inst) || !self.needs.insts.insert(position) {
            return;
        }
        self.needs.last = self.needs.last.max(Some(position));

        self.worklist.extend(inst.used_values().filter_map(|value| self.definitions[value]));
        self.mark_scc_writer_and_readers(block, index);
        if inst.is(Pseudo::Branch)
            && let BranchKind::Enter(construct) = self.constructs.branch_kind(block)
        {
            self.mark_construct(construct, block);
        }
        if accesses_private(inst, Access::READ) {
            let limit = self.outermost_latch(block).unwrap_or(position);
            self.worklist.extend(self.private_stores.take_before(limit));
        }
        if let Some(merged) = self.constructs.merged_at(block).filter(|_| inst.is_phi()) {
            self.mark_construct(merged, block);
        }
        self.worklist.extend(self.discards.take_before(position));
        for construct in self.constructs.around(block) {
            if !self.mark_construct(construct, block) {
                break;
            }
        }
    }

    /// A mode switch overwrites SCC, so its writer and its readers share their need.
    fn mark_scc_writer_and_readers(&mut self, block: Block, index: usize) {
        let (insts, first) = (self.function[block].insts(), self.needs.positions.first(block));
        if insts[index].reads_scc() {
            let writer = insts[..index].iter().rposition(Inst::writes_scc);
            self.worklist.extend(writer.map(|index| first.plus(index)));
        }
        let readers =
            scc_live_range(insts, index).skip(1).filter(|&index| insts[index].reads_scc());
        self.worklist.extend(readers.map(|index| first.plus(index)));
    }

    /// The back edge of the outermost loop around `block`: all up to there can run before `block`.
    fn outermost_latch(&self, block: Block) -> Option<Position> {
        let around = self.constructs.around(block).map(|construct| &self.constructs[construct]);
        let outermost =
            around.filter(|construct| construct.kind() == ConstructKind::Loop).last()?;
        Some(self.needs.positions.terminator(outermost.last()))
    }

    /// Marks the control flow of `construct` as needing WQM as far as `block`. Returns whether that
    /// changed anything.
    fn mark_construct(&mut self, construct: Construct, block: Block) -> bool {
        if self.needs.constructs.insert(construct) {
            self.mark_entry(construct);
        }
        let marked = &mut self.marked[construct];
        if marked.up_to >= Some(block) {
            return false;
        }
        marked.up_to = Some(block);

        // An exit matters only if it jumps past something that needs WQM.
        let merge_block = self.constructs[construct].merge_block();
        let exits = merge_block
            .map_or(&[][..], |merge_block| self.function[merge_block].predecessors(Graph::Logical));
        for &exit in exits[marked.exits..].iter().take_while(|&&exit| exit < block) {
            self.worklist.push(self.needs.positions.terminator(exit));
            marked.exits += 1;
        }
        true
    }

    /// Marks the branch into `construct`, and the back edge of a loop.
    fn mark_entry(&mut self, construct: Construct) {
        let data = &self.constructs[construct];
        let terminator = |block| self.needs.positions.terminator(block);
        self.worklist.push(terminator(Block::new(data.first().index() - 1)));
        if data.kind() == ConstructKind::Loop {
            // The back edge stands for the next iteration, which every exit from the loop jumps
            // past.
            self.worklist.push(terminator(data.last()));
        }
    }
}

pub(crate) fn accesses_private(inst: &Inst, wanted: Access) -> bool {
    let (storage, access) = (inst.storage(), inst.access());
    storage.contains(Storage::PRIVATE) && access.contains(wanted)
}

/// The instructions from `start` to the last reader of the SCC that it writes.
pub(crate) fn scc_live_range(insts: &[Inst], start: usize) -> Range<usize> {
    let mut end = start + 1;
    if insts[start].writes_scc() {
        for (index, inst) in insts.iter().enumerate().skip(end) {
            if inst.reads_scc() {
                end = index + 1;
            } else if inst.writes_scc() {
                break;
            }
        }
    }
    start..end
}
