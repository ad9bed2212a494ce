//! One axis of a filter's footprint, for 32 lanes at a time: its two texels and their weights.

use lanefold_isa::descriptor::AddressMode;
use multiversion::multiversion;

use super::filter::{Filtering, Floats};
use super::operands::texel_offset;
use super::texels::{LevelIndices, Texels};
use crate::format::{ActiveHalf, half_mask, round};
use crate::wave::{HALF_WAVE, HalfWave, hidden_lane_bits};

/// Within so many texels of the origin, a single holds a coordinate and its quotient by a size
/// finely enough to wrap it.
const REACH: f32 = (1 << 20) as f32;

type Coordinates = [i32; HALF_WAVE];

/// The kind of filter that the lanes use.
#[derive(Clone, Copy)]
pub(super) struct Kernel {
    /// The lanes that read two texels along each axis. The others give the first all the weight.
    pub(super) linear: u32,
    /// How far before the position those lanes look for their first texel.
    pub(super) shift: f32,
}

#[derive(Default)]
#[repr(C, align(32))]
pub(super) struct Axis {
    /// The first texel, before wrapping.
    pub(super) starts: Coordinates,
    /// The weight of the second.
    pub(super) weights: Floats,
    /// What each of the two adds to an index.
    pub(super) terms: [HalfWave; 2],
    /// The lanes for which each of them is the border.
    pub(super) borders: [u32; 2],
    /// The lanes for which either lies outside the level.
    pub(super) outside: u32,
    /// The lanes beyond [reach](REACH), whose texels mean nothing.
    pub(super) too_far: u32,
}

/// Finds axis `number` of the footprints. Its terms are inside the level in every lane.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
pub(super) fn find(
    filtering: &Filtering<'_>,
    half: ActiveHalf,
    kernel: Kernel,
    number: usize,
    levels: &LevelIndices<HalfWave>,
    axis: &mut Axis,
) {
    let Filtering { texels, sampler, operands, .. } = filtering;
    let is_simple = half.exec & kernel.linear == u32::MAX
        && operands.offset.is_none()
        && !(sampler.unnormalized || texels.is_compressed());
    match is_simple {
        true => locate::<true>(filtering, half, kernel, number, levels, axis),
        false => locate::<false>(filtering, half, kernel, number, levels, axis),
    }
    if axis.outside != 0 {
        let mode = if filtering.crosses_faces() {
            AddressMode::ClampToEdge
        } else {
            sampler.address_modes[number]
        };
        wrap_terms(texels, mode, number, levels, axis);
    }
}

/// Finds the texels before wrapping. In the `SIMPLE` case all lanes filter an uncompressed image
/// linearly, at normalized coordinates with no offset.
#[inline(always)]
fn locate<const SIMPLE: bool>(
    filtering: &Filtering<'_>,
    half: ActiveHalf,
    kernel: Kernel,
    number: usize,
    levels: &LevelIndices<HalfWave>,
    axis: &mut Axis,
) {
    let Filtering { texels, sampler, operands, wave, .. } = *filtering;
    let (sizes, steps) = (&levels.extent[number], &levels.steps[number]);
    let (position, offsets) = (filtering.position(half, number), half.read(wave, operands.offset));
    let (origin, linear) = (operands.origin(), half.only(kernel.linear));
    let term = |at: u32, step: u32| {
        if SIMPLE { at.wrapping_mul(step) } else { texels.term(number, at, step) }
    };
    let (mut too_far, mut outside, bits) = (0, 0, hidden_lane_bits());
    for lane in 0..HALF_WAVE {
        let (runs, is_linear) = (SIMPLE || half.runs(lane), SIMPLE || linear.runs(lane));
        let scale = if SIMPLE { sizes[lane] as i32 as f32 } else { sampler.scale(sizes[lane]) };
        let at = (f32::from_bits(position[lane]) - origin) * scale
            - if is_linear { kernel.shift } else { 0.0 };
        let is_near = at.abs() < REACH;
        let at = if is_near & runs { at } else { 0.0 };
        let offset = texel_offset(offsets[lane], number);
        let first = round(at.floor()).wrapping_add_signed(if runs & !SIMPLE { offset } else { 0 });
        let second = first.wrapping_add(is_linear.into());
        axis.starts[lane] = first as i32;
        axis.weights[lane] = if is_linear { at - at.floor() } else { 0.0 };
        axis.terms[0][lane] = term(first, steps[lane]);
        axis.terms[1][lane] = term(second, steps[lane]);
        too_far |= bits[lane] & u32::from(!is_near).wrapping_neg();
        outside |= bits[lane] & u32::from(first.max(second) >= sizes[lane]).wrapping_neg();
    }
    (axis.too_far, axis.outside, axis.borders) = (too_far, outside, [0; 2]);
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn wrap_terms(
    texels: &Texels<'_>,
    mode: AddressMode,
    number: usize,
    levels: &LevelIndices<HalfWave>,
    axis: &mut Axis,
) {
    let (sizes, steps) = (&levels.extent[number], &levels.steps[number]);
    for side in 0..2 {
        let mut at = axis.starts;
        update(&mut at, sizes, |at, _| at + side as i32);
        axis.borders[side] = wrap(mode, &mut at, sizes);
        for lane in 0..HALF_WAVE {
            axis.terms[side][lane] = texels.term(number, at[lane] as u32, steps[lane]);
        }
    }
}

/// Moves coordinates into the level, and returns the lanes that take the border instead.
#[inline(always)]
fn wrap(mode: AddressMode, at: &mut Coordinates, sizes: &HalfWave) -> u32 {
    use AddressMode::*;
    let mirror = |at: i32| at ^ at >> 31;
    let remainder =
        |at: i32, size: i32| at - round(((at as f32 + 0.5) / size as f32).floor()) as i32 * size;
    match mode {
        Repeat => update(at, sizes, remainder),
        Mirror => update(at, sizes, |at, size| size - 1 - mirror(remainder(at, 2 * size) - size)),
        MirrorOnceToEdge | MirrorOnceToBorder | MirrorOnceToHalfBorder => {
            update(at, sizes, |at, _| mirror(at));
        }
        _ => {}
    }
    if matches!(mode, Repeat | Mirror) {
        return 0;
    }
    let outside = half_mask(|lane| at[lane] as u32 >= sizes[lane]);
    update(at, sizes, |at, size| at.max(0).min(size - 1));
    if matches!(mode, ClampToEdge | MirrorOnceToEdge) { 0 } else { outside }
}

#[inline(always)]
fn update(at: &mut Coordinates, sizes: &HalfWave, new: impl Fn(i32, i32) -> i32) {
    for lane in 0..HALF_WAVE {
        at[lane] = new(at[lane], sizes[lane] as i32);
    }
}
