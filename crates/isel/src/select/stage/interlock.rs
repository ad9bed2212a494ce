//! Fragment interlock, by primitive-ordered pixel shading (POPS).
//!
//! From GFX11 a wave waits with one instruction, and its last export lets the next one in. Before, it
//! names its packer and polls the id of the wave that is leaving, and it sends a message when it has
//! left itself. Either way the critical section lasts until the shader's exports.

use lanefold_hir::Alu;
use lanefold_ir::{Inst, Operand, Reg, RegClass, Storage};
use lanefold_isa::Opcode::*;
use lanefold_isa::{Feature, HwReg, Message};

use crate::builder::{Builder, bitfield, int};
use crate::select::clock::immediate;
use crate::select::memory::barrier;

/// The fields of the collision SGPR: the wave's own id, the newest that it overlaps, and its packer.
/// The top bit says whether it overlaps any.
const ID_BITS: u32 = 10;
const OVERLAPPED_SHIFT: u32 = 16;
const PACKER_SHIFT: u32 = 28;

/// How long to sleep between polls, in units of 64 cycles.
const SLEEP: u32 = 3;

/// Waits for the waves that this one overlaps. Before GFX11, `collision` tells which those are.
pub(super) fn begin(bld: &mut Builder, collision: Operand) {
    if bld.has(Feature::OrderedByExport) {
        // The bit that asks for this event is clear on GFX11, and another is set on GFX12.
        let export_ready = if bld.has(Feature::SplitCounters) { 0b10 } else { 0 };
        return bld.push(Inst::new(s_wait_event, &[], &[Operand::constant(export_ready)]));
    }
    // A wave that overlaps none might wait for ever.
    bld.push_salu(s_cmp_lt_i32, &[], &[collision, Operand::constant(0)]);
    bld.begin_if(Operand::SCC);
    set_packer(bld, collision);
    let (newest, offset) = newest_overlapped(bld, collision);
    let done = bld.begin_scope();
    bld.begin_loop();
    let exiting = bld.def(RegClass::S1);
    bld.push_salu(
        s_add_i32,
        &[exiting],
        &[Operand::register(Reg::POPS_EXITING_WAVE_ID, RegClass::S1), offset],
    );
    bld.push_salu(s_cmp_lt_u32, &[], &[newest, exiting.operand()]);
    bld.begin_if(Operand::SCC);
    bld.exit(done);
    bld.end();
    bld.push(Inst::new(s_sleep, &[], &[Operand::constant(SLEEP)]));
    bld.end_loop([]);
    bld.end();
    bld.end();
}

/// Finishes the wave's accesses, and lets the next wave in unless its export will.
pub(super) fn end(bld: &mut Builder) {
    barrier::release(bld, Storage::BUFFER | Storage::IMAGE | Storage::OUTPUT);
    if !bld.has(Feature::OrderedByExport) {
        bld.push(Inst::new(s_sendmsg, &[], &[immediate(Message::ORDERED_PS_DONE)]));
    }
}

fn set_packer(bld: &mut Builder, collision: Operand) {
    let (field, bits) = if bld.has(Feature::PackerRegister) {
        let packer = bitfield::extract(bld, collision, PACKER_SHIFT, 2, false);
        let shifted = int::binary_imm(bld, Alu::Shl, packer, 1);
        (HwReg::POPS_PACKER.field(0, 3), int::binary_imm(bld, Alu::Or, shifted, 1))
    } else {
        // MODE has a bit for each of two packers.
        let packer = bitfield::extract(bld, collision, PACKER_SHIFT, 1, false);
        (HwReg::MODE.field(24, 2), int::binary_imm(bld, Alu::IAdd, packer, 1))
    };
    bld.push(Inst::new(s_setreg_b32, &[], &[immediate(field), bits]));
}

/// Ids wrap, so they are compared after an offset that makes the wave's own the greatest. Returns the
/// newest overlapped id with that added, and the offset.
fn newest_overlapped(bld: &mut Builder, collision: Operand) -> (Operand, Operand) {
    let own = bitfield::extract(bld, collision, 0, ID_BITS, false);
    let mut newest = bitfield::extract(bld, collision, OVERLAPPED_SHIFT, ID_BITS, false);
    if !bld.has(Feature::PackerRegister) {
        // GFX9 gives one too little where the ids have wrapped in between.
        let next = int::binary_imm(bld, Alu::IAdd, newest, 1);
        bld.push_salu(s_cmp_gt_u32, &[], &[newest, own]);
        newest = bld.cselect(next, newest);
    }
    let offset = int::binary_imm(bld, Alu::Xor, own, u32::MAX);
    (int::add(bld, newest, offset), offset)
}
