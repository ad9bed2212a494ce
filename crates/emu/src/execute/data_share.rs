//! LDS instructions, and the lane permutations that go through the same unit.

use lanefold_isa::{Feature, Instruction, Modifier, Opcode, Quirk, Role, Target};
use multiversion::multiversion;

use super::gather::Window;
use super::machine::Machine;
use super::memory_op::{AccessSize, Chunk, Location, MemoryOp};
use crate::atomic::Atomic;
use crate::fault::{Fault, Violation, check_alignment};
use crate::operand::{position, register};
use crate::wave::{Lanes, MAX_LANES, SetBits, Wave, add_to_lanes, lanes_where};

pub(crate) struct DataShare {
    kind: Kind,
    /// The vector register with the address, or with the data of a swizzle.
    address: usize,
    offset: u32,
}

enum Kind {
    Single(MemoryOp),
    /// A load of two elements, as one transfer with a byte offset for each.
    LoadPair(MemoryOp, [u32; 2]),
    StorePair([(MemoryOp, u32); 2]),
    Swizzle {
        to: usize,
    },
    /// Each lane sends its data to the lane that it addresses.
    Permute {
        to: usize,
        data: usize,
    },
    /// Each lane fetches the data of the lane that it addresses.
    BackwardPermute {
        to: usize,
        data: usize,
        fetch_inactive: bool,
    },
}

impl DataShare {
    pub(super) fn new(instruction: &Instruction) -> Option<Self> {
        let to = register(instruction, Role::Dst);
        let (data, second) =
            (register(instruction, Role::Data), register(instruction, Role::Data1));
        let (op_name, rest) = instruction.opcode().name().strip_prefix("ds_")?.split_once('_')?;
        let offsets = |shape: AccessSize| {
            let element = shape.bytes as u32 * if op_name.ends_with("st64") { 64 } else { 1 };
            [Modifier::Offset0, Modifier::Offset1]
                .map(|it| instruction.modifier(it) as u32 * element)
        };
        let kind = match (op_name, AccessSize::from_name(rest)) {
            ("read", shape) => Kind::Single(MemoryOp::Load { shape: shape?, to: to? }),
            ("write", shape) => Kind::Single(MemoryOp::Store { shape: shape?, from: data? }),
            ("read2" | "read2st64", Some(shape)) => {
                let both = AccessSize { bytes: 2 * shape.bytes, ..shape };
                Kind::LoadPair(MemoryOp::Load { shape: both, to: to? }, offsets(shape))
            }
            ("write2" | "write2st64", Some(shape)) => {
                let store = |from, at: usize| (MemoryOp::Store { shape, from }, offsets(shape)[at]);
                Kind::StorePair([store(data?, 0), store(second?, 1)])
            }
            ("swizzle", _) => Kind::Swizzle { to: to? },
            ("permute", _) => Kind::Permute { to: to?, data: data? },
            ("bpermute", _) => {
                let fetch_inactive = instruction.opcode() == Opcode::ds_bpermute_fi_b32;
                Kind::BackwardPermute { to: to?, data: data?, fetch_inactive }
            }
            _ => {
                let atomic = Atomic::from_name(&format!("{op_name}_{}", rest.replace("rtn_", "")))?;
                let (first, second) = (data?, second.or(data)?);
                let (data, compare) =
                    if op_name == "cmpstore" { (first, second) } else { (second, first) };
                let bytes = if rest.ends_with("64") { 8 } else { 4 };
                Kind::Single(MemoryOp::Atomic { atomic, bytes, data, compare, to })
            }
        };
        let address = instruction.operands().nth(to.is_some().into())?.register().map(position)?;
        let offset = instruction.modifier(Modifier::Offset) as u32;
        (!instruction.has(Modifier::Gds)).then_some(Self { kind, address, offset })
    }

    pub(super) fn is_load(&self) -> bool {
        matches!(self.kind, Kind::Single(MemoryOp::Load { .. }) | Kind::LoadPair(..))
    }

