//! Loads from the tables that user SGPRs point to: descriptor sets, push constants, vertex buffer
//! descriptors, sample positions and kernel arguments.

use lanefold_hir::{Access, AccessFlags, Space, Type};
use lanefold_ir::{self as ir, Operand};
use lanefold_object::UserData;

use super::args::SgprArgs;
use super::memory::address::Address;
use super::memory::opcodes::MemoryFormat;
use crate::abi::TableEntry;
use crate::builder::{Builder, is_vgpr};

const ADDRESS_BYTES: u32 = 8;

/// The address of `table`. That of a descriptor set may itself have to be loaded.
pub(crate) fn address(bld: &mut Builder, sgprs: &SgprArgs, table: UserData) -> Operand {
    match (sgprs.find_user(table), table) {
        (None, UserData::DescriptorSet(set)) => {
            let entry =
                TableEntry { table: UserData::DescriptorSetTable, offset: set * ADDRESS_BYTES };
            load(bld, sgprs, entry, Operand::constant(0), 2)
        }
        _ => sgprs.user(table),
    }
}

/// Loads `dwords` dwords from `offset` bytes past `entry`. One instruction must be able to.
pub(crate) fn load(
    bld: &mut Builder,
    sgprs: &SgprArgs,
    entry: TableEntry,
    offset: Operand,
    dwords: u8,
) -> Operand {
    let flags = AccessFlags::READ_ONLY | AccessFlags::NO_WRAP;
    let access =
        Access { offset: entry.offset, flags, ..Access::new(Space::Global, Type::B32, dwords) };
    let base = address(bld, sgprs, entry.table);
    let format = MemoryFormat::for_global(bld.target(), !is_vgpr(offset));
    let address = Address::new(bld, format, access, ir::Access::READ, base, offset, false);
    let opcode = format.load(access.bytes()).expect("tables are read in sizes that exist");
    address.load(bld, opcode, dwords.into())
}
