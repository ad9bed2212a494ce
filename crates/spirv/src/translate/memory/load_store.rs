//! `OpLoad`, `OpStore` and `OpCopyMemory`, in every storage class.

use lanefold_hir::{
    AccessFlags, Alu, AluBuilder, Builder, MAX_ELEMENTS, ResourceId, Type as HirType, Value,
    ValueList,
};
use smallvec::SmallVec;

use super::access::take_memory_operands;
use super::{Bindings, Handle, Memory, MemoryOperands, Pointer, Root, emit_access, for_each_chunk};
use crate::error::{Result, unsupported};
use crate::layout::{Object, descriptors};
use crate::translate::interface::Inputs;
use crate::translate::reader::Reader;
use crate::translate::values::FlatValue;
use crate::types::Kind;

impl Memory {
    pub(crate) fn load(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        inputs: &Inputs,
    ) -> Result<()> {
        let (dest, pointer) = (r.take_result()?, self.take_pointer(r, b)?);
        let operands = take_memory_operands(r, b)?;
        let value = self.read(r, b, inputs, &pointer.with_pointee(r, dest.ty)?, operands)?;
        r.define_value(dest, value)
    }

    pub(crate) fn store(&mut self, r: &mut Reader<'_>, b: &mut Builder) -> Result<()> {
        let (pointer, value) = (self.take_pointer(r, b)?, self.take_value(r, b)?);
        let operands = take_memory_operands(r, b)?;
        self.write(r, b, &pointer.with_pointee(r, value.ty)?, value, operands)
    }

    pub(crate) fn copy_memory(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        inputs: &Inputs,
    ) -> Result<()> {
        let (to, from) = (self.take_pointer(r, b)?, self.take_pointer(r, b)?);
        let writing = take_memory_operands(r, b)?;
        let reading = if r.operands.is_empty() { writing } else { take_memory_operands(r, b)? };
        let from = from.with_pointee(r, to.object.ty)?;
        let to = to.with_pointee(r, from.object.ty)?;
        let value = self.read(r, b, inputs, &from, reading)?;
        self.write(r, b, &to, value, writing)
    }

    /// The value of the object that `pointer` leads to.
    pub(crate) fn read(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        inputs: &Inputs,
        pointer: &Pointer,
        operands: MemoryOperands,
    ) -> Result<FlatValue> {
        let start = r.values.mark();
        if let Root::Heap(_) = pointer.root
            && let Some(handle) = self.heap_handle(r, b, pointer)?
        {
            return Ok(r.values.add(pointer.object.ty, &handle));
        }
        match pointer.root {
            Root::Ssa(first) => {
                pointer.read_indexed(r, b, |b, offset| self.ssa.read(b, first.plus(offset)))?;
            }
            Root::Inputs(first) => {
                let volatile = (pointer.flags | operands.flags).contains(AccessFlags::VOLATILE);
                pointer.read_indexed(r, b, |b, offset| inputs.read(b, first + offset, volatile))?;
            }
            Root::SharedIo(root) => self.shared_io.read(r, b, root, pointer)?,
            Root::Binding(resource) => {
                // A handle has no room for a parameter's `Coherent` or `Volatile`, so its binding
                // gets them.
                self.bindings.add_flags(resource, pointer.flags.coherence());
                let handle = pointer.handle(b, resource);
                read_handles(r, b, &self.bindings, resource, handle, pointer.object)?;
            }
            _ => for_each_chunk(r, b, pointer, operands, |r, b, access, offset, leaves| {
                let load = |b: &mut Builder, access, base| b.load(access, base, offset);
                let parts =
                    emit_access(b, &mut r.budget, &self.bindings, pointer, access, false, load)?;
                for (part, leaf) in parts.into_iter().zip(leaves) {
                    let is_bool = leaf.ty == HirType::Bool;
                    let part = if is_bool { b.binary_with(Alu::INe, part, 0) } else { part };
                    r.values.push(part);
                }
                Ok(())
            })?,
        }
        Ok(r.values.since(start, pointer.object.ty))
    }

    /// Writes `value` to the object that `pointer` leads to.
    pub(crate) fn write(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        pointer: &Pointer,
        value: FlatValue,
        operands: MemoryOperands,
    ) -> Result<()> {
        r.types.expect_match(value.ty, pointer.object.ty)?;
        match pointer.root {
            Root::Ssa(first) => return self.ssa.write_indexed(r, b, first, pointer, value),
            Root::SharedIo(root) => return self.shared_io.write(r, b, root, pointer, value),
            _ => {}
        }
        let mut scalars = 0..value.len as usize;
        for_each_chunk(r, b, pointer, operands, |r, b, access, offset, leaves| {
            let data: SmallVec<[Value; MAX_ELEMENTS]> = (leaves.iter().zip(&mut scalars))
                .map(|(leaf, index)| {
                    let scalar = r.values.of(value)[index];
                    if leaf.ty != HirType::Bool {
                        return scalar;
                    }
                    let (one, zero) = (b.u32(1), b.u32(0));
                    b.select(scalar, one, zero)
                })
                .collect();
            let store = |b: &mut Builder, access, base| {
                b.store(access, base, offset, &data);
                ValueList::new()
            };
            emit_access(b, &mut r.budget, &self.bindings, pointer, access, true, store).map(drop)
        })
    }
}

/// Adds an image, a sampler, both, an acceleration structure, or an array of them to the values.
fn read_handles(
    r: &mut Reader<'_>,
    b: &mut Builder,
    bindings: &Bindings,
    resource: ResourceId,
    Handle { binding, index: first }: Handle,
    object: Object,
) -> Result<()> {
    let (element, count) = descriptors(object.ty, &r.types);
    if let Kind::Struct { .. } = r.types[element].kind {
        return Err(unsupported!("loading a whole array of buffers"));
    }
    r.budget.spend(r.types.value_len(object.ty)?)?;
    for offset in 0..count.unwrap_or(0) {
        let index =
            if offset == 0 { first } else { b.binary_with(Alu::IAdd, first, offset.into()) };
        if r.types[element].kind == Kind::AccelerationStructure {
            r.values.push(bindings.structure(b, resource, index));
            continue;
        }
        // A combined image and sampler is the same handle twice.
        let handles = r.types[element].scalars as usize / 2;
        r.values.extend(std::iter::repeat_n([binding, index], handles).flatten());
    }
    Ok(())
}
