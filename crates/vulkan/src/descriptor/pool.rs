//! Descriptor pools, and the sets that they own. Each set has device memory of its own, so a pool
//! runs out only of sets, and never fragments.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use ash::vk;
use lanefold_runtime as runtime;

use super::DescriptorSetLayout;
use crate::device::{Create, Device};
use crate::error::{Result, require};
use crate::ffi::{Array, In, Object, OutArray};
use crate::sync::lock;

pub(crate) struct DescriptorPool {
    max_sets: usize,
    sets: Mutex<HashMap<vk::DescriptorSet, Arc<Object<DescriptorSet>>>>,
}

pub(crate) struct DescriptorSet {
    pub(crate) runtime: runtime::DescriptorSet,
    pub(super) layout: DescriptorSetLayout,
}

impl Create for DescriptorPool {
    type Info = vk::DescriptorPoolCreateInfo<'static>;

    fn new(_: &Device, info: In<Self::Info>) -> Result<Self> {
        Ok(Self { max_sets: info.max_sets as usize, sets: Mutex::default() })
    }
}

pub(crate) fn allocate(
    device: &Object<Device>,
    info: In<vk::DescriptorSetAllocateInfo>,
    handles: OutArray<vk::DescriptorSet>,
) -> Result {
    let (pool, layouts) =
        (get!(info.descriptor_pool), get!(info.p_set_layouts[descriptor_set_count]));
    let counts = info.next::<vk::DescriptorSetVariableDescriptorCountAllocateInfo>();
    let counts = counts.map(|it| get!(it.p_descriptor_counts[descriptor_set_count]));
    let make = |(index, layout): (usize, &Object<DescriptorSetLayout>)| {
        let count = counts.and_then(|it| it.at(index)).map_or(0, |it| *it);
        let runtime = runtime::DescriptorSet::with_variable_count(
            &device.gpu.runtime,
            &layout.runtime,
            count,
        )?;
        Ok(Object::new(DescriptorSet { runtime, layout: (**layout).clone() }))
    };
    let mut owned = lock(&pool.sets);
    let has_room = owned.len() + layouts.len() <= pool.max_sets;
    let sets = require(has_room, vk::Result::ERROR_OUT_OF_POOL_MEMORY)
        .and_then(|()| layouts.objects().enumerate().map(make).collect::<Result<Vec<_>>>());
    match &sets {
        Ok(sets) => handles.fill(sets.iter().map(|it| it.handle())),
        Err(_) => handles.fill(layouts.iter().map(|_| vk::DescriptorSet::null())),
    }
    owned.extend(sets?.into_iter().map(|set| (set.handle(), set)));
    Ok(())
}

pub(crate) fn free(
    _: &Object<Device>,
    pool: &Object<DescriptorPool>,
    count: u32,
    sets: Array<vk::DescriptorSet>,
) -> Result {
    let mut owned = lock(&pool.sets);
    sets.of(count).iter().for_each(|set| drop(owned.remove(&set)));
    Ok(())
}

pub(crate) fn reset(
    _: &Object<Device>,
    pool: &Object<DescriptorPool>,
    _: vk::DescriptorPoolResetFlags,
) -> Result {
    lock(&pool.sets).clear();
    Ok(())
}
