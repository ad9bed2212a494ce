//! Atomic instructions, which the lanes carry out one after another.

use spirv::Op;

use super::memory::Location;
use super::state::{LaneState, Machine};
use crate::buffer::WriteKind;
use crate::float::{self, Float};
use crate::instruction::Instruction;
use crate::operation::{Operands, integer};
use crate::scalar::{Known, Range, Scalar, ScalarType};
use crate::stop::Stop;

impl Machine<'_, '_> {
    pub(super) fn atomic(&mut self, atomic: &Instruction<'_>, lane: usize) -> Result<Scalar, Stop> {
        let (op, (pointer, ty)) = (atomic.op, self.target(atomic, 0, lane)?);
        let location = Location::at(pointer, self.module.types.number(ty));
        if op == Op::AtomicLoad {
            return self.read(location, lane);
        }
        if self.lanes[lane].state == LaneState::Helper {
            return Ok(Scalar::UNKNOWN);
        }
        let is_commutative =
            integer::binary_of_any(op).is_some() && !self.module.used[atomic.id as usize];
        self.histories(location)?;
        let skips_read = is_commutative || op == Op::AtomicStore;
        let old = if skips_read { self.get(location) } else { self.read(location, lane)? };
        let new = updated(self.operands(atomic, lane), location.number, old);
        let change =
            if is_commutative { WriteKind::CommutativeAtomic(op) } else { WriteKind::Store };
        self.write(location, lane, change, new.into()).map(|()| old)
    }
}

fn updated(it: Operands<'_>, number: ScalarType, old: Scalar) -> Known<Scalar> {
    // A shader's float controls do not reach the memory's own arithmetic.
    let float = Float::plain(number);
    let real = |apply: &dyn Fn(Range, Range) -> Known<Range>| {
        Ok(float.write(apply(float.read(old)?, float.read(it.at(3, 0))?)?))
    };
    match it.instruction.op {
        op if let Some(apply) = integer::binary_of_any(op) => {
            let term = if it.instruction.operands.len() > 3 { it.bits(3, 0)? } else { 1 };
            Ok((apply(number, old.bits()?, term)? & number.mask()).into())
        }
        Op::AtomicFAddEXT => real(&|a, b| float.add(a, b)),
        Op::AtomicFMinEXT => real(&|a, b| Ok(float::min(a, b))),
        Op::AtomicFMaxEXT => real(&|a, b| Ok(float::max(a, b))),
        Op::AtomicCompareExchange if old.bits()? == it.bits(5, 0)? => Ok(it.at(4, 0)),
        Op::AtomicCompareExchange => Ok(old),
        _ => Ok(it.at(3, 0)),
    }
}
