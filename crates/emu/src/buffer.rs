//! Buffer addressing and range checking.
//!
//! This follows the "Buffer Addressing" and "Range Checking" sections of AMD's manuals. Typed and
//! untyped accesses share it.

use lanefold_isa::descriptor::{BoundsCheck, BufferDescriptor, BufferField};
use lanefold_isa::{Instruction, Modifier, Quirk, Role, Target};

use crate::operand::{Value, register};
use crate::wave::Wave;

/// The part of a buffer access that all lanes share.
pub(crate) struct Addressing {
    pub(crate) descriptor: [u32; 4],
    /// The descriptor's address plus the scalar offset.
    base: u64,
    stride: u32,
    /// The element size and the index stride of a swizzled buffer.
    swizzle: Option<(u32, u32)>,
    add_tid: bool,
    constant_offset: u32,
    index_vgpr: Option<usize>,
    offset_vgpr: Option<usize>,
    address_vgpr: Option<usize>,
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

impl Addressing {
    pub(crate) fn new(target: Target, wave: &Wave, instruction: &Instruction) -> Self {
        let words = wave.descriptor(register(instruction, Role::Srsrc).unwrap_or_default());
        let descriptor = BufferDescriptor::from_words(target.generation(), words);
        let scalar_offset = Value::of(instruction, Role::Soffset).word(wave);
        let has = |modifier| instruction.has(modifier);
        let vaddr = register(instruction, Role::Vaddr);
        let range = match RangeCheck::of(target, descriptor, instruction) {
            RangeCheck::Bytes(bytes) if !target.has(Quirk::BufferOffsetUnchecked) => {
                RangeCheck::Bytes(bytes.saturating_sub(scalar_offset))
            }
            range => range,
        };
        Self {
            descriptor: words,
            base: descriptor.address() + u64::from(scalar_offset),
            stride: descriptor.stride(),
            swizzle: descriptor.interleave(),
            add_tid: descriptor.adds_lane(),
            constant_offset: instruction.modifier(Modifier::Offset) as u32,
            index_vgpr: vaddr.filter(|_| has(Modifier::Idxen)),
            offset_vgpr: vaddr
                .filter(|_| has(Modifier::Offen))
                .map(|first| first + usize::from(has(Modifier::Idxen))),
            address_vgpr: vaddr.filter(|_| has(Modifier::Addr64)),
            range,
        }
    }

    /// Whether the descriptor is of the kind that reaches scratch memory.
    pub(crate) fn is_scratch(&self) -> bool {
        self.add_tid && self.swizzle.is_some()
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
        let index = read(self.index_vgpr).wrapping_add(if self.add_tid { lane as u32 } else { 0 });
        let offset = read(self.offset_vgpr).wrapping_add(self.constant_offset);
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
        let address = self.address_vgpr.map_or(0, |vgpr| wave.lane_pair(vgpr, lane));
        in_range.then(|| address.wrapping_add(self.base + position))
    }
}

impl RangeCheck {
    fn of(target: Target, descriptor: BufferDescriptor, instruction: &Instruction) -> Self {
        let (records, stride) = (descriptor.records(), descriptor.stride());
        let swizzled = descriptor.interleave().is_some();
        let indexed = instruction.has(Modifier::Idxen);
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
            None if instruction.has(Modifier::Addr64) => Self::All,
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
