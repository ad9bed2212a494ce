//! Judges code without running it.
//!
//! The walk follows both successors of every branch, with all lanes enabled. Paths are too many to
//! take each, so it ends one when it comes to two branches in a row, with their outcomes, that an
//! earlier path has been through. Hazards are short, and seldom span more.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use lanefold_isa::Opcode;

use super::info::{Flags, InstructionInfo};
use super::{Judge, Rules};
use crate::fault::Violation;

/// A violation, and the word of the text at which its instruction starts.
pub(crate) type Failure = (Violation, usize);

/// The instructions that the entry can reach, by their first words, each with the words that can
/// follow it.
type Graph = BTreeMap<usize, (Arc<InstructionInfo>, Vec<usize>)>;

/// A branch, and where it went.
type Edge = (usize, usize);

pub(crate) fn walk(rules: &Rules, text: &[u32], entry: usize) -> Result<(), Failure> {
    let graph = decode(rules, text, entry)?;
    let mut taken: HashSet<[Edge; 2]> = HashSet::new();
    let mut paths = vec![(Judge::new(rules), (entry, entry))];
    while let Some((mut judge, edge)) = paths.pop() {
        let mut word = edge.1;
        let successors = loop {
            let (info, successors) = &graph[&word];
            judge.observe_in_all_lanes(rules, info).map_err(|violation| (violation, word))?;
            match successors[..] {
                [next] if next > word => word = next,
                _ => break successors,
            }
        };
        let fresh = successors.iter().filter(|&&next| taken.insert([edge, (word, next)]));
        paths.extend(fresh.map(|&next| (judge.clone(), (word, next))));
    }
    Ok(())
}

fn decode(rules: &Rules, text: &[u32], entry: usize) -> Result<Graph, Failure> {
    let (mut graph, mut pending) = (Graph::new(), vec![entry]);
    while let Some(word) = pending.pop() {
        if graph.contains_key(&word) {
            continue;
        }
        let (_, info, words) = rules.decode(text, word).map_err(|it| (it, word))?;
        let successors = successors(&info, word + words);
        pending.extend(&successors);
        graph.insert(word, (Arc::new(info), successors));
    }
    Ok(graph)
}

/// Where a jump through registers leads is not known, so a path ends there.
fn successors(it: &InstructionInfo, next: usize) -> Vec<usize> {
    let target = next.wrapping_add_signed((it.number as i16).into());
    match it.opcode {
        Opcode::s_endpgm | Opcode::s_trap | Opcode::s_setpc_b64 | Opcode::s_swappc_b64 => vec![],
        Opcode::s_branch | Opcode::s_call_b64 => vec![target],
        _ if it.is(Flags::BRANCH) && it.name().starts_with("s_cbranch") => vec![next, target],
        _ => vec![next],
    }
}
