//! Mode switches: places the transitions between WQM and exact mode.
//!
//! The shader enters WQM at once, and leaves it for good after the last instruction that needs it.
//! Between the two, helper lanes are disabled for *exact regions*: runs of instructions and whole
//! constructs at one level of nesting. A region starts at the first thing that helper lanes must
//! not run, and lasts until the next thing that they must.
//!
//! What an exact region computes is garbage in helper lanes, and everywhere if the wave skipped it.
//! Such a value is *tainted*. Arithmetic on it is harmless, but whatever would use it as an
//! address, for a branch or for the whole wave goes into an exact region too.

use std::ops::Range;

use lanefold_cfg::{Block, BranchKind, Construct, ConstructKind, Constructs, Function};
use lanefold_entity::{BitSet, SideTable};
use lanefold_ir::{Access, Inst, Mode, Pseudo, Value};
use lanefold_isa::Opcode;

use crate::needs::{Needs, accesses_private, needs_exact, scc_live_range};

pub(crate) fn place(function: &mut Function, constructs: &Constructs, needs: &Needs) {
    let Some(end) = end_of_wqm(function, constructs, needs) else { return };
    let mut placer = SwitchPlacer {
        constructs,
        needs,
        exact_constructs: exact_constructs(function, constructs, needs),
        modes: SideTable::filled(Mode::Wqm, 0),
        mode: Mode::Wqm,
        tainted: BitSet::new(),
        after_exact_region: false,
        missed_exit_until: None,
        switches: Vec::new(),
    };
    for block in function.blocks() {
        if block == Function::ENTRY {
            let start = usize::from(function[block].insts()[0].is(Pseudo::Start));
            placer.switches.push((start, Pseudo::EnterWqm));
        }
        placer.visit_block(function, block, end);
        insert(function[block].insts_mut(), &mut placer.switches);
    }
}

/// Whether the mode matters to `inst`, so that a switch may have to stand right ahead of it.
pub(crate) fn depends_on_mode(inst: &Inst) -> bool {
    inst.reads_exec() || inst.mode().is_some() || needs_valid_operands(inst)
}

/// A block, and the index of the instruction that follows.
type InsertPoint = (Block, usize);

/// The first point at top level after which nothing needs WQM.
fn end_of_wqm(function: &Function, constructs: &Constructs, needs: &Needs) -> Option<InsertPoint> {
    let (block, index) = needs.positions.locate(needs.last?);
    // No switch can follow a terminator, so one that needs WQM brings its construct with it.
    let entered = match constructs.branch_kind(block) {
        BranchKind::Enter(construct) if function[block].insts()[index].is_terminator() => {
            Some(construct)
        }
        _ => None,
    };
    let Some(outermost) = constructs.around(block).last().or(entered) else {
        return Some((block, index + 1));
    };
    Some((constructs[outermost].merge_block().unwrap_or(Block::new(function.block_count())), 0))
}

/// The constructs that contain something that helper lanes must not run: a visible side effect, or
/// a divergent loop that they are not needed in, and so might never leave.
fn exact_constructs(
    function: &Function,
    constructs: &Constructs,
    needs: &Needs,
) -> BitSet<Construct> {
    let mut exact = BitSet::new();
    for block in function.blocks().filter(|&block| function[block].insts().iter().any(needs_exact))
    {
        exact.extend(constructs.innermost(block));
    }
    let mut divergent = BitSet::new();
    for construct in constructs.all().rev() {
        let (kind, parent) = (constructs[construct].kind(), constructs[construct].parent());
        let diverges = kind == ConstructKind::DivergentIf || divergent.contains(construct);
        if diverges && kind == ConstructKind::Loop && !needs.constructs.contains(construct) {
            exact.insert(construct);
        }
        divergent.extend(parent.filter(|_| diverges));
        exact.extend(parent.filter(|_| exact.contains(construct)));
    }
    exact
}

struct SwitchPlacer<'a> {
    constructs: &'a Constructs,
    needs: &'a Needs,
    /// The constructs that contain something that helper lanes must not run.
    exact_constructs: BitSet<Construct>,
    /// The mode in which each construct begins and ends.
    modes: SideTable<Construct, Mode>,
    mode: Mode,
    tainted: BitSet<Value>,
    /// Whether an exact region can have run by now.
    after_exact_region: bool,
    /// Helper lanes miss an exit that their live lanes take in an exact region, and run on up to
    /// this block. All that they compute until then is tainted.
    missed_exit_until: Option<Block>,
    /// The switches for the current block, and the index that each goes ahead of.
    switches: Vec<(usize, Pseudo)>,
}

