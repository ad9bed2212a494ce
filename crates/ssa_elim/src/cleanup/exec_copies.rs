//! Removes redundant copies between exec and a register that already has the same mask.
//!
//! ```text
//! exec = s_mov_b64 s[0:1]                           exec = s_mov_b64 s[0:1]
//! s[0:1], scc, exec = s_and_saveexec_b64 vcc, exec  exec, scc = s_and_b64 vcc, exec
//! ```

use lanefold_cfg::{Block, Function, Graph};
use lanefold_entity::SideTable;
use lanefold_ir::{Inst, MaskOp, Reg};
use lanefold_isa::Opcode;

use super::liveness::SgprSet;
use crate::dead::DeadInsts;

pub(super) fn mark_redundant(function: &mut Function, dead: &mut SideTable<Block, DeadInsts>) {
    let [mov, and, and_save] =
        [MaskOp::Move, MaskOp::And, MaskOp::AndSaveExec].map(|op| function.mask_opcode(op));
    // The registers that equal exec at the end of each block. Nothing is known on a back edge.
    let mut at_end = SideTable::<Block, SgprSet>::with_len(function.block_count());
    for block in function.blocks() {
        let incoming = function[block].predecessors(Graph::Linear).iter().map(|&from| at_end[from]);
        let mut equal_to_exec = incoming.reduce(SgprSet::intersection).unwrap_or_default();
        let dead = &mut dead[block];
        for (index, inst) in function[block].insts_mut().iter_mut().enumerate() {
            if is_lane_mask_move(inst, mov) {
                if track_move(&mut equal_to_exec, inst) {
                    dead.mark(index);
                }
            } else if equal_to_exec != SgprSet::NONE && !dead.contains(index) {
                if inst.opcode() == Some(and_save)
                    && equal_to_exec.contains(SgprSet::of(inst.defs()[0].reg_range()))
                {
                    inst.set_op(and);
                    inst.remove_def(0);
                    inst.defs_mut().reverse();
                }
                let written = SgprSet::written_by(inst);
                equal_to_exec = if written.intersects(SgprSet::EXEC) {
                    SgprSet::NONE
                } else {
                    equal_to_exec.without(written)
                };
            }
        }
        at_end[block] = equal_to_exec;
    }
}

#[inline]
fn is_lane_mask_move(inst: &Inst, mov: Opcode) -> bool {
    inst.opcode() == Some(mov)
        && ![inst.defs()[0].reg(), inst.operands()[0].reg()].contains(&Some(Reg::EXEC_HI))
}

/// Updates the registers that equal exec for the move `inst`, and returns whether it is redundant.
fn track_move(equal_to_exec: &mut SgprSet, inst: &Inst) -> bool {
    let (to, from) =
        (SgprSet::of(inst.defs()[0].reg_range()), SgprSet::of(inst.operands()[0].reg_range()));
    let masks = *equal_to_exec | SgprSet::EXEC;
    *equal_to_exec = match (masks.contains(to), masks.contains(from)) {
        (true, true) => return true,
        (false, true) => *equal_to_exec | to,
        _ if inst.writes_exec() => from,
        _ => equal_to_exec.without(to),
    };
    false
}
