//! Sampling and gathering.
//!
//! The address is a list of dwords in a fixed order: offsets, bias, depth reference, gradients,
//! coordinates, and the LOD or its clamp. The opcode says which of them are there.

use lanefold_hir::{
    Alu, Dim, FloatControls, FloatMode, Image, ImageArgs, ImageKind, Op, Type, Value,
};
use lanefold_ir::{self as ir, Inst, Operand};
use lanefold_isa::Opcode::{self, *};
use lanefold_isa::descriptor::SamplerDescriptor;
use lanefold_isa::{Feature, Quirk, Target};
use smallvec::SmallVec;

use super::{
    MimgOperands, compacted_index, cube, define_channels, integer_gather, is_1d_as_2d, mimg_dim,
    used_channels, vaddr_operands,
};
use super::{load_texels, residency};
use crate::builder::{Builder, CseKey, Operands, as_u32, bitfield, const_f32, int};
use crate::error::{Error, Result};
use crate::select::alu::float;
use crate::select::descriptor;
use crate::select::descriptor::Descriptors;
use crate::select::memory::address::semantics_and_scope;
use crate::select::values::ValueMap;

const TEXEL_OFFSET_BITS: u32 = 6;

/// Where the level of detail comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum LodMode {
    Implicit,
    Biased,
    Explicit,
    Zero,
    Gradients,
}

pub(super) fn select(
    bld: &mut Builder,
    values: &mut ValueMap,
    descriptors: &Descriptors,
    floats: &FloatControls,
    value: Value,
    image: Image,
) -> Result<()> {
    let args = image.args(values.args(value));
    let is_gather = matches!(image.kind, ImageKind::Gather(_));
    let lod_mode = lod_mode(values, is_gather, &args);
    let opcode = match image.kind {
        ImageKind::Lod => image_get_lod,
        _ => opcode(is_gather, lod_mode, &args),
    };
    let channels = if is_gather { 0b1111 } else { used_channels(values, value, image) };
    let dmask = if let ImageKind::Gather(channel) = image.kind { 1 << channel } else { channels };
    let d16 = can_use_d16(bld.target(), values, floats, value, image);
    let registers = channels.count_ones().div_ceil(if d16 { 2 } else { 1 });
    let (semantics, scope) = semantics_and_scope(ir::Access::READ, image.flags);
    let detail =
        ir::Image::default().d16(d16).dmask(dmask).dim(mimg_dim(bld.target(), image.shape));
    let detail = detail.access(semantics).reach(scope);

    // The address is computed for whole quads, ahead of any waterfall loop that takes them apart.
    let mad = float::mad_or_fma(bld.isa(), floats);
    let (mut dwords, first_coordinate) = address(bld, values, mad, image, &args, lod_mode);
    let needs_half_texel = is_gather && image.integer && bld.has(Quirk::IntegerGatherShift);
    if needs_half_texel && lod_mode != LodMode::Zero {
        // Only the sampler knows which level it will read, and so how large half a texel is.
        let what = "before GFX9, a gather of integers with a bias or a level of detail";
        return Err(Error::Unsupported(what.into()));
    }
    let needs_scaled_format =
        needs_half_texel && image.shape.dim == Dim::Cube && bld.has(Quirk::IntegerCubeGather);
    let vaddr = (!needs_half_texel).then(|| vaddr_operands(bld, &dwords, true));
    let image_and_sampler: SmallVec<[Value; 2]> =
        std::iter::once(args.image).chain(args.sampler).collect();
    descriptors.with_waterfall(bld, values, &image_and_sampler, |bld, values, descriptors| {
        let mut descriptors = Operands::from_slice(descriptors);
        let is_scaled = needs_scaled_format
            .then(|| integer_gather::use_scaled_format(bld, &mut descriptors[0]));
        let mut operands = vaddr.unwrap_or_else(|| {
            let xy = &mut dwords[first_coordinate..][..2];
            integer_gather::subtract_half_texel(bld, mad, image.shape, &descriptors, is_scaled, xy);
            vaddr_operands(bld, &dwords, true)
        });
        if is_gather && bld.has(Quirk::GatherTruncation) {
            descriptors[1] =
                descriptor::clear_field(bld, descriptors[1], SamplerDescriptor::TRUNCATING);
        }
        operands.extend_from_slice(&descriptors);
        let result = load_texels(bld, values, value, registers, |bld, result, zeros| {
            operands.insert_many(0, zeros);
            bld.push(Inst::new(opcode, &[result], &operands).with(detail.tfe(zeros.is_some())));
            if image.takes_derivatives() {
                bld.require_wqm();
            }
        });
        if d16 {
            return define_d16_users(bld, values, value, result, channels);
        }
        let texels = match is_scaled {
            Some(is_scaled) => integer_gather::scaled_to_integer(bld, result, is_scaled),
            None => result,
        };
        define_channels(bld, values, value, image, descriptors[0], texels, channels);
    });
    Ok(())
}

