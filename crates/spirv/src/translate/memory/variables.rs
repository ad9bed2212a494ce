//! `OpVariable`: allocating the storage of each variable.

use lanefold_hir::{self as hir, AccessFlags, Builder, Stage};
use lanefold_rays::{Query, Stack};
use rustc_hash::FxHashSet;
use spirv::{BuiltIn, Decoration, Op, StorageClass};

use super::{Lifetime, Memory, MemoryOperands, Pointer, Root, heap};
use crate::budget::check_variable_size;
use crate::error::{Result, ensure, invalid, too_large, unsupported};
use crate::layout::{Layout, Object, descriptors};
use crate::limits;
use crate::module::{EntryPoint, Id, Offset};
use crate::translate::barrier::WORKGROUP_BARRIER;
use crate::translate::interface::{Inputs, Outputs, ShaderInfo, check_built_in};
use crate::translate::reader::{Dest, Reader};
use crate::translate::values::Definition;
use crate::types::{Kind, Type};

impl Memory {
    pub(crate) fn declare_local(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        at_top_of_function: bool,
    ) -> Result<()> {
        let (dest, storage) = take_variable(r)?;
        ensure!(storage == StorageClass::Function, "a local variable is in {storage:?} storage");
        ensure!(at_top_of_function, "it is not at the start of its function");
        let pointer = self.allocate_private(r, b, dest, Lifetime::Construct)?;
        self.initialize(r, b, &pointer)?;
        self.define_pointer(r, Dest { ty: declared_type(r)?, ..dest }, pointer)
    }

    /// Records a global variable, which is declared once it is known to belong to the shader.
    pub(crate) fn record_global(&mut self, r: &mut Reader<'_>, info: &ShaderInfo) -> Result<()> {
        check_global(r, info)?;
        let (dest, _) = take_variable(r)?;
        self.globals.push((dest.id, !r.operands.is_empty()));
        r.define(dest.id, dest.offset, Definition::Global(dest.offset))
    }

    /// Declares the global variables that cannot wait for their first use.
    ///
    /// Those are the stage's inputs and outputs, whatever has an initializer, and the bindings, since a
    /// pipeline's layout includes those that go unused. In a module with several entry points, a
    /// binding or a workgroup variable belongs to those that statically use it.
    pub(crate) fn declare_globals(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        entry: &EntryPoint<'_>,
        info: &ShaderInfo,
        inputs: &mut Inputs,
        outputs: &mut Outputs,
    ) -> Result<()> {
        let listed: FxHashSet<_> = entry.interface.0.iter().copied().map(Id).collect();
        let has_other_entries = r.module.entry_points.len() > 1;
        let named =
            has_other_entries.then(|| r.module.statically_used(entry.function)).transpose()?;
        for (id, has_initializer) in std::mem::take(&mut self.globals) {
            let Definition::Global(offset) = r.definition(id)? else { continue };
            r.start_at(offset)?;
            let (dest, storage) = take_variable(r)?;
            let is_listed = listed.contains(&id);
            let is_used = is_listed || named.as_ref().is_none_or(|named| named.contains(&id));
            let is_needed = match storage {
                StorageClass::Input | StorageClass::Output => is_listed,
                StorageClass::Private => has_initializer,
                StorageClass::TaskPayloadWorkgroupEXT | StorageClass::ShaderRecordBufferKHR => {
                    false
                }
                StorageClass::RayPayloadKHR | StorageClass::CallableDataKHR => has_initializer,
                StorageClass::IncomingRayPayloadKHR
                | StorageClass::IncomingCallableDataKHR
                | StorageClass::HitAttributeKHR => is_listed,
                StorageClass::Workgroup => {
                    has_initializer && is_used && info.stage.has_workgroups()
                }
                _ => is_used,
            };
            if !is_needed {
                continue;
            }
            let pointer = match storage {
                StorageClass::Input => inputs.declare(r, b, &mut self.shared_io, dest)?,
                StorageClass::Output => outputs.declare(r, b, info, self, dest)?,
                _ => self.allocate(r, b, dest, storage)?,
            };
            self.define_global(r, b, dest.id, storage, pointer)?;
            if has_initializer && matches!(pointer.root, Root::SharedIo(_)) {
                // Every invocation has initialized all of it.
                b.barrier(WORKGROUP_BARRIER);
            }
        }
        self.bindings.reconcile_aliases();
        self.workgroup.zero_initialize(b, info);
        Ok(())
    }

