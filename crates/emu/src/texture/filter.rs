//! Samples and gathers for 32 lanes at a time, bit for bit as [`sample`](super::sample) defines them.
//!
//! The steps are loops over lanes: choose the levels, find the [footprint](super::footprint), fetch
//! the packed texel of each corner, and then for each channel decode, compare and reduce the corners.

use lanefold_isa::descriptor::{Filter, NumberFormat, Reduction};
use multiversion::multiversion;

use super::cube::{self, FACES};
use super::footprint::{Footprint, Kernel, MAX_CORNERS, Points};
use super::operands::{CUBE_LAYER_STEP, Operands};
use super::sample::Gather;
use super::sampler::{Sampler, reduce};
use super::texels::Texels;
use crate::format::{ActiveHalf, BlockCache, TexelLanes, half_mask, round};
use crate::wave::{HALF_WAVE, HalfWave, SetBits, Wave, lane_bit};

pub(super) type Floats = [f32; HALF_WAVE];

/// A sampler, applied to an image and to the operands in a wave.
pub(super) struct Filtering<'a> {
    pub(super) sampler: &'a Sampler,
    pub(super) texels: Texels<'a>,
    pub(super) operands: &'a Operands,
    pub(super) wave: &'a Wave,
}

/// The arrays that the steps hand on, kept so that no instruction has to clear them.
#[derive(Default)]
#[repr(C, align(64))]
pub(super) struct Workspace {
    packed: [TexelLanes<HALF_WAVE>; MAX_CORNERS],
    /// One channel of each corner.
    values: [HalfWave; MAX_CORNERS],
    points: Points,
    footprint: Footprint,
    pub(super) blocks: BlockCache,
}

/// The levels that the lanes read.
#[derive(Default)]
struct Levels {
    numbers: HalfWave,
    /// The weight of the level after each.
    weights: Floats,
    /// The lanes whose filter within a level is linear.
    linear: u32,
}

/// Samples some `channels`, and returns the lanes that are left to the plain definition.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
pub(super) fn sample(
    filtering: &Filtering<'_>,
    half: ActiveHalf,
    channels: u8,
    workspace: &mut Workspace,
    results: &mut TexelLanes<HALF_WAVE>,
) -> ActiveHalf {
    let mut left = filtering.read_points(half, &mut workspace.points);
    let mut levels = filtering.levels(half);
    let (reduction, kernel) =
        (filtering.sampler.reduction, Kernel { linear: levels.linear, shift: 0.5 });
    let blending = half.only(half_mask(|lane| levels.weights[lane] != 0.0));
    for (is_second, half) in [(false, half), (true, blending)] {
        if half.exec == 0 {
            break;
        }
        left |= half.exec & filtering.fetch(half, &levels.numbers, kernel, workspace);
        for channel in SetBits(channels.into()) {
            filtering.decode(half, channel, workspace);
            let Workspace { values, footprint, .. } = workspace;
            for axis in (0..footprint.corners.ilog2() as usize).rev() {
                let (near, far) = values.split_at_mut(1 << axis);
                for (near, far) in near.iter_mut().zip(far) {
                    reduce_lanes(reduction, near, far, &footprint.weights[axis]);
                }
            }
            match is_second {
                false => results[channel] = values[0],
                true => reduce_lanes(reduction, &mut results[channel], &values[0], &levels.weights),
            }
        }
        levels.numbers.iter_mut().for_each(|number| *number += 1);
    }
    half.only(left)
}

/// Gathers along two axes, and returns the lanes that are left to the plain definition.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
pub(super) fn gather(
    filtering: &Filtering<'_>,
    half: ActiveHalf,
    gather: Gather,
    workspace: &mut Workspace,
    results: &mut TexelLanes<HALF_WAVE>,
) -> ActiveHalf {
    let mut left = filtering.read_points(half, &mut workspace.points);
    let levels =
        if filtering.operands.level_zero { [0; HALF_WAVE] } else { filtering.levels(half).numbers };
    left |=
        filtering.fetch(half, &levels, Kernel { linear: u32::MAX, shift: gather.shift }, workspace);
    filtering.decode(half, gather.channel, workspace);
    for (result, corner) in results.iter_mut().zip(Gather::CORNERS) {
        *result = workspace.values[corner];
    }
    half.only(left)
}

impl<'a> Filtering<'a> {
    /// There is none for a cube that lacks a face, or whose faces are not square.
    pub(super) fn new(
        sampler: &'a Sampler,
        texels: Texels<'a>,
        operands: &'a Operands,
        wave: &'a Wave,
    ) -> Option<Self> {
        let image = texels.image;
        let [width, height, layers] = image.levels[0].extent;
        let has_layers = layers == image.nearest_level(u32::MAX).extent[2];
        let is_whole = !operands.is_cube() || width == height && layers >= FACES;
        (is_whole && (has_layers || operands.axes() == 3)).then_some(Self {
            sampler,
            texels,
            operands,
            wave,
        })
    }

    /// Reads the coordinates, and returns the lanes whose cube is too far to be counted here.
    #[inline(always)]
    fn read_points(&self, half: ActiveHalf, points: &mut Points) -> u32 {
        const FAR: f32 = (1 << 19) as f32;
        let (operands, layers) = (self.operands, self.texels.image.levels[0].extent[2]);
        let origin = if operands.is_cube() { 1.0 } else { 0.0 };
        for (position, &register) in
            points.position.iter_mut().zip(&operands.coordinates).take(operands.axes())
        {
            for (at, &word) in position.iter_mut().zip(half.read(self.wave, register)) {
                *at = f32::from_bits(word) - origin;
            }
        }
        if operands.axes() == 3 || operands.coordinates[2].is_none() {
            points.layer = [0; HALF_WAVE];
            return 0;
        }
        let third = half.read(self.wave, operands.coordinates[2]);
        for (layer, &word) in points.layer.iter_mut().zip(third) {
            let number = round(f32::from_bits(word).max(0.0).min(FAR).floor());
            let face = (number % CUBE_LAYER_STEP).min(FACES - 1);
            let in_cube = cube::first_face(number / CUBE_LAYER_STEP, layers) + face;
            *layer = if operands.is_cube() { in_cube } else { number.min(layers - 1) };
        }
        if operands.is_cube() { half_mask(|lane| third[lane] >= FAR.to_bits()) } else { 0 }
    }

