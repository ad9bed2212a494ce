//! Descriptor sets and user SGPRs under the Vulkan ABI.

use std::collections::{BTreeMap, BTreeSet};

use lanefold_hir::{self as hir, BuiltIn, Resource, ResourceKind};
use lanefold_isa::Feature;
use lanefold_object::{Binding, DescriptorKind, Interface, SetLayout, Stage, UserData};

use super::layout::{BindingLayout, Layout, TableEntry};

use super::usage::Usage;
use crate::error::{Error, Result, check_limit};
use crate::options::Options;

/// What the count in `PGM_RSRC2` reaches without its extra bit, which moves between generations.
const MAX_USER_SGPRS: u32 = 31;
/// What every stage has on every chip, and so holds all that must be passed.
const MIN_USER_SGPRS: u32 = 16;
/// What a limit on SGPRs must leave besides: for the hardware's own values, vcc, moves and spills.
const RESERVED_SGPRS: u32 = 16;
const ADDRESS_SGPRS: u32 = 2;
/// The room that a default layout gives an unbounded array.
const UNBOUNDED_COUNT: u32 = 1024;
const MAX_SETS: u32 = 1 << 16;

pub(super) fn lay_out(
    declared: &hir::Interface,
    usage: &Usage,
    options: &Options,
    interface: &mut Interface,
    layout: &mut Layout,
) -> Result<()> {
    interface.sets = set_layouts(declared, usage, options.sets)?;
    let mut user_data = stage_user_data(interface, usage);
    let (mut sets, mut has_dynamic_buffers) = (BTreeSet::new(), false);
    for id in usage.resources.iter() {
        let binding = binding_layout(&declared.resources[id], &interface.sets)?;
        match binding.first.table {
            UserData::DescriptorSet(set) => _ = sets.insert(set),
            UserData::DynamicBuffers => has_dynamic_buffers = true,
            heap => user_data.iter_mut().for_each(|(it, is_needed)| *is_needed |= *it == heap),
        }
        layout.bindings[id] = Some(binding);
    }
    let used = BTreeSet::from_iter(usage.resources.iter().map(|id| declared.resources[id].set));
    let numbers = interface.sets.iter().map(|layout| layout.set);
    interface.unused_sets = numbers.filter(|set| !used.contains(set)).collect();

    let target = options.target;
    let initializes_flat_scratch =
        target.has(Feature::GlobalAndScratch) && !target.has(Feature::ArchitectedScratch);
    user_data.extend([
        (UserData::ScratchAddress, initializes_flat_scratch),
        (UserData::DynamicBuffers, has_dynamic_buffers),
    ]);
    for (content, _) in user_data.iter().filter(|(_, is_needed)| *is_needed).copied() {
        interface.push_user_sgpr(content);
    }
    let has_push_constants = usage.indexes_push_constants || !usage.push_constant_dwords.is_empty();
    let limit = user_sgpr_limit(interface, options);
    let tables = u32::from(!sets.is_empty()) + u32::from(has_push_constants);
    let least = interface.user_sgpr_count() + ADDRESS_SGPRS * tables;
    check_limit("user SGPRs", least, max_user_sgprs(interface, options))?;
    let limit = limit.max(least);
    let addresses = sets.len() as u32 + u32::from(has_push_constants);
    if interface.user_sgpr_count() + ADDRESS_SGPRS * addresses > limit {
        interface.push_user_sgpr(UserData::DescriptorSetTable);
    } else {
        for set in sets {
            interface.push_user_sgpr(UserData::DescriptorSet(set));
        }
    }
    inline_push_constants(usage, limit, interface);
    sort_by_alignment(interface);
    interface.pad_user_sgprs(target, options.wave);
    Ok(())
}

fn user_sgpr_limit(interface: &Interface, options: &Options) -> u32 {
    let left = options.max_sgprs.unwrap_or(u32::MAX).saturating_sub(RESERVED_SGPRS);
    max_user_sgprs(interface, options).min(left.clamp(MIN_USER_SGPRS, MAX_USER_SGPRS))
}

fn max_user_sgprs(interface: &Interface, options: &Options) -> u32 {
    options.target.max_user_sgprs(!matches!(interface.stage, Stage::Compute(_)))
}

