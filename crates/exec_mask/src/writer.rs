//! Writes the new blocks, and the mask arithmetic in them.

use lanefold_cfg::{Block, BlockKind, Function, Graph};
use lanefold_entity::SideTable;
use lanefold_ir::{Def, Inst, MaskOp, Operand, Pseudo, SourceLine, Value};

/// Names the contents of exec, as `exec_id` does in ACO's value numbering. It changes with each
/// block and each write of exec.
#[derive(Clone, Copy, PartialEq, Eq)]
struct ExecId(u32);

pub(crate) struct Writer<'a> {
    pub(crate) function: &'a mut Function,
    /// The block being written, unless the wave cannot be here.
    block: Option<Block>,
    /// The source line that mask arithmetic is attributed to.
    pub(crate) line: Option<SourceLine>,
    exec_id: ExecId,
    /// The exec that each `v_cmp` ran under. Its result is zero in the lanes that were inactive.
    compare_exec_ids: SideTable<Value, Option<ExecId>>,
}

impl<'a> Writer<'a> {
    pub(crate) fn new(function: &'a mut Function) -> Self {
        let block = Some(function.new_block());
        Self { function, block, line: None, exec_id: ExecId(0), compare_exec_ids: SideTable::new() }
    }

    pub(crate) fn block(&self) -> Block {
        self.block.expect("code follows a terminator")
    }

    pub(crate) fn insts(&mut self) -> &mut Vec<Inst> {
        let block = self.block();
        self.function[block].insts_mut()
    }

    /// Appends an instruction as it is.
    #[inline]
    pub(crate) fn append(&mut self, inst: Inst) {
        if let ([def], Some(opcode)) = (inst.defs(), inst.opcode())
            && let Some(value) = def.value().filter(|_| def.class() == self.function.lane_mask())
            && opcode.is_vector_compare()
        {
            self.compare_exec_ids[value] = Some(self.exec_id);
        }
        self.exec_id.0 += u32::from(inst.writes_exec());
        self.insts().push(inst);
    }

    pub(crate) fn push(
        &mut self,
        op: impl Into<lanefold_ir::Op>,
        defs: &[Def],
        operands: &[Operand],
    ) {
        let mut inst = Inst::new(op, defs, operands);
        inst.set_line(self.line);
        self.append(inst);
    }
}

/// Blocks.
impl Writer<'_> {
    /// Starts a block with these linear predecessors.
    pub(crate) fn start_block(
        &mut self,
        kind: BlockKind,
        predecessors: impl IntoIterator<Item = Block>,
    ) -> Block {
        let block = self.function.next_block();
        self.block = Some(block);
        self.exec_id.0 += 1;
        self.add_kind(kind);
        for predecessor in predecessors {
            self.function.add_edge(Graph::Linear, predecessor, block);
        }
        block
    }

    /// Starts a block with `predecessor` in both the logical and the linear CFG.
    pub(crate) fn start_successor(&mut self, kind: BlockKind, predecessor: Block) -> Block {
        let block = self.start_block(kind, [predecessor]);
        self.add_logical_pred(predecessor);
        block
    }

    /// Adds a logical edge to the current block.
    pub(crate) fn add_logical_pred(&mut self, predecessor: Block) {
        self.function.add_edge(Graph::Logical, predecessor, self.block());
    }

    pub(crate) fn add_kind(&mut self, kind: BlockKind) {
        let block = self.block();
        let kind = self.function[block].kind() | kind;
        self.function[block].set_kind(kind);
    }

    pub(crate) fn terminate(&mut self, terminator: Pseudo, operands: &[Operand]) -> Block {
        self.push(terminator, &[], operands);
        self.block.take().expect("a block is open")
    }

    pub(crate) fn jump(&mut self) -> Block {
        self.terminate(Pseudo::Jump, &[])
    }

    /// Removes the jump that ends `block`, if that is the last block, and goes on writing it.
    pub(crate) fn reopen(&mut self, block: Block) -> bool {
        let is_last = block.index() + 1 == self.function.block_count();
        if is_last {
            self.function[block].insts_mut().pop();
            self.block = Some(block);
        }
        is_last
    }

    /// Ends the block with `branch` on exec, the later `s_cbranch_execz`. Returns the *bypass*, the
    /// empty block that the wave goes through if exec is empty, and goes on in a new block for when
    /// it is not.
    pub(crate) fn branch_on_execz(&mut self, branch: Pseudo) -> Block {
        let from = self.terminate(branch, &[self.exec()]);
        self.start_block(BlockKind::BYPASS, []);
        let bypass = self.jump();
        self.start_block(BlockKind::empty(), [from]);
        self.function.add_edge(Graph::Linear, from, bypass);
        bypass
    }
}