    #[inline(always)]
    fn levels(&self, half: ActiveHalf) -> Levels {
        let (sampler, image, mut levels) = (self.sampler, self.texels.image, Levels::default());
        if image.levels.len() == 1 && sampler.magnify == sampler.minify {
            // The level of detail decides nothing.
            levels.linear = if sampler.magnify == Filter::Linear { u32::MAX } else { 0 };
            return levels;
        }
        let lods = self.base_lods(half);
        let (biases, limits) =
            (half.read(self.wave, self.operands.bias), half.read(self.wave, self.operands.clamp));
        for lane in 0..HALF_WAVE {
            let lod = sampler.biased(lods[lane], f32::from_bits(biases[lane]));
            let lod = sampler.clamped(lod, f32::from_bits(limits[lane]));
            let level = sampler.level(image, lod);
            levels.numbers[lane] = round(level.floor());
            levels.weights[lane] = level - level.floor();
            levels.linear |= if sampler.is_linear(lod) { lane_bit(lane) } else { 0 };
        }
        levels
    }

    /// The levels of detail before any bias or clamp. An implicit one is found once for each quad.
    #[inline(always)]
    fn base_lods(&self, half: ActiveHalf) -> Floats {
        let (operands, mut lods) = (self.operands, [0.0; HALF_WAVE]);
        let lod = |gradients| self.sampler.lod_of_gradients(self.texels.image, gradients);
        if operands.level.is_some() || operands.level_zero {
            for (lod, &word) in lods.iter_mut().zip(half.read(self.wave, operands.level)) {
                *lod = f32::from_bits(word);
            }
        } else if operands.has_gradients() {
            for lane in half.active_lanes() {
                lods[lane] = lod(operands.gradients(self.wave, half.in_wave(lane)));
            }
        } else {
            for (quad, lods) in lods.as_chunks_mut::<4>().0.iter_mut().enumerate() {
                if half.only(0b1111 << (4 * quad)).exec != 0 {
                    *lods = [lod(operands.quad_gradients(self.wave, half.in_wave(4 * quad))); 4];
                }
            }
        }
        lods
    }

    /// Fetches the corners in these levels, and returns the lanes whose corners mean nothing.
    #[inline(always)]
    fn fetch(
        &self,
        half: ActiveHalf,
        levels: &HalfWave,
        kernel: Kernel,
        workspace: &mut Workspace,
    ) -> u32 {
        let Workspace { packed, points, footprint, blocks, .. } = workspace;
        let left = footprint.find(self, half, points, levels, kernel);
        for (packed, indices) in packed.iter_mut().zip(&footprint.indices).take(footprint.corners) {
            self.texels.fetch(half, indices, blocks, packed);
        }
        left
    }

    /// Finds one channel of each corner, after any comparison.
    #[inline(always)]
    fn decode(&self, half: ActiveHalf, channel: usize, workspace: &mut Workspace) {
        let (codec, Workspace { packed, values, footprint, .. }) =
            (&self.texels.image.codec, workspace);
        for (corner, values) in values.iter_mut().enumerate().take(footprint.corners) {
            codec.decode_channel(&packed[corner], channel, values);
            if !codec.has(channel) {
                continue;
            }
            for lane in half.only(footprint.borders[corner]).active_lanes() {
                values[lane] = self.sampler.border[channel];
            }
            if self.operands.compare.is_some() {
                self.compare(half.read(self.wave, self.operands.compare), values);
            }
        }
    }

    #[inline(always)]
    fn compare(&self, references: &HalfWave, depths: &mut HalfWave) {
        let result = |new, stored| f32::from(self.sampler.compare.holds(new, stored)).to_bits();
        let (less, equal, greater) = (result(0.0, 1.0), result(0.0, 0.0), result(1.0, 0.0));
        let unordered = result(f32::NAN, 0.0);
        let is_fraction = self.texels.image.codec.number == NumberFormat::Unorm;
        for (depth, &reference) in depths.iter_mut().zip(references) {
            let (new, stored) = (f32::from_bits(reference), f32::from_bits(*depth));
            let new = if is_fraction { new.clamp(0.0, 1.0) } else { new };
            let unless_less = if new == stored {
                equal
            } else if new > stored {
                greater
            } else {
                unordered
            };
            *depth = if new < stored { less } else { unless_less };
        }
    }
}

#[inline(always)]
fn reduce_lanes(reduction: Reduction, near: &mut HalfWave, far: &HalfWave, weights: &Floats) {
    /// Each reduction gets a loop of its own.
    #[inline(always)]
    fn each(reduction: Reduction, near: &mut HalfWave, far: &HalfWave, weights: &Floats) {
        for lane in 0..HALF_WAVE {
            near[lane] = reduce(reduction, near[lane], far[lane], weights[lane]);
        }
    }
    match reduction {
        Reduction::Min => each(Reduction::Min, near, far, weights),
        Reduction::Max => each(Reduction::Max, near, far, weights),
        _ => each(Reduction::WeightedAverage, near, far, weights),
    }
}
