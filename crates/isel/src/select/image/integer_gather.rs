//! The workaround for gathers from integer formats before GFX9.
//!
//! An integer format turns filtering off, and with it the half-texel offset that leads to a
//! filter's first texel. The shader subtracts that offset itself. In a cube of 8-bit channels even
//! that goes wrong, so such a cube is read as scaled floats instead, which are filtered and lose
//! nothing.

use lanefold_hir::{Alu, Dim, ImageShape};
use lanefold_ir::{Bank, Operand};
use lanefold_isa::Opcode::{self, *};
use lanefold_isa::descriptor::{DataFormat, ImageField, NumberFormat, SamplerDescriptor};

use super::query;
use crate::builder::{Builder, Operands, bitfield, const_f32, int};
use crate::select::alu::compare;

/// The format field has the data format in this many bits, and the number format above them.
const DATA_FORMAT_BITS: u32 = 6;
/// How far each scaled format lies below the integer one of the same sign.
const INT_TO_SCALED: u32 = NumberFormat::Uint as u32 - NumberFormat::Uscaled as u32;

/// Subtracts half a texel from the coordinates, unless the scalar `is_scaled` is 1. The descriptors
/// are those of the image and of its sampler, and `mad` is the multiply-add to use.
pub(super) fn subtract_half_texel(
    bld: &mut Builder,
    mad: Opcode,
    shape: ImageShape,
    descriptors: &[Operand],
    is_scaled: Option<Operand>,
    coordinates: &mut [Operand],
) {
    let mut level = query::base_level(bld, descriptors[0]);
    if shape.dim == Dim::D2 && !shape.arrayed {
        // Unnormalized coordinates count texels, as if the size were that of the last level.
        let field = SamplerDescriptor::UNNORMALIZED;
        let dword = bld.split_vector(descriptors[1])[field.word()];
        let ones_if_unnormalized = bitfield::extract(bld, dword, field.shift(), field.bits(), true);
        level = int::binary(bld, Alu::Or, level, ones_if_unnormalized);
    }
    let offset_in_texels = is_scaled.map_or(const_f32(-0.5), |is_scaled| {
        let ones_if_integer = int::binary_imm(bld, Alu::IAdd, is_scaled, u32::MAX);
        int::binary(bld, Alu::And, ones_if_integer, const_f32(-0.5))
    });
    for (axis, coordinate) in coordinates.iter_mut().enumerate() {
        let size = query::extent(bld, descriptors[0], axis, level, Operand::constant(1));
        let size = bld.valu(v_cvt_f32_u32, &[size]);
        let texel_size = bld.valu(v_rcp_f32, &[size]);
        *coordinate = bld.valu(mad, &[texel_size, offset_in_texels, *coordinate]);
    }
}

/// Gives an image of four 8-bit integers a scaled format. The result is 1 if it is such an image.
pub(super) fn use_scaled_format(bld: &mut Builder, descriptor: &mut Operand) -> Operand {
    let format = ImageField::Format.position(bld.generation());
    let format = format.expect("every generation has image formats");
    let mut dwords = bld.split_vector(*descriptor);
    let dword = &mut dwords[format.word()];
    let data_format = bitfield::extract(bld, *dword, format.shift(), DATA_FORMAT_BITS, false);
    let difference = int::binary_imm(bld, Alu::Xor, data_format, DataFormat::D8_8_8_8 as u32);
    let differs = int::binary_imm(bld, Alu::UMin, difference, 1);
    let is_scaled = int::binary_imm(bld, Alu::Xor, differs, 1);
    let decrement = INT_TO_SCALED << (format.shift() + DATA_FORMAT_BITS);
    let decrement = int::binary_imm(bld, Alu::IMul, is_scaled, decrement);
    *dword = int::binary(bld, Alu::ISub, *dword, decrement);
    *descriptor = bld.create_vector(Bank::Scalar, &dwords);
    is_scaled
}

/// Converts gathered texels back to integers, if they were read as scaled.
pub(super) fn scaled_to_integer(bld: &mut Builder, texels: Operand, is_scaled: Operand) -> Operand {
    let is_scaled = compare::vopc(bld, v_cmp_ne_u32, is_scaled, Operand::constant(0));
    let texels = bld.split_vector(texels).into_iter().map(|texel| {
        let integer = bld.valu(v_cvt_i32_f32, &[texel]);
        bld.cndmask(is_scaled, integer, texel)
    });
    let texels: Operands = texels.collect();
    bld.create_vector(Bank::Vector, &texels)
}
