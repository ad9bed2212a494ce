//! All that the judges need to know about one instruction, worked out once.

use std::hash::{Hash, Hasher};

use bitflags::bitflags;
use lanefold_isa::{Counter, DepCtr, Dependency, ExportTarget, Feature, Instruction, Isa, Message};
use lanefold_isa::{Modifier, Opcode, Operand, Register, Role, Select, Unit};

use super::counters::{WaitEvent, counter_waits, uses_sampler};
use super::registers::{EXEC, RegisterSet};
use crate::operand::immediate;

bitflags! {
    /// The kinds of instruction that the rules speak of.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub(super) struct Flags: u32 {
        /// Scalar arithmetic, without branches, waits and the like.
        const SALU = 1;
        const SMEM = 1 << 1;
        const VALU = 1 << 2;
        const VMEM = 1 << 3;
        const LDS = 1 << 4;
        const EXPORT = 1 << 5;
        const BRANCH = 1 << 6;
        const PARAMETER_LOAD = 1 << 7;
        const TRANSCENDENTAL = 1 << 8;
        const DPP = 1 << 9;
        const CMPX = 1 << 10;
        const PERMLANE = 1 << 11;
        /// It reads lanes that exec does not enable.
        const READS_INACTIVE_LANES = 1 << 12;
        const SAMPLER = 1 << 13;
        /// A sample that may skip the sampler, and so return in either order.
        const POINT_SAMPLE = 1 << 14;
        const NSA = 1 << 15;
        /// An NSA instruction of four words or more.
        const LONG_NSA = 1 << 16;
        /// A store of more than 64 bits whose data are read a cycle late.
        const WIDE_STORE = 1 << 17;
        const FLOAT_ATOMIC = 1 << 18;
        const LITERAL = 1 << 19;
        const GDS = 1 << 20;
        const LAST_POSITION = 1 << 21;
        const RELEASES_VGPRS = 1 << 22;
        /// Its write of exec is trusted not to overtake a memory access.
        const ORDERED_EXEC_WRITE = 1 << 23;
        /// An export of a position or of a primitive.
        const GEOMETRY_EXPORT = 1 << 24;
        const BARRIER = 1 << 25;
        /// It invalidates a vector cache.
        const INVALIDATION = 1 << 26;
        const MATRIX = 1 << 27;
        /// An interpolation that reads LDS itself, as before GFX11.
        const VINTRP = 1 << 28;
        /// A test of a ray against a node.
        const RAY = 1 << 29;
        /// SDWA or `op_sel` puts its result in a part of the register.
        const SHIFTED_RESULT = 1 << 30;
    }

    /// The `s_waitcnt_depctr` counters that are zero before an instruction starts.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct DepCtrWaits: u8 {
        const SA_SDST = 1;
        const VA_VDST = 1 << 1;
        const VA_SDST = 1 << 2;
        const VA_VCC = 1 << 3;
        const VM_VSRC = 1 << 4;
    }
}

#[derive(Clone)]
pub(crate) struct InstructionInfo {
    pub(super) flags: Flags,
    pub(super) depctr_waits: DepCtrWaits,
    /// The wait-state rules that may apply to it, one bit each.
    pub(super) wait_state_rules: u32,
    pub(super) accesses: RegisterSet,
    pub(super) reads: RegisterSet,
    pub(super) writes: RegisterSet,
    pub(super) events: Vec<WaitEvent>,
    pub(super) waits: Vec<(Counter, u8)>,
    /// The first two sources, or for a memory access its data and its scalar base.
    pub(super) sources: [RegisterSet; 2],
    /// The third source.
    pub(super) addend: RegisterSet,
    /// The scalar registers that it reads as a lane mask.
    pub(super) lane_mask: u128,
    pub(super) offset: u32,
    pub(super) opcode: Opcode,
    /// Its numeric field: a memory offset, a parameter load's wait, or an immediate operand.
    pub(super) number: i32,
}

/// An instruction is known by its place in the text.
impl PartialEq for InstructionInfo {
    fn eq(&self, other: &Self) -> bool {
        self.offset == other.offset
    }
}

impl Eq for InstructionInfo {}

impl Hash for InstructionInfo {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.offset.hash(state);
    }
}

