//! Declares textures and images when they are first used, and picks their descriptors.

use spirv::{Capability, ImageFormat, Op, StorageClass};

use super::Emitter;
use crate::assembler::Type;
use crate::case::{Resource, Usage};
use crate::image::{Form, Format, Image};
use crate::instruction::Id;
use crate::program::place::{Contents, DESCRIPTORS};
use crate::program::tree::{Kind, Node};
use crate::scalar::Number;

const TEXTURE: Image =
    Image { form: Form::Plane, format: Format::RGBA32F, extent: [4, 4, 1], is_storage: false };

/// An array of descriptors.
#[derive(Clone, Copy)]
pub(super) struct Descriptors {
    variable: Id,
    element: Id,
}

impl Emitter<'_> {
    pub(super) fn texture(&mut self, which: &Node) -> Id {
        let textures = self.textures.unwrap_or_else(|| self.declare_textures());
        self.textures = Some(textures);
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

    fn declare_textures(&mut self) -> Descriptors {
        let usage = Usage::Texture { slot: (1, 1), extent: TEXTURE.extent, levels: 2 };
        self.resources.extend((0..DESCRIPTORS as usize).map(|texture| {
            let channel = |index: usize| ((index * 7 + texture * 5) % 23) as f32 / 2.0 + 1.0;
            let channels = (0..TEXTURE.channels()).map(channel);
            Resource { usage, bytes: channels.flat_map(f32::to_le_bytes).collect() }
        }));
        let image = self.image_type(TEXTURE);
        let texture = self.module.declare(Op::TypeSampledImage, 0, &[image]);
        self.bind(texture, usage)
    }

    fn images(&mut self, index: usize) -> Descriptors {
        if let Some(&images) = self.images.get(&index) {
            return images;
        }
        let image = self.program.images[index];
        let (usage, number) = (Usage::Image((2, index as u32), image), image.format.stored());
        let mut next = Contents::Seeded(index as u64).scalars(false);
        self.resources.extend((0..DESCRIPTORS).map(|_| {
            let channels = (0..image.channels()).map(|_| next(number).to_le_bytes());
            Resource {
                usage,
                bytes: channels.flat_map(|it| it.into_iter().take(number.bytes())).collect(),
            }
        }));
        let ty = self.image_type(image);
        let images = self.bind(ty, usage);
        *self.images.entry(index).or_insert(images)
    }

    fn bind(&mut self, element: Id, usage: Usage) -> Descriptors {
        let array = self.descriptor_array(element);
        let variable = self.module.resource(StorageClass::UniformConstant, array, usage.slot());
        Descriptors { variable, element }
    }

    fn image_type(&mut self, image: Image) -> Id {
        capabilities(image).for_each(|capability| self.module.require(capability));
        let (channel, [dim, arrayed]) =
            (self.module.ty(Type::UINT.of(image.format.sampled())), image.form.operands());
        let (sampled, format) =
            if image.is_storage { (2, image.format.name) } else { (1, ImageFormat::Unknown) };
        self.module.intern(Op::TypeImage, 0, &[channel, dim, 0, arrayed, 0, sampled, format as u32])
    }
}

fn capabilities(image: Image) -> impl Iterator<Item = Capability> {
    use Capability::*;
    let of_form: &[_] = match (image.form, image.is_storage) {
        (Form::Buffer, true) => &[ImageBuffer, StorageTexelBufferArrayNonUniformIndexing],
        (Form::Buffer, false) => &[SampledBuffer, UniformTexelBufferArrayNonUniformIndexing],
        (Form::Line | Form::Lines, true) => &[Image1D, StorageImageArrayNonUniformIndexing],
        (Form::Line | Form::Lines, false) => &[Sampled1D, SampledImageArrayNonUniformIndexing],
        (_, true) => &[StorageImageArrayNonUniformIndexing],
        (_, false) => &[SampledImageArrayNonUniformIndexing],
    };
    let is_long = image.format.stored() == Number::Int(64);
    let of_format =
        [image.is_storage.then_some(StorageImageExtendedFormats), is_long.then_some(Int64ImageEXT)];
    of_form.iter().copied().chain(of_format.into_iter().flatten())
}
