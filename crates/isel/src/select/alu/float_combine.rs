//! Combines float operations: into FMA, `v_fma_mix`, `v_dot2`, min3, max3, med3 and packed math.

use lanefold_hir::{Alu, Denormals, FloatControls, Number, Op, Product, Type, Value};
use lanefold_ir::{Alu as Modifiers, Bank, Operand, Select};
use lanefold_isa::Feature;
use lanefold_isa::Opcode::{self, *};
use lanefold_legalize::rules;
use smallvec::SmallVec;

use super::input_modifiers::{FloatSource, FloatSources};
use super::{float, input_modifiers, output_modifiers};
use crate::builder::{Builder, bitfield, const_f32, is_vgpr, packed_math, packed_singles};
use crate::prepass;
use crate::select::product;
use crate::select::values::{ValueMap, reg_class};

/// How many more packed operations must follow one whose sources cost a copy to pack.
const MIN_PACKED_USER_CHAIN: usize = 2;

/// How far back the other half of a packed 32-bit operation may stand.
const SINGLES_REACH: usize = 4;

/// The sources of a multiply-add that equals `sum`, which adds `terms`.
pub(super) fn mul_add(
    bld: &mut Builder,
    values: &ValueMap,
    floats: &FloatControls,
    sum: Value,
    terms: &[FloatSource],
) -> Option<FloatSources> {
    let is_full_rate = values.ty(sum) != Type::B32
        || float::mad_or_fma(bld.isa(), floats) == v_mad_f32
        || bld.has(Feature::FastFma);
    let is_product = |&index: &usize| {
        let term = terms[index];
        is_vgpr(term.operand) && term.value.is_some_and(|it| is_contractible_mul(values, it))
    };
    let uses = |&index: &usize| terms[index].value.map(|product| values.use_count(product));
    let index = [1, 0].into_iter().filter(is_product).min_by_key(uses).filter(|_| is_full_rate)?;
    let [a, b] =
        values.args_array(terms[index].value?).map(|it| input_modifiers::fold(bld, values, it));
    let a = if terms[index].neg { a.negated() } else { a };
    Some(FloatSources::from_buf([a, b, terms[1 - index]]))
}

/// Whether `value` is a product that only additions use, each of which may contract it into an FMA.
pub(super) fn is_contractible_mul(values: &ValueMap, value: Value) -> bool {
    values.match_alu::<2>(value, Alu::FMul).is_some()
        && !values.annotation(value).has_non_add_use
        && !values.body()[value].exact
}

/// Packs a 16-bit `value` and the one before it into one register, if enough of their users can
/// then be packed too. Returns the half that `value` then is.
pub(super) fn pack_with_previous(
    bld: &mut Builder,
    values: &mut ValueMap,
    value: Value,
    result: Operand,
) -> Option<Operand> {
    let previous =
        Value::new(value.index().checked_sub(1).filter(|_| values.ty(value) == Type::B16)?);
    let [mut low, mut high] = [previous, value];
    for _ in 0..MIN_PACKED_USER_CHAIN {
        let users = [values.annotation(low).first_user?, values.annotation(high).first_user?];
        let is_dependent = users[0] == high || users[0] == users[1];
        [low, high] = users;
        if is_dependent
            || values.op(low) != values.op(high)
            || !prepass::has_packed_form(values.op(low))
            || users.iter().any(|&user| values.get(user).is_some())
        {
            return None;
        }
    }
    let packed = packed_math::pack_last_two(bld, [values.get(previous)?, result])?;
    values.define(bld, previous, packed);
    Some(bitfield::extract(bld, packed, 16, 16, false))
}

/// Packs a 32-bit `value` with an earlier one that nothing has used yet. Returns its new operand.
#[inline]
pub(super) fn pack_singles(
    bld: &mut Builder,
    values: &mut ValueMap,
    value: Value,
    result: Operand,
) -> Option<Operand> {
    if !bld.has(Feature::PackedSingles) {
        return None;
    }
    (value.index().saturating_sub(SINGLES_REACH)..value.index()).map(Value::new).find_map(
        |earlier| {
            let is_unused = values.annotation(earlier).first_user.is_some_and(|user| user > value);
            let other = values
                .get(earlier)
                .filter(|_| is_unused && values.op(earlier) == values.op(value))?;
            let [low, high] = packed_singles::pack(bld, [other, result])?;
            values.define(bld, earlier, low);
            Some(high)
        },
    )
}