    #[cold]
    pub(super) fn declare_on_first_use(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        offset: Offset,
    ) -> Result<Pointer> {
        // Initializers that name later variables would recurse without bound.
        ensure!(offset < r.instruction.offset, "it uses a variable before that is declared");
        let user = (r.instruction, r.operands);
        r.start_at(offset)?;
        let (dest, storage) = take_variable(r)?;
        let must_be_listed = matches!(storage, StorageClass::Input | StorageClass::Output)
            || matches!(
                storage,
                StorageClass::IncomingRayPayloadKHR | StorageClass::HitAttributeKHR
            )
            || storage == StorageClass::IncomingCallableDataKHR;
        ensure!(!must_be_listed, "{} is not in the entry point's interface", dest.id);
        let pointer = self.allocate(r, b, dest, storage)?;
        let pointer = self.define_global(r, b, dest.id, storage, pointer)?;
        (r.instruction, r.operands) = user;
        Ok(pointer)
    }

    /// Allocates a global variable other than a stage input or output.
    fn allocate(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        dest: Dest,
        storage: StorageClass,
    ) -> Result<Pointer> {
        use StorageClass::*;
        match storage {
            Private | RayPayloadKHR | CallableDataKHR => {
                self.allocate_private(r, b, dest, Lifetime::Shader)
            }
            IncomingRayPayloadKHR | IncomingCallableDataKHR | HitAttributeKHR => {
                self.allocate_incoming(r, b, dest, storage)
            }
            ShaderRecordBufferKHR if self.stage.traces_rays() => allocate_record(r, b, dest),
            Uniform | UniformConstant | StorageBuffer => self.allocate_binding(r, b, dest),
            PushConstant => self.allocate_push_constants(r, dest),
            Workgroup if self.stage.has_workgroups() => self.workgroup.allocate(r, b, dest),
            TaskPayloadWorkgroupEXT if matches!(self.stage, Stage::Task | Stage::Mesh) => {
                allocate_task_payload(r, b, dest)
            }
            Workgroup | TaskPayloadWorkgroupEXT | ShaderRecordBufferKHR => {
                Err(invalid!("a {:?} shader has no {storage:?} storage", self.stage))
            }
            _ => Err(unsupported!("a global variable in {storage:?} storage")),
        }
    }

    fn define_global(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        id: Id,
        storage: StorageClass,
        pointer: Pointer,
    ) -> Result<Pointer> {
        use StorageClass::*;
        // It is defined first, so that an initializer which names it does not declare it again.
        let declared = Pointer { ty: declared_type(r)?, ..pointer };
        r.values.redefine_global(id, self.pointers.push(declared));
        if matches!(storage, Private | Output | RayPayloadKHR | CallableDataKHR) {
            self.initialize(r, b, &pointer)?;
        }
        r.operands.finish().map(|()| declared)
    }

    fn initialize(&mut self, r: &mut Reader<'_>, b: &mut Builder, pointer: &Pointer) -> Result<()> {
        if r.operands.is_empty() {
            return Ok(());
        }
        let value = self.take_value(r, b)?;
        self.write(r, b, pointer, value, MemoryOperands::default())
    }

    fn allocate_private(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        dest: Dest,
        lifetime: Lifetime,
    ) -> Result<Pointer> {
        let (_, ty) = r.types.pointer(dest.ty)?;
        let data = &r.types[ty];
        let (element, count) = descriptors(ty, &r.types);
        let (root, layout) = if r.types[element].kind == Kind::RayQuery {
            let bytes = |each: u32| check_variable_size(each.saturating_mul(count.unwrap_or(!0)));
            let (states, stacks) = (b.array(bytes(Query::BYTES)?), b.array(bytes(Stack::BYTES)?));
            (Root::RayQueries { states, stacks }, Layout::Descriptors)
        } else if data.contains_array && !data.contains_descriptor {
            let bytes = check_variable_size(data.packed_size)?;
            (Root::Private(b.array(bytes)), Layout::Packed)
        } else {
            (Root::Ssa(self.ssa.add(r, b, ty, lifetime)?), Layout::Flat)
        };
        Ok(Pointer::new(dest.ty, root, Object::new(ty, layout)))
    }

    /// Allocates what a ray tracing shader is called with.
    fn allocate_incoming(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        dest: Dest,
        storage: StorageClass,
    ) -> Result<Pointer> {
        use Stage::*;
        let stages: &[Stage] = match storage {
            StorageClass::HitAttributeKHR => &[Intersection, AnyHit, ClosestHit],
            StorageClass::IncomingRayPayloadKHR => &[AnyHit, ClosestHit, Miss],
            _ => &[Callable],
        };
        ensure!(
            stages.contains(&self.stage),
            "a {:?} shader has no {storage:?} storage",
            self.stage
        );
        let pointer = self.allocate_private(r, b, dest, Lifetime::Shader)?;
        let slot = match storage {
            StorageClass::HitAttributeKHR => &mut self.hit_attributes,
            _ => &mut self.incoming_payload,
        };
        ensure!(slot.replace(pointer).is_none(), "a second variable is in {storage:?} storage");
        Ok(pointer)
    }

