//! Image queries, answered from the descriptor. That is quicker than `image_get_resinfo`.
//!
//! A descriptor holds each size less one. What is added back is `non_null`: 1 for an image and 0
//! for a null descriptor, whose fields are all zero, so every answer about that is zero.

use lanefold_hir::{Alu, Dim, Image, ImageKind, Value};
use lanefold_ir::Operand;
use lanefold_isa::descriptor::{BufferField, ImageField};
use lanefold_isa::{Opcode, Quirk};

use crate::builder::{Builder, bitfield, int};
use crate::select::alu::compare;
use crate::select::descriptor;
use crate::select::descriptor::Descriptors;
use crate::select::values::ValueMap;

/// The high half of a product with this, shifted right by one, is a third.
const TWO_THIRDS: u32 = 0xaaaa_aaab;

pub(super) fn select(
    bld: &mut Builder,
    values: &mut ValueMap,
    descriptors: &Descriptors,
    value: Value,
    image: Image,
) {
    let args = image.args(values.args(value));
    descriptors.with_waterfall(bld, values, &[args.image], |bld, values, descriptors| {
        let descriptor = descriptors[0];
        let mut level = Operand::constant(0);
        if image.shape.dim != Dim::Buffer && !image.shape.multisampled {
            let lod = args.lod.map_or(level, |lod| values.operand(bld, lod));
            let base = base_level(bld, descriptor);
            level = int::add(bld, base, lod);
        }
        let non_null = non_null(bld, descriptor);
        for (index, hir_result) in values.body().results(value) {
            let result = component(bld, image, descriptor, index, level, non_null);
            values.define(bld, hir_result, result);
        }
    });
}

pub(super) fn base_level(bld: &mut Builder, descriptor: Operand) -> Operand {
    image_field(bld, descriptor, ImageField::BaseLevel)
}

/// The width, height or depth of mip level `level`.
pub(super) fn extent(
    bld: &mut Builder,
    descriptor: Operand,
    axis: usize,
    level: Operand,
    non_null: Operand,
) -> Operand {
    let field = [ImageField::Width, ImageField::Height, ImageField::Depth][axis];
    let mut size_less_one = image_field(bld, descriptor, field);
    if let (0, Some(low)) = (axis, ImageField::Width.position(bld.generation())) {
        let high = image_field(bld, descriptor, ImageField::WidthHigh);
        let high = int::binary_imm(bld, Alu::Shl, high, low.bits());
        size_less_one = int::add(bld, high, size_less_one);
    }
    let size = int::add(bld, size_less_one, non_null);
    if level.bits() == Some(0) {
        return size;
    }
    let minified = int::binary(bld, Alu::UShr, size, level);
    int::binary(bld, Alu::UMax, minified, non_null)
}

/// 1 for an image and 0 for a null descriptor: the top bit of the type, which all images set.
fn non_null(bld: &mut Builder, descriptor: Operand) -> Operand {
    let field = ImageField::Type.position(bld.generation());
    let field = field.expect("every generation has image types");
    let dword = bld.split_vector(descriptor)[field.word()];
    bitfield::extract(bld, dword, field.shift() + field.bits() - 1, 1, false)
}

/// Component `index` of the query's result.
fn component(
    bld: &mut Builder,
    image: Image,
    descriptor: Operand,
    index: usize,
    level: Operand,
    non_null: Operand,
) -> Operand {
    use ImageField::{BaseLayer, BaseLevel, LastLayer, LastLevel};
    match image.kind {
        ImageKind::Levels if image.shape.multisampled => non_null,
        ImageKind::Levels => range_length(bld, descriptor, [BaseLevel, LastLevel], non_null),
        ImageKind::Samples => {
            let log2_samples = image_field(bld, descriptor, LastLevel);
            int::binary(bld, Alu::Shl, non_null, log2_samples)
        }
        _ if image.shape.dim == Dim::Buffer => texel_buffer_size(bld, descriptor),
        _ if image.shape.arrayed && index + 1 == image.result_count() => {
            let layers = range_length(bld, descriptor, [BaseLayer, LastLayer], non_null);
            if image.shape.dim == Dim::Cube { divide_by_three(bld, layers, 1) } else { layers }
        }
        _ => extent(bld, descriptor, index, level, non_null),
    }
}

/// The number of levels or layers from the first of two fields to the second.
fn range_length(
    bld: &mut Builder,
    descriptor: Operand,
    fields: [ImageField; 2],
    non_null: Operand,
) -> Operand {
    let [first, last] = fields.map(|field| image_field(bld, descriptor, field));
    let difference = int::binary(bld, Alu::ISub, last, first);
    int::add(bld, difference, non_null)
}

/// GFX8 counts a texel buffer in bytes. A texel's size is a power of two, or three times one.
fn texel_buffer_size(bld: &mut Builder, descriptor: Operand) -> Operand {
    let records = descriptor::buffer_field(bld, descriptor, BufferField::Records);
    if !bld.has(Quirk::RecordsInBytes) {
        return records;
    }
    let stride = descriptor::buffer_field(bld, descriptor, BufferField::Stride);
    let trailing_zeros = int::unary(bld, Alu::FindLsb, stride);
    let [records, odd_factor] =
        [records, stride].map(|it| int::binary(bld, Alu::UShr, it, trailing_zeros));
    let third = divide_by_three(bld, records, 0);
    let is_three = compare::vopc(bld, Opcode::v_cmp_eq_u32, odd_factor, Operand::constant(3));
    bld.cndmask(is_three, third, records)
}

/// `dividend / (3 << shift)`
fn divide_by_three(bld: &mut Builder, dividend: Operand, shift: u32) -> Operand {
    let two_thirds = int::binary_imm(bld, Alu::UMulHi, dividend, TWO_THIRDS);
    int::binary_imm(bld, Alu::UShr, two_thirds, 1 + shift)
}

fn image_field(bld: &mut Builder, descriptor: Operand, field: ImageField) -> Operand {
    descriptor::field(bld, descriptor, field.position(bld.generation()))
}
