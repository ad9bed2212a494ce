//! Removes the exec writes, branches and blocks that turn out to do nothing.
//!
//! Exec masks are made by simple rules, and every join has blocks of its own for copies that are
//! seldom needed. One sweep from the last block to the first undoes the waste, because each step
//! only needs the blocks after it to be done: edges are threaded past blocks that became empty, a
//! branch with one target becomes a jump, and so the exec write that fed it dies in turn.
//!
//! ```text
//! b2: exec = s_andn2_b64 s[0:1], exec     b5: exec = s_mov_b64 s[0:1]
//!     p_skip exec -> b3 b4
//! b3: p_jump -> b5
//! b4: p_jump -> b5
//! b5: exec = s_mov_b64 s[0:1]
//! ```

mod fuse;
mod layout;
mod live;
mod mirror;
mod skip;

use lanefold_cfg::{Block, Function, Graph};
use lanefold_entity::SideTable;
use lanefold_ir::{Inst, Pseudo};
use lanefold_isa::{Opcode, Unit};

use self::layout::Targets;
use self::live::Scalars;
use crate::struck::{close_up, is_struck, strike};

pub(crate) fn run(function: &mut Function) {
    mirror::drop_redundant_writes(function);
    let mut live_in = live::at_loop_headers(function);
    let mut targets = SideTable::<Block, Targets>::with_len(function.block_count());
    for block in function.blocks().rev() {
        targets[block] = thread(function, block, &targets);
        let live_out = targets[block].iter().fold(Scalars::NONE, |live, &to| live | live_in[to]);
        live_in[block] = sweep(function, block, live_out);
    }
    layout::compact(function, &targets);
    fuse::run(function);
}

/// Finds where `block` really leads, and turns its branch into a jump if that is one place.
fn thread(function: &mut Function, block: Block, targets: &SideTable<Block, Targets>) -> Targets {
    // Back edges are threaded before their header is done, so that must stay, even if empty.
    let past_empty = |&to: &Block| match (function[to].insts(), &targets[to][..]) {
        ([_], &[next]) if to > block && !is_header(function, to) => next,
        _ => to,
    };
    let mut own: Targets =
        function[block].successors(Graph::Linear).iter().map(past_empty).collect();
    if let [first, second] = own[..]
        && (first == second || skip::is_needless(function, block, [first, second], targets))
    {
        own.truncate(1);
        let branch = function[block].insts_mut().last_mut().expect("a block has a terminator");
        *branch = Inst::new(Pseudo::Jump, &[], &[]);
    }
    own
}

fn is_header(function: &Function, block: Block) -> bool {
    function[block].predecessors(Graph::Linear).iter().any(|&from| from >= block)
}

/// Drops dead scalar instructions from the end of `block` up, and returns what is live in.
fn sweep(function: &mut Function, block: Block, mut live: Scalars) -> Scalars {
    let insts = function[block].insts_mut();
    for inst in insts.iter_mut().rev().filter(|inst| !is_struck(inst)) {
        if is_dead(inst, live) {
            strike(inst);
        } else {
            live = live.before(inst);
        }
    }
    close_up(insts);
    live
}

/// Whether all that `inst` does is to write scalar registers that are not `live`.
#[inline]
fn is_dead(inst: &Inst, live: Scalars) -> bool {
    let is_alu = |opcode: Opcode| matches!(opcode.unit(), Unit::ScalarAlu | Unit::VectorAlu);
    inst.defs().iter().all(|def| def.class().is_scalar()) && inst.opcode().is_some_and(is_alu) && {
        let written = Scalars::written_by(inst);
        written != Scalars::NONE && !written.meets(live)
    }
}
