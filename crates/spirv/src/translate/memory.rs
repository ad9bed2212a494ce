//! Variables, pointers and the accesses through them.
//!
//! A pointer is known mostly at translation time: its variable, a constant offset and perhaps a
//! dynamic one. Only when it passes through a phi, a select or memory is it *flattened* to scalars.
//!
//! | Storage class | Becomes |
//! |---|---|
//! | `Function` and `Private` without arrays, `Output` | An [SSA variable](ssa_variables) for each scalar |
//! | `Function` and `Private` with arrays | A private array, which the optimizer promotes if it can |
//! | `Input` | An attribute, an interpolation or a built-in at each load |
//! | The `Input` and `Output` of a whole patch, primitive or mesh | [Accesses](shared_io) by element and word |
//! | `UniformConstant` | A [`Handle`]: the binding and the index in it |
//! | `UniformConstant`, as a [descriptor heap](heap) | A handle whose index counts bytes |
//! | Payloads and hit attributes | Private variables, which [calls](super::ray_pipeline) copy |
//! | The others | Loads and stores at byte offsets |

mod access;
mod access_chain;
mod bindings;
mod flags;
mod heap;
mod load_store;
mod matrix;
mod pointer;
mod shared_io;
mod ssa_variables;
mod untyped;
mod variables;
mod workgroup;

use lanefold_entity::Arena;
use lanefold_hir::{Alu, AluBuilder, Builder, Interface, Stage, Type as HirType};
use spirv::StorageClass;

pub(crate) use self::access::{MemoryOperands, emit_access, for_each_chunk};
pub(crate) use self::bindings::{Bindings, DescriptorUsage, Handle};
use self::flags::declared_coherence;
pub(crate) use self::flags::{VOLATILE, access_flags, drop_read_only_if_written};
pub(crate) use self::heap::descriptor_size;
pub(crate) use self::pointer::{Pointer, Root, TexelId};
pub(crate) use self::shared_io::{Direction, IoScalar, IoShape, SharedIo};
pub(crate) use self::ssa_variables::{Lifetime, SsaVariable, SsaVariables};
use self::workgroup::WorkgroupMemory;
use super::reader::{Dest, Reader};
use super::values::{Definition, FlatValue, PointerId};
use crate::error::{Result, invalid, unsupported};
use crate::layout::{Layout, Object};
use crate::module::{Id, Module};
use crate::types::{Kind, Type};

/// The pointer that each id stands for, and the storage that pointers lead to.
pub(crate) struct Memory {
    pub(crate) ssa: SsaVariables,
    pub(crate) bindings: Bindings,
    pub(crate) shared_io: SharedIo,
    pub(crate) stage: Stage,
    /// What a ray tracing shader is called with: a payload or data, and a hit's attributes.
    pub(crate) incoming_payload: Option<Pointer>,
    pub(crate) hit_attributes: Option<Pointer>,
    workgroup: WorkgroupMemory,
    push_constant_bytes: u32,
    pointers: Arena<PointerId, Pointer>,
    /// Every global variable, and whether it has an initializer.
    globals: Vec<(Id, bool)>,
    /// Robust buffer access.
    robust: bool,
}

impl Memory {
    pub(crate) fn new(module: &Module<'_>, stage: Stage, robust: bool) -> Self {
        Self {
            ssa: SsaVariables::default(),
            bindings: Bindings::new(module, stage),
            incoming_payload: None,
            hit_attributes: None,
            shared_io: SharedIo::default(),
            stage,
            workgroup: WorkgroupMemory::default(),
            push_constant_bytes: 0,
            pointers: Arena::new(),
            globals: Vec::new(),
            robust,
        }
    }

    pub(crate) fn finish(&mut self, interface: &mut Interface) {
        interface.resources = self.bindings.take_resources();
        interface.workgroup_bytes = self.workgroup.bytes();
        interface.push_constant_bytes = self.push_constant_bytes;
    }

    #[inline]
    pub(crate) fn take_pointer(&mut self, r: &mut Reader<'_>, b: &mut Builder) -> Result<Pointer> {
        let id = r.operands.id()?;
        self.pointer(r, b, id)
    }

    #[inline]
    pub(crate) fn pointer(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        id: Id,
    ) -> Result<Pointer> {
        match r.definition(id)? {
            Definition::Pointer(pointer) => Ok(self.pointers[pointer]),
            Definition::Global(offset) => self.declare_on_first_use(r, b, offset),
            _ => self.unflatten_pointer(r, r.value(id)?),
        }
    }