fn lod_mode(values: &ValueMap, is_gather: bool, args: &ImageArgs) -> LodMode {
    let is_zero = |value| values.constant(value) == Some(0);
    match args.lod {
        Some(lod) if is_zero(lod) => LodMode::Zero,
        Some(_) => LodMode::Explicit,
        // Even a bias of zero makes a gather compute its level.
        None if args.bias.is_some_and(|bias| is_gather || !is_zero(bias)) => LodMode::Biased,
        None if is_gather => LodMode::Zero,
        None if args.gradient_x.is_empty() => LodMode::Implicit,
        None => LodMode::Gradients,
    }
}

#[rustfmt::skip]
fn opcode(is_gather: bool, lod_mode: LodMode, args: &ImageArgs) -> Opcode {
    let variants = match (is_gather, lod_mode, args.min_lod.is_some()) {
        (false, LodMode::Implicit, false) => [image_sample, image_sample_o, image_sample_c, image_sample_c_o],
        (false, LodMode::Implicit, true) => [image_sample_cl, image_sample_cl_o, image_sample_c_cl, image_sample_c_cl_o],
        (false, LodMode::Biased, false) => [image_sample_b, image_sample_b_o, image_sample_c_b, image_sample_c_b_o],
        (false, LodMode::Biased, true) => [image_sample_b_cl, image_sample_b_cl_o, image_sample_c_b_cl, image_sample_c_b_cl_o],
        (false, LodMode::Gradients, false) => [image_sample_d, image_sample_d_o, image_sample_c_d, image_sample_c_d_o],
        (false, LodMode::Gradients, true) => [image_sample_d_cl, image_sample_d_cl_o, image_sample_c_d_cl, image_sample_c_d_cl_o],
        (false, LodMode::Explicit, _) => [image_sample_l, image_sample_l_o, image_sample_c_l, image_sample_c_l_o],
        (false, LodMode::Zero, _) => [image_sample_lz, image_sample_lz_o, image_sample_c_lz, image_sample_c_lz_o],
        (true, LodMode::Biased, false) => [image_gather4_b, image_gather4_b_o, image_gather4_c_b, image_gather4_c_b_o],
        (true, LodMode::Biased, true) => [image_gather4_b_cl, image_gather4_b_cl_o, image_gather4_c_b_cl, image_gather4_c_b_cl_o],
        (true, LodMode::Explicit, _) => [image_gather4_l, image_gather4_l_o, image_gather4_c_l, image_gather4_c_l_o],
        (true, ..) => [image_gather4_lz, image_gather4_lz_o, image_gather4_c_lz, image_gather4_c_lz_o],
    };
    variants[usize::from(!args.offset.is_empty()) + 2 * usize::from(args.reference.is_some())]
}

/// Whether every use of the texels converts them to 16 bits, with any rounding at all.
fn can_use_d16(
    target: Target,
    values: &ValueMap,
    floats: &FloatControls,
    value: Value,
    image: Image,
) -> bool {
    let converts_to_f16 = |&user: &Value| {
        let inst = &values.body()[user];
        (inst.op, inst.ty, inst.exact) == (Op::Alu(Alu::FConvert), Type::B16, false)
    };
    let has_d16 = match image.kind {
        ImageKind::Gather(_) => !target.has(Quirk::GatherD16),
        kind => kind == ImageKind::Sample,
    };
    has_d16
        && !image.integer
        && residency(values, value).is_none()
        && target.has(Feature::PackedMath)
        && floats.half == FloatMode::default()
        && values
            .body()
            .results(value)
            .all(|(_, hir_result)| values.analysis().users(hir_result).iter().all(converts_to_f16))
}

