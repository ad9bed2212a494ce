//! Buffer addressing and range checking.
//!
//! This follows the "Buffer Addressing" and "Range Checking" sections of AMD's manuals. Typed and
//! untyped accesses share it.

use lanefold_isa::descriptor::{BoundsCheck, BufferDescriptor, BufferField};
use lanefold_isa::{Instruction, Modifier, Quirk, Role, Target};
use multiversion::multiversion;

use crate::memory::Memory;
use crate::operand::{Value, register};
use crate::wave::{Lanes, MAX_LANES, Wave, add_to_lanes, lanes_where};

/// The registers and constants from which a buffer instruction forms its addresses.
#[derive(Clone, Copy)]
pub(crate) struct BufferOperands {
    target: Target,
    descriptor: usize,
    scalar_offset: Value,
    constant_offset: u32,
    index_vgpr: Option<usize>,
    offset_vgpr: Option<usize>,
    address_vgpr: Option<usize>,
}

/// The descriptor that was last decoded from each group of four SGPRs.
#[derive(Default)]
pub(crate) struct BufferCache([Option<Buffer>; 32]);

/// A decoded descriptor.
#[derive(Clone, Copy)]
struct Buffer {
    words: [u32; 4],
    /// Whether the range is that of an access with an index, and with a 64-bit address.
    mode: [bool; 2],
    address: u64,
    stride: u32,
    /// The element size and the index stride of a swizzled buffer, both powers of two.
    swizzle: Option<(u32, u32)>,
    add_tid: bool,
    range: RangeCheck,
}

/// The part of a buffer access that all lanes share.
pub(crate) struct Addressing<'a> {
    operands: &'a BufferOperands,
    pub(crate) descriptor: [u32; 4],
    /// The descriptor's address plus the scalar offset.
    pub(crate) base: u64,
    stride: u32,
    swizzle: Option<(u32, u32)>,
    add_tid: bool,
    range: RangeCheck,
}

/// Which accesses are in range.
#[derive(Clone, Copy)]
enum RangeCheck {
    All,
    /// Those that end within this many bytes.
    Bytes(u32),
    /// Those whose index is below the first number, and that end within the second.
    Records(u32, u32),
}

impl BufferOperands {
    pub(crate) fn new(target: Target, instruction: &Instruction) -> Self {
        let has = |modifier| instruction.has(modifier);
        let vaddr = register(instruction, Role::Vaddr);
        Self {
            target,
            descriptor: register(instruction, Role::Srsrc).unwrap_or_default(),
            scalar_offset: Value::of(instruction, Role::Soffset),
            constant_offset: instruction.modifier(Modifier::Offset) as u32,
            index_vgpr: vaddr.filter(|_| has(Modifier::Idxen)),
            offset_vgpr: vaddr
                .filter(|_| has(Modifier::Offen))
                .map(|first| first + usize::from(has(Modifier::Idxen))),
            address_vgpr: vaddr.filter(|_| has(Modifier::Addr64)),
        }
    }

    #[inline(always)]
    pub(crate) fn addressing(
        &self,
        wave: &Wave,
        BufferCache(cache): &mut BufferCache,
    ) -> Addressing<'_> {
        let words = wave.descriptor(self.descriptor);
        let mode = [self.index_vgpr.is_some(), self.address_vgpr.is_some()];
        let Buffer { address, stride, swizzle, add_tid, range, .. } =
            match &mut cache[self.descriptor / 4 % 32] {
                Some(buffer) if buffer.words == words && buffer.mode == mode => *buffer,
                entry => *entry.insert(Buffer::new(self.target, words, mode)),
            };
        let scalar_offset = self.scalar_offset.word(wave);
        let range = match range {
            RangeCheck::Bytes(bytes) if !self.target.has(Quirk::BufferOffsetUnchecked) => {
                RangeCheck::Bytes(bytes.saturating_sub(scalar_offset))
            }
            range => range,
        };
        let base = address + u64::from(scalar_offset);
        Addressing { operands: self, descriptor: words, base, stride, swizzle, add_tid, range }
    }
}

