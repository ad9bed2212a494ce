//! Integer arithmetic, of every bit size.

use lanefold_hir::{Alu, Number, Product, Type, Value};
use lanefold_ir::Operand;
use lanefold_isa::Opcode::*;

use super::packed_integer;
use crate::builder::{Builder, Operands, as_u32, bitfield, int, int64, is_vgpr};
use crate::select::product;
use crate::select::values::ValueMap;

pub(super) fn select(bld: &mut Builder, values: &ValueMap, value: Value, op: Alu) -> Operand {
    let args = values.args(value);
    let sources: Operands =
        args.iter().map(|&arg| values.operand_for_user(bld, value, arg)).collect();
    match (values.ty(args[0]), &sources[..]) {
        (Type::B64, &[a]) => {
            let halves = bld.split64(a).map(|half| int::unary(bld, op, half));
            bld.create64(halves)
        }
        (Type::B64, &[a, b]) => int64::binary(bld, op, a, b),
        (Type::B32, &[a]) => int::unary(bld, op, a),
        (Type::B32, &[a, b]) => int::binary(bld, op, a, b),
        (ty, &[a]) => {
            let a = if op == Alu::IAbs { bitfield::extend(bld, a, ty.bits(), true) } else { a };
            int::unary(bld, op, a)
        }
        (Type::B16, &[a, b]) => packed_integer::select(bld, values, value, op, [a, b])
            .unwrap_or_else(|| subdword_binary(bld, op, Type::B16.bits(), a, b)),
        (ty, &[a, b]) => subdword_binary(bld, op, ty.bits(), a, b),
        _ => ternary(bld, op, [sources[0], sources[1], sources[2]]),
    }
}

/// The undefined high bits do not reach the low ones of a sum or a bitwise operation.
fn subdword_binary(bld: &mut Builder, op: Alu, width: u32, a: Operand, b: Operand) -> Operand {
    let native = match op {
        Alu::IMul => Some((v_mul_lo_u16, [a, b])),
        Alu::UMin => Some((v_min_u16, [a, b])),
        Alu::UMax => Some((v_max_u16, [a, b])),
        Alu::SMin => Some((v_min_i16, [a, b])),
        Alu::SMax => Some((v_max_i16, [a, b])),
        Alu::Shl if b.bits().is_none() => Some((v_lshlrev_b16, [b, a])),
        Alu::UShr if b.bits().is_none() => Some((v_lshrrev_b16, [b, a])),
        Alu::SShr if b.bits().is_none() => Some((v_ashrrev_i16, [b, a])),
        _ => None,
    };
    if let Some((opcode, sources)) = native.filter(|_| width == 16 && (is_vgpr(a) || is_vgpr(b))) {
        return bld.valu(opcode, &sources);
    }
    let signed = matches!(op, Alu::SMin | Alu::SMax | Alu::SShr);
    let (a, b) = match op {
        Alu::Shl => (a, bitfield::extend(bld, b, width.ilog2(), false)),
        Alu::UShr | Alu::SShr => {
            let count = bitfield::extend(bld, b, width.ilog2(), false);
            if let Some(count) = as_u32(count) {
                return bitfield::extract(bld, a, count, width - count, signed);
            }
            (bitfield::extend(bld, a, width, signed), count)
        }
        Alu::UMin | Alu::UMax | Alu::SMin | Alu::SMax => {
            (bitfield::extend(bld, a, width, signed), bitfield::extend(bld, b, width, signed))
        }
        // A zero-extended mask clears the other operand's undefined bits.
        Alu::And if b.bits().is_some() => (a, bitfield::extend(bld, b, width, false)),
        _ => (a, b),
    };
    int::binary(bld, op, a, b)
}

fn ternary(bld: &mut Builder, op: Alu, sources @ [a, b, c]: [Operand; 3]) -> Operand {
    match op {
        Alu::UBfe | Alu::SBfe => {
            let signed = op == Alu::SBfe;
            match (as_u32(b).map(|it| it % 32), as_u32(c).map(|it| it % 32)) {
                (Some(offset), Some(width @ 1..)) => {
                    bitfield::extract(bld, a, offset, width.min(32 - offset), signed)
                }
                _ => bitfield::bfe(bld, a, b, c, signed),
            }
        }
        Alu::BitSelect if sources.into_iter().any(is_vgpr) => bld.valu(v_bfi_b32, &sources),
        Alu::BitSelect => {
            let inserted = int::binary(bld, Alu::And, a, b);
            let kept = bld.salu(s_andn2_b32, &[c, a]);
            int::binary(bld, Alu::Or, inserted, kept)
        }
        Alu::UDot4 => product::dot(bld, sources, Product::new(Number::U8, Number::U8, Number::U32)),
        _ => product::dot(bld, sources, Product::new(Number::I8, Number::I8, Number::I32)),
    }
}
