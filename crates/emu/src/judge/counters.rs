//! Which wait counters an instruction raises, and which it waits for.

use lanefold_isa::{Counter, ExportTarget, Feature, Instruction, Modifier, Opcode, Quirk, Role};
use lanefold_isa::{Target, Unit, Waitcnt};

use crate::atomic::returns_old_value;
use crate::operand::immediate;

/// A wait event: operations of one kind, which share a counter. Unless stated they finish in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum WaitEvent {
    /// Before GFX10, stores too. Before GFX12, samples too.
    Load,
    Store,
    Sample,
    Ray,
    Lds,
    /// In no order.
    ScalarMemory,
    /// The vector memory side of a flat access before GFX10, in no order.
    FlatMemory,
    /// Its LDS side, likewise.
    FlatLds,
    PixelExport,
    PositionExport,
    ParameterExport,
    ParameterLoad,
    /// GFX6 reads a store's data late.
    StoreData,
}

impl WaitEvent {
    pub(super) const ALL: [Self; 13] = {
        use WaitEvent::*;
        [
            Load,
            Store,
            Sample,
            Ray,
            Lds,
            ScalarMemory,
            FlatMemory,
            FlatLds,
            PixelExport,
            PositionExport,
            ParameterExport,
            ParameterLoad,
            StoreData,
        ]
    };

    pub(super) fn counter(self, target: Target) -> Counter {
        match self {
            Self::Load | Self::FlatMemory => Counter::Vm,
            Self::Store => Counter::Vs,
            Self::Sample => Counter::Sample,
            Self::Ray => Counter::Bvh,
            Self::ScalarMemory if target.has(Feature::SplitCounters) => Counter::Km,
            Self::Lds | Self::FlatLds | Self::ScalarMemory => Counter::Lgkm,
            _ => Counter::Exp,
        }
    }

    pub(super) fn is_ordered(self) -> bool {
        !matches!(self, Self::ScalarMemory | Self::FlatMemory | Self::FlatLds)
    }

    /// Whether it locks its sources, rather than its results.
    pub(super) fn locks_sources(self) -> bool {
        use WaitEvent::*;
        matches!(self, PixelExport | PositionExport | ParameterExport | StoreData)
    }

    /// The events that an instruction raises.
    pub(super) fn raised_by(target: Target, instruction: &Instruction) -> Vec<Self> {
        let (opcode, unit) = (instruction.opcode(), instruction.opcode().unit());
        let mut events = match unit {
            Unit::ScalarMemory => vec![Self::ScalarMemory],
            _ if opcode.name().starts_with("s_sendmsg_rtn") => vec![Self::ScalarMemory],
            Unit::Lds => vec![Self::Lds],
            Unit::Flat if !target.has(Feature::StoreCounter) => {
                vec![Self::FlatMemory, Self::FlatLds]
            }
            Unit::Flat => vec![Self::of_vector_memory(target, instruction), Self::Lds],
            Unit::Export => vec![match ExportTarget::from_bits(immediate(instruction)) {
                Some(ExportTarget::Position(_) | ExportTarget::Primitive) => Self::PositionExport,
                Some(ExportTarget::Parameter(_)) => Self::ParameterExport,
                _ => Self::PixelExport,
            }],
            _ if opcode.name().starts_with("lds_") => vec![Self::ParameterLoad],
            _ if opcode.name().starts_with("buffer_gl") => Vec::new(),
            _ if unit.is_vector_memory() => vec![Self::of_vector_memory(target, instruction)],
            _ => Vec::new(),
        };
        let sends_data = unit.is_vector_memory() && instruction.operand(Role::Data).is_some();
        if sends_data && target.has(Quirk::StoreHoldsData) {
            events.push(Self::StoreData);
        }
        events
    }

    fn of_vector_memory(target: Target, instruction: &Instruction) -> Self {
        let opcode = instruction.opcode();
        let atomic = opcode.name().contains("_atomic_");
        let returns = instruction.operand(Role::Dst).is_some()
            || atomic && returns_old_value(instruction)
            || opcode == Opcode::global_inv;
        if !returns && target.has(Feature::StoreCounter) {
            Self::Store
        } else if uses_sampler(instruction) && target.has(Feature::SplitCounters) {
            Self::Sample
        } else if opcode.name().starts_with("image_bvh") && target.has(Feature::SplitCounters) {
            Self::Ray
        } else {
            Self::Load
        }
    }
}

/// Whether an instruction returns through the sampler's path.
pub(super) fn uses_sampler(instruction: &Instruction) -> bool {
    instruction.operand(Role::Ssamp).is_some() || instruction.opcode() == Opcode::image_msaa_load
}

/// The counters that an instruction waits for, each with the count that may stay outstanding.
pub(super) fn counter_waits(target: Target, instruction: &Instruction) -> Vec<(Counter, u8)> {
    use Opcode::*;
    let bits = immediate(instruction);
    let [low, high, ..] = bits.to_le_bytes();
    match instruction.opcode() {
        s_waitcnt => {
            let wait = Waitcnt::from_bits(target.generation(), bits);
            let counters = [Counter::Vm, Counter::Exp, Counter::Lgkm].into_iter();
            counters.filter_map(|counter| Some((counter, wait.get(counter)?))).collect()
        }
        s_waitcnt_vmcnt | s_wait_loadcnt => vec![(Counter::Vm, low)],
        s_waitcnt_vscnt | s_wait_storecnt => vec![(Counter::Vs, low)],
        s_waitcnt_lgkmcnt | s_wait_dscnt => vec![(Counter::Lgkm, low)],
        s_waitcnt_expcnt | s_wait_expcnt => vec![(Counter::Exp, low)],
        s_wait_samplecnt => vec![(Counter::Sample, low)],
        s_wait_bvhcnt => vec![(Counter::Bvh, low)],
        s_wait_kmcnt => vec![(Counter::Km, low)],
        s_wait_loadcnt_dscnt => vec![(Counter::Vm, high), (Counter::Lgkm, low)],
        s_wait_storecnt_dscnt => vec![(Counter::Vs, high), (Counter::Lgkm, low)],
        s_wait_idle => WaitEvent::ALL.map(|event| (event.counter(target), 0)).to_vec(),
        opcode
            if opcode.name().starts_with("v_interp") && target.has(Feature::LdsParameterLoads) =>
        {
            vec![(Counter::Exp, instruction.modifier(Modifier::WaitExp) as u8)]
        }
        _ => Vec::new(),
    }
}

/// A counter's name in a target's assembly.
pub(super) fn counter_name(target: Target, counter: Counter) -> &'static str {
    let (joint, split) = match counter {
        Counter::Vm => ("vmcnt", "loadcnt"),
        Counter::Vs => ("vscnt", "storecnt"),
        Counter::Lgkm => ("lgkmcnt", "dscnt"),
        Counter::Sample => ("vmcnt", "samplecnt"),
        Counter::Bvh => ("vmcnt", "bvhcnt"),
        Counter::Km => ("lgkmcnt", "kmcnt"),
        _ => ("expcnt", "expcnt"),
    };
    if target.has(Feature::SplitCounters) { split } else { joint }
}
