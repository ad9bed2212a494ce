//! Fast-math reassociation of sums and products, which Vulkan allows unless the shader says not to.

use smallvec::SmallVec;

use super::group_first;
use super::select::merge_zeroing_selects;
use crate::builder::simplify::precise_constant;
use crate::builder::{AluBuilder, Rewriter};
use crate::ir::Alu::*;
use crate::ir::{Type, Value};

/// The most products of one sum that are reassociated.
const CHAIN_LIMIT: usize = 8;
/// How deep into a product to look for a constant.
const SCALE_DEPTH: u32 = 4;

/// The terms of a sum, last first, each with whether it is subtracted.
type Terms = SmallVec<[(Value, bool); CHAIN_LIMIT]>;

pub(super) fn reassociate_fmul(cx: &mut Rewriter<'_>, inner: Value, z: Value) -> Option<Value> {
    if let Some(factor) = cx.float_constant(z) {
        return scaled(cx, inner, factor, SCALE_DEPTH)
            .or_else(|| group_shared_factors(cx, inner, z));
    }
    if let Some([x, constant]) = cx.match_one_use(inner, FMul)
        && let Some(factor) = cx.float_constant(constant)
        && let Some(z) = scaled(cx, z, factor, SCALE_DEPTH)
    {
        return Some(cx.binary(FMul, x, z));
    }
    merge_zeroing_selects(cx, inner, z).or_else(|| group_shared_factors(cx, inner, z))
}

/// `value` times `factor`, if the factor folds into the constants in it.
fn scaled(cx: &mut Rewriter<'_>, value: Value, factor: f64, depth: u32) -> Option<Value> {
    if let Some(constant) = cx.float_constant(value) {
        return precise_constant(cx, Type::B32, constant * factor);
    }
    let (op, depth) = (cx.defining_op(value)?, depth.checked_sub(1)?);
    if let FNeg | FRcp = op {
        let [x] = cx.match_one_use(value, op)?;
        let x = scaled(cx, x, if op == FNeg { factor } else { factor.recip() }, depth)?;
        return Some(cx.unary(op, x));
    }
    let [a, b] = cx.match_one_use(value, op)?;
    let [a, b] = match op {
        FMul => match scaled(cx, b, factor, depth) {
            Some(b) => [a, b],
            None => [scaled(cx, a, factor, depth)?, b],
        },
        // Terms that cancel must still do so, which only a power of two promises.
        FAdd | FSub if is_power_of_two(factor) => {
            [scaled(cx, a, factor, depth)?, scaled(cx, b, factor, depth)?]
        }
        _ => return None,
    };
    Some(cx.binary(op, a, b))
}

/// Multiplies first the two factors that other products have too, as when a vector is scaled twice.
fn group_shared_factors(cx: &mut Rewriter<'_>, inner: Value, z: Value) -> Option<Value> {
    let [x, y] = cx.match_one_use(inner, FMul)?;
    let (own, shared) = if cx.has_one_use(x) { (x, y) } else { (y, x) };
    let is_profitable = cx.has_one_use(own) && !cx.has_one_use(shared) && !cx.has_one_use(z);
    (is_profitable && cx.constant_bits(shared).and(cx.constant_bits(z)).is_none())
        .then(|| group_first(cx, FMul, [shared, z], own))
}

/// Starts a sum of products with the `term` that is added to it, so that each product is fused.
///
/// `(a * b + c * d) + e` takes three instructions, and `(e + a * b) + c * d` two.
pub(super) fn form_fma_chain(
    cx: &mut Rewriter<'_>,
    sum: Value,
    negates_sum: bool,
    term: Value,
    negates_term: bool,
) -> Option<Value> {
    if is_product(cx, term) {
        return None;
    }
    let products = products(cx, sum, negates_sum)?;
    let start = if negates_term { cx.unary(FNeg, term) } else { term };
    Some(products.into_iter().rev().fold(start, |total, (product, is_negated)| {
        cx.binary(if is_negated { FSub } else { FAdd }, total, product)
    }))
}

/// The terms of `sum`, if there are several and all are products.
fn products(cx: &Rewriter<'_>, mut sum: Value, mut is_negated: bool) -> Option<Terms> {
    let mut terms = Terms::new();
    while !is_product(cx, sum) && terms.len() < CHAIN_LIMIT {
        let op = cx.defining_op(sum).filter(|op| matches!(op, FAdd | FSub))?;
        let [a, b] = cx.match_one_use(sum, op)?;
        let (a, b) = ((a, is_negated), (b, is_negated != (op == FSub)));
        let (rest, product) = if is_product(cx, b.0) { (a, b) } else { (b, a) };
        terms.push(is_product(cx, product.0).then_some(product)?);
        (sum, is_negated) = rest;
    }
    terms.push((sum, is_negated));
    (terms.len() > 1 && cx.match_one_use::<2>(sum, FMul).is_some()).then_some(terms)
}

fn is_product(cx: &Rewriter<'_>, value: Value) -> bool {
    cx.match_inexact::<2>(value, FMul).is_some()
}

fn is_power_of_two(value: f64) -> bool {
    value.is_normal() && value.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - 1
}
