//! Edge resolution: makes the blocks agree, once all have their registers.
//!
//! A value whose live range was split, so that some predecessor of a merge block has it in another
//! register, gets a phi there, which moves it.
//!
//! The moves of phis end up in their predecessors. If one of those is empty, such as a missing
//! `else`, they would cost a branch or a change of exec as well. So they are hoisted above the
//! branch, if they do not interfere with what is live on its other path:
//!
//! ```text
//! b0: p_branch scc -> b1 b2                  b0: %1:v1@v3 = p_copy %1@v0
//! b2: p_jump -> b3                               p_branch scc -> b1 b2
//! b3: %3:v1@v3 = p_phi %2@v3, %1@v0          b3: %3:v1@v3 = p_phi %2@v3, %1@v3
//! ```

use lanefold_cfg::{Block, BlockKind, Function, Graph, Liveness, Loops};
use lanefold_entity::BitSet;
use lanefold_ir::{Bank, Def, Inst, Operand, Pseudo, RegRange};

use super::reg_set::RegSet;
use super::registers::Registers;
use crate::error::Error;

const GRAPHS: [Graph; 2] = [Graph::Logical, Graph::Linear];

/// The most moves that are worth making on a path that has no need of them.
const MAX_SPECULATED_MOVES: u32 = 4;

pub(super) fn run(
    function: &mut Function,
    liveness: &Liveness,
    registers: &Registers,
) -> Result<(), Error> {
    Resolver { liveness, registers }.run(function)
}

struct Resolver<'a> {
    liveness: &'a Liveness,
    registers: &'a Registers,
}

