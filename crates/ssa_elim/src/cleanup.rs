//! Jump threading and dead code elimination: removes the exec writes, branches and blocks that turn
//! out to do nothing.
//!
//! Exec masks are made by simple rules, and every merge block has predecessors of its own for
//! copies that are seldom needed. One pass from the last block to the first undoes the waste,
//! because each step only needs the blocks after it to be done: edges are threaded past blocks that
//! became empty, a branch with one target becomes a jump, and so the exec write that fed it dies in
//! turn.
//!
//! ```text
//! b2: exec = s_andn2_b64 s[0:1], exec     b5: exec = s_mov_b64 s[0:1]
//!     p_skip exec -> b3 b4
//! b3: p_jump -> b5
//! b4: p_jump -> b5
//! b5: exec = s_mov_b64 s[0:1]
//! ```

mod exec_copies;
mod layout;
mod liveness;
mod peephole;
mod skip;

use lanefold_cfg::{Block, Function, Graph};
use lanefold_entity::SideTable;
use lanefold_ir::{Inst, Pseudo};
use lanefold_isa::{Opcode, Unit};

use self::layout::Successors;
use self::liveness::SgprSet;
use crate::dead::DeadInsts;

/// Cleans up `function`, and removes the instructions that are already marked `dead`.
pub(crate) fn run(function: &mut Function, mut dead: SideTable<Block, DeadInsts>) {
    exec_copies::mark_redundant(function, &mut dead);
    let mut live_in = liveness::at_loop_headers(function, &dead);
    let mut targets = SideTable::<Block, Successors>::with_len(function.block_count());
    for block in function.blocks().rev() {
        targets[block] = thread_jumps(function, block, &targets);
        let live_out = targets[block].iter().fold(SgprSet::NONE, |live, &to| live | live_in[to]);
        live_in[block] = remove_dead_code(function[block].insts_mut(), &mut dead[block], live_out);
    }
    layout::merge_blocks(function, &targets);
    peephole::run(function);
}

/// Finds where `block` really leads, and turns its branch into a jump if that is one place.
fn thread_jumps(
    function: &mut Function,
    block: Block,
    targets: &SideTable<Block, Successors>,
) -> Successors {
    // Back edges are threaded before their header is done, so that must stay, even if empty.
    let past_empty = |&to: &Block| match (function[to].insts(), &targets[to][..]) {
        ([_], &[next]) if to > block && !function.is_loop_header(to) => next,
        _ => to,
    };
    let mut threaded: Successors =
        function[block].successors(Graph::Linear).iter().map(past_empty).collect();
    if let [first, second] = threaded[..]
        && (first == second || skip::is_removable(function, block, [first, second], targets))
    {
        threaded.truncate(1);
        let branch = function[block].insts_mut().last_mut().expect("a block has a terminator");
        *branch = Inst::new(Pseudo::Jump, &[], &[]);
    }
    threaded
}

/// Removes dead scalar instructions from the end of a block up, and returns what is live in.
fn remove_dead_code(insts: &mut Vec<Inst>, dead: &mut DeadInsts, mut live: SgprSet) -> SgprSet {
    for (index, inst) in insts.iter_mut().enumerate().rev() {
        if dead.contains(index) {
            continue;
        }
        if is_dead(inst, live) {
            dead.mark(index);
        } else {
            live = live.step_backward(inst);
        }
    }
    dead.compact(insts);
    live
}

/// Whether all that `inst` does is to write scalar registers that are not `live`.
#[inline]
fn is_dead(inst: &Inst, live: SgprSet) -> bool {
    let is_alu = |opcode: Opcode| matches!(opcode.unit(), Unit::ScalarAlu | Unit::VectorAlu);
    inst.defs().iter().all(|def| def.class().is_scalar()) && inst.opcode().is_some_and(is_alu) && {
        let written = SgprSet::written_by(inst);
        written != SgprSet::NONE && !written.intersects(live)
    }
}