    /// Takes a value that may be a pointer.
    #[inline]
    pub(crate) fn take_value(&mut self, r: &mut Reader<'_>, b: &mut Builder) -> Result<FlatValue> {
        let id = r.operands.id()?;
        match r.definition(id)? {
            Definition::Pointer(_) | Definition::Global(_) => self.flatten_pointer(r, b, id),
            Definition::Value(ty, start) => Ok(FlatValue { ty, start, len: r.types[ty].scalars }),
            Definition::Type(_) => r.value(id),
        }
    }

    /// Takes a value whose type logically matches `ty`.
    #[inline]
    pub(crate) fn take_value_like(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        ty: Type,
    ) -> Result<FlatValue> {
        let value = self.take_value(r, b)?;
        r.types.expect_match(value.ty, ty)?;
        Ok(value)
    }

    #[inline]
    pub(crate) fn define_pointer(
        &mut self,
        r: &mut Reader<'_>,
        dest: Dest,
        pointer: Pointer,
    ) -> Result<()> {
        r.types.expect_match(dest.ty, pointer.ty)?;
        let (_, pointee) = r.types.pointer(dest.ty)?;
        if r.types[pointee].kind != Kind::Untyped {
            r.types.expect_match(pointee, pointer.object.ty)?;
        }
        let pointer = self.pointers.push(Pointer { ty: dest.ty, ..pointer });
        r.define(dest.id, dest.offset, Definition::Pointer(pointer))
    }

    /// Makes `dest` an alias of `source`. A parameter may make a pointer coherent or volatile.
    pub(crate) fn define_copy(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        dest: Dest,
        source: Id,
    ) -> Result<()> {
        let coherence = declared_coherence(r, dest);
        let is_pointer =
            matches!(r.definition(source)?, Definition::Pointer(_) | Definition::Global(_));
        if is_pointer || !coherence.is_empty() {
            let mut pointer = self.pointer(r, b, source)?;
            pointer.flags |= coherence;
            return self.define_pointer(r, dest, pointer);
        }
        let value = r.value(source)?;
        r.define_value(dest, value)
    }

    /// The scalars that stand for a pointer. A null pointer is all zeros, and no other is.
    #[cold]
    fn flatten_pointer(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        id: Id,
    ) -> Result<FlatValue> {
        let pointer = self.pointer(r, b, id)?;
        let (storage, pointee) = r.types.pointer(pointer.ty)?;
        if pointer.object.matrix.row_major && matches!(r.types[pointee].kind, Kind::Vector { .. }) {
            // An address alone does not say how far apart the components lie.
            return Err(unsupported!("using a pointer to a row-major matrix's column as a value"));
        }
        let offset = pointer.offset_plus(b, pointer.object.offset);
        let Handle { binding, index } = match pointer.root {
            Root::Address(address) => {
                let offset = b.convert(Alu::ZeroExtend, HirType::B64, offset);
                let address = b.binary(Alu::IAdd, address, offset);
                return Ok(r.values.add(pointer.ty, &[address]));
            }
            Root::Buffer(handle) if storage == StorageClass::StorageBuffer => handle,
            Root::Workgroup => Handle { binding: b.u32(1), index: b.u32(0) },
            _ => {
                return Err(invalid!("{id}, a pointer to {storage:?} storage, is used as a value"));
            }
        };
        Ok(r.values.add(pointer.ty, &[binding, index, offset]))
    }

    #[cold]
    fn unflatten_pointer(&self, r: &Reader<'_>, value: FlatValue) -> Result<Pointer> {
        let (storage, pointee) = r.types.pointer(value.ty)?;
        let (root, dynamic, layout) = match (storage, r.values.of(value)) {
            (_, &[address]) => (Root::Address(address), None, Layout::Explicit),
            (StorageClass::StorageBuffer, &[binding, index, offset]) => {
                (Root::Buffer(Handle { binding, index }), Some(offset), Layout::Explicit)
            }
            (StorageClass::Workgroup, &[.., offset]) => {
                let layout = self.workgroup.layout();
                (Root::Workgroup, Some(offset), layout)
            }
            _ => return Err(unsupported!("a variable pointer to {storage:?} storage")),
        };
        let pointer = Pointer::new(value.ty, root, Object::new(pointee, layout));
        Ok(Pointer {
            dynamic,
            robust: self.robust,
            flags: pointer.flags | r.types[pointee].outer_coherence,
            ..pointer
        })
    }
}
