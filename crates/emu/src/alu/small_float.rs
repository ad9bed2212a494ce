//! Conversions and dot products of bfloat16 and of 8-bit floats. No mode flushes their denormals.

use lanefold_isa::Opcode::{self, *};
use lanefold_isa::{Number, Target};

use super::operation::{DataType, Evaluator, Inputs, Operation, Semantics};
use crate::float::{Float8, Mode, bfloat};

pub(crate) fn operation(opcode: Opcode, target: Target) -> Option<Operation> {
    use DataType::{Byte, PackedF16 as Pair, Unsigned};
    let [fp8, bf8] = [Number::Fp8, Number::Bf8].map(|it| Byte(Float8::of(it, target)));
    let (word, single) = (DataType::U32, DataType::F32);
    let (result, sources, semantics): (_, _, Evaluator) = match opcode {
        v_cvt_f32_fp8 => (single, [fp8; 3], |it, x| widen_byte(it, x, 0, 0).to_bits().into()),
        v_cvt_f32_bf8 => (single, [bf8; 3], |it, x| widen_byte(it, x, 0, 0).to_bits().into()),
        v_cvt_pk_f32_fp8 => (Unsigned(64), [fp8; 3], widen_bytes),
        v_cvt_pk_f32_bf8 => (Unsigned(64), [bf8; 3], widen_bytes),
        v_cvt_pk_fp8_f32 => (Unsigned(16), [single, single, fp8], narrow_bytes),
        v_cvt_pk_bf8_f32 => (Unsigned(16), [single, single, bf8], narrow_bytes),
        v_dot4_f32_fp8_fp8 => (single, [fp8, fp8, single], byte_dot),
        v_dot4_f32_fp8_bf8 => (single, [fp8, bf8, single], byte_dot),
        v_dot4_f32_bf8_fp8 => (single, [bf8, fp8, single], byte_dot),
        v_dot4_f32_bf8_bf8 => (single, [bf8, bf8, single], byte_dot),
        v_cvt_f32_bf16 => (single, [DataType::F16; 3], |_, x| (x.sources[0] & 0xffff) << 16),
        v_cvt_pk_bf16_f32 => (word, [single; 3], |_, x| {
            let [low, high, _] = x.sources.map(|it| bfloat::narrow(f32::from_bits(it as u32)));
            (low | high << 16).into()
        }),
        v_dot2_f32_bf16 | v_dot2c_f32_bf16 | v_dot2acc_f32_bf16 => {
            (single, [Pair, Pair, single], |_, x| {
                bfloat_dot(x, f32::from_bits(x.sources[2] as u32)).to_bits().into()
            })
        }
        v_dot2_bf16_bf16 => (Unsigned(16), [Pair, Pair, DataType::F16], |_, x| {
            bfloat::narrow(bfloat_dot(x, bfloat::widen(x.sources[2] as u32))).into()
        }),
        _ => return None,
    };
    Some(Operation::new(result, sources, Semantics::Bits(semantics)))
}

fn widen_byte(operation: &Operation, inputs: &Inputs, source: usize, byte: u32) -> f32 {
    operation.sources[source].to_f64(inputs.sources[source] >> (8 * byte), inputs.mode) as f32
}

fn widen_bytes(operation: &Operation, inputs: &Inputs) -> u64 {
    let [low, high] =
        [0, 1].map(|byte| u64::from(widen_byte(operation, inputs, 0, byte).to_bits()));
    low | high << 32
}

fn narrow_bytes(operation: &Operation, inputs: &Inputs) -> u64 {
    let DataType::Byte(format) = operation.sources[2] else { unreachable!("it names the format") };
    let saturates = inputs.mode.0 & Mode::FP16_OVFL != 0;
    let [low, high, _] =
        inputs.sources.map(|it| format.narrow(f32::from_bits(it as u32), saturates));
    u16::from_le_bytes([low, high]).into()
}

fn byte_dot(operation: &Operation, inputs: &Inputs) -> u64 {
    let term = |byte| {
        f64::from(widen_byte(operation, inputs, 0, byte) * widen_byte(operation, inputs, 1, byte))
    };
    let addend = f64::from(f32::from_bits(inputs.sources[2] as u32));
    (((0..4).map(term).sum::<f64>() + addend) as f32).to_bits().into()
}

fn bfloat_dot(inputs: &Inputs, addend: f32) -> f32 {
    let factor = |source: usize, shift: u32| {
        f64::from(bfloat::widen((inputs.sources[source] >> shift) as u32))
    };
    (factor(0, 0) * factor(1, 0) + factor(0, 16) * factor(1, 16) + f64::from(addend)) as f32
}
