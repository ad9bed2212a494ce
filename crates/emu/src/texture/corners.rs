//! What a filter makes of the texels at its corners, for 32 lanes at a time.

use lanefold_isa::descriptor::{NumberFormat, Reduction};
use multiversion::multiversion;

use super::filter::{Filtering, Floats};
use super::footprint::{Footprint, MAX_CORNERS};
use super::sampler::reduce;
use crate::format::{ActiveHalf, TexelLanes, fraction_of_byte};
use crate::wave::{HALF_WAVE, HalfWave, SetBits};

pub(super) type Corners<T> = [T; MAX_CORNERS];

/// Decodes, compares and reduces the corners, for some `channels`. `values` is room to work in.
#[inline]
pub(super) fn filter(
    filtering: &Filtering<'_>,
    half: ActiveHalf,
    footprint: &Footprint,
    packed: &Corners<TexelLanes<HALF_WAVE>>,
    channels: u8,
    values: &mut Corners<HalfWave>,
    results: &mut TexelLanes<HALF_WAVE>,
) {
    let reduction = filtering.sampler.reduction;
    let is_bilinear = footprint.corners == 4
        && footprint.borders[..4] == [0; 4]
        && reduction == Reduction::WeightedAverage
        && filtering.operands.compare.is_none();
    for channel in SetBits(channels.into()) {
        match filtering.texels.image.codec.unorm_byte(channel).filter(|_| is_bilinear) {
            Some(shift) => bilinear_bytes(footprint, packed, shift, &mut results[channel]),
            None => {
                decode(filtering, half, footprint, packed, channel, values);
                reduce_corners(reduction, footprint, values, &mut results[channel]);
            }
        }
    }
}

/// The commonest case, in one loop.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn bilinear_bytes(
    footprint: &Footprint,
    packed: &Corners<TexelLanes<HALF_WAVE>>,
    shift: u32,
    results: &mut HalfWave,
) {
    let (x, y) = (&footprint.axes[0].weights, &footprint.axes[1].weights);
    // These values are finite, so a weight of zero needs no care.
    let mix = |near: f32, far: f32, weight: f32| near + (far - near) * weight;
    for lane in 0..HALF_WAVE {
        let corner = |corner: usize| fraction_of_byte(packed[corner][0][lane] >> shift);
        let (left, right) =
            (mix(corner(0), corner(2), y[lane]), mix(corner(1), corner(3), y[lane]));
        results[lane] = mix(left, right, x[lane]).to_bits();
    }
}

/// Finds one channel of each corner, after any comparison.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
pub(super) fn decode(
    filtering: &Filtering<'_>,
    half: ActiveHalf,
    footprint: &Footprint,
    packed: &Corners<TexelLanes<HALF_WAVE>>,
    channel: usize,
    values: &mut Corners<HalfWave>,
) {
    let (codec, values) = (&filtering.texels.image.codec, &mut values[..footprint.corners]);
    codec.decode_channel_of_each(packed, channel, values);
    if !codec.has(channel) {
        return;
    }
    for (values, &border) in values.iter_mut().zip(&footprint.borders) {
        half.only(border)
            .active_lanes()
            .for_each(|lane| values[lane] = filtering.sampler.border[channel]);
    }
    if let register @ Some(_) = filtering.operands.compare {
        compare(filtering, half.read(filtering.wave, register), values);
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn compare(filtering: &Filtering<'_>, references: &HalfWave, corners: &mut [HalfWave]) {
    let result = |new, stored| f32::from(filtering.sampler.compare.holds(new, stored)).to_bits();
    let (less, equal, greater) = (result(0.0, 1.0), result(0.0, 0.0), result(1.0, 0.0));
    let unordered = result(f32::NAN, 0.0);
    let is_fraction = filtering.texels.image.codec.number == NumberFormat::Unorm;
    let (least, most) = if is_fraction { (0.0, 1.0) } else { (f32::NEG_INFINITY, f32::INFINITY) };
    for depths in corners {
        for lane in 0..HALF_WAVE {
            let new = f32::from_bits(references[lane]).clamp(least, most);
            let stored = f32::from_bits(depths[lane]);
            let unequal = if new < stored { less } else { greater };
            let ordered = if new == stored { equal } else { unequal };
            depths[lane] = if new.is_nan() | stored.is_nan() { unordered } else { ordered };
        }
    }
}

/// Reduces the corners along Z, then Y, then X.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn reduce_corners(
    reduction: Reduction,
    footprint: &Footprint,
    values: &Corners<HalfWave>,
    results: &mut HalfWave,
) {
    let [x, y, z] = footprint.axes.each_ref().map(|axis| &axis.weights);
    with_reduction(
        reduction,
        #[inline(always)]
        |reduction| {
            let corner = |corner: usize, lane: usize| values[corner][lane];
            let line = |weights: &Floats, lane: usize, near, far| {
                reduce(reduction, near, far, weights[lane])
            };
            let square = |lane, [a, b, c, d]: [u32; 4]| {
                line(x, lane, line(y, lane, a, c), line(y, lane, b, d))
            };
            let column = |at, lane| line(z, lane, corner(at, lane), corner(at + 4, lane));
            match footprint.corners {
                1 => *results = values[0],
                2 => fill(
                    results,
                    #[inline(always)]
                    |it| line(x, it, corner(0, it), corner(1, it)),
                ),
                4 => fill(
                    results,
                    #[inline(always)]
                    |it| square(it, [corner(0, it), corner(1, it), corner(2, it), corner(3, it)]),
                ),
                _ => fill(
                    results,
                    #[inline(always)]
                    |it| square(it, [column(0, it), column(1, it), column(2, it), column(3, it)]),
                ),
            }
        },
    );
}

/// Reduces the values of two levels.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
pub(super) fn blend_levels(
    reduction: Reduction,
    [near, far]: &[TexelLanes<HALF_WAVE>; 2],
    weights: &Floats,
    channels: u8,
    results: &mut TexelLanes<HALF_WAVE>,
) {
    with_reduction(
        reduction,
        #[inline(always)]
        |reduction| {
            for channel in SetBits(channels.into()) {
                let (near, far) = (&near[channel], &far[channel]);
                fill(&mut results[channel], |lane| {
                    reduce(reduction, near[lane], far[lane], weights[lane])
                });
            }
        },
    );
}

/// Calls `run` with the reduction as a constant, so that each gets loops of its own.
#[inline(always)]
fn with_reduction(reduction: Reduction, run: impl FnOnce(Reduction)) {
    match reduction {
        Reduction::Min => run(Reduction::Min),
        Reduction::Max => run(Reduction::Max),
        _ => run(Reduction::WeightedAverage),
    }
}

#[inline(always)]
fn fill(results: &mut HalfWave, value: impl Fn(usize) -> u32) {
    for (lane, result) in results.iter_mut().enumerate() {
        *result = value(lane);
    }
}
