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
use crate::wave::{Lanes, MAX_LANES};

const ZEROS: Lanes = [0; MAX_LANES];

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
                    let mut blended = [ZEROS; 4];
                    blend(state, sources, &codec.decode_lanes(&stored), &mut blended);
                    codec.encode_lanes(&blended)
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
fn blend(state: &Blend, sources: [&Texels; 2], stored: &Texels, results: &mut Texels) {
    let saturated;
    let mut terms = Terms { state, sources, stored, saturated: &ZEROS };
    let BlendEquation { source, destination, .. } = state.equations[0];
    if [source, destination].contains(&BlendFactor::SrcAlphaSaturate) {
        let rest = |lane: usize| 1.0 - f32::from_bits(stored[ALPHA][lane]);
        saturated = each_lane(|lane| {
            state.clamp(f32::from_bits(sources[0][ALPHA][lane])).min(rest(lane)).to_bits()
        });
        terms.saturated = &saturated;
    }
    for (channel, results) in results.iter_mut().enumerate() {
        let op = state.equations[usize::from(channel == ALPHA)].op;
        match op {
            BlendOp::Add => terms.combine(channel, results, |[new, old], [s, d]| new * s + old * d),
            BlendOp::Subtract => {
                terms.combine(channel, results, |[new, old], [s, d]| new * s - old * d)
            }
            BlendOp::ReverseSubtract => {
                terms.combine(channel, results, |[new, old], [s, d]| old * d - new * s)
            }
            BlendOp::Min => terms.combine(channel, results, |[new, old], _| new.min(old)),
            BlendOp::Max => terms.combine(channel, results, |[new, old], _| new.max(old)),
        }
    }
}

impl Blend {
    #[inline(always)]
    fn clamp(&self, value: f32) -> f32 {
        let [least, greatest] = self.range;
        let raised = if value < least { least } else { value };
        if raised > greatest { greatest } else { raised }
    }
}

/// The colours that a blend works with.
struct Terms<'a> {
    state: &'a Blend,
    sources: [&'a Texels; 2],
    stored: &'a Texels,
    /// The factor `SrcAlphaSaturate`, if it is used.
    saturated: &'a Lanes,
}

/// Every factor has the form `offset + scale * value`, so that one loop serves all.
///
/// Only the value is clamped, so in a signed format a factor reaches 2. Vulkan's text clamps that too,
/// but its CTS, which the chips pass, does not.
struct Factor<'a> {
    offset: f32,
    scale: f32,
    values: &'a Lanes,
}

impl<'a> Terms<'a> {
    /// Gives `results` what `op` makes of one channel's new and stored values, and their weights.
    #[inline(always)]
    fn combine(&self, channel: usize, results: &mut Lanes, op: impl Fn([f32; 2], [f32; 2]) -> f32) {
        let equation = self.state.equations[usize::from(channel == ALPHA)];
        let (source, destination) =
            (self.factor(equation.source, channel), self.factor(equation.destination, channel));
        let clamped = |bits: u32| self.state.clamp(f32::from_bits(bits));
        for (lane, result) in results.iter_mut().enumerate() {
            let weight = |it: &Factor<'_>| it.offset + it.scale * clamped(it.values[lane]);
            let values = [
                clamped(self.sources[0][channel][lane]),
                f32::from_bits(self.stored[channel][lane]),
            ];
            *result = op(values, [weight(&source), weight(&destination)]).to_bits();
        }
    }

    #[inline(always)]
    fn factor(&self, factor: BlendFactor, channel: usize) -> Factor<'a> {
        use BlendFactor::*;
        let (constant, values) = match factor {
            Zero | One => (0.0, &ZEROS),
            SrcAlphaSaturate if channel == ALPHA => (1.0, &ZEROS),
            SrcAlphaSaturate => (0.0, self.saturated),
            SrcColor | OneMinusSrcColor => (0.0, &self.sources[0][channel]),
            SrcAlpha | OneMinusSrcAlpha => (0.0, &self.sources[0][ALPHA]),
            Src1Color | OneMinusSrc1Color => (0.0, &self.sources[1][channel]),
            Src1Alpha | OneMinusSrc1Alpha => (0.0, &self.sources[1][ALPHA]),
            DstColor | OneMinusDstColor => (0.0, &self.stored[channel]),
            DstAlpha | OneMinusDstAlpha => (0.0, &self.stored[ALPHA]),
            ConstantColor | OneMinusConstantColor => (self.state.constants[channel], &ZEROS),
            ConstantAlpha | OneMinusConstantAlpha => (self.state.constants[ALPHA], &ZEROS),
        };
        match factor {
            Zero | SrcAlphaSaturate | SrcColor | SrcAlpha | Src1Color | Src1Alpha | DstColor
            | DstAlpha | ConstantColor | ConstantAlpha => {
                Factor { offset: constant, scale: 1.0, values }
            }
            _ => Factor { offset: 1.0 - constant, scale: -1.0, values },
        }
    }
}
