//! Loads, stores and atomics between VGPRs and memory, for every kind of address.
//!
//! An access is split into chunks of a dword, since range checks and swizzling treat each by
//! itself. This is the plain definition, for the lanes that [`gather`](super::gather) leaves.

use lanefold_isa::Half;

use super::machine::Machine;
use super::source::SubdwordSel;
use crate::atomic::Atomic;
use crate::fault::{Fault, Violation, check_alignment};
use crate::memory::Span;
use crate::wave::SetBits;

/// The most registers that one instruction moves for a lane.
const MAX_DWORDS: usize = 4;

/// Where a chunk of an access lies.
#[derive(Clone, Copy)]
pub(super) enum Location {
    Device(u64),
    Lds(u32),
    /// Out of a buffer's range: loads give zero, and stores are dropped.
    OutOfRange,
}

/// Resolves the address of a chunk of a lane's access.
pub(super) type Locate<'a> = &'a dyn Fn(&Machine<'_>, Chunk) -> Result<Location, Violation>;

#[derive(Clone, Copy)]
pub(super) struct Chunk {
    pub(super) lane: usize,
    pub(super) byte_offset: u32,
    pub(super) size: usize,
}

/// How much an access moves for each lane.
#[derive(Clone, Copy)]
pub(super) struct AccessSize {
    pub(super) bytes: usize,
    pub(super) signed: bool,
    /// The half of the register that a D16 access is confined to.
    pub(super) half: Option<Half>,
}

impl AccessSize {
    /// The size that the end of a mnemonic names, such as `dwordx2`, `sbyte_d16_hi` or `b64`.
    pub(super) fn from_name(name: &str) -> Option<Self> {
        let (name, half) = match name.split_once('_') {
            None => (name, None),
            Some((name, "d16")) => (name, Some(Half::Low)),
            Some((name, "d16_hi")) => (name, Some(Half::High)),
            Some(_) => return None,
        };
        let bytes = match name {
            "byte" | "ubyte" | "sbyte" => 1,
            "short" | "ushort" | "sshort" => 2,
            "dword" => 4,
            _ => match name.strip_prefix("dwordx") {
                Some(count) => 4 * count.parse::<usize>().ok()?,
                None => name.get(1..)?.parse::<usize>().ok()? / 8,
            },
        };
        let signed = matches!(name, "sbyte" | "sshort" | "i8" | "i16");
        Some(Self { bytes, signed, half })
    }

    pub(super) fn dwords(self) -> usize {
        self.bytes.div_ceil(4)
    }

    /// Extends a value that is shorter than a dword.
    #[inline]
    pub(super) fn extend(self, bits: u32) -> u32 {
        SubdwordSel { shift: 0, bits: 8 * self.bytes.min(4) as u32 }.extract(bits, self.signed)
    }

    #[inline]
    pub(super) fn part(self) -> SubdwordSel {
        self.half.map_or(SubdwordSel::DWORD, |half| SubdwordSel::half(half == Half::High))
    }

    fn chunk(self, lane: usize, dword: usize) -> Chunk {
        Chunk { lane, byte_offset: 4 * dword as u32, size: self.bytes.min(4) }
    }
}

/// What an instruction does at its addresses, and with which vector registers.
#[derive(Clone, Copy)]
pub(super) enum MemoryOp {
    Load { shape: AccessSize, to: usize },
    Store { shape: AccessSize, from: usize },
    Atomic { atomic: Atomic, bytes: usize, data: usize, compare: usize, to: Option<usize> },
}

impl MemoryOp {
    /// The bytes that each lane accesses.
    pub(super) fn bytes(self) -> usize {
        match self {
            Self::Load { shape, .. } | Self::Store { shape, .. } => shape.bytes,
            Self::Atomic { bytes, .. } => bytes,
        }
    }

    /// The part of a load or a store that is its element number `index`, of `bytes` bytes each.
    pub(super) fn part(self, index: usize, bytes: usize) -> Option<Self> {
        let (shape, skipped) = (AccessSize { bytes, signed: false, half: None }, index * bytes / 4);
        match self {
            Self::Load { to, .. } => Some(Self::Load { shape, to: to + skipped }),
            Self::Store { from, .. } => Some(Self::Store { shape, from: from + skipped }),
            Self::Atomic { .. } => None,
        }
    }

    /// Serves some lanes, one by one.
    #[inline]
    pub(super) fn execute(
        self,
        machine: &mut Machine<'_>,
        lanes: u64,
        locate: Locate<'_>,
    ) -> Result<(), Fault> {
        SetBits(lanes).try_for_each(|lane| {
            self.execute_lane(machine, lane, locate).map_err(|violation| violation.in_lane(lane))
        })
    }

    /// Moves an aligned qword of device memory in one piece, as an atomic load or store needs.
    fn execute_qword(
        self,
        machine: &mut Machine<'_>,
        lane: usize,
        locate: Locate<'_>,
    ) -> Option<()> {
        let (Self::Load { shape, to: vgpr } | Self::Store { shape, from: vgpr }) = self else {
            return None;
        };
        let address = |dword| match locate(machine, shape.chunk(lane, dword)) {
            Ok(Location::Device(address)) => Some(address),
            _ => None,
        };
        let is_whole = |&low: &u64| low.is_multiple_of(8) && address(1) == Some(low + 4);
        let first = (shape.bytes == 8).then(|| address(0))?.filter(is_whole)?;
        let (span, wave) = (machine.memory.span(first, 8).ok()?, &mut *machine.wave);
        if matches!(self, Self::Load { .. }) {
            let value = span.load();
            (wave.vgprs[vgpr][lane], wave.vgprs[vgpr + 1][lane]) =
                (value as u32, (value >> u32::BITS) as u32);
        } else {
            span.store(wave.lane_pair(vgpr, lane));
        }
        Some(())
    }

    #[inline(never)]
    fn execute_lane(
        self,
        machine: &mut Machine<'_>,
        lane: usize,
        locate: Locate<'_>,
    ) -> Result<(), Violation> {
        if self.execute_qword(machine, lane, locate).is_some() {
            return Ok(());
        }
        match self {
            Self::Load { shape, to } => {
                // The destination may hold the address, so it is written last.
                let mut values = [0; MAX_DWORDS];
                for (dword, value) in values[..shape.dwords()].iter_mut().enumerate() {
                    let chunk = shape.chunk(lane, dword);
                    *value = match locate(machine, chunk)? {
                        Location::Device(address) => machine.memory.span(address, chunk.size)?,
                        Location::Lds(address) => machine.lds.for_load(address, chunk.size)?,
                        Location::OutOfRange => Span::default(),
                    }
                    .load() as u32;
                }
                for (dword, &value) in values[..shape.dwords()].iter().enumerate() {
                    let register = &mut machine.wave.vgprs[to + dword][lane];
                    *register = shape.part().insert(*register, shape.extend(value));
                }
            }
            Self::Store { shape, from } => {
                for dword in 0..shape.dwords() {
                    let chunk = shape.chunk(lane, dword);
                    let value = machine.wave.vgprs[from + dword][lane] >> shape.part().shift;
                    let location = locate(machine, chunk)?;
                    writable(machine, location, chunk.size)?.store(value.into());
                }
            }
            Self::Atomic { atomic, bytes, data, compare, to } => {
                let [data, compare] =
                    [data, compare].map(|it| machine.wave.lane_value(it, lane, bytes));
                let location = locate(machine, Chunk { lane, byte_offset: 0, size: bytes })?;
                match location {
                    Location::Device(address) => check_alignment(address, bytes)?,
                    Location::Lds(address) => check_alignment(address.into(), bytes)?,
                    Location::OutOfRange => {}
                }
                let memory = writable(machine, location, bytes)?;
                let old = memory.update(|old| atomic.apply(old, data, compare, bytes)).unwrap_or(0);
                for (dword, vgpr) in to.into_iter().flat_map(|to| to..to + bytes / 4).enumerate() {
                    machine.wave.vgprs[vgpr][lane] = (old >> (32 * dword)) as u32;
                }
            }
        }
        Ok(())
    }
}

fn writable<'a>(
    machine: &'a mut Machine<'_>,
    location: Location,
    size: usize,
) -> Result<Span<'a>, Violation> {
    match location {
        Location::Device(address) => machine.memory.span(address, size),
        Location::Lds(address) => machine.lds.for_store(address, size),
        Location::OutOfRange => Ok(Span::default()),
    }
}