impl Buffer {
    #[cold]
    fn new(target: Target, words: [u32; 4], mode: [bool; 2]) -> Self {
        let descriptor = BufferDescriptor::from_words(target.generation(), words);
        Self {
            words,
            mode,
            address: descriptor.address(),
            stride: descriptor.stride(),
            swizzle: descriptor.interleave(),
            add_tid: descriptor.adds_lane(),
            range: RangeCheck::of(target, descriptor, mode),
        }
    }
}

impl Addressing<'_> {
    /// Whether the descriptor is of the kind that reaches scratch memory.
    pub(crate) fn is_scratch(&self) -> bool {
        self.add_tid && self.swizzle.is_some() && !Memory::STAGE_RINGS.contains(&self.base)
    }

    /// The address of the `size` bytes that lie `byte_offset` bytes into a lane's access, if in
    /// range.
    #[inline]
    pub(crate) fn locate(
        &self,
        wave: &Wave,
        lane: usize,
        byte_offset: u32,
        size: usize,
    ) -> Option<u64> {
        let read = |vgpr: Option<usize>| vgpr.map_or(0, |vgpr| wave.vgprs[vgpr][lane]);
        let index =
            read(self.operands.index_vgpr).wrapping_add(if self.add_tid { lane as u32 } else { 0 });
        let offset = read(self.operands.offset_vgpr).wrapping_add(self.operands.constant_offset);
        let (index, offset) = (u64::from(index), u64::from(offset) + u64::from(byte_offset));
        let stride = u64::from(self.stride);
        let position = match self.swizzle {
            None => index * stride + offset,
            Some((element_size, index_stride)) => {
                let (element_size, index_stride) =
                    (u64::from(element_size), u64::from(index_stride));
                let row = index / index_stride * stride + offset / element_size * element_size;
                row * index_stride + index % index_stride * element_size + offset % element_size
            }
        };
        let in_range = match self.range {
            RangeCheck::All => true,
            RangeCheck::Bytes(bytes) => position + size as u64 <= bytes.into(),
            RangeCheck::Records(count, bytes) => {
                index < count.into() && offset + size as u64 <= bytes.into()
            }
        };
        let address = self.operands.address_vgpr.map_or(0, |vgpr| wave.lane_pair(vgpr, lane));
        in_range.then(|| address.wrapping_add(self.base + position))
    }

    /// For an access by byte offset alone, how many bytes are in range.
    #[inline]
    pub(crate) fn raw_limit(&self) -> Option<u64> {
        let BufferOperands { index_vgpr: None, address_vgpr: None, .. } = self.operands else {
            return None;
        };
        let (RangeCheck::Bytes(limit), None, false) = (self.range, self.swizzle, self.add_tid)
        else {
            return None;
        };
        Some(limit.into())
    }

    /// For such an access, each lane's offset from the base.
    #[inline]
    pub(crate) fn raw_offsets(&self, wave: &Wave) -> Lanes {
        add_to_lanes(lanes_of(wave, self.operands.offset_vgpr), self.operands.constant_offset)
    }

    /// For an access by 64-bit address alone: what is added to the addresses, their first VGPR, and
    /// the lanes whose `size` bytes are in range.
    pub(crate) fn by_address(&self, wave: &Wave, size: u32) -> Option<(u64, usize, u64)> {
        let BufferOperands { index_vgpr, offset_vgpr, address_vgpr, constant_offset, .. } =
            *self.operands;
        let vgpr = address_vgpr?;
        let is_plain =
            index_vgpr.or(offset_vgpr).is_none() && self.swizzle.is_none() && !self.add_tid;
        let lanes = if is_plain { self.positions(wave, size).1 } else { 0 };
        Some((self.base + u64::from(constant_offset), vgpr, lanes))
    }

    /// Each lane's distance from the base, and the enabled lanes whose `size` bytes are all in range
    /// there, with their dwords a [step](Self::dword_step) apart. Others need [`locate`](Self::locate).
    pub(crate) fn positions(&self, wave: &Wave, size: u32) -> (Lanes, u64) {
        let (indices, offsets) =
            (lanes_of(wave, self.operands.index_vgpr), lanes_of(wave, self.operands.offset_vgpr));
        let (positions, lanes) = positions(self, indices, offsets, size);
        (positions, lanes & wave.exec())
    }

    /// The bytes from one dword of an access to the next.
    pub(crate) fn dword_step(&self) -> usize {
        match self.swizzle {
            Some((4, index_stride)) => 4 * index_stride as usize,
            _ => 4,
        }
    }
}

