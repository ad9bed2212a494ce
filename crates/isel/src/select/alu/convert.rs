//! Conversions between bit sizes, and between integers and floats.

use lanefold_hir::{Alu, FloatControls, Op, Type, Value};
use lanefold_ir::{Alu as Modifiers, Bank, Operand};
use lanefold_isa::Opcode::{self, *};

use super::{input_modifiers, output_modifiers};
use crate::builder::{Builder, bitfield, const_f32, int};
use crate::select::product;
use crate::select::values::{ValueMap, reg_class};

const BYTE_TO_FLOAT: [Opcode; 4] =
    [v_cvt_f32_ubyte0, v_cvt_f32_ubyte1, v_cvt_f32_ubyte2, v_cvt_f32_ubyte3];

pub(super) fn select(
    bld: &mut Builder,
    values: &mut ValueMap,
    floats: &FloatControls,
    value: Value,
    op: Alu,
) -> Operand {
    let arg = values.args(value)[0];
    let (from, to) = (values.ty(arg), values.ty(value));
    match op {
        Alu::Pack => pack(bld, values, value),
        Alu::ZeroExtend | Alu::SignExtend | Alu::Truncate | Alu::High => {
            let source = values.operand_for_user(bld, value, arg);
            resize_integer(bld, op, source, from, to)
        }
        _ if values.is_scalar(value) => {
            let opcode = match op {
                Alu::FToU => s_cvt_u32_f32,
                Alu::FToS => s_cvt_i32_f32,
                Alu::UToF => s_cvt_f32_u32,
                _ => s_cvt_f32_i32,
            };
            let source = values.operand(bld, arg);
            bld.salu(opcode, &[source])
        }
        Alu::UToF | Alu::SToF => {
            let source = values.operand(bld, arg);
            let (opcode, source) = integer_to_float(bld, op, source, to);
            let (sources, none) = ([source.into()], Modifiers::default());
            output_modifiers::fold_and_emit(bld, values, floats, value, opcode, &sources, none)
        }
        Alu::FToU | Alu::FToS => float_to_integer(bld, values, op, arg),
        Alu::FConvertTowardZero => {
            let sources = [input_modifiers::fold(bld, values, arg), const_f32(0.0).into()];
            input_modifiers::valu(bld, v_cvt_pkrtz_f16_f32, &sources)
        }
        _ => {
            let opcode = match (from, to) {
                (Type::B16, _) => v_cvt_f32_f16,
                (_, Type::B16) => v_cvt_f16_f32,
                (Type::B64, _) => v_cvt_f32_f64,
                _ => v_cvt_f64_f32,
            };
            let (source, class) =
                (input_modifiers::fold(bld, values, arg), reg_class(to, Bank::Vector));
            input_modifiers::valu_with(bld, opcode, class, &[source], Modifiers::default())
        }
    }
}

fn resize_integer(bld: &mut Builder, op: Alu, source: Operand, from: Type, to: Type) -> Operand {
    let signed = op == Alu::SignExtend;
    match (op, from) {
        (Alu::Truncate | Alu::High, Type::B64) => bld.split64(source)[usize::from(op == Alu::High)],
        (Alu::Truncate, _) => source,
        (Alu::High, _) => bitfield::extract(bld, source, to.bits(), to.bits(), false),
        _ => {
            let low = bitfield::extend(bld, source, from.bits(), signed);
            if to != Type::B64 {
                return low;
            }
            let high = if signed {
                int::binary_imm(bld, Alu::SShr, low, 31)
            } else {
                Operand::constant(0)
            };
            bld.create64([low, high])
        }
    }
}

fn pack(bld: &mut Builder, values: &ValueMap, value: Value) -> Operand {
    let halves: [Value; 2] = values.args_array(value);
    if let [Some([low]), Some([high])] =
        halves.map(|it| values.match_alu(it, Alu::FConvertTowardZero))
    {
        let sources = [low, high].map(|arg| input_modifiers::fold(bld, values, arg));
        return input_modifiers::valu(bld, v_cvt_pkrtz_f16_f32, &sources);
    }
    if let [Op::Narrow(to), other] = halves.map(|it| values.op(it))
        && other == Op::Narrow(to)
        && halves.iter().all(|&it| values.can_fold(it))
    {
        return product::narrow(bld, values, halves.map(|it| values.args(it)[0]), to);
    }
    let [low, high] = halves.map(|arg| values.operand_for_user(bld, value, arg));
    match values.ty(halves[0]) {
        Type::B32 => bld.create64([low, high]),
        ty => bitfield::pack(bld, low, high, ty.bits()),
    }
}

/// The opcode and its source, which for an unsigned byte is the register that holds it.
fn integer_to_float(bld: &Builder, op: Alu, source: Operand, to: Type) -> (Opcode, Operand) {
    let byte = bld.as_extract(source).filter(|extract| !extract.signed && extract.width() == 8);
    match (to, op, byte) {
        (Type::B64, Alu::UToF, _) => (v_cvt_f64_u32, source),
        (Type::B64, ..) => (v_cvt_f64_i32, source),
        (_, _, Some(byte)) => (BYTE_TO_FLOAT[byte.offset() as usize / 8], byte.source),
        (_, Alu::UToF, _) => (v_cvt_f32_u32, source),
        _ => (v_cvt_f32_i32, source),
    }
}

fn float_to_integer(bld: &mut Builder, values: &ValueMap, op: Alu, arg: Value) -> Operand {
    let floor_arg = values.match_alu(arg, Alu::FFloor).filter(|_| values.use_count(arg) == 1);
    let (opcode, arg) = match (values.ty(arg), op, floor_arg) {
        (Type::B64, Alu::FToU, _) => (v_cvt_u32_f64, arg),
        (Type::B64, ..) => (v_cvt_i32_f64, arg),
        (_, Alu::FToU, Some([unrounded])) => (v_cvt_u32_f32, unrounded),
        (_, Alu::FToU, None) => (v_cvt_u32_f32, arg),
        (_, _, Some([unrounded])) => (v_cvt_flr_i32_f32, unrounded),
        _ => (v_cvt_i32_f32, arg),
    };
    let source = input_modifiers::fold(bld, values, arg);
    input_modifiers::valu(bld, opcode, &[source])
}
