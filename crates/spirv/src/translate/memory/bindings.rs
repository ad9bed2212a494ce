//! Descriptor bindings, and the handles that name their elements.

use lanefold_entity::{Arena, SideTable};
use lanefold_hir::{
    AccessFlags, Alu, AluBuilder, BranchHint, Builder, Descriptor, Dim, Resource, ResourceId,
    ResourceKind, Stage, Value, ValueList,
};
use rustc_hash::FxHashMap;
use spirv::{Capability, Decoration, StorageClass};

use super::{VOLATILE, access_flags};
use crate::budget::{Budget, check_size};
use crate::error::{Result, ensure, invalid, too_large};
use crate::layout::descriptors;
use crate::limits;
use crate::module::{Id, Module};
use crate::translate::reader::{Dest, Reader};
use crate::types::{ImageType, ImageUsage, Kind, Type};

pub(crate) struct Bindings {
    resources: Arena<ResourceId, Resource>,
    /// What the decorations of each binding say about every access to it.
    flags: SideTable<ResourceId, AccessFlags>,
    /// Whether descriptor indices may be divergent. Compilers put `NonUniform` in many
    /// places, so one anywhere counts for all; divergence analysis then clears most indices.
    non_uniform: bool,
}

/// An element of a binding, as two values that can pass through phis and variables.
#[derive(Clone, Copy)]
pub(crate) struct Handle {
    /// One more than the index of the resource; zero is null.
    pub(crate) binding: Value,
    pub(crate) index: Value,
}

/// What an instruction needs a descriptor for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum DescriptorUsage {
    Buffer,
    Image(ImageType),
    Sampler,
}

impl DescriptorUsage {
    /// Whether a handle that is selected at run time may name a binding of this kind.
    fn accepts(self, kind: ResourceKind) -> bool {
        match (self, kind) {
            (Self::Buffer, _) => kind == ResourceKind::StorageBuffer,
            (Self::Sampler, ResourceKind::CombinedImageSampler(_)) => true,
            (Self::Sampler, _) => kind == ResourceKind::Sampler,
            (Self::Image(image), _) => {
                [false, true].iter().any(|&combined| image_kind(image, combined) == kind)
            }
        }
    }
}

impl Bindings {
    pub(crate) fn new(module: &Module<'_>, stage: Stage) -> Self {
        // The lanes of a ray tracing shader may be anywhere in their loops and their recursion, and
        // an index into a heap needs no decoration.
        let non_uniform = module.decorations.any(Decoration::NonUniform)
            || stage.traces_rays()
            || module.declares(Capability::DescriptorHeapEXT)
            || module.declares(Capability::VariablePointers)
            || module.declares(Capability::VariablePointersStorageBuffer);
        Self { resources: Arena::new(), flags: SideTable::new(), non_uniform }
    }

    /// Adds the binding of a variable.
    pub(crate) fn declare(&mut self, r: &mut Reader<'_>, dest: Dest) -> Result<ResourceId> {
        let (storage, ty) = r.types.pointer(dest.ty)?;
        let (element, count) = descriptors(ty, &r.types);
        let decorations = &r.module.decorations;
        let binding = decorations.get(dest.id, Decoration::Binding);
        let binding = binding.ok_or_else(|| invalid!("{} has no Binding decoration", dest.id))?;
        let set = decorations.get(dest.id, Decoration::DescriptorSet).unwrap_or(0);
        ensure!(set != Resource::HEAP, "there is no descriptor set {set}");
        let (kind, name) = (descriptor_kind(r, storage, element)?, r.name_of(dest.id, element)?);
        let resource = self.add(Resource { name, set, binding, kind, count })?;
        self.flags[resource] = declared_flags(r, dest.id, element, kind)?;
        Ok(resource)
    }

