//! Spill decisions: which values of one bank are in registers where.
//!
//! When registers run out, the value with the greatest next-use distance is evicted. It comes back
//! by a reload or, if it is a constant, by rematerialization. Each block starts from what its
//! predecessors agree on, and coupling code on each edge into a merge block reloads what is missing
//! (Braun and Hack, *Register spilling and live-range splitting for SSA-form programs*). A phi that
//! finds no register is spilled: it becomes a copy on each edge, whose result is spilled at once.

use std::collections::BTreeSet;

use lanefold_cfg::{Block, Function, Graph, Liveness};
use lanefold_entity::{BitSet, SideTable};
use lanefold_ir::{Bank, Def, Detail, Inst, Op, Operand, Pseudo, RegClass, Value};
use lanefold_isa::Opcode;

use super::next_use::{LOOP_EXIT_DISTANCE, NextUses};
use super::working_set::{Resident, WorkingSet};

/// Added to the next use of a value that can be rematerialized, so that it is evicted first.
const REMAT_BONUS: u32 = LOOP_EXIT_DISTANCE * 2;

/// An instruction that needs more registers than there are.
type OversizedInst = Box<Inst>;

/// Adds reloads, with no operands yet, until `limit` registers are enough for `bank`. Returns the
/// values that are reloaded, and so must be spilled.
pub(super) fn run(
    function: &mut Function,
    liveness: &Liveness,
    bank: Bank,
    limit: u32,
) -> Result<BitSet<Value>, OversizedInst> {
    let mut evictor = Evictor {
        liveness,
        bank,
        graph: Graph::of(RegClass::new(bank, 1)),
        uses: NextUses::of(function, bank),
        working_set: WorkingSet::new(limit),
        remat: SideTable::new(),
        reloaded: BitSet::new(),
        at_start: SideTable::with_len(function.block_count()),
        at_end: SideTable::with_len(function.block_count()),
    };
    for block in function.blocks() {
        let data = &function[block];
        match (data.insts(), data.predecessors(evictor.graph)) {
            ([jump], &[pred]) if jump.operands().is_empty() => {
                evictor.at_end[block] = evictor.at_end[pred].clone();
            }
            _ => {
                evictor.init_live_in(function, block);
                evictor.visit_block(function, block)?;
            }
        }
    }
    for block in function.blocks() {
        evictor.add_coupling_code(function, block)?;
    }
    Ok(evictor.reloaded)
}

struct Evictor<'a> {
    liveness: &'a Liveness,
    bank: Bank,
    graph: Graph,
    uses: NextUses,
    working_set: WorkingSet,
    /// The instruction that rematerializes each constant value.
    remat: SideTable<Value, Option<Box<Inst>>>,
    reloaded: BitSet<Value>,
    /// The values in registers at the start and the end of each block, sorted.
    at_start: SideTable<Block, Vec<Value>>,
    at_end: SideTable<Block, Vec<Value>>,
}