    fn allocate_binding(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        dest: Dest,
    ) -> Result<Pointer> {
        if let Some(heap) = heap::declare(r, b, dest)? {
            return Ok(heap);
        }
        let root = Root::Binding(self.bindings.declare(r, dest)?);
        let object = Object::new(r.types.pointer(dest.ty)?.1, Layout::Descriptors);
        let mut pointer = Pointer { robust: self.robust, ..Pointer::new(dest.ty, root, object) };
        pointer.enter_buffer(&r.types, b);
        Ok(pointer)
    }

    fn allocate_push_constants(&mut self, r: &mut Reader<'_>, dest: Dest) -> Result<Pointer> {
        let object = Object::new(r.types.pointer(dest.ty)?.1, Layout::Explicit);
        let bytes = check_variable_size(object.extent(&r.types, &mut r.budget)?)?;
        self.push_constant_bytes = self.push_constant_bytes.max(bytes);
        Ok(Pointer::new(dest.ty, Root::PushConstants, object))
    }
}

/// A payload lies in a ring in device memory, which other stages and later draws use too.
fn allocate_task_payload(r: &mut Reader<'_>, b: &mut Builder, dest: Dest) -> Result<Pointer> {
    let (_, ty) = r.types.pointer(dest.ty)?;
    if r.types[ty].packed_size > limits::TASK_PAYLOAD_BYTES {
        return Err(too_large!("the task payload has over {} bytes", limits::TASK_PAYLOAD_BYTES));
    }
    let root = Root::Address(b.built_in(hir::BuiltIn::TaskPayload));
    let mut pointer = Pointer::new(dest.ty, root, Object::new(ty, Layout::Packed));
    pointer.flags |= AccessFlags::COHERENT;
    Ok(pointer)
}

fn allocate_record(r: &mut Reader<'_>, b: &mut Builder, dest: Dest) -> Result<Pointer> {
    let object = Object::new(r.types.pointer(dest.ty)?.1, Layout::Explicit);
    let root = Root::Address(b.built_in(hir::BuiltIn::ShaderRecord));
    let mut pointer = Pointer::new(dest.ty, root, object);
    pointer.flags |= AccessFlags::READ_ONLY;
    Ok(pointer)
}

/// The result type of the current variable, which may be untyped.
fn declared_type(r: &Reader<'_>) -> Result<Type> {
    r.values.ty({ r.instruction.operands }.id()?)
}

/// An untyped variable is given the type of a pointer to its data.
fn take_variable(r: &mut Reader<'_>) -> Result<(Dest, StorageClass)> {
    let mut dest = r.take_result()?;
    let storage = r.operands.enumerant("storage class", StorageClass::from_u32)?;
    ensure!(storage == r.types.pointer(dest.ty)?.0, "its type is in another storage class");
    if r.instruction.is(Op::UntypedVariableKHR) && !r.operands.is_empty() {
        let pointee = Some(r.take_type()?);
        dest.ty = r.types.add(dest.id, Kind::Pointer { storage, pointee }, None)?;
    }
    Ok((dest, storage))
}

/// Checks that the storage class and decorations of the current global variable are supported.
fn check_global(r: &Reader<'_>, info: &ShaderInfo) -> Result<()> {
    use StorageClass::*;
    let mut operands = r.operands;
    let (_type, id) = (operands.id()?, operands.id()?);
    r.module.decorations.check(id)?;
    match operands.enumerant("storage class", StorageClass::from_u32)? {
        storage @ (Input | Output) => {
            let Some(number) = r.module.decorations.get(id, Decoration::BuiltIn) else {
                return Ok(());
            };
            let built_in =
                BuiltIn::from_u32(number).ok_or_else(|| unsupported!("built-in {number}"))?;
            check_built_in(info, built_in, storage)
        }
        Uniform | UniformConstant | StorageBuffer | PushConstant | Workgroup | Private => Ok(()),
        TaskPayloadWorkgroupEXT | ShaderRecordBufferKHR | HitAttributeKHR => Ok(()),
        RayPayloadKHR | IncomingRayPayloadKHR | CallableDataKHR | IncomingCallableDataKHR => Ok(()),
        storage => Err(unsupported!("a global variable in {storage:?} storage")),
    }
}