/// The user data that only some stages have, and whether the shader needs each.
fn stage_user_data(interface: &Interface, usage: &Usage) -> Vec<(UserData, bool)> {
    let read = |built_in| (user_data_of(built_in).expect("it is user data"), usage.reads(built_in));
    let mut data = vec![
        read(BuiltIn::ViewIndex),
        (UserData::AttributeRing, usage.attribute_ring),
        (UserData::VertexBuffers, !interface.stage.vertex_inputs().is_empty()),
        (UserData::SamplePositions, usage.sample_positions),
        (UserData::Rings, usage.rings),
    ];
    use BuiltIn::*;
    data.extend([BaseVertex, BaseInstance, DrawIndex, PrimitiveState, StreamoutCounters].map(read));
    data.extend(
        [NumWorkgroups(0), NumWorkgroups(1), NumWorkgroups(2), TaskRingEntry, TaskPayloadRing]
            .map(read),
    );
    data.extend([RayLaunch, ResourceHeap, SamplerHeap].map(read));
    data
}

/// The user data that holds a built-in, if the driver supplies that.
pub(crate) fn user_data_of(built_in: BuiltIn) -> Option<UserData> {
    Some(match built_in {
        BuiltIn::ViewIndex => UserData::ViewIndex,
        BuiltIn::BaseVertex => UserData::BaseVertex,
        BuiltIn::BaseInstance => UserData::BaseInstance,
        BuiltIn::DrawIndex => UserData::DrawIndex,
        BuiltIn::NumWorkgroups(axis) => UserData::WorkgroupCount(axis.into()),
        BuiltIn::PrimitiveState => UserData::PrimitiveState,
        BuiltIn::StreamoutCounters => UserData::StreamoutCounters,
        BuiltIn::TaskRingEntry => UserData::TaskRingEntry,
        BuiltIn::TaskPayloadRing => UserData::TaskPayloadRing,
        BuiltIn::RayLaunch => UserData::RayLaunch,
        BuiltIn::ResourceHeap => UserData::ResourceHeap,
        BuiltIn::SamplerHeap => UserData::SamplerHeap,
        _ => return None,
    })
}

/// Passes the dwords that are read in user SGPRs: if not all fit, those that are needed first.
fn inline_push_constants(usage: &Usage, limit: u32, interface: &mut Interface) {
    let free_sgprs = |interface: &Interface| (limit - interface.user_sgpr_count()) as usize;
    if usage.indexes_push_constants || usage.push_constant_dwords.len() > free_sgprs(interface) {
        interface.push_user_sgpr(UserData::PushConstants);
    }
    let dwords: BTreeSet<_> =
        usage.push_constant_dwords.iter().take(free_sgprs(interface)).collect();
    for dword in dwords {
        interface.push_user_sgpr(UserData::PushConstantWord(4 * dword));
    }
}

/// Puts the widest items first, so that each is aligned as a vector of its size must be.
fn sort_by_alignment(interface: &mut Interface) {
    let mut sgprs = std::mem::take(&mut interface.user_sgprs);
    sgprs.sort_by_key(|sgpr| std::cmp::Reverse(sgpr.content.dwords()));
    for sgpr in sgprs {
        interface.push_user_sgpr(sgpr.content);
    }
}

/// One of the resources that are declared on a binding.
struct Alias {
    kind: DescriptorKind,
    count: u32,
    is_used: bool,
}

fn set_layouts(
    declared: &hir::Interface,
    usage: &Usage,
    given: &[SetLayout],
) -> Result<Vec<SetLayout>> {
    let mut sets = BTreeMap::<u32, BTreeMap<u32, Vec<Alias>>>::new();
    for (id, resource) in declared.resources.iter().filter(|(_, it)| it.set != Resource::HEAP) {
        sets.entry(resource.set).or_default().entry(resource.binding).or_default().push(Alias {
            kind: kind_of(resource),
            count: resource.count.unwrap_or(UNBOUNDED_COUNT),
            is_used: usage.resources.contains(id),
        });
    }

    let lay_out = |(set, bindings): (u32, BTreeMap<u32, Vec<Alias>>)| {
        check_limit("descriptor sets", u64::from(set) + 1, MAX_SETS)?;
        let layout = given.iter().find(|layout| layout.set == set).cloned().unwrap_or_else(|| {
            let mut end = 0;
            let next_binding = |(number, aliases): (u32, Vec<Alias>)| {
                let count = aliases.iter().map(|alias| alias.count).max().unwrap_or(0);
                let binding = Binding::new(number, default_kind(&aliases), count, end);
                end = binding.end();
                binding
            };
            SetLayout::new(set, bindings.into_iter().map(next_binding))
        });
        let end = layout.bindings.iter().map(Binding::end).max().unwrap_or(0);
        check_limit("bytes of descriptors in one set", end, i32::MAX as u32).map(|()| layout)
    };
    sets.into_iter().map(lay_out).collect()
}