    pub(super) fn execute(&self, machine: &mut Machine<'_>) -> Result<(), Fault> {
        // From GFX10 on the halves of a wave64 run apart, and cannot reach each other.
        let span = if machine.target.has(Quirk::HalfWavePermute) { 32 } else { MAX_LANES };
        let addressed = |wave: &Wave, lane: usize| {
            let span = span.min(wave.lane_count());
            let named = wave.vgprs[self.address][lane].wrapping_add(self.offset) as usize / 4;
            lane / span * span + named % span
        };
        match self.kind {
            Kind::Single(op) => self.access(machine, op, self.offset)?,
            Kind::LoadPair(op, offsets) => {
                let element = op.bytes() as u32 / 2;
                let left = self.gather(machine, op, &offsets);
                op.execute(machine, left, &|machine, chunk| {
                    let offset = offsets[(chunk.byte_offset / element) as usize];
                    let chunk = Chunk { byte_offset: chunk.byte_offset % element, ..chunk };
                    self.locate(machine, offset, element as usize, chunk)
                })?;
            }
            Kind::StorePair(stores) => {
                stores.into_iter().try_for_each(|(store, at)| self.access(machine, store, at))?;
            }
            Kind::Swizzle { to } => {
                let source = swizzle(self.offset as usize, machine.target)?;
                let pattern = self.offset as usize;
                backward_permute(machine.wave, to, self.address, false, &|_, lane| {
                    source(pattern, lane)
                });
            }
            Kind::BackwardPermute { to, data, fetch_inactive } => {
                backward_permute(machine.wave, to, data, fetch_inactive, &addressed);
            }
            Kind::Permute { to, data } => {
                let (wave, mut values) = (&mut *machine.wave, [0; MAX_LANES]);
                for lane in wave.active_lanes() {
                    values[addressed(wave, lane)] = wave.vgprs[data][lane];
                }
                wave.write_lanes(to, &values, wave.exec());
            }
        }
        Ok(())
    }

    fn access(&self, machine: &mut Machine<'_>, op: MemoryOp, offset: u32) -> Result<(), Fault> {
        let left = self.gather(machine, op, &[offset]);
        op.execute(machine, left, &|machine, chunk| self.locate(machine, offset, op.bytes(), chunk))
    }

    /// Serves the lanes about which there is nothing to report, and returns the others. The access
    /// has an element at each of `starts`.
    fn gather(&self, machine: &mut Machine<'_>, op: MemoryOp, starts: &[u32]) -> u64 {
        let (exec, bytes) = (machine.wave.exec(), op.bytes() / starts.len());
        let Some(mut span) = machine.lds.unjudged() else { return exec };
        let (first, last) =
            (starts[0].min(starts[starts.len() - 1]), starts[0].max(starts[starts.len() - 1]));
        let offsets = &add_to_lanes(&machine.wave.vgprs[self.address], first);
        let (is_limited, mut lanes) = (machine.target.has(Quirk::LdsLimitInM0), exec);
        if is_limited {
            span = span.get(0, machine.wave.m0() as usize).unwrap_or(span);
        }
        if is_limited || machine.needs_aligned_lds(bytes) {
            lanes &= aligned_lanes(offsets, first, bytes.next_power_of_two() as u32);
        }
        let (window, mut left) = (Window { span, offsets, bias: 0 }, lanes);
        for (index, &start) in starts.iter().enumerate() {
            let element = op.part(index, bytes).filter(|_| starts.len() > 1).unwrap_or(op);
            let part = window.part((start - first) as usize, (last - first) as usize);
            left = element.execute_in(part, machine.wave, lanes);
        }
        let written = if matches!(op, MemoryOp::Load { .. }) { 0 } else { lanes & !left };
        for lane in SetBits(written) {
            (0..bytes).step_by(4).for_each(|at| machine.lds.record(offsets[lane] as usize + at));
        }
        exec & !lanes | left
    }

