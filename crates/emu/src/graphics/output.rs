//! The output merger: the stencil and depth tests, and the blend.

use lanefold_isa::descriptor::NumberFormat;

use super::draw::Draw;
use super::framebuffer::Framebuffer;
use super::raster::Triangle;
use super::state::{BlendEquation, BlendFactor, BlendOp, RenderState, StencilOp, StencilState};
use super::surface::Surface;
use crate::fault::Violation;
use crate::format::{RGBA, Texel};
use crate::memory::Tlb;

const ALPHA: usize = 3;

/// What the tests need to know of one sample.
pub(super) struct Fragment {
    /// Its index in each surface.
    pub(super) sample: [u32; 4],
    pub(super) is_front: bool,
    pub(super) depth: f32,
    /// The stencil reference, if the shader exported one.
    pub(super) reference: Option<u8>,
}

pub(super) struct OutputMerger {
    pub(super) framebuffer: Framebuffer,
    state: RenderState,
    depth_limits: [f32; 2],
}

impl OutputMerger {
    pub(super) fn new(draw: &Draw<'_>) -> Self {
        let [near, far] =
            if draw.state.depth.clamp { draw.viewport().depth_range } else { [0.0, 1.0] };
        // A test without its attachment passes everything.
        let (framebuffer, mut state) = (*draw.framebuffer, draw.state.clone());
        state.depth.test = framebuffer.depth.and(state.depth.test);
        state.stencil = framebuffer.stencil.and(state.stencil);
        Self { framebuffer, state, depth_limits: [near.min(far), near.max(far)] }
    }

    pub(super) fn has_tests(&self) -> bool {
        self.state.depth.test.is_some() || self.state.stencil.is_some()
    }

    pub(super) fn alpha_covers(&self) -> bool {
        self.state.alpha_to_coverage
    }

    /// The samples that a colour with this alpha covers.
    pub(super) fn alpha_coverage(&self, alpha: u32) -> u8 {
        let share = f32::from_bits(alpha).clamp(0.0, 1.0);
        let samples = (share * self.framebuffer.samples as f32).round() as u32;
        !u8::MAX.unbounded_shl(samples)
    }

    /// What is added to the depth of a triangle whose farthest vertex lies at `farthest`.
    pub(super) fn depth_bias(&self, triangle: &Triangle, farthest: f64) -> f64 {
        let Some(Surface { codec, .. }) = self.framebuffer.depth else { return 0.0 };
        let least_step = match codec.number {
            NumberFormat::Float => farthest.log2().floor().exp2() * f64::from(f32::EPSILON),
            _ => 1.0 / f64::from(u16::MAX),
        };
        let ([x, y], depth) = (triangle.depth.slope, self.state.depth);
        let bias = x.abs().max(y.abs()) * f64::from(depth.slope_bias)
            + least_step * f64::from(depth.constant_bias);
        match f64::from(depth.bias_clamp) {
            limit if limit > 0.0 => bias.min(limit),
            limit if limit < 0.0 => bias.max(limit),
            _ => bias,
        }
    }

    /// Runs both tests, stores what they change, and says whether the sample passed.
    pub(super) fn test(&self, memory: &mut Tlb, fragment: &Fragment) -> Result<bool, Violation> {
        let (Some(surface), Some(faces)) = (&self.framebuffer.stencil, &self.state.stencil) else {
            return self.test_depth(memory, fragment);
        };
        let face = faces[usize::from(!fragment.is_front)];
        let face = StencilState { reference: fragment.reference.unwrap_or(face.reference), ..face };
        let stored = surface.read(memory, fragment.sample)?[0] as u8;
        let (op, passes) = if !face
            .compare
            .holds(face.reference & face.compare_mask, stored & face.compare_mask)
        {
            (face.on_fail, false)
        } else if self.test_depth(memory, fragment)? {
            (face.on_pass, true)
        } else {
            (face.on_depth_fail, false)
        };
        let new = op.apply(stored, face.reference) & face.write_mask | stored & !face.write_mask;
        surface.write(memory, fragment.sample, &[new.into(); 4], RGBA)?;
        Ok(passes)
    }

