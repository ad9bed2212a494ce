//! Sampling: the level of detail, addressing, depth comparison and filtering.
//!
//! The arithmetic is that of Vulkan's chapter on image operations, in single precision. A chip
//! keeps only eight bits of each filter weight, so its results may differ in the last place.
//! Anisotropy is not modelled.

use lanefold_isa::descriptor::{
    AddressMode, BorderColor, CompareOp, Filter, NumberFormat, SamplerDescriptor,
};

use super::cube::{FACES, FacePoint};
use super::image::{Image, Level};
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
    pub(super) min_lod: Option<f32>,
    /// The depth to compare with.
    pub(super) reference: Option<f32>,
}

pub(super) enum Lod {
    Explicit(f32),
    /// How the position changes along the screen's X and Y.
    Gradients([[f32; 3]; 2]),
}

/// A sampler, applied to an image.
pub(super) struct Sampler<'a> {
    image: &'a Image,
    memory: &'a Region,
    address_modes: [AddressMode; 3],
    magnify: Filter,
    minify: Filter,
    mip_filter: Option<Filter>,
    lod_range: [f32; 2],
    lod_bias: f32,
    compare: CompareOp,
    unnormalized: bool,
    border: Texel,
}

impl<'a> Sampler<'a> {
    pub(super) fn new(
        descriptor: SamplerDescriptor,
        image: &'a Image,
        memory: &'a Region,
    ) -> Result<Self, Violation> {
        let is_integer = image.codec.number.is_integer();
        let one = if is_integer { 1 } else { 1f32.to_bits() };
        let border = match descriptor.border_color() {
            BorderColor::TransparentBlack => [0; 4],
            BorderColor::OpaqueBlack => [0, 0, 0, one],
            BorderColor::OpaqueWhite => [one; 4],
            _ => return Err(Violation::Unimplemented("custom border colours")),
        };
        let usable = |filter| if is_integer { Filter::Nearest } else { filter };
        Ok(Self {
            image,
            memory,
            address_modes: descriptor.address_modes(),
            magnify: usable(descriptor.mag_filter()),
            minify: usable(descriptor.min_filter()),
            mip_filter: descriptor.mip_filter().map(usable),
            lod_range: descriptor.lod_range(),
            lod_bias: descriptor.lod_bias(),
            compare: descriptor.compare_op(),
            unnormalized: descriptor.is_unnormalized(),
            border: image.codec.substitute(border),
        })
    }

    pub(super) fn sample(&self, request: &SampleRequest) -> Result<Texel, Violation> {
        let lod = self.clamp_lod(request, self.unclamped_lod(request));
        let filter = if lod <= 0.0 { self.magnify } else { self.minify };
        let level = self.level(lod);
        let near = self.filter(request, level as u32, filter)?;
        let weight = level - level as u32 as f32;
        if weight == 0.0 {
            return Ok(near);
        }
        Ok(mix(near, self.filter(request, level as u32 + 1, filter)?, weight))
    }

    /// One channel of the four texels that a linear filter would blend. A `shifted` gather takes
    /// the texel that the position lies in for its first.
    pub(super) fn gather(
        &self,
        request: &SampleRequest,
        channel: usize,
        shifted: bool,
    ) -> Result<Texel, Violation> {
        let lod = self.clamp_lod(request, self.unclamped_lod(request));
        let level = self.image.nearest_level(self.level(lod) as u32);
        let ([x, y, z], _) = self.footprint(request, level, if shifted { 0.0 } else { 0.5 });
        let mut texel = [0; 4];
        for (value, [right, down]) in texel.iter_mut().zip([[0, 1], [1, 1], [1, 0], [0, 0]]) {
            *value = self.fetch(request, level, [x + right, y + down, z])?[channel];
        }
        Ok(texel)
    }

    /// The level that a sample would read, and its level of detail before any clamp. A chip gives
    /// zero for the latter if the position does not change at all.
    pub(super) fn query_lod(&self, request: &SampleRequest) -> Texel {
        let lod = self.unclamped_lod(request);
        let unclamped = if lod == f32::NEG_INFINITY { 0.0 } else { lod };
        [self.level(self.clamp_lod(request, lod)), unclamped, 0.0, 0.0].map(f32::to_bits)
    }

    fn unclamped_lod(&self, request: &SampleRequest) -> f32 {
        let base = match request.lod {
            Lod::Explicit(lod) => lod,
            Lod::Gradients(gradients) => {
                let scale = self.scale(self.image.nearest_level(0));
                let [x, y] = gradients.map(|gradient| {
                    let steps = gradient.iter().zip(scale).take(request.axes);
                    steps.map(|(step, size)| step * size * step * size).sum::<f32>()
                });
                x.max(y).log2() / 2.0
            }
        };
        base + request.bias + self.lod_bias
    }