    /// What stands for all descriptors of a kind in a heap. They are as coherent as any access asks.
    pub(super) fn in_heap(&mut self, kind: ResourceKind, flags: AccessFlags) -> Result<ResourceId> {
        let known =
            self.resources.iter().find(|(_, it)| (it.set, it.kind) == (Resource::HEAP, kind));
        let name = String::new();
        let resource = match known {
            Some((resource, _)) => resource,
            None => {
                self.add(Resource { name, set: Resource::HEAP, binding: 0, kind, count: None })?
            }
        };
        self.flags[resource] |= flags.coherence();
        self.flags[resource].set(AccessFlags::READ_ONLY, !is_writable(kind));
        Ok(resource)
    }

    fn add(&mut self, resource: Resource) -> Result<ResourceId> {
        if self.resources.len() == limits::BINDINGS {
            return Err(too_large!("the shader has over {} bindings", limits::BINDINGS));
        }
        Ok(self.resources.push(resource))
    }

    /// The address of the acceleration structure that is element `index` of a binding.
    pub(super) fn structure(&self, b: &mut Builder, resource: ResourceId, index: Value) -> Value {
        let descriptor = Descriptor { resource, sampler: false, non_uniform: self.non_uniform };
        let descriptor = b.descriptor(descriptor, index);
        b.structure_address(descriptor)
    }

    pub(super) fn add_flags(&mut self, resource: ResourceId, flags: AccessFlags) {
        self.flags[resource] |= flags;
    }

    /// Intersects `NonWritable` over the variables that alias one binding, and drops their `Restrict`.
    pub(super) fn reconcile_aliases(&mut self) {
        let mut shared = FxHashMap::default();
        let resources = &self.resources;
        for (id, resource) in resources.iter() {
            let flags = self.flags[id];
            (shared.entry((resource.set, resource.binding)))
                .and_modify(|kept| *kept &= flags - AccessFlags::RESTRICT)
                .or_insert(flags);
        }
        for (id, resource) in resources.iter() {
            self.flags[id] &= shared[&(resource.set, resource.binding)] | VOLATILE;
        }
    }

    pub(super) fn take_resources(&mut self) -> Arena<ResourceId, Resource> {
        std::mem::take(&mut self.resources)
    }

    /// Runs `access` with the descriptor that `handle` names and the flags of its binding.
    ///
    /// If the handle has passed through a phi or a select, its binding may be unknown. Then each
    /// binding that fits the `usage` gets an if of its own, which keeps a buffer's bounds checks.
    #[inline]
    pub(crate) fn with_descriptor(
        &self,
        b: &mut Builder,
        budget: &mut Budget,
        handle: Handle,
        usage: DescriptorUsage,
        mut access: impl FnMut(&mut Builder, &mut Budget, Value, AccessFlags) -> Result<ValueList>,
    ) -> Result<ValueList> {
        let mut run = |b: &mut Builder, budget: &mut Budget, resource| {
            let (sampler, non_uniform) = (usage == DescriptorUsage::Sampler, self.non_uniform);
            let descriptor =
                b.descriptor(Descriptor { resource, sampler, non_uniform }, handle.index);
            access(b, budget, descriptor, self.flags[resource])
        };
        let Some(resource) = self.known_resource(b, handle) else {
            return self.with_each_binding(b, budget, handle, usage, &mut run);
        };
        let kind = self.resources[resource].kind;
        let accepts = usage.accepts(kind)
            || usage == DescriptorUsage::Buffer && kind == ResourceKind::UniformBuffer;
        ensure!(accepts, "what it accesses is bound as something else");
        run(b, budget, resource)
    }

