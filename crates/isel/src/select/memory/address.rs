//! An address in the form that one instruction format takes, and the operands that spell it.

use lanefold_hir::{Access, AccessFlags, Space};
use lanefold_ir::{self as ir, Bank, Def, Inst, Memory, MemoryScope, Operand, RegClass, Storage};
use lanefold_isa::descriptor::BufferDescriptor;
use lanefold_isa::{Feature, Opcode, Quirk, Target};
use lanefold_legalize::rules;

use super::opcodes::MemoryFormat;
use crate::builder::{Builder, NO_SGPR, NO_VGPR, Operands, as_u32, int, int64, is_vgpr, legalize};

pub(crate) const READ_WRITE: ir::Access = ir::Access::READ.union(ir::Access::WRITE);
const ZERO: Operand = Operand::constant(0);
/// The largest `soffset` that is an inline constant.
const MAX_INLINE_SOFFSET: u32 = 64;

/// The start of an access, as `base + offset + const_offset`. The sum of the last two does not wrap
/// unless the hardware wraps it too.
#[derive(Clone, Copy)]
pub(crate) struct Address {
    format: MemoryFormat,
    /// A descriptor or a 64-bit address, if the format has one.
    base: Operand,
    /// For MUBUF with `addr64` or `idxen`, this is the 64-bit address or the index.
    offset: Operand,
    const_offset: u32,
    /// The wave's offset into scratch or a ring, which MUBUF takes as `soffset`.
    wave_offset: Option<Operand>,
    /// The instruction's other fields.
    detail: Memory,
}

/// The memory semantics and the memory scope of an access with these `effects` and `flags`.
pub(crate) fn semantics_and_scope(
    mut effects: ir::Access,
    flags: AccessFlags,
) -> (ir::Access, MemoryScope) {
    let volatile = flags.contains(AccessFlags::VOLATILE);
    let constant =
        effects == ir::Access::READ && flags.contains(AccessFlags::READ_ONLY) && !volatile;
    effects.set(ir::Access::CONSTANT, constant);
    effects.set(ir::Access::VOLATILE, volatile);
    effects.set(ir::Access::STREAMING, flags.contains(AccessFlags::NON_TEMPORAL));
    let is_atomic = effects.contains(READ_WRITE);
    let coherent = volatile || is_atomic || flags.contains(AccessFlags::COHERENT) && !constant;
    (effects, if coherent { MemoryScope::Device } else { MemoryScope::Lane })
}

impl Address {
    /// The address `base + offset + access.offset`. `robust` asks for exact bounds checks.
    pub(crate) fn new(
        bld: &mut Builder,
        format: MemoryFormat,
        access: Access,
        effects: ir::Access,
        mut base: Operand,
        mut offset: Operand,
        robust: bool,
    ) -> Self {
        let storage = match access.space {
            Space::Workgroup => Storage::SHARED,
            Space::Private => Storage::PRIVATE,
            Space::Ring => Storage::OUTPUT,
            Space::Buffer | Space::Global | Space::Push | Space::Constant => Storage::BUFFER,
        };
        let (semantics, scope) = semantics_and_scope(effects, access.flags);
        let mut detail = Memory::default().storage(storage).access(semantics).reach(scope);
        if format.is_smem() {
            offset = bld.as_uniform(offset);
        }

        let mut const_offset = access.offset;
        let no_wrap = access.flags.contains(AccessFlags::NO_WRAP)
            || bld.upper_bound(offset).checked_add(const_offset).is_some();
        let hardware_wraps = match (format, access.space) {
            (MemoryFormat::Ds, _) => !bld.has(Quirk::LdsNegativeBase),
            (MemoryFormat::Mubuf, Space::Buffer) => is_vgpr(offset) && !robust,
            (MemoryFormat::Mubuf, Space::Ring) => is_vgpr(offset),
            _ => false,
        };
        if let Some(bits) = as_u32(offset) {
            (offset, const_offset) = (ZERO, const_offset.wrapping_add(bits));
        } else if !no_wrap && !hardware_wraps || (const_offset as i32) < 0 {
            (offset, const_offset) = (int::add_offset(bld, offset, const_offset), 0);
        }

        match (format, access.space) {
            (_, Space::Private) => detail.access |= ir::Access::SWIZZLED,
            (MemoryFormat::Mubuf, Space::Global | Space::Push | Space::Constant) => {
                if is_vgpr(base) {
                    (offset, detail.addr64) = (int64::add_u32(bld, base, offset), true);
                    base = Operand::sized_constant(0, RegClass::S2);
                }
                base = raw_buffer_descriptor(bld, base);
            }
            _ => {}
        }
        Self { format, base, offset, const_offset, wave_offset: None, detail }
    }

