//! Samples and gathers for 32 lanes at a time, bit for bit as [`sample`](super::sample) defines them.
//!
//! The steps are loops over lanes: choose the layers and levels, find the
//! [footprint](super::footprint), fetch its packed texels, and then for each channel decode, compare
//! and reduce the [`corners`]. Each step is a function of its own, so that the host's compiler knows
//! that its arrays do not overlap.

use lanefold_isa::descriptor::Filter;
use multiversion::multiversion;

use super::anisotropy::Probe;
use super::axis::Kernel;
use super::corners::{self, Corners};
use super::cube::{self, FACES};
use super::footprint::Footprint;
use super::operands::{CUBE_LAYER_STEP, Operands};
use super::sample::Gather;
use super::sampler::{Sampler, lod_of_span};
use super::texels::Texels;
use crate::format::{ActiveHalf, BlockCache, TexelLanes, at_least, half_mask, round};
use crate::wave::{HALF_WAVE, HalfWave, Wave, lane_bit};

pub(super) type Floats = [f32; HALF_WAVE];

/// A sampler, applied to an image and to the operands in a wave.
#[derive(Clone, Copy)]
pub(super) struct Filtering<'a> {
    pub(super) sampler: &'a Sampler,
    pub(super) texels: Texels<'a>,
    pub(super) operands: &'a Operands,
    pub(super) wave: &'a Wave,
    /// What stands for the operands' position and level of detail, in an anisotropic filter.
    pub(super) probe: Option<&'a Probe>,
}

/// The arrays that the steps hand on, kept so that no instruction has to clear them.
#[derive(Default)]
#[repr(C, align(64))]
pub(super) struct Workspace {
    packed: Corners<TexelLanes<HALF_WAVE>>,
    /// One channel of each corner.
    values: Corners<HalfWave>,
    /// The results of two levels.
    filtered: [TexelLanes<HALF_WAVE>; 2],
    layers: HalfWave,
    levels: Levels,
    footprint: Footprint,
    pub(super) blocks: BlockCache,
}

/// The levels that the lanes read.
#[derive(Default)]
#[repr(C)]
struct Levels {
    numbers: HalfWave,
    /// The weight of the level after each, in the lanes that are `blending`.
    weights: Floats,
    blending: u32,
    /// The lanes whose filter within a level is linear.
    linear: u32,
}

impl<'a> Filtering<'a> {
    /// There is none for an instruction that takes the slices of a 3D image for layers, or for a cube
    /// that lacks a face or whose faces are not square.
    #[inline]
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
            probe: None,
        })
    }

    #[inline(always)]
    pub(super) fn crosses_faces(&self) -> bool {
        self.operands.is_cube() && self.sampler.has_seamless_cubes
    }

    #[inline(always)]
    pub(super) fn position(&self, half: ActiveHalf, axis: usize) -> &'a HalfWave {
        match self.probe {
            Some(probe) => &probe.position[axis],
            None => half.read(self.wave, self.operands.coordinates[axis]),
        }
    }

    /// Samples some `channels`, and returns the lanes that are left to the plain definition.
    pub(super) fn sample(
        &self,
        half: ActiveHalf,
        channels: u8,
        workspace: &mut Workspace,
        results: &mut TexelLanes<HALF_WAVE>,
    ) -> ActiveHalf {
        let mut left = choose_layers(self, half, &mut workspace.layers);
        choose_levels(self, half, &mut workspace.levels);
        let kernel = Kernel { linear: workspace.levels.linear, shift: 0.5 };
        left |= fetch(self, half, kernel, workspace);
        let Workspace { footprint, packed, values, levels, .. } = workspace;
        corners::filter(self, half, footprint, packed, channels, values, results);
        let blending = half.only(levels.blending);
        if blending.exec != 0 {
            levels.numbers.iter_mut().for_each(|number| *number += 1);
            left |= blending.exec & fetch(self, blending, kernel, workspace);
            let Workspace { footprint, packed, values, filtered, levels, .. } = workspace;
            filtered[0] = *results;
            corners::filter(self, blending, footprint, packed, channels, values, &mut filtered[1]);
            corners::blend_levels(
                self.sampler.reduction,
                filtered,
                &levels.weights,
                channels,
                results,
            );
        }
        half.only(left)
    }

    /// Gathers along two axes, and returns the lanes that are left to the plain definition.
    pub(super) fn gather(
        &self,
        half: ActiveHalf,
        gather: Gather,
        workspace: &mut Workspace,
        results: &mut TexelLanes<HALF_WAVE>,
    ) -> ActiveHalf {
        let mut left = choose_layers(self, half, &mut workspace.layers);
        match self.operands.level_zero {
            true => workspace.levels.numbers = [0; HALF_WAVE],
            false => choose_levels(self, half, &mut workspace.levels),
        }
        left |= fetch(self, half, Kernel { linear: u32::MAX, shift: gather.shift }, workspace);
        let Workspace { footprint, packed, values, .. } = workspace;
        corners::decode(self, half, footprint, packed, gather.channel, values);
        for (result, corner) in results.iter_mut().zip(Gather::CORNERS) {
            *result = values[corner];
        }
        half.only(left)
    }

    /// The levels of detail before any bias or clamp. An implicit one is found once for each quad.
    #[inline(always)]
    fn base_lods(&self, half: ActiveHalf) -> HalfWave {
        let Self { sampler, texels: Texels { image, .. }, operands, wave, probe } = *self;
        if let Some(probe) = probe {
            return probe.lods;
        } else if operands.level.is_some() || operands.level_zero {
            return *half.read(wave, operands.level);
        }
        let mut lods = [0; HALF_WAVE];
        if operands.has_gradients() {
            for lane in half.active_lanes() {
                let gradients = operands.gradients(wave, half.in_wave(lane));
                lods[lane] = lod_of_span(sampler.squared_span(image, gradients)).to_bits();
            }
            return lods;
        }
        let axis = |axis: usize| {
            half.read(wave, operands.coordinates[axis].filter(|_| axis < operands.axes()))
        };
        let (x, y, z, mut spans) = (axis(0), axis(1), axis(2), [0.0; HALF_WAVE / 4]);
        for (quad, span) in spans.iter_mut().enumerate() {
            let step = |at: &HalfWave, to: usize| {
                f32::from_bits(at[4 * quad + to]) - f32::from_bits(at[4 * quad])
            };
            let gradient = |to| [step(x, to), step(y, to), step(z, to)];
            *span = sampler.squared_span(image, [gradient(1), gradient(2)]);
        }
        for (quad, lods) in lods.as_chunks_mut::<4>().0.iter_mut().enumerate() {
            if half.only(0b1111 << (4 * quad)).exec == 0 {
                continue;
            } else if operands.is_cube() {
                let lod = |at: usize| {
                    let gradients = operands.quad_gradients(wave, half.in_wave(4 * quad + at));
                    lod_of_span(sampler.squared_span(image, gradients)).to_bits()
                };
                // Lanes on one face share their level of detail.
                let faces = &half.read(wave, operands.coordinates[2])[4 * quad..][..4];
                *lods = if faces == [faces[0]; 4] { [lod(0); 4] } else { std::array::from_fn(lod) };
            } else {
                *lods = [lod_of_span(spans[quad]).to_bits(); 4];
            }
        }
        lods
    }
}

