//! Writes reads, writes and queries of images. An invocation owns one texel of each storage image.

use spirv::Op::*;
use spirv::{ImageOperands, StorageClass};

use super::generator::{Divergence, Generator, Goal};
use super::idiom::vector;
use crate::assembler::Type;
use crate::image::{Encoding, Format, Image, ViewType};
use crate::program::shape::Pointer;
use crate::program::stage::MAX_INVOCATIONS;
use crate::program::tree::{Kind, Node};

/// Each has a texel for every invocation.
fn extent(view_type: ViewType) -> [u32; 3] {
    let [x, y] = match view_type {
        ViewType::Buffer | ViewType::D1 => [MAX_INVOCATIONS, 1],
        ViewType::D1Array | ViewType::D2 => [12, 8],
        ViewType::D2Array | ViewType::D3 => [8, 4],
        ViewType::Cube => [4, 4],
    };
    [x, y, MAX_INVOCATIONS / (x * y)]
}

fn has_atomics(format: Format) -> bool {
    format.channels == 1 && format.stored() == format.sampled()
}

fn texel_type(image: Image) -> Type {
    Type { number: image.format.sampled(), count: 4 }
}

impl Generator {
    /// The first is a storage image, so that there is always one to write.
    pub(super) fn declare_images(&mut self) {
        self.common_images = self.weights.images.min(self.random.u32(1..=3)) as usize;
        for index in 0..self.common_images {
            let (format, is_storage) = (self.pick(&Format::ALL), index == 0 || self.one_in(2));
            self.add_image(format, is_storage);
        }
    }

    fn add_image(&mut self, format: Format, is_storage: bool) -> usize {
        let view_type = self.pick(&ViewType::ALL);
        // A sampled cube has no fetch, and 64-bit texels cannot be sampled.
        let is_storage = is_storage || view_type == ViewType::Cube || format.stored().width() == 64;
        self.images.push(Image { view_type, format, extent: extent(view_type), is_storage });
        self.images.len() - 1
    }

    fn common_image(&mut self, is_wanted: impl Fn(Image) -> bool) -> Option<usize> {
        let fitting = (0..self.common_images).filter(|&index| is_wanted(self.images[index]));
        self.random.choice(Vec::from_iter(fitting))
    }

    /// A texel or a size of some image.
    pub(super) fn image_value(&mut self, goal: Goal) -> Node {
        let index = self.random.usize(..self.common_images);
        let (image, handle) = (self.images[index], self.handle(index, goal.divergence));
        let has_levels = !image.is_storage && image.view_type != ViewType::Buffer;
        let value = if self.one_in(6) || image.is_storage && goal.divergence < Divergence::Lane {
            let ty = Type::UINT.times(
                image.view_type.axes() as u32 - u32::from(image.view_type == ViewType::Cube),
            );
            match has_levels {
                true if self.one_in(4) => Node::op(ImageQueryLevels, Type::UINT, [handle]),
                true => Node::op(ImageQuerySizeLod, ty, [handle, Node::fixed(0)]),
                false => Node::op(ImageQuerySize, ty, [handle]),
            }
        } else if image.is_storage {
            Node::op(
                ImageRead,
                texel_type(image),
                [handle, coordinates(image, Node::invocation_index())],
            )
        } else {
            let mut operands =
                vec![handle, coordinates(image, self.index(MAX_INVOCATIONS, goal.divergence))];
            if has_levels {
                operands.extend([Node::literal(ImageOperands::LOD.bits()), Node::fixed(0)]);
            }
            Node::op(ImageFetch, texel_type(image), operands)
        };
        self.adapt(value, goal.ty)
    }

    pub(super) fn image_write(&mut self) -> Node {
        let index =
            self.common_image(|image| image.is_storage).expect("the first is a storage image");
        let (image, divergence, depth) =
            (self.images[index], self.divergence(), self.random.u32(..3));
        let count = self.pick(&[4, image.format.channels as u32]);
        let mut texel = self.expression(texel_type(image).times(count), divergence, depth);
        if let Encoding::Unsigned(..32) = image.format.encoding {
            texel = texel.with(BitwiseAnd, image.format.stored().mask());
        }
        let operands = [
            self.handle(index, Divergence::Lane),
            coordinates(image, Node::invocation_index()),
            texel,
        ];
        Node::statement(Kind::Op(ImageWrite), operands)
    }

    /// A pointer to the invocation's own texel, in an image that has atomics on `ty`.
    pub(super) fn own_texel(&mut self, ty: Type) -> Node {
        let index = self.common_image(|it| {
            it.is_storage && has_atomics(it.format) && it.format.stored() == ty.number
        });
        let index = index.unwrap_or_else(|| self.add_atomic_image(ty));
        self.texel(index, Node::invocation_index())
    }

    /// A pointer to a texel of an image that no other statement will choose.
    pub(super) fn reserved_texel(&mut self, ty: Type, owner: Node) -> Node {
        let index = self.add_atomic_image(ty);
        self.texel(index, owner)
    }

    fn add_atomic_image(&mut self, ty: Type) -> usize {
        let format =
            Format::ALL.into_iter().find(|&it| has_atomics(it) && it.stored() == ty.number);
        self.add_image(format.expect("the type has atomics in images"), true)
    }

    fn texel(&mut self, index: usize, owner: Node) -> Node {
        let image = self.images[index];
        let ty = Pointer::without_layout(StorageClass::Image, texel_type(image).times(1).into());
        Node::value(
            Kind::Texel(index),
            ty,
            [self.descriptor(Divergence::Lane), coordinates(image, owner)],
        )
    }

    fn handle(&mut self, index: usize, divergence: Divergence) -> Node {
        Node::statement(Kind::Image(index), [self.descriptor(divergence)])
    }

    fn descriptor(&mut self, divergence: Divergence) -> Node {
        let divergence = divergence.min(self.divergence());
        if self.one_in(3) { self.source(divergence) } else { Node::uint(0) }
    }
}

/// Those of the texel with this number.
fn coordinates(image: Image, number: Node) -> Node {
    let components = (0..image.view_type.axes()).map(|axis| {
        let stride: u32 = image.extent[..axis].iter().product();
        number.clone().with(UDiv, stride.into()).with(UMod, image.extent[axis].into())
    });
    vector(Type::UINT.times(image.view_type.axes() as u32), components.collect())
}
