//! Sampling for one lane: addressing, depth comparison and filtering.
//!
//! The arithmetic is that of Vulkan's chapter on image operations, in single precision. A chip
//! keeps only eight bits of each filter weight, so its results may differ in the last place.

use std::array;

use lanefold_isa::descriptor::{AddressMode, NumberFormat};

use super::anisotropy::Ellipse;
use super::cube::{self, FACES, FaceTexel};
use super::image::{Image, Level};
use super::sampler::{Sampler, lod_of_span, reduce};
use crate::fault::Violation;
use crate::format::Texel;
use crate::memory::Region;

/// What one lane asks of a sampler.
pub(super) struct SampleRequest {
    /// How many of the position's axes are filtered.
    pub(super) axes: usize,
    pub(super) is_cube: bool,
    pub(super) position: [f32; 3],
    pub(super) layer: u32,
    pub(super) offset: [i32; 3],
    pub(super) lod: Lod,
    pub(super) bias: f32,
    pub(super) min_lod: f32,
    /// The depth to compare with.
    pub(super) reference: Option<f32>,
}

pub(super) enum Lod {
    Zero,
    Explicit(f32),
    /// How the position changes along the screen's X and Y.
    Gradients([[f32; 3]; 2]),
}

/// What a gather takes from the four texels that a linear filter would blend.
#[derive(Clone, Copy)]
pub(super) struct Gather {
    pub(super) channel: usize,
    /// How far before the position its first texel is looked for.
    pub(super) shift: f32,
}

impl Gather {
    /// The corners in the order of the result. Bit 0 of each is a step along X, and bit 1 along Y.
    pub(super) const CORNERS: [usize; 4] = [0b10, 0b11, 0b01, 0b00];
}

/// A sampler, applied to an image.
pub(super) struct Sampling<'a> {
    pub(super) sampler: &'a Sampler,
    pub(super) image: &'a Image,
    pub(super) memory: &'a Region,
}

