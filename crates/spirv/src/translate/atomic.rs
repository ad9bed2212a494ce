//! Atomics, and the texel pointers through which they reach images.
//!
//! `hir`'s atomics are relaxed, so one that releases gets a barrier before it, and one that acquires
//! a barrier after it. Atomic loads and stores are volatile accesses.

mod half;

use lanefold_entity::Arena;
use lanefold_hir::{
    AluBuilder, Atomic, Barrier, Builder, ImageKind, Storage, Type as HirType, Value, ValueList,
};
use spirv::{Op, StorageClass};

use super::barrier::{emit_barrier, take_semantics};
use super::image::{ImageAccess, ImageOperands, ImageRef, element, take_texel_coordinates};
use super::interface::Inputs;
use super::memory::{
    Handle, Memory, MemoryOperands, Pointer, Root, TexelId, VOLATILE, emit_access, for_each_chunk,
};
use super::reader::{Dest, Reader};
use super::vector::Vector;
use crate::error::{Result, ensure, invalid};
use crate::layout::{Layout, Object};

use crate::types::{BaseType, ImageUsage, Kind, Scalar, Types};

#[derive(Default)]
pub(crate) struct Atomics {
    texels: Arena<TexelId, Texel>,
}

/// What an `OpImageTexelPointer` points to.
#[derive(Clone, Copy)]
struct Texel {
    image: ImageRef,
    coordinates: Vector,
    sample: Option<Value>,
}

/// What an atomic instruction does to memory.
#[derive(Clone, Copy)]
enum Action {
    Load,
    Store,
    Modify(Atomic),
}

impl Atomics {
    /// Every atomic instruction that has a result.
    pub(crate) fn with_result(
        &self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        memory: &mut Memory,
        op: Op,
        dest: Dest,
    ) -> Result<()> {
        let (pointer, semantics) = (memory.take_pointer(r, b)?, take_semantics(r, b)?);
        let (pointer, shape) = (pointer.with_pointee(r, dest.ty)?, r.types.shape(dest.ty)?);
        let scalar = atomic_scalar(&r.types, &pointer)?;
        ensure!(shape == scalar.times(1), "its result must have the type that it points to");
        let (action, base_type) = action(op).ok_or_else(|| invalid!("it is not for shaders"))?;
        ensure!(
            base_type.is_none_or(|base_type| base_type == scalar.base_type),
            "it cannot work on {shape}"
        );
        let data = match op {
            Op::AtomicLoad => ValueList::new(),
            Op::AtomicIIncrement | Op::AtomicIDecrement => {
                ValueList::from_slice(&[b.constant(scalar.ty, 1)])
            }
            Op::AtomicCompareExchange => {
                // The semantics of a failed exchange are no stronger than those of one that succeeds.
                r.take_constant(b)?;
                ValueList::from_slice(&[r.take_scalar(scalar)?, r.take_scalar(scalar)?])
            }
            _ => ValueList::from_slice(&[r.take_scalar(scalar)?]),
        };
        let old = ordered(b, &pointer, semantics, |b| {
            self.relaxed(r, b, memory, &pointer, action, &data)
        })?;
        r.define_vector(dest, Vector::new(scalar, &old[..1]))
    }

    pub(crate) fn store(
        &self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        memory: &mut Memory,
    ) -> Result<()> {
        let (pointer, semantics) = (memory.take_pointer(r, b)?, take_semantics(r, b)?);
        let pointer = pointer.with_pointee(r, r.value({ r.operands }.id()?)?.ty)?;
        let scalar = atomic_scalar(&r.types, &pointer)?;
        let value = r.take_scalar(scalar)?;
        let store = |b: &mut Builder| self.relaxed(r, b, memory, &pointer, Action::Store, &[value]);
        ordered(b, &pointer, semantics, store).map(drop)
    }

    pub(crate) fn texel_pointer(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        memory: &mut Memory,
        inputs: &Inputs,
        op: Op,
    ) -> Result<()> {
        let dest = r.take_result()?;
        let pointer = match op {
            Op::ImageTexelPointer => memory.take_pointer(r, b)?,
            _ => memory.take_type_and_pointer(r, b)?,
        };
        let image = memory.read(r, b, inputs, &pointer, Default::default())?;
        let (Kind::Image(ty), &[binding, index]) = (r.types[image.ty].kind, r.values.of(image))
        else {
            return Err(invalid!("its pointer does not lead to an image"));
        };
        ensure!(ty.usage == ImageUsage::Storage, "only a storage image has atomics");
        let (coordinates, sample) = (take_texel_coordinates(r, b, ty.shape)?, r.take_unsigned(b)?);
        let (storage, pointee) = r.types.pointer(dest.ty)?;
        let pointee = match r.types.is_untyped(dest.ty) {
            true => {
                r.types.add(dest.id, Kind::Scalar { scalar: element(ty), signed: false }, None)?
            }
            false => pointee,
        };
        let is_texel =
            storage == StorageClass::Image && r.types[pointee].shape == Some(element(ty).times(1));
        ensure!(is_texel, "its result is not a pointer to a texel of that image");

        let texel = self.texels.push(Texel {
            image: ImageRef {
                ty,
                image: Handle { binding, index },
                sampler: None,
                is_sparse: false,
            },
            coordinates: Vector::new(Scalar::INT, &coordinates),
            sample: ty.shape.multisampled.then_some(sample),
        });
        let object = Object::new(pointee, Layout::Flat);
        memory.define_pointer(r, dest, Pointer::new(dest.ty, Root::Texel(texel), object))
    }

