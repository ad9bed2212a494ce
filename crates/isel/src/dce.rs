//! Dead code elimination: removes the instructions whose results nothing reads.
//!
//! Selection leaves these behind whenever it folds one instruction into the next. `hir` has no
//! dead phis, so one pass from the end is enough.

use lanefold_cfg::Function;
use lanefold_entity::BitSet;
use lanefold_ir::{Inst, Pseudo};

pub(crate) fn run(function: &mut Function) {
    let mut used = BitSet::with_len(function.value_count());
    for block in function.blocks() {
        for value in function[block].phis().iter().flat_map(Inst::used_values) {
            used.insert(value);
        }
    }
    let mut keep = Vec::new();
    for block in function.blocks().rev() {
        let insts = function[block].insts_mut();
        let mut scc_is_live = false;
        for inst in insts.iter_mut().rev() {
            let is_live = !inst.is_removable()
                || inst.defined_values().any(|value| used.contains(value))
                || scc_is_live && inst.writes_scc();
            keep.push(is_live);
            if !is_live {
                continue;
            }
            scc_is_live = inst.reads_scc() || scc_is_live && !inst.writes_scc();
            for value in inst.used_values() {
                used.insert(value);
            }
            if inst.is(Pseudo::Start) {
                for index in (0..inst.defs().len()).rev() {
                    if !inst.defs()[index].value().is_some_and(|value| used.contains(value)) {
                        inst.remove_def(index);
                    }
                }
            }
        }
        insts.retain(|_| keep.pop() == Some(true));
    }
}
