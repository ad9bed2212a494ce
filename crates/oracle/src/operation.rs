//! The instructions whose result follows from their operands alone.

mod composite;
mod float_ops;
mod glsl;
pub(crate) mod integer;
mod linear;
mod operands;
mod trinary;

use spirv::Op;

use crate::instruction::Instruction;
use crate::scalar::Scalar;
use crate::stop::Stop;
use crate::types::{Kind, Set};
pub(crate) use operands::Operands;

/// Appends the result of an instruction in one lane to `out`.
pub(crate) fn evaluate(operands: Operands<'_>, out: &mut Vec<Scalar>) -> Result<(), Stop> {
    let op = operands.instruction.op;
    if op == Op::ExtInst {
        return extended(operands, out);
    }
    let families = [integer::evaluate, float_ops::evaluate, linear::evaluate, composite::evaluate];
    families.iter().find_map(|family| family(operands, out)).ok_or_else(|| Stop::unsupported(op))
}

fn extended(it: Operands<'_>, out: &mut Vec<Scalar>) -> Result<(), Stop> {
    let (set, number) = (it.types.kind(it.id(0)), it.id(1));
    let instruction = &Instruction { operands: &it.instruction.operands[2..], ..*it.instruction };
    let it = Operands { instruction, ..it };
    match set {
        Kind::Set(Set::Glsl) => glsl::evaluate(number, it, out),
        Kind::Set(Set::Trinary) => trinary::evaluate(number, it, out),
        _ => Err(Stop::unsupported(instruction.op)),
    }
}
