//! 64-bit integer arithmetic: on the VALU if an operand is a VGPR, and otherwise on the SALU.

use lanefold_hir::Alu;
use lanefold_ir::{Alu as Modifiers, Operand, RegClass};
use lanefold_isa::Opcode::*;

use super::{Builder, int, is_vgpr};

/// An addition, subtraction, shift or bitwise operation. A shift count has 32 bits.
pub(crate) fn binary(bld: &mut Builder, op: Alu, a: Operand, b: Operand) -> Operand {
    let fits_salu = !is_vgpr(a) && !is_vgpr(b) && b.bits().is_none();
    match op {
        Alu::Shl | Alu::UShr | Alu::SShr => return shift(bld, op, a, b),
        Alu::And if fits_salu => return bld.salu_with(s_and_b64, RegClass::S2, &[a, b]),
        Alu::Or if fits_salu => return bld.salu_with(s_or_b64, RegClass::S2, &[a, b]),
        Alu::Xor if fits_salu => return bld.salu_with(s_xor_b64, RegClass::S2, &[a, b]),
        _ => {}
    }
    let (a, b) = (bld.split64(a), bld.split64(b));
    let halves = match op {
        Alu::IAdd | Alu::ISub => carry_chain(bld, op, a, b),
        _ => [0, 1].map(|half| int::binary(bld, op, a[half], b[half])),
    };
    bld.create64(halves)
}

/// A 64-bit address plus an unsigned 32-bit offset.
pub(crate) fn add_u32(bld: &mut Builder, address: Operand, offset: Operand) -> Operand {
    if offset.bits() == Some(0) {
        return address;
    }
    let address = bld.split64(address);
    let sum = carry_chain(bld, Alu::IAdd, address, [offset, Operand::constant(0)]);
    bld.create64(sum)
}

fn carry_chain(bld: &mut Builder, op: Alu, a: [Operand; 2], b: [Operand; 2]) -> [Operand; 2] {
    let is_add = op == Alu::IAdd;
    if a.into_iter().chain(b).any(is_vgpr) {
        let [low, high] =
            if is_add { [v_add_co_u32, v_add_co_ci_u32] } else { [v_sub_co_u32, v_sub_co_ci_u32] };
        let [low, carry] = bld.valu_with_carry(low, &[a[0], b[0]]);
        [low, bld.valu_with_carry(high, &[a[1], b[1], carry])[0]]
    } else {
        let [low, high] = if is_add { [s_add_u32, s_addc_u32] } else { [s_sub_u32, s_subb_u32] };
        [bld.salu(low, &[a[0], b[0]]), bld.salu(high, &[a[1], b[1]])]
    }
}

fn shift(bld: &mut Builder, op: Alu, a: Operand, count: Operand) -> Operand {
    let [salu, valu_reversed, valu] = match op {
        Alu::Shl => [s_lshl_b64, v_lshlrev_b64, v_lshl_b64],
        Alu::UShr => [s_lshr_b64, v_lshrrev_b64, v_lshr_b64],
        _ => [s_ashr_i64, v_ashrrev_i64, v_ashr_i64],
    };
    if !is_vgpr(a) && !is_vgpr(count) {
        return bld.salu_with(salu, RegClass::S2, &[a, count]);
    }
    let (opcode, sources) =
        if bld.isa.has(valu_reversed) { (valu_reversed, [count, a]) } else { (valu, [a, count]) };
    bld.valu_with(opcode, RegClass::V2, &sources, Modifiers::default())
}
