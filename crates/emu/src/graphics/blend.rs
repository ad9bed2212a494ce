//! Writes colours to one attachment: blended or combined bit by bit, and under a write mask.

use lanefold_isa::descriptor::NumberFormat;
use multiversion::multiversion;

use super::attachment::{Attachment, Texels};
use super::mask::each_lane;
use super::output::ALPHA;
use super::pixel_export::ExportedValues;
use super::quad::{Quad, Rounds};
use super::state::{BlendEquation, BlendFactor, BlendOp, LogicOp, RenderState};
use crate::format::RGBA;
use crate::wave::MAX_LANES;

type Floats = [f32; MAX_LANES];

pub(super) struct ColorTarget {
    pub(super) attachment: Attachment,
    /// Those that the shader declares and the write mask allows.
    channels: u8,
    /// The bits of a packed sample that hold those, and that hold any.
    bits: [u32; 4],
    all_bits: [u32; 4],
    blend: Option<Blend>,
    logic_op: Option<LogicOp>,
}

struct Blend {
    /// For colour and for alpha.
    equations: [BlendEquation; 2],
    constants: [f32; 4],
    /// What the format clamps sources and factors to.
    range: [f32; 2],
}

impl ColorTarget {
    pub(super) fn new(
        attachment: Attachment,
        state: &RenderState,
        location: usize,
        channels: u8,
    ) -> Self {
        let number = attachment.codec.number;
        let range @ [least, greatest] = match number {
            NumberFormat::Unorm | NumberFormat::Srgb => [0.0, 1.0],
            NumberFormat::Snorm => [-1.0, 1.0],
            _ => [f32::NEG_INFINITY, f32::INFINITY],
        };
        let constants = state.blend_constants.map(|it| it.clamp(least, greatest));
        let equations = state.colors[location]
            .blend
            .filter(|_| !number.is_integer() && state.logic_op.is_none());
        let blend = equations.map(|equations| Blend { equations, constants, range });
        let logic_op =
            state.logic_op.filter(|_| !matches!(number, NumberFormat::Float | NumberFormat::Srgb));
        let [bits, all_bits] = [channels, RGBA].map(|it| attachment.codec.bits_of(it));
        Self { attachment, channels, bits, all_bits, blend, logic_op }
    }

    pub(super) fn holds_integers(&self) -> bool {
        self.attachment.codec.number.is_integer()
    }