impl Evictor<'_> {
    /// Chooses the values that are in registers at the start of `block`.
    fn init_live_in(&mut self, function: &Function, block: Block) {
        let (data, liveness) = (&function[block], self.liveness);
        let predecessors = data.predecessors(self.graph);
        let latch = predecessors.iter().find(|&&pred| pred >= block);
        let is_in_all_preds = |&value: &Value| {
            let mut earlier = predecessors.iter().filter(|&&pred| pred < block);
            earlier.all(|&pred| self.at_end[pred].binary_search(&value).is_ok())
        };
        let mut values: Vec<_> = match (latch, predecessors.first()) {
            (None, Some(&pred)) => {
                let in_preds = self.at_end[pred].iter().copied().filter(is_in_all_preds);
                in_preds.filter(|&value| liveness.is_live_in(block, value)).collect()
            }
            // Of many live values, a short loop can only want those that it uses or finds in
            // registers.
            (Some(_), Some(&pred))
                if self.uses.in_loop(block).len()
                    < liveness.demand_in(block)[self.bank] as usize =>
            {
                let wanted = self.uses.in_loop(block).chain(self.at_end[pred].iter().copied());
                let live: BTreeSet<_> =
                    wanted.filter(|&it| liveness.is_live_in(block, it)).collect();
                live.into_iter().collect()
            }
            _ => {
                liveness.live_in(block).filter(|&it| self.is_in_bank(function.class(it))).collect()
            }
        };
        let defs = || {
            data.phis().iter().map(|phi| phi.defs()[0]).filter(|def| self.is_in_bank(def.class()))
        };
        values.extend(defs().filter(|def| !def.is_dead()).filter_map(Def::value));
        // The operand of a phi that defines exec has to wait in a register on the edge.
        let reserved: u32 =
            defs().filter(|def| def.is_exec()).map(|it| it.class().footprint()).sum();

        let resident = |value| self.resident(value, function.class(value), block, 0);
        let mut candidates: Vec<_> = values.into_iter().map(resident).collect();
        self.working_set.clear();
        let wanted: u32 = candidates.iter().map(|it| it.class.footprint()).sum();
        if latch.is_some() || wanted + reserved > self.working_set.free() {
            candidates.sort_by_key(|it| it.next_use);
        }
        if let Some(&latch) = latch {
            self.evict_unused_in_loop(&mut candidates, block, latch, is_in_all_preds);
        }
        for candidate in candidates {
            if reserved + candidate.class.footprint() <= self.working_set.free() {
                self.working_set.insert(candidate);
            }
        }
        if predecessors.len() > 1 {
            self.at_start[block] = self.working_set.values();
        }
    }

    /// Drops the live-through candidates that a loop does not use, unless it has registers left for
    /// them. Else they would be evicted inside it, and reloaded on each back edge.
    fn evict_unused_in_loop(
        &self,
        candidates: &mut Vec<Resident>,
        header: Block,
        latch: Block,
        is_in_all_preds: impl Fn(&Value) -> bool,
    ) {
        let is_unused = |it: &Resident| {
            it.next_use & LOOP_EXIT_DISTANCE != 0 && self.liveness.is_live_in(header, it.value)
        };
        let body = (header.index()..=latch.index()).map(Block::new);
        let max_demand =
            body.map(|block| self.liveness.demand(block)[self.bank]).max().unwrap_or(0);
        let used_demand: u32 =
            candidates.iter().filter(|it| !is_unused(it)).map(|it| it.class.footprint()).sum();
        let unused_demand = self.liveness.demand_in(header)[self.bank].saturating_sub(used_demand);
        let mut spare =
            self.working_set.free().saturating_sub(max_demand.saturating_sub(unused_demand));
        candidates.retain(|it| {
            let rest =
                spare.checked_sub(it.class.footprint()).filter(|_| is_in_all_preds(&it.value));
            !is_unused(it) || rest.map(|rest| spare = rest).is_some()
        });
    }

    fn visit_block(&mut self, function: &mut Function, block: Block) -> Result<(), OversizedInst> {
        let mut reloads = Vec::new();
        let insts = function[block].insts_mut().iter_mut().enumerate();
        for (index, inst) in insts.skip_while(|(_, inst)| inst.is_phi()) {
            if let Some(value) = rematerializable_value(inst) {
                self.remat[value] = Some(Box::new(inst.clone()));
            }
            let mut add = |reload| reloads.push((index, reload));
            self.visit_inst(inst, block, index, &mut add).ok_or_else(|| Box::new(inst.clone()))?;
        }
        function[block].insert_all(reloads);
        self.at_end[block] = self.working_set.values();
        Ok(())
    }

    /// Makes room for the operands and defs of `inst`, if there can be enough.
    fn visit_inst(
        &mut self,
        inst: &Inst,
        block: Block,
        index: usize,
        add: &mut impl FnMut(Inst),
    ) -> Option<()> {
        let bank = self.bank;
        let operands = inst.operands().iter().filter(|operand| operand.class().bank() == bank);
        let operands = operands.filter_map(|&operand| Some((operand.value()?, operand)));
        let defs = inst.defs().iter().filter(|def| def.class().bank() == bank);
        let defs = defs.filter_map(|&def| Some((def.value()?, def)));

        for (value, operand) in operands.clone() {
            if !self.working_set.contains(value) {
                self.working_set.make_room(operand.class().footprint(), inst.operands())?;
                add(self.reload(value, operand.class()));
            }
            self.working_set.insert(self.resident(value, operand.class(), block, index + 1));
        }
        let is_copied = |it: &Operand| it.is_tied() && !(it.is_kill() && it.class().bank() == bank);
        if let Some((_, def)) =
            defs.clone().next().filter(|_| inst.operands().iter().any(is_copied))
        {
            self.working_set.make_room(def.class().footprint(), inst.operands())?;
        }

        let written = defs.clone().map(|(_, def)| def.class().footprint()).sum();
        if inst.has_early_clobber(bank) {
            self.working_set.make_room(written, inst.operands())?;
        }
        operands
            .filter(|(_, it)| it.is_kill())
            .for_each(|(value, _)| self.working_set.remove(value));
        self.working_set.make_room(written, &[])?;
        for (value, def) in defs.filter(|(_, def)| !def.is_dead()) {
            self.working_set.insert(self.resident(value, def.class(), block, index + 1));
        }
        Some(())
    }

    /// Adds coupling code: makes each edge into `block` leave in registers what the block expects.
    fn add_coupling_code(
        &mut self,
        function: &mut Function,
        block: Block,
    ) -> Result<(), OversizedInst> {
        let predecessors = function[block].predecessors(self.graph).to_vec();
        if predecessors.len() < 2 {
            return Ok(());
        }
        let expected = std::mem::take(&mut self.at_start[block]);
        let count = function[block].phis().len();
        let is_spilled = |phi: &mut Inst| {
            let def = phi.defs()[0];
            self.is_in_bank(def.class())
                && def.value().is_some_and(|it| expected.binary_search(&it).is_err())
        };
        let spilled_phis: Vec<_> =
            function[block].insts_mut().extract_if(..count, is_spilled).collect();

        for (pred_index, pred) in predecessors.into_iter().enumerate() {
            let operands =
                function[block].phis().iter().filter(|it| self.is_in_bank(it.defs()[0].class()));
            let mut needed: Vec<_> =
                operands.filter_map(|phi| phi.operands()[pred_index].value()).collect();
            needed.extend(expected.iter().filter(|&&it| self.liveness.is_live_in(block, it)));
            needed.sort_unstable();

            self.working_set.clear();
            for value in std::mem::take(&mut self.at_end[pred]) {
                let next_use =
                    u32::from(!spilled_phis.is_empty() && needed.binary_search(&value).is_err());
                self.working_set.insert(Resident { value, class: function.class(value), next_use });
            }
            let mut code = Vec::new();
            self.copy_to_spilled_phis(&spilled_phis, pred_index, &mut code)?;
            needed.dedup();
            needed.retain(|&value| !self.working_set.contains(value));
            code.extend(needed.into_iter().map(|value| self.reload(value, function.class(value))));
            let index = function[pred].exit_index(self.graph);
            function[pred].insts_mut().splice(index..index, code);
        }
        Ok(())
    }

    /// Appends the copies that give `phis` their operands for predecessor number `pred_index`.
    fn copy_to_spilled_phis(
        &mut self,
        phis: &[Inst],
        pred_index: usize,
        code: &mut Vec<Inst>,
    ) -> Result<(), OversizedInst> {
        let mut copies: Vec<_> =
            phis.iter().map(|phi| (phi, phi.defs()[0], phi.operands()[pred_index])).collect();
        copies.retain(|(_, def, operand)| !def.is_dead() && def.value() != operand.value());
        let is_missing = |working_set: &WorkingSet, it: &Value| !working_set.contains(*it);
        // Operands that are in registers go first, before they are evicted.
        copies.sort_by_key(|(.., it)| {
            it.value().is_some_and(|it| is_missing(&self.working_set, &it))
        });
        for (phi, def, operand) in copies {
            let fits = self.working_set.make_room(def.class().footprint(), &[operand]);
            fits.ok_or_else(|| Box::new(phi.clone()))?;
            if let Some(value) = operand.value().filter(|it| is_missing(&self.working_set, it)) {
                code.push(self.reload(value, operand.class()));
            }
            code.push(Inst::new(Pseudo::Copy, &[def], &[operand]));
        }
        Ok(())
    }

    fn reload(&mut self, value: Value, class: RegClass) -> Inst {
        self.remat[value].as_deref().cloned().unwrap_or_else(|| {
            self.reloaded.insert(value);
            Inst::new(Pseudo::Reload, &[Def::new(value, class)], &[])
        })
    }

    fn resident(&self, value: Value, class: RegClass, block: Block, index: usize) -> Resident {
        let bonus = if self.remat[value].is_some() { REMAT_BONUS } else { 0 };
        Resident { value, class, next_use: self.uses.next(value, block, index) + bonus }
    }

    fn is_in_bank(&self, class: RegClass) -> bool {
        class.bank() == self.bank
    }
}

/// The value that `inst` can rematerialize, as it reads only constants. A move becomes a copy,
/// which leaves no trace if every use ends up with a def of its own.
fn rematerializable_value(inst: &mut Inst) -> Option<Value> {
    let &[def] = inst.defs() else { return None };
    let is_constant = |operand: &Operand| operand.bits().is_some() || operand.is_undefined();
    if def.is_fixed() || inst.detail() != Detail::None || !inst.operands().iter().all(is_constant) {
        return None;
    }
    match inst.op() {
        Op::Hardware(Opcode::s_mov_b32 | Opcode::v_mov_b32) => inst.set_op(Pseudo::Copy),
        Op::Hardware(Opcode::s_mov_b64) | Op::Pseudo(Pseudo::Copy | Pseudo::Collect) => {}
        _ => return None,
    }
    def.value()
}