impl InstructionInfo {
    pub(super) fn new(isa: Isa, instruction: &Instruction, offset: u32, words: usize) -> Self {
        let flags = flags(isa, instruction, words);
        let role = |role| RegisterSet::of(instruction.operand(role).and_then(Operand::register));
        let writes = RegisterSet::of(isa.writes(instruction));
        let mut reads = RegisterSet::of(isa.reads(instruction));
        let mut sources = [role(Role::Src0), role(Role::Src1)];
        let mut number = immediate(instruction);
        if flags.intersects(Flags::VMEM | Flags::LDS | Flags::SMEM) {
            // A load into half a register keeps the other half, but does not read it.
            let addresses = role(Role::Vaddr) | RegisterSet::of(instruction.addresses());
            sources = [role(Role::Data) | role(Role::Data1), role(Role::Saddr)];
            reads = reads.without(role(Role::Dst).vectors()) | addresses | sources[0];
            number = instruction.modifier(Modifier::Offset);
        } else if flags.contains(Flags::PARAMETER_LOAD) {
            number = instruction.modifier(Modifier::WaitVdst);
        }
        Self {
            flags,
            depctr_waits: depctr_waits(isa, instruction, flags),
            wait_state_rules: 0,
            accesses: reads | writes,
            reads,
            writes,
            events: WaitEvent::raised_by(isa.target(), instruction),
            waits: counter_waits(isa.target(), instruction),
            sources,
            addend: role(Role::Src2),
            lane_mask: lane_mask(instruction),
            offset,
            opcode: instruction.opcode(),
            number,
        }
    }

    /// That of a flat access none of whose lanes reaches LDS, which is like a global one.
    pub(crate) fn outside_lds(&self) -> Option<Self> {
        let event = |&event| match event {
            WaitEvent::FlatMemory => Some(WaitEvent::Load),
            WaitEvent::FlatLds | WaitEvent::Lds => None,
            event => Some(event),
        };
        let events = self.events.iter().filter_map(event);
        (self.opcode.unit() == Unit::Flat)
            .then(|| Self { events: events.collect(), ..self.clone() })
    }

    #[inline]
    pub(super) fn is(&self, any: Flags) -> bool {
        self.flags.intersects(any)
    }

    pub(super) fn name(&self) -> &'static str {
        self.opcode.name()
    }

    /// Whether it waits until a counter is zero.
    pub(super) fn waits_for_zero(&self, counter: Counter) -> bool {
        self.waits.contains(&(counter, 0))
    }

    /// The wait states that it supplies.
    #[inline]
    pub(super) fn wait_states(&self) -> u32 {
        if self.opcode == Opcode::s_nop { 1 + (self.number as u32 & 0xf) } else { 1 }
    }
}

