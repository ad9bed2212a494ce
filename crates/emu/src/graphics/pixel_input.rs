//! The VGPRs that a pixel wave starts with: barycentrics, the position and the like.

use lanefold_isa::{Feature, Quirk, Target};
use lanefold_object::{FragmentStage, PixelInputs};
use multiversion::multiversion;

use super::quad::{CENTER, QUAD, Quad};
use super::triangle::{Offsets, PerPixel, each_pixel};
use crate::garbage;
use crate::wave::{Lanes, Wave};

/// The interpolation location within a pixel.
#[derive(Clone, Copy, PartialEq, Eq)]
enum InterpLocation {
    Sample,
    Center,
    Centroid,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Input {
    Perspective(InterpLocation),
    Linear(InterpLocation),
    PullModel,
    /// X or Y.
    Position(usize),
    Depth,
    W,
    FrontFace,
    Ancillary,
    SampleCoverage,
    FixedPosition,
}

const INPUTS: [(PixelInputs, Input); 15] = [
    (PixelInputs::PERSPECTIVE_SAMPLE, Input::Perspective(InterpLocation::Sample)),
    (PixelInputs::PERSPECTIVE_CENTER, Input::Perspective(InterpLocation::Center)),
    (PixelInputs::PERSPECTIVE_CENTROID, Input::Perspective(InterpLocation::Centroid)),
    (PixelInputs::PULL_MODEL, Input::PullModel),
    (PixelInputs::LINEAR_SAMPLE, Input::Linear(InterpLocation::Sample)),
    (PixelInputs::LINEAR_CENTER, Input::Linear(InterpLocation::Center)),
    (PixelInputs::LINEAR_CENTROID, Input::Linear(InterpLocation::Centroid)),
    (PixelInputs::POSITION_X, Input::Position(0)),
    (PixelInputs::POSITION_Y, Input::Position(1)),
    (PixelInputs::POSITION_Z, Input::Depth),
    (PixelInputs::POSITION_W, Input::W),
    (PixelInputs::FRONT_FACE, Input::FrontFace),
    (PixelInputs::ANCILLARY, Input::Ancillary),
    (PixelInputs::SAMPLE_COVERAGE, Input::SampleCoverage),
    (PixelInputs::POSITION_FIXED, Input::FixedPosition),
];

pub(super) struct InputLoader {
    /// Those that are enabled, each with its first VGPR.
    inputs: Vec<(Input, usize)>,
    locations: &'static [[f32; 2]],
    /// The bits of the ancillary VGPR that hold none of the rate, the sample and the layer.
    other_ancillary: u32,
    inner_coverage: bool,
    coarse_depth_offset: bool,
}

impl InputLoader {
    pub(super) fn new(
        target: Target,
        stage: &FragmentStage,
        locations: &'static [[f32; 2]],
    ) -> Self {
        let place = |&(bit, input): &_| Some((input, stage.inputs.vgpr(bit)? as usize));
        let rate = if target.has(Feature::ShadingRate) { 0xf << 2 } else { 0 };
        Self {
            inputs: INPUTS.iter().filter_map(place).collect(),
            locations,
            other_ancillary: !(rate | 0xf << 8 | ((1 << target.layer_bits()) - 1) << 16),
            inner_coverage: stage.inner_coverage,
            coarse_depth_offset: target.has(Quirk::CoarseDepthOffset),
        }
    }