/// What a binding holds by default. It is mutable only if the aliases that are used need that.
fn default_kind(aliases: &[Alias]) -> DescriptorKind {
    use DescriptorKind::{CombinedImageSampler, Mutable};
    let used = || aliases.iter().filter(|alias| alias.is_used);
    let first = used().next().unwrap_or(&aliases[0]).kind;
    let fits_combined = |kind| is_compatible(CombinedImageSampler, kind);
    let has_image_and_sampler =
        aliases.iter().any(|alias| alias.kind != first && fits_combined(alias.kind));
    let kind =
        if fits_combined(first) && has_image_and_sampler { CombinedImageSampler } else { first };
    if used().all(|alias| is_compatible(kind, alias.kind)) { kind } else { Mutable }
}

fn binding_layout(resource: &Resource, sets: &[SetLayout]) -> Result<BindingLayout> {
    let &Resource { set, binding, .. } = resource;
    if set == Resource::HEAP {
        let is_sampler = resource.kind == ResourceKind::Sampler;
        let table = if is_sampler { UserData::SamplerHeap } else { UserData::ResourceHeap };
        let first = TableEntry { table, offset: 0 };
        return Ok(BindingLayout { first, stride: 1, sampler_or_size_offset: 0 });
    }
    let error = |reason| Error::Binding { set, binding, reason };
    let bindings = sets.iter().filter(|layout| layout.set == set).flat_map(|it| &it.bindings);
    let mut matching = bindings.filter(|it| it.binding == binding);
    let found = matching.next().ok_or(error("is not in the set's layout"))?;
    if matching.next().is_some() {
        return Err(error("is in the set's layout twice"));
    } else if found.count == 0 && resource.count.is_some() {
        return Err(error("holds no descriptor"));
    }
    if !is_compatible(found.kind, kind_of(resource)) {
        return Err(error(match found.kind {
            DescriptorKind::Mutable => {
                "holds several kinds of descriptor, so a combined image and sampler needs another binding"
            }
            _ => "holds another kind of descriptor than the shader uses",
        }));
    }
    if !(found.offset | found.stride).is_multiple_of(4) {
        return Err(error("has an offset or a stride that is no multiple of 4"));
    }
    let (table, sampler_or_size_offset) = match found.kind {
        DescriptorKind::DynamicBuffer => (UserData::DynamicBuffers, 0),
        DescriptorKind::CombinedImageSampler => {
            (UserData::DescriptorSet(set), DescriptorKind::Image.bytes())
        }
        _ => (UserData::DescriptorSet(set), 0),
    };
    Ok(BindingLayout {
        first: TableEntry { table, offset: found.offset },
        stride: found.stride,
        sampler_or_size_offset,
    })
}

fn kind_of(resource: &Resource) -> DescriptorKind {
    use ResourceKind::*;
    match resource.kind {
        UniformBuffer | StorageBuffer => DescriptorKind::Buffer,
        UniformTexelBuffer | StorageTexelBuffer => DescriptorKind::TexelBuffer,
        SampledImage(_) | StorageImage(_) | InputAttachment(_) => DescriptorKind::Image,
        Sampler => DescriptorKind::Sampler,
        AccelerationStructure => DescriptorKind::AccelerationStructure,
        CombinedImageSampler(_) => DescriptorKind::CombinedImageSampler,
    }
}

/// Whether a binding that holds `provided` will do for a resource of kind `needed`.
fn is_compatible(provided: DescriptorKind, needed: DescriptorKind) -> bool {
    use DescriptorKind::*;
    provided == needed
        || matches!(
            (provided, needed),
            (DynamicBuffer, Buffer)
                | (CombinedImageSampler, Image | Sampler)
                | (Mutable, Buffer | TexelBuffer | Image | Sampler | AccelerationStructure)
        )
}
