//! When a skip branch (`s_cbranch_execz`) is not worth its cost.
//!
//! A vector instruction does nothing with exec empty, so a wave can run through a few of them in
//! less time than a branch takes. Whatever acts even then keeps its branch: exports and messages
//! may hang, scalar loads may have a bad address, lane writes and matrix products ignore exec, and a loop would never
//! end. Vector memory and LDS are harmless, but only a store is cheap: the wave would wait for a
//! load.

use lanefold_cfg::{Block, Function};
use lanefold_entity::SideTable;
use lanefold_ir::{Access, Inst, Pseudo};
use lanefold_isa::Opcode::*;
use lanefold_isa::{LatencyClass, Target, Unit};

use super::layout::Successors;

/// Whether `block` ends in a skip from `skipped` to `bypass` that passes over only cheap, harmless
/// code.
pub(super) fn is_removable(
    function: &Function,
    block: Block,
    [mut skipped, bypass]: [Block; 2],
    targets: &SideTable<Block, Successors>,
) -> bool {
    if !function[block].terminator().is_some_and(|branch| branch.is(Pseudo::Skip)) {
        return false;
    }
    let (mut previous, mut spent) = (block, 0);
    while skipped != bypass {
        let (&[next], Some((_, body))) =
            (&targets[skipped][..], function[skipped].insts().split_last())
        else {
            return false;
        };
        let affordable = body.iter().all(|inst| {
            cycles(function.target(), inst).is_some_and(|cycles| {
                spent += cycles;
                spent <= LatencyClass::Branch.cycles()
            })
        });
        if skipped <= previous || !affordable {
            return false;
        }
        (previous, skipped) = (skipped, next);
    }
    true
}

/// What `inst` costs a wave with exec empty, if it is harmless then.
fn cycles(target: Target, inst: &Inst) -> Option<u32> {
    let opcode = inst.opcode()?;
    let is_harmless = match opcode.unit() {
        _ if matches!(opcode, v_readlane_b32 | v_readfirstlane_b32 | v_writelane_b32) => false,
        _ if opcode.has_side_effects() || opcode.is_matrix_product() => false,
        Unit::ScalarAlu => !inst.defs().is_empty(),
        Unit::VectorAlu => true,
        unit => !unit.is_scalar() && is_store(inst),
    };
    is_harmless.then(|| opcode.latency_class().issue_cycles(target))
}

fn is_store(inst: &Inst) -> bool {
    let access = inst.access();
    inst.defs().is_empty() && access.contains(Access::WRITE) && !access.contains(Access::VOLATILE)
}
