//! The kernel argument (kernarg) segment of the HSA ABI.

use std::collections::BTreeMap;

use lanefold_hir::{self as hir, BuiltIn, ResourceKind};
use lanefold_isa::Feature;
use lanefold_object::{Argument, ArgumentKind, BufferName, Interface, UserData};

use super::layout::{BindingLayout, Layout, TableEntry};
use super::usage::Usage;
use crate::error::{Error, Result, check_limit};
use crate::options::Options;

/// The size of an address or a buffer's size, and the alignment of every group of arguments.
const ARGUMENT_BYTES: u32 = 8;
/// What HIP's launch calls take.
const MAX_KERNARG_BYTES: u32 = 4096;

/// A binding of buffers, which several resources may name.
#[derive(Default)]
struct BufferBinding {
    count: u32,
    size_queried: bool,
    address_offset: u32,
    size_offset: u32,
}

pub(super) fn lay_out(
    declared: &hir::Interface,
    usage: &Usage,
    options: &Options,
    interface: &mut Interface,
    layout: &mut Layout,
) -> Result<()> {
    if declared.stage != hir::Stage::Compute {
        return Err(Error::NotInHsa("graphics shaders"));
    }

    // A kernel has no way to ask its runtime for the chip to itself.
    check_limit(
        "invocations in a workgroup, which could hang this chip under HSA",
        declared.workgroup_size.iter().product::<u32>(),
        options.target.max_concurrent_workgroup_size(),
    )?;
    let mut bindings = buffer_bindings(declared, usage)?;
    bindings.values_mut().for_each(|buffers| buffers.size_queried |= options.robust);
    let arguments =
        bindings.values().map(|it| u64::from(it.count) << u32::from(it.size_queried)).sum::<u64>();
    let bytes = arguments * u64::from(ARGUMENT_BYTES) + u64::from(declared.push_constant_bytes);
    check_limit("bytes of kernel arguments", bytes, MAX_KERNARG_BYTES)?;

    let names = |&(set, binding): &(u32, u32), count| {
        (0..count).map(move |element| BufferName::new(set, binding, element))
    };
    for (key, buffers) in &mut bindings {
        buffers.address_offset =
            append(interface, ARGUMENT_BYTES, names(key, buffers.count).map(ArgumentKind::Buffer));
    }
    let push_constant_bytes = declared.push_constant_bytes;
    let offset = append(
        interface,
        push_constant_bytes,
        (push_constant_bytes > 0).then_some(ArgumentKind::PushConstants),
    );
    layout.push_constants = TableEntry { table: UserData::Arguments, offset };
    for (key, buffers) in bindings.iter_mut().filter(|(_, buffers)| buffers.size_queried) {
        buffers.size_offset = append(
            interface,
            ARGUMENT_BYTES,
            names(key, buffers.count).map(ArgumentKind::BufferSize),
        );
    }
    if (0..3).any(|axis| usage.reads(BuiltIn::NumWorkgroups(axis))) {
        append(interface, 4, (0..3).map(ArgumentKind::WorkgroupCount));
    }

    for id in usage.resources.iter() {
        let resource = &declared.resources[id];
        let BufferBinding { address_offset, size_offset, .. } =
            bindings[&(resource.set, resource.binding)];
        let first = TableEntry { table: UserData::Arguments, offset: address_offset };
        layout.bindings[id] = Some(BindingLayout {
            first,
            stride: ARGUMENT_BYTES,
            sampler_or_size_offset: size_offset.saturating_sub(address_offset),
        });
    }
    interface.push_user_sgpr(UserData::Arguments);
    if options.target.has(Feature::GlobalAndScratch)
        && !options.target.has(Feature::ArchitectedScratch)
    {
        interface.push_user_sgpr(UserData::ScratchAddress);
    }
    interface.pad_user_sgprs(options.target, options.wave);
    Ok(())
}

fn buffer_bindings(
    declared: &hir::Interface,
    usage: &Usage,
) -> Result<BTreeMap<(u32, u32), BufferBinding>> {
    let mut bindings = BTreeMap::<_, BufferBinding>::new();
    for (id, resource) in declared.resources.iter() {
        if matches!(resource.kind, ResourceKind::UniformBuffer | ResourceKind::StorageBuffer) {
            let count = resource.count.ok_or(Error::NotInHsa("unbounded arrays of buffers"))?;
            let buffers = bindings.entry((resource.set, resource.binding)).or_default();
            buffers.count = buffers.count.max(count);
            buffers.size_queried |= usage.size_queried.contains(id);
        } else if usage.resources.contains(id) {
            return Err(Error::NotInHsa("images, samplers or texel buffers"));
        }
    }
    Ok(bindings)
}

/// Appends arguments of `bytes` bytes each, and returns the offset of the first.
fn append(
    interface: &mut Interface,
    bytes: u32,
    kinds: impl IntoIterator<Item = ArgumentKind>,
) -> u32 {
    let first = interface.argument_bytes().next_multiple_of(ARGUMENT_BYTES);
    let arguments =
        (0..).zip(kinds).map(|(index, kind)| Argument::new(first + index * bytes, bytes, kind));
    interface.arguments.extend(arguments);
    first
}
