//! Branch relaxation: long branches through trampolines.
//!
//! A branch reaches 128 KiB either way. In longer code, a branch that is out of range goes along a
//! chain of trampolines. Each is one `s_branch`, and they stand together in pools that
//! straight-line code jumps over. Unlike arithmetic on the program counter, this needs no register
//! and keeps SCC.
//!
//! ```text
//!     s_cbranch_scc0 trampoline
//!     ...
//!     s_branch after_pool
//! trampoline:
//!     s_branch far
//! after_pool:
//! ```

use std::collections::BTreeMap;

use lanefold_isa::{EncodeError, Instruction, Isa, Opcode, Unit};

use crate::stream::{Accesses, InstFlags, Item, Label, Prefix, Stream};

/// The words between pools. Half a branch's range leaves room for the pools themselves.
const SPACING: u32 = 1 << 14;

struct TrampolinePool {
    /// The item in front of which it lies.
    position: usize,
    /// For each item that a chain across it leads to, the label of its trampoline and of the next.
    trampolines: BTreeMap<usize, (Label, Label)>,
}

/// Adds pools to a stream whose items start at the words `starts`, and sends far branches there.
pub(crate) fn relax(stream: &mut Stream, starts: &[u32], isa: Isa) -> Result<(), EncodeError> {
    let mut pools = choose_sites(stream, starts);
    let old_labels: Vec<Label> = stream.labels.keys().collect();
    for index in 0..stream.items.len() {
        let Some(label) = stream.items[index].target else { continue };
        let destination = stream.position(label);
        if starts[index].abs_diff(starts[destination]) > SPACING {
            stream.items[index].target = Some(chain(stream, &mut pools, index, label));
        }
    }

    let first_word = stream.words.len() as u32;
    stream.words.extend_from_slice(&isa.encode(&Instruction::new(Opcode::s_branch).arg(0))?);
    pools.retain(|pool| !pool.trampolines.is_empty());
    insert(stream, pools, &old_labels, first_word);
    Ok(())
}

/// Moves the items apart, from the last to the first, and fills the gaps with the pools' branches.
fn insert(stream: &mut Stream, pools: Vec<TrampolinePool>, old_labels: &[Label], first_word: u32) {
    let mut shifts = vec![0];
    for pool in &pools {
        shifts.push(shifts[shifts.len() - 1] + 1 + pool.trampolines.len());
    }
    for &label in old_labels {
        let position = stream.position(label);
        let passed = pools.partition_point(|pool| pool.position <= position);
        stream.labels[label] += shifts[passed] as u32;
    }

    let (mut end, added) = (stream.items.len(), shifts[pools.len()]);
    stream.items.iter_mut().for_each(|item| item.prefix = Prefix::NONE);
    stream.items.reserve_exact(added);
    stream.items.resize(end + added, stream.items[0]);
    for (TrampolinePool { position, trampolines }, shift) in pools.into_iter().zip(shifts).rev() {
        let (neighbour, start) = (stream.items[position], position + shift);
        let (after_pool, past) = (stream.new_label(), start + 1 + trampolines.len());
        stream.items.copy_within(position..end, past);
        stream.labels[after_pool] = past as u32;
        stream.items[start] = jump(&neighbour, first_word, after_pool);
        for (index, (trampoline, next)) in (start + 1..).zip(trampolines.into_values()) {
            stream.labels[trampoline] = index as u32;
            stream.items[index] = jump(&neighbour, first_word, next);
        }
        end = position;
    }
}

fn choose_sites(stream: &Stream, starts: &[u32]) -> Vec<TrampolinePool> {
    let mut pools = Vec::new();
    let mut last = 0;
    for (position, previous) in (1..stream.items.len()).zip(&stream.items) {
        // What follows an export may belong to the workaround for `ExportPriority`.
        let is_bundled =
            previous.flags.contains(InstFlags::BUNDLED_WITH_NEXT) || previous.unit == Unit::Export;
        if starts[position] - last >= SPACING && !is_bundled {
            pools.push(TrampolinePool { position, trampolines: BTreeMap::new() });
            last = starts[position];
        }
    }
    pools
}

/// The first trampoline on the way from the item `from` to `label`. Branches to one item share
/// trampolines.
fn chain(stream: &mut Stream, pools: &mut [TrampolinePool], from: usize, label: Label) -> Label {
    let destination = stream.position(label);
    let [before_start, before_destination] =
        [from, destination].map(|item| pools.partition_point(|pool| pool.position <= item));
    let add_trampoline = |next: Label, pool: &mut TrampolinePool| {
        pool.trampolines.entry(destination).or_insert_with(|| (stream.new_label(), next)).0
    };
    if from < destination {
        pools[before_start..before_destination].iter_mut().rev().fold(label, add_trampoline)
    } else {
        pools[before_destination..before_start].iter_mut().fold(label, add_trampoline)
    }
}

fn jump(neighbour: &Item, first_word: u32, target: Label) -> Item {
    Item {
        opcode: Opcode::s_branch,
        unit: Unit::Branch,
        flags: InstFlags::empty(),
        accesses: Accesses::empty(),
        awaits: Accesses::empty(),
        target: Some(target),
        origin: neighbour.origin,
        prefix: Prefix::NONE,
        first_word,
        first_register: 0,
        word_count: 1,
        write_count: 0,
        read_count: 0,
    }
}