    /// The start of element `index` of a structured buffer.
    pub(crate) fn indexed(descriptor: Operand, index: Operand, detail: Memory) -> Self {
        Self {
            format: MemoryFormat::Mubuf,
            base: descriptor,
            offset: index,
            const_offset: 0,
            wave_offset: None,
            detail: detail.idxen(true),
        }
    }

    /// The address `bytes` further on.
    pub(crate) fn advanced(self, bytes: u32) -> Self {
        Self { const_offset: self.const_offset.wrapping_add(bytes), ..self }
    }

    pub(crate) fn with_wave_offset(self, wave_offset: Operand) -> Self {
        Self { wave_offset: Some(wave_offset), ..self }
    }

    /// The same constant offset into element `index` of a structured buffer.
    pub(crate) fn in_element(self, index: Operand) -> Self {
        debug_assert_eq!(self.offset, ZERO);
        Self { offset: index, detail: self.detail.idxen(true), ..self }
    }

    pub(crate) fn swizzled(self) -> Self {
        Self { detail: self.detail.access(self.detail.access | ir::Access::SWIZZLED), ..self }
    }

    /// Whether each dword lies among those of other lanes, and not beside the lane's next.
    pub(crate) fn interleaves_dwords(self) -> bool {
        self.format == MemoryFormat::Mubuf
            && self.detail.access.contains(ir::Access::SWIZZLED)
            && !self.detail.idxen
    }

    pub(crate) fn format(self) -> MemoryFormat {
        self.format
    }

    pub(crate) fn storage(self) -> Storage {
        self.detail.storage
    }

    /// Its distance from its base, if that is a constant.
    pub(crate) fn known_offset(self) -> Option<u32> {
        (self.offset == ZERO).then_some(self.const_offset)
    }

    /// Emits a load of `dwords` dwords.
    pub(crate) fn load(self, bld: &mut Builder, opcode: Opcode, dwords: u32) -> Operand {
        let result = bld.def(RegClass::new(self.format.data_bank(), dwords));
        self.emit(bld, opcode, &[result], &[]);
        result.operand()
    }

    /// Emits a load, store or atomic. `data` must be in the right bank already.
    pub(crate) fn emit(self, bld: &mut Builder, opcode: Opcode, defs: &[Def], data: &[Operand]) {
        let Self { format, base, offset, mut detail, .. } = self;
        let immediate = self.immediate_offset(bld.target(), opcode);
        let excess = self.const_offset - immediate;
        detail.offset = immediate as i32;

        let mut operands = Operands::new();
        match format {
            MemoryFormat::Smem | MemoryFormat::SmemBuffer => {
                let offset = int::add_offset(bld, offset, excess);
                operands.extend_from_slice(data);
                operands.extend([bld.as_uniform(base), soffset(bld, offset, !data.is_empty())]);
            }
            MemoryFormat::Mubuf => {
                operands.extend_from_slice(data);
                operands.extend(self.mubuf_operands(bld, excess, &mut detail));
            }
            MemoryFormat::Global | MemoryFormat::Flat => {
                let offset = int::add_offset(bld, offset, excess);
                let has_saddr = format == MemoryFormat::Global && !is_vgpr(base);
                let vaddr = if has_saddr { offset } else { int64::add_u32(bld, base, offset) };
                operands.push(bld.as_vgpr(vaddr));
                operands.extend_from_slice(data);
                if format == MemoryFormat::Global {
                    let no_saddr = Operand::undefined(RegClass::S2);
                    operands.push(if has_saddr { bld.as_sgpr(base) } else { no_saddr });
                }
            }
            MemoryFormat::Scratch => {
                let offset = int::add_offset(bld, offset, excess);
                let no_saddr =
                    is_vgpr(offset) || offset == ZERO && bld.has(Feature::ScratchOffsetOnly);
                operands.push(if is_vgpr(offset) { offset } else { NO_VGPR });
                operands.extend_from_slice(data);
                operands.push(if no_saddr { NO_SGPR } else { bld.as_sgpr(offset) });
            }
            MemoryFormat::Ds => {
                let address = int::add_offset(bld, offset, excess);
                operands.push(bld.as_vgpr(address));
                operands.extend_from_slice(data);
                operands.extend(rules::lds_limit(bld.isa(), opcode));
                if let Some(unit) = ds2_offset_unit(opcode) {
                    let offset0 = immediate / unit;
                    (detail.offset, detail.offset1) = (offset0 as i32, offset0 as u8 + 1);
                }
            }
        }
        bld.push(Inst::new(opcode, defs, &operands).with(detail));
    }

