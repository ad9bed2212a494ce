//! Forward dataflow analysis over the stream, iterated to a fixed point across back edges.
//!
//! The walk goes through the stream in order. A branch leaves a copy of the state at its target, to
//! be joined in when the walk arrives. If a back edge changes the state at its target, the walk
//! returns there at once. States at targets only grow, and are finite, so this ends; and since an
//! inner loop has converged before its outer loop is tried again, most code is seen once or twice.

use crate::stream::{InstFlags, Stream};

/// What an analysis knows at one point.
pub(crate) trait State: Clone + Default {
    /// Joins in the state of another path, and says whether this one changed.
    fn join(&mut self, other: &Self) -> bool;
}

/// Calls `visit` for each item, perhaps repeatedly. Its last call for an item has the state that
/// covers all paths to it.
pub(crate) fn solve<S: State>(
    stream: &mut Stream,
    mut visit: impl FnMut(&mut S, &mut Stream, usize),
) {
    let is_target = |index: &usize| stream.items[*index].flags.contains(InstFlags::BRANCH_TARGET);
    let targets: Vec<usize> = (0..stream.items.len()).filter(is_target).collect();
    let mut entry_states = vec![S::default(); targets.len()];
    let slot = |position: usize| targets.partition_point(|&target| target < position);

    let mut state = S::default();
    let mut index = 0;
    while let Some(item) = stream.items.get(index) {
        let (target, falls_through) = (item.target, item.falls_through());
        if item.flags.contains(InstFlags::BRANCH_TARGET) {
            let entry_state = &mut entry_states[slot(index)];
            entry_state.join(&state);
            state.clone_from(entry_state);
        }
        visit(&mut state, stream, index);
        index += 1;

        let position = target.map(|label| stream.position(label));
        let changed = position.filter(|&position| entry_states[slot(position)].join(&state));
        if let Some(header) = changed.filter(|&position| position < index) {
            index = header;
            state = S::default();
        } else if !falls_through {
            state = S::default();
        }
    }
}

/// Adds `new` to `list` unless an entry `subsumes` it, and says whether it did. Entries that it
/// subsumes are dropped.
pub(crate) fn insert_unless_subsumed<T: Copy>(
    list: &mut Vec<T>,
    new: T,
    subsumes: impl Fn(&T, &T) -> bool,
) -> bool {
    let is_new = !list.iter().any(|old| subsumes(old, &new));
    if is_new {
        list.retain(|old| !subsumes(&new, old));
        list.push(new);
    }
    is_new
}

/// Inserts each of `others` likewise, and says whether `list` changed.
pub(crate) fn insert_all<T: Copy>(
    list: &mut Vec<T>,
    others: &[T],
    subsumes: impl Fn(&T, &T) -> bool,
) -> bool {
    if list.is_empty() {
        list.extend_from_slice(others);
        return !others.is_empty();
    }
    others
        .iter()
        .fold(false, |changed, &other| insert_unless_subsumed(list, other, &subsumes) | changed)
}
