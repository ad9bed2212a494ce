//! The texels that a filter reads in one level, for 32 lanes at a time.
//!
//! Bit `n` of a corner's number is a step along [axis](super::axis) `n`. If no lane has a linear
//! filter, there is only corner 0.

use multiversion::multiversion;

use super::axis::{self, Axis, Kernel};
use super::cube::{FACES, FaceTexel};
use super::filter::Filtering;
use super::texels::LevelIndices;
use crate::format::ActiveHalf;
use crate::wave::{HALF_WAVE, HalfWave};

pub(super) const MAX_CORNERS: usize = 8;

#[derive(Default)]
#[repr(C)]
pub(super) struct Footprint {
    pub(super) indices: [HalfWave; MAX_CORNERS],
    levels: LevelIndices<HalfWave>,
    pub(super) axes: [Axis; 3],
    /// The lanes for which each corner is the border.
    pub(super) borders: [u32; MAX_CORNERS],
    pub(super) corners: usize,
}

impl Footprint {
    /// Finds the footprints in these layers and levels. It returns the lanes that it leaves to the
    /// plain definition: those very far from the image, and those at a corner of a cube.
    #[inline(always)]
    pub(super) fn find(
        &mut self,
        filtering: &Filtering<'_>,
        half: ActiveHalf,
        layers: &HalfWave,
        levels: &HalfWave,
        kernel: Kernel,
    ) -> u32 {
        filtering.texels.choose_levels(half, levels, &mut self.levels);
        let (axes, linear) =
            (&mut self.axes[..filtering.operands.axes()], half.only(kernel.linear));
        let mut left = 0;
        for (number, axis) in axes.iter_mut().enumerate() {
            axis::find(filtering, half, kernel, number, &self.levels, axis);
            left |= axis.too_far;
        }
        self.corners = if linear.exec == 0 { 1 } else { 1 << axes.len() };
        sum_terms(&self.levels, layers, axes, &mut self.indices[..self.corners]);
        self.borders = [0; MAX_CORNERS];
        for (number, axis) in axes.iter().enumerate().filter(|(_, axis)| axis.outside != 0) {
            for (corner, border) in self.borders.iter_mut().enumerate() {
                *border |= axis.borders[corner >> number & 1];
            }
        }
        if filtering.crosses_faces() {
            let [across, down] = [0, 1].map(|number| self.axes[number].outside);
            left |= linear.exec & across & down;
            self.cross_edges(filtering, linear.only(across ^ down), layers);
        }
        left
    }

    /// Takes the texels beyond an edge of a cube's face from the next face.
    fn cross_edges(&mut self, filtering: &Filtering<'_>, lanes: ActiveHalf, layers: &HalfWave) {
        let LevelIndices { first, extent, steps } = &self.levels;
        for lane in lanes.active_lanes() {
            let (layer, size) = (layers[lane], extent[0][lane]);
            for corner in 0..4 {
                let at = [0, 1]
                    .map(|axis| i64::from(self.axes[axis].starts[lane] + (corner >> axis & 1)));
                let FaceTexel { face, at: [x, y] } = FaceTexel::new(layer % FACES, at, size);
                let at = [x, y, layer - layer % FACES + face];
                let terms =
                    (0..3).map(|axis| filtering.texels.term(axis, at[axis], steps[axis][lane]));
                self.indices[corner as usize][lane] = first[lane] + terms.sum::<u32>();
            }
        }
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn sum_terms(
    levels: &LevelIndices<HalfWave>,
    layers: &HalfWave,
    axes: &[Axis],
    corners: &mut [HalfWave],
) {
    for (corner, indices) in corners.iter_mut().enumerate() {
        let terms = |number: usize| {
            axes.get(number).map_or(&[0; HALF_WAVE], |it| &it.terms[corner >> number & 1])
        };
        let (x, y, z) = (terms(0), terms(1), terms(2));
        for lane in 0..HALF_WAVE {
            let layer = levels.first[lane] + layers[lane] * levels.steps[2][lane];
            indices[lane] = layer + x[lane] + y[lane] + z[lane];
        }
    }
}
