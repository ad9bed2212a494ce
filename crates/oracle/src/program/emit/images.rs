//! Declares textures and images when they are first used, and picks their descriptors.

use spirv::{Capability, ImageFormat, Op, StorageClass};

use super::Emitter;
use crate::assembler::Type;
use crate::case::{Binding, Resource, Usage};
use crate::image::{Image, ViewType};
use crate::instruction::Id;
use crate::program::place::{Contents, DESCRIPTORS};
use crate::program::tree::{Kind, Node};
use crate::scalar::ScalarType;

const IMAGE_SET: u32 = 2;
const TEXTURE_SET: u32 = 3;

/// An array of descriptors.
#[derive(Clone, Copy)]
pub(super) struct Descriptors {
    variable: Id,
    element: Id,
}

impl Emitter<'_> {
    pub(super) fn texture(&mut self, index: usize, which: &Node) -> Id {
        let (slot, image) = ((TEXTURE_SET, index as u32), self.program.textures[index]);
        self.module.require(Capability::MinLod);
        self.module.require(Capability::ImageGatherExtended);
        let textures = self.descriptors(slot, image, Usage::Texture { slot, image, levels: 2 });
        self.handle(textures, which)
    }

    pub(super) fn image(&mut self, index: usize, which: &Node) -> Id {
        let images = self.images(index);
        self.handle(images, which)
    }

    pub(super) fn texel(&mut self, index: usize, node: &Node) -> Id {
        let (images, which) = (self.images(index), &node.children[0]);
        let operands =
            [self.descriptor(images, which), self.node(&node.children[1]), self.module.uint(0)];
        let texel = self.value(Op::ImageTexelPointer, node.shape(), &operands);
        self.chosen_by(which, texel)
    }

    fn handle(&mut self, array: Descriptors, which: &Node) -> Id {
        let pointer = self.descriptor(array, which);
        let handle = self.module.value(Op::Load, array.element, &[pointer]);
        self.chosen_by(which, handle)
    }

    /// A pointer to one of the descriptors.
    fn descriptor(&mut self, array: Descriptors, which: &Node) -> Id {
        let index = self.below(which, DESCRIPTORS);
        let pointer = self.module.pointer(StorageClass::UniformConstant, array.element);
        self.module.value(Op::AccessChain, pointer, &[array.variable, index])
    }

    fn chosen_by(&mut self, which: &Node, id: Id) -> Id {
        if !matches!(which.kind, Kind::Constant(_)) {
            self.mark_non_uniform(id);
        }
        id
    }

    fn images(&mut self, index: usize) -> Descriptors {
        let (slot, image) = ((IMAGE_SET, index as u32), self.program.images[index]);
        self.descriptors(slot, image, Usage::Image(slot, image))
    }

    fn descriptors(&mut self, slot: Binding, image: Image, usage: Usage) -> Descriptors {
        if let Some(&descriptors) = self.descriptors.get(&slot) {
            return descriptors;
        }
        let mut element = self.image_type(image);
        if let Usage::Texture { .. } = usage {
            element = self.module.intern(Op::TypeSampledImage, 0, &[element]);
        }
        self.resources.extend((0..DESCRIPTORS).map(|index| Resource {
            usage,
            bytes: texels(image, usage, slot.1 * DESCRIPTORS + index),
        }));
        let array = self.descriptor_array(element);
        let variable = self.module.resource(StorageClass::UniformConstant, array, Some(slot));
        *self.descriptors.entry(slot).or_insert(Descriptors { variable, element })
    }

    fn image_type(&mut self, image: Image) -> Id {
        capabilities(image).for_each(|capability| self.module.require(capability));
        let (channel, [dim, arrayed]) =
            (self.module.ty(Type::UINT.of(image.format.sampled())), image.view_type.operands());
        let (sampled, format) =
            if image.is_storage { (2, image.format.name) } else { (1, ImageFormat::Unknown) };
        self.module.intern(Op::TypeImage, 0, &[channel, dim, 0, arrayed, 0, sampled, format as u32])
    }
}

/// Those of a texture lie above zero, which its second level holds, and can be depths.
fn texels(image: Image, usage: Usage, seed: u32) -> Vec<u8> {
    let (number, mut next) = (image.format.stored(), Contents::Seeded(seed.into()).scalars(false));
    let channels = (0..image.channels() as u32).map(|index| match usage {
        Usage::Texture { .. } => number.encode(f64::from((index * 7 + seed * 5) % 15 + 1) / 16.0),
        _ => next(number),
    });
    channels.flat_map(|bits| bits.to_le_bytes().into_iter().take(number.bytes())).collect()
}

fn capabilities(image: Image) -> impl Iterator<Item = Capability> {
    use Capability::*;
    let of_view_type: &[_] = match (image.view_type, image.is_storage) {
        (ViewType::Buffer, true) => &[ImageBuffer, StorageTexelBufferArrayNonUniformIndexing],
        (ViewType::Buffer, false) => &[SampledBuffer, UniformTexelBufferArrayNonUniformIndexing],
        (ViewType::D1 | ViewType::D1Array, true) => &[Image1D, StorageImageArrayNonUniformIndexing],
        (ViewType::D1 | ViewType::D1Array, false) => {
            &[Sampled1D, SampledImageArrayNonUniformIndexing]
        }
        (_, true) => &[StorageImageArrayNonUniformIndexing],
        (_, false) => &[SampledImageArrayNonUniformIndexing],
    };
    let is_long = image.format.stored() == ScalarType::Int(64);
    let of_format =
        [image.is_storage.then_some(StorageImageExtendedFormats), is_long.then_some(Int64ImageEXT)];
    of_view_type.iter().copied().chain(of_format.into_iter().flatten())
}
