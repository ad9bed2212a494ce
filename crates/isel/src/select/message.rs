//! What a wave tells the hardware around it. The payload goes in m0.

use lanefold_hir as hir;
use lanefold_ir::{Access, Inst, Memory, Operand, Reg, RegClass};
use lanefold_isa::Message;
use lanefold_isa::Opcode::{ds_ordered_count, s_sendmsg, s_waitcnt_lgkmcnt};

use super::clock::immediate;
use crate::builder::{Builder, legalize};

/// In `offset1` of `ds_ordered_count`: the next workgroup may enter, and this one is done.
const RELEASE_AND_DONE: i32 = 0b11 << 8;

pub(crate) fn select(bld: &mut Builder, message: hir::Message, payload: Operand) {
    let payload = bld.as_uniform(payload);
    let message = match message {
        hir::Message::Allocate => Message::GS_ALLOC_REQ,
        hir::Message::Emit(stream) => Message::gs_emit(stream),
        hir::Message::Cut(stream) => Message::gs_cut(stream),
        hir::Message::GeometryDone => Message::GS_DONE,
        hir::Message::EnterOrdered => return ordered_count(bld, payload, 0),
        hir::Message::LeaveOrdered => return ordered_count(bld, payload, RELEASE_AND_DONE),
    };
    let operands = [immediate(message), legalize::in_m0(bld, payload)];
    bld.push(Inst::new(s_sendmsg, &[], &operands));
}

/// Adds nothing to the first ordered counter, once it is the turn of workgroup `id`.
fn ordered_count(bld: &mut Builder, id: Operand, offset: i32) {
    let operands = [bld.as_vgpr(Operand::constant(0)), legalize::in_m0(bld, id)];
    let detail = Memory::default().access(Access::READ | Access::WRITE | Access::VOLATILE);
    let count = bld.def(RegClass::V1);
    bld.push(
        Inst::new(ds_ordered_count, &[count], &operands).with(detail.gds(true).offset(offset)),
    );
    // The answer says that the turn has come. It also keeps no order with those from LDS.
    let operands = [Operand::register(Reg::NULL, RegClass::S1), Operand::constant(0)];
    bld.push(Inst::new(s_waitcnt_lgkmcnt, &[], &operands));
}
