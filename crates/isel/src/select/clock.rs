//! The clocks of a wave and of the device.

use lanefold_hir::MemoryScope;
use lanefold_ir::{Operand, RegClass};
use lanefold_isa::Opcode::*;
use lanefold_isa::{Feature, HwReg, Message};

use crate::builder::Builder;

/// The bits of the count of cycles before GFX12.
const CYCLE_BITS: u8 = 20;

pub(crate) fn read(bld: &mut Builder, scope: MemoryScope) -> Operand {
    match scope {
        MemoryScope::Device if bld.isa().has(s_memrealtime) => {
            bld.unlegalized(s_memrealtime, RegClass::S2, &[])
        }
        MemoryScope::Device => {
            bld.unlegalized(s_sendmsg_rtn_b64, RegClass::S2, &[immediate(Message::GET_REALTIME)])
        }
        _ if bld.has(Feature::WideCycleRegister) => read_halves(bld),
        _ if bld.has(Feature::CycleRegister) => {
            let low = get_register(bld, HwReg::SHADER_CYCLES.field(0, CYCLE_BITS));
            bld.create64([low, Operand::constant(0)])
        }
        _ => bld.unlegalized(s_memtime, RegClass::S2, &[]),
    }
}

/// If the high word steps while the low one is read, the moment of that step will do.
fn read_halves(bld: &mut Builder) -> Operand {
    let [before, low, high] =
        [HwReg::SHADER_CYCLES_HI, HwReg::SHADER_CYCLES, HwReg::SHADER_CYCLES_HI]
            .map(|register| get_register(bld, register));
    bld.push_salu(s_cmp_eq_u32, &[], &[before, high]);
    let low = bld.cselect(low, Operand::constant(0));
    bld.create64([low, high])
}

fn get_register(bld: &mut Builder, register: HwReg) -> Operand {
    bld.unlegalized(s_getreg_b32, RegClass::S1, &[immediate(register)])
}

/// A message or a hardware register, as an instruction's operand.
pub(crate) fn immediate(operand: impl Into<lanefold_isa::Operand>) -> Operand {
    Operand::constant(operand.into().immediate().expect("it is a number") as u32)
}