    /// Writes a wave's colours, which may have a second source, to the samples that they cover.
    pub(super) fn write(
        &self,
        quads: &[Quad<'_>],
        rounds: &Rounds,
        coverage: &[u64],
        color: &ExportedValues,
        second: Option<&Texels>,
    ) {
        let (attachment, codec) = (&self.attachment, &self.attachment.codec);
        let offsets = attachment.offsets(quads);
        let is_exported = self.channels & !color.channels == 0;
        let written =
            if is_exported { self.bits } else { codec.bits_of(self.channels & color.channels) };
        let keeps_bits = self.logic_op.is_some() || written != self.all_bits;
        if self.blend.is_none() && !keeps_bits {
            let packed = codec.encode_lanes(&color.values);
            return rounds.for_each(coverage, |sample, lanes| {
                attachment.store(&offsets, sample, lanes, &packed)
            });
        }
        let (sources, mut stored) = ([&color.values, second.unwrap_or(&[[0; _]; _])], [[0; _]; _]);
        rounds.for_each(coverage, |sample, lanes| {
            attachment.load(&offsets, sample, lanes, &mut stored);
            let mut packed = match &self.blend {
                Some(state) => {
                    codec.encode_lanes(&blend(state, sources, &codec.decode_lanes(&stored)))
                }
                None => codec.encode_lanes(&color.values),
            };
            if keeps_bits {
                let op = self.logic_op.unwrap_or(LogicOp::Copy);
                combine_bits(op, &mut packed[..attachment.words()], &stored, written);
            }
            attachment.store(&offsets, sample, lanes, &packed);
        });
    }
}

/// Replaces the `written` bits of `stored` with the result of `op`, and leaves that in `new`.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn combine_bits(op: LogicOp, new: &mut [[u32; MAX_LANES]], stored: &Texels, written: [u32; 4]) {
    // An operation's number is its truth table.
    let row = |bit: u32| (op as u32 >> bit & 1).wrapping_neg();
    for ((new, stored), written) in new.iter_mut().zip(stored).zip(written) {
        for (new, &stored) in new.iter_mut().zip(stored) {
            let result = *new & (stored & row(0) | !stored & row(1))
                | !*new & (stored & row(2) | !stored & row(3));
            *new = result & written | stored & !written;
        }
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn blend(state: &Blend, sources: [&Texels; 2], stored: &Texels) -> Texels {
    let terms = Terms { state, sources, stored };
    let mut results = [[0; _]; _];
    for (channel, result) in results.iter_mut().enumerate() {
        let equation = state.equations[usize::from(channel == ALPHA)];
        let (new, old) = (terms.source(0, channel), terms.stored(channel));
        let weights =
            [terms.weights(equation.source, channel), terms.weights(equation.destination, channel)];
        let weighted = |lane: usize| (new[lane] * weights[0][lane], old[lane] * weights[1][lane]);
        *result = match equation.op {
            BlendOp::Add => each_lane(|lane| (weighted(lane).0 + weighted(lane).1).to_bits()),
            BlendOp::Subtract => each_lane(|lane| (weighted(lane).0 - weighted(lane).1).to_bits()),
            BlendOp::ReverseSubtract => {
                each_lane(|lane| (weighted(lane).1 - weighted(lane).0).to_bits())
            }
            BlendOp::Min => each_lane(|lane| new[lane].min(old[lane]).to_bits()),
            BlendOp::Max => each_lane(|lane| new[lane].max(old[lane]).to_bits()),
        };
    }
    results
}

/// The colours that a blend works with.
struct Terms<'a> {
    state: &'a Blend,
    sources: [&'a Texels; 2],
    stored: &'a Texels,
}

impl Terms<'_> {
    #[inline(always)]
    fn clamp(&self, value: f32) -> f32 {
        let [least, greatest] = self.state.range;
        let raised = if value < least { least } else { value };
        if raised > greatest { greatest } else { raised }
    }

    #[inline(always)]
    fn source(&self, index: usize, channel: usize) -> Floats {
        let values = &self.sources[index][channel];
        each_lane(|lane| self.clamp(f32::from_bits(values[lane])))
    }

    #[inline(always)]
    fn stored(&self, channel: usize) -> Floats {
        let values = &self.stored[channel];
        each_lane(|lane| f32::from_bits(values[lane]))
    }

    #[inline(always)]
    fn weights(&self, factor: BlendFactor, channel: usize) -> Floats {
        use BlendFactor::*;
        let values = match factor {
            Zero => return [0.0; _],
            One => return [1.0; _],
            SrcAlphaSaturate if channel == ALPHA => return [1.0; _],
            SrcAlphaSaturate => {
                let (new, old) = (self.source(0, ALPHA), self.stored(ALPHA));
                return each_lane(|lane| new[lane].min(1.0 - old[lane]));
            }
            SrcColor | OneMinusSrcColor => self.source(0, channel),
            SrcAlpha | OneMinusSrcAlpha => self.source(0, ALPHA),
            Src1Color | OneMinusSrc1Color => self.source(1, channel),
            Src1Alpha | OneMinusSrc1Alpha => self.source(1, ALPHA),
            DstColor | OneMinusDstColor => self.stored(channel),
            DstAlpha | OneMinusDstAlpha => self.stored(ALPHA),
            ConstantColor | OneMinusConstantColor => [self.state.constants[channel]; _],
            ConstantAlpha | OneMinusConstantAlpha => [self.state.constants[ALPHA]; _],
        };
        match factor {
            SrcColor | SrcAlpha | Src1Color | Src1Alpha | DstColor | DstAlpha => values,
            ConstantColor | ConstantAlpha => values,
            _ => each_lane(|lane| self.clamp(1.0 - values[lane])),
        }
    }
}