fn flags(isa: Isa, instruction: &Instruction, words: usize) -> Flags {
    use Opcode::*;
    const TRANSCENDENTALS: [&str; 7] = ["exp", "log", "rcp", "rsq", "sqrt", "sin", "cos"];
    let (opcode, name) = (instruction.opcode(), instruction.opcode().name());
    let has = |modifier| instruction.has(modifier);
    let register = |role| instruction.operand(role).and_then(Operand::register);
    let unit = match opcode.unit() {
        Unit::ScalarAlu => Flags::SALU,
        Unit::ScalarMemory => Flags::SMEM,
        Unit::Branch => Flags::BRANCH,
        Unit::Interpolation if name.starts_with("lds_") => Flags::PARAMETER_LOAD,
        Unit::VectorAlu | Unit::Interpolation => Flags::VALU,
        Unit::Lds => Flags::LDS,
        Unit::Export => Flags::EXPORT,
        unit if unit.is_vector_memory() => Flags::VMEM,
        _ => Flags::empty(),
    };
    let dpp = has(Modifier::DppControl) || has(Modifier::Dpp8);
    let permlane = name.starts_with("v_permlane");
    let is_nsa = instruction.addresses().len() > 1;
    let late_data = match opcode.unit() {
        Unit::Buffer => register(Role::Soffset).is_none(),
        Unit::Image => has(Modifier::R128),
        unit => unit.is_vector_memory(),
    };
    let export = ExportTarget::from_bits(immediate(instruction)).filter(|_| opcode == exp);
    let message = Message::from_bits(immediate(instruction));
    let point_sample = matches!(opcode, image_sample | image_sample_l | image_sample_lz);
    let op_name = name.split('_').nth(1).unwrap_or_default();
    let facts = [
        (Flags::TRANSCENDENTAL, unit == Flags::VALU && TRANSCENDENTALS.contains(&op_name)),
        (Flags::DPP, dpp),
        (Flags::CMPX, name.starts_with("v_cmpx")),
        (Flags::PERMLANE, permlane),
        (
            Flags::READS_INACTIVE_LANES,
            permlane || has(Modifier::FetchInactive) || opcode == v_readlane_b32,
        ),
        (Flags::SAMPLER, uses_sampler(instruction)),
        (Flags::RAY, name.starts_with("image_bvh")),
        (Flags::POINT_SAMPLE, point_sample),
        (Flags::BARRIER, opcode == s_barrier),
        (Flags::INVALIDATION, unit == Flags::VMEM && name.contains("inv")),
        (Flags::MATRIX, matches!(op_name, "wmma" | "swmmac")),
        (Flags::VINTRP, op_name == "interp" && !isa.target().has(Feature::LdsParameterLoads)),
        (
            Flags::GEOMETRY_EXPORT,
            matches!(export, Some(ExportTarget::Position(_) | ExportTarget::Primitive)),
        ),
        (
            Flags::SHIFTED_RESULT,
            has(Modifier::DstSel) && instruction.modifier(Modifier::DstSel) != Select::Dword as i32
                || instruction.modifier(Modifier::OpSel) & 0b1000 != 0,
        ),
        (Flags::NSA, is_nsa),
        (Flags::LONG_NSA, is_nsa && words >= 4),
        (Flags::WIDE_STORE, late_data && register(Role::Data).is_some_and(|data| data.count() > 2)),
        (Flags::FLOAT_ATOMIC, name.contains("_atomic_f") || name.contains("_atomic_add_f")),
        (Flags::LITERAL, instruction.operands().any(|it| matches!(it, Operand::Literal(_)))),
        (Flags::GDS, has(Modifier::Gds)),
        (
            Flags::LAST_POSITION,
            matches!(export, Some(ExportTarget::Position(_))) && has(Modifier::Done),
        ),
        (
            Flags::RELEASES_VGPRS,
            opcode == s_sendmsg
                && message == Message::DEALLOC_VGPRS
                && isa.target().has(Feature::VgprRelease),
        ),
    ];
    facts.into_iter().filter(|fact| fact.1).fold(unit, |flags, fact| flags | fact.0)
}

/// What `s_waitcnt_depctr` asks for, or what the hardware waits for implicitly.
fn depctr_waits(isa: Isa, instruction: &Instruction, flags: Flags) -> DepCtrWaits {
    let when =
        |condition: bool, depctr_waits| if condition { depctr_waits } else { DepCtrWaits::empty() };
    if instruction.opcode() == Opcode::s_waitcnt_depctr {
        let wait = DepCtr::from_bits(immediate(instruction));
        let empty = |dependency, depctr_waits| when(wait.get(dependency) == Some(0), depctr_waits);
        return empty(Dependency::SaSdst, DepCtrWaits::SA_SDST)
            | empty(Dependency::VaVdst, DepCtrWaits::VA_VDST)
            | empty(Dependency::VaSdst, DepCtrWaits::VA_SDST)
            | empty(Dependency::VaVcc, DepCtrWaits::VA_VCC)
            | empty(Dependency::VmVsrc, DepCtrWaits::VM_VSRC);
    }
    let is = |any| flags.intersects(any);
    let parameter_load = is(Flags::PARAMETER_LOAD);
    let waits_for_sources =
        isa.target().has(Feature::SplitCounters) && !instruction.has(Modifier::WaitVsrc);
    when(is(Flags::VMEM | Flags::LDS | Flags::EXPORT), DepCtrWaits::VA_VDST)
        | when(
            parameter_load && instruction.modifier(Modifier::WaitVdst) == 0,
            DepCtrWaits::VA_VDST,
        )
        | when(parameter_load && waits_for_sources, DepCtrWaits::VM_VSRC)
}

fn lane_mask(instruction: &Instruction) -> u128 {
    let name = instruction.opcode().name();
    let mask = if name.starts_with("v_div_fmas") {
        Some(Register::VCC)
    } else if name.starts_with("v_cndmask") || name.contains("_co_ci_") {
        instruction.operand(Role::Src2).and_then(Operand::register)
    } else {
        None
    };
    RegisterSet::of(mask).scalar & !EXEC
}