    fn test_depth(&self, memory: &mut Tlb, fragment: &Fragment) -> Result<bool, Violation> {
        let (Some(surface), Some(compare)) = (&self.framebuffer.depth, self.state.depth.test)
        else {
            return Ok(true);
        };
        let depth =
            [fragment.depth.max(self.depth_limits[0]).min(self.depth_limits[1]).to_bits(); 4];
        // The comparison sees the depth as the surface would store it.
        let new = surface.codec.decode_texel(surface.codec.encode_texel(&depth));
        let stored = surface.read(memory, fragment.sample)?;
        let passes = compare.holds(f32::from_bits(new[0]), f32::from_bits(stored[0]));
        if passes && self.state.depth.write {
            surface.write(memory, fragment.sample, &depth, RGBA)?;
        }
        Ok(passes)
    }

    /// Blends a colour, which may have a second source, into those `channels` of a sample.
    #[inline]
    pub(super) fn write_color(
        &self,
        memory: &mut Tlb,
        surface: &Surface,
        sample: [u32; 4],
        [mut color, second]: [Texel; 2],
        channels: u8,
    ) -> Result<(), Violation> {
        if let Some(equations) = &self.state.colors[0].blend
            && !surface.codec.number.is_integer()
        {
            let in_range = |value: f32| match surface.codec.number {
                NumberFormat::Unorm | NumberFormat::Srgb => value.clamp(0.0, 1.0),
                NumberFormat::Snorm => value.clamp(-1.0, 1.0),
                _ => value,
            };
            let sources = [color, second].map(|source| source.map(f32::from_bits).map(in_range));
            let stored = surface.read(memory, sample)?.map(f32::from_bits);
            color = std::array::from_fn(|channel| {
                equations[usize::from(channel == ALPHA)].apply(sources, stored, channel).to_bits()
            });
        }
        surface.write(memory, sample, &color, channels)
    }
}

impl StencilOp {
    fn apply(self, stored: u8, reference: u8) -> u8 {
        match self {
            Self::Keep => stored,
            Self::Zero => 0,
            Self::Replace => reference,
            Self::IncrementAndClamp => stored.saturating_add(1),
            Self::DecrementAndClamp => stored.saturating_sub(1),
            Self::Invert => !stored,
            Self::IncrementAndWrap => stored.wrapping_add(1),
            Self::DecrementAndWrap => stored.wrapping_sub(1),
        }
    }
}

impl BlendEquation {
    fn apply(self, [source, second]: [[f32; 4]; 2], stored: [f32; 4], channel: usize) -> f32 {
        let weight = |factor| match factor {
            BlendFactor::Zero | BlendFactor::ConstantColor | BlendFactor::ConstantAlpha => 0.0,
            BlendFactor::One
            | BlendFactor::OneMinusConstantColor
            | BlendFactor::OneMinusConstantAlpha => 1.0,
            BlendFactor::SrcColor => source[channel],
            BlendFactor::OneMinusSrcColor => 1.0 - source[channel],
            BlendFactor::DstColor => stored[channel],
            BlendFactor::OneMinusDstColor => 1.0 - stored[channel],
            BlendFactor::SrcAlpha => source[ALPHA],
            BlendFactor::OneMinusSrcAlpha => 1.0 - source[ALPHA],
            BlendFactor::DstAlpha => stored[ALPHA],
            BlendFactor::OneMinusDstAlpha => 1.0 - stored[ALPHA],
            BlendFactor::SrcAlphaSaturate if channel == ALPHA => 1.0,
            BlendFactor::SrcAlphaSaturate => source[ALPHA].min(1.0 - stored[ALPHA]),
            BlendFactor::Src1Color => second[channel],
            BlendFactor::OneMinusSrc1Color => 1.0 - second[channel],
            BlendFactor::Src1Alpha => second[ALPHA],
            BlendFactor::OneMinusSrc1Alpha => 1.0 - second[ALPHA],
        };
        let (new, old) =
            (source[channel] * weight(self.source), stored[channel] * weight(self.destination));
        match self.op {
            BlendOp::Add => new + old,
            BlendOp::Subtract => new - old,
            BlendOp::ReverseSubtract => old - new,
            BlendOp::Min => source[channel].min(stored[channel]),
            BlendOp::Max => source[channel].max(stored[channel]),
        }
    }
}
