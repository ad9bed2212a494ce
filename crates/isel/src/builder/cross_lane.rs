//! Cross-lane operations: DPP, swizzles, permutes and lane counts.

use lanefold_hir::Alu;
use lanefold_ir::{Dpp, Inst, Memory, Operand, RegClass};
use lanefold_isa::Opcode::*;
use lanefold_isa::{DppControl, Feature, Quirk, WaveSize};

use super::{Builder, int, is_vgpr};

/// In the offset of `ds_swizzle_b32`: the low byte permutes each quad.
const SWIZZLE_QUAD_PERM: i32 = 1 << 15;
/// Otherwise a lane reads `(lane & offset[4:0] | offset[9:5]) ^ offset[14:10]` of its 32.
const SWIZZLE_AND_MASK: i32 = 0x1f;
const SWIZZLE_XOR_SHIFT: u32 = 10;

/// The lane's index in its wave.
pub(crate) fn lane_id(bld: &mut Builder) -> Operand {
    mbcnt(bld, [Operand::constant(u32::MAX); 2], Operand::constant(0))
}

/// `base` plus the number of bits of a mask, given as its halves, below the lane's own.
pub(crate) fn mbcnt(bld: &mut Builder, [low, high]: [Operand; 2], base: Operand) -> Operand {
    let mut count = bld.valu(v_mbcnt_lo_u32_b32, &[low, base]);
    if bld.wave() == WaveSize::Wave64 {
        count = bld.valu(v_mbcnt_hi_u32_b32, &[high, count]);
    }
    bld.set_upper_bound(count, bld.upper_bound(base).saturating_add(bld.wave().lanes() - 1));
    count
}

/// `dword` as the first active lane has it.
pub(crate) fn readfirstlane(bld: &mut Builder, dword: Operand) -> Operand {
    if is_vgpr(dword) {
        bld.unlegalized(v_readfirstlane_b32, RegClass::S1, &[dword])
    } else {
        dword
    }
}

/// Lane `n` of each quad reads lane `lanes[n]` of it.
pub(crate) fn quad_perm(bld: &mut Builder, dword: Operand, lanes: [u8; 4]) -> Operand {
    let control = DppControl::QuadPerm(lanes);
    if bld.has(Feature::Dpp) {
        dpp_mov_in_wqm(bld, dword, control)
    } else {
        ds_swizzle(bld, dword, SWIZZLE_QUAD_PERM | i32::from(control))
    }
}

/// Each lane reads the one whose index differs in the bits of `mask`.
pub(crate) fn shuffle_xor(bld: &mut Builder, dword: Operand, mask: u8) -> Operand {
    const HALF_ROW: u8 = 7;
    const ROW: u8 = 15;
    let mask = mask & (bld.wave().lanes() - 1) as u8;
    let control = match mask {
        0..4 => return quad_perm(bld, dword, [0, 1, 2, 3].map(|lane| lane ^ mask)),
        4..=ROW if bld.has(Feature::Dpp8) => DppControl::RowXmask(mask),
        HALF_ROW if bld.has(Feature::Dpp) => DppControl::RowHalfMirror,
        8 if bld.has(Feature::Dpp) => DppControl::RowRor(8),
        ROW if bld.has(Feature::Dpp) => DppControl::RowMirror,
        4..32 => {
            return ds_swizzle(bld, dword, SWIZZLE_AND_MASK | i32::from(mask) << SWIZZLE_XOR_SHIFT);
        }
        32 if bld.has(Feature::Permlane64) => {
            let dword = bld.as_vgpr(dword);
            let swapped = bld.unlegalized(v_permlane64_b32, RegClass::V1, &[dword]);
            bld.require_wqm();
            return swapped;
        }
        _ => {
            let lane = lane_id(bld);
            let source_lane = int::binary_imm(bld, Alu::Xor, lane, mask.into());
            return shuffle(bld, dword, source_lane);
        }
    };
    dpp_mov_in_wqm(bld, dword, control)
}

/// Each lane reads the one that it names.
pub(crate) fn shuffle(bld: &mut Builder, dword: Operand, lane: Operand) -> Operand {
    let (dword, target, wave) = (bld.as_vgpr(dword), bld.target(), bld.wave());
    let spans_half_wave = bld.has(Quirk::HalfWavePermute) && wave == WaveSize::Wave64;
    let result = bld.def(RegClass::V1);
    let inst = if bld.isa.has(ds_bpermute_b32) && !spans_half_wave {
        let address = int::binary_imm(bld, Alu::Shl, lane, 2);
        Inst::new(ds_bpermute_b32, &[result], &[bld.as_vgpr(address), dword])
            .with(Memory::default())
    } else {
        let lane = bld.as_vgpr(lane);
        Inst::shuffle(target, wave, result, dword, lane, |class| bld.def(class))
    };
    bld.push(inst);
    bld.require_wqm();
    result.operand()
}

/// A DPP move, which may be folded into the instruction that uses it.
pub(crate) fn dpp_mov(bld: &mut Builder, dword: Operand, control: DppControl) -> Operand {
    let (dword, result) = (bld.as_vgpr(dword), bld.def(RegClass::V1));
    let dpp = Dpp::default().control(i32::from(control) as u32);
    let dpp = dpp.bound_ctrl(true).fetch_inactive(bld.has(Feature::Dpp8));
    bld.push_tracked(Inst::new(v_mov_b32, &[result], &[dword]).with(dpp));
    bld.run.has_dpp_mov = true;
    result.operand()
}

/// The source of the DPP move that defines `operand` in this straight-line run, if one does.
pub(crate) fn dpp_mov_source(bld: &Builder, operand: Operand) -> Option<Operand> {
    let mov = bld.defining_inst(operand).filter(|inst| inst.is(v_mov_b32))?;
    mov.detail().dpp().map(|_| mov.operands()[0])
}

fn dpp_mov_in_wqm(bld: &mut Builder, dword: Operand, control: DppControl) -> Operand {
    let result = dpp_mov(bld, dword, control);
    bld.require_wqm();
    result
}

fn ds_swizzle(bld: &mut Builder, dword: Operand, pattern: i32) -> Operand {
    let dword = bld.as_vgpr(dword);
    let result = bld.unlegalized(ds_swizzle_b32, RegClass::V1, &[dword]);
    bld.last_inst().set_detail(Memory::default().offset(pattern));
    bld.require_wqm();
    result
}
