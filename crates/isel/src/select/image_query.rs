//! The sizes of images, worked out from their descriptors. That is quicker than asking the
//! texture unit.
//!
//! A descriptor holds each size less one. What is added back is 1 for an image and 0 for a null
//! descriptor, whose fields are all zero, so every answer about that is zero.

use lanefold_hir::{Alu, Dim, Image, ImageArgs, ImageKind, Value};
use lanefold_ir::Operand;
use lanefold_isa::Quirk;
use lanefold_isa::descriptor::{BufferField, ImageField};

use super::Selector;

/// The high half of a product with this, shifted right by one, is a third.
const TWO_THIRDS: u32 = 0xaaaa_aaab;

impl Selector<'_> {
    pub(super) fn query_image(&mut self, value: Value, image: Image, args: &ImageArgs) {
        self.with_descriptors(&[args.image], |this, descriptors| {
            let descriptor = descriptors[0];
            let mut level = Operand::constant(0);
            if image.shape.dim != Dim::Buffer && !image.shape.multisampled {
                let lod = args.lod.map_or(level, |lod| this.operand(lod));
                let base = this.base_level(descriptor);
                level = this.code.add(base, lod);
            }
            let least = this.least_size(descriptor);
            for (number, part) in this.body.parts(value) {
                let answer = this.answer(image, descriptor, number, level, least);
                this.define(part, answer);
            }
        });
    }

    pub(super) fn base_level(&mut self, descriptor: Operand) -> Operand {
        self.image_field(descriptor, ImageField::BaseLevel)
    }

    /// 1 for an image and 0 for a null descriptor: the top bit of the type, which all images set.
    fn least_size(&mut self, descriptor: Operand) -> Operand {
        let field = ImageField::Type.position(self.code.generation());
        let field = field.expect("every generation has image types");
        let word = self.code.split(descriptor)[field.word()];
        self.code.field(word, field.shift() + field.bits() - 1, 1, false)
    }

    /// The width, height or depth of mip level `level`, of an image that is not null.
    pub(super) fn extent(&mut self, descriptor: Operand, axis: usize, level: Operand) -> Operand {
        self.extent_from(descriptor, axis, level, Operand::constant(1))
    }

    fn extent_from(
        &mut self,
        descriptor: Operand,
        axis: usize,
        level: Operand,
        least: Operand,
    ) -> Operand {
        let mut last = self.image_field(
            descriptor,
            [ImageField::Width, ImageField::Height, ImageField::Depth][axis],
        );
        if let (0, Some(low)) = (axis, ImageField::Width.position(self.code.generation())) {
            let high = self.image_field(descriptor, ImageField::WidthHigh);
            let high = self.code.int_by(Alu::Shl, high, low.bits());
            last = self.code.add(high, last);
        }
        let full = self.code.add(last, least);
        if level.bits() == Some(0) {
            return full;
        }
        let shrunk = self.code.int(Alu::UShr, full, level);
        self.code.int(Alu::UMax, shrunk, least)
    }

    fn answer(
        &mut self,
        image: Image,
        descriptor: Operand,
        number: usize,
        level: Operand,
        least: Operand,
    ) -> Operand {
        match image.kind {
            ImageKind::Levels if image.shape.multisampled => least,
            ImageKind::Levels => {
                self.count(descriptor, ImageField::BaseLevel, ImageField::LastLevel, least)
            }
            ImageKind::Samples => {
                let exponent = self.image_field(descriptor, ImageField::LastLevel);
                self.code.int(Alu::Shl, least, exponent)
            }
            _ if image.shape.dim == Dim::Buffer => self.texel_count(descriptor),
            _ if image.shape.arrayed && number + 1 == image.part_count() => {
                let layers =
                    self.count(descriptor, ImageField::BaseLayer, ImageField::LastLayer, least);
                if image.shape.dim == Dim::Cube { self.divide_by_three(layers, 1) } else { layers }
            }
            _ => self.extent_from(descriptor, number, level, least),
        }
    }

    fn count(
        &mut self,
        descriptor: Operand,
        first: ImageField,
        last: ImageField,
        least: Operand,
    ) -> Operand {
        let [first, last] = [first, last].map(|field| self.image_field(descriptor, field));
        let others = self.code.int(Alu::ISub, last, first);
        self.code.add(others, least)
    }

    /// GFX8 counts a texel buffer in bytes. A texel's size is a power of two, or three times one.
    fn texel_count(&mut self, descriptor: Operand) -> Operand {
        let records = self.buffer_field(descriptor, BufferField::Records);
        if !self.code.has(Quirk::RecordsInBytes) {
            return records;
        }
        let stride = self.buffer_field(descriptor, BufferField::Stride);
        let twos = self.code.unary(Alu::FindLsb, stride);
        let [records, odd] = [records, stride].map(|it| self.code.int(Alu::UShr, it, twos));
        let third = self.divide_by_three(records, 0);
        let is_three = self.test(lanefold_isa::Opcode::v_cmp_eq_u32, odd, Operand::constant(3));
        self.code.blend(is_three, third, records)
    }

    /// `dividend / (3 << halvings)`
    fn divide_by_three(&mut self, dividend: Operand, halvings: u32) -> Operand {
        let two_thirds = self.code.int_by(Alu::UMulHi, dividend, TWO_THIRDS);
        self.code.int_by(Alu::UShr, two_thirds, 1 + halvings)
    }

    fn image_field(&mut self, descriptor: Operand, field: ImageField) -> Operand {
        self.descriptor_field(descriptor, field.position(self.code.generation()))
    }
}