    fn relaxed(
        &self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        memory: &Memory,
        pointer: &Pointer,
        action: Action,
        data: &[Value],
    ) -> Result<ValueList> {
        let (bindings, stage) = (&memory.bindings, memory.stage);
        let flags = if let Action::Modify(_) = action { Default::default() } else { VOLATILE };
        if let Root::Texel(texel) = pointer.root {
            let Texel { image, coordinates, sample } = self.texels[texel];
            let kind = match action {
                Action::Load => ImageKind::Load,
                Action::Store => ImageKind::Store,
                Action::Modify(atomic) => ImageKind::Atomic(atomic),
            };
            let operands = ImageOperands { sample, flags, ..ImageOperands::default() };
            let access =
                ImageAccess { data, ..ImageAccess::new(image, kind, &coordinates, &operands) };
            return access.emit(b, &mut r.budget, bindings);
        }
        let (mut results, writes) = (ValueList::new(), !matches!(action, Action::Load));
        let operands = MemoryOperands { flags, align: 0 };
        for_each_chunk(r, b, pointer, operands, |r, b, access, offset, _| {
            let emit = |b: &mut Builder, access, base| match action {
                Action::Load => b.load(access, base, offset),
                Action::Store => {
                    b.store(access, base, offset, data);
                    ValueList::new()
                }
                Action::Modify(atomic) if access.element == HirType::B16 => {
                    let old = half::modify(b, stage, atomic, (access, base, offset), data[0]);
                    ValueList::from_slice(&[old])
                }
                Action::Modify(atomic) => {
                    ValueList::from_slice(&[b.atomic(atomic, access, base, offset, data)])
                }
            };
            results = emit_access(b, &mut r.budget, bindings, pointer, access, writes, emit)?;
            Ok(())
        })?;
        Ok(results)
    }
}

/// Emits `access` between the barriers that its memory semantics ask for.
fn ordered(
    b: &mut Builder,
    pointer: &Pointer,
    mut semantics: Barrier,
    access: impl FnOnce(&mut Builder) -> Result<ValueList>,
) -> Result<ValueList> {
    semantics.storage |= match pointer.root {
        Root::Buffer(_) | Root::Address(_) => Storage::BUFFER,
        Root::Workgroup => Storage::WORKGROUP,
        Root::Texel(_) => Storage::IMAGE,
        _ => return Err(invalid!("an atomic must be in a buffer, an image or workgroup memory")),
    };
    emit_barrier(b, Barrier { acquire: false, ..semantics });
    let results = access(b)?;
    emit_barrier(b, Barrier { release: false, ..semantics });
    Ok(results)
}

fn atomic_scalar(types: &Types, pointer: &Pointer) -> Result<Scalar> {
    let shape = types.shape(pointer.object.ty)?;
    let is_wide = shape.scalar.ty >= HirType::B32 || shape.scalar.base_type == BaseType::Float;
    ensure!(shape.len == 1 && is_wide, "{shape} cannot be atomic");
    Ok(shape.scalar)
}

/// What `op` does, and the base type that it needs, unless it only moves bits.
fn action(op: Op) -> Option<(Action, Option<BaseType>)> {
    let atomic = match op {
        Op::AtomicLoad => return Some((Action::Load, None)),
        Op::AtomicExchange => return Some((Action::Modify(Atomic::Exchange), None)),
        Op::AtomicCompareExchange => Atomic::CompareExchange,
        Op::AtomicIAdd | Op::AtomicIIncrement => Atomic::IAdd,
        Op::AtomicISub | Op::AtomicIDecrement => Atomic::ISub,
        Op::AtomicSMin => Atomic::SMin,
        Op::AtomicUMin => Atomic::UMin,
        Op::AtomicSMax => Atomic::SMax,
        Op::AtomicUMax => Atomic::UMax,
        Op::AtomicAnd => Atomic::And,
        Op::AtomicOr => Atomic::Or,
        Op::AtomicXor => Atomic::Xor,
        Op::AtomicFAddEXT => Atomic::FAdd,
        Op::AtomicFMinEXT => Atomic::FMin,
        Op::AtomicFMaxEXT => Atomic::FMax,
        _ => return None,
    };
    let is_float = matches!(atomic, Atomic::FAdd | Atomic::FMin | Atomic::FMax);
    Some((Action::Modify(atomic), Some(if is_float { BaseType::Float } else { BaseType::Int })))
}
