//! Lowering to hardware instructions: copies become moves, and only registers remain of values.

use lanefold_cfg::{Block, Function};
use lanefold_entity::SideTable;
use lanefold_ir::{Def, Inst, Operand, Pseudo, Reg, RegClass};
use lanefold_isa::{Isa, Opcode};

use crate::dead::DeadInsts;
use crate::parallel_copy::Sequencer;
use crate::{accumulators, copy_propagation};

/// Lowers `function`, and returns the instructions that leave no code: phis, logical markers and
/// copies that move nothing.
pub(crate) fn run(function: &mut Function) -> SideTable<Block, DeadInsts> {
    let mut dead = SideTable::<Block, DeadInsts>::with_len(function.block_count());
    let isa = Isa::new(function.target(), function.wave());
    let mut sequencer = Sequencer::new(isa, &function.resources());
    let (mut moves, mut added) = (Vec::new(), Vec::new());
    for block in function.blocks() {
        let insts = function[block].insts_mut();
        let mut scc = SccLookahead::default();
        for index in 0..insts.len() {
            let (inst, later) = insts[index..].split_first_mut().expect("the index is in range");
            match inst.pseudo() {
                Some(
                    Pseudo::LogicalStart | Pseudo::LogicalEnd | Pseudo::Phi | Pseudo::LinearPhi,
                ) => {}
                Some(_) if inst.is_copy() => {
                    if copy_propagation::run(inst, later, isa.target()) {
                        // Moves between ordinary VGPRs never touch SCC.
                        let is_linear = inst.defs().iter().any(|def| def.class().is_linear());
                        sequencer.lower(inst, is_linear && scc.is_read(later), &mut moves);
                    }
                }
                Some(_) if is_sgpr_spill_to_memory(inst) => {
                    inst.forget_values();
                    lower_sgpr_spill_to_memory(inst, isa, &mut sequencer, &mut moves);
                }
                Some(Pseudo::Spill | Pseudo::Reload) if accumulators::are_in(inst) => {
                    inst.forget_values();
                    accumulators::lower_spill(inst, &mut sequencer, &mut moves);
                }
                _ => {
                    inst.forget_values();
                    continue;
                }
            }
            match moves.pop() {
                Some(last) => *inst = last,
                // It will stand behind all the moves that are added ahead of it.
                None => dead[block].mark(index + added.len()),
            }
            if !moves.is_empty() {
                added.extend(moves.drain(..).map(|it| (index, it)));
            }
        }
        if !added.is_empty() {
            function[block].insert_all(added.drain(..));
        }
    }
    sequencer.count_scratch_registers(function.resources_mut());
    dead
}

/// The next instruction of a block that touches SCC, remembered until the walk has passed it.
#[derive(Default)]
struct SccLookahead {
    /// How many instructions are left from it on, and whether it reads SCC.
    found: Option<(usize, bool)>,
}

impl SccLookahead {
    /// Whether `rest`, the remainder of the block, reads SCC before it writes it.
    fn is_read(&mut self, rest: &[Inst]) -> bool {
        self.found.take_if(|(left, _)| *left > rest.len());
        let search = || {
            let next = rest.iter().position(|inst| inst.reads_scc() || inst.writes_scc());
            next.map_or((0, false), |index| (rest.len() - index, rest[index].reads_scc()))
        };
        self.found.get_or_insert_with(search).1
    }
}

/// Whether `inst` spills or reloads a scalar through a staging VGPR to scratch memory. Its address
/// then has three operands: the VGPR, the lane and the scratch offset.
fn is_sgpr_spill_to_memory(inst: &Inst) -> bool {
    match inst.pseudo() {
        Some(Pseudo::Spill) => inst.operands().len() == 4,
        Some(Pseudo::Reload) => inst.operands().len() == 3,
        _ => false,
    }
}

/// Passes a scalar through its staging VGPR, which moves to or from scratch with all lanes on.
fn lower_sgpr_spill_to_memory(
    inst: &Inst,
    isa: Isa,
    sequencer: &mut Sequencer,
    out: &mut Vec<Inst>,
) {
    let mut lane_access = inst.clone();
    let offset = lane_access.remove_operand(inst.operands().len() - 1);
    let staging = lane_access.operands()[lane_access.operands().len() - 2].reg();
    let staging = Def::register(staging.expect("lanes are named by a register"), RegClass::V1);
    let halves = isa.wave().mask_dwords();
    let saved = sequencer.take_scratch_sgprs(halves);
    let copy =
        |to: Reg, from| Inst::new(Opcode::s_mov_b32, &[Def::register(to, RegClass::S1)], &[from]);
    let read = |reg| Operand::register(reg, RegClass::S1);

    for half in 0..halves {
        out.push(copy(saved.plus(half), read(Reg::EXEC.plus(half))));
        out.push(copy(Reg::EXEC.plus(half), Operand::constant(u32::MAX)));
    }
    if inst.is(Pseudo::Spill) {
        out.extend([lane_access, Inst::new(Pseudo::Spill, &[], &[staging.operand(), offset])]);
    } else {
        out.extend([Inst::new(Pseudo::Reload, &[staging], &[offset]), lane_access]);
    }
    out.extend((0..halves).map(|half| copy(Reg::EXEC.plus(half), read(saved.plus(half)))));
}
