//! Descriptor set layouts.

use std::collections::BTreeSet;
use std::sync::Arc;

use ash::vk::{self, DescriptorType as Type};
use lanefold_runtime::{self as runtime, DescriptorKind, SetBinding};

use crate::device::{Create, Device};
use crate::error::{Error, Result};
use crate::ffi::{Chain, In, Object};
use crate::physical_device::limits::{MAX_DESCRIPTORS, MAX_INLINE_BLOCK_BYTES};

/// A clone is another handle on it, which outlives the program's.
#[derive(Clone, Default)]
pub(crate) struct DescriptorSetLayout {
    pub(crate) runtime: runtime::DescriptorSetLayout,
    /// The bindings whose samplers are immutable.
    immutable: Arc<BTreeSet<u32>>,
    /// The type of the binding that has a variable count.
    variable: Option<Type>,
}

impl Create for DescriptorSetLayout {
    type Info = vk::DescriptorSetLayoutCreateInfo<'static>;

    fn new(_: &Device, info: In<Self::Info>) -> Result<Self> {
        let flags = info.next::<vk::DescriptorSetLayoutBindingFlagsCreateInfo>();
        let flags = flags.map(|it| get!(it.p_binding_flags[binding_count]));
        let (mut bindings, mut immutable, mut variable) = (Vec::new(), BTreeSet::new(), None);
        for (index, it) in get!(info.p_bindings[binding_count]).iter().enumerate() {
            let (number, ty, count) = (it.binding, it.descriptor_type, it.descriptor_count);
            let mut binding = match ty {
                Type::INLINE_UNIFORM_BLOCK => SetBinding::inline_uniform_block(number, count),
                _ => SetBinding::new(number, kind(ty)?, count),
            };
            if matches!(ty, Type::SAMPLER | Type::COMBINED_IMAGE_SAMPLER) {
                let samplers = get!(it.p_immutable_samplers[descriptor_count]);
                immutable.extend((!samplers.is_empty()).then_some(number));
                binding = binding.with_immutable_samplers(samplers.objects().map(|it| it.0));
            }
            let flags = flags.and_then(|it| it.at(index)).map_or_else(Default::default, |it| *it);
            if flags.contains(vk::DescriptorBindingFlags::VARIABLE_DESCRIPTOR_COUNT) {
                (binding, variable) = (binding.with_variable_count(), Some(ty));
            }
            bindings.push(binding);
        }
        let runtime = runtime::DescriptorSetLayout::new(bindings)?;
        Ok(Self { runtime, immutable: immutable.into(), variable })
    }
}

impl DescriptorSetLayout {
    pub(super) fn has_immutable_samplers(&self, binding: u32) -> bool {
        self.immutable.contains(&binding)
    }
}

fn kind(ty: Type) -> Result<DescriptorKind> {
    Ok(match ty {
        Type::SAMPLER => DescriptorKind::Sampler,
        Type::COMBINED_IMAGE_SAMPLER => DescriptorKind::CombinedImageSampler,
        Type::SAMPLED_IMAGE | Type::STORAGE_IMAGE | Type::INPUT_ATTACHMENT => DescriptorKind::Image,
        Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => DescriptorKind::TexelBuffer,
        Type::UNIFORM_BUFFER | Type::STORAGE_BUFFER => DescriptorKind::Buffer,
        Type::UNIFORM_BUFFER_DYNAMIC | Type::STORAGE_BUFFER_DYNAMIC => {
            DescriptorKind::DynamicBuffer
        }
        Type::ACCELERATION_STRUCTURE_KHR => DescriptorKind::AccelerationStructure,
        Type::MUTABLE_EXT => DescriptorKind::Mutable,
        _ => return Err(Error::invalid("the device does not offer this type of descriptor")),
    })
}

pub(crate) fn support(
    device: &Object<Device>,
    info: In<vk::DescriptorSetLayoutCreateInfo<'static>>,
    mut out: Chain<vk::DescriptorSetLayoutSupport>,
) {
    // A mutable descriptor has room for an image or a sampler, but not for both.
    let fits = |list: In<vk::MutableDescriptorTypeListEXT>| {
        let types = get!(list.p_descriptor_types[descriptor_type_count]);
        !types.contains(&Type::COMBINED_IMAGE_SAMPLER)
    };
    let all_fit = info.next::<vk::MutableDescriptorTypeCreateInfoEXT>().is_none_or(|it| {
        get!(it.p_mutable_descriptor_type_lists[mutable_descriptor_type_list_count])
            .iter()
            .all(fits)
    });
    let layout = DescriptorSetLayout::new(device, info).ok().filter(|_| all_fit);
    out.supported = layout.is_some().into();
    if let Some(out) = out.next::<vk::DescriptorSetVariableDescriptorCountLayoutSupport>() {
        out.max_variable_descriptor_count = match layout.and_then(|it| it.variable) {
            Some(Type::INLINE_UNIFORM_BLOCK) => MAX_INLINE_BLOCK_BYTES,
            Some(_) => MAX_DESCRIPTORS,
            None => 0,
        };
    }
}
