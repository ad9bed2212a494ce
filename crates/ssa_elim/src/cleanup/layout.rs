//! Removes unreachable blocks, merges straight-line ones, and rebuilds the linear CFG.

use lanefold_cfg::{Block, Function, Graph};
use lanefold_entity::SideTable;
use smallvec::SmallVec;

/// A block's branch targets: its linear successors, after jump threading.
pub(super) type Successors = SmallVec<[Block; 2]>;

/// Keeps the blocks that `targets` reaches, in their order. A block whose only predecessor is the
/// block before, which jumps to it, becomes part of that.
pub(super) fn merge_blocks(function: &mut Function, targets: &SideTable<Block, Successors>) {
    let mut pred_count = SideTable::<Block, u32>::with_len(function.block_count());
    let mut reached = Vec::new();
    for block in function.blocks() {
        if block == Function::ENTRY || pred_count[block] > 0 {
            targets[block].iter().for_each(|&to| pred_count[to] += 1);
            reached.push(block);
        }
    }

    let is_kept = |to: &Block| reached.binary_search(to).is_ok();
    debug_assert!(
        reached.iter().all(|&it| targets[it].iter().all(is_kept)),
        "a loop lost its header"
    );

    let mut renamed = SideTable::filled(Function::ENTRY, function.block_count());
    let mut old_blocks: Vec<_> = function.take_blocks().collect();
    // For each new block, the last of the old ones in it.
    let mut ends: Vec<Block> = Vec::new();
    for old in reached {
        let data = &mut old_blocks[old.index()];
        match ends.last_mut() {
            Some(end) if targets[*end][..] == [old] && pred_count[old] == 1 => {
                let insts = function[renamed[*end]].insts_mut();
                insts.pop();
                insts.append(data.insts_mut());
                renamed[old] = renamed[std::mem::replace(end, old)];
            }
            _ => {
                let new = function.new_block();
                function[new].set_kind(data.kind());
                *function[new].insts_mut() = std::mem::take(data.insts_mut());
                renamed[old] = new;
                ends.push(old);
            }
        }
    }
    for (from, end) in function.blocks().zip(ends) {
        targets[end].iter().for_each(|&to| function.add_edge(Graph::Linear, from, renamed[to]));
    }
}
