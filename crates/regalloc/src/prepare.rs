//! Brings a function into the shape that the spiller and the assigner expect.
//!
//! Afterwards every phi stands in a merge block and has operands of its own bank, no value is
//! defined in m0, and each def that must not overlap an operand is marked early clobber.

use lanefold_cfg::{BlockData, Function, Graph};
use lanefold_ir::{Def, Inst, Pseudo, Reg};
use lanefold_isa::{Feature, Isa};

use crate::constraints::{needs_early_clobber, padding_vgprs};

/// The VGPRs that a function may need beyond those of its values.
#[derive(Clone, Copy)]
pub(crate) struct Waste {
    /// How many unused ones must follow those that it uses.
    pub(crate) padding: u32,
    /// Its aligned tuples of an odd size, each of which may leave a gap.
    pub(crate) odd_tuples: u32,
}

pub(crate) fn run(function: &mut Function) -> Waste {
    // A scalar operand is read under the predecessor's exec, where it must still be live.
    lanefold_cfg::isolate_phis(function, |phi, operand| {
        operand.class().bank() != phi.defs()[0].class().bank()
    });
    let isa = Isa::new(function.target(), function.wave());
    let (mut padding, mut copies) = (0, Vec::new());
    for block in function.blocks() {
        let block = &mut function[block];
        if block.phis().iter().any(|phi| phi.operands().len() == 1) {
            lower_single_operand_phis(block);
        }
        for (index, inst) in block.insts_mut().iter_mut().enumerate() {
            padding = padding.max(padding_vgprs(isa, inst));
            let needs_constraint = |&def: &Def| {
                def.is_fixed() && def.value().is_some() || needs_early_clobber(isa, inst, def)
            };
            if inst.defs().iter().any(needs_constraint) {
                constrain_defs(isa, inst, |copy| copies.push((index + 1, copy)));
            }
        }
        if !copies.is_empty() {
            block.insert_all(copies.drain(..));
        }
    }
    Waste { padding, odd_tuples: count_odd_tuples(function) }
}

fn count_odd_tuples(function: &Function) -> u32 {
    if !function.target().has(Feature::AlignedTuples) {
        return 0;
    }
    let classes = function.insts().flat_map(Inst::defs).map(|def| def.class());
    classes.filter(|it| !it.is_scalar() && it.registers() > 1 && it.registers() % 2 == 1).count()
        as u32
}

/// Marks the early-clobber defs of `inst`, and has a value in m0 copied out by what `add_after` is
/// given.
fn constrain_defs(isa: Isa, inst: &mut Inst, mut add_after: impl FnMut(Inst)) {
    for def_index in 0..inst.defs().len() {
        let def = inst.defs()[def_index];
        let Some(value) = def.value() else { continue };
        if def.reg() == Some(Reg::M0) {
            let m0 = Def::register(Reg::M0, def.class());
            inst.defs_mut()[def_index] = m0;
            add_after(Inst::new(Pseudo::Copy, &[Def::new(value, def.class())], &[m0.operand()]));
        } else if needs_early_clobber(isa, inst, def) {
            inst.defs_mut()[def_index] = def.early_clobber();
        }
    }
}

/// Turns the phis that have one operand into copies.
fn lower_single_operand_phis(block: &mut BlockData) {
    let count = block.phis().len();
    let single = block.insts_mut().extract_if(..count, |phi| phi.operands().len() == 1);
    let mut single: Vec<_> = single.collect();
    // The others may read the exec that the block was entered with.
    single.sort_by_key(Inst::writes_exec);
    let (linear, logical) = (block.phis().len(), block.logical_range().start);
    let mut copies: Vec<_> = single.into_iter().map(|phi| (Graph::of_phi(&phi), phi)).collect();
    copies.sort_by_key(|&(graph, _)| graph == Graph::Logical);
    block.insert_all(copies.into_iter().map(|(graph, mut copy)| {
        copy.set_op(Pseudo::Copy);
        (if graph == Graph::Linear { linear } else { logical }, copy)
    }));
}
