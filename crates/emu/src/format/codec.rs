//! Converts between the bytes of a texel and the four registers that a shader sees.

use half::f16;
use lanefold_isa::descriptor::{Channel, Format, NumberFormat, Swizzle};

use crate::memory::Span;

/// Red, green, blue and alpha: integers or the bits of floats, according to the format.
pub(crate) type Texel = [u32; 4];

const ALPHA: usize = 3;

/// The exponent bits of every float narrower than 32 bits, and the bits of a half without its sign.
const SMALL_EXPONENT_BITS: u32 = 5;
const HALF_MAGNITUDE_BITS: u32 = 15;

/// A format and a swizzle, ready for use.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Codec {
    pub(crate) number: NumberFormat,
    pub(crate) bytes: usize,
    channels: [Source; 4],
    /// The byte of each channel, in the commonest of formats: four normalized bytes.
    unorm_bytes: Option<[usize; 4]>,
}

/// Where one of a shader's channels comes from.
#[derive(Clone, Copy, Debug)]
enum Source {
    Constant(u32),
    Field { shift: u32, bits: u32 },
}

impl Codec {
    pub(crate) fn new(format: Format, swizzle: Swizzle) -> Self {
        let (number, widths) = (format.number(), format.data().widths());
        let one = if number.is_integer() { 1 } else { 1f32.to_bits() };
        let channels = swizzle.channels().map(|channel| match channel.component() {
            Some(index) if index < widths.len() => Source::Field {
                shift: widths[..index].iter().map(|&bits| u32::from(bits)).sum(),
                bits: widths[index].into(),
            },
            _ if matches!(channel, Channel::One | Channel::W) => Source::Constant(one),
            _ => Source::Constant(0),
        });
        let byte = |source| match source {
            Source::Field { shift, bits: u8::BITS } if number == NumberFormat::Unorm => {
                Some((shift / u8::BITS) as usize)
            }
            _ => None,
        };
        let unorm_bytes = match channels.map(byte) {
            [Some(red), Some(green), Some(blue), Some(alpha)] => Some([red, green, blue, alpha]),
            _ => None,
        };
        Self { number, bytes: format.data().bytes() as usize, channels, unorm_bytes }
    }

    /// What a shader reads in place of a texel: `fill`, except where the swizzle has a constant.
    pub(crate) fn substitute(&self, fill: Texel) -> Texel {
        std::array::from_fn(|index| match self.channels[index] {
            Source::Constant(value) => value,
            Source::Field { .. } => fill[index],
        })
    }

    pub(crate) fn load(&self, span: Span<'_>) -> Texel {
        let bytes = &mut [0; size_of::<Texel>()][..self.bytes];
        span.read(bytes);
        self.decode(bytes)
    }

    pub(crate) fn store(&self, texel: &Texel, mask: u8, span: Span<'_>) {
        let bytes = &mut [0; size_of::<Texel>()][..self.bytes];
        span.read(bytes);
        self.encode(texel, mask, bytes);
        span.write(bytes);
    }

    pub(crate) fn decode(&self, bytes: &[u8]) -> Texel {
        let packed = load(bytes);
        let mut texel = [0; 4];
        for (index, value) in texel.iter_mut().enumerate() {
            *value = match self.channels[index] {
                Source::Constant(value) => value,
                Source::Field { shift, bits } => self.widen((packed >> shift) as u32, bits, index),
            };
        }
        texel
    }

    /// Stores the channels that `mask` enables, red being its lowest bit.
    pub(crate) fn encode(&self, texel: &Texel, mask: u8, bytes: &mut [u8]) {
        if let (Some(places), Some(bytes)) = (self.unorm_bytes, bytes.as_mut_array::<4>()) {
            for channel in (0..4).filter(|channel| mask >> channel & 1 != 0) {
                bytes[places[channel] % 4] =
                    unorm(f32::from_bits(texel[channel]), u8::MAX.into()) as u8;
            }
            return;
        }
        let mut packed = load(bytes);
        for (index, &value) in texel.iter().enumerate() {
            if let Source::Field { shift, bits } = self.channels[index]
                && mask >> index & 1 != 0
            {
                packed &= !(u128::from(ones(bits)) << shift);
                packed |= u128::from(self.narrow(value, bits, index)) << shift;
            }
        }
        match bytes.as_mut_array::<4>() {
            Some(word) => *word = (packed as u32).to_le_bytes(),
            None => bytes.copy_from_slice(&packed.to_le_bytes()[..self.bytes]),
        }
    }

    #[inline]
    fn widen(&self, field: u32, bits: u32, channel: usize) -> u32 {
        let unsigned = field & ones(bits);
        let signed = (field << (u32::BITS - bits)) as i32 >> (u32::BITS - bits);
        let fraction = unsigned as f32 / ones(bits) as f32;
        let float = match self.number {
            NumberFormat::Srgb if channel != ALPHA => srgb_to_linear(fraction),
            NumberFormat::Unorm | NumberFormat::Srgb => fraction,
            NumberFormat::Snorm => (signed as f32 / (ones(bits) >> 1) as f32).max(-1.0),
            NumberFormat::Uscaled => unsigned as f32,
            NumberFormat::Sscaled => signed as f32,
            NumberFormat::Sint => return signed as u32,
            NumberFormat::Float if bits < u32::BITS => {
                let half = unsigned << HALF_MAGNITUDE_BITS.saturating_sub(bits);
                f16::from_bits(half as u16).to_f32()
            }
            _ => return unsigned,
        };
        float.to_bits()
    }