/// Does a 32-bit sum or product with `v_fma_mix`, if that saves a conversion from or to 16 bits.
pub(super) fn fma_mix(
    bld: &mut Builder,
    values: &mut ValueMap,
    floats: &FloatControls,
    value: Value,
    op: Alu,
    sources: &mut FloatSources,
) -> Option<Operand> {
    let is_possible = matches!(op, Alu::FAdd | Alu::FMul | Alu::FFma)
        && values.ty(value) == Type::B32
        && !float::preserves_denormals32(floats);
    // `v_mad_mix` rounds twice, and flushes denormal halves.
    let may_mad = || floats.half.denormals == Denormals::Flush && !values.body()[value].exact;
    let [mix, mix_to_half] = match is_possible {
        true if bld.isa().has(v_fma_mix_f32) => [v_fma_mix_f32, v_fma_mixlo_f16],
        true if may_mad() && bld.isa().has(v_mad_mix_f32) => [v_mad_mix_f32, v_mad_mixlo_f16],
        _ => return None,
    };
    let f16_source = |source: &FloatSource| {
        let converted = source.value.filter(|&it| !values.annotation(it).has_non_fma_use)?;
        let [half] = values.match_alu(converted, Alu::FConvert)?;
        (values.ty(half) == Type::B16).then_some(half)
    };
    let f16_user = values.only_user(value, Alu::FConvert).filter(|&user| {
        values.ty(user) == Type::B16 && !values.body()[value].exact && !values.body()[user].exact
    });
    if f16_user.is_none() && sources.iter().all(|source| f16_source(source).is_none()) {
        return None;
    }
    match op {
        Alu::FAdd => sources.insert(0, const_f32(1.0).into()),
        Alu::FMul => sources.push(FloatSource::from(const_f32(0.0)).negated()),
        _ => {}
    }
    let f16_sources: SmallVec<[_; 3]> = sources.iter().map(f16_source).collect();
    let mut modifiers = Modifiers::default();
    for (index, half) in f16_sources.into_iter().enumerate() {
        let Some(half) = half else {
            // The instruction's own constants have 16 bits, so a wider one needs a register.
            let operand = &mut sources[index].operand;
            if let Some(bits) = operand.bits() {
                let half = exact_f16(bits as u32);
                *operand = half.map_or_else(|| bld.as_sgpr(*operand), Operand::constant);
                modifiers.op_sel_hi |= u8::from(half.is_some()) << index;
            }
            continue;
        };
        let operand = values.operand(bld, half);
        let high = bld.as_extract(operand).filter(|extract| extract.select == Select::Word1);
        sources[index].operand = high.map_or(operand, |extract| extract.source);
        modifiers.op_sel |= u8::from(high.is_some()) << index;
        modifiers.op_sel_hi |= 1 << index;
    }
    if f16_user.is_none()
        && let Some(dot) = dot2(bld, values, floats, value, sources, modifiers)
    {
        return Some(dot);
    }
    Some(match f16_user {
        None => {
            output_modifiers::fold_and_emit(bld, values, floats, value, mix, sources, modifiers)
        }
        Some(user) => {
            let class = reg_class(Type::B16, Bank::Vector);
            let result = input_modifiers::valu_with(bld, mix_to_half, class, sources, modifiers);
            values.set(user, result);
            result
        }
    })
}

