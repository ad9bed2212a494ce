//! Loads and stores.
//!
//! An access of any length is split into the widest instructions that its alignment and its
//! instruction format allow. A `hir` load has a result for each component that is used.

use lanefold_hir::{Access, Alu, Op, Space, Type, Value};
use lanefold_ir::{self as ir, Inst, MemoryScope, Mode, Operand, Stage, Storage};
use lanefold_isa::Opcode::{self, *};
use lanefold_isa::{Feature, Isa, Quirk};
use lanefold_object::{Interface, UserData};
use smallvec::SmallVec;

use super::address::Address;
use super::addressing::Addressing;
use super::barrier;
use super::opcodes::MemoryFormat;
use crate::abi::{Layout, dword_range, push_constant_range};
use crate::builder::{Builder, NO_VGPR, Operands, bitfield};
use crate::options::Options;
use crate::select::args::SgprArgs;
use crate::select::values::ValueMap;

/// The dwords that were loaded, each with the offset of its first byte in the access.
type LoadedDwords = SmallVec<[(u32, Operand); 16]>;

/// Selects loads and stores.
pub(crate) struct LoadStore<'a> {
    robust: bool,
    scalar_stores: bool,
    sgprs: &'a SgprArgs,
    /// Where the push constants start in their table.
    push_constant_offset: u32,
    push_constant_bytes: u32,
}

impl<'a> LoadStore<'a> {
    pub(crate) fn new(
        options: &Options,
        interface: &Interface,
        layout: &Layout,
        sgprs: &'a SgprArgs,
    ) -> Self {
        Self {
            robust: options.robust,
            scalar_stores: options.scalar_stores,
            sgprs,
            push_constant_offset: layout.push_constants.offset,
            push_constant_bytes: interface.push_constant_bytes,
        }
    }

    pub(crate) fn load(
        &self,
        bld: &mut Builder,
        values: &mut ValueMap,
        addressing: &Addressing,
        load: Value,
        access: Access,
    ) {
        if access.space == Space::Push && self.use_inline_push_constants(bld, values, load, access)
        {
            return;
        }
        let smem = values.is_scalar(load);
        addressing.with_address(bld, values, load, smem, |bld, values, address| {
            if !load_sign_extended(bld, values, load, access, address) {
                let loaded = self.load_dwords(bld, values, load, access, address);
                for (index, result) in values.body().results(load) {
                    define_result(
                        bld,
                        values,
                        result,
                        &loaded,
                        index as u32 * access.element.bytes(),
                    );
                }
            }
        });
    }

    pub(crate) fn store(
        &self,
        bld: &mut Builder,
        values: &mut ValueMap,
        addressing: &Addressing,
        store: Value,
        access: Access,
    ) {
        let smem = self.is_smem_store(bld, values, store, access);
        let (data, element_bytes) = (values.body().memory_args(store).data, access.element.bytes());
        addressing.with_address(bld, values, store, smem, |bld, values, address| {
            if smem {
                barrier::release(bld, Storage::BUFFER);
            }
            let mut offset = 0;
            while offset < access.bytes() {
                let (opcode, bytes) =
                    self.widest_opcode(bld.isa(), address, access, offset, access.bytes(), true);
                let elements = &data[(offset / element_bytes) as usize
                    ..(offset + bytes).div_ceil(element_bytes) as usize];
                let mut dwords = pack_into_dwords(bld, values, elements, access.element);
                // The channels that a parameter lacks may hold anything.
                for (dword, &element) in dwords.iter_mut().zip(elements) {
                    if access.space == Space::Ring && values.op(element) == Op::Undef {
                        *dword = NO_VGPR;
                    }
                }
                let dwords =
                    &dwords[(offset % element_bytes / 4) as usize..][..bytes.div_ceil(4) as usize];
                emit_store(bld, opcode, address.advanced(offset), bytes, dwords);
                offset += bytes;
            }
            if smem {
                write_back_scalar_cache(bld);
            }
        });
    }

    /// Defines the results of `load` that user SGPRs hold, and returns whether those are all.
    fn use_inline_push_constants(
        &self,
        bld: &mut Builder,
        values: &mut ValueMap,
        load: Value,
        access: Access,
    ) -> bool {
        let body = values.body();
        let user_sgpr =
            |dword| Some((4 * dword, self.sgprs.find_user(UserData::PushConstantWord(4 * dword))?));
        for (index, result) in body.results(load) {
            let Some(bytes) = push_constant_range(body, load, access, index) else { return false };
            if let Some(dwords) = dword_range(bytes.clone()).map(user_sgpr).collect() {
                define_result(bld, values, result, &dwords, bytes.start);
            }
        }
        body.results(load).all(|(_, result)| values.get(result).is_some())
    }

