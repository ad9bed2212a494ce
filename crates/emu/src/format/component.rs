//! One component of a packed texel: where its bits lie, and what number they stand for.
//!
//! The conversions are those of Vulkan's chapter on fundamentals. Each is a loop over lanes with no
//! branch. Narrowing clamps to the component's range, and turns a NaN into zero unless the
//! component is a float.

use lanefold_isa::descriptor::{DataFormat, Format, NumberFormat};

use super::packed::{Packed, TexelLanes};
use super::srgb;
use crate::float::half;

const ALPHA: usize = 3;

/// The bits of a half without its sign. Floats of 10 and 11 bits are its highest ones.
const HALF_MAGNITUDE_BITS: u32 = 15;

const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;
const QUIET: u32 = 1 << (FRACTION_BITS - 1);

/// The layout of `D5_9_9_9`, in which a value is its mantissa times two to the exponent less 24.
const MANTISSA_BITS: u32 = 9;
const EXPONENT_SHIFT: u32 = 3 * MANTISSA_BITS;
const EXPONENT_OFFSET: u32 = 15 + MANTISSA_BITS;
const SINGLE_BIAS: u32 = 127;

#[derive(Clone, Copy, Debug)]
pub(super) struct Component {
    encoding: Encoding,
    index: u8,
    word: u8,
    shift: u8,
    bits: u8,
}

#[derive(Clone, Copy, Debug)]
enum Encoding {
    /// An unsigned integer, or any 32 bits.
    Uint,
    Sint,
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Srgb,
    SmallFloat,
    SharedExponent,
}

impl Component {
    /// Component `index` of an uncompressed format, which has it.
    pub(super) fn new(format: Format, index: usize) -> Self {
        let widths = format.data().widths();
        let (start, bits) = (widths[..index].iter().sum::<u8>(), widths[index]);
        let encoding = match format.number() {
            _ if format.data() == DataFormat::D5_9_9_9 => Encoding::SharedExponent,
            _ if bits == 32 => Encoding::Uint,
            NumberFormat::Srgb if index != ALPHA && bits == 8 => Encoding::Srgb,
            NumberFormat::Unorm | NumberFormat::Srgb => Encoding::Unorm,
            NumberFormat::Snorm => Encoding::Snorm,
            NumberFormat::Uscaled => Encoding::Uscaled,
            NumberFormat::Sscaled => Encoding::Sscaled,
            NumberFormat::Sint => Encoding::Sint,
            NumberFormat::Float if bits <= 16 => Encoding::SmallFloat,
            _ => Encoding::Uint,
        };
        Self { encoding, index: index as u8, word: start / 32, shift: start % 32, bits }
    }

    pub(super) fn index(self) -> usize {
        self.index.into()
    }

    /// Its shift, if it is a normalized byte of the first word.
    #[inline]
    pub(super) fn unorm_byte(self) -> Option<u32> {
        matches!(self, Self { encoding: Encoding::Unorm, word: 0, bits: 8, .. })
            .then_some(self.shift.into())
    }

    /// Sets the bits that a store of it changes.
    pub(super) fn mark(self, bits: &mut Packed) {
        bits[usize::from(self.word)] |= match self.encoding {
            Encoding::SharedExponent => u32::MAX,
            _ => self.ones() << self.shift,
        };
    }

    /// Its value in each packed texel.
    #[inline(always)]
    pub(super) fn widen<const N: usize>(self, packed: &[TexelLanes<N>], values: &mut [[u32; N]]) {
        let words = packed.iter().map(|packed| &packed[usize::from(self.word) % 4]);
        let (shift, bits, max) = (u32::from(self.shift), u32::from(self.bits), self.ones());
        let unsigned = |word: u32| word >> shift & max;
        let signed = |word: u32| (word << (32 - shift - bits)) as i32 >> (32 - bits);
        let float = |word: u32| unsigned(word) as i32 as f32;
        match self.encoding {
            Encoding::Uint => map_each(words, values, unsigned),
            Encoding::Sint => map_each(words, values, |word| signed(word) as u32),
            Encoding::Unorm if bits == 8 => {
                map_each(words, values, |word| fraction_of_byte(word >> shift).to_bits());
            }
            Encoding::Unorm => map_each(words, values, |word| (float(word) / max as f32).to_bits()),
            Encoding::Snorm => map_each(words, values, |word| {
                at_least(signed(word) as f32 / (max >> 1) as f32, -1.0).to_bits()
            }),
            Encoding::Uscaled => map_each(words, values, |word| float(word).to_bits()),
            Encoding::Sscaled => map_each(words, values, |word| (signed(word) as f32).to_bits()),
            Encoding::Srgb => {
                let table = srgb::Decoder::get();
                map_each(words, values, |word| table.linear((word >> shift) as u8).to_bits());
            }
            Encoding::SmallFloat => map_each(words, values, |word| {
                let value = half::widen(unsigned(word) << HALF_MAGNITUDE_BITS.saturating_sub(bits));
                value.to_bits() | if value.is_nan() { QUIET } else { 0 }
            }),
            Encoding::SharedExponent => map_each(words, values, |word| {
                let exponent = (word >> EXPONENT_SHIFT) + SINGLE_BIAS - EXPONENT_OFFSET;
                (float(word) * f32::from_bits(exponent << FRACTION_BITS)).to_bits()
            }),
        }
    }