fn lanes_of(wave: &Wave, vgpr: Option<usize>) -> &Lanes {
    vgpr.map_or(&[0; MAX_LANES], |vgpr| &wave.vgprs[vgpr])
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn positions(
    addressing: &Addressing<'_>,
    indices: &Lanes,
    offsets: &Lanes,
    size: u32,
) -> (Lanes, u64) {
    let Addressing { stride, swizzle, add_tid, range, .. } = *addressing;
    // A buffer that is not swizzled is one whose groups have a single index.
    let (element, group) = swizzle.unwrap_or((1, 1));
    let (records, record_bytes, bytes) = match range {
        RangeCheck::All => (u32::MAX, u32::MAX, u32::MAX),
        RangeCheck::Bytes(bytes) => (u32::MAX, u32::MAX, bytes),
        RangeCheck::Records(records, bytes) => (records, bytes, u32::MAX),
    };
    // Within these limits no position passes 32 bits.
    let records = records.min(u32::checked_div(1 << 30, stride).unwrap_or(records));
    let record_bytes = record_bytes.min((1 << 30) / group);
    // Dwords are a step apart if they stay in one element, or fill one each.
    let (room, reach) = match swizzle {
        None => (u32::MAX, size),
        Some((4, _)) => (4_u32.saturating_sub(size), (size - 1) / 4 * 4 * group + size.min(4)),
        Some(_) if size > element => return ([0; MAX_LANES], 0),
        Some(_) => (element - size, size),
    };
    let (Some(last_offset), Some(last)) =
        (record_bytes.checked_sub(size), bytes.checked_sub(reach))
    else {
        return ([0; MAX_LANES], 0);
    };
    let (lane_mask, constant) =
        (u32::from(add_tid).wrapping_neg(), addressing.operands.constant_offset);
    let index = |lane: usize| indices[lane].wrapping_add(lane as u32 & lane_mask);
    let offset = |lane: usize| offsets[lane].wrapping_add(constant);
    let mut positions = [0; MAX_LANES];
    for (lane, position) in positions.iter_mut().enumerate() {
        let (index, offset) = (index(lane), offset(lane));
        let row = (index & !(group - 1))
            .wrapping_mul(stride)
            .wrapping_add((offset & !(element - 1)) << group.ilog2());
        *position =
            row.wrapping_add(((index & (group - 1)) << element.ilog2()) + (offset & (element - 1)));
    }
    let lanes = lanes_where(|lane| {
        (index(lane) < records)
            & (offset(lane) <= last_offset)
            & (offset(lane) & (element - 1) <= room)
            & (positions[lane] <= last)
    });
    (positions, lanes)
}

impl RangeCheck {
    fn of(target: Target, descriptor: BufferDescriptor, [indexed, addr64]: [bool; 2]) -> Self {
        let (records, stride) = (descriptor.records(), descriptor.stride());
        let swizzled = descriptor.interleave().is_some();
        if descriptor.get(BufferField::Format) == 0 && !descriptor.adds_lane() {
            // An invalid format marks the buffer as unbound.
            return Self::Bytes(0);
        }
        match descriptor.bounds_check() {
            Some(BoundsCheck::Index) => Self::Records(records, u32::MAX),
            Some(BoundsCheck::Disabled) if records != 0 => Self::All,
            Some(BoundsCheck::IndexAndOffset) => Self::Records(records, stride),
            Some(_) if swizzled && stride != 0 => Self::Records(records, stride),
            Some(_) => Self::Bytes(records),
            None if addr64 => Self::All,
            None if descriptor.adds_lane() && !indexed => Self::All,
            None if stride == 0 => Self::Bytes(records),
            None if !swizzled && target.has(Quirk::RecordsInBytes) => Self::Bytes(records),
            None if !indexed && target.has(Quirk::UnindexedRecordsInBytes) => Self::Bytes(records),
            None if indexed && target.has(Quirk::OffsetBeyondStride) => {
                Self::Records(records, stride)
            }
            None => Self::Records(records, u32::MAX),
        }
    }
}