impl Resolver<'_> {
    fn run(&self, function: &mut Function) -> Result<(), Error> {
        let mut loops = None;
        // Each branch takes the moves of one successor at most, as both might want the same
        // registers.
        let mut has_hoisted = [BitSet::new(), BitSet::new()];
        for block in function.blocks() {
            if !self.registers.moved.is_empty() {
                for graph in GRAPHS {
                    let phis = self.phis_for_moved_values(function, block, graph);
                    function[block].insert_all(phis.into_iter().map(|phi| (0, phi)));
                }
            }
            if function[block].insts().first().is_some_and(Inst::is_phi)
                && self.assign_phi_operands(function, block)?
            {
                let loops = loops.get_or_insert_with(|| Loops::of(function));
                for graph in GRAPHS {
                    for pred_index in 0..function[block].predecessors(graph).len() {
                        let pred = function[block].predecessors(graph)[pred_index];
                        let edge = Edge { graph, pred, pred_index, merge: block };
                        if let Some(branch) = edge.branch_block(function)
                            && !has_hoisted[graph as usize].contains(branch)
                            && edge.is_worth_hoisting(branch, function, loops)
                            && self.can_hoist(edge, branch, function)
                        {
                            has_hoisted[graph as usize].insert(branch);
                            edge.hoist_moves(branch, function);
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// A phi for each value whose register differs between `block` and its predecessors in `graph`.
    fn phis_for_moved_values(&self, function: &Function, block: Block, graph: Graph) -> Vec<Inst> {
        let predecessors = function[block].predecessors(graph);
        if predecessors.len() < 2 {
            return Vec::new();
        }
        let at_start = self.registers.moved.at_start(block);
        let at_pred_ends = || predecessors.iter().map(|&pred| self.registers.moved.at_end(pred));
        let mut moved: Vec<_> = at_pred_ends()
            .filter(|&list| list != at_start)
            .flat_map(|list| list.iter().chain(at_start))
            .map(|it| it.0)
            .collect();
        moved.sort_unstable();
        moved.dedup();
        moved.retain(|&value| {
            Graph::of(self.registers.assignments[value].class) == graph
                && self.liveness.is_live_in(block, value)
        });
        let phi = |value| {
            let class = self.registers.assignments[value].class;
            let reg = self.registers.reg_given_moved(value, at_start).ok()?;
            at_pred_ends()
                .find(|list| self.registers.reg_given_moved(value, list).ok() != Some(reg))?;
            let kind = if graph == Graph::Logical { Pseudo::Phi } else { Pseudo::LinearPhi };
            let operands = vec![Operand::new(value, class); predecessors.len()];
            Some(Inst::new(kind, &[Def::new(value, class).at(reg)], &operands))
        };
        moved.into_iter().filter_map(phi).collect()
    }

    /// Drops the dead phis of `block`, and gives the operands of the others their registers.
    /// Returns whether any has to move.
    fn assign_phi_operands(&self, function: &mut Function, block: Block) -> Result<bool, Error> {
        let count = function[block].phis().len();
        let mut insts = std::mem::take(function[block].insts_mut());
        let count = count - insts.extract_if(..count, |phi| phi.defs()[0].is_dead()).count();
        let mut moves = false;
        for phi in &mut insts[..count] {
            let (def, predecessors) =
                (phi.defs()[0], function[block].predecessors(Graph::of_phi(phi)));
            for (operand, &pred) in phi.operands_mut().iter_mut().zip(predecessors) {
                if let Some(value) = operand.value() {
                    operand.set_reg(self.registers.reg_at_end(value, pred)?);
                }
                moves |= is_move(def, *operand);
            }
        }
        *function[block].insts_mut() = insts;
        Ok(moves)
    }

    /// Whether the moves of `edge` interfere with nothing else that is live out of `branch`.
    fn can_hoist(&self, edge: Edge, branch: Block, function: &Function) -> bool {
        let mut unclobbered = [RegSet::ALL; Bank::ALL.len()];
        for range in edge.moved_defs(function).filter_map(Def::reg_range) {
            unclobbered[range.class().bank() as usize]
                .remove(range.reg().index(), range.class().registers());
        }
        let is_unclobbered = |range: RegRange| {
            unclobbered[range.class().bank() as usize]
                .contains(range.reg().index(), range.class().registers())
        };
        let others = function[branch].successors(edge.graph).iter().filter(|&&it| it != edge.pred);
        let mut needed = others.flat_map(|&other| self.liveness.live_in(other));
        let condition = function[branch].terminator().into_iter().flat_map(Inst::operands);
        condition.filter_map(|it| it.reg_range()).all(is_unclobbered)
            && needed.all(|value| {
                let class = function.class(value);
                let reg = || self.registers.reg_at_end(value, branch);
                Graph::of(class) != edge.graph
                    || reg().is_ok_and(|reg| is_unclobbered(RegRange::new(reg, class)))
            })
    }
}

/// The edge from `pred`, which is predecessor number `pred_index` of `merge`.
#[derive(Clone, Copy)]
struct Edge {
    graph: Graph,
    pred: Block,
    pred_index: usize,
    merge: Block,
}

impl Edge {
    /// The block that branches to the predecessor, if the predecessor is empty in this CFG.
    fn branch_block(self, function: &Function) -> Option<Block> {
        let pred = &function[self.pred];
        let &[branch] = pred.predecessors(self.graph) else { return None };
        let is_empty = match self.graph {
            Graph::Logical => pred.logical_range().is_empty(),
            Graph::Linear => pred.insts().len() == 1,
        };
        (is_empty && function[branch].successors(self.graph).len() == 2).then_some(branch)
    }

    fn is_worth_hoisting(self, branch: Block, function: &Function, loops: &Loops) -> bool {
        let size: u32 = self.moved_defs(function).map(|def| def.class().registers()).sum();
        let is_always_taken =
            self.graph == Graph::Logical && function[branch].kind().contains(BlockKind::DIVERGE);
        let is_cheap =
            size <= MAX_SPECULATED_MOVES && loops.innermost(branch) == loops.innermost(self.merge);
        size > 0 && (is_always_taken || is_cheap) && !self.moved_defs(function).any(Def::is_exec)
    }

    fn hoist_moves(self, branch: Block, function: &mut Function) {
        let mut copy = Inst::new(Pseudo::Copy, &[], &[]);
        for index in 0..function[self.merge].phis().len() {
            let phi = &function[self.merge].insts()[index];
            if self.needs_move(phi) {
                let (def, mut operand) = (phi.defs()[0], phi.operands()[self.pred_index]);
                let same_value = operand.value().map(|value| Def::new(value, operand.class()));
                let hoisted = same_value.unwrap_or_else(|| function.new_def(def.class()));
                let reg = def.reg().expect("each phi has its register");
                operand.set_kill(false);
                copy.push_def(hoisted.at(reg));
                copy.push_operand(operand);
                let phi = &mut function[self.merge].insts_mut()[index];
                phi.operands_mut()[self.pred_index] = hoisted.operand().at(reg);
            }
        }
        let index = function[branch].exit_index(self.graph);
        function[branch].insts_mut().insert(index, copy);
    }

    /// The defs of the phis that take a move on this edge.
    fn moved_defs(self, function: &Function) -> impl Iterator<Item = Def> {
        function[self.merge]
            .phis()
            .iter()
            .filter(move |phi| self.needs_move(phi))
            .map(|it| it.defs()[0])
    }

    fn needs_move(self, phi: &Inst) -> bool {
        Graph::of_phi(phi) == self.graph && is_move(phi.defs()[0], phi.operands()[self.pred_index])
    }
}

fn is_move(def: Def, operand: Operand) -> bool {
    !operand.is_undefined() && operand.reg() != def.reg()
}