/// Defines the users of the results of `value` from `result`, which has two channels a register.
fn define_d16_users(
    bld: &mut Builder,
    values: &mut ValueMap,
    value: Value,
    result: Operand,
    channels: u8,
) {
    let dwords = bld.split_vector(result);
    for (channel, hir_result) in values.body().results(value) {
        let index = compacted_index(channels, channel);
        let mut half = dwords[index / 2];
        if index % 2 == 1 {
            half = bitfield::extract(bld, half, 16, 16, false);
        }
        for &user in values.analysis().users(hir_result) {
            values.define(bld, user, half);
        }
    }
}

/// The dwords of the address, and the index of the first coordinate among them.
fn address(
    bld: &mut Builder,
    values: &ValueMap,
    mad: Opcode,
    image: Image,
    args: &ImageArgs,
    lod_mode: LodMode,
) -> (MimgOperands, usize) {
    let mut dwords = MimgOperands::new();
    if !args.offset.is_empty() {
        dwords.push(pack_texel_offsets(bld, values, args.offset));
    }
    let bias = args.bias.filter(|_| lod_mode == LodMode::Biased);
    dwords.extend([bias, args.reference].into_iter().flatten().map(|it| values.operand(bld, it)));

    let [mut coordinates, mut ddx, mut ddy]: [Operands; 3] =
        [args.coordinates, args.gradient_x, args.gradient_y]
            .map(|vector| vector.iter().map(|&it| values.operand(bld, it)).collect());
    let has_layer = image.shape.arrayed && image.kind != ImageKind::Lod;
    let layer = if has_layer { coordinates.pop() } else { None };
    let mut layer = layer.map(|layer| round_layer(bld, layer));
    if image.shape.dim == Dim::Cube {
        coordinates = cube::project(bld, mad, &coordinates, layer.take(), [&mut ddx, &mut ddy]);
    } else if is_1d_as_2d(bld.target(), image.shape) {
        coordinates.push(const_f32(0.5));
        for gradient in [&mut ddx, &mut ddy].into_iter().filter(|it| !it.is_empty()) {
            gradient.push(const_f32(0.0));
        }
    }
    if image.kind == ImageKind::Lod && image.shape.arrayed && image.shape.dim != Dim::Cube {
        layer = Some(const_f32(0.0));
    }
    dwords.extend(ddx.into_iter().chain(ddy));
    let first_coordinate = dwords.len();
    dwords.extend(coordinates.into_iter().chain(layer));
    let lod_or_clamp = match lod_mode {
        LodMode::Explicit => args.lod,
        LodMode::Zero => None,
        LodMode::Implicit | LodMode::Biased | LodMode::Gradients => args.min_lod,
    };
    dwords.extend(lod_or_clamp.map(|it| values.operand(bld, it)));
    (dwords, first_coordinate)
}

fn pack_texel_offsets(bld: &mut Builder, values: &ValueMap, offsets: &[Value]) -> Operand {
    (0..).zip(offsets).fold(Operand::constant(0), |packed, (axis, &offset)| {
        let offset = values.operand(bld, offset);
        let field = bitfield::extend(bld, offset, TEXEL_OFFSET_BITS, false);
        let field = int::binary_imm(bld, Alu::Shl, field, 8 * axis);
        int::binary(bld, Alu::Or, field, packed)
    })
}

/// Rounds an array layer to the nearest, where the hardware would truncate it.
fn round_layer(bld: &mut Builder, layer: Operand) -> Operand {
    match as_u32(layer) {
        Some(bits) => const_f32(f32::from_bits(bits).round_ties_even()),
        None => bld.cse(CseKey::RoundedLayer(layer), |bld| bld.valu(v_rndne_f32, &[layer])),
    }
}
