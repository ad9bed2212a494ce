//! Dead code elimination (DCE), which turns the draft into a body in program order.
//!
//! An instruction is live if it has side effects or a live user. A construct is live if anything in
//! it is, or one of its phis; it then keeps its condition and its exits live.

use lanefold_entity::BitSet;

use super::draft::Draft;
use crate::ir::*;

pub(super) fn finish(mut draft: Draft) -> Body {
    let live = find_live(&mut draft);
    let mut placed = Vec::with_capacity(live.len());
    for (value, inst) in draft.body.insts.iter().filter(|(value, _)| live[value.index()]) {
        // An `if` stays last in its block, though more may have been hoisted there since.
        let is_last = matches!(inst.op, Op::If(_));
        placed.push((value, draft.places[value].block.index() as u32 * 2 + u32::from(is_last)));
    }
    draft.body.reordered(&placed, draft.dominators.len() * 2)
}

/// Marks the live instructions, and resolves their operands as it goes.
///
/// One backward sweep finds nearly all. What it has passed already goes on a worklist.
fn find_live(draft: &mut Draft) -> Vec<bool> {
    let mut live = vec![false; draft.body.len()];
    let mut live_constructs = BitSet::with_len(draft.constructs.len());
    for &construct in &draft.constructs.live_loops {
        live[draft.constructs[construct].markers[0].index()] = true;
    }
    let mut worklist = Vec::new();
    for cursor in draft.body.values().rev() {
        live[cursor.index()] |= draft.body[cursor].op.has_side_effects();
        let mut next = live[cursor.index()].then_some(cursor);
        while let Some(value) = next {
            let mut mark = |found: Value| {
                if !std::mem::replace(&mut live[found.index()], true) && found > cursor {
                    worklist.push(found);
                }
            };
            for position in draft.body[value].operand_range() {
                let arg = draft.resolve(draft.body.operands[position]);
                draft.body.operands[position] = arg;
                mark(arg);
            }
            let mut around = draft.places[value].construct;
            while let Some(construct) = around.filter(|&found| live_constructs.insert(found)) {
                draft.constructs[construct].markers.iter().copied().for_each(&mut mark);
                around = draft.constructs[construct].parent;
            }
            next = worklist.pop();
        }
    }
    live
}
