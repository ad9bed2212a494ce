//! Where each address space lies, and which instruction format reaches it.

use lanefold_hir::{Access, AccessFlags, Array, Op, Ring, Space, Value};
use lanefold_ir::{self as ir, Def, Inst, Operand, Pseudo, RegClass};
use lanefold_isa::{Feature, Target};
use lanefold_object::{Abi, Interface, UserData};

use super::address::{Address, READ_WRITE};
use super::opcodes::MemoryFormat;
use crate::abi::{Layout, TableEntry};
use crate::builder::{Builder, NO_SGPR, int, int64};
use crate::options::Options;
use crate::select::args::SgprArgs;
use crate::select::descriptor::Descriptors;
use crate::select::user_table;
use crate::select::values::ValueMap;

/// Makes the [`Address`] of a `hir` load, store or atomic.
pub(crate) struct Addressing<'a> {
    abi: Abi,
    robust: bool,
    layout: &'a Layout,
    sgprs: &'a SgprArgs,
    descriptors: &'a Descriptors<'a>,
    /// The register with the wave's offset into scratch, where MUBUF instructions must add it.
    scratch_offset_sgpr: Option<u32>,
    /// The address of the constant data, once it has been needed.
    constant_data: Option<Operand>,
}

impl<'a> Addressing<'a> {
    pub(crate) fn new(
        options: &Options,
        interface: &Interface,
        layout: &'a Layout,
        sgprs: &'a SgprArgs,
        descriptors: &'a Descriptors<'a>,
    ) -> Self {
        Self {
            abi: options.abi,
            robust: options.robust,
            layout,
            sgprs,
            descriptors,
            scratch_offset_sgpr: interface.scratch_offset_sgpr(options.target),
            constant_data: None,
        }
    }

    /// The base of accesses to an array in scratch or in the constant data.
    pub(crate) fn array_base(&mut self, bld: &mut Builder, array: &Array) -> Operand {
        if array.contents.is_none() {
            return self.sgprs.find_user(UserData::ScratchDescriptor).unwrap_or(NO_SGPR);
        }
        *self.constant_data.get_or_insert_with(|| {
            let (address, offset) = (bld.def(RegClass::S2), Operand::constant(0));
            bld.push(Inst::new(Pseudo::ConstantAddress, &[address, Def::SCC], &[offset]));
            address.operand()
        })
    }

    pub(crate) fn ring_descriptor(&self, bld: &mut Builder, ring: Ring) -> Operand {
        let (Ring::Linear(index) | Ring::Swizzled(index)) = ring else {
            return self.sgprs.user(UserData::AttributeRing);
        };
        let entry = TableEntry { table: UserData::Rings, offset: 16 * u32::from(index) };
        user_table::load(bld, self.sgprs, entry, Operand::constant(0), 4)
    }

    /// Calls `emit` with the address of the load, store or atomic `value`, inside a waterfall loop
    /// if its descriptor needs one.
    pub(crate) fn with_address<T>(
        &self,
        bld: &mut Builder,
        values: &mut ValueMap,
        value: Value,
        smem: bool,
        emit: impl FnOnce(&mut Builder, &mut ValueMap, Address) -> T,
    ) -> T {
        let base = values.body().memory_args(value).base;
        self.descriptors.with_waterfall(bld, values, &[base], |bld, values, bases| {
            let address = self.address(bld, values, value, smem, bases[0]);
            emit(bld, values, address)
        })
    }

    fn address(
        &self,
        bld: &mut Builder,
        values: &ValueMap,
        value: Value,
        smem: bool,
        mut base: Operand,
    ) -> Address {
        let (mut access, effects) = access_and_effects(values.op(value));
        let args = values.body().memory_args(value);
        let mut offset = values.operand(bld, args.offset);
        let is_dword_aligned =
            values.analysis().trailing_zeros(args.offset) >= 2 && access.offset.is_multiple_of(4);
        match access.space {
            Space::Push => {
                base = user_table::address(bld, self.sgprs, self.layout.push_constants.table);
                access.offset = access.offset.wrapping_add(self.layout.push_constants.offset);
                access.flags |= AccessFlags::READ_ONLY;
            }
            Space::Constant => access.flags |= AccessFlags::READ_ONLY,
            Space::Buffer if self.abi == Abi::Hsa && !self.robust => access.space = Space::Global,
            // SMEM drops the low bits of each term of an address before it adds them.
            Space::Global if smem && !is_dword_aligned => {
                let total = int::add_offset(bld, offset, access.offset);
                base = int64::add_u32(bld, base, total);
                (offset, access.offset) = (Operand::constant(0), 0);
            }
            _ => {}
        }
        let format = self.format(bld.target(), access.space, smem);
        let mut address = Address::new(bld, format, access, effects, base, offset, self.robust);
        match values.op(args.base) {
            Op::Array(array) => address = address.advanced(self.layout.arrays[array]),
            Op::Ring(ring) => return in_ring(bld, values, address, ring, args.base),
            _ => {}
        }
        match self.scratch_offset_sgpr.filter(|_| access.space == Space::Private) {
            Some(register) => address.with_wave_offset(self.sgprs.system(register)),
            None => address,
        }
    }

    fn format(&self, target: Target, space: Space, smem: bool) -> MemoryFormat {
        match space {
            Space::Workgroup => MemoryFormat::Ds,
            Space::Private if target.has(Feature::GlobalAndScratch) => MemoryFormat::Scratch,
            Space::Buffer if smem => MemoryFormat::SmemBuffer,
            Space::Private | Space::Buffer | Space::Ring => MemoryFormat::Mubuf,
            Space::Global => MemoryFormat::for_global(target, smem),
            Space::Push | Space::Constant => match MemoryFormat::for_global(target, smem) {
                // A flat address would take three instructions to add up.
                MemoryFormat::Flat if self.abi == Abi::Vulkan => MemoryFormat::Mubuf,
                format => format,
            },
        }
    }
}

/// `address` within the part of a ring that `base` names.
fn in_ring(
    bld: &mut Builder,
    values: &ValueMap,
    mut address: Address,
    ring: Ring,
    base: Value,
) -> Address {
    let [wave_offset, index] = values.args_array(base);
    if values.constant(wave_offset) != Some(0) {
        let wave_offset = values.operand(bld, wave_offset);
        address = address.with_wave_offset(bld.as_sgpr(wave_offset));
    }
    match ring {
        Ring::Attributes => address.in_element(values.operand(bld, index)).swizzled(),
        Ring::Swizzled(_) => address.swizzled(),
        Ring::Linear(_) => address,
    }
}

fn access_and_effects(op: Op) -> (Access, ir::Access) {
    match op {
        Op::Load(access) => (access, ir::Access::READ),
        Op::Store(access) => (access, ir::Access::WRITE),
        Op::Atomic(_, access) => (access, READ_WRITE),
        _ => unreachable!("{op} has no address"),
    }
}