    /// As much of the constant offset as the instruction can hold. Where that is not all, the rest
    /// is a multiple of a power of two, so that neighbouring accesses share it.
    fn immediate_offset(self, target: Target, opcode: Opcode) -> u32 {
        let const_offset = self.const_offset;
        let max = match self.format {
            MemoryFormat::Smem | MemoryFormat::SmemBuffer => {
                let has_field = self.offset == ZERO || target.has(Feature::ScalarOffsetPair);
                let fits = const_offset.is_multiple_of(4)
                    && const_offset <= *target.scalar_offsets().end() as u32;
                return if has_field && fits { const_offset } else { 0 };
            }
            // `soffset`, which takes the rest, is not checked against the stride.
            MemoryFormat::Mubuf if self.detail.idxen && target.has(Quirk::OffsetBeyondStride) => 0,
            MemoryFormat::Mubuf => *target.buffer_offsets().end(),
            MemoryFormat::Global => *target.global_offsets().end(),
            MemoryFormat::Flat => 0,
            MemoryFormat::Scratch => *target.scratch_offsets().end(),
            MemoryFormat::Ds => match ds2_offset_unit(opcode) {
                Some(unit) => {
                    let offset0 = (const_offset / unit) as u8;
                    return u32::from(offset0.min(u8::MAX - 1)) * unit;
                }
                None => *target.lds_offsets().end(),
            },
        };
        const_offset & max as u32
    }

    /// `vaddr`, the descriptor and `soffset`.
    fn mubuf_operands(self, bld: &mut Builder, excess: u32, detail: &mut Memory) -> [Operand; 3] {
        if detail.idxen || detail.addr64 {
            let excess = match Operand::constant(excess) {
                inline if (1..=MAX_INLINE_SOFFSET).contains(&excess) => inline,
                other => soffset(bld, other, false),
            };
            debug_assert!(self.wave_offset.is_none() || excess == NO_SGPR);
            return [bld.as_vgpr(self.offset), self.base, self.wave_offset.unwrap_or(excess)];
        }
        let offset = int::add_offset(bld, self.offset, excess);
        let unchecked = bld.has(Quirk::BufferOffsetUnchecked);
        detail.offen =
            offset != ZERO && (is_vgpr(offset) || unchecked || self.wave_offset.is_some());
        let soffset = match self.wave_offset {
            Some(wave_offset) => wave_offset,
            None if detail.offen => NO_SGPR,
            None => soffset(bld, offset, false),
        };
        [if detail.offen { bld.as_vgpr(offset) } else { NO_VGPR }, self.base, soffset]
    }
}

fn soffset(bld: &mut Builder, offset: Operand, is_smem_store: bool) -> Operand {
    match offset {
        ZERO => NO_SGPR,
        // On GFX8 a store's offset can be in no other register.
        _ if is_smem_store => legalize::in_m0(bld, offset),
        _ => bld.as_sgpr(offset),
    }
}

/// The descriptor of a buffer that spans all of memory from the scalar `address` on.
fn raw_buffer_descriptor(bld: &mut Builder, address: Operand) -> Operand {
    bld.cached_conversion(address, RegClass::S4, |bld| {
        let dwords = BufferDescriptor::raw(bld.generation(), 0, u32::MAX).words();
        let mut dwords = dwords.map(Operand::constant);
        dwords[..2].copy_from_slice(&bld.split64(address));
        bld.create_vector(Bank::Scalar, &dwords)
    })
}

/// For an LDS instruction with two addresses, the unit of its offsets in bytes.
fn ds2_offset_unit(opcode: Opcode) -> Option<u32> {
    match opcode {
        Opcode::ds_read2_b32 | Opcode::ds_write2_b32 => Some(4),
        Opcode::ds_read2_b64 | Opcode::ds_write2_b64 => Some(8),
        _ => None,
    }
}