    /// Fills the VGPRs in every lane of every quad.
    pub(super) fn load(&self, wave: &mut Wave, quads: &[Quad<'_>], is_covered: bool) {
        for &(input, vgpr) in &self.inputs {
            if is_covered && self.is_centroid_beside_center(input) {
                wave.vgprs[vgpr..][..2].fill(*garbage::WORDS.first_chunk().unwrap());
            } else {
                load_input(self, input, quads, &mut wave.vgprs[vgpr..]);
            }
        }
    }

    /// The `BC_OPTIMIZE` shortcut: in a fully covered wave, a chip does not compute a centroid that
    /// equals a centre which the shader gets too.
    fn is_centroid_beside_center(&self, input: Input) -> bool {
        let center = match input {
            Input::Perspective(InterpLocation::Centroid) => {
                Input::Perspective(InterpLocation::Center)
            }
            Input::Linear(InterpLocation::Centroid) => Input::Linear(InterpLocation::Center),
            _ => return false,
        };
        self.inputs.iter().any(|&(input, _)| input == center)
    }

    #[inline(always)]
    fn points(&self, quad: &Quad<'_>, location: InterpLocation) -> [PerPixel; 2] {
        match (location, quad.sample) {
            (InterpLocation::Sample | InterpLocation::Centroid, Some(sample)) => {
                let location = self.locations[usize::from(sample)];
                quad.points(|_| location)
            }
            (InterpLocation::Centroid, None) if quad.rate.is_coarse() => {
                self.coarse_centroids(quad)
            }
            (InterpLocation::Centroid, None) if self.locations.len() > 1 => self.centroids(quad),
            _ => quad.points(|_| CENTER),
        }
    }

    /// The centre of a pixel that is all covered, or not at all. Else its first covered sample.
    fn centroids(&self, quad: &Quad<'_>) -> [PerPixel; 2] {
        let locations = each_pixel(|pixel| match quad.input_coverage.of_pixel(pixel) {
            mask if mask == 0 || mask.count_ones() as usize == self.locations.len() => CENTER,
            mask => self.locations[mask.trailing_zeros() as usize],
        });
        quad.points(|pixel| locations[pixel])
    }

    /// The centre of a coarse fragment if that lies in its primitive, or else a sample that does.
    #[cold]
    fn coarse_centroids(&self, quad: &Quad<'_>) -> [PerPixel; 2] {
        let size = [0, 1].map(|axis| quad.rate.pixels(axis));
        let pixels = QUAD.into_iter().filter(|pixel| pixel[0] < size[0] && pixel[1] < size[1]);
        let samples = pixels.flat_map(|pixel| {
            let place =
                move |at: &[f32; 2]| [0, 1].map(|it| (pixel[it] as f32 + at[it]) / size[it] as f32);
            self.locations.iter().map(place)
        });
        let candidates = std::iter::once(CENTER).chain(samples);
        let locations = each_pixel(|fragment| {
            candidates.clone().find(|&at| are_inside(quad, at)[fragment]).unwrap_or(CENTER)
        });
        quad.points(|fragment| locations[fragment])
    }

    #[inline(always)]
    fn offsets(&self, quad: &Quad<'_>, location: InterpLocation) -> Offsets {
        quad.triangle.planes.offsets(self.points(quad, location))
    }
}

/// For each fragment, whether this point of it lies in the triangle.
fn are_inside(quad: &Quad<'_>, location: [f32; 2]) -> [bool; 4] {
    let planes = &quad.triangle.planes;
    let [i, j] =
        planes.linear.each_ref().map(|it| it.at(planes.offsets(quad.points(|_| location))));
    each_pixel(|at| i[at] >= 0.0 && j[at] >= 0.0 && i[at] + j[at] <= 1.0)
}

/// Fills the first of `vgprs` with one input.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn load_input(loader: &InputLoader, input: Input, quads: &[Quad<'_>], vgprs: &mut [Lanes]) {
    let floats = |values: PerPixel| each_pixel(|at| (values[at] as f32).to_bits());
    let ratios = |above: PerPixel, below: PerPixel| floats(each_pixel(|at| above[at] / below[at]));
    for (index, quad) in quads.iter().enumerate() {
        let mut set = |vgpr: usize, words: [u32; 4]| vgprs[vgpr].as_chunks_mut().0[index] = words;
        let (triangle, planes) = (quad.triangle, &quad.triangle.planes);
        match input {
            Input::Perspective(location) => {
                let at = loader.offsets(quad, location);
                let inverse_w = planes.inverse_w.at(at);
                set(0, ratios(planes.perspective[0].at(at), inverse_w));
                set(1, ratios(planes.perspective[1].at(at), inverse_w));
            }
            Input::Linear(location) => {
                let at = loader.offsets(quad, location);
                set(0, floats(planes.linear[0].at(at)));
                set(1, floats(planes.linear[1].at(at)));
            }
            Input::PullModel => {
                let at = loader.offsets(quad, InterpLocation::Center);
                set(0, floats(planes.perspective[0].at(at)));
                set(1, floats(planes.perspective[1].at(at)));
                set(2, floats(planes.inverse_w.at(at)));
            }
            Input::Position(axis) => {
                set(0, floats(loader.points(quad, InterpLocation::Sample)[axis]))
            }
            Input::Depth => {
                let [mut x, y] = loader.points(quad, InterpLocation::Sample);
                if loader.coarse_depth_offset && quad.rate.pixels(0) == 2 {
                    x = x.map(|x| x - 0.125);
                }
                set(0, floats(planes.depth.at(planes.offsets([x, y]))))
            }
            Input::W => {
                let at = loader.offsets(quad, InterpLocation::Sample);
                set(0, ratios([1.0; 4], planes.inverse_w.at(at)));
            }
            Input::FrontFace => set(0, floats([if triangle.is_front { 1.0 } else { -1.0 }; 4])),
            Input::Ancillary => {
                let sample = u32::from(quad.sample.unwrap_or(0));
                let rate = u32::from(quad.rate.0[0]) << 2 | u32::from(quad.rate.0[1]) << 4;
                set(0, [rate | sample << 8 | triangle.layer << 16 | loader.other_ancillary; 4]);
            }
            Input::SampleCoverage if loader.inner_coverage => {
                let corners = QUAD.map(|corner| are_inside(quad, corner.map(|it| it as f32)));
                set(0, each_pixel(|at| corners.iter().all(|inside| inside[at]).into()))
            }
            Input::SampleCoverage => set(0, each_pixel(|at| quad.input_coverage.of_pixel(at))),
            Input::FixedPosition => {
                let [x, y] = quad.origin;
                let step = |at: usize, axis| QUAD[at][axis] * quad.rate.pixels(axis);
                set(0, each_pixel(|at| (x + step(at, 0)) | (y + step(at, 1)) << u16::BITS));
            }
        }
    }
}