    fn clamp_lod(&self, request: &SampleRequest, lod: f32) -> f32 {
        let [least, most] = self.lod_range;
        lod.max(request.min_lod.unwrap_or(least)).max(least).min(most)
    }

    /// The level for a level of detail. It has a fraction only if two levels are blended.
    fn level(&self, lod: f32) -> f32 {
        let level = match self.mip_filter {
            None => 0.0,
            Some(Filter::Linear) => lod,
            Some(_) => -floor(0.5 - lod) as f32,
        };
        level.clamp(0.0, (self.image.levels() - 1) as f32)
    }

    /// How many texels one unit of each coordinate spans.
    fn scale(&self, level: &Level) -> [f32; 3] {
        if self.unnormalized { [1.0; 3] } else { level.extent.map(|size| size as f32) }
    }

    /// The texel that holds the position less `shift`, and how far into it that lies.
    fn footprint(
        &self,
        request: &SampleRequest,
        level: &Level,
        shift: f32,
    ) -> ([i64; 3], [f32; 3]) {
        let (mut texel, mut fraction, scale) = ([0; 3], [0.0; 3], self.scale(level));
        for axis in 0..request.axes {
            let at = request.position[axis] * scale[axis] - shift;
            texel[axis] = floor(at) + i64::from(request.offset[axis]);
            fraction[axis] = at - floor(at) as f32;
        }
        (texel, fraction)
    }

    fn filter(
        &self,
        request: &SampleRequest,
        level: u32,
        filter: Filter,
    ) -> Result<Texel, Violation> {
        let level = self.image.nearest_level(level);
        if filter != Filter::Linear {
            let (mut texel, _) = self.footprint(request, level, 0.0);
            if request.is_cube {
                // The far edge of a face belongs to the face.
                texel = texel.map(|at| at.clamp(0, i64::from(level.extent[0]) - 1));
            }
            return self.fetch(request, level, texel);
        }
        let (first, fraction) = self.footprint(request, level, 0.5);
        let mut corners = [Texel::default(); 8];
        for (corner, texel) in corners.iter_mut().enumerate().take(1 << request.axes) {
            let at = [0, 1, 2].map(|axis| first[axis] + (corner >> axis & 1) as i64);
            *texel = self.fetch(request, level, at)?;
        }
        for axis in (0..request.axes).rev() {
            for corner in 0..1 << axis {
                corners[corner] =
                    mix(corners[corner], corners[corner + (1 << axis)], fraction[axis]);
            }
        }
        Ok(corners[0])
    }

    /// One texel or the border, after any comparison.
    fn fetch(
        &self,
        request: &SampleRequest,
        level: &Level,
        at: [i64; 3],
    ) -> Result<Texel, Violation> {
        let place = if request.is_cube {
            Some(cube_texel(request, level, at))
        } else {
            self.wrap(request, level, at)
        };
        let codec = &self.image.codec;
        let texel = match place.and_then(|place| level.locate(place, 0)) {
            Some(address) => codec.load(self.memory.span(address, codec.bytes)?),
            None => self.border,
        };
        let Some(mut reference) = request.reference else { return Ok(texel) };
        if codec.number == NumberFormat::Unorm {
            reference = reference.clamp(0.0, 1.0);
        }
        let passes = self.compare.holds(reference, f32::from_bits(texel[0]));
        Ok([f32::from(passes).to_bits(); 4])
    }

    /// The texel that the address modes choose, unless they choose the border.
    fn wrap(&self, request: &SampleRequest, level: &Level, at: [i64; 3]) -> Option<[u32; 3]> {
        let mut place = [0, 0, request.layer.min(level.extent[2] - 1)];
        for axis in 0..request.axes {
            place[axis] =
                wrap(self.address_modes[axis], at[axis], level.extent[axis].into())? as u32;
        }
        Some(place)
    }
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

/// A texel beyond the edge of a cube's face is one of the next face.
fn cube_texel(request: &SampleRequest, level: &Level, [x, y, _]: [i64; 3]) -> [u32; 3] {
    let [size, _, layers] = level.extent;
    let cube = (request.layer / FACES).min((layers / FACES).saturating_sub(1));
    let centre = [x, y].map(|at| (at as f32 + 0.5) / size as f32);
    let point = FacePoint { face: request.layer % FACES, at: centre }.on_cube();
    let [x, y] = point.at.map(|at| ((at * size as f32) as u32).min(size - 1));
    [x, y, cube * FACES + point.face]
}

/// The integer at or below a value, within the range of 32 bits.
#[inline]
fn floor(value: f32) -> i64 {
    let truncated = value as i32;
    i64::from(truncated) - i64::from(truncated as f32 > value)
}

fn mix(near: Texel, far: Texel, weight: f32) -> Texel {
    if weight == 0.0 {
        return near;
    }
    std::array::from_fn(|channel| {
        let (near, far) = (f32::from_bits(near[channel]), f32::from_bits(far[channel]));
        (near + (far - near) * weight).to_bits()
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