    /// Loads from the first result that is still undefined to the last.
    fn load_dwords(
        &self,
        bld: &mut Builder,
        values: &ValueMap,
        load: Value,
        access: Access,
        address: Address,
    ) -> LoadedDwords {
        let element_bytes = access.element.bytes();
        let missing =
            values.body().results(load).filter(|&(_, result)| values.get(result).is_none());
        let starts: SmallVec<[_; 16]> =
            missing.map(|(index, _)| index as u32 * element_bytes).collect();
        let end = starts.last().map_or(access.bytes(), |last| last + element_bytes);
        let mut starts = starts.into_iter().peekable();
        let (mut loaded, mut offset) = (LoadedDwords::new(), 0);
        while offset < end {
            while starts.next_if(|&start| start + element_bytes <= offset).is_some() {}
            let align = u32::from(access.align).min(4);
            offset = offset.max(starts.peek().map_or(0, |start| start - start % align));
            let (opcode, bytes) =
                self.widest_opcode(bld.isa(), address, access, offset, end, false);
            let result = address.advanced(offset).load(bld, opcode, bytes.div_ceil(4));
            if bytes < 4 {
                bld.set_upper_bound(result, (1 << (8 * bytes)) - 1);
            }
            loaded.extend((offset..).step_by(4).zip(bld.split_vector(result)));
            offset += bytes;
        }
        loaded
    }

    /// The widest instruction for the bytes from `offset` up to `end`, and how many it moves.
    fn widest_opcode(
        &self,
        isa: Isa,
        address: Address,
        access: Access,
        offset: u32,
        end: u32,
        is_store: bool,
    ) -> (Opcode, u32) {
        let (format, target) = (address.format(), isa.target());
        let align = 1 << (u32::from(access.align) | offset).trailing_zeros();
        let allows_unaligned = matches!(format, MemoryFormat::Mubuf | MemoryFormat::Global)
            && address.storage() == Storage::BUFFER
            && target.has(Feature::UnalignedAccess)
            && !self.robust;
        let has_bounds_check_bug = format == MemoryFormat::SmemBuffer
            && (target.has(Quirk::ScalarLoadOutOfRange) || target.has(Quirk::ScalarLoadOverrun));
        // A load may go on to the end of its last dword, and further where that is sure to be
        // harmless.
        let can_overfetch = |bytes: u32| match (access.space, address.known_offset()) {
            (Space::Push, Some(start)) => {
                let start = start.wrapping_sub(self.push_constant_offset);
                format.is_smem() && start.saturating_add(offset + bytes) <= self.push_constant_bytes
            }
            _ => format == MemoryFormat::SmemBuffer && !has_bounds_check_bug,
        };
        let max_bytes = match end - offset {
            left if is_store || align < 4 => left,
            // One wider SMEM load replaces several, if it wastes only a few SGPRs.
            left if can_overfetch(left.next_power_of_two())
                && (left > 24 || left > 8 && left < 16)
                && left.next_power_of_two() - left <= 12 =>
            {
                left.next_power_of_two()
            }
            left if left > 2 || format.is_smem() => left.next_multiple_of(4),
            left => left,
        };
        let one_dword_at_most = has_bounds_check_bug && self.robust || address.interleaves_dwords();
        let max_bytes = if one_dword_at_most { max_bytes.min(4) } else { max_bytes };

        let candidate = |bytes: u32| {
            let is_lds = format == MemoryFormat::Ds;
            let needed_align = if is_lds { bytes.next_power_of_two() } else { bytes.min(4) };
            let opcode = if is_store { format.store(bytes) } else { format.load(bytes) };
            let one_address =
                opcode.filter(|&it| (align >= needed_align || allows_unaligned) && isa.has(it));
            let two_addresses = || match (bytes, is_store) {
                _ if !is_lds || align < bytes / 2 || target.has(Quirk::LdsNegativeBase) => None,
                (8, false) => Some(ds_read2_b32),
                (8, true) => Some(ds_write2_b32),
                (16, false) => Some(ds_read2_b64),
                (16, true) => Some(ds_write2_b64),
                _ => None,
            };
            Some((one_address.or_else(two_addresses)?, bytes))
        };
        let mut sizes = format.sizes().into_iter().rev().filter(|&bytes| bytes <= max_bytes);
        sizes.find_map(candidate).expect("the narrowest access needs no alignment")
    }