    /// Values beyond the field's range are clamped to it.
    #[inline]
    fn narrow(&self, value: u32, bits: u32, channel: usize) -> u32 {
        let float = f32::from_bits(value);
        let (max, max_signed) = (ones(bits), (ones(bits) >> 1) as i32);
        let signed = |value: i32| value.clamp(!max_signed, max_signed) as u32 & max;
        match self.number {
            NumberFormat::Srgb if channel != ALPHA => unorm(linear_to_srgb(float), max),
            NumberFormat::Unorm | NumberFormat::Srgb => unorm(float, max),
            NumberFormat::Snorm => signed(round(float.clamp(-1.0, 1.0) * max_signed as f32)),
            NumberFormat::Uscaled => (float as u32).min(max),
            NumberFormat::Sscaled => signed(float as i32),
            NumberFormat::Sint => signed(value as i32),
            NumberFormat::Float if bits == u16::BITS => f16::from_f32(float).to_bits().into(),
            NumberFormat::Float if bits < u16::BITS => unsigned_float(float, bits),
            _ => value.min(max),
        }
    }
}

#[inline]
fn ones(bits: u32) -> u32 {
    u32::MAX >> (u32::BITS - bits)
}

#[inline]
fn load(bytes: &[u8]) -> u128 {
    if let Some(&word) = bytes.as_array() {
        return u32::from_le_bytes(word).into();
    }
    let mut wide = [0; size_of::<u128>()];
    wide[..bytes.len()].copy_from_slice(bytes);
    u128::from_le_bytes(wide)
}

#[inline]
fn unorm(fraction: f32, max: u32) -> u32 {
    round(fraction.clamp(0.0, 1.0) * max as f32) as u32
}

/// The nearest integer, the even one in a tie, for a value of at most 16 bits. NaN gives zero.
#[inline]
fn round(value: f32) -> i32 {
    // In a sum this large no bit is left for a fraction, so adding does the rounding.
    const NO_FRACTION: f32 = (3 << 22) as f32;
    ((value + NO_FRACTION) - NO_FRACTION) as i32
}

/// A float of 10 or 11 bits, rounded toward zero.
fn unsigned_float(value: f32, bits: u32) -> u32 {
    let infinity = ones(SMALL_EXPONENT_BITS) << (bits - SMALL_EXPONENT_BITS);
    match value {
        f32::INFINITY => infinity,
        0.0.. => {
            let nearest = f16::from_f32(value.abs());
            let below = nearest.to_bits() - u16::from(nearest.to_f32() > value);
            u32::from(below) >> (HALF_MAGNITUDE_BITS - bits)
        }
        _ if value.is_nan() => ones(bits),
        _ => 0,
    }
}

fn srgb_to_linear(value: f32) -> f32 {
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

fn linear_to_srgb(value: f32) -> f32 {
    if value <= 0.003_130_8 { value * 12.92 } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 }
}

#[cfg(test)]
mod tests {
    use lanefold_isa::descriptor::DataFormat;

    use super::*;

    fn store(data: DataFormat, number: NumberFormat, texel: Texel) -> u32 {
        let mut bytes = [0; 4];
        Codec::new(Format::new(data, number), Swizzle::natural(data))
            .encode(&texel, 0xf, &mut bytes);
        u32::from_le_bytes(bytes)
    }

    #[test]
    fn stores_round_and_clamp() {
        let floats = [0.5, -3.0, f32::NAN, 7.0].map(f32::to_bits);
        assert_eq!(store(DataFormat::D8_8_8_8, NumberFormat::Unorm, floats), 0xff00_0080);
        assert_eq!(store(DataFormat::D8_8_8_8, NumberFormat::Snorm, floats), 0x7f00_8140);
        assert_eq!(store(DataFormat::D8_8_8_8, NumberFormat::Srgb, floats), 0xff00_00bc);
        assert_eq!(store(DataFormat::D10_11_11, NumberFormat::Float, floats), 0xffc0_0380);
        let integers = [5, -600_i32 as u32, 600, 1];
        assert_eq!(store(DataFormat::D2_10_10_10, NumberFormat::Sint, integers), 0x5ff8_0005);
    }

    #[test]
    fn every_short_texel_survives_a_load_and_a_store() {
        use NumberFormat::{Sint, Srgb, Uint, Unorm};
        let layouts =
            [(DataFormat::D5_6_5, Unorm), (DataFormat::D16, Unorm), (DataFormat::D8_8, Srgb)];
        for (data, number) in layouts.into_iter().chain([Sint, Uint].map(|n| (DataFormat::D8_8, n)))
        {
            let codec = Codec::new(Format::new(data, number), Swizzle::natural(data));
            for texel in (0..=u16::MAX).step_by(7).map(u16::to_le_bytes) {
                let mut stored = [0; 2];
                codec.encode(&codec.decode(&texel), 0xf, &mut stored);
                assert_eq!(stored, texel, "{data:?} {number:?}");
            }
        }
    }
}
