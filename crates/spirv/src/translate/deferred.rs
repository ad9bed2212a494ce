//! Deferred errors, which count only if live code uses their id.
//!
//! A type, a constant or a variable that is not supported stays undefined, and the error is kept under
//! its id. Whatever then asks for that id gets the error, so a declaration that builds on it is deferred
//! in turn, and an instruction of live code is refused.

use spirv::{Op, StorageClass};

use super::reader::Reader;

use crate::error::{Error, ErrorKind, Result};
use crate::module::{EntryPoint, Id};

/// What it costs to record an error, in steps of the budget.
const RECORDING_STEPS: usize = 64;

/// Defers the `error` of the current declaration, if it is merely not supported, or is an undefined
/// value that is too large to hold.
#[cold]
pub(crate) fn defer(r: &mut Reader<'_>, entry: &EntryPoint<'_>, error: Error) -> Result<()> {
    let can_wait = error.kind() == ErrorKind::Unsupported
        || error.kind() == ErrorKind::TooLarge && r.instruction.is(Op::Undef);
    match declared_id(r) {
        Some(id) if can_wait && !writes_output(r, entry, id)? => {
            r.operands = Default::default();
            record(r, id, error)
        }
        _ => Err(error),
    }
}

fn record(r: &mut Reader<'_>, id: Id, error: Error) -> Result<()> {
    if !r.values.is_deferred(id) {
        r.budget.spend(RECORDING_STEPS)?;
        r.values.defer(id, r.instruction.locate(error));
    }
    Ok(())
}

/// The result of the current instruction, if that does nothing but declare it.
fn declared_id(r: &Reader<'_>) -> Option<Id> {
    use Op::*;
    let position = match r.instruction.op().ok()? {
        TypeStructContinuedINTEL
        | ConstantCompositeContinuedINTEL
        | SpecConstantCompositeContinuedINTEL => return None,
        Variable | UntypedVariableKHR | Undef | ExtInst => 1,
        op if op.is_constant() => 1,
        op if op.is_type() => 0,
        _ => return None,
    };
    r.instruction.operands.0.get(position).copied().map(Id)
}

/// Whether the current variable is an output of this entry point, with an initializer.
fn writes_output(r: &mut Reader<'_>, entry: &EntryPoint<'_>, id: Id) -> Result<bool> {
    const OUTPUT: u32 = StorageClass::Output as u32;
    if !r.instruction.is(Op::Variable) || !matches!(r.instruction.operands.0, [_, _, OUTPUT, _]) {
        return Ok(false);
    }
    r.budget.spend(entry.interface.len())?;
    Ok(entry.interface.0.contains(&id.0))
}
