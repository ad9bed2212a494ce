//! Descriptor heaps: memory that holds descriptors and plain data alike, at any offsets.

use lanefold_hir::{self as hir, AccessFlags, AluBuilder, Builder, ResourceKind, Value};
use spirv::{BuiltIn, Decoration, StorageClass};

use super::bindings::descriptor_kind;
use super::flags::{access_flags, declared_coherence};
use super::{Handle, Memory, Pointer, Root};
use crate::error::{Result, ensure, invalid};
use crate::layout::{Layout, Object};
use crate::translate::reader::{Dest, Reader};
use crate::translate::vector::Vector;
use crate::types::{BaseType, Kind, Shape};

/// The pointer to a heap, if the variable is one.
pub(super) fn declare(r: &Reader<'_>, b: &mut Builder, dest: Dest) -> Result<Option<Pointer>> {
    let heap = match r.module.decorations.get(dest.id, Decoration::BuiltIn).map(BuiltIn::from_u32) {
        Some(Some(BuiltIn::ResourceHeapEXT)) => hir::BuiltIn::ResourceHeap,
        Some(Some(BuiltIn::SamplerHeapEXT)) => hir::BuiltIn::SamplerHeap,
        _ => return Ok(None),
    };
    let object = Object::new(r.types.pointer(dest.ty)?.1, Layout::Explicit);
    Ok(Some(Pointer::new(dest.ty, Root::Heap(b.built_in(heap)), object)))
}

/// `OpConstantSizeOfEXT`. A texel buffer counts as an image, and an acceleration structure as a buffer.
pub(crate) fn descriptor_size(r: &mut Reader<'_>, b: &mut Builder, shape: Shape) -> Result<Vector> {
    let ty = r.take_type()?;
    let bytes = match r.types[ty].kind {
        Kind::Image(_) => 32,
        Kind::Sampler | Kind::Buffer | Kind::AccelerationStructure => 16,
        _ => return Err(invalid!("type {} is not that of a descriptor", r.types[ty].id)),
    };
    ensure!(shape.scalar.base_type == BaseType::Int, "its result must be an integer");
    Ok(Vector::new(shape.scalar, &[b.constant(shape.scalar.ty, bytes)]))
}

impl Memory {
    /// The scalars of the image or the sampler that `pointer` leads to in a heap, if it does.
    pub(super) fn heap_handle(
        &mut self,
        r: &Reader<'_>,
        b: &mut Builder,
        pointer: &Pointer,
    ) -> Result<Option<[Value; 2]>> {
        let data = &r.types[pointer.object.ty];
        if !matches!(data.kind, Kind::Image(_) | Kind::Sampler) {
            ensure!(!data.contains_descriptor, "a heap gives one descriptor at a time");
            return Ok(None);
        }
        let kind = descriptor_kind(r, StorageClass::UniformConstant, pointer.object.ty)?;
        let Handle { binding, index } =
            pointer.handle(b, self.bindings.in_heap(kind, pointer.flags)?);
        Ok(Some([binding, index]))
    }

    /// `OpBufferPointerEXT`.
    pub(crate) fn buffer_pointer(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        dest: Dest,
    ) -> Result<()> {
        let descriptor = self.take_pointer(r, b)?;
        ensure!(matches!(descriptor.root, Root::Heap(_)), "its pointer does not lead into a heap");
        let (storage, pointee) = r.types.pointer(dest.ty)?;
        let kind = match storage {
            StorageClass::Uniform => ResourceKind::UniformBuffer,
            StorageClass::StorageBuffer => ResourceKind::StorageBuffer,
            _ => return Err(invalid!("a buffer cannot be in {storage:?} storage")),
        };
        let handle = descriptor.handle(b, self.bindings.in_heap(kind, AccessFlags::empty())?);
        let mut pointer =
            Pointer::new(dest.ty, Root::Buffer(handle), Object::new(pointee, Layout::Explicit));
        let decorations = r.module.decorations.of(dest.id);
        let declared: AccessFlags = decorations.map(|it| access_flags(it.decoration)).collect();
        pointer.flags |= declared_coherence(r, dest) | declared & AccessFlags::READ_ONLY;
        self.define_pointer(r, dest, Pointer { robust: self.robust, ..pointer })
    }
}
