//! Wait events: the kinds of instruction that raise a wait counter.

use lanefold_isa::{Counter, Feature, Opcode, Target, Unit};

use crate::stream::{InstFlags, ItemRef};

/// A wait event. Each stands for a queue of the hardware.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum WaitEvent {
    /// Vector memory, but for the three events below where they have their own counters.
    Load,
    Store,
    Sample,
    Ray,
    Lds,
    Scalar,
    /// A flat access, as it counts for memory, and as it counts for LDS.
    FlatMemory,
    FlatLds,
    /// The reading of a store's data, on GFX6.
    StoreData,
    ParameterLoad,
    ColorExport,
    DualSourceExport,
    PositionExport,
    ParameterExport,
    PrimitiveExport,
}

impl WaitEvent {
    /// The queue in which an instruction's result, or its effect, is under way.
    pub(super) fn of(inst: ItemRef, target: Target) -> Option<Self> {
        let is_store = inst.is(InstFlags::STORE) && inst.writes.is_empty();
        Some(match inst.item.unit {
            Unit::ScalarMemory => Self::Scalar,
            Unit::Lds => Self::Lds,
            Unit::Export if inst.is(InstFlags::POSITION) => Self::PositionExport,
            Unit::Export if inst.is(InstFlags::PARAMETER) => Self::ParameterExport,
            Unit::Export if inst.is(InstFlags::PRIMITIVE) => Self::PrimitiveExport,
            Unit::Export if inst.is(InstFlags::DUAL_SOURCE) => Self::DualSourceExport,
            Unit::Export => Self::ColorExport,
            _ if inst.is(InstFlags::PARAMETER_LOAD) => Self::ParameterLoad,
            _ if matches!(
                inst.item.opcode,
                Opcode::s_sendmsg_rtn_b32 | Opcode::s_sendmsg_rtn_b64
            ) =>
            {
                Self::Scalar
            }
            unit if !unit.is_vector_memory() => return None,
            _ if is_store && target.has(Feature::StoreCounter) => Self::Store,
            _ if inst.item.opcode == Opcode::buffer_wbl2 => Self::Load,
            // Another cache operation. Leaving it uncounted can only make a wait stricter.
            _ if !is_store && inst.writes.is_empty() => return None,
            Unit::Flat => Self::FlatMemory,
            _ if inst.is(InstFlags::SAMPLER) && target.has(Feature::SplitCounters) => Self::Sample,
            _ if inst.is(InstFlags::RAY) && target.has(Feature::SplitCounters) => Self::Ray,
            _ => Self::Load,
        })
    }

    pub(super) fn counter(self, target: Target) -> Counter {
        match self {
            Self::Load | Self::FlatMemory => Counter::Vm,
            Self::Store => Counter::Vs,
            Self::Sample => Counter::Sample,
            Self::Ray => Counter::Bvh,
            Self::Scalar if target.has(Feature::SplitCounters) => Counter::Km,
            Self::Scalar | Self::Lds | Self::FlatLds => Counter::Lgkm,
            _ => Counter::Exp,
        }
    }

    pub(super) fn is_ordered(self) -> bool {
        !matches!(self, Self::Scalar | Self::FlatMemory | Self::FlatLds)
    }
}
