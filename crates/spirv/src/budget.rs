//! The work budget and size checks, which bound the time and memory of a translation, and of the
//! passes after it.

use lanefold_hir::{Alu, Body, Builder, Op, Type, Value};

use crate::error::{Error, Result, too_large};
use crate::limits;

#[derive(Default)]
pub(crate) struct Budget {
    spent: usize,
}

impl Budget {
    #[inline]
    pub(crate) fn spend(&mut self, steps: usize) -> Result<()> {
        self.spent += steps;
        if self.spent > limits::STEPS { Err(exhausted()) } else { Ok(()) }
    }
}

#[cold]
fn exhausted() -> Error {
    too_large!("with every call inlined, the shader takes over {} steps to read", limits::STEPS)
}

/// Checks what has been built so far, dead code too, against the limits.
#[inline]
pub(crate) fn check_size(b: &Builder) -> Result<()> {
    if b.size() > limits::OPERATIONS {
        let limit = limits::OPERATIONS;
        return Err(too_large!("with every call inlined, the shader has over {limit} operations"));
    }
    if b.variable_visits() > limits::VARIABLE_VISITS {
        return Err(too_large!(
            "SSA construction has too many changed variables at too many branches"
        ));
    }
    Ok(())
}

/// Returns the size of a variable, unless it is over the limit.
pub(crate) fn check_variable_size(bytes: u32) -> Result<u32> {
    if bytes > limits::VARIABLE_BYTES {
        return Err(too_large!("it takes over {} bytes", limits::VARIABLE_BYTES));
    }
    Ok(bytes)
}

/// Checks that what is left of a shader, without its dead code, is small enough to compile.
pub(crate) fn check_weight(body: &Body) -> Result<()> {
    if body.values().map(|value| weight(body, value)).sum::<usize>() > limits::WEIGHT {
        return Err(too_large!("the shader would take over {} instructions", limits::WEIGHT));
    }
    Ok(())
}

/// The cost estimate: roughly how many machine instructions `value` may become. A phi is a copy on
/// each incoming edge.
fn weight(body: &Body, value: Value) -> usize {
    use Alu::*;
    match (body[value].op, body[value].ty) {
        (Op::Alu(UDiv | URem | SDiv | SRem | SMod), Type::B64) => 128,
        (Op::Alu(UDiv | URem | SDiv | SRem | SMod) | Op::Subgroup(_) | Op::Image(_), _) => 16,
        (Op::Alu(FDiv | FSqrt | UMulHi | SMulHi | FToU | FToS), Type::B64) => 16,
        (Op::Phi, _) => body.args(value).len(),
        _ => 1,
    }
}
