//! The texels that a filter reads in one level, and their weights, for 32 lanes at a time.
//!
//! Bit `n` of a corner's number is a step along axis `n`. A lane with a nearest filter gives all its
//! weight to corner 0.

use lanefold_isa::descriptor::AddressMode;

use super::cube::{FACES, FaceTexel};
use super::filter::{Filtering, Floats};
use super::operands::texel_offset;
use super::texels::LevelIndices;
use crate::format::{ActiveHalf, half_mask, round};
use crate::wave::{HALF_WAVE, HalfWave, lane_bit};

pub(super) const MAX_CORNERS: usize = 8;

/// Within so many texels of the origin, a single holds a coordinate and its quotient by a size
/// finely enough to wrap it.
const REACH: f32 = (1 << 20) as f32;

type Coordinates = [i32; HALF_WAVE];

/// Where each lane samples.
#[derive(Default)]
pub(super) struct Points {
    pub(super) position: [Floats; 3],
    /// Within the view. It is zero for a 3D image.
    pub(super) layer: HalfWave,
}

/// The kind of filter that the lanes use.
#[derive(Clone, Copy)]
pub(super) struct Kernel {
    /// The lanes that read two texels along each axis.
    pub(super) linear: u32,
    /// How far before the position those lanes look for their first texel.
    pub(super) shift: f32,
}

#[derive(Default)]
pub(super) struct Footprint {
    pub(super) corners: usize,
    pub(super) indices: [HalfWave; MAX_CORNERS],
    /// The lanes for which each corner is the border.
    pub(super) borders: [u32; MAX_CORNERS],
    /// The weight of the second texel along each axis.
    pub(super) weights: [Floats; 3],
    levels: LevelIndices<HalfWave>,
    /// The first texel along each axis, before wrapping.
    starts: [Coordinates; 3],
}

impl Footprint {
    /// Finds the footprints in these levels. It returns the lanes that it leaves to the plain
    /// definition: those beyond its [reach](REACH), and those at a corner of a cube.
    #[inline(always)]
    pub(super) fn find(
        &mut self,
        filtering: &Filtering<'_>,
        half: ActiveHalf,
        points: &Points,
        levels: &HalfWave,
        kernel: Kernel,
    ) -> u32 {
        let Filtering { texels, sampler, operands, .. } = filtering;
        texels.choose_levels(half, levels, &mut self.levels);
        for lane in 0..HALF_WAVE {
            let layer_term = points.layer[lane] * self.levels.steps[2][lane];
            self.indices[0][lane] = self.levels.first[lane] + layer_term;
        }
        (self.corners, self.borders) = (1, [0; MAX_CORNERS]);
        let (linear, mut left, mut beyond) = (half.only(kernel.linear), 0, [0; 3]);
        for (axis, beyond) in beyond.iter_mut().enumerate().take(operands.axes()) {
            left |= self.locate(filtering, half, axis, &points.position[axis], kernel);
            let (starts, sizes) = (&self.starts[axis], &self.levels.extent[axis]);
            let reach = i32::from(linear.exec != 0);
            *beyond =
                half_mask(|lane| (starts[lane] < 0) | (starts[lane] + reach >= sizes[lane] as i32));
            let mode = if operands.is_cube() {
                AddressMode::ClampToEdge
            } else {
                sampler.address_modes[axis]
            };
            self.extend(filtering, axis, linear.exec != 0, (*beyond != 0).then_some(mode));
        }
        if operands.is_cube() {
            left |= linear.exec & beyond[0] & beyond[1];
            self.cross_edges(filtering, linear.only(beyond[0] ^ beyond[1]), points);
        }
        left
    }

    /// Finds the first texel and the weight along one axis, and returns the lanes beyond reach.
    #[inline(always)]
    fn locate(
        &mut self,
        filtering: &Filtering<'_>,
        half: ActiveHalf,
        axis: usize,
        position: &Floats,
        kernel: Kernel,
    ) -> u32 {
        let offsets = half.read(filtering.wave, filtering.operands.offset);
        let (linear, mut left) = (half.only(kernel.linear), 0);
        for lane in 0..HALF_WAVE {
            let scale = filtering.sampler.scale(self.levels.extent[axis][lane]);
            let at = position[lane] * scale - if linear.runs(lane) { kernel.shift } else { 0.0 };
            let is_near = at.abs() < REACH;
            left |= if is_near { 0 } else { lane_bit(lane) };
            let at = if is_near & half.runs(lane) { at } else { 0.0 };
            let offset = if half.runs(lane) { texel_offset(offsets[lane], axis) } else { 0 };
            self.starts[axis][lane] = round(at.floor()) as i32 + offset;
            self.weights[axis][lane] = if linear.runs(lane) { at - at.floor() } else { 0.0 };
        }
        left
    }

    /// Adds an axis to the corners, which doubles them for a linear filter. With no address mode, all
    /// its texels are inside the level.
    #[inline(always)]
    fn extend(
        &mut self,
        filtering: &Filtering<'_>,
        axis: usize,
        is_linear: bool,
        mode: Option<AddressMode>,
    ) {
        let sides = 1 + usize::from(is_linear);
        for side in (0..sides).rev() {
            let mut at = self.starts[axis];
            at.iter_mut().for_each(|at| *at += side as i32);
            let border = match mode {
                Some(mode) => wrap(mode, &mut at, &self.levels.extent[axis]),
                None => 0,
            };
            let mut terms = [0; HALF_WAVE];
            for lane in 0..HALF_WAVE {
                terms[lane] =
                    filtering.texels.term(axis, at[lane] as u32, self.levels.steps[axis][lane]);
            }
            for from in 0..self.corners {
                let (to, mut indices) = (from + side * self.corners, self.indices[from]);
                indices.iter_mut().zip(&terms).for_each(|(index, term)| *index += term);
                (self.indices[to], self.borders[to]) = (indices, self.borders[from] | border);
            }
        }
        self.corners *= sides;
    }

    /// Takes the texels beyond an edge of a cube's face from the next face.
    fn cross_edges(&mut self, filtering: &Filtering<'_>, lanes: ActiveHalf, points: &Points) {
        let LevelIndices { first, extent, steps } = &self.levels;
        for lane in lanes.active_lanes() {
            let (layer, size) = (points.layer[lane], extent[0][lane]);
            for corner in 0..4 {
                let at =
                    [0, 1].map(|axis| i64::from(self.starts[axis][lane] + (corner >> axis & 1)));
                let FaceTexel { face, at: [x, y] } = FaceTexel::new(layer % FACES, at, size);
                let at = [x, y, layer - layer % FACES + face];
                let terms =
                    (0..3).map(|axis| filtering.texels.term(axis, at[axis], steps[axis][lane]));
                self.indices[corner as usize][lane] = first[lane] + terms.sum::<u32>();
            }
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
