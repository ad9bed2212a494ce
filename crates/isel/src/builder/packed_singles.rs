//! Two 32-bit float operations in one instruction, on the accelerators that have that.
//!
//! Its sources are aligned pairs of registers. So it is used where the values lie like that anyway,
//! as after a load or another such instruction, and where one value serves both halves.
//!
//! ```text
//! %2, %3 = p_split %0                   %6:v2 = v_pk_mul_f32 %0, %1 op_sel_hi:[1,0]
//! %4 = v_mul_f32 %2, %1        =>       %4, %5 = p_split %6
//! %5 = v_mul_f32 %3, %1
//! ```

use lanefold_ir::{Alu as Modifiers, Detail, Inst, Operand, Pseudo, RegClass};
use lanefold_isa::Opcode::{self, *};
use lanefold_isa::Type;

use super::{Builder, CseKey, Operands, is_vgpr};

/// One half of a packed instruction.
struct Half {
    opcode: Opcode,
    sources: Operands,
    neg: u8,
}

impl Half {
    fn of(inst: &Inst) -> Option<Self> {
        let neg = match inst.detail() {
            Detail::None => 0,
            Detail::Alu(it) if it == Modifiers::default().neg(it.neg) => it.neg,
            _ => return None,
        };
        let (opcode, neg) = match inst.opcode()? {
            v_add_f32 => (v_pk_add_f32, neg),
            v_sub_f32 => (v_pk_add_f32, neg ^ 0b10),
            v_subrev_f32 => (v_pk_add_f32, neg ^ 0b01),
            v_mul_f32 => (v_pk_mul_f32, neg),
            v_fma_f32 => (v_pk_fma_f32, neg),
            _ => return None,
        };
        Some(Self { opcode, sources: inst.operands().into(), neg })
    }
}

/// Emits the instructions of two `results` again as one, if that saves one. Gives the new results.
pub(crate) fn pack(bld: &mut Builder, results: [Operand; 2]) -> Option<[Operand; 2]> {
    let [low, high] = results.map(|it| Half::of(bld.defining_inst(it)?));
    let (low, high) = low.zip(high).filter(|(low, high)| low.opcode == high.opcode)?;
    let pairs = || low.sources.iter().zip(&high.sources).map(|(&low, &high)| [low, high]);
    let is_shared = |[low, high]: [Operand; 2]| {
        low == high && low.bits().is_none_or(|bits| bld.isa.inline(bits, Type::F32).is_some())
    };
    let shared_vgprs = pairs().filter(|&pair| is_shared(pair) && is_vgpr(pair[0])).count();
    let pays =
        pairs().all(|pair| is_shared(pair) || are_neighbours(bld, pair)) && shared_vgprs <= 1;
    if !pays {
        return None;
    }
    let mut modifiers = Modifiers::default().neg(low.neg).neg_hi(high.neg);
    let mut sources = Operands::new();
    for (index, [low, high]) in pairs().enumerate() {
        let bank = low.class().bank();
        modifiers.op_sel_hi |= u8::from(low != high) << index;
        sources.push(match low.bits() {
            Some(_) => low,
            None if low == high => bld.cse(CseKey::Pair(low), |bld| {
                bld.pseudo(Pseudo::Collect, RegClass::new(bank, 2), &[low])
            }),
            None => bld.create_vector(bank, &[low, high]),
        });
    }
    let packed = bld.valu_with(low.opcode, RegClass::V2, &sources, modifiers);
    Some(bld.split64(packed))
}

/// Whether two values are an aligned pair of dwords of one vector.
fn are_neighbours(bld: &Builder, pair: [Operand; 2]) -> bool {
    let vector = bld.info.vector_of(pair[0], |value| bld.cfg.function().class(value));
    let vector = vector.filter(|it| it.class().bank() == pair[0].class().bank());
    vector
        .and_then(|it| bld.info.dwords(it))
        .is_some_and(|dwords| dwords.chunks(2).any(|it| it == pair))
}
