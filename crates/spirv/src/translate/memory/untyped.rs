//! Untyped pointers, which take their pointee from each instruction that uses them.

use lanefold_hir::{Alu, AluBuilder, Builder, Type as HirType};
use spirv::{Capability, StorageClass};

use super::access::take_memory_operands;
use super::{Memory, Pointer};
use crate::error::{Result, unsupported};
use crate::layout::Layout;
use crate::translate::interface::Inputs;
use crate::translate::reader::{Dest, Reader};
use crate::types::{BaseType, Kind, Scalar, Type};

impl Pointer {
    /// If it is untyped, a pointer to an object of type `ty` in the same place.
    #[inline]
    pub(crate) fn with_pointee(self, r: &Reader<'_>, ty: Type) -> Result<Self> {
        if r.types.is_untyped(self.ty) { self.reinterpreted(r, ty) } else { Ok(self) }
    }

    #[cold]
    fn reinterpreted(mut self, r: &Reader<'_>, ty: Type) -> Result<Self> {
        if self.object.layout != Layout::Explicit && !r.types.logically_match(ty, self.object.ty) {
            return Err(unsupported!("reading memory without an explicit layout as another type"));
        }
        self.object.ty = ty;
        Ok(self)
    }
}

impl Memory {
    pub(crate) fn is_logical_pointer(r: &Reader<'_>, ty: Type) -> bool {
        matches!(r.types[ty].kind, Kind::Pointer { storage, .. } if storage != StorageClass::PhysicalStorageBuffer)
    }

    /// Takes a type, and an untyped pointer to an object of it.
    pub(crate) fn take_type_and_pointer(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
    ) -> Result<Pointer> {
        let ty = r.take_type()?;
        self.take_pointer(r, b)?.reinterpreted(r, ty)
    }

    /// `OpBitcast` between typed and untyped pointers.
    pub(crate) fn cast_pointer(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        dest: Dest,
    ) -> Result<()> {
        let mut pointer = self.take_pointer(r, b)?;
        if !r.types.is_untyped(dest.ty) {
            pointer = pointer.reinterpreted(r, r.types.pointer(dest.ty)?.1)?;
        }
        self.define_pointer(r, dest, pointer)
    }

    /// `OpCopyMemorySized`, as a loop over the narrowest units that the module can address.
    pub(crate) fn copy_bytes(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        inputs: &Inputs,
    ) -> Result<()> {
        let (to, from) = (self.take_pointer(r, b)?, self.take_pointer(r, b)?);
        let (size, writing) = (r.take_unsigned(b)?, take_memory_operands(r, b)?);
        let reading = if r.operands.is_empty() { writing } else { take_memory_operands(r, b)? };
        let [writing, reading] =
            [writing, reading].map(|it| super::MemoryOperands { align: 0, ..it });
        let scalar = Scalar { base_type: BaseType::Int, ty: narrowest_access(r) };
        let unit = r.types.add(r.types[to.ty].id, Kind::Scalar { scalar, signed: false }, None)?;
        let [mut to, mut from] = [to.reinterpreted(r, unit)?, from.reinterpreted(r, unit)?];
        let (count, zero) = (b.binary_with(Alu::UDiv, size, scalar.ty.bytes().into()), b.u32(0));

        let counter = b.local(HirType::B32);
        b.write(counter, zero);
        let done = b.begin_scope();
        b.begin_loop(Default::default());
        let index = b.read(counter);
        let is_done = b.binary(Alu::ULe, count, index);
        b.when(is_done, |b| b.exit(done));
        for pointer in [&mut to, &mut from] {
            pointer.advance(b, index, scalar.ty.bytes(), None);
        }
        let value = self.read(r, b, inputs, &from, reading)?;
        self.write(r, b, &to, value, writing)?;
        let next = b.binary_with(Alu::IAdd, index, 1);
        b.write(counter, next);
        b.end_loop();
        b.end_scope();
        Ok(())
    }
}

fn narrowest_access(r: &Reader<'_>) -> HirType {
    use Capability::*;
    let has_any = |all: [Capability; 4]| all.into_iter().any(|it| r.module.declares(it));
    let bytes = [
        StorageBuffer8BitAccess,
        UniformAndStorageBuffer8BitAccess,
        StoragePushConstant8,
        WorkgroupMemoryExplicitLayout8BitAccessKHR,
    ];
    let halves = [
        StorageBuffer16BitAccess,
        UniformAndStorageBuffer16BitAccess,
        StoragePushConstant16,
        WorkgroupMemoryExplicitLayout16BitAccessKHR,
    ];
    match (has_any(bytes), has_any(halves)) {
        (true, _) => HirType::B8,
        (_, true) => HirType::B16,
        _ => HirType::B32,
    }
}
