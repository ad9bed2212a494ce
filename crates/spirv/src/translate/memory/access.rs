//! Splitting an access to an object in memory into `hir`'s loads, stores and atomics.

use lanefold_hir::{Access, AccessFlags, Builder, MAX_ELEMENTS, Space, Value, ValueList};
use spirv::MemoryAccess;

use super::{Bindings, DescriptorUsage, Pointer, Root, VOLATILE, drop_read_only_if_written};
use crate::budget::{Budget, check_size};
use crate::error::{Result, invalid, unsupported};
use crate::layout::Leaf;
use crate::translate::reader::Reader;
use crate::types::stored_type;

/// What the memory operands of a load or a store add to its pointer.
#[derive(Clone, Copy, Default)]
pub(crate) struct MemoryOperands {
    pub(crate) flags: AccessFlags,
    /// A power of two that divides the object's address, or 0.
    pub(crate) align: u32,
}

/// No instruction gains from a greater alignment.
const MAX_ALIGN: u32 = 16;

#[inline]
pub(super) fn take_memory_operands(r: &mut Reader<'_>, b: &Builder) -> Result<MemoryOperands> {
    let mut operands = MemoryOperands::default();
    let Some(word) = r.operands.optional_word() else { return Ok(operands) };
    let mask = MemoryAccess::from_bits_retain(word);
    let scoped = MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE;
    if mask.contains(MemoryAccess::ALIGNED) {
        operands.align = lowest_bit(r.operands.word()?);
    }
    for _ in mask & scoped {
        r.take_constant(b)?;
    }
    operands.flags.set(VOLATILE, mask.contains(MemoryAccess::VOLATILE));
    operands.flags.set(AccessFlags::NON_TEMPORAL, mask.contains(MemoryAccess::NONTEMPORAL));
    // A barrier may make a non-private access available or visible, which a cache must not undo.
    if mask.intersects(scoped | MemoryAccess::NON_PRIVATE_POINTER) {
        operands.flags |= AccessFlags::COHERENT;
    }
    Ok(operands)
}

/// Visits each chunk of an object in memory, with its offset: adjacent scalars that fit one access.
pub(crate) fn for_each_chunk(
    r: &mut Reader<'_>,
    b: &mut Builder,
    pointer: &Pointer,
    operands: MemoryOperands,
    mut visit: impl FnMut(&mut Reader<'_>, &mut Builder, Access, Value, &[Leaf]) -> Result<()>,
) -> Result<()> {
    let (space, flags) = space_and_flags(r, pointer, operands)?;
    let adjacent = |a: &Leaf, b: &Leaf| {
        a.ty == b.ty && a.offset.wrapping_add(stored_type(a.ty).bytes()) == b.offset
    };
    r.with_leaves(pointer.object, |r, leaves| {
        for chunk in leaves.chunk_by(adjacent).flat_map(|chunk| chunk.chunks(MAX_ELEMENTS)) {
            let mut access = Access::new(space, stored_type(chunk[0].ty), chunk.len() as u8);
            access.flags = flags;
            if operands.align != 0 {
                let within = chunk[0].offset.wrapping_sub(pointer.object.offset);
                let align = lowest_bit(operands.align | within | MAX_ALIGN);
                access.align = access.align.max(align as u8);
            }
            let offset = pointer.offset_plus(b, chunk[0].offset);
            visit(r, b, access, offset, chunk)?;
            check_size(b)?;
        }
        Ok(())
    })
}

/// Runs `emit` with the base that `pointer` needs, and with all the flags of `access`.
#[inline]
pub(crate) fn emit_access(
    b: &mut Builder,
    budget: &mut Budget,
    bindings: &Bindings,
    pointer: &Pointer,
    access: Access,
    writes: bool,
    mut emit: impl FnMut(&mut Builder, Access, Option<Value>) -> ValueList,
) -> Result<ValueList> {
    let with =
        |flags| Access { flags: drop_read_only_if_written(access.flags | flags, writes), ..access };
    let (base, flags) = match pointer.root {
        Root::Buffer(handle) => {
            return bindings.with_descriptor(
                b,
                budget,
                handle,
                DescriptorUsage::Buffer,
                |b, _, descriptor, flags| Ok(emit(b, with(flags), Some(descriptor))),
            );
        }
        Root::PushConstants if writes => return Err(invalid!("push constants are read-only")),
        Root::Heap(_) if writes => return Err(invalid!("a descriptor heap is read-only")),
        Root::PushConstants => (None, AccessFlags::READ_ONLY),
        Root::Heap(base) => (Some(base), AccessFlags::READ_ONLY),
        Root::Address(base) | Root::Private(base) => (Some(base), AccessFlags::empty()),
        _ => (None, AccessFlags::empty()),
    };
    Ok(emit(b, with(flags), base))
}

#[inline]
pub(super) fn space_and_flags(
    r: &Reader<'_>,
    pointer: &Pointer,
    operands: MemoryOperands,
) -> Result<(Space, AccessFlags)> {
    let space = match pointer.root {
        Root::Buffer(_) => Space::Buffer,
        Root::Address(_) | Root::Heap(_) => Space::Global,
        Root::PushConstants => Space::Push,
        Root::Workgroup => Space::Workgroup,
        Root::Private(_) => Space::Private,
        Root::RayQueries { .. } => {
            return Err(unsupported!("a ray query that is loaded or stored"));
        }
        _ => return Err(invalid!("its pointer cannot be accessed in this way")),
    };
    let mut flags = operands.flags;
    // Workgroup memory has no cache, and barriers order all accesses to it.
    if space == Space::Workgroup && !flags.contains(AccessFlags::VOLATILE) {
        flags -= AccessFlags::COHERENT;
    }
    flags |= pointer.flags;
    if matches!(space, Space::Buffer | Space::Global | Space::Workgroup) {
        flags |= r.types[pointer.object.ty].member_coherence;
    }
    Ok((space, flags))
}

fn lowest_bit(word: u32) -> u32 {
    word & word.wrapping_neg()
}
