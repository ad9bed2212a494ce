//! The descriptor sets of a pipeline: those that are given, and those that follow from its shaders.

use std::collections::BTreeMap;

use lanefold::Options;
use lanefold_object::{ArgumentKind, Binding, DescriptorKind, Interface, SetLayout};

use super::executable::Executable;
use crate::descriptor::{DescriptorSetLayout, SetBinding};
use crate::error::Result;

/// The layout of each descriptor set of a pipeline, by number. Push constants need none.
///
/// A pipeline adds the sets that its shaders declare and its layout lacks. So with the default,
/// which is empty, all follow from the shaders.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PipelineLayout {
    sets: BTreeMap<u32, DescriptorSetLayout>,
}

impl PipelineLayout {
    /// The layout with these sets, each with its number.
    pub fn new(sets: impl IntoIterator<Item = (u32, DescriptorSetLayout)>) -> Self {
        Self { sets: sets.into_iter().collect() }
    }

    /// The layout of the set with this number.
    pub fn set(&self, number: u32) -> Option<&DescriptorSetLayout> {
        self.sets.get(&number)
    }

    /// Its sets, by rising number.
    pub fn sets(&self) -> impl Iterator<Item = (u32, &DescriptorSetLayout)> {
        self.sets.iter().map(|(&number, layout)| (number, layout))
    }

    /// Tells the compiler where the descriptors lie.
    pub(super) fn inform(&self, mut options: Options) -> Options {
        let mut dynamic_buffers = 0_u32;
        for (number, layout) in self.sets() {
            options = options.descriptor_set(layout.for_compiler(number, dynamic_buffers));
            dynamic_buffers = dynamic_buffers.saturating_add(layout.dynamic_buffers());
        }
        options
    }

    /// This layout, with the sets that it lacks and these stages declare.
    pub(super) fn completed<'a>(
        &self,
        stages: impl IntoIterator<Item = &'a Executable>,
    ) -> Result<Self> {
        let mut declared = BTreeMap::<u32, Vec<SetLayout>>::new();
        let layouts = stages.into_iter().flat_map(|it| declared_sets(&it.metadata().interface));
        for layout in layouts.filter(|layout| !self.sets.contains_key(&layout.set)) {
            declared.entry(layout.set).or_default().push(layout);
        }
        let mut sets = self.sets.clone();
        for (number, layouts) in declared {
            sets.insert(number, merge(&layouts)?);
        }
        Ok(Self { sets })
    }

    /// Checks that sets with this layout will do for a stage.
    pub(super) fn check_serves(&self, stage: &Executable) -> Result<()> {
        stage.metadata().interface.sets.iter().try_for_each(|expected| {
            self.set(expected.set).map_or(Ok(()), |layout| layout.check_provides(expected))
        })
    }
}

/// The sets that a shader declares. A kernel has none, but its arguments name their buffers.
fn declared_sets(interface: &Interface) -> Vec<SetLayout> {
    let mut counts = BTreeMap::<u32, BTreeMap<u32, u32>>::new();
    for argument in &interface.arguments {
        if let ArgumentKind::Buffer(name) = argument.kind {
            let count = counts.entry(name.set).or_default().entry(name.binding).or_default();
            *count = name.element.saturating_add(1).max(*count);
        }
    }
    let of_kernel = counts.into_iter().map(|(set, counts)| {
        let mut end = 0;
        let bindings = counts.into_iter().map(|(number, count)| {
            let binding = Binding::new(number, DescriptorKind::Buffer, count, end);
            end = binding.end();
            binding
        });
        SetLayout::new(set, bindings)
    });
    interface.sets.iter().cloned().chain(of_kernel).collect()
}

/// A layout with all the bindings of `layouts`: one of them if it has all, and else a new one.
fn merge(layouts: &[SetLayout]) -> Result<DescriptorSetLayout> {
    for candidate in layouts {
        let candidate = DescriptorSetLayout::from_metadata(candidate)?;
        if layouts.iter().all(|layout| candidate.check_provides(layout).is_ok()) {
            return Ok(candidate);
        }
    }
    let mut merged = BTreeMap::new();
    for binding in layouts.iter().flat_map(|layout| &layout.bindings) {
        let (kind, count) = merged.entry(binding.binding).or_insert((binding.kind, 0));
        (*kind, *count) = (merge_kinds(*kind, binding.kind), binding.count.max(*count));
    }
    let bindings = merged.into_iter();
    DescriptorSetLayout::new(bindings.map(|(it, (kind, count))| SetBinding::new(it, kind, count)))
}

fn merge_kinds(first: DescriptorKind, second: DescriptorKind) -> DescriptorKind {
    use DescriptorKind::{CombinedImageSampler, Image, Mutable, Sampler};
    match (first, second) {
        _ if first == second => first,
        (CombinedImageSampler, _) | (_, CombinedImageSampler) => CombinedImageSampler,
        (Image, Sampler) | (Sampler, Image) => CombinedImageSampler,
        _ => Mutable,
    }
}