/// Merges a `v_fma_mix` with the one that it adds to, if that multiplies the other halves of the
/// same two registers.
fn dot2(
    bld: &mut Builder,
    values: &ValueMap,
    floats: &FloatControls,
    value: Value,
    sources: &[FloatSource],
    modifiers: Modifiers,
) -> Option<Operand> {
    const FACTORS: u8 = 0b011;
    let is_loose = |it: Value| !values.body()[it].exact;
    let is_plain = |it: &FloatSource| !it.neg && !it.abs;
    let inner = sources[2]
        .value
        .filter(|&it| values.use_count(it) == 1 && is_loose(it) && is_loose(value))?;
    let is_possible = bld.isa().has(v_dot2_f32_f16)
        && *floats == FloatControls::default()
        && sources.iter().all(is_plain)
        && modifiers.op_sel_hi == FACTORS
        && values.can_fold(inner);
    let first =
        bld.defining_inst(sources[2].operand).filter(|it| is_possible && it.is(v_fma_mix_f32))?;
    let (own, &[a, b, addend]) = (first.detail().alu()?, first.operands()) else { return None };
    let other_halves = Modifiers::default().op_sel(modifiers.op_sel ^ FACTORS).op_sel_hi(FACTORS);
    // A lone product adds a negative zero of 16 bits.
    let is_product = own == other_halves.op_sel_hi(0b111).neg(0b100) && addend.bits() == Some(0);
    let is_match = (own == other_halves || is_product)
        && matches!(modifiers.op_sel, 0 | FACTORS)
        && [a, b] == [sources[0].operand, sources[1].operand]
        && [a, b].iter().all(|it| it.value().is_some())
        && addend.bits().is_none_or(|bits| bits == 0);
    is_match.then(|| {
        product::dot(bld, [a, b, addend], Product::new(Number::F16, Number::F16, Number::F32))
    })
}

/// Combines a minimum or maximum with one that feeds it, and replaces `sources` with all three.
pub(super) fn min_max(
    bld: &mut Builder,
    values: &ValueMap,
    floats: &FloatControls,
    value: Value,
    op: Alu,
    sources: &mut FloatSources,
) -> Option<Opcode> {
    let ty = values.ty(value);
    let (index, inner, inner_op) = [0, 1].into_iter().find_map(|index| {
        let FloatSource { neg: false, abs: false, value: Some(inner), .. } = sources[index] else {
            return None;
        };
        let Op::Alu(inner_op @ (Alu::FMin | Alu::FMax)) = values.op(inner) else { return None };
        let can_fold =
            values.use_count(inner) == 1 && values.can_fold(inner) && !values.is_scalar(inner);
        (can_fold && ty != Type::B64).then_some((index, inner, inner_op))
    })?;
    let [a, b] = values.args_array(inner).map(|arg| input_modifiers::fold(bld, values, arg));
    let c = sources[1 - index];
    // A float's bits, read as sign and magnitude, order it as its value does.
    let sort_key = |source: FloatSource| {
        let bits = values.constant(source.value?)?;
        let magnitude = (bits & !ty.sign_bit()) as i64;
        Some(if bits & ty.sign_bit() == 0 { magnitude } else { -magnitude })
    };
    let ordered =
        |low, high| sort_key(low).zip(sort_key(high)).is_some_and(|(low, high)| low <= high);
    let [half, single] = match (inner_op, op) {
        (Alu::FMin, Alu::FMin) => [v_min3_f16, v_min3_f32],
        (Alu::FMax, Alu::FMax) => [v_max3_f16, v_max3_f32],
        (Alu::FMax, _) if ordered(b, c) => [v_med3_f16, v_med3_f32],
        (Alu::FMin, _) if ordered(c, b) && float::allows_fast_math(values, floats, value) => {
            [v_med3_f16, v_med3_f32]
        }
        (Alu::FMax, _) => [v_maxmin_f16, v_maxmin_f32],
        _ => [v_minmax_f16, v_minmax_f32],
    };
    let (isa, opcode) = (bld.isa(), if ty == Type::B16 { half } else { single });
    (isa.has(opcode) && rules::fits_vop3(isa, opcode, &[a, b, c].map(|it| it.operand))).then(|| {
        *sources = FloatSources::from_buf([a, b, c]);
        opcode
    })
}

/// The 16-bit float that equals a 32-bit one, if it is zero or normal.
fn exact_f16(single: u32) -> Option<u32> {
    const DROPPED_BITS: u32 = 13;
    const BIAS_CHANGE: u32 = (127 - 15) << 10;
    const NORMAL: std::ops::Range<u32> = 0x0400..0x7c00;
    let (sign, magnitude) = (single >> 31 << 15, single << 1 >> 1);
    let half = (magnitude >> DROPPED_BITS).wrapping_sub(BIAS_CHANGE);
    match magnitude {
        0 => Some(sign),
        _ if magnitude.trailing_zeros() >= DROPPED_BITS && NORMAL.contains(&half) => {
            Some(sign | half)
        }
        _ => None,
    }
}
