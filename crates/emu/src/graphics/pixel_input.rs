//! The VGPRs that a pixel wave starts with: barycentrics, the position and the like.

use lanefold_isa::Target;
use lanefold_object::PixelInputs;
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
    /// The bits of the ancillary VGPR that hold neither the sample nor the layer.
    other_ancillary: u32,
}

impl InputLoader {
    pub(super) fn new(
        target: Target,
        enabled: PixelInputs,
        locations: &'static [[f32; 2]],
    ) -> Self {
        let place = |&(bit, input): &_| Some((input, enabled.vgpr(bit)? as usize));
        let other_ancillary = !(0xf << 8 | ((1 << target.layer_bits()) - 1) << 16);
        Self { inputs: INPUTS.iter().filter_map(place).collect(), locations, other_ancillary }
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

    #[inline(always)]
    fn offsets(&self, quad: &Quad<'_>, location: InterpLocation) -> Offsets {
        quad.triangle.planes.offsets(self.points(quad, location))
    }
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
                set(0, floats(planes.depth.at(loader.offsets(quad, InterpLocation::Sample))))
            }
            Input::W => {
                let at = loader.offsets(quad, InterpLocation::Sample);
                set(0, ratios([1.0; 4], planes.inverse_w.at(at)));
            }
            Input::FrontFace => set(0, floats([if triangle.is_front { 1.0 } else { -1.0 }; 4])),
            Input::Ancillary => {
                let sample = u32::from(quad.sample.unwrap_or(0));
                set(0, [sample << 8 | triangle.layer << 16 | loader.other_ancillary; 4]);
            }
            Input::SampleCoverage => set(0, each_pixel(|at| quad.input_coverage.of_pixel(at))),
            Input::FixedPosition => {
                let [x, y] = quad.origin;
                set(0, each_pixel(|at| (x + QUAD[at][0]) | (y + QUAD[at][1]) << u16::BITS));
            }
        }
    }
}
