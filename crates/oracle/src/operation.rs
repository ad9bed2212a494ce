//! The instructions whose result follows from their operands alone.

mod composite;
mod glsl;
pub(crate) mod integer;
mod linear;
mod operands;
mod real;

use spirv::Op;

use crate::scalar::Scalar;
use crate::stop::Stop;
pub(crate) use operands::Operands;

/// Appends the result of an instruction in one lane to `out`.
pub(crate) fn evaluate(operands: Operands<'_>, out: &mut Vec<Scalar>) -> Result<(), Stop> {
    let op = operands.instruction.op;
    if op == Op::ExtInst {
        return glsl::evaluate(operands, out);
    }
    let families = [integer::evaluate, real::evaluate, linear::evaluate, composite::evaluate];
    families.iter().find_map(|family| family(operands, out)).ok_or_else(|| Stop::unsupported(op))
}