impl SwitchPlacer<'_> {
    fn visit_block(&mut self, function: &mut Function, block: Block, end: InsertPoint) {
        let innermost = self.constructs.innermost(block);
        if let Some(construct) = self.constructs.merged_at(block).or(innermost) {
            self.mode = self.modes[construct];
        }
        let may_switch =
            innermost.is_none_or(|construct| self.needs.constructs.contains(construct));
        let mut before_end_of_wqm = block <= end.0;

        // An SCC writer and its readers are one group, with no switch between them.
        let mut group = 0..0;
        while group.end < function[block].insts().len() {
            group = scc_live_range(function[block].insts(), group.end);
            let is_phi = function[block].insts()[group.start].is_phi();
            if before_end_of_wqm && !is_phi {
                if (block, group.start) >= end {
                    self.switches.push((group.start, Pseudo::LeaveWqm));
                    (self.mode, before_end_of_wqm) = (Mode::Exact, false);
                } else if let Some(mode) =
                    may_switch.then(|| self.required_mode(function, block, &group)).flatten()
                {
                    self.switch(group.start, mode);
                }
            }
            self.record_mode(block, &mut function[block].insts_mut()[group.clone()]);
        }
        self.visit_terminator(block);
    }

    /// The mode that the instructions `group` must run in, if it matters.
    fn required_mode(
        &self,
        function: &Function,
        block: Block,
        group: &Range<usize>,
    ) -> Option<Mode> {
        let insts = &function[block].insts()[group.clone()];
        let first = self.needs.positions.first(block);
        if insts.last().is_some_and(Inst::is_terminator) {
            return match self.constructs.branch_kind(block) {
                BranchKind::Enter(construct) if !self.needs.constructs.contains(construct) => {
                    let unsafe_for_helpers = self.exact_constructs.contains(construct)
                        || self.is_tainted(block, insts)
                        || self.contains_taint(function, construct);
                    unsafe_for_helpers.then_some(Mode::Exact)
                }
                _ => Some(Mode::Wqm),
            };
        }
        if group.clone().any(|index| self.needs.insts.contains(first.plus(index))) {
            Some(Mode::Wqm)
        } else {
            let misuses_taint =
                insts.iter().any(needs_valid_operands) && self.is_tainted(block, insts);
            (misuses_taint || insts.iter().any(needs_exact)).then_some(Mode::Exact)
        }
    }

    fn switch(&mut self, index: usize, mode: Mode) {
        if std::mem::replace(&mut self.mode, mode) != mode {
            tracing::trace!(?mode, "switching");
            self.after_exact_region = true;
            let switch = if mode == Mode::Wqm { Pseudo::EnterWqm } else { Pseudo::EnterExact };
            self.switches.push((index, switch));
        }
    }

    /// Records the mode that `insts` run in, and what they taint.
    fn record_mode(&mut self, block: Block, insts: &mut [Inst]) {
        if self.after_exact_region && (self.mode == Mode::Exact || self.is_tainted(block, insts)) {
            self.tainted.extend(insts.iter().flat_map(Inst::defined_values));
        }
        for inst in insts {
            inst.set_mode((inst.reads_exec() && !inst.is_phi()).then_some(self.mode));
        }
    }

    fn visit_terminator(&mut self, block: Block) {
        match self.constructs.branch_kind(block) {
            BranchKind::Enter(construct) => {
                self.modes[construct] = self.mode;
                let is_loop = self.constructs[construct].kind() == ConstructKind::Loop;
                self.after_exact_region |= is_loop && self.exact_constructs.contains(construct);
            }
            BranchKind::Exit(target) if self.mode != self.modes[target] => {
                self.missed_exit_until =
                    self.missed_exit_until.max(Some(self.constructs[target].last()));
            }
            _ => {}
        }
    }

    /// Taint is not followed through phis and private memory: once there is any, they all have it.
    fn is_tainted(&self, block: Block, insts: &[Inst]) -> bool {
        let reads_taint = |inst: &Inst| {
            inst.is_phi()
                || accesses_private(inst, Access::READ)
                || inst.used_values().any(|value| self.tainted.contains(value))
        };
        self.after_exact_region
            && (Some(block) <= self.missed_exit_until || insts.iter().any(reads_taint))
    }

    fn contains_taint(&self, function: &Function, construct: Construct) -> bool {
        let data = &self.constructs[construct];
        let mut blocks = (data.first().index()..=data.last().index()).map(Block::new);
        self.after_exact_region
            && blocks.any(|block| self.is_tainted(block, function[block].insts()))
    }
}

/// Whether garbage in an operand could do harm: as an address, or by spreading to other lanes.
fn needs_valid_operands(inst: &Inst) -> bool {
    !inst.access().is_empty()
        || inst.is(Pseudo::AsUniform)
        || matches!(inst.opcode(), Some(Opcode::v_readfirstlane_b32 | Opcode::v_readlane_b32))
        || inst.operands().iter().any(|operand| operand.is_exec())
}

fn insert(insts: &mut Vec<Inst>, switches: &mut Vec<(usize, Pseudo)>) {
    if switches.is_empty() {
        return;
    }
    let old = std::mem::replace(insts, Vec::with_capacity(insts.len() + switches.len()));
    let mut switches = switches.drain(..).peekable();
    for (index, inst) in old.into_iter().enumerate() {
        while let Some((_, switch)) = switches.next_if(|&(at, _)| at == index) {
            insts.push(Inst::new(switch, &[], &[]));
        }
        insts.push(inst);
    }
}
