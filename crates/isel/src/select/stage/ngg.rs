//! What a vertex shader must do for itself as an NGG passthrough shader.
//!
//! An NGG wave has vertices and primitives in unrelated numbers, and starts with exec undefined. It
//! first exports its primitives, then runs the shader on the lanes that have a vertex.

use lanefold_hir::Alu;
use lanefold_ir::{
    Access, Bank, Def, Inst, MaskOp, Memory, MemoryScope, Operand, Reg, RegClass, Storage,
};
use lanefold_isa::Opcode::*;
use lanefold_isa::{Message, Quirk, WaveSize};
use lanefold_object::UserData;

use super::export::Channels;
use crate::builder::{Builder, NO_VGPR, bitfield, cross_lane, int, legalize};
use crate::select::args::SgprArgs;

/// A bit field of a system SGPR.
#[derive(Clone, Copy)]
pub(super) struct SgprField {
    register: u32,
    offset: u32,
    width: u32,
}

const WORKGROUP_VERTICES: SgprField = SgprField { register: 2, offset: 12, width: 9 };
const WORKGROUP_PRIMITIVES: SgprField = SgprField { register: 2, offset: 22, width: 9 };
pub(super) const WAVE_VERTICES: SgprField = SgprField { register: 3, offset: 0, width: 8 };
pub(super) const WAVE_PRIMITIVES: SgprField = SgprField { register: 3, offset: 8, width: 8 };
const WAVE_INDEX: SgprField = SgprField { register: 3, offset: 24, width: 4 };
const ATTRIBUTE_RING_OFFSET: SgprField = SgprField { register: 5, offset: 0, width: 15 };
const ATTRIBUTE_RING_OFFSET_UNIT: u32 = 512;
/// Where `GS_ALLOC_REQ` has the number of primitives in m0.
const ALLOC_PRIMITIVES_SHIFT: u32 = 12;
/// Where the second operand of `s_bfe_u64` has the width.
const BFE_WIDTH_SHIFT: u32 = 16;
const PARAMETER_BYTES: i32 = 16;

impl SgprField {
    fn extract(self, bld: &mut Builder, sgprs: &SgprArgs) -> Operand {
        bitfield::extract(bld, sgprs.system(self.register), self.offset, self.width, false)
    }
}

/// Has the workgroup's first wave ask for export space.
pub(super) fn gs_alloc_req(bld: &mut Builder, sgprs: &SgprArgs) {
    if bld.has(Quirk::BarrierBeforeAllocation) {
        bld.push(Inst::new(s_barrier, &[], &[]));
    }
    // Extracting the field sets SCC in all waves but the first.
    WAVE_INDEX.extract(bld, sgprs);
    bld.begin_if(Operand::SCC);
    bld.begin_else();
    let [vertices, primitives] =
        [WORKGROUP_VERTICES, WORKGROUP_PRIMITIVES].map(|field| field.extract(bld, sgprs));
    let primitives = int::binary_imm(bld, Alu::Shl, primitives, ALLOC_PRIMITIVES_SHIFT);
    let request = int::binary(bld, Alu::Or, primitives, vertices);
    let message = lanefold_isa::Operand::from(Message::GS_ALLOC_REQ)
        .immediate()
        .expect("a message is a number");
    let operands = [Operand::constant(message as u32), legalize::in_m0(bld, request)];
    bld.push(Inst::new(s_sendmsg, &[], &operands));
    bld.end();
}

/// Sets exec to the first `count` lanes, and opens an `if` that is skipped when those are none.
pub(super) fn begin_if_first_lanes(bld: &mut Builder, sgprs: &SgprArgs, count: SgprField) {
    // The bits below the width would be the field's offset, and those above it are ignored.
    let shift = BFE_WIDTH_SHIFT - count.offset;
    let width = int::binary_imm(bld, Alu::Shl, sgprs.system(count.register), shift);
    let sources = [Operand::sized_constant(-1, RegClass::S2), width];
    let exec = Def::register(Reg::EXEC, bld.lane_mask_class());
    if bld.wave() == WaveSize::Wave64 {
        bld.push_salu(s_bfe_u64, &[exec], &sources);
    } else {
        let lanes = bld.salu_with(s_bfe_u64, RegClass::S2, &sources);
        let [lanes, _] = bld.split64(lanes);
        bld.push_salu(MaskOp::Move.opcode(WaveSize::Wave32), &[exec], &[lanes]);
    }
    bld.begin_if(Operand::SCC);
}

/// Stores each lane's `parameters` to the attribute ring, from parameter `first` on.
pub(super) fn store_to_attribute_ring(
    bld: &mut Builder,
    sgprs: &SgprArgs,
    first: usize,
    parameters: &[Channels],
) {
    let ring = sgprs.user(UserData::AttributeRing);
    let offset = ATTRIBUTE_RING_OFFSET.extract(bld, sgprs);
    let offset = int::binary_imm(bld, Alu::IMul, offset, ATTRIBUTE_RING_OFFSET_UNIT);
    let wave = WAVE_INDEX.extract(bld, sgprs);
    let first_lane = int::binary_imm(bld, Alu::IMul, wave, bld.wave().lanes());
    let vertex = cross_lane::mbcnt(bld, [Operand::constant(u32::MAX); 2], first_lane);
    let detail =
        Memory::default().storage(Storage::OUTPUT).access(Access::WRITE | Access::SWIZZLED);
    for (index, channels) in (first as i32..).zip(parameters) {
        let data = bld.create_vector(Bank::Vector, &channels.map(|it| it.unwrap_or(NO_VGPR)));
        let detail = detail.reach(MemoryScope::Device).idxen(true).offset(index * PARAMETER_BYTES);
        bld.push(Inst::new(buffer_store_dwordx4, &[], &[data, vertex, ring, offset]).with(detail));
    }
}