    /// Puts its value into each packed texel.
    #[inline(always)]
    pub(super) fn narrow<const N: usize>(self, values: &[u32; N], packed: &mut TexelLanes<N>) {
        let (bits, max, float) = (u32::from(self.bits), self.ones(), f32::from_bits);
        let max_signed = (max >> 1) as i32;
        let mut fields = [0; N];
        let to = &mut fields;
        match self.encoding {
            Encoding::Uint | Encoding::SharedExponent => map(values, to, |value| value.min(max)),
            Encoding::Sint => {
                map(values, to, |it| (it as i32).max(!max_signed).min(max_signed) as u32)
            }
            // A single has too few bits for the product.
            Encoding::Unorm if bits > 16 => map(values, to, |value| {
                let product = f64::from(clamp(float(value), 0.0, 1.0)) * f64::from(max);
                (product + (1_u64 << 52) as f64).to_bits() as u32
            }),
            Encoding::Unorm => map(values, to, |it| round(clamp(float(it), 0.0, 1.0) * max as f32)),
            Encoding::Snorm => {
                map(values, to, |it| round(clamp(float(it), -1.0, 1.0) * max_signed as f32));
            }
            Encoding::Uscaled => {
                map(values, to, |it| round(clamp(float(it), 0.0, max as f32).trunc()))
            }
            Encoding::Sscaled => map(values, to, |value| {
                round(clamp(float(value), !max_signed as f32, max_signed as f32).trunc())
            }),
            Encoding::Srgb => {
                let table = srgb::Encoder::get();
                map(values, to, |value| table.encode(float(value)));
            }
            Encoding::SmallFloat if bits == 16 => map(values, to, |it| half::narrow(float(it))),
            Encoding::SmallFloat => map(values, to, |value| {
                let magnitude = half::truncate(at_least(float(value), 0.0));
                if float(value).is_nan() { max } else { magnitude >> (HALF_MAGNITUDE_BITS - bits) }
            }),
        }
        for (word, field) in packed[usize::from(self.word) % 4].iter_mut().zip(&fields) {
            *word = *word & !(max << self.shift) | (field & max) << self.shift;
        }
    }

    #[inline(always)]
    fn ones(self) -> u32 {
        u32::MAX >> (u32::BITS - u32::from(self.bits))
    }
}

/// Packs red, green and blue as `D5_9_9_9`, with the least exponent at which all three fit.
#[inline(always)]
pub(super) fn pack_shared_exponent<const N: usize>(
    components: [&[u32; N]; 3],
    words: &mut [u32; N],
) {
    const LARGEST: f32 = (((1 << MANTISSA_BITS) - 1) << (31 - EXPONENT_OFFSET)) as f32;
    let mantissa = |value: f32, exponent: u32| {
        let scale = f32::from_bits((SINGLE_BIAS + EXPONENT_OFFSET + 1 - exponent) << FRACTION_BITS);
        round((value * scale).floor()).div_ceil(2)
    };
    for (lane, word) in words.iter_mut().enumerate() {
        let [red, green, blue] = components.map(|it| clamp(f32::from_bits(it[lane]), 0.0, LARGEST));
        let largest = at_least(at_least(red, green), blue);
        let least = SINGLE_BIAS + MANTISSA_BITS - EXPONENT_OFFSET - 1;
        let exponent = (largest.to_bits() >> FRACTION_BITS).saturating_sub(least);
        let exponent = exponent + (mantissa(largest, exponent) >> MANTISSA_BITS);
        *word = mantissa(red, exponent)
            | mantissa(green, exponent) << MANTISSA_BITS
            | mantissa(blue, exponent) << (2 * MANTISSA_BITS)
            | exponent << EXPONENT_SHIFT;
    }
}

#[inline(always)]
fn map_each<'a, const N: usize>(
    from: impl Iterator<Item = &'a [u32; N]>,
    to: &mut [[u32; N]],
    convert: impl Fn(u32) -> u32,
) {
    for (from, to) in from.zip(to) {
        map(from, to, &convert);
    }
}

#[inline(always)]
fn map<const N: usize>(from: &[u32; N], to: &mut [u32; N], convert: impl Fn(u32) -> u32) {
    for lane in 0..N {
        to[lane] = convert(from[lane]);
    }
}

/// The low byte of a word over 255. These two products are exactly that quotient, and quicker.
#[inline(always)]
pub(crate) fn fraction_of_byte(word: u32) -> f32 {
    (word & 0xff) as i32 as f32 * 3.0 * (1.0 / 765.0)
}

/// The greater of the two, or `least` for a NaN.
#[inline(always)]
pub(crate) fn at_least(value: f32, least: f32) -> f32 {
    if value > least { value } else { least }
}

/// A NaN gives zero.
#[inline(always)]
fn clamp(value: f32, least: f32, most: f32) -> f32 {
    let value = at_least(if value.is_nan() { 0.0 } else { value }, least);
    if value < most { value } else { most }
}

/// The nearest integer, the even one in a tie, for a value of at most 22 bits. It may be negative.
#[inline(always)]
pub(crate) fn round(value: f32) -> u32 {
    // In a sum this large no bit is left for a fraction, so adding does the rounding.
    const NO_FRACTION: f32 = (3 << 22) as f32;
    (value + NO_FRACTION).to_bits().wrapping_sub(NO_FRACTION.to_bits())
}