    fn is_smem_store(
        &self,
        bld: &Builder,
        values: &ValueMap,
        store: Value,
        access: Access,
    ) -> bool {
        self.scalar_stores
            && bld.has(Feature::ScalarStores)
            && !bld.has(Quirk::ScalarLoadPassesStore)
            && bld.stage() == Stage::Fragment
            && access.space == Space::Buffer
            && access.align >= 4
            && access.bytes().is_multiple_of(4)
            && !values.args(store).iter().any(|&arg| values.is_divergent(arg))
    }
}

/// Loads a lone byte or short with sign extension, if its first user extends it. Returns whether
/// it did.
fn load_sign_extended(
    bld: &mut Builder,
    values: &mut ValueMap,
    load: Value,
    access: Access,
    address: Address,
) -> bool {
    let Some((_, result)) = values.body().results(load).next().filter(|_| access.count == 1) else {
        return false;
    };
    let extends =
        |&user: &Value| values.op(user) == Op::Alu(Alu::SignExtend) && values.ty(user) <= Type::B32;
    let user = values
        .annotation(result)
        .first_user
        .filter(extends)
        .filter(|_| values.is_divergent(result));
    let (Some(user), Some(opcode)) = (user, address.format().signed_load(access.bytes())) else {
        return false;
    };
    let loaded = address.load(bld, opcode, 1);
    values.define(bld, result, loaded);
    values.define(bld, user, loaded);
    true
}

/// Defines `result` as what was loaded from byte `start` on, unless it is defined already.
fn define_result(
    bld: &mut Builder,
    values: &mut ValueMap,
    result: Value,
    loaded: &LoadedDwords,
    start: u32,
) {
    if values.get(result).is_some() {
        return;
    }
    let index = loaded.partition_point(|&(offset, _)| offset <= start) - 1;
    let (offset, dword) = loaded[index];
    let operand = match values.ty(result) {
        Type::B64 => bld.create64([dword, loaded[index + 1].1]),
        _ if start == offset => dword,
        ty => bitfield::extract(bld, dword, 8 * (start - offset), ty.bits(), false),
    };
    values.define(bld, result, operand);
}

fn pack_into_dwords(
    bld: &mut Builder,
    values: &ValueMap,
    elements: &[Value],
    ty: Type,
) -> Operands {
    let mut packed: Operands = elements.iter().map(|&it| values.operand(bld, it)).collect();
    if ty == Type::B64 {
        return packed.into_iter().flat_map(|pair| bld.split64(pair)).collect();
    }
    for width in [8, 16].into_iter().filter(|&width| width >= ty.bits()) {
        let pack = |pair: &[Operand]| match *pair {
            [low, high] => bitfield::pack(bld, low, high, width),
            _ => pair[0],
        };
        packed = packed.chunks(2).map(pack).collect();
    }
    packed
}

fn emit_store(bld: &mut Builder, opcode: Opcode, address: Address, bytes: u32, dwords: &[Operand]) {
    let format = address.format();
    if let Some(opcode) = format.d16_hi_store(bytes).filter(|&opcode| bld.isa().has(opcode))
        && let (source, 2) = bitfield::source_and_byte(bld, dwords[0], 8 * bytes)
    {
        let source = bld.as_vgpr(source);
        return address.emit(bld, opcode, &[], &[source]);
    }
    let data_operands = if matches!(opcode, ds_write2_b32 | ds_write2_b64) { 2 } else { 1 };
    let data: Operands = dwords
        .chunks(dwords.len() / data_operands)
        .map(|dwords| bld.create_vector(format.data_bank(), dwords))
        .collect();
    address.emit(bld, opcode, &[], &data);
    if format.is_smem() {
        bld.last_inst().set_mode(Some(Mode::Exact));
    }
}

/// The vector cache does not see the scalar one, so an SMEM store must be written back past both.
fn write_back_scalar_cache(bld: &mut Builder) {
    let detail = ir::Memory::default()
        .storage(Storage::BUFFER)
        .access(ir::Access::WRITE)
        .reach(MemoryScope::Device);
    barrier::release(bld, Storage::BUFFER);
    bld.push(Inst::new(s_dcache_wb, &[], &[]).with(detail));
    barrier::acquire_release(bld, Storage::BUFFER);
}
