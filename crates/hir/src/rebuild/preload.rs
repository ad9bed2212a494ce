//! Descriptor preloading: chooses the descriptors that are loaded once, in the entry block, and
//! kept.
//!
//! Any other is loaded in each branch that needs it, and waited for there. Reading a descriptor is
//! safe even if it is never used, as long as it is known to lie within its set.

use std::cmp::Reverse;

use crate::analysis::Nesting;
use crate::ir::*;

/// How many scalar registers the kept descriptors and the push constants may take.
const BUDGET: u32 = 48;
/// How many loads one in a loop counts for.
const LOOP_WEIGHT: u32 = 4;

pub(super) fn choose_descriptors(
    old: &Body,
    interface: &Interface,
    nesting: &Nesting,
) -> impl Iterator<Item = Descriptor> + use<> {
    let mut budget = BUDGET;
    // For each binding, how much its resource and its sampler are wanted.
    let mut weights = vec![[0; 2]; interface.resources.len()];
    for value in old.values() {
        match old[value].op {
            Op::Descriptor(Descriptor { resource, sampler, .. })
                if interface.resources[resource].count == Some(1) =>
            {
                let in_loop = nesting.innermost_loop(value).is_some();
                weights[resource.index()][usize::from(sampler)] +=
                    if in_loop { LOOP_WEIGHT } else { 1 };
            }
            Op::Load(Access { space: Space::Push, .. }) => {
                budget = budget.saturating_sub(old.results(value).count() as u32);
            }
            _ => {}
        }
    }
    let mut wanted = Vec::new();
    for (resource, weights) in interface.resources.keys().zip(weights) {
        for (sampler, weight) in [false, true].into_iter().zip(weights) {
            let descriptor = Descriptor { resource, sampler, non_uniform: false };
            wanted.extend((weight > 0).then_some((weight, descriptor)));
        }
    }
    wanted.sort_by_key(|&(weight, _)| Reverse(weight));
    wanted.retain(|&(_, descriptor)| {
        let left = budget.checked_sub(sgprs(interface, descriptor));
        left.inspect(|&left| budget = left).is_some()
    });
    wanted.sort_by_key(|(_, descriptor)| (descriptor.resource, descriptor.sampler));
    wanted.into_iter().map(|(_, descriptor)| descriptor)
}

fn sgprs(interface: &Interface, descriptor: Descriptor) -> u32 {
    use ResourceKind::*;
    match interface.resources[descriptor.resource].kind {
        _ if descriptor.sampler => 4,
        SampledImage(_) | CombinedImageSampler(_) | StorageImage(_) | InputAttachment(_) => 8,
        _ => 4,
    }
}