    /// A chunk of the element of `bytes` bytes that lies `offset` past a lane's address.
    fn locate(
        &self,
        machine: &Machine<'_>,
        offset: u32,
        bytes: usize,
        chunk: Chunk,
    ) -> Result<Location, Violation> {
        let base = machine.wave.vgprs[self.address][chunk.lane];
        let element = base.wrapping_add(offset);
        let address = element.wrapping_add(chunk.byte_offset);
        machine.check_wide_lds_access(element, bytes)?;
        if machine.target.has(Quirk::LdsLimitInM0) {
            check_alignment(element.into(), bytes.next_power_of_two())?;
            let limit = machine.wave.m0();
            if address >= limit {
                return Err(Violation::OutsideLds {
                    address,
                    size: chunk.size,
                    limit: limit as usize,
                });
            }
            if (base as i32) < 0 && machine.target.has(Quirk::LdsNegativeBase) {
                let workaround = "add the offset to the address first";
                return Err(Violation::Hazard { name: "LdsNegativeBase", workaround });
            }
        }
        Ok(Location::Lds(address))
    }
}

/// A workgroup's turn at the first ordered counter of the global data share.
pub(crate) struct OrderedCount {
    to: usize,
    addend: usize,
    releases: bool,
}

impl OrderedCount {
    pub(super) fn new(instruction: &Instruction) -> Option<Self> {
        const RELEASE_AND_DONE: i32 = 0x300;
        let offset = Some(instruction.modifier(Modifier::Offset))
            .filter(|&it| it == 0 || it == RELEASE_AND_DONE)?;
        let addend = instruction.operands().nth(1)?.register().map(position)?;
        Some(Self { to: register(instruction, Role::Dst)?, addend, releases: offset != 0 })
    }

    pub(super) fn execute(&self, machine: &mut Machine<'_>) -> Result<(), Fault> {
        let wave = &mut *machine.wave;
        if wave.active_lanes().any(|lane| wave.vgprs[self.addend][lane] != 0) {
            return Err(Violation::Unimplemented("adding to an ordered counter").into());
        }
        machine.stage.ordered_count(wave, self.releases)?;
        wave.write_lanes(self.to, &[0; _], wave.exec());
        Ok(())
    }
}

/// The lanes whose address is aligned, and did not wrap around when `offset` was added to it.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn aligned_lanes(addresses: &Lanes, offset: u32, alignment: u32) -> u64 {
    lanes_where(|lane| (addresses[lane] & (alignment - 1) == 0) & (addresses[lane] >= offset))
}

/// Each lane reads `data` in the lane that `source` names, or zero if that is inactive.
fn backward_permute(
    wave: &mut Wave,
    to: usize,
    data: usize,
    fetch_inactive: bool,
    source: &dyn Fn(&Wave, usize) -> usize,
) {
    let mut values = [0; MAX_LANES];
    for lane in wave.active_lanes() {
        let from = source(wave, lane);
        if fetch_inactive || wave.exec() >> from & 1 != 0 {
            values[lane] = wave.vgprs[data][from];
        }
    }
    wave.write_lanes(to, &values, wave.exec());
}

/// The function from a swizzle's pattern and a lane to the lane that it reads.
fn swizzle(pattern: usize, target: Target) -> Result<fn(usize, usize) -> usize, Violation> {
    const QUADS: usize = 0x8000;
    const ROTATE: usize = 0xc000;
    const TRANSFORM: usize = 0xe000;
    Ok(match pattern {
        ..QUADS => |pattern, lane| {
            let (and, or, xor) = (pattern & 31, pattern >> 5 & 31, pattern >> 10 & 31);
            lane & !31 | (lane & and | or) ^ xor
        },
        _ if pattern < ROTATE || !target.has(Feature::RotatingSwizzles) => {
            |pattern, lane| lane & !3 | pattern >> (lane % 4 * 2) & 3
        }
        ROTATE..TRANSFORM => |pattern, lane| {
            let (fixed, distance) = (pattern & 31 | !31, pattern >> 5 & 31);
            let rotated =
                if pattern >> 10 & 1 == 0 { lane + distance } else { lane + 32 - distance };
            lane & fixed | rotated & !fixed
        },
        _ => return Err(Violation::Unimplemented("the Fourier swizzles")),
    })
}
