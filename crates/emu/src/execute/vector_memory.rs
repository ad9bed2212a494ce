//! Untyped buffer, flat, global and scratch instructions: how each forms its addresses.

mod whole_wave;

use lanefold_isa::{Feature, Instruction, Isa, Modifier, Quirk, Role, Unit};

use super::machine::Machine;
use super::memory_op::{AccessSize, Chunk, Location, MemoryOp};
use crate::atomic::{Atomic, returns_old_value};
use crate::buffer::{Addressing, BufferOperands};
use crate::fault::{Fault, Violation, check_alignment, check_hazard};
use crate::operand::{HIDDEN_PRIVATE_BASE, PRIVATE_APERTURE, SHARED_APERTURE, Value, register};
use crate::wave::{Wave, special};

pub(crate) struct VectorMemory {
    op: MemoryOp,
    unit: Unit,
    buffer: BufferOperands,
    vector_address: Value,
    scalar_address: Value,
    offset: i64,
}

impl VectorMemory {
    pub(super) fn new(isa: Isa, instruction: &Instruction) -> Option<Self> {
        if instruction.has(Modifier::Lds) || instruction.has(Modifier::Tfe) {
            return None;
        }
        let (_space, name) = instruction.opcode().name().split_once('_')?;
        let (data, result) = (register(instruction, Role::Data), register(instruction, Role::Dst));
        let op = match name.split_once('_')? {
            ("load", shape) => MemoryOp::Load { shape: AccessSize::from_name(shape)?, to: result? },
            ("store", shape) => {
                MemoryOp::Store { shape: AccessSize::from_name(shape)?, from: data? }
            }
            ("atomic", name) => {
                let (atomic, data) = (Atomic::from_name(name)?, data?);
                let bytes = if name.ends_with("_x2") || name.ends_with("64") { 8 } else { 4 };
                let compare = data + if atomic.compares() { bytes / 4 } else { 0 };
                let to = result.or(returns_old_value(instruction).then_some(data));
                MemoryOp::Atomic { atomic, bytes, data, compare, to }
            }
            _ => return None,
        };
        Some(Self {
            op,
            buffer: BufferOperands::new(isa.target(), instruction),
            unit: instruction.opcode().unit(),
            vector_address: Value::of(instruction, Role::Vaddr),
            scalar_address: Value::of(instruction, Role::Saddr),
            offset: instruction.modifier(Modifier::Offset).into(),
        })
    }

    pub(super) fn execute(&self, machine: &mut Machine<'_>) -> Result<(), Fault> {
        let left = match self.unit {
            Unit::Buffer => self.gather_buffer(machine),
            Unit::Scratch => self.gather_scratch(machine),
            _ => self.gather_global(machine),
        };
        if left == 0 { Ok(()) } else { self.execute_lanes(machine, left) }
    }

    /// The plain definition, for some lanes.
    pub(super) fn execute_lanes(&self, machine: &mut Machine<'_>, lanes: u64) -> Result<(), Fault> {
        match self.unit {
            Unit::Buffer => {
                let addressing = self.buffer.addressing(machine.wave, machine.buffers);
                self.op
                    .execute(machine, lanes, &|machine, chunk| buffer(&addressing, machine, chunk))
            }
            Unit::Scratch => self.op.execute(machine, lanes, &|machine, chunk| {
                let vector = self.vector_address.read(machine.wave, chunk.lane, false) as u32;
                let scalar = self.scalar_offset(machine.wave);
                let has_both = matches!(self.scalar_address, Value::Scalar(_));
                let carries = has_both && vector % 4 + scalar % 4 >= 4;
                let is_wrong = carries && machine.target.has(Quirk::ScratchSvsSwizzle);
                check_hazard(is_wrong, "ScratchSVSSwizzle", "add the two addresses up first")?;
                scratch(machine, vector.wrapping_add(scalar).wrapping_add(chunk.byte_offset), chunk)
            }),
            _ => self.op.execute(machine, lanes, &|machine, chunk| self.flat(machine, chunk)),
        }
    }

    /// The part of a scratch address that all lanes share.
    fn scalar_offset(&self, wave: &Wave) -> u32 {
        self.scalar_address.word(wave).wrapping_add(self.offset as u32)
    }

    /// Whether any lane of a flat access points into LDS.
    pub(crate) fn reaches_lds(&self, wave: &Wave) -> bool {
        let aperture = |lane| (self.vector_address.read(wave, lane, true) >> u32::BITS) as u32;
        wave.active_lanes().any(|lane| aperture(lane) == SHARED_APERTURE)
    }

    fn flat(&self, machine: &Machine<'_>, chunk: Chunk) -> Result<Location, Violation> {
        // With a scalar base, the vector address is a 32-bit offset from it.
        let has_base = matches!(self.scalar_address, Value::Scalar(_));
        let vector = self.vector_address.read(machine.wave, chunk.lane, !has_base);
        let base = vector.wrapping_add(self.scalar_address.read(machine.wave, 0, true));
        let address = base.wrapping_add_signed(self.offset + i64::from(chunk.byte_offset));
        match (self.unit, (base >> 32) as u32) {
            (Unit::Flat, SHARED_APERTURE) => {
                let start = (address as u32).wrapping_sub(chunk.byte_offset);
                machine.check_wide_lds_access(start, self.op.bytes())?;
                Ok(Location::Lds(address as u32))
            }
            (Unit::Flat, PRIVATE_APERTURE) => scratch(machine, address as u32, chunk),
            _ => device(machine, address, chunk),
        }
    }
}

fn buffer(
    addressing: &Addressing,
    machine: &Machine<'_>,
    chunk: Chunk,
) -> Result<Location, Violation> {
    match addressing.locate(machine.wave, chunk.lane, chunk.byte_offset, chunk.size) {
        None => Ok(Location::OutOfRange),
        Some(address) if addressing.is_scratch() => in_scratch(machine, address, chunk),
        Some(address) => device(machine, address, chunk),
    }
}

fn device(machine: &Machine<'_>, address: u64, chunk: Chunk) -> Result<Location, Violation> {
    if !machine.unaligned_access {
        check_alignment(address, chunk.size.min(4))?;
    }
    Ok(Location::Device(address))
}

/// Scratch memory interleaves the lanes' dwords, from the address in `flat_scratch`.
fn scratch(machine: &Machine<'_>, offset: u32, chunk: Chunk) -> Result<Location, Violation> {
    let dword = u64::from(offset / 4) * machine.wave.lane_count() as u64 + chunk.lane as u64;
    in_scratch(
        machine,
        flat_scratch(machine).wrapping_add(4 * dword + u64::from(offset % 4)),
        chunk,
    )
}

fn flat_scratch(Machine { target, wave, .. }: &Machine<'_>) -> u64 {
    if !target.has(Feature::GlobalAndScratch) {
        // The register's high half counts in units of 256 bytes.
        HIDDEN_PRIVATE_BASE + (u64::from(wave.sgprs[special::FLAT_SCRATCH + 1]) << 8)
    } else {
        wave.pair(special::FLAT_SCRATCH)
    }
}

fn in_scratch(machine: &Machine<'_>, address: u64, chunk: Chunk) -> Result<Location, Violation> {
    machine.within_scratch(address, chunk.size)?;
    if address % 4 + chunk.size.min(4) as u64 > 4 {
        return Err(Violation::Misaligned { address, alignment: chunk.size });
    }
    Ok(Location::Device(address))
}