/// Lane masks. An operand may be exec itself, which stands for the lanes active at that moment.
impl Writer<'_> {
    pub(crate) fn exec(&self) -> Operand {
        self.function.exec()
    }

    pub(crate) fn no_lanes(&self) -> Operand {
        Operand::sized_constant(0, self.function.lane_mask())
    }

    /// Does `op`, with its result in `def`. All but a move also say in SCC whether any lane is left.
    pub(crate) fn assign(&mut self, def: Def, op: MaskOp, operands: &[Operand]) {
        let defs = if op == MaskOp::Move { &[def][..] } else { &[def, Def::SCC] };
        self.push(self.function.mask_opcode(op), defs, operands);
    }

    pub(crate) fn compute(&mut self, op: MaskOp, operands: &[Operand]) -> Operand {
        let def = self.function.new_def(self.function.lane_mask());
        self.assign(def, op, operands);
        def.operand()
    }

    pub(crate) fn set_exec(&mut self, op: MaskOp, operands: &[Operand]) {
        self.assign(self.function.exec_def(), op, operands);
    }

    /// `s_and_saveexec`: narrows exec to `mask`, and returns what it was.
    pub(crate) fn and_saveexec(&mut self, mask: Operand) -> Operand {
        let saved = self.function.new_def(self.function.lane_mask());
        let defs = [saved, Def::SCC, self.function.exec_def()];
        self.push(self.function.mask_opcode(MaskOp::AndSaveExec), &defs, &[mask, self.exec()]);
        saved.operand()
    }

    /// `mask`, in a form that outlasts changes of exec.
    pub(crate) fn save(&mut self, mask: Operand) -> Operand {
        if mask.is_exec() { self.compute(MaskOp::Move, &[mask]) } else { mask }
    }

    /// Sets SCC if `mask` has a lane.
    pub(crate) fn set_scc_if_any_lane(&mut self, mask: Operand) {
        self.compute(MaskOp::And, &[mask, mask]);
    }

    /// Ends the wave early if SCC says that no lane is left.
    pub(crate) fn early_exit_if_no_lanes(&mut self) {
        self.push(Pseudo::EndIfNone, &[], &[Operand::SCC]);
    }

    /// The subset of `lanes` in which the boolean `condition` is true.
    pub(crate) fn lanes_where(&mut self, lanes: Operand, condition: Operand) -> Operand {
        let is_masked_by_exec =
            condition.value().is_some_and(|it| self.compare_exec_ids[it] == Some(self.exec_id));
        if is_zero(condition) || condition.is_undefined() {
            self.no_lanes()
        } else if condition.bits() == Some(self.function.wave().all_lanes()) || condition == lanes {
            lanes
        } else if is_masked_by_exec && lanes.is_exec() {
            condition
        } else {
            self.compute(MaskOp::And, &[lanes, condition])
        }
    }

    /// The lanes of either, in a form that outlasts changes of exec.
    pub(crate) fn union(&mut self, a: Operand, b: Operand) -> Operand {
        match (is_zero(a), is_zero(b)) {
            (true, _) => self.save(b),
            (_, true) => self.save(a),
            _ => self.compute(MaskOp::Or, &[a, b]),
        }
    }

    /// The lanes of `a` that are not in `b`.
    pub(crate) fn and_not(&mut self, a: Operand, b: Operand) -> Operand {
        if is_zero(a) || a == b { self.no_lanes() } else { self.compute(MaskOp::AndNot, &[a, b]) }
    }
}

pub(crate) fn is_zero(mask: Operand) -> bool {
    mask.bits() == Some(0)
}