/// Gives each lane a layer of the view, and returns the lanes whose cube is too far to count here.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn choose_layers(filtering: &Filtering<'_>, half: ActiveHalf, layers: &mut HalfWave) -> u32 {
    const FAR: f32 = (1 << 19) as f32;
    let (operands, count) = (filtering.operands, filtering.texels.image.levels[0].extent[2]);
    let Some(register) = operands.coordinates[2].filter(|_| operands.axes() < 3) else {
        *layers = [0; HALF_WAVE];
        return 0;
    };
    let (third, is_cube) = (half.read(filtering.wave, Some(register)), operands.is_cube());
    for (layer, &word) in layers.iter_mut().zip(third) {
        let number = round(at_least(f32::from_bits(word), 0.0).min(FAR).floor());
        let face = (number % CUBE_LAYER_STEP).min(FACES - 1);
        let in_cube = cube::first_face(number / CUBE_LAYER_STEP, count) + face;
        *layer = if is_cube { in_cube } else { number.min(count - 1) };
    }
    if is_cube { half_mask(|lane| third[lane] >= FAR.to_bits()) } else { 0 }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn choose_levels(filtering: &Filtering<'_>, half: ActiveHalf, levels: &mut Levels) {
    let Filtering { sampler, texels: Texels { image, .. }, operands, wave, .. } = *filtering;
    if image.levels.len() == 1 && sampler.magnify == sampler.minify {
        // The level of detail decides nothing.
        levels.linear = if sampler.magnify == Filter::Linear { u32::MAX } else { 0 };
        (levels.numbers, levels.blending) = ([0; HALF_WAVE], 0);
        return;
    }
    let (lods, biases, limits) = (
        filtering.base_lods(half),
        half.read(wave, operands.bias),
        half.read(wave, operands.clamp),
    );
    let (mut linear, mut blending) = (0, 0);
    for lane in 0..HALF_WAVE {
        let lod = sampler.biased(f32::from_bits(lods[lane]), f32::from_bits(biases[lane]));
        let lod = sampler.clamped(lod, f32::from_bits(limits[lane]));
        let level = sampler.level(image, lod);
        levels.numbers[lane] = round(level.floor());
        levels.weights[lane] = level - level.floor();
        blending |= if level == level.floor() { 0 } else { lane_bit(lane) };
        linear |= if sampler.is_linear(lod) { lane_bit(lane) } else { 0 };
    }
    (levels.linear, levels.blending) = (linear, blending);
}

/// Fetches the corners in the chosen levels, and returns the lanes whose corners mean nothing.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn fetch(
    filtering: &Filtering<'_>,
    half: ActiveHalf,
    kernel: Kernel,
    workspace: &mut Workspace,
) -> u32 {
    let Workspace { packed, layers, levels, footprint, blocks, .. } = workspace;
    let left = footprint.find(filtering, half, layers, &levels.numbers, kernel);
    for (packed, indices) in packed.iter_mut().zip(&footprint.indices).take(footprint.corners) {
        filtering.texels.fetch(half, indices, blocks, packed);
    }
    left
}
