//! Image instructions, and what all kinds of them share: MIMG addresses and channel masks.

mod cube;
mod integer_gather;
mod query;
mod ray;
mod sample;
mod texel;

use lanefold_hir::{Alu, Dim, FloatControls, Image, ImageKind, ImageShape, Type, Value};
use lanefold_ir::{self as ir, Bank, Def, Operand, RegClass};
use lanefold_isa::{Feature, Quirk, Target};
use smallvec::SmallVec;

pub(crate) use self::ray::intersect_ray;
use super::descriptor::Descriptors;
use super::values::ValueMap;
use crate::builder::{Builder, int, legalize};
use crate::error::Result;

/// The dwords of an image address, or the operands of a MIMG instruction.
type MimgOperands = SmallVec<[Operand; 8]>;

pub(crate) fn select(
    bld: &mut Builder,
    values: &mut ValueMap,
    descriptors: &Descriptors,
    floats: &FloatControls,
    value: Value,
    image: Image,
) -> Result<()> {
    match image.kind {
        ImageKind::Sample | ImageKind::Gather(_) | ImageKind::Lod => {
            sample::select(bld, values, descriptors, floats, value, image)?
        }
        ImageKind::Size | ImageKind::Levels | ImageKind::Samples => {
            query::select(bld, values, descriptors, value, image)
        }
        _ => texel::select(bld, values, descriptors, value, image)?,
    }
    Ok(())
}

/// GFX9 lays a 1D image out as a 2D one, so its addresses need a second coordinate.
fn is_1d_as_2d(target: Target, shape: ImageShape) -> bool {
    shape.dim == Dim::D1 && target.has(Quirk::Image1dAs2d)
}

fn mimg_dim(target: Target, shape: ImageShape) -> ir::Dim {
    match (shape.dim, shape.arrayed, shape.multisampled) {
        (Dim::Cube, ..) => ir::Dim::Cube,
        (Dim::D3, ..) => ir::Dim::D3,
        (Dim::D1, false, _) if !is_1d_as_2d(target, shape) => ir::Dim::D1,
        (Dim::D1, true, _) if !is_1d_as_2d(target, shape) => ir::Dim::D1Array,
        (_, false, false) => ir::Dim::D2,
        (_, true, false) => ir::Dim::D2Array,
        (_, false, true) => ir::Dim::D2Msaa,
        (_, true, true) => ir::Dim::D2MsaaArray,
    }
}

/// The `vaddr` operands. As many dwords as NSA allows stay apart, since those need no copies.
fn vaddr_operands(bld: &mut Builder, dwords: &[Operand], has_sampler: bool) -> MimgOperands {
    let max_nsa = bld.target().max_image_addresses(has_sampler);
    let nsa_count = match dwords.len() {
        count if count <= max_nsa => count,
        _ if bld.has(Feature::PartialNsa) => max_nsa - 1,
        _ => 0,
    };
    let (nsa, contiguous) = dwords.split_at(nsa_count);
    let mut operands: MimgOperands = nsa.iter().map(|&dword| bld.as_vgpr(dword)).collect();
    if !contiguous.is_empty() {
        operands.push(bld.create_vector(Bank::Vector, contiguous));
    }
    operands
}

/// The mask of the channels that are used. A 64-bit texel takes two.
fn used_channels(values: &ValueMap, value: Value, image: Image) -> u8 {
    match image.element {
        Type::B64 => 0b11,
        _ => channels(values, value).fold(0, |mask, (channel, _)| mask | 1 << channel).max(1),
    }
}

/// The results that are used, but for a residency code.
fn channels(values: &ValueMap, value: Value) -> impl Iterator<Item = (usize, Value)> + use<> {
    let results = values.body().results(value).filter(|&(index, _)| index != Image::RESIDENCY);
    results.collect::<SmallVec<[_; 4]>>().into_iter()
}

/// The residency code, if that is used.
fn residency(values: &ValueMap, value: Value) -> Option<Value> {
    values.body().results(value).find(|&(index, _)| index == Image::RESIDENCY).map(|it| it.1)
}

/// Has `emit` load so many registers of texels, and gives them. If the residency code is used, it
/// also gets the zeros that are tied to its result, since a texel that is not resident leaves that
/// as it was.
fn load_texels(
    bld: &mut Builder,
    values: &mut ValueMap,
    value: Value,
    registers: u32,
    emit: impl FnOnce(&mut Builder, Def, Option<Operand>),
) -> Operand {
    let code = residency(values, value);
    let result = bld.def(RegClass::new(Bank::Vector, registers + u32::from(code.is_some())));
    let Some(code) = code else {
        emit(bld, result, None);
        return result.operand();
    };
    let zeros = bld.create_vector(Bank::Vector, &[Operand::constant(0); 5][..=registers as usize]);
    let zeros = legalize::tied(bld, Bank::Vector, zeros);
    emit(bld, result, Some(zeros));
    let dwords = bld.split_vector(result.operand());
    values.define(bld, code, dwords[registers as usize]);
    bld.create_vector(Bank::Vector, &dwords[..registers as usize])
}

/// Where `channel` lies in a result that has only the channels of `mask`.
fn compacted_index(mask: u8, channel: usize) -> usize {
    (mask & ((1 << channel) - 1)).count_ones() as usize
}

/// Defines the results of `value` from `result`, which has a register for each channel of `mask`.
fn define_channels(
    bld: &mut Builder,
    values: &mut ValueMap,
    value: Value,
    image: Image,
    descriptor: Operand,
    result: Operand,
    mask: u8,
) {
    let dwords = bld.split_vector(result);
    for (channel, hir_result) in channels(values, value) {
        let operand = match (image.element, channel) {
            (Type::B64, 0) => result,
            (Type::B64, 3) => alpha_of_64_bits(bld, descriptor),
            (Type::B64, _) => bld.constant64(0),
            _ => dwords[compacted_index(mask, channel)],
        };
        values.define(bld, hir_result, operand);
    }
}

/// One, but zero through a null descriptor. No other has a fourth word of zero, since that holds
/// the swizzle of images and of texel buffers alike.
fn alpha_of_64_bits(bld: &mut Builder, descriptor: Operand) -> Operand {
    let swizzle = bld.split_vector(descriptor)[3];
    let alpha = int::binary_imm(bld, Alu::UMin, swizzle, 1);
    bld.create_vector(Bank::Scalar, &[alpha, Operand::constant(0)])
}
