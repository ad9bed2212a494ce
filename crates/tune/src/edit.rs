//! Changes to a block's list of instructions.

use lanefold_ir::Inst;

/// Takes out the instructions at some positions, which rise.
pub(crate) fn remove_all(insts: &mut Vec<Inst>, mut positions: &[usize]) {
    if positions.is_empty() {
        return;
    }
    let mut position = 0;
    insts.retain(|_| {
        let rest = positions.strip_prefix(&[position]);
        (position, positions) = (position + 1, rest.unwrap_or(positions));
        rest.is_none()
    });
}

/// Puts the item at `order[i]` at index `i`, one cycle of the permutation at a time.
pub(crate) fn permute<T>(items: &mut [T], order: &mut [u32]) {
    for start in 0..items.len() {
        let mut index = start;
        loop {
            let source = std::mem::replace(&mut order[index], index as u32) as usize;
            if source == start {
                break;
            }
            items.swap(index, source);
            index = source;
        }
    }
}