    #[cold]
    fn with_each_binding(
        &self,
        b: &mut Builder,
        budget: &mut Budget,
        handle: Handle,
        usage: DescriptorUsage,
        access: &mut dyn FnMut(&mut Builder, &mut Budget, ResourceId) -> Result<ValueList>,
    ) -> Result<ValueList> {
        budget.spend(self.resources.len())?;
        let resources = self.resources.iter().filter(|(_, it)| usage.accepts(it.kind));
        let candidates: Vec<_> = resources.map(|(id, _)| id).collect();
        let &last = candidates.last().ok_or_else(|| invalid!("no binding has what it accesses"))?;
        let (done, mut variables) = (b.begin_scope(), Vec::new());
        for resource in candidates {
            let selected = match resource == last {
                true => b.bool(true),
                false => b.binary_with(Alu::IEq, handle.binding, resource.index() as u64 + 1),
            };
            b.begin_if(selected, BranchHint::None);
            let results = access(b, budget, resource)?;
            if variables.is_empty() {
                variables.extend(results.iter().map(|&it| b.variable(b.type_of(it))));
            }
            variables.iter().zip(results).for_each(|(&variable, value)| b.write(variable, value));
            b.exit(done);
            b.end_if();
            check_size(b)?;
        }
        b.end_scope();
        Ok(variables.into_iter().map(|variable| b.read(variable)).collect())
    }

    fn known_resource(&self, b: &Builder, handle: Handle) -> Option<ResourceId> {
        let index = b.as_constant(handle.binding)?.checked_sub(1)? as usize;
        (index < self.resources.len()).then(|| ResourceId::new(index))
    }
}

fn is_writable(kind: ResourceKind) -> bool {
    use ResourceKind::*;
    matches!(kind, StorageBuffer | StorageImage(_) | StorageTexelBuffer)
}

pub(super) fn descriptor_kind(
    r: &Reader<'_>,
    storage: StorageClass,
    element: Type,
) -> Result<ResourceKind> {
    let data = &r.types[element];
    Ok(match (storage, data.kind) {
        (StorageClass::StorageBuffer, Kind::Struct { .. }) => ResourceKind::StorageBuffer,
        (StorageClass::Uniform, Kind::Struct { .. }) => {
            let writable = r.module.decorations.has(data.id, Decoration::BufferBlock);
            if writable { ResourceKind::StorageBuffer } else { ResourceKind::UniformBuffer }
        }
        (StorageClass::UniformConstant, Kind::Sampler) => ResourceKind::Sampler,
        (StorageClass::UniformConstant, Kind::AccelerationStructure) => {
            ResourceKind::AccelerationStructure
        }
        (StorageClass::UniformConstant, Kind::Image(image) | Kind::SampledImage(image)) => {
            let combined = matches!(data.kind, Kind::SampledImage(_));
            let may_combine = image.usage == ImageUsage::Sampled;
            ensure!(may_combine || !combined, "only a sampled image has a sampler");
            image_kind(image, combined)
        }
        _ => return Err(invalid!("type {} cannot be bound as {storage:?}", data.id)),
    })
}

fn declared_flags(
    r: &mut Reader<'_>,
    id: Id,
    element: Type,
    kind: ResourceKind,
) -> Result<AccessFlags> {
    let decorations = &r.module.decorations;
    let mut flags: AccessFlags = decorations.of(id).map(|it| access_flags(it.decoration)).collect();
    flags |= r.types[element].member_coherence;
    if !is_writable(kind) {
        return Ok(flags.coherence() | AccessFlags::READ_ONLY);
    }

    // GLSL's qualifiers of a block are decorations of its members. One counts if all members have it.
    let members = r.types.members(element);
    r.budget.spend(members.len())?;
    let of_members = members.iter().map(|member| member.flags);
    flags |= of_members.reduce(AccessFlags::intersection).unwrap_or_default();
    if decorations.has(id, Decoration::Aliased) {
        flags = flags.coherence();
    }
    Ok(flags)
}

fn image_kind(ImageType { usage, shape, .. }: ImageType, combined: bool) -> ResourceKind {
    match (usage, shape.dim) {
        (ImageUsage::Sampled, Dim::Buffer) => ResourceKind::UniformTexelBuffer,
        (ImageUsage::Sampled, _) if combined => ResourceKind::CombinedImageSampler(shape),
        (ImageUsage::Sampled, _) => ResourceKind::SampledImage(shape),
        (ImageUsage::Storage, Dim::Buffer) => ResourceKind::StorageTexelBuffer,
        (ImageUsage::Storage, _) => ResourceKind::StorageImage(shape),
        (ImageUsage::Attachment, _) => ResourceKind::InputAttachment(shape),
    }
}
