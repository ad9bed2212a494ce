//! What may stand in a hard clause.

use lanefold_isa::{Feature, Opcode, Quirk, Unit};

use crate::fault::{Violation, check_hazard};
use crate::judge::Rules;
use crate::judge::info::{Flags, InstructionInfo};

/// The type that all instructions of a clause must share.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ClauseType(Unit, Option<Operation>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operation {
    Load,
    Store,
    Atomic,
    Sample,
    Query,
    Ray,
}

impl ClauseType {
    fn of(it: &InstructionInfo, rules: &Rules) -> Self {
        let operation = match it.name() {
            name if name.starts_with("image_get_") => Operation::Query,
            name if name.contains("_atomic_") => Operation::Atomic,
            name if name.contains("_store") => Operation::Store,
            _ if it.is(Flags::SAMPLER) => Operation::Sample,
            _ if it.is(Flags::RAY) => Operation::Ray,
            _ => Operation::Load,
        };
        // GFX10 has one type for all of vector memory but flat accesses.
        let is_fine_grained = it.is(Flags::VMEM) && rules.target().has(Feature::StoreClauses);
        let unit = match it.opcode.unit() {
            Unit::Global | Unit::Scratch => Unit::Buffer,
            Unit::Image if !is_fine_grained => Unit::Buffer,
            unit => unit,
        };
        Self(unit, (is_fine_grained || operation == Operation::Query).then_some(operation))
    }
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Clause {
    /// How many instructions are still to come.
    left: u32,
    first: Option<ClauseType>,
}

impl Clause {
    pub(super) fn observe(&mut self, it: &InstructionInfo, rules: &Rules) -> Result<(), Violation> {
        if it.opcode == Opcode::s_clause {
            *self = Self { left: 1 + (it.number as u32 & 0x3f), first: None };
        } else if self.left > 0 {
            self.left -= 1;
            self.check_member(it, rules)?;
            self.first.take_if(|_| self.left == 0);
        }
        Ok(())
    }

    fn check_member(&mut self, it: &InstructionInfo, rules: &Rules) -> Result<(), Violation> {
        const WORKAROUND: &str = "end the clause before it";
        if matches!(it.opcode, Opcode::s_nop | Opcode::s_delay_alu) {
            return Ok(());
        }
        let own = ClauseType::of(it, rules);
        let differs = *self.first.get_or_insert(own) != own;
        check_hazard(differs && rules.has(Quirk::MixedClause), "MixedClause", WORKAROUND)?;
        check_hazard(it.is(Flags::NSA) && rules.has(Quirk::NsaClause), "NSAClause", WORKAROUND)?;
        let is_untyped = it.is(Flags::POINT_SAMPLE) && rules.has(Quirk::PointSampleClause);
        check_hazard(is_untyped, "PointSampleClause", WORKAROUND)
    }
}