impl Sampling<'_> {
    pub(super) fn sample(&self, request: &SampleRequest) -> Result<Texel, Violation> {
        let lod = self.sampler.clamped(self.unclamped_lod(request), request.min_lod);
        let (is_linear, level) = (self.sampler.is_linear(lod), self.sampler.level(self.image, lod));
        let near = self.filter(request, level as u32, is_linear)?;
        let weight = level - level.floor();
        if weight == 0.0 {
            return Ok(near);
        }
        Ok(self.reduce(near, self.filter(request, level as u32 + 1, is_linear)?, weight))
    }

    /// A gather at level zero reads the view's first level, whatever the sampler's range.
    pub(super) fn gather(
        &self,
        request: &SampleRequest,
        gather: Gather,
    ) -> Result<Texel, Violation> {
        let level = match request.lod {
            Lod::Zero => 0.0,
            _ => self.level(request, self.unclamped_lod(request)),
        };
        let level = self.image.nearest_level(level as u32);
        let (first, _) = self.footprint(request, level, gather.shift);
        let mut texel = [0; 4];
        for (value, corner) in texel.iter_mut().zip(Gather::CORNERS) {
            *value = self.fetch(request, level, step(first, corner))?[gather.channel];
        }
        Ok(texel)
    }

    /// The level that a sample would read, and its level of detail before any clamp. A chip gives
    /// zero for the latter if the position does not change at all.
    pub(super) fn query_lod(&self, request: &SampleRequest) -> Texel {
        let lod = self.unclamped_lod(request);
        let unclamped = if lod == f32::NEG_INFINITY { 0.0 } else { lod };
        [self.level(request, lod), unclamped, 0.0, 0.0].map(f32::to_bits)
    }

    fn unclamped_lod(&self, request: &SampleRequest) -> f32 {
        let base = match request.lod {
            Lod::Zero => 0.0,
            Lod::Explicit(lod) => lod,
            Lod::Gradients(gradients) if self.sampler.is_anisotropic(request.axes) => {
                Ellipse::new(self.sampler, self.image, gradients).lod
            }
            Lod::Gradients(gradients) => {
                lod_of_span(self.sampler.squared_span(self.image, gradients))
            }
        };
        self.sampler.biased(base, request.bias)
    }

    fn level(&self, request: &SampleRequest, unclamped_lod: f32) -> f32 {
        self.sampler.level(self.image, self.sampler.clamped(unclamped_lod, request.min_lod))
    }

    /// The texel that holds the position less `shift`, and how far into it that lies.
    fn footprint(
        &self,
        request: &SampleRequest,
        level: &Level,
        shift: f32,
    ) -> ([i64; 3], [f32; 3]) {
        let (mut texel, mut fraction) = ([0; 3], [0.0; 3]);
        for axis in 0..request.axes {
            let at = request.position[axis] * self.sampler.scale(level.extent[axis]) - shift;
            texel[axis] = i64::from(at.floor() as i32) + i64::from(request.offset[axis]);
            fraction[axis] = if at.is_finite() { at - at.floor() } else { 0.0 };
        }
        (texel, fraction)
    }

    fn filter(
        &self,
        request: &SampleRequest,
        level: u32,
        is_linear: bool,
    ) -> Result<Texel, Violation> {
        let level = self.image.nearest_level(level);
        if !is_linear {
            let (mut texel, _) = self.footprint(request, level, 0.0);
            if request.is_cube && self.sampler.has_seamless_cubes {
                // The far edge of a face belongs to the face.
                texel = texel.map(|at| at.clamp(0, i64::from(level.extent[0]) - 1));
            }
            return self.fetch(request, level, texel);
        }
        let (first, fraction) = self.footprint(request, level, 0.5);
        let mut corners = [Texel::default(); 8];
        for (corner, texel) in corners.iter_mut().enumerate().take(1 << request.axes) {
            *texel = self.fetch(request, level, step(first, corner))?;
        }
        for axis in (0..request.axes).rev() {
            for corner in 0..1 << axis {
                corners[corner] =
                    self.reduce(corners[corner], corners[corner + (1 << axis)], fraction[axis]);
            }
        }
        Ok(corners[0])
    }

    fn reduce(&self, near: Texel, far: Texel, weight: f32) -> Texel {
        array::from_fn(|channel| {
            reduce(self.sampler.reduction, near[channel], far[channel], weight)
        })
    }

    /// One texel or the border, after any comparison.
    fn fetch(
        &self,
        request: &SampleRequest,
        level: &Level,
        at: [i64; 3],
    ) -> Result<Texel, Violation> {
        if !request.is_cube {
            return self.compared(request, level, self.wrap(request, level, at, request.layer));
        }
        let [size, _, layers] = level.extent;
        let first_face = cube::first_face(request.layer / FACES, layers);
        if !self.sampler.has_seamless_cubes {
            let layer = first_face + request.layer % FACES;
            return self.compared(request, level, self.wrap(request, level, at, layer));
        }
        let texel = |x: i64, y: i64| {
            let FaceTexel { face, at: [x, y] } =
                FaceTexel::new(request.layer % FACES, [x, y], size);
            self.compared(request, level, Some([x, y, first_face + face]))
        };
        let ([x, y, _], [inner_x, inner_y, _]) =
            (at, at.map(|it| it.clamp(0, i64::from(size) - 1)));
        if x == inner_x || y == inner_y || self.image.codec.number.is_integer() {
            return texel(x, y);
        }
        // Beyond a corner lies the average of the three texels that meet there.
        let three = [texel(inner_x, inner_y)?, texel(x, inner_y)?, texel(inner_x, y)?];
        Ok(array::from_fn(|channel| {
            let [own, second, third] = three.map(|texel| f32::from_bits(texel[channel]));
            (own + ((second - own) + (third - own)) / 3.0).to_bits()
        }))
    }

    fn compared(
        &self,
        request: &SampleRequest,
        level: &Level,
        at: Option<[u32; 3]>,
    ) -> Result<Texel, Violation> {
        let codec = &self.image.codec;
        let texel = at.map(|at| self.image.read(self.memory, level, at, 0)).transpose()?.flatten();
        let mut texel = texel.unwrap_or(self.sampler.border);
        if let Some(mut reference) = request.reference {
            if codec.number == NumberFormat::Unorm {
                reference = reference.clamp(0.0, 1.0);
            }
            let passes = |depth| self.sampler.compare.holds(reference, f32::from_bits(depth));
            texel = texel.map(|depth| f32::from(passes(depth)).to_bits());
        }
        Ok(codec.substitute(texel))
    }

    /// The texel that the address modes choose, unless they choose the border.
    fn wrap(
        &self,
        request: &SampleRequest,
        level: &Level,
        at: [i64; 3],
        layer: u32,
    ) -> Option<[u32; 3]> {
        let mut place = [0, 0, layer.min(level.extent[2] - 1)];
        for axis in 0..request.axes {
            let mode = self.sampler.address_modes[axis];
            place[axis] = wrap(mode, at[axis], level.extent[axis].into())? as u32;
        }
        Some(place)
    }
}

/// A corner of the footprint that starts at `first`: each bit of `corner` is a step along one axis.
fn step(first: [i64; 3], corner: usize) -> [i64; 3] {
    array::from_fn(|axis| first[axis] + (corner >> axis & 1) as i64)
}

fn wrap(mode: AddressMode, at: i64, size: i64) -> Option<i64> {
    let inside = |at: i64| Some(at).filter(|at| (0..size).contains(at));
    let mirror = |at: i64| if at < 0 { !at } else { at };
    inside(at).or_else(|| match mode {
        AddressMode::Repeat => Some(at.rem_euclid(size)),
        AddressMode::Mirror => Some(size - 1 - mirror(at.rem_euclid(2 * size) - size)),
        AddressMode::ClampToEdge => Some(at.clamp(0, size - 1)),
        AddressMode::MirrorOnceToEdge => Some(mirror(at).min(size - 1)),
        AddressMode::MirrorOnceToBorder | AddressMode::MirrorOnceToHalfBorder => inside(mirror(at)),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn address_modes_choose_texels() {
        let row = |mode| (-4..7).map(|at| wrap(mode, at, 3).unwrap_or(-1)).collect::<Vec<_>>();
        assert_eq!(row(AddressMode::Repeat), [2, 0, 1, 2, 0, 1, 2, 0, 1, 2, 0]);
        assert_eq!(row(AddressMode::Mirror), [2, 2, 1, 0, 0, 1, 2, 2, 1, 0, 0]);
        assert_eq!(row(AddressMode::MirrorOnceToEdge), [2, 2, 1, 0, 0, 1, 2, 2, 2, 2, 2]);
        assert_eq!(row(AddressMode::ClampToBorder), [-1, -1, -1, -1, 0, 1, 2, -1, -1, -1, -1]);
    }
}
